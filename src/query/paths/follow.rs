//! Follows paths from their anchors, along one timeline or for all of a chunk's users together.

use std::ops::Range;

use super::tree::{ROOT, Tree};
use super::walk::Direction;
use super::{PathsEvaluator, Worker};
use crate::Paths;
use crate::kernels::{Bits, accelerated};
use crate::query::scan::{Chunk, Row, Slab, Timeline};

/// A path that is being followed.
#[derive(Clone, Copy)]
struct Trail {
    branch: u32,
    last_node: Option<u32>,
    /// How many more nodes it may take.
    left: u32,
}

/// A user's trail within one slab.
#[derive(Clone, Copy)]
struct Walker {
    user: u32,
    trail: Trail,
    /// The user's rows.
    start: u32,
    end: u32,
}

impl PathsEvaluator<'_> {
    fn empty_trail(&self) -> Trail {
        let depth = self.query.depth.unwrap_or(Paths::DEFAULT_DEPTH);
        Trail { branch: ROOT, last_node: None, left: depth as u32 + 1 }
    }

    /// Takes one more node, and says whether there is room for another.
    #[inline(always)]
    fn extend(&self, trail: &mut Trail, tree: &mut Tree, node: u32) -> bool {
        if !trail.last_node.replace(node).is_some_and(|last| self.walk.collapses(last, node)) {
            (trail.branch, trail.left) = (tree.branch(trail.branch, node), trail.left - 1);
        }
        trail.left > 0
    }

    /// Counts a user's path, which runs from `anchor` over `rows`, where it stops.
    #[inline(always)]
    pub(super) fn follow<'t>(
        &self,
        Worker { nodes, tree }: &mut Worker,
        timeline: &Timeline<'t>,
        anchor: Row<'t>,
        rows: impl Iterator<Item = Row<'t>>,
    ) {
        let (mut trail, mut last_row) = (self.empty_trail(), anchor);
        self.extend(&mut trail, tree, nodes.number(anchor));
        for row in rows {
            let (earlier, later) = self.direction.in_time_order(last_row, row);
            if !(self.walk.joins(timeline, earlier, later)
                && self.extend(&mut trail, tree, nodes.number(row)))
            {
                break;
            }
            last_row = row;
        }
        tree.add_users(trail.branch, 1);
    }

    /// Counts the paths of `users`, who must have no patch and no session to stay in.
    pub(super) fn follow_all(&self, worker: &mut Worker, chunk: &Chunk<'_>, mut users: Bits) {
        let anchored = |slab| (slab, Slab::take_firsts(slab, self.anchors, &mut users));
        let mut slabs: Vec<_> = chunk.bases().iter().map(anchored).collect();
        if self.direction == Direction::Back {
            slabs.reverse();
        }
        let mut unfinished = Vec::<(u32, Trail)>::new();
        for (slab, (users, mut rows)) in slabs {
            let walker = |user: u32, trail| {
                let Range { start, end } = slab.rows_of(slab.users.rank(user as usize) - 1);
                Walker { user, trail, start: start as u32, end: end as u32 }
            };
            let mut walkers = Vec::with_capacity(users.len());
            accelerated!(|_| for user in users {
                walkers.push(walker(user, self.empty_trail()));
            });
            let visible = slab.selection(self.walk.visible);
            unfinished.retain(|&(user, trail)| {
                let here = slab.users.contains(user as usize).then(|| walker(user, trail));
                let next = here.and_then(|it| {
                    let (start, end) = (it.start as usize, it.end as usize);
                    Some((it, self.direction.nearest(visible, start..end)?))
                });
                next.inspect(|&(walker, row)| {
                    walkers.push(walker);
                    rows.push(row as u32);
                })
                .is_none()
            });
            self.walk_slab(worker, slab, (walkers, rows), &mut unfinished);
        }
        unfinished.into_iter().for_each(|(_, trail)| worker.tree.add_users(trail.branch, 1));
    }

    /// Takes each walker on from its row. All step together, so that their reads overlap.
    fn walk_slab(
        &self,
        Worker { nodes, tree }: &mut Worker,
        slab: &Slab<'_>,
        (mut walkers, mut rows): (Vec<Walker>, Vec<u32>),
        unfinished: &mut Vec<(u32, Trail)>,
    ) {
        let visible = slab.selection(self.walk.visible);
        while !rows.is_empty() {
            let (found, mut kept) = (nodes.numbers(slab, &rows), 0);
            accelerated!(|_| {
                for (place, node) in found.into_iter().enumerate() {
                    let (mut walker, row) = (walkers[place], rows[place] as usize);
                    if !self.extend(&mut walker.trail, tree, node) {
                        tree.add_users(walker.trail.branch, 1);
                        continue;
                    }
                    let rest = match self.direction {
                        Direction::On => row + 1..walker.end as usize,
                        Direction::Back => walker.start as usize..row,
                    };
                    match self.direction.nearest(visible, rest) {
                        Some(next) => {
                            (walkers[kept], rows[kept]) = (walker, next as u32);
                            kept += 1;
                        }
                        None => unfinished.push((walker.user, walker.trail)),
                    }
                }
            });
            rows.truncate(kept);
        }
    }
}
