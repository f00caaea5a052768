//! One column of the buffer: its distinct texts, and a code for each row that has a value.

use std::mem::replace;
use std::ops::Range;

use super::narrow::NarrowVec;
use crate::Column;
use crate::interner::Interner;
use crate::kernels::{Bits, RankedBits, pick};

/// The fewest rows between two looks at whether every text of a batch has been met.
const MARKED_ROWS: usize = 512;

#[derive(Default)]
pub(crate) struct BufferColumn {
    pub texts: Interner,
    /// For each value, the rows without one since the value before.
    gaps: NarrowVec,
    codes: NarrowVec,
    /// The row after the last that has a value.
    end: u32,
}

/// A column's values after its rows have moved.
pub(crate) struct Moved {
    /// The rows that have a value, rising, unless all do.
    pub rows: Option<Vec<u32>>,
    pub codes: NarrowVec,
}

impl BufferColumn {
    /// The number of rows that have a value.
    pub fn len(&self) -> usize {
        self.codes.len()
    }

    /// For each value, what `recode` makes of its code.
    pub fn recoded(&self, recode: impl Fn(u32) -> u32) -> Vec<u32> {
        self.codes.map(0..self.len(), recode)
    }

    /// The rows that have a value, each with its code.
    pub fn iter(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..self.len()).scan(0, |next, index| {
            let row = *next + self.gaps.get(index);
            *next = row + 1;
            Some((row, self.codes.get(index)))
        })
    }

    /// Adds the values of `source`'s rows `range`, which become the rows from `first_row` on.
    pub fn extend(&mut self, source: &Column, range: Range<u32>, first_row: u32) {
        let position = |row| source.rows.partition_point(|&other| other < row);
        let values = position(range.start)..position(range.end);
        let codes = self.intern(source, &source.codes[values.clone()]);
        if values.len() == range.len() && self.end == first_row {
            self.gaps.extend_zeros(codes.len());
            self.codes.extend(&codes);
            self.end += codes.len() as u32;
        } else {
            self.push(source.rows[values].iter().map(|row| row - range.start + first_row), &codes);
        }
    }

    fn intern(&mut self, source: &Column, codes: &[u32]) -> Vec<u32> {
        if source.text_count() >= source.codes.len() {
            return self.texts.intern(codes.iter().map(|&code| source.text(code)));
        }
        // Rows share texts, so each text that they use is looked up once.
        let mut is_used = vec![false; source.text_count()];
        for codes in codes.chunks(is_used.len().max(MARKED_ROWS)) {
            codes.iter().for_each(|&code| is_used[code as usize] = true);
            if !is_used.contains(&false) {
                break;
            }
        }
        let used: Vec<u32> = (0..).zip(is_used).filter(|code| code.1).map(|code| code.0).collect();
        let interned = self.texts.intern(used.iter().map(|&code| source.text(code)));
        let mut own = vec![0; source.text_count()];
        used.iter().zip(interned).for_each(|(&code, interned)| own[code as usize] = interned);
        match own[..] {
            [only] => vec![only; codes.len()],
            _ => pick(&own, codes),
        }
    }

    fn push(&mut self, rows: impl Iterator<Item = u32>, codes: &[u32]) {
        let gap = |row: u32| row - replace(&mut self.end, row + 1);
        let gaps: Vec<u32> = rows.map(gap).collect();
        self.gaps.extend(&gaps);
        self.codes.extend(codes);
    }

    /// The values once each row `r` has gone to `places[r]`.
    pub fn moved(&self, places: &[u32]) -> Moved {
        if self.len() == places.len() {
            return Moved { rows: None, codes: self.codes.moved(places) };
        }

        let (mut targets, mut row) = (vec![0; self.len()], 0);
        self.gaps.for_each(|index, gap| {
            targets[index] = places[row + gap as usize];
            row += gap as usize + 1;
        });
        let rows = rank_in_place(&mut targets, places.len());
        Moved { rows: Some(rows), codes: self.codes.moved(&targets) }
    }
}

/// Replaces each of some distinct `rows` below `limit` by its rank, and returns them sorted.
pub(crate) fn rank_in_place(rows: &mut Vec<u32>, limit: usize) -> Vec<u32> {
    // A bitset takes time for every row of the segment, so a column with few values is sorted
    // instead.
    if rows.len() < limit / 512 {
        let mut sorted = rows.clone();
        sorted.sort_unstable();
        rows.iter_mut().for_each(|row| *row = sorted.partition_point(|other| other < row) as u32);
        return sorted;
    }

    let mut set = Bits::none(limit);
    set.insert_all(rows);
    let set = RankedBits::new(set);
    *rows = set.stretches_of(rows);
    set.to_vec()
}
