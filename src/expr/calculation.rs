//! Arithmetic on whole lists of fixed-point numbers, for values that differ from event to event.
//!
//! It gives exactly what the general evaluator gives, which reads and writes text. Wherever it cannot
//! be sure of that, it leaves the position in *doubt*.

use std::cmp::Ordering;
use std::ops::Bound;

use super::arithmetic::Operator;
use super::function::{FALSE, Function, TRUE};
use super::relation::Relation;
use super::{Expr, Literal, Operand, Test};
use crate::kernels::{Bits, map};
use crate::sum::Amount;
use crate::value::{small, written_units};

/// Each step is a pass over the numbers, and may round once.
const MAX_STEPS: usize = 256;

/// So many roundings to a double move a number by less than itself shifted this far.
const SURE_BITS: u32 = 44;

#[derive(Clone)]
pub(crate) struct Calculation {
    /// The values that it reads, each once. It is missing wherever one of them is no number.
    pub inputs: Vec<Operand>,
    steps: Vec<Step>,
    pub outcome: Outcome,
}

#[derive(Clone, Copy)]
pub(crate) enum Outcome {
    /// Its units have this many decimal places.
    Number { scale: u32 },
    /// Its units are the bits of a double.
    Quotient,
    /// Its units are 1 where a condition is true, and otherwise 0.
    Truth { if_missing: bool },
}

/// A list of numbers, in which those that are missing or in doubt mean nothing.
pub(crate) struct Numbers {
    pub units: Vec<i128>,
    pub missing: Bits,
    pub doubtful: Bits,
}

/// Steps work on a stack of lists.
#[derive(Clone)]
enum Step {
    Read(Operand),
    Constant(i128),
    Combine(Action),
    Not,
}

#[derive(Clone, Copy)]
enum Action {
    Add,
    Subtract,
    Multiply,
    /// Divides by a positive number, and rounds down.
    Floor {
        is_rounded: bool,
    },
    Compare {
        order: Ordering,
        is_rounded: bool,
    },
    Or,
    /// Gives the bits of the nearest double.
    Divide,
}

/// Its value is what its steps give, over ten to the power of `scale` and over any `divisor`.
#[derive(Clone)]
struct Term {
    steps: Vec<Step>,
    scale: u32,
    /// With one, the general evaluator has rounded the value to a double.
    divisor: Option<i128>,
}

impl Calculation {
    /// The decimal places of every input. They make a time's units its nanoseconds.
    pub const INPUT_SCALE: u32 = 9;

    /// `None` unless a bound value is arithmetic, or the truth of a test of some.
    pub fn of(value: &Operand) -> Option<Calculation> {
        let (term, outcome) = match value {
            Operand::Truth(condition) => {
                let if_missing = condition.sole_operand().map(|_| condition.judge(None))?;
                (Term::truth(condition)?, Outcome::Truth { if_missing: if_missing == Some(true) })
            }
            // Few distinct values are quicker to look up than to write, but times never repeat.
            Operand::Call(Function::Arithmetic(operators), terms)
                if let [first @ .., Operator::Divide] = &operators[..]
                    && value.reads_time() =>
            {
                let sides = [Term::chain(first, terms)?, Term::of(terms.last()?)?];
                let [dividend, divisor] =
                    sides.map(|it| Some(it).filter(|it| it.divisor.is_none()));
                (dividend?.aligned_with(divisor?, Action::Divide)?, Outcome::Quotient)
            }
            _ => {
                let term = Term::calculated(value).filter(|term| term.divisor.is_none())?;
                let scale = term.scale;
                (term, Outcome::Number { scale })
            }
        };
        let mut inputs = Vec::new();
        for step in &term.steps {
            if let Step::Read(input) = step
                && !inputs.contains(input)
            {
                inputs.push(input.clone());
            }
        }
        Some(Calculation { inputs, steps: term.steps, outcome })
    }

