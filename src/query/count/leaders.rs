//! Ranking a count's groups by their events, before anything else is counted.

use super::combinations::Combinations;
use super::{CountEvaluator, Tally, Totals, Worker};
use crate::kernels::{Bits, accelerated, greatest};
use crate::query::aggregate::{
    Contest, MAX_TIES, Merge, NAMED_AT_ONCE, Place, VALUES_PER_WINNER, first,
};
use crate::query::executor::{Executor, HeapSize, Workers};
use crate::query::scan::{Batch, Chunk, GroupValue, Keys};
use crate::{Error, Result, sort};

/// See [`Contest::pays`]. Several keys cost more to rank than one, and sums make each group dearer.
const VALUES_PER_EVENT: f64 = 8.0;
const VALUES_PER_EVENT_OF_SEVERAL: f64 = 1.0;
const VALUES_PER_EVENT_OF_SEVERAL_WITH_SUMS: f64 = 3.0;

struct Ranker<'k, S> {
    /// It has no groups.
    all: Worker<'k>,
    standings: S,
}

impl<S: HeapSize> HeapSize for Ranker<'_, S> {
    fn heap_bytes(&self) -> usize {
        self.standings.heap_bytes()
    }
}

impl CountEvaluator<'_> {
    /// The tally, if it pays to find the leaders first.
    pub(super) fn count_leaders(
        &self,
        (executor, keys): (&Executor<'_>, &Keys<'_>),
        contest: Contest<'_>,
    ) -> Result<Option<Tally>> {
        let values_per_event = match contest.place {
            Place::Alone => VALUES_PER_EVENT,
            // The groups may then be many for each of the column's values, and no few values have
            // the top.
            _ if self.by.iter().any(|&key| self.plan.reads_user_or_time(key)) => return Ok(None),
            _ if self.summed.is_empty() => VALUES_PER_EVENT_OF_SEVERAL,
            _ => VALUES_PER_EVENT_OF_SEVERAL_WITH_SUMS,
        };
        if !contest.pays(executor, (&self.plan, keys), self.counted, values_per_event)? {
            return Ok(None);
        }
        let (total, winners, all) = match contest.settled() {
            Some(winners) => {
                (self.count(executor, (&self.plan, keys), self.counted, &[])?.total, winners, None)
            }
            None => {
                let (total, events, all) = match self.standings((&executor.apart(), keys), contest)
                {
                    // Cells for just the groups that have events may still fit.
                    Err(Error::Memory { .. }) => return Ok(None),
                    standings => standings?,
                };
                let Some(winners) = winners(keys, contest, &events)? else { return Ok(None) };
                (total, winners, Some(all))
            }
        };
        let mut plan = self.plan.clone();
        let theirs = contest.select(&mut plan, self.counted, &winners)?;
        plan.anchor = Some(theirs);

        let mut groups = self.count(executor, (&plan, keys), theirs, &self.by)?.groups;
        groups.left_off = all.map_or(0, |all| all.saturating_sub(groups.groups.len())) as u64;
        Ok(Some(Tally { total, groups }))
    }

    /// The totals, the events of the largest group that each ordinal of the contest's key has, and
    /// how many groups there are. The counts of events saturate.
    fn standings(
        &self,
        scan: (&Executor<'_>, &Keys<'_>),
        contest: Contest<'_>,
    ) -> Result<(Totals, Vec<u32>, usize)> {
        if contest.place != Place::Alone {
            let others = Vec::from_iter(self.by.iter().copied().filter(|&it| it != contest.key));
            let new = || Combinations::new(contest.key, &others);
            let (total, mut each) = self.rank(scan, new, Combinations::add)?;
            let (events, groups) = each.remove(0).finish(each, scan.0.control)?;
            return Ok((total, events, groups));
        }
        let add = |events: &mut Vec<u32>, batch: &Batch<'_>, rows: &Bits| {
            let ordinals = batch.ordinals_of(contest.key, &batch.present(contest.key, rows)?)?;
            let events = first(events, greatest(&ordinals).unwrap_or(0) as usize + 1);
            events[0] = events[0].saturating_add((rows.count() - ordinals.len()) as u32);
            for ordinal in ordinals {
                events[ordinal as usize] = events[ordinal as usize].saturating_add(1);
            }
            Ok(())
        };
        let (total, mut each) = self.rank(scan, Vec::new, add)?;
        let mut events = each.remove(0);
        for more in each {
            let pairs = first(&mut events, more.len()).iter_mut().zip(&more);
            accelerated!(|_| pairs.for_each(|(own, more)| *own = own.saturating_add(*more)));
        }
        let groups = Bits::of(&events, |events| events > 0).count();
        Ok((total, events, groups))
    }

    /// The totals, and each thread's standings, to which it `add`s the counted rows.
    fn rank<S: HeapSize + Send>(
        &self,
        (executor, keys): (&Executor<'_>, &Keys<'_>),
        new: impl Fn() -> S,
        add: impl Fn(&mut S, &Batch<'_>, &Bits) -> Result<()> + Sync,
    ) -> Result<(Totals, Vec<S>)> {
        let mut rankers = Workers::new(|| Ranker { all: self.worker(&[]), standings: new() });
        let visit = |Ranker { all, standings }: &mut Ranker<'_, S>, chunk: &Chunk<'_>| {
            self.visit(all, chunk, self.counted)?;
            let batches = chunk.unordered_batches();
            batches.iter().try_for_each(|it| add(standings, it, it.selection(self.counted)?))
        };
        executor.scan((&self.plan, keys), &mut rankers, visit, |_, ()| Ok(()))?;
        let (mut total, mut each) = (self.worker(&[]), Vec::new());
        for Ranker { all, standings } in rankers.into_vec() {
            total.merge(all);
            each.push(standings);
        }
        Ok((total.finish((executor, keys), 0)?.total, each))
    }
}

