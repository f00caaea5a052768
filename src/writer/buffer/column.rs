//! One column of the buffer: its distinct texts, and a code for each row that has a value.

use std::ops::Range;

use super::narrow::Narrow;
use super::texts::Texts;
use crate::Column;

#[derive(Default)]
pub(crate) struct BufferColumn {
    pub texts: Texts,
    /// For each value, the rows without one since the value before.
    gaps: Narrow,
    codes: Narrow,
    /// The row after the last that has a value.
    end: u32,
}

/// A column's values after its rows have moved.
pub(crate) struct Moved {
    /// The rows that have a value, rising, unless all do.
    pub rows: Option<Vec<u32>>,
    pub values: Vec<u32>,
}

/// A place between two values of a column.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cursor {
    index: usize,
    row: u32,
}

impl BufferColumn {
    /// The number of rows that have a value.
    pub fn len(&self) -> usize {
        self.codes.len()
    }

    pub fn into_texts(self) -> Texts {
        self.texts
    }

    /// The rows that have a value, each with its code.
    pub fn iter(&self) -> impl Iterator<Item = (u32, u32)> {
        let mut cursor = Cursor::default();
        std::iter::from_fn(move || self.next_before(&mut cursor, u32::MAX))
    }

    /// The row and code at `cursor`, which then moves on, unless the row is `end` or later.
    #[inline]
    pub fn next_before(&self, cursor: &mut Cursor, end: u32) -> Option<(u32, u32)> {
        let index = Some(cursor.index).filter(|&index| index < self.len())?;
        let row = Some(cursor.row + self.gaps.get(index)).filter(|&row| row < end)?;
        *cursor = Cursor { index: index + 1, row: row + 1 };
        Some((row, self.codes.get(index)))
    }

    /// Adds the values of `source`'s rows `range`, which become the rows from `first_row` on.
    pub fn extend(&mut self, source: &Column, range: Range<u32>, first_row: u32) {
        let position = |row| source.rows.partition_point(|&other| other < row);
        let values = position(range.start)..position(range.end);
        let codes = self.intern(source, &source.codes[values.clone()]);
        let rows = source.rows[values].iter().map(|row| row - range.start + first_row);
        self.push(rows, &codes);
    }

    fn intern(&mut self, source: &Column, codes: &[u32]) -> Vec<u32> {
        const UNSEEN: u32 = u32::MAX;
        if source.text_count() >= source.codes.len() {
            return codes.iter().map(|&code| self.texts.intern(source.text(code))).collect();
        }
        // Rows share texts, so each text is hashed once.
        let mut known = vec![UNSEEN; source.text_count()];
        let translate = |&code: &u32| {
            let known = &mut known[code as usize];
            if *known == UNSEEN {
                *known = self.texts.intern(source.text(code));
            }
            *known
        };
        codes.iter().map(translate).collect()
    }

    fn push(&mut self, rows: impl Iterator<Item = u32>, codes: &[u32]) {
        let gap = |row: u32| row - std::mem::replace(&mut self.end, row + 1);
        let gaps: Vec<u32> = rows.map(gap).collect();
        self.gaps.extend(&gaps);
        self.codes.extend(codes);
    }

    /// The values once each row `r` has gone to `places[r]`, and each code `c` become `recode(c)`.
    pub fn moved(&self, places: &[u32], recode: impl Fn(u32) -> u32) -> Moved {
        let mut values = vec![0; self.len()];
        if self.len() == places.len() {
            if self.texts.len() > 1 {
                for (code, &place) in self.codes.iter().zip(places) {
                    values[place as usize] = recode(code);
                }
            }
            return Moved { rows: None, values };
        }

        let placed = || self.iter().map(|(row, code)| (places[row as usize], code));
        // A rare column must cost what it holds, and a bitset costs what the segment does.
        if self.len() < places.len() / 256 {
            let mut pairs: Vec<_> = placed().map(|(place, code)| (place, recode(code))).collect();
            pairs.sort_unstable();
            let (rows, values) = pairs.into_iter().unzip();
            return Moved { rows: Some(rows), values };
        }

        // For each 32 rows: which have a value, and how many values come before them.
        let mut words = vec![(0u32, 0u32); places.len().div_ceil(32)];
        placed().for_each(|(place, _)| words[place as usize / 32].0 |= 1 << (place % 32));
        let mut rows = Vec::with_capacity(self.len());
        for (index, (present, before)) in (0..).zip(&mut words) {
            *before = rows.len() as u32;
            let mut left = *present;
            while left != 0 {
                rows.push(index * 32 + left.trailing_zeros());
                left &= left - 1;
            }
        }
        for (place, code) in placed() {
            let (present, before) = words[place as usize / 32];
            let rank = before + (present & ((1 << (place % 32)) - 1)).count_ones();
            values[rank as usize] = recode(code);
        }
        Moved { rows: Some(rows), values }
    }

    /// Sends each row `r` to `places[r]`.
    pub fn reorder(&mut self, places: &[u32]) {
        let Moved { rows, values } = self.moved(places, |code| code);
        (self.gaps, self.codes, self.end) = Default::default();
        match rows {
            Some(rows) => self.push(rows.into_iter(), &values),
            None => {
                (self.gaps, self.end) = (Narrow::Zeros(values.len()), values.len() as u32);
                self.codes.extend(&values);
            }
        }
    }
}
