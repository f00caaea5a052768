//! The ways to open an index: from storage, from one segment, or from a pin.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::files::{Files, Origin};
use super::{Index, View, generations};
use crate::format::manifest::{
    self, BatchEntry, FileEntry, IdRunEntry, Manifest, SegmentEntry, ShardEntry,
};
use crate::format::{File, FileKind, IdRun, RankedBitmap, Segment};
use crate::sealed::{seal, unseal};
use crate::storage::map_file;
use crate::{Bytes, Directory, Error, Result, Storage};

impl Index {
    /// Opens a directory, or one segment file alone, by mapping.
    ///
    /// To read files without mapping them, give [`Directory::unmapped`] to [`Index::open_storage`].
    pub fn open(path: impl AsRef<Path>) -> Result<Index> {
        let path = path.as_ref();
        let failed = |error| Error::io(path.display(), error);
        if path.metadata().map_err(failed)?.is_file() {
            Index::open_lone(path.display().to_string(), map_file(path).map_err(failed)?)
        } else {
            Index::open_storage(Arc::new(Directory::new(path)))
        }
    }

    /// Opens the newest generation in `storage`.
    pub fn open_storage(storage: Arc<dyn Storage>) -> Result<Index> {
        let generations::Generation { manifest, checksum, .. } = generations::newest(&*storage)?;
        let origin = Origin::Stored { storage, generation: manifest.generation };
        Ok(Index::new(manifest, checksum, origin))
    }

    /// Opens the bytes of one segment file, without copying them.
    ///
    /// A build that makes one segment puts everything in it. A segment from a larger index has
    /// neither its deletions nor the ids of the users whom earlier segments brought.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Index> {
        Index::open_lone("segment".to_owned(), Arc::new(bytes))
    }

    /// This snapshot, for [`Index::open_pinned`] in any process of this release.
    ///
    /// It holds the manifest itself, since the next commit deletes the manifest's file.
    pub fn pin(&self) -> Result<Vec<u8>> {
        match &self.files.origin {
            Origin::Stored { .. } => Ok(seal(&(&*self.manifest, self.checksum))),
            Origin::Lone { path, .. } => Err(Error::Query(format!(
                "{path} is one segment; open the directory of its index instead"
            ))),
        }
    }

    /// Opens the snapshot of [`Index::pin`], whatever has been committed since. It reads nothing.
    pub fn open_pinned(storage: Arc<dyn Storage>, pin: &[u8]) -> Result<Index> {
        let (manifest, checksum): (Manifest, u32) = unseal(pin, "the pinned manifest")?;
        let origin = Origin::Stored { storage, generation: manifest.generation };
        Ok(Index::new(manifest, checksum, origin))
    }

    fn open_lone(path: String, bytes: Bytes) -> Result<Index> {
        let segment = Segment::open(File::open(&path, bytes.clone(), FileKind::Segment)?)?;
        let (manifest, checksum) = (manifest_of(&segment)?, segment.file.summary().checksum);
        Ok(Index::new(manifest, checksum, Origin::Lone { path, bytes }))
    }

    fn new(manifest: Manifest, checksum: u32, origin: Origin) -> Index {
        let (manifest, files) = (Arc::new(manifest), Arc::new(Files::new(origin)));
        let (memo, definitions) = Default::default();
        Index { manifest, checksum, files, memo, definitions, view: View::Defined }
    }
}

/// The manifest that one segment file implies.
fn manifest_of(segment: &Segment) -> Result<Manifest> {
    let summary = segment.file.summary();
    let name = segment.file.name().to_owned();
    let file = FileEntry { name, len: summary.len, checksum: summary.checksum };

    let (column, numbers) = segment.batch_column()?;
    let mut batches = BTreeMap::new();
    for (key, number) in (0..).zip(numbers) {
        batches.insert(number, column.count(key..key + 1)? as u32);
    }
    let batch = |(&number, &events): (&u32, &u32)| BatchEntry {
        number,
        columns: None,
        name: None,
        fingerprint: None,
        files: Vec::new(),
        times: None,
        settings: 0,
        events: events.into(),
    };
    let id_run = IdRun::open(&segment.file)?.map(|run| IdRunEntry {
        file: file.clone(),
        start: run.covered().start,
        end: run.covered().end,
        ids: run.len(),
        text_bytes: 0,
    });
    let users = RankedBitmap::new(segment.users()?);
    let last_user = users.nth(segment.user_count as usize - 1).and_then(|n| n.checked_add(1));
    let entry = SegmentEntry {
        file,
        rows: segment.rows,
        first: segment.clock.first,
        last: segment.clock.last,
        patch: false,
        tombstones: None,
        batches,
        cost: 0,
    };
    let (Some(next_user), true) = (last_user, entry.live_rows() == u64::from(segment.rows)) else {
        return Err(segment.file.damaged("its header does not count its users and rows"));
    };
    Ok(Manifest {
        schema: manifest::from_json(&segment.file)?,
        batches: entry.batches.iter().map(batch).collect(),
        shards: vec![ShardEntry {
            segments: vec![entry],
            id_runs: Vec::from_iter(id_run),
            next_user,
            ..ShardEntry::default()
        }],
        ..Manifest::default()
    })
}
