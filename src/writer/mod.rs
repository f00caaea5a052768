//! Everything that changes an index.
//!
//! Each change is a `draft` of the next manifest. Rows reach it through the `pipeline`, which keeps
//! them in a `buffer`, or in the `spill`, until each `segment` can be made. Nothing is visible
//! before the `commit`.

mod buffer;
mod commit;
mod compact;
mod delete;
mod draft;
mod ids;
mod lanes;
pub(crate) mod options;
mod pipeline;
mod rows;
mod segment;
mod sort;
mod spill;
pub(crate) mod tags;
mod threads;

use std::sync::Arc;

use foldhash::HashSet;

pub use compact::compact;
pub use delete::delete;

use crate::format::manifest::{BatchEntry, to_json};
use crate::limits::{MAX_COLUMNS, MAX_NAME_BYTES};
use crate::{Duration, Error, EventBatch, Field, Result, Storage};
use delete::{Count, Target};
use draft::Draft;
use ids::Embed;
use options::{Source, Summary, WriteOptions};
use pipeline::Pipeline;
use rows::Rows;
use threads::Threads;

/// Stragglers that fall in a shorter lull between two segments join the patch, rather than each
/// making a segment of its own.
const MIN_GAP: Duration = Duration::from_secs(600);

/// Adds one batch of events to an index.
///
/// Nothing changes before [`Writer::commit`], and dropping the writer leaves no trace. Writers take
/// no lock: of two that start from the same generation, the second to commit gets
/// [`Error::Conflict`].
///
/// ```
/// use std::sync::Arc;
/// use stepdex::{EventBatch, Field, Index, Memory, Timestamp, WriteOptions, Writer};
///
/// let storage = Arc::new(Memory::new());
/// let mut writer = Writer::create(storage.clone(), WriteOptions::default())?;
/// writer.push(
///     EventBatch::new([10, 20, 30].map(Timestamp::from_nanos).to_vec())
///         .with(Field::User, ["ann", "bo", "ann"].into_iter().collect())
///         .with(Field::Event, ["home", "home", "pay"].into_iter().collect()),
/// )?;
/// writer.commit()?;
/// assert_eq!(Index::open_storage(storage)?.inspect()?.users, 2);
/// # Ok::<(), stepdex::Error>(())
/// ```
pub struct Writer {
    threads: Threads,
    draft: Draft,
    /// `None` once a failure has lost some of its rows.
    pipeline: Option<Pipeline>,
    batch: u32,
    /// The batches that have live events, this one's predecessor included.
    earlier: Vec<BatchEntry>,
    properties: HashSet<String>,
    is_first: bool,
}

impl Writer {
    /// Starts a new index, in storage that is empty or, with [`WriteOptions::overwrite`], has one.
    pub fn create(storage: Arc<dyn Storage>, options: WriteOptions) -> Result<Writer> {
        Writer::new(Draft::create(storage, options)?)
    }

    /// Starts a batch for an index that exists. It reads no events, but those that it replaces.
    pub fn append(storage: Arc<dyn Storage>, options: WriteOptions) -> Result<Writer> {
        Writer::new(Draft::change(storage, options)?)
    }

    fn new(mut draft: Draft) -> Result<Writer> {
        let name = &draft.options.batch;
        if name.as_ref().is_some_and(|name| !(1..=MAX_NAME_BYTES).contains(&name.len())) {
            return Err(Error::Query(format!(
                "a batch's name must have 1 to {MAX_NAME_BYTES} bytes"
            )));
        }
        let manifest = &draft.manifest;
        let (live, batches) = (manifest.events_by_batch(), manifest.batches.iter());
        let earlier = batches.clone().filter(|b| live.contains_key(&b.number)).cloned().collect();
        let replaced = batches.clone().find(|batch| name.is_some() && batch.name == *name);
        let batch = replaced.map_or(manifest.next_batch, |batch| batch.number);
        let properties = manifest.schema.properties.iter().cloned().collect();
        let is_first = manifest.next_batch == 1;

        let threads = Threads::new(&draft.options)?;
        threads.run(|| draft.kill(&Target::Batch(batch), Count::Events))?;
        let pipeline = Some(Pipeline::new(&draft, MIN_GAP)?);
        Ok(Writer { threads, draft, pipeline, batch, earlier, properties, is_first })
    }

