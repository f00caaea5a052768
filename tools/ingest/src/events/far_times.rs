//! Notices times that lie years from the rest, such as a cut-off number that lands in 1970.

use std::collections::BTreeMap;

use stepdex::Timestamp;

use crate::message::counted;
use crate::table::{Place, Rows};

/// Times are counted in stretches of 2⁵² ns, which is 52 days.
const STRETCH_BITS: u32 = 52;

/// Stretches with no events that make a gap: about two years.
const GAP: i64 = 14;

#[derive(Default)]
pub(super) struct FarTimes {
    stretches: BTreeMap<i64, Stretch>,
}

struct Stretch {
    events: u64,
    example: (Place, Timestamp),
}

impl FarTimes {
    pub fn add(&mut self, rows: &Rows) {
        let stretch = |time: &Timestamp| time.as_nanos() >> STRETCH_BITS;
        let mut row = 0;
        for run in rows.times.chunk_by(|a, b| stretch(a) == stretch(b)) {
            let first = || Stretch { events: 0, example: (rows.place(row), run[0]) };
            self.stretches.entry(stretch(&run[0])).or_insert_with(first).events += run.len() as u64;
            row += run.len() as u32;
        }
    }

    pub fn warning(&self) -> Option<String> {
        let stretches: Vec<(&i64, &Stretch)> = self.stretches.iter().collect();
        let events =
            |era: &[(&i64, &Stretch)]| era.iter().map(|(_, stretch)| stretch.events).sum::<u64>();
        let main = stretches.chunk_by(|a, b| b.0 - a.0 <= GAP).max_by_key(|era| events(era))?;
        let (start, end) = (main[0].0, main[main.len() - 1].0);
        let distance = |at: &i64| (start - at).max(at - end);
        let (_, farthest) = stretches
            .iter()
            .filter(|(at, _)| distance(at) > 0)
            .max_by_key(|(at, _)| distance(at))?;
        let (place, time) = &farthest.example;
        Some(format!(
            "the time of {} is years from the rest, such as {time} at {place}; check for a cut-off \
             value, or one in another unit",
            counted(events(&stretches) - events(main), "row")
        ))
    }
}
