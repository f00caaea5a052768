//! Running totals over sessions.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::kernels::{Bits, accelerated};
use crate::query::Merge;
use crate::{Duration, Figures, SessionFigures};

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
    /// The sessions that `firsts` cut `rows` into, which last `nanos` in all. Users are not counted.
    pub fn of_rows(mut firsts: Bits, rows: Range<usize>, nanos: u128) -> Totals {
        if rows.is_empty() {
            return Totals::default();
        }
        let (sessions, events) = (firsts.count() as u64, rows.len() as u64);
        firsts.words.push(0);
        firsts.insert(rows.end);
        let mut alone = firsts.shifted_down();
        alone &= &firsts;
        let bounces = alone.count() as u64;

        // A session that lies inside one word is shorter than 64 rows.
        let (mut longest, mut last) = (0, rows.start);
        accelerated!(|_| firsts.for_each_word(|index, word| {
            longest = longest.max(index * 64 + word.trailing_zeros() as usize - last);
            last = index * 64 + word.ilog2() as usize;
        }));
        let (min_events, max_events) = if bounces > 0 && longest >= 64 {
            (1, longest as u64)
        } else {
            let firsts = firsts.to_vec();
            let sizes = || firsts.array_windows().map(|[first, next]| next - first);
            accelerated!(|_| (
                sizes().fold(u32::MAX, u32::min).into(),
                sizes().fold(0, u32::max).into()
            ))
        };
        Totals { sessions, users: 0, events, min_events, max_events, bounces, nanos }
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
