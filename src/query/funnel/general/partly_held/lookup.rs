//! Follows one chain greedily, finding each step's next event by binary search.

use std::ops::Range;

use super::super::event::{Event, Steps, has};
use super::super::rules::Rules;
use super::super::seating::Seating;
use crate::Timestamp;

/// An event's held value, above its position. Steps that are not held file every event under 0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry(u64);

impl Entry {
    fn new(value: u32, position: u32) -> Entry {
        Entry(u64::from(value) << 32 | u64::from(position))
    }

    fn value(self) -> u32 {
        (self.0 >> 32) as u32
    }

    fn position(self) -> usize {
        self.0 as u32 as usize
    }
}

/// Where a chain begins, or takes up again.
#[derive(Clone, Copy)]
pub(super) struct Entrance {
    /// The position of any event of the instant.
    pub at: usize,
    /// The first step to fill there.
    pub step: usize,
    /// An event that the chain has already used.
    pub without: Option<usize>,
}

pub(super) struct Lookup {
    /// For each step, the events that match it, sorted.
    entries: Vec<Vec<Entry>>,
    instants: Vec<Range<u32>>,
    seating: Seating,
}

impl Lookup {
    pub fn new(steps: usize) -> Lookup {
        Lookup { entries: vec![Vec::new(); steps], instants: Vec::new(), seating: Seating::new() }
    }

    pub fn index(&mut self, rules: &Rules, events: &[Event]) {
        rules.bound_instants(events, &mut self.instants);
        self.entries.iter_mut().for_each(Vec::clear);
        for (position, event) in events.iter().enumerate() {
            let barred = if event.held == Event::NO_VALUE { rules.held_steps } else { 0 };
            // Starts are given, never looked up.
            for step in Steps(event.steps & !barred & !1) {
                let value = if has(rules.held_steps, step) { event.held } else { 0 };
                self.entries[step].push(Entry::new(value, position as u32));
            }
        }
        Steps(rules.held_steps).for_each(|step| self.entries[step].sort_unstable());
    }

    /// Fills as many steps as one instant allows, holding `value`, and returns the step after them.
    pub fn fill(&mut self, rules: &Rules, events: &[Event], from: Entrance, value: u32) -> usize {
        let instant = self.instants[from.at].clone();
        let first = instant.start as usize;
        if !rules.shares(instant.len()) {
            let is_held = has(rules.held_steps, from.step);
            let fits = from.without.is_none()
                && !(is_held && value == Event::NO_VALUE)
                && has(events[from.at].steps, from.step);
            return from.step + usize::from(fits);
        }
        let candidates = |step: usize| {
            let later = following(&self.entries[step], rules, step, value, instant.start);
            let tied = later.take_while(|&position| position < instant.end as usize);
            tied.filter(|&position| Some(position) != from.without).map(|position| position - first)
        };
        self.seating.make_room(instant.len());
        let end = self.seating.seat(from.step..rules.steps, &candidates);
        self.seating.release(from.step..end);
        end
    }

    /// Continues a chain that holds `value` and has so far ended at `ends`, the last in the instant
    /// of the event `at`. Nothing expires, so taking every step as early as possible is best.
    pub fn follow(
        &mut self,
        rules: &Rules,
        events: &[Event],
        mut at: usize,
        value: u32,
        ends: &mut Vec<Timestamp>,
    ) {
        let began = events[at].time;
        while ends.len() < rules.steps {
            let step = ends.len();
            let after = self.instants[at].end;
            match following(&self.entries[step], rules, step, value, after).next() {
                Some(next) if events[next].time.since(began) <= rules.window => at = next,
                _ => return,
            }
            let end = self.fill(rules, events, Entrance { at, step, without: None }, value);
            ends.resize(end, events[at].time);
        }
    }
}

/// The positions from `from` on of the events that can fill `step` in a chain that holds `value`.
fn following<'a>(
    entries: &'a [Entry],
    rules: &Rules,
    step: usize,
    value: u32,
    from: u32,
) -> impl Iterator<Item = usize> + use<'a> {
    let value = if has(rules.held_steps, step) { value } else { 0 };
    let rest = &entries[entries.partition_point(|&entry| entry < Entry::new(value, from))..];
    rest.iter().take_while(move |entry| entry.value() == value).map(|entry| entry.position())
}
