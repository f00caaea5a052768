//! Order among rows, 64 rows at a time.
//!
//! Adding a one to a run of ones clears the run and carries out of its end. So one addition moves
//! a mark from any row to the end of its stretch, for every stretch in a word at once.

use super::bits::verdicts;
use super::{Bits, accelerated, ones};

/// Rows cut into stretches, such as users, bursts or instants.
#[derive(Clone, Copy)]
pub(crate) struct Stretches<'a> {
    /// The rows that lie in the same stretch as the row before.
    pub joined: &'a Bits,
}

impl Stretches<'_> {
    /// The rows that come after one of `rows` in their stretch.
    pub fn after(self, rows: &Bits) -> Bits {
        self.spread(rows, |_, later| later)
    }

    /// `rows`, and the rows after them in their stretches.
    pub fn onward(self, rows: &Bits) -> Bits {
        self.spread(rows, |rows, later| rows | later)
    }

    /// The first of `rows` in each stretch.
    pub fn firsts(self, rows: &Bits) -> Bits {
        self.spread(rows, |rows, later| rows & !later)
    }

    /// Makes each word from that of `rows` and that of the rows after them.
    ///
    /// A second addition, with a bit for each of 64 words, finds the words that a mark enters. No
    /// word then waits for the one before, so both loops vectorize.
    #[inline(always)]
    fn spread(self, rows: &Bits, make: impl Fn(u64, u64) -> u64) -> Bits {
        let mut made = rows.cleared();
        accelerated!(|_| {
            let blocks = rows.words.chunks(64).zip(self.joined.words.chunks(64));
            let mut carry = false;
            for (made, (rows, joined)) in made.words.chunks_mut(64).zip(blocks) {
                // Of two disjoint sets, the greater word has the last member.
                let ends_marked = verdicts(rows, joined, |rows, joined| rows > !(rows | joined));
                let passing = ends_marked | verdicts(joined, joined, |all, _| all == u64::MAX);
                let sum;
                (sum, carry) = passing.carrying_add(ends_marked, carry);
                let entered = sum ^ passing ^ ends_marked;
                let words = made.iter_mut().zip(rows).zip(joined);
                for (place, ((made, &rows), &joined)) in words.enumerate() {
                    let seeds = (rows << 1 | entered >> place & 1) & joined;
                    *made = make(rows, (joined.wrapping_add(seeds) ^ joined | seeds) & joined);
                }
            }
        });
        made
    }

    /// Adds to `earlier` the rows that come before one of `rows` in their stretch. It is quick when
    /// few rows are joined.
    pub fn add_before(self, rows: &Bits, earlier: &mut Bits) {
        let mut spread_from = 0;
        accelerated!(|_| rows.for_each_shared_word(
            self.joined,
            #[inline(always)]
            |index, word| {
                earlier.words[index] |= word >> 1;
                for place in ones(word & (self.joined.words[index] << 1 | 1)) {
                    let last = index * 64 + place;
                    let mut row = last;
                    while row > spread_from && self.joined.contains(row) {
                        row -= 1;
                        earlier.insert(row);
                    }
                    spread_from = last;
                }
            }
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::super::bits::tests::sets;
    use super::*;
    use proptest::prelude::*;

    /// `bits` laid across the end of the first 64 words, between words that are all `filler`.
    fn padded(bits: Bits, filler: u64) -> Bits {
        Bits { words: [vec![filler; 62], bits.words, vec![filler; 3]].concat() }
    }

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn marks_spread_within_their_stretch_only(rows in sets(), joined in sets(), long: bool) {
            let (rows, mut joined) = (padded(rows, 0), padded(joined, if long { !0 } else { 0 }));
            joined.remove(0);
            let stretches = Stretches { joined: &joined };
            let [mut after, mut before] = [rows.cleared(), rows.cleared()];
            for row in joined.iter() {
                if rows.contains(row - 1) || after.contains(row - 1) {
                    after.insert(row);
                }
            }
            for row in joined.to_vec().into_iter().rev().map(|row| row as usize) {
                if rows.contains(row) || before.contains(row) {
                    before.insert(row - 1);
                }
            }
            let mut found = rows.cleared();
            stretches.add_before(&rows, &mut found);
            prop_assert_eq!(found, before);
            prop_assert_eq!(&stretches.after(&rows), &after);
            prop_assert_eq!(stretches.firsts(&rows), rows.difference(&after));
            after |= &rows;
            prop_assert_eq!(stretches.onward(&rows), after);
        }
    }
}
