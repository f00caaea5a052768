//! The matches of a pattern.
//!
//! A [`program`] is the pattern as an automaton. [`viable`] runs it backwards over whole sets of
//! events, which shows where matches start. [`search`] then follows each match forwards: with
//! [`walk`], or with [`backtrack`] if the pattern compares events.

mod backtrack;
mod comparison;
mod events;
mod inputs;
mod keys;
mod list;
mod marks;
mod matcher;
mod program;
mod search;
mod viable;
mod walk;
mod window;

pub(super) use comparison::Dictionary;
use keys::{Computed, MatchKey, Matches};
use list::List;
pub(super) use matcher::Matcher;
use search::Detail;
use serde::{Deserialize, Serialize};

use super::aggregate::{Distinct, Grouped, Groups, Merge, Visits, first, merge_at};
use super::evaluator::{Context, Evaluator};
use super::executor::{Executor, HeapSize, Workers};
use super::list::{Emit, ListRows};
use super::scan::{Batch, Chunk, KeyId, Plan, Selection};
use crate::kernels::Bits;
use crate::{Answer, Control, Error, Figures, Match, Period, Result, Table, sort};

pub(super) struct MatchEvaluator<'a> {
    context: Context<'a>,
    query: &'a Match,
    plan: Plan,
    matcher: Matcher,
    by: Vec<MatchKey>,
    by_ids: Vec<KeyId>,
    list: Option<List<'a>>,
    detail: Detail,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Totals {
    matches: u64,
    users: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tally {
    total: Totals,
    groups: Grouped<Totals>,
}

struct Worker<'k> {
    total: Totals,
    groups: Groups<'k>,
    /// For each group.
    matches: Vec<u64>,
    users: Distinct,
    dictionary: Dictionary,
}

impl<'a> MatchEvaluator<'a> {
    pub fn new(context: Context<'a>, query: &'a Match) -> Result<MatchEvaluator<'a>> {
        let mut plan = context.plan();
        // This comes first so that a fault in `where` is not laid to the pattern.
        plan.select(Selection::ALL, query.scope.filter.as_ref())?;
        let mut matcher = Matcher::new(&mut plan, query).map_err(of_pattern)?;
        let by = query.by.iter().map(|key| MatchKey::new(&mut plan, &query.pattern, key));
        let by = by.collect::<Result<Vec<_>>>()?;
        let list = query.list.then(|| List::new(&mut plan, query)).transpose()?;

        let keys = by.iter().chain(list.iter().flat_map(List::keys));
        let inputs = Vec::from_iter(keys.flat_map(|key| &key.inputs).copied());
        matcher.looks_back |= inputs.iter().any(|input| input.reads_previous());
        let detail = match inputs.iter().any(|input| input.reads_label()) {
            true => Detail::Marks,
            false if query.list => Detail::End,
            false => Detail::Start,
        };
        let by_ids = by.iter().map(|key| key.id).collect();
        Ok(MatchEvaluator { context, query, plan, matcher, by, by_ids, list, detail })
    }

    fn visit(
        &self,
        worker: &mut Worker<'_>,
        chunk: &Chunk<'_>,
        computed: &Computed,
    ) -> Result<ListRows> {
        let (mut users, mut visits, mut listed) = (chunk.nobody(), Vec::new(), ListRows::default());
        let Worker { total, groups, matches: counts, dictionary, .. } = worker;
        self.matcher.search((chunk, dictionary), self.detail, |events, found| {
            total.matches += found.starts.count() as u64;
            users |= &events.batch.users_with(&events.rows(&found.starts));
            if self.by.is_empty() && self.list.is_none() {
                return Ok(());
            }
            let matches = Matches::new(events, &found);
            if !self.by.is_empty() {
                let ordinals = |key: usize| self.by[key].ordinals(&matches, computed);
                let numbers =
                    groups.number((matches.starts.len(), chunk.scan.control), ordinals)?;
                let counts = first(counts, groups.len());
                numbers.iter().for_each(|&group| counts[group as usize] += 1);
                let users = events.batch.users_of(&matches.start_rows);
                visits.push(Visits { users, groups: numbers });
            }
            if let Some(list) = &self.list {
                listed.0.extend(list.rows(chunk, &matches)?.0);
            }
            Ok(())
        })?;
        worker.total.users += users.count() as u64;
        worker.users.add(worker.groups.len(), &visits);
        sort::by_key(&mut listed.0, |&(user, _)| user);
        Ok(listed)
    }
}