    /// Adds events, in any order. Events of one user and instant keep the order of these calls.
    ///
    /// After an [`Error::Input`] none of `events` was taken, and the writer can go on. After any
    /// other error it cannot.
    pub fn push(&mut self, events: EventBatch) -> Result<()> {
        let mut pipeline = self.pipeline.take().ok_or_else(spoiled)?;
        let rows = match self.accept(events, pipeline.rows_taken()) {
            Ok(rows) => rows,
            Err(error) => {
                self.pipeline = Some(pipeline);
                return Err(error);
            }
        };
        self.threads.run(|| pipeline.push(&self.draft, &rows))?;
        self.pipeline = Some(pipeline);
        Ok(())
    }

    fn accept(&mut self, events: EventBatch, before: u64) -> Result<Rows> {
        let new = |(field, _): &(Field, _)| match field {
            Field::Property(name) if !self.properties.contains(name) => Some(name.clone()),
            _ => None,
        };
        let new: Vec<String> = events.columns.iter().filter_map(new).collect();
        if let Some(name) = new.get(MAX_COLUMNS.saturating_sub(self.properties.len())) {
            return Err(Error::Input(format!(
                "{name:?} is one property more than the {MAX_COLUMNS} that an index holds; drop some"
            )));
        }
        let rows = Rows::new(events, self.batch, before)?;
        self.properties.extend(new.iter().cloned());
        self.draft.manifest.schema.properties.extend(new);
        Ok(rows)
    }

    /// Writes the events and makes them visible, all at once.
    pub fn commit(self) -> Result<Summary> {
        self.commit_with(Source::default())
    }

    /// As [`Writer::commit`], recording where the events came from.
    ///
    /// If a batch that still has events came from the same input, nothing is written, and
    /// [`Summary::duplicate_of`] names it. Input that is read with other settings may still replace
    /// its own batch.
    pub fn commit_with(self, source: Source) -> Result<Summary> {
        let Writer { threads, mut draft, pipeline, batch: number, earlier, is_first, .. } = self;
        let pipeline = pipeline.ok_or_else(spoiled)?;
        let batch = BatchEntry {
            number,
            name: draft.options.batch.clone(),
            fingerprint: source.fingerprint,
            settings: crc32fast::hash(&to_json(&source.settings)),
            events: pipeline.rows_taken(),
        };
        let repeats = |other: &&BatchEntry| {
            other.fingerprint.is_some()
                && other.fingerprint == batch.fingerprint
                && (other.number != number || other.settings == batch.settings)
        };
        if let Some(other) =
            earlier.iter().find(repeats).filter(|_| !draft.options.allow_duplicates)
        {
            return draft
                .abandon(Summary { duplicate_of: Some(other.label()), ..Summary::default() });
        }

        let manifest = &mut draft.manifest;
        if is_first {
            manifest.schema.user_column = source.user_column;
            manifest.schema.time_column = source.time_column;
            manifest.schema.event_column = source.event_column;
            manifest.settings = source.settings;
        }
        draft.summary.events_added = batch.events;
        match manifest.batches.binary_search_by_key(&number, |batch| batch.number) {
            Ok(position) => manifest.batches[position] = batch,
            Err(_) => {
                let used_up = || Error::Input("the index has had 2^32 batches; build anew".into());
                manifest.next_batch = number.checked_add(1).ok_or_else(used_up)?;
                manifest.batches.push(batch);
            }
        }
        threads.run(|| {
            pipeline.finish(&mut draft, Embed::NewIds)?;
            draft.commit()
        })
    }
}

fn spoiled() -> Error {
    Error::Query("this writer lost events in an earlier failure; start another".to_owned())
}
