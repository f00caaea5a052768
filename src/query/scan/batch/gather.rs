//! Puts rows from all of a chunk's slabs in one order.
//!
//! Only the order is worked out at first. A set is copied when it is asked for, many rows to an
//! instruction, and values and times stay where they are.

use std::borrow::Borrow;
use std::cell::OnceCell;
use std::ops::Range;

use super::logged_order;
use crate::format::BurstTable;
use crate::kernels::{Bits, RankedBits, accelerated, map, set_from, word_from};
use crate::query::scan::slab::Slab;
use crate::query::scan::taken::Taken;
use crate::query::scan::user_rows::UserRows;
use crate::query::scan::{Chunk, Selection};
use crate::{Error, Result, sort};

/// Consecutive live rows of one user in one slab.
#[derive(Clone)]
pub(super) struct RowRange {
    pub slab: u32,
    pub rows: Range<u32>,
}

/// Takes a range of a slab's rows `to` its place in the batch.
#[derive(Clone, Copy)]
struct Move {
    from: u32,
    to: u32,
    len: u32,
}

pub(super) struct Gathered<'a> {
    slabs: &'a [Slab<'a>],
    pub user_rows: UserRows,
    /// For each slab: the rows that are taken from it, and the moves that take them.
    taken: Vec<Bits>,
    moves: Vec<Vec<Move>>,
    range_starts: OnceCell<RankedBits>,
    /// For each range, its slab and what to add to a row here to get the row there.
    origins: OnceCell<Vec<(u32, u32)>>,
    /// The users who may have one instant in two ranges, or a part of a burst in one.
    pub irregular: Bits,
    pub burst_starts: OnceCell<RankedBits>,
    pub burst_table: OnceCell<BurstTable>,
}

