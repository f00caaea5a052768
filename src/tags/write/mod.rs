//! Loads and drops tag snapshots, and rewrites them after a deletion.
//!
//! The `loader` splits the input's values by shard and tag, and keeps them in the `spool`. Then,
//! one shard at a time, the rows' owners get `dense_ids`, and `encode` makes each tag a column of a
//! table.

mod dense_ids;
mod encode;
pub(crate) mod loader;
mod rewrite;
mod spool;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::draft::Draft;
use crate::draft::options::{Summary, Threads, WriteOptions};
use crate::format::snapshot::{SnapshotEntry, TableEntry};
use crate::identity::write::Spellings;
use crate::limits::{MAX_NAME_BYTES, MAX_TAGS};
use crate::text::nearest;
use crate::time::Day;
use crate::{Column, Error, Moment, Result, Storage, TagBatch, Zone};
use loader::Loader;

/// Adds the snapshot of one theme and date to an index. It replaces an earlier snapshot of the same
/// theme and date.
///
/// It reads and writes no events and no other snapshot. As with a [`Writer`](crate::Writer),
/// nothing changes before the commit.
///
/// ```
/// use std::sync::Arc;
/// use stepdex::{Index, Memory, Query, TagBatch, TagWriter, WriteOptions, Writer};
///
/// let storage = Arc::new(Memory::new());
/// Writer::create(storage.clone(), WriteOptions::default())?.commit()?;
///
/// let date = "2026-01-11".parse()?;
/// let mut writer = TagWriter::new(storage.clone(), "spending", date, WriteOptions::default())?;
/// writer.push(
///     TagBatch::new(2)
///         .with_users(["ann", "bo"].into_iter().collect())
///         .with_tag("spend", ["720", "35.5"].into_iter().collect()),
/// )?;
/// writer.commit()?;
///
/// let query = Query::from_json(r#"{"kind": "audience", "expr": "tag.spend > 500"}"#)?;
/// let answer = Index::open_storage(storage)?.query(&query)?;
/// assert!(matches!(answer.total, stepdex::Figures::Audience { users: 1, .. }));
/// # Ok::<(), stepdex::Error>(())
/// ```
pub struct TagWriter {
    threads: Threads,
    pub(crate) draft: Draft,
    theme: String,
    pub(crate) day: Day,
    /// `None` once a push has failed.
    loader: Option<Loader>,
    /// The tags that other themes have, each with its theme.
    taken: HashMap<String, String>,
    /// `None` if the ids are the index's own.
    spellings: Option<Spellings>,
    is_checked: bool,
}

impl TagWriter {
    /// Starts a snapshot for the day that holds `date` in the index's zone.
    pub fn new(
        storage: Arc<dyn Storage>,
        theme: &str,
        date: Moment,
        options: WriteOptions,
    ) -> Result<TagWriter> {
        let draft = Draft::change(storage, options)?;
        let day = draft.day_of(date)?;
        TagWriter::start(draft, theme, day)
    }

    pub(crate) fn start(draft: Draft, theme: &str, day: Day) -> Result<TagWriter> {
        if !(1..=MAX_NAME_BYTES).contains(&theme.len()) {
            return Err(Error::Query(format!("a theme must have 1 to {MAX_NAME_BYTES} bytes")));
        }
        let mut taken = HashMap::default();
        for other in draft.manifest.snapshots.iter().filter(|other| other.theme != theme) {
            taken.extend(other.tags.iter().map(|tag| (tag.clone(), other.theme.clone())));
        }
        let (threads, mut loader) = (Threads::new(&draft.options)?, Loader::new(Some(day.last())));
        loader.erased = draft.erased_ids()?;
        Ok(TagWriter {
            threads,
            draft,
            theme: theme.into(),
            day,
            loader: Some(loader),
            taken,
            spellings: Some(Spellings::default()),
            is_checked: false,
        })
    }

    /// Adds rows, in any order. After an error, the writer cannot go on.
    pub fn push(&mut self, batch: TagBatch) -> Result<()> {
        let mut loader = self.loader.take().ok_or_else(poisoned)?;
        for (tag, values) in &batch.tags {
            if let Some(problem) = self.name_error(tag) {
                let place = loader.place_of(&batch, values.rows.first().copied().unwrap_or(0));
                return Err(Error::Input(format!("{place}: {problem}")));
            }
        }
        self.threads.run(|| loader.push(&self.draft, &batch))?;
        self.spellings.iter_mut().for_each(|it| it.add_tagged(&batch.users));
        if loader.tags().len() > MAX_TAGS {
            return Err(Error::Input(format!(
                "{}: a snapshot holds at most {MAX_TAGS} tags; split them into several themes",
                loader.place_of(&batch, 0)
            )));
        }
        self.loader = Some(loader);
        Ok(())
    }

    /// The warnings about all the rows, which are then not in the commit's summary. They may name the
    /// input's `user_column`.
    #[doc(hidden)]
    pub fn take_warnings(&mut self, user_column: Option<String>) -> Result<Vec<String>> {
        if let Some(spellings) = &mut self.spellings {
            spellings.user_column = user_column;
        }
        self.check()?;
        Ok(std::mem::take(&mut self.draft.summary.warnings))
    }

