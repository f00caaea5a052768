//! A snapshot of an index, open for reading.

mod cache;
mod combinations;
pub(crate) mod decoded;
mod definitions;
pub(crate) mod files;
pub(crate) mod generations;
mod ids;
pub(crate) mod live;
mod memo;
mod open;
mod pages;
mod remote;

use std::any::Any;
use std::fmt;
use std::hash::Hash;
use std::io;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use roaring::RoaringBitmap;

use crate::format::manifest::{Manifest, SegmentEntry, ShardEntry, shard_of};
use crate::format::{ColumnName, Segment, UserId, UserNumber};
use crate::text::nearest;
use crate::{Definitions, Error, IdKind, Result, Zone};
pub(crate) use definitions::View;
use files::{Files, Origin};
use memo::Memo;
pub(crate) use remote::Readers;

/// One generation of an index. Later writes do not change what it answers.
///
/// Opening reads the manifest alone. Other files are opened when a query first needs them, and
/// clones share them. If a compaction has removed one by then, the query fails with
/// [`Error::Conflict`]. So does a query that needs more of a removed file from object storage.
#[derive(Clone)]
pub struct Index {
    manifest: Arc<Manifest>,
    /// Of the file that says what the snapshot holds: the manifest, or the lone segment.
    checksum: u32,
    files: Arc<Files>,
    memo: Arc<Memo>,
    /// The manifest's, once they have been parsed, or else why they cannot be.
    definitions: Arc<OnceLock<Result<Definitions, String>>>,
    view: View,
}

impl Index {
    /// The first bytes of every file of an index, which tell a lone segment from other files.
    #[doc(hidden)]
    pub const MAGIC: &[u8] = crate::format::MAGIC;

    /// The number of this snapshot, which every commit raises by one; 0 for a lone segment.
    pub fn generation(&self) -> u64 {
        self.manifest.generation
    }

    /// How many shards the users are hashed to.
    pub fn shards(&self) -> usize {
        self.manifest.shards.len()
    }

    /// Whether no write has landed since this snapshot. It lists the storage, and reads a manifest.
    pub fn is_current(&self) -> Result<bool> {
        let Origin::Stored { storage, generation } = &self.files.origin else { return Ok(true) };
        // An index that was removed and built again counts its generations afresh.
        let is_own = || match generations::read(&**storage, *generation) {
            Err(Error::Io { error, .. }) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            newest => newest.map(|it| it.checksum == self.checksum),
        };
        Ok(self.files.origin.is_current()? && is_own()?)
    }

    /// The time zone of the build. It fails on a machine that does not know the zone.
    pub fn zone(&self) -> Result<Zone> {
        self.manifest.schema.tz.parse()
    }

    /// The names of the properties, in order of first appearance.
    pub fn properties(&self) -> &[String] {
        &self.manifest.schema.properties
    }

    /// The [`Source::settings`](crate::Source::settings) of the first batch.
    pub fn settings(&self) -> &serde_json::Value {
        &self.manifest.settings
    }

    /// What was given to [`Writer::deduplicate_by`](crate::Writer::deduplicate_by), if anything.
    pub fn event_ids(&self) -> Option<(&str, crate::Duration)> {
        let ids = self.manifest.event_ids.as_ref()?;
        Some((&ids.property, crate::Duration(ids.window)))
    }

    pub(crate) fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub(crate) fn checksum(&self) -> u32 {
        self.checksum
    }

    /// Answers a question once for each snapshot and view.
    pub(crate) fn remember<T: Any + Clone + Send>(
        &self,
        question: impl Hash,
        find: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.memo.get((self.view, question), find, || self.is_exact())
    }

    pub(crate) fn files(&self) -> &Files {
        &self.files
    }

    pub(crate) fn segment(&self, entry: &SegmentEntry) -> Result<Arc<Segment>> {
        self.files.segment(entry)
    }

