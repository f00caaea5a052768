//! Counting each group's distinct users, with no set of them.
//!
//! Users come in order, so a group need only remember which of the latest few it has seen.

use std::hint::select_unpredictable;

use super::{Merge, NO_GROUP, first, merge_at, update_each};
use crate::kernels::{Bits, accelerated, greatest, pick};
use crate::query::executor::HeapSize;

/// Users are taken in blocks of this many: the bits of [`Cell::seen`].
const BLOCK: u32 = u32::BITS;

/// With few groups, it is quicker to set a flag for each user and group, and to add those up.
const FLAGS_PER_VISIT: usize = 8;
const MAX_FLAGS: usize = 1 << 20;
const FLAGS_AT_ONCE: usize = 16;

/// Taking a block from each of more lists than this is slow, since each has only a few of its users.
const FEW_LISTS: usize = 4;

/// Some users, who never fall, each with a group that they are in.
pub(crate) struct Visits {
    pub users: Vec<u32>,
    pub groups: Vec<u32>,
}

#[derive(Default)]
pub(crate) struct Distinct {
    cells: Vec<Cell>,
    /// How many blocks there have been.
    blocks: u32,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    count: u64,
    block: u32,
    seen: u32,
}

impl Cell {
    /// The user is counted from a block that has `before` others before it.
    #[inline(always)]
    fn visit(&mut self, before: u32, user: u32) {
        let block = before + user / BLOCK;
        let seen = select_unpredictable(self.block == block, self.seen, 0);
        self.count += u64::from(!seen >> (user % BLOCK) & 1);
        (self.block, self.seen) = (block, seen | 1 << (user % BLOCK));
    }
}

impl Merge for Cell {
    #[inline]
    fn merge(&mut self, other: Cell) {
        self.count += other.count;
    }
}

impl Distinct {
    /// Counts users who are in no other call, though they may be in several of the lists. There are
    /// `groups` groups so far.
    pub fn add(&mut self, groups: usize, lists: &[Visits]) {
        let cells = first(&mut self.cells, groups);
        let Some(last) = lists.iter().filter_map(|list| list.users.last()).max() else { return };
        let visits: usize = lists.iter().map(|list| list.users.len()).sum();
        let (users, width) = (*last as usize + 1, groups.next_multiple_of(FLAGS_AT_ONCE));
        if users * width <= MAX_FLAGS.min(visits * FLAGS_PER_VISIT) {
            return cells
                .iter_mut()
                .zip(flagged(lists, users, width))
                .for_each(|(cell, users)| cell.count += u64::from(users));
        }
        let others;
        let mut lists = lists;
        if lists.len() > FEW_LISTS {
            others = count_first_groups(cells, lists, users);
            lists = &others;
        }
        let blocks = last / BLOCK + 1;
        if self.blocks.checked_add(blocks).is_none() {
            cells.iter_mut().for_each(|cell| (cell.block, cell.seen) = (0, 0));
            self.blocks = 0;
        }
        let before = self.blocks;
        self.blocks += blocks;
        if let [Visits { users, groups }] = lists {
            let visit = |cell: &mut Cell, &user: &u32| cell.visit(before, user);
            return accelerated!(|_| update_each(cells, groups, users, visit));
        }
        let mut lists = Vec::from_iter(lists.iter().map(|it| (&it.users[..], &it.groups[..])));
        accelerated!(|_| for block in 0..blocks {
            for list in &mut lists {
                let (mut users, mut groups) = *list;
                while let ([user, later_users @ ..], [group, later_groups @ ..]) = (users, groups)
                    && user / BLOCK == block
                {
                    cells[*group as usize].visit(before, *user);
                    (users, groups) = (later_users, later_groups);
                }
                *list = (users, groups);
            }
        });
    }

    /// Counts a user for each of `visited`, where no user has a group twice or is in another call.
    pub fn add_distinct(&mut self, groups: usize, visited: &[u32]) {
        count_each(first(&mut self.cells, groups), visited);
    }

    /// [`Distinct::add_distinct`], for a caller who does not know how many groups there are.
    pub fn add_each(&mut self, visited: &[u32]) {
        self.add_distinct(greatest(visited).map_or(0, |last| last as usize + 1), visited);
    }

    /// Adds another thread's counts, given the number that each of its groups has here.
    pub fn absorb(&mut self, numbers: &[u32], other: Distinct) {
        merge_at(&mut self.cells, numbers, other.cells);
    }

    pub fn count(&self, group: u32) -> u64 {
        self.cells.get(group as usize).map_or(0, |cell| cell.count)
    }

    pub fn counts(&self) -> Vec<u64> {
        self.cells.iter().map(|cell| cell.count).collect()
    }
}

/// Counts a new user for each of `visited`.
fn count_each(cells: &mut [Cell], visited: &[u32]) {
    update_each(cells, visited, visited, |cell, _| cell.count += 1);
}

/// Counts each of the `users` in the first group that they visit, and returns their visits to others.
/// Most keys, such as a city, seldom change for a user.
fn count_first_groups(cells: &mut [Cell], lists: &[Visits], users: usize) -> Vec<Visits> {
    let mut firsts = vec![NO_GROUP; users];
    for Visits { users, groups } in lists.iter().rev() {
        users.iter().zip(groups).for_each(|(&user, &group)| firsts[user as usize] = group);
    }
    let visited = Bits::of(&firsts, |group| group != NO_GROUP).compress(&firsts);
    count_each(cells, &visited);
    let others = lists.iter().map(|Visits { users, groups }| {
        let differs = Bits::of_pairs(&pick(&firsts, users), groups, |first, it| first != it);
        Visits { users: differs.compress(users), groups: differs.compress(groups) }
    });
    others.filter(|it| !it.users.is_empty()).collect()
}

/// How many of the `users` visit each of `width` groups. No visit waits for the one before.
fn flagged(lists: &[Visits], users: usize, width: usize) -> Vec<u32> {
    let (mut flags, mut counts) = (vec![0u8; users * width], vec![0; width]);
    for Visits { users, groups } in lists {
        for (&user, &group) in users.iter().zip(groups) {
            flags[user as usize * width + group as usize] = 1;
        }
    }
    let sums = counts.as_chunks_mut::<FLAGS_AT_ONCE>().0;
    accelerated!(|_| for own in flags.chunks_exact(width) {
        for (sums, flags) in sums.iter_mut().zip(own.as_chunks::<FLAGS_AT_ONCE>().0) {
            *sums = std::array::from_fn(|it| sums[it] + u32::from(flags[it]));
        }
    });
    counts
}

impl HeapSize for Distinct {
    fn heap_bytes(&self) -> usize {
        self.cells.heap_bytes()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn a_user_counts_once_in_each_group_however_many_lists_have_them(
            calls in vec(vec(vec((0..70u32, 0..5u32), 0..60), 0..2 * FEW_LISTS), 1..3),
            groups in prop::sample::select(&[5, 500][..]),
        ) {
            let (mut distinct, mut expected) = (Distinct::default(), vec![0; groups]);
            for mut lists in calls {
                lists.iter_mut().for_each(|list| list.sort_by_key(|&(user, _)| user));
                BTreeSet::from_iter(lists.concat()).iter().for_each(|it| expected[it.1 as usize] += 1);
                let lists = lists.into_iter().map(|list| list.into_iter().unzip());
                distinct.add(groups, &Vec::from_iter(lists.map(|(users, groups)| Visits { users, groups })));
            }
            prop_assert_eq!(distinct.counts(), expected);
        }
    }
}
