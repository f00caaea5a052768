//! A plain set of small numbers: the rows of a slab, its bursts or its users.

use std::ops::{BitAndAssign, BitOrAssign, Range, SubAssign};

use super::accelerated;

/// A fixed number of 64-bit words. Numbers past the end are absent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Bits {
    pub words: Vec<u64>,
}

impl Bits {
    /// An empty set with room for the numbers below `len`.
    pub fn none(len: usize) -> Bits {
        Bits { words: vec![0; len.div_ceil(64)] }
    }

    /// The numbers in `range`, with room for those below its end.
    pub fn filled(range: Range<usize>) -> Bits {
        let mut bits = Bits::none(range.end);
        set_range(&mut bits.words, range);
        bits
    }

    /// An empty set with the same room.
    pub fn cleared(&self) -> Bits {
        Bits { words: vec![0; self.words.len()] }
    }

    #[inline(always)]
    pub fn contains(&self, bit: usize) -> bool {
        self.words.get(bit / 64).is_some_and(|word| word >> (bit % 64) & 1 == 1)
    }

    /// Adds `bit`, if there is room for it.
    #[inline(always)]
    pub fn insert(&mut self, bit: usize) {
        if let Some(word) = self.words.get_mut(bit / 64) {
            *word |= 1 << (bit % 64);
        }
    }

    #[inline(always)]
    pub fn remove(&mut self, bit: usize) {
        if let Some(word) = self.words.get_mut(bit / 64) {
            *word &= !(1 << (bit % 64));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.words.chunks(32).all(|block| block.iter().fold(0, |any, word| any | word) == 0)
    }

    pub fn count(&self) -> usize {
        accelerated!(|_| self.words.iter().map(|word| word.count_ones() as usize).sum())
    }

    /// How many members lie in `range`.
    #[inline]
    pub fn count_in(&self, range: Range<usize>) -> usize {
        self.words_in(range).map(|(_, word)| word.count_ones() as usize).sum()
    }

    /// The least member in `range`.
    #[inline(always)]
    pub fn first_in(&self, range: Range<usize>) -> Option<usize> {
        self.first_unlike(0, range)
    }

    /// The least number in `range`, and within the set's room, that is no member.
    #[inline(always)]
    pub fn first_absent_in(&self, range: Range<usize>) -> Option<usize> {
        self.first_unlike(u64::MAX, range)
    }

    /// The greatest member in `range`, which must end within the set's room.
    #[inline(always)]
    pub fn last_in(&self, range: Range<usize>) -> Option<usize> {
        self.last_unlike(0, range)
    }

    /// [`Bits::last_in`], for a number that is no member.
    #[inline(always)]
    pub fn last_absent_in(&self, range: Range<usize>) -> Option<usize> {
        self.last_unlike(u64::MAX, range)
    }

    #[inline(always)]
    fn first_unlike(&self, filler: u64, range: Range<usize>) -> Option<usize> {
        let mut index = range.start / 64;
        let mut word = (self.words.get(index)? ^ filler) & u64::MAX << (range.start % 64);
        while word == 0 {
            index += 1;
            if index * 64 >= range.end {
                return None;
            }
            word = self.words.get(index)? ^ filler;
        }
        Some(index * 64 + word.trailing_zeros() as usize).filter(|&bit| bit < range.end)
    }

    #[inline(always)]
    fn last_unlike(&self, filler: u64, range: Range<usize>) -> Option<usize> {
        let last = range.end.checked_sub(1)?;
        let mut index = last / 64;
        let mut word = (self.words.get(index)? ^ filler) & u64::MAX >> (63 - last % 64);
        while word == 0 {
            if index * 64 <= range.start {
                return None;
            }
            index -= 1;
            word = self.words[index] ^ filler;
        }
        Some(index * 64 + word.ilog2() as usize).filter(|&bit| bit >= range.start)
    }

    /// The members, rising.
    #[inline(always)]
    pub fn iter(&self) -> Members<'_> {
        self.iter_in(0..self.words.len() * 64)
    }

