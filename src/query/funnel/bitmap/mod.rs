//! The bitmap matcher: who reaches each step of an ordered funnel, 64 rows at a time.
//!
//! In each slab, the rows that can fill a step are those that match it and come after a row that
//! fills the step before, with no pause longer than the window between them. That settles order.
//! Most such rows lie so early in their stretch that they must be in the window too, and only for
//! the users left in doubt is a chain traced back and timed.
//!
//! Segments are visited in time order, and a chain may be traced back into earlier ones.

mod carry;
mod order;
mod pauses;
mod reach;
mod trace;
mod witness;

use std::borrow::Cow;
use std::cell::LazyCell;

use carry::Carry;
use order::Order;
use pauses::Pauses;
pub(super) use reach::Reach;
use trace::{Known, Trace};
pub(super) use witness::Hold;

use crate::Duration;
use crate::Ties;
use crate::kernels::{Bits, Stretches};
use crate::query::scan::{Chunk, Selection, Slab};

pub(super) struct BitmapMatcher {
    pub steps: Vec<Selection>,
    pub ties: Ties,
    /// The longest a chain may last, inclusive.
    pub window: Duration,
    /// Whether to time each user's first chain up to each step.
    pub timed: bool,
    /// It cannot go with timing, since a witness need not be the first chain.
    pub hold: Option<Hold>,
}

impl BitmapMatcher {
    /// Leaves undecided the users in patches, those with a tied event that could fill either of two
    /// steps, and those who lack a witness to a held value.
    pub fn reach(&self, chunk: &Chunk<'_>) -> Reach {
        let [reach] = self.reach_from(chunk, |slab| [chunk.slabs[slab].selection(self.steps[0])]);
        reach
    }

    /// [`BitmapMatcher::reach`] several times over, with only some of each slab's rows as entries.
    pub fn reach_from<'e, const RUNS: usize>(
        &self,
        chunk: &Chunk<'_>,
        entries: impl Fn(usize) -> [&'e Bits; RUNS],
    ) -> [Reach; RUNS] {
        let slabs = chunk.bases();
        let starts_matter = slabs.first().zip(slabs.last()).is_some_and(|(first, last)| {
            last.live_bounds().1.since(first.live_bounds().0) > self.window
                || self.timed && slabs.len() > 1
        });
        let window = starts_matter.then_some(self.window);
        let mut runs = std::array::from_fn(|_| {
            let reach = Reach::new(chunk, self.steps.len());
            let carry = Carry::new(chunk.nobody(), window);
            let witnessed = if self.hold.is_some() { reach.steps.clone() } else { Vec::new() };
            (carry, Reach { undecided: chunk.patched_users(), witnessed, ..reach })
        });
        for (n, slab) in slabs.iter().enumerate() {
            let pauses = LazyCell::new(|| {
                let window = window.filter(|_| self.steps.len() > 1);
                Pauses::new(slab, window, slab.selection(self.steps[0]))
            });
            for ((carry, reach), entries) in runs.iter_mut().zip(entries(n)) {
                let carried = carry.entering(slab, &reach.steps);
                if !(entries.is_empty() && carried.is_empty()) {
                    let trace = self.visit(slab, &pauses, (entries, &carried), carry, reach);
                    self.hold.iter().for_each(|hold| hold.find_witnesses(&trace, reach));
                    carry.leaving(trace, &slabs[n + 1..], &reach.steps);
                }
            }
        }
        runs.map(|(_, mut reach)| {
            reach.doubt_unwitnessed();
            reach.forget_undecided();
            reach
        })
    }

    /// Extends the chains that start at `entries` or were `carried` in.
    fn visit<'s>(
        &self,
        slab: &'s Slab<'s>,
        pauses: &Pauses,
        (entries, carried): (&Bits, &[Bits]),
        carry: &Carry<'s>,
        reach: &mut Reach,
    ) -> Trace<'s> {
        let order = Order { rule: self.ties, ties: slab.times.ties() };
        let stretches = Stretches { joined: pauses.joined(slab) };

        // A carried user's first stretch continues a chain from an earlier segment.
        let continued: Vec<Bits> =
            carried.iter().map(|ranks| slab.first_stretches(ranks, stretches)).collect();
        let mut filled = vec![entries.clone()];
        for (before, &step) in self.steps[1..].iter().enumerate() {
            let mut rows = order.following(&filled[before], stretches);
            continued.get(before).inspect(|&continued| rows |= continued);
            slab.narrow(step, &mut rows);
            if rows.is_empty() && before + 1 >= continued.len() {
                break;
            }
            filled.push(rows);
        }
        if let Some(contested) = order.contested(&filled) {
            reach.undecided |= &slab.users_with(&contested).deposit(&slab.users);
        }

        // A chain that ends on any other row must be in the window.
        let mut doubtful = pauses.late().map(Cow::Borrowed);
        if let Some(doubtful) = &mut doubtful {
            continued.iter().for_each(|rows| *doubtful.to_mut() |= rows);
        }
        let trace = Trace { slab, order, filled, window: self.window };
        let known = Known { carry, late: pauses.late() };
        let mut reached = Bits::none(slab.user_count);
        for (step, rows) in trace.filled.iter().enumerate().rev() {
            if step > 0 && self.timed {
                trace.time(step, known, reach);
                continue;
            }
            carried.get(step).inspect(|&earlier| reached |= earlier);
            if step == 0 || carry.window.is_none() {
                reached |= &slab.users_with(rows);
            } else if let Some(doubtful) = &doubtful {
                reached |= &slab.users_with(&rows.difference(doubtful));
                trace.settle(step, &rows.intersection(doubtful), known, &mut reached);
            } else {
                trace.settle(step, rows, known, &mut reached);
            }
            reach.steps[step] |= &reached.deposit(&slab.users);
        }
        trace
    }
}
