//! Elapsed time as text: `500ms`, `1h30m`, `7d`.

use std::fmt;
use std::str::FromStr;

use jiff::{Span, SpanRelativeTo};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::Duration;
use super::seconds::{self, NANOS_PER_SECOND, Written};
use crate::{Error, Result};

const UNITS: [(&str, u64); 7] = [
    ("d", 86_400 * NANOS_PER_SECOND),
    ("h", 3_600 * NANOS_PER_SECOND),
    ("m", 60 * NANOS_PER_SECOND),
    ("s", NANOS_PER_SECOND),
    ("ms", 1_000_000),
    ("us", 1_000),
    ("ns", 1),
];

impl Duration {
    /// A duration of `seconds` seconds, or [`Duration::MAX`] if that is shorter.
    pub const fn from_secs(seconds: u64) -> Duration {
        Duration(seconds.saturating_mul(NANOS_PER_SECOND))
    }

    /// The length in seconds, as nearly as a float holds it.
    pub fn as_secs_f64(self) -> f64 {
        self.0 as f64 / NANOS_PER_SECOND as f64
    }

    fn checked(nanos: i128, text: &str) -> Result<Duration> {
        u64::try_from(nanos).map(Duration).map_err(|_| {
            Error::Query(format!("{text:?} is out of range: a duration is from 0 to 584 years"))
        })
    }
}

impl From<Duration> for std::time::Duration {
    fn from(duration: Duration) -> std::time::Duration {
        std::time::Duration::from_nanos(duration.0)
    }
}

/// Reads numbers with units. A day is 24 hours and a week is 7 days.
impl FromStr for Duration {
    type Err = Error;

    fn from_str(text: &str) -> Result<Duration> {
        let text = text.trim();
        let refuse = |why: &str| Error::Query(format!("{text:?} {why}"));
        if seconds::to_nanos(text).is_some() {
            return Err(refuse(&format!("needs a unit, as in {text}s, {text}m or {text}d")));
        }
        let span: Span = text
            .parse()
            .map_err(|_| refuse("is not a duration; write one like 500ms, 30m, 1h30m or 7d"))?;
        let elapsed = span
            .to_duration(SpanRelativeTo::days_are_24_hours())
            .map_err(|_| refuse("has no fixed length; write months and years in days, like 30d"))?;
        Duration::checked(elapsed.as_nanos(), text)
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0 {
            return f.write_str("0s");
        }
        let mut rest = self.0;
        for (unit, nanos) in UNITS {
            if rest >= nanos {
                write!(f, "{}{unit}", rest / nanos)?;
                rest %= nanos;
            }
        }
        Ok(())
    }
}

impl Serialize for Duration {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Takes text with units, or a number of seconds.
impl<'de> Deserialize<'de> for Duration {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        match Written::deserialize(deserializer)? {
            Written::Text(text) => text.parse(),
            Written::Number(number) => {
                let text = number.to_string();
                Duration::checked(seconds::to_nanos(&text).unwrap_or(i128::MAX), &text)
            }
        }
        .map_err(de::Error::custom)
    }
}
