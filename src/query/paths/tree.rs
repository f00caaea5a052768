//! Paths as a tree that grows from their anchors, so that a path costs one branch however long.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::numbered::Numbered;
use super::walk::Direction;
use crate::PathCount;
use crate::query::Merge;
use crate::query::scan::GroupValue;

/// The empty path, and the parent of those with one node.
pub(super) const ROOT: u32 = u32::MAX;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tree {
    /// Each branch's parent, which comes before it, and its node.
    branches: Numbered<(u32, u32)>,
    /// The users whose path stops at each branch. Those past the end have none.
    users: Vec<u64>,
}

impl Tree {
    /// The path that is `parent` and then `node`.
    #[inline(always)]
    pub fn branch(&mut self, parent: u32, node: u32) -> u32 {
        self.branches.number((parent, node))
    }

    #[inline(always)]
    pub fn add_users(&mut self, branch: u32, users: u64) {
        if branch as usize >= self.users.len() {
            self.users.resize(branch as usize + 1, 0);
        }
        self.users[branch as usize] += users;
    }

    /// A branch's nodes, as far back as its anchor.
    fn nodes_back_from(&self, branch: u32) -> impl Iterator<Item = usize> {
        let get = |branch: u32| self.branches.get(branch as usize);
        let branches = std::iter::successors(get(branch), move |&&(parent, _)| get(parent));
        branches.map(|&(_, node)| node as usize)
    }

    /// The users whose path reaches each branch.
    fn users_through(&self) -> Vec<u64> {
        let mut users = self.users.clone();
        users.resize(self.branches.len(), 0);
        for (branch, &(parent, _)) in self.branches.iter().enumerate().rev() {
            if parent != ROOT {
                users[parent as usize] += users[branch];
            }
        }
        users
    }

    /// The branches of each length.
    fn levels(&self) -> Vec<Vec<u32>> {
        let (mut levels, mut depths) = (Vec::new(), Vec::<usize>::new());
        for (branch, &(parent, _)) in (0..).zip(self.branches.iter()) {
            let depth = depths.get(parent as usize).map_or(0, |above| above + 1);
            depths.push(depth);
            levels.resize(levels.len().max(depth + 1), Vec::new());
            levels[depth].push(branch);
        }
        levels
    }
}

/// A tree with the names of its nodes, which merges across threads and shards.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::query) struct NamedTree {
    tree: Tree,
    names: Numbered<GroupValue>,
}

impl NamedTree {
    pub(super) fn new(tree: Tree, names: Vec<GroupValue>) -> NamedTree {
        NamedTree { tree, names: names.into() }
    }

    /// The `top` paths of each length, most used first and then by name, and how many are left off.
    pub(super) fn most_used(
        &self,
        direction: Direction,
        top: usize,
        label: impl Fn(&GroupValue) -> Option<String>,
    ) -> (Vec<PathCount>, u64) {
        let labels = vec![OnceCell::new(); self.names.len()];
        let label = |node: usize| {
            labels[node].get_or_init(|| label(&self.names[node]).map(Arc::<str>::from)).clone()
        };
        let mut by_name: Vec<usize> = (0..self.names.len()).collect();
        by_name.sort_unstable_by_key(|&node| &self.names[node]);
        let mut node_ranks = vec![0u32; by_name.len()];
        (0..).zip(by_name).for_each(|(rank, node)| node_ranks[node] = rank);

        let users = self.tree.users_through();
        // Each branch's place by name among those of its length.
        let mut ranks = vec![0u32; users.len()];
        let mut kept = Vec::new();
        for (depth, level) in self.tree.levels().into_iter().enumerate() {
            let with_name = |branch: u32| {
                let (parent, node) = self.tree.branches[branch as usize];
                let parent_rank = ranks.get(parent as usize).copied().unwrap_or(0);
                let (first, last) = direction.in_time_order(parent_rank, node_ranks[node as usize]);
                (u64::from(first) << 32 | u64::from(last), branch)
            };
            let mut level: Vec<(u64, u32)> = level.into_iter().map(with_name).collect();
            level.sort_unstable_by_key(|&(name, _)| name);
            for (rank, (key, branch)) in (0..).zip(&mut level) {
                (ranks[*branch as usize], *key) = (rank, users[*branch as usize]);
            }
            level.sort_by_key(|&(users, _)| Reverse(users));
            level.truncate(if top == 0 { usize::MAX } else { top });
            kept.extend(level.into_iter().map(|(users, branch)| {
                let mut path = Vec::with_capacity(depth + 1);
                path.extend(self.tree.nodes_back_from(branch).map(&label));
                if direction == Direction::On {
                    path.reverse();
                }
                PathCount { path, users }
            }));
        }
        let left_off = (users.len() - kept.len()) as u64;
        (kept, left_off)
    }
}

impl Merge for NamedTree {
    fn merge(&mut self, mut other: NamedTree) {
        if self.tree.branches.len() < other.tree.branches.len() {
            std::mem::swap(self, &mut other);
        }
        let nodes: Vec<u32> = other.names.iter().map(|it| self.names.number(it.clone())).collect();
        let mut branches = Vec::with_capacity(other.tree.branches.len());
        for &(parent, node) in other.tree.branches.iter() {
            let parent = branches.get(parent as usize).copied().unwrap_or(ROOT);
            branches.push(self.tree.branch(parent, nodes[node as usize]));
        }
        for (branch, users) in branches.into_iter().zip(other.tree.users) {
            self.tree.add_users(branch, users);
        }
    }
}
