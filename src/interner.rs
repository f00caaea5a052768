//! A string interner: distinct texts, each with a code. Codes count up from 0.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::fast::RandomState;
use rayon::prelude::*;

use crate::kernels::prefetch;
use crate::{sort, value};

/// Texts looked up together: few enough that what they touch stays in the nearest cache.
const BLOCK: usize = 128;

/// A text with no more bytes than this is compared in its slot.
const SHORT: usize = size_of::<u64>();

/// So few texts, or texts that agree for so many bytes, are sorted by comparing them.
const FEW_TIED: usize = 8;
const MAX_SORTED_DEPTH: usize = 512;

const LEN_BITS: u32 = 4;
const VACANT: u32 = 0;

#[derive(Clone, Copy, Default)]
struct Slot {
    /// The text's hash, so that the table grows without reading any text. The low bits are one more
    /// than its length, where all long texts count as equally long.
    tag: u32,
    code: u32,
    /// The [`short_word`], or where a long text starts.
    word: u64,
}

#[derive(Default)]
pub(crate) struct Interner {
    text: String,
    ends: Vec<usize>,
    /// A hash table with linear probing. A library's would not let its slots be prefetched.
    slots: Vec<Slot>,
    hasher: RandomState,
}

impl Interner {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn text_bytes(&self) -> usize {
        self.text.len()
    }

    #[inline]
    pub fn get(&self, code: u32) -> &str {
        &self.text[self.span(code)]
    }

    #[inline]
    fn span(&self, code: u32) -> Range<usize> {
        let code = code as usize;
        code.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[code]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len() as u32).map(|code| self.get(code))
    }

    /// The text of each of `codes`. Finding a block of them at a time lets the cache misses overlap.
    pub fn get_each(&self, codes: &[u32]) -> impl Iterator<Item = &str> {
        codes.chunks(BLOCK).flat_map(|codes| Vec::from_iter(codes.iter().map(|&it| self.get(it))))
    }

    /// The code of each of `texts`, adding those that are new.
    ///
    /// Nearly all the time goes on cache misses: one for the slot, and then two for a long text.
    /// Taking each step for a block of texts lets the misses overlap.
    pub fn intern<'a>(&mut self, mut texts: impl ExactSizeIterator<Item = &'a str>) -> Vec<u32> {
        let (mut codes, mut block) = (Vec::with_capacity(texts.len()), Vec::new());
        while texts.len() > 0 {
            self.reserve(texts.len().min(BLOCK));
            block.extend(texts.by_ref().take(BLOCK).map(|text| {
                let wanted = self.slot_for(text);
                prefetch(&self.slots, self.home(wanted));
                (text, wanted)
            }));
            for &(text, wanted) in block.iter().filter(|(text, _)| text.len() > SHORT) {
                let slot = self.slots[self.probe(wanted, |_| true)];
                prefetch(&self.ends, slot.code as usize);
                for offset in [0, text.len() - 1] {
                    prefetch(self.text.as_bytes(), slot.word as usize + offset);
                }
            }
            codes.extend(block.drain(..).map(|(text, wanted)| self.find_or_add(text, wanted)));
        }
        codes
    }

    /// The slot of `text`, but for what depends on where it is stored.
    #[inline(always)]
    fn slot_for(&self, text: &str) -> Slot {
        let (bytes, mut hasher) = (text.as_bytes(), self.hasher.build_hasher());
        let word = short_word(bytes);
        match word {
            Some(word) => hasher.write_u64(word),
            None => hasher.write(bytes),
        }
        let len = bytes.len().min(SHORT + 1) as u32;
        Slot {
            tag: (hasher.finish() as u32) << LEN_BITS | (len + 1),
            code: 0,
            word: word.unwrap_or(0),
        }
    }

    #[inline(always)]
    fn home(&self, slot: Slot) -> usize {
        ((u64::from(slot.tag) * self.slots.len() as u64) >> 32) as usize
    }

    /// The first slot from the home of `wanted` that is vacant, or has its tag and passes `test`.
    #[inline(always)]
    fn probe(&self, wanted: Slot, test: impl Fn(Slot) -> bool) -> usize {
        let mut at = self.home(wanted);
        loop {
            let slot = self.slots[at];
            if slot.tag == wanted.tag && test(slot) || slot.tag == VACANT {
                return at;
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
    }

    #[inline(always)]
    fn find_or_add(&mut self, text: &str, wanted: Slot) -> u32 {
        let is_short = text.len() <= SHORT;
        let at = self.probe(wanted, |slot| match is_short {
            true => slot.word == wanted.word,
            false => self.text.as_bytes()[self.span(slot.code)] == *text.as_bytes(),
        });
        if self.slots[at].tag == VACANT {
            let word = if is_short { wanted.word } else { self.text.len() as u64 };
            self.slots[at] = Slot { code: self.ends.len() as u32, word, ..wanted };
            self.text.push_str(text);
            self.ends.push(self.text.len());
        }
        self.slots[at].code
    }

    /// Makes room for `more` texts, with a quarter of the slots still vacant.
    fn reserve(&mut self, more: usize) {
        let len = ((self.len() + more) * 4 / 3 + 1).next_power_of_two();
        if len > self.slots.len() {
            let old = std::mem::replace(&mut self.slots, vec![Slot::default(); len]);
            for slot in old.into_iter().filter(|slot| slot.tag != VACANT) {
                let at = self.probe(slot, |_| false);
                self.slots[at] = slot;
            }
        }
    }

    /// Frees the memory that only [`Interner::intern`] needs.
    pub fn seal(&mut self) {
        self.slots = Vec::new();
    }

    /// The codes, with their texts in key order.
    pub fn in_key_order(&self) -> Vec<u32> {
        self.in_order(value::order_prefix)
    }

    /// The codes, with their texts in bytewise order.
    pub fn in_bytewise_order(&self) -> Vec<u32> {
        self.in_order(value::text_prefix)
    }

    fn in_order(&self, prefix: fn(&[u8]) -> u64) -> Vec<u32> {
        let bytes = |code| self.get(code).as_bytes();
        let mut keyed = Vec::from_iter((0..self.len() as u32).map(|it| (prefix(bytes(it)), it)));
        keyed.par_sort_unstable();
        for tied in keyed.chunk_by_mut(|a, b| a.0 == b.0).filter(|it| it.len() > 1) {
            match tied[0].0 < value::text_prefix(b"") {
                true => sort::by(tied, |a, b| value::compare(bytes(a.1), bytes(b.1))),
                false => self.sort_from(tied, value::WHOLE_BYTES_IN_PREFIX),
            }
        }
        keyed.iter().map(|&(_, code)| code).collect()
    }

    /// Sorts texts that agree before some `depth`, eight bytes at a time. URLs and times share many,
    /// and comparing them whole would miss the cache at every step.
    fn sort_from(&self, tied: &mut [(u64, u32)], depth: usize) {
        let bytes = |code| self.get(code).as_bytes();
        if tied.len() <= FEW_TIED || depth > MAX_SORTED_DEPTH {
            return tied.sort_unstable_by_key(|it| bytes(it.1));
        }
        for (word, code) in &mut *tied {
            let rest = bytes(*code).get(depth..).unwrap_or_default();
            let padded = || std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0));
            *word = u64::from_be_bytes(rest.first_chunk().copied().unwrap_or_else(padded));
        }
        tied.par_sort_unstable();
        tied.chunk_by_mut(|a, b| a.0 == b.0).for_each(|it| self.sort_from(it, depth + 8));
    }
}

