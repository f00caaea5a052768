//! Times, in bursts. A burst is consecutive rows of one user, cut at a gap of 30 minutes or at 64
//! rows.
//!
//! ```text
//! burst starts, ties   marks
//! bursts               see `bursts`
//! buckets              see `buckets`
//! gap offsets          rising: where each burst's gaps begin
//! gaps                 for each burst: a varint for each row but its first and its last
//! ```

use std::ops::Range;

use super::buckets::Buckets;
use super::bursts::BurstsEncoder;
use super::marks::{Marks, MarksEncoder};
use super::packed::bytes_for;
use super::rising::{Rising, RisingEncoder};
use super::{Bursts, File, FileBuilder, Gaps, Region, Scratch, SectionKind, Spool, varint};
use crate::kernels::{accelerated, ones};
use crate::{Duration, Result, Timestamp};

pub(crate) const MAX_BURST_ROWS: usize = 64;

/// Every gap inside a burst is shorter than this.
pub(crate) const BURST_GAP: Duration = Duration(30 * 60 * 1_000_000_000);

/// The lengths that a tick may have, in nanoseconds, coarsest first.
pub(super) const TICKS: [u32; 4] = [1_000_000_000, 1_000_000, 1_000, 1];

/// What the segment's header says about its times.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock {
    pub first: Timestamp,
    pub last: Timestamp,
    pub tick_nanos: u32,
    pub bursts: u32,
    pub(super) start_bytes: u8,
    pub(super) span_bytes: u8,
}

impl Clock {
    /// A clock that can hold any time.
    pub(super) const WIDEST: Clock = Clock {
        first: Timestamp(i64::MIN),
        last: Timestamp(i64::MAX),
        tick_nanos: 1,
        bursts: 0,
        start_bytes: 8,
        span_bytes: 8,
    };

    pub(super) fn line_bytes(&self) -> usize {
        usize::from(self.start_bytes + self.span_bytes)
    }

    #[inline(always)]
    pub fn time(&self, ticks: u64) -> Timestamp {
        Timestamp(self.first.0.wrapping_add_unsigned(ticks.wrapping_mul(self.tick_nanos.into())))
    }

    /// The whole ticks in `duration`.
    pub fn ticks(&self, duration: Duration) -> u64 {
        duration.0 / u64::from(self.tick_nanos)
    }

    /// The first and last ticks from `from` to `until` inclusive. If there are none, they are the
    /// wrong way round.
    pub fn ticks_between(&self, from: Timestamp, until: Timestamp) -> (u64, u64) {
        if until < self.first {
            return (u64::MAX, 0);
        }
        let first = from.max(self.first).since(self.first).0.div_ceil(self.tick_nanos.into());
        (first, self.ticks(until.since(self.first)))
    }
}

/// The earliest and latest of some times, and the longest tick that divides them all.
#[derive(Clone, Copy)]
pub(crate) struct TimeBounds {
    pub first: Timestamp,
    pub last: Timestamp,
    pub tick_nanos: u32,
}

impl TimeBounds {
    /// There must be a time.
    pub fn of(times: &[Timestamp]) -> TimeBounds {
        // A divisor known when compiling makes each division a multiplication.
        fn whole<const TICK: u32>(times: &[Timestamp]) -> Option<u32> {
            times.iter().all(|time| time.0 % i64::from(TICK) == 0).then_some(TICK)
        }
        let tick = whole::<{ TICKS[0] }>(times)
            .or_else(|| whole::<{ TICKS[1] }>(times))
            .or_else(|| whole::<{ TICKS[2] }>(times));
        let widen = |(first, last): (i64, i64), it: &Timestamp| (first.min(it.0), last.max(it.0));
        let (first, last) = accelerated!(|_| times.iter().fold((i64::MAX, i64::MIN), widen));
        TimeBounds { first: Timestamp(first), last: Timestamp(last), tick_nanos: tick.unwrap_or(1) }
    }

    pub fn union(self, other: TimeBounds) -> TimeBounds {
        let (first, last) = (self.first.min(other.first), self.last.max(other.last));
        TimeBounds { first, last, tick_nanos: self.tick_nanos.min(other.tick_nanos) }
    }

    /// The bytes that hold any of its times as ticks.
    pub fn tick_bytes(&self) -> u8 {
        bytes_for(self.ticks(self.last))
    }

    /// The ticks from the first time to `time`.
    #[inline(always)]
    pub fn ticks(&self, time: Timestamp) -> u64 {
        let nanos = time.since(self.first).0;
        match self.tick_nanos {
            1_000_000_000 => nanos / 1_000_000_000,
            1_000_000 => nanos / 1_000_000,
            1_000 => nanos / 1_000,
            _ => nanos,
        }
    }
}

/// Takes each row's time in turn, in ticks since the segment's first.
pub(super) struct TimesEncoder {
    bounds: TimeBounds,
    burst_gap: u64,
    /// The rows in the bursts that have ended.
    rows: u32,
    /// The times in the burst that is being filled.
    burst: [u64; MAX_BURST_ROWS],
    burst_rows: usize,
    burst_starts: MarksEncoder,
    ties: MarksEncoder,
    table: BurstsEncoder,
    gap_offsets: RisingEncoder,
    gaps: Spool,
}

