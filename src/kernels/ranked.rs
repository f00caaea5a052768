//! A set with running totals, and the sets that are numbered by its members.

use std::hint::select_unpredictable;

use super::totals::ones_before;
use super::window::{self, WINDOW};
use super::{Bits, Words, accelerated, map, ones, set_from};

/// Finding both ends of one stretch costs about as much as listing the members of this many words.
const WORDS_PER_SEARCH: usize = 6;

/// A set that counts its members up to any point in constant time.
#[derive(Default)]
pub(crate) struct RankedBits {
    bits: Bits,
    before: Vec<u32>,
}

impl RankedBits {
    pub fn new(bits: Bits) -> RankedBits {
        RankedBits { before: ones_before(&bits.words), bits }
    }

    /// How many members there are.
    pub fn len(&self) -> usize {
        (self.before.len() * 64).checked_sub(1).map_or(0, |last| self.rank(last))
    }

    /// How many members are at most `bit`, which must be within the set's room.
    #[inline(always)]
    pub fn rank(&self, bit: usize) -> usize {
        let word = self.bits.words[bit / 64] << (63 - bit % 64);
        self.before[bit / 64] as usize + word.count_ones() as usize
    }

    /// The member that has `n` members below it.
    pub fn nth(&self, n: usize) -> Option<usize> {
        let index = self.before.partition_point(|&before| before as usize <= n).checked_sub(1)?;
        ones(self.words[index]).nth(n - self.before[index] as usize).map(|it| index * 64 + it)
    }

    /// [`RankedBits::nth`] for each of some `ranks` that never fall, or `end` where there is none.
    pub fn nth_each(&self, ranks: &[u32], end: u32) -> Vec<u32> {
        let (words, before, len) = (&*self.words, &self.before[..self.words.len()], self.len());
        let mut found = vec![end; ranks.len()];
        let ranks = &ranks[..ranks.partition_point(|&rank| (rank as usize) < len)];
        let mut first = 0;
        accelerated!(|cpu| for (found, ranks) in found.chunks_mut(32).zip(ranks.chunks(32)) {
            // The searches of a block are short, and none waits for another.
            let words_up_to = |near: &[u32], rank| near.partition_point(|&total| total <= rank);
            let near = &before[first..][..words_up_to(&before[first..], ranks[ranks.len() - 1])];
            for (found, &rank) in found.iter_mut().zip(ranks) {
                let index = first + words_up_to(near, rank) - 1;
                let member = cpu.deposit(1 << (rank - before[index]), words[index]);
                *found = index as u32 * 64 + member.trailing_zeros();
            }
            first += near.len() - 1;
        });
        found
    }

    /// Taking each member as the start of a stretch, where those that are `chosen` start and where
    /// they stop. The last stops at `end`.
    pub fn stretches(&self, chosen: &Bits, end: u32) -> [Vec<u32>; 2] {
        if chosen.count() * WORDS_PER_SEARCH > self.words.len() {
            let mut all = self.to_vec();
            all.push(end);
            return [chosen.compress(&all), chosen.compress(&all[1..])];
        }
        let ranks = chosen.to_vec();
        [self.nth_each(&ranks, end), self.nth_each(&map(&ranks, |rank| rank + 1), end)]
    }

    /// Each word, with how many members come before it.
    #[inline(always)]
    pub(super) fn ranked_words(&self) -> impl Iterator<Item = (usize, u64)> {
        self.before.iter().zip(&*self.words).map(|(&before, &word)| (before as usize, word))
    }

    /// Taking each member as the start of a stretch, which stretch each of `rows` is in.
    pub fn stretches_of(&self, rows: &[u32]) -> Vec<u32> {
        let (words, before) = (&*self.words, &self.before[..self.words.len()]);
        let mut stretches = vec![0; rows.len()];
        accelerated!(
            |cpu| for (made, rows) in stretches.chunks_mut(WINDOW).zip(rows.chunks(WINDOW)) {
                if let (Some(ranks), Some(made)) =
                    (window::ranks(cpu, words, before, rows), made.first_chunk_mut())
                {
                    *made = ranks.map(|rank| rank.wrapping_sub(1));
                    continue;
                }
                for (made, &row) in made.iter_mut().zip(rows) {
                    let index = row as usize / 64;
                    let within = (words[index] << (63 - row % 64)).count_ones();
                    *made = (before[index] + within).wrapping_sub(1);
                }
            }
        );
        stretches
    }

    /// [`Bits::extract`] with these as the places. The fewer `members` are, the less it costs.
    pub fn ranks_of(&self, members: &Bits) -> Bits {
        let mut words = Words::zeroed(self.len() / 64 + 2);
        accelerated!(|cpu| members.for_each_shared_word(
            self,
            #[inline(always)]
            |index, word| {
                let ranks = cpu.extract(word, self.words[index]);
                set_from(&mut words, self.before[index] as usize, ranks);
            }
        ));
        words.truncate(self.len().div_ceil(64));
        Bits { words }
    }

