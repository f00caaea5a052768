//! What a caller can ask of a write, and what it reports back.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{fmt, io};

use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::{Deserialize, Serialize};

use crate::{Control, Definitions, Error, Result, Timestamp, Zone};

/// How to write. Each field names the calls that it applies to, unless it applies to all.
#[derive(Clone)]
#[non_exhaustive]
pub struct WriteOptions {
    /// The bytes of heap to stay within; 1 GiB by default. Storage that takes a file only whole, as
    /// S3 does, gets segments of at most half as much.
    pub memory: u64,
    /// Threads to use. By default the work runs on rayon's current pool.
    pub threads: Option<usize>,
    /// Create and compact: the number of shards. By default a new index has one, and a compaction
    /// keeps the number that there is.
    pub shards: Option<u32>,
    /// Create: the time zone of the index's days; UTC by default.
    pub tz: Option<Zone>,
    /// A segment ends at the first midnight after it has this many rows; 256 million by default.
    pub segment_rows: u32,
    /// Create: replace an index that is already there.
    pub overwrite: bool,
    /// Create and append: the batch's name. An earlier batch of that name is replaced.
    pub batch: Option<String>,
    /// Append: add the events even if an earlier batch has the same [`Source::fingerprint`].
    pub allow_duplicates: bool,
    /// Delete, define, and writing tags: count, and change nothing.
    pub dry_run: bool,
    /// Delete: give no warning of ids that the index does not have.
    pub missing_ok: bool,
    /// Delete, of users or devices: keep salted hashes of the ids, and of the devices that only
    /// those users used. Later writes drop their events, links and tags.
    pub remember: bool,
    /// Compact: rewrite only what holds deleted data, and merge nothing else.
    pub only_deleted: bool,
    /// Where to keep events that outgrow `memory`. By default the storage chooses.
    pub spill_directory: Option<PathBuf>,
    /// Called as the work advances.
    pub progress: Option<Arc<dyn Fn(WriteProgress) + Send + Sync>>,
    /// Once set, the write fails with [`Error::Cancelled`].
    pub cancel: Option<Arc<AtomicBool>>,
    /// Deriving and saving tags: the deadline and memory limit of the query. By default it has none.
    pub control: Control,
    /// Deriving and saving tags: definitions to use in place of the stored ones.
    pub definitions: Option<Definitions>,
}

impl Default for WriteOptions {
    fn default() -> WriteOptions {
        WriteOptions {
            memory: 1 << 30,
            threads: None,
            shards: None,
            tz: None,
            segment_rows: 256_000_000,
            overwrite: false,
            batch: None,
            allow_duplicates: false,
            dry_run: false,
            missing_ok: false,
            remember: false,
            only_deleted: false,
            spill_directory: None,
            progress: None,
            cancel: None,
            control: Control::new(),
            definitions: None,
        }
    }
}

impl fmt::Debug for WriteOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WriteOptions")
            .field("memory", &self.memory)
            .field("shards", &self.shards)
            .field("segment_rows", &self.segment_rows)
            .field("batch", &self.batch)
            .finish_non_exhaustive()
    }
}

/// How far a write has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WriteProgress {
    /// What is being done.
    pub stage: WriteStage,
    /// The events that have been through this stage.
    pub done: u64,
    /// The events that must go through it.
    pub total: u64,
}

/// A long part of a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WriteStage {
    /// Reading the segments that a compaction replaces.
    Reading,
    /// Sorting events and writing segments.
    Writing,
}

