//! Finds the n-th of some cells' numbers by selection, which leaves them unsorted.
//!
//! It follows Floyd and Rivest: a sample gives two bounds close around the wanted number, and one
//! pass keeps only what lies between them.

use std::hint::select_unpredictable;
use std::ops::RangeInclusive;

use super::histogram::Histogram;
use super::lists::Lists;
use super::occurrences::Entry;
use super::values::places;
use crate::expr::Statistic;
use crate::kernels::{LOOKAHEAD, prefetch};
use crate::parallel;

/// So few, such as a user's least and greatest, are quicker to compare each with each.
const FEW_ENTRIES: usize = 4;

/// A sample pays only for more numbers than this.
const MIN_SAMPLED: u64 = 1 << 10;

/// The bounds lie this many standard errors from where the sample has the wanted number.
const MARGIN: usize = 4;

/// Threads share longer lists in parts of this many.
const ENTRIES_PER_PART: usize = 1 << 14;

const EVERYTHING: RangeInclusive<i128> = i128::MIN..=i128::MAX;

#[derive(Clone, Copy)]
pub(super) struct Unordered<'s> {
    entries: &'s Lists<Entry>,
    /// For each code, a number that is in the order of its value.
    numbers: &'s [i128],
}

impl<'s> Unordered<'s> {
    /// `None` if some value is text, or is no number.
    pub fn new(histogram: &'s Histogram) -> Option<Unordered<'s>> {
        Some(Unordered { entries: &histogram.entries, numbers: histogram.names.numbers()? })
    }

    pub fn is_sorted(self) -> bool {
        self.numbers.is_sorted()
    }

    /// The codes at the [`places`] of a statistic, if the `cells` have any number.
    pub fn find(self, cells: &[u32], statistic: Statistic) -> Option<[u32; 2]> {
        let len = cells.iter().map(|&cell| count(self.entries.get(cell))).sum();
        let wanted = places(statistic, len)?;
        if let &[cell] = cells
            && self.entries.get(cell).len() <= FEW_ENTRIES
        {
            return Some(self.among_few(self.entries.get(cell), wanted));
        }
        let near = (len > MIN_SAMPLED).then(|| self.bounds(cells, len, wanted[0]));
        let found = near.and_then(|bounds| self.select((cells, len), bounds, wanted));
        found.or_else(|| self.select((cells, len), EVERYTHING, wanted))
    }

    /// The codes at the `wanted` places. Each entry is compared with all, for which there is no branch.
    fn among_few(self, entries: &[Entry], wanted: [u64; 2]) -> [u32; 2] {
        let mut numbers = [0; FEW_ENTRIES];
        numbers
            .iter_mut()
            .zip(entries)
            .for_each(|(it, entry)| *it = self.numbers[entry.0 as usize]);
        let mut found = [0; 2];
        for (&own, &(code, _)) in numbers.iter().zip(entries) {
            let (mut below, mut through) = (0, 0);
            for (&other, &(_, count)) in numbers.iter().zip(entries) {
                below += u64::from(other < own) * u64::from(count);
                through += u64::from(other <= own) * u64::from(count);
            }
            for (found, place) in found.iter_mut().zip(wanted) {
                *found = select_unpredictable((below <= place) & (place < through), code, *found);
            }
        }
        found
    }

    /// Bounds that very likely hold the `n`-th of the cells' `len` numbers, and the next.
    fn bounds(self, cells: &[u32], len: u64, n: u64) -> RangeInclusive<i128> {
        let stride = (len as f64).cbrt() as u64;
        let (mut sample, mut passed) = (Vec::new(), 0);
        for &cell in cells {
            for &(code, count) in self.entries.get(cell) {
                passed += u64::from(count);
                while passed >= stride {
                    sample.push(self.numbers[code as usize]);
                    passed -= stride;
                }
            }
        }
        let (place, margin) = ((n / stride) as usize, MARGIN * sample.len().isqrt() / 2);
        let mut at =
            |place: usize| (place < sample.len()).then(|| *sample.select_nth_unstable(place).1);
        let low = place.checked_sub(margin).and_then(&mut at);
        low.unwrap_or(i128::MIN)..=at(place + margin).unwrap_or(i128::MAX)
    }

    /// The codes at the `wanted` places, if their numbers are within the `bounds`.
    fn select(
        self,
        (cells, len): (&[u32], u64),
        bounds: RangeInclusive<i128>,
        wanted: [u64; 2],
    ) -> Option<[u32; 2]> {
        let parts = cells.iter().flat_map(|&cell| self.entries.get(cell).chunks(ENTRIES_PER_PART));
        let (below, mut near) = if len < 2 * ENTRIES_PER_PART as u64 {
            self.sift(parts, &bounds)
        } else {
            let parts = Vec::from_iter(parts);
            let tasks = parts.chunks(parts.len().div_ceil(4 * rayon::current_num_threads()));
            let sifted = parallel::map(tasks, |parts| self.sift(parts.iter().copied(), &bounds));
            let (below, near): (Vec<u64>, Vec<_>) = sifted.into_iter().unzip();
            (below.iter().sum(), near.concat())
        };
        let mut nth = |n: u64| self.nth(&mut near, n.checked_sub(below)?);
        let first = nth(wanted[0])?;
        Some([first, if wanted[0] == wanted[1] { first } else { nth(wanted[1])? }])
    }

    /// How many numbers are below the `bounds`, and the entries of those within.
    fn sift<'e>(
        self,
        parts: impl Iterator<Item = &'e [Entry]>,
        bounds: &RangeInclusive<i128>,
    ) -> (u64, Vec<Entry>) {
        let (low, width) = (*bounds.start(), bounds.end().abs_diff(*bounds.start()));
        let (mut below, mut near) = (0, Vec::new());
        for entries in parts {
            for (position, &(code, count)) in entries.iter().enumerate() {
                let later = entries.get(position + LOOKAHEAD);
                later.inspect(|it| prefetch(self.numbers, it.0 as usize));
                let number = self.numbers[code as usize];
                below += select_unpredictable(number < low, count.into(), 0);
                // One test of both bounds, which is easy to predict since few pass.
                if number.wrapping_sub(low) as u128 <= width {
                    near.push((code, count));
                }
            }
        }
        (below, near)
    }

