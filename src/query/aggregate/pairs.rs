//! Dense numbers for pairs of small numbers.

use super::ahead;
use super::hashed::{Hashed, VACANT};
use crate::kernels::{greatest, map, pick, prefetch};
use crate::query::executor::HeapSize;
use crate::{Control, Result};

/// Room is made as if every pair of a list were new. One user can have millions of rows, so a longer
/// list than this is numbered in parts, between which the deadline can be checked too.
pub(crate) const NUMBERED_AT_ONCE: usize = 1 << 17;

/// A table may always have this many cells, and this many more for each pair that was looked up.
const SMALL_TABLE: usize = 1 << 16;
const CELLS_PER_LOOKUP: usize = 16;

/// Past this, a table must also be no emptier than [`CELLS_PER_LOOKUP`] cells for each number.
const LARGE_TABLE: usize = 1 << 22;

/// Numbers below this may go to pairs that were never met.
const MAX_ADOPTED: usize = 1 << 10;

/// Numbers pairs from 0, in the order that they are met.
#[derive(Default)]
pub(crate) struct Pairs {
    /// The members of each pair, by its number.
    pub firsts: Vec<u32>,
    pub seconds: Vec<u32>,
    /// The bits that the greatest first and second members need.
    widths: (u32, u32),
    lookups: usize,
    /// Whether it may not use a table, however narrow the pairs are.
    always_hashes: bool,
    /// How many pairs have their second member for a number.
    adopted: usize,
    numbers: Numbers,
}

enum Numbers {
    /// Each pair's number, at the first member's bits and then the second's.
    Table(Vec<u32>),
    Hashed(Hashed<(u32, u32)>),
}

impl Default for Numbers {
    fn default() -> Numbers {
        Numbers::Table(vec![VACANT])
    }
}

impl Pairs {
    /// For one partition of many. It has few of the pairs that are possible, so a table would be waste.
    pub fn hashed() -> Pairs {
        Pairs { always_hashes: true, ..Pairs::default() }
    }

    pub fn len(&self) -> usize {
        self.firsts.len()
    }

    /// Like [`Pairs::number`], for lists that may be longer than [`NUMBERED_AT_ONCE`].
    pub fn number_in_parts(
        &mut self,
        mut firsts: Vec<u32>,
        seconds: &[u32],
        control: &Control,
    ) -> Result<Vec<u32>> {
        if firsts.len() <= NUMBERED_AT_ONCE {
            return Ok(self.number(&firsts, seconds));
        }
        let parts = firsts.chunks_mut(NUMBERED_AT_ONCE).zip(seconds.chunks(NUMBERED_AT_ONCE));
        for (firsts, seconds) in parts {
            control.check()?;
            let numbers = self.number(firsts, seconds);
            firsts.copy_from_slice(&numbers);
        }
        Ok(firsts)
    }

    /// The number of the pair at each position.
    pub fn number(&mut self, firsts: &[u32], seconds: &[u32]) -> Vec<u32> {
        self.make_room(firsts, seconds);
        let (shift, pairs) = (self.widths.1, firsts.iter().zip(seconds));
        let mut add = |first, second| {
            self.firsts.push(first);
            self.seconds.push(second);
            self.firsts.len() as u32 - 1
        };
        match &mut self.numbers {
            Numbers::Table(cells) => {
                let cells = &mut cells[..];
                let place =
                    move |first: u32, second: u32| (first as usize) << shift | second as usize;
                let (firsts_ahead, seconds_ahead) = (ahead(firsts, cells), ahead(seconds, cells));
                map(
                    pairs.enumerate(),
                    #[inline(always)]
                    move |(position, (&first, &second))| {
                        if let Some(&later) = firsts_ahead.get(position) {
                            prefetch(cells, place(later, seconds_ahead[position]));
                        }
                        let cell = &mut cells[place(first, second)];
                        if *cell == VACANT {
                            *cell = add(first, second);
                        }
                        *cell
                    },
                )
            }
            Numbers::Hashed(table) => {
                table.number(pairs.map(|(&a, &b)| (a, b)), |(a, b)| add(a, b))
            }
        }
    }