/// A number that tells a short text from all others of its length.
#[inline(always)]
fn short_word(text: &[u8]) -> Option<u64> {
    match (text.first_chunk(), text.last_chunk(), text) {
        _ if text.len() > SHORT => None,
        (Some(&head), Some(&tail), _) => {
            Some(u64::from(u32::from_le_bytes(head)) << 32 | u64::from(u32::from_le_bytes(tail)))
        }
        (.., &[first, .., last] | &[first @ last]) => {
            Some(u32::from_le_bytes([first, text[text.len() / 2], last, 0]).into())
        }
        (.., []) => Some(0),
    }
}

/// The inverse of a permutation: for each number, its position in `order`.
pub(crate) fn ranks(order: &[u32]) -> Vec<u32> {
    let mut ranks = vec![0; order.len()];
    for (rank, &number) in (0..).zip(order) {
        ranks[number as usize] = rank;
    }
    ranks
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn texts_with_long_common_starts_are_sorted(
            all in prop::collection::vec("(https://|1234567890123456|a{520})?[01a\\x00]{0,10}", 0..400),
        ) {
            let mut texts = Interner::default();
            texts.intern(all.iter().map(String::as_str));
            let sorted = |codes: Vec<u32>| {
                Vec::from_iter(texts.get_each(&codes).map(|it| it.as_bytes().to_vec()))
            };
            prop_assert!(sorted(texts.in_bytewise_order()).is_sorted_by(|a, b| a < b));
            prop_assert!(sorted(texts.in_key_order()).is_sorted_by(|a, b| value::compare(a, b).is_lt()));
        }
    }

    /// Among this many texts of each kind, tens of pairs share their hash.
    #[test]
    fn texts_with_one_hash_keep_codes_of_their_own() {
        let all: Vec<String> = (0..300_000).map(|n| format!("{n:0$}", n % 2 * 9)).collect();
        let mut texts = Interner::default();
        for _ in 0..2 {
            assert!(texts.intern(all.iter().map(String::as_str)).into_iter().eq(0..300_000));
        }
    }

    #[test]
    fn texts_that_differ_only_in_length_or_in_one_byte_keep_codes_of_their_own() {
        let with_one =
            |len, at| String::from_iter((0..len).map(|it| if it == at { 'a' } else { '\0' }));
        let all =
            Vec::from_iter((0..12).flat_map(|len| (0..=len).map(move |at| with_one(len, at))));
        let mut texts = Interner::default();
        for _ in 0..2 {
            let codes = texts.intern(all.iter().map(String::as_str));
            assert!(texts.get_each(&codes).eq(&all) && texts.len() == all.len());
        }
    }
}
