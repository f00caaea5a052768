//! Counting by group.
//!
//! While a thread scans, a group is a dense number and its figures lie in flat arrays. Threads are
//! merged by number, and only the groups that will be reported are then given their texts.

mod contest;
mod distinct;
mod grouped;
mod groups;
mod hashed;
mod pairs;
mod results;
mod sums;

pub(crate) use contest::{Contest, MAX_TIES, Place, VALUES_PER_WINNER};
pub(crate) use distinct::{Distinct, Visits};
pub(crate) use grouped::{Grouped, NAMED_AT_ONCE, Wanted};
pub(crate) use groups::{Groups, Runs};
pub(crate) use pairs::{NUMBERED_AT_ONCE, Pairs};
pub(crate) use results::Results;
pub(crate) use sums::{SumCells, Summed, Sums, left_out};

use crate::kernels::{LOOKAHEAD, greatest, prefetch};

pub(crate) const MANY_GROUPS: &str =
    "it has too many groups; set `top`, use fewer keys in `by`, or narrow the range or `where`";

/// The group of a user who has none yet.
pub(crate) const NO_GROUP: u32 = u32::MAX;

/// Cells that take more than this are each asked for before they are needed.
const CACHED_BYTES: usize = 256 << 10;

/// A result for some users, which adds exactly to that for any others, in any order.
pub(crate) trait Merge {
    fn merge(&mut self, other: Self);
}

impl Merge for u64 {
    #[inline]
    fn merge(&mut self, other: u64) {
        *self += other;
    }
}

/// The first `len` items, of which those that were not there yet are empty.
#[inline]
pub(crate) fn first<T: Default>(items: &mut Vec<T>, len: usize) -> &mut [T] {
    if items.len() < len {
        items.resize_with(len, T::default);
    }
    &mut items[..len]
}

/// Merges each of `others` into the cell of its number.
#[inline]
pub(crate) fn merge_at<T: Merge + Default>(
    cells: &mut Vec<T>,
    numbers: &[u32],
    others: impl IntoIterator<Item = T>,
) {
    update_at(cells, numbers, others, T::merge);
}

/// Gives each of `items` to the cell of its number, which is made if there is none yet.
#[inline(always)]
pub(crate) fn update_at<T: Default, I>(
    cells: &mut Vec<T>,
    numbers: &[u32],
    items: impl IntoIterator<Item = I>,
    update: impl FnMut(&mut T, I),
) {
    let cells = first(cells, greatest(numbers).map_or(0, |last| last as usize + 1));
    update_each(cells, numbers, items, update);
}

/// The same, for cells that are all there.
#[inline(always)]
fn update_each<T, I>(
    cells: &mut [T],
    numbers: &[u32],
    items: impl IntoIterator<Item = I>,
    mut update: impl FnMut(&mut T, I),
) {
    let mut pairs = numbers.iter().zip(items);
    for (&later, (&number, item)) in ahead(numbers, cells).iter().zip(&mut pairs) {
        prefetch(cells, later as usize);
        update(&mut cells[number as usize], item);
    }
    for (&number, item) in pairs {
        update(&mut cells[number as usize], item);
    }
}

/// For each position of `numbers`, the number whose cell to ask for then. Few `cells` need no asking.
#[inline(always)]
pub(crate) fn ahead<'n, T>(numbers: &'n [u32], cells: &[T]) -> &'n [u32] {
    numbers.get(LOOKAHEAD..).filter(|_| size_of_val(cells) > CACHED_BYTES).unwrap_or_default()
}
