//! The one loop that shares the chunks of some shards among threads.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use roaring::RoaringBitmap;

use super::aggregate::{MANY_GROUPS, Merge, Wanted};
use super::scan::{Chunk, KeyId, Keys, Plan, Scan, Shard};
use crate::tags::TagView;
use crate::{Control, Index, Reservation, Result, Stats, parallel, sort};

/// Small shards are opened together until they have this many rows, so that every thread has work.
const ROWS_PER_WAVE: u64 = 1 << 24;

/// Threads stop to pass on their output once they hold this much.
const MAX_PENDING_BYTES: usize = 4 << 20;

/// What a worker or its output holds, which the memory budget must allow.
pub(crate) trait HeapSize {
    fn heap_bytes(&self) -> usize;
}

impl HeapSize for () {
    fn heap_bytes(&self) -> usize {
        0
    }
}

impl<T: Copy> HeapSize for Vec<T> {
    fn heap_bytes(&self) -> usize {
        self.capacity() * size_of::<T>()
    }
}

/// Gives the only users of a shard who count, or `None` if all do.
pub(crate) type Admit<'a> = &'a (dyn Fn(usize) -> Result<Option<RoaringBitmap>> + Sync);

/// A scan, and the user numbers of one of its chunks.
type ChunkTask<'a> = (&'a Scan<'a>, Range<usize>);

pub(crate) struct Executor<'a> {
    pub index: &'a Index,
    pub shards: Range<usize>,
    pub control: &'a Control,
    /// Needed only by plans that have tags for keys.
    pub tags: Option<&'a TagView<'a>>,
    pub admit: Admit<'a>,
    pub wanted: Option<&'a Wanted<'a>>,
    /// For workers and what they find. It is held until the executor is dropped.
    pub memory: Reservation,
    /// For each shard, what its latest scan read.
    read: Mutex<BTreeMap<usize, Stats>>,
}

/// What a thread keeps from task to task, and how many bytes have been reserved for it.
pub(crate) struct Workers<W>(Vec<(W, usize)>);

impl<W> Workers<W> {
    pub fn new(worker: impl Fn() -> W) -> Workers<W> {
        Workers((0..rayon::current_num_threads()).map(|_| (worker(), 0)).collect())
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut W> {
        self.0.iter_mut().map(|(worker, _)| worker)
    }

    pub fn into_vec(self) -> Vec<W> {
        self.0.into_iter().map(|(worker, _)| worker).collect()
    }

    pub fn merged(self) -> W
    where
        W: Merge,
    {
        let mut workers = self.into_vec().into_iter();
        let mut first = workers.next().expect("a pool has a thread");
        workers.for_each(|other| first.merge(other));
        first
    }
}

impl<'a> Executor<'a> {
    /// For all the users of some shards.
    pub fn new(index: &'a Index, shards: Range<usize>, control: &'a Control) -> Executor<'a> {
        parallel::keep_freed_memory();
        let (memory, read) = (control.reservation(), Mutex::default());
        Executor {
            index,
            shards,
            control,
            tags: None,
            wanted: None,
            admit: &|_| Ok(None),
            memory,
            read,
        }
    }

    pub fn admitting(self, admit: Admit<'a>) -> Executor<'a> {
        Executor { admit, ..self }
    }

    /// The same, for a scan whose memory is given back sooner.
    pub fn apart(&self) -> Executor<'a> {
        let (memory, read) = (self.control.reservation(), Mutex::default());
        Executor { shards: self.shards.clone(), memory, read, ..*self }
    }

    /// Whether no shard is left to anyone else, so that the largest groups here are the largest.
    pub fn is_whole(&self) -> bool {
        self.shards.len() == self.index.shards()
    }

    pub fn keys<'k>(&'k self, plan: &'k Plan) -> Keys<'k> {
        let shards = &self.index.manifest().shards[self.shards.clone()];
        Keys::new(self.index, shards.iter().flat_map(|shard| &shard.segments), plan, self.control)
    }