/// The values whose groups may be among the `top`, given the `events` of the largest of each. It
/// gives up if too many tie.
fn winners(
    keys: &Keys<'_>,
    contest: Contest<'_>,
    events: &[u32],
) -> Result<Option<Vec<GroupValue>>> {
    let top = contest.top;
    // The greatest of each block soon shows a count that few values reach.
    let mut counts = Vec::from_iter(events.chunks(VALUES_PER_WINNER).filter_map(greatest));
    let floor = nth_greatest(&mut counts, top);
    let least = nth_greatest(&mut Bits::of(events, |it| it >= floor).compress(events), top);
    let name = |ordinals: &[u32]| keys.values(contest.key, ordinals);
    let mut winners = name(&Bits::of(events, |it| it > least).to_vec())?;
    let last = Bits::of(events, |it| it == least).to_vec();
    // Ties go by the name of the first key. Counts that overflowed may not be ties.
    let breaks_ties = contest.place != Place::Later && least < u32::MAX;
    if !breaks_ties && last.len() > MAX_TIES {
        return Ok(None);
    }
    let (mut tied, places) = (Vec::new(), top - winners.len());
    // Nearly all may tie, as when they are ids.
    for ordinals in last.chunks(places.max(NAMED_AT_ONCE)) {
        keys.control.check()?;
        tied.append(&mut name(ordinals)?);
        if breaks_ties && tied.len() > places {
            sort::keep_least(&mut tied, places, |it| it.prefix().into(), Ord::cmp);
        }
    }
    winners.append(&mut tied);
    Ok(Some(winners))
}

/// Counting from 1. It is at least 1, as it is if there are fewer.
fn nth_greatest(counts: &mut [u32], n: usize) -> u32 {
    if counts.len() < n {
        1
    } else {
        1.max(*counts.select_nth_unstable_by(n - 1, |a, b| b.cmp(a)).1)
    }
}