    /// The members in `range`, rising.
    #[inline(always)]
    pub fn iter_in(&self, range: Range<usize>) -> Members<'_> {
        let index = range.start / 64;
        let word = self.words.get(index).map_or(0, |word| word & u64::MAX << (range.start % 64));
        Members { words: &self.words, index, word, end: range.end }
    }

    /// The members, rising. This is quicker than collecting them from [`Bits::iter`].
    pub fn to_vec(&self) -> Vec<u32> {
        let count = self.count();
        match count / self.words.len().max(1) {
            0..3 => self.unrolled::<4>(count),
            3..6 => self.unrolled::<8>(count),
            _ => self.unrolled::<14>(count),
        }
    }

    /// Writes `STRIDE` members at a time: a few too many save a branch on how many a word has.
    fn unrolled<const STRIDE: usize>(&self, count: usize) -> Vec<u32> {
        let mut members = vec![0; count + STRIDE];
        let mut len = 0;
        accelerated!(|_| self.for_each_word(
            #[inline(always)]
            |index, mut word| {
                let end = len + word.count_ones() as usize;
                while word != 0 {
                    for member in &mut members[len..len + STRIDE] {
                        *member = (index as u32 * 64).wrapping_add(word.trailing_zeros());
                        word &= word.wrapping_sub(1);
                    }
                    len += STRIDE;
                }
                len = end;
            }
        ));
        members.truncate(count);
        members
    }

    /// Keeps the members that pass `test`.
    #[inline(always)]
    pub fn retain(&mut self, mut test: impl FnMut(usize) -> bool) {
        for (first, block) in (0..).step_by(64).zip(self.words.chunks_mut(64)) {
            for offset in ones(used(block)) {
                let word = &mut block[offset];
                for place in ones(*word) {
                    *word ^= u64::from(!test((first + offset) * 64 + place)) << place;
                }
            }
        }
    }

    /// Visits the words that have members, each with its index.
    #[inline(always)]
    pub fn for_each_word(&self, mut visit: impl FnMut(usize, u64)) {
        for (first, block) in (0..).step_by(64).zip(self.words.chunks(64)) {
            for offset in ones(used(block)) {
                visit(first + offset, block[offset]);
            }
        }
    }

    /// [`Bits::for_each_word`], for the members that `other` has too.
    #[inline(always)]
    pub fn for_each_shared_word(&self, other: &Bits, mut visit: impl FnMut(usize, u64)) {
        let blocks = self.words.chunks(64).zip(other.words.chunks(64));
        for (first, (block, other)) in (0..).step_by(64).zip(blocks) {
            for offset in ones(verdicts(block, other, |a, b| a & b != 0)) {
                visit(first + offset, block[offset] & other[offset]);
            }
        }
    }

    /// Whether many words have members, going by those in the middle.
    pub fn seems_dense(&self) -> bool {
        let sample = &self.words[self.words.len().saturating_sub(64) / 2..];
        let sample = &sample[..sample.len().min(64)];
        sample.iter().filter(|&&word| word != 0).count() * 3 > sample.len()
    }

    /// The set that holds `n` wherever this one holds `n + 1`.
    pub fn shifted_down(&self) -> Bits {
        let mut words: Vec<u64> =
            self.words.windows(2).map(|pair| pair[0] >> 1 | pair[1] << 63).collect();
        words.extend(self.words.last().map(|last| last >> 1));
        Bits { words }
    }

    pub fn intersection(&self, other: &Bits) -> Bits {
        Bits { words: self.words.iter().zip(&other.words).map(|(a, b)| a & b).collect() }
    }

    pub fn difference(&self, other: &Bits) -> Bits {
        Bits { words: self.words.iter().zip(&other.words).map(|(a, b)| a & !b).collect() }
    }

    #[inline(always)]
    fn words_in(&self, range: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
        masks(range).filter_map(|(index, mask)| Some((index, self.words.get(index)? & mask)))
    }

    #[inline(always)]
    fn combine(&mut self, other: &Bits, operation: impl Fn(u64, u64) -> u64) {
        accelerated!(|_| {
            for (word, &with) in self.words.iter_mut().zip(&other.words) {
                *word = operation(*word, with);
            }
        });
    }
}

impl BitAndAssign<&Bits> for Bits {
    fn bitand_assign(&mut self, other: &Bits) {
        self.combine(other, |a, b| a & b);
    }
}

