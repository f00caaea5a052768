//! The batch that a write adds: its number, its properties and its entry in the manifest.

use foldhash::HashSet;

use super::times::{Times, live_batches};
use super::{columns, files};
use crate::draft::Draft;
use crate::draft::options::Source;
use crate::draft::rows::Rows;
use crate::format::manifest::{BatchEntry, ColumnCounts, SegmentEntry, to_json};
use crate::limits::{MAX_COLUMNS, MAX_NAME_BYTES};
use crate::{Error, EventBatch, Field, Result};

pub(super) struct OpenBatch {
    /// A batch that replaces another takes its number.
    pub number: u32,
    pub events: u64,
    pub has_links: bool,
    pub columns: ColumnCounts,
    /// The live events of the batch that this one replaces.
    replaced_events: u64,
    pub times: Times,
    /// The batches that have live events, including any that this one replaces.
    earlier: Vec<BatchEntry>,
    properties: HashSet<String>,
    /// How many properties the index had before this batch.
    known: usize,
}

impl OpenBatch {
    /// The draft must still have the rows of the batch that is to be replaced.
    pub fn new(draft: &Draft) -> Result<OpenBatch> {
        let name = &draft.options.batch;
        if name.as_ref().is_some_and(|name| !(1..=MAX_NAME_BYTES).contains(&name.len())) {
            return Err(Error::Query(format!(
                "a batch's name must have 1 to {MAX_NAME_BYTES} bytes"
            )));
        }
        let manifest = &draft.manifest;
        let live = manifest.events_by_batch();
        let replaced = manifest.batches.iter().find(|batch| name.is_some() && batch.name == *name);
        let number = replaced.map_or(manifest.next_batch, |batch| batch.number);
        Ok(OpenBatch {
            times: Times::default(),
            number,
            columns: ColumnCounts::default(),
            replaced_events: live.get(&number).copied().unwrap_or(0),
            events: 0,
            has_links: false,
            earlier: live_batches(manifest),
            properties: manifest.schema.properties.iter().cloned().collect(),
            known: manifest.schema.properties.len(),
        })
    }

    /// Checks and counts `events`, and drops those of erased ids. After an error, nothing has
    /// changed.
    pub fn accept(&mut self, draft: &mut Draft, events: EventBatch) -> Result<Rows> {
        let names = events.columns.iter().filter_map(|(field, _)| match field {
            Field::Property(name) => Some(name),
            _ => None,
        });
        let new = self.unknown(names)?;
        draft.erased_ids()?;
        let mut rows = Rows::new(events, self.number, self.events)?;
        self.times.add(&rows.times);
        if let Some(end) = draft.manifest.expired_before {
            self.times.expired += rows.times.iter().filter(|&&time| time < end).count() as u64;
        }
        self.events += u64::from(rows.len());
        self.columns.count(&rows);
        self.declare(draft, &new)?;
        draft.drop_erased_events(&mut rows)?;
        draft.summary.events_added += u64::from(rows.len());
        Ok(rows)
    }

