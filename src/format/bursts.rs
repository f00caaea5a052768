//! The burst table: for each burst, its first time less the segment's, then its span, in ticks.

use std::ops::Range;

use super::buckets::{BucketsEncoder, StartSample};
use super::packed::bytes_for;
use super::{Clock, FileBuilder, Scratch, SectionKind, Spool, TimeBounds};
use crate::kernels::{BLOCK, Block, Cpu, PairLayout, accelerated, load, map, ones, prefetch};
use crate::time::Periods;
use crate::{Result, Timestamp};

/// A line is asked for this many lines before it is copied.
const LOOKAHEAD: usize = 32;

/// Keeps the lines as varints, since their width and their buckets are known only at the end.
pub(super) struct BurstsEncoder {
    scratch: Scratch,
    lines: Spool,
    count: u32,
    longest: u64,
    sample: StartSample,
}

impl BurstsEncoder {
    pub fn new(scratch: &Scratch) -> BurstsEncoder {
        let (lines, sample) = (Spool::new(scratch), StartSample::default());
        BurstsEncoder { scratch: scratch.clone(), lines, count: 0, longest: 0, sample }
    }

    #[inline]
    pub fn push(&mut self, start: u64, span: u64) {
        self.lines.put(start);
        self.lines.put(span);
        self.sample.offer(self.count, start);
        self.count += 1;
        self.longest = self.longest.max(span);
    }

    pub fn finish(self, bounds: TimeBounds, file: &mut FileBuilder) -> Result<Clock> {
        let TimeBounds { first, last, tick_nanos } = bounds;
        let (start_bytes, span_bytes) = (bounds.tick_bytes(), bytes_for(self.longest));
        let (mut lines, mut table) = (self.lines.reader(), Spool::new(&self.scratch));
        let mut buckets = BucketsEncoder::new(&self.scratch, self.sample);
        for _ in 0..self.count {
            let (start, span, tail) = (lines.take()?, lines.take()?, table.tail());
            for (ticks, bytes) in [(start, start_bytes), (span, span_bytes)] {
                // A copy of fixed size is much quicker than one of so many bytes.
                tail.extend(ticks.to_le_bytes());
                tail.truncate(tail.len() - 8 + usize::from(bytes));
            }
            buckets.iter_mut().for_each(|buckets| buckets.push(start, start + span));
        }
        file.add(SectionKind::Bursts, table);
        buckets.into_iter().for_each(|buckets| file.add(SectionKind::Buckets, buckets.finish()));
        Ok(Clock { first, last, tick_nanos, bursts: self.count, start_bytes, span_bytes })
    }
}

/// Some consecutive lines of the table, numbered from 0.
#[derive(Clone, Copy)]
pub(crate) struct Bursts<'a> {
    pub clock: Clock,
    pub len: usize,
    /// The first line's number in the segment.
    pub(super) first: usize,
    /// These lines, and then the rest of the table, which may not have been checked.
    lines: &'a [u8],
    stride: usize,
    start_mask: u64,
    span_mask: u64,
}

impl<'a> Bursts<'a> {
    pub(super) fn new(clock: Clock, first: usize, len: usize, lines: &'a [u8]) -> Bursts<'a> {
        let mask = |bytes: u8| u64::MAX >> (64 - 8 * bytes);
        let (start_mask, span_mask) = (mask(clock.start_bytes), mask(clock.span_bytes));
        Bursts { clock, len, first, lines, stride: clock.line_bytes(), start_mask, span_mask }
    }

    /// The numbers that the lines have in the segment.
    pub fn numbers(&self) -> Range<usize> {
        self.first..self.first + self.len
    }

    /// A burst's first and last times, in ticks since the segment's first.
    #[inline(always)]
    pub fn ticks(&self, burst: usize) -> (u64, u64) {
        let line = burst.wrapping_mul(self.stride);
        let first = load(self.lines, line);
        let span = match self.stride {
            ..=8 => first >> (8 * self.clock.start_bytes % 64),
            _ => load(self.lines, line.wrapping_add(self.clock.start_bytes.into())),
        };
        let start = first & self.start_mask;
        (start, start.wrapping_add(span & self.span_mask))
    }

    /// A burst's first and last times.
    #[inline(always)]
    pub fn bounds(&self, burst: usize) -> (Timestamp, Timestamp) {
        let (start, end) = self.ticks(burst);
        (self.clock.time(start), self.clock.time(end))
    }

    /// Asks for the lines of some bursts, if they are too far apart for the CPU to foresee them.
    #[inline(always)]
    pub fn prefetch(&self, bursts: &[u32]) {
        if bursts.len() * 64 < self.len * self.stride * 2 {
            bursts.iter().for_each(|&it| prefetch(self.lines, it as usize * self.stride));
        }
    }

    /// The numbers of the periods that the bursts start in, and of those that they end in.
    pub fn periods(&self, periods: &Periods) -> [Vec<u32>; 2] {
        let (clock, mut numbers) = (self.clock, [(); 2].map(|()| vec![0; self.len]));
        let [starts, ends] = &mut numbers;
        let mut blocks = starts.chunks_mut(BLOCK).zip(ends.chunks_mut(BLOCK));
        self.for_each_block(
            #[inline(always)]
            |_, block| {
                let Some((starts, ends)) = blocks.next() else { return };
                periods.write_numbers(&block.starts, |ticks| clock.time(ticks), starts);
                periods.write_numbers(&block.ends(), |ticks| clock.time(ticks), ends);
            },
        );
        numbers
    }

    /// Visits the lines 64 at a time, each block with its number, in a form that vectorizes.
    #[inline(always)]
    pub fn for_each_block(&self, mut visit: impl FnMut(usize, &BurstBlock)) {
        let layout = PairLayout::new(self.clock.start_bytes.into(), self.clock.span_bytes.into());
        accelerated!(|cpu| {
            let zeros = [0; BLOCK];
            let mut block =
                BurstBlock { starts: zeros, spans: zeros, end_before: 0, lines: 0, cpu };
            for (index, first) in (0..self.len).step_by(BLOCK).enumerate() {
                let BurstBlock { starts, spans, lines, .. } = &mut block;
                layout.unpack(cpu, &self.lines[first * self.stride..], [starts, spans]);
                *lines = u64::MAX >> (first + BLOCK).saturating_sub(self.len);
                if *lines != u64::MAX {
                    spans[self.len - first..].fill(0);
                }
                visit(index, &block);
                block.end_before = block.starts[BLOCK - 1].wrapping_add(block.spans[BLOCK - 1]);
            }
        });
    }
}

/// A table that is made in memory, for some of a segment's bursts or for those of several segments.
pub(crate) struct BurstTable {
    clock: Clock,
    len: usize,
    lines: Vec<u8>,
}

impl BurstTable {
    /// For bursts with these first and last times.
    pub fn new(bounds: &[(Timestamp, Timestamp)]) -> BurstTable {
        let line = |(start, end): &(Timestamp, Timestamp)| {
            [start.since(Clock::WIDEST.first), end.since(*start)].map(|it| it.0.to_le_bytes())
        };
        let lines = map(bounds, line).into_flattened().into_flattened();
        BurstTable { clock: Clock::WIDEST, len: bounds.len(), lines }
    }

