//! The chains that are still open when a segment ends.

use super::trace::{Origin, Trace};
use crate::kernels::{Bits, accelerated};
use crate::query::scan::Slab;
use crate::{Duration, Timestamp};

pub(super) struct Carry {
    /// `None` if no chain can be too long. Then reaching a step is all there is to remember.
    pub window: Option<Duration>,
    /// For each step but the last, the chunk's users who have an open chain up to it.
    open: Vec<Bits>,
    /// Those with an open chain up to any step.
    anyone: Bits,
    /// For each of the chunk's users, where their `starts` end, or 0. Empty until there are some.
    slots: Vec<u32>,
    /// For a user and a step, the latest start of a chain up to it.
    starts: Vec<Timestamp>,
}

impl Carry {
    pub fn new(steps: usize, nobody: Bits, window: Option<Duration>) -> Carry {
        let open = vec![nobody.clone(); steps - 1];
        Carry { window, open, anyone: nobody, slots: Vec::new(), starts: Vec::new() }
    }

    /// For each step, the ranks of the slab's users who come with a chain up to it. Steps after
    /// the last that anyone has are left off.
    pub fn entering(&self, slab: &Slab<'_>, reached: &[Bits]) -> Vec<Bits> {
        let open = match self.window {
            None => &reached[..self.open.len()],
            Some(_) if self.anyone.is_empty() => return Vec::new(),
            Some(_) => &self.open,
        };
        let mut carried: Vec<Bits> = open.iter().map(|users| slab.users.ranks_of(users)).collect();
        carried.truncate(
            carried.iter().rposition(|ranks| !ranks.is_empty()).map_or(0, |last| last + 1),
        );
        carried
    }

    /// The start of the chain up to `step` that the user of some rank came into the slab with.
    #[inline(always)]
    pub fn start(&self, slab: &Slab<'_>, rank: usize, step: usize) -> Option<Timestamp> {
        if self.starts.is_empty() {
            return None;
        }
        self.start_of(slab.users.nth(rank), step)
    }

    #[inline(always)]
    fn start_of(&self, user: usize, step: usize) -> Option<Timestamp> {
        self.open[step].contains(user).then(|| self.starts[self.slots[user] as usize - 1 - step])
    }

    /// Keeps the chains that a row of the `later` slabs could extend, for users who have not
    /// `reached` the last step.
    pub fn leaving(&mut self, trace: &Trace<'_>, later: &[Slab<'_>], reached: &[Bits]) {
        let (Some(window), [next, ..], [entered, .., finished]) = (self.window, later, reached)
        else {
            return;
        };
        let (slab, times) = (trace.slab, &trace.slab.times);
        let earliest = next.live_bounds().0.saturating_sub(window);
        let mut users = slab.users_from(earliest);
        users &= entered;
        users |= &self.anyone;
        // Tracing is dear, and with a short window few of these users come back in time.
        slab.keep_returning(&mut users, later, window);
        self.open.iter_mut().chain([&mut self.anyone]).for_each(|open| *open &= &users);
        self.slots.resize(users.words.len() * 64, 0);

        let mut searched = vec![0; self.open.len()];
        accelerated!(|_| {
            for user in users.iter() {
                let present = slab.users.contains(user);
                let rows = if present { slab.rows_of(slab.users.rank(user) - 1) } else { 0..0 };
                self.anyone.remove(user);
                // Later steps go first, because they read what earlier ones came in with.
                for step in (0..self.open.len()).rev() {
                    let last =
                        trace.filled.get(step).and_then(|filled| filled.last_in(rows.clone()));
                    searched[..step].fill(0);
                    let start = match last.map(|row| trace.origin(step, row, &rows, &mut searched))
                    {
                        _ if finished.contains(user) => None,
                        Some(Origin::Row(row)) => {
                            (times.bounds(row).1 >= earliest).then(|| times.time(row))
                        }
                        Some(Origin::Unfilled(earlier)) => self.start_of(user, earlier),
                        None => self.start_of(user, step),
                    };
                    self.set(user, step, start.filter(|&start| start >= earliest));
                }
            }
        });
    }

    #[inline(always)]
    fn set(&mut self, user: usize, step: usize, start: Option<Timestamp>) {
        let Some(start) = start else { return self.open[step].remove(user) };
        if self.slots[user] == 0 {
            self.starts.resize(self.starts.len() + self.open.len(), start);
            self.slots[user] = self.starts.len() as u32;
        }
        self.starts[self.slots[user] as usize - 1 - step] = start;
        self.open[step].insert(user);
        self.anyone.insert(user);
    }
}