    /// Adds to the schema each of `names` that it lacks. The names must be distinct.
    pub fn declare<'a>(
        &mut self,
        draft: &mut Draft,
        names: impl IntoIterator<Item = &'a String>,
    ) -> Result<()> {
        let new = self.unknown(names)?;
        self.properties.extend(new.iter().cloned());
        draft.manifest.schema.properties.extend(new);
        Ok(())
    }

    fn unknown<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Result<Vec<String>> {
        let new = names.into_iter().filter(|&name| !self.properties.contains(name));
        let new: Vec<String> = new.cloned().collect();
        match new.get(MAX_COLUMNS.saturating_sub(self.properties.len())) {
            Some(name) => Err(Error::Input(format!(
                "{name:?} is one property more than the {MAX_COLUMNS} that an index holds; drop some"
            ))),
            None => Ok(new),
        }
    }

    /// Enters the batch in the manifest or, if it repeats an earlier one, returns that one's label.
    ///
    /// It adds to the draft's warnings if the batch is unlike those before it.
    pub fn close(&self, draft: &mut Draft, source: &Source) -> Result<Option<String>> {
        let &OpenBatch { number, events, has_links, ref columns, .. } = self;
        let batch = BatchEntry {
            number,
            name: draft.options.batch.clone(),
            fingerprint: source.fingerprint.clone(),
            files: files::marks(source),
            settings: crc32fast::hash(&to_json(
                source.compared_settings.as_ref().unwrap_or(&source.settings),
            )),
            events,
            columns: (events > 0).then(|| columns.clone()),
            times: self.times.of_most(),
        };
        let earlier = self.updated_batches(draft, source, batch.settings);
        // An export that failed often leaves an empty file.
        if let Some(replaced) = earlier.iter().find(|it| it.number == number && events == 0) {
            return Err(Error::Input(format!(
                "the input has no events to replace the batch {} with; to remove it, delete it",
                replaced.label()
            )));
        }
        let repeats = |other: &&BatchEntry| {
            other.fingerprint.is_some()
                && other.fingerprint == batch.fingerprint
                && (other.number != number || other.settings == batch.settings)
        };
        if let Some(other) =
            earlier.iter().find(repeats).filter(|_| !draft.options.allow_duplicates)
        {
            return Ok(Some(other.label()));
        }

        if events > 0 {
            let missing = columns::missing(&batch, (&draft.manifest, self.known), source);
            let displaced =
                columns::displaced((&draft.manifest.schema, self.known), events, source);
            let blank = columns::blank_users(&batch, &draft.manifest.batches, source)
                .filter(|_| displaced.is_empty());
            draft.summary.warnings.extend(missing.into_iter().chain(displaced).chain(blank));
            draft.summary.warnings.extend(columns::hidden(&draft.manifest, self.known));
            draft.summary.warnings.extend_from_slice(&source.warnings);
            let others = earlier.iter().filter(|it| it.number != number);
            // Other settings may be meant to move the batch.
            let replaced =
                earlier.iter().find(|it| it.number == number && it.settings == batch.settings);
            let gap = replaced.and_then(|replaced| self.times.left_gap(replaced, others.clone()));
            draft.summary.warnings.extend(gap);
            if !draft.options.allow_duplicates && draft.manifest.event_ids.is_none() {
                draft.summary.warnings.extend(files::repeated(source, others));
            }
        }

        draft.describe(source);
        let manifest = &mut draft.manifest;
        // So many did not just come late: the expired days are being loaded again.
        let earlier = manifest.segments().filter(|it| Some(it.last) < manifest.expired_before);
        let expired = self.times.expired + earlier.map(SegmentEntry::live_rows).sum::<u64>();
        if expired > manifest.daily_events() / 2 {
            manifest.expired_before = None;
        }
        match manifest.batches.binary_search_by_key(&number, |batch| batch.number) {
            Ok(position) => manifest.batches[position] = batch,
            // Imported links belong to no batch.
            Err(_) if has_links && events == 0 && batch.name.is_none() => {}
            Err(_) => {
                let used_up = || Error::Input("the index has had 2^32 batches; build anew".into());
                manifest.next_batch = number.checked_add(1).ok_or_else(used_up)?;
                manifest.batches.push(batch);
            }
        }
        columns::forget_old_counts(&mut manifest.batches);
        files::forget_old_marks(&mut manifest.batches);
        Ok(None)
    }

    /// The earlier batches, brought up to date here and in the draft.
    ///
    /// An older release's checksums cover every setting. Its batches have only the times of their
    /// segments, which the next compaction would stretch.
    fn updated_batches(
        &self,
        draft: &mut Draft,
        source: &Source,
        settings: u32,
    ) -> Vec<BatchEntry> {
        let (of_all, mut earlier) =
            (crc32fast::hash(&to_json(&source.settings)), self.earlier.clone());
        for batch in &mut earlier {
            if batch.settings == of_all {
                batch.settings = settings;
            }
            let batches = &mut draft.manifest.batches;
            if let Ok(at) = batches.binary_search_by_key(&batch.number, |it| it.number) {
                (batches[at].settings, batches[at].times) = (batch.settings, batch.times);
            }
        }
        earlier
    }

    /// Warns if the batch is far smaller than the one that it replaces. Duplicates must be gone by now.
    pub fn check_size(&self, draft: &mut Draft) {
        let (added, replaced) = (draft.summary.events_added, self.replaced_events);
        if let Some(name) = draft.options.batch.as_ref().filter(|_| added < replaced.div_ceil(2)) {
            draft.summary.warnings.push(format!(
                "the input replaces the {replaced} events of the batch {name:?} with only {added}; \
                 check that it is whole"
            ));
        }
    }
}

impl Draft {
    /// Keeps the names and settings of the input, if it is that of the first batch.
    pub(super) fn describe(&mut self, source: &Source) {
        let manifest = &mut self.manifest;
        if manifest.next_batch == 1 {
            manifest.schema.user_column.clone_from(&source.user_column);
            manifest.schema.time_column.clone_from(&source.time_column);
            manifest.schema.event_column.clone_from(&source.event_column);
            manifest.settings.clone_from(&source.settings);
        }
    }
}
