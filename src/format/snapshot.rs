//! What a manifest says of tags.

use serde::{Deserialize, Serialize};

use super::FileKind;
use super::manifest::FileEntry;

/// The tags of one theme on one date.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SnapshotEntry {
    pub theme: String,
    /// As `2026-01-11`, so that dates sort as text.
    pub date: String,
    /// Rising. It may name tags that no user has.
    pub tags: Vec<String>,
    /// In order of shard and then of tag.
    pub tables: Vec<TableEntry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TableEntry {
    pub shard: usize,
    /// The table has the tags from this one up to the first of the shard's next table.
    pub first_tag: String,
    pub file: FileEntry,
    /// Names the users who have been deleted since it was written.
    pub tombstones: Option<FileEntry>,
}

impl SnapshotEntry {
    pub fn key(&self) -> (&str, &str) {
        (&self.theme, &self.date)
    }

    pub fn has(&self, tag: &str) -> bool {
        self.tags.binary_search_by(|known| known.as_str().cmp(tag)).is_ok()
    }

    pub fn tables_of(&self, shard: usize) -> &[TableEntry] {
        let position = |shard| self.tables.partition_point(|table| table.shard < shard);
        &self.tables[position(shard)..position(shard + 1)]
    }

    /// The only table of `shard` that could have `tag`.
    pub fn table_for(&self, shard: usize, tag: &str) -> Option<&TableEntry> {
        self.tables_of(shard).iter().rfind(|table| table.first_tag.as_str() <= tag)
    }

    pub fn files(&self) -> impl Iterator<Item = &FileEntry> {
        self.tables.iter().flat_map(|table| [&table.file].into_iter().chain(&table.tombstones))
    }
}

/// Whether the snapshots of an index with this many shards can be searched and opened.
pub(super) fn are_sound(snapshots: &[SnapshotEntry], shards: usize) -> bool {
    let is_named = |table: &TableEntry| {
        table.shard < shards
            && table.file.kind() == Some(FileKind::Table)
            && table.tombstones.iter().all(|file| file.kind() == Some(FileKind::Tombstones))
    };
    let is_sound = |SnapshotEntry { tags, tables, .. }: &SnapshotEntry| {
        tags.is_sorted_by(|a, b| a < b)
            && tables.is_sorted_by(|a, b| (a.shard, &a.first_tag) < (b.shard, &b.first_tag))
            && tables.iter().all(is_named)
    };
    snapshots.is_sorted_by(|a, b| a.key() < b.key()) && snapshots.iter().all(is_sound)
}
