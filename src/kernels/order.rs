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
        let (mut earlier, mut moving) = (rows.clone(), rows.clone());
        moving &= self.joined;
        accelerated!(|_| moving.for_each_word(
            #[inline(always)]
            |mut index, mut word| loop {
                let mut leap = self.joined.words[index];
                for distance in [1, 2, 4, 8, 16, 32] {
                    word |= (word & leap) >> distance;
                    leap &= leap << distance;
                }
                earlier.words[index] |= word;
                // A mark that is there already has been spread, since words are visited in order.
                let goes_on = word & self.joined.words[index] & 1 == 1;
                if !goes_on || index == 0 || earlier.words[index - 1] >> 63 == 1 {
                    break;
                }
                (index, word) = (index - 1, 1 << 63);
            }
        ));
        earlier
    }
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
