//! Word-at-a-time operations on sets of rows, with the CPU's best instructions.

mod bits;
mod cpu;
mod order;

pub(crate) use bits::{Bits, RankedBits, set_range};
pub(crate) use cpu::{accelerated, with_best_cpu};
pub(crate) use order::Stretches;
