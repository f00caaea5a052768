//! Numbers that put rows back in input order after identity has split them up.
//!
//! Logged order falls back on input order only among the rows of one device and instant. Its
//! anonymous rows always travel together, and so do each user's, so a position need only rise where
//! the input passes from one kind to the other. That makes a few distinct values, in long runs.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::{Column, Timestamp};

/// The memory that it takes to remember one device and instant, in bytes.
const INSTANT_COST: u64 = 40;

/// Each time that the memory of instants fills, positions gain values. More than this is slow.
const MAX_INSTANTS: u64 = 200_000;

pub(super) struct Positions {
    /// The last position of each device and instant, and whether that row was anonymous. Two that
    /// share a hash share a count, which still rises wherever it must.
    recent: HashMap<u64, (u64, bool)>,
    capacity: usize,
    /// No row that has been forgotten has a position as great as this.
    least: u64,
    greatest: u64,
}

impl Positions {
    pub fn new(memory: u64) -> Positions {
        let capacity = (memory / INSTANT_COST).clamp(1, MAX_INSTANTS) as usize;
        Positions { recent: HashMap::default(), capacity, least: 0, greatest: 0 }
    }

    /// The position of each row that has a device, among all the rows so far.
    pub fn of(&mut self, times: &[Timestamp], devices: &Column, anonymous: &[u32]) -> Column {
        let (mut column, first) = (Column::new(), self.least);
        let mut anonymous = anonymous.iter().peekable();
        for (row, device) in devices.iter() {
            let key = FixedState::default().hash_one((device, times[row as usize]));
            let code = self.next(key, anonymous.next_if_eq(&&row).is_some()) - first;
            column.rows.push(row);
            column.codes.push(code as u32);
        }
        for position in first..=self.greatest {
            column.define(&position.to_string());
        }
        column
    }

    fn next(&mut self, key: u64, is_anonymous: bool) -> u64 {
        if self.recent.len() == self.capacity {
            self.recent.clear();
            self.least = self.greatest + 1;
        }
        let last = self.recent.entry(key).or_insert((self.least, is_anonymous));
        *last = (last.0 + u64::from(last.1 != is_anonymous), is_anonymous);
        self.greatest = self.greatest.max(last.0);
        last.0
    }
}