    /// Gives each pair of 0 and a small number that number, and says whether `seconds` are all such.
    /// It saves looking them up. Only pairs that start with 0 may have been numbered before.
    pub fn adopt(&mut self, seconds: &[u32]) -> bool {
        let len = greatest(seconds).map_or(0, |last| last as usize + 1);
        if len > MAX_ADOPTED || self.adopted < self.len() {
            return false;
        }
        let new = Vec::from_iter(self.adopted as u32..len as u32);
        self.number(&vec![0; new.len()], &new);
        self.adopted = self.len();
        true
    }

    /// The number here of each of another thread's pairs, given that of each of its first members.
    pub fn absorb(&mut self, firsts: &[u32], other: &Pairs) -> Vec<u32> {
        self.number(&pick(firsts, &other.firsts), &other.seconds)
    }

    /// Changes to a larger table, or between a table and hashing, if these pairs call for it.
    fn make_room(&mut self, firsts: &[u32], seconds: &[u32]) {
        let width = |members| greatest(members).map_or(0, |it| u32::BITS - it.leading_zeros());
        let widths = (self.widths.0.max(width(firsts)), self.widths.1.max(width(seconds)));
        self.lookups += firsts.len();
        let most = (SMALL_TABLE + self.lookups * CELLS_PER_LOOKUP)
            .min(LARGE_TABLE + self.len() * CELLS_PER_LOOKUP);
        let cells = 1usize
            .checked_shl(widths.0 + widths.1)
            .filter(|&cells| cells <= most && !self.always_hashes);
        let known = self.firsts.iter().copied().zip(self.seconds.iter().copied());
        match (&self.numbers, cells) {
            (Numbers::Table(_), _) if widths == self.widths => {}
            (Numbers::Hashed(table), None) if table.holds(self.len() + firsts.len()) => {}
            (_, Some(cells)) => {
                let mut cells = vec![VACANT; cells];
                for ((first, second), number) in known.zip(0..) {
                    cells[(first as usize) << widths.1 | second as usize] = number;
                }
                self.numbers = Numbers::Table(cells);
            }
            (_, None) => {
                // The old table goes first, so that the two never take memory together.
                self.numbers = Numbers::default();
                self.numbers = Numbers::Hashed(Hashed::new(known, firsts.len()));
            }
        }
        self.widths = widths;
    }
}

impl HeapSize for Pairs {
    fn heap_bytes(&self) -> usize {
        let numbers = match &self.numbers {
            Numbers::Table(cells) => cells.heap_bytes(),
            Numbers::Hashed(table) => table.heap_bytes(),
        };
        numbers + self.firsts.heap_bytes() + self.seconds.heap_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use foldhash::HashMap;
    use proptest::collection::vec;
    use proptest::prelude::*;

    #[test]
    fn small_numbers_are_adopted_until_a_large_one_comes() {
        let mut pairs = Pairs::default();
        assert!(pairs.adopt(&[2, 1]) && pairs.adopt(&[3]) && !pairs.adopt(&[1, 5000]));
        assert_eq!(pairs.number(&[0, 0], &[1, 5000]), [1, 4]);
        assert!(!pairs.adopt(&[4]));
        assert_eq!(pairs.seconds, [0, 1, 2, 3, 5000]);
    }

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn pairs_keep_their_numbers_through_tables_and_hashing(
            lists in vec((0..12u32, 0..12u32, vec(any::<(u32, u32)>(), 0..3000)), 1..6),
        ) {
            let (mut pairs, mut known) = (Pairs::default(), HashMap::default());
            for (first_bits, second_bits, list) in lists {
                let narrowed = |&(a, b): &(u32, u32)| (a % (1 << first_bits), b % (1 << second_bits));
                let (firsts, seconds): (Vec<_>, Vec<_>) = list.iter().map(narrowed).unzip();
                for (pair, number) in list.iter().map(narrowed).zip(pairs.number(&firsts, &seconds)) {
                    let next = known.len() as u32;
                    prop_assert_eq!(number, *known.entry(pair).or_insert(next));
                }
            }
        }
    }
}
