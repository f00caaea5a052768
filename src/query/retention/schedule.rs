//! Which of the periods after a start event the data reaches.

use crate::query::Context;
use crate::query::coverage::Coverage;
use crate::time::{Calendar, Periods};
use crate::{Duration, Result, Retention, Timestamp};

pub(super) struct Schedule<'a> {
    pub query: &'a Retention,
    pub calendar: &'a Calendar,
    /// With `align = user`, the length of every period.
    elapsed: Option<Duration>,
    /// The last instant that both the range and the data cover, and the one after.
    horizon: [Timestamp; 2],
    periods: Periods,
    coverage: Coverage,
}

impl<'a> Schedule<'a> {
    pub fn new(
        context: Context<'_>,
        query: &'a Retention,
        calendar: &'a Calendar,
        elapsed: Option<Duration>,
    ) -> Result<Schedule<'a>> {
        let (oldest, newest) =
            (context.index.oldest_time(calendar)?, context.index.newest_time(calendar)?);
        let last_in_range = context.range.before.map(|end| end.saturating_sub(Duration(1)));
        let last = newest.into_iter().chain(last_in_range).min().unwrap_or(Timestamp(0));
        let horizon = [last, last.saturating_add(Duration(1))];
        let periods = Periods::new(calendar, query.period, oldest.unwrap_or(last), horizon[1]);
        Ok(Schedule { query, calendar, elapsed, horizon, periods, coverage: context.coverage()? })
    }

    /// Whether the range or the data cuts a cohort's own period.
    pub fn cuts(&self, cohort: Timestamp) -> bool {
        self.coverage.cuts(cohort, self.calendar.next(self.query.period, cohort))
    }

    /// How many periods have begun, and how many have ended, for the whole of a cohort.
    pub fn progress(&self, cohort: Timestamp, last_start: Timestamp) -> (usize, usize) {
        let number = |time| self.periods.number(time);
        let [before_last, by_end] = self.horizon.map(|time| match self.elapsed {
            Some(length) => (time.since(last_start).0 / length.0) as usize,
            None => number(time).saturating_sub(number(cohort)) as usize,
        });
        (before_last + 1, by_end)
    }
}
