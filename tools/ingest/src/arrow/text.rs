//! The text of plain Arrow values.

use std::fmt::Write;
use std::hint::select_unpredictable;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    ArrowPrimitiveType, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type, UInt64Type,
};
use arrow_array::{AnyDictionaryArray, Array, ArrayAccessor, ArrayRef};
use arrow_buffer::ScalarBuffer;
use arrow_cast::cast;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType};
use stepdex::Column;
use stepdex::limits::MAX_VALUE_BYTES;

use super::unit_nanos;
use crate::options::is_missing;

/// Values that are remembered for later rows to share: few enough to stay in the processor's cache.
const MAX_RECENT: usize = 1 << 12;

/// A dictionary is copied whole if it has at most one entry for this many values.
const ROWS_PER_ENTRY: usize = 8;

/// Appends the text of the value at an index, which must not be null.
pub(super) type Printer<'a> = Box<dyn Fn(usize, &mut String) + 'a>;

/// A column of text, and the rows whose values were too long for it.
pub(crate) fn to_text(
    array: &ArrayRef,
    nulls: &[String],
) -> Result<(Column, Vec<u32>), ArrowError> {
    let mut out = Texts { nulls, column: Column::new(), too_long: Vec::new() };
    // The commonest types skip the printer's indirect call and its copy.
    match array.data_type() {
        DataType::Utf8 => out.push_strings(array.as_string::<i32>()),
        DataType::LargeUtf8 => out.push_strings(array.as_string::<i64>()),
        DataType::Utf8View => out.push_strings(array.as_string_view()),
        DataType::Int32 => out.push_integers::<Int32Type>(array),
        DataType::Int64 => out.push_integers::<Int64Type>(array),
        DataType::UInt64 => out.push_integers::<UInt64Type>(array),
        DataType::Float64 => out.push_floats(array),
        DataType::Dictionary(..) => out.push_dictionary(array)?,
        _ => out.push_printed(array)?,
    }
    Ok((out.column, out.too_long))
}

/// One value, for a message.
pub(crate) fn value_as_text(array: &ArrayRef, row: usize) -> String {
    let mut text = String::new();
    printer(&array.slice(row, 1)).into_iter().for_each(|print| print(0, &mut text));
    text
}

struct Texts<'a> {
    nulls: &'a [String],
    column: Column,
    too_long: Vec<u32>,
}

impl Texts<'_> {
    #[inline]
    fn push(&mut self, row: usize, text: &str) {
        if let Some(code) = self.define(row, text) {
            self.column.push_code(row as u32, code);
        }
    }

    /// Returns the text's code, if it is kept.
    #[inline]
    fn define(&mut self, row: usize, text: &str) -> Option<u32> {
        if text.len() > MAX_VALUE_BYTES {
            self.too_long.push(row as u32);
            return None;
        }
        (!text.is_empty() && !is_missing(text, self.nulls)).then(|| self.column.define(text))
    }

    fn push_strings<'s>(&mut self, strings: impl ArrayAccessor<Item = &'s str>) {
        for_each_valid(&strings, |row| {
            self.push(row, strings.value(row));
        });
    }

    fn push_integers<T: ArrowPrimitiveType<Native: itoa::Integer + Into<i128>>>(
        &mut self,
        array: &ArrayRef,
    ) {
        let (values, mut buffer) = (array.as_primitive::<T>().values(), itoa::Buffer::new());
        let key = |row: usize| values[row].into() as u64;
        self.push_shared(array, key, |out, row| out.define(row, buffer.format(values[row])));
    }

    fn push_floats(&mut self, array: &ArrayRef) {
        let values = array.as_primitive::<Float64Type>().values();
        let mut buffer = zmij::Buffer::new();
        let key = |row: usize| values[row].to_bits();
        self.push_shared(array, key, |out, row| {
            out.define(row, stepdex::float_text(&mut buffer, values[row]))
        });
    }

    fn push_printed(&mut self, array: &ArrayRef) -> Result<(), ArrowError> {
        let (print, mut text) = (printer(array)?, String::new());
        let mut define = |out: &mut Self, row| {
            text.clear();
            print(row, &mut text);
            out.define(row, &text)
        };
        match short_values(array) {
            Some(keys) => self.push_shared(array, |row| keys[row], define),
            None => for_each_valid(array, |row| {
                define(self, row).inspect(|&code| self.column.push_code(row as u32, code));
            }),
        }
        Ok(())
    }

    /// Of a large dictionary, it defines only the entries that these rows use.
    fn push_dictionary(&mut self, array: &ArrayRef) -> Result<(), ArrowError> {
        let dictionary = array.as_any_dictionary();
        let entries = dictionary.values();
        let keys = keys(dictionary)?;
        let (print, mut text) = (printer(entries)?, String::new());
        let entry_nulls = entries.logical_nulls();
        let strings = entries.as_string_opt::<i32>();
        let is_kept = |it: &str| it.len() <= MAX_VALUE_BYTES && !is_missing(it, self.nulls);
        let small =
            strings.filter(|it| it.len() * ROWS_PER_ENTRY <= array.len() - array.null_count());
        if let Some(strings) = small.filter(|it| it.iter().all(|it| it.is_some_and(is_kept))) {
            strings.iter().flatten().for_each(|text| _ = self.column.define(text));
            let rows = valid_rows(array);
            let codes = match rows.len() == keys.len() {
                true => keys.iter().map(|&key| key as u32).collect(),
                false => rows.iter().map(|&row| keys[row as usize] as u32).collect(),
            };
            self.column = std::mem::take(&mut self.column).with_codes(rows, codes);
            return Ok(());
        }
        let define = |out: &mut Self, row: usize| {
            let entry = keys[row] as usize;
            if entry_nulls.as_ref().is_some_and(|nulls| nulls.is_null(entry)) {
                return None;
            }
            if let Some(strings) = strings {
                return out.define(row, strings.value(entry));
            }
            text.clear();
            print(entry, &mut text);
            out.define(row, &text)
        };
        self.push_shared(dictionary.keys(), |row| keys[row] as u64, define);
        Ok(())
    }

    /// Has `define` make a row's text, unless a recent row had the same `key` and can share its own.
    ///
    /// A shared text is printed once here and hashed once by the writer. A collision only costs that.
    #[inline]
    fn push_shared(
        &mut self,
        array: &dyn Array,
        key: impl Fn(usize) -> u64,
        mut define: impl FnMut(&mut Self, usize) -> Option<u32>,
    ) {
        let mut rows = valid_rows(array);
        let (firsts, mut codes) = share(&rows, key);
        self.column.reserve_texts(firsts.len());
        let defined = Vec::from_iter(firsts.iter().map(|&row| define(self, row as usize)));
        if defined.contains(&None) {
            // Every row that has too long a text must be noted, and not only the first.
            self.too_long.clear();
            let kept = |(&row, &code): (&u32, &u32)| {
                Some((row, defined[code as usize].or_else(|| define(self, row as usize))?))
            };
            (rows, codes) = rows.iter().zip(&codes).filter_map(kept).unzip();
        }
        self.column = std::mem::take(&mut self.column).with_codes(rows, codes);
    }
}

