//! Counting how often each value occurs in each cell.
//!
//! A hash table of such pairs would miss the cache at nearly every event. So they are only noted at
//! first, and now and then sorted by cell. The repeats within one cell are then cheap to find.
//! Once a good share of all possible pairs has occurred, a dense table takes them in one step.

use std::mem::take;

use super::dense::{DenseTable, Detail};
use super::lists::Lists;
use crate::kernels::{LOOKAHEAD, prefetch};
use crate::query::executor::HeapSize;

/// So many values may always wait, and this many more for each cell and entry that sorting them moves.
const MIN_WAITING: usize = 1 << 16;
const WAITING_PER_ENTRY: usize = 2;

/// A dense table may take this many bytes for each value that need then no longer wait.
const DENSE_BYTES_PER_WAITING: usize = 16;

/// A value's code, and how often a cell has it. A cell may have several entries for one code.
pub(super) type Entry = (u32, u32);

#[derive(Default)]
pub(super) struct Occurrences {
    detail: Detail,
    dense: DenseTable,
    sorted: Lists<Entry>,
    /// The cell and the code of each value that waits.
    cells: Vec<u32>,
    codes: Vec<u32>,
}

impl HeapSize for Occurrences {
    fn heap_bytes(&self) -> usize {
        // Sorting takes a copy.
        let lists = self.sorted.heap_bytes() + self.cells.heap_bytes() + self.codes.heap_bytes();
        2 * (lists + self.dense.heap_bytes())
    }
}

impl Occurrences {
    pub fn new(detail: Detail) -> Occurrences {
        Occurrences { detail, ..Occurrences::default() }
    }

    /// Adds the code at each position to the cell there, when there are `len` cells.
    pub fn add(&mut self, cells: &[u32], codes: &[u32], len: usize) {
        if self.dense.is_empty() {
            self.cells.extend_from_slice(cells);
            self.codes.extend_from_slice(codes);
        } else {
            self.dense.add(cells, codes, |cell, code| {
                self.cells.push(cell);
                self.codes.push(code);
            });
        }
        if self.codes.len() > self.max_waiting(len) {
            self.sort(len);
            self.try_dense(len);
        }
    }

    /// The entries of each of `len` cells.
    pub fn finish(mut self, len: usize) -> Lists<Entry> {
        self.sort(len);
        self.sorted
    }

    fn max_waiting(&self, len: usize) -> usize {
        MIN_WAITING + WAITING_PER_ENTRY * (self.sorted.items.len() + len)
    }

    /// Moves every value to `sorted`.
    fn sort(&mut self, len: usize) {
        let entries = self.codes.iter().map(|&code| (code, 1));
        self.sorted = take(&mut self.sorted).with(&self.cells, entries, len);
        self.cells.clear();
        self.codes.clear();
        join_repeats(&mut self.sorted);
        if !self.dense.is_empty() {
            let (dense, sorted) = (take(&mut self.dense), take(&mut self.sorted));
            for cell in 0..len {
                self.sorted.items.extend_from_slice(sorted.get(cell as u32));
                dense.extend(cell, &mut self.sorted.items);
                self.sorted.bounds.push(self.sorted.items.len());
            }
        }
    }

    fn try_dense(&mut self, len: usize) {
        let size = (len, code_limit(&self.sorted.items));
        let max_bytes = DENSE_BYTES_PER_WAITING * self.max_waiting(len);
        if let Some(dense) = DenseTable::new(self.detail, size, max_bytes) {
            (self.dense, self.cells, self.codes) = (dense, Vec::new(), Vec::new());
        }
    }
}

/// One more than the greatest code.
pub(super) fn code_limit(entries: &[Entry]) -> usize {
    entries.iter().fold(0, |greatest, entry| entry.0.max(greatest)) as usize + 1
}

/// Adds up a cell's entries for one code. If there are far more codes than entries, it misses a few.
fn join_repeats(Lists { bounds, items: all }: &mut Lists<Entry>) {
    let mut totals = vec![(0u32, 0u32); code_limit(all).min(all.len()).next_power_of_two()];
    let (items, mask, mut read, mut kept) = (&mut all[..], totals.len() - 1, 0, 0);
    for end in &mut bounds[1..] {
        let start = kept;
        for position in read..*end {
            items.get(position + LOOKAHEAD).inspect(|it| prefetch(&totals, it.0 as usize & mask));
            let (code, count) = items[position];
            let total = &mut totals[code as usize & mask];
            let (is_new, (sum, overflows)) = (total.1 == 0, total.1.overflowing_add(count));
            if (is_new | (total.0 == code)) & !overflows {
                // A count of 0 stands for the total.
                (items[kept], *total) = ((code, 0), (code, sum));
                kept += usize::from(is_new);
            } else {
                items[kept] = (code, count);
                kept += 1;
            }
        }
        for (code, count) in items[start..kept].iter_mut().filter(|entry| entry.1 == 0) {
            *count = take(&mut totals[*code as usize & mask].1);
        }
        (read, *end) = (*end, kept);
    }
    all.truncate(kept);
    all.shrink_to_fit();
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_count_that_would_overflow_keeps_its_entry() {
        let mut lists = Lists::new(&[0; 3], [(7, u32::MAX), (7, 2), (7, 3)].into_iter(), 1);
        join_repeats(&mut lists);
        assert_eq!(lists.items, [(7, u32::MAX), (7, 2), (7, 3)]);
    }

    #[test]
    fn repeats_take_no_memory() {
        let (mut all, cells) = (Occurrences::default(), Vec::from_iter((0..6000).map(|it| it % 3)));
        let codes = Vec::from_iter((0..6000).map(|it| it % 2 * 4_000_000_001));
        (0..100).for_each(|_| all.add(&cells, &codes, 3));
        assert!(all.codes.len() < 2 * MIN_WAITING);
        assert_eq!(all.finish(3).get(1), [(4_000_000_001, 100_000), (0, 100_000)]);
    }

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn every_value_is_counted_however_often_they_are_sorted(
            rounds in vec((0..3u32, vec((any::<u32>(), 0..40u32), 0..200)), 1..5),
            stride in prop::sample::select(&[1, 7, 1 << 20][..]),
            dense in prop::option::of(prop::sample::select(&[Detail::Count, Detail::Presence][..])),
        ) {
            let mut all = Occurrences::new(dense.unwrap_or_default());
            let (mut expected, mut len) = (BTreeMap::new(), 1);
            for (new_cells, pairs) in rounds {
                all.sort(len as usize);
                dense.inspect(|_| all.try_dense(len as usize));
                len += new_cells;
                let pairs = pairs.iter().map(|&(cell, code)| (cell % len, code * stride));
                pairs.clone().for_each(|pair| *expected.entry(pair).or_insert(0) += 1);
                let (cells, codes): (Vec<_>, Vec<_>) = pairs.unzip();
                all.add(&cells, &codes, len as usize);
            }
            let (lists, mut found) = (all.finish(len as usize), BTreeMap::new());
            for cell in 0..len {
                for &(code, count) in lists.get(cell) {
                    *found.entry((cell, code)).or_insert(0) += count;
                }
            }
            let are_joined = lists.items.len() == expected.len() || lists.items.len() < 40;
            prop_assert!(are_joined || stride > 1 || dense.is_some());
            if dense == Some(Detail::Presence) {
                found.values_mut().chain(expected.values_mut()).for_each(|it| *it = 1.min(*it));
            }
            prop_assert_eq!(found, expected);
        }
    }
}
