//! One user's time on one device: their sign-ins in a batch, or an imported link.
//!
//! ```text
//! record         varints: batch (0 if imported) | which tick | first, in ticks, zigzagged |
//!                last less first, in ticks | bytes of sign-in gaps
//! sign-in gaps   a varint for each sign-in but the first and last: ticks since the one before
//! ```

use crate::format::times::TICKS;
use crate::format::{Region, varint};
use crate::{Result, Timestamp};

/// Stands in for the batch of an imported link. Batches count from 1.
pub(crate) const IMPORTED: u32 = 0;

#[derive(Clone, Copy)]
pub(crate) struct Record<'a> {
    pub head: Head,
    pub(super) gaps: Region<'a>,
}

#[derive(Clone, Copy)]
pub(crate) struct Head {
    pub batch: u32,
    pub first: Timestamp,
    /// The last sign-in, or the last instant that an imported link covers.
    pub last: Timestamp,
    /// An index into [`TICKS`].
    scale: usize,
}

impl Head {
    /// Describes `times`, which must rise and not be empty, and appends their gaps.
    pub(super) fn new(batch: u32, times: &[Timestamp], gaps: &mut Vec<u8>) -> Head {
        let divides = |&tick: &u32| times.iter().all(|time| time.0 % i64::from(tick) == 0);
        let scale = TICKS.iter().position(divides).expect("the last tick is 1");
        let (&last, others) = times.split_last().expect("a record has a time");
        for pair in others.windows(2) {
            varint::push(gaps, pair[1].since(pair[0]).0 / u64::from(TICKS[scale]));
        }
        Head { batch, first: times[0], last, scale }
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>, gap_bytes: usize) {
        let tick = TICKS[self.scale];
        let first = self.first.0 / i64::from(tick);
        let zigzag = (first << 1 ^ first >> 63) as u64;
        let span = self.last.since(self.first).0 / u64::from(tick);
        for number in [self.batch.into(), self.scale as u64, zigzag, span, gap_bytes as u64] {
            varint::push(out, number);
        }
    }
}

impl<'a> Record<'a> {
    /// Reads the record at `*offset`, and splits its sign-in gaps off the front of `gaps`.
    pub(super) fn decode(
        bytes: &[u8],
        offset: &mut usize,
        gaps: &mut Region<'a>,
    ) -> Option<Record<'a>> {
        let mut next = || varint::read(bytes, offset);
        let (batch, scale) = (next()?.try_into().ok()?, next()?.try_into().ok()?);
        let tick = *TICKS.get::<usize>(scale)?;
        let zigzag = next()?;
        let first = ((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64)).checked_mul(tick.into())?;
        let last = later(Timestamp(first), next()?, tick)?;
        let head = Head { batch, first: Timestamp(first), last, scale };
        Some(Record { head, gaps: gaps.take(next()?).ok()? })
    }

    pub fn for_each_sign_in(&self, mut visit: impl FnMut(Timestamp)) -> Result<()> {
        let Head { first, last, scale, .. } = self.head;
        let (bytes, mut offset, mut time) = (self.gaps.read()?, 0, first);
        visit(first);
        while offset < bytes.len() {
            time = varint::read(bytes, &mut offset)
                .and_then(|gap| later(time, gap, TICKS[scale]))
                .filter(|&time| time < last)
                .ok_or_else(|| self.gaps.malformed("a sign-in's time"))?;
            visit(time);
        }
        if last > first {
            visit(last);
        }
        Ok(())
    }
}

fn later(time: Timestamp, ticks: u64, tick: u32) -> Option<Timestamp> {
    time.0.checked_add_unsigned(ticks.checked_mul(tick.into())?).map(Timestamp)
}