    /// Whether it moves in steps, and only one way, as the event's time grows and the other inputs
    /// stay. If it is then the same at two times, it is so between them.
    pub fn is_stepwise(&self) -> bool {
        let count = |test: fn(&Step) -> bool| self.steps.iter().filter(|step| test(step)).count();
        let times =
            count(|it| matches!(it, Step::Read(it) if it.seconds_of() == Some(&Operand::Time)));
        let equalities =
            count(|it| matches!(it, Step::Combine(Action::Compare { order: Ordering::Equal, .. })));
        let edges =
            count(|it| matches!(it, Step::Combine(Action::Floor { .. } | Action::Compare { .. })));
        times == 1 && equalities == 0 && edges > 0 && !matches!(self.outcome, Outcome::Quotient)
    }

    /// Its result for each of `len` positions, given a list for each of its inputs.
    pub fn apply(&self, len: usize, inputs: &[Numbers]) -> Numbers {
        let (mut missing, mut doubtful) = (Bits::none(len), Bits::none(len));
        for input in inputs {
            missing |= &input.missing;
            doubtful |= &input.doubtful;
        }
        let mut stack = Vec::new();
        for step in &self.steps {
            let list = match step {
                Step::Read(input) => {
                    let place = self.inputs.iter().position(|it| it == input);
                    inputs[place.expect("every input is listed")].units.clone()
                }
                &Step::Constant(units) => vec![units; len],
                Step::Combine(action) => {
                    let (right, mut left) = stack.pop().zip(stack.pop()).expect("it has two sides");
                    action.apply((&mut left, right), &mut doubtful);
                    left
                }
                Step::Not => map(stack.pop().expect("it has a side"), |it| it ^ 1),
            };
            stack.push(list);
        }
        doubtful -= &missing;
        Numbers { units: stack.pop().expect("it has a step"), missing, doubtful }
    }
}

impl Numbers {
    /// An input of a calculation, with none missing.
    pub fn sure(units: Vec<i128>) -> Numbers {
        Numbers { missing: Bits::none(units.len()), doubtful: Bits::none(units.len()), units }
    }

    /// An input of a calculation, from `len` amounts.
    pub fn of_amounts<'a>(len: usize, amounts: impl Iterator<Item = &'a Amount>) -> Numbers {
        let (mut missing, mut doubtful) = (Bits::none(len), Bits::none(len));
        let units = amounts.enumerate().map(|(position, amount)| {
            amount.billionths().unwrap_or_else(|| {
                if amount.is_number() { &mut doubtful } else { &mut missing }.insert(position);
                0
            })
        });
        Numbers { units: units.collect(), missing, doubtful }
    }
}

impl Outcome {
    /// The text of a result, which has no `units` if it is missing.
    pub fn text(self, units: Option<i128>) -> Option<String> {
        match self {
            Outcome::Number { scale } => Some(written_units(units?, scale)),
            Outcome::Quotient => Some(f64::from_bits(units? as u64).to_string()),
            Outcome::Truth { if_missing } => {
                units.map_or(if_missing, |it| it == 1).then(|| TRUE.to_owned())
            }
        }
    }
}

impl Action {
    fn apply(self, sides: (&mut Vec<i128>, Vec<i128>), doubtful: &mut Bits) {
        #[inline(always)]
        fn each(
            (left, right): (&mut Vec<i128>, Vec<i128>),
            doubtful: &mut Bits,
            combine: impl Fn(i128, i128) -> Option<i128>,
        ) {
            for (position, (a, b)) in left.iter_mut().zip(right).enumerate() {
                match combine(*a, b) {
                    Some(result) => *a = result,
                    None => doubtful.insert(position),
                }
            }
        }
        // Rounding never changes a sign, but may cross any other edge that is near.
        let is_near = |a: i128, distance: u128| a != 0 && distance <= a.unsigned_abs() >> SURE_BITS;
        match self {
            Action::Add => each(sides, doubtful, i128::checked_add),
            Action::Subtract => each(sides, doubtful, i128::checked_sub),
            Action::Multiply => each(sides, doubtful, |a, b| match narrow(a, b) {
                Some((a, b)) => Some(i128::from(a) * i128::from(b)),
                None => a.checked_mul(b),
            }),
            Action::Floor { is_rounded } => each(sides, doubtful, |a, b| {
                let (floor, rest) = match narrow(a, b) {
                    Some((a, b)) => (a.div_euclid(b).into(), a.rem_euclid(b).into()),
                    None => (a.div_euclid(b), a.rem_euclid(b)),
                };
                (!(is_rounded && is_near(a, rest.min(b - rest) as u128))).then_some(floor)
            }),
            Action::Compare { order, is_rounded } => each(sides, doubtful, |a, b| {
                (!(is_rounded && is_near(a, a.abs_diff(b)))).then_some((a.cmp(&b) == order).into())
            }),
            Action::Divide => each(sides, doubtful, |a, b| Some(quotient(a, b)?.to_bits().into())),
            Action::Or => each(sides, doubtful, |a, b| Some(a | b)),
        }
    }
}

