//! Loops over lists of rows that have no branch to mispredict.

#![allow(unsafe_code)]

use std::hint::{black_box, select_unpredictable};

use super::bits::verdicts;
use super::window::{self, WINDOW};
use super::{Bits, Direction, accelerated};

/// Searching from this many rows costs less than indexing the words first.
const FEW_SEARCHES: usize = 96;

/// `items.map(make).collect()`, compiled for the best CPU, which `collect` would not be.
#[inline(always)]
pub(crate) fn map<I: ExactSizeIterator, T>(
    items: impl IntoIterator<IntoIter = I>,
    mut make: impl FnMut(I::Item) -> T,
) -> Vec<T> {
    let items = items.into_iter();
    let mut made = Vec::with_capacity(items.len());
    let slots = made.spare_capacity_mut();
    let len = super::with_best_cpu(
        #[inline(always)]
        move |_| {
            let mut len = 0;
            for (slot, item) in slots.iter_mut().zip(items) {
                slot.write(make(item));
                len += 1;
            }
            len
        },
    );
    // SAFETY: the loop wrote the first `len` slots.
    unsafe { made.set_len(len) };
    made
}

/// The items at some positions.
#[inline]
pub(crate) fn pick<T: Copy>(items: &[T], positions: &[u32]) -> Vec<T> {
    map(positions, move |&position| items[position as usize])
}

pub(crate) fn greatest(numbers: &[u32]) -> Option<u32> {
    (!numbers.is_empty()).then(|| accelerated!(|_| numbers.iter().copied().fold(0, u32::max)))
}

/// Lets `update` change just those of `rows` that are in `some`.
pub(crate) fn update_some(rows: &mut [u32], some: &Bits, update: impl FnOnce(&mut [u32])) {
    let positions = some.at(rows).to_vec();
    let mut picked = pick(rows, &positions);
    update(&mut picked);
    positions.iter().zip(picked).for_each(|(&position, row)| rows[position as usize] = row);
}

impl Bits {
    /// The positions of the items that pass `test`.
    #[inline(always)]
    pub fn of<T: Copy>(items: &[T], test: impl Fn(T) -> bool) -> Bits {
        Bits::of_pairs(
            items,
            items,
            #[inline(always)]
            |item, _| test(item),
        )
    }

    /// The positions at which the items of two lists pass `test` together.
    #[inline(always)]
    pub fn of_pairs<A: Copy, B: Copy>(a: &[A], b: &[B], test: impl Fn(A, B) -> bool) -> Bits {
        let blocks = a.chunks(64).zip(b.chunks(64));
        Bits::of_words(
            blocks,
            #[inline(always)]
            move |(a, b)| verdicts(a, b, &test),
        )
    }

    /// The positions of the items that pass `test` together with the next. It has room for all.
    #[inline(always)]
    pub fn of_neighbours<T: Copy>(items: &[T], test: impl Fn(T, T) -> bool) -> Bits {
        let mut passed = Bits::none(items.len());
        passed |= &Bits::of_pairs(items, items.get(1..).unwrap_or_default(), test);
        passed
    }

    /// The positions of those of `rows` that are members.
    pub fn at(&self, rows: &[u32]) -> Bits {
        let words = &*self.words;
        // The opaque zero keeps the loads scalar: vector gathers are slower on most CPUs.
        let word =
            move |row: u32| words.get(row as usize / 64).copied().unwrap_or_else(|| black_box(0));
        let mut found = Bits::none(rows.len());
        accelerated!(|cpu| for (index, rows) in rows.chunks(WINDOW).enumerate() {
            let members = match window::members(cpu, words, rows) {
                Some(members) => u64::from(members),
                None => rows.iter().rfold(0, |all, &row| all << 1 | word(row) >> (row % 64) & 1),
            };
            found.words[index * WINDOW / 64] |= members << (index * WINDOW % 64);
        });
        found
    }

    /// The items whose positions are members.
    pub fn select<T: Copy>(&self, items: &[T]) -> Vec<T> {
        pick(items, &self.to_vec())
    }

