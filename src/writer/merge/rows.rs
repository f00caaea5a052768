//! A k-way merge of some runs' rows, by user and then in logged order.
//!
//! It spools the *interleaving*, by which the times and each column are then merged, on any
//! thread. For each piece of consecutive rows from one run, that has:
//!
//! ```text
//! the run's index | rows | the user's number, as the step from that of the piece before
//! ```

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::remap::Remapped;
use crate::Result;
use crate::format::{Scratch, SegmentEncoder, Spool, TimeBounds, UserNumber};
use crate::writer::run::{Run, TickReader, UserReader, ValueReader};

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
    ticks: TickReader<'a>,
    /// The current user's rows that are yet to be read.
    left: u32,
    /// The run's last time.
    end: u64,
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
    /// For a segment whose times have some `bounds`.
    fn new(run: &Run, bounds: TimeBounds) -> Cursor<'_> {
        Cursor {
            users: run.user_reader(),
            ticks: run.tick_reader(bounds),
            left: 0,
            end: bounds.ticks(run.bounds.last),
            ranks: None,
        }
    }

    /// Moves `place` to the run's next row, and says whether there is one.
    #[inline(always)]
    fn advance(&mut self, place: &mut Place) -> Result<bool> {
        if self.left == 0 {
            let Some((user, rows)) = self.users.next_user()? else { return Ok(false) };
            (place.user, self.left) = (user, rows);
        }
        self.left -= 1;
        self.ticks.read(1, |ticks| place.ticks = ticks)?;
        if let Some(ranks) = &mut self.ranks {
            place.ranks = ranks.next()?;
        }
        Ok(true)
    }
}

/// The interleaving of `runs`, whose times have some `bounds`.
pub(super) fn interleave(
    scratch: &Scratch,
    (runs, bounds): (&[Run], TimeBounds),
    tie_breakers: &[Remapped],
    check: impl Fn() -> Result<()>,
) -> Result<Spool> {
    let mut cursors = Vec::from_iter(runs.iter().map(|run| Cursor::new(run, bounds)));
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
    let (mut interleaving, mut before, mut current) = (Spool::new(scratch), 0, heads.pop());
    for piece in 0usize.. {
        let Some(Reverse(mut place)) = current else { break };
        if piece.is_multiple_of(PIECES_PER_CHECK) {
            check()?;
        }
        let own = place.user;
        let rival = heads.peek().map(|rival| rival.0).filter(|rival| rival.user == own);
        let (cursor, mut rows) = (&mut cursors[place.run as usize], 0u32);
        // Logs mostly come in order of time, and then no other run cuts into a user's rows.
        if cursor.ranks.is_none() && rival.is_none_or(|rival| rival.ticks > cursor.end) {
            rows = std::mem::take(&mut cursor.left);
            cursor.ticks.read(rows, |_| {})?;
        }
        let has_more = loop {
            rows += 1;
            let has_more = cursor.advance(&mut place)?;
            let is_behind = |rival: &Place| place.ticks >= rival.ticks && place > *rival;
            if !has_more || place.user != own || rival.as_ref().is_some_and(is_behind) {
                break has_more;
            }
        };
        let step = own.0 - std::mem::replace(&mut before, own.0);
        [place.run, rows, step].into_iter().for_each(|number| interleaving.put(number));
        current = match heads.peek_mut().filter(|_| has_more) {
            Some(mut top) if top.0 < place => Some(std::mem::replace(&mut *top, Reverse(place))),
            _ => has_more.then_some(Reverse(place)),
        };
        current = current.or_else(|| heads.pop());
    }
    Ok(interleaving.sealed())
}

/// Gives the user and the time of each row to an encoder, in the order of the `interleaving`.
pub(super) fn encode(
    scratch: &Scratch,
    (runs, bounds): (Vec<Run>, TimeBounds),
    interleaving: &Spool,
    check: impl Fn() -> Result<()>,
) -> Result<SegmentEncoder> {
    let mut ticks = Vec::from_iter(runs.iter().map(|run| run.tick_reader(bounds)));
    let mut pieces = interleaving.reader();
    let (mut encoder, mut user) = (SegmentEncoder::new(scratch, bounds), UserNumber(0));
    for piece in 0usize.. {
        if pieces.is_done() {
            break;
        }
        if piece.is_multiple_of(PIECES_PER_CHECK) {
            check()?;
        }
        let [run, rows, step] = pieces.take_array()?;
        if piece == 0 || step > 0 {
            user.0 += step;
            encoder.start_user(user);
        }
        ticks[run as usize].read(rows, |ticks| encoder.push(ticks))?;
    }
    Ok(encoder)
}
