//! Finding the groups that may be among the `top`, with no cell for any group.

use super::estimate::{Estimate, contenders};
use super::{Counted, Formula, Pass, Program, Reading, Term};
use crate::expr::Statistic;
use crate::kernels::{Bits, RankedBits, Stretches, greatest, map};
use crate::query::aggregate::{
    Contest, Distinct, MAX_TIES, Merge, Place, Runs, Visits, first, merge_at, update_at,
};
use crate::query::executor::{Executor, HeapSize, Workers};
use crate::query::scan::{Batch, Chunk, GroupValue, KeyId, Keys, Plan, Selection};
use crate::sum::{Amount, Sum};
use crate::{Error, Result};

/// See [`Contest::pays`].
const VALUES_PER_EVENT: f64 = 2.0;

pub(super) struct Leaders {
    pub plan: Plan,
    /// Their events.
    pub rows: Selection,
    /// How many groups there are in all, if they were ranked.
    pub groups: Option<usize>,
}

/// One thread's figures for each ordinal of the key.
struct Ranker {
    /// Whether it has an event that some measure reads.
    is_met: Vec<bool>,
    /// One for each reading that the estimates need.
    sides: Vec<(Reading, Side)>,
}

enum Side {
    /// In [units](Sum::units).
    Totals(Vec<i128>),
    Events(Vec<u64>),
    Users(Distinct),
    /// Roughly the greatest number or, for `min`, the greatest of their negations.
    Extremes(Vec<Greatest>),
    /// Some total does not fit.
    Unfit,
}

#[derive(Clone, Copy)]
struct Greatest(f64);

impl Default for Greatest {
    fn default() -> Greatest {
        Greatest(f64::NEG_INFINITY)
    }
}

impl Merge for Greatest {
    #[inline]
    fn merge(&mut self, other: Greatest) {
        self.0 = self.0.max(other.0);
    }
}

impl HeapSize for Ranker {
    fn heap_bytes(&self) -> usize {
        let bytes = |(_, side): &(Reading, Side)| match side {
            Side::Totals(totals) => totals.heap_bytes(),
            Side::Events(events) => events.heap_bytes(),
            Side::Users(users) => users.heap_bytes(),
            Side::Extremes(extremes) => extremes.heap_bytes(),
            Side::Unfit => 0,
        };
        self.is_met.heap_bytes() + self.sides.iter().map(bytes).sum::<usize>()
    }
}

impl Merge for Ranker {
    fn merge(&mut self, other: Ranker) {
        let is_met = first(&mut self.is_met, other.is_met.len());
        is_met.iter_mut().zip(other.is_met).for_each(|(own, more)| *own |= more);
        let all = Vec::from_iter(0..is_met.len() as u32);
        for ((_, own), (_, more)) in self.sides.iter_mut().zip(other.sides) {
            match (own, more) {
                (Side::Users(own), Side::Users(more)) => own.absorb(&all, more),
                (Side::Events(own), Side::Events(more)) => merge_at(own, &all[..more.len()], more),
                (Side::Extremes(own), Side::Extremes(more)) => {
                    merge_at(own, &all[..more.len()], more)
                }
                (own, Side::Totals(more)) => own.add(&all, more.into_iter().map(Some)),
                (own, _) => *own = Side::Unfit,
            }
        }
    }
}

impl Side {
    /// Adds each of `units` to the total of the ordinal at its position.
    #[inline]
    fn add(&mut self, ordinals: &[u32], units: impl Iterator<Item = Option<i128>>) {
        let Side::Totals(totals) = self else { return };
        let mut is_unfit = false;
        update_at(totals, ordinals, units, |total, units| {
            match units.and_then(|units| total.checked_add(units)) {
                Some(sum) => *total = sum,
                None => is_unfit = true,
            }
        });
        if is_unfit {
            *self = Side::Unfit;
        }
    }

    /// For some `rows`, whose runs have ordinals for groups. Users are added apart.
    fn add_rows(
        &mut self,
        (term, statistic): (Term, Statistic),
        (batch, rows, runs): (&Batch<'_>, &Bits, &Runs),
    ) -> Result<()> {
        if let Term::Sum(value) = term {
            let units = |amount: &Amount| match amount {
                Amount::NotNumber => Some(0),
                number if statistic == Statistic::Sum => number.units(),
                _ => Some(Sum::UNITS_OF_ONE),
            };
            let listed = batch.present(value, rows)?.to_vec();
            self.add(&runs.groups_of(&listed), batch.amounts(value, &listed)?.iter().map(units));
        } else if let (Some(value), Side::Extremes(extremes)) = (term.key(), &mut *self) {
            let listed = batch.present(value, rows)?.to_vec();
            let (amounts, mut is_unfit) = (batch.amounts(value, &listed)?, false);
            let each = amounts.iter().map(|amount| match amount.rough() {
                Some(number) => Greatest(number * sign_of(statistic)),
                None => {
                    is_unfit |= amount.is_number();
                    Greatest::default()
                }
            });
            merge_at(extremes, &runs.groups_of(&listed), each);
            if is_unfit {
                *self = Side::Unfit;
            }
        } else if let Side::Events(events) = self {
            merge_at(
                events,
                &runs.groups,
                rows.counts_from(&runs.starts).into_iter().map(u64::from),
            );
        }
        Ok(())
    }

    fn estimates(&self, statistic: Statistic, ordinals: &[u32]) -> Option<Vec<Estimate>> {
        fn at<T: Copy + Default>(all: &[T], ordinal: u32) -> T {
            all.get(ordinal as usize).copied().unwrap_or_default()
        }
        Some(match self {
            Side::Totals(all) => map(ordinals, |&it| Estimate::of_units(at(all, it))),
            Side::Events(all) => map(ordinals, |&it| Estimate::near(at(all, it) as f64)),
            Side::Users(all) => map(ordinals, |&it| Estimate::near(all.count(it) as f64)),
            Side::Extremes(all) => map(ordinals, |&it| match at(all, it) {
                Greatest(f64::NEG_INFINITY) => Estimate::NULL,
                Greatest(number) => Estimate::near(number * sign_of(statistic)),
            }),
            Side::Unfit => return None,
        })
    }
}

fn sign_of(statistic: Statistic) -> f64 {
    if statistic == Statistic::Min { -1.0 } else { 1.0 }
}

impl Program {
    /// An empty side for a reading, if groups can be ranked by it.
    fn side(&self, reading: Reading) -> Option<Side> {
        match (self.terms[reading.term].1, reading.statistic) {
            (Term::Events, _) => Some(Side::Events(Vec::new())),
            (_, Statistic::Count | Statistic::Sum) => Some(Side::Totals(Vec::new())),
            (_, Statistic::Users) => Some(Side::Users(Distinct::default())),
            (_, Statistic::Min | Statistic::Max) => Some(Side::Extremes(Vec::new())),
            _ => None,
        }
    }

