//! Keeps the most recently used files open.

use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use crate::Result;

/// Linux allows a process about 65,000 mappings, and it may have several indexes open.
const MAX_FILES: usize = 4096;
const MAX_HEAP_BYTES: u64 = 1 << 30;

pub(super) struct Cache<T>(Mutex<State<T>>);

struct State<T> {
    slots: HashMap<String, Slot<T>>,
    heap_bytes: u64,
    clock: u64,
}

struct Slot<T> {
    value: T,
    heap_bytes: u64,
    used: u64,
}

impl<T: Clone> Cache<T> {
    pub fn new() -> Cache<T> {
        Cache(Mutex::new(State { slots: HashMap::default(), heap_bytes: 0, clock: 0 }))
    }

    /// The value kept under `name`, or else the one that `open` makes, which takes `heap_bytes`.
    pub fn get(&self, name: &str, heap_bytes: u64, open: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some(value) = self.state().touch(name) {
            return Ok(value);
        }
        // Opened without the lock, so that a slow file holds up only the threads that need it.
        let value = open()?;
        let mut state = self.state();
        Ok(state.touch(name).unwrap_or_else(|| {
            state.insert(name, value.clone(), heap_bytes);
            value
        }))
    }

    fn state(&self) -> MutexGuard<'_, State<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Clone> State<T> {
    fn touch(&mut self, name: &str) -> Option<T> {
        self.clock += 1;
        let slot = self.slots.get_mut(name)?;
        slot.used = self.clock;
        Some(slot.value.clone())
    }

    fn insert(&mut self, name: &str, value: T, heap_bytes: u64) {
        self.heap_bytes += heap_bytes;
        while self.slots.len() >= MAX_FILES || self.heap_bytes > MAX_HEAP_BYTES {
            let oldest = self.slots.iter().min_by_key(|(_, slot)| slot.used);
            let Some(name) = oldest.map(|(name, _)| name.clone()) else { break };
            self.heap_bytes -= self.slots.remove(&name).map_or(0, |slot| slot.heap_bytes);
        }
        self.slots.insert(name.to_owned(), Slot { value, heap_bytes, used: self.clock });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the name had to be opened.
    fn misses(cache: &Cache<()>, name: usize, heap_bytes: u64) -> bool {
        let mut missed = false;
        let open = || {
            missed = true;
            Ok(())
        };
        cache.get(&name.to_string(), heap_bytes, open).unwrap();
        missed
    }

    #[test]
    fn the_file_unused_for_longest_is_closed_first() {
        for (room, heap_bytes) in [(MAX_FILES, 0), (4, MAX_HEAP_BYTES / 4)] {
            let cache = Cache::new();
            assert!((0..room).all(|name| misses(&cache, name, heap_bytes)));
            assert!(!misses(&cache, 0, heap_bytes));
            assert!(misses(&cache, room, heap_bytes));
            assert!(!misses(&cache, 0, heap_bytes));
            assert!(misses(&cache, 1, heap_bytes));
        }
    }
}
