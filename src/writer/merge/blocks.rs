//! Cuts the interleaving into blocks, and puts a block's values in the segment's order.
//!
//! A column's values are read run by run, into one list. A row's *source* is its position there.

use std::cell::OnceCell;
use std::ops::Range;

use crate::Result;
use crate::format::{RowUsers, Spool, SpoolReader, UserNumber};
use crate::kernels::accelerated;

/// Pieces are short and uneven, so each is written this many rows at a time, and the next overwrites
/// the excess. That much room follows each run's sources.
const STRIDE: usize = 32;

/// Some consecutive rows of the segment, and where they come from.
pub(super) struct Block {
    pub first_row: u32,
    pub rows: usize,
    /// For each run, its rows in the block, and the source of the first.
    pub runs: Vec<(Range<u32>, usize)>,
    /// One more than the greatest source, with the room after it.
    pub sources: usize,
    /// For each piece, its first source and its count of rows.
    pieces: Vec<(u32, u32)>,
    places: OnceCell<Vec<u32>>,
    /// For each piece, its user and its first row.
    owners: Vec<(UserNumber, u32)>,
    users: OnceCell<RowUsers>,
}

impl Block {
    pub fn users(&self) -> &RowUsers {
        self.users.get_or_init(|| RowUsers::new(&self.owners, self.rows))
    }

    /// The block's row for each source.
    pub fn places(&self) -> &[u32] {
        self.places.get_or_init(|| {
            let mut places = vec![0; self.sources];
            self.for_each_stride(
                #[inline(always)]
                |source, row| {
                    let rows: [u32; STRIDE] = std::array::from_fn(|it| row as u32 + it as u32);
                    places[source..][..STRIDE].copy_from_slice(&rows);
                },
            );
            places
        })
    }

    /// Replaces `values` with the code of each row, given that of each source.
    pub fn interleave(&self, codes: &[u32], values: &mut Vec<u32>) {
        values.resize(self.rows + STRIDE, 0);
        let all = &mut values[..];
        self.for_each_stride(
            #[inline(always)]
            |source, row| all[row..][..STRIDE].copy_from_slice(&codes[source..][..STRIDE]),
        );
        values.truncate(self.rows);
    }

    #[inline(always)]
    fn for_each_stride(&self, mut visit: impl FnMut(usize, usize)) {
        let mut row = 0;
        accelerated!(|_| for &(source, rows) in &self.pieces {
            for done in (0..rows as usize).step_by(STRIDE) {
                visit(source as usize + done, row + done);
            }
            row += rows as usize;
        });
    }
}

pub(super) struct BlockReader<'a> {
    interleaving: SpoolReader<'a>,
    /// The piece that was read last: its run, its user and its rows that are in no block yet.
    piece: (u32, UserNumber, u32),
    rows_read: Vec<u32>,
}

impl BlockReader<'_> {
    pub fn new(interleaving: &Spool, runs: usize) -> BlockReader<'_> {
        let (interleaving, piece) = (interleaving.reader(), (0, UserNumber(0), 0));
        BlockReader { interleaving, piece, rows_read: vec![0; runs] }
    }

    /// The next block, of `max_rows` unless it is the last.
    pub fn next(&mut self, max_rows: u32) -> Result<Option<Block>> {
        let (firsts, (run, user, left)) = (self.rows_read.clone(), &mut self.piece);
        let (mut pieces, mut owners, mut len) = (Vec::new(), Vec::new(), 0);
        while len < max_rows && (*left > 0 || !self.interleaving.is_done()) {
            if *left == 0 {
                let step;
                [*run, *left, step] = self.interleaving.take_array()?;
                user.0 += step;
            }
            let rows = (max_rows - len).min(*left);
            owners.push((*user, len));
            pieces.push((*run, rows));
            self.rows_read[*run as usize] += rows;
            (*left, len) = (*left - rows, len + rows);
        }

        let mut sources = 0;
        let runs = Vec::from_iter(firsts.iter().zip(&self.rows_read).map(|(&first, &next)| {
            let start = sources;
            sources += if next > first { (next - first) as usize + STRIDE } else { 0 };
            (first..next, start)
        }));
        let mut next = Vec::from_iter(runs.iter().map(|&(_, start)| start as u32));
        for (run_then_source, rows) in &mut pieces {
            let next = &mut next[*run_then_source as usize];
            *run_then_source = std::mem::replace(next, *next + *rows);
        }
        let (first_row, rows) = (firsts.iter().sum(), len as usize);
        let (places, users) = Default::default();
        Ok((rows > 0).then_some(Block {
            first_row,
            rows,
            runs,
            sources,
            pieces,
            places,
            owners,
            users,
        }))
    }
}
