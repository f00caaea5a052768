//! The starts and ends of links, which are mostly dates.

use std::collections::HashMap;

use stepdex::{Moment, Result, Timestamp, Zone, is_digits};

use crate::InputOptions;
use crate::message::quoted;
use crate::placeholders::NULLS;
use crate::rows::{NamedColumn, Rows};
use crate::time::TimeReader;

/// What dates after the last that a timestamp holds resolve to.
const NEVER: Timestamp = Timestamp::from_nanos(i64::MAX);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Edge {
    Start,
    End,
}

pub(super) struct Dates {
    of_index: Clock,
    /// For times of day, if the input has a zone of its own. Days are always those of the index.
    of_input: Option<Clock>,
}

impl Dates {
    pub fn new(zone: &Zone, input_zone: Option<&Zone>, format: Option<String>) -> Result<Dates> {
        let of_input = input_zone.map(|zone| Clock::new(zone, format.clone())).transpose()?;
        Ok(Dates { of_index: Clock::new(zone, format)?, of_input })
    }

    /// The instant at which each row's link starts or ends, if any. It rejects unreadable rows.
    pub fn read(
        &mut self,
        rows: &mut Rows,
        texts: &[String],
        edge: Edge,
    ) -> Result<Vec<Option<Timestamp>>> {
        let texts: Vec<&str> = texts.iter().map(|text| text.trim()).collect();
        for (row, text) in (0..).zip(&texts).filter(|(_, text)| is_false_date(text)) {
            rows.reject(row, format!("{} is not a date; write one like 20260111", quoted(text)));
        }
        let times = self.of_index.read(rows, &texts)?;
        let of_input = self.of_input.as_mut().map(|it| it.read(rows, &texts)).transpose()?;
        let tells_days = edge == Edge::End || of_input.is_some();

        let mut known = HashMap::new();
        let edge_of = |row: usize| {
            let (text, time) = (texts[row], Some(times[row]).filter(|&it| it != NEVER)?);
            let end = || self.of_index.end_of_day(time).filter(|_| may_be_date(text));
            let end_of_day = tells_days.then(|| *known.entry(text).or_insert_with(end));
            Some(match (end_of_day.flatten(), edge) {
                (Some(end), Edge::End) => end,
                (Some(_), Edge::Start) => time,
                (None, _) => of_input.as_ref().map_or(time, |times| times[row]),
            })
        };
        Ok((0..texts.len()).map(edge_of).collect())
    }
}

/// Reads times in one zone.
struct Clock {
    zone: Zone,
    /// For every spelling but those of ISO 8601.
    others: TimeReader,
    input: Option<usize>,
}

impl Clock {
    fn new(zone: &Zone, time_format: Option<String>) -> Result<Clock> {
        let options = InputOptions { tz: Some(zone.clone()), time_format, ..Default::default() };
        Ok(Clock { zone: zone.clone(), others: TimeReader::new(&options)?, input: None })
    }

    fn read(&mut self, rows: &mut Rows, texts: &[&str]) -> Result<Vec<Timestamp>> {
        let mut known = HashMap::new();
        let plain = |&text| *known.entry(text).or_insert_with(|| self.plain(text));
        let plain: Vec<Option<Timestamp>> = texts.iter().map(plain).collect();
        let others = if plain.contains(&None) { self.others(rows, texts, &plain)? } else { vec![] };
        Ok(plain.iter().enumerate().map(|(row, it)| it.unwrap_or_else(|| others[row])).collect())
    }

    fn plain(&self, text: &str) -> Option<Timestamp> {
        let time = text.parse().ok().map(|moment: Moment| moment.resolve(&self.zone));
        time.or_else(|| is_open(text).then_some(NEVER))
    }

    /// Reads the texts that have no `plain` time, as a log's times would be read.
    fn others(
        &mut self,
        rows: &mut Rows,
        texts: &[&str],
        plain: &[Option<Timestamp>],
    ) -> Result<Vec<Timestamp>> {
        if self.input.replace(rows.input) != Some(rows.input) {
            self.others.start_input();
        }
        let unread = texts.iter().zip(plain).map(|(text, time)| time.map_or(*text, |_| ""));
        rows.columns.push(NamedColumn::derived(String::new(), unread.collect()));
        let earlier = std::mem::take(&mut rows.faults);
        self.others.read(rows, rows.columns.len() - 1)?;
        rows.faults.retain(|&(row, _)| plain[row as usize].is_none());
        rows.faults.splice(..0, earlier);
        Ok(std::mem::take(&mut rows.times))
    }

    /// The start of the next day, if `time` is the start of one.
    fn end_of_day(&self, time: Timestamp) -> Option<Timestamp> {
        let day: jiff::civil::Date = self.zone.format(time).split('T').next()?.parse().ok()?;
        let start_of = |day: jiff::civil::Date| self.plain(&day.to_string());
        (start_of(day)? == time).then(|| start_of(day.tomorrow().ok()?))?
    }
}

/// Whether `text` is no time, or one that is never reached.
fn is_open(text: &str) -> bool {
    // The last day of 9999, in seconds since 1970 or a finer unit.
    let is_last_day = text.starts_with("253402") && is_digits(text) && text.len() >= 12;
    text.is_empty()
        || NULLS.contains(&text)
        || text == "infinity"
        || is_last_day
        || text.split(['/', '.', '-', ' ']).any(|it| it == "9999")
}

/// A spreadsheet's day number or a mistyped date would otherwise pass for seconds since 1970.
fn is_false_date(text: &str) -> bool {
    let is_short_number = text.parse::<f64>().is_ok_and(|number| number.abs() < 1e8);
    is_short_number && text.parse::<jiff::civil::Date>().is_err()
}

/// Whether `text` may be a date. Tools with no date type write one as a midnight without a zone.
fn may_be_date(text: &str) -> bool {
    match text.split_once(':') {
        Some((_, clock)) => {
            clock.chars().all(|c| "0123456789:.,aApPmM".contains(c) || c.is_whitespace())
        }
        None => text.len() == "20260111".len() || text.parse::<f64>().is_err(),
    }
}
