//! Order among rows, 64 rows at a time.
//!
//! Adding a one to a run of ones clears the run and carries out of its end. So one addition moves
//! a mark from any row to the end of its stretch, for every stretch in a word at once.

use super::bits::Appender;
use super::{Bits, accelerated};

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
            let mut flood = Flood::default();
            for ((out, &word), &joined) in
                later.words.iter_mut().zip(&rows.words).zip(&self.joined.words)
            {
                *out = flood.after(word, joined);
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

    /// `rows`, and the rows before them in their stretches. Quick when most stretches are short.
    pub fn backward(self, rows: &Bits) -> Bits {
        let mut earlier = rows.clone();
        accelerated!(|_| {
            let mut carry = 0;
            for (word, &joined) in earlier.words.iter_mut().zip(&self.joined.words).rev() {
                *word |= carry << 63;
                // Each round doubles the distance. Two rounds nearly always do.
                let (mut leap, mut distance) = (joined, 1);
                while distance < 4 || *word & leap != 0 && distance < 64 {
                    *word |= (*word & leap) >> distance;
                    leap &= leap << distance;
                    distance *= 2;
                }
                carry = *word & joined & 1;
            }
        });
        earlier
    }

    /// Holds `n` if the `n`-th of the `count` stretches, whose last rows are `ends`, has one of `rows`.
    pub fn touched(self, rows: &Bits, ends: &Bits, count: usize) -> Bits {
        let mut touched = Appender::with_room(count);
        accelerated!(|cpu| {
            let mut flood = Flood::default();
            for ((&word, &joined), &ends) in
                rows.words.iter().zip(&self.joined.words).zip(&ends.words)
            {
                let onward = flood.after(word, joined) | word;
                touched.push(cpu.extract(onward, ends), ends.count_ones());
            }
        });
        touched.finish()
    }
}

/// Whether a mark is running on from the word before.
#[derive(Default)]
struct Flood {
    carry: u64,
}

impl Flood {
    #[inline(always)]
    fn after(&mut self, rows: u64, joined: u64) -> u64 {
        let seeds = (rows << 1 | self.carry) & joined;
        let later = (seeds.wrapping_add(joined) ^ joined | seeds) & joined;
        self.carry = (later | rows) >> 63;
        later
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
            let touched = stretches.touched(&rows, &ends, ends.count());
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
