//! Paths as a tree that grows from their anchors, so that a path costs one branch however long.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::numbered::Numbered;
use super::walk::Direction;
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
    pub(super) fn most_used<T>(
        &self,
        direction: Direction,
        top: usize,
        mut report: impl FnMut(&[&GroupValue], u64) -> T,
    ) -> (Vec<T>, u64) {
        let mut by_name: Vec<usize> = (0..self.names.len()).collect();
        by_name.sort_unstable_by_key(|&node| &self.names[node]);
        let mut node_ranks = vec![0; by_name.len()];
        (0..).zip(by_name).for_each(|(rank, node)| node_ranks[node] = rank);

        let users = self.tree.users_through();
        // Each branch's place by name among those of its length.
        let mut ranks = vec![0u32; users.len()];
        let mut kept = Vec::new();
        for mut level in self.tree.levels() {
            level.sort_by_cached_key(|&branch| {
                let (parent, node) = self.tree.branches[branch as usize];
                let parent_rank = ranks.get(parent as usize).copied().unwrap_or(0);
                direction.in_time_order(parent_rank, node_ranks[node as usize])
            });
            (0..).zip(&level).for_each(|(rank, &branch)| ranks[branch as usize] = rank);
            level.sort_by_key(|&branch| Reverse(users[branch as usize]));
            for &branch in level.iter().take(if top == 0 { usize::MAX } else { top }) {
                kept.push(report(&self.path(branch, direction), users[branch as usize]));
            }
        }
        let left_off = (users.len() - kept.len()) as u64;
        (kept, left_off)
    }

    /// A branch's nodes in time order.
    fn path(&self, mut branch: u32, direction: Direction) -> Vec<&GroupValue> {
        let mut path = Vec::new();
        while let Some(&(parent, node)) = self.tree.branches.get(branch as usize) {
            path.push(&self.names[node as usize]);
            branch = parent;
        }
        if direction == Direction::On {
            path.reverse();
        }
        path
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
