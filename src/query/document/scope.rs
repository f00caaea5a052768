//! The fields that every kind of query has.

use super::is_default;
use super::options::options;
use super::validate::require;
use crate::text::words;
use crate::time::Calendar;
use crate::{Duration, Error, Expression, Moment, Period, Result, Timestamp, WeekStart, Zone};

options! {
    /// Which events and users a query sees.
    #[derive(Default)]
    pub struct Scope {
        /// The start of the range: a date, an ISO 8601 time or epoch seconds.
        #[serde(skip_serializing_if = "is_default")]
        pub from: Option<Moment>,
        /// The end of the range, which is not itself in it.
        #[serde(skip_serializing_if = "is_default")]
        pub before: Option<Moment>,
        /// In place of `from`: this many calendar days, such as 7d or 2w. They end with the day of
        /// the newest event, or just before `before`.
        #[serde(skip_serializing_if = "is_default")]
        #[schemars(extend("x-placeholder" = "DAYS"))]
        pub last: Option<Duration>,
        /// The time zone of dates and periods, such as Asia/Shanghai or +08:00; by default the
        /// index's.
        #[serde(skip_serializing_if = "is_default")]
        pub tz: Option<Zone>,
        /// The day on which a week starts.
        #[serde(skip_serializing_if = "is_default")]
        pub week_start: WeekStart,
        /// See only the events that match, as in "city = Beijing and os = ios".
        #[doc(alias = "where")]
        #[serde(rename = "where", skip_serializing_if = "is_default")]
        pub filter: Option<Expression>,
        /// See only the users who match, as in "tag.tier = gold and not did(refund)".
        #[serde(skip_serializing_if = "is_default")]
        pub audience: Option<Expression>,
        /// Read the tags of this day; by default the range's first, or without one the newest.
        #[serde(skip_serializing_if = "is_default")]
        #[schemars(title = "Tags as of", extend("x-placeholder" = "DATE"))]
        pub as_of: Option<Moment>,
        /// Use none of the index's definitions, and so see every event under its stored name.
        #[serde(skip_serializing_if = "is_default")]
        #[schemars(title = "Without definitions")]
        pub raw: bool,
    }
}

words! {
    /// What a query's range is compared with.
    pub enum Compare {
        /// The range of as many days that ends where this one starts.
        #[default]
        Previous = "previous",
        /// The same times, a day earlier.
        Day = "day",
        /// The same days of the week, a week earlier.
        Week = "week",
        /// The same days of the month, a month earlier.
        Month = "month",
        /// The same days of the month, three months earlier.
        Quarter = "quarter",
        /// The same dates, a year earlier.
        Year = "year",
    }
}

impl Compare {
    /// The period by which both ends of a range move back, unless they move by its own length.
    pub(crate) fn period(self) -> Option<Period> {
        match self {
            Compare::Previous => None,
            Compare::Day => Some(Period::Day),
            Compare::Week => Some(Period::Week),
            Compare::Month => Some(Period::Month),
            Compare::Quarter => Some(Period::Quarter),
            Compare::Year => Some(Period::Year),
        }
    }
}

/// A query's range as instants, and the zone that it was read in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TimeRange {
    /// The first time in the range.
    pub from: Option<Timestamp>,
    /// The first time after the range.
    pub before: Option<Timestamp>,
    /// The zone of the query's dates and periods.
    pub zone: Zone,
    /// The day on which the query's weeks start.
    pub week_start: WeekStart,
}

impl TimeRange {
    pub(crate) fn calendar(&self) -> Calendar {
        Calendar::new(self.zone.clone()).with_week_start(self.week_start)
    }
}

impl Scope {
    /// The number of days in `last`, if it is set.
    pub(crate) fn last_days(&self) -> Result<Option<u32>> {
        const DAY: u64 = Duration::DAY.as_nanos();
        let Some(last) = self.last else { return Ok(None) };
        require!(
            self.from.is_none(),
            "`last` and `from` both say where the range starts; leave one out"
        );
        require!(
            last.as_nanos() >= DAY && last.as_nanos().is_multiple_of(DAY),
            "`last` counts whole days, as in 7d or 2w, not {last}"
        );
        Ok(Some((last.as_nanos() / DAY) as u32))
    }

    /// Resolves `from` and `before`, in the zone named `default_zone` unless the query has its own.
    #[doc(hidden)]
    pub fn range(&self, default_zone: &str) -> Result<TimeRange> {
        let zone = self.tz.clone().map_or_else(|| default_zone.parse(), Ok)?;
        let [from, before] = [self.from, self.before].map(|end| end.map(|end| end.resolve(&zone)));
        if let Some((from, before)) = from.zip(before).filter(|(from, before)| from > before) {
            let (from, before) = (zone.format(from), zone.format(before));
            return Err(Error::Query(format!(
                "`from` ({from}) is later than `before` ({before}); swap them"
            )));
        }
        Ok(TimeRange { from, before, zone, week_start: self.week_start })
    }
}
