//! Tests of values that are times, which compare as instants and not as text.

use std::ops::Bound;

use super::function::{Function, Reading};
use super::relation::holds;
use super::{Expr, Literal, Operand, Statistic, Test};
use crate::time::{Calendar, is_compact_date};
use crate::{Duration, Error, Moment, Period, Result, Timestamp};

/// Each range is a pass over the times, so a longer list is searched.
const MAX_RANGES: usize = 32;

/// A test of a bound operand. One of the event's own time becomes ranges, which need no text.
pub(super) fn test(operand: Operand, test: &Test, calendar: &Calendar) -> Result<Expr> {
    if !operand.is_time() || operand.has_case() && !operand.can_read(test, calendar) {
        return Ok(Expr::Test(operand, test.clone()));
    }
    compare(&operand, None, test, calendar)
}

/// A test of a measure, which is in epoch seconds if it picks or averages some bound `time`.
pub(super) fn test_of_measure(
    (measure, time): (&Operand, Option<Operand>),
    test: &Test,
    calendar: &Calendar,
) -> Result<Expr> {
    // A choice among measures may be compared with a word, and is then only a number.
    match time.filter(|time| measure.is_leaf() || time.can_read(test, calendar)) {
        Some(time) if time.is_written_in(test) => compare(&time, Some(measure), test, calendar),
        _ if measure.is_leaf() && test.literals().any(|it| matches!(it, Literal::Text(_))) => {
            Err(Error::Query(
                "a measure is a number; compare it with a number, or another measure".into(),
            ))
        }
        _ => Ok(Expr::Test(measure.clone(), test.clone())),
    }
}

type Bind<'a> = &'a mut dyn FnMut(&Operand) -> Result<Operand>;

impl Operand {
    /// The bound time that it picks or averages, if it is such a measure or a choice among them.
    pub fn measured_time(&self, bind: Bind<'_>) -> Result<Option<Operand>> {
        let mut times = Vec::new();
        for source in self.sources() {
            let Operand::Measure(aggregate) = source else { return Ok(None) };
            let time = aggregate.typical_value().map(&mut *bind).transpose()?;
            let Some(time) = time.filter(Operand::is_time) else { return Ok(None) };
            times.push(time);
        }
        times.dedup();
        Ok(if times.len() > 1 { Some(Operand::coalesce(&times)) } else { times.pop() })
    }

    /// If it is like `case max(day) when '2026-01-05' …`, the same with a time for its subject, in
    /// place of epoch seconds.
    pub fn with_time_for_subject(
        &self,
        calendar: &Calendar,
        bind: Bind<'_>,
    ) -> Result<Option<Operand>> {
        let (Operand::Call(switch, arguments), Some(Expr::Test(subject, test))) =
            (self, self.switch_test(usize::MAX))
        else {
            return Ok(None);
        };
        let is_read = |time: &Operand| time.is_written_in(&test) && time.can_read(&test, calendar);
        let Some(time) = subject.measured_time(bind)?.filter(is_read) else { return Ok(None) };
        // An average of days is not the start of one.
        let averages = subject
            .aggregates()
            .any(|it| matches!(it.statistic, Statistic::Mean | Statistic::Median));
        let reading = time.starts().filter(|_| !averages).map_or(Reading::Time, Reading::Start);
        let mut arguments = arguments.clone();
        arguments[0] = Operand::Call(Function::Clock(reading, calendar.clone()), vec![subject]);
        Ok(Some(Operand::Call(switch.clone(), arguments)))
    }

    /// Whether every literal in a test of this time is a time too.
    pub fn can_read(&self, test: &Test, calendar: &Calendar) -> bool {
        test.literals().all(|literal| instants(self, literal, calendar).is_ok())
    }

    /// Whether a test of this time has a literal that is no count of seconds.
    fn is_written_in(&self, test: &Test) -> bool {
        test.literals().any(|it| {
            matches!(it, Literal::Text(_))
                || self.is_period() && year_or_month(it.text()).is_some()
                || is_compact_date(it.text())
        })
    }
}

