//! Running totals over sessions.

use serde::{Deserialize, Serialize};

use crate::format::UserNumber;
use crate::kernels::{accelerated, pick};
use crate::query::aggregate::{Distinct, Grouped, Groups, Merge, SumCells, Summed, Sums, merge_at};
use crate::query::executor::HeapSize;
use crate::query::scan::KeyId;
use crate::{Duration, Figures, SessionFigures, SessionLengths};

pub(super) struct Worker<'k> {
    pub total: Totals,
    pub groups: Groups<'k>,
    /// For each group, but for its `users`.
    pub totals: Vec<Totals>,
    pub users: Distinct,
    /// For each group.
    pub sums: SumCells,
    /// With `timing`, each session's nanoseconds and, if there are groups, its group.
    pub lengths: Vec<u64>,
    pub groups_of_lengths: Vec<u32>,
    pub split_ids: u64,
    pub events_without_session: u64,
    /// The users, each with their shard, who must be visited again with the later segments.
    pub deferred: Vec<(usize, UserNumber)>,
}

impl Worker<'_> {
    pub fn new(by: &[KeyId]) -> Worker<'_> {
        let (total, totals, users, sums, split_ids, events_without_session, deferred) =
            Default::default();
        Worker {
            total,
            groups: Groups::new(by),
            totals,
            users,
            sums,
            lengths: Vec::new(),
            groups_of_lengths: Vec::new(),
            split_ids,
            events_without_session,
            deferred,
        }
    }
}

impl HeapSize for Worker<'_> {
    fn heap_bytes(&self) -> usize {
        let groups = self.groups.heap_bytes() + self.totals.heap_bytes() + self.users.heap_bytes();
        // Each group gets a copy of its lengths.
        let lengths = 2 * self.lengths.heap_bytes() + self.groups_of_lengths.heap_bytes();
        groups + lengths + self.sums.heap_bytes() + self.deferred.heap_bytes()
    }
}

impl Merge for Worker<'_> {
    fn merge(&mut self, other: Self) {
        self.total.merge(other.total);
        let numbers = self.groups.absorb(other.groups);
        merge_at(&mut self.totals, &numbers, other.totals);
        self.users.absorb(&numbers, other.users);
        self.sums.absorb(&numbers, other.sums);
        self.lengths.extend(other.lengths);
        self.groups_of_lengths.extend(pick(&numbers, &other.groups_of_lengths));
        self.split_ids += other.split_ids;
        self.events_without_session += other.events_without_session;
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(in crate::query) struct Tally {
    pub(super) total: Subtotal,
    pub(super) groups: Grouped<Subtotal>,
    pub(super) split_ids: u64,
    pub(super) events_without_session: u64,
}

impl Merge for Tally {
    fn merge(&mut self, other: Tally) {
        self.total.merge(other.total);
        self.groups.merge(other.groups);
        self.split_ids += other.split_ids;
        self.events_without_session += other.events_without_session;
    }
}

/// All that is known of the total, or of one group.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Subtotal {
    pub totals: Totals,
    pub sums: Sums,
    /// With `timing`, the nanoseconds of each session.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lengths: Vec<u64>,
}

impl Subtotal {
    pub fn figures(mut self, summed: &Summed, is_timed: bool) -> Figures {
        let Totals { sessions, users, events, min_events, max_events, bounces, nanos } =
            self.totals;
        let sizes = (min_events, max_events);
        let mut sessions = SessionFigures::new(sessions, users, events, sizes, nanos, bounces);
        sessions.lengths = is_timed.then(|| SessionLengths::of(&mut self.lengths));
        match summed.is_empty() {
            true => Figures::Sessions(sessions),
            false => Figures::SummedSessions { sessions, sums: summed.figures(&self.sums) },
        }
    }
}

impl Merge for Subtotal {
    fn merge(&mut self, other: Subtotal) {
        self.totals.merge(other.totals);
        self.sums.merge(other.sums);
        self.lengths.extend(other.lengths);
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Totals {
    pub sessions: u64,
    pub users: u64,
    pub events: u64,
    pub min_events: u64,
    pub max_events: u64,
    pub bounces: u64,
    pub nanos: u128,
}

impl Default for Totals {
    fn default() -> Totals {
        let min_events = u64::MAX;
        Totals { sessions: 0, users: 0, events: 0, min_events, max_events: 0, bounces: 0, nanos: 0 }
    }
}

impl Totals {
    /// Counts sessions of some `sizes`, which have so many `events` and `nanos` in all, but not their
    /// users.
    pub fn add_all(&mut self, sizes: &[u32], events: usize, nanos: u128) {
        let add = |(least, most, bounces): (u32, u32, u32), &size: &u32| {
            (least.min(size), most.max(size), bounces + u32::from(size == 1))
        };
        let (least, most, bounces) = accelerated!(|_| sizes.iter().fold((u32::MAX, 0, 0), add));
        self.merge(Totals {
            sessions: sizes.len() as u64,
            users: 0,
            events: events as u64,
            min_events: if sizes.is_empty() { u64::MAX } else { least.into() },
            max_events: most.into(),
            bounces: bounces.into(),
            nanos,
        });
    }

    /// Counts a session, but not its user.
    #[inline(always)]
    pub fn add(&mut self, events: u64, duration: Duration) {
        self.sessions += 1;
        self.events += events;
        self.min_events = self.min_events.min(events);
        self.max_events = self.max_events.max(events);
        self.bounces += u64::from(events == 1);
        self.nanos += u128::from(duration.0);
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
