//! A sheet whose cells belong to named groups, which merges across shards and machines.

use serde::{Deserialize, Serialize};

use super::accumulate::Accumulator;
use super::estimate::contenders;
use super::histogram::Naming;
use super::lists::Lists;
use super::ranks::Ranks;
use super::{Formula, Layout, MANY_VALUES, Program, Sheet, Window};
use crate::kernels::{Bits, map, pick};
use crate::query::aggregate::{Contest, Grouped, Groups, Merge};
use crate::query::executor::{Executor, Workers};
use crate::query::scan::{Chunk, Keys, Plan};
use crate::{Cell, Control, Result, parallel};

/// About what ranking takes for each group.
const BYTES_PER_STANDING: usize = 96;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub groups: Grouped<Cells>,
    /// It also has the cells of the groups that were left off.
    pub sheet: Sheet,
}

/// The cells of one group.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Cells(pub Vec<u32>);

impl Merge for Cells {
    fn merge(&mut self, other: Cells) {
        self.0.extend(other.0);
    }
}

impl Merge for Tally {
    fn merge(&mut self, other: Tally) {
        let first = self.sheet.cells as u32;
        self.groups.merge(other.groups.map(|Cells(cells)| Cells(map(cells, |it| first + it))));
        self.sheet.append(other.sheet);
    }
}

/// How a kind of query chooses its `top` groups.
pub(crate) trait Ranking {
    /// Whether a cell gives its group a place in the answer.
    fn counts(&self, sheet: &Sheet, cell: u32) -> bool;

    /// The figure by which the group with these cells is ranked. The window is empty.
    fn standing(&self, window: &mut Window<'_>, cells: &[u32]) -> Result<Cell>;

    /// What gives that figure for all of a group's cells at once, if anything does.
    fn formula(&self) -> Option<&Formula>;

    /// Its contest, if every group has a place once some measure reads one of its events.
    fn contest<'c>(&'c self, executor: &Executor<'c>) -> Result<Option<Contest<'c>>>;

    /// For each of some groups, a number above 0 that orders them as their standings do.
    fn sizes<'c>(
        &self,
        window: &mut Window<'_>,
        groups: impl ExactSizeIterator<Item = &'c [u32]>,
        control: &Control,
    ) -> Result<Vec<u64>> {
        let held = control.reservation();
        held.grow((groups.len() * BYTES_PER_STANDING) as u64, MANY_VALUES)?;
        let standings = groups.map(|cells| self.standing(window, cells));
        let standings = standings.collect::<Result<Vec<_>>>()?;
        let count = |it: &Cell| if let Cell::Count(count) = it { Some(count + 1) } else { None };
        if let Some(counts) = standings.iter().map(count).collect() {
            return Ok(counts);
        }
        let texts = Vec::from_iter(standings.iter().filter_map(Formula::text));
        let mut ranks = Ranks::of_texts(&texts, control)?.of_codes.into_iter();
        let rank = |standing: &Cell| (*standing != Cell::Null).then(|| ranks.next())?;
        Ok(standings.iter().map(rank).map(|rank| rank.map_or(1, |it| u64::from(it) + 2)).collect())
    }

    /// Gives each of some named groups its size.
    fn sized(
        &self,
        window: &mut Window<'_>,
        groups: Grouped<Cells>,
        control: &Control,
    ) -> Result<Grouped<(u64, Cells)>> {
        let cells = groups.groups.iter().map(|(_, cells)| &cells.0[..]);
        let mut sizes = self.sizes(window, cells, control)?.into_iter();
        Ok(groups.map(|cells| (sizes.next().unwrap_or(0), cells)))
    }
}

