//! Counts of events and users, and sums.

mod amounts;
mod sum;
mod totals;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(super) use amounts::Amounts;
pub(super) use sum::Sum;
use totals::Totals;

use super::scan::{Chunk, Grouped, Groups, KeyId, Plan, Row, Scan, Selection};
use super::{Context, Evaluator, Found, Merge};
use crate::expr::{Key, Operand};
use crate::format::UserNumber;
use crate::kernels::accelerated;
use crate::{Answer, Count, Result};

pub(super) struct CountEvaluator<'a> {
    context: Context<'a>,
    query: &'a Count,
    plan: Plan,
    counted: Selection,
    by: Vec<KeyId>,
    summed: Vec<KeyId>,
}

pub(super) struct Worker {
    /// One for each summed column.
    amounts: Vec<Amounts>,
    total: Totals,
    /// With each group, the last user who was counted in it.
    groups: Groups<(Totals, Option<UserNumber>)>,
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
        let in_range = plan.select_span(Selection::ALL, plan.span);
        let counted = plan.select(in_range, query.scope.filter.as_ref())?;
        plan.anchor = Some(counted);
        let by = plan.keys(&query.by)?;
        let columns = query.sum.iter().map(|name| Key::Value(Operand::Column(name.clone())));
        let summed = columns.map(|column| plan.key(&column)).collect::<Result<_>>()?;
        Ok(CountEvaluator { context, query, plan, counted, by, summed })
    }

    /// Adds to the total's sums, from only those rows that have something to add.
    fn sum(&self, worker: &mut Worker, chunk: &Chunk<'_>) -> Result<()> {
        for slab in &chunk.slabs {
            let mut rows = slab.selection(self.counted).cleared();
            for &key in &self.summed {
                let mut present = slab.selection(self.counted).clone();
                slab.narrow_to_present(key, &mut present);
                rows |= &present;
            }
            accelerated!(|_| rows.iter().try_for_each(
                #[inline(always)]
                |row| {
                    let row = Row { slab, piece: 0, row };
                    worker.total.add_amounts(&mut worker.amounts, chunk.scan, row)
                }
            ))?;
        }
        Ok(())
    }
}

impl Evaluator for CountEvaluator<'_> {
    type Worker = Worker;
    type Tally = Tally;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn worker(&self) -> Worker {
        Worker {
            amounts: self.summed.iter().copied().map(Amounts::new).collect(),
            total: Totals::default(),
            groups: Groups::new(&self.plan, &self.by),
        }
    }

    fn visit(&self, worker: &mut Worker, chunk: &Chunk<'_>, _: &mut Found) -> Result<()> {
        let users = chunk.users_with(self.counted);
        let events = chunk.slabs.iter().map(|slab| slab.selection(self.counted).count() as u64);
        worker.total.events += events.sum::<u64>();
        worker.total.users += users.count() as u64;
        if self.by.is_empty() {
            return if self.summed.is_empty() { Ok(()) } else { self.sum(worker, chunk) };
        }

        let mut outcome = Ok(());
        accelerated!(|_| chunk.timelines(
            &users,
            #[inline(always)]
            |timeline| timeline.rows(self.counted).for_each(
                #[inline(always)]
                |row| {
                    let (group, last_user) = worker.groups.of(row);
                    let user = Some(timeline.number);
                    group.events += 1;
                    group.users += u64::from(std::mem::replace(last_user, user) != user);
                    if let Err(error) = group.add_amounts(&mut worker.amounts, chunk.scan, row) {
                        outcome = Err(error);
                    }
                }
            )
        ));
        outcome
    }

    fn tally(&self, worker: Worker, scan: &Scan<'_>) -> Result<Tally> {
        let Worker { mut total, groups, .. } = worker;
        let groups = groups.finish(scan, |(group, _)| {
            total.merge_columns(&group);
            Some(group)
        })?;
        Ok(Tally { total, groups })
    }

    fn answer(&self, Tally { total, groups }: Tally) -> Result<Answer> {
        let names: Vec<Arc<str>> = self.query.sum.iter().map(|name| name.as_str().into()).collect();
        let warnings = total.warnings(&names);
        let range = self.context.range.clone();
        let mut answer = Answer::new(self.context.query, range, total.figures(&names));
        answer.warnings = warnings;
        let by = (&self.plan, &self.by[..], self.query.top);
        groups.report(&mut answer, by, |group| group.events, |group| group.figures(&names));
        Ok(answer)
    }
}
