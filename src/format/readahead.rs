//! How much of a remote file to fetch when a read finds its blocks missing.
//!
//! A miss costs a wait, in which many bytes could have arrived. So misses that follow each other
//! through a section fetch ever more, as a kernel's readahead does. And once the misses in a section
//! or a file have cost about as much as all of it would, the rest is fetched.

use std::ops::Range;
use std::time::{Duration, Instant};

use foldhash::HashMap;

use crate::sort;

/// About as many bytes as arrive in the time that a request takes to start.
pub(super) const REQUEST_WORTH: u64 = 1 << 20;

/// Ranges that are asked for together share a request if they are this close.
pub(super) const NEAR: u64 = 32 << 10;

const FIRST_WINDOW: u64 = 16 << 10;
const WINDOW_GROWTH: u64 = 4;
const MAX_WINDOW: u64 = 64 << 20;

/// Any query misses about this often in a file, which therefore says nothing of its needs.
const USUAL_MISSES: u64 = 16;

/// Misses are forgotten after such a pause, or a server would in time fetch every file whole.
const PAUSE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Readahead {
    latest: Option<Instant>,
    misses: u64,
    /// By the section's offset.
    sections: HashMap<u64, Window>,
}

#[derive(Default)]
struct Window {
    misses: u64,
    /// What the latest miss fetched, and how much of it lay beyond the need.
    fetched: Range<u64>,
    ahead: u64,
}

impl Readahead {
    /// What to fetch, now that some `needed` bytes of a `section` are missing.
    pub fn after_miss(
        &mut self,
        needed: &Range<u64>,
        section: &Range<u64>,
        len: u64,
    ) -> Range<u64> {
        if self.latest.is_some_and(|latest| latest.elapsed() > PAUSE) {
            *self = Readahead::default();
        }
        self.latest = Some(Instant::now());
        self.misses += 1;
        if self.misses.saturating_sub(USUAL_MISSES) * REQUEST_WORTH >= len {
            return 0..len;
        }
        let window = self.sections.entry(section.start).or_default();
        window.misses += 1;
        if window.misses * REQUEST_WORTH / 2 >= section.end - section.start {
            return section.clone();
        }
        let follows =
            (window.fetched.start..window.fetched.end + window.ahead).contains(&needed.start);
        window.ahead =
            if follows { MAX_WINDOW.min(window.ahead * WINDOW_GROWTH) } else { FIRST_WINDOW };
        window.fetched = needed.start..section.end.min(needed.end + window.ahead);
        window.fetched.clone()
    }
}

/// In order, with those that are at most `space` apart made one.
pub(super) fn joined(mut ranges: Vec<Range<u64>>, space: u64) -> Vec<Range<u64>> {
    sort::by_key(&mut ranges, |range| range.start);
    ranges.dedup_by(|next, last| {
        let is_near = next.start <= last.end.saturating_add(space);
        last.end = if is_near { last.end.max(next.end) } else { last.end };
        is_near
    });
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    /// The requests and bytes that it takes to read some places in a file of equal sections.
    fn cost(places: impl Iterator<Item = u64>, section_len: u64, len: u64) -> (usize, u64) {
        let (mut readahead, mut fetched) = (Readahead::default(), Vec::<Range<u64>>::new());
        for place in places {
            if !fetched.iter().any(|it| it.contains(&place)) {
                let start = place / section_len * section_len;
                let section = start..start + section_len;
                fetched.push(readahead.after_miss(&(place..place + 1), &section, len));
            }
        }
        (fetched.len(), fetched.iter().map(|it| it.end - it.start).sum())
    }

    #[test]
    fn a_few_places_cost_a_few_bytes() {
        let places = (0..20).map(|n| n * 5 * MIB);
        assert_eq!(cost(places, 100 * MIB, 1000 * MIB), (20, 20 * (FIRST_WINDOW + 1)));
    }

    #[test]
    fn a_pass_through_a_section_costs_a_few_requests() {
        let (requests, bytes) = cost((0..100 * MIB).step_by(4096), 100 * MIB, 1000 * MIB);
        assert!(requests <= 8 && bytes <= 100 * MIB, "{requests} requests, {bytes} bytes");
    }

    #[test]
    fn many_scattered_places_fetch_their_section_or_their_file() {
        let scattered = |len: u64| (0..5000).map(move |n| n * 1_000_003 % len);
        assert_eq!(cost(scattered(8 * MIB), 8 * MIB, 1000 * MIB).0, 16);
        assert_eq!(cost(scattered(8 * MIB), 4096, 8 * MIB).0, 8 + USUAL_MISSES as usize);
    }
}
