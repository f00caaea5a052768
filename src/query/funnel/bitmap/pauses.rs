//! What the burst table alone says about the window.

use std::hint::select_unpredictable;

use crate::Duration;
use crate::format::BurstBlock;
use crate::kernels::{Bits, Stretches, accelerated};
use crate::query::scan::Slab;

/// Tracing the chains of one entry costs about as much as looking at this many bursts.
const BURSTS_PER_ENTRY: usize = 8;

/// A slab's rows, cut into stretches at each user and at each pause longer than the window.
pub(super) enum Pauses {
    /// There is no window, or too few entries to be worth reading the table: only users cut.
    Unread,
    Read {
        joined: Bits,
        /// The rows that may be more than a window after their stretch's first.
        late: Bits,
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
        let mut cuts = Bits::clone(slab.first_bursts());
        let mut late = cuts.cleared();
        let mut stretch_start = 0;
        accelerated!(|cpu| bursts.for_each_block(
            cpu,
            #[inline(always)]
            |index, block| {
                cuts.words[index] |= block.select(|line| block.pause_before(line) > window);
                late.words[index] =
                    late_bursts(block, cuts.words[index], window, &mut stretch_start);
            }
        ));
        let joined = slab.same_user.difference(&cuts.deposit(starts));
        Pauses::Read { late: Stretches { joined: &joined }.onward(&late.deposit(starts)), joined }
    }

    /// The rows that lie in the same stretch as the row before.
    pub fn joined<'a>(&'a self, slab: &'a Slab<'_>) -> &'a Bits {
        match self {
            Pauses::Unread => &slab.same_user,
            Pauses::Read { joined, .. } => joined,
        }
    }

    /// The rows where a chain within a stretch may be too long, or `None` if it may be anywhere.
    pub fn late(&self) -> Option<&Bits> {
        match self {
            Pauses::Unread => None,
            Pauses::Read { late, .. } => Some(late),
        }
    }
}

/// The bursts that end more than `window` after their stretch's start, which for the first may have
/// been `stretch_start`.
#[inline(always)]
fn late_bursts(block: &BurstBlock, cuts: u64, window: u64, stretch_start: &mut u64) -> u64 {
    // Going through all the lines costs as much as picking out a quarter of them.
    if cuts.count_zeros() > 16 {
        let mut starts = [0; 64];
        for (line, start) in starts.iter_mut().enumerate() {
            let is_cut = cuts >> line & 1 == 1;
            *stretch_start = select_unpredictable(is_cut, block.start(line), *stretch_start);
            *start = *stretch_start;
        }
        return block.select(|line| block.end(line).wrapping_sub(starts[line]) > window);
    }
    let mut late = block.select(|line| block.span(line) > window);
    let start_of = |line: usize| match (cuts << (63 - line)).leading_zeros() as usize {
        back if back <= line => block.start(line - back),
        _ => *stretch_start,
    };
    for line in block.lines_of(!cuts) {
        late |= u64::from(block.end(line).wrapping_sub(start_of(line)) > window) << line;
    }
    *stretch_start = start_of(63);
    late
}
