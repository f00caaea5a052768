//! Exact arithmetic on decimal numbers that are written as text.

use std::cmp::Ordering;

use num_bigint::{BigInt, Sign};

use crate::limits::MAX_NUMBER_DIGITS;
use crate::value::{Number, small, with_point, written_double, written_units};
use crate::{Error, Result};

/// No point halfway between two doubles has more significant digits than this.
const HALFWAY_DIGITS: u32 = 768;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    /// Gives the nearest double.
    Divide,
}

impl Operator {
    /// The result, without an exponent. There is none for text that is no number, or a zero divisor.
    pub fn apply(self, left: &str, right: &str) -> Result<Option<String>> {
        match self.apply_to_small(left, right) {
            Some(result) => Ok(Some(result)),
            None => self.apply_to_any(left, right),
        }
    }

    /// The same with no big integers, which take most of the time, if these numbers need none.
    fn apply_to_small(self, left: &str, right: &str) -> Option<String> {
        let (left, right, scale) = aligned_small(left, right)?;
        Some(match self {
            Operator::Add => written_units(left.checked_add(right)?, scale),
            Operator::Subtract => written_units(left.checked_sub(right)?, scale),
            Operator::Multiply => written_units(left.checked_mul(right)?, 2 * scale),
            Operator::Divide => written_double(small_quotient(left, right)?),
        })
    }

    fn apply_to_any(self, left: &str, right: &str) -> Result<Option<String>> {
        let Some((left, right)) = Exact::parse(left)?.zip(Exact::parse(right)?) else {
            return Ok(None);
        };
        if self == Operator::Multiply {
            let scale = left.scale + right.scale;
            return Exact { units: left.units * right.units, scale }.written().map(Some);
        }
        let (left, right, scale) = aligned(left, right);
        match self {
            Operator::Add => Exact { units: left + right, scale }.written().map(Some),
            Operator::Subtract => Exact { units: left - right, scale }.written().map(Some),
            _ => Ok(quotient(left, right).map(written_double)),
        }
    }
}

/// Which multiple a number is rounded to.
#[derive(Clone, Copy, Debug)]
pub(super) enum Toward {
    /// The greatest that is at most the number.
    Below,
    /// Of two that are as near, the one further from zero.
    Nearest,
}

impl Toward {
    /// Whether it is the multiple above, given how the way to the one below compares with the way there.
    #[inline(always)]
    pub fn is_above(self, ways: Ordering, is_negative: bool) -> bool {
        matches!(self, Toward::Nearest) && (ways.is_gt() || ways.is_eq() && !is_negative)
    }
}

/// Rounds `value` to a multiple of `width`, a positive number.
pub(super) fn to_multiple(value: &str, width: &str, toward: Toward) -> Result<Option<String>> {
    let small = aligned_small(value, width).and_then(|(value, width, scale)| {
        let rest = value.rem_euclid(width);
        let step = if toward.is_above(rest.cmp(&(width - rest)), value < 0) { width } else { 0 };
        Some(written_units(value.checked_add(step - rest)?, scale))
    });
    small.map_or_else(|| any_to_multiple(value, width, toward), |text| Ok(Some(text)))
}

fn any_to_multiple(value: &str, width: &str, toward: Toward) -> Result<Option<String>> {
    let Some((value, width)) = Exact::parse(value)?.zip(Exact::parse(width)?) else {
        return Ok(None);
    };
    let (value, width, scale) = aligned(value, width);
    let remainder = &value % &width;
    let rest = if remainder.sign() == Sign::Minus { remainder + &width } else { remainder };
    let is_above = toward.is_above(rest.cmp(&(&width - &rest)), value.sign() == Sign::Minus);
    let below = value - rest;
    Exact { units: if is_above { below + width } else { below }, scale }.written().map(Some)
}

pub(super) fn abs(value: &str) -> Result<Option<String>> {
    let is_negative = Number::parse(value.as_bytes()).is_some_and(|it| it.negative);
    if is_negative { Operator::Subtract } else { Operator::Add }.apply("0", value)
}

/// `units` divided by ten to the power of `scale`.
struct Exact {
    units: BigInt,
    scale: u32,
}

