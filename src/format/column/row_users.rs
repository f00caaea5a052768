//! From the rows of a block to their users.

use crate::format::UserNumber;
use crate::kernels::{Bits, RankedBits, map, pick};

/// Whose each row of a block is.
pub(crate) struct RowUsers {
    starts: RankedBits,
    users: Vec<u32>,
}

impl RowUsers {
    /// `pieces` has a user and the first of some consecutive rows. Neither may fall.
    pub fn new(pieces: &[(UserNumber, u32)], rows: usize) -> RowUsers {
        let mut firsts = Bits::of_neighbours(pieces, |own, next| own.0 != next.0).shifted_up();
        firsts.insert(0);
        let firsts = firsts.select(pieces);
        let mut starts = Bits::none(rows);
        firsts.iter().for_each(|&(_, row)| starts.insert(row as usize));
        RowUsers { starts: RankedBits::new(starts), users: map(firsts, |(user, _)| user.0) }
    }

    /// The users of some rising `rows` of the file, for a block that starts at `first_row`.
    pub(super) fn of(&self, rows: &[u32], first_row: u32) -> Vec<u32> {
        let owners = self.starts.stretches_of(&map(rows, move |row| row - first_row));
        let mut lasts = Bits::of_neighbours(&owners, |own, next| own != next).compress(&owners);
        lasts.extend(owners.last());
        pick(&self.users, &lasts)
    }

    /// The same for some rising runs of rows, each given by its start and its end.
    pub(super) fn of_runs(&self, runs: &[[u32; 2]], first_row: u32) -> Vec<u32> {
        let rank = |row: u32| self.starts.rank((row - first_row) as usize);
        let owners =
            runs.iter().flat_map(|&[start, end]| &self.users[rank(start) - 1..rank(end - 1)]);
        let mut users = Vec::from_iter(owners.copied());
        users.dedup();
        users
    }
}
