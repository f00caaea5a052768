//! The `top` few of very many groups: rank first, and count the rest for the winners alone.
//!
//! Ranking needs four bytes for each value, which mostly stay in the cache. A group's other figures
//! need ten times that, and do not.

use super::{CountEvaluator, Tally, Worker};
use crate::Result;
use crate::expr::{Expr, Key, Literal, Operand, Test};
use crate::kernels::{Bits, accelerated, greatest};
use crate::query::aggregate::{Merge, first};
use crate::query::executor::{Executor, HeapSize, Workers};
use crate::query::scan::{Batch, Chunk, GroupValue, Keys, Selection};
use crate::sort;

/// It pays for a column with this many values for each group that is wanted.
const VALUES_PER_WINNER: usize = 256;

/// With more values than this for each counted event, the groups are too few to repay a second scan.
const VALUES_PER_EVENT: f64 = 8.0;

const SAMPLED_USERS: u32 = 1 << 10;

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
    /// The query's one key, if it is worth ranking first.
    pub(super) fn ranked_key(
        &self,
        executor: &Executor<'_>,
        keys: &Keys<'_>,
    ) -> Result<Option<&Operand>> {
        let ([key], top @ 1.., true) = (&self.query.by[..], self.query.top, executor.is_whole())
        else {
            return Ok(None);
        };
        let Key::Value(operand) = key.key() else { return Ok(None) };
        let values = executor.distinct_values(&self.plan, self.by[0])?;
        if values as usize / VALUES_PER_WINNER < top {
            return Ok(None);
        }
        // A sample would have to find the audience first, or read users whom it leaves out.
        if self.context.members.is_some() {
            return Ok(Some(operand));
        }
        let segments = executor.index.manifest().segments();
        let in_span = segments.filter(|it| self.plan.span.meets(it.first, it.last));
        let rows: f64 = in_span.map(|entry| f64::from(entry.rows)).sum();
        let events = rows * self.share_counted(executor, keys)?;
        Ok((events * VALUES_PER_EVENT >= f64::from(values)).then_some(operand))
    }

    /// About what share of the rows is counted, going by the first few users.
    fn share_counted(&self, executor: &Executor<'_>, keys: &Keys<'_>) -> Result<f64> {
        let sample = |shard| Ok(Some((0..if shard == 0 { SAMPLED_USERS } else { 0 }).collect()));
        let visit = |(): &mut (), chunk: &Chunk<'_>| {
            let count = |batch: &Batch<'_>, rows| batch.selection(rows).map(Bits::count);
            let both = |it: &Batch<'_>| Ok((count(it, self.counted)?, count(it, Selection::ALL)?));
            chunk.unordered_batches().iter().map(both).collect::<Result<Vec<_>>>()
        };
        let (mut counted, mut all) = (0, 0);
        executor.scan_some(
            &sample,
            (&self.plan, keys),
            &mut Workers::new(|| ()),
            visit,
            |_, it| {
                it.iter().for_each(|more| (counted, all) = (counted + more.0, all + more.1));
                Ok(())
            },
        )?;
        Ok((counted + 1) as f64 / (all + 1) as f64)
    }

    pub(super) fn count_leaders(
        &self,
        executor: &Executor<'_>,
        keys: &Keys<'_>,
        operand: &Operand,
    ) -> Result<Tally> {
        let mut rankers = Workers::new(|| Ranker { all: self.worker(&[]), events: Vec::new() });
        let visit = |ranker: &mut _, chunk: &Chunk<'_>| self.rank(ranker, chunk);
        executor.scan((&self.plan, keys), &mut rankers, visit, |_, ()| Ok(()))?;
        let Ranker { all, events } = rankers.merged();
        let total = all.finish((executor, keys), 0)?.total;

        let winners = self.winners(keys, &events)?;
        let texts = winners.iter().filter_map(|value| match value {
            GroupValue::Text(text) => Some(Literal::Text(text.clone())),
            _ => None,
        });
        let test = |test| Expr::Test(operand.clone(), test);
        let mut any = vec![test(Test::one_of(texts.collect()))];
        any.extend(
            winners.contains(&GroupValue::Missing).then(|| Expr::Not(test(Test::Present).into())),
        );
        let mut plan = self.plan.clone();
        let theirs = plan.select_tree(self.counted, &Expr::Or(any))?;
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
