//! Builds, appends, deletes and compacts.
//!
//! Each change is a [`Draft`] of the next manifest. `dedupe` drops repeated rows, and the [`Linker`]
//! gives the others their owners. The `pipeline` fills a `buffer` with them, sorts each full one into
//! a `run`, and at the end has the runs `merge`d into segments. Nothing is visible before the commit.
//! A `staged` write takes the same steps in many processes.

mod batch;
mod buffer;
mod columns;
mod compact;
mod dedupe;
mod delete;
mod files;
mod merge;
mod partitions;
mod pipeline;
mod run;
mod slices;
pub mod staged;
mod times;
mod workers;

use std::sync::Arc;

pub use compact::compact;
pub use dedupe::DEFAULT_DEDUPE_WINDOW;
pub use delete::delete;

use crate::draft::Draft;
use crate::draft::ids::Embed;
use crate::draft::options::{Source, Summary, Threads, WriteOptions};
use crate::draft::rows::Rows;
use crate::draft::tombstones::{Count, Target};
use crate::format::manifest::SegmentEntry;
use crate::identity::write::{Linker, Spellings};
use crate::{Duration, Error, EventBatch, Link, Result, Storage, Zone};
use batch::OpenBatch;
use dedupe::Deduplicator;
use pipeline::Pipeline;

/// Late rows that fall in a gap this short between two segments go to the patch. Otherwise each gap
/// would get a tiny segment of its own.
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
    /// `None` once a failure has lost some of their rows.
    stages: Option<Stages>,
    batch: OpenBatch,
    spellings: Spellings,
    /// The index's segments, before any batch was replaced.
    segments: Vec<SegmentEntry>,
}

/// What rows go through, in order.
struct Stages {
    dedupe: Option<Deduplicator>,
    linker: Linker,
    pipeline: Pipeline,
}

impl Stages {
    fn push(&mut self, draft: &mut Draft, rows: Rows) -> Result<()> {
        if let Some(dedupe) = &mut self.dedupe {
            return dedupe.push(draft, &rows);
        }
        let certain = self.linker.push(draft, rows)?;
        self.pipeline.push(draft, &certain)
    }
}

impl Writer {
    /// Starts a new index, in storage that is empty or, with [`WriteOptions::overwrite`], has one.
    pub fn create(storage: Arc<dyn Storage>, options: WriteOptions) -> Result<Writer> {
        Writer::new(Draft::create(storage, options)?)
    }

    /// Starts a batch for an index that exists.
    ///
    /// The only stored events that it reads are those of a batch that it replaces, and those of
    /// users whose anonymous events its sign-ins may give to someone else. In an index with
    /// [event ids](Writer::deduplicate_by), it also reads those of the events near its own in time.
    pub fn append(storage: Arc<dyn Storage>, options: WriteOptions) -> Result<Writer> {
        Writer::new(Draft::change(storage, options)?)
    }

    fn new(mut draft: Draft) -> Result<Writer> {
        let (batch, threads) = (OpenBatch::new(&draft)?, Threads::new(&draft.options)?);
        let segments: Vec<_> = draft.manifest.segments().cloned().collect();
        threads.run(|| draft.delete_rows(&Target::Batch(batch.number), Count::Events))?;
        let linker = Linker::new(&mut draft, batch.number)?;
        let dedupe = Deduplicator::new(&draft, batch.number, segments.clone());
        let stages = Some(Stages { dedupe, linker, pipeline: Pipeline::new(&draft, MIN_GAP)? });
        Ok(Writer { threads, draft, stages, batch, spellings: Spellings::default(), segments })
    }

    /// Makes `property` the id of each event, for this write and every later one.
    ///
    /// An event is then dropped, and counted in [`Summary::duplicates`], if one that was kept before
    /// it has its id and a time within `window` of its own. An event with no id is always kept.
    /// `None` keeps the index's window, which at first is 7 days. The property cannot be changed.
    ///
    /// It must come before the first [`Writer::push`]. Events then wait in the spill file until the
    /// commit.
    pub fn deduplicate_by(&mut self, property: &str, window: Option<Duration>) -> Result<()> {
        let stages = self.stages.as_mut().ok_or_else(poisoned)?;
        if self.batch.events > 0 {
            return Err(Error::Query("name the event ids before pushing any events".into()));
        }
        self.draft.set_event_ids(property, window)?;
        stages.dedupe = Deduplicator::new(&self.draft, self.batch.number, self.segments.clone());
        Ok(())
    }

