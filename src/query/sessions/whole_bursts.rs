//! Sessions straight from the burst table, with no loop over users.

use super::slab_cuts::{Cut, Cuts};
use super::tally::Totals;
use super::{Cutter, Session};
use crate::Duration;
use crate::format::BURST_GAP;
use crate::kernels::{Bits, Stretches, accelerated};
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

        let (mut users, bases) = (users.difference(&chunk.patched_users()), chunk.bases());
        for (number, slab) in bases.iter().enumerate() {
            if !slab.whole {
                users -= &slab.users;
            }
            if let later @ [next, ..] = &bases[number + 1..] {
                let mut going_on = slab.users_from(next.live_bounds().0.saturating_sub(gap));
                slab.keep_returning(&mut going_on, later, gap);
                users -= &going_on;
            }
        }
        Some(WholeBursts { users, gap })
    }

    /// Visits these users' sessions in a slab, user by user.
    #[inline(always)]
    pub fn visit<'a>(&self, slab: &'a Slab<'a>, mut visit: impl FnMut(usize, &Session<'a>)) {
        let (table, at) = (slab.times.bursts, |row| Row { slab, piece: 0, row });
        self.cut(slab).list(slab).for_each(
            #[inline(always)]
            |Cut { user, bursts, rows, .. }| {
                if self.users.contains(user) {
                    let (start, end) =
                        (table.bounds(bursts.start).0, table.bounds(bursts.end - 1).1);
                    let (first, last) = (at(rows.start), at(rows.end - 1));
                    visit(user, &Session { first, last, start, end, events: rows.len() as u64 });
                }
            },
        );
    }

    /// Cuts all of a slab's rows, and adds up these users' sessions.
    pub fn cut(&self, slab: &Slab<'_>) -> Cuts {
        let bursts = &slab.times.bursts;
        let longest_pause = bursts.clock.ticks(Duration(self.gap.0 - 1));
        let mut cuts = Bits::clone(slab.first_bursts());
        let ranks = slab.users.ranks_of(&slab.users.difference(&self.users));
        let same_user = Bits::filled(0..bursts.len).difference(&cuts);
        let others = Stretches { joined: &same_user }.onward(&ranks.deposit(slab.first_bursts()));
        let mut ticks = 0u128;
        accelerated!(|cpu| bursts.for_each_block(
            cpu,
            #[inline(always)]
            |index, block| {
                let (cuts, others) = (&mut cuts.words[index], others.words[index]);
                *cuts |= block.select(|line| block.pause_before(line) > longest_pause);
                let spans = block.lines_of(others).map(|line| block.span(line));
                ticks += u128::from(spans.fold(block.total_span(), u64::wrapping_sub));
                let bridged =
                    block.lines_of(!(*cuts | others)).map(|line| block.pause_before(line));
                ticks += bridged.map(u128::from).sum::<u128>();
            }
        ));

        let nanos = ticks * u128::from(bursts.clock.tick_nanos);
        let rows = cuts.deposit(&slab.times.burst_starts);
        let totals = if ranks.is_empty() {
            Totals::of_rows(rows.clone(), slab.rows.clone(), nanos)
        } else {
            let others = slab.first_stretches(&ranks, Stretches { joined: &slab.same_user });
            let own = Bits::filled(slab.rows.clone()).difference(&others);
            Totals::of_rows(rows.extract(&own), 0..own.count(), nanos)
        };
        Cuts { bursts: cuts, rows, totals }
    }
}
