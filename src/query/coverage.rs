//! The range that a query resolves to, and how much of it the data covers.
//!
//! Both come from the times of every shard's oldest and newest events. So all the machines that
//! answer for one snapshot agree on them, whichever shards they read.

use foldhash::HashMap;

use super::Context;
use crate::expr::{Key, Operand};
use crate::index::View;
use crate::time::Day;
use crate::{Duration, Group, Index, Moment, Period, Result, Scope, TimeRange, Timestamp};

/// The part of a range that has data, which covers whole days. With none, both ends are equal.
#[derive(Clone, Copy)]
pub(crate) struct Coverage {
    pub from: Timestamp,
    pub before: Timestamp,
    /// Any events before this time are only a few that came late.
    expired_before: Option<Timestamp>,
}

impl Coverage {
    /// Whether some of the time from `start` until `end` is not covered.
    pub fn cuts(self, start: Timestamp, end: Timestamp) -> bool {
        start < self.from || self.before < end || Some(start) < self.expired_before
    }
}

impl Index {
    /// The range of a scope, with its `last` turned into instants.
    pub(crate) fn range_of(&self, scope: &Scope) -> Result<TimeRange> {
        let mut range = scope.range(&self.manifest().schema.tz)?;
        if let Some(days) = scope.last_days()? {
            let latest = match range.before {
                Some(end) => end.saturating_sub(Duration(1)),
                None => {
                    // An export has the filtered events too, but the same days as a query.
                    let seen = self.seen_by(scope, View::Defined);
                    seen.newest_time(&range.calendar())?.unwrap_or(Timestamp(0))
                }
            };
            let day = Day::holding(latest, &range.zone);
            range.from = day.start_of_last(days);
            range.before.get_or_insert(day.end);
        }
        Ok(range)
    }

    /// A range that is open ends with the data.
    pub(super) fn end_of(&self, range: &TimeRange) -> Result<Timestamp> {
        range.before.map_or_else(|| Ok(self.coverage(range)?.before), Ok)
    }

    pub(super) fn coverage(&self, range: &TimeRange) -> Result<Coverage> {
        let calendar = range.calendar();
        let ends = self.oldest_time(&calendar)?.zip(self.newest_time(&calendar)?);
        let days = ends.map(|(oldest, newest)| {
            (calendar.period_start(Period::Day, oldest), calendar.next(Period::Day, newest))
        });
        let (start, end) = days.unwrap_or((Timestamp(i64::MIN), Timestamp(i64::MIN)));
        let from = range.from.map_or(start, |from| from.max(start));
        let before = range.before.map_or(end, |before| before.min(end)).max(from);
        Ok(Coverage { from, before, expired_before: self.manifest().expired_before })
    }
}

impl Context<'_> {
    pub fn coverage(&self) -> Result<Coverage> {
        self.index.coverage(self.range)
    }

    /// Says of each group whether it has a period that is not wholly covered. `periods` are the keys
    /// that are periods, each with its position.
    pub(super) fn mark_partial(
        &self,
        periods: &[(usize, Period)],
        groups: &mut [Group],
    ) -> Result<()> {
        for &(position, period) in periods {
            let (calendar, coverage) = (self.range.calendar(), self.coverage()?);
            let mut known = HashMap::<String, bool>::default();
            for Group { key, partial, .. } in &mut *groups {
                let partial = partial.get_or_insert(false);
                let Some(label) = key[position].as_deref() else { continue };
                if !known.contains_key(label) {
                    let start = self.start_of(label)?;
                    known.insert(label.into(), coverage.cuts(start, calendar.next(period, start)));
                }
                *partial |= known[label];
            }
        }
        Ok(())
    }

    /// When the period that results name so starts.
    pub(super) fn start_of(&self, label: &str) -> Result<Timestamp> {
        Ok(label.parse::<Moment>()?.resolve(&self.range.zone))
    }

    /// The keys of `by` that are the event's own period, each with its position.
    pub(super) fn period_keys(&self) -> impl Iterator<Item = (usize, Period)> {
        let plan = self.plan();
        self.query.by().iter().enumerate().filter_map(move |(position, spec)| match spec.key() {
            Key::Period(period) => Some((position, *period)),
            Key::Value(value) => match plan.bind(value) {
                Ok(Operand::Period(period)) => Some((position, period)),
                _ => None,
            },
        })
    }
}
