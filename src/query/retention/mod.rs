//! Retention.

mod cohorts;
mod schedule;
mod tally;

use cohorts::{Cohorts, Member};
use schedule::Schedule;
use tally::Triangle;

use super::scan::{Chunk, Grouped, KeyId, Plan, Row, Scan, Selection, Slab, Span};
use super::{Context, Evaluator, Found};
use crate::kernels::{Bits, Stretches, accelerated};
use crate::{Answer, Expression, Result, Retention};

pub(super) struct RetentionEvaluator<'a> {
    context: Context<'a>,
    query: &'a Retention,
    plan: Plan,
    schedule: Schedule,
    starts: Selection,
    returns: Selection,
    /// With `first_ever`, the start events before the range.
    too_early: Option<Selection>,
    by: Vec<KeyId>,
}

impl<'a> RetentionEvaluator<'a> {
    pub fn new(context: Context<'a>, query: &'a Retention) -> Result<RetentionEvaluator<'a>> {
        let mut plan = context.plan();
        let range = plan.span;
        // `where` comes last: it is the likelier to read a column, and then reads fewer rows.
        let mut select = |span: Span, event: &Expression| {
            let in_span = plan.select_span(Selection::ALL, span);
            let matching = plan.select(in_span, Some(event))?;
            plan.select(matching, query.scope.filter.as_ref())
        };
        let (starts, returns) = (select(range, &query.start)?, select(range, &query.returning)?);
        let past = range.from.filter(|_| query.first_ever);
        let past = past.map(|from| Span { from: None, before: Some(from) });
        let too_early = past.map(|past| select(past, &query.start)).transpose()?;
        if too_early.is_some() {
            plan.span.from = None;
        }
        plan.anchor = Some(starts);
        let by = plan.keys(&query.by)?;
        let schedule = Schedule::new(context, query, &plan.calendar);
        Ok(RetentionEvaluator { context, query, plan, schedule, starts, returns, too_early, by })
    }

    /// Puts the `waiting` users who have a start event in `slab` in their cohorts.
    fn admit<'s>(
        &self,
        cohorts: &mut Cohorts,
        slab: &'s Slab<'s>,
        waiting: &mut Bits,
        members: &mut [Option<Member<'s>>],
    ) {
        let (users, rows) = slab.take_firsts(self.starts, waiting);
        accelerated!(|_| {
            for (user, row) in users.into_iter().zip(rows) {
                let start = Row { slab, piece: 0, row: row as usize };
                members[user as usize] = Some(cohorts.admit(start));
            }
        });
    }

    /// Counts the returns in `slab`. The first of a burst nearly always speaks for the rest.
    fn count_returns(
        &self,
        cohorts: &mut Cohorts,
        slab: &Slab<'_>,
        members: &mut [Option<Member<'_>>],
    ) {
        let returns = slab.selection(self.returns);
        let burst_starts = &slab.times.burst_starts;
        let firsts = Stretches { joined: &slab.same_user.difference(burst_starts) }.firsts(returns);
        let (users, user_starts) = (slab.users.to_vec(), &slab.user_starts);
        let at = |row| Row { slab, piece: 0, row };
        accelerated!(|_| {
            for first in firsts.to_vec() {
                let first = first as usize;
                let user = users[user_starts.rank(first) - 1];
                let Some(member) = &mut members[user as usize] else { continue };
                if cohorts.count_return(member, at(first)).is_continue() {
                    let end = burst_starts.first_in(first + 1..slab.rows.end);
                    let mut rest = returns.iter_in(first + 1..end.unwrap_or(slab.rows.end));
                    _ = rest.try_for_each(|row| cohorts.count_return(member, at(row)));
                }
            }
        });
    }
}

impl Evaluator for RetentionEvaluator<'_> {
    type Worker = Cohorts;
    /// Without `by`, there is one group, whose name is empty.
    type Tally = Grouped<Triangle>;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn worker(&self) -> Cohorts {
        Cohorts::new(&self.plan, &self.by, self.schedule.clone())
    }

    fn visit(&self, cohorts: &mut Cohorts, chunk: &Chunk<'_>, _: &mut Found) -> Result<()> {
        let mut waiting = chunk.nobody();
        chunk.slabs.iter().for_each(|slab| waiting |= &slab.users);
        self.too_early.inspect(|&rows| waiting -= &chunk.users_with(rows));

        let mut patched = chunk.patched_users();
        patched &= &waiting;
        waiting -= &patched;
        chunk.timelines(&patched, |timeline| {
            let Some(start) = timeline.first(self.starts) else { return };
            let mut member = cohorts.admit(start);
            timeline.rows(self.returns).for_each(|row| _ = cohorts.count_return(&mut member, row));
        });

        let mut members = vec![None; waiting.words.len() * 64];
        let bases = || chunk.bases().iter();
        bases().for_each(|slab| self.admit(cohorts, slab, &mut waiting, &mut members));
        bases().for_each(|slab| self.count_returns(cohorts, slab, &mut members));
        Ok(())
    }

    fn tally(&self, cohorts: Cohorts, scan: &Scan<'_>) -> Result<Grouped<Triangle>> {
        cohorts.finish(scan)
    }

    fn answer(&self, groups: Grouped<Triangle>) -> Result<Answer> {
        let mut total = Triangle::default();
        groups.0.values().for_each(|group| total.add(group));
        let mut schedule = self.schedule.clone();
        let mut figures = |triangle: Triangle| triangle.figures(&mut schedule, &self.plan.calendar);
        let mut answer =
            Answer::new(self.context.query, self.context.range.clone(), figures(total));
        groups.report(
            &mut answer,
            (&self.plan, &self.by, self.query.top),
            Triangle::users,
            figures,
        );
        Ok(answer)
    }
}
