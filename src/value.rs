//! Values are text, and text that is a decimal number is also that number.

use std::cmp::Ordering;

/// Digits in an exponent: enough for any float, and few enough to add numbers exactly.
const MAX_EXPONENT_DIGITS: usize = 3;

/// Well over the relative error of a few roundings to doubles.
pub(crate) const ROUGH_ERROR: f64 = 64.0 * f64::EPSILON;

/// A decimal number, borrowed from its text: `[+-] digits [. digits] [e [+-] digits]`.
///
/// The magnitude is `0.D × 10^exponent`, where `D` is `head` then `tail`, without zeros at either
/// end. Comparison is exact at any length.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Number<'a> {
    pub negative: bool,
    pub exponent: i64,
    head: &'a [u8],
    tail: &'a [u8],
}

impl<'a> Number<'a> {
    pub fn parse(text: &'a [u8]) -> Option<Number<'a>> {
        let (negative, [whole, fraction], scale) = split_number(text)?;
        let mut head = trim_leading_zeros(whole);
        let mut tail = if head.is_empty() { trim_leading_zeros(fraction) } else { fraction };
        let exponent = scale + head.len() as i64 - (fraction.len() - tail.len()) as i64;
        tail = trim_trailing_zeros(tail);
        if tail.is_empty() {
            head = trim_trailing_zeros(head);
        }
        Some(Number { negative, exponent, head, tail })
    }

    /// The significant digits, as ASCII. Zero has none.
    pub fn digits(&self) -> impl Iterator<Item = u8> + use<'a> {
        self.head.iter().chain(self.tail).copied()
    }

    fn sign(&self) -> i8 {
        match (self.head.is_empty() && self.tail.is_empty(), self.negative) {
            (true, _) => 0,
            (false, true) => -1,
            (false, false) => 1,
        }
    }
}

impl Ord for Number<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        let magnitude =
            || self.exponent.cmp(&other.exponent).then_with(|| self.digits().cmp(other.digits()));
        self.sign().cmp(&other.sign()).then_with(|| match self.sign() {
            0 => Ordering::Equal,
            1 => magnitude(),
            _ => magnitude().reverse(),
        })
    }
}

impl PartialOrd for Number<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number<'_> {}

/// Key order: numbers by value and then bytewise, followed by all other text bytewise.
pub(crate) fn compare(a: &[u8], b: &[u8]) -> Ordering {
    match (Number::parse(a), Number::parse(b)) {
        (Some(x), Some(y)) => x.cmp(&y).then_with(|| a.cmp(b)),
        (Some(_), None) => Ordering::Less,
        (None, Some(_)) => Ordering::Greater,
        (None, None) => a.cmp(b),
    }
}

/// A summary of `text` that rises in key order, so that a sort rarely needs [`compare`].
pub(crate) fn order_prefix(text: &[u8]) -> u64 {
    const DIGITS: usize = 15;
    const DIGIT_BITS: u32 = 50;
    const MAX_EXPONENT: i64 = 2047;
    const ZERO: u64 = 1 << 62;

    let Some(number) = Number::parse(text) else { return text_prefix(text) };
    let magnitude = if number.sign() == 0 || number.exponent < -MAX_EXPONENT {
        0
    } else if number.exponent > MAX_EXPONENT {
        ZERO - 1
    } else {
        let digits = number.digits().chain(std::iter::repeat(b'0')).take(DIGITS);
        let leading = digits.fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0'));
        ((number.exponent + MAX_EXPONENT) as u64) << DIGIT_BITS | leading
    };
    if number.negative { ZERO - magnitude } else { ZERO + magnitude }
}

/// A [`text_prefix`] has only a part of the next byte.
pub(crate) const WHOLE_BYTES_IN_PREFIX: usize = 7;

/// The [`order_prefix`] of text that is no number. It rises bytewise, from above that of any number.
pub(crate) fn text_prefix(text: &[u8]) -> u64 {
    let bytes = text.iter().chain(std::iter::repeat(&0)).take(8);
    1 << 63 | bytes.fold(0, |prefix, &byte| prefix << 8 | u64::from(byte)) >> 1
}

/// Whole numbers of this many digits fit 64 bits.
const SMALL_DIGITS: i64 = 19;

/// The units and the scale of a number that has at most [`SMALL_DIGITS`] of either.
pub(crate) fn small(text: &str) -> Option<(i128, u32)> {
    let number = Number::parse(text.as_bytes())?;
    let len = number.digits().count() as i64;
    let scale = len - number.exponent;
    if len.max(number.exponent).max(scale) > SMALL_DIGITS {
        return None;
    }
    let units = number.digits().fold(0, |units, digit| units * 10 + u64::from(digit - b'0'));
    let units = i128::from(units * 10u64.pow((-scale).max(0) as u32));
    Some((if number.negative { -units } else { units }, scale.max(0) as u32))
}

