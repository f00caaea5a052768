//! Instants, elapsed time and calendar periods.

mod calendar;
mod day;
mod duration;
mod moment;
mod periods;
mod seconds;
#[cfg(test)]
mod tests;
mod zone;

use serde::{Deserialize, Serialize};

pub(crate) use calendar::Calendar;
pub use calendar::{Period, WeekStart};
pub(crate) use day::Day;
pub use moment::Moment;
pub(crate) use moment::is_compact_date;
pub(crate) use periods::Periods;
pub use zone::Zone;

/// An instant, in nanoseconds since 1970-01-01 UTC. It covers 1677-09-21 to 2262-04-11.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Timestamp(pub(crate) i64);

impl Timestamp {
    pub(crate) fn saturating_sub(self, duration: Duration) -> Timestamp {
        Timestamp(self.0.saturating_sub_unsigned(duration.0))
    }

    pub(crate) fn saturating_add(self, duration: Duration) -> Timestamp {
        Timestamp(self.0.saturating_add_unsigned(duration.0))
    }

    /// Whether it is in 1970 or 1971, where a time that is read in too small a unit ends up.
    pub(crate) fn is_near_epoch(self) -> bool {
        (0..730 * 86_400 * 1_000_000_000).contains(&self.0)
    }

    /// The instant `nanos` nanoseconds after the epoch.
    pub const fn from_nanos(nanos: i64) -> Timestamp {
        Timestamp(nanos)
    }

    /// Nanoseconds since the epoch.
    pub const fn as_nanos(self) -> i64 {
        self.0
    }

    /// The time elapsed since `earlier`, which must not be later than `self`.
    #[inline]
    pub(crate) fn since(self, earlier: Timestamp) -> Duration {
        Duration(self.0.wrapping_sub(earlier.0) as u64)
    }
}

/// Elapsed time, in nanoseconds. Any two timestamps are at most [`Duration::MAX`] apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Duration(pub(crate) u64);

impl Duration {
    /// The longest duration, about 584 years.
    pub const MAX: Duration = Duration(u64::MAX);

    pub(crate) const DAY: Duration = Duration::from_secs(86_400);

    /// A duration of `nanos` nanoseconds.
    pub const fn from_nanos(nanos: u64) -> Duration {
        Duration(nanos)
    }

    /// The length in nanoseconds.
    pub const fn as_nanos(self) -> u64 {
        self.0
    }
}
