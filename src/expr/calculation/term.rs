//! Turns a bound value into steps, and keeps track of the units that they give.

use std::cmp::Ordering;
use std::ops::Bound;

use super::{Action, Calculation, Outcome, Step};
use crate::expr::arithmetic::{Operator, Toward};
use crate::expr::function::{FALSE, Function};
use crate::expr::relation::Relation;
use crate::expr::{Expr, Literal, Operand, Test};
use crate::value::small;

/// Each step is a pass over the numbers, and may round once.
const MAX_STEPS: usize = 256;

/// Its value is what its steps give, over ten to the power of `scale` and over any `divisor`.
#[derive(Clone)]
struct Term {
    steps: Vec<Step>,
    scale: u32,
    /// With one, the general evaluator has rounded the value to a double. Its steps give positive
    /// whole numbers.
    divisor: Option<Vec<Step>>,
}

pub(super) fn compile(value: &Operand) -> Option<(Vec<Step>, Outcome)> {
    let (term, outcome) = match value {
        Operand::Truth(condition) => {
            let if_missing = condition.sole_operand().map(|_| condition.judge(None))?;
            (Term::truth(condition)?, Outcome::Truth { if_missing: if_missing == Some(true) })
        }
        Operand::Call(Function::Arithmetic(operators), terms)
            if let [first @ .., Operator::Divide] = &operators[..] =>
        {
            let sides = [Term::chain(first, terms)?, Term::of(terms.last()?)?];
            let [dividend, divisor] = sides.map(|it| Some(it).filter(|it| it.divisor.is_none()));
            (dividend?.aligned_with(divisor?, Action::Divide)?, Outcome::Quotient)
        }
        _ => {
            let term = Term::calculated(value).filter(|term| term.divisor.is_none())?;
            let scale = term.scale;
            (term, Outcome::Number { scale })
        }
    };
    Some((term.steps, outcome))
}

impl Term {
    fn whole(units: i128) -> Term {
        Term { steps: vec![Step::Constant(units)], scale: 0, divisor: None }
    }

    fn constant(text: &str) -> Option<Term> {
        small(text).map(|(units, scale)| Term { scale, ..Term::whole(units) })
    }

    fn read(value: &Operand) -> Term {
        let steps = vec![Step::Read(value.clone())];
        Term { steps, scale: Calculation::INPUT_SCALE, divisor: None }
    }

    /// Any value but arithmetic is read, and so is what one column's dictionary gives.
    fn of(value: &Operand) -> Option<Term> {
        let is_mapped = value.sole_stored().is_some();
        match value {
            Operand::Constant(Some(text)) => Term::constant(text),
            _ if value.is_arithmetic() && !is_mapped => Term::calculated(value),
            _ => Some(Term::read(value)),
        }
    }

    fn calculated(value: &Operand) -> Option<Term> {
        match value {
            Operand::Call(Function::Arithmetic(operators), terms) => Term::chain(operators, terms),
            Operand::Call(Function::Bucket(width), of) => {
                Term::of(&of[0])?.rounded(Term::constant(width)?, Toward::Below)
            }
            Operand::Call(Function::Round(power), of) => {
                Term::of(&of[0])?.rounded(Term::constant(&format!("1e{power}"))?, Toward::Nearest)
            }
            Operand::Call(Function::Abs, of) => {
                let mut term = Term::of(&of[0])?;
                term.steps.push(Step::Abs);
                Some(term)
            }
            _ => None,
        }
    }

    /// To a multiple of `width`.
    fn rounded(self, width: Term, toward: Toward) -> Option<Term> {
        let whole = Action::Whole { toward, is_rounded: self.divisor.is_some() };
        let multiples = Term { scale: 0, ..self.aligned_with(width.clone(), whole)? };
        multiples.operate(Operator::Multiply, width)
    }

    /// The first of some `terms`, and one more for each operator.
    fn chain(operators: &[Operator], terms: &[Operand]) -> Option<Term> {
        let mut rest = operators.iter().zip(&terms[1..]);
        rest.try_fold(Term::of(&terms[0])?, |left, (&it, right)| left.operate(it, Term::of(right)?))
    }

    fn operate(mut self, operator: Operator, right: Term) -> Option<Term> {
        match operator {
            _ if right.divisor.is_some() => None,
            Operator::Multiply => {
                let scale =
                    Some(self.scale + right.scale).filter(|&it| it <= i128::MAX.ilog10())?;
                Some(Term { scale, ..self.times(right.steps)? })
            }
            Operator::Divide => {
                let (shared, unshared) = (self.scale.min(right.scale), right.scale);
                let mut divisor = match right.steps[..] {
                    [Step::Constant(1..)] => right,
                    [Step::Constant(_)] => return None,
                    _ => right.then(Term::whole(0), Action::Exceed)?,
                };
                if let Some(earlier) = self.divisor.take() {
                    divisor = divisor.times(earlier)?;
                }
                let (scale, divisor) = (self.scale - shared, Some(divisor.steps));
                Some(Term { scale, divisor, ..self.magnified(unshared - shared)? })
            }
            // A difference would magnify the error of the rounding.
            _ if self.divisor.is_some() => None,
            Operator::Add => self.aligned_with(right, Action::Add),
            Operator::Subtract => self.aligned_with(right, Action::Subtract),
        }
    }

