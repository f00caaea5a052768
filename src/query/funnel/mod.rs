//! Funnels.
//!
//! A batch goes to the [`ordered`] or the [`unordered`] matcher, which work on whole sets of rows.
//! The few stretches that they cannot decide go through the [`fallback`] to the [`general`] matcher,
//! which takes one event at a time and is exact under every option.
//!
//! No matcher knows of optional steps. The required steps make one [`Pattern`], and each optional
//! step makes another with the required steps before it.

mod arrivals;
mod by_step;
mod chains;
mod count;
mod experiment;
mod fallback;
mod figures;
mod general;
mod hold;
mod layers;
mod links;
mod list;
mod open;
mod ordered;
mod pattern;
mod settle;
mod tally;
mod unordered;

pub(super) use arrivals::Arrivals;
use arrivals::Segment;
use figures::Report;
use list::List;
use pattern::{Pattern, Patterns};
use tally::{Tally, Worker};

use super::aggregate::Summed;
use super::evaluator::{Context, Evaluator};
use super::executor::{Executor, Workers};
use super::list::{Emit, ListRows};
use super::scan::{Chunk, Plan};
use crate::{Answer, Control, Funnel, Result, Table};

pub(super) struct FunnelEvaluator<'a> {
    context: Context<'a>,
    query: &'a Funnel,
    plan: Plan,
    patterns: Patterns,
    summed: Summed,
    segment: Option<Segment>,
}

impl<'a> FunnelEvaluator<'a> {
    pub fn new(context: Context<'a>, query: &'a Funnel) -> Result<FunnelEvaluator<'a>> {
        let mut plan = context.plan();
        let newest = context.index.newest_time(&plan.calendar)?;
        let patterns = Patterns::new(&mut plan, query, newest)?;
        let summed = Summed::new(&mut plan, &query.sum)?;
        let segment = query.segment.as_ref().map(|it| Segment::new(context, query, it));
        Ok(FunnelEvaluator {
            context,
            query,
            plan,
            patterns,
            summed,
            segment: segment.transpose()?,
        })
    }

    /// An experiment's tests take in every group, so it keeps the `top` only afterwards.
    fn top(&self) -> usize {
        if self.query.control.is_some() { 0 } else { self.query.top }
    }

    fn visit(&self, worker: &mut Worker<'_>, chunk: &Chunk<'_>) -> Result<ListRows> {
        if let Some(rows) = self.patterns.grouped_rows {
            worker.meet_groups(chunk, rows)?;
        }
        let count = |pattern: &Pattern| count::chunk((pattern, &self.summed), worker, chunk);
        let reached = self.patterns.iter().map(count).collect::<Result<Vec<_>>>()?;
        List::of(self.query, &self.patterns)
            .map_or(Ok(ListRows::default()), |list| list.rows(chunk, &reached))
    }
}

impl Evaluator for FunnelEvaluator<'_> {
    type Tally = Tally;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn list(&self) -> Option<Table> {
        let list = List::of(self.query, &self.patterns)?;
        Some(Table::new(list.columns(), self.context.range.zone.clone()))
    }

    fn run(&self, executor: &Executor<'_>, mut emit: Emit<'_>) -> Result<Tally> {
        let keys = executor.keys(&self.plan);
        let mut workers = Workers::new(|| Worker::new(&self.patterns.by, self.query.steps.len()));
        let visit = |worker: &mut _, chunk: &Chunk<'_>| self.visit(worker, chunk);
        let members = self.segment.as_ref().map(|it| it.users(executor)).transpose()?;
        let admit = |shard: usize| match &members {
            Some(members) => Ok(Some(members[shard - executor.shards.start].clone())),
            None => (executor.admit)(shard),
        };
        emit.scan((executor, &admit), (&self.plan, &keys), &mut workers, visit)?;
        workers.merged().finish((executor, &keys), self.query.grouped_step(), self.top())
    }

    fn answer(&self, tally: Tally, control: &Control) -> Result<Answer> {
        let Tally { total, groups, users_in_several_groups, open } = tally;
        let warnings = self.summed.warnings(&total.sums);
        let report = Report::new(self.query, (&self.patterns.required, &self.summed), total, open);
        let mut answer =
            Answer::new(self.context.query, self.context.range.clone(), report.total());
        let (by, step) = (&self.patterns.by, self.query.grouped_step());
        groups.report(
            &mut answer,
            (&self.plan, by, self.top(), control),
            |counts| counts.reaching(step),
            |_| report.bytes(),
            |counts| report.group(counts),
        )?;
        answer.users_in_several_groups = (!by.is_empty()).then_some(users_in_several_groups);
        answer.absent_group = (step > 0).then(|| report.group(Default::default()).into());
        answer.warnings = warnings;
        if let Some(segment) = &self.segment {
            answer.warnings.extend(segment.tag_warnings(self.context)?);
        }
        if let Some(control) = &self.query.control {
            experiment::analyse(self.query, control, &mut answer)?;
        }
        Ok(answer)
    }
}
