//! Paths from a start or to an end, and transitions.

mod follow;
mod numbered;
mod transitions;
mod tree;
mod walk;

pub(super) use transitions::TransitionsEvaluator;
use tree::{NamedTree, Tree};
use walk::{Direction, Walk};

use super::scan::{Chunk, Plan, Scan, Selection, Tuples};
use super::{Context, Evaluator, Found};
use crate::kernels::accelerated;
use crate::{Answer, Figures, Paths, Result};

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
        let one_by_one = if self.walk.gap.is_some() {
            chunk.users_with(self.anchors)
        } else {
            let patched = chunk.patched_users();
            self.follow_all(worker, chunk, chunk.users_with(Selection::ALL).difference(&patched));
            patched
        };
        let visible = self.walk.visible;
        accelerated!(|_| chunk.timelines(
            &one_by_one,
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
        let label = |node: &_| self.walk.label(&self.plan, node);
        let (kept, left_off) = tree.most_used(self.direction, self.query.top, label);
        let (range, figures) = (self.context.range.clone(), Figures::Paths { paths: kept });
        Ok(Answer { left_off, ..Answer::new(self.context.query, range, figures) })
    }
}
