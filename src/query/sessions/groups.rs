//! One thread's totals for each group of sessions.

use super::Session;
use super::tally::Totals;
use crate::format::UserNumber;
use crate::query::scan::{Grouped, Groups, KeyId, Plan, Scan, Tuples};
use crate::{Duration, Result};

/// Sessions that are added up together: few enough to stay in the nearest cache.
const BATCH: usize = 512;

pub(super) struct GroupTotals {
    /// With each group, the last user who was counted in it.
    groups: Groups<(Totals, Option<UserNumber>)>,
    /// A store to a group's totals would make the reads of the next session wait for its address.
    pending: Vec<(u32, UserNumber, u64, Duration)>,
}

impl GroupTotals {
    pub fn new(plan: &Plan, keys: &[KeyId]) -> GroupTotals {
        GroupTotals { groups: Groups::new(plan, keys), pending: Vec::new() }
    }

    #[inline(always)]
    pub fn tuples(&mut self) -> &mut Tuples {
        &mut self.groups.tuples
    }

    /// Each user's sessions must come together.
    #[inline(always)]
    pub fn add(&mut self, group: u32, user: UserNumber, session: &Session<'_>) {
        self.pending.push((group, user, session.events, session.duration()));
        if self.pending.len() == BATCH {
            self.add_pending();
        }
    }

    fn add_pending(&mut self) {
        for (group, user, events, duration) in self.pending.drain(..) {
            let (totals, last_user) = self.groups.get(group);
            totals.add(events, duration);
            totals.users += u64::from(last_user.replace(user) != Some(user));
        }
    }

    pub fn finish(mut self, scan: &Scan<'_>) -> Result<Grouped<Totals>> {
        self.add_pending();
        self.groups.finish(scan, |(totals, _)| Some(totals))
    }
}
