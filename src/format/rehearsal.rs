//! Learns where a query reads single times, so that one round of requests can fetch them all.
//!
//! Most queries need the gaps of only a few bursts, which lie all over a large section. Waiting for
//! each in turn is slow, and the whole section can be as much as all else that they read. So a
//! *rehearsal* notes the gaps that are not here yet, and goes on as if they were zero. If it has
//! noted any, its result is worthless and the query runs again.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::readahead::{NEAR, joined};
use crate::sort;
use crate::storage::SparseFile;

/// For each file. A store has about this many under way at once, so they cost little more than one.
const MAX_REQUESTS: usize = 24;

type Missed = (Arc<dyn SparseFile>, Vec<Range<u64>>);

/// What is missing of each file, by its name.
#[derive(Default)]
pub(crate) struct Rehearsal(Mutex<BTreeMap<String, Missed>>);

impl Rehearsal {
    pub(super) fn note(&self, name: &str, blocks: &Arc<dyn SparseFile>, range: Range<u64>) {
        let mut files = self.files();
        files.entry(name.to_owned()).or_insert_with(|| (blocks.clone(), Vec::new())).1.push(range);
    }

    /// Whether every read so far gave the file's true bytes.
    pub fn is_exact(&self) -> bool {
        self.files().is_empty()
    }

    /// Asks for all that was missing, and returns at once.
    pub fn prefetch(&self) {
        for (blocks, ranges) in self.files().values_mut() {
            let ranges = covering(std::mem::take(ranges), MAX_REQUESTS);
            ranges.into_iter().for_each(|range| blocks.prefetch(range));
        }
    }

    fn files(&self) -> MutexGuard<'_, BTreeMap<String, Missed>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The fewest bytes that hold `ranges` in at most `count` pieces: it leaves out the widest spaces.
fn covering(ranges: Vec<Range<u64>>, count: usize) -> Vec<Range<u64>> {
    let ranges = joined(ranges, NEAR);
    let mut spaces = Vec::from_iter(ranges.array_windows().map(|[a, b]| b.start - a.end));
    sort::by(&mut spaces, |a, b| b.cmp(a));
    joined(ranges, spaces.get(count - 1).copied().unwrap_or(0))
}

#[test]
fn the_widest_spaces_are_left_out() {
    let ranges = |starts: &[u64]| Vec::from_iter(starts.iter().map(|&it| it << 20..(it + 1) << 20));
    let places = ranges(&[90, 0, 50, 3, 56, 50]);
    assert_eq!(covering(places.clone(), 1), [Range { start: 0, end: 91 << 20 }]);
    assert_eq!(covering(places.clone(), 3), [0..4 << 20, 50 << 20..57 << 20, 90 << 20..91 << 20]);
    assert_eq!(covering(places, 9), ranges(&[0, 3, 50, 56, 90]));
}
