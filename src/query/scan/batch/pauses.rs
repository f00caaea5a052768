//! Where a user pauses: the stretches that a window cannot span, and sessions.

use super::Batch;
use crate::format::BURST_GAP;
use crate::kernels::{Bits, Direction, Stretches};
use crate::query::scan::Selection;
use crate::{Duration, Result};

/// Timing one pause costs about as much as sizing up the gaps of this many rows.
const ROWS_PER_TIMING: usize = 32;

/// A batch's rows, cut into stretches at each user and perhaps at pauses that are longer than a
/// limit. No two rows of different stretches are within the limit of each other.
pub(crate) struct Pauses {
    /// The rows that lie in the same stretch as the row before.
    pub joined: Bits,
    /// The rows that may be more than the limit after their stretch's first.
    pub late: Bits,
}

impl Batch<'_> {
    /// Cuts at the pauses between bursts that are longer than `limit`, if that costs less than it
    /// saves: looking up the times of about `lookups` rows.
    pub fn pauses(&self, limit: Duration, lookups: usize) -> Result<Pauses> {
        if limit >= self.bounds.1.since(self.bounds.0) {
            return Ok(Pauses { joined: self.same_user().clone(), late: self.no_rows() });
        }
        if !self.is_worth_a_pass(lookups)? {
            return Ok(Pauses { joined: self.same_user().clone(), late: self.all_rows() });
        }
        let (bursts, starts) = (self.bursts()?, self.burst_starts()?);
        let limit = bursts.clock.ticks(limit);
        let (mut cuts, mut late, mut began) = (Bits::none(bursts.len), Bits::none(bursts.len), 0);
        let mut recent = self.recent_bursts_to_note(bursts);
        bursts.for_each_block(
            #[inline(always)]
            |index, block| {
                // What this says of a user's first burst can only make more bursts seem late.
                let firsts = block.above(block.pauses(), limit);
                late.words[index] = block.above(block.elapsed(firsts, &mut began), limit);
                cuts.words[index] = firsts;
                if let Some(recent) = &mut recent {
                    recent.note(index, block);
                }
            },
        );
        _ = recent.map(|recent| self.recent_bursts.set(recent));
        let joined = self.same_user().difference(&cuts.deposit(starts));
        Ok(Pauses { late: Stretches { joined: &joined }.onward(&late.deposit(starts)), joined })
    }

    /// Those of `rows` that are their user's first, or `gap` or more after the one before.
    pub fn session_starts(&self, rows: &Bits, gap: Duration) -> Result<Bits> {
        let Some(longest) = gap.0.checked_sub(1).map(Duration) else { return Ok(rows.clone()) };
        if let Some((starts, _)) = self.whole_sessions(rows, gap)? {
            return Ok(starts);
        }
        let Pauses { joined, late } = self.pauses(longest, rows.count() * 2)?;
        let mut starts = Stretches { joined: &joined }.firsts(rows);
        let mut doubtful = rows.difference(&starts).intersection(&late);
        if gap >= BURST_GAP && !doubtful.is_empty() {
            doubtful -= &rows.shifted_up().intersection(&self.same_burst()?);
        } else if doubtful.count() * ROWS_PER_TIMING > self.rows.len() {
            let soon = self.bits(|slab| slab.times()?.soon_after(longest))?;
            doubtful -= &rows.shifted_up().intersection(&self.same_burst()?).intersection(&soon);
        }
        let later = doubtful.to_vec();
        let mut earlier = later.clone();
        rows.move_to_nearest(Direction::Backward, &mut earlier);
        let near = self.within(&earlier, &later, longest)?;
        starts.insert_all(&Bits::filled(0..later.len()).difference(&near).select(&later));
        Ok(starts)
    }

    /// [`Batch::session_starts`], and the nanoseconds that the sessions last, if the burst table alone
    /// has them: if `rows` are all those of some users, and no burst has such a gap inside.
    pub fn whole_sessions(&self, rows: &Bits, gap: Duration) -> Result<Option<(Bits, u128)>> {
        let others = self.all_rows().difference(rows);
        let is_all = others.is_empty();
        let are_whole_users = || self.each_user().whole(&others).intersection(rows).is_empty();
        if gap < BURST_GAP
            || !(is_all || are_whole_users() && self.is_worth_a_pass(rows.count() / 4)?)
        {
            return Ok(None);
        }
        let (bursts, starts) = (self.bursts()?, self.burst_starts()?);
        let longest = bursts.clock.ticks(Duration(gap.0 - 1));
        let (mut cuts, mut ticks) = (starts.ranks_of(&self.user_starts), 0u128);
        let others = if is_all { cuts.cleared() } else { starts.ranks_of(&others) };
        bursts.for_each_block(
            #[inline(always)]
            |index, block| {
                let (cuts, others) = (&mut cuts.words[index], others.words[index]);
                let pauses = block.pauses();
                *cuts |= block.above(pauses, longest);
                let spans = block.lines_of(others).map(|line| block.spans[line]);
                ticks += u128::from(spans.fold(block.total_span(), u64::wrapping_sub));
                let bridged = block.lines_of(!(*cuts | others)).map(|line| pauses[line]);
                ticks += bridged.map(u128::from).sum::<u128>();
                *cuts &= !others;
            },
        );
        Ok(Some((cuts.deposit(starts), ticks * u128::from(bursts.clock.tick_nanos))))
    }

    /// The rows in the same session as the row before, where all of a user's events make sessions.
    pub fn same_session(&self, gap: Duration) -> Result<Bits> {
        Ok(self.same_user().difference(&self.session_starts(self.selection(Selection::ALL)?, gap)?))
    }
}
