//! The bitmap matcher: who reaches each step of an ordered funnel, 64 rows at a time.
//!
//! In each slab, the rows that can fill a step are those that match it and come after a row that
//! fills the step before, with no pause longer than the window between them. That settles order.
//! Most such rows lie so early in their stretch that they must be in the window too, and only for
//! the users left in doubt is a chain traced back and timed.
//!
//! Segments are visited in time order, carrying the latest start that reaches each step.

mod carry;
mod pauses;
mod reach;
mod trace;
mod witness;

use std::cell::LazyCell;

use carry::Carry;
use pauses::Pauses;
pub(super) use reach::Reach;
use trace::Trace;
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
        let slabs = &chunk.slabs[..chunk.slabs.partition_point(|slab| !slab.is_patch())];
        let starts_matter = slabs.first().zip(slabs.last()).is_some_and(|(first, last)| {
            last.live_bounds().1.since(first.live_bounds().0) > self.window
                || self.timed && slabs.len() > 1
        });
        let window = starts_matter.then_some(self.window);
        let mut runs = std::array::from_fn(|_| {
            let reach = Reach::new(chunk, self.steps.len());
            let carry = Carry::new(self.steps.len(), chunk.nobody(), window);
            (carry, Reach { undecided: chunk.patched_users(), ..reach })
        });
        for (n, slab) in slabs.iter().enumerate() {
            let layout = LazyCell::new(|| {
                let all_entries = slab.selection(self.steps[0]);
                let window = window.filter(|_| self.steps.len() > 1);
                (Pauses::new(slab, window, all_entries), Order::new(slab, self.ties))
            });
            for ((carry, reach), entries) in runs.iter_mut().zip(entries(n)) {
                let carried = carry.entering(slab, &reach.steps);
                if !(entries.is_empty() && carried.is_empty()) {
                    let (pauses, order) = &*layout;
                    let trace = self.visit(slab, pauses, order, (entries, &carried), carry, reach);
                    self.hold.iter().for_each(|hold| hold.find_witnesses(&trace, reach));
                    if let Some(next) = slabs.get(n + 1) {
                        let finished = &reach.steps[self.steps.len() - 1];
                        carry.leaving(&trace, next.live_bounds().0, finished);
                    }
                }
            }
        }
        runs.map(|(_, mut reach)| {
            if self.hold.is_some() {
                reach.doubt_unwitnessed();
            }
            reach.forget_undecided();
            reach
        })
    }

    /// Extends the chains that start at `entries` or were `carried` in.
    fn visit<'s>(
        &self,
        slab: &'s Slab<'s>,
        pauses: &Pauses,
        order: &'s Order<'s>,
        (entries, carried): (&Bits, &[Bits]),
        carry: &Carry,
        reach: &mut Reach,
    ) -> Trace<'s> {
        let stretches = Stretches { joined: pauses.joined(slab) };

        // A carried user's first stretch continues a chain from an earlier segment.
        let continued: Vec<Bits> = carried
            .iter()
            .map(|ranks| stretches.onward(&ranks.deposit(&slab.user_starts)))
            .collect();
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

        let trace = Trace { slab, order, filled, window: self.window };
        let mut reached = Bits::none(slab.user_count);
        for (step, rows) in trace.filled.iter().enumerate().rev() {
            if step > 0 && self.timed {
                trace.time(step, carry, reach);
                continue;
            }
            if step == 0 || carry.window.is_none() {
                reached |= &slab.users_with(rows);
            } else {
                let (certain, doubtful) =
                    pauses.split(rows, continued.get(..step).unwrap_or(&continued));
                certain.inspect(|certain| reached |= &slab.users_with(certain));
                trace.settle(step, &doubtful, carry, &mut reached);
            }
            reach.steps[step] |= &reached.deposit(&slab.users);
        }
        trace
    }
}

/// The tie rule, applied to a slab.
struct Order<'a> {
    rule: Ties,
    /// The rows that share their instant with the row before.
    ties: &'a Bits,
    /// The rows that share their instant with any other.
    tied: Bits,
    /// The rows that begin an instant.
    instants: Bits,
}

impl<'a> Order<'a> {
    fn new(slab: &'a Slab<'_>, rule: Ties) -> Order<'a> {
        let ties = slab.times.ties();
        let (mut tied, mut instants) = (ties.shifted_down(), Bits::filled(slab.rows.clone()));
        tied |= ties;
        instants -= ties;
        instants |= &slab.user_starts;
        Order { rule, ties, tied, instants }
    }

    /// The rows that may come next after one of `rows`.
    fn following(&self, rows: &Bits, stretches: Stretches<'_>) -> Bits {
        let mut later = stretches.after(rows);
        match self.rule {
            Ties::Logged => later,
            Ties::Strict => {
                later &= &self.instants;
                stretches.onward(&later)
            }
            Ties::Any => {
                // This lets a tied row follow itself, which matters only if it is contested.
                let mut same_instant = Stretches { joined: self.ties }.backward(rows);
                same_instant &= &self.tied;
                later |= &same_instant;
                later
            }
        }
    }

    /// The tied rows that were taken to fill two steps, if there are any.
    fn contested(&self, filled: &[Bits]) -> Option<Bits> {
        if self.rule != Ties::Any {
            return None;
        }
        let (mut once, mut twice) = (self.tied.cleared(), self.tied.cleared());
        for rows in filled {
            for ((once, twice), row) in once.words.iter_mut().zip(&mut twice.words).zip(&rows.words)
            {
                *twice |= *once & row;
                *once |= row;
            }
        }
        twice &= &self.tied;
        (!twice.is_empty()).then_some(twice)
    }

    /// The row after the last of `row`'s instant, among a user's rows up to `end`.
    #[inline(always)]
    fn instant_end(&self, row: usize, end: usize) -> usize {
        self.instants.first_in(row + 1..end).unwrap_or(end)
    }

    /// The rows of `user` below this may come before `row`.
    #[inline(always)]
    fn limit(&self, row: usize, user: &std::ops::Range<usize>) -> usize {
        match self.rule {
            Ties::Any if self.tied.contains(row) => self.instant_end(row, user.end),
            Ties::Strict => self.instants.last_in(user.start..row + 1).unwrap_or(row),
            _ => row,
        }
    }
}
