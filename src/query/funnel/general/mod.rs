//! The general funnel matcher: exact under every option, one user at a time.
//!
//! It sees only a slice of [`Event`]s in logged order and works by *instants*: the events of one
//! time, or each event alone when ties follow logged order.
//!
//! Every limit on a link (`within`, an exclusion, adjacency) has the form "the next step comes no
//! later than a deadline", and a later event never has an earlier deadline. So where two chains
//! cross they can trade tails, and of all the chains that reach a step the nearest is also the
//! shortest. One chain per step is therefore all the state there is, and limits only expire it.
//!
//! | Module | Finds | Cost per event, for k steps |
//! |---|---|---|
//! | [`forward`] | The depth, and the first chain of each depth | The steps it matches |
//! | [`backward`] | The earliest ends of every start | k for each step it matches |
//! | [`unordered`] | The depth when order is free | k |
//! | [`held`] | The events of each held value, for the passes above | A sort |
//! | [`partly_held`] | The earliest ends of every start, when only some steps are held | k searches |

mod backward;
mod chains;
mod event;
mod forward;
mod held;
mod partly_held;
mod rules;
mod runs;
mod seating;
#[cfg(test)]
mod tests;
mod unordered;

pub(crate) use chains::FirstChains;
pub(crate) use event::{Event, steps_below};
pub(crate) use rules::{Rules, Sequence};

use crate::Timestamp;
use backward::Backward;
use chains::{Depth, Record};
use forward::Forward;
use held::Held;
use partly_held::PartlyHeld;
use rules::Hold;
use unordered::Unordered;

/// Matches one funnel against user after user. Its buffers are reused, so it allocates only when a
/// user has more events than any before. A user must have fewer than 2³² events.
pub(crate) struct Matcher {
    rules: Rules,
    forward: Forward,
    backward: Backward,
    unordered: Unordered,
    held: Held,
    partly_held: PartlyHeld,
}

impl Matcher {
    pub fn new(rules: Rules) -> Matcher {
        Matcher {
            forward: Forward::new(),
            backward: Backward::new(rules.steps),
            unordered: Unordered::new(),
            held: Held::default(),
            partly_held: PartlyHeld::new(rules.steps),
            rules,
        }
    }

    /// How many steps the user reaches.
    pub fn depth(&mut self, events: &[Event]) -> usize {
        if self.rules.sequence == Sequence::Unordered {
            let sessions = self.rules.sessions(events);
            return sessions.map(|part| self.unordered.depth(&self.rules, part)).max().unwrap_or(0);
        }
        let mut depth = Depth::default();
        self.record(events, &mut depth);
        depth.get()
    }

    /// Finds, for each depth, the chain that ends first. The funnel must be ordered.
    pub fn first_chains(&mut self, events: &[Event], chains: &mut FirstChains) {
        chains.clear();
        self.record(events, chains);
    }

    /// Visits, in no fixed order, every event that starts a chain, with the earliest time at which
    /// its chains of depth 1, 2, … end. The funnel must be ordered.
    pub fn starts(&mut self, events: &[Event], mut visit: impl FnMut(&Event, &[Timestamp])) {
        let Matcher { rules, backward, held, partly_held, .. } = self;
        for session in rules.sessions(events) {
            match rules.hold() {
                Hold::Nothing => backward.run(rules, session, &mut visit),
                Hold::EveryStep => {
                    held.each_value(rules, session, |part| backward.run(rules, part, &mut visit));
                }
                Hold::SomeSteps => partly_held.run(rules, session, &mut visit),
            }
        }
    }

    fn record(&mut self, events: &[Event], record: &mut impl Record) {
        let Matcher { rules, forward, held, partly_held, .. } = self;
        for session in rules.sessions(events) {
            match rules.hold() {
                Hold::Nothing => forward.run(rules, session, record),
                Hold::EveryStep => {
                    held.each_value(rules, session, |part| forward.run(rules, part, record));
                }
                Hold::SomeSteps => partly_held.run(rules, session, &mut |start, ends| {
                    record.chains_from(start.time, ends);
                }),
            }
        }
    }
}
