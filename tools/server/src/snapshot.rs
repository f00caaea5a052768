//! Following an index from commit to commit.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use stepdex::{Error, Index};

use crate::Backend;
use crate::failure::Result;
use crate::limits::MAX_TRIES;

/// The newest snapshot that has been seen. A request keeps the one that it started with.
pub struct Snapshots {
    pub backend: Box<dyn Backend>,
    refresh: Duration,
    /// The snapshot, and a time at which it was the newest.
    newest: Mutex<(Index, Instant)>,
}

impl Snapshots {
    pub fn open(backend: Box<dyn Backend>, refresh: Duration) -> stepdex::Result<Snapshots> {
        let now = Instant::now();
        Ok(Snapshots { newest: Mutex::new((backend.open()?, now)), backend, refresh })
    }

    /// Runs `read` on the newest snapshot, and again if a compaction takes files from under it.
    pub fn read<T>(&self, mut read: impl FnMut(&Index) -> Result<T>) -> Result<T> {
        let conflict = Error::Conflict(String::new()).code();
        let mut outcome = self.no_older_than(self.refresh).and_then(|index| read(&index));
        for _ in 1..MAX_TRIES {
            if outcome.as_ref().is_err_and(|failure| failure.code == conflict) {
                outcome = self.no_older_than(Duration::ZERO).and_then(|index| read(&index));
            }
        }
        outcome
    }

    fn no_older_than(&self, age: Duration) -> Result<Index> {
        let asked = Instant::now();
        // Held while opening, so that requests that come together share one look at the store.
        let mut newest = self.newest.lock().unwrap_or_else(PoisonError::into_inner);
        let (index, seen) = &mut *newest;
        if *seen + age <= asked {
            let (now, opened) = (Instant::now(), self.backend.open()?);
            *seen = now;
            // The old one has its files open and their checksums checked.
            if !opened.is_same_snapshot(index) {
                *index = opened;
            }
        }
        Ok(index.clone())
    }
}