impl Exact {
    fn parse(text: &str) -> Result<Option<Exact>> {
        let Some(number) = Number::parse(text.as_bytes()) else { return Ok(None) };
        let digits = Vec::from_iter(number.digits().map(|digit| digit - b'0'));
        let scale = if digits.is_empty() { 0 } else { digits.len() as i64 - number.exponent };
        let (scale, zeros) = (scale.max(0) as usize, (-scale).max(0) as usize);
        check_digits((digits.len() + zeros).max(scale))?;
        let sign = if number.negative { Sign::Minus } else { Sign::Plus };
        let units = BigInt::from_radix_be(sign, &digits, 10).expect("they are digits");
        Ok(Some(Exact { units: shifted(units, zeros as u32), scale: scale as u32 }))
    }

    /// The shortest text without an exponent.
    fn written(&self) -> Result<String> {
        let (is_negative, digits) =
            (self.units.sign() == Sign::Minus, self.units.magnitude().to_string());
        let text = with_point(is_negative, &digits, self.scale as usize);
        check_digits(text.bytes().filter(u8::is_ascii_digit).count()).map(|()| text)
    }
}

/// Both numbers' units at one scale, and that scale. Each is below 10³⁸, which 128 bits hold.
fn aligned_small(left: &str, right: &str) -> Option<(i128, i128, u32)> {
    let (left, right) = (small(left)?, small(right)?);
    let scale = left.1.max(right.1);
    let align = |(units, own): (i128, u32)| units * 10i128.pow(scale - own);
    Some((align(left), align(right), scale))
}

fn shifted(units: BigInt, places: u32) -> BigInt {
    if places == 0 { units } else { units * BigInt::from(10).pow(places) }
}

/// Both numbers' units at one scale, and that scale.
fn aligned(left: Exact, right: Exact) -> (BigInt, BigInt, u32) {
    let scale = left.scale.max(right.scale);
    (shifted(left.units, scale - left.scale), shifted(right.units, scale - right.scale), scale)
}

/// The double that is nearest to the exact quotient, if there is one and both numbers are doubles.
#[inline(always)]
pub(super) fn small_quotient(dividend: i128, divisor: i128) -> Option<f64> {
    let are_doubles =
        (dividend.unsigned_abs() | divisor.unsigned_abs()) >> f64::MANTISSA_DIGITS == 0;
    (are_doubles && divisor != 0).then(|| dividend as i64 as f64 / divisor as i64 as f64)
}

/// The same for any numbers.
fn quotient(dividend: BigInt, divisor: BigInt) -> Option<f64> {
    if divisor.sign() == Sign::NoSign {
        return None;
    }
    let small = i128::try_from(&dividend).ok().zip(i128::try_from(&divisor).ok());
    if let Some(quotient) = small.and_then(|(a, b)| small_quotient(a, b)) {
        return Some(quotient);
    }
    // Past these digits, all that decides the rounding is whether any remainder is left.
    let places = HALFWAY_DIGITS + divisor.bits().div_ceil(3) as u32;
    let dividend = shifted(dividend, places);
    let rest = u8::from((&dividend % &divisor).sign() != Sign::NoSign);
    format!("{}.{rest}e-{places}", dividend / divisor)
        .parse()
        .ok()
        .filter(|it: &f64| it.is_finite())
}

fn check_digits(digits: usize) -> Result<()> {
    if digits > MAX_NUMBER_DIGITS {
        return Err(Error::Query(format!(
            "a number in a calculation has more than the limit of {MAX_NUMBER_DIGITS} digits"
        )));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Operator::*;
    use super::{Toward, any_to_multiple, to_multiple};

    const NUMBER: &str =
        "-?(0|9{15,20}|[0-9]{1,3}|[0-9]{1,20})(\\.0{0,18}[0-9]{0,4})?(e-?1?[0-9])?";

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn small_numbers_give_what_big_integers_do(left in NUMBER, right in NUMBER) {
            for operator in [Add, Subtract, Multiply, Divide] {
                prop_assert_eq!(operator.apply(&left, &right)?, operator.apply_to_any(&left, &right)?);
            }
            if right.parse::<f64>()? > 0.0 {
                for it in [Toward::Below, Toward::Nearest] {
                    prop_assert_eq!(to_multiple(&left, &right, it)?, any_to_multiple(&left, &right, it)?);
                }
            }
        }
    }
}
