//! What a median or a percentile keeps of each cell's values: all of them.
//!
//! A duration may differ at every event. So the results of arithmetic are counted as they are, and
//! get neither an ordinal nor the text that comes with one.

use super::histogram::{Calculated, Histogram};
use super::occurrences::Occurrences;
use crate::Result;
use crate::kernels::{Bits, map};
use crate::query::aggregate::Results;
use crate::query::executor::HeapSize;
use crate::query::scan::{Batch, KeyId};

#[derive(Default)]
pub(super) struct Sample {
    results: Results,
    /// By position among the `results`.
    calculated: Occurrences,
    /// By ordinal.
    others: Occurrences,
}

impl HeapSize for Sample {
    fn heap_bytes(&self) -> usize {
        self.results.heap_bytes() + self.calculated.heap_bytes() + self.others.heap_bytes()
    }
}

impl Sample {
    /// Adds some `rows`, which are also `listed`, each with its cell, when there are `len` cells.
    pub fn add(
        &mut self,
        key: KeyId,
        (batch, rows, listed, cells): (&Batch<'_>, &Bits, &[u32], &[u32]),
        len: usize,
    ) -> Result<()> {
        let Some(codes) = batch.result_codes(key, listed, &mut self.results)? else {
            self.others.add(cells, &batch.ordinals_of_listed(key, rows, listed)?, len);
            return Ok(());
        };
        let (sure, doubtful) = (Bits::of(&codes, |it| it > 0), Bits::of(&codes, |it| it == 0));
        self.calculated.add(&sure.select(cells), &map(sure.select(&codes), |it| it - 1), len);
        let ordinals = batch.ordinals(key, &doubtful.select(listed))?;
        self.others.add(&doubtful.select(cells), &ordinals, len);
        Ok(())
    }

    /// For `len` cells.
    pub fn finish(self, len: usize) -> Histogram {
        let results = self.results.units;
        let calculated = Calculated { entries: self.calculated.finish(len), results };
        Histogram::new(self.others.finish(len)).with_calculated(calculated)
    }
}