    /// How many values a key's column has in the largest segment that a plan reads. It is 0 for a key
    /// that is no column of events.
    pub fn distinct_values(&self, plan: &Plan, key: KeyId) -> Result<u32> {
        let shards = self.index.manifest().shards[self.shards.clone()].iter();
        let in_span =
            shards.flat_map(|it| &it.segments).filter(|it| plan.span.meets(it.first, it.last));
        let (Some(largest), Some(column)) = (in_span.max_by_key(|it| it.rows), plan.column_of(key))
        else {
            return Ok(0);
        };
        Ok(self.index.segment(largest)?.column(column)?.map_or(0, |it| it.keys.len()))
    }

    /// Shows every chunk to one of the `workers`, and passes what they return to `emit` with its
    /// shard, in order of shard and user.
    pub fn scan<W: HeapSize + Send, T: HeapSize + Default + Send>(
        &self,
        (plan, keys): (&Plan, &Keys<'_>),
        workers: &mut Workers<W>,
        visit: impl Fn(&mut W, &Chunk<'_>) -> Result<T> + Sync,
        emit: impl FnMut(usize, T) -> Result<()>,
    ) -> Result<()> {
        self.scan_some(self.admit, (plan, keys), workers, visit, emit)
    }

    /// [`Executor::scan`], for work that keeps nothing from one chunk to the next.
    pub fn map_chunks<T: HeapSize + Default + Send>(
        &self,
        plan: &Plan,
        visit: impl Fn(&Chunk<'_>) -> Result<T> + Sync,
        emit: impl FnMut(usize, T) -> Result<()>,
    ) -> Result<()> {
        let (keys, mut workers) = (self.keys(plan), Workers::new(|| ()));
        self.scan((plan, &keys), &mut workers, |(), chunk| visit(chunk), emit)
    }

    /// [`Executor::scan`], of other users than its own.
    pub fn scan_some<W: HeapSize + Send, T: HeapSize + Default + Send>(
        &self,
        admit: Admit<'_>,
        (plan, keys): (&Plan, &Keys<'_>),
        workers: &mut Workers<W>,
        visit: impl Fn(&mut W, &Chunk<'_>) -> Result<T> + Sync,
        emit: impl FnMut(usize, T) -> Result<()>,
    ) -> Result<()> {
        self.scan_then(admit, (plan, keys), workers, (visit, |_, output| Ok(output)), emit)
    }

    /// The same, but each thread goes on with its output and shard once it has let go of the chunk.
    pub fn scan_then<W: HeapSize + Send, T: Default, U: HeapSize + Send>(
        &self,
        admit: Admit<'_>,
        (plan, keys): (&Plan, &Keys<'_>),
        workers: &mut Workers<W>,
        (visit, then): (
            impl Fn(&mut W, &Chunk<'_>) -> Result<T> + Sync,
            impl Fn(usize, T) -> Result<U> + Sync,
        ),
        mut emit: impl FnMut(usize, U) -> Result<()>,
    ) -> Result<()> {
        self.for_each_wave(admit, (plan, keys), &mut |chunks| {
            let work = |worker: &mut W, (scan, users): &ChunkTask<'_>| {
                let mut output = T::default();
                scan.with_chunk(users, &mut |chunk| visit(worker, chunk).map(|it| output = it))?;
                then(scan.shard.number, output)
            };
            self.share(workers, chunks, work, |(scan, _), output| emit(scan.shard.number, output))
        })
    }

    /// Opens a few shards at a time, and lends the list of their chunks.
    fn for_each_wave(
        &self,
        admit: Admit<'_>,
        (plan, keys): (&Plan, &Keys<'_>),
        visit: &mut dyn FnMut(&[ChunkTask<'_>]) -> Result<()>,
    ) -> Result<()> {
        for wave in self.waves() {
            let readers = plan.open_ahead(self.index, wave.clone())?;
            let shards = self.open(wave, admit, plan)?;
            let scans = readers.run(|| {
                parallel::try_map(&shards, |(it, only)| Scan::new(it, plan, keys, only.as_ref()))
            })?;
            Scan::announce(&scans);
            let chunks =
                scans.iter().flat_map(|it| it.user_ranges().into_iter().map(move |r| (it, r)));
            visit(&Vec::from_iter(chunks))?;
            shards.iter().for_each(|(shard, _)| self.note(shard));
        }
        Ok(())
    }

    /// Gives each task to whichever worker is free, and passes on the outputs in the tasks' order.
    ///
    /// The caller's thread is one of the workers, so a short query never waits for another to wake.
    pub fn share<W: HeapSize + Send, Task: Sync, T: HeapSize + Send>(
        &self,
        workers: &mut Workers<W>,
        mut tasks: &[Task],
        work: impl Fn(&mut W, &Task) -> Result<T> + Sync,
        mut emit: impl FnMut(&Task, T) -> Result<()>,
    ) -> Result<()> {
        let work = |(worker, reserved): &mut (W, usize), task| {
            self.control.check()?;
            let output = work(worker, task)?;
            let more = worker.heap_bytes().saturating_sub(*reserved);
            if more > 0 {
                self.memory.grow(more as u64, MANY_GROUPS)?;
                *reserved += more;
            }
            Ok(output)
        };
        while !tasks.is_empty() {
            let (next, pending) = (AtomicUsize::new(0), AtomicUsize::new(0));
            let drain = |worker: &mut _| {
                let mut done = Vec::new();
                while pending.load(Relaxed) < MAX_PENDING_BYTES {
                    let taken = next.fetch_add(1, Relaxed);
                    let Some(task) = tasks.get(taken) else { break };
                    let output: Result<T> = work(worker, task);
                    match output.as_ref().map_or(MAX_PENDING_BYTES, T::heap_bytes) {
                        0 => {}
                        bytes => _ = pending.fetch_add(bytes, Relaxed),
                    }
                    done.push((taken, output));
                }
                done
            };
            let done = parallel::map_from_here(workers.0.iter_mut().take(tasks.len()), drain);
            let mut done = Vec::from_iter(done.into_iter().flatten());
            sort::by_key(&mut done, |&(taken, _)| taken);
            let finished;
            (finished, tasks) = tasks.split_at(done.len());
            finished.iter().zip(done).try_for_each(|(task, (_, output))| emit(task, output?))?;
        }
        Ok(())
    }

    /// What the scans so far have read.
    pub fn stats(&self) -> Stats {
        let read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        let mut all = Stats::default();
        read.values().for_each(|&shard| all.merge(shard));
        all
    }

    fn waves(&self) -> Vec<Range<usize>> {
        let (mut waves, mut rows) = (Vec::<Range<usize>>::new(), ROWS_PER_WAVE);
        for number in self.shards.clone() {
            match waves.last_mut().filter(|_| rows < ROWS_PER_WAVE) {
                Some(wave) => wave.end += 1,
                None => {
                    waves.push(number..number + 1);
                    rows = 0;
                }
            }
            // A segment holds a file open, however few its rows are.
            let segments = self.index.manifest().shards[number].segments.iter();
            rows += segments.map(|it| u64::from(it.rows).max(ROWS_PER_WAVE >> 8)).sum::<u64>();
        }
        waves
    }

    /// Opens those of some shards in which anyone counts.
    fn open(
        &self,
        shards: Range<usize>,
        admit: Admit<'_>,
        plan: &Plan,
    ) -> Result<Vec<(Shard<'a>, Option<RoaringBitmap>)>> {
        let open = |number: usize| {
            self.control.check()?;
            let only = admit(number)?;
            if only.as_ref().is_some_and(RoaringBitmap::is_empty) {
                return Ok(None);
            }
            let shard =
                Shard::open(self.index, number, plan.history())?.with_tags(self.tags, plan)?;
            Ok(Some((shard, only)))
        };
        Ok(parallel::try_map(shards, open)?.into_iter().flatten().collect())
    }

    fn note(&self, shard: &Shard<'_>) {
        let opened = shard.segments().count();
        let skipped = self.index.manifest().shards[shard.number].segments.len() - opened;
        let stats = Stats {
            elapsed_ms: 0.0,
            segments_read: opened as u64,
            segments_skipped: skipped as u64,
            bytes_read_since_open: shard.segments().map(|it| it.file.bytes_checked()).sum(),
        };
        self.read.lock().unwrap_or_else(PoisonError::into_inner).insert(shard.number, stats);
    }
}
