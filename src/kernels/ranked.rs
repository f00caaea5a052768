//! A set with running totals, and the sets that are numbered by its members.

use super::totals::ones_before;
use super::window::{self, WINDOW};
use super::{Bits, Stretches, Words, accelerated, set_from, with_best_cpu};

/// Searching for one member costs about as much as depositing in this many words.
const WORDS_PER_SEARCH: usize = 24;

/// Listing this many members costs about as much as finding both ends of one stretch.
const LISTED_PER_STRETCH: usize = 8;

/// A set that counts its members up to any point in constant time.
#[derive(Default)]
pub(crate) struct RankedBits {
    bits: Bits,
    before: Words,
}

impl RankedBits {
    pub fn new(bits: Bits) -> RankedBits {
        RankedBits { before: ones_before(&bits.words), bits }
    }

    /// How many members there are.
    pub fn len(&self) -> usize {
        (self.words.len() * 64).checked_sub(1).map_or(0, |last| self.rank(last))
    }

    /// How many members are at most `bit`, which must be within the set's room.
    #[inline(always)]
    pub fn rank(&self, bit: usize) -> usize {
        let word = self.bits.words[bit / 64] << (63 - bit % 64);
        self.before.halves()[bit / 64] as usize + word.count_ones() as usize
    }

    /// For each `n` of some `ranks` that is below its count, the member with `n` below it.
    pub fn nth_each(&self, ranks: &Bits) -> Vec<u32> {
        if ranks.count() * WORDS_PER_SEARCH > self.words.len() {
            return ranks.deposit(self).to_vec();
        }
        let (words, before, len) = (&*self.words, self.before(), self.len());
        let mut ranks = ranks.to_vec();
        ranks.truncate(ranks.partition_point(|&rank| (rank as usize) < len));
        let (mut found, mut first) = (vec![0; ranks.len()], 0);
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
        if chosen.count() * LISTED_PER_STRETCH > self.len() {
            let mut all = self.to_vec();
            all.push(end);
            return [chosen.compress(&all), chosen.compress(&all[1..])];
        }
        let (starts, mut stops) = (self.nth_each(chosen), self.nth_each(&chosen.shifted_up()));
        stops.resize(starts.len(), end);
        [starts, stops]
    }

    /// Those of `rows` that lie in the `chosen` ones of those stretches.
    pub fn members_within(&self, chosen: &Bits, rows: &Bits) -> Vec<u32> {
        let ([starts, stops], mut found) = (self.stretches(chosen, u32::MAX), Vec::new());
        for (start, stop) in starts.into_iter().zip(stops) {
            let within = start as usize..(stop as usize).min(rows.words.len() * 64);
            found.extend(rows.iter_in(within).map(|row| row as u32));
        }
        found
    }

    /// For each word, how many members come before it.
    #[inline(always)]
    pub(super) fn before(&self) -> &[u32] {
        &self.before.halves()[..self.words.len()]
    }

    /// Taking each member as the start of a stretch, which stretch each of `rows` is in.
    pub fn stretches_of(&self, rows: &[u32]) -> Vec<u32> {
        let (words, before) = (&*self.words, self.before());
        let (windows, rest) = rows.as_chunks::<WINDOW>();
        let stretch = move |row: u32| {
            let index = row as usize / 64;
            (before[index] + (words[index] << (63 - row % 64)).count_ones()).wrapping_sub(1)
        };
        let mut stretches = Vec::with_capacity(windows.len() + 1);
        let made = &mut stretches;
        with_best_cpu(
            #[inline(always)]
            move |cpu| {
                for rows in windows {
                    let Some(ranks) = window::ranks(cpu, words, before, rows) else {
                        let own = made.push_mut([0; WINDOW]);
                        for (own, &row) in own.iter_mut().zip(rows) {
                            *own = stretch(row);
                        }
                        continue;
                    };
                    made.push(ranks.map(|rank| rank.wrapping_sub(1)));
                }
            },
        );
        let mut stretches = stretches.into_flattened();
        stretches.extend(rest.iter().map(|&row| stretch(row)));
        stretches
    }

    /// [`Bits::extract`] with these as the places. The fewer `members` are, the less it costs.
    pub fn ranks_of(&self, members: &Bits) -> Bits {
        if members.seems_dense() {
            return members.extract(self);
        }
        let mut words = Words::zeroed(self.len() / 64 + 2);
        accelerated!(|cpu| members.for_each_shared_word(
            self,
            #[inline(always)]
            |index, word| {
                let ranks = cpu.extract(word, self.words[index]);
                set_from(&mut words, self.before.halves()[index] as usize, ranks);
            }
        ));
        words.truncate(self.len().div_ceil(64));
        Bits { words }
    }

    /// Taking each member as the start of a stretch, holds `n` if the `n`-th has one of `rows`.
    pub fn touched(&self, rows: &Bits) -> Bits {
        match rows.words.len() <= self.words.len() && rows.seems_dense() {
            true => Stretches { joined: &self.complement() }.up_to(rows).extract(self),
            false => self.touched_by_few(rows),
        }
    }

    /// The item of each of `rows`, given one for each stretch, unless a stretch has two of `rows`.
    pub fn pick_once(&self, rows: &Bits, items: &[u32]) -> Option<Vec<u32>> {
        let touched = self.touched(rows);
        (touched.count() == rows.count()).then(|| touched.compress(items))
    }

    fn touched_by_few(&self, rows: &Bits) -> Bits {
        // The spare word in front takes the stretch before the first.
        let mut touched = Words::zeroed(self.len().div_ceil(64) + 3);
        accelerated!(|cpu| rows.for_each_word(
            #[inline(always)]
            |index, word| {
                // A stretch that spans two words is found in both, under the same number.
                let starts = self.words[index];
                let ends = starts >> 1 | 1 << 63;
                let reached_ends = ((word & !ends) + !ends) | word;
                let place = self.before.halves()[index] as usize + (starts & 1) as usize + 63;
                set_from(&mut touched, place, cpu.extract(reached_ends, ends));
            }
        ));
        Bits { words: touched[1..][..self.len().div_ceil(64)].into() }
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
                prop_assert_eq!((ranked.rank(member), ranked.nth_each(&Bits::filled(n..n + 1))), (n + 1, vec![member as u32]));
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
            let (starts, rows) = (RankedBits::new(starts), Bits::of(&[0, 1, 2].repeat(3000), |it| it > 0));
            let within = expected[0].iter().zip(&expected[1]).flat_map(|(&start, &stop)| start..stop);
            prop_assert!(within.filter(|row| row % 3 > 0).eq(starts.members_within(&chosen, &rows)));
            prop_assert_eq!(starts.stretches(&chosen, 9000), expected);
        }

        #[test]
        fn a_stretch_is_touched_if_it_has_a_row(mut starts in sets(), rows in sets()) {
            starts.insert(0);
            let mut expected = Bits::none(starts.count());
            let starts = RankedBits::new(starts);
            rows.iter().for_each(|row| expected.insert(starts.rank(row) - 1));
            prop_assert_eq!(&starts.touched(&rows), &expected);
            let firsts = Stretches { joined: &starts.complement() }.firsts(&rows);
            let numbers = Vec::from_iter(0..starts.len() as u32);
            prop_assert_eq!(starts.pick_once(&firsts, &numbers), Some(expected.to_vec()));
            prop_assert_eq!(starts.pick_once(&rows, &numbers).is_some(), rows == firsts);
            prop_assert_eq!(starts.touched_by_few(&rows), expected);
        }
    }
}