/// What is known of the input once all of it has been read.
///
/// An index keeps the names and settings of its first batch.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Source {
    /// The input's name for the user column.
    pub user_column: Option<String>,
    /// The input's name for the time column.
    pub time_column: Option<String>,
    /// The input's name for the event column, which queries may use in place of `event`.
    pub event_column: Option<String>,
    /// The options that the input was read with, so that an append can use the same. The library
    /// only stores them.
    pub settings: serde_json::Value,
    /// The settings by which batches are compared, if some of the others change no event.
    #[doc(hidden)]
    pub compared_settings: Option<serde_json::Value>,
    /// A digest of the input's content. An append that repeats an earlier one is skipped.
    pub fingerprint: Option<String>,
    /// The name of each file that has rows, and the fingerprint that it would have alone.
    #[doc(hidden)]
    pub files: Vec<(String, u128)>,
    /// Whether the input names its columns, as a header does, even those that have no values.
    #[doc(hidden)]
    pub has_header: bool,
    /// The index's properties that the settings drop or rename, so that they are not missed.
    #[doc(hidden)]
    pub left_out: Vec<String>,
    /// Warnings about the batch that only its reader can give.
    #[doc(hidden)]
    pub warnings: Vec<String>,
    /// For the user, the time and the event, whether the column was chosen for its usual name.
    #[doc(hidden)]
    pub by_usual_name: [bool; 3],
}

/// The events to delete.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Deletion {
    /// Every event, tag and link of the users with these ids, and the tags of the devices that only
    /// they used.
    Users(Vec<String>),
    /// The batch with this name or, if none has it, this number. Its sign-ins go with it.
    Batch(String),
    /// The events with `from <= time < before`. Links stay as they are.
    Range {
        /// The first instant to delete; by default the earliest.
        from: Option<Timestamp>,
        /// Events at this instant or later are kept. By default the range has no end.
        before: Option<Timestamp>,
    },
    /// Every event and tag of the devices with these ids. A device that has a link is an error,
    /// since its events are its users'.
    Devices(Vec<String>),
}

/// What a write did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The index's generation afterwards.
    pub generation: u64,
    /// The events in the index afterwards.
    pub events: u64,
    /// The segments in the index afterwards.
    pub segments: usize,
    /// The bytes in the index's live files afterwards.
    pub bytes: u64,
    /// Events added.
    pub events_added: u64,
    /// Events that went to patches, because segments already covered their times.
    pub events_late: u64,
    /// Events deleted, or replaced with their batch.
    pub events_deleted: u64,
    /// Earlier anonymous events that changed owner, because their devices' links changed.
    pub events_moved: u64,
    /// Ids that the index had not seen before.
    pub users_added: u64,
    /// Users who lost at least one event.
    pub users_affected: u64,
    /// Tags in the snapshot that was written.
    pub tags: usize,
    /// Users who have a tag in the snapshot that was written.
    pub users_tagged: u64,
    /// Users who lost their tags.
    pub users_untagged: u64,
    /// Events that were dropped from the input, because [an earlier one had their
    /// id](crate::Writer::deduplicate_by).
    #[serde(default)]
    pub duplicates: u64,
    /// Events, links and rows of tags that were dropped from the input, because their ids were
    /// erased with [`WriteOptions::remember`].
    #[serde(default)]
    pub rows_erased: u64,
    /// Ids of users and devices that a deletion added to those that the index remembers.
    #[serde(default)]
    pub ids_remembered: u64,
    /// Segments written.
    pub segments_written: usize,
    /// Bytes written to the index.
    pub bytes_written: u64,
    /// Bytes written to the spill file.
    pub bytes_spilled: u64,
    /// If the append was skipped, the name or number of the batch that it repeats.
    pub duplicate_of: Option<String>,
    /// What the caller should know, though the write succeeded.
    pub warnings: Vec<String>,
}

/// A pool of the write's own, or else the caller's.
pub(crate) struct Threads(Option<ThreadPool>);

impl Threads {
    pub fn new(options: &WriteOptions) -> Result<Threads> {
        options.threads.map(thread_pool).transpose().map(Threads)
    }

    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match &self.0 {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }
}

pub(crate) fn thread_pool(threads: usize) -> Result<ThreadPool> {
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|error| Error::io("threads", io::Error::other(error)))
}
