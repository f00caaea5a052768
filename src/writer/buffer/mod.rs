//! Rows waiting in memory to be sorted, as interned columns.

mod column;
mod narrow;

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;

pub(crate) use column::{BufferColumn, Moved, rank_in_place};

use crate::Timestamp;
use crate::draft::rows::{Name, Rows};

// What a row, a value and a key cost at the peak of making runs, in bytes. They are counted and not
// measured, so that runs are cut alike on every machine.
const ROW_COST: u64 = 20;
const VALUE_COST: u64 = 4;
const KEY_COST: u64 = 72;
/// A key's text is in a list that doubles as it grows.
const TEXT_COST: u64 = 2;

/// More memory than this needs would only make the sort miss the cache more often.
const MAX_ROWS: usize = 1 << 24;

/// With fewer rows than this, waking another thread takes longer than the work.
pub(crate) const PARALLEL_ROWS: usize = 2048;

#[derive(Default)]
pub(crate) struct Buffer {
    pub times: Vec<Timestamp>,
    /// Only columns that have a value. Every row has a [`Name::User`].
    pub columns: BTreeMap<Name, BufferColumn>,
}

impl Buffer {
    pub fn len(&self) -> usize {
        self.times.len()
    }

    pub fn is_empty(&self) -> bool {
        self.times.is_empty()
    }

    /// The memory that it takes to hold these rows and make runs of them.
    pub fn cost(&self) -> u64 {
        let of_column = |column: &BufferColumn| {
            column.len() as u64 * VALUE_COST
                + column.texts.len() as u64 * KEY_COST
                + column.texts.text_bytes() as u64 * TEXT_COST
        };
        self.len() as u64 * ROW_COST + self.columns.values().map(of_column).sum::<u64>()
    }

    pub fn exceeds(&self, memory: u64) -> bool {
        self.cost() > memory || self.len() > MAX_ROWS
    }

    pub fn extend(&mut self, rows: &Rows, range: Range<u32>) {
        let first_row = self.len() as u32;
        self.times.extend_from_slice(&rows.times[range.start as usize..range.end as usize]);
        for (name, source) in &rows.columns {
            let first = source.rows.partition_point(|&row| row < range.start);
            let has_value = source.rows.get(first).is_some_and(|&row| row < range.end);
            if has_value && !self.columns.contains_key(name) {
                self.columns.insert(name.clone(), BufferColumn::default());
            }
        }
        let columns = self.columns.iter_mut();
        let pairs: Vec<_> =
            columns.filter_map(|(name, column)| Some((column, rows.columns.get(name)?))).collect();
        let columns_per_task = if range.len() < PARALLEL_ROWS { usize::MAX } else { 1 };
        pairs.into_par_iter().with_min_len(columns_per_task).for_each(|(column, source)| {
            column.extend(source, range.clone(), first_row);
        });
    }

    /// Frees the memory that only [`Buffer::extend`] needs.
    pub fn seal(&mut self) {
        self.columns.values_mut().for_each(|column| column.texts.seal());
    }
}