    /// The groups that `formula` may put among the `top`, if it pays to find them first. Each group
    /// that has an event of some pass must have a place in the answer.
    pub(super) fn leaders(
        &self,
        executor: &Executor<'_>,
        (plan, keys): (&Plan, &Keys<'_>),
        (contest, formula): (Contest<'_>, &Formula),
    ) -> Result<Option<Leaders>> {
        let read = plan.anchor.unwrap_or(Selection::ALL);
        let formula = formula.without_means()?;
        let of_no_group =
            |position| Ok(self.side(formula.readings()[position]).map(|_| Vec::new()));
        let can_rank =
            contest.place == Place::Alone && formula.estimates(0, &of_no_group)?.is_some();
        let pays = || contest.pays(executor, (plan, keys), read, VALUES_PER_EVENT);
        let (values, groups) = match contest.settled() {
            Some(values) if pays()? => (values, None),
            None if can_rank && pays()? => {
                match self.contenders(executor, (plan, keys), (contest, &formula))? {
                    Some((values, groups)) => (values, Some(groups)),
                    None => return Ok(None),
                }
            }
            _ => return Ok(None),
        };
        let mut plan = plan.clone();
        let rows = contest.select(&mut plan, read, &values)?;
        Ok(Some(Leaders { plan, rows, groups }))
    }

    /// Their values, by estimates of a `formula` that has no mean, and how many groups there are in all.
    fn contenders(
        &self,
        executor: &Executor<'_>,
        (plan, keys): (&Plan, &Keys<'_>),
        (contest, formula): (Contest<'_>, &Formula),
    ) -> Result<Option<(Vec<GroupValue>, usize)>> {
        let sides =
            || formula.readings().iter().filter_map(|&it| Some((it, self.side(it)?))).collect();
        let mut rankers = Workers::new(|| Ranker { is_met: Vec::new(), sides: sides() });
        let visit = |ranker: &mut Ranker, chunk: &Chunk<'_>| {
            let batches = chunk.unordered_batches();
            let mut passes = self
                .passes
                .iter()
                .enumerate()
                .filter(|(_, pass)| pass.counted != Counted::InFirstCell);
            passes.try_for_each(|pass| self.rank(ranker, (&batches, contest.key), pass))
        };
        let executor = executor.apart();
        match executor.scan((plan, keys), &mut rankers, visit, |_, ()| Ok(())) {
            // Cells for just the groups that have events may still fit.
            Err(Error::Memory { .. }) => return Ok(None),
            scanned => scanned?,
        }

        let Ranker { is_met, sides } = rankers.merged();
        let met = Bits::of(&is_met, |it| it).to_vec();
        let of =
            |position: usize| Ok(sides[position].1.estimates(sides[position].0.statistic, &met));
        let estimates = formula.estimates(met.len(), &of)?.filter(|_| met.len() > contest.top);
        let Some(estimates) = estimates else { return Ok(None) };
        let ordinals = contenders(&estimates, contest.top).select(&met);
        if ordinals.len() > contest.top + MAX_TIES {
            return Ok(None);
        }
        Ok(Some((keys.values(contest.key, &ordinals)?, met.len())))
    }

    fn rank(
        &self,
        Ranker { is_met, sides }: &mut Ranker,
        (batches, key): (&[Batch<'_>], KeyId),
        (number, pass): (usize, &Pass),
    ) -> Result<()> {
        let mut own =
            Vec::from_iter(sides.iter_mut().filter(|(it, _)| self.terms[it.term].0 == number));
        let counts_users = own.iter().any(|(_, side)| matches!(side, Side::Users(_)));
        let mut visits = Vec::new();
        for batch in batches {
            batch.check()?;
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
            for (reading, side) in &mut own {
                side.add_rows(
                    (self.terms[reading.term].1, reading.statistic),
                    (batch, rows, &runs),
                )?;
            }
            if counts_users {
                visits
                    .push(Visits { users: batch.users_of(&runs.first_rows), groups: runs.groups });
            }
        }
        for (_, side) in own {
            if let Side::Users(users) = side {
                users.add(is_met.len(), &visits);
            }
        }
        Ok(())
    }
}
