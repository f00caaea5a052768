//! Which bursts lie near a time, without reading the burst table.
//!
//! ```text
//! u32 buckets | for each: u64 earliest start, u64 latest end, in ticks | for each burst: u8 its bucket
//! ```
//!
//! The writer gives each bucket about as many bursts, by their starts, so a few stray times do no harm.

use std::ops::{Range, RangeInclusive};

use super::{Region, Scratch, Section, Spool};
use crate::Result;
use crate::kernels::{Bits, load};

const MAX_BUCKETS: usize = 256;
const BOUNDS_LEN: usize = 16;

/// A segment with few bursts has fewer buckets, or none.
const MIN_BURSTS_PER_BUCKET: usize = 4;

/// Enough that buckets differ in size by about a tenth.
const MAX_SAMPLES: usize = 1 << 16;

/// The starts of bursts at even steps.
#[derive(Default)]
pub(super) struct StartSample {
    starts: Vec<u64>,
    /// The step is two to this power.
    halvings: u32,
}

impl StartSample {
    #[inline]
    pub fn offer(&mut self, burst: u32, start: u64) {
        if burst.trailing_zeros() < self.halvings {
            return;
        }
        self.starts.push(start);
        if self.starts.len() == MAX_SAMPLES {
            self.starts = self.starts.iter().copied().step_by(2).collect();
            self.halvings += 1;
        }
    }
}

pub(super) struct BucketsEncoder {
    /// The earliest start in each bucket, rising, and the latest end.
    starts: Vec<u64>,
    ends: Vec<u64>,
    bursts: Spool,
}

impl BucketsEncoder {
    /// `None` if the bursts are too few to be worth it, or all start together.
    pub fn new(scratch: &Scratch, mut sample: StartSample) -> Option<BucketsEncoder> {
        sample.starts.sort_unstable();
        let (all, count) = (&sample.starts, sample.starts.len() / MIN_BURSTS_PER_BUCKET);
        let count = count.min(MAX_BUCKETS);
        let later = (1..count).map(|bucket| all[bucket * all.len() / count]);
        let mut starts = Vec::from_iter([0].into_iter().chain(later));
        starts.dedup();
        let (ends, bursts) = (starts.clone(), Spool::new(scratch));
        (starts.len() > 1).then_some(BucketsEncoder { starts, ends, bursts })
    }

    #[inline]
    pub fn push(&mut self, start: u64, end: u64) {
        let bucket = self.starts.partition_point(|&first| first <= start) - 1;
        self.ends[bucket] = self.ends[bucket].max(end);
        self.bursts.tail().push(bucket as u8);
    }

    pub fn finish(self) -> Section {
        let mut head = (self.starts.len() as u32).to_le_bytes().to_vec();
        for (start, end) in self.starts.into_iter().zip(self.ends) {
            head.extend([start, end].map(u64::to_le_bytes).as_flattened());
        }
        Section::from(head).then(self.bursts)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Buckets<'a> {
    bounds: Region<'a>,
    bursts: Region<'a>,
}

impl<'a> Buckets<'a> {
    pub(super) fn open(mut section: Region<'a>, bursts: u32) -> Result<Option<Buckets<'a>>> {
        if section.is_empty() {
            return Ok(None);
        }
        let count = section.take_u32()? as usize;
        if !(1..=MAX_BUCKETS).contains(&count) {
            return Err(section.malformed("a count of buckets"));
        }
        let bounds = section.take((count * BOUNDS_LEN) as u64)?;
        Ok(Some(Buckets { bounds, bursts: section.take(bursts.into())? }))
    }

    pub fn len(&self) -> usize {
        self.bounds.len() as usize / BOUNDS_LEN
    }

    /// For each bucket, the ticks that its bursts lie within.
    pub fn bounds(&self) -> Result<impl Iterator<Item = RangeInclusive<u64>> + use<'a>> {
        Ok(self.bounds.read()?.chunks(BOUNDS_LEN).map(|bytes| load(bytes, 0)..=load(bytes, 8)))
    }

    /// Some buckets, among which are all with a burst that meets the ticks `first` to `last`.
    pub fn meeting(&self, (first, last): (u64, u64)) -> Result<Range<usize>> {
        let meets = move |it: [u8; BOUNDS_LEN]| (load(&it, 0) <= last) & (first <= load(&it, 8));
        let found = Bits::of(self.bounds.read()?.as_chunks().0, meets);
        let ends = found.first_in(0..self.len()).zip(found.last_in(0..self.len()));
        Ok(ends.map_or(0..0, |(lowest, highest)| lowest..highest + 1))
    }

    /// Some buckets whose bursts all lie within the ticks `first` to `last`.
    pub fn within(&self, (first, last): (u64, u64)) -> Result<Range<usize>> {
        let is_within = |it: &RangeInclusive<u64>| first <= *it.start() && *it.end() <= last;
        let lowest = self.bounds()?.take_while(|it| !is_within(it)).count();
        Ok(lowest..lowest + self.bounds()?.skip(lowest).take_while(is_within).count())
    }

    /// The bucket of each of `bursts`.
    pub fn of(&self, bursts: Range<usize>) -> Result<&'a [u8]> {
        self.bursts.part(bursts.start as u64..bursts.end as u64)?.read()
    }

    /// Those of `bursts`, numbered from 0, that are in some `buckets`.
    pub fn select(&self, bursts: Range<usize>, buckets: &Range<usize>) -> Result<Bits> {
        let Some(more) = buckets.len().checked_sub(1) else { return Ok(Bits::none(bursts.len())) };
        let (lowest, more) = (buckets.start as u8, more as u8);
        Ok(Bits::of(self.of(bursts)?, move |bucket| bucket.wrapping_sub(lowest) <= more))
    }
}
