//! Order among rows, 64 rows at a time.
//!
//! Adding a one to a run of ones clears the run and carries out of its end. So one addition moves
//! a mark from any row to the end of its stretch, for every stretch in a word at once.

use super::{Bits, RankedBits, accelerated};

/// Rows cut into stretches, such as users, bursts or instants.
#[derive(Clone, Copy)]
pub(crate) struct Stretches<'a> {
    /// The rows that lie in the same stretch as the row before.
    pub joined: &'a Bits,
}

impl Stretches<'_> {
    /// The rows that come after one of `rows` in their stretch.
    pub fn after(self, rows: &Bits) -> Bits {
        let mut later = rows.cleared();
        accelerated!(|_| {
            let (mut previous, mut carry) = (0, false);
            for ((out, &word), &joined) in
                later.words.iter_mut().zip(&rows.words).zip(&self.joined.words)
            {
                let seeds = (word << 1 | previous >> 63) & joined;
                let sum;
                (sum, carry) = joined.carrying_add(seeds, carry);
                (*out, previous) = ((sum ^ joined | seeds) & joined, word);
            }
        });
        later
    }

    /// `rows`, and the rows after them in their stretches.
    pub fn onward(self, rows: &Bits) -> Bits {
        let mut onward = self.after(rows);
        onward |= rows;
        onward
    }

    /// `rows`, and the rows before them in their stretches. Quick when few rows are joined.
    pub fn backward(self, rows: &Bits) -> Bits {
        let len = rows.words.len().min(self.joined.words.len());
        let (rows, joined) = (&rows.words[..len], &self.joined.words[..len]);
        let mut earlier = vec![0; len];
        accelerated!(|_| {
            // Nearly always no mark moves far, and then no word waits for the next: it vectorizes.
            let mut stuck = 0;
            let mut nearby = |word: u64, joined: u64, next: u64, next_joined: u64| {
                let next = spread_back(next, next_joined, &[1, 2]);
                let own = spread_back(word, joined, &[1, 2]);
                let word = spread_back(own | (next & next_joined) << 63, joined, &[1, 2]);
                stuck |= word & joined & !(word << 1 | own & 1);
                word
            };
            let Some(last) = len.checked_sub(1) else { return };
            for index in 0..last {
                earlier[index] =
                    nearby(rows[index], joined[index], rows[index + 1], joined[index + 1]);
            }
            earlier[last] = nearby(rows[last], joined[last], 0, 0);

            if stuck != 0 {
                let mut carry = 0;
                for (word, &joined) in earlier.iter_mut().zip(joined).rev() {
                    *word = spread_back(*word | carry << 63, joined, &[1, 2, 4, 8, 16, 32]);
                    carry = *word & joined & 1;
                }
            }
        });
        Bits { words: earlier }
    }
}

/// Moves marks down within a word, by any sum of `distances`, which must double from 1.
#[inline(always)]
fn spread_back(mut word: u64, mut joined: u64, distances: &[u32]) -> u64 {
    for distance in distances {
        word |= (word & joined) >> distance;
        joined &= joined << distance;
    }
    word
}

impl RankedBits {
    /// Taking each member as the start of a stretch, holds `n` if the `n`-th has one of `rows`.
    pub fn touched(&self, rows: &Bits) -> Bits {
        // A spare word at each end lets every store go without a branch.
        let mut touched = vec![0; self.len().div_ceil(64) + 3];
        accelerated!(|cpu| rows.for_each_word(
            #[inline(always)]
            |index, word| {
                // A stretch that spans two words is found in both, under the same number.
                let ends = self.words[index] >> 1 | 1 << 63;
                let reached_ends = ((word & !ends) + !ends) | word;
                let (found, place) = (cpu.extract(reached_ends, ends), self.rank(index * 64) + 63);
                touched[place / 64] |= found << (place % 64);
                touched[place / 64 + 1] |= found >> 1 >> (63 - place % 64);
            }
        ));
        Bits { words: touched[1..][..self.len().div_ceil(64)].to_vec() }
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
        fn marks_spread_within_their_stretch_only(rows in sets(), mut joined in sets()) {
            joined.remove(0);
            let stretches = Stretches { joined: &joined };
            let (after, backward) = (stretches.after(&rows), stretches.backward(&rows));
            let mut ends = Bits::filled(0..256);
            ends -= &joined.shifted_down();
            let mut starts = Bits::filled(0..256);
            starts -= &joined;
            let touched = RankedBits::new(starts).touched(&rows);
            let mut start = 0;
            for (n, last) in ends.iter().enumerate() {
                for row in start..=last {
                    prop_assert_eq!(after.contains(row), rows.count_in(start..row) > 0);
                    prop_assert_eq!(backward.contains(row), rows.count_in(row..last + 1) > 0);
                }
                prop_assert_eq!(touched.contains(n), rows.count_in(start..last + 1) > 0);
                start = last + 1;
            }
        }
    }
}