fn of_pattern(error: Error) -> Error {
    if let Error::Query(fault) = error { Error::in_field("pattern", fault) } else { error }
}

impl Evaluator for MatchEvaluator<'_> {
    type Tally = Tally;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn list(&self) -> Option<Table> {
        Some(Table::new(self.list.as_ref()?.columns(), self.context.range.zone.clone()))
    }

    fn period_keys(&self, _: Context<'_>) -> Vec<(usize, Period)> {
        let period = |(position, key): (_, &MatchKey)| Some((position, key.period(&self.plan)?));
        self.by.iter().enumerate().filter_map(period).collect()
    }

    fn run(&self, executor: &Executor<'_>, mut emit: Emit<'_>) -> Result<Tally> {
        let mut workers = Workers::new(|| {
            let (total, matches, users, dictionary) = Default::default();
            Worker { total, groups: Groups::new(&self.by_ids), matches, users, dictionary }
        });
        let (keys, computed) =
            (executor.keys(&self.plan), Computed::new(executor.control.reservation()));
        let visit = |worker: &mut _, chunk: &Chunk<'_>| self.visit(worker, chunk, &computed);
        emit.scan((executor, executor.admit), (&self.plan, &keys), &mut workers, visit)?;

        let Worker { total, groups, matches, users, .. } = workers.merged();
        let values =
            |key: usize, ordinals: &[u32]| self.by[key].values((&keys, &computed), ordinals);
        let groups = groups.largest_with((executor, &values), &matches, self.query.top)?;
        let totals = |group| Totals { matches: matches[group as usize], users: users.count(group) };
        Ok(Tally { total, groups: groups.map(totals) })
    }

    fn answer(&self, Tally { total, groups }: Tally, control: &Control) -> Result<Answer> {
        let figures = |Totals { matches, users }| Figures::Matches { matches, users };
        let mut answer =
            Answer::new(self.context.query, self.context.range.clone(), figures(total));
        let by = (&self.plan, &self.by_ids[..], self.query.top, control);
        groups.report(&mut answer, by, |it| it.matches, |_| 0, figures)?;
        Ok(answer)
    }
}

impl Matcher {
    /// Gives `visit` the first row of each match in a chunk, batch by batch.
    pub fn for_each_start(
        &self,
        (chunk, dictionary): (&Chunk<'_>, &mut Dictionary),
        mut visit: impl FnMut(&Batch<'_>, &Bits),
    ) -> Result<()> {
        self.search((chunk, dictionary), Detail::Start, |events, found| {
            visit(events.batch, &events.rows(&found.starts));
            Ok(())
        })
    }
}

impl Merge for Totals {
    fn merge(&mut self, other: Totals) {
        self.matches += other.matches;
        self.users += other.users;
    }
}

impl Merge for Tally {
    fn merge(&mut self, other: Tally) {
        self.total.merge(other.total);
        self.groups.merge(other.groups);
    }
}

impl Merge for Worker<'_> {
    fn merge(&mut self, other: Self) {
        self.total.merge(other.total);
        let numbers = self.groups.absorb(other.groups);
        merge_at(&mut self.matches, &numbers, other.matches);
        self.users.absorb(&numbers, other.users);
    }
}

impl HeapSize for Worker<'_> {
    fn heap_bytes(&self) -> usize {
        let groups = self.groups.heap_bytes() + self.matches.heap_bytes() + self.users.heap_bytes();
        groups + self.dictionary.heap_bytes()
    }
}
