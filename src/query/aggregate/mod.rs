//! Counting by group.
//!
//! While a thread scans, a group is a dense number and its figures lie in flat arrays. Threads are
//! merged by number, and only the groups that will be reported are then given their texts.

mod contest;
mod distinct;
mod grouped;
mod groups;
mod pairs;
mod sums;

pub(crate) use contest::{Contest, MAX_TIES, Place, VALUES_PER_WINNER};
pub(crate) use distinct::{Distinct, Visits};
pub(crate) use grouped::{Grouped, NAMED_AT_ONCE, Wanted};
pub(crate) use groups::{Groups, Runs};
pub(crate) use pairs::{NUMBERED_AT_ONCE, Pairs};
pub(crate) use sums::{SumCells, Summed, Sums, left_out};

pub(crate) const MANY_GROUPS: &str =
    "it has too many groups; set `top`, use fewer keys in `by`, or narrow the range or `where`";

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
    let len = crate::kernels::greatest(numbers).map_or(0, |last| last as usize + 1);
    let cells = first(cells, len);
    numbers.iter().zip(others).for_each(|(&number, other)| cells[number as usize].merge(other));
}
