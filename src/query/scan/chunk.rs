//! Some users of a shard, with their rows in the scan's segments that could matter.

use std::ops::Range;

use super::{Piece, Scan, Selection, Slab, Timeline, merge};
use crate::Result;
use crate::format::UserNumber;
use crate::kernels::Bits;

/// Within a chunk, a user is known by their number less that of the chunk's first word.
pub(crate) struct Chunk<'a> {
    pub scan: &'a Scan<'a>,
    first_number: usize,
    room: usize,
    /// Base segments in time order, then patches.
    pub slabs: Vec<Slab<'a>>,
}

impl<'a> Scan<'a> {
    /// Lends the chunk of some users. What `visit` found must be dropped if this fails.
    pub fn with_chunk<T>(
        &'a self,
        users: &Range<usize>,
        visit: impl FnOnce(&Chunk<'a>) -> Result<T>,
    ) -> Result<T> {
        let first_number = users.start / 64 * 64;
        let room = users.end - first_number;
        let admitted = self.only.map(|only| {
            let mut admitted = Bits::none(room);
            let numbers = only.range(users.start as u32..=(users.end - 1) as u32);
            numbers.for_each(|number| admitted.insert(number as usize - first_number));
            admitted
        });
        let has_nobody = admitted.as_ref().is_some_and(Bits::is_empty);
        let sources = self.parts_for(users).filter(|_| !has_nobody);
        let slabs = sources.map(|source| Slab::new(self, source, users, admitted.as_ref()));
        let slabs = slabs.filter_map(Result::transpose).collect::<Result<_>>()?;
        let chunk = Chunk { scan: self, first_number, room, slabs };
        let found = visit(&chunk);
        chunk.slabs.into_iter().find_map(Slab::into_damage).map_or(found, Err)
    }
}

impl<'a> Chunk<'a> {
    /// An empty set of the chunk's users.
    pub fn nobody(&self) -> Bits {
        Bits::none(self.room)
    }

    pub fn number(&self, user: usize) -> UserNumber {
        UserNumber((self.first_number + user) as u32)
    }

    /// The users who have a row in `selection`.
    pub fn users_with(&self, selection: Selection) -> Bits {
        let mut users = self.nobody();
        for slab in &self.slabs {
            if selection == Selection::ALL && slab.whole && self.scan.only.is_none() {
                users |= &slab.users;
            } else {
                users |= &slab.users_with(slab.selection(selection)).deposit(&slab.users);
            }
        }
        users
    }

    /// The slabs that are no patches, in time order.
    pub fn bases(&self) -> &[Slab<'a>] {
        &self.slabs[..self.slabs.partition_point(|slab| !slab.is_patch())]
    }

    /// The users who have rows in a patch, and so are in order only on their timelines.
    pub fn patched_users(&self) -> Bits {
        let mut users = self.nobody();
        self.slabs.iter().filter(|slab| slab.is_patch()).for_each(|slab| users |= &slab.users);
        users
    }

    /// [`Chunk::timelines`], for a visit that can fail.
    pub fn try_timelines(
        &self,
        users: &Bits,
        mut visit: impl FnMut(&Timeline<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut outcome = Ok(());
        self.timelines(users, |timeline| {
            if outcome.is_ok() {
                outcome = visit(timeline);
            }
        });
        outcome
    }

    /// Visits the timelines of `users`, in order of number.
    #[inline(always)]
    pub fn timelines(&self, users: &Bits, mut visit: impl FnMut(&Timeline<'_>)) {
        let mut pieces = Vec::new();
        for user in users.iter() {
            pieces.clear();
            for slab in self.slabs.iter().filter(|slab| slab.users.contains(user)) {
                pieces.push(Piece { slab, rows: slab.rows_of(slab.users.rank(user) - 1) });
            }
            if matches!(&pieces[..], [_, .., last] if last.slab.is_patch()) {
                merge::into_logged_order(&mut pieces, self.scan.plan.keys.len());
            }
            visit(&Timeline { user, number: self.number(user), pieces: &pieces });
        }
    }
}