impl Program {
    /// Scans the executor's shards. It names only the `top` groups, if it can tell which they are.
    pub fn tally(
        &self,
        (executor, plan): (&Executor<'_>, &Plan),
        ranking: &impl Ranking,
        top: usize,
    ) -> Result<Tally> {
        let keys = &executor.keys(plan);
        let leaders = match ranking.contest(executor)?.zip(ranking.formula()) {
            Some(contest) => self.leaders(executor, (plan, keys), contest)?,
            None => None,
        };
        let plan = leaders.as_ref().map_or(plan, |it| &it.plan);
        let mut workers = Workers::new(|| match &leaders {
            Some(leaders) => Accumulator::of_leaders(self, leaders.rows),
            None => Accumulator::new(self),
        });
        let visit = |worker: &mut Accumulator<'_>, chunk: &Chunk<'_>| worker.add(chunk);
        executor.scan((plan, keys), &mut workers, visit, |_, ()| Ok(()))?;

        let (mut groups, mut owners, mut sheet) =
            (None::<Groups<'_>>, Vec::new(), Sheet::default());
        let others = Vec::from_iter(workers.iter_mut().filter_map(Accumulator::take_others));
        let finish = |worker| self.with_owners(worker, keys);
        for (own, of_cells, more) in parallel::map_from_here(workers.into_vec(), finish) {
            executor.control.check()?;
            match &mut groups {
                Some(groups) => owners.extend(pick(&groups.absorb(own), &of_cells)),
                None => (groups, owners) = (Some(own), of_cells),
            }
            sheet.append(more);
        }
        others.into_iter().for_each(|more| sheet.append(more));
        let will_merge = !executor.is_whole();
        sheet.name_values(self, Naming { plan, keys, memory: &executor.memory, will_merge })?;
        let Some(groups) = groups.filter(|groups| !groups.keys.is_empty()) else {
            return Ok(Tally { groups: Grouped::default(), sheet });
        };

        let cells = Lists::of_positions(&owners, groups.len());
        let has_place =
            |&group: &u32| cells.get(group).iter().any(|&it| ranking.counts(&sheet, it));
        let mut sizes = map(0..groups.len() as u32, |group| u64::from(has_place(&group)));
        let mut placed = Bits::of(&sizes, |size| size > 0).to_vec();
        let all = leaders.as_ref().and_then(|it| it.groups);
        let passed_over = all.map_or(0, |all| all.saturating_sub(placed.len()));
        if !will_merge && (1..placed.len()).contains(&top) {
            if let Some(formula) = ranking.formula().map(Formula::without_means).transpose()? {
                let of = |it| {
                    sheet.estimates(formula.readings()[it], (&placed, &cells), executor.control)
                };
                if let Some(estimates) = formula.estimates(placed.len(), &of)? {
                    placed = contenders(&estimates, top).select(&placed);
                }
            }
            let window = &mut Window::new(self, &sheet, executor.control)?;
            let cells = placed.iter().map(|&group| cells.get(group));
            let standings = ranking.sizes(window, cells, executor.control)?;
            placed.iter().zip(standings).for_each(|(&group, size)| sizes[group as usize] += size);
        }
        let mut named = groups.largest((executor, keys), &sizes, top)?;
        named.left_off += passed_over as u64;
        Ok(Tally { groups: named.map(|group| Cells(cells.get(group).to_vec())), sheet })
    }

    /// A thread's groups, which leave out the period of a series, the group of each cell, and its
    /// sheet.
    fn with_owners<'p>(
        &self,
        worker: Accumulator<'p>,
        keys: &Keys<'_>,
    ) -> (Groups<'p>, Vec<u32>, Sheet) {
        let (mut groups, mut sheet) = worker.finish();
        let is_series = matches!(self.layout, Layout::Series { .. });
        let Some((period, cells)) = is_series.then(|| groups.pop_level()).flatten() else {
            return (groups, Vec::from_iter(0..sheet.cells as u32), sheet);
        };
        // A cell may have been set aside for the ordinal 0, which no period has.
        sheet.periods = map(&cells.seconds, |&ordinal| keys.period_start(period, ordinal.max(1)));
        (groups, cells.firsts, sheet)
    }
}
