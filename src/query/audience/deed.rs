//! `did(…)`: a test of how many of a user's events match.

use rayon::prelude::*;

use crate::expr::Test;
use crate::query::scan::{Chunk, Plan, Scan, Selection, Shard};
use crate::{Control, Index, Result};

/// Counts whose verdicts are worked out beforehand. Few users have more.
const USUAL_COUNTS: usize = 256;

pub(super) struct Deed {
    pub plan: Plan,
    events: Selection,
    comparison: Test,
    verdicts: Vec<bool>,
}

impl Deed {
    /// Tests the count of `events`, which lie in the plan's span.
    pub fn new(mut plan: Plan, events: Selection, comparison: &Test) -> Deed {
        plan.anchor = Some(events);
        let verdicts = (0..USUAL_COUNTS).map(|count| judge(comparison, count)).collect();
        Deed { plan, events, comparison: comparison.clone(), verdicts }
    }

    /// The verdict on a user with no such event.
    pub fn holds_for_none(&self) -> bool {
        self.verdicts[0]
    }

    /// The users of a shard who get the other verdict, rising.
    pub fn exceptions(&self, index: &Index, shard: usize, control: &Control) -> Result<Vec<u32>> {
        let shard = Shard::open(index, shard, self.plan.span)?;
        let scan = Scan::new(&shard, &self.plan, None)?;
        let ranges = scan.user_ranges();
        let found = ranges.par_iter().map(|users| {
            control.check()?;
            scan.with_chunk(users, |chunk| Ok(self.exceptions_in(chunk)))
        });
        Ok(found.collect::<Result<Vec<_>>>()?.concat())
    }

    fn exceptions_in(&self, chunk: &Chunk<'_>) -> Vec<u32> {
        let doers = chunk.users_with(self.events);
        if self.comparison == Test::at_least_once() {
            return doers.iter().map(|user| chunk.number(user).0).collect();
        }
        let mut users = Vec::new();
        chunk.timelines(&doers, |timeline| {
            let count = timeline.count(self.events);
            let holds = self.verdicts.get(count).copied();
            if holds.unwrap_or_else(|| judge(&self.comparison, count)) != self.holds_for_none() {
                users.push(timeline.number.0);
            }
        });
        users
    }
}

fn judge(comparison: &Test, count: usize) -> bool {
    comparison.judge(&count.to_string()) == Some(true)
}
