//! Sessions straight from the burst table, with no loop over users.

use super::tally::Totals;
use super::{Cutter, Session};
use crate::Duration;
use crate::format::BURST_GAP;
use crate::kernels::{Bits, accelerated};
use crate::query::scan::{Chunk, Row, Selection, Slab};

/// With fewer of a chunk's users wanted than one in this many, their timelines are quicker.
const MIN_SHARE: usize = 4;

/// Some users whose every session is some whole bursts of one segment.
pub(super) struct WholeBursts {
    pub users: Bits,
    gap: Duration,
}

impl WholeBursts {
    /// Those of `users` who qualify, unless the cutter looks inside bursts.
    pub fn among(users: &Bits, cutter: &Cutter, chunk: &Chunk<'_>) -> Option<WholeBursts> {
        let only_pauses_cut =
            cutter.rows == Selection::ALL && cutter.days.is_none() && cutter.split_on.is_empty();
        let most_users = chunk.slabs.iter().map(|slab| slab.user_count).max()?;
        let pays = only_pauses_cut && users.count() * MIN_SHARE >= most_users;
        let gap = cutter.gap.filter(|&gap| pays && gap >= BURST_GAP)?;

        let mut users = users.clone();
        for (number, slab) in chunk.slabs.iter().enumerate() {
            if slab.is_patch() || !slab.whole {
                users -= &slab.users;
            } else if let Some(next) = chunk.slabs.get(number + 1).filter(|it| !it.is_patch()) {
                let late = slab.times.bursts_ending_from(next.live_bounds().0.saturating_sub(gap));
                let late = late.deposit(&slab.times.burst_starts);
                users -= &slab.users_with(&late).deposit(&slab.users);
            }
        }
        Some(WholeBursts { users, gap })
    }

    /// Whether these are all of a slab's users.
    pub fn cover(&self, slab: &Slab<'_>) -> bool {
        let mut others = Bits::clone(&slab.users);
        others -= &self.users;
        others.is_empty()
    }

    /// The totals of all of a slab's sessions, but for their users.
    pub fn totals(&self, slab: &Slab<'_>) -> Totals {
        let (mut firsts, ticks) = self.cut(slab);
        firsts = firsts.deposit(&slab.times.burst_starts);
        let nanos = ticks * u128::from(slab.times.bursts.clock.tick_nanos);
        Totals::of_rows(firsts, slab.rows.clone(), nanos)
    }

    /// Visits these users' sessions in a slab, user by user.
    #[inline(always)]
    pub fn visit<'a>(&self, slab: &'a Slab<'a>, mut visit: impl FnMut(usize, &Session<'a>)) {
        let (bursts, users) = (slab.times.bursts, slab.users.to_vec());
        let mut next_bursts = self.cut(slab).0.to_vec();
        next_bursts.push(bursts.len as u32);
        let mut rows = slab.times.burst_starts.to_vec();
        rows.push(slab.rows.end as u32);
        let at = |row: u32| Row { slab, piece: 0, row: row as usize };

        let (mut users_begun, mut first_burst) = (0, 0);
        for next_burst in next_bursts.into_iter().skip(1).map(|burst| burst as usize) {
            let (first, next) = (rows[first_burst], rows[next_burst]);
            users_begun += usize::from(slab.user_starts.contains(first as usize));
            let user = users[users_begun - 1] as usize;
            if self.users.contains(user) {
                let (start, end) = (bursts.bounds(first_burst).0, bursts.bounds(next_burst - 1).1);
                let events = u64::from(next - first);
                visit(user, &Session { first: at(first), last: at(next - 1), start, end, events });
            }
            first_burst = next_burst;
        }
    }

    /// The bursts that begin a session, and the ticks that all the sessions last.
    fn cut(&self, slab: &Slab<'_>) -> (Bits, u128) {
        let bursts = &slab.times.bursts;
        let longest_pause = bursts.clock.ticks(Duration(self.gap.0 - 1));
        let mut cuts = slab.user_starts.extract(&slab.times.burst_starts);
        let mut ticks = 0;
        accelerated!(|cpu| bursts.for_each_block(
            cpu,
            #[inline(always)]
            |index, block| {
                let cuts = &mut cuts.words[index];
                *cuts |= block.select(|line| block.pause_before(line) > longest_pause);
                ticks += u128::from(block.total_span());
                let bridged = block.lines_of(!*cuts).map(|line| block.pause_before(line));
                ticks += bridged.map(u128::from).sum::<u128>();
            }
        ));
        (cuts, ticks)
    }
}
