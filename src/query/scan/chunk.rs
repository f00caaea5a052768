//! Some users of a shard, with their rows in the scan's segments that could matter.

use std::ops::Range;

use super::ranges::MAX_CHUNK_ROWS;
use super::slab::Slab;
use super::taken::Taken;
use super::{Batch, Scan, Selection};
use crate::format::UserNumber;
use crate::kernels::Bits;
use crate::{Duration, Result, Timestamp, UserId};

/// What the operators hold for each row of a chunk, in sets and lists.
const WORKING_BYTES_PER_ROW: u64 = 24;

const LARGE_USER: &str = "one user has too many events; leave them out with `audience`";
const NO_ROOM: &str = "too little is left to scan with; set `top`, or raise the limit";

/// If more than one user in this many must be gathered, it is quicker to gather all.
const MAX_GATHERED_SHARE: usize = 3;

/// Gathering one user in this many costs about as much as it saves a funnel.
const FEW_USERS: usize = 7;

/// Within a chunk, a user is known by their number less that of the chunk's first word.
pub(crate) struct Chunk<'a> {
    pub scan: &'a Scan<'a>,
    first_number: usize,
    room: usize,
    /// The only users whose rows are live, unless all are.
    admitted: Option<&'a Bits>,
    /// Base segments in time order, then patches.
    pub(super) slabs: &'a [Slab<'a>],
}

impl Scan<'_> {
    /// Lends the chunk of some users, unless they have no rows.
    pub fn with_chunk(
        &self,
        users: &Range<usize>,
        visit: &mut dyn FnMut(&Chunk<'_>) -> Result<()>,
    ) -> Result<()> {
        let first_number = users.start / 64 * 64;
        let room = users.end - first_number;
        let admitted = self.only.map(|only| {
            let mut admitted = Bits::none(room);
            let numbers = only.range(users.start as u32..=(users.end - 1) as u32);
            numbers.for_each(|number| admitted.insert(number as usize - first_number));
            admitted
        });
        let slab = |part: usize| Slab::new(self, &self.parts[part], users, admitted.as_ref());
        let slabs = self.parts_for(users).map(slab).filter_map(Result::transpose);
        let slabs = slabs.collect::<Result<Vec<_>>>()?;
        // Only touches read the segments that end before the plan's span.
        let is_early =
            |slab: &&Slab<'_>| self.plan.span.from.is_some_and(|from| slab.live_bounds().1 < from);
        let early = slabs.iter().take_while(is_early).count();
        if slabs.len() == early {
            return Ok(());
        }
        let rows: u64 = slabs.iter().map(|it| it.rows.len() as u64).sum();
        let advice = if rows > 2 * MAX_CHUNK_ROWS { LARGE_USER } else { NO_ROOM };
        let working = self.control.reservation();
        let touches = self.plan.touches().count() as u64;
        working.grow(rows * WORKING_BYTES_PER_ROW * (1 + touches), advice)?;
        let admitted = admitted.as_ref();
        let chunk = Chunk { scan: self, first_number, room, admitted, slabs: &slabs };
        if touches > 0 {
            chunk.trace_touches()?;
        }
        visit(&Chunk { slabs: &slabs[early..], ..chunk })
    }
}

impl<'a> Chunk<'a> {
    /// An empty set of the chunk's users.
    pub fn nobody(&self) -> Bits {
        Bits::none(self.room)
    }

    /// One more than the greatest user.
    pub fn room(&self) -> usize {
        self.room
    }

    pub fn number(&self, user: usize) -> UserNumber {
        UserNumber((self.first_number + user) as u32)
    }

    /// The ids of some users. It is quickest if they rise.
    pub fn ids(&self, users: &[u32]) -> Result<Vec<UserId>> {
        let shard = self.scan.shard;
        shard.index.ids_of(shard.number, users.iter().map(|&user| self.number(user as usize)))
    }

    /// The users who have a row, dead or live.
    pub fn everybody(&self) -> Bits {
        self.slabs.iter().fold(self.nobody(), |users, slab| users.union(&slab.users))
    }

    /// The users who have a row in `selection`.
    pub fn users_with(&self, selection: Selection) -> Result<Bits> {
        let mut users = self.nobody();
        for slab in self.slabs {
            if selection == Selection::ALL && slab.is_whole {
                users |= &slab.users;
            } else {
                users |= &slab.users_with(slab.selection(selection)?);
            }
        }
        Ok(users)
    }

