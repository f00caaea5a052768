//! Times in Arrow's typed columns, which need not go through text.

use arrow_array::{Array, ArrayRef, Int64Array};
use arrow_schema::DataType;
use stepdex::{Result, Timestamp};

use super::number::Number;
use super::{DAY, Fault, SECOND, TimeReader, Times};
use crate::InputOptions;
use crate::arrow::{as_integers, unit_nanos, value_as_text};
use crate::rows::{Rows, Settings, WriterZone};

/// One in this many times is looked at to compare two zones.
const ZONE_SAMPLING: usize = 256;

impl TimeReader {
    /// A warning if the wall-clock times in `column` were written in another zone than `--tz`.
    pub fn wrong_zone(&self, rows: &Rows, column: usize, options: &InputOptions) -> Option<String> {
        let WriterZone { name, rules } = rows.writer_zone.as_ref()?;
        let is_wall_clock = match &rows.columns[column].typed {
            Some(array) => matches!(array.data_type(), DataType::Timestamp(_, None)),
            // Exploded rows come as text, whatever their types.
            None => options.explode.is_some(),
        };
        let mut sample = rows.times.iter().step_by(ZONE_SAMPLING);
        if !is_wall_clock || sample.all(|time| self.zone.agrees_with(rules, time.as_nanos())) {
            return None;
        }
        let tz = options.wall_clock().map_or("UTC", |zone| zone.name());
        // `--tz` takes Java's `GMT+08:00` as `+08:00`.
        let flag = name.strip_prefix("GMT").filter(|offset| offset.contains(':')).unwrap_or(name);
        Some(format!(
            "{}: its wall-clock times were written in the zone {name}, but are read in {tz}; if \
             the writer's zone is meant, pass --tz {flag}",
            rows.file
        ))
    }

    pub(super) fn read_typed(
        &mut self,
        array: &ArrayRef,
        out: &mut Times,
        rows: &Rows,
    ) -> Result<()> {
        let Some(ticks) = as_integers(array) else { return Ok(()) };
        // The length of a tick, and whether ticks count from the epoch in UTC or on the wall clock.
        let clock = match array.data_type() {
            DataType::Timestamp(unit, zone) => Some((unit_nanos(*unit), zone.is_some())),
            DataType::Date32 => Some((DAY, false)),
            DataType::Date64 => Some((SECOND / 1000, false)),
            _ => None,
        };
        if clock.is_none() && self.numbers.is_none() {
            self.settle_numbers(ticks.iter().flatten().map(Number::from), true, rows)?;
        }
        let done = self.read_scaled(&ticks, clock, out);
        for (row, ticks) in (0..).zip(&ticks).skip(done) {
            let Some(ticks) = ticks else { continue };
            let time = match clock {
                Some((unit, true)) => ticks.checked_mul(unit).ok_or(Fault::OutOfRange),
                Some((unit, false)) => self.zone.instant(ticks.checked_mul(unit)),
                None => self.read_number(ticks.into()),
            };
            let shown = || value_as_text(array, row as usize);
            out.push(row, time.map_err(|fault| self.explain(&fault, &shown())));
        }
        if !ticks.is_empty() {
            self.note_form(clock.map_or_else(|| self.number_form(), |_| "typed times"));
        }
        Ok(())
    }

    /// Reads the whole column, if its times are all there and need only scaling. Returns how many
    /// rows it read.
    fn read_scaled(
        &self,
        ticks: &Int64Array,
        clock: Option<(i64, bool)>,
        out: &mut Times,
    ) -> usize {
        let Some((unit, _)) = clock.filter(|it| it.1 || self.zone.is_utc()) else { return 0 };
        let mut is_sound = ticks.null_count() == 0;
        out.times.extend(ticks.values().iter().map(|ticks| {
            let (nanos, overflows) = ticks.overflowing_mul(unit);
            is_sound &= !overflows;
            Timestamp::from_nanos(nanos)
        }));
        if !is_sound {
            out.times.clear();
        }
        out.times.len()
    }
}

/// Whether times can be read from `array` without going through text.
pub(crate) fn is_typed(array: &ArrayRef, settings: &Settings) -> bool {
    let InputOptions { time_format, null, .. } = &settings.options;
    match array.data_type() {
        DataType::Timestamp(..) | DataType::Date32 | DataType::Date64 => true,
        DataType::Int64 => {
            null.is_empty() && time_format.as_ref().is_none_or(|format| !format.contains('%'))
        }
        _ => false,
    }
}
