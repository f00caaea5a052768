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
        let mut index = range.start / 64;
        let mut word = self.words.get(index)? & u64::MAX << (range.start % 64);
        while word == 0 {
            index += 1;
            if index * 64 >= range.end {
                return None;
            }
            word = *self.words.get(index)?;
        }
        Some(index * 64 + word.trailing_zeros() as usize).filter(|&bit| bit < range.end)
    }

    /// The greatest member in `range`, which must end within the set's room.
    #[inline(always)]
    pub fn last_in(&self, range: Range<usize>) -> Option<usize> {
        let last = range.end.checked_sub(1)?;
        let mut index = last / 64;
        let mut word = self.words.get(index)? & u64::MAX >> (63 - last % 64);
        while word == 0 {
            if index * 64 <= range.start {
                return None;
            }
            index -= 1;
            word = self.words[index];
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

    /// The set that holds `n` wherever this one holds `n + 1`.
    pub fn shifted_down(&self) -> Bits {
        let mut words: Vec<u64> =
            self.words.windows(2).map(|pair| pair[0] >> 1 | pair[1] << 63).collect();
        words.extend(self.words.last().map(|last| last >> 1));
        Bits { words }
    }

    /// Replaces each `n` with the `n`-th member of `places`.
    pub fn deposit(&self, places: &Bits) -> Bits {
        let mut scattered = places.cleared();
        let word = |index: usize| self.words.get(index).copied().unwrap_or(0);
        accelerated!(|cpu| {
            let mut taken = 0;
            for (out, &mask) in scattered.words.iter_mut().zip(&places.words) {
                let pair = u128::from(word(taken / 64 + 1)) << 64 | u128::from(word(taken / 64));
                *out = cpu.deposit((pair >> (taken % 64)) as u64, mask);
                taken += mask.count_ones() as usize;
            }
        });
        scattered
    }

    /// Undoes [`Bits::deposit`]: holds `n` if this set has the `n`-th member of `places`.
    pub fn extract(&self, places: &Bits) -> Bits {
        let mut gathered = Appender::with_room(places.count());
        accelerated!(|cpu| {
            for (&word, &mask) in self.words.iter().zip(&places.words) {
                gathered.push(cpu.extract(word, mask), mask.count_ones());
            }
        });
        gathered.finish()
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

/// Which of up to 64 words are not zero. Asking them all at once saves a branch on each.
#[inline(always)]
fn used(words: &[u64]) -> u64 {
    let add = |used, (place, &word): (usize, &u64)| used | u64::from(word != 0) << place;
    match words.first_chunk::<64>() {
        // A known length unrolls.
        Some(words) => words.iter().enumerate().fold(0, add),
        None => words.iter().enumerate().fold(0, add),
    }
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

/// Builds a set from groups of up to 64 bits, without a branch.
pub(crate) struct Appender {
    words: Vec<u64>,
    current: u64,
    len: usize,
}

impl Appender {
    pub fn with_room(len: usize) -> Appender {
        Appender { words: vec![0; len / 64 + 1], current: 0, len: 0 }
    }

    #[inline(always)]
    pub fn push(&mut self, bits: u64, count: u32) {
        let used = self.len % 64;
        self.current |= bits << used;
        self.words[self.len / 64] = self.current;
        let overflow = bits >> 1 >> (63 - used);
        self.current = if used + count as usize >= 64 { overflow } else { self.current };
        self.len += count as usize;
    }

    pub fn finish(mut self) -> Bits {
        self.words[self.len / 64] = self.current;
        self.words.truncate(self.len.div_ceil(64));
        Bits { words: self.words }
    }
}

/// A set that counts its members up to any point in constant time.
#[derive(Default)]
pub(crate) struct RankedBits {
    bits: Bits,
    before: Vec<u32>,
}

impl RankedBits {
    pub fn new(bits: Bits) -> RankedBits {
        let mut before = vec![0; bits.words.len()];
        accelerated!(|_| {
            let mut total = 0u32;
            for (before, word) in before.iter_mut().zip(&bits.words) {
                *before = total;
                total = total.wrapping_add(word.count_ones());
            }
        });
        RankedBits { bits, before }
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
}

impl std::ops::Deref for RankedBits {
    type Target = Bits;

    #[inline(always)]
    fn deref(&self) -> &Bits {
        &self.bits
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
            let below = bits.count_in(0..start % 256 + 1);
            prop_assert_eq!(RankedBits::new(bits).rank(start % 256), below);
        }

        #[test]
        fn deposit_undoes_extract(mut bits in sets(), places in sets()) {
            let gathered = bits.extract(&places);
            for (n, place) in places.iter().enumerate() {
                prop_assert_eq!(gathered.contains(n), bits.contains(place));
            }
            bits &= &places;
            prop_assert_eq!(gathered.deposit(&places), bits);
        }
    }
}