/// The double that is nearest to the exact quotient, unless the divisor is 0 or over 64 bits.
fn quotient(dividend: i128, divisor: i128) -> Option<f64> {
    let (a, b) = (dividend.unsigned_abs(), u128::from(u64::try_from(divisor.unsigned_abs()).ok()?));
    // That leaves more bits than a double has, and the last can say whether any remainder is left.
    let shift = a.leading_zeros().min(u128::BITS - 1);
    let bits = (a << shift).checked_div(b)? | u128::from(!(a << shift).is_multiple_of(b));
    let size = bits as f64 / (1u128 << shift) as f64;
    Some(if dividend.signum() * divisor.signum() < 0 { -size } else { size })
}

/// The processor multiplies and divides these itself.
#[inline(always)]
fn narrow(a: i128, b: i128) -> Option<(i64, i64)> {
    a.try_into().ok().zip(b.try_into().ok())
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
                let (of, width) = (Term::of(&of[0])?, Term::constant(width)?);
                let floor = Action::Floor { is_rounded: of.divisor.is_some() };
                let buckets = Term { scale: 0, ..of.aligned_with(width.clone(), floor)? };
                buckets.operate(Operator::Multiply, width)
            }
            _ => None,
        }
    }

    /// The first of some `terms`, and one more for each operator.
    fn chain(operators: &[Operator], terms: &[Operand]) -> Option<Term> {
        let mut rest = operators.iter().zip(&terms[1..]);
        rest.try_fold(Term::of(&terms[0])?, |left, (&it, right)| left.operate(it, Term::of(right)?))
    }

    fn operate(self, operator: Operator, right: Term) -> Option<Term> {
        match (operator, &right.steps[..]) {
            _ if right.divisor.is_some() => None,
            (Operator::Divide, &[Step::Constant(units @ 1..)]) => {
                let divisor = Some(self.divisor.unwrap_or(1).checked_mul(units)?);
                Some(Term { divisor, ..self.magnified(10i128.checked_pow(right.scale)?)? })
            }
            _ if self.divisor.is_some() => None,
            (Operator::Add, _) => self.aligned_with(right, Action::Add),
            (Operator::Subtract, _) => self.aligned_with(right, Action::Subtract),
            (Operator::Multiply, _) => {
                let scale =
                    Some(self.scale + right.scale).filter(|&it| it <= i128::MAX.ilog10())?;
                Some(Term { scale, ..self.then(right, Action::Multiply)? })
            }
            (Operator::Divide, _) => None,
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
        let is_rounded = self.divisor.or(other.divisor).is_some();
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
        let factor = |own: &Term, other: &Term| {
            10i128.checked_pow(scale - own.scale)?.checked_mul(other.divisor.unwrap_or(1))
        };
        let (ours, theirs) = (factor(&self, &other)?, factor(&other, &self)?);
        let steps = self.magnified(ours)?.then(other.magnified(theirs)?, action)?.steps;
        Some(Term { steps, scale, divisor: None })
    }

    /// The same, with so many times the units.
    fn magnified(mut self, factor: i128) -> Option<Term> {
        match &mut self.steps[..] {
            _ if factor == 1 => {}
            [Step::Constant(units)] => *units = units.checked_mul(factor)?,
            _ => return self.then(Term::whole(factor), Action::Multiply),
        }
        Some(self)
    }

    fn then(mut self, other: Term, action: Action) -> Option<Term> {
        self.steps.extend(other.steps);
        self.steps.push(Step::Combine(action));
        (self.steps.len() <= MAX_STEPS).then_some(self)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const VALUES: &str = "x + y; x - y - 0.25; x * y; x * y * x - y; (x - y) * 1e3; \
        bucket(x - y, 7); bucket(x * y, 0.5); bucket((x - y) / 3, 1); bucket((x + y) / 60 / 0.7, 0.1)";
    const CONDITIONS: &str = "x - y < 60; x - y >= 0; x * y between -1 and 7.5; x + y not in (0, 3); \
        (x - y) / 3 <= 0.3333333333333333; (x + y) / 10 = 0.3; (x - y) / 7 > 0 and (x - y) / 7 < 1; \
        x + 1 > column(y); x <= y * 2; x + 0 = column(y); x + 0 != y + 0; (x + y) / 3 < (y + x) / 6; \
        x * 1 between column(y) and 7; not (x - y > 1 or x - y < -1)";
    const NUMBER: &str =
        "-?([0-3]|60|[0-9]{1,3}|[0-9]{1,10}|[0-9]{15,20})(\\.(0|[0-9]|[0-9]{1,10}))?|tea";

    /// Each is a calculation of the inputs 0 and 1.
    fn examples() -> Vec<Operand> {
        let truth = |text| Operand::Truth(crate::expr::parse::expression(text).unwrap().into());
        let values = VALUES.split("; ").map(|text| Operand::parse(text).unwrap());
        let place = |name: &Operand| usize::from(*name != Operand::Column("x".into()));
        let numbered = |it: Operand| {
            it.rewrite(&mut |it| Ok(it.is_leaf().then(|| Operand::Input(place(it))))).unwrap()
        };
        values.chain(CONDITIONS.split("; ").map(truth)).map(numbered).collect()
    }

    proptest! {
        #![proptest_config(crate::seeded(16))]

        #[test]
        fn a_quotient_is_the_nearest_double(
            pairs in prop::collection::vec((any::<i128>(), 0..128u32, any::<i64>(), 0..64u32), 200),
        ) {
            for (a, b) in pairs.into_iter().map(|(a, m, b, n)| (a >> m, i128::from(b >> n))) {
                let wanted = Operator::Divide.apply(&a.to_string(), &b.to_string())?;
                prop_assert_eq!(quotient(a, b).map(|it| it.to_string()), wanted);
            }
        }

        #[test]
        fn a_calculation_agrees_with_the_general_evaluator(
            pairs in prop::collection::vec(prop::array::uniform2(prop::option::weighted(0.9, NUMBER)), 200),
        ) {
            for value in examples() {
                let texts = |value: &Operand| Vec::from_iter(pairs.iter().map(|pair| {
                    let leaf = |it: &Operand| pair[usize::from(*it == Operand::Input(1))].as_deref();
                    value.evaluate(&leaf).unwrap().map(String::from)
                }));
                let calculation = Calculation::of(&value).expect("it is one");
                let inputs = Vec::from_iter(calculation.inputs.iter().map(|input| {
                    let amounts = Vec::from_iter(texts(input).iter().map(|it| Amount::of(it.as_deref())));
                    Numbers::of_amounts(pairs.len(), amounts.iter())
                }));
                let Numbers { units, missing, doubtful } = calculation.apply(pairs.len(), &inputs);
                for (at, wanted) in texts(&value).into_iter().enumerate() {
                    let found = calculation.outcome.text((!missing.contains(at)).then_some(units[at]));
                    prop_assert!(doubtful.contains(at) || found == wanted, "{value:?} of {:?}", pairs[at]);
                }
                prop_assert!(doubtful.union(&missing).count() < pairs.len(), "{value:?}");
            }
        }
    }
}