    pub(crate) fn dead_rows(&self, entry: &SegmentEntry) -> Result<Option<Arc<RoaringBitmap>>> {
        self.files.dead_rows(entry)
    }

    /// The id of a user who has a live row.
    pub(crate) fn user_id(&self, shard: usize, number: UserNumber) -> Result<UserId> {
        Ok(self.ids_of(shard, [number])?.remove(0))
    }

    /// [`Index::user_id`] for many users. It is quickest if their numbers rise.
    pub(crate) fn ids_of(
        &self,
        shard: usize,
        numbers: impl IntoIterator<Item = UserNumber>,
    ) -> Result<Vec<UserId>> {
        let numbers = Vec::from_iter(numbers);
        let ids = self.files.ids_of(&self.manifest.shards[shard].id_runs, &numbers)?;
        let missing = |number: UserNumber| match &self.files.origin {
            Origin::Lone { path, .. } => Error::Query(format!(
                "{path}: the ids of its users are in other files; open its directory instead"
            )),
            Origin::Stored { .. } => {
                self.damaged(format!("user {} of shard {shard} has no id", number.0))
            }
        };
        ids.into_iter().zip(numbers).map(|(id, number)| id.ok_or_else(|| missing(number))).collect()
    }

    /// Rising ranges of numbers that hold all of a shard's users. Only a lone segment is read.
    pub(crate) fn numbers_in_use(&self, shard: usize) -> Result<Vec<Range<usize>>> {
        let ShardEntry { segments, id_runs, .. } = &self.manifest.shards[shard];
        if let Origin::Stored { .. } = self.files.origin {
            return Ok(id_runs.iter().map(|run| run.start as usize..run.end as usize).collect());
        }
        Ok(self.segment(&segments[0])?.users()?.container_ranges().collect())
    }

    /// Passes a shard's ids to `wants_more`. When it returns false, the rest of that id run is skipped.
    pub(crate) fn each_id(
        &self,
        shard: usize,
        mut wants_more: impl FnMut(IdKind, &str) -> bool,
    ) -> Result<()> {
        for entry in &self.manifest.shards[shard].id_runs {
            let file = self.files.id_file(entry)?;
            let mut ids = file.run(entry)?.ids();
            while ids.next()?.is_some_and(|(kind, text, _)| wants_more(kind, text)) {}
        }
        Ok(())
    }

    /// A user's shard and number. A deleted user keeps both until a compaction.
    pub(crate) fn find_user(&self, id: &UserId) -> Result<Option<(usize, UserNumber)>> {
        let shard = shard_of(id.kind, &id.text, self.manifest.shards.len());
        let runs = &self.manifest.shards[shard].id_runs;
        let numbers = self.files.numbers_of(runs, &[(id.kind, &id.text)])?;
        Ok(numbers[0].map(|number| (shard, number)))
    }

    /// The column that a caller's name for it means.
    pub(crate) fn column_named<'a>(&self, column: &'a str) -> Result<ColumnName<'a>> {
        let schema = &self.manifest.schema;
        if column == "event" || schema.event_column.as_deref() == Some(column) {
            return Ok(ColumnName::Event);
        }
        if schema.properties.iter().any(|name| name == column) {
            return Ok(ColumnName::Property(column));
        }
        let names = self.column_names()?.chain(["event"]);
        Err(Error::Query(match nearest(column, names) {
            Some(name) => format!("there is no column {column:?}; did you mean {name:?}?"),
            None => format!("there is no column {column:?}; inspect the index to see its columns"),
        }))
    }

    fn location(&self) -> String {
        match &self.files.origin {
            Origin::Lone { path, .. } => path.clone(),
            Origin::Stored { storage, .. } => storage.location(),
        }
    }

    /// The error for files that are sound alone, but disagree.
    pub(crate) fn damaged(&self, detail: String) -> Error {
        Error::Damaged { file: self.location(), detail }
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index")
            .field("location", &self.location())
            .field("generation", &self.generation())
            .finish()
    }
}
