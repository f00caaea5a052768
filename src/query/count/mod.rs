//! Counts of events and users, and sums.

mod combinations;
mod leaders;
mod measured;

use serde::{Deserialize, Serialize};

pub(super) use measured::MeasuredCountEvaluator;

use super::aggregate::{
    Contest, Distinct, Grouped, Groups, Merge, SumCells, Summed, Sums, Visits, merge_at,
};
use super::evaluator::{Context, Evaluator};
use super::executor::{Executor, HeapSize, Workers};
use super::list::Emit;
use super::scan::{Chunk, KeyId, Keys, Plan, Selection};
use crate::{Answer, Control, Count, CountFigures, Figures, Result};

pub(super) struct CountEvaluator<'a> {
    context: Context<'a>,
    query: &'a Count,
    plan: Plan,
    counted: Selection,
    by: Vec<KeyId>,
    summed: Summed,
}

#[derive(Default, Serialize, Deserialize)]
struct Totals {
    events: u64,
    users: u64,
    #[serde(rename = "columns")]
    sums: Sums,
}

impl Merge for Totals {
    fn merge(&mut self, other: Totals) {
        self.events += other.events;
        self.users += other.users;
        self.sums.merge(other.sums);
    }
}

struct Worker<'k> {
    /// But for its sums, which are those of the groups.
    total: Totals,
    groups: Groups<'k>,
    events: Vec<u64>,
    users: Distinct,
    sums: SumCells,
}

impl HeapSize for Worker<'_> {
    fn heap_bytes(&self) -> usize {
        let sums = self.sums.heap_bytes();
        self.groups.heap_bytes() + self.events.heap_bytes() + self.users.heap_bytes() + sums
    }
}

impl Merge for Worker<'_> {
    fn merge(&mut self, other: Self) {
        self.total.merge(other.total);
        let numbers = self.groups.absorb(other.groups);
        merge_at(&mut self.events, &numbers, other.events);
        self.users.absorb(&numbers, other.users);
        self.sums.absorb(&numbers, other.sums);
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tally {
    total: Totals,
    groups: Grouped<Totals>,
}

impl Merge for Tally {
    fn merge(&mut self, other: Tally) {
        self.total.merge(other.total);
        self.groups.merge(other.groups);
    }
}

impl<'a> CountEvaluator<'a> {
    pub fn new(context: Context<'a>, query: &'a Count) -> Result<CountEvaluator<'a>> {
        let mut plan = context.plan();
        let matching = plan.select(Selection::ALL, query.scope.filter.as_ref())?;
        let counted = plan.select_span(matching, plan.span);
        (plan.anchor, plan.reads_only_anchor) = (Some(counted), true);
        let by = plan.keys(&query.by)?;
        let summed = Summed::new(&mut plan, &query.sum)?;
        Ok(CountEvaluator { context, query, plan, counted, by, summed })
    }

    /// Counts some rows of a chunk, in the worker's groups.
    fn visit(&self, worker: &mut Worker<'_>, chunk: &Chunk<'_>, counted: Selection) -> Result<()> {
        let Worker { total, groups, events, users, sums } = worker;
        total.users += chunk.users_with(counted)?.count() as u64;
        let mut visits = Vec::new();
        for batch in chunk.unordered_batches() {
            let rows = batch.selection(counted)?;
            let count = rows.count();
            total.events += count as u64;
            if count == 0 {
                continue;
            }
            let runs = match groups.keys {
                [] => None,
                // Looking for runs pays only if a user has several rows.
                _ if count < batch.users.len() => Some(groups.singly(&batch, rows)?),
                _ => Some(groups.runs(&batch, rows, &batch.unchanged(groups.keys, rows)?)?),
            };
            sums.add(&self.summed, (&batch, rows), |rows| {
                Ok(runs.as_ref().map_or_else(|| vec![0; rows.len()], |runs| runs.groups_of(rows)))
            })?;
            if let Some(runs) = runs {
                match runs.groups.len() == count {
                    true => merge_at(events, &runs.groups, std::iter::repeat(1)),
                    false => merge_at(
                        events,
                        &runs.groups,
                        rows.counts_from(&runs.starts).into_iter().map(u64::from),
                    ),
                }
                if runs.are_distinct && chunk.has_one_segment() {
                    users.add_distinct(groups.len(), &runs.groups);
                } else {
                    let users = batch.users_of(&runs.first_rows);
                    visits.push(Visits { users, groups: runs.groups });
                }
            }
        }
        users.add(groups.len(), &visits);
        Ok(())
    }

    fn worker<'k>(&self, by: &'k [KeyId]) -> Worker<'k> {
        let (total, events, users, sums) = Default::default();
        Worker { total, groups: Groups::new(by), events, users, sums }
    }

    /// The totals of the rows that are `counted`, and their groups `by` some keys.
    fn count(
        &self,
        executor: &Executor<'_>,
        (plan, keys): (&Plan, &Keys<'_>),
        counted: Selection,
        by: &[KeyId],
    ) -> Result<Tally> {
        let mut workers = Workers::new(|| self.worker(by));
        let visit = |worker: &mut _, chunk: &Chunk<'_>| self.visit(worker, chunk, counted);
        executor.scan((plan, keys), &mut workers, visit, |_, ()| Ok(()))?;
        workers.merged().finish((executor, keys), self.query.top)
    }
}

impl Worker<'_> {
    fn finish(self, named_by: (&Executor<'_>, &Keys<'_>), top: usize) -> Result<Tally> {
        let Worker { mut total, groups, events, users, sums } = self;
        total.sums = sums.of_all();
        let groups = groups.largest(named_by, &events, top)?.map(|group| Totals {
            events: events[group as usize],
            users: users.count(group),
            sums: sums.of(group),
        });
        Ok(Tally { total, groups })
    }
}

impl Evaluator for CountEvaluator<'_> {
    type Tally = Tally;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn run(&self, executor: &Executor<'_>, _: Emit<'_>) -> Result<Tally> {
        let keys = executor.keys(&self.plan);
        let by = (&self.plan, &self.query.by[..], &self.by[..]);
        if let Some(contest) = Contest::new((self.context, executor), by, self.query.top)?
            && let Some(tally) = self.count_leaders((executor, &keys), contest)?
        {
            return Ok(tally);
        }
        self.count(executor, (&self.plan, &keys), self.counted, &self.by)
    }

    fn answer(&self, Tally { total, groups }: Tally, control: &Control) -> Result<Answer> {
        let figures = |Totals { events, users, sums }| {
            let sums = self.summed.figures(&sums);
            Figures::Count(CountFigures { events, users, sums, measures: Vec::new() })
        };
        let warnings = self.summed.warnings(&total.sums);
        let mut answer =
            Answer::new(self.context.query, self.context.range.clone(), figures(total));
        answer.warnings = warnings;
        let by = (&self.plan, &self.by[..], self.query.top, control);
        groups.report(&mut answer, by, |it| it.events, |_| self.summed.bytes(), figures)?;
        Ok(answer)
    }
}
