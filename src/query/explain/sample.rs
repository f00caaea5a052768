//! The users of one range, a line for each.

use serde::{Deserialize, Serialize};

use super::keys::SearchedKey;
use crate::query::aggregate::{Merge, Wanted, first};
use crate::query::executor::HeapSize;

/// With fewer users than this, a column whose values are all rare is not taken for one of ids.
pub(super) const MANY_IDS: usize = 1000;

/// The entrants of all shards, and what their columns are.
#[derive(Debug)]
pub(crate) struct Sample {
    pub(super) keys: Vec<SearchedKey>,
    pub(super) entrants: Entrants,
}

/// The users of some shards who reach the step that describes them.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(in crate::query) struct Entrants {
    /// For each line, how many required steps the user takes after step 1.
    pub(super) depths: Vec<u8>,
    /// For each line, how long the funnel could go on watching the user.
    pub(super) seconds_left: Vec<u32>,
    /// How many seconds each of those who convert takes to, in no order.
    pub(super) delays: Vec<u32>,
    /// One for each key.
    pub(super) columns: Vec<Values>,
}

/// What some users have for one key.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Values {
    /// The lines that have a value, rising.
    pub lines: Vec<u32>,
    /// For each of those, its place in `texts`. There are none if the values are ids, and were not
    /// read.
    pub codes: Vec<u32>,
    /// A text comes once for each segment that has it.
    pub texts: Vec<String>,
}

impl Values {
    pub fn is_unread(&self) -> bool {
        self.codes.len() < self.lines.len()
    }
}

impl Sample {
    pub(super) fn new(keys: Vec<SearchedKey>, mut entrants: Entrants) -> Sample {
        first(&mut entrants.columns, keys.len());
        Sample { keys, entrants }
    }

    /// The names of the keys whose texts the previous range must have too.
    pub(in crate::query) fn keys_that_were_read(&self) -> Wanted<'_> {
        let columns = self.keys.iter().zip(&self.entrants.columns);
        columns.filter(|(_, values)| !values.is_unread()).map(|(key, _)| Some(&*key.name)).collect()
    }
}

impl Merge for Entrants {
    fn merge(&mut self, other: Entrants) {
        let first_line = self.depths.len() as u32;
        self.depths.extend(other.depths);
        self.seconds_left.extend(other.seconds_left);
        self.delays.extend(other.delays);
        for (own, more) in
            first(&mut self.columns, other.columns.len()).iter_mut().zip(other.columns)
        {
            let first_code = own.texts.len() as u32;
            own.lines.extend(more.lines.iter().map(|line| first_line + line));
            own.codes.extend(more.codes.iter().map(|code| first_code + code));
            own.texts.extend(more.texts);
        }
    }
}

impl HeapSize for Entrants {
    fn heap_bytes(&self) -> usize {
        let of_column = |Values { lines, codes, texts }: &Values| {
            let texts = texts.iter().map(|text| size_of::<String>() + text.len());
            size_of_val(&lines[..]) + size_of_val(&codes[..]) + texts.sum::<usize>()
        };
        let of_users = self.depths.len() + size_of_val(&self.seconds_left[..]);
        of_users + size_of_val(&self.delays[..]) + self.columns.iter().map(of_column).sum::<usize>()
    }
}