impl TimesEncoder {
    pub fn new(scratch: &Scratch, bounds: TimeBounds) -> TimesEncoder {
        let mut gap_offsets = RisingEncoder::new(scratch);
        gap_offsets.push(0);
        TimesEncoder {
            bounds,
            burst_gap: BURST_GAP.0 / u64::from(bounds.tick_nanos),
            rows: 0,
            burst: [0; _],
            burst_rows: 0,
            burst_starts: MarksEncoder::new(scratch),
            ties: MarksEncoder::new(scratch),
            table: BurstsEncoder::new(scratch),
            gap_offsets,
            gaps: Spool::new(scratch),
        }
    }

    /// Adds a row of the same user as the last, unless the burst has been ended.
    #[inline(always)]
    pub fn push(&mut self, ticks: u64) {
        if let Some(latest) = self.burst_rows.checked_sub(1).map(|last| self.burst[last])
            && (ticks.wrapping_sub(latest) >= self.burst_gap || self.burst_rows == MAX_BURST_ROWS)
        {
            let row = self.end_burst();
            if ticks == latest {
                self.ties.mark(row);
            }
        }
        self.burst[self.burst_rows] = ticks;
        self.burst_rows += 1;
    }

    /// Returns the number of the next row.
    pub fn end_burst(&mut self) -> u32 {
        let burst = &self.burst[..std::mem::take(&mut self.burst_rows)];
        let (&[start, .., end] | &[start @ end]) = burst else { return self.rows };
        let (mut ties, mut bytes, mut len) = (0u64, [0; MAX_BURST_ROWS * varint::SHORT_LEN], 0);
        // The last row's gap is written too, and then left off.
        let mut inner_len = 0;
        accelerated!(|_| for (place, [before, ticks]) in (1..).zip(burst.array_windows()) {
            let gap = ticks.wrapping_sub(*before);
            let (word, own_len) = varint::short(gap);
            bytes[len..][..varint::SHORT_LEN].copy_from_slice(&word.to_le_bytes());
            (inner_len, len, ties) = (len, len + own_len, ties | u64::from(gap == 0) << place);
        });
        self.gaps.tail().extend_from_slice(&bytes[..inner_len]);
        self.gap_offsets.push(self.gaps.len());
        self.table.push(start, end - start);
        self.burst_starts.mark(self.rows);
        ones(ties).for_each(|place| self.ties.mark(self.rows + place as u32));
        self.rows += burst.len() as u32;
        self.rows
    }

    pub fn finish(mut self, file: &mut FileBuilder) -> Result<Clock> {
        self.end_burst();
        file.add(SectionKind::BurstStarts, self.burst_starts.finish(self.rows));
        file.add(SectionKind::Ties, self.ties.finish(self.rows));
        file.add(SectionKind::GapOffsets, self.gap_offsets.finish());
        file.add(SectionKind::Gaps, self.gaps);
        self.table.finish(self.bounds, file)
    }
}

/// A segment's times.
#[derive(Clone, Copy)]
pub(crate) struct Times<'a> {
    pub clock: Clock,
    pub burst_starts: Marks<'a>,
    /// The rows that have the same user and time as the row before.
    pub ties: Marks<'a>,
    /// A small or old segment has none.
    pub buckets: Option<Buckets<'a>>,
    table: Region<'a>,
    gap_offsets: Rising<'a>,
    gaps: Region<'a>,
}

impl<'a> Times<'a> {
    pub(super) fn open(file: &'a File, clock: Clock, rows: u32) -> Result<Times<'a>> {
        let mut gap_offsets = file.section(SectionKind::GapOffsets)?;
        Ok(Times {
            clock,
            burst_starts: Marks::open(file.section(SectionKind::BurstStarts)?, rows)?,
            ties: Marks::open(file.section(SectionKind::Ties)?, rows)?,
            buckets: Buckets::open(file.section(SectionKind::Buckets)?, clock.bursts)?,
            table: file.section(SectionKind::Bursts)?,
            gap_offsets: Rising::take(&mut gap_offsets, u64::from(clock.bursts) + 1)?,
            gaps: file.section(SectionKind::Gaps)?,
        })
    }

    /// The bytes of one burst's gaps, as the offsets have them.
    pub(super) fn gap_bytes(&self, burst: u64) -> Result<&'a [u8]> {
        self.gaps.part(self.gap_offsets.span(burst)?)?.read()
    }

    /// The table's lines for `bursts`, numbered from 0.
    pub fn bursts(&self, bursts: Range<usize>) -> Result<Bursts<'a>> {
        let offset = |burst: usize| burst as u64 * self.clock.line_bytes() as u64;
        let lines = self.table.part(offset(bursts.start)..self.table.len())?;
        let lines = lines.read_around(0..offset(bursts.len()))?;
        Ok(Bursts::new(self.clock, bursts.start, bursts.len(), lines))
    }

    /// The gaps inside `bursts`.
    pub fn gaps(&self, bursts: Bursts<'a>) -> Gaps<'a> {
        Gaps::new(bursts, self.gap_offsets, self.gaps)
    }
}
