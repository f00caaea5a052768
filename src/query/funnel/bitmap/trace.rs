//! Traces a chain back from its end. Taking the latest row for each step gives the latest start.

use std::ops::Range;

use super::reach::{FirstChain, Reach};
use super::{Carry, Order};
use crate::kernels::{Bits, accelerated};
use crate::query::scan::{Row, Slab};
use crate::{Duration, Ties};

pub(super) struct Trace<'a> {
    pub slab: &'a Slab<'a>,
    pub order: Order<'a>,
    /// For each step, the rows that can fill it as far as order goes.
    pub filled: Vec<Bits>,
    pub window: Duration,
}

/// What is known of chains besides their order within the slab.
#[derive(Clone, Copy)]
pub(super) struct Known<'a> {
    pub carry: &'a Carry<'a>,
    /// If they were found, the only rows where a chain that starts in the slab may be too long.
    pub late: Option<&'a Bits>,
}

/// Where tracing ends.
pub(super) enum Origin {
    /// At this row, which fills the first step.
    Row(usize),
    /// At this step, which no row that was searched fills.
    Unfilled(usize),
}

impl<'a> Trace<'a> {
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
            match self.nearest(earlier, row, user, &mut searched[earlier]) {
                Some(found) => row = found,
                None => return Origin::Unfilled(earlier),
            }
        }
        Origin::Row(row)
    }

    /// The last row from `searched` on that fills `step` and may come before `row`.
    #[inline(always)]
    pub fn nearest(
        &self,
        step: usize,
        row: usize,
        user: &Range<usize>,
        searched: &mut usize,
    ) -> Option<usize> {
        let (from, limit) = (user.start.max(*searched), self.order.limit(row, user));
        *searched = from.max(limit);
        self.filled[step].last_in(from..limit)
    }

    /// Adds to `reached` the rank of each user for whom one of `ends` fills `step` within the window.
    pub fn settle(&self, step: usize, ends: &Bits, known: Known<'a>, reached: &mut Bits) {
        if ends.is_empty() {
            return;
        }
        let mut doubtful = self.slab.users_with(ends);
        doubtful -= reached;
        let mut searched = vec![0; step];
        accelerated!(|_| {
            for rank in doubtful.iter() {
                if self.first_chain(step, ends, rank, known, &mut searched).is_some() {
                    reached.insert(rank);
                }
            }
        });
    }

    /// Adds to `reach` the users who first reach `step` in this slab, with the time that they take.
    pub fn time(&self, step: usize, known: Known<'a>, reach: &mut Reach) {
        let (slab, ends) = (self.slab, &self.filled[step]);
        let mut users = slab.users_with(ends).deposit(&slab.users);
        users -= &reach.steps[step];
        let mut searched = vec![0; step];
        let mut chains = Vec::with_capacity(users.count());
        accelerated!(|cpu| {
            for user in users.to_vec().into_iter().map(|user| user as usize) {
                let rank = slab.users.rank(user) - 1;
                if let Some(chain) = self.first_chain(step, ends, rank, known, &mut searched) {
                    chains.push((user, chain));
                }
            }
            // Apart from the search and its branches, the reads of many chains overlap.
            for (user, (start, end)) in chains {
                let duration = if std::ptr::eq(start.slab, slab) {
                    slab.times.between(cpu, start.row, end)
                } else {
                    slab.times.time(end).since(start.time())
                };
                reach.steps[step].insert(user);
                reach.durations.push(FirstChain { user, step, duration });
            }
        });
    }

    /// The start and last row of a user's chain that has one of `ends` as its `step` and fits the
    /// window. Of those that end earliest, it is the one that starts latest.
    #[inline(always)]
    fn first_chain(
        &self,
        step: usize,
        ends: &Bits,
        rank: usize,
        known: Known<'a>,
        searched: &mut [usize],
    ) -> Option<(Row<'a>, usize)> {
        let (user, times) = (self.slab.rows_of(rank), &self.slab.times);
        let (mut from, mut carried_steps) = (user.start, 0u64);
        loop {
            let first = ends.first_in(from..user.end)?;
            from = self.order.instant_end(first, user.end);
            let end = match self.order.rule {
                Ties::Logged => ends.last_in(first..from)?,
                _ => first,
            };
            // A chain that meets an earlier, failed one has its start, and fails too.
            let start = match self.origin(step, end, &user, searched) {
                Origin::Row(row) => {
                    let is_early = known.late.is_some_and(|late| !late.contains(end));
                    let fits = is_early || times.is_within(row, end, self.window);
                    fits.then_some(Row { slab: self.slab, piece: 0, row })
                }
                Origin::Unfilled(step) if carried_steps >> step & 1 == 1 => None,
                Origin::Unfilled(step) => {
                    carried_steps |= 1 << step;
                    known.carry.start(self.slab, rank, step).filter(|&start| self.fits(start, end))
                }
            };
            if let Some(start) = start {
                return Some((start, end));
            }
        }
    }

    /// Whether `end` is within the window of a `start` in an earlier slab.
    fn fits(&self, start: Row<'_>, end: usize) -> bool {
        let times = &self.slab.times;
        times.bounds(end).1.since(start.bounds().0) <= self.window
            || times.time(end).since(start.time()) <= self.window
    }
}
