//! Finding the groups that may be among the `top`, with no cell for any group.

use super::formula::contenders;
use super::{Formula, Pass, Program, Reading, Term};
use crate::Result;
use crate::expr::Statistic;
use crate::kernels::{Bits, LOOKAHEAD, RankedBits, Stretches, greatest, map, pick, prefetch};
use crate::query::aggregate::{Contest, Distinct, Merge, Runs, Visits, first};
use crate::query::executor::{Executor, HeapSize, Workers};
use crate::query::scan::{Batch, Chunk, KeyId, Keys, Plan, Selection};
use crate::sum::{Amount, Sum};

/// See [`Contest::pays`].
const VALUES_PER_EVENT: f64 = 2.0;

/// If more groups than this tie for the last place, a condition that names them costs too much.
const MAX_TIES: usize = 1 << 12;

pub(super) struct Leaders {
    pub plan: Plan,
    /// Their events.
    pub rows: Selection,
    /// How many groups there are in all.
    pub groups: usize,
}

/// One thread's figures for each ordinal of the key.
struct Ranker {
    /// Whether it has an event that some measure reads.
    is_met: Vec<bool>,
    /// One for each reading that the estimates need.
    sides: Vec<Side>,
}

struct Side {
    reading: Reading,
    /// In [units](Sum::units). It is `None` once one does not fit.
    totals: Option<Vec<i128>>,
    users: Distinct,
}

impl HeapSize for Ranker {
    fn heap_bytes(&self) -> usize {
        let bytes =
            |it: &Side| it.totals.as_ref().map_or(0, Vec::heap_bytes) + it.users.heap_bytes();
        self.is_met.heap_bytes() + self.sides.iter().map(bytes).sum::<usize>()
    }
}

impl Merge for Ranker {
    fn merge(&mut self, other: Ranker) {
        let is_met = first(&mut self.is_met, other.is_met.len());
        is_met.iter_mut().zip(other.is_met).for_each(|(own, more)| *own |= more);
        let all = Vec::from_iter(0..is_met.len() as u32);
        for (own, more) in self.sides.iter_mut().zip(other.sides) {
            own.users.absorb(&all[..more.users.len()], more.users);
            match more.totals {
                Some(totals) => own.add(&all[..totals.len()], totals.into_iter().map(Some)),
                None => own.totals = None,
            }
        }
    }
}

impl Side {
    /// Adds each of `units` to the total of the ordinal at its position.
    #[inline]
    fn add(&mut self, ordinals: &[u32], units: impl Iterator<Item = Option<i128>>) {
        self.totals = self.totals.take().and_then(|mut all| {
            let totals = first(&mut all, greatest(ordinals).map_or(0, |it| it as usize + 1));
            for (position, (&ordinal, units)) in ordinals.iter().zip(units).enumerate() {
                ordinals.get(position + LOOKAHEAD).inspect(|&&it| prefetch(totals, it as usize));
                totals[ordinal as usize] = totals[ordinal as usize].checked_add(units?)?;
            }
            Some(all)
        });
    }