    /// The time zone of the index's days.
    pub fn zone(&self) -> Result<Zone> {
        self.draft.manifest.schema.tz.parse()
    }

    /// Adds events, in any order. Events of one user and instant keep the order of these calls.
    ///
    /// An event with a user and a device is a sign-in. One with only a device goes to the user who
    /// is linked to it, even if that link comes later, or else to the device itself.
    ///
    /// After an [`Error::Input`] none of `events` was taken, and the writer can go on. After any
    /// other error it cannot.
    pub fn push(&mut self, events: EventBatch) -> Result<()> {
        let accept = |draft: &mut Draft, events| self.batch.accept(draft, events);
        let rows = self.spellings.add_accepted(&mut self.draft, events, accept)?;
        self.feed(|draft, stages| stages.push(draft, rows))
    }

    /// Imports links from a table, in any order. Their devices then ignore sign-ins, and lose the
    /// links that earlier writes imported for them.
    ///
    /// Links outlive the batch that they came with. Errors are as for [`Writer::push`].
    pub fn push_links(&mut self, links: &[Link]) -> Result<()> {
        links.iter().try_for_each(Link::check)?;
        self.batch.has_links |= !links.is_empty();
        self.spellings.add_links(links);
        self.feed(|draft, stages| {
            let links = draft.drop_erased_links(links)?;
            stages.linker.import(draft, &links)
        })
    }

    fn feed(
        &mut self,
        work: impl FnOnce(&mut Draft, &mut Stages) -> Result<()> + Send,
    ) -> Result<()> {
        let mut stages = self.stages.take().ok_or_else(poisoned)?;
        self.threads.run(|| work(&mut self.draft, &mut stages))?;
        self.stages = Some(stages);
        Ok(())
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
        let mut warnings = Vec::new();
        let mut summary = self.commit_if(source, |found| {
            warnings = found;
            Ok::<(), Error>(())
        })?;
        summary.warnings.splice(..0, warnings);
        Ok(summary)
    }

    /// As [`Writer::commit_with`], but `review` first gets the warnings about the batch, which are
    /// then not in the summary. If it fails, nothing changes.
    ///
    /// There is a warning if the batch's columns are unlike those of recent batches, if it replaces
    /// one of over twice its size, or if it loses events that another batch dropped as duplicates. A
    /// batch that is skipped is not reviewed.
    pub fn commit_if<E: From<Error>>(
        self,
        source: Source,
        review: impl FnOnce(Vec<String>) -> Result<(), E>,
    ) -> Result<Summary, E> {
        let Writer { threads, mut draft, stages, batch, spellings, .. } = self;
        let mut stages = stages.ok_or_else(poisoned)?;
        let mut misspelt = threads.run(|| spellings.warnings(&draft))?;
        if batch.has_links && batch.events > 0 && misspelt.is_empty() {
            let twin = || stages.linker.preview(&mut draft, |draft| spellings.unlinked_twin(draft));
            misspelt.extend(threads.run(twin)?);
        }
        draft.summary.warnings.extend(misspelt);
        if let duplicate_of @ Some(_) = batch.close(&mut draft, &source)? {
            return Ok(draft.abandon(Summary { duplicate_of, ..Summary::default() })?);
        }
        let unique =
            threads.run(|| stages.dedupe.take().map(|it| it.resolve(&mut draft)).transpose())?;
        batch.check_size(&mut draft);
        review(std::mem::take(&mut draft.summary.warnings))?;
        let summary = threads.run(|| {
            if let Some(unique) = unique {
                unique.drain(&mut draft, |draft, rows| stages.push(draft, rows))?;
            }
            let Stages { linker, mut pipeline, .. } = stages;
            linker.settle(&mut draft, |draft, rows| pipeline.push(draft, rows))?;
            pipeline.finish(&mut draft, Embed::NewIds)?;
            draft.commit()
        });
        Ok(summary?)
    }
}

fn poisoned() -> Error {
    Error::Query("this writer lost events in an earlier failure; start another".to_owned())
}
