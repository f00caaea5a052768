//! Dense numbers for the results of a calculation.

use super::hashed::Hashed;
use crate::expr::Numbers;
use crate::kernels::Bits;
use crate::query::executor::HeapSize;

/// Gives each result a code, from 1. The code 0 is for one that is missing or in doubt.
#[derive(Default)]
pub(crate) struct Results {
    /// Each result, in the order of their codes.
    pub units: Vec<i128>,
    /// Halves need no padding, and so make a slot a quarter smaller.
    positions: Hashed<(u64, u64)>,
}

impl Results {
    /// Appends the code of each of `numbers` to `codes`.
    pub fn code(&mut self, numbers: &Numbers, codes: &mut Vec<u32>) {
        let halves = |&units: &i128| ((units >> 64) as u64, units as u64);
        let all = Bits::filled(0..numbers.units.len());
        let sure = all.difference(&numbers.missing.union(&numbers.doubtful));
        let wanted = sure.select(&numbers.units);
        if !self.positions.holds(self.units.len() + wanted.len()) {
            // The old table goes first, so that the two never take memory together.
            self.positions = Hashed::default();
            self.positions = Hashed::new(self.units.iter().map(halves), wanted.len());
        }
        let positions = self.positions.number(wanted.iter().map(halves), |(high, low)| {
            self.units.push(i128::from(high) << 64 | i128::from(low));
            self.units.len() as u32 - 1
        });
        let start = codes.len();
        codes.resize(start + numbers.units.len(), 0);
        sure.iter().zip(positions).for_each(|(at, position)| codes[start + at] = position + 1);
    }
}

impl HeapSize for Results {
    fn heap_bytes(&self) -> usize {
        self.units.heap_bytes() + self.positions.heap_bytes()
    }
}