    /// For some `rows`, whose runs have ordinals for groups.
    fn add_rows(
        &mut self,
        term: Term,
        (batch, rows, runs): (&Batch<'_>, &Bits, &Runs),
    ) -> Result<()> {
        let Term::Sum(value) = term else {
            let lengths = rows.counts_from(&runs.starts).into_iter();
            self.add(&runs.groups, lengths.map(|it| Some(i128::from(it) * Sum::UNITS_OF_ONE)));
            return Ok(());
        };
        let (listed, is_sum) =
            (batch.present(value, rows)?.to_vec(), self.reading.statistic == Statistic::Sum);
        let units = |amount: &Amount| match amount {
            Amount::NotNumber => Some(0),
            number if is_sum => number.units(),
            _ => Some(Sum::UNITS_OF_ONE),
        };
        self.add(&runs.groups_of(&listed), batch.amounts(value, &listed)?.into_iter().map(units));
        Ok(())
    }

    /// A side has either totals or users.
    fn totals_of(&self, ordinals: &[u32]) -> Option<Vec<i128>> {
        let totals = self.totals.as_ref()?;
        let users = |ordinal: u32| i128::from(self.users.count(ordinal)) * Sum::UNITS_OF_ONE;
        Some(map(ordinals, |&it| totals.get(it as usize).copied().unwrap_or_else(|| users(it))))
    }
}

impl Program {
    /// The groups that `formula` may put among the `top`, if it pays to find them first. Each group
    /// that has an event of some pass must have a place in the answer.
    pub(super) fn leaders(
        &self,
        executor: &Executor<'_>,
        (plan, keys): (&Plan, &Keys<'_>),
        (contest, formula): (Contest<'_>, &Formula),
    ) -> Result<Option<Leaders>> {
        let can_add = |reading: &Reading| {
            matches!(reading.statistic, Statistic::Count | Statistic::Sum | Statistic::Users)
        };
        let read = plan.anchor.unwrap_or(Selection::ALL);
        let Some(sides) = formula.sides().filter(|sides| sides.iter().all(can_add)) else {
            return Ok(None);
        };
        if !contest.pays(executor, (plan, keys), read, VALUES_PER_EVENT)? {
            return Ok(None);
        }
        let side =
            |&reading| Side { reading, totals: Some(Vec::new()), users: Distinct::default() };
        let mut rankers =
            Workers::new(|| Ranker { is_met: Vec::new(), sides: sides.iter().map(side).collect() });
        let visit = |ranker: &mut Ranker, chunk: &Chunk<'_>| {
            let mut passes = self.passes.iter().enumerate().filter(|(_, pass)| !pass.is_total);
            passes.try_for_each(|pass| self.rank(ranker, (chunk, contest.key), pass))
        };
        executor.scan((plan, keys), &mut rankers, visit, |_, ()| Ok(()))?;

        let Ranker { is_met, sides } = rankers.merged();
        let met = Bits::of(&is_met, |it| it).to_vec();
        let totals = sides.iter().map(|side| side.totals_of(&met)).collect::<Option<Vec<_>>>();
        let Some(totals) = totals.filter(|_| met.len() > contest.top) else { return Ok(None) };
        let ordinals = pick(&met, &contenders(&totals, contest.top).to_vec());
        if ordinals.len() > contest.top + MAX_TIES {
            return Ok(None);
        }
        let mut plan = plan.clone();
        let rows = contest.select(&mut plan, read, &keys.values(contest.key, &ordinals)?)?;
        Ok(Some(Leaders { plan, rows, groups: met.len() }))
    }

    fn rank(
        &self,
        Ranker { is_met, sides }: &mut Ranker,
        (chunk, key): (&Chunk<'_>, KeyId),
        (number, pass): (usize, &Pass),
    ) -> Result<()> {
        let is_own = |side: &&mut Side| self.terms[side.reading.term].0 == number;
        let (mut of_users, mut of_rows): (Vec<_>, Vec<_>) = sides
            .iter_mut()
            .filter(is_own)
            .partition(|it| it.reading.statistic == Statistic::Users);
        let mut visits = Vec::new();
        for batch in &chunk.unordered_batches() {
            let rows = batch.selection(pass.rows)?;
            if rows.is_empty() {
                continue;
            }
            let starts = Stretches { joined: &batch.unchanged(&[key], rows)?.rows }.firsts(rows);
            let first_rows = starts.to_vec();
            let groups = batch.ordinals_of_listed(key, &starts, &first_rows)?;
            let is_met = first(is_met, greatest(&groups).map_or(0, |it| it as usize + 1));
            groups.iter().for_each(|&ordinal| is_met[ordinal as usize] = true);
            let runs =
                Runs { starts: RankedBits::new(starts), first_rows, groups, are_distinct: false };
            for side in &mut of_rows {
                side.add_rows(self.terms[side.reading.term].1, (batch, rows, &runs))?;
            }
            if !of_users.is_empty() {
                visits
                    .push(Visits { users: batch.users_of(&runs.first_rows), groups: runs.groups });
            }
        }
        of_users.iter_mut().for_each(|side| side.users.add(is_met.len(), &visits));
        Ok(())
    }
}
