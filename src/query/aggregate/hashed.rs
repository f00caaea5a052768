//! A hash table from small keys to their numbers.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;

use crate::kernels::{LOOKAHEAD, map, prefetch};
use crate::query::executor::HeapSize;

/// Marks a place that has no key. It is not 0, since zeroed pages that are read before they are
/// written fault twice, and the second fault interrupts every thread.
pub(super) const VACANT: u32 = u32::MAX;

/// The keys that a new table starts with are put in this many at a time.
const KNOWN_AT_ONCE: usize = 1 << 16;

/// It has linear probing, and unlike the standard one can be asked for a slot in advance.
#[derive(Default)]
pub(super) struct Hashed<K> {
    /// A power of two of them.
    slots: Vec<(K, u32)>,
    hasher: RandomState,
}

impl<K: Copy + Default + Eq + Hash> Hashed<K> {
    /// With the `known` keys numbered from 0, and room for `more`.
    pub fn new(mut known: impl ExactSizeIterator<Item = K>, more: usize) -> Hashed<K> {
        let len = ((known.len() + more) * 4 / 3 + 1).next_power_of_two();
        let (slots, mut numbers) = (vec![(K::default(), VACANT); len], 0..);
        let mut table = Hashed { slots, hasher: RandomState::default() };
        while known.len() > 0 {
            let some = Vec::from_iter(known.by_ref().take(KNOWN_AT_ONCE));
            table.number(some.iter().copied(), |_| numbers.next().unwrap_or(VACANT));
        }
        table
    }

    /// Whether there is room for so many keys, with probes still short.
    pub fn holds(&self, keys: usize) -> bool {
        !self.slots.is_empty() && keys * 4 <= self.slots.len() * 3
    }

    /// The number of each key, for all of which there must be room. `add` gives that of a new one.
    pub fn number(
        &mut self,
        keys: impl ExactSizeIterator<Item = K> + Clone,
        mut add: impl FnMut(K) -> u32,
    ) -> Vec<u32> {
        let (slots, hasher) = (&mut self.slots[..], &self.hasher);
        let last = slots.len() - 1;
        let homes = map(keys.clone(), |key| hasher.hash_one(key) as usize & last);
        map(keys.enumerate(), |(position, key)| {
            homes.get(position + LOOKAHEAD).inspect(|&&home| prefetch(slots, home));
            let mut place = homes[position];
            loop {
                match slots[place] {
                    (_, VACANT) => slots[place] = (key, add(key)),
                    (found, number) if found == key => return number,
                    _ => place = (place + 1) & last,
                }
            }
        })
    }
}

impl<K: Copy> HeapSize for Hashed<K> {
    fn heap_bytes(&self) -> usize {
        self.slots.heap_bytes()
    }
}
