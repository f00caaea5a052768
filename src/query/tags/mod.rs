//! Tags as queries read them: for each theme, the snapshot that was current on one day.

mod derive;
mod export;
mod listed;

use std::collections::BTreeSet;

pub(crate) use derive::Derivation;

use crate::expr::{Key, Operand};
use crate::format::snapshot::SnapshotEntry;
use crate::index::tables::LiveTable;
use crate::time::Day;
use crate::{Error, Index, Result, Scope, TimeRange, Timestamp, text};

pub(crate) struct TagView<'a> {
    index: &'a Index,
    /// The `as_of` day, unless the newest snapshots are meant.
    date: Option<String>,
    /// One for each theme.
    snapshots: Vec<&'a SnapshotEntry>,
}

impl<'a> TagView<'a> {
    pub fn new(index: &'a Index, scope: &Scope, range: &TimeRange) -> TagView<'a> {
        let date = as_of(scope, range).map(|time| Day::holding(time, &range.zone).date);
        let current = |all: &'a [SnapshotEntry]| {
            let begun = all.partition_point(|it| date.as_ref().is_none_or(|date| it.date <= *date));
            &all[begun.saturating_sub(1)]
        };
        let themes = index.manifest().snapshots.chunk_by(|a, b| a.theme == b.theme);
        TagView { index, snapshots: themes.map(current).collect(), date }
    }

    /// The current snapshot of the tag's theme, which may lack the tag.
    fn snapshot_of(&self, tag: &str) -> Result<&'a SnapshotEntry> {
        let all = &self.index.manifest().snapshots;
        let theme = all.iter().rfind(|snapshot| snapshot.has(tag)).map(|it| &it.theme);
        let current = self.snapshots.iter().find(|snapshot| Some(&snapshot.theme) == theme);
        current.copied().ok_or_else(|| {
            let known: BTreeSet<&str> =
                all.iter().flat_map(|it| &it.tags).map(|it| &**it).collect();
            Error::Query(match text::nearest(tag, known) {
                Some(nearest) => format!("there is no tag {tag:?}; did you mean {nearest:?}?"),
                None if all.is_empty() => format!("there is no tag {tag:?}; none has been loaded"),
                None => format!("there is no tag {tag:?}"),
            })
        })
    }

    /// The table of `shard` that has the tag, if any does.
    pub fn table(&self, shard: usize, tag: &str) -> Result<Option<LiveTable>> {
        let entry = self.snapshot_of(tag)?.table_for(shard, tag);
        entry.map(|entry| self.index.table(entry)).transpose()
    }

    /// The table for each of `keys` that is a tag.
    pub fn tables_for<'k>(
        &self,
        shard: usize,
        keys: impl IntoIterator<Item = &'k Key>,
    ) -> Result<Vec<Option<LiveTable>>> {
        let table = |key| tag_of(key).map_or(Ok(None), |tag| self.table(shard, tag));
        keys.into_iter().map(table).collect()
    }

    /// Every current table of `shard`.
    pub fn tables(&self, shard: usize) -> Result<Vec<LiveTable>> {
        let entries = self.snapshots.iter().flat_map(|it| it.tables_of(shard));
        entries.map(|entry| self.index.table(entry)).collect()
    }

    /// Checks that the tags exist, and says where the day's values are not to be had.
    pub fn warnings<'t>(&self, tags: impl IntoIterator<Item = &'t str>) -> Result<Vec<String>> {
        let mut warnings = BTreeSet::new();
        for tag in tags {
            let snapshot @ SnapshotEntry { theme, date, .. } = self.snapshot_of(tag)?;
            warnings.extend(self.too_late(snapshot));
            warnings.extend((!snapshot.has(tag)).then(|| {
                format!("nobody has the tag {tag:?} in the {date} snapshot of {theme:?}")
            }));
        }
        Ok(Vec::from_iter(warnings))
    }

    fn too_late(&self, SnapshotEntry { theme, date, .. }: &SnapshotEntry) -> Option<String> {
        let wanted = self.date.as_ref().filter(|&wanted| wanted < date)?;
        Some(format!(
            "the theme {theme:?} has no snapshot as early as {wanted}, so that of {date} is used"
        ))
    }
}

pub(crate) fn tag_of(key: &Key) -> Option<&str> {
    if let Key::Value(Operand::Tag(tag)) = key { Some(tag) } else { None }
}

fn as_of(scope: &Scope, range: &TimeRange) -> Option<Timestamp> {
    scope.as_of.map(|moment| moment.resolve(&range.zone)).or(range.from)
}

impl Index {
    /// The day of `as_of`, or else the range's first, or else that of the newest event.
    pub(crate) fn as_of_day(&self, scope: &Scope) -> Result<Day> {
        let range = scope.range(&self.manifest().schema.tz)?;
        let newest = || self.manifest().segments().map(|segment| segment.last).max();
        let time = as_of(scope, &range).or_else(newest).unwrap_or(Timestamp(0));
        Ok(Day::holding(time, &range.zone))
    }
}