    /// The lines of some `bursts` of a stored table.
    pub fn of(table: Bursts<'_>, bursts: &[u32]) -> BurstTable {
        let stride = table.stride;
        let mut lines = vec![0; bursts.len() * stride + 16];
        for (index, &burst) in bursts.iter().enumerate() {
            let ahead = bursts.get(index + LOOKAHEAD).map_or(0, |&it| it as usize);
            prefetch(table.lines, ahead * stride);
            // What is copied beyond a line is overwritten by the next.
            let (from, line) = (burst as usize * stride, &mut lines[index * stride..][..16]);
            line[..8].copy_from_slice(&load(table.lines, from).to_le_bytes());
            if stride > 8 {
                line[8..].copy_from_slice(&load(table.lines, from + 8).to_le_bytes());
            }
        }
        BurstTable { clock: table.clock, len: bursts.len(), lines }
    }

    pub fn bursts(&self) -> Bursts<'_> {
        Bursts::new(self.clock, 0, self.len, &self.lines)
    }
}

/// Up to 64 lines of the table, unpacked. A set of them is a word.
#[repr(C, align(64))]
pub(crate) struct BurstBlock {
    pub starts: Block,
    pub spans: Block,
    /// Of the line before the block.
    end_before: u64,
    /// The lines that exist.
    lines: u64,
    cpu: Cpu,
}

impl BurstBlock {
    #[inline(always)]
    pub fn ends(&self) -> Block {
        each_pair(self.starts, self.spans, u64::wrapping_add)
    }

    /// The pause before each line, which means nothing for a user's first burst.
    #[inline(always)]
    pub fn pauses(&self) -> Block {
        each_pair(self.starts, self.cpu.preceding(self.end_before, self.ends()), u64::wrapping_sub)
    }

    /// To the end of each line from the start of its stretch, where stretches start at `firsts`. The one
    /// that is under way `began` then, which is kept up to date.
    #[inline(always)]
    pub fn elapsed(&self, firsts: u64, began: &mut u64) -> Block {
        let origins = self.cpu.filled_forward(self.starts, firsts, began);
        each_pair(self.ends(), origins, u64::wrapping_sub)
    }

    /// It cannot overflow in a sound file, where no span reaches 32 hours.
    #[inline(always)]
    pub fn total_span(&self) -> u64 {
        self.spans.iter().fold(0, |total, &span| total.wrapping_add(span))
    }

    /// The lines whose `ticks` are above a `limit`.
    #[inline(always)]
    pub fn above(&self, ticks: Block, limit: u64) -> u64 {
        self.cpu.above(ticks, limit) & self.lines
    }

    /// The same for those that are at least `least`.
    #[inline(always)]
    pub fn at_least(&self, ticks: Block, least: u64) -> u64 {
        if least == 0 { self.lines } else { self.above(ticks, least - 1) }
    }

    /// The lines in a set.
    #[inline(always)]
    pub fn lines_of(&self, set: u64) -> impl Iterator<Item = usize> + use<> {
        ones(set & self.lines)
    }
}

#[inline(always)]
fn each_pair(mut a: Block, b: Block, operation: impl Fn(u64, u64) -> u64) -> Block {
    for (a, b) in a.iter_mut().zip(&b) {
        *a = operation(*a, *b);
    }
    a
}
