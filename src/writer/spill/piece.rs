//! A few thousand rows in the spill file, with dictionaries of their own. Numbers are varints.
//!
//! ```text
//! piece:  row count | each time's step from the last | column count | columns
//! column: name's number | key count | keys (length, text) | value count | values (gap, code)
//! ```

use std::io;
use std::ops::Range;

use integer_encoding::VarInt;
use rayon::prelude::*;

use crate::writer::buffer::{BufferColumn, Cursor, PARALLEL_ROWS};
use crate::writer::rows::{Name, Rows};
use crate::{Column, Timestamp};

const UNUSED: u32 = u32::MAX;

/// Cuts one column of a sorted buffer into pieces, from its first row to its last.
pub(super) struct ColumnCutter<'a> {
    number: usize,
    column: &'a BufferColumn,
    cursor: Cursor,
    /// The piece's code for each of the buffer's.
    local: Vec<u32>,
}

/// One column's share of a piece.
struct Cut {
    /// The buffer's codes, in the order of the piece's.
    keys: Vec<u32>,
    value_count: usize,
    values: Vec<u8>,
    after: Cursor,
}

impl<'a> ColumnCutter<'a> {
    pub fn new(number: usize, column: &'a BufferColumn) -> ColumnCutter<'a> {
        let local = vec![UNUSED; column.texts.len()];
        ColumnCutter { number, column, cursor: Cursor::default(), local }
    }

    fn cut(&mut self, rows: Range<u32>) -> Cut {
        let mut cut = Cut { keys: vec![], value_count: 0, values: vec![], after: self.cursor };
        let mut next_row = rows.start;
        while let Some((row, code)) = self.column.next_before(&mut cut.after, rows.end) {
            let local = &mut self.local[code as usize];
            if *local == UNUSED {
                *local = cut.keys.len() as u32;
                cut.keys.push(code);
            }
            put(&mut cut.values, row - next_row);
            put(&mut cut.values, *local);
            cut.value_count += 1;
            next_row = row + 1;
        }
        cut.keys.iter().for_each(|&code| self.local[code as usize] = UNUSED);
        cut
    }

    fn keys(&self, cut: &Cut) -> impl Iterator<Item = &str> {
        cut.keys.iter().map(|&code| self.column.texts.get(code))
    }
}

/// Encodes the next `rows`, unless there are several and their keys exceed `max_text` bytes.
pub(super) fn encode(
    times: &[Timestamp],
    cutters: &mut [ColumnCutter],
    rows: Range<u32>,
    max_text: u64,
) -> Option<Vec<u8>> {
    let columns_per_task = if rows.len() < PARALLEL_ROWS { usize::MAX } else { 1 };
    let cut = |cutter: &mut ColumnCutter| {
        let cut = cutter.cut(rows.clone());
        let text_bytes = cutter.keys(&cut).map(|key| key.len() as u64).sum::<u64>();
        (cut, text_bytes)
    };
    let (cuts, text_bytes): (Vec<Cut>, Vec<u64>) =
        cutters.par_iter_mut().with_min_len(columns_per_task).map(cut).unzip();
    if rows.len() > 1 && text_bytes.iter().sum::<u64>() > max_text {
        return None;
    }

    let mut bytes = Vec::new();
    put(&mut bytes, rows.len());
    let mut last = Timestamp(0);
    for &time in &times[rows.start as usize..rows.end as usize] {
        put(&mut bytes, time.0.wrapping_sub(last.0) as u64);
        last = time;
    }
    put(&mut bytes, cuts.iter().filter(|cut| cut.value_count > 0).count());
    for (cutter, cut) in cutters.iter_mut().zip(cuts).filter(|(_, cut)| cut.value_count > 0) {
        put(&mut bytes, cutter.number);
        put(&mut bytes, cut.keys.len());
        for key in cutter.keys(&cut) {
            put(&mut bytes, key.len());
            bytes.extend_from_slice(key.as_bytes());
        }
        put(&mut bytes, cut.value_count);
        bytes.extend_from_slice(&cut.values);
        cutter.cursor = cut.after;
    }
    Some(bytes)
}

/// Decodes what [`encode`] made. The caller has checked its checksum.
pub(super) fn decode(mut bytes: &[u8], names: &[Name]) -> io::Result<Rows> {
    let bytes = &mut bytes;
    let mut rows = Rows::default();
    let mut time = 0i64;
    for _ in 0..take(bytes)? {
        time = time.wrapping_add(take(bytes)? as i64);
        rows.times.push(Timestamp(time));
    }
    for _ in 0..take(bytes)? {
        let name = names[take(bytes)? as usize].clone();
        let mut column = Column::new();
        for _ in 0..take(bytes)? {
            let len = take(bytes)? as usize;
            let key = bytes.split_off(..len).ok_or(io::ErrorKind::UnexpectedEof)?;
            column.define(str::from_utf8(key).map_err(io::Error::other)?);
        }
        let mut next_row = 0;
        for _ in 0..take(bytes)? {
            let row = next_row + take(bytes)? as u32;
            column.rows.push(row);
            column.codes.push(take(bytes)? as u32);
            next_row = row + 1;
        }
        rows.columns.insert(name, column);
    }
    Ok(rows)
}

#[inline]
fn put(bytes: &mut Vec<u8>, number: impl VarInt) {
    // Copying a fixed length and cutting it back is faster than copying a short, varying one.
    let mut encoded = [0; 10];
    let end = bytes.len() + number.encode_var(&mut encoded);
    bytes.extend_from_slice(&encoded);
    bytes.truncate(end);
}

#[inline]
fn take(bytes: &mut &[u8]) -> io::Result<u64> {
    let (number, len) = u64::decode_var(bytes).ok_or(io::ErrorKind::UnexpectedEof)?;
    *bytes = &bytes[len..];
    Ok(number)
}
