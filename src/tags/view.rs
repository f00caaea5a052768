//! Tags as queries read them: for each theme, the snapshot that was current on one day.

use std::collections::BTreeSet;

use crate::expr::Key;
use crate::format::snapshot::SnapshotEntry;
use crate::index::live::LiveTable;
use crate::{Error, Index, Result, text};

pub(crate) struct TagView<'a> {
    index: &'a Index,
    /// The `as_of` day, or `None` for the newest snapshots.
    date: Option<String>,
    /// One for each theme.
    snapshots: Vec<&'a SnapshotEntry>,
}

impl<'a> TagView<'a> {
    /// The snapshots that were current on `date`, or without one the newest.
    pub fn on(index: &'a Index, date: Option<String>) -> TagView<'a> {
        let current = |all: &'a [SnapshotEntry]| {
            let begun = all.partition_point(|it| date.as_ref().is_none_or(|date| it.date <= *date));
            &all[begun.saturating_sub(1)]
        };
        let themes = index.manifest().snapshots.chunk_by(|a, b| a.theme == b.theme);
        TagView { index, snapshots: themes.map(current).collect(), date }
    }

    /// The current snapshot of the tag's theme, which may lack the tag.
    pub fn snapshot_of(&self, tag: &str) -> Result<&'a SnapshotEntry> {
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

    /// Fails if a tag does not exist. Warns if its theme has no snapshot as early as the day, or if
    /// that snapshot lacks the tag or is out of date.
    pub fn warnings<'t>(&self, tags: impl IntoIterator<Item = &'t str>) -> Result<Vec<String>> {
        let mut warnings = BTreeSet::new();
        for tag in tags {
            let snapshot @ SnapshotEntry { theme, date, .. } = self.snapshot_of(tag)?;
            warnings.extend(self.too_late(snapshot));
            warnings.extend(self.index.stranded_tag(snapshot, tag)?);
            warnings.extend((!snapshot.has(tag)).then(|| {
                format!("nobody has the tag {tag:?} in the {date} snapshot of {theme:?}")
            }));
        }
        Ok(Vec::from_iter(warnings))
    }

    /// A warning for each theme whose earliest snapshot is later than the day asked for.
    pub fn late_snapshots(&self) -> Vec<String> {
        self.snapshots.iter().filter_map(|snapshot| self.too_late(snapshot)).collect()
    }

    fn too_late(&self, SnapshotEntry { theme, date, .. }: &SnapshotEntry) -> Option<String> {
        let wanted = self.date.as_ref().filter(|&wanted| wanted < date)?;
        Some(format!(
            "the theme {theme:?} has no snapshot as early as {wanted}, so that of {date} is used"
        ))
    }
}

pub(crate) fn tag_of(key: &Key) -> Option<&str> {
    key.of_one_tag().map(|(_, tag)| tag)
}
