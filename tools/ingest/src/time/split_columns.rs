//! A date and a time of day that lie in different columns. Either alone gives a wrong order.

use stepdex::{Error, Result, Timestamp};

use super::number::NumberForm;
use super::{DAY, Given, SECOND, TimeReader, readings, text};
use crate::message::{argument, quoted};
use crate::rows::{NamedColumn, Rows, fold};

/// Values of a column that are looked at.
const SAMPLE_SIZE: usize = 200;

/// `HHMMSSmmm` is below this many seconds, and so is any shorter way to write a time of day.
const CLOCK_DIGITS_END: i64 = 240_000_000;

/// More than lies between a day's start in one zone and its end in another.
const NEARBY: u64 = 2 * DAY.unsigned_abs();

impl TimeReader {
    /// Fails if the times just read from `column` are like `18:00:00` or `180000`, beside a date.
    pub fn refuse_times_of_day(&mut self, rows: &Rows, column: usize) -> Result<()> {
        let is_small = |nanos: i64| (0..CLOCK_DIGITS_END * SECOND).contains(&nanos);
        let are_numbers = self.numbers == Some(NumberForm::Epoch(SECOND));
        let are_clocks = || {
            let mut texts = rows.columns[column].text.iter().peekable();
            texts.peek().is_some() && texts.all(|(_, text)| super::is_time_of_day(text))
        };
        if !matches!(self.given, Given::Nothing)
            || !(are_numbers || are_clocks())
            || !rows.times.iter().all(|time| is_small(time.as_nanos()))
        {
            return Ok(());
        }
        let name = &rows.columns[column].name;
        let names = ["date", "eventdate", "day", &fold(name).replace("time", "date")];
        for other in rows.columns.iter().filter(|other| names.contains(&&*fold(&other.name))) {
            let mut is_date =
                |text| readings(text, &mut self.zone).iter().any(|&it| it > 0 && !is_small(it));
            if other.name != *name && sample(other).next().is_some_and(|(_, text)| is_date(text)) {
                let or_else = " or pass --time-format s if they are seconds since 1970";
                return Err(Error::Input(format!(
                    "{}: {} seems to have times of day, for the dates in {}; {}{}",
                    rows.file,
                    quoted(name),
                    quoted(&other.name),
                    join(&other.name, name),
                    if are_numbers { or_else } else { "" }
                )));
            }
        }
        Ok(())
    }

    /// A warning if `column` has only whole days, and another column has times within them.
    pub fn finer_column(&mut self, rows: &Rows, column: usize) -> Option<String> {
        if !rows.times.iter().all(|time| self.zone.is_midnight(time.as_nanos())) {
            return None;
        }
        let mut others = rows.columns.iter().enumerate().filter(|&(at, _)| at != column);
        let remedy = others.find_map(|(_, other)| {
            let name = quoted(&other.name);
            if is_mostly(other, |row, text| self.is_within(rows.times[row], text)) {
                Some(format!(
                    "{name} has the time of day too, so pass --time {}",
                    argument(&other.name)
                ))
            } else if is_mostly(other, |_, text| is_time_of_day(&other.name, text)) {
                let join = join(&rows.columns[column].name, &other.name);
                Some(format!("{name} has the time of day, so {join}"))
            } else {
                None
            }
        })?;
        let name = quoted(&rows.columns[column].name);
        Some(format!("times come from {name}, which has only days; {remedy}"))
    }

    fn is_within(&mut self, day: Timestamp, text: &str) -> bool {
        let mut times = readings(text, &mut self.zone).into_iter();
        times.any(|time| time.abs_diff(day.as_nanos()) < NEARBY && !self.zone.is_midnight(time))
    }
}

fn join(date: &str, clock: &str) -> String {
    let both = argument(&format!("{date},{clock}"));
    format!("join the date and the time of day with --time {both}")
}

/// Like `18:00:00`, or a number under a name that leaves no doubt.
fn is_time_of_day(column: &str, text: &str) -> bool {
    let is_named = || ["hour", "hhmm", "hhmmss", "timeofday"].contains(&&*fold(column));
    text::is_time_of_day(text) || (stepdex::is_digits(text) && is_named())
}

fn sample(column: &NamedColumn) -> impl Iterator<Item = (usize, &str)> {
    column.text.iter().take(SAMPLE_SIZE).map(|(row, text)| (row as usize, text.trim()))
}

fn is_mostly(column: &NamedColumn, mut test: impl FnMut(usize, &str) -> bool) -> bool {
    2 * sample(column).filter(|&(row, text)| test(row, text)).count() > sample(column).count()
}
