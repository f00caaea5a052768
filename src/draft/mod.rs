//! The next generation of an index, until it is committed or abandoned.
//!
//! Every kind of write changes a [`Draft`]. This folder has what they share: new files, user `ids`,
//! `tombstones`, `erased` ids, the `rows` that writes pass around, and the `commit`.

pub(crate) mod backlog;
mod commit;
mod erased;
pub(crate) mod ids;
pub(crate) mod options;
pub(crate) mod row_codec;
pub(crate) mod rows;
pub(crate) mod tombstones;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use roaring::RoaringBitmap;

use crate::format::erased::ErasedIds;
use crate::format::manifest::{
    FileEntry, KNOWN_WRITER_FEATURES, Manifest, Schema, SegmentEntry, ShardEntry,
};
use crate::format::names::FileName;
use crate::format::{Caller, FileKind, FileLayout, FileSummary, Scratch};
use crate::index::files::{Files, Origin};
use crate::index::generations::{self, Generation};
use crate::index::live::LiveSegment;
use crate::limits::MAX_SHARDS;
use crate::storage::{Storage, locate};
use crate::{Control, Error, Result};
use options::{Summary, WriteOptions, WriteProgress, WriteStage};

/// A writer that is overtaken by more commits than this cannot tell whether its own landed.
const MAX_ANCESTORS: usize = 64;

/// Dropping a draft that was not committed deletes the files that it made.
pub(crate) struct Draft {
    pub storage: Arc<dyn Storage>,
    pub options: WriteOptions,
    pub manifest: Manifest,
    pub summary: Summary,
    /// By file name, all the dead rows of each segment or link run that this draft has deleted
    /// from.
    pub tombstones: BTreeMap<String, Arc<RoaringBitmap>>,
    /// Bytes of the write's memory that the linker is using, and that the pipeline must leave free.
    pub reserved: u64,
    erased: OnceLock<Arc<ErasedIds>>,
    /// The files that this draft made, and that no other writer can be relying on.
    pub(crate) created: Vec<String>,
    /// The next `n` to try in the name of each shard's files.
    pub(crate) next_names: HashMap<usize, u64>,
}

impl Draft {
    /// Starts from the index that is in `storage`.
    pub fn change(storage: Arc<dyn Storage>, options: WriteOptions) -> Result<Draft> {
        let Generation { mut manifest, checksum, writer_features } =
            generations::newest(&*storage)?;
        // This release would drop what it does not know from the manifest, and delete its files.
        let unknown = writer_features & !KNOWN_WRITER_FEATURES;
        if unknown != 0 {
            let detail = format!("changing it requires unknown features {unknown:#x}");
            return Err(Error::Unsupported { file: storage.location(), detail });
        }
        manifest.generation = following(&*storage, manifest.generation)?;
        manifest.spared_from.get_or_insert(manifest.generation);
        manifest.ancestors.insert(0, checksum);
        manifest.ancestors.truncate(MAX_ANCESTORS);
        // Every file is marked as retired. The commit unmarks those that are still in use.
        let live: Vec<String> = manifest.files().into_keys().map(str::to_owned).collect();
        manifest.retired.extend(live);
        Ok(Draft::new(storage, options, manifest))
    }

    /// Starts again from the newest generation, and keeps the files that it has made so far.
    pub fn restart(&mut self) -> Result<()> {
        let mut newest = Draft::change(self.storage.clone(), self.options.clone())?;
        self.manifest = std::mem::take(&mut newest.manifest);
        self.tombstones.clear();
        Ok(())
    }

    /// Starts an empty index.
    pub fn create(storage: Arc<dyn Storage>, options: WriteOptions) -> Result<Draft> {
        let shards = empty_shards(options.shards.unwrap_or(1))?;
        let replaced = generation_to_replace(&*storage, options.overwrite)?;
        // A damaged index can be overwritten too.
        let parent = replaced.and_then(|generation| generations::read(&*storage, generation).ok());
        let lineage =
            parent.iter().flat_map(|p| [&p.checksum].into_iter().chain(&p.manifest.ancestors));
        let tz = options.tz.clone().unwrap_or_default().name().to_owned();
        let manifest = Manifest {
            generation: following(&*storage, replaced.unwrap_or(0))?,
            ancestors: lineage.copied().take(MAX_ANCESTORS).collect(),
            schema: Schema { tz, ..Schema::default() },
            shards,
            next_batch: 1,
            ..Manifest::default()
        };
        let mut draft = Draft::new(storage, options, manifest);
        if parent.as_ref().is_some_and(|parent| parent.manifest.definitions.is_some()) {
            let fact = "the index that is replaced has definitions, and the new one does not";
            draft.summary.warnings.push(format!("{fact}; store them again with `stepdex define`"));
        }
        if parent.is_some_and(|parent| parent.manifest.erased.is_some()) {
            let fact = "the index that is replaced remembers erased ids, and the new one does not";
            draft.summary.warnings.push(format!("{fact}; erase them again"));
        }
        Ok(draft)
    }

