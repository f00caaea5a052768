//! Decides the usual comparisons between events without reading text again.
//!
//! A pattern may compare millions of pairs of events, and the general evaluator parses both sides
//! each time. Here numbers are fixed-point, which is exact. Whatever does not fit is left to it.

use std::cmp::Ordering;
use std::ops::Bound;

use crate::expr::function::Function;
use crate::expr::relation::Relation;
use crate::expr::{Expr, Literal, Operand, Operator, Test};
use crate::value::{Number, ROUGH_ERROR};

/// Decimal places of a [`Scalar::Number`]. That leaves 20 digits before the point, so any id fits.
const PLACES: u32 = 18;

/// A longer list is searched by the general evaluator.
const MAX_LISTED: usize = 8;

/// A value, ready to compare. `T` holds text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scalar<T> {
    Missing,
    Number(i128),
    /// It is no number.
    Text(T),
    /// Only the general evaluator knows it, as for a number with too many digits.
    Unfit,
}

impl Scalar<&str> {
    pub fn of(text: &str) -> Scalar<&str> {
        let Some(number) = Number::parse(text.as_bytes()) else { return Scalar::Text(text) };
        let mut digits = number.digits().map(|digit| i128::from(digit - b'0'));
        let zeros = number.exponent + i64::from(PLACES) - number.digits().count() as i64;
        let units = digits.try_fold(0i128, |sum, digit| sum.checked_mul(10)?.checked_add(digit));
        let scaled = |units: i128| units.checked_mul(10i128.checked_pow(zeros.try_into().ok()?)?);
        let signed = |units: i128| Scalar::Number(if number.negative { -units } else { units });
        units.and_then(scaled).map_or(Scalar::Unfit, signed)
    }
}

impl<T> Scalar<T> {
    /// `units` divided by ten to the power of `places`.
    #[inline]
    pub fn decimal(units: i64, places: u32) -> Scalar<T> {
        Scalar::Number(i128::from(units) * 10i128.pow(PLACES - places))
    }

    /// The same, with `text` for its text.
    #[inline]
    pub fn with_text<U>(&self, text: U) -> Scalar<U> {
        match self {
            Scalar::Missing => Scalar::Missing,
            Scalar::Number(units) => Scalar::Number(*units),
            Scalar::Text(_) => Scalar::Text(text),
            Scalar::Unfit => Scalar::Unfit,
        }
    }
}

/// A condition whose leaves are [`Operand::Input`]s.
pub(crate) enum Shortcut {
    All(Vec<Shortcut>),
    Any(Vec<Shortcut>),
    Not(Box<Shortcut>),
    Present(Term),
    Compare(Term, Ordering, Term),
    /// Compares a quotient with a number.
    Ratio([Term; 2], Ordering, i128),
}

pub(crate) enum Term {
    Input(usize),
    Constant(Scalar<()>, String),
    /// Each with whether it is subtracted.
    Sum(Vec<(bool, Term)>),
}

impl Shortcut {
    /// `None` if the condition has something that only the general evaluator knows.
    pub fn of(condition: &Expr) -> Option<Shortcut> {
        let each = |parts: &[Expr]| parts.iter().map(Shortcut::of).collect::<Option<_>>();
        match condition {
            Expr::And(parts) => each(parts).map(Shortcut::All),
            Expr::Or(parts) => each(parts).map(Shortcut::Any),
            Expr::Not(inner) => Shortcut::of(inner).map(Shortcut::negated),
            // The parser only ever asks whether a relation is true.
            Expr::Test(Operand::Call(Function::Is(relation), sides), _) => {
                Shortcut::of_relation(*relation, sides)
            }
            Expr::Test(operand, test) => Shortcut::of_test(operand, test),
            _ => None,
        }
    }

    fn of_relation(relation: Relation, sides: &[Operand]) -> Option<Shortcut> {
        let compare = |order, other: usize| {
            Some(Shortcut::Compare(Term::of(&sides[0])?, order, Term::of(&sides[other])?))
        };
        match relation {
            Relation::Below => compare(Ordering::Less, 1),
            Relation::Above => compare(Ordering::Greater, 1),
            Relation::Among => {
                Shortcut::any((1..sides.len()).map(|it| compare(Ordering::Equal, it)))
            }
            Relation::Between => {
                let outside = [compare(Ordering::Less, 1), compare(Ordering::Greater, 2)];
                Shortcut::any(outside.into_iter()).map(Shortcut::negated)
            }
        }
    }

