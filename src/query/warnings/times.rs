//! Times that are written so that they mean something else than they seem to.

use std::ops::Bound;

use super::Checks;
use crate::expr::{ClockReading, Literal, Operand, Test};
use crate::index::View;
use crate::query::executor::Executor;
use crate::query::scan::{Chunk, Plan, Selection, Span};
use crate::time::Calendar;
use crate::value::Number;
use crate::{Control, Duration, Index, Moment, Period, Result, Timestamp, Zone};

/// In nanoseconds, when the clocks go forward.
const SHORTEST_DAY: i64 = 23 * 3_600_000_000_000;

impl Checks<'_> {
    /// Checks a test of a bound operand, if that is a time or is read from one.
    pub(super) fn add_times(&mut self, operand: &Operand, test: &Test) {
        let warning = test.literals().find_map(|literal| match (operand, literal) {
            (&Operand::Period(period), Literal::Text(text)) if matches!(test, Test::In(_)) => {
                let calendar = &self.plan.calendar;
                let time = text.parse::<Moment>().ok()?.resolve(calendar.zone());
                let start = calendar.period_start(period, time);
                (start != time && Number::parse(text.as_bytes()).is_none()).then(|| {
                    let start = calendar.label(period, start);
                    format!("no {period} starts at {text}; the one that holds it is {start}")
                })
            }
            _ if let Some(reading) = operand.clock_reading() => {
                clock_warning(reading, test, literal)
            }
            (Operand::Time, Literal::Text(text)) if is_day(text) => {
                self.day_as_instant(test, literal)
            }
            _ if operand.is_time() && !operand.is_period() => {
                self.date_as_seconds(literal.text().parse().ok()?)
            }
            _ => None,
        });
        self.settle(warning.or_else(|| pattern_warning(operand, test)));
    }

    /// The same for a measure that picks or averages a bound `time`. Any number passes for its
    /// epoch seconds.
    pub(super) fn add_measure_of_time(&mut self, time: &Operand, test: &Test) {
        self.add_times(time, test);
        let warning = test.literals().find_map(|literal| {
            let (number, text) = (literal.text().parse::<u64>().ok()?, literal.text());
            let fix = match number {
                1..1000 if time.is_period() => {
                    "write a date, or measure hour_of_day() or weekday()"
                }
                _ if text.parse::<Moment>().is_err() => "divide milliseconds by 1000",
                _ => return None,
            };
            Some(format!(
                "a measure of times is in epoch seconds, but is compared with {text}; {fix}"
            ))
        });
        self.settle(warning);
    }

    /// A warning if a test of `time()` takes a day's first instant and not the rest, unless the events
    /// seem to have no time of day.
    fn day_as_instant(&self, test: &Test, day: &Literal) -> Option<String> {
        let cuts_day = match test {
            Test::Range { high, .. } => high.as_ref() == Bound::Included(day),
            _ => true,
        };
        (cuts_day && !self.has_only_days()).then(|| {
            let day = day.text();
            format!("compared with time(), {day} is only that day's midnight; to take the whole day, compare day() instead")
        })
    }

    /// Whether the events seem to have no time of day.
    fn has_only_days(&self) -> bool {
        let own = Calendar::new(self.index.zone().unwrap_or_default());
        let is_midnight = |time: Timestamp| {
            time.0 % Duration::DAY.0 as i64 == 0
                || [&self.plan.calendar, &own]
                    .iter()
                    .any(|it| it.period_start(Period::Day, time) == time)
        };
        self.index.manifest().segments().flat_map(|it| [it.first, it.last]).all(is_midnight)
    }

    /// The same, with a look inside the first day, since a made-up log may start and end at midnight.
    pub(super) fn is_by_day(&self) -> bool {
        let first = self.index.manifest().segments().map(|it| it.first).min();
        first.filter(|_| self.has_only_days()).is_some_and(|first| {
            let [from, before] =
                [1, SHORTEST_DAY].map(|it| Some(Timestamp(first.0.saturating_add(it))));
            self.index.has_event_in(Span { from, before }, &self.plan.calendar).is_ok_and(|it| !it)
        })
    }

    pub(super) fn date_as_seconds(&self, moment: Moment) -> Option<String> {
        self.index.manifest().date_as_seconds(moment.resolve(self.plan.calendar.zone()))
    }
}

impl Index {
    /// Whether any stored event lies in a span.
    fn has_event_in(&self, span: Span, calendar: &Calendar) -> Result<bool> {
        self.remember(("has event", span.from, span.before), || {
            let mut plan = Plan::of(&self.viewed(View::Raw), calendar.clone(), span)?;
            let (rows, mut is_found) = (plan.select_span(Selection::ALL, span), false);
            let visit = |chunk: &Chunk<'_>| Ok(chunk.users_with(rows)?.to_vec());
            Executor::new(self, 0..self.shards(), &Control::new()).map_chunks(
                &plan,
                visit,
                |_, users| {
                    is_found |= !users.is_empty();
                    Ok(())
                },
            )?;
            Ok(is_found)
        })
    }
}

