//! One user's live rows in logged order, across segments.

use std::ops::Range;

use super::{KeyId, KeyValue, Selection, Slab};
use crate::Timestamp;
use crate::format::UserNumber;

/// Consecutive rows of one user in one slab. Some may be dead; no selection has those.
#[derive(Clone)]
pub(crate) struct Piece<'a> {
    pub slab: &'a Slab<'a>,
    pub rows: Range<usize>,
}

pub(crate) struct Timeline<'a> {
    /// The user, as the chunk numbers them.
    pub user: usize,
    pub number: UserNumber,
    pub pieces: &'a [Piece<'a>],
}

impl<'a> Timeline<'a> {
    /// The rows of a selection. `for_each` is quicker than a loop over them.
    #[inline(always)]
    pub fn rows(&self, selection: Selection) -> impl Iterator<Item = Row<'a>> + use<'a> {
        self.rows_from(0, 0, selection)
    }

    /// The rows of a selection that come after `row`.
    #[inline(always)]
    pub fn rows_after(
        &self,
        row: Row<'a>,
        selection: Selection,
    ) -> impl Iterator<Item = Row<'a>> + use<'a> {
        self.rows_from(row.piece, row.row + 1, selection)
    }

    #[inline(always)]
    fn rows_from(
        &self,
        first: usize,
        least: usize,
        selection: Selection,
    ) -> impl Iterator<Item = Row<'a>> + use<'a> {
        (first..).zip(&self.pieces[first..]).flat_map(move |(piece, Piece { slab, rows })| {
            let start = if piece == first { rows.start.max(least) } else { rows.start };
            slab.selection(selection).iter_in(start..rows.end).map(move |row| Row {
                slab,
                piece,
                row,
            })
        })
    }

    /// The rows of a selection that come before `row`, latest first.
    pub fn rows_before(
        &self,
        row: Row<'a>,
        selection: Selection,
    ) -> impl Iterator<Item = Row<'a>> + use<'a> {
        let pieces = self.pieces[..=row.piece].iter().enumerate().rev();
        pieces.flat_map(move |(piece, Piece { slab, rows })| {
            let before = move |end: usize| slab.selection(selection).last_in(rows.start..end);
            let last = before(if piece == row.piece { row.row } else { rows.end });
            std::iter::successors(last, move |&row| before(row)).map(move |row| Row {
                slab,
                piece,
                row,
            })
        })
    }

    /// The first row of a selection.
    #[inline(always)]
    pub fn first(&self, selection: Selection) -> Option<Row<'a>> {
        self.pieces.iter().enumerate().find_map(|(piece, Piece { slab, rows })| {
            Some(Row { slab, piece, row: slab.selection(selection).first_in(rows.clone())? })
        })
    }

    /// How many rows a selection has.
    pub fn count(&self, selection: Selection) -> usize {
        let count =
            |piece: &Piece<'_>| piece.slab.selection(selection).count_in(piece.rows.clone());
        self.pieces.iter().map(count).sum()
    }
}

/// An event on a timeline.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    pub slab: &'a Slab<'a>,
    pub piece: usize,
    pub row: usize,
}

impl Row<'_> {
    /// Rises in logged order along one timeline.
    #[inline(always)]
    pub fn place(self) -> (usize, usize) {
        (self.piece, self.row)
    }

    #[inline(always)]
    pub fn time(self) -> Timestamp {
        self.slab.times.time(self.row)
    }

    /// A made-up time that orders and ties rows as their own do, on a timeline without patches.
    #[inline(always)]
    pub fn instant(self) -> Timestamp {
        Timestamp((self.piece as i64) << 33 | self.slab.times.instants_through(self.row) as i64)
    }

    /// The earliest and latest that the time can be, found without decoding it.
    #[inline(always)]
    pub fn bounds(self) -> (Timestamp, Timestamp) {
        self.slab.times.bounds(self.row)
    }

    #[inline(always)]
    pub fn is_in(self, selection: Selection) -> bool {
        self.slab.selection(selection).contains(self.row)
    }

    /// The value of a key that is not a period. [`Tuples`](super::Tuples) reads keys of any kind.
    #[inline(always)]
    pub fn value(self, key: KeyId) -> Option<KeyValue> {
        self.slab.value(key, self.row)
    }

    /// Names the row's entry in a key's column. Rows with the same one have the same text.
    #[inline(always)]
    pub fn stored(self, key: KeyId) -> Option<u64> {
        let index = self.slab.values[key.0].as_ref()?.get(self.row)?;
        Some((self.slab.part.age as u64) << 32 | u64::from(index))
    }

    /// The text in a key's column, for a row that is shown and not counted.
    pub fn text(self, key: KeyId) -> Option<String> {
        self.slab.text(key.0, self.row)
    }
}
