//! Times in Arrow's typed columns, which need not go through text.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array};
use arrow_schema::{DataType, TimeUnit};
use stepdex::Result;

use super::number::Number;
use super::{DAY, Fault, SECOND, TimeReader, Times};
use crate::InputOptions;
use crate::table::{Rows, Settings};

impl TimeReader {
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
        for (row, ticks) in (0..).zip(&ticks) {
            let Some(ticks) = ticks else { continue };
            let time = match clock {
                Some((unit, true)) => ticks.checked_mul(unit).ok_or(Fault::OutOfRange),
                Some((unit, false)) => self.zone.instant(ticks.checked_mul(unit)),
                None => self.read_number(ticks.into()),
            };
            out.push(row, time.map_err(|fault| self.explain(&fault, &ticks.to_string())));
        }
        if !ticks.is_empty() {
            self.note_form(clock.map_or_else(|| self.number_form(), |_| "typed times"));
        }
        Ok(())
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

pub(crate) fn as_integers(array: &ArrayRef) -> Option<Int64Array> {
    arrow_cast::cast(array, &DataType::Int64)
        .ok()
        .map(|array| array.as_primitive::<Int64Type>().clone())
}

pub(crate) fn unit_nanos(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => SECOND,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1000,
        TimeUnit::Nanosecond => 1,
    }
}
