//! Operations on whole sets and lists of rows, with the CPU's best instructions.

mod bits;
mod blocks;
mod bytes;
mod cpu;
mod lists;
mod members;
mod order;
mod pairs;
mod ranked;
mod scatter;
mod totals;
mod unpack;
mod varints;
mod window;
mod words;

pub(crate) use bits::{Bits, ones, set_from, set_range, word_from};
pub(crate) use blocks::{BLOCK, Block};
pub(crate) use bytes::load;
pub(crate) use cpu::{Cpu, LOOKAHEAD, accelerated, prefetch, with_best_cpu};
pub(crate) use lists::{greatest, map, pick, update_some};
pub(crate) use order::{Direction, Stretches};
pub(crate) use pairs::PairLayout;
pub(crate) use ranked::RankedBits;
pub(crate) use unpack::unpack;
pub(crate) use varints::{
    SHORT_VARINTS_AT_ONCE, joined_digits, running_sums, spread_digits, sum_short_varints,
    varints_below,
};
use words::Words;
