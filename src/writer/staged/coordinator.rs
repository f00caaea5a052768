//! Plans a write, and commits what its tasks have made.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::quality::RandomState;
use serde_json::json;

use super::message::{ReceivedMessage, bad_message};
use super::plan::{Job, Plan};
use super::receipt::{Outcome, Reading, Receipt};
use super::tags::{commit_tags, date_of};
use crate::draft::{Draft, empty_shards};
use crate::format::manifest::{Manifest, ShardEntry};
use crate::format::snapshot::TableEntry;
use crate::identity::write::Spellings;
use crate::sealed::seal;
use crate::writer::batch::OpenBatch;
use crate::writer::dedupe::resolve::Resolution;
use crate::{Duration, Moment, Result, Source, Storage, Summary, WriteOptions};

/// What must be known of events before they are read.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Events {
    /// Their names and settings. The fingerprint comes from the intakes.
    pub source: Source,
    /// Whether they may have devices, or come with links. That takes a stage or two more.
    pub devices: bool,
    /// As for [`Writer::deduplicate_by`](crate::Writer::deduplicate_by). An index with event ids
    /// takes two or three stages more.
    pub event_ids: Option<(String, Option<Duration>)>,
}

/// The one process that changes the index. Until its commit, nothing is visible.
///
/// If it is dropped, the files that its tasks made stay until the index's next commit.
pub struct Coordinator {
    id: u64,
    job: Job,
    plan: Vec<u8>,
    draft: Draft,
    /// `None` unless the job adds events.
    batch: Option<(OpenBatch, Source)>,
}

impl Coordinator {
    /// Plans what [`Writer::create`](crate::Writer::create) does.
    pub fn create(
        storage: Arc<dyn Storage>,
        options: WriteOptions,
        events: Events,
    ) -> Result<Self> {
        Coordinator::of_events(Draft::create(storage, options)?, events)
    }

    /// Plans what [`Writer::append`](crate::Writer::append) does.
    pub fn append(
        storage: Arc<dyn Storage>,
        options: WriteOptions,
        events: Events,
    ) -> Result<Self> {
        Coordinator::of_events(Draft::change(storage, options)?, events)
    }

    /// Plans what a [`TagWriter`](crate::TagWriter) does.
    pub fn tags(
        storage: Arc<dyn Storage>,
        theme: &str,
        date: Moment,
        options: WriteOptions,
    ) -> Result<Self> {
        let draft = Draft::change(storage, options)?;
        let job = Job::Tags { theme: theme.to_owned(), date: date_of(&draft, date)? };
        Ok(Coordinator::new(draft, job, None))
    }

    /// Plans what [`compact`](crate::compact) does. It has no intakes.
    pub fn compact(storage: Arc<dyn Storage>, options: WriteOptions) -> Result<Self> {
        let mut draft = Draft::compaction(storage, options)?;
        let shards = &mut draft.manifest.shards;
        let job = match draft.options.shards.filter(|&count| count as usize != shards.len()) {
            Some(count) => Job::Reshard { old: std::mem::replace(shards, empty_shards(count)?) },
            None => draft.mark_pending().map(|()| Job::Compact)?,
        };
        Ok(Coordinator::new(draft, job, None))
    }

    fn of_events(mut draft: Draft, events: Events) -> Result<Self> {
        let Events { source, devices, event_ids } = events;
        if let Some((property, window)) = event_ids {
            draft.set_event_ids(&property, window)?;
        }
        draft.describe(&source);
        let (batch, manifest) = (OpenBatch::new(&draft)?, &draft.manifest);
        let links =
            devices || manifest.link_runs().any(|run| run.batches.contains_key(&batch.number));
        let (has_ids, has_stored) =
            (manifest.event_ids.is_some(), manifest.segments().next().is_some());
        Ok(Coordinator::new(
            draft,
            Job::Events { has_ids, has_stored, links },
            Some((batch, source)),
        ))
    }

    fn new(draft: Draft, job: Job, open_batch: Option<(OpenBatch, Source)>) -> Self {
        let id = RandomState::default().hash_one(std::time::SystemTime::now());
        let WriteOptions { batch, memory, segment_rows, only_deleted, .. } = draft.options.clone();
        let manifest = Manifest { retired: Vec::new(), ..draft.manifest.clone() };
        let plan = seal(&Plan {
            id,
            job: job.clone(),
            manifest,
            batch,
            memory,
            segment_rows,
            only_deleted,
        });
        Coordinator { id, job, plan, draft, batch: open_batch }
    }

    /// What [`Task::new`](super::Task::new) takes. It is about as large as the manifest.
    pub fn plan(&self) -> &[u8] {
        &self.plan
    }

    /// The number of tasks in each stage.
    pub fn stages(&self) -> Vec<usize> {
        self.job.stages().into_iter().map(|stage| stage.tasks(&self.draft.manifest)).collect()
    }