    /// Every row where it lies, for work to which order means nothing.
    pub fn unordered_batches(&self) -> Vec<Batch<'a>> {
        self.slabs.iter().map(|slab| Batch::in_place(slab, None)).collect()
    }

    /// Every row, in batches that part a user's rows only at pauses longer than `reach`. The batches
    /// that have a user come in time order.
    pub fn batches(&self, reach: Duration) -> Result<Vec<Batch<'a>>> {
        let gathered = self.irregular().union(&self.crossing(reach)?);
        if gathered.is_empty() {
            return Ok(self.bases().iter().map(|slab| Batch::in_place(slab, None)).collect());
        }
        let everybody = self.everybody();
        if gathered.count() * MAX_GATHERED_SHARE > everybody.count() {
            return Ok(vec![Batch::gathered(self, &everybody)?]);
        }
        let in_place = self.bases().iter().map(|slab| Ok(Batch::in_place(slab, Some(&gathered))));
        in_place.chain([Batch::gathered(self, &gathered)]).collect()
    }

    /// All the rows of the users who have a row in `selection`, copied close together, if they are few.
    pub fn gather_if_few(&self, selection: Selection) -> Result<Option<Batch<'a>>> {
        let (mut selected, mut all) = (0, 0);
        for slab in self.slabs {
            selected += slab.selection(selection)?.count();
            all += slab.rows.len();
        }
        if selected == 0 || selected * FEW_USERS * FEW_USERS > all {
            return Ok(None);
        }
        let users = self.users_with(selection)?;
        let are_few = users.count() * FEW_USERS < self.everybody().count();
        are_few.then(|| Batch::gathered(self, &users)).transpose()
    }

    /// If it has, no user has rows in two of its batches.
    pub fn has_one_segment(&self) -> bool {
        self.slabs.len() == 1
    }

    /// All the rows of some users, in one batch.
    pub fn batch_of(&self, users: &Bits) -> Result<Batch<'a>> {
        match self.slabs {
            [only] if only.with_dead_rows.is_none() => {
                Ok(Batch::in_place(only, Some(&users.complement())))
            }
            _ => Batch::gathered(self, users),
        }
    }

    /// Enough rows of some users to show all that happens to them in any time of some `length` that
    /// has rows of two base segments. Whatever seems to take no longer lacks none of the rows between
    /// its ends. It leaves out the users whose rows [`Chunk::batches`] always gathers.
    pub fn batch_near_seams(&self, users: &Bits, length: Duration) -> Result<Batch<'a>> {
        let (bases, mut users) = (self.bases(), users.difference(&self.irregular()));
        self.admitted.inspect(|&admitted| users &= admitted);
        let users = &users;
        let take = |(position, slab): (usize, &Slab<'_>)| {
            let (first, last) = slab.live_bounds();
            let before = position.checked_sub(1).and_then(|it| bases.get(it));
            let until = before.map(|it| it.live_bounds().1.saturating_add(length));
            let from = bases.get(position + 1).map(|it| it.live_bounds().0.saturating_sub(length));
            if users.intersection(&slab.users).is_empty() {
                return Ok(Taken::default());
            } else if until.is_some_and(|it| last <= it) || from.is_some_and(|it| it <= first) {
                return Ok(Taken::of_users(slab, users));
            }
            let times = slab.times()?;
            let near = |bounds: Option<(Timestamp, Timestamp)>| match bounds {
                Some((from, until)) if from <= until => times.bursts_near(from, until),
                _ => Ok(Bits::none(times.burst_starts.len())),
            };
            let ends = [near(until.map(|it| (first, it)))?, near(from.map(|it| (it, last)))?];
            Taken::of_ends(slab, users, ends)
        };
        Batch::of_taken(self, self.slabs.iter().enumerate().map(take).collect::<Result<_>>()?)
    }

    /// Some users, among whom are all with rows of two base segments at most `reach` apart.
    pub fn crossing(&self, reach: Duration) -> Result<Bits> {
        let (mut crossing, mut leaving) = (self.nobody(), self.nobody());
        let mut reached = Timestamp(i64::MIN);
        for [slab, next] in self.bases().array_windows() {
            let (last, first) = (slab.live_bounds().1, next.live_bounds().0);
            if reached < first {
                leaving = self.nobody();
            }
            reached = last.saturating_add(reach);
            if reached >= first {
                leaving |= &users_between(slab, first.saturating_sub(reach), last)?;
                crossing |= &users_between(next, first, reached)?.intersection(&leaving);
            }
        }
        Ok(crossing)
    }

    /// The users who have rows in a patch.
    pub(super) fn patched(&self) -> Bits {
        let patches = &self.slabs[self.bases().len()..];
        patches.iter().fold(self.nobody(), |users, slab| users.union(&slab.users))
    }

    /// The users for whom no slab's marks and bursts can be taken as they are.
    pub(super) fn irregular(&self) -> Bits {
        let with_dead_rows = self.slabs.iter().filter_map(|slab| slab.with_dead_rows.as_ref());
        with_dead_rows.fold(self.patched(), |users, more| users.union(more))
    }

    fn bases(&self) -> &'a [Slab<'a>] {
        &self.slabs[..self.slabs.partition_point(|slab| !slab.is_patch())]
    }
}

/// Some users, among whom are all with a live row in `slab` from `first` to `last`.
fn users_between(slab: &Slab<'_>, first: Timestamp, last: Timestamp) -> Result<Bits> {
    if first <= slab.live_bounds().0 && slab.live_bounds().1 <= last {
        return Ok(Bits::clone(&slab.users));
    }
    Ok(slab.user_bursts()?.users_with(&slab.times()?.bursts_near(first, last)?))
}