    fn of_test(operand: &Operand, test: &Test) -> Option<Shortcut> {
        let compare = |order, literal: &Literal| {
            let constant = match literal {
                Literal::Number(text) => Term::constant(text),
                Literal::Text(text) => Term::Constant(Scalar::Text(()), text.clone()),
            };
            match (operand, &constant) {
                (
                    Operand::Call(Function::Arithmetic(operators), sides),
                    &Term::Constant(Scalar::Number(bound), _),
                ) if operators[..] == [Operator::Divide] => Some(Shortcut::Ratio(
                    [Term::of(&sides[0])?, Term::of(&sides[1])?],
                    order,
                    bound,
                )),
                _ => Some(Shortcut::Compare(Term::of(operand)?, order, constant)),
            }
        };
        let inside = |(end, inwards): (&Bound<Literal>, Ordering)| match end {
            Bound::Included(end) => Some(compare(inwards.reverse(), end).map(Shortcut::negated)),
            Bound::Excluded(end) => Some(compare(inwards, end)),
            Bound::Unbounded => None,
        };
        match test {
            Test::Present => Term::of(operand).map(Shortcut::Present),
            Test::In(all) => Shortcut::any(all.iter().map(|it| compare(Ordering::Equal, it))),
            Test::Range { low, high } => {
                let ends = [(low, Ordering::Greater), (high, Ordering::Less)];
                ends.into_iter().filter_map(inside).collect::<Option<_>>().map(Shortcut::All)
            }
            Test::Like(_) | Test::NotNumber => None,
        }
    }

    fn any(mut parts: impl ExactSizeIterator<Item = Option<Shortcut>>) -> Option<Shortcut> {
        match parts.len() {
            1 => parts.next()?,
            ..=MAX_LISTED => parts.collect::<Option<_>>().map(Shortcut::Any),
            _ => None,
        }
    }

    fn negated(self) -> Shortcut {
        Shortcut::Not(Box::new(self))
    }

    /// Some inputs without which it is neither true nor false.
    pub fn needs(&self) -> Vec<usize> {
        match self {
            Shortcut::Not(inner) => inner.needs(),
            Shortcut::Compare(left, _, right) => [left, right]
                .into_iter()
                .filter_map(|it| if let Term::Input(input) = it { Some(*input) } else { None })
                .collect(),
            _ => Vec::new(),
        }
    }

    /// [`Expr::verdict`], unless these inputs need the general evaluator.
    pub fn verdict<'t>(
        &'t self,
        inputs: &impl Fn(usize) -> Scalar<&'t str>,
    ) -> Option<Option<bool>> {
        let (parts, decisive) = match self {
            Shortcut::Compare(left, order, right) => {
                return match (left.value(inputs), right.value(inputs)) {
                    (Scalar::Number(a), Scalar::Number(b)) => Some(Some(a.cmp(&b) == *order)),
                    (Scalar::Text(a), Scalar::Text(b)) => Some(Some(a.cmp(b) == *order)),
                    (Scalar::Missing, _) | (_, Scalar::Missing) => Some(None),
                    _ => None,
                };
            }
            Shortcut::Ratio([dividend, divisor], order, bound) => {
                return match (dividend.value(inputs), divisor.value(inputs)) {
                    (Scalar::Unfit, _) | (_, Scalar::Unfit) => None,
                    (Scalar::Number(a), Scalar::Number(b)) if b != 0 => {
                        Some(Some(quotient_against(a, b, *bound)? == *order))
                    }
                    _ => Some(None),
                };
            }
            Shortcut::Present(term) => {
                let value = term.value(inputs);
                return (value != Scalar::Unfit).then_some(Some(value != Scalar::Missing));
            }
            Shortcut::Not(inner) => return Some(inner.verdict(inputs)?.map(|holds| !holds)),
            Shortcut::All(parts) => (parts, false),
            Shortcut::Any(parts) => (parts, true),
        };
        let mut verdict = Some(!decisive);
        for part in parts {
            match part.verdict(inputs)? {
                Some(said) if said == decisive => return Some(Some(decisive)),
                said => verdict = verdict.and(said),
            }
        }
        Some(verdict)
    }
}

