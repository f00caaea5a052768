//! Notices a batch that takes the name of one from another time, as when a job forgets the date.
//!
//! Nearly every batch has a few late events, so what counts is where most of them lie.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::format::manifest::{BatchEntry, Manifest};
use crate::kernels::accelerated;
use crate::{Duration, Timestamp};

/// With a week of late events, a bin then has ten minutes at most.
const MAX_BINS: u64 = 1 << 11;

/// Up to one in so many events, at either end, is not among *most* of them.
const TAIL: u64 = 10;

const TIMES_AT_ONCE: usize = 1024;

const SECOND: i64 = 1_000_000_000;
const DAY: u64 = Duration::DAY.as_nanos();
const HOUR: u64 = DAY / 24;

type Span = [Timestamp; 2];

/// When a batch's events happened. It does not depend on their order.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Times {
    all: Option<Span>,
    /// The events in each bin from that of the first time, where a bin has 2^`bits` nanoseconds.
    bins: Vec<u64>,
    bits: u32,
    /// The events that lie in days which have expired.
    pub expired: u64,
}

fn hull(a: Span, b: Span) -> Span {
    [a[0].min(b[0]), a[1].max(b[1])]
}

fn meet(a: Span, b: Span) -> bool {
    a[0] <= b[1] && b[0] <= a[1]
}

fn length(span: Span) -> u64 {
    span[0].0.abs_diff(span[1].0)
}

/// How much of `own` lies in `other`.
fn share_within(own: Span, other: Span) -> f64 {
    // In a log of dates, each time stands for a day. The clocks may have changed between them.
    let is_date = |time: &Timestamp| {
        [0, HOUR, DAY - HOUR].contains(&(time.since(own[0].min(other[0])).0 % DAY))
    };
    let tick = if own.iter().chain(&other).all(is_date) { DAY as f64 } else { 1.0 };
    let common = [own[0].max(other[0]), own[1].min(other[1])];
    if meet(own, other) {
        (length(common) as f64 + tick) / (length(own) as f64 + tick)
    } else {
        0.0
    }
}

impl Times {
    pub fn add(&mut self, times: &[Timestamp]) {
        for times in times.chunks(TIMES_AT_ONCE) {
            let widen = |span, &time| hull(span, [time, time]);
            let span = accelerated!(|_| times.iter().fold([times[0]; 2], widen));
            // Bins only ever widen, and a log that is in order has many times in each.
            match span[0].0 >> self.bits == span[1].0 >> self.bits {
                true => self.add_within(span, [(span[0], times.len() as u64)].into_iter()),
                false => self.add_within(span, times.iter().map(|&time| (time, 1))),
            }
        }
    }

    pub fn merge(&mut self, other: &Times) {
        self.expired += other.expired;
        other.all.inspect(|&span| self.add_within(span, other.counts()));
    }

    fn add_within(&mut self, span: Span, counts: impl Iterator<Item = (Timestamp, u64)>) {
        let all @ [first, last] = self.all.map_or(span, |all| hull(all, span));
        let fits = |bits: &u32| (last.0 >> bits).abs_diff(first.0 >> bits) < MAX_BINS;
        let bits = (0..i64::BITS).find(fits).expect("two bins hold all times");
        let place = |time: Timestamp| ((time.0 >> bits) - (first.0 >> bits)) as usize;
        // Most parts leave the earlier counts in their bins.
        if bits != self.bits || self.all.is_some_and(|old| place(old[0]) > 0) {
            let mut bins = vec![0; place(last) + 1];
            self.counts().for_each(|(time, events)| bins[place(time)] += events);
            self.bins = bins;
        }
        self.bins.resize(place(last) + 1, 0);
        counts.for_each(|(time, events)| self.bins[place(time)] += events);
        (self.all, self.bits) = (Some(all), bits);
    }

    /// The first time of each bin that may have events, and how many it has.
    fn counts(&self) -> impl DoubleEndedIterator<Item = (Timestamp, u64)> {
        let first = self.all.map_or(Timestamp(0), |all| all[0]);
        self.bins.iter().enumerate().map(move |(bin, &events)| {
            (first.max(Timestamp(((first.0 >> self.bits) + bin as i64) << self.bits)), events)
        })
    }