    /// For each of `starts`, which must be members, how many members lie from it to the next.
    pub fn counts_from(&self, starts: &Bits) -> Vec<u32> {
        let count = self.count();
        let (mut places, end) = match self.start_of_range(count) {
            Some(first) => (starts.to_vec(), first + count),
            None => (starts.extract(self).to_vec(), count),
        };
        places.push(end as u32);
        map(places.array_windows(), |[start, next]| next - start)
    }

    /// Zeroes the items whose positions are not members.
    pub fn zero_others(&self, items: &mut [u32]) {
        accelerated!(|_| for (items, &word) in items.chunks_mut(64).zip(self.words.iter()) {
            if word != u64::MAX {
                for (items, half) in items.chunks_mut(32).zip([word as u32, (word >> 32) as u32]) {
                    for (place, item) in (0..32).zip(items) {
                        *item &= (half >> place & 1).wrapping_neg();
                    }
                }
            }
        });
    }

    pub fn insert_all(&mut self, rows: &[u32]) {
        rows.iter().for_each(|&row| self.insert(row as usize));
    }

    /// Moves each of `rows` in `direction` to the nearest other row that is a member, if any is.
    pub fn move_to_nearest(&self, direction: Direction, rows: &mut [u32]) {
        if rows.len() <= FEW_SEARCHES {
            for row in rows {
                let found = match direction {
                    Direction::Forward => self.first_in(*row as usize + 1..self.words.len() * 64),
                    Direction::Backward => self.last_in(0..*row as usize),
                };
                *row = found.map_or(*row, |found| found as u32);
            }
            return;
        }
        match direction {
            Direction::Forward => self.move_all::<true>(rows),
            Direction::Backward => self.move_all::<false>(rows),
        }
    }

    fn move_all<const FORWARD: bool>(&self, rows: &mut [u32]) {
        const NONE: u32 = u32::MAX;
        let nearest = |index: usize, word: u64, otherwise: u32| {
            let place = if FORWARD { word.trailing_zeros() } else { 63 ^ word.leading_zeros() };
            select_unpredictable(word != 0, (index as u32 * 64).wrapping_add(place), otherwise)
        };
        let words = &self.words[..];
        let mut beyond = vec![NONE; words.len()];
        accelerated!(|_| {
            let mut found = NONE;
            for count in 0..words.len() {
                let index = if FORWARD { words.len() - 1 - count } else { count };
                beyond[index] = found;
                found = nearest(index, words[index], found);
            }
            for row in rows {
                let (index, place) = (*row as usize / 64, *row % 64);
                let mask = if FORWARD { !1 << place } else { (1 << place) - 1 };
                let found = nearest(index, words[index] & mask, beyond[index]);
                *row = select_unpredictable(found == NONE, *row, found);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::super::bits::tests::sets;
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn a_set_and_its_list_agree(bits in sets()) {
            let all = Vec::from_iter(0..bits.words.len() as u32 * 64);
            let mut kept = all.clone();
            bits.zero_others(&mut kept);
            let expected = all.iter().map(|&it| if bits.contains(it as usize) { it } else { 0 });
            prop_assert!(expected.eq(kept));
            let some = Vec::from_iter(all.iter().copied().step_by(61));
            prop_assert_eq!(bits.at(&some), Bits::of(&some, |row| bits.contains(row as usize)));
            prop_assert_eq!(bits.at(&all), bits);
        }

        #[test]
        fn rows_move_to_the_nearest_member(bits in sets(), rows in sets(), len in 0..100usize) {
            let (members, rows) = (bits.to_vec(), Vec::from_iter(rows.to_vec().into_iter().take(len)));
            let (mut later, mut earlier) = (rows.clone(), rows.clone());
            bits.move_to_nearest(Direction::Forward, &mut later);
            bits.move_to_nearest(Direction::Backward, &mut earlier);
            for ((row, later), earlier) in rows.iter().zip(&later).zip(&earlier) {
                prop_assert_eq!(later, members.iter().find(|&it| it > row).unwrap_or(row));
                prop_assert_eq!(earlier, members.iter().rfind(|&it| it < row).unwrap_or(row));
            }
        }
    }
}
