//! Notices event ids that are used again for other events, as each table's own serial numbers are.

use foldhash::HashMap;
use stepdex::{Duration, Timestamp};

use crate::message::quoted;
use crate::placeholders::is_placeholder;
use crate::roles::Positions;
use crate::rows::{Rows, hash};

/// When so many ids are in the sample, half of them leave it.
const SAMPLE_SIZE: usize = 1 << 13;

/// A few ids may collide by accident. It takes so many rows in the sample, which stand for so many in all.
const MIN_SAMPLED: u64 = 3;
const MIN_ROWS: u64 = 10;

/// Ids are sampled by their hashes, so that all the rows of one are seen, or none.
#[derive(Default)]
pub(super) struct ReusedIds {
    latest: HashMap<u64, Event>,
    halvings: u32,
    /// The sampled rows that had another event's id, the rows that they stand for, and the first id.
    sampled: u64,
    rows: u64,
    example: Option<String>,
}

/// Its name and its user are hashes.
#[derive(Clone, Copy)]
struct Event {
    time: Timestamp,
    name: Option<u64>,
    user: Option<u64>,
}

impl ReusedIds {
    /// `name` is that of all the events, if they have no column for it.
    pub fn add(&mut self, rows: &Rows, positions: Positions, name: Option<&str>, window: Duration) {
        let Some(ids) = positions.event_id else { return };
        let (names, users) =
            (rows.lookup(positions.event, name), rows.lookup(positions.user, None));
        for (row, id) in rows.columns[ids].text.iter() {
            let key = hash(id);
            if key.leading_zeros() < self.halvings || is_placeholder(id) {
                continue;
            }
            let time = rows.times[row as usize];
            let own = Event { time, name: names(row).map(hash), user: users(row).map(hash) };
            let kept = self.latest.entry(key).or_insert(own);
            if kept.time.as_nanos().abs_diff(own.time.as_nanos()) > window.as_nanos() {
                *kept = own;
            } else if kept.is_other_than(own) {
                (self.sampled, self.rows) = (self.sampled + 1, self.rows + (1 << self.halvings));
                self.example.get_or_insert_with(|| quoted(id));
            }
            if self.latest.len() == SAMPLE_SIZE {
                self.halvings += 1;
                self.latest.retain(|key, _| key.leading_zeros() >= self.halvings);
            }
        }
    }

    pub fn warning(&self) -> Option<String> {
        let id = self
            .example
            .as_ref()
            .filter(|_| self.sampled >= MIN_SAMPLED && self.rows >= MIN_ROWS)?;
        Some(format!(
            "different events have one id, such as {id}, so all but the first are dropped as \
             duplicates; if ids are used again, as each table's row numbers are, they cannot be \
             event ids"
        ))
    }
}

impl Event {
    /// A retry may get a new time, or a user who has since signed in, but it keeps its name.
    fn is_other_than(self, other: Event) -> bool {
        let has_other_user = self.user.zip(other.user).is_some_and(|(a, b)| a != b);
        self.name != other.name || has_other_user && self.time != other.time
    }
}