    pub(crate) fn new(
        storage: Arc<dyn Storage>,
        options: WriteOptions,
        manifest: Manifest,
    ) -> Draft {
        let (summary, tombstones, reserved, erased, created, next_names) = Default::default();
        Draft {
            storage,
            options,
            manifest,
            summary,
            tombstones,
            reserved,
            erased,
            created,
            next_names,
        }
    }

    /// Opens files for reading. Mapped files count as memory, so drop it soon.
    pub fn files(&self) -> Files {
        let (storage, generation) = (self.storage.clone(), self.manifest.generation - 1);
        let control = self.options.cancel.clone().map(Control::cancelled_by).unwrap_or_default();
        Files::new(Origin::Stored { storage, generation })
            .under(Caller { control, rehearsal: None })
    }

    /// A segment as it stands in the draft, with the tombstones that it has yet to write.
    pub fn live(&self, entry: &SegmentEntry) -> Result<LiveSegment> {
        match self.tombstones.get(&entry.file.name).cloned() {
            Some(dead) => Ok(LiveSegment { segment: self.files().segment(entry)?, dead }),
            None => self.files().live(entry),
        }
    }

    /// Stores what `finish` writes, under the first free name.
    pub fn add_file(
        &mut self,
        shard: usize,
        kind: FileKind,
        finish: impl FnOnce(&mut Vec<u8>) -> io::Result<FileSummary>,
    ) -> Result<FileEntry> {
        let (bytes, summary) = self.encode(finish)?;
        self.add_next_file(shard, kind, |storage, name| {
            storage.create(name, &bytes).map(|()| summary)
        })
    }

    /// [`Draft::add_file`], for a file that may not fit in memory.
    pub fn add_large_file(&mut self, shard: usize, file: &FileLayout) -> Result<FileEntry> {
        self.add_next_file(shard, file.kind, |storage, name| {
            let mut summary = None;
            let mut write = |out: &mut dyn Write| file.write_to(out).map(|it| summary = Some(it));
            storage.create_with(name, file.len(), &mut write)?;
            summary.ok_or_else(|| io::Error::other("the storage did not take the file's bytes"))
        })
    }

    fn add_next_file(
        &mut self,
        shard: usize,
        kind: FileKind,
        create: impl Fn(&dyn Storage, &str) -> io::Result<FileSummary>,
    ) -> Result<FileEntry> {
        self.check_cancel()?;
        let next = self.next_names.get(&shard).copied();
        let first = next.unwrap_or_else(|| self.storage.first_number());
        let (name, n, FileSummary { len, checksum }) =
            self.create_file(shard, first, kind, create)?;
        self.next_names.insert(shard, n + 1);
        self.summary.bytes_written += len;
        Ok(FileEntry { name, len, checksum })
    }

    /// Has other commits spare the files that are made for this generation from now on, so that a
    /// compaction can use them even if it loses.
    pub fn mark_pending(&mut self) -> Result<()> {
        let first = self.storage.first_number();
        self.create_file(0, first, FileKind::Pending, |storage, name| storage.create(name, &[]))?;
        // A commit that missed the mark frees names, which their old owners may yet delete again.
        if self.is_overtaken()? { Err(self.conflict()) } else { Ok(()) }
    }

    /// Takes the first free name from number `n` on, and returns it with its number and what `create`
    /// gave.
    fn create_file<T>(
        &mut self,
        shard: usize,
        mut n: u64,
        kind: FileKind,
        create: impl Fn(&dyn Storage, &str) -> io::Result<T>,
    ) -> Result<(String, u64, T)> {
        let generation = self.manifest.generation;
        loop {
            let name = FileName::Data { generation, shard, n, kind }.to_string();
            match create(&*self.storage, &name) {
                Ok(made) => {
                    self.created.push(name.clone());
                    return Ok((name, n, made));
                }
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => n += 1,
                // If another writer has committed this generation, it deleted our temporary file.
                Err(_) if self.is_overtaken().unwrap_or(false) => return Err(self.conflict()),
                Err(error) => return Err(Error::io(locate(&*self.storage, &name), error)),
            }
        }
    }

