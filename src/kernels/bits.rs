//! A plain set of small numbers: the rows of a slab, its bursts or its users.

use std::ops::{BitAndAssign, BitOrAssign, Range, SubAssign};

use super::bytes::high_bits;
use super::words::LANES;
use super::{Words, accelerated};

/// A fixed number of 64-bit words. Numbers past the end are absent.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Bits {
    pub words: Words,
}

impl Bits {
    /// An empty set with room for the numbers below `len`.
    pub fn none(len: usize) -> Bits {
        Bits { words: Words::zeroed(len.div_ceil(64)) }
    }

    /// The numbers in `range`, with room for those below its end.
    pub fn filled(range: Range<usize>) -> Bits {
        let mut words = Words::dirty(range.end.div_ceil(64));
        let (below, within) = words.split_at_mut(range.start.min(range.end) / 64);
        below.fill(0);
        within.fill(u64::MAX);
        within.iter_mut().take(1).for_each(|first| *first <<= range.start % 64);
        within
            .iter_mut()
            .rev()
            .take(1)
            .for_each(|last| *last &= u64::MAX >> (range.end.wrapping_neg() % 64));
        Bits { words }
    }

    #[inline(always)]
    pub fn of_words<I: ExactSizeIterator>(items: I, mut word: impl FnMut(I::Item) -> u64) -> Bits {
        let mut words = Words::dirty(items.len());
        let made = &mut *words;
        super::with_best_cpu(
            #[inline(always)]
            move |_| {
                for (made, item) in made.iter_mut().zip(items) {
                    *made = word(item);
                }
            },
        );
        Bits { words }
    }

    /// An empty set with the same room.
    pub fn cleared(&self) -> Bits {
        Bits { words: Words::zeroed(self.words.len()) }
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
        let is_zero =
            |block: &[[u64; LANES]]| block.as_flattened().iter().fold(0, |any, it| any | it) == 0;
        self.words.first().is_none_or(|&first| first == 0)
            && accelerated!(|_| self.words.lines().chunks(8).all(is_zero))
    }

    pub fn count(&self) -> usize {
        let words = self.words.padded();
        accelerated!(|_| words.iter().map(|word| u64::from(word.count_ones())).sum::<u64>())
            as usize
    }

