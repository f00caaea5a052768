//! The rows that a gathered batch takes from one slab.

use super::slab::Slab;
use super::user_rows::UserRows;
use crate::Result;
use crate::kernels::{Bits, Stretches, map};

/// Rising ranges of live rows, each of one user.
#[derive(Default)]
pub(super) struct Taken {
    /// All of them, as a set.
    pub rows: Bits,
    /// For each range: its user, its first row, and the row after its last.
    pub users: Vec<u32>,
    pub starts: Vec<u32>,
    pub ends: Vec<u32>,
}

impl Taken {
    /// All that some users have. Rows that fail the standing filter come too, so that ranges stay
    /// long and ties hold.
    pub fn of_users(slab: &Slab<'_>, users: &Bits) -> Taken {
        if let Some(live) = &slab.live {
            return Taken::of_rows(slab, slab.rows_of(users).intersection(live));
        }
        let chosen = slab.users.ranks_of(users);
        let [starts, ends] = slab.user_starts.stretches(&chosen, slab.rows.end as u32);
        let is_all = starts.len() == slab.users.len();
        let rows = if is_all { slab.all_rows() } else { slab.rows_of(users) };
        Taken { rows, users: slab.users.intersection(users).to_vec(), starts, ends }
    }

    /// For each of some users who have no dead row: their bursts up to the last of the `early` ones,
    /// or from the first of the `late` ones, or all if they have both. So none is left out between
    /// two that are taken.
    pub fn of_ends(slab: &Slab<'_>, users: &Bits, [early, late]: [Bits; 2]) -> Result<Taken> {
        let (by_burst, burst_starts) = (slab.user_bursts()?, &slab.times()?.burst_starts);
        let each_user = by_burst.each_user();
        let mut bursts = each_user.up_to(&early).union(&each_user.onward(&late));
        bursts.add_intersection(&each_user.onward(&early), &each_user.up_to(&late));
        bursts &= &by_burst.rows_of(users);

        let each_burst = Stretches { joined: &slab.all_rows().difference(burst_starts) };
        Ok(Taken::of_rows(slab, each_burst.onward(&bursts.deposit(burst_starts))))
    }

    fn of_rows(all: &UserRows, rows: Bits) -> Taken {
        let continuing = rows.intersection(&rows.shifted_up()).difference(&all.user_starts);
        let starts = rows.difference(&continuing).to_vec();
        let ends = map(rows.difference(&continuing.shifted_down()).to_vec(), |last| last + 1);
        let users = all.users_of(&starts);
        Taken { rows, users, starts, ends }
    }
}