/// The shortest text of `units` divided by ten to the power of `scale`.
pub(crate) fn written_units(units: i128, scale: u32) -> String {
    with_point(units < 0, itoa::Buffer::new().format(units.unsigned_abs()), scale as usize)
}

/// The same for the fewest digits that read back as a finite double.
pub(crate) fn written_double(double: f64) -> String {
    let (digits, power) = shortest(double);
    let zeros = std::iter::repeat_n('0', power.max(0) as usize);
    let mut text = written_units(digits.into(), power.min(0).unsigned_abs());
    text.extend(zeros);
    text
}

/// Those digits, and the power of ten that they are multiplied by.
pub(crate) fn shortest(double: f64) -> (i64, i32) {
    let mut buffer = zmij::Buffer::new();
    let (negative, [whole, fraction], exponent) =
        split_number(buffer.format_finite(double).as_bytes()).expect("the double is finite");
    let append = |digits: i64, digit: &u8| digits * 10 + i64::from(digit - b'0');
    let digits = fraction.iter().fold(whole.iter().fold(0, append), append);
    (if negative { -digits } else { digits }, exponent as i32 - fraction.len() as i32)
}

/// The shortest text of some `digits` with no leading zeros, the last `scale` of which follow the point.
pub(crate) fn with_point(is_negative: bool, digits: &str, scale: usize) -> String {
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    let (zeros, fraction) = (scale - fraction.len(), fraction.trim_end_matches('0'));
    let mut text = String::with_capacity(digits.len() + zeros + "-0.".len());
    text.extend([if is_negative { "-" } else { "" }, if whole.is_empty() { "0" } else { whole }]);
    if !fraction.is_empty() {
        text.push('.');
        text.extend(std::iter::repeat_n('0', zeros));
        text.push_str(fraction);
    }
    text
}

/// Whether a number is negative, its digits on either side of the point, and its exponent.
#[inline]
fn split_number(text: &[u8]) -> Option<(bool, [&[u8]; 2], i64)> {
    let (negative, rest) = split_sign(text);
    let (whole, rest) = split_digits(rest);
    let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
    let exponent = match rest {
        [] => 0,
        [b'e' | b'E', exponent @ ..] => parse_exponent(exponent)?,
        _ => return None,
    };
    (whole.len() + fraction.len() > 0).then_some((negative, [whole, fraction], exponent))
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

fn parse_exponent(text: &[u8]) -> Option<i64> {
    let (negative, rest) = split_sign(text);
    let (digits, rest) = split_digits(rest);
    if !rest.is_empty() || !(1..=MAX_EXPONENT_DIGITS).contains(&digits.len()) {
        return None;
    }
    let size = digits.iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
    Some(if negative { -size } else { size })
}

fn trim_leading_zeros(digits: &[u8]) -> &[u8] {
    &digits[digits.iter().take_while(|&&digit| digit == b'0').count()..]
}

fn trim_trailing_zeros(digits: &[u8]) -> &[u8] {
    &digits[..digits.len() - digits.iter().rev().take_while(|&&digit| digit == b'0').count()]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn a_double_is_written_with_the_fewest_digits_that_read_back(
            double in prop_oneof![
                any::<f64>().prop_filter("it is finite", |it| it.is_finite()),
                (any::<i32>(), 1..1000u32, -25..25).prop_map(|(a, b, it)| f64::from(a) / f64::from(b) * 10f64.powi(it)),
            ],
        ) {
            let text = written_double(double);
            prop_assert_eq!((text.parse(), text.len()), (Ok(double), (double + 0.0).to_string().len()));
        }
    }

    #[test]
    fn keys_sort_as_numbers_then_as_text() {
        let sorted = "-1e999 -10 -9.5 -.01 +0 -0 0 0.00 1e-999 0.05 .5 1 1. 1.0 1.09 1.1 1.10 007 7 \
            10 1e1 99 2103807459595387724 2103807459595387725 1e999 - . 1,5 1e 1e1000 A a abcdefgh \
            abcdefghi é";
        let keys: Vec<&[u8]> = sorted.split(' ').map(str::as_bytes).collect();
        for (i, a) in keys.iter().enumerate() {
            for (j, b) in keys.iter().enumerate() {
                assert_eq!(compare(a, b), i.cmp(&j), "keys {i} and {j}");
                assert!(i > j || order_prefix(a) <= order_prefix(b), "prefixes {i} and {j}");
            }
        }
    }

    #[test]
    fn spellings_of_one_number_are_equal() {
        for text in ["120", "120.0", "+0120", "1.2e2", "12000E-2", "0.012e4"] {
            assert_eq!(Number::parse(text.as_bytes()), Number::parse(b"120"), "{text}");
        }
    }
}