    /// The least member in `range`.
    #[inline(always)]
    pub fn first_in(&self, range: Range<usize>) -> Option<usize> {
        self.iter_in(range).next()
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

    /// The least member, if the members are consecutive. There must be `count` of them.
    pub fn start_of_range(&self, count: usize) -> Option<usize> {
        let first = self.first_in(0..usize::MAX)?;
        (self.last_in(0..self.words.len() * 64)? + 1 == first + count).then_some(first)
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
        let mut shifted = Bits { words: Words::dirty(self.words.len()) };
        accelerated!(|_| for (word, [own, next]) in
            shifted.words.iter_mut().zip(self.words.array_windows())
        {
            *word = own >> 1 | next << 63;
        });
        if let Some((word, own)) = shifted.words.last_mut().zip(self.words.last()) {
            *word = own >> 1;
        }
        shifted
    }

    /// The set that holds `n + 1` wherever this one holds `n`, as far as there is room.
    pub fn shifted_up(&self) -> Bits {
        let mut shifted = Bits { words: Words::dirty(self.words.len()) };
        let Some((first, rest)) = shifted.words.split_first_mut() else { return shifted };
        *first = self.words[0] << 1;
        accelerated!(|_| for (word, [before, own]) in
            rest.iter_mut().zip(self.words.array_windows())
        {
            *word = own << 1 | before >> 63;
        });
        shifted
    }

    /// The numbers within the set's room that are no members.
    pub fn complement(&self) -> Bits {
        self.combined(self, |word, _| !word)
    }

    pub fn intersection(&self, other: &Bits) -> Bits {
        self.combined(other, |a, b| a & b)
    }

    /// Adds the numbers that are in both `a` and `b`.
    pub fn add_intersection(&mut self, a: &Bits, b: &Bits) {
        self.update(a, b, |word, a, b| word | a & b);
    }

    /// Adds the numbers that are in `a` and not in `b`.
    pub fn add_difference(&mut self, a: &Bits, b: &Bits) {
        self.update(a, b, |word, a, b| word | a & !b);
    }

    pub fn union(&self, other: &Bits) -> Bits {
        self.combined(other, |a, b| a | b)
    }

    pub fn difference(&self, other: &Bits) -> Bits {
        self.combined(other, |a, b| a & !b)
    }

    #[inline(always)]
    fn combined(&self, other: &Bits, operation: impl Fn(u64, u64) -> u64) -> Bits {
        let len = self.words.len().min(other.words.len());
        let mut words = Words::dirty(len);
        let (made, a, b) = (words.padded_mut(), self.words.padded(), other.words.padded());
        accelerated!(|_| for ((made, &a), &b) in made.iter_mut().zip(a).zip(b) {
            *made = operation(a, b);
        });
        words.truncate(len);
        Bits { words }
    }

    #[inline(always)]
    fn combine(&mut self, other: &Bits, operation: impl Fn(u64, u64) -> u64) {
        let (own, other) = (self.words.padded_mut(), other.words.padded());
        accelerated!(|_| for (own, &other) in own.iter_mut().zip(other) {
            *own = operation(*own, other);
        });
        self.words.truncate(usize::MAX);
    }

    /// It stops at the end of the shortest set's last line.
    #[inline(always)]
    fn update(&mut self, a: &Bits, b: &Bits, operation: impl Fn(u64, u64, u64) -> u64) {
        let (own, a, b) = (self.words.padded_mut(), a.words.padded(), b.words.padded());
        accelerated!(|_| for ((own, &a), &b) in own.iter_mut().zip(a).zip(b) {
            *own = operation(*own, a, b);
        });
        self.words.truncate(usize::MAX);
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

/// Which of up to 64 pairs pass `test`. Asking them all at once saves a branch on each.
#[inline(always)]
pub(super) fn verdicts<A: Copy, B: Copy>(a: &[A], b: &[B], test: impl Fn(A, B) -> bool) -> u64 {
    if let (Some(a), Some(b)) = (a.first_chunk::<64>(), b.first_chunk::<64>()) {
        // A known length unrolls.
        let mut flags = [0; 64];
        for place in 0..64 {
            flags[place] = u8::from(test(a[place], b[place])).wrapping_neg();
        }
        return high_bits(flags);
    }
    let mut passed = 0;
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

/// The 64 bits from bit `first` on, with zeros for any past the end.
#[inline(always)]
pub(crate) fn word_from(words: &[u64], first: u32) -> u64 {
    let word = |index: usize| words.get(index).copied().unwrap_or(0);
    let index = first as usize / 64;
    word(index) >> (first % 64) | word(index + 1) << 1 << (63 - first % 64)
}

/// Sets `bits` in `words` from `place` on. The word after must exist, which saves a branch.
#[inline(always)]
pub(crate) fn set_from(words: &mut [u64], place: usize, bits: u64) {
    let pair = &mut words[place / 64..][..2];
    pair[0] |= bits << (place % 64);
    pair[1] |= bits >> 1 >> (63 - place % 64);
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
        prop::collection::vec(word, 4).prop_map(|words| Bits { words: words[..].into() })
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn searches_agree_with_a_list(bits in sets(), start in 0..=256usize, end in 0..=256usize) {
            let members: Vec<usize> = (start..end).filter(|&bit| bits.contains(bit)).collect();
            prop_assert_eq!(&bits.iter_in(start..end).collect::<Vec<_>>(), &members);
            prop_assert_eq!(bits.first_in(start..end), members.first().copied());
            prop_assert_eq!(bits.last_in(start..end), members.last().copied());
        }
    }
}
