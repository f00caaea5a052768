//! Bounds on the figures of very many groups, which show the few that are worth working out exactly.

use crate::expr::Operator;
use crate::kernels::{Bits, map};
use crate::sum::Sum;
use crate::value::ROUGH_ERROR;

/// An interval that holds a figure, if there is one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Estimate {
    low: f64,
    high: f64,
}

impl Estimate {
    /// Of a figure that is missing, and so ranks last.
    pub const NULL: Estimate = Estimate { low: f64::NEG_INFINITY, high: f64::NEG_INFINITY };

    /// Of one that may be any number, or missing.
    const UNKNOWN: Estimate = Estimate { low: f64::NEG_INFINITY, high: f64::INFINITY };

    /// For a double that has been rounded a few times.
    #[inline]
    pub fn near(number: f64) -> Estimate {
        Estimate::between(number, number)
    }

    #[inline]
    pub fn of_units(units: i128) -> Estimate {
        Estimate::near(units as f64 / Sum::UNITS_OF_ONE as f64)
    }

    #[inline]
    fn between(low: f64, high: f64) -> Estimate {
        let (low, high) = (low - low.abs() * ROUGH_ERROR, high + high.abs() * ROUGH_ERROR);
        if low.is_finite() && high.is_finite() { Estimate { low, high } } else { Estimate::UNKNOWN }
    }

    #[inline]
    pub fn apply(self, operator: Operator, other: Estimate) -> Estimate {
        let (Estimate { low: a, high: b }, Estimate { low: c, high: d }) = (self, other);
        let divides_by_zero = operator == Operator::Divide && c == 0.0 && d == 0.0;
        let corners = match operator {
            _ if divides_by_zero || [self, other].contains(&Estimate::NULL) => {
                return Estimate::NULL;
            }
            _ if [self, other].contains(&Estimate::UNKNOWN) => return Estimate::UNKNOWN,
            Operator::Add => return Estimate::between(a + c, b + d),
            Operator::Subtract => return Estimate::between(a - d, b - c),
            Operator::Multiply => [a * c, a * d, b * c, b * d],
            Operator::Divide if c <= 0.0 && 0.0 <= d => return Estimate::UNKNOWN,
            Operator::Divide => [a / c, a / d, b / c, b / d],
        };
        let is_zero = (a == 0.0 && b == 0.0) || (c == 0.0 && d == 0.0);
        // The error of a result that underflows is not relative.
        if !is_zero && !corners.iter().all(|corner| corner.is_normal()) {
            return Estimate::UNKNOWN;
        }
        let [low, high] =
            [f64::min, f64::max].map(|pick| corners.into_iter().fold(corners[0], pick));
        Estimate::between(low, high)
    }
}

/// The groups whose figures may be among the `top` or tie with them. There must be more than `top`.
pub(super) fn contenders(estimates: &[Estimate], top: usize) -> Bits {
    let mut lows = map(estimates, |estimate| estimate.low);
    let least = *lows.select_nth_unstable_by(top - 1, |a, b| b.total_cmp(a)).1;
    Bits::of(estimates, |estimate| estimate.high >= least)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;
    use Operator::*;

    const OPERATORS: &[Operator] = &[Add, Subtract, Multiply, Divide];
    const NUMBERS: &[&str] = &[
        "0",
        "1",
        "-1",
        "0.1",
        "0.2",
        "0.3",
        "3",
        "1e17",
        "100000000000000001",
        "1e-160",
        "1e160",
    ];

    proptest! {
        #![proptest_config(crate::seeded(2048))]

        #[test]
        fn an_estimate_holds_the_exact_result(
            first in select(NUMBERS),
            steps in vec((select(OPERATORS), select(NUMBERS), any::<bool>()), 1..5),
        ) {
            let near = |text: &str| Estimate::near(text.parse().unwrap());
            let (mut exact, mut estimate) = (Some(first.to_owned()), near(first));
            for (operator, number, is_left) in steps {
                exact = exact.and_then(|so_far| match is_left {
                    true => operator.apply(number, &so_far).unwrap(),
                    false => operator.apply(&so_far, number).unwrap(),
                });
                estimate = match is_left {
                    true => near(number).apply(operator, estimate),
                    false => estimate.apply(operator, near(number)),
                };
            }
            match exact.map(|text| text.parse::<f64>().unwrap()) {
                Some(exact) => {
                    prop_assert_ne!(estimate, Estimate::NULL);
                    prop_assert!((estimate.low..=estimate.high).contains(&exact));
                }
                None => prop_assert!([Estimate::NULL, Estimate::UNKNOWN].contains(&estimate)),
            }
        }
    }
}
