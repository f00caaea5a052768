//! What the burst table alone says about the window.

use crate::Duration;
use crate::format::BurstBlock;
use crate::kernels::{Bits, accelerated};
use crate::query::scan::Slab;

/// Tracing the chains of one entry costs about as much as looking at this many bursts.
const BURSTS_PER_ENTRY: usize = 8;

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
        let mut stretch_start = 0;
        accelerated!(|cpu| bursts.for_each_block(
            cpu,
            #[inline(always)]
            |index, block| {
                cuts.words[index] |= block.select(|line| block.pause_before(line) > window);
                early.words[index] =
                    early_bursts(block, cuts.words[index], window, &mut stretch_start);
            }
        ));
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

/// The bursts that end within `window` of their stretch's start, which for the first may have been
/// `stretch_start`.
#[inline(always)]
fn early_bursts(block: &BurstBlock, cuts: u64, window: u64, stretch_start: &mut u64) -> u64 {
    let mut early = cuts & block.select(|line| block.span(line) <= window);
    let start_of = |line: usize| match (cuts << (63 - line)).leading_zeros() as usize {
        back if back <= line => block.start(line - back),
        _ => *stretch_start,
    };
    for line in block.lines_of(!cuts) {
        early |= u64::from(block.end(line).wrapping_sub(start_of(line)) <= window) << line;
    }
    *stretch_start = start_of(63);
    early
}
