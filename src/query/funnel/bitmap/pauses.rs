//! What the burst table alone says about the window.

use crate::Duration;
use crate::kernels::{Bits, accelerated};
use crate::query::scan::Slab;

/// Tracing the chains of one entry costs about as much as looking at this many bursts.
const BURSTS_PER_ENTRY: usize = 6;

/// A slab's rows, cut into stretches at each user and at each pause longer than the window.
pub(super) enum Pauses {
    /// There is no window, or too few entries to be worth reading the table: only users cut.
    Unread,
    Read {
        joined: Bits,
        /// The rows within a window of their stretch's first.
        early: Bits,
    },
}

impl Pauses {
    pub fn new(slab: &Slab<'_>, window: Option<Duration>, entries: &Bits) -> Pauses {
        let (bursts, starts) = (slab.times.bursts, &slab.times.burst_starts);
        let Some(window) = window.filter(|_| entries.count() * BURSTS_PER_ENTRY >= bursts.len)
        else {
            return Pauses::Unread;
        };
        let window = bursts.clock.ticks(window);
        let mut cuts = slab.user_starts.extract(starts);
        let mut early = cuts.cleared();
        accelerated!(|_| {
            let (mut previous_end, mut stretch_start) = (0u64, 0u64);
            for (index, (cuts, early)) in cuts.words.iter_mut().zip(&mut early.words).enumerate() {
                let (new_users, mut long_pauses, mut inside) = (*cuts, 0, 0);
                for place in 0..(bursts.len - index * 64).min(64) {
                    let (start, end) = bursts.ticks(index * 64 + place);
                    let cut =
                        (start.wrapping_sub(previous_end) > window) | (new_users >> place & 1 == 1);
                    stretch_start = std::hint::select_unpredictable(cut, start, stretch_start);
                    long_pauses |= u64::from(cut) << place;
                    inside |= u64::from(end.wrapping_sub(stretch_start) <= window) << place;
                    previous_end = end;
                }
                (*cuts, *early) = (long_pauses, inside);
            }
        });
        let mut joined = slab.same_user.clone();
        joined -= &cuts.deposit(starts);
        Pauses::Read { joined, early: slab.times.rows_of(&early) }
    }

    /// The rows that lie in the same stretch as the row before.
    pub fn joined<'a>(&'a self, slab: &'a Slab<'_>) -> &'a Bits {
        match self {
            Pauses::Unread => &slab.same_user,
            Pauses::Read { joined, .. } => joined,
        }
    }

    /// Splits the ends of chains into those that must be in the window and those in doubt.
    /// Chains through `continued` rows may have started in an earlier segment.
    pub fn split(&self, ends: &Bits, continued: &[Bits]) -> (Option<Bits>, Bits) {
        let mut doubtful = ends.clone();
        let Pauses::Read { early, .. } = self else { return (None, doubtful) };
        let mut certain = ends.clone();
        certain &= early;
        continued.iter().for_each(|rows| certain -= rows);
        doubtful -= &certain;
        (Some(certain), doubtful)
    }
}
