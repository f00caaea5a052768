//! What a median or a percentile keeps of each cell's values: all of them.
//!
//! A duration may differ at every event. So the results of arithmetic get neither an ordinal nor the
//! text that comes with one, and while few of them repeat, they are not even looked up.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;

use super::histogram::{Calculated, Histogram};
use super::occurrences::Occurrences;
use crate::Result;
use crate::expr::Numbers;
use crate::kernels::{Bits, map, pick};
use crate::query::aggregate::Results;
use crate::query::executor::HeapSize;
use crate::query::scan::{Batch, KeyId};

/// One in this many distinct results is remembered, to estimate how many there are.
const SAMPLING: u64 = 64;

/// So many may be kept as they come, for each that is distinct. A table would take as much memory.
const LOOSE_PER_DISTINCT: usize = 2;

#[derive(Default)]
pub(super) struct Sample {
    /// Results as they came, and the cell of each.
    loose: Vec<i128>,
    cells: Vec<u32>,
    /// The hashes of a share of all distinct results.
    sampled: HashSet<u64>,
    /// The other results, once each.
    results: Results,
    /// By position among the `results`.
    counted: Occurrences,
    /// By ordinal.
    others: Occurrences,
}

impl HeapSize for Sample {
    fn heap_bytes(&self) -> usize {
        let loose = self.loose.heap_bytes() + self.cells.heap_bytes();
        let counted = self.results.heap_bytes() + self.counted.heap_bytes();
        loose + self.sampled.capacity() * size_of::<u64>() + counted + self.others.heap_bytes()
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
        let (mut start, mut unsure) = (0, Vec::new());
        let is_arithmetic = batch.results(key, listed, |block| {
            let (before, left_out) = (self.heap_bytes(), block.missing.union(&block.doubtful));
            self.keep(block, &left_out, &cells[start..][..block.units.len()], len);
            unsure.extend(left_out.iter().map(|position| (start + position) as u32));
            start += block.units.len();
            self.heap_bytes().saturating_sub(before)
        })?;
        if is_arithmetic {
            self.others.add(
                &pick(cells, &unsure),
                &batch.ordinals(key, &pick(listed, &unsure))?,
                len,
            );
        } else {
            self.others.add(cells, &batch.ordinals_of_listed(key, rows, listed)?, len);
        }
        Ok(())
    }

    /// Keeps each result of a `block` that is not `left_out`.
    fn keep(&mut self, block: &Numbers, left_out: &Bits, cells: &[u32], len: usize) {
        let hashes = block.units.iter().map(|units| FixedState::default().hash_one(units));
        self.sampled.extend(hashes.filter(|hash| hash.is_multiple_of(SAMPLING)));
        if self.loose.len() > self.sampled.len() * SAMPLING as usize * LOOSE_PER_DISTINCT {
            let mut codes = Vec::with_capacity(cells.len());
            self.results.code(block, &mut codes);
            let sure = Bits::of(&codes, |code| code > 0);
            self.counted.add(&sure.select(cells), &map(sure.select(&codes), |it| it - 1), len);
        } else if left_out.is_empty() {
            self.loose.extend_from_slice(&block.units);
            self.cells.extend_from_slice(cells);
        } else {
            let sure = Vec::from_iter((0..cells.len()).filter(|&it| !left_out.contains(it)));
            self.loose.extend(sure.iter().map(|&it| block.units[it]));
            self.cells.extend(sure.iter().map(|&it| cells[it]));
        }
    }

    /// For `len` cells.
    pub fn finish(self, len: usize) -> Histogram {
        let (mut results, mut counted) = (self.loose, self.counted.finish(len));
        let loose = results.len() as u32;
        results.extend(self.results.units);
        counted.items.iter_mut().for_each(|entry| entry.0 += loose);
        let entries = counted.with(&self.cells, (0..loose).map(|code| (code, 1)), len);
        Histogram::new(self.others.finish(len)).with_calculated(Calculated { entries, results })
    }
}
