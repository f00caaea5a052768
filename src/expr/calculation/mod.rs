//! Arithmetic on whole lists of fixed-point numbers, for values that differ from event to event.
//!
//! It gives exactly what the general evaluator gives, which reads and writes text. Wherever it cannot
//! be sure of that, it leaves the position in *doubt*.

mod action;
mod term;

use std::cmp::Ordering;

use super::Operand;
use super::function::TRUE;
use crate::kernels::{Bits, map};
use crate::sum::Amount;
use crate::value::{written_double, written_units};
use action::Action;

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
    /// Its units are the bits of a double's size, with its sign, and so are in the doubles' order.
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
    Abs,
}

impl Calculation {
    /// The decimal places of every input. They make a time's units its nanoseconds.
    pub const INPUT_SCALE: u32 = 9;

    /// `None` unless a bound value is arithmetic, or the truth of a test of some.
    pub fn of(value: &Operand) -> Option<Calculation> {
        let (steps, outcome) = term::compile(value)?;
        let mut inputs = Vec::new();
        for step in &steps {
            if let Step::Read(input) = step
                && !inputs.contains(input)
            {
                inputs.push(input.clone());
            }
        }
        Some(Calculation { inputs, steps, outcome })
    }

    /// Whether it moves in steps, and only one way, as the event's time grows and the other inputs
    /// stay. If it is then the same at two times, it is so between them.
    pub fn is_stepwise(&self) -> bool {
        let count = |test: fn(&Step) -> bool| self.steps.iter().filter(|step| test(step)).count();
        let times =
            count(|it| matches!(it, Step::Read(it) if it.seconds_of() == Some(&Operand::Time)));
        let turns = count(|it| {
            matches!(it, Step::Abs | Step::Combine(Action::Compare { order: Ordering::Equal, .. }))
        });
        let edges =
            count(|it| matches!(it, Step::Combine(Action::Whole { .. } | Action::Compare { .. })));
        times == 1 && turns == 0 && edges > 0 && !matches!(self.outcome, Outcome::Quotient)
    }

    /// If so, it may be missing though its inputs are numbers. Such positions are left in doubt.
    pub fn may_divide_by_zero(&self) -> bool {
        self.steps.iter().any(|it| matches!(it, Step::Combine(Action::Divide | Action::Exceed)))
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
                Step::Abs => {
                    let list = stack.pop().expect("it has a side");
                    doubtful |= &Bits::of(&list, |it| it == i128::MIN);
                    map(list, i128::wrapping_abs)
                }
            };
            stack.push(list);
        }
        doubtful -= &missing;
        let mut units = stack.pop().expect("it has a step");
        // What is left there may be no double, and would count as a distinct result.
        missing.union(&doubtful).iter().for_each(|position| units[position] = 0);
        Numbers { units, missing, doubtful }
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
            Outcome::Quotient => Some(written_double(double(units?))),
            Outcome::Truth { if_missing } => {
                units.map_or(if_missing, |it| it == 1).then(|| TRUE.to_owned())
            }
        }
    }

    /// The same as an amount.
    #[inline]
    pub fn amount(self, units: Option<i128>) -> Amount {
        match (self, units) {
            (Outcome::Number { scale }, Some(units)) => Amount::of_units(units, scale),
            (Outcome::Quotient, Some(units)) => Amount::of_double(double(units)),
            _ => Amount::of(self.text(units).as_deref()),
        }
    }
}

/// What the units of a quotient stand for.
fn double(units: i128) -> f64 {
    f64::from_bits(units.unsigned_abs() as u64).copysign(units.signum() as f64)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const VALUES: &str = "x + y; x - y - 0.25; x * y; x * y * x - y; (x - y) * 1e3; \
        bucket(x - y, 7); bucket(x * y, 0.5); bucket((x - y) / 3, 1); bucket((x + y) / 60 / 0.7, 0.1); \
        x / y; (x - y) / 7; bucket(x / y, 0.1); bucket(x / y * 100 / (x + y), 5); abs(x - y); \
        round(x - y); round(x * y, -1); round(x / y, 1); round(abs(x / y) * 100, 2); abs(x - y) / 7";
    const CONDITIONS: &str = "x - y < 60; x - y >= 0; x * y between -1 and 7.5; x + y not in (0, 3); \
        (x - y) / 3 <= 0.3333333333333333; (x + y) / 10 = 0.3; (x - y) / 7 > 0 and (x - y) / 7 < 1; \
        x + 1 > column(y); x <= y * 2; x + 0 = column(y); x + 0 != y + 0; (x + y) / 3 < (y + x) / 6; \
        x * 1 between column(y) and 7; not (x - y > 1 or x - y < -1); x / y > 0.5; \
        (x - y) / y * -100 between 0 and 50; x / y >= x / 2; 1 / (x * y) <= column(x); \
        abs(x - y) < 2; abs((x - y) / y) <= 0.5; round((x + y) / 2) = 1";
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
        fn a_calculation_agrees_with_the_general_evaluator(
            pairs in prop::collection::vec(prop::array::uniform2(prop::option::weighted(0.9, NUMBER)), 400),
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
