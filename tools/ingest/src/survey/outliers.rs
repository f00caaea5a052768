//! Notices times that lie years from the rest, such as a cut-off number that lands in 1970.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stepdex::Timestamp;

use crate::message::counted;
use crate::rows::Rows;

/// Times are counted in bins of 2⁵² ns, which is 52 days.
const BIN_BITS: u32 = 52;

/// Times are outliers if this many bins, about two years, part them from the rest.
const GAP: i64 = 14;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TimeOutliers {
    bins: BTreeMap<i64, Bin>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Bin {
    events: u64,
    /// A row's place, and its time.
    example: (String, Timestamp),
}

impl TimeOutliers {
    pub fn add(&mut self, rows: &Rows) {
        let bin = |time: &Timestamp| time.as_nanos() >> BIN_BITS;
        let mut row = 0;
        let mut add = |times: &[Timestamp]| {
            let first = || Bin { events: 0, example: (rows.place(row).to_string(), times[0]) };
            self.bins.entry(bin(&times[0])).or_insert_with(first).events += times.len() as u64;
            row += times.len() as u32;
        };
        // With no early exit, the loop compares many times at once.
        let first = rows.times.first().map_or(0, bin);
        match rows.times.iter().fold(0, |differs, time| differs | (bin(time) ^ first)) {
            0 if !rows.times.is_empty() => add(&rows.times),
            _ => rows.times.chunk_by(|a, b| bin(a) == bin(b)).for_each(add),
        }
    }

    pub(super) fn merge(&mut self, other: TimeOutliers) {
        for (at, Bin { events, example }) in other.bins {
            self.bins.entry(at).or_insert(Bin { events: 0, example }).events += events;
        }
    }

    pub(super) fn warning(&self) -> Option<String> {
        let bins: Vec<(&i64, &Bin)> = self.bins.iter().collect();
        let events =
            |cluster: &[(&i64, &Bin)]| cluster.iter().map(|(_, bin)| bin.events).sum::<u64>();
        let main = bins.chunk_by(|a, b| b.0 - a.0 <= GAP).max_by_key(|cluster| events(cluster))?;
        let (start, end) = (main[0].0, main[main.len() - 1].0);
        let distance = |at: &i64| (start - at).max(at - end);
        let (_, farthest) =
            bins.iter().filter(|(at, _)| distance(at) > 0).max_by_key(|(at, _)| distance(at))?;
        let (place, time) = &farthest.example;
        Some(format!(
            "the time of {} is years from the rest, such as {time} at {place}; check for a cut-off \
             value, or one in another unit",
            counted(events(&bins) - events(main), "row")
        ))
    }
}