    fn end_of_bin(&self, time: Timestamp) -> Timestamp {
        Timestamp(time.0 | ((1 << self.bits) - 1))
    }

    fn events(&self) -> u64 {
        self.bins.iter().sum()
    }

    /// A span that holds most of the events. Within their range, it has whole seconds.
    pub fn of_most(&self) -> Option<Span> {
        let (tail, [first, last]) = (self.events() / TAIL, self.all?);
        let past_tail = || {
            let mut passed = 0;
            move |&(_, events): &(Timestamp, u64)| {
                passed += events;
                passed > tail
            }
        };
        let floor = |time: Timestamp| time.0.saturating_sub(time.0.rem_euclid(SECOND));
        let low = floor(self.counts().find(past_tail())?.0);
        let high = floor(self.end_of_bin(self.counts().rfind(past_tail())?.0));
        Some([first.max(Timestamp(low)), last.min(Timestamp(high.saturating_add(SECOND)))])
    }

    /// At least as many as the events in a span.
    fn events_near(&self, span: Span) -> u64 {
        let near = self.counts().filter(|&(start, _)| meet([start, self.end_of_bin(start)], span));
        near.map(|(_, events)| events).sum()
    }

    /// Whether they spread out what lay in a short `span`, as when times of day replace dates.
    fn spreads(&self, span: Span) -> bool {
        self.of_most().is_some_and(|own| {
            length(span) < length(own) / 4
                && length(hull(own, span)) - length(own) < length(own) / 2
        })
    }

    /// A warning if these events leave a gap where those of the `replaced` batch were, and none of the
    /// `others` may fill it.
    pub fn left_gap<'b>(
        &self,
        replaced: &BatchEntry,
        mut others: impl Iterator<Item = &'b BatchEntry>,
    ) -> Option<String> {
        let span @ [first, last] = replaced.times?;
        let fills = |other: &BatchEntry| {
            let events = other.times.map_or(0.0, |it| other.events as f64 * share_within(it, span));
            events >= replaced.events as f64 / 2.0
        };
        let is_left = self.events_near(span) < replaced.events.min(self.events()).div_ceil(4);
        (is_left && !self.spreads(span) && !others.any(fills)).then(|| {
            format!(
                "the input replaces the batch {:?}, whose events are mostly from {first} to {last}, \
                 with those of another time; if it is no rerun, give it a name of its own",
                replaced.label()
            )
        })
    }
}

/// The batches that have live events. One that has no times gets those of its segments.
pub(super) fn live_batches(manifest: &Manifest) -> Vec<BatchEntry> {
    let mut spans = BTreeMap::new();
    for segment in manifest.segments() {
        let span = [segment.first, segment.last];
        for &number in segment.batches.keys() {
            spans.entry(number).and_modify(|it| *it = hull(*it, span)).or_insert(span);
        }
    }
    let with_times = |batch: &BatchEntry| {
        let span = *spans.get(&batch.number)?;
        Some(BatchEntry { times: batch.times.or(Some(span)), ..batch.clone() })
    };
    manifest.batches.iter().filter_map(with_times).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn most_events_are_in_one_span_however_they_are_split(
            times in prop::collection::vec((any::<i64>(), 0..64u32), 1..60),
            (far, part) in (0..64u32, 1..20usize),
        ) {
            let times = Vec::from_iter(times.iter().map(|&(it, by)| Timestamp(it >> by.max(far))));
            let (mut whole, mut merged) = (Times::default(), Times::default());
            whole.add(&times);
            for times in times.chunks(part) {
                let mut part = Times::default();
                times.chunks(3).for_each(|times| part.add(times));
                merged.merge(&part);
            }
            prop_assert_eq!(&merged.bins, &whole.bins);
            let span = merged.of_most().unwrap();
            let inside = times.iter().filter(|&&it| meet([it, it], span)).count();
            prop_assert!(inside * 10 >= times.len() * 8 && merged.events_near(span) >= inside as u64);
        }
    }
}
