//! How many consecutive steps a chain can take within one instant, when ties count in any order.

use super::event::{Event, Steps, steps_below, union};
use super::rules::Rules;
use super::seating::Seating;
use crate::limits::MAX_STEPS;

pub(super) struct Runs {
    /// For each step, the step after the longest run that begins with it.
    ends: [u8; MAX_STEPS],
    /// For each step, the first events that match it. As many as there are steps always go round.
    candidates: Vec<Vec<usize>>,
    /// The events that one longest run from step 1 uses: only these are missed if taken for step 0.
    contested: Vec<usize>,
    seating: Seating,
}

impl Runs {
    pub fn new() -> Runs {
        let seating = Seating::new();
        Runs { ends: [0; MAX_STEPS], candidates: Vec::new(), contested: Vec::new(), seating }
    }

    /// Measures the runs of `instant`, for a funnel of at least two steps.
    pub fn measure(&mut self, rules: &Rules, instant: &[Event]) {
        self.contested.clear();
        if instant.iter().any(|event| event.steps.count_ones() > 1) {
            return self.share_out(rules, instant);
        }
        let (steps, _) = union(instant);
        for step in Steps(steps | 0b10) {
            self.ends[step] = step as u8 + (steps >> step).trailing_ones() as u8;
        }
    }

    /// The step after the longest run that begins with `step`, which some event must match.
    pub fn end(&self, step: usize) -> usize {
        usize::from(self.ends[step])
    }

    /// The step after the longest run in which the event at `start` takes step 0.
    pub fn end_from_start(&mut self, start: usize) -> usize {
        if !self.contested.contains(&start) {
            return self.end(1);
        }
        let others = |step: usize| self.candidates[step].iter().copied().filter(|&e| e != start);
        let end = self.seating.seat(1..usize::from(self.ends[1]), &others);
        self.seating.release(1..end);
        end
    }

    fn share_out(&mut self, rules: &Rules, instant: &[Event]) {
        self.list_candidates(rules, instant);
        self.seating.make_room(instant.len());
        let candidates = |step: usize| self.candidates[step].iter().copied();
        // What is left of a run without its first step is the beginning of the next run.
        let mut end = 0;
        for step in 0..rules.steps {
            end = self.seating.seat(end.max(step)..rules.steps, &candidates);
            self.ends[step] = end as u8;
            if step == 1 {
                self.contested.extend(self.seating.seats(1..end));
            }
            self.seating.release(step..end.min(step + 1));
        }
    }

    fn list_candidates(&mut self, rules: &Rules, instant: &[Event]) {
        self.candidates.resize_with(rules.steps, Vec::new);
        self.candidates.iter_mut().for_each(Vec::clear);
        let mut wanting = steps_below(rules.steps);
        for (position, event) in instant.iter().enumerate() {
            for step in Steps(event.steps & wanting) {
                self.candidates[step].push(position);
                if self.candidates[step].len() == rules.steps {
                    wanting ^= 1 << step;
                }
            }
        }
    }
}
