//! Ranking a count's groups by their events, before anything else is counted.

use super::{CountEvaluator, Tally, Worker};
use crate::Result;
use crate::kernels::{Bits, accelerated, greatest};
use crate::query::aggregate::{Contest, Merge, VALUES_PER_WINNER, first};
use crate::query::executor::{Executor, HeapSize, Workers};
use crate::query::scan::{Chunk, GroupValue, Keys};
use crate::sort;

/// See [`Contest::pays`].
pub(super) const VALUES_PER_EVENT: f64 = 8.0;

struct Ranker<'k> {
    /// It has no groups.
    all: Worker<'k>,
    /// The events of each ordinal, as far as they can be counted here.
    events: Vec<u32>,
}

impl HeapSize for Ranker<'_> {
    fn heap_bytes(&self) -> usize {
        self.events.heap_bytes()
    }
}

impl Merge for Ranker<'_> {
    fn merge(&mut self, mut other: Self) {
        self.all.merge(other.all);
        if self.events.len() < other.events.len() {
            std::mem::swap(&mut self.events, &mut other.events);
        }
        let pairs = self.events.iter_mut().zip(&other.events);
        accelerated!(|_| pairs.for_each(|(own, more)| *own = own.saturating_add(*more)));
    }
}

impl CountEvaluator<'_> {
    pub(super) fn count_leaders(
        &self,
        executor: &Executor<'_>,
        keys: &Keys<'_>,
        contest: Contest<'_>,
    ) -> Result<Tally> {
        let mut rankers = Workers::new(|| Ranker { all: self.worker(&[]), events: Vec::new() });
        let visit = |ranker: &mut _, chunk: &Chunk<'_>| self.rank(ranker, chunk);
        executor.scan((&self.plan, keys), &mut rankers, visit, |_, ()| Ok(()))?;
        let Ranker { all, events } = rankers.merged();
        let total = all.finish((executor, keys), 0)?.total;

        let winners = self.winners(keys, &events)?;
        let mut plan = self.plan.clone();
        let theirs = contest.select(&mut plan, self.counted, &winners)?;
        plan.anchor = Some(theirs);

        let mut groups = self.count(executor, (&plan, keys), theirs)?.groups;
        groups.left_off =
            (Bits::of(&events, |events| events > 0).count() - groups.groups.len()) as u64;
        Ok(Tally { total, groups })
    }

    fn rank(&self, ranker: &mut Ranker<'_>, chunk: &Chunk<'_>) -> Result<()> {
        self.visit(&mut ranker.all, chunk, self.counted)?;
        for batch in chunk.unordered_batches() {
            let ordinals = batch.ordinals_of(self.by[0], batch.selection(self.counted)?)?;
            let events =
                first(&mut ranker.events, greatest(&ordinals).map_or(0, |it| it as usize + 1));
            for ordinal in ordinals {
                events[ordinal as usize] = events[ordinal as usize].saturating_add(1);
            }
        }
        Ok(())
    }

    /// The values with the most `events`, with ties going by name.
    fn winners(&self, keys: &Keys<'_>, events: &[u32]) -> Result<Vec<GroupValue>> {
        let top = self.query.top;
        // The greatest of each block soon shows a count that few values reach.
        let mut counts = Vec::from_iter(events.chunks(VALUES_PER_WINNER).filter_map(greatest));
        let floor = nth_greatest(&mut counts, top);
        let least = nth_greatest(&mut Bits::of(events, |it| it >= floor).compress(events), top);
        let name = |ordinals: &[u32]| keys.values(self.by[0], ordinals);
        let mut winners = name(&Bits::of(events, |it| it > least).to_vec())?;
        let (mut tied, places) = (Vec::new(), top - winners.len());
        // Nearly all may tie, as when they are ids.
        for ordinals in Bits::of(events, |it| it == least).to_vec().chunks(places.max(1 << 12)) {
            keys.control.check()?;
            tied.append(&mut name(ordinals)?);
            // Counts that overflowed may not be ties.
            if least < u32::MAX && tied.len() > places {
                sort::keep_least(&mut tied, places, Ord::cmp);
            }
        }
        winners.append(&mut tied);
        Ok(winners)
    }
}

/// Counting from 1. It is at least 1, as it is if there are fewer.
fn nth_greatest(counts: &mut [u32], n: usize) -> u32 {
    if counts.len() < n {
        1
    } else {
        1.max(*counts.select_nth_unstable_by(n - 1, |a, b| b.cmp(a)).1)
    }
}
