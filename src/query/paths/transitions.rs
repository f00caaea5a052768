//! Every pair of consecutive nodes.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::walk::{self, Walk};
use crate::format::UserNumber;
use crate::kernels::accelerated;
use crate::query::scan::{Chunk, GroupValue, Grouped, Plan, Scan, Timeline, Tuples};
use crate::query::{Context, Evaluator, Found, Merge};
use crate::{Answer, Figures, Paths, Result, Transition};

/// For a query with neither `start` nor `end`.
pub(in crate::query) struct TransitionsEvaluator<'a> {
    context: Context<'a>,
    query: &'a Paths,
    plan: Plan,
    walk: Walk,
}

pub(in crate::query) struct Worker {
    nodes: Tuples,
    /// With each pair, the last user who was counted for it.
    pairs: HashMap<(u32, u32), (Counts, Option<UserNumber>)>,
}

#[derive(Default, Serialize, Deserialize)]
pub(in crate::query) struct Counts {
    events: u64,
    users: u64,
}

impl Merge for Counts {
    fn merge(&mut self, other: Counts) {
        self.events += other.events;
        self.users += other.users;
    }
}

impl<'a> TransitionsEvaluator<'a> {
    pub fn new(context: Context<'a>, query: &'a Paths) -> Result<TransitionsEvaluator<'a>> {
        let mut plan = context.plan();
        let walk = Walk::new(&mut plan, query)?;
        plan.anchor = Some(walk.visible);
        Ok(TransitionsEvaluator { context, query, plan, walk })
    }

    #[inline(always)]
    fn count(&self, Worker { nodes, pairs }: &mut Worker, timeline: &Timeline<'_>) {
        let (mut previous, user) = (None, Some(timeline.number));
        timeline.rows(self.walk.visible).for_each(
            #[inline(always)]
            |row| {
                let to = nodes.number(row);
                let Some((earlier, from)) = previous.replace((row, to)) else { return };
                if !self.walk.collapses(from, to) && self.walk.joins(timeline, earlier, row) {
                    let (counts, last_user) = pairs.entry((from, to)).or_default();
                    counts.events += 1;
                    counts.users += u64::from(std::mem::replace(last_user, user) != user);
                }
            },
        );
    }
}

impl Evaluator for TransitionsEvaluator<'_> {
    type Worker = Worker;
    type Tally = Grouped<Counts>;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn worker(&self) -> Worker {
        Worker { nodes: Tuples::new(&self.plan, &[self.walk.node]), pairs: HashMap::default() }
    }

    fn visit(&self, worker: &mut Worker, chunk: &Chunk<'_>, _: &mut Found) -> Result<()> {
        accelerated!(|_| chunk.timelines(
            &chunk.users_with(self.walk.visible),
            #[inline(always)]
            |timeline| self.count(worker, timeline)
        ));
        Ok(())
    }

    fn tally(&self, Worker { nodes, pairs }: Worker, scan: &Scan<'_>) -> Result<Grouped<Counts>> {
        let names = walk::names(&nodes, scan)?;
        let name = |node: u32| names[node as usize].clone();
        let named = pairs.into_iter().map(|((from, to), it)| (vec![name(from), name(to)], it.0));
        Ok(Grouped(named.collect()))
    }

    fn answer(&self, pairs: Grouped<Counts>) -> Result<Answer> {
        let (kept, left_off) = pairs.largest(self.query.top, |counts| counts.events);
        let label = |node| self.walk.label(&self.plan, node);
        let transitions =
            kept.iter().map(|(pair, counts): &(Vec<GroupValue>, Counts)| Transition {
                from: label(&pair[0]),
                to: label(&pair[1]),
                events: counts.events,
                users: counts.users,
            });
        let figures = Figures::Transitions { transitions: transitions.collect() };
        let range = self.context.range.clone();
        Ok(Answer { left_off, ..Answer::new(self.context.query, range, figures) })
    }
}