    /// Warns, once, of ids that miss their users and of tags that the snapshot would take away.
    fn check(&mut self) -> Result<()> {
        let Some(loader) = self.loader.as_ref().filter(|_| !self.is_checked) else { return Ok(()) };
        self.is_checked = true;
        let of_ids =
            self.spellings.as_ref().map(|it| it.warnings_for_tags(&self.draft)).transpose()?;
        let (theme, date, kept) = (&self.theme, &self.day.date, HashSet::from_iter(loader.tags()));
        let replaced =
            self.draft.manifest.snapshots.iter().find(|it| it.theme == *theme && it.date == *date);
        let lost = replaced
            .filter(|_| !kept.is_empty())
            .and_then(|it| it.tags.iter().find(|tag| !kept.contains(tag)));
        let lost = lost.map(|tag| {
            format!(
                "this replaces the snapshot of {theme:?} for {date}, and lacks the tag {tag:?} that \
                 it has; to keep both, use another theme"
            )
        });
        self.draft.summary.warnings.extend(of_ids.into_iter().flatten().chain(lost));
        Ok(())
    }

    /// Makes the tags exist even if nobody gets them. It is for ids that come from the index
    /// itself, so a device's tags will stay with the device.
    pub(crate) fn declare<'a>(&mut self, tags: impl IntoIterator<Item = &'a str>) -> Result<()> {
        self.loader.iter_mut().for_each(|loader| loader.links_at = None);
        self.spellings = None;
        let mut batch = TagBatch::new(0);
        for tag in tags {
            let repeated = batch.tags.iter().any(|(other, _)| other == tag);
            let twice = repeated.then(|| format!("the tag {tag:?} is defined twice"));
            if let Some(problem) = self.name_error(tag).or(twice) {
                return Err(Error::Query(problem));
            }
            batch = batch.with_tag(tag, Column::new());
        }
        self.push(batch)
    }

    fn name_error(&self, tag: &str) -> Option<String> {
        if !(1..=MAX_NAME_BYTES).contains(&tag.len()) {
            return Some(format!("a tag's name must have 1 to {MAX_NAME_BYTES} bytes"));
        }
        let theme = self.taken.get(tag)?;
        Some(format!("the tag {tag:?} belongs to the theme {theme:?}; rename it or leave it out"))
    }

    /// Writes the snapshot and makes it visible, all at once.
    ///
    /// Two values of one tag for one user or device are an [`Error::Input`] that names both rows.
    pub fn commit(mut self) -> Result<Summary> {
        self.check()?;
        let (tags, tables) = self.write()?;
        self.commit_snapshot(tags, tables)
    }

    pub(crate) fn write(&mut self) -> Result<(Vec<String>, Vec<TableEntry>)> {
        let loader = self.loader.take().ok_or_else(poisoned)?;
        let tags = loader.tags().cloned().collect();
        self.draft.summary.rows_erased += loader.rows_erased;
        let (tables, users) = self.threads.run(|| loader.write(&mut self.draft))?;
        self.draft.summary.users_tagged = users;
        Ok((tags, tables))
    }

    pub(crate) fn commit_snapshot(
        self,
        tags: Vec<String>,
        tables: Vec<TableEntry>,
    ) -> Result<Summary> {
        let TagWriter { mut draft, theme, day, .. } = self;
        draft.summary.tags = tags.len();
        if draft.options.dry_run {
            let summary = std::mem::take(&mut draft.summary);
            return draft.abandon(summary);
        }
        let snapshot = SnapshotEntry { theme, date: day.date, tags, tables };
        let snapshots = &mut draft.manifest.snapshots;
        match snapshots.binary_search_by_key(&snapshot.key(), SnapshotEntry::key) {
            Ok(position) if snapshot.tags.is_empty() && !snapshots[position].tags.is_empty() => {
                let SnapshotEntry { theme, date, .. } = snapshot;
                return Err(Error::Input(format!(
                    "the input has no tags to replace {theme:?} of {date} with; to remove it, drop it"
                )));
            }
            Ok(position) => snapshots[position] = snapshot,
            Err(position) => snapshots.insert(position, snapshot),
        }
        draft.commit()
    }
}

fn poisoned() -> Error {
    Error::Query("this writer lost tags in an earlier failure; start another".to_owned())
}

/// Removes a theme's snapshot of one date, or without a date all of its snapshots.
///
/// [`compact`](crate::compact) drops their bytes.
pub fn drop_tags(
    storage: Arc<dyn Storage>,
    theme: &str,
    date: Option<Moment>,
    options: WriteOptions,
) -> Result<Summary> {
    let mut draft = Draft::change(storage, options)?;
    let date = date.map(|date| draft.day_of(date)).transpose()?.map(|day| day.date);
    let snapshots = &mut draft.manifest.snapshots;
    let is_meant = |it: &SnapshotEntry| it.theme == theme && date.iter().all(|d| *d == it.date);
    if !snapshots.iter().any(is_meant) {
        let themes = snapshots.iter().map(|snapshot| snapshot.theme.as_str());
        return Err(Error::Query(match (nearest(theme, themes), &date) {
            (Some(near), Some(date)) if near == theme => {
                format!("the theme {theme:?} has no snapshot of {date}")
            }
            (Some(near), _) => format!("there is no theme {theme:?}; did you mean {near:?}?"),
            (None, _) => format!("there is no theme {theme:?}"),
        }));
    }
    snapshots.retain(|snapshot| !is_meant(snapshot));
    draft.commit()
}

impl Draft {
    pub(crate) fn day_of(&self, date: Moment) -> Result<Day> {
        let zone: Zone = self.manifest.schema.tz.parse()?;
        Ok(Day::holding(date.resolve(&zone), &zone))
    }
}
