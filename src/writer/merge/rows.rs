//! A k-way merge of some runs' rows, by user and then in logged order.
//!
//! It encodes the users and the times, and spools the *interleaving*, by which each column is merged
//! afterwards. For each piece of consecutive rows from one run, that has:
//!
//! ```text
//! the run's index | rows | the user's number, as the step from that of the piece before
//! ```

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::remap::Remapped;
use crate::Result;
use crate::format::{SegmentEncoder, Spool, TimeBounds, UserNumber};
use crate::writer::run::{Run, UserReader, ValueReader};

/// The columns that may order the rows of one instant.
pub(super) const TIE_BREAKERS: usize = 4;

/// Rows whose tie-breakers are read at a time.
const RANKED_ROWS: u32 = 128;

/// Pieces between two looks at whether the write has been cancelled.
const PIECES_PER_CHECK: usize = 1 << 16;

/// Where a run's next row belongs. An earlier run has earlier input.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    user: UserNumber,
    ticks: u64,
    ranks: [u32; TIE_BREAKERS],
    run: u32,
}

struct Cursor<'a> {
    users: UserReader<'a>,
    /// The current user's rows that are yet to be read.
    left: u32,
    /// The run's first time and its tick, in the segment's ticks.
    origin: u64,
    scale: u64,
    ranks: Option<RankReader<'a>>,
}

/// Reads the ranks that each row of a run has in the tie-breakers.
struct RankReader<'a> {
    /// Each with its place among the tie-breakers.
    columns: Vec<(usize, ValueReader<'a>)>,
    /// Those of the rows just before `end`, last first.
    ahead: Vec<[u32; TIE_BREAKERS]>,
    end: u32,
}

impl RankReader<'_> {
    fn next(&mut self) -> Result<[u32; TIE_BREAKERS]> {
        if self.ahead.is_empty() {
            self.end += RANKED_ROWS;
            // A missing value comes last.
            self.ahead.resize(RANKED_ROWS as usize, [u32::MAX; TIE_BREAKERS]);
            for (place, column) in &mut self.columns {
                let (mut rows, mut ranks) = (Vec::new(), Vec::new());
                column.read_until(self.end, Some(&mut rows), &mut ranks)?;
                for (row, rank) in rows.into_iter().zip(ranks) {
                    self.ahead[(self.end - 1 - row) as usize][*place] = rank;
                }
            }
        }
        Ok(self.ahead.pop().expect("it was just filled"))
    }
}

impl Cursor<'_> {
    /// Moves `place` to the run's next row, and says whether there is one.
    #[inline(always)]
    fn advance(&mut self, place: &mut Place) -> Result<bool> {
        if self.left == 0 {
            let Some((user, rows)) = self.users.next_user()? else { return Ok(false) };
            (place.user, place.ticks, self.left) = (user, self.origin, rows);
        }
        self.left -= 1;
        place.ticks += self.users.next_step()? * self.scale;
        if let Some(ranks) = &mut self.ranks {
            place.ranks = ranks.next()?;
        }
        Ok(true)
    }
}

/// Gives the rows of `runs`, whose times have some `bounds`, to `encoder` and to `interleaving`.
pub(super) fn merge_rows(
    (runs, bounds): (&[Run], TimeBounds),
    tie_breakers: &[Remapped],
    (encoder, interleaving): (&mut SegmentEncoder, &mut Spool),
    check: impl Fn() -> Result<()>,
) -> Result<()> {
    let mut cursors = Vec::from_iter(runs.iter().map(|run| Cursor {
        users: run.user_reader(),
        left: 0,
        origin: bounds.ticks(run.bounds.first),
        scale: (run.bounds.tick_nanos / bounds.tick_nanos).into(),
        ranks: None,
    }));
    for (place, column) in tie_breakers.iter().enumerate() {
        for (run, reader) in column.readers()? {
            let new = || RankReader { columns: Vec::new(), ahead: Vec::new(), end: 0 };
            cursors[run].ranks.get_or_insert_with(new).columns.push((place, reader));
        }
    }
    let mut heads = BinaryHeap::with_capacity(runs.len());
    for (run, cursor) in (0..).zip(&mut cursors) {
        let mut place = Place { user: UserNumber(0), ticks: 0, ranks: [u32::MAX; _], run };
        heads.extend(cursor.advance(&mut place)?.then_some(Reverse(place)));
    }

    // The head that is being read stays out of the heap, whose top is then where it must stop.
    let (mut user, mut current) = (None, heads.pop());
    for piece in 0usize.. {
        let Some(Reverse(mut place)) = current else { break };
        if piece.is_multiple_of(PIECES_PER_CHECK) {
            check()?;
        }
        let (own, before) = (place.user, user.replace(place.user));
        if before != user {
            encoder.start_user(own);
        }
        let rival = heads.peek().map(|rival| rival.0).filter(|rival| rival.user == own);
        let (cursor, mut rows) = (&mut cursors[place.run as usize], 0u32);
        let has_more = loop {
            encoder.push(place.ticks);
            rows += 1;
            let has_more = cursor.advance(&mut place)?;
            let is_behind = |rival: &Place| place.ticks >= rival.ticks && place > *rival;
            if !has_more || place.user != own || rival.as_ref().is_some_and(is_behind) {
                break has_more;
            }
        };
        let step = own.0 - before.map_or(0, |user| user.0);
        [place.run, rows, step].into_iter().for_each(|number| interleaving.put(number));
        current = match heads.peek_mut().filter(|_| has_more) {
            Some(mut top) if top.0 < place => Some(std::mem::replace(&mut *top, Reverse(place))),
            _ => has_more.then_some(Reverse(place)),
        };
        current = current.or_else(|| heads.pop());
    }
    Ok(())
}