impl<'a> Gathered<'a> {
    /// Of what is `taken` from each of the chunk's slabs.
    pub fn new(chunk: &Chunk<'a>, taken: Vec<Taken>) -> Result<Gathered<'a>> {
        if u32::try_from(chunk.slabs.iter().map(|slab| slab.rows.end).sum::<usize>()).is_err() {
            return Err(Error::Query("one user has more than 4,294,967,295 events".into()));
        }
        // A counting sort by user: first each one's rows, and then where their next range goes.
        let mut next = vec![0u32; chunk.room()];
        for Taken { users, starts, ends, .. } in &taken {
            let ranges = users.iter().zip(starts).zip(ends);
            ranges.for_each(|((&user, start), end)| next[user as usize] += end - start);
        }
        let (present, mut len) = (Bits::of(&next, |rows| rows > 0), 0);
        let firsts = map(present.to_vec(), |user| {
            let rows = std::mem::replace(&mut next[user as usize], len);
            len += rows;
            len - rows
        });
        let mut user_starts = Bits::none(len as usize);
        user_starts.insert_all(&firsts);
        let user_rows = UserRows::new(0..len as usize, present, user_starts);

        let mut moves =
            Vec::from_iter(taken.iter().map(|Taken { users, starts, ends, .. }| {
                map(users.iter().zip(starts).zip(ends), |((&user, &from), end)| {
                    let (next, len) = (&mut next[user as usize], end - from);
                    Move { from, to: std::mem::replace(next, *next + len), len }
                })
            }));
        let patched = chunk.patched().intersection(&user_rows.users);
        if !patched.is_empty() {
            interleave(chunk, (&user_rows, &patched), &mut moves)?;
        }
        Ok(Gathered {
            slabs: chunk.slabs,
            irregular: chunk.irregular().intersection(&user_rows.users),
            user_rows,
            taken: taken.into_iter().map(|it| it.rows).collect(),
            moves,
            range_starts: OnceCell::new(),
            origins: OnceCell::new(),
            burst_starts: OnceCell::new(),
            burst_table: OnceCell::new(),
        })
    }

    /// The first row of each range.
    pub fn range_starts(&self) -> &RankedBits {
        self.range_starts.get_or_init(|| {
            let mut starts = self.user_rows.no_rows();
            self.moves.iter().flatten().for_each(|it| starts.insert(it.to as usize));
            RankedBits::new(starts)
        })
    }

    fn origins(&self) -> &[(u32, u32)] {
        self.origins.get_or_init(|| {
            let starts = self.range_starts();
            let mut origins = vec![(0, 0); starts.len()];
            accelerated!(|_| for (slab, moves) in (0..).zip(&self.moves) {
                for &Move { from, to, .. } in moves {
                    origins[starts.rank(to as usize) - 1] = (slab, from.wrapping_sub(to));
                }
            });
            origins
        })
    }

    /// The rows of a selection. Its conditions are tested on the gathered rows alone.
    pub fn selection(&self, selection: Selection) -> Result<Bits> {
        if selection == Selection::ALL && !self.slabs[0].scan.plan.has_standing_filter() {
            return Ok(self.user_rows.all_rows());
        }
        self.copy(|slab, taken| {
            let mut rows = taken.clone();
            slab.narrow(selection, &mut rows).map(|()| rows)
        })
    }

    /// Copies a set of each slab's rows.
    pub fn bits<B: Borrow<Bits>>(&self, of: impl Fn(&'a Slab<'a>) -> Result<B>) -> Result<Bits> {
        self.copy(|slab, _| of(slab))
    }

    /// The same for a set that need be right only at the rows that are taken from the slab.
    pub fn copy<B: Borrow<Bits>>(
        &self,
        of: impl Fn(&'a Slab<'a>, &Bits) -> Result<B>,
    ) -> Result<Bits> {
        let len = self.user_rows.rows.end;
        let mut gathered = Bits::none(len + 64);
        let slabs = self.slabs.iter().zip(&self.taken).zip(&self.moves);
        for ((slab, taken), moves) in slabs.filter(|it| !it.1.is_empty()) {
            apply(moves, &of(slab, taken)?.borrow().words, &mut gathered.words);
        }
        gathered.words.truncate(len.div_ceil(64));
        Ok(gathered)
    }

    /// Asks each slab about those of `rows` that came from it.
    pub fn each<T: Copy>(
        &self,
        rows: &[u32],
        of: impl Fn(&'a Slab<'a>, &[u32]) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let (own, places) = self.by_slab(rows);
        if let [slab] = self.slabs {
            return of(slab, &own[0]);
        }
        let found = self.slabs.iter().zip(&own).map(|(slab, rows)| match rows.is_empty() {
            true => Ok(Vec::new()),
            false => of(slab, rows),
        });
        let found = found.collect::<Result<Vec<_>>>()?;
        Ok(map(places, |(slab, place)| found[slab as usize][place as usize]))
    }

    /// For each slab, those of `rows` that came from it, as it numbers them. If there are several
    /// slabs, with them comes each row's slab and its place in that list.
    fn by_slab(&self, rows: &[u32]) -> (Vec<Vec<u32>>, Vec<(u32, u32)>) {
        let origins = self.origins();
        let ranges = self.range_starts().stretches_of(rows).into_iter().zip(rows);
        let found = ranges.map(|(range, row)| {
            let (slab, offset) = origins[range as usize];
            (slab, row.wrapping_add(offset))
        });
        if self.slabs.len() == 1 {
            return (vec![map(found, |(_, row)| row)], Vec::new());
        }
        let (mut places, mut counts) = (map(found, |it| it), vec![0; self.slabs.len()]);
        places.iter().for_each(|&(slab, _)| counts[slab as usize] += 1);
        let mut own = Vec::from_iter(counts.into_iter().map(Vec::with_capacity));
        for (slab, row_then_place) in &mut places {
            let own = &mut own[*slab as usize];
            own.push(std::mem::replace(row_then_place, own.len() as u32));
        }
        (own, places)
    }
}

/// Adds the bits that `moves` take from a slab's `words`. `gathered` must have a word to spare.
fn apply(moves: &[Move], words: &[u64], gathered: &mut [u64]) {
    accelerated!(|_| for &Move { mut from, mut to, mut len } in moves {
        while len > 64 {
            set_from(gathered, to as usize, word_from(words, from));
            (from, to, len) = (from + 64, to + 64, len - 64);
        }
        set_from(gathered, to as usize, word_from(words, from) & u64::MAX >> (64 - len));
    });
}

/// Cuts the moves of some `patched` users again, so that their rows come in logged order.
fn interleave(
    chunk: &Chunk<'_>,
    (user_rows, patched): (&UserRows, &Bits),
    moves: &mut [Vec<Move>],
) -> Result<()> {
    let (theirs, mut ranges) = (user_rows.rows_of(patched), Vec::new());
    for (slab, moves) in (0..).zip(&mut *moves) {
        let taken_out = moves.extract_if(.., |it| theirs.contains(it.to as usize));
        ranges.extend(
            taken_out.map(|it| (it.to, RowRange { slab, rows: it.from..it.from + it.len })),
        );
    }
    sort::by_key(&mut ranges, |&(to, _)| to);
    for own in ranges.chunk_by(|_, next| !user_rows.user_starts.contains(next.0 as usize)) {
        chunk.scan.control.check()?;
        let (mut to, mut own) = (own[0].0, Vec::from_iter(own.iter().map(|it| it.1.clone())));
        if own.len() > 1 {
            own = logged_order::recut(chunk.slabs, own)?;
        }
        for RowRange { slab, rows } in own {
            moves[slab as usize].push(Move { from: rows.start, to, len: rows.len() as u32 });
            to += rows.len() as u32;
        }
    }
    Ok(())
}
