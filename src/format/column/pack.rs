//! Encodes the sections of `values`.
//!
//! Every value is packed at first. Whether runs pay is known only at the end, and they are then made
//! from what was packed.

use roaring::RoaringBitmap;

use super::ColumnBlock;
use super::values::width;
use crate::Result;
use crate::format::packed::Packer;
use crate::format::{Scratch, Section, SectionKind, Spool, bitmap};
use crate::kernels::{Bits, accelerated, map, unpack};

/// Values that are packed or unpacked at a time. So many always fill whole bytes.
const STRIDE: usize = 1 << 14;

pub(super) struct ValuesEncoder {
    scratch: Scratch,
    width: u32,
    /// `None` if every row has a value.
    present: Option<RoaringBitmap>,
    packer: Packer,
    packed: Spool,
    pub filled: u32,
    runs: usize,
    latest: Option<u32>,
    /// The row after the last that has a value.
    end: usize,
}

impl ValuesEncoder {
    pub fn new(scratch: &Scratch, keys: u32, is_full: bool) -> ValuesEncoder {
        let width = width(keys as usize);
        ValuesEncoder {
            scratch: scratch.clone(),
            width,
            present: (!is_full).then(RoaringBitmap::new),
            packer: Packer::new(width),
            packed: Spool::new(scratch),
            filled: 0,
            runs: 0,
            latest: None,
            end: 0,
        }
    }

    pub fn push(&mut self, block: &ColumnBlock<'_>) {
        let values @ &[first, ..] = block.values else { return };
        if let Some(present) = &mut self.present {
            *present |= bitmap::from_rising(&map(0..values.len(), |index| block.row(index)));
        }
        self.filled += values.len() as u32;
        self.end = block.row(values.len() - 1) as usize + 1;
        if self.width == 0 {
            return;
        }
        let changes = values.iter().zip(&values[1..]).map(|(a, b)| u32::from(a != b));
        self.runs += accelerated!(|_| changes.sum::<u32>()) as usize;
        self.runs += usize::from(self.latest.replace(values[values.len() - 1]) != Some(first));
        for values in values.chunks(STRIDE) {
            self.packer.extend(self.packed.tail(), values.iter().map(|&key| key.into()));
        }
    }

    pub fn finish(mut self) -> Result<[(SectionKind, Section); 3]> {
        self.packer.finish(self.packed.tail());
        let (runs, width) = (self.runs, self.width as usize);
        // A run's start costs two bytes, or a bit for each row once starts are dense.
        let bits_as_runs = runs * width + (runs * 16).min(self.end) + 128;
        // Runs are slower to read, so they must save a quarter.
        let (run_starts, values) = match bits_as_runs * 4 < self.filled as usize * width * 3 {
            true => self.as_runs()?,
            false => (RoaringBitmap::new(), self.packed),
        };
        let present = self.present.unwrap_or_default();
        Ok([
            (SectionKind::Present, bitmap::section(&self.scratch, present)),
            (SectionKind::RunStarts, bitmap::section(&self.scratch, run_starts)),
            (SectionKind::Values, values.into()),
        ])
    }

    /// The row that starts each run, and each run's key.
    fn as_runs(&self) -> Result<(RoaringBitmap, Spool)> {
        let (mut starts, mut keys) = (RoaringBitmap::new(), Spool::new(&self.scratch));
        let (mut packed, mut packer) = (self.packed.reader(), Packer::new(self.width));
        let (mut present, width) = (self.present.as_ref().map(|it| it.iter()), self.width as usize);
        // No key has this index.
        let (mut before, mut passed) = (vec![u32::MAX], 0);
        for first in (0..self.filled as usize).step_by(STRIDE) {
            let count = STRIDE.min(self.filled as usize - first);
            let values = unpack(packed.take_bytes((count * width).div_ceil(8))?, width, 0..count);
            before.extend_from_slice(&values);
            let changes = Bits::of_pairs(&before[..count], &values, |a, b| a != b).to_vec();
            before.drain(..count);
            packer.extend(keys.tail(), changes.iter().map(|&it| values[it as usize].into()));

            let row_of = |&change: &u32| {
                let index = first + change as usize;
                let Some(present) = &mut present else { return index as u32 };
                let skipped = index - std::mem::replace(&mut passed, index + 1);
                present.nth(skipped).expect("each value has a row")
            };
            starts |= bitmap::from_rising(&Vec::from_iter(changes.iter().map(row_of)));
        }
        packer.finish(keys.tail());
        Ok((starts, keys))
    }
}
