//! Operators on time. Each decides what it can from the burst table, and decodes gaps only in doubt.

use super::{Batch, Source};
use crate::format::{BURST_GAP, BurstTable, Bursts};
use crate::kernels::{Bits, RankedBits, map};
use crate::query::scan::cached;
use crate::query::scan::slab_times::BURSTS_PER_LOOKUP;
use crate::{Duration, Result, Timestamp};

impl Batch<'_> {
    /// The rows that have the same user and time as the row before.
    pub fn ties(&self) -> Result<&Bits> {
        cached(&self.ties, || {
            let mut ties = self.bits(|slab| slab.ties())?;
            let Source::Gathered(gathered) = &self.source else { return Ok(ties) };
            ties -= gathered.range_starts();
            if !gathered.irregular.is_empty() {
                let range_starts =
                    self.rows_of(&gathered.irregular).intersection(gathered.range_starts());
                let range_starts = range_starts.difference(&self.user_starts).to_vec();
                let before = Vec::from_iter(range_starts.iter().map(|row| row - 1));
                ties.insert_all(
                    &self.within(&before, &range_starts, Duration(0))?.select(&range_starts),
                );
            }
            Ok(ties)
        })
    }

    /// Every gap inside a burst is shorter than [`BURST_GAP`].
    pub(super) fn burst_starts(&self) -> Result<&RankedBits> {
        match &self.source {
            Source::InPlace(slab, _) => Ok(&slab.times()?.burst_starts),
            Source::Gathered(gathered) => cached(&gathered.burst_starts, || {
                let starts = gathered.bits(|slab| Ok(&*slab.times()?.burst_starts))?;
                Ok(RankedBits::new(starts.union(gathered.range_starts())))
            }),
        }
    }

    /// The rows that lie in the same burst as the row before.
    pub fn same_burst(&self) -> Result<Bits> {
        Ok(self.same_user().difference(self.burst_starts()?))
    }

    pub(super) fn bursts(&self) -> Result<Bursts<'_>> {
        let gathered = match &self.source {
            Source::InPlace(slab, _) => return Ok(slab.times()?.bursts()),
            Source::Gathered(gathered) => gathered,
        };
        let table = cached(&gathered.burst_table, || {
            let firsts = self.burst_starts()?.to_vec();
            if gathered.irregular.is_empty() {
                return Ok(BurstTable::new(&self.bounds(&firsts)?));
            }
            let ends = self.all_rows().difference(&self.same_burst()?.shifted_down());
            let bounds = self.times(&firsts)?.into_iter().zip(self.times(&ends.to_vec())?);
            Ok(BurstTable::new(&Vec::from_iter(bounds)))
        });
        Ok(table?.bursts())
    }

    /// Whether a pass over the burst table costs less than looking up the bursts of `rows` rows.
    pub(super) fn is_worth_a_pass(&self, rows: usize) -> Result<bool> {
        let cost = match self.source {
            Source::InPlace(..) => 1,
            Source::Gathered(_) => 2 * BURSTS_PER_LOOKUP,
        };
        Ok(rows * BURSTS_PER_LOOKUP >= self.burst_starts()?.len() * cost)
    }

    /// The time of each of `rows`.
    pub fn times(&self, rows: &[u32]) -> Result<Vec<Timestamp>> {
        self.each(rows, |slab, rows| slab.times()?.times(rows))
    }

    /// [`Batch::times`] for a set. It is quicker if all of them start a burst, or all end one.
    pub fn times_of(&self, rows: &Bits) -> Result<Vec<Timestamp>> {
        let Source::InPlace(slab, _) = self.source else { return self.times(&rows.to_vec()) };
        let (starts, bursts) = (&slab.times()?.burst_starts, slab.times()?.bursts());
        if rows.difference(starts).is_empty() {
            return Ok(map(starts.touched(rows).to_vec(), move |it| bursts.bounds(it as usize).0));
        }
        if rows.intersection(&self.same_burst()?.shifted_down()).is_empty() {
            return Ok(map(starts.touched(rows).to_vec(), move |it| bursts.bounds(it as usize).1));
        }
        self.times(&rows.to_vec())
    }

    /// The nanoseconds from each of the `earlier` rows to the `later` one at its position.
    pub fn durations(&self, earlier: &[u32], later: &[u32]) -> Result<Vec<u64>> {
        Ok(map(self.times(earlier)?.iter().zip(&self.times(later)?), |(from, to)| {
            to.since(*from).0
        }))
    }

    /// The earliest and latest that the time of each of `rows` can be, found without decoding it.
    pub fn bounds(&self, rows: &[u32]) -> Result<Vec<(Timestamp, Timestamp)>> {
        self.each(rows, |slab, rows| Ok(slab.times()?.bounds(rows)))
    }

    /// The positions at which the `later` row is at most `limit` after the `earlier` one.
    pub fn within(&self, earlier: &[u32], later: &[u32], limit: Duration) -> Result<Bits> {
        // The bounds of a burst seldom settle a limit that is shorter than its gaps may be.
        if let Source::InPlace(slab, _) = self.source
            && limit < BURST_GAP
            && let Some(all) = slab.times()?.decoded(&[earlier, later])?
        {
            let time = |row: u32| all[row as usize];
            return Ok(Bits::of_pairs(earlier, later, |from, to| {
                time(to).since(time(from)) <= limit
            }));
        }
        Ok(self.within_or_close((earlier, later), limit, 0)?.0)
    }

    /// [`Batch::within`], and the *close* positions that it leaves open: those that only exact times
    /// can decide, if there are at most `few`.
    pub fn within_or_close(
        &self,
        (earlier, later): (&[u32], &[u32]),
        limit: Duration,
        few: usize,
    ) -> Result<(Bits, Vec<u32>)> {
        let (from, to) = (self.bounds(earlier)?, self.bounds(later)?);
        let mut within = Bits::of_pairs(&from, &to, |from, to| to.1.since(from.0) <= limit);
        let may_be = Bits::of_pairs(&from, &to, |from, to| to.0 <= from.1.saturating_add(limit));
        let close = may_be.difference(&within);
        if close.count() <= few {
            return Ok((within, close.to_vec()));
        }
        let exact = self.durations(&close.select(earlier), &close.select(later))?;
        within |= &Bits::of(&exact, |nanos| nanos <= limit.0).deposit(&RankedBits::new(close));
        Ok((within, Vec::new()))
    }
}
