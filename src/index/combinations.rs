//! A hash table from lists of ordinals, all of one length, to an ordinal.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::kernels::map;

/// There may be millions, so none has an allocation of its own.
#[derive(Default)]
pub(super) struct Combinations {
    /// Each combination, and after it its ordinal.
    entries: Vec<u32>,
    /// Half of each one's hash, so that the table grows without reading it, and its number.
    numbers: HashTable<(u32, u32)>,
    hasher: RandomState,
}

impl Combinations {
    /// About what one takes besides its own ordinals.
    pub const BYTES_EACH: usize = 32;

    /// The ordinal of each of `combinations` that has one.
    pub fn get(&self, combinations: &[&[u32]]) -> Vec<Option<u32>> {
        map(combinations, |&wanted| {
            let hash = self.hash(wanted);
            let entry = |number: u32| &self.entries[number as usize * (wanted.len() + 1)..];
            let is_it =
                |it: &(u32, u32)| it.0 == hash && wanted.iter().eq(&entry(it.1)[..wanted.len()]);
            self.numbers.find(widened(hash), is_it).map(|it| entry(it.1)[wanted.len()])
        })
    }

    /// Two threads may add the same, which does no harm.
    pub fn insert(&mut self, combination: &[u32], ordinal: u32) {
        let (hash, number) = (self.hash(combination), self.numbers.len() as u32);
        self.entries.extend(combination.iter().chain([&ordinal]));
        self.numbers.insert_unique(widened(hash), (hash, number), |it| widened(it.0));
    }

    fn hash(&self, combination: &[u32]) -> u32 {
        self.hasher.hash_one(combination) as u32
    }
}

/// The table reads both ends of a hash.
fn widened(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