/// A test of a `time`, or of a `measure` of it.
fn compare(
    time: &Operand,
    measure: Option<&Operand>,
    test: &Test,
    calendar: &Calendar,
) -> Result<Expr> {
    let is_own = measure.is_none() && matches!(time, Operand::Time | Operand::Period(_));
    let instants = |literal: &Literal| instants(time, literal, calendar);
    // An end that includes a month has all of it, and one that excludes it has none.
    let end = |end: &Bound<Literal>, outer: usize| -> Result<Bound<Timestamp>> {
        Ok(match end {
            Bound::Included(literal) => Bound::Included(instants(literal)?[outer]),
            Bound::Excluded(literal) => Bound::Excluded(instants(literal)?[1 - outer]),
            Bound::Unbounded => Bound::Unbounded,
        })
    };
    let in_decimal = |time: Timestamp| format!("{}e-9", time.as_nanos());
    let seconds = |time| Literal::Number(in_decimal(time));
    let number = || measure.cloned().unwrap_or_else(|| time.clone().in_seconds(calendar));
    let in_seconds = |test| Expr::Test(number(), test);
    let between = |[low, high]: [Bound<Timestamp>; 2]| match is_own {
        true => during(time, [low, high], calendar),
        false => in_seconds(Test::Range { low: low.map(seconds), high: high.map(seconds) }),
    };
    Ok(match test {
        Test::Present if is_own => Expr::True,
        Test::In(literals) => {
            let spans = literals.iter().map(instants).collect::<Result<Vec<_>>>()?;
            let is_few = is_own && spans.len() <= MAX_RANGES;
            let has_periods = spans.iter().any(|[first, last]| first < last);
            // Copies of a `case` could multiply.
            if has_periods && spans.len() > 1 && measure.unwrap_or(time).has_case() {
                let ends = spans.into_iter().map(|ends| ends.map(in_decimal));
                holds(Function::Within(ends.collect()), vec![number()])
            } else if is_few || has_periods {
                Expr::Or(spans.into_iter().map(|it| between(it.map(Bound::Included))).collect())
            } else {
                in_seconds(Test::one_of(spans.into_iter().map(|[it, _]| seconds(it)).collect()))
            }
        }
        Test::Range { low, high } => between([end(low, 0)?, end(high, 1)?]),
        _ => Expr::Test(time.clone(), test.clone()),
    })
}

/// The events whose time, or whose period's start, lies between two ends.
fn during(operand: &Operand, [low, high]: [Bound<Timestamp>; 2], calendar: &Calendar) -> Expr {
    // The first time at which the value is more than `time`, and at which it is no less.
    let after = |time: Timestamp| match *operand {
        Operand::Period(period) => calendar.next(period, time),
        _ => Timestamp(time.0.saturating_add(1)),
    };
    let from = |time: Timestamp| match *operand {
        Operand::Period(period) if calendar.period_start(period, time) < time => after(time),
        _ => time,
    };
    let first = match low {
        Bound::Included(time) => Some(from(time)),
        Bound::Excluded(time) => Some(after(time)),
        Bound::Unbounded => None,
    };
    let end = match high {
        Bound::Included(time) => Some(after(time)),
        Bound::Excluded(time) => Some(from(time)),
        Bound::Unbounded => None,
    };
    Expr::Test(Operand::During(first, end), Test::Present)
}

/// The first and last instants of a time as `from` takes it, or of a month such as `2026-01`. A period
/// may also be compared with `2026` or `202601`.
fn instants(operand: &Operand, literal: &Literal, calendar: &Calendar) -> Result<[Timestamp; 2]> {
    let (text, is_period) = (literal.text(), operand.is_period());
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let (start, period) = match text.split_once('-') {
        Some((year, month)) if year.len() == 4 && month.len() == 2 && is_digits(month) => {
            (format!("{text}-01"), Some(Period::Month))
        }
        None if operand.starts() == Some(Period::Week) && is_digits(text) && text.len() == 6 => {
            return Err(Error::Query(format!(
                "a week is the date on which it starts, such as 2026-01-05, and has no number such \
                 as {text}; for the weeks that start in a month, write it like 2026-01"
            )));
        }
        None if is_period && let Some((start, period)) = year_or_month(text) => {
            (start, Some(period))
        }
        None if is_period && is_digits(text) && text.len() < 4 => {
            return Err(Error::Query(format!(
                "a period is the time at which it starts, such as 2026-04-01, and never {text}; \
                 for the hour on the clock or the day of the week, write hour_of_day() or weekday()"
            )));
        }
        _ => (text.to_owned(), None),
    };
    let first = start.parse::<Moment>()?.resolve(calendar.zone());
    Ok([first, period.map_or(first, |it| calendar.next(it, first).saturating_sub(Duration(1)))])
}

/// The first day and the period that digits such as `2026` or `202601` stand for.
fn year_or_month(text: &str) -> Option<(String, Period)> {
    match (text.len(), text.parse::<u32>().ok()?) {
        (4, _) => Some((format!("{text}-01-01"), Period::Year)),
        (6, number @ 190_001..220_000) if (1..=12).contains(&(number % 100)) => {
            Some((format!("{text}01"), Period::Month))
        }
        _ => None,
    }
}
