//! Arithmetic on dates that counts seconds, where SQL would count days.

use std::ops::Bound::{self, Excluded, Included};

use super::Checks;
use super::times::is_day;
use crate::expr::{Literal, Operand, Operator, Test};
use crate::format::ColumnName;
use crate::{Period, Result};

/// No period is shorter, in seconds.
const HOUR: f64 = 3600.0;

impl Checks<'_> {
    /// SQL counts the days between two dates.
    pub(super) fn periods_as_seconds(&self, difference: &Operand, test: &Test) -> Option<String> {
        self.is_between_periods(difference.without_abs()).then_some(())?;
        // `>= 1` and `< 1` ask whether they differ, in any unit.
        let is_one =
            |end: Bound<&Literal>| matches!(end, Included(it) | Excluded(it) if it.text() == "1");
        if let Test::Range { low: end @ Included(_), high: Bound::Unbounded }
        | Test::Range { low: Bound::Unbounded, high: end @ Excluded(_) } = test
            && is_one(end.as_ref())
        {
            return None;
        }
        let sizes =
            test.literals().map(|it| Some((it.text().parse::<f64>().ok()?.abs(), it.text())));
        let greatest = sizes.flatten().max_by(|a, b| a.0.total_cmp(&b.0));
        let (_, number) = greatest.filter(|it| it.0 > 0.0 && it.0 < HOUR)?;
        Some(format!(
            "the difference of two dates is in seconds, but is compared with {number}; for days, \
             write days_between(first, second)"
        ))
    }

    fn is_between_periods(&self, difference: &Operand) -> bool {
        difference.subtraction().is_some_and(|sides| sides.iter().all(|it| self.is_date(it)))
    }

    /// Whether a value starts a period, is a written day, or is a time in a log that has only days.
    fn is_date(&self, value: &Operand) -> bool {
        let typical =
            if let Operand::Measure(it) = value { it.typical_value() } else { Some(value) };
        let is_date = |it: Operand| {
            it.is_period()
                || it.is_time() && it.reads_time() && self.is_by_day()
                || it.is_time() && it.written_time().is_some_and(|text| self.holds_days(text))
        };
        value.is_period() || typical.and_then(|it| self.plan.bind(it).ok()).is_some_and(is_date)
    }

    /// Whether a bound value is a day, or a column that starts and ends with days in the largest
    /// segment.
    fn holds_days(&self, value: &Operand) -> bool {
        let Operand::Column(name) = value else { return value.constant().is_some_and(is_day) };
        let has_days = |entry| -> Result<bool> {
            let segment = self.index.segment(entry)?;
            let Some(column) = segment.column(ColumnName::Property(name))? else {
                return Ok(false);
            };
            let is_day_at = |key| column.keys.text(key).map(|text| is_day(&text));
            Ok(is_day_at(0)? && is_day_at(column.keys.len().saturating_sub(1))?)
        };
        // A fault in the file is the query's to report.
        let largest = self.index.manifest().segments().max_by_key(|it| it.rows);
        largest.is_some_and(|entry| has_days(entry).unwrap_or(false))
    }

    fn reads_hour(&self, value: &Operand) -> bool {
        let is_hour = |it: &Operand| it.starts() == Some(Period::Hour);
        value.nodes().iter().any(|it| self.plan.bind(it).is_ok_and(|it| is_hour(&it)))
    }

    /// SQL adds days to a date.
    pub(super) fn add_days_as_seconds(&mut self, nodes: &[&Operand]) {
        // `month(month - 1)` is the month before, whatever the unit.
        let is_step_back = |sum: &&Operand| {
            sum.subtraction().is_some_and(|sides| sides[1].constant() == Some("1"))
        };
        let periods = nodes.iter().filter(|it| it.starts().is_some());
        let sound = Vec::from_iter(periods.filter_map(|it| it.written_time()).filter(is_step_back));
        let mut sums = nodes.iter().filter(|node| !sound.contains(node));
        let number = sums.find_map(|sum| self.days_in(sum));
        let has_seconds = nodes.iter().any(|it| it.constant() == Some("86400"));
        let days = nodes.iter().filter(|_| !has_seconds).find_map(|it| self.days_under(it));
        self.settle(days.map(|days| {
            format!(
                "the difference of two dates is in seconds, but is divided by {days}; for days, write \
                 days_between(first, second)"
            )
        }));
        self.settle(number.map(|number| {
            format!(
                "{number} moves a date by seconds; for days, compare days_between(first, second) \
                 with it"
            )
        }));
    }

    /// The days of a week, a month or a year, if a difference of dates is divided by them.
    fn days_under<'o>(&self, quotient: &'o Operand) -> Option<&'o str> {
        let ([Operator::Divide], [difference, divisor]) = quotient.terms()? else { return None };
        let is_days = |text: &&str| matches!(text.split('.').next(), Some("7" | "30" | "365"));
        divisor.constant().filter(is_days).filter(|_| self.is_between_periods(difference))
    }

    /// The first number in a sum of dates and of numbers that all look like counts of days.
    fn days_in<'o>(&self, sum: &'o Operand) -> Option<&'o str> {
        let (operators, terms) = sum.terms()?;
        let is_days = |number: &str| {
            let size = number.parse::<f64>().map_or(HOUR, f64::abs);
            // Round minutes are meant as seconds.
            size > 0.0 && size < HOUR && size % 300.0 != 0.0
        };
        let numbers = || terms.iter().filter_map(Operand::constant);
        let mut dates = terms.iter().filter(|it| it.constant().is_none()).peekable();
        let first = numbers().next()?;
        let is_slip = operators.iter().all(|it| matches!(it, Operator::Add | Operator::Subtract))
            && numbers().all(is_days)
            && dates.peek().is_some()
            && dates.all(|it| self.is_date(it) && !self.reads_hour(it));
        is_slip.then_some(first)
    }

    /// Warns if some of a value's `nodes` take every day for 24 hours, though the clocks change.
    pub(super) fn add_even_days(&mut self, nodes: &[&Operand]) {
        let divides = |value: &&Operand| {
            matches!(value.terms(), Some(([Operator::Divide], [difference, divisor]))
                if divisor.constant() == Some("86400") && self.is_between_periods(difference))
        };
        // A quotient is sound if it is rounded to the nearest day, or is of elapsed hours.
        let rounded = Vec::from_iter(nodes.iter().filter_map(|it| it.rounded_to_whole()));
        let is_unsound =
            |it: &&Operand| divides(it) && !rounded.contains(it) && !self.reads_hour(it);
        let is_slip = nodes.iter().any(is_unsound) && self.spans_clock_change();
        self.settle(is_slip.then(|| {
            "a day on which the clocks change does not have 86400 seconds; write \
             days_between(first, second)"
                .to_owned()
        }));
    }

    /// It leaves any fault in the standing filter to the query.
    fn spans_clock_change(&self) -> bool {
        let (index, calendar) = (self.index, &self.plan.calendar);
        let ends = (index.oldest_time(calendar), index.newest_time(calendar));
        let (Ok(Some(oldest)), Ok(Some(newest))) = ends else { return false };
        calendar.next_change(oldest).is_some_and(|change| change <= newest)
    }
}