/// Gives each of `rows` the code of a recent one with the same `key`, or else the next code. It also
/// returns the first row of each code. Which it will be is as good as random, so there is no branch.
#[inline]
fn share(rows: &[u32], key: impl Fn(usize) -> u64) -> (Vec<u32>, Vec<u32>) {
    let Some(&first) = rows.first() else { return Default::default() };
    let slots = rows.len().next_power_of_two().min(MAX_RECENT);
    let (mut recent, mut count) = (vec![(key(first as usize), 0); slots], 1);
    let mut firsts = vec![first; rows.len() + 1];
    let codes = Vec::from_iter(rows.iter().map(|&row| {
        let key = key(row as usize);
        let hash = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - MAX_RECENT.ilog2());
        let slot = &mut recent[hash as usize & (slots - 1)];
        let is_new = slot.0 != key;
        *slot = (key, select_unpredictable(is_new, count, slot.1));
        firsts[count as usize] = row;
        count += u32::from(is_new);
        slot.1
    }));
    firsts.truncate(count as usize);
    (firsts, codes)
}

fn valid_rows(array: &dyn Array) -> Vec<u32> {
    let mut rows = Vec::with_capacity(array.len() - array.null_count());
    match array.nulls().filter(|nulls| nulls.null_count() > 0) {
        Some(nulls) => nulls.inner().set_indices_u32().for_each(|row| rows.push(row)),
        None => rows.extend(0..array.len() as u32),
    }
    rows
}

/// Each row's value as an integer, if one tells it from the others: flags, dates and most decimals.
fn short_values(array: &ArrayRef) -> Option<Vec<u64>> {
    if let Some(flags) = array.as_boolean_opt() {
        return Some(flags.values().iter().map(u64::from).collect());
    }
    if let Some(decimals) = array.as_primitive_opt::<Decimal128Type>() {
        return decimals.values().iter().map(|&it| Some(i64::try_from(it).ok()? as u64)).collect();
    }
    let width = array.data_type().primitive_width().filter(|&width| width <= size_of::<u64>())?;
    let data = array.to_data();
    let values = data.buffers()[0][data.offset() * width..].chunks_exact(width).take(array.len());
    Some(
        values.map(|bytes| bytes.iter().fold(0, |key, &byte| key << 8 | u64::from(byte))).collect(),
    )
}

fn keys(dictionary: &dyn AnyDictionaryArray) -> Result<ScalarBuffer<i32>, ArrowError> {
    Ok(cast(dictionary.keys(), &DataType::Int32)?.as_primitive::<Int32Type>().values().clone())
}

#[inline]
fn for_each_valid(array: &dyn Array, visit: impl FnMut(usize)) {
    match array.logical_nulls() {
        Some(nulls) => nulls.valid_indices().for_each(visit),
        None => (0..array.len()).for_each(visit),
    }
}