impl BitOrAssign<&Bits> for Bits {
    fn bitor_assign(&mut self, other: &Bits) {
        self.combine(other, |a, b| a | b);
    }
}

impl SubAssign<&Bits> for Bits {
    fn sub_assign(&mut self, other: &Bits) {
        self.combine(other, |a, b| a & !b);
    }
}

/// Which of up to 64 words are not zero.
#[inline(always)]
fn used(words: &[u64]) -> u64 {
    verdicts(words, words, |word, _| word != 0)
}

/// Which of up to 64 pairs of words pass `test`. Asking them all at once saves a branch on each.
#[inline(always)]
pub(super) fn verdicts(a: &[u64], b: &[u64], test: impl Fn(u64, u64) -> bool) -> u64 {
    let mut passed = 0;
    if let (Some(a), Some(b)) = (a.first_chunk::<64>(), b.first_chunk::<64>()) {
        // A known length unrolls.
        for place in 0..64 {
            passed |= u64::from(test(a[place], b[place])) << place;
        }
        return passed;
    }
    for (place, (&a, &b)) in a.iter().zip(b).enumerate() {
        passed |= u64::from(test(a, b)) << place;
    }
    passed
}

/// The places of a word's ones, rising.
#[inline(always)]
pub(crate) fn ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        place
    })
}

/// Sets the bits of `range` that `words` has room for.
#[inline(always)]
pub(crate) fn set_range(words: &mut [u64], range: Range<usize>) {
    let end = range.end.min(words.len() * 64);
    let (head, tail) = (u64::MAX << (range.start % 64), u64::MAX >> (end.wrapping_neg() % 64));
    match words.get_mut(range.start / 64..end.div_ceil(64)).filter(|_| range.start < end) {
        Some([first, middle @ .., last]) => {
            *first |= head;
            middle.fill(u64::MAX);
            *last |= tail;
        }
        Some([only]) => *only |= head & tail,
        _ => {}
    }
}

/// Each word that `range` touches, with the bits that it covers there.
#[inline(always)]
fn masks(range: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    let words = if range.is_empty() { 0..0 } else { range.start / 64..range.end.div_ceil(64) };
    words.map(move |index| {
        let below = range.start.saturating_sub(index * 64);
        let above = (index * 64 + 64).saturating_sub(range.end);
        (index, u64::MAX << below & u64::MAX >> above)
    })
}

pub(crate) struct Members<'a> {
    words: &'a [u64],
    index: usize,
    word: u64,
    end: usize,
}

impl Iterator for Members<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.word == 0 {
            self.index += 1;
            if self.index * 64 >= self.end {
                return None;
            }
            self.word = *self.words.get(self.index)?;
        }
        let bit = self.index * 64 + self.word.trailing_zeros() as usize;
        self.word &= self.word - 1;
        (bit < self.end).then_some(bit)
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use proptest::prelude::*;

    /// Sets of 256 numbers, with words that are empty, full, sparse, dense and even.
    pub fn sets() -> impl Strategy<Value = Bits> {
        let word = any::<(u64, u64, u64)>().prop_flat_map(|(a, b, c)| {
            prop::sample::select(vec![0, u64::MAX, a, a & b & c, a | b | c])
        });
        prop::collection::vec(word, 4).prop_map(|words| Bits { words })
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn searches_agree_with_a_list(bits in sets(), start in 0..=256usize, end in 0..=256usize) {
            let members: Vec<usize> = (start..end).filter(|&bit| bits.contains(bit)).collect();
            prop_assert_eq!(&bits.iter_in(start..end).collect::<Vec<_>>(), &members);
            prop_assert_eq!(bits.count_in(start..end), members.len());
            prop_assert_eq!(bits.first_in(start..end), members.first().copied());
            prop_assert_eq!(bits.last_in(start..end), members.last().copied());
            prop_assert!(bits.to_vec().into_iter().eq(bits.iter().map(|bit| bit as u32)));
            let mut absent = (start..end).filter(|&bit| !bits.contains(bit));
            prop_assert_eq!(bits.first_absent_in(start..end), absent.clone().next());
            prop_assert_eq!(bits.last_absent_in(start..end), absent.next_back());
        }
    }
}
