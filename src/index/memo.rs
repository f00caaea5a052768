//! Facts about one snapshot that earlier queries have found.

use std::any::Any;
use std::hash::{BuildHasher, Hash, RandomState};
use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

use lru::LruCache;

use crate::Result;

/// A dashboard asks about far fewer facts than this.
const MAX_FACTS: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

/// A question is kept as its keyed hash, since its expression may be a megabyte long.
pub(crate) struct Memo {
    hasher: RandomState,
    facts: Mutex<LruCache<u64, Box<dyn Any + Send>>>,
}

impl Default for Memo {
    fn default() -> Memo {
        Memo { hasher: RandomState::new(), facts: Mutex::new(LruCache::sparse(MAX_FACTS)) }
    }
}

impl Memo {
    /// The answer that `question` had before, or else the one that `find` gives, which is kept if it
    /// then `is_exact`.
    pub fn get<T: Any + Clone + Send>(
        &self,
        question: impl Hash,
        find: impl FnOnce() -> Result<T>,
        is_exact: impl FnOnce() -> bool,
    ) -> Result<T> {
        let facts = || self.facts.lock().unwrap_or_else(PoisonError::into_inner);
        let key = self.hasher.hash_one(question);
        if let Some(known) = facts().get(&key).and_then(|fact| fact.downcast_ref::<T>()) {
            return Ok(known.clone());
        }
        let found = find()?;
        if is_exact() {
            facts().put(key, Box::new(found.clone()));
        }
        Ok(found)
    }
}

#[test]
fn a_fact_from_made_up_times_is_not_kept() {
    let memo = Memo::default();
    let ask = |found: u8, is_exact| memo.get("question", || Ok(found), || is_exact).unwrap();
    assert_eq!([ask(1, false), ask(2, true), ask(3, true)], [1, 2, 2]);
}
