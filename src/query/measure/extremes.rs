//! What `min` and `max` keep of each cell's values: those that set a record, and all that are no numbers.

use crate::Result;
use crate::kernels::{Bits, Stretches};
use crate::query::aggregate::{Pairs, Runs, first, merge_at};
use crate::query::executor::HeapSize;
use crate::query::scan::{Batch, KeyId};

#[derive(Default)]
pub(super) struct Extremes {
    /// Pairs of a cell and an ordinal, and how often each was kept.
    pub pairs: Pairs,
    pub counts: Vec<u64>,
    records: Vec<Records>,
}

/// The least and the greatest of some numbers.
#[derive(Clone, Copy)]
struct Records(i128, i128);

impl Default for Records {
    fn default() -> Records {
        Records(i128::MAX, i128::MIN)
    }
}

impl Records {
    /// Adds a number, and says whether it lies beyond the others.
    #[inline(always)]
    fn extend_to(&mut self, units: i128) -> bool {
        let is_beyond = units < self.0 || units > self.1;
        if is_beyond {
            *self = Records(self.0.min(units), self.1.max(units));
        }
        is_beyond
    }
}

impl HeapSize for Extremes {
    fn heap_bytes(&self) -> usize {
        self.pairs.heap_bytes() + self.counts.heap_bytes() + self.records.heap_bytes()
    }
}

impl Extremes {
    /// Adds some `rows`, each with its cell and its value in `units`, when there are `len` cells.
    #[inline]
    pub fn add(
        &mut self,
        key: KeyId,
        (batch, rows, cells): (&Batch<'_>, &[u32], &[u32]),
        units: impl Iterator<Item = Option<i128>>,
        len: usize,
    ) -> Result<()> {
        let records = first(&mut self.records, len);
        let mut kept = Bits::none(rows.len());
        for (position, (&cell, units)) in cells.iter().zip(units).enumerate() {
            if units.is_none_or(|units| records[cell as usize].extend_to(units)) {
                kept.insert(position);
            }
        }
        let ordinals = batch.ordinals(key, &kept.select(rows))?;
        let numbers = self.pairs.number(&kept.select(cells), &ordinals);
        merge_at(&mut self.counts, &numbers, std::iter::repeat(1));
        Ok(())
    }

    /// For a key that is the event's own time. A user's rows are in time order, so only the ends of a
    /// run can set a record, and only a record is written out as text.
    pub fn add_times(
        &mut self,
        key: KeyId,
        (batch, rows, runs): (&Batch<'_>, &Bits, &Runs),
        len: usize,
    ) -> Result<()> {
        let stretches = Stretches { joined: &batch.same_user().difference(&runs.starts) };
        for ends in [stretches.firsts(rows), stretches.lasts(rows)] {
            let (times, listed) = (batch.times_of(&ends)?, ends.to_vec());
            let nanos = times.into_iter().map(|time| Some(time.as_nanos().into()));
            self.add(key, (batch, &listed, &runs.groups_of(&listed)), nanos, len)?;
        }
        Ok(())
    }
}
