//! A *sorted run*: some rows of one partition, in the order that their segment will have them.
//!
//! Users who have a number come first, by number. New users follow in order of id, which is the
//! order in which they get theirs. Everything is in spools:
//!
//! ```text
//! users     for each: 1 + their number, or 0 if they are new | rows
//! ticks     for each row, since the run's first time, of one width
//! new ids   a text for each new user: a byte for the kind, and the id
//! a column  its texts, in key order | each value's code, of one width | the gaps between their rows
//! ```

mod sort;
mod split;
mod write;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

pub(super) use write::RunWriter;

use crate::draft::rows::Name;
use crate::format::{Scratch, Spool, SpoolReader, TimeBounds, UserNumber};
use crate::{Column, Result, Timestamp};

// What a segment takes beyond a run, in bytes: postings for a value, marks and a burst for a row.
const VALUE_COST: u64 = 2;
const ROW_COST: u64 = 1;

pub(super) struct Run {
    pub partition: u32,
    pub rows: u32,
    pub bounds: TimeBounds,
    /// The times of a few rows, each of which stands for as many.
    pub sample: Vec<Timestamp>,
    pub users: Spool,
    pub ticks: Spool,
    pub new_ids: Spool,
    /// Once the new users have numbers, each one's step from the last.
    pub new_numbers: Spool,
    pub columns: BTreeMap<Name, RunColumn>,
    /// The devices once more, with their texts in bytewise order, which is how they break ties.
    pub devices: Option<RunColumn>,
}

/// The runs of one buffer share their spools.
#[derive(Clone)]
pub(super) struct Stream(Arc<Spool>, Range<u64>);

#[derive(Clone)]
pub(super) struct RunColumn {
    pub keys: u32,
    pub filled: u32,
    pub texts: Stream,
    pub codes: Stream,
    /// Empty if every row has a value.
    pub gaps: Stream,
}

impl Stream {
    pub fn new(spool: &Arc<Spool>, bytes: Range<u64>) -> Stream {
        Stream(Arc::clone(spool), bytes)
    }

    pub fn len(&self) -> u64 {
        self.1.end - self.1.start
    }

    pub fn reader(&self) -> SpoolReader<'_> {
        self.0.reader_of(self.1.clone())
    }
}

impl Run {
    /// About the most bytes that its rows take in a segment.
    pub fn cost(&self) -> u64 {
        let of_column = |it: &RunColumn| {
            let postings = if it.keys > 1 { u64::from(it.filled) * VALUE_COST } else { 0 };
            it.texts.len() + it.codes.len() + it.gaps.len() + postings
        };
        let of_users = self.users.len() + self.new_ids.len();
        let of_rows = self.ticks.len() + u64::from(self.rows) * ROW_COST;
        of_users + of_rows + self.columns.values().map(of_column).sum::<u64>()
    }

    /// The new users must have their numbers.
    pub fn user_reader(&self) -> UserReader<'_> {
        UserReader { users: self.users.reader(), numbers: self.new_numbers.reader(), number: 0 }
    }

    /// It gives times as the ticks of some `bounds`, which must hold the run's.
    pub fn tick_reader(&self, bounds: TimeBounds) -> TickReader<'_> {
        TickReader {
            ticks: self.ticks.reader(),
            width: self.bounds.tick_bytes().into(),
            origin: bounds.ticks(self.bounds.first),
            scale: (self.bounds.tick_nanos / bounds.tick_nanos).into(),
        }
    }
}

pub(super) struct UserReader<'a> {
    users: SpoolReader<'a>,
    numbers: SpoolReader<'a>,
    number: u32,
}

impl UserReader<'_> {
    /// The next user and their count of rows.
    #[inline]
    pub fn next_user(&mut self) -> Result<Option<(UserNumber, u32)>> {
        if self.users.is_done() {
            return Ok(None);
        }
        let number = match self.users.take_u32()?.checked_sub(1) {
            Some(number) => number,
            None => {
                self.number += self.numbers.take_u32()?;
                self.number
            }
        };
        Ok(Some((UserNumber(number), self.users.take_u32()?)))
    }
}

pub(super) struct TickReader<'a> {
    ticks: SpoolReader<'a>,
    width: usize,
    /// The run's first time and its tick, in the ticks that are given out.
    origin: u64,
    scale: u64,
}

impl TickReader<'_> {
    /// Shows `visit` the time of each of the next `rows`.
    #[inline(always)]
    pub fn read(&mut self, rows: u32, mut visit: impl FnMut(u64)) -> Result<()> {
        let (origin, scale) = (self.origin, self.scale);
        self.ticks.take_wide(
            rows as usize,
            self.width,
            #[inline(always)]
            |ticks| visit(origin + ticks * scale),
        )
    }
}

impl RunColumn {
    pub fn load(&self, scratch: &Scratch) -> Result<Column> {
        let (mut column, mut texts) = (Column::new(), self.texts.reader());
        for _ in 0..self.keys {
            let text = str::from_utf8(texts.take_text()?);
            column.define(text.map_err(|_| scratch.error(std::io::ErrorKind::InvalidData))?);
        }
        let mut values = ValueReader::new(self.filled, &self.gaps, (&self.codes, self.keys))?;
        values.read_until(u32::MAX, Some(&mut column.rows), &mut column.codes)?;
        Ok(column)
    }
}

/// Reads the values of a run's column, a range of rows at a time.
pub(super) struct ValueReader<'a> {
    left: u32,
    /// The row of the next value, if one is left.
    row: u32,
    gaps: Option<SpoolReader<'a>>,
    codes: SpoolReader<'a>,
    keys: u32,
}

impl<'a> ValueReader<'a> {
    pub fn new(filled: u32, gaps: &'a Stream, (codes, keys): (&'a Stream, u32)) -> Result<Self> {
        let mut gaps = (gaps.len() > 0).then(|| gaps.reader());
        let row = gaps.as_mut().map_or(Ok(0), SpoolReader::take_u32)?;
        Ok(ValueReader { left: filled, row, gaps, codes: codes.reader(), keys })
    }

    /// Appends the rows and the codes of the values before row `end`. The rows of a column that has
    /// gaps must be asked for.
    pub fn read_until(
        &mut self,
        end: u32,
        rows: Option<&mut Vec<u32>>,
        codes: &mut Vec<u32>,
    ) -> Result<()> {
        let before = self.left;
        match (&mut self.gaps, rows) {
            (Some(gaps), Some(rows)) => {
                while self.left > 0 && self.row < end {
                    rows.push(self.row);
                    self.left -= 1;
                    self.row += if self.left > 0 { gaps.take_u32()? + 1 } else { 0 };
                }
            }
            (_, rows) => {
                let count = self.left.min(end - self.row);
                rows.into_iter().for_each(|rows| rows.extend(self.row..self.row + count));
                (self.left, self.row) = (self.left - count, self.row + count);
            }
        }
        self.codes.take_numbers((before - self.left) as usize, self.keys, codes)
    }
}
