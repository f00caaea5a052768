//! Takes rows in any order and makes segments of them, within a budget of memory.
//!
//! Each full buffer becomes sorted runs on another thread, while the next one fills. At the end,
//! each shard's new users get their numbers, and each slice's runs are merged into a segment.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, PoisonError};

use rayon::ThreadPool;

use super::buffer::Buffer;
use super::merge::{NewSegment, Progress};
use super::partitions::Partitions;
use super::run::{Run, RunWriter};
use super::slices::Slicer;
use crate::draft::Draft;
use crate::draft::ids::Embed;
use crate::draft::options::{WriteStage, thread_pool};
use crate::draft::rows::{Rows, row_chunks};
use crate::time::Calendar;
use crate::{Duration, Result, parallel, sort};

/// A buffer may cost this share of the memory. Two are alive at once, beside the scratch.
const BUFFERS_IN_MEMORY: u64 = 5;

/// More threads would find little to do in one buffer.
const MAX_BACKGROUND_THREADS: usize = 4;

/// What became of a buffer on the background thread.
type Outcome = std::thread::Result<Result<Vec<Run>>>;

pub(super) struct Pipeline {
    writer: Arc<RunWriter>,
    calendar: Calendar,
    buffer: Buffer,
    /// It is not the write's own pool, whose threads may all be waiting for the runs.
    background: Option<ThreadPool>,
    /// The lock is never taken. It keeps a `Writer` `Sync`, which a receiver is not.
    in_flight: Option<Mutex<Receiver<Outcome>>>,
    /// In the order of the input.
    runs: Vec<Run>,
    rows_taken: u64,
}

impl Pipeline {
    /// Makes segments that fit between the draft's, or are patches. See [`Partitions::new`].
    ///
    /// Nothing else may give users numbers until it has finished.
    pub fn new(draft: &Draft, min_gap: Duration) -> Result<Pipeline> {
        parallel::keep_freed_memory();
        let shards = &draft.manifest.shards;
        let writer = RunWriter {
            scratch: draft.scratch(draft.options.memory / 8 * 3),
            partitions: Partitions::new(shards, min_gap),
            files: draft.files(),
            id_runs: shards.iter().map(|shard| shard.id_runs.clone()).collect(),
        };
        Ok(Pipeline {
            writer: Arc::new(writer),
            calendar: Calendar::new(draft.manifest.schema.tz.parse()?),
            buffer: Buffer::default(),
            background: None,
            in_flight: None,
            runs: Vec::new(),
            rows_taken: 0,
        })
    }

    pub fn rows_taken(&self) -> u64 {
        self.rows_taken
    }

    pub fn push(&mut self, draft: &Draft, rows: &Rows) -> Result<()> {
        for chunk in row_chunks(0..rows.len(), draft.options.memory) {
            draft.check_cancel()?;
            self.rows_taken += chunk.len() as u64;
            self.buffer.extend(rows, chunk);
            if self.buffer.exceeds((draft.options.memory - draft.reserved) / BUFFERS_IN_MEMORY) {
                self.flush()?;
            }
        }
        Ok(())
    }

    /// Starts making runs of the buffer, once those of the last are made.
    fn flush(&mut self) -> Result<()> {
        self.wait()?;
        let (buffer, writer) = (std::mem::take(&mut self.buffer), Arc::clone(&self.writer));
        // All the cores, since nothing else has a use for them once the input has ended.
        let threads = rayon::current_num_threads().min(MAX_BACKGROUND_THREADS);
        let pool = match &mut self.background {
            _ if threads == 1 => return writer.write(buffer).map(|runs| self.runs.extend(runs)),
            Some(pool) => pool,
            none => none.insert(thread_pool(threads)?),
        };
        let (sender, receiver) = channel();
        // Sending fails only if the write has been given up.
        pool.spawn(move || {
            _ = sender.send(catch_unwind(AssertUnwindSafe(|| writer.write(buffer))))
        });
        self.in_flight = Some(Mutex::new(receiver));
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        if let Some(receiver) = self.in_flight.take() {
            let receiver = receiver.into_inner().unwrap_or_else(PoisonError::into_inner);
            let outcome = receiver.recv().expect("the job always sends");
            self.runs.extend(outcome.unwrap_or_else(|panic| resume_unwind(panic))?);
        }
        Ok(())
    }

    /// Writes every row. `embed` applies if they make one segment.
    pub fn finish(mut self, draft: &mut Draft, embed: Embed) -> Result<()> {
        let mut progress = Progress { done: 0, total: self.rows_taken };
        draft.report(WriteStage::Writing, 0, progress.total);
        let buffer = Some(std::mem::take(&mut self.buffer)).filter(|buffer| !buffer.is_empty());
        let last = buffer.map(|buffer| self.writer.write(buffer));
        self.wait()?;
        self.runs.extend(last.transpose()?.into_iter().flatten());

        let RunWriter { scratch, partitions, .. } = &*self.writer;
        let shard_of = |run: &Run| partitions.get(run.partition).shard;
        sort::by_key(&mut self.runs, |run| run.partition);
        for (shard, mut runs) in group_by(self.runs, shard_of) {
            let mut new_ids = draft.number_new_users(scratch, shard, &mut runs)?;
            let (slicer, mut slices) =
                (Slicer { draft, scratch, calendar: &self.calendar }, Vec::new());
            for (partition, runs) in group_by(runs, |run| run.partition) {
                let late = partitions.get(partition).late;
                slices.extend(
                    slicer.slices(runs)?.into_iter().map(|it| (it.runs, late || it.overlaps)),
                );
            }
            // A segment holds the ids of its own users alone.
            let embed = Some(embed).filter(|_| slices.len() == 1);
            let brings_ids = !new_ids.is_empty();
            if embed.is_none() {
                draft.write_id_run(shard, std::mem::take(&mut new_ids))?;
            }
            for (runs, patch) in slices {
                let (new_ids, all_ids) =
                    (std::mem::take(&mut new_ids), embed == Some(Embed::AllIds));
                let segment = NewSegment { shard, patch, runs, new_ids, all_ids };
                draft.write_segment(scratch, segment, &mut progress)?;
            }
            if brings_ids {
                draft.merge_new_ids(shard)?;
            }
        }
        draft.summary.bytes_spilled += scratch.bytes_spilled();
        Ok(())
    }
}

/// Cuts `runs` wherever their `key` changes.
fn group_by<K: PartialEq>(runs: Vec<Run>, key: impl Fn(&Run) -> K) -> Vec<(K, Vec<Run>)> {
    let mut groups: Vec<(K, Vec<Run>)> = Vec::new();
    for run in runs {
        match groups.last_mut().filter(|group| group.0 == key(&run)) {
            Some((_, group)) => group.push(run),
            None => groups.push((key(&run), vec![run])),
        }
    }
    groups
}
