//! Gives steps distinct events of one instant: a bipartite matching, grown by augmenting paths.

use std::ops::Range;

use super::event::has;
use crate::limits::MAX_STEPS;

const FREE: u8 = u8::MAX;

/// Events are known by their position in the instant. At most one per step is ever taken, so a
/// search reads only the first few candidates of a step, however many it has.
pub(super) struct Seating {
    /// The step that has taken each event.
    owners: Vec<u8>,
    /// The event that each seated step has taken.
    seats: [usize; MAX_STEPS],
}

impl Seating {
    pub fn new() -> Seating {
        Seating { owners: Vec::new(), seats: [0; MAX_STEPS] }
    }

    pub fn make_room(&mut self, events: usize) {
        if self.owners.len() < events {
            self.owners.resize(events, FREE);
        }
    }

    /// Seats `steps` in turn, beside those already seated, and returns the first that cannot be.
    pub fn seat<I>(&mut self, mut steps: Range<usize>, candidates: &impl Fn(usize) -> I) -> usize
    where
        I: Iterator<Item = usize>,
    {
        let end = steps.end;
        steps.find(|&step| !self.augment(step, &mut 0, candidates)).unwrap_or(end)
    }

    /// The events taken by `steps`, which must be seated.
    pub fn seats(&self, steps: Range<usize>) -> &[usize] {
        &self.seats[steps]
    }

    /// Frees the events taken by `steps`, which must be seated.
    pub fn release(&mut self, steps: Range<usize>) {
        for &event in &self.seats[steps] {
            self.owners[event] = FREE;
        }
    }

    fn augment<I>(&mut self, step: usize, tried: &mut u64, candidates: &impl Fn(usize) -> I) -> bool
    where
        I: Iterator<Item = usize>,
    {
        *tried |= 1 << step;
        let seat = candidates(step).find(|&event| self.owners[event] == FREE).or_else(|| {
            candidates(step).find(|&event| {
                let owner = usize::from(self.owners[event]);
                !has(*tried, owner) && self.augment(owner, tried, candidates)
            })
        });
        if let Some(event) = seat {
            (self.owners[event], self.seats[step]) = (step as u8, event);
        }
        seat.is_some()
    }
}
