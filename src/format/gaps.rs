//! Reads the gaps between the rows of a burst.

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use super::rising::Rising;
use super::{Bursts, Region, varint};
use crate::kernels::{Cpu, sum_short_varints};
use crate::{Result, Timestamp};

/// Once one burst in this many has been read, nearly every block under them has been checked.
const BURSTS_PER_READ: usize = 64;

const MAX_VARINT_LEN: u64 = 10;

/// The gaps of some consecutive bursts, numbered from 0.
pub(crate) struct Gaps<'a> {
    bursts: Bursts<'a>,
    offsets: Rising<'a>,
    region: Region<'a>,
    reads: Cell<usize>,
    /// Where all the bursts' gaps are in `region`, once they and their offsets have been checked.
    checked: OnceCell<Range<usize>>,
}

impl<'a> Gaps<'a> {
    pub(super) fn new(bursts: Bursts<'a>, offsets: Rising<'a>, region: Region<'a>) -> Gaps<'a> {
        Gaps { bursts, offsets, region, reads: Cell::new(0), checked: OnceCell::new() }
    }

    /// Fills `times` with those of a burst that has as many rows.
    #[inline(always)]
    pub fn decode(&self, burst: usize, times: &mut [Timestamp]) -> Result<()> {
        let (clock, (mut ticks, end)) = (self.bursts.clock, self.bursts.ticks(burst));
        let [first, inner @ .., last] = times else {
            times.fill(clock.time(ticks));
            return Ok(());
        };
        (*first, *last) = (clock.time(ticks), clock.time(end));
        let (bytes, mut offset) = (self.bytes_of(burst, inner.len())?, 0);
        for time in inner {
            ticks = ticks.wrapping_add(self.read(bytes, &mut offset)?);
            *time = clock.time(ticks);
        }
        Ok(())
    }

    /// The ticks between two rows of a burst, counted from its first. Neither may be its last.
    #[inline(always)]
    pub fn between(&self, cpu: Cpu, burst: usize, rows: Range<usize>) -> Result<u64> {
        let bytes = self.bytes_of(burst, rows.end)?;
        sum_short_varints(cpu, bytes, rows.clone()).map_or_else(|| self.sum(bytes, rows), Ok)
    }

    fn sum(&self, bytes: &[u8], which: Range<usize>) -> Result<u64> {
        let (mut offset, mut sum) = (0, 0u64);
        for place in 0..which.end {
            let gap = self.read(bytes, &mut offset)?;
            sum = sum.wrapping_add(if place >= which.start { gap } else { 0 });
        }
        Ok(sum)
    }

    #[inline(always)]
    fn read(&self, bytes: &[u8], offset: &mut usize) -> Result<u64> {
        varint::read(bytes, offset).ok_or_else(|| self.region.malformed("a gap"))
    }

    /// Bytes that start with a burst's first `count` gaps. Their true end is not needed.
    #[inline(always)]
    fn bytes_of(&self, burst: usize, count: usize) -> Result<&'a [u8]> {
        let number = (self.bursts.first + burst) as u64;
        let Some(checked) = self.checked.get() else { return self.check(number, count as u64) };
        let start = (self.offsets.get_again(number) as usize).clamp(checked.start, checked.end);
        Ok(&self.region.reread()[start..checked.end])
    }

    fn check(&self, burst: u64, count: u64) -> Result<&'a [u8]> {
        if count == 0 {
            return Ok(&[]);
        }
        if self.reads.replace(self.reads.get() + 1) > self.bursts.len / BURSTS_PER_READ {
            let (first, end) =
                (self.bursts.first as u64, (self.bursts.first + self.bursts.len) as u64);
            self.offsets.check(first..end + 1)?;
            let all = self.offsets.get_again(first)..self.offsets.get_again(end);
            self.region.part(all.clone())?.read()?;
            self.checked.get_or_init(|| all.start as usize..all.end as usize);
        }
        let start = self.offsets.get(burst)?;
        // The bytes beyond let a varint be loaded as a word.
        let reach = start.saturating_add(count * MAX_VARINT_LEN + 8).min(self.region.len());
        self.region.part(start..reach)?.read()
    }
}
