//! Reads the gaps between the rows of a burst.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::ops::Range;

use super::rising::Rising;
use super::{Bursts, MAX_BURST_ROWS, Region, varint};
use crate::kernels::{
    Bits, Cpu, SHORT_VARINTS_AT_ONCE, accelerated, prefetch, running_sums, sum_short_varints,
    varints_below, with_best_cpu,
};
use crate::{Result, Timestamp};

/// Once one burst in this many has been read, nearly every block under them has been checked.
const BURSTS_PER_READ: usize = 64;

/// Gaps are asked for this many places before they are added up.
const LOOKAHEAD: usize = 16;

/// Most bursts have no more rows than this, so a loop over as many at a time is seldom mispredicted.
const ROWS_AT_ONCE: usize = 16;

const MAX_VARINT_LEN: u64 = 10;

/// What a rehearsal reads in place of a burst's missing gaps.
static NO_GAPS: [u8; MAX_BURST_ROWS] = [0; MAX_BURST_ROWS];

/// The gaps of some consecutive bursts, numbered from 0.
pub(crate) struct Gaps<'a> {
    bursts: Bursts<'a>,
    offsets: Rising<'a>,
    region: Region<'a>,
    reads: Cell<usize>,
    /// Where all the bursts' gaps are in `region`, once they and their offsets have been checked.
    checked: OnceCell<Range<usize>>,
    /// The bursts that a rehearsal has read without their gaps. They stay so, since true times among
    /// made-up ones would be out of order.
    made_up: RefCell<BTreeSet<u64>>,
}