    /// The code of the number that has `n` before it, if there are so many.
    fn nth(self, mut entries: &mut [Entry], mut n: u64) -> Option<u32> {
        while !entries.is_empty() {
            let (less, &mut (code, own), greater) = entries
                .select_nth_unstable_by_key(entries.len() / 2, |it| self.numbers[it.0 as usize]);
            match n.checked_sub(count(less)) {
                None => entries = less,
                Some(rest) if rest < own.into() => return Some(code),
                Some(rest) => (entries, n) = (greater, rest - u64::from(own)),
            }
        }
        None
    }
}

fn count(entries: &[Entry]) -> u64 {
    entries.iter().map(|entry| u64::from(entry.1)).sum()
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_sample_that_misleads_costs_only_a_second_pass() {
        // Every twentieth of 8,000 is sampled.
        let numbers = Vec::from_iter((1..=8000).map(|it| if it % 20 == 0 { -it } else { it }));
        let entries = Lists::new(&[0; 8000], (0..8000).map(|code| (code, 1)), 1);
        let all = Unordered { entries: &entries, numbers: &numbers };
        assert!(*all.bounds(&[0], 8000, 3999).end() < 0);
        let middle = all.find(&[0], Statistic::Median).unwrap();
        assert_eq!(middle.map(|code| numbers[code as usize]), [3789, 3790]);
    }

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn selection_agrees_with_sorting(
            values in vec((0..3u32, any::<i128>(), prop_oneof![9 => Just(1), 1 => 1..400u32]), 0..3000),
            (cells_read, len) in prop::sample::select(vec![(vec![2, 0], 3000), (vec![0], 16)]),
            shift in 0..128u32,
        ) {
            let values = &values[..values.len() % len];
            let cells = Vec::from_iter(values.iter().map(|it| it.0));
            let numbers = Vec::from_iter(values.iter().map(|it| it.1 >> shift));
            let entries = Lists::new(&cells, (0..).zip(values.iter().map(|it| it.2)), 3);
            let held = values.iter().filter(|it| cells_read.contains(&it.0));
            let mut sorted = Vec::from_iter(held.flat_map(|it| vec![it.1 >> shift; it.2 as usize]));
            sorted.sort();
            for statistic in [Statistic::Min, Statistic::Median, Statistic::Max] {
                let all = Unordered { entries: &entries, numbers: &numbers };
                let found = all.find(&cells_read, statistic).map(|it| it.map(|it| numbers[it as usize]));
                let places = places(statistic, sorted.len() as u64);
                prop_assert_eq!(found, places.map(|it| it.map(|it| sorted[it as usize])));
            }
        }
    }
}
