//! What a step does with two lists of numbers, and where it cannot be sure.

use std::cmp::Ordering;

use crate::expr::arithmetic::{Toward, small_quotient};
use crate::kernels::Bits;

/// So many roundings to a double move a number by less than itself shifted this far.
const SURE_BITS: u32 = 44;

#[derive(Clone, Copy)]
pub(super) enum Action {
    Add,
    Subtract,
    Multiply,
    /// Divides by a positive number, and rounds to a whole one.
    Whole {
        toward: Toward,
        is_rounded: bool,
    },
    Compare {
        order: Ordering,
        is_rounded: bool,
    },
    Or,
    /// Leaves a number as it is, and is sure of it only if it is greater than the other.
    Exceed,
    /// Gives the nearest double, as [`Outcome::Quotient`](super::Outcome::Quotient) has it.
    Divide,
}

impl Action {
    pub fn apply(self, sides: (&mut Vec<i128>, Vec<i128>), doubtful: &mut Bits) {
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
            Action::Whole { toward, is_rounded } => each(sides, doubtful, |a, b| {
                let (floor, rest) = match narrow(a, b) {
                    // It is missing or in doubt already.
                    _ if b <= 0 => return None,
                    Some((a, b)) => (a.div_euclid(b).into(), a.rem_euclid(b).into()),
                    None => (a.div_euclid(b), a.rem_euclid(b)),
                };
                let to_edge = match toward {
                    Toward::Below => rest.min(b - rest) as u128,
                    Toward::Nearest => rest.abs_diff(b - rest),
                };
                let whole = floor + i128::from(toward.is_above(rest.cmp(&(b - rest)), a < 0));
                (!(is_rounded && is_near(a, to_edge))).then_some(whole)
            }),
            Action::Compare { order, is_rounded } => each(sides, doubtful, |a, b| {
                (!(is_rounded && is_near(a, a.abs_diff(b)))).then_some((a.cmp(&b) == order).into())
            }),
            Action::Divide => each(sides, doubtful, quotient),
            Action::Exceed => each(sides, doubtful, |a, b| (a > b).then_some(a)),
            Action::Or => each(sides, doubtful, |a, b| Some(a | b)),
        }
    }
}

/// The double that is nearest to the exact quotient, unless the divisor is 0 or over 64 bits.
fn quotient(dividend: i128, divisor: i128) -> Option<i128> {
    let signed = |size: f64| {
        i128::from(size.to_bits() as i64 * (dividend.signum() * divisor.signum()) as i64)
    };
    if let Some(quotient) = small_quotient(dividend, divisor) {
        return Some(signed(quotient.abs()));
    }
    let (a, b) = (dividend.unsigned_abs(), u128::from(u64::try_from(divisor.unsigned_abs()).ok()?));
    // That leaves more bits than a double has, and the last can say whether any remainder is left.
    let shift = a.leading_zeros().min(u128::BITS - 1);
    let bits = (a << shift).checked_div(b)? | u128::from(!(a << shift).is_multiple_of(b));
    Some(signed(bits as f64 / (1u128 << shift) as f64))
}

/// The processor multiplies and divides these itself.
#[inline(always)]
fn narrow(a: i128, b: i128) -> Option<(i64, i64)> {
    a.try_into().ok().zip(b.try_into().ok())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::expr::Outcome;
    use crate::expr::arithmetic::Operator;

    proptest! {
        #![proptest_config(crate::seeded(16))]

        #[test]
        fn a_quotient_is_the_nearest_double(
            pairs in prop::collection::vec((any::<i128>(), 0..128u32, any::<i64>(), 0..64u32), 200),
        ) {
            for (a, b) in pairs.into_iter().map(|(a, m, b, n)| (a >> m, i128::from(b >> n))) {
                let wanted = Operator::Divide.apply(&a.to_string(), &b.to_string())?;
                prop_assert_eq!(Outcome::Quotient.text(quotient(a, b)), wanted);
            }
        }
    }
}
