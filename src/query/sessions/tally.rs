//! Running totals over sessions.

use serde::{Deserialize, Serialize};

use super::Session;
use crate::query::Merge;
use crate::{Figures, SessionFigures};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub sessions: u64,
    pub users: u64,
    events: u64,
    min_events: u64,
    max_events: u64,
    bounces: u64,
    nanos: u128,
}

impl Default for Totals {
    fn default() -> Totals {
        let min_events = u64::MAX;
        Totals { sessions: 0, users: 0, events: 0, min_events, max_events: 0, bounces: 0, nanos: 0 }
    }
}

impl Totals {
    /// Counts a session, but not its user.
    #[inline(always)]
    pub fn add(&mut self, session: &Session<'_>) {
        self.sessions += 1;
        self.events += session.events;
        self.min_events = self.min_events.min(session.events);
        self.max_events = self.max_events.max(session.events);
        self.bounces += u64::from(session.events == 1);
        self.nanos += u128::from(session.end.since(session.start).0);
    }

    pub fn figures(self) -> Figures {
        let Totals { sessions, users, events, min_events, max_events, bounces, nanos } = self;
        let sizes = (min_events, max_events);
        Figures::Sessions(SessionFigures::new(sessions, users, events, sizes, nanos, bounces))
    }
}

impl Merge for Totals {
    #[inline]
    fn merge(&mut self, other: Totals) {
        self.sessions += other.sessions;
        self.users += other.users;
        self.events += other.events;
        self.min_events = self.min_events.min(other.min_events);
        self.max_events = self.max_events.max(other.max_events);
        self.bounces += other.bounces;
        self.nanos += other.nanos;
    }
}
