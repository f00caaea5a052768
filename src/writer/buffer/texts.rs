//! Distinct texts, each with a code, in order of first appearance.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use rayon::prelude::*;

use crate::value;

#[derive(Default)]
pub(crate) struct Texts {
    text: String,
    ends: Vec<usize>,
    /// Each code with its text's hash, so that the table grows without reading any text.
    table: HashTable<(u32, u32)>,
    hasher: RandomState,
}

impl Texts {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn text_bytes(&self) -> usize {
        self.text.len()
    }

    #[inline]
    pub fn get(&self, code: u32) -> &str {
        let code = code as usize;
        let start = code.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start..self.ends[code]]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len() as u32).map(|code| self.get(code))
    }

    #[inline]
    pub fn intern(&mut self, text: &str) -> u32 {
        // The table takes its buckets from a hash's low bits and its tags from the high ones.
        let spread = |hash: u32| u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut hasher = self.hasher.build_hasher();
        hasher.write(text.as_bytes());
        let hash = hasher.finish() as u32;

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

    /// Frees the memory that only [`Texts::intern`] needs.
    pub fn seal(&mut self) {
        self.table = HashTable::new();
    }

    /// The codes, with their texts in key order.
    pub fn in_key_order(&self) -> Vec<u32> {
        let bytes = |code| self.get(code).as_bytes();
        let codes = 0..self.len() as u32;
        let mut keyed: Vec<_> =
            codes.map(|code| (value::order_prefix(bytes(code)), code)).collect();
        keyed.par_sort_unstable_by(|a, b| {
            a.0.cmp(&b.0).then_with(|| value::compare(bytes(a.1), bytes(b.1)))
        });
        keyed.iter().map(|&(_, code)| code).collect()
    }
}

/// For each of the numbers in `order`, where it stands.
pub(crate) fn ranks(order: &[u32]) -> Vec<u32> {
    let mut ranks = vec![0; order.len()];
    for (rank, &number) in (0..).zip(order) {
        ranks[number as usize] = rank;
    }
    ranks
}
