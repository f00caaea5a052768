//! Comparisons that take more than a [`Test`]: with a regular expression, or with other values.
//!
//! ```text
//! relation = ("~" | "!~") 'text' | operator side
//!          | ["not"] ("in" "(" sides ")" | "between" side "and" side)
//! side     = literal | a value that is more than a name
//! ```

use std::borrow::Cow;
use std::cmp::Ordering;
use std::iter::once;
use std::ops::Bound::{Included, Unbounded};

use winnow::Parser;
use winnow::combinator::{alt, delimited, opt, preceded, separated, separated_pair};

use super::call::regex;
use super::function::{FALSE, Function, TRUE};
use super::parse::literal;
use super::token::{Parsed, expect, keyword, symbol};
use super::value::{is_computed, value};
use super::{Expr, Literal, Operand, Test};
use crate::value::Number;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Relation {
    Among,
    Between,
    Below,
    Above,
}

/// A test of one value against one other.
#[derive(Clone)]
pub(crate) struct Comparison<Sides> {
    pub sides: Sides,
    /// Whether they are so ordered, or are equal, is all that it asks.
    pub order: Ordering,
    /// The test's truth if they are, if they are not, and if that is unknown.
    pub results: [Option<String>; 3],
}

impl Operand {
    /// What it is, if it is the truth of such a test.
    pub fn comparison(&self) -> Option<Comparison<&[Operand; 2]>> {
        let Operand::Truth(test) = self else { return None };
        let Operand::Call(Function::Is(relation), sides) = test.sole_operand()? else {
            return None;
        };
        let order = match relation {
            Relation::Among => Ordering::Equal,
            Relation::Below => Ordering::Less,
            Relation::Above => Ordering::Greater,
            Relation::Between => return None,
        };
        let truth = |verdict| (test.judge(verdict) == Some(true)).then(|| TRUE.to_owned());
        let results = [Some(TRUE), Some(FALSE), None].map(truth);
        Some(Comparison { sides: sides.as_array()?, order, results })
    }
}

impl Relation {
    /// The condition that it holds between two values.
    pub(super) fn test(self, [left, right]: [Operand; 2]) -> Expr {
        holds(Function::Is(self), vec![left, right])
    }

    /// Two numbers compare as numbers, and two other texts bytewise. A number and another text are
    /// unequal, and have no order.
    pub(super) fn holds(
        self,
        value: Option<&str>,
        others: &[Option<Cow<'_, str>>],
    ) -> Option<bool> {
        let value = value?;
        let order = |other: &Option<Cow<'_, str>>| {
            let other = other.as_deref()?;
            match (Number::parse(value.as_bytes()), Number::parse(other.as_bytes())) {
                (Some(value), Some(other)) => Some(value.cmp(&other)),
                (None, None) => Some(value.cmp(other)),
                _ => None,
            }
        };
        match self {
            Relation::Among if others.iter().any(|it| order(it) == Some(Ordering::Equal)) => {
                Some(true)
            }
            Relation::Among => others.iter().all(Option::is_some).then_some(false),
            Relation::Between => match (order(&others[0]), order(&others[1])) {
                (Some(Ordering::Less), _) | (_, Some(Ordering::Greater)) => Some(false),
                (low, high) => low.and(high).map(|_| true),
            },
            Relation::Below => order(&others[0]).map(Ordering::is_lt),
            Relation::Above => order(&others[0]).map(Ordering::is_gt),
        }
    }
}

/// What follows the left side of such a comparison.
pub(super) struct Right {
    is_negated: bool,
    function: Function,
    others: Vec<Side>,
}

#[derive(Clone)]
enum Side {
    Literal(Literal),
    Computed(Operand),
}

impl Side {
    fn value(self) -> Operand {
        match self {
            Side::Literal(literal) => Operand::text(literal.text()),
            Side::Computed(value) => value,
        }
    }
}

