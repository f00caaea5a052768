//! As much of a funnel as whole bitsets can decide.

use super::bitmap::{BitmapMatcher, Hold, Reach};
use super::pattern::Pattern;
use crate::query::scan::{Chunk, Selection};
use crate::{Counted, Funnel, Order};

pub(super) enum Shortcut {
    /// The bitmap matcher knows all the rules.
    Exact(BitmapMatcher),
    /// It is given the first two steps and looser rules. Whoever fails even those has depth 1.
    SecondStep(BitmapMatcher),
    /// Order is free, and whoever has rows of just one of these steps has depth 1.
    AnyTwoSteps(Vec<Selection>),
    /// Nothing is known of the users who have one of these rows.
    Entries(Selection),
}

impl Shortcut {
    pub fn new(pattern: &Pattern, query: &Funnel) -> Shortcut {
        let (mut steps, ties, window) = (pattern.steps.clone(), query.ties, pattern.rules.window);
        let hold = Hold { keys: pattern.hold.clone(), steps: pattern.rules.held_steps };
        let hold = (hold.steps != 0).then_some(hold);
        let times_held_chains = query.timing && hold.is_some();
        if query.order == Order::Unordered {
            Shortcut::AnyTwoSteps(steps)
        } else if !pattern.entries_are_chains {
            Shortcut::Entries(steps[0])
        } else if pattern.is_plain() && query.count == Counted::Users && !times_held_chains {
            Shortcut::Exact(BitmapMatcher { steps, ties, window, timed: query.timing, hold })
        } else {
            steps.truncate(2);
            let window = window.min(pattern.rules.within[1]);
            Shortcut::SecondStep(BitmapMatcher { steps, ties, window, timed: false, hold: None })
        }
    }

    pub fn reach(&self, chunk: &Chunk<'_>) -> Reach {
        let mut reach = Reach::new(chunk, 1);
        match self {
            Shortcut::Exact(bitmaps) => return bitmaps.reach(chunk),
            Shortcut::SecondStep(bitmaps) => {
                reach = bitmaps.reach(chunk);
                reach.steps.drain(1..).for_each(|users| reach.undecided |= &users);
            }
            Shortcut::AnyTwoSteps(steps) => {
                for &step in steps {
                    let users = chunk.users_with(step);
                    let mut again = users.clone();
                    again &= &reach.steps[0];
                    reach.undecided |= &again;
                    reach.steps[0] |= &users;
                }
            }
            Shortcut::Entries(entries) => reach.undecided = chunk.users_with(*entries),
        }
        reach.forget_undecided();
        reach
    }
}
