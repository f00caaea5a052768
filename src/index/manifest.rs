//! The manifest: one generation of an index, as a JSON section in a file of its own.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Timestamp;

/// Everything that a reader needs to know before it opens another file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub generation: u64,
    /// The checksums of the manifests before this one, newest first.
    pub ancestors: Vec<u32>,
    pub schema: Schema,
    /// How the first batch's input was read. Only the tools look inside.
    pub settings: serde_json::Value,
    pub shards: Vec<ShardEntry>,
    /// In order of number.
    pub batches: Vec<BatchEntry>,
    pub next_batch: u32,
    /// Files that only earlier generations name, kept for their readers until a compaction.
    pub retired: Vec<String>,
}

/// The zone and the names that queries are resolved against.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Schema {
    pub tz: String,
    pub user_column: Option<String>,
    pub time_column: Option<String>,
    pub event_column: Option<String>,
    /// Every property that any batch has declared, in order of first appearance.
    pub properties: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ShardEntry {
    /// In order of creation. Those that are not patches are disjoint in time.
    pub segments: Vec<SegmentEntry>,
    /// In order of user number.
    pub id_runs: Vec<IdRunEntry>,
    /// Every user number so far is less than this.
    pub next_user: u32,
}

/// A file's name, with enough to tell it from any other file of that name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct FileEntry {
    pub name: String,
    pub len: u64,
    pub checksum: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SegmentEntry {
    pub file: FileEntry,
    /// Dead rows included.
    pub rows: u32,
    /// The time of the earliest live row.
    pub first: Timestamp,
    /// The time of the latest live row.
    pub last: Timestamp,
    pub patch: bool,
    pub tombstones: Option<FileEntry>,
    /// The live rows of each batch that has any.
    pub batches: BTreeMap<u32, u32>,
}

/// The ids of the user numbers `start..end`, in an ids file or in the segment that brought them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct IdRunEntry {
    pub file: FileEntry,
    pub start: u32,
    pub end: u32,
    /// Fewer than the numbers, once a compaction has dropped some.
    pub ids: u32,
    pub text_bytes: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct BatchEntry {
    pub number: u32,
    pub name: Option<String>,
    pub fingerprint: Option<String>,
    /// The events that it brought, whether or not they are still live.
    pub events: u64,
}