    /// Taking each member as the start of a stretch, holds `n` if the `n`-th has one of `rows`.
    pub fn touched(&self, rows: &Bits) -> Bits {
        let mut words =
            if rows.seems_dense() { self.touched_by_many(rows) } else { self.touched_by_few(rows) };
        words.truncate(self.len().div_ceil(64));
        Bits { words }
    }

    /// The item of each of `rows`, given one for each stretch, unless a stretch has two of `rows`.
    pub fn pick_once(&self, rows: &Bits, items: &[u32]) -> Option<Vec<u32>> {
        let touched = self.touched(rows);
        (touched.count() == rows.count()).then(|| touched.compress(items))
    }

    fn touched_by_few(&self, rows: &Bits) -> Words {
        // The spare word in front takes the stretch before the first.
        let mut touched = Words::zeroed(self.len().div_ceil(64) + 3);
        accelerated!(|cpu| rows.for_each_word(
            #[inline(always)]
            |index, word| {
                // A stretch that spans two words is found in both, under the same number.
                let starts = self.words[index];
                let ends = starts >> 1 | 1 << 63;
                let reached_ends = ((word & !ends) + !ends) | word;
                let place = self.before[index] as usize + (starts & 1) as usize + 63;
                set_from(&mut touched, place, cpu.extract(reached_ends, ends));
            }
        ));
        touched[1..].into()
    }

    fn touched_by_many(&self, rows: &Bits) -> Words {
        // Addition carries a row's mark to the start of the next stretch.
        let mut followed = Words::zeroed(self.len() / 64 + 1);
        accelerated!(|cpu| {
            let (mut index, mut current, mut used, mut is_open) = (0, 0, 0, 0);
            for (&word, &starts) in rows.words.iter().zip(&*self.words) {
                let seeds = word << 1 | is_open;
                let (sum, carried) = (!starts).overflowing_add(seeds & !starts);
                is_open = u64::from(carried) | word >> 63;
                let (found, count) = (cpu.extract(sum | seeds, starts), starts.count_ones());
                current |= found << used;
                followed[index] = current;
                let is_full = used + count >= 64;
                current = select_unpredictable(is_full, found >> 1 >> (63 - used), current);
                (index, used) = (index + usize::from(is_full), (used + count) % 64);
            }
            followed[index] = current | is_open << used;
        });
        Bits { words: followed }.shifted_down().words
    }
}

impl std::ops::Deref for RankedBits {
    type Target = Bits;

    #[inline(always)]
    fn deref(&self) -> &Bits {
        &self.bits
    }
}

#[cfg(test)]
mod tests {
    use super::super::bits::tests::sets;
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn members_are_counted_and_found(bits in sets(), others in sets()) {
            let ranked = RankedBits::new(bits);
            for (n, member) in ranked.iter().enumerate() {
                prop_assert_eq!((ranked.rank(member), ranked.nth(n)), (n + 1, Some(member)));
            }
            let rows = others.to_vec();
            let expected = rows.iter().map(|&row| (ranked.rank(row as usize) as u32).wrapping_sub(1));
            prop_assert!(expected.eq(ranked.stretches_of(&rows)));
            prop_assert_eq!(ranked.ranks_of(&others), others.extract(&ranked));
        }

        #[test]
        fn chosen_stretches_start_and_stop_at_members(
            members in prop::collection::btree_set(0..9000u32, 0..300),
            one_in in 1..40usize,
        ) {
            let (mut starts, mut all) = (Bits::none(9000), Vec::from_iter(members));
            starts.insert_all(&all);
            let chosen = Bits::of(&all, |start| (start as usize).is_multiple_of(one_in));
            all.push(9000);
            let expected = [chosen.select(&all), chosen.select(&all[1..])];
            prop_assert_eq!(RankedBits::new(starts).stretches(&chosen, 9000), expected);
        }

        #[test]
        fn a_stretch_is_touched_if_it_has_a_row(mut starts in sets(), rows in sets()) {
            starts.insert(0);
            let mut expected = Bits::none(starts.count());
            let starts = RankedBits::new(starts);
            rows.iter().for_each(|row| expected.insert(starts.rank(row) - 1));
            prop_assert_eq!(&starts.touched(&rows), &expected);
            let firsts = super::super::Stretches { joined: &starts.complement() }.firsts(&rows);
            let numbers = Vec::from_iter(0..starts.len() as u32);
            prop_assert_eq!(starts.pick_once(&firsts, &numbers), Some(expected.to_vec()));
            prop_assert_eq!(starts.pick_once(&rows, &numbers).is_some(), rows == firsts);
            for words in [starts.touched_by_few(&rows), starts.touched_by_many(&rows)] {
                prop_assert!(words.starts_with(&expected.words));
            }
        }
    }
}