    /// Commits, given the last stage's messages in any order, unless `review` fails on the intakes'
    /// notes. A task of that stage may have reported more than once.
    ///
    /// If there are warnings about the batch as a whole, a first note has them under `warnings`.
    pub fn commit(
        mut self,
        messages: impl IntoIterator<Item = Vec<u8>>,
        review: impl FnOnce(Vec<serde_json::Value>) -> Result<()>,
    ) -> Result<Summary> {
        let before = self.draft.manifest.shards.clone();
        let (mut readings, mut tables) = (Vec::new(), Vec::<Vec<TableEntry>>::new());
        let mut resolutions = Vec::new();
        let receipts = self.check(messages)?;
        self.compare_spellings(receipts.values())?;
        for ((_, shard), Receipt { summary, outcome, .. }) in receipts {
            add(&mut self.draft.summary, &summary);
            let shards = &mut self.draft.manifest.shards;
            match outcome {
                Outcome::Read(reading) => readings.push(*reading),
                Outcome::Resolved(resolution) => resolutions.push(resolution),
                Outcome::Links(runs) => shards[shard].link_runs = runs,
                Outcome::Rows(entry) => {
                    let link_runs = std::mem::take(&mut shards[shard].link_runs);
                    shards[shard] = ShardEntry { link_runs, ..entry };
                }
                Outcome::Shard(entry, own) => {
                    shards[shard] = entry;
                    tables.resize(own.len(), Vec::new());
                    tables.iter_mut().zip(own).for_each(|(all, own)| all.extend(own));
                }
                Outcome::Scattered => {}
            }
        }

        // Its error comes second, since the notes may say why a batch is empty.
        let closed = self.close_batch(&readings, resolutions);
        let warnings = std::mem::take(&mut self.draft.summary.warnings);
        let own_note = (!warnings.is_empty()).then(|| json!({"warnings": warnings}));
        review(own_note.into_iter().chain(readings.iter_mut().map(|it| it.note.take())).collect())?;
        if let duplicate_of @ Some(_) = closed? {
            return self.draft.abandon(Summary { duplicate_of, ..Summary::default() });
        }
        match &self.job {
            Job::Events { .. } => self.draft.commit(),
            Job::Tags { theme, date } => {
                let tags: BTreeSet<_> = readings.iter().flat_map(|it| &it.names).collect();
                commit_tags(self.draft, theme, date, tags, tables.concat())
            }
            Job::Compact | Job::Reshard { .. } => {
                let snapshots = self.draft.manifest.snapshots.iter_mut();
                snapshots.zip(tables).for_each(|(snapshot, tables)| snapshot.tables = tables);
                match self.job {
                    Job::Compact => self.draft.commit_shards(&before),
                    _ => self.draft.commit_compaction(),
                }
            }
        }
    }

    /// One receipt for each task, by stage and sender. It fails if a receipt is missing, or if the
    /// tasks did not receive as many rows as they sent.
    fn check(
        &mut self,
        messages: impl IntoIterator<Item = Vec<u8>>,
    ) -> Result<BTreeMap<(usize, usize), Receipt>> {
        let mut receipts = BTreeMap::new();
        for bytes in messages {
            let message = ReceivedMessage::new(bytes)?;
            let mut receipt: Receipt = message.value()?;
            if receipt.plan != self.id {
                return Err(bad_message("is from another write"));
            }
            // From here on, a failure deletes the task's files.
            self.draft.created.append(&mut receipt.created);
            receipts.insert((message.group() as usize, message.sender() as usize), receipt);
        }
        for (stage, tasks) in self.stages().into_iter().enumerate() {
            if let Some(shard) = (0..tasks).find(|&it| !receipts.contains_key(&(stage + 1, it))) {
                return Err(bad_message(&format!(
                    "is missing, from shard {shard} in stage {stage}"
                )));
            }
        }
        let total = |count: fn(&Receipt) -> u64| receipts.values().map(count).sum::<u64>();
        match (total(|it| it.sent), total(|it| it.received)) {
            (sent, received) if sent == received => Ok(receipts),
            (sent, received) => Err(bad_message(&format!(
                "was lost, or the input changed between attempts: {sent} rows left and {received} \
                 arrived"
            ))),
        }
    }

    /// Warns of ids and times that are written in two ways. The draft must not have the new ids yet.
    fn compare_spellings<'r>(&mut self, receipts: impl Iterator<Item = &'r Receipt>) -> Result<()> {
        let mut spellings = Spellings::default();
        for receipt in receipts {
            if let Outcome::Read(reading) = &receipt.outcome {
                spellings.merge(&reading.spellings);
            }
        }
        let warnings = match self.job {
            Job::Events { .. } => spellings.warnings(&self.draft)?,
            Job::Tags { .. } => spellings.warnings_for_tags(&self.draft)?,
            Job::Compact | Job::Reshard { .. } => Vec::new(),
        };
        self.draft.summary.warnings.extend(warnings);
        Ok(())
    }

    /// As [`OpenBatch::close`], if the job adds events.
    fn close_batch(
        &mut self,
        readings: &[Reading],
        resolutions: Vec<Resolution>,
    ) -> Result<Option<String>> {
        let Some((mut batch, mut source)) = self.batch.take() else { return Ok(None) };
        for reading in readings {
            batch.events += reading.events;
            batch.has_links |= reading.has_links;
            batch.columns.merge(&reading.columns);
            batch.times.merge(&reading.times);
            batch.declare(&mut self.draft, &reading.names)?;
        }
        let fingerprint =
            readings.iter().filter_map(|it| it.fingerprint).reduce(u128::wrapping_add);
        source.fingerprint = fingerprint.map(|sum| format!("{sum:032x}"));
        let (number, duplicate_of) = (batch.number, batch.close(&mut self.draft, &source)?);
        if duplicate_of.is_none() {
            self.draft.record_duplicates(number, resolutions);
            batch.check_size(&mut self.draft);
        }
        Ok(duplicate_of)
    }
}

fn add(total: &mut Summary, part: &Summary) {
    total.events_added += part.events_added;
    total.rows_erased += part.rows_erased;
    total.events_late += part.events_late;
    total.events_deleted += part.events_deleted;
    total.events_moved += part.events_moved;
    total.users_added += part.users_added;
    total.users_tagged += part.users_tagged;
    total.segments_written += part.segments_written;
    total.bytes_written += part.bytes_written;
    total.bytes_spilled += part.bytes_spilled;
}