impl<'a> Gaps<'a> {
    pub(super) fn new(bursts: Bursts<'a>, offsets: Rising<'a>, region: Region<'a>) -> Gaps<'a> {
        let (reads, checked, made_up) = Default::default();
        Gaps { bursts, offsets, region, reads, checked, made_up }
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

    /// The time of every row, given the first row of each burst and then the end of the last. It is
    /// `None` in a rehearsal that has made some up.
    pub fn decode_all(&self, firsts: &[u32]) -> Result<Option<Vec<Timestamp>>> {
        let all = self.check_all()?;
        if self.checked.get().is_none() {
            return Ok(None);
        }
        let rows = || firsts.array_windows().map(|&[first, end]| first as usize..end as usize);
        let count: usize = rows().map(|rows| rows.len().saturating_sub(2)).sum();
        let is_fit = all.len() as u64 <= count as u64 * MAX_VARINT_LEN;
        let sums = is_fit.then(|| running_sums(&self.region.reread()[all]));
        let sums = sums.filter(|sums| sums.len() == count + 1);
        let mut sums = sums.ok_or_else(|| self.region.malformed("a gap"))?;
        sums.extend([0; ROWS_AT_ONCE]);

        let end = firsts.last().map_or(0, |&end| end as usize);
        let mut times = vec![Timestamp(0); end + ROWS_AT_ONCE];
        let (bursts, rows, sums, slots) = (self.bursts, rows(), &sums[..], &mut times[..]);
        with_best_cpu(
            #[inline(always)]
            move |_| {
                let mut before = 0;
                for (burst, rows) in rows.enumerate() {
                    let ((start, last), inner) =
                        (bursts.ticks(burst), rows.len().saturating_sub(2));
                    let (origin, mut place) = (start.wrapping_sub(sums[before]), 0);
                    // What this writes past the burst's end, the next ones write over.
                    while place <= inner {
                        let some: [u64; ROWS_AT_ONCE] =
                            *sums[before + place..].first_chunk().expect("it is padded");
                        let some = some.map(|sum| bursts.clock.time(origin.wrapping_add(sum)));
                        slots[rows.start + place..][..ROWS_AT_ONCE].copy_from_slice(&some);
                        place += ROWS_AT_ONCE;
                    }
                    slots[rows.start + inner + 1] = bursts.clock.time(last);
                    before += inner;
                }
            },
        );
        Ok(Some(times))
    }

    /// The time of the row at each of some places, each a burst and how many rows come before it
    /// there. None may be its burst's last.
    pub fn times(&self, places: &[(u32, u32)]) -> Result<Vec<Timestamp>> {
        let (bursts, mut times) = (self.bursts, vec![Timestamp(0); places.len()]);
        if places.len() > bursts.len / BURSTS_PER_READ {
            self.check_all()?;
        }
        let mut ahead: [&[u8]; LOOKAHEAD] = [&[]; LOOKAHEAD];
        accelerated!(|cpu| {
            for position in 0..places.len() + LOOKAHEAD {
                let gaps = &mut ahead[position % LOOKAHEAD];
                if let Some(earlier) = position.checked_sub(LOOKAHEAD) {
                    let (burst, place) = (places[earlier].0 as usize, places[earlier].1 as usize);
                    let sum = match sum_short_varints(cpu, gaps, place) {
                        Some((sum, _)) => sum,
                        None => self.sum(cpu, gaps, place)?,
                    };
                    times[earlier] = bursts.clock.time(bursts.ticks(burst).0.wrapping_add(sum));
                }
                if let Some(&(burst, place)) = places.get(position) {
                    *gaps = self.bytes_of(burst as usize, place as usize)?;
                    prefetch(gaps, 0);
                    prefetch(gaps, 48);
                }
            }
            Ok(times)
        })
    }

    /// Of all the gaps, which must number `count`, the positions of most that are below some `ticks`.
    pub fn below(&self, ticks: u64, count: usize) -> Result<Bits> {
        let all = self.check_all()?;
        match varints_below(&self.region.reread()[all], ticks) {
            (found, below) if found == count => Ok(below),
            _ => Err(self.region.malformed("a gap")),
        }
    }

    /// Asks for the first gaps of some bursts, so that the waits for memory overlap.
    pub fn prefetch(&self, mut bursts: impl Iterator<Item = u32>) -> Result<()> {
        bursts.try_for_each(|burst| self.bytes_of(burst as usize, 1).map(|it| prefetch(it, 0)))
    }

    /// The sum of more or longer gaps than one vector takes.
    #[inline(always)]
    fn sum(&self, cpu: Cpu, bytes: &[u8], mut count: usize) -> Result<u64> {
        let (mut sum, mut offset) = (0u64, 0);
        while count > 0 {
            let step = count.min(SHORT_VARINTS_AT_ONCE);
            if let Some((part, len)) = sum_short_varints(cpu, &bytes[offset..], step) {
                (sum, offset) = (sum.wrapping_add(part), offset + len);
            } else {
                for _ in 0..step {
                    sum = sum.wrapping_add(self.read(bytes, &mut offset)?);
                }
            }
            count -= step;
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
        if self.made_up.borrow().contains(&burst) {
            return Ok(&NO_GAPS);
        }
        if self.reads.replace(self.reads.get() + 1) == self.bursts.len / BURSTS_PER_READ + 1 {
            self.check_all()?;
        }
        let start = self.offsets.get(burst)?;
        // A rehearsal must have all of a burst's gaps, or none.
        let count = if self.region.is_remote() { MAX_BURST_ROWS as u64 } else { count };
        // The bytes beyond let varints be loaded as a vector.
        let reach = start.saturating_add(count * MAX_VARINT_LEN + 64).min(self.region.len());
        Ok(self.region.part(start..reach)?.read_or_put_off()?.unwrap_or_else(|| {
            self.made_up.borrow_mut().insert(burst);
            &NO_GAPS
        }))
    }

    fn check_all(&self) -> Result<Range<usize>> {
        if let Some(checked) = self.checked.get() {
            return Ok(checked.clone());
        }
        let (first, end) = (self.bursts.first as u64, (self.bursts.first + self.bursts.len) as u64);
        self.offsets.check(first..end + 1)?;
        let all = self.offsets.get_again(first)..self.offsets.get_again(end);
        self.region.part(all.clone())?.read()?;
        let all = all.start as usize..all.end as usize;
        if self.made_up.borrow().is_empty() {
            self.checked.get_or_init(|| all.clone());
        }
        Ok(all)
    }
}
