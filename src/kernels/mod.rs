//! Word-at-a-time operations on sets of rows, with the CPU's best instructions.

mod bits;
mod cpu;
mod order;
mod pairs;

pub(crate) use bits::{Appender, Bits, RankedBits, ones, set_range};
pub(crate) use cpu::{Cpu, accelerated, with_best_cpu};
pub(crate) use order::Stretches;
pub(crate) use pairs::{PAIRS, PairLayout};
