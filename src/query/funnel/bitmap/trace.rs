//! Traces a chain back from its end. Taking the latest row for each step gives the latest start.

use std::ops::Range;

use super::{Carry, Order};
use crate::kernels::{Bits, accelerated};
use crate::query::scan::Slab;
use crate::{Duration, Ties};

pub(super) struct Trace<'a> {
    pub slab: &'a Slab<'a>,
    pub order: &'a Order<'a>,
    /// For each step, the rows that can fill it as far as order goes.
    pub filled: &'a [Bits],
    pub window: Duration,
}

/// Where tracing ends.
pub(super) enum Origin {
    /// At this row, which fills the first step.
    Row(usize),
    /// At this step, which no row that was searched fills.
    Unfilled(usize),
}

impl Trace<'_> {
    /// Traces the chain that has `row` as its `step`, looking for each earlier step from its place
    /// in `searched` on. Those places then move up, so that no row is searched twice.
    #[inline(always)]
    pub fn origin(
        &self,
        step: usize,
        mut row: usize,
        user: &Range<usize>,
        searched: &mut [usize],
    ) -> Origin {
        for earlier in (0..step).rev() {
            let limit = self.order.limit(row, user);
            let from = searched[earlier].max(user.start);
            searched[earlier] = from.max(limit);
            match self.filled[earlier].last_in(from..limit) {
                Some(found) => row = found,
                None => return Origin::Unfilled(earlier),
            }
        }
        Origin::Row(row)
    }

    /// Adds to `reached` the rank of each user for whom one of `ends` fills `step` within the window.
    pub fn settle(&self, step: usize, ends: &Bits, carry: &Carry, reached: &mut Bits) {
        if ends.is_empty() {
            return;
        }
        let mut doubtful = self.slab.users_with(ends);
        doubtful -= reached;
        let mut searched = vec![0; step];
        accelerated!(|_| {
            for rank in doubtful.iter() {
                let user = self.slab.rows_of(rank);
                let mut from = user.start;
                while let Some(end) = ends.first_in(from..user.end) {
                    // A chain that meets an earlier, failed one has its start, and fails too.
                    let in_time = match self.origin(step, end, &user, &mut searched) {
                        Origin::Row(start) => self.slab.times.is_within(start, end, self.window),
                        Origin::Unfilled(step) => carry.start(rank, step).is_some_and(|start| {
                            self.slab.times.time(end).since(start) <= self.window
                        }),
                    };
                    if in_time {
                        reached.insert(rank);
                        break;
                    }
                    from = match self.order.rule {
                        Ties::Logged => end + 1,
                        _ => self.order.instant_end(end, user.end),
                    };
                }
            }
        });
    }
}