/// A warning if a time is matched with a pattern for the form that its input had.
fn pattern_warning(operand: &Operand, test: &Test) -> Option<String> {
    let needs_space =
        |regex: &str| regex.contains(' ') && !regex.contains(['|', '[', '{', '?', '*']);
    let time = match (test, operand.regex_test()) {
        (_, Some((time, regex))) if needs_space(regex) => time,
        (Test::Like(patterns), _) if patterns.fits_no_time() => operand,
        _ => return None,
    };
    time.sources().into_iter().all(Operand::is_time).then(|| {
        "a time's text is like 2026-01-11T09:30:00Z, whatever the input had, so the pattern matches \
         none; compare day() or hour() with a time, as in hour() = 2026-01-11T09:00"
            .to_owned()
    })
}

fn clock_warning(reading: ClockReading, test: &Test, literal: &Literal) -> Option<String> {
    let (is_hour, is_ordered) =
        (reading == ClockReading::HourOfDay, matches!(test, Test::Range { .. }));
    let (what, all) = match is_hour {
        true => ("hour_of_day() is a number from 0 to 23", 0..=23),
        false => ("weekday() is a number from 1 for Monday to 7 for Sunday", 1..=7),
    };
    let plain = literal.text().parse::<u8>().ok().filter(|it| it.to_string() == literal.text());
    match (literal, plain) {
        (_, Some(number)) if matches!(test, Test::In(_)) && !all.contains(&number) => {
            Some(format!("{what}, so it is never {number}"))
        }
        // In quotes, a number is equal to itself, but 9 comes after 10.
        (Literal::Text(text), _) if plain.is_none() || is_hour && is_ordered => {
            Some(format!("{what}, but is compared with the text {text:?}; write a plain number"))
        }
        _ => None,
    }
}

/// What to write in place of a word that looks like a time, though it is only text.
pub(super) fn fix_for_word(text: &str) -> Option<String> {
    const MOMENTS: [&str; 5] = ["now", "today", "yesterday", "current_date", "current_timestamp"];
    match text.parse::<Period>() {
        Ok(period) => Some(format!("for the event's {period}, write {period}()")),
        Err(_) if MOMENTS.iter().any(|it| it.eq_ignore_ascii_case(text)) => {
            Some("write the date, such as 2026-01-11".to_owned())
        }
        Err(_) => None,
    }
}

/// Whether text starts with a year, a month and a day, or has the year last.
pub(super) fn is_date(text: &str) -> bool {
    let date = text.split([' ', 'T']).next().unwrap_or_default();
    let groups: Option<Vec<u16>> = date.split(['-', '/', '.']).map(|it| it.parse().ok()).collect();
    matches!(groups.as_deref(), Some([1900..2200, 1..=12, 1..=31] | [1..=31, 1..=31, 1900..2200]))
}

pub(super) fn is_month(text: &str) -> bool {
    text.len() == "2026-01".len() && is_date(&format!("{text}-01"))
}

pub(super) fn is_day(text: &str) -> bool {
    text.len() == "2026-01-03".len() && is_date(text)
}

/// Whether two such texts sort as their times do in a `zone`, down to the minute.
pub(super) fn sort_alike((ours, theirs): (&str, &str), zone: &Zone) -> bool {
    let form = |byte: u8| if byte.is_ascii_digit() { b'0' } else { byte };
    let starts_with_year = ours.bytes().take(4).all(|it| it.is_ascii_digit());
    let mut pairs = ours.bytes().zip(theirs.bytes()).take("2026-01-03T09:30".len());
    let theirs = if is_month(theirs) { &format!("{theirs}-01") } else { theirs };
    let has_one_clock =
        match [ours, theirs].map(|it| it.parse::<Moment>().ok().zip(offset(it, zone))) {
            [Some((a, ours)), Some((b, theirs))] => a.is_local() && b.is_local() || ours == theirs,
            _ => true,
        };
    // Without its zeros, the 5th comes after the 20th.
    let is_padded = theirs.len() >= "2026-01-03".len().min(ours.len());
    starts_with_year
        && has_one_clock
        && is_padded
        && pairs.all(|(ours, theirs)| form(ours) == form(theirs))
}

/// How many minutes the clock of a written time is ahead of UTC.
fn offset(text: &str, zone: &Zone) -> Option<i64> {
    let minute = |text: &str, zone| {
        Some(text.parse::<Moment>().ok()?.resolve(zone).as_nanos().div_euclid(60_000_000_000))
    };
    let clock = text.get(.."2026-01-03T09:30".len()).unwrap_or(text);
    Some(minute(clock, &Zone::default())? - minute(text, zone)?)
}
