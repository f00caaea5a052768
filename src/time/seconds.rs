//! Times and durations that are written as a number of seconds.

use serde::Deserialize;

use crate::value::Number;

pub(super) const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// The two ways in which a document can write a time or a duration.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected text or a number of seconds")]
pub(super) enum Written {
    Text(String),
    Number(serde_json::Number),
}

/// The whole nanoseconds in a decimal number of seconds, saturating, with no float in between.
pub(super) fn to_nanos(text: &str) -> Option<i128> {
    let number = Number::parse(text.as_bytes())?;
    let places = usize::try_from(number.exponent + 9).unwrap_or(0);
    let digits = number.digits().chain(std::iter::repeat(b'0')).take(places);
    let size = digits
        .fold(0i128, |sum, digit| sum.saturating_mul(10).saturating_add(i128::from(digit - b'0')));
    Some(if number.negative { -size } else { size })
}