impl Right {
    pub fn of(self, left: Operand) -> Expr {
        let Right { is_negated, function, others } = self;
        let condition = literals_apart(&left, &function, &others).unwrap_or_else(|| {
            holds(function, once(left).chain(others.into_iter().map(Side::value)).collect())
        });
        condition.signed(!is_negated)
    }
}

/// Tests each literal by itself, so that it means what it does with no computed value beside it.
fn literals_apart(left: &Operand, function: &Function, others: &[Side]) -> Option<Expr> {
    let is_text = |side: &Side| matches!(side, Side::Literal(Literal::Text(_)));
    // Copies of a `case` could multiply.
    if left.has_case() || left.is_number() && !others.iter().any(is_text) {
        return None;
    }
    let test = |test| Expr::Test(left.clone(), test);
    let not =
        |relation: Relation, end: &Operand| relation.test([left.clone(), end.clone()]).negated();
    match (function, others) {
        (Function::Is(Relation::Between), [Side::Literal(low), Side::Computed(high)]) => {
            let from = Test::Range { low: Included(low.clone()), high: Unbounded };
            Some(Expr::And(vec![test(from), not(Relation::Above, high)]))
        }
        (Function::Is(Relation::Between), [Side::Computed(low), Side::Literal(high)]) => {
            let up_to = Test::Range { low: Unbounded, high: Included(high.clone()) };
            Some(Expr::And(vec![not(Relation::Below, low), test(up_to)]))
        }
        (Function::Is(Relation::Among), _)
            if others.iter().any(|it| matches!(it, Side::Literal(_))) =>
        {
            let (mut literals, mut values) = (Vec::new(), vec![left.clone()]);
            for side in others.iter().cloned() {
                match side {
                    Side::Literal(literal) => literals.push(literal),
                    Side::Computed(value) => values.push(value),
                }
            }
            Some(Expr::Or(vec![test(Test::one_of(literals)), holds(function.clone(), values)]))
        }
        _ => None,
    }
}

pub(super) fn holds(function: Function, arguments: Vec<Operand>) -> Expr {
    Expr::Test(Operand::Call(function, arguments), Test::In(vec![Literal::Number(TRUE.to_owned())]))
}

/// It backtracks from a comparison that has only literals.
pub(super) fn relation(input: &mut &str, depth: usize) -> Parsed<Right> {
    let tilde = alt((symbol("~").value(false), symbol("!~").value(true)));
    let matches = (tilde, regex).map(|(is_negated, regex)| Right {
        is_negated,
        function: Function::Matches(regex),
        others: Vec::new(),
    });

    let side = |input: &mut &str| match is_computed(input) {
        true => value(input, depth + 1).map(Side::Computed),
        false => literal(input).map(Side::Literal),
    };
    let operator = alt((
        alt((symbol("=="), symbol("="))).value((false, Relation::Among)),
        alt((symbol("!="), symbol("<>"))).value((true, Relation::Among)),
        symbol("<=").value((true, Relation::Above)),
        symbol(">=").value((true, Relation::Below)),
        symbol("<").value((false, Relation::Below)),
        symbol(">").value((false, Relation::Above)),
    ));
    let not = || opt(keyword("not")).map(|not| not.is_some());
    let list = separated(1.., side, symbol(","));
    let list = delimited(symbol("("), list, expect("`,` or `)`", symbol(")")));
    let ends = separated_pair(side, expect("`and`", keyword("and")), side).map(|(a, b)| vec![a, b]);
    let compared = alt((
        (operator, side.map(|side| vec![side])),
        (not(), preceded(keyword("in"), list)).map(|(not, all)| ((not, Relation::Among), all)),
        (not(), preceded(keyword("between"), ends)).map(|(not, it)| ((not, Relation::Between), it)),
    ));
    let computed = compared.verify_map(|((is_negated, relation), others): (_, Vec<_>)| {
        let is_computed = others.iter().any(|side| matches!(side, Side::Computed(_)));
        is_computed.then_some(Right { is_negated, function: Function::Is(relation), others })
    });
    alt((matches, computed)).parse_next(input)
}
