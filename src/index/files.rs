//! Opens the files that a manifest names, when they are first needed.

use std::io;
use std::sync::Arc;

use roaring::RoaringBitmap;

use super::cache::Cache;
use super::decoded::DecodedColumns;
use super::generations;
use crate::format::duplicates::{self, DuplicatesEntry};
use crate::format::erased::ErasedIds;
use crate::format::links::LinkRun;
use crate::format::manifest::{FileEntry, IdRunEntry, LinkRunEntry, SegmentEntry};
use crate::format::snapshot::TableEntry;
use crate::format::{
    Caller, Explain, File, FileKind, FileSummary, IdRun, Remote, Segment, tombstones,
};
use crate::storage::{Expected, SparseStorage, Storage, locate};
use crate::{Bytes, Error, Result, Timestamp};

#[derive(Clone)]
pub(crate) enum Origin {
    Stored { storage: Arc<dyn Storage>, generation: u64 },
    Lone { path: String, bytes: Bytes },
}

impl Origin {
    /// Whether no write has landed since the manifest that names the files.
    pub fn is_current(&self) -> Result<bool> {
        match self {
            Origin::Lone { .. } => Ok(true),
            Origin::Stored { storage, generation } => {
                Ok(generations::newest_number(&**storage)?.unwrap_or(0) == *generation)
            }
        }
    }

    /// What it means that the file at `path` could not be read.
    fn explain(&self, path: &str, error: io::Error) -> Error {
        let fact = match (error.kind(), error.get_ref().and_then(|it| it.downcast_ref())) {
            (_, Some(Error::Unsupported { detail, .. })) => {
                return Error::Unsupported { file: path.to_owned(), detail: detail.clone() };
            }
            (_, Some(Error::Damaged { detail, .. })) => detail.clone(),
            (io::ErrorKind::NotFound, _) => "the manifest names it, but it is missing".to_owned(),
            _ => return Error::io(path, error),
        };
        match self.is_current() {
            Ok(false) => Error::Conflict(format!(
                "{path} was removed by a write that landed after the index was opened; open it anew and try again"
            )),
            _ => Error::Damaged { file: path.to_owned(), detail: format!("{fact}; restore it") },
        }
    }
}

#[derive(Clone)]
pub(crate) struct Files {
    pub origin: Origin,
    segments: Arc<Cache<Arc<Segment>>>,
    /// Files of ids and of links, and tables.
    plain: Arc<Cache<Arc<File>>>,
    tombstones: Arc<Cache<Arc<RoaringBitmap>>>,
    pub decoded: Arc<DecodedColumns>,
    pub(super) caller: Caller,
}

impl Files {
    pub fn new(origin: Origin) -> Files {
        Files {
            origin,
            segments: Arc::new(Cache::new(|segment| segment.file.is_evicted())),
            plain: Arc::new(Cache::new(|file| file.is_evicted())),
            tombstones: Arc::new(Cache::new(|_| false)),
            decoded: Arc::default(),
            caller: Caller::default(),
        }
    }

    /// The same files with an empty cache, for a pass that should leave nothing mapped when it
    /// ends.
    pub fn unopened(&self) -> Files {
        Files { caller: self.caller.clone(), ..Files::new(self.origin.clone()) }
    }

    /// The same open files, for another caller.
    pub fn under(&self, caller: Caller) -> Files {
        Files { caller, ..self.clone() }
    }

    pub fn sparse(&self) -> Option<&dyn SparseStorage> {
        if let Origin::Stored { storage, .. } = &self.origin { storage.sparse() } else { None }
    }

    pub fn are_remote(&self) -> bool {
        self.sparse().is_some()
    }

    /// Whether reading them can mean waiting for a store.
    pub fn may_wait(&self) -> bool {
        self.are_remote() && self.caller.control.may_wait()
    }

    pub fn segment(&self, entry: &SegmentEntry) -> Result<Arc<Segment>> {
        let segment = self.segment_file(&entry.file)?;
        let clock = segment.clock;
        if segment.rows != entry.rows || entry.first < clock.first || entry.last > clock.last {
            return Err(segment.file.damaged("its rows or times are not what the manifest says"));
        }
        Ok(segment)
    }

    pub fn dead_rows(&self, entry: &SegmentEntry) -> Result<Option<Arc<RoaringBitmap>>> {
        let read = |named| self.dead(named, entry.rows, entry.live_rows());
        entry.tombstones.as_ref().map(read).transpose()
    }

    pub fn dead_records(&self, entry: &LinkRunEntry) -> Result<Arc<RoaringBitmap>> {
        let read = |named| self.dead(named, entry.records, entry.live_records());
        entry.tombstones.as_ref().map_or_else(|| Ok(Arc::default()), read)
    }

    fn dead(&self, named: &FileEntry, rows: u32, live: u64) -> Result<Arc<RoaringBitmap>> {
        self.tombstones.get(&named.name, named.len, || {
            let file = self.open(named, FileKind::Tombstones)?;
            let dead = tombstones::decode(&file)?;
            let inside = dead.max().is_some_and(|last| last < rows);
            if !inside || dead.len() + live != u64::from(rows) {
                return Err(file.damaged("its rows are not what the manifest says"));
            }
            Ok(Arc::new(dead))
        })
    }