    /// For a condition with a sole operand. It is right wherever no input is missing.
    fn truth(condition: &Expr) -> Option<Term> {
        let value = match condition.sole_operand()? {
            Operand::Call(Function::Is(relation), sides) => {
                let is_true = |verdict| condition.judge(verdict) == Some(true);
                Term::relation(*relation, sides, is_true(Some(FALSE)) == is_true(None))?
            }
            seconds if seconds.seconds_of().is_some() => Term::read(seconds),
            value => Term::calculated(value)?,
        };
        value.passes(condition)
    }

    /// Some relations are false, and not unknown, where a side is no number. That must not matter.
    fn relation(relation: Relation, sides: &[Operand], false_is_unknown: bool) -> Option<Term> {
        // Two texts have an order too.
        sides.iter().find(|side| side.gives_number())?;
        let compare =
            |order, other: usize| Term::of(&sides[0])?.is(order, Term::of(&sides[other])?);
        match (relation, sides) {
            (Relation::Below, _) => compare(Ordering::Less, 1),
            (Relation::Above, _) => compare(Ordering::Greater, 1),
            (Relation::Among, [a, b])
                if false_is_unknown || a.gives_number() && b.gives_number() =>
            {
                compare(Ordering::Equal, 1)
            }
            (Relation::Between, _) if false_is_unknown => compare(Ordering::Less, 1)?
                .then(compare(Ordering::Greater, 2)?, Action::Or)
                .map(Term::negated),
            _ => None,
        }
    }

    /// Whether it passes a condition's tests.
    fn passes(&self, condition: &Expr) -> Option<Term> {
        let compare = |order, literal: &Literal| match literal {
            Literal::Number(text) => self.clone().is(order, Term::constant(text)?),
            Literal::Text(_) => None,
        };
        let outside = |(end, outwards): (&Bound<Literal>, Ordering)| match end {
            Bound::Included(end) => Some(compare(outwards, end)),
            Bound::Excluded(end) => Some(compare(outwards.reverse(), end).map(Term::negated)),
            Bound::Unbounded => None,
        };
        match condition {
            Expr::Not(inner) => self.passes(inner).map(Term::negated),
            Expr::Or(parts) => Term::any(parts.iter().map(|it| self.passes(it))),
            Expr::And(parts) => {
                Term::any(parts.iter().map(|it| self.passes(it).map(Term::negated)))
                    .map(Term::negated)
            }
            Expr::Test(_, Test::In(all)) => {
                Term::any(all.iter().map(|it| compare(Ordering::Equal, it)))
            }
            Expr::Test(_, Test::Range { low, high }) => {
                let ends = [(low, Ordering::Less), (high, Ordering::Greater)];
                Term::any(ends.into_iter().filter_map(outside)).map(Term::negated)
            }
            _ => None,
        }
    }

    fn any(mut parts: impl Iterator<Item = Option<Term>>) -> Option<Term> {
        let first = parts.next()??;
        parts.try_fold(first, |any, part| any.then(part?, Action::Or))
    }

    fn is(self, order: Ordering, other: Term) -> Option<Term> {
        let is_rounded = self.divisor.is_some() || other.divisor.is_some();
        Some(Term { scale: 0, ..self.aligned_with(other, Action::Compare { order, is_rounded })? })
    }

    fn negated(mut self) -> Term {
        if self.steps.pop_if(|step| matches!(step, Step::Not)).is_none() {
            self.steps.push(Step::Not);
        }
        self
    }

    /// Brings both to the same units first.
    fn aligned_with(self, other: Term, action: Action) -> Option<Term> {
        let scale = self.scale.max(other.scale);
        let aligned = |own: Term, other: Option<Vec<Step>>| {
            let places = scale - own.scale;
            other.into_iter().try_fold(own.magnified(places)?, Term::times)
        };
        let (ours, theirs) = (self.divisor.clone(), other.divisor.clone());
        let steps = aligned(self, theirs)?.then(aligned(other, ours)?, action)?.steps;
        Some(Term { steps, scale, divisor: None })
    }

    /// The same, with so many more decimal places in its units.
    fn magnified(self, places: u32) -> Option<Term> {
        self.times(vec![Step::Constant(10i128.checked_pow(places)?)])
    }

    /// The same, with its units multiplied by what some steps give.
    fn times(mut self, steps: Vec<Step>) -> Option<Term> {
        match (&mut self.steps[..], &steps[..]) {
            (_, [Step::Constant(1)]) => {}
            ([Step::Constant(units)], &[Step::Constant(by)]) => *units = units.checked_mul(by)?,
            _ => return self.then(Term { steps, ..Term::whole(0) }, Action::Multiply),
        }
        Some(self)
    }

    fn then(mut self, other: Term, action: Action) -> Option<Term> {
        self.steps.extend(other.steps);
        self.steps.push(Step::Combine(action));
        (self.steps.len() <= MAX_STEPS).then_some(self)
    }
}
