//! Ranges that hold other days than they seem to, and audiences that look outside them.

use std::ops::Bound;

use super::Checks;
use super::rewrite::signed_leaves;
use crate::expr::{DidSpan, Expr, Literal, Operand, Statistic, Test};
use crate::format::manifest::{BatchEntry, SegmentEntry};
use crate::query::scan::Span;
use crate::time::Calendar;
use crate::{Expression, Moment, Period, Query, Result, Scope};

const MIN_BATCH_EVENTS: u64 = 20;

// What an audience that looks before its range may mean, and how to say it.
const EARLIER: &str = "earlier ones, write did(… and time() < DATE, ever)";
const NEW: &str = "new users, write did(…) and not did(… and time() < DATE, ever)";
const LAPSED: &str = "lapsed users, write did(…, ever) and not did(… and time() >= DATE, ever)";

impl Checks<'_> {
    pub(super) fn add_range(&mut self, scope: &Scope, span: Span) -> Result<()> {
        self.add_expiry("the range", span);
        for moment in [scope.from, scope.before].into_iter().flatten() {
            self.settled.extend(self.date_as_seconds(moment));
        }
        if scope.last.is_some() && scope.before.is_none() {
            self.settled.extend(self.ends_in_future()?);
            self.settled.extend(self.hidden_batch()?);
        }
        Ok(())
    }

    /// Checks the start of some `span` that the query names.
    pub(super) fn add_expiry(&mut self, name: &str, span: Span) {
        let Some(expired) = self.index.manifest().expired_before else { return };
        let format = |time| self.plan.calendar.zone().format(time);
        let edge = match span {
            Span { from: Some(from), .. } if from < expired => {
                format!("starts at {}", format(from))
            }
            Span { before: Some(end), .. } if end <= expired => format!("ends at {}", format(end)),
            _ => return,
        };
        let expired = format(expired);
        self.settle(Some(format!(
            "{name} {edge}, but the events before {expired} have expired; ask about later days"
        )));
    }

    /// Checks the zone that a query names, if it reads days.
    pub(super) fn add_zone(&mut self, query: &Query, span: Span) -> Result<()> {
        let scope = query.scope();
        if scope.tz.is_none() {
            return Ok(());
        }
        let reads_days = matches!(query, Query::Trend(_) | Query::Retention(_))
            || span != Span::ALL
            || query.by().iter().any(|key| self.reads_clock(&key.value()))
            || scope.filter.iter().any(|it| self.tests_clock(it));
        let own = Calendar::new(self.index.zone()?);
        if reads_days && own.zone() != self.plan.calendar.zone() {
            let is_open = scope.last.is_some() && scope.before.is_none();
            self.settled.extend(self.other_days(&own, is_open)?);
        }
        Ok(())
    }

    fn reads_clock(&self, value: &Operand) -> bool {
        self.plan.bind(value).is_ok_and(|it| it.reads_clock())
    }

    fn tests_clock(&self, condition: &Expression) -> bool {
        condition.tree().operands().into_iter().any(|it| self.reads_clock(it))
    }

    /// A log is cut, or has its dates, at the midnights of the index's `own` calendar. `is_open` says
    /// whether the range ends with the day of the newest event.
    fn other_days(&self, own: &Calendar, is_open: bool) -> Result<Option<String>> {
        let calendar = &self.plan.calendar;
        let Some(newest) = self.index.newest_time(calendar)? else { return Ok(None) };
        let [date, own_date] = [calendar, own].map(|it| it.label(Period::Day, newest));
        let (zone, own_zone) = (calendar.zone(), own.zone());
        if date < own_date && own.period_start(Period::Day, newest) == newest && self.is_by_day() {
            return Ok(Some(format!(
                "the events have only dates, stored as midnights of {own_zone}, so in {zone} each \
                 is a day earlier; leave out `tz`"
            )));
        }
        Ok((is_open && date > own_date).then(|| {
            format!(
                "in {zone} the log ends early on {date}, which `last` counts as a whole day; set \
                 `before` to {date}"
            )
        }))
    }

    /// Checks the times in an audience's term, which sees no event before the range.
    pub(super) fn add_unseen_past(&mut self, leaf: &Expr, range: Span) -> Result<()> {
        let ends_in_past = |time: &Operand, test: &Test| match test {
            Test::Range { high: Bound::Excluded(end), .. } => self.is_past(time, end, range),
            _ => false,
        };
        let starts_in_past = |time: &Operand, test: &Test| match test {
            Test::Range { low: Bound::Included(end), high: Bound::Unbounded } => {
                self.is_past(time, end, range)
            }
            _ => false,
        };
        let is_early = |leaf: (&Expr, bool)| match leaf {
            (Expr::Test(time, test), true) => ends_in_past(time, test),
            _ => false,
        };
        let meant = match leaf {
            Expr::Did { expr, span: DidSpan::Range, .. } => {
                signed_leaves(expr, true).into_iter().any(is_early).then_some(EARLIER)
            }
            Expr::Test(Operand::Measure(measure), test) => {
                match (measure.statistic, measure.typical_value()) {
                    (Statistic::Min, Some(time)) if starts_in_past(time, test) => Some(NEW),
                    (Statistic::Max, Some(time)) if ends_in_past(time, test) => Some(LAPSED),
                    (_, Some(time)) if ends_in_past(time, test) => Some(EARLIER),
                    _ => None,
                }
            }
            _ => None,
        };
        if let Some(meant) = meant
            && self.index.oldest_time(&self.plan.calendar)?.is_some_and(|it| Some(it) < range.from)
        {
            let fact =
                "an audience asks about times before the range, but sees only the range's events";
            self.settle(Some(format!("{fact}; for {meant}")));
        }
        Ok(())
    }

    /// Whether a value is the event's time or day, and is compared with an `end` at or before a range.
    fn is_past(&self, time: &Operand, end: &Literal, range: Span) -> bool {
        let end = end.text().parse::<Moment>().map(|it| it.resolve(self.plan.calendar.zone()));
        matches!(self.plan.bind(time), Ok(Operand::Time | Operand::Period(Period::Day)))
            && end.is_ok_and(|end| Some(end) <= range.from)
    }

    /// One device with a wrong clock moves the last days to where nobody else is.
    fn ends_in_future(&self) -> Result<Option<String>> {
        const TWO_DAYS: i128 = 2 * 86_400_000_000_000;
        let (calendar, now) = (&self.plan.calendar, jiff::Timestamp::now().as_nanosecond());
        let newest = self.index.newest_time(calendar)?.filter(|it| now + TWO_DAYS < it.0.into());
        let Some(newest) = newest else { return Ok(None) };
        let oldest = self.index.oldest_time(calendar)?;
        Ok(oldest.is_some_and(|it| i128::from(it.0) < now).then(|| {
            format!(
                "`last` counts back from the newest event, which is in the future, at {newest}; set \
                 `before`, or delete such events"
            )
        }))
    }

    /// When a value changes upstream, the standing filter may take every new event, and a nightly
    /// report would repeat its old figures.
    fn hidden_batch(&self) -> Result<Option<String>> {
        let Some(filter) = self.index.standing_filter()? else { return Ok(None) };
        let (manifest, calendar) = (self.index.manifest(), &self.plan.calendar);
        let Some(newest) = self.index.newest_time(calendar)? else { return Ok(None) };
        let (end, now) =
            (calendar.next(Period::Day, newest), jiff::Timestamp::now().as_nanosecond());
        // On a quiet day, there may be only robots.
        let least = MIN_BATCH_EVENTS.max(manifest.daily_events() / 2);
        let is_hidden = |batch: &&BatchEntry| {
            let is_live =
                |it: &SegmentEntry| it.last >= end && it.batches.contains_key(&batch.number);
            batch.events >= least
                && batch.times.is_some_and(|[first, _]| end <= first && i128::from(first.0) <= now)
                && manifest.segments().any(is_live)
        };
        let batch = manifest.batches.iter().rfind(is_hidden);
        Ok(batch.filter(|_| !self.tests_clock(filter)).map(|batch| {
            format!(
                "`last` ends with {}, since the standing filter leaves out the later events, such as \
                 those of the batch {:?}; correct the filter, or set `before`",
                calendar.label(Period::Day, newest),
                batch.label()
            )
        }))
    }
}
