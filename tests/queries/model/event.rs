//! Events and their times.

use std::fmt;

use serde::{Serialize, Serializer};

pub const SECOND: i64 = 1_000_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// The properties that events may have.
pub const COLUMNS: [&str; 6] = ["item", "price", "city", "url", "visit", "rare"];

/// One event. A log is a slice of them in input order.
#[derive(Clone, Default, PartialEq)]
pub struct Event {
    pub user: String,
    /// Nanoseconds since the epoch.
    pub time: i64,
    pub name: Option<String>,
    pub sequence: Option<i64>,
    pub properties: Vec<(&'static str, String)>,
}

impl Event {
    pub fn property(&self, column: &str) -> Option<&str> {
        self.properties.iter().find(|(name, _)| *name == column).map(|(_, value)| value.as_str())
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.user, instant(self.time), self.name.as_deref().unwrap_or("-"))?;
        self.sequence.iter().try_for_each(|sequence| write!(f, " #{sequence}"))?;
        self.properties.iter().try_for_each(|(column, value)| write!(f, " {column}={value}"))
    }
}

pub fn instant(nanos: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_nanosecond(nanos.into()).unwrap()
}

/// A time in a query, in nanoseconds since the epoch.
#[derive(Clone, Copy, Debug)]
pub struct Time(pub i64);

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&instant(self.0))
    }
}

/// A duration in a query, in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Span(pub i64);

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let units = [(DAY, "d"), (HOUR, "h"), (MINUTE, "m"), (SECOND, "s"), (1, "ns")];
        let (size, unit) = units.into_iter().find(|(size, _)| self.0 % size == 0).unwrap();
        to.collect_str(&format_args!("{}{unit}", self.0 / size))
    }
}
