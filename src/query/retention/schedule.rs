//! When the periods after a start event begin, and which of them the data reaches.

use std::sync::Arc;

use foldhash::HashMap;

use crate::query::Context;
use crate::time::{Calendar, Periods};
use crate::{Align, Duration, Period, Retention, Timestamp};

const HOUR_SECONDS: u64 = 3600;

/// Each thread needs its own.
#[derive(Clone)]
pub(super) struct Schedule {
    pub period: Period,
    /// How many periods are reported.
    pub len: usize,
    pub on_or_after: bool,
    /// With `align = user`, the length of every period.
    pub elapsed: Option<Duration>,
    pub cohort_periods: Periods,
    /// The last instant that both the range and the data cover.
    horizon: Timestamp,
    known: HashMap<Timestamp, Arc<[Timestamp]>>,
}

impl Schedule {
    pub fn new(context: Context<'_>, query: &Retention, calendar: &Calendar) -> Schedule {
        let hours = match (query.align, query.period) {
            (Align::Calendar, _) | (_, Period::Month) => None,
            (Align::User, Period::Hour) => Some(1),
            (Align::User, Period::Day) => Some(24),
            (Align::User, Period::Week) => Some(7 * 24),
        };
        let newest = context.index.manifest().segments().map(|entry| entry.last).max();
        let last_in_range = context.range.before.map(|end| Timestamp(end.0.saturating_sub(1)));
        Schedule {
            period: query.period,
            len: query.periods,
            on_or_after: query.on_or_after,
            elapsed: hours.map(|hours| Duration::from_secs(hours * HOUR_SECONDS)),
            cohort_periods: calendar.periods(query.period),
            horizon: newest.into_iter().chain(last_in_range).min().unwrap_or(Timestamp(i64::MIN)),
            known: HashMap::default(),
        }
    }

    /// The ends of a cohort's calendar periods, as far as the one that holds the horizon.
    pub fn calendar_ends(&mut self, cohort: Timestamp) -> Arc<[Timestamp]> {
        let find = || {
            let mut ends = vec![self.cohort_periods.bounds(cohort).1];
            while let Some(&end) = ends.last().filter(|&&end| end <= self.horizon)
                && ends.len() < self.len
            {
                ends.push(self.cohort_periods.bounds(end).1);
            }
            ends.into()
        };
        Arc::clone(self.known.entry(cohort).or_insert_with(find))
    }

    /// How many periods have begun, and how many have ended, for the whole of a cohort.
    pub fn progress(&mut self, cohort: Timestamp, last_start: Timestamp) -> (usize, usize) {
        let horizon = self.horizon;
        let mut ended_by = |time: Timestamp| match self.elapsed {
            Some(length) => (time.since(last_start).0 / length.0) as usize,
            None => self.calendar_ends(cohort).partition_point(|&end| end <= time),
        };
        (ended_by(horizon) + 1, ended_by(Timestamp(horizon.0.saturating_add(1))))
    }
}
