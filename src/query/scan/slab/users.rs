//! From a slab's rows to its users, and back.

use std::ops::Range;

use super::Slab;
use crate::kernels::{Bits, RankedBits, Stretches, accelerated, set_range};
use crate::query::scan::Selection;
use crate::{Duration, Timestamp};

/// Searching for one user's rows costs about as much as listing those of this many.
const USERS_PER_SEARCH: usize = 16;

/// Marking one user's rows costs about as much as a pass over this many words.
const WORDS_PER_USER: usize = 8;

impl Slab<'_> {
    /// The ranks of the users who have one of `rows`.
    pub fn users_with(&self, rows: &Bits) -> Bits {
        self.user_starts.touched(rows)
    }

    /// Each user's first burst.
    pub fn first_bursts(&self) -> &RankedBits {
        let find = || RankedBits::new(self.user_starts.extract(&self.times.burst_starts));
        self.first_bursts.get_or_init(find)
    }

    /// Some of the chunk's users, among whom are all with a live row here at `time` or later.
    pub fn users_from(&self, time: Timestamp) -> Bits {
        if time <= self.live_bounds().0 {
            return Bits::clone(&self.users);
        }
        self.first_bursts().touched(&self.times.bursts_ending_from(time)).deposit(&self.users)
    }

    /// The rows of the user of some rank.
    #[inline]
    pub fn rows_of(&self, rank: usize) -> Range<usize> {
        match self.user_bounds.get() {
            Some(bounds) => bounds[rank] as usize..bounds[rank + 1] as usize,
            None => self.search_rows_of(rank),
        }
    }

    fn search_rows_of(&self, rank: usize) -> Range<usize> {
        if self.searches.replace(self.searches.get() + 1) > self.user_count / USERS_PER_SEARCH {
            let mut bounds = self.user_starts.to_vec();
            bounds.push(self.rows.end as u32);
            self.user_bounds.get_or_init(|| bounds);
        }
        let start = self.user_starts.nth(rank);
        start..self.user_starts.first_in(start + 1..self.rows.end).unwrap_or(self.rows.end)
    }

    /// The rows in the first stretch of each user of some ranks.
    pub fn first_stretches(&self, ranks: &Bits, stretches: Stretches<'_>) -> Bits {
        if ranks.count() * WORDS_PER_USER > self.user_starts.words.len() {
            return stretches.onward(&ranks.deposit(&self.user_starts));
        }
        let mut rows = self.user_starts.cleared();
        for user in ranks.iter().map(|rank| self.rows_of(rank)) {
            let end = stretches.joined.first_absent_in(user.start + 1..user.end);
            set_range(&mut rows.words, user.start..end.unwrap_or(user.end));
        }
        rows
    }

    /// Takes out of `waiting` the chunk's users who have a row of `selection` here, and returns them
    /// and the first such row of each.
    pub fn take_firsts(&self, selection: Selection, waiting: &mut Bits) -> (Vec<u32>, Vec<u32>) {
        let rows = self.selection(selection);
        let users = self.users_with(rows).deposit(&self.users);
        let mut firsts = Stretches { joined: &self.same_user }.firsts(rows);
        let taken = users.intersection(waiting);
        if taken != users {
            firsts = waiting.extract(&users).deposit(&RankedBits::new(firsts));
        }
        *waiting -= &taken;
        (taken.to_vec(), firsts.to_vec())
    }

    /// Keeps those of the chunk's `users` who may have a row in the `later` base slabs at most
    /// `pause` after this one ends.
    pub fn keep_returning(&self, users: &mut Bits, later: &[Slab<'_>], pause: Duration) {
        let latest = self.live_bounds().1.saturating_add(pause);
        let mut in_reach = later.iter().take_while(|slab| slab.live_bounds().0 <= latest);
        match (in_reach.next(), in_reach.next()) {
            (None, _) => *users = users.cleared(),
            (Some(next), None) => {
                *users &= &next.users;
                let bursts = next.times.bursts;
                let firsts = next.users.ranks_of(users).deposit(next.first_bursts());
                let mut starts = firsts.iter().map(|burst| bursts.bounds(burst).0);
                accelerated!(|_| users.retain(
                    #[inline(always)]
                    |_| starts.next().is_some_and(|start| start <= latest)
                ));
            }
            // With so long a pause, most users do return.
            (Some(_), Some(_)) => {}
        }
    }
}
