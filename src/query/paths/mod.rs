//! Paths from a start or to an end, and transitions.

mod numbered;
mod transitions;
mod tree;
mod walk;

pub(super) use transitions::TransitionsEvaluator;
use tree::{NamedTree, ROOT, Tree};
use walk::{Direction, Walk};

use super::scan::{Chunk, Plan, Row, Scan, Selection, Timeline, Tuples};
use super::{Context, Evaluator, Found};
use crate::kernels::accelerated;
use crate::{Answer, Figures, PathCount, Paths, Result};

/// For a query with `start` or `end`.
pub(super) struct PathsEvaluator<'a> {
    context: Context<'a>,
    query: &'a Paths,
    plan: Plan,
    walk: Walk,
    anchors: Selection,
    direction: Direction,
}

pub(super) struct Worker {
    nodes: Tuples,
    tree: Tree,
}

impl<'a> PathsEvaluator<'a> {
    pub fn new(context: Context<'a>, query: &'a Paths) -> Result<PathsEvaluator<'a>> {
        let mut plan = context.plan();
        let walk = Walk::new(&mut plan, query)?;
        let anchors = plan.select(walk.visible, query.start.as_ref().or(query.end.as_ref()))?;
        plan.anchor = Some(anchors);
        let direction = if query.end.is_some() { Direction::Back } else { Direction::On };
        Ok(PathsEvaluator { context, query, plan, walk, anchors, direction })
    }

    /// Counts a user's path, which runs from `anchor` over `rows`, where it stops.
    #[inline(always)]
    fn follow<'t>(
        &self,
        Worker { nodes, tree }: &mut Worker,
        timeline: &Timeline<'t>,
        anchor: Row<'t>,
        rows: impl Iterator<Item = Row<'t>>,
    ) {
        let (mut last_row, mut last_node) = (anchor, nodes.number(anchor));
        let mut branch = tree.branch(ROOT, last_node);
        let mut left = self.query.depth.unwrap_or(Paths::DEFAULT_DEPTH);
        for row in rows {
            let (earlier, later) = self.direction.in_time_order(last_row, row);
            if !self.walk.joins(timeline, earlier, later) {
                break;
            }
            let node = nodes.number(row);
            if !self.walk.collapses(last_node, node) {
                branch = tree.branch(branch, node);
                left -= 1;
            }
            if left == 0 {
                break;
            }
            (last_row, last_node) = (row, node);
        }
        tree.add_users(branch, 1);
    }
}

impl Evaluator for PathsEvaluator<'_> {
    type Worker = Worker;
    type Tally = NamedTree;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn worker(&self) -> Worker {
        Worker { nodes: Tuples::new(&self.plan, &[self.walk.node]), tree: Tree::default() }
    }

    fn visit(&self, worker: &mut Worker, chunk: &Chunk<'_>, _: &mut Found) -> Result<()> {
        let visible = self.walk.visible;
        accelerated!(|_| chunk.timelines(
            &chunk.users_with(self.anchors),
            #[inline(always)]
            |timeline| {
                let Some(anchor) = timeline.first(self.anchors) else { return };
                match self.direction {
                    Direction::On => {
                        self.follow(worker, timeline, anchor, timeline.rows_after(anchor, visible));
                    }
                    Direction::Back => {
                        self.follow(
                            worker,
                            timeline,
                            anchor,
                            timeline.rows_before(anchor, visible),
                        );
                    }
                }
            }
        ));
        Ok(())
    }

    fn tally(&self, Worker { nodes, tree }: Worker, scan: &Scan<'_>) -> Result<NamedTree> {
        Ok(NamedTree::new(tree, walk::names(&nodes, scan)?))
    }

    fn answer(&self, tree: NamedTree) -> Result<Answer> {
        let (kept, left_off) = tree.most_used(self.direction, self.query.top, |nodes, users| {
            let path = nodes.iter().map(|&node| self.walk.label(&self.plan, node));
            PathCount { path: path.collect(), users }
        });
        let (range, figures) = (self.context.range.clone(), Figures::Paths { paths: kept });
        Ok(Answer { left_off, ..Answer::new(self.context.query, range, figures) })
    }
}
