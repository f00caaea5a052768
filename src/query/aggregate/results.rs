//! Dense numbers for the results of a calculation.

use super::hashed::Hashed;
use crate::expr::Numbers;
use crate::query::executor::HeapSize;

/// Gives each result a code, from 1. The code 0 is for one that is missing or in doubt.
#[derive(Default)]
pub(crate) struct Results {
    /// Each result, in the order of their codes.
    pub units: Vec<i128>,
    /// A key is the two halves of a result, since an `i128` would pad each slot.
    positions: Hashed<(u64, u64)>,
}

impl Results {
    /// Appends the code of each of `numbers` to `codes`.
    pub fn code(&mut self, numbers: &Numbers, codes: &mut Vec<u32>) {
        let halves = |&units: &i128| ((units >> 64) as u64, units as u64);
        let (wanted, runs) = runs(&numbers.units);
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
        codes.extend(runs.iter().map(|&run| positions[run as usize] + 1));
        numbers.missing.union(&numbers.doubtful).iter().for_each(|at| codes[start + at] = 0);
    }
}

/// One of each run of equal neighbours, and the run that each of `units` is in. Runs are short, so
/// a branch on where they end would often be mispredicted.
fn runs(units: &[i128]) -> (Vec<i128>, Vec<u32>) {
    let (mut firsts, mut runs) = (units.to_vec(), vec![0; units.len()]);
    let mut run = 0;
    for ([before, own], place) in units.array_windows().zip(runs.iter_mut().skip(1)) {
        run += usize::from(before != own);
        (firsts[run], *place) = (*own, run as u32);
    }
    firsts.truncate(run + 1);
    (firsts, runs)
}

impl HeapSize for Results {
    fn heap_bytes(&self) -> usize {
        self.units.heap_bytes() + self.positions.heap_bytes()
    }
}
