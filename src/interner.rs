//! A string interner: distinct texts, each with a code. Codes count up from 0.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hasher};
use std::hint::black_box;
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use rayon::prelude::*;

use crate::value;

/// Texts looked up together: few enough that what they touch stays in the nearest cache.
const BLOCK: usize = 128;

#[derive(Default)]
pub(crate) struct Interner {
    text: String,
    ends: Vec<usize>,
    /// Each code with its text's hash, so that the table grows without reading any text.
    table: HashTable<(u32, u32)>,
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
    /// A look-up has four cache misses in turn: the table's control bytes, its entry, the text's
    /// span and the text. Taking each step for a block of texts lets the misses overlap.
    pub fn intern<'a>(&mut self, mut texts: impl ExactSizeIterator<Item = &'a str>) -> Vec<u32> {
        let mut codes = Vec::with_capacity(texts.len());
        let (mut block, mut guesses, mut spans) = (Vec::new(), Vec::new(), Vec::new());
        while texts.len() > 0 {
            block.extend(texts.by_ref().take(BLOCK).map(|text| (text, self.hash(text))));
            guesses.extend(block.iter().map(|&(_, hash)| {
                self.table.find(spread(hash), |entry| entry.1 == hash).map(|entry| entry.0)
            }));
            spans.extend(guesses.iter().map(|guess| guess.map_or(0..0, |code| self.span(code))));
            let bytes = self.text.as_bytes();
            black_box(spans.iter().fold(0, |sum, span| sum ^ bytes.get(span.start).unwrap_or(&0)));

            let looked_up = block.drain(..).zip(guesses.drain(..)).zip(spans.drain(..));
            codes.extend(looked_up.map(|(((text, hash), guess), span)| match guess {
                Some(code) if self.text.as_bytes()[span] == *text.as_bytes() => code,
                _ => self.find_or_add(text, hash),
            }));
        }
        codes
    }

    #[inline]
    fn hash(&self, text: &str) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(text.as_bytes());
        hasher.finish() as u32
    }

    fn find_or_add(&mut self, text: &str, hash: u32) -> u32 {
        let same = |&(code, other): &(u32, u32)| other == hash && self.get(code) == text;
        if let Some(&(code, _)) = self.table.find(spread(hash), same) {
            return code;
        }
        let code = self.ends.len() as u32;
        self.text.push_str(text);
        self.ends.push(self.text.len());
        self.table.insert_unique(spread(hash), (code, hash), |&(_, hash)| spread(hash));
        code
    }

    /// Frees the memory that only [`Interner::intern`] needs.
    pub fn seal(&mut self) {
        self.table = HashTable::new();
    }

    /// The codes, with their texts in key order.
    pub fn in_key_order(&self) -> Vec<u32> {
        self.in_order(value::order_prefix, value::compare)
    }

    /// The codes, in the order that `compare` gives their texts. `prefix` must never fall in it.
    pub fn in_order(
        &self,
        prefix: impl Fn(&[u8]) -> u64,
        compare: impl Fn(&[u8], &[u8]) -> Ordering + Sync,
    ) -> Vec<u32> {
        let bytes = |code| self.get(code).as_bytes();
        let mut keyed = Vec::from_iter((0..self.len() as u32).map(|it| (prefix(bytes(it)), it)));
        keyed.par_sort_unstable_by(|a, b| {
            a.0.cmp(&b.0).then_with(|| compare(bytes(a.1), bytes(b.1)))
        });
        keyed.iter().map(|&(_, code)| code).collect()
    }
}

/// The table uses both the low and the high bits of a 64-bit hash.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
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
    use super::*;

    /// Among this many texts, about ten pairs share their 32 bits of hash.
    #[test]
    fn texts_with_one_hash_keep_codes_of_their_own() {
        let all: Vec<String> = (0..300_000).map(|n| n.to_string()).collect();
        let mut texts = Interner::default();
        for _ in 0..2 {
            assert!(texts.intern(all.iter().map(String::as_str)).into_iter().eq(0..300_000));
        }
    }
}