    pub(crate) fn encode(
        &self,
        finish: impl FnOnce(&mut Vec<u8>) -> io::Result<FileSummary>,
    ) -> Result<(Vec<u8>, FileSummary)> {
        let mut bytes = Vec::new();
        let summary = finish(&mut bytes).map_err(|e| Error::io(self.storage.location(), e))?;
        Ok((bytes, summary))
    }

    pub(crate) fn is_overtaken(&self) -> Result<bool> {
        Ok(generations::newest_number(&*self.storage)? >= Some(self.manifest.generation))
    }

    pub(crate) fn conflict(&self) -> Error {
        Error::Conflict(format!(
            "{}: another writer committed first, so this one changed nothing; run it again",
            self.storage.location()
        ))
    }

    /// A local file with no name, for what does not fit in memory.
    pub fn spill_file(&self) -> Result<File> {
        self.spill_opener()().map_err(|error| self.spill_error(error))
    }

    /// Room for spools, which take `memory` at most and then a spill file.
    pub fn scratch(&self, memory: u64) -> Scratch {
        Scratch::new(memory, self.spill_name(), self.spill_opener())
    }

    pub fn spill_error(&self, error: io::Error) -> Error {
        Error::io(self.spill_name(), error)
    }

    fn spill_opener(&self) -> impl Fn() -> io::Result<File> + Send + Sync + use<> {
        let (storage, directory) = (self.storage.clone(), self.options.spill_directory.clone());
        move || directory.as_ref().map_or_else(|| storage.scratch(), tempfile::tempfile_in)
    }

    fn spill_name(&self) -> String {
        match &self.options.spill_directory {
            Some(directory) => format!("the spill file in {}", directory.display()),
            None => format!("the spill file for {}", self.storage.location()),
        }
    }

    pub fn check_cancel(&self) -> Result<()> {
        match &self.options.cancel {
            Some(flag) if flag.load(Ordering::Relaxed) => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }

    pub fn report(&self, stage: WriteStage, done: u64, total: u64) {
        if let Some(progress) = &self.options.progress {
            progress(WriteProgress { stage, done, total });
        }
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        for name in self.created.iter().rev() {
            // What cannot be deleted now is swept by the next commit.
            let _ = self.storage.delete(name);
        }
    }
}

pub(crate) fn empty_shards(count: u32) -> Result<Vec<ShardEntry>> {
    if !(1..=MAX_SHARDS).contains(&(count as usize)) {
        return Err(Error::Query(format!("shards must be from 1 to {MAX_SHARDS}, not {count}")));
    }
    Ok(vec![ShardEntry::default(); count as usize])
}

fn following(storage: &dyn Storage, generation: u64) -> Result<u64> {
    generation.checked_add(1).ok_or_else(|| Error::Damaged {
        file: storage.location(),
        detail: "its generation cannot be raised; build in an empty directory".to_owned(),
    })
}

/// The generation of the index that a build would replace, if it may build here at all.
fn generation_to_replace(storage: &dyn Storage, overwrite: bool) -> Result<Option<u64>> {
    let place = storage.location();
    let names = generations::list(storage, "")?;
    let newest = generations::newest_number(storage)?;
    if newest.is_none() {
        // File managers and file systems put these in directories that their users see as empty.
        let is_litter = |name: &str| name.starts_with('.') || name == "lost+found";
        let is_foreign = |name: &&String| FileName::parse_any(name).is_none() && !is_litter(name);
        if let Some(name) = names.iter().filter(is_foreign).min() {
            return Err(Error::Query(format!(
                "{place} is not an index, and holds {name:?}; name a new or empty directory"
            )));
        }
    }
    // Without a manifest, files of generation 1 were left by a build that was killed. Files of
    // later generations belong to an index that has lost its manifest.
    let orphans = names.iter().filter_map(|name| FileName::parse_any(name));
    match newest.or(orphans.map(FileName::generation).max().filter(|&generation| generation > 1)) {
        Some(_) if !overwrite => Err(Error::Query(format!(
            "{place} already holds an index; append to it, or pass --overwrite to replace it"
        ))),
        replaced => Ok(replaced),
    }
}
