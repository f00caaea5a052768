//! Finding the groups that may be among the `top`, with no cell for any group.

use super::extremes::Records;
use super::formula::contenders;
use super::{Formula, Pass, Program, Reading, Term};
use crate::expr::Statistic;
use crate::kernels::{Bits, LOOKAHEAD, RankedBits, Stretches, greatest, map, prefetch};
use crate::query::aggregate::{Contest, Distinct, MAX_TIES, Merge, Place, Runs, Visits, first};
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
    Users(Distinct),
    Extremes(Vec<Records>),
    /// Some total does not fit.
    Unfit,
}

impl HeapSize for Ranker {
    fn heap_bytes(&self) -> usize {
        let bytes = |(_, side): &(Reading, Side)| match side {
            Side::Totals(totals) => totals.heap_bytes(),
            Side::Users(users) => users.heap_bytes(),
            Side::Extremes(records) => records.heap_bytes(),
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
                (Side::Extremes(own), Side::Extremes(more)) => {
                    for (own, more) in first(own, more.len()).iter_mut().zip(more) {
                        more.iter().for_each(|units| own.extend_to(units));
                    }
                }
                (own, Side::Totals(more)) => own.add(&all, more.into_iter().map(Some)),
                (own, _) => *own = Side::Unfit,
            }
        }
    }
}

impl Side {
    fn new(reading: Reading) -> Option<Side> {
        match reading.statistic {
            Statistic::Count | Statistic::Sum => Some(Side::Totals(Vec::new())),
            Statistic::Users => Some(Side::Users(Distinct::default())),
            Statistic::Min | Statistic::Max => Some(Side::Extremes(Vec::new())),
            _ => None,
        }
    }

    /// Adds each of `units` to the total of the ordinal at its position.
    #[inline]
    fn add(&mut self, ordinals: &[u32], units: impl Iterator<Item = Option<i128>>) {
        let Side::Totals(totals) = self else { return };
        let totals = first(totals, greatest(ordinals).map_or(0, |it| it as usize + 1));
        for (position, (&ordinal, units)) in ordinals.iter().zip(units).enumerate() {
            ordinals.get(position + LOOKAHEAD).inspect(|&&it| prefetch(totals, it as usize));
            match units.and_then(|units| totals[ordinal as usize].checked_add(units)) {
                Some(total) => totals[ordinal as usize] = total,
                None => return *self = Side::Unfit,
            }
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
        } else if let (Some(value), Side::Extremes(records)) = (term.key(), &mut *self) {
            let listed = batch.present(value, rows)?.to_vec();
            let (ordinals, amounts) = (runs.groups_of(&listed), batch.amounts(value, &listed)?);
            let records = first(records, greatest(&ordinals).map_or(0, |it| it as usize + 1));
            let mut is_unfit = false;
            Records::extend_each(records, (&ordinals, &amounts), |_, it| {
                is_unfit |= it.is_number()
            });
            if is_unfit {
                *self = Side::Unfit;
            }
        } else if term == Term::Events {
            let lengths = rows.counts_from(&runs.starts).into_iter();
            self.add(&runs.groups, lengths.map(|it| Some(i128::from(it) * Sum::UNITS_OF_ONE)));
        }
        Ok(())
    }

    fn totals_of(&self, statistic: Statistic, ordinals: &[u32]) -> Option<Vec<i128>> {
        Some(match self {
            Side::Totals(all) => map(ordinals, |&it| all.get(it as usize).copied().unwrap_or(0)),
            Side::Users(all) => map(ordinals, |&it| i128::from(all.count(it)) * Sum::UNITS_OF_ONE),
            // A group with no number comes last.
            Side::Extremes(all) => map(ordinals, |&it| {
                let mut ends = all.get(it as usize).into_iter().flat_map(|it| it.iter());
                if statistic == Statistic::Min { ends.next() } else { ends.last() }
                    .unwrap_or(i128::MIN)
            }),
            Side::Unfit => return None,
        })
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
        let read = plan.anchor.unwrap_or(Selection::ALL);
        // An extreme may be missing, which a quotient of totals cannot say.
        let is_total =
            |it: &Reading| matches!(Side::new(*it), Some(Side::Totals(_) | Side::Users(_)));
        let readings = formula.sides().filter(|all| match all[..] {
            [only] => Side::new(only).is_some(),
            _ => all.iter().all(is_total),
        });
        let pays = || contest.pays(executor, (plan, keys), read, VALUES_PER_EVENT);
        let (values, groups) = match (contest.settled(), readings) {
            (Some(values), _) if pays()? => (values, None),
            (None, Some(readings)) if contest.place == Place::Alone && pays()? => {
                match self.contenders(executor, (plan, keys), (contest, &readings))? {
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

    /// Their values, by the totals of some `readings`, and how many groups there are in all.
    fn contenders(
        &self,
        executor: &Executor<'_>,
        (plan, keys): (&Plan, &Keys<'_>),
        (contest, readings): (Contest<'_>, &[Reading]),
    ) -> Result<Option<(Vec<GroupValue>, usize)>> {
        let sides = || readings.iter().filter_map(|&it| Some((it, Side::new(it)?))).collect();
        let mut rankers = Workers::new(|| Ranker { is_met: Vec::new(), sides: sides() });
        let visit = |ranker: &mut Ranker, chunk: &Chunk<'_>| {
            let batches = chunk.unordered_batches();
            let mut passes = self.passes.iter().enumerate().filter(|(_, pass)| !pass.is_total);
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
        let totals = sides
            .iter()
            .map(|(it, side)| side.totals_of(it.statistic, &met))
            .collect::<Option<Vec<_>>>();
        let Some(totals) = totals.filter(|_| met.len() > contest.top) else { return Ok(None) };
        let ordinals = contenders(&totals, contest.top).select(&met);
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
