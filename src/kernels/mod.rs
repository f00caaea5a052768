//! Word-at-a-time operations on sets of rows, with the CPU's best instructions.

mod bits;
mod cpu;
mod order;
mod pairs;
mod ranked;
mod scatter;
mod varints;

pub(crate) use bits::{Bits, ones, set_range};
pub(crate) use cpu::{Cpu, accelerated, with_best_cpu};
pub(crate) use order::Stretches;
pub(crate) use pairs::{PAIRS, PairLayout};
pub(crate) use ranked::RankedBits;
pub(crate) use scatter::Appender;
pub(crate) use varints::sum_short_varints;
