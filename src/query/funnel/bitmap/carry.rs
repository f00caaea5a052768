//! The chains that may still be open when a segment ends.

use super::trace::{Origin, Trace};
use crate::Duration;
use crate::kernels::Bits;
use crate::limits::MAX_STEPS;
use crate::query::scan::{Row, Slab};

pub(super) struct Carry<'a> {
    /// `None` if no chain can be too long. Then reaching a step is all there is to remember.
    pub window: Option<Duration>,
    /// Some of the chunk's users, among whom are all who have an open chain.
    going_on: Bits,
    /// The slabs that those chains may lie in. Few are ever traced, so that waits until asked.
    past: Vec<Trace<'a>>,
}

impl<'a> Carry<'a> {
    pub fn new(nobody: Bits, window: Option<Duration>) -> Carry<'a> {
        Carry { window, going_on: nobody, past: Vec::new() }
    }

    /// For each step, the ranks of the slab's users who have `reached` it and may come with a chain
    /// up to it. The last step is left off, and so are any before it that no one has.
    pub fn entering(&self, slab: &Slab<'_>, reached: &[Bits]) -> Vec<Bits> {
        let ranks = |users: &Bits| match self.window {
            None => slab.users.ranks_of(users),
            Some(_) => slab.users.ranks_of(&users.intersection(&self.going_on)),
        };
        let unfinished = reached[..reached.len() - 1].iter();
        unfinished.map(ranks).take_while(|ranks| !ranks.is_empty()).collect()
    }

    /// The latest start of a chain up to `step` that the user of some rank came into `slab` with.
    #[inline(always)]
    pub fn start(&self, slab: &Slab<'_>, rank: usize, step: usize) -> Option<Row<'a>> {
        if self.past.is_empty() { None } else { self.trace_back(slab.users.nth(rank), step) }
    }

    fn trace_back(&self, user: usize, mut step: usize) -> Option<Row<'a>> {
        if !self.going_on.contains(user) {
            return None;
        }
        let past = self.past.iter().rev().filter(|it| it.slab.users.contains(user));
        for trace @ &Trace { slab, .. } in past {
            let rows = slab.rows_of(slab.users.rank(user) - 1);
            let last = trace.filled.get(step).and_then(|filled| filled.last_in(rows.clone()));
            match last.map(|row| trace.origin(step, row, &rows, &mut [0; MAX_STEPS])) {
                Some(Origin::Row(row)) => return Some(Row { slab, piece: 0, row }),
                Some(Origin::Unfilled(earlier)) => step = earlier,
                None => {}
            }
        }
        None
    }

    /// Notes whose chains a row of the `later` slabs could extend, given the steps `reached`.
    pub fn leaving(&mut self, trace: Trace<'a>, later: &[Slab<'_>], reached: &[Bits]) {
        let (Some(window), [next, ..], [entered, .., finished]) = (self.window, later, reached)
        else {
            return;
        };
        let earliest = next.live_bounds().0.saturating_sub(window);
        self.going_on |= &trace.slab.users_from(earliest);
        self.going_on &= entered;
        self.going_on -= finished;
        trace.slab.keep_returning(&mut self.going_on, later, window);
        self.past.push(trace);
        self.past.retain(|trace| trace.slab.live_bounds().1 >= earliest);
    }
}