    pub fn link_file(&self, entry: &LinkRunEntry) -> Result<Arc<File>> {
        self.plain_file(&entry.file, || {
            let file = self.open(&entry.file, FileKind::Links)?;
            if LinkRun::open(&file)?.record_count != entry.records {
                return Err(file.damaged("its records are not what the manifest says"));
            }
            Ok(file)
        })
    }

    pub fn id_file(&self, entry: &IdRunEntry) -> Result<IdFile> {
        let named = &entry.file;
        if named.kind() != Some(FileKind::Ids) {
            return self.segment_file(named).map(IdFile::Segment);
        }
        self.plain_file(named, || self.open(named, FileKind::Ids)).map(IdFile::Own)
    }

    pub fn table_file(&self, entry: &TableEntry) -> Result<Arc<File>> {
        self.plain_file(&entry.file, || self.open(&entry.file, FileKind::Table))
    }

    pub fn dead_users(&self, entry: &TableEntry) -> Result<Arc<RoaringBitmap>> {
        let Some(named) = &entry.tombstones else { return Ok(Arc::default()) };
        let decode = || tombstones::decode(&self.open(named, FileKind::Tombstones)?);
        self.tombstones.get(&named.name, named.len, || decode().map(Arc::new))
    }

    pub fn erased_ids(&self, named: &FileEntry) -> Result<ErasedIds> {
        ErasedIds::decode(&self.open(named, FileKind::Erased)?)
    }

    pub fn duplicates(&self, entry: &DuplicatesEntry) -> Result<Vec<(u128, Timestamp)>> {
        duplicates::decode(&self.open(&entry.file, FileKind::Duplicates)?, entry)
    }

    fn segment_file(&self, named: &FileEntry) -> Result<Arc<Segment>> {
        let open = || Segment::open(self.open(named, FileKind::Segment)?).map(Arc::new);
        let segment = self.segments.get(&named.name, self.heap_bytes(named), open)?;
        Ok(if segment.file.is_remote() { Arc::new(segment.under(&self.caller)) } else { segment })
    }

    fn plain_file(&self, named: &FileEntry, open: impl Fn() -> Result<File>) -> Result<Arc<File>> {
        let file = self.plain.get(&named.name, self.heap_bytes(named), || open().map(Arc::new))?;
        Ok(if file.is_remote() { Arc::new(file.under(&self.caller)) } else { file })
    }

    /// Opens a file afresh, and checks that it is the one that the manifest means.
    pub fn open(&self, named: &FileEntry, kind: FileKind) -> Result<File> {
        let storage = match &self.origin {
            Origin::Lone { path, bytes } => return File::open(path, bytes.clone(), kind),
            Origin::Stored { storage, .. } => &**storage,
        };
        let path = locate(storage, &named.name);
        let FileEntry { len, checksum, .. } = *named;
        let (expected, failed) = (Expected { len, checksum }, |it| self.origin.explain(&path, it));
        let Some(sparse) = storage.sparse() else {
            let bytes = storage.read_expected(&named.name, expected).map_err(failed)?;
            let file = File::open(&path, bytes, kind)?;
            let is_expected = file.summary() == FileSummary { len, checksum };
            return if is_expected { Ok(file) } else { Err(failed(Expected::unmet())) };
        };
        let opened = sparse.open(&named.name, expected, &|| self.caller.control.may_wait());
        let (bytes, blocks) = opened
            .map_err(|error| self.caller.control.check().err().unwrap_or_else(|| failed(error)))?;
        let (origin, place) = (self.origin.clone(), path.clone());
        let explain: Explain = Box::new(move |error| origin.explain(&place, error));
        File::open_remote(&path, bytes, Remote::new(blocks, explain, &self.caller), kind)
    }

    /// Drops the storage's local copy of a file, if it keeps one.
    pub fn forget(&self, name: &str) -> Result<()> {
        let Origin::Stored { storage, .. } = &self.origin else { return Ok(()) };
        storage.forget(name).map_err(|error| Error::io(locate(&**storage, name), error))
    }

    fn heap_bytes(&self, named: &FileEntry) -> u64 {
        match &self.origin {
            Origin::Stored { storage, .. } if storage.reads_copy() => named.len,
            _ => 0,
        }
    }
}

/// An open file that holds a run of ids.
pub(crate) enum IdFile {
    Segment(Arc<Segment>),
    Own(Arc<File>),
}

impl IdFile {
    pub fn file(&self) -> &File {
        match self {
            IdFile::Segment(segment) => &segment.file,
            IdFile::Own(file) => file,
        }
    }

    /// The run, which must be the one that `entry` describes.
    pub fn run(&self, entry: &IdRunEntry) -> Result<IdRun<'_>> {
        let agrees =
            |run: &IdRun| run.covered() == (entry.start..entry.end) && run.len() == entry.ids;
        let run = IdRun::open(self.file())?.filter(agrees);
        run.ok_or_else(|| self.file().damaged("its ids are not what the manifest says"))
    }
}
