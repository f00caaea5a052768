//! What changes for an index whose files are fetched as they are read.
//!
//! For a local index, each of these is the plain thing and costs nothing more.

use std::io;
use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::Index;
use crate::format::manifest::SegmentEntry;
use crate::format::{Caller, Rehearsal};
use crate::{Control, Error, Result, parallel};

/// As many as the store has requests under way.
const MAX_READERS: usize = 32;

/// True times can lead a query to others, which a rehearsal without them did not ask for.
const MAX_REHEARSALS: usize = 3;

/// Threads for work that mostly waits for the store, so that the waits overlap.
pub(crate) struct Readers(Option<ThreadPool>);

impl Readers {
    /// Runs `work`, whose parallel iterators then use these threads.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match &self.0 {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }
}

impl Index {
    /// Whether a read may have to wait for a store. A host that serves several callers should give
    /// such work threads of its own.
    #[doc(hidden)]
    pub fn is_remote(&self) -> bool {
        self.files.are_remote()
    }

    /// The same snapshot, for one call: `control` ends its waits for the store.
    pub(crate) fn under(&self, control: &Control) -> Index {
        self.for_caller(Caller { control: control.clone(), ..self.files.caller.clone() })
    }

    fn for_caller(&self, caller: Caller) -> Index {
        match self.is_remote() {
            true => Index { files: Arc::new(self.files.under(caller)), ..self.clone() },
            false => self.clone(),
        }
    }

    /// The result of `work`, which reads some `segments` and has no other effect. It is run as a
    /// [`Rehearsal`] first, unless the cache might then have to fetch everything twice.
    pub(crate) fn rehearsed<'a, T>(
        &self,
        segments: impl FnOnce() -> Vec<&'a SegmentEntry>,
        work: &mut dyn FnMut(&Index) -> Result<T>,
    ) -> Result<T> {
        let store = self.files.sparse().filter(|_| self.files.may_wait());
        let bytes = || segments().iter().map(|it| it.file.len).fold(0, u64::saturating_add);
        let fits = store.is_some_and(|store| bytes() <= store.capacity());
        for _ in 0..if fits { MAX_REHEARSALS } else { 0 } {
            let rehearsal = Arc::new(Rehearsal::default());
            let caller = Caller { rehearsal: Some(rehearsal.clone()), ..self.files.caller.clone() };
            let result = work(&self.for_caller(caller));
            if rehearsal.is_exact() || matches!(result, Err(Error::Io { .. })) {
                return result;
            }
            self.files.caller.control.check()?;
            rehearsal.prefetch();
        }
        work(self)
    }

    /// Whether all that this caller has read so far was the files' true bytes.
    pub(super) fn is_exact(&self) -> bool {
        self.files.caller.rehearsal.as_ref().is_none_or(|it| it.is_exact())
    }

    /// Opens some segments all at once if they are remote, and gives threads to read a few `places`
    /// in each.
    pub(crate) fn open_ahead<'a>(
        &self,
        entries: impl Iterator<Item = &'a SegmentEntry>,
        places: usize,
    ) -> Result<Readers> {
        if !self.files.may_wait() {
            return Ok(Readers(None));
        }
        let entries = Vec::from_iter(entries);
        let count = MAX_READERS.min(entries.len() * places.max(1));
        let pool = (count > 1).then(|| ThreadPoolBuilder::new().num_threads(count).build());
        let failed = |error| Error::io("starting threads", io::Error::other(error));
        let readers = Readers(pool.transpose().map_err(failed)?);
        let open = |entry: &SegmentEntry| self.files.live(entry).map(drop);
        readers.run(|| parallel::try_map(entries, open))?;
        Ok(readers)
    }

    /// `read` of each item, in order. If it may wait for a store, the items are read in parallel.
    pub(crate) fn read_each<I: Sync, T: Send>(
        &self,
        items: &[I],
        read: impl Fn(&I) -> Result<T> + Send + Sync,
    ) -> Result<Vec<T>> {
        match self.files.may_wait() {
            true => parallel::try_map(items, read),
            false => items.iter().map(read).collect(),
        }
    }
}