pub(super) fn printer(array: &dyn Array) -> Result<Printer<'_>, ArrowError> {
    Ok(match array.data_type() {
        DataType::Utf8 => strings(array.as_string::<i32>()),
        DataType::Float32 => floats::<Float32Type>(array),
        DataType::Float64 => floats::<Float64Type>(array),
        DataType::Binary => binaries(array.as_binary::<i32>()),
        DataType::LargeBinary => binaries(array.as_binary::<i64>()),
        DataType::BinaryView => binaries(array.as_binary_view()),
        DataType::FixedSizeBinary(16) => {
            let array = array.as_fixed_size_binary();
            Box::new(move |index, out| push_uuid(out, array.value(index)))
        }
        DataType::FixedSizeBinary(_) => binaries(array.as_fixed_size_binary()),
        DataType::Timestamp(unit, zone) => {
            let ticks = cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().clone();
            let (unit, has_zone) = (unit_nanos(*unit), zone.is_some());
            Box::new(move |index, out| push_time(out, ticks.value(index), unit, has_zone))
        }
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let (keys, print) = (keys(dictionary)?, printer(dictionary.values())?);
            Box::new(move |index, out| print(keys[index] as usize, out))
        }
        DataType::Date32 | DataType::Date64 | DataType::Time32(_) | DataType::Time64(_) => {
            let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
            let ticks = cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().clone();
            Box::new(move |index, out| {
                if formatter.value(index).write(out).is_err() {
                    push_out_of_range(out, ticks.value(index), array.data_type());
                }
            })
        }
        // The library would cut a DuckDB `HUGEINT` to the 38 digits that its type claims.
        DataType::Decimal128(_, 0) => {
            let values = array.as_primitive::<Decimal128Type>().values();
            Box::new(move |index, out| out.push_str(itoa::Buffer::new().format(values[index])))
        }
        other => {
            let has_fraction = other.is_decimal();
            let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
            Box::new(move |index, out| {
                let start = out.len();
                let _ = write!(out, "{}", formatter.value(index));
                if has_fraction && out[start..].contains('.') {
                    out.truncate(out.trim_end_matches('0').trim_end_matches('.').len());
                }
            })
        }
    })
}

fn strings<'a>(array: impl ArrayAccessor<Item = &'a str> + 'a) -> Printer<'a> {
    Box::new(move |index, out| out.push_str(array.value(index)))
}

fn floats<T: ArrowPrimitiveType<Native: zmij::Float>>(array: &dyn Array) -> Printer<'_> {
    let values = array.as_primitive::<T>().values();
    Box::new(move |index, out| {
        out.push_str(stepdex::float_text(&mut zmij::Buffer::new(), values[index]))
    })
}

/// Some writers store text as bytes. Other bytes become `\x` and their hex digits.
fn binaries<'a>(array: impl ArrayAccessor<Item = &'a [u8]> + 'a) -> Printer<'a> {
    Box::new(move |index, out| match str::from_utf8(array.value(index)) {
        Ok(text) => out.push_str(text),
        Err(_) => {
            out.push_str("\\x");
            push_hex(out, array.value(index));
        }
    })
}

fn push_uuid(out: &mut String, bytes: &[u8]) {
    push_hex(out, &bytes[..4]);
    for group in [4..6, 6..8, 8..10, 10..16] {
        out.push('-');
        push_hex(out, &bytes[group]);
    }
}

fn push_hex(out: &mut String, bytes: &[u8]) {
    let nibbles = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    out.extend(nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16)));
}

/// ISO 8601, ending in `Z` if the value is an instant.
fn push_time(out: &mut String, ticks: i64, unit: i64, has_zone: bool) {
    let since_epoch = jiff::SignedDuration::from_nanos_i128(i128::from(ticks) * i128::from(unit));
    match jiff::civil::date(1970, 1, 1).at(0, 0, 0, 0).checked_add(since_epoch) {
        Ok(time) => _ = write!(out, "{time}{}", if has_zone { "Z" } else { "" }),
        Err(_) => push_out_of_range(out, ticks, &DataType::Int64),
    }
}

/// A date or a time that no calendar has: as PostgreSQL and DuckDB mean it, or else as its number.
fn push_out_of_range(out: &mut String, ticks: i64, data_type: &DataType) {
    const DAY_NANOS: i64 = 86_400_000_000_000;
    let greatest = if *data_type == DataType::Date32 { i32::MAX.into() } else { i64::MAX };
    match data_type {
        DataType::Time32(unit) | DataType::Time64(unit)
            if ticks == DAY_NANOS / unit_nanos(*unit) =>
        {
            out.push_str("24:00:00");
        }
        _ if ticks == greatest => out.push_str("infinity"),
        _ if ticks <= -greatest => out.push_str("-infinity"),
        _ => _ = write!(out, "{ticks}"),
    }
}