impl Term {
    fn of(operand: &Operand) -> Option<Term> {
        match operand {
            Operand::Input(input) => Some(Term::Input(*input)),
            Operand::Constant(Some(text)) => Some(Term::constant(text)),
            Operand::Call(Function::Arithmetic(operators), terms) => {
                let signed = |(operator, term): (&Operator, &Operand)| match operator {
                    Operator::Add => Some((false, Term::of(term)?)),
                    Operator::Subtract => Some((true, Term::of(term)?)),
                    Operator::Multiply | Operator::Divide => None,
                };
                let terms = [&Operator::Add].into_iter().chain(operators).zip(terms);
                terms.map(signed).collect::<Option<_>>().map(Term::Sum)
            }
            _ => None,
        }
    }

    fn constant(text: &str) -> Term {
        Term::Constant(Scalar::of(text).with_text(()), text.to_owned())
    }

    #[inline(always)]
    fn value<'t>(&'t self, inputs: &impl Fn(usize) -> Scalar<&'t str>) -> Scalar<&'t str> {
        match self {
            Term::Input(input) => inputs(*input),
            Term::Constant(scalar, text) => scalar.with_text(text.as_str()),
            Term::Sum(terms) => sum(terms, inputs),
        }
    }
}

/// A quotient is rounded to a double, which matters only if it lies very near the bound.
fn quotient_against(dividend: i128, divisor: i128, bound: i128) -> Option<Ordering> {
    let rough = dividend as f64 / divisor as f64 * 10f64.powi(PLACES as i32);
    let excess = rough - bound as f64;
    if dividend == 0 || excess.abs() > rough.abs() * ROUGH_ERROR {
        return excess.partial_cmp(&0.0);
    }
    let [dividend, divisor] = [dividend, divisor].map(|units| format!("{units}e-{PLACES}"));
    match Scalar::of(&Operator::Divide.apply(&dividend, &divisor).ok()??) {
        Scalar::Number(quotient) => Some(quotient.cmp(&bound)),
        _ => None,
    }
}

#[inline(never)]
fn sum<'t>(
    terms: &'t [(bool, Term)],
    inputs: &impl Fn(usize) -> Scalar<&'t str>,
) -> Scalar<&'t str> {
    let mut total = Some(0i128);
    for (is_subtracted, term) in terms {
        total = match term.value(inputs) {
            Scalar::Number(units) if *is_subtracted => total.and_then(|it| it.checked_sub(units)),
            Scalar::Number(units) => total.and_then(|it| it.checked_add(units)),
            Scalar::Missing | Scalar::Text(_) => return Scalar::Missing,
            Scalar::Unfit => None,
        };
    }
    total.map_or(Scalar::Unfit, Scalar::Number)
}

#[test]
fn a_shortcut_agrees_with_the_general_evaluator() {
    let values = ["7", "007.0", "-7.5", "0", "1e-18", "1e-19", "1e20", "9e20", "tea", "Tea", "-0"];
    let values = Vec::from_iter(values.map(Some).into_iter().chain([None]));
    let conditions = "x = column(y); x != column(y); x <= column(y); x > column(y); x + y > 7; \
        x - y - 1 is null; x in (7, '7', tea); x between 0 and column(y); x between -7.5 and 7; \
        x < 'tea' or not y >= 0; x in (column(y), 0) and y is not null; \
        x / y >= 1; x / y = 0; (x + 1) / y between -0.9333333333333333 and 1.1428571428571428; \
        x / y = -0.9333333333333333; x / y < -0.93333333333333332";
    let place = |name: &Operand| usize::from(*name != Operand::Column("x".into()));
    for text in conditions.split("; ") {
        let tree = crate::expr::parse::expression(text).unwrap();
        let numbered = tree.rewrite(&mut |it| Ok(it.is_leaf().then(|| Operand::Input(place(it)))));
        let (shortcut, mut decided) = (Shortcut::of(&numbered.unwrap()).expect(text), 0);
        for pair in values.iter().flat_map(|&x| values.iter().map(move |&y| [x, y])) {
            let wanted = tree.verdict(&|leaf| pair[place(leaf)]).unwrap();
            let found = shortcut.verdict(&|it| pair[it].map_or(Scalar::Missing, Scalar::of));
            assert!(found.is_none_or(|found| found == wanted), "{text} of {pair:?}");
            decided += usize::from(found.is_some());
        }
        assert!(decided > 0, "{text}");
    }
}
