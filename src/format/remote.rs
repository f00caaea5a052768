//! Reads a file whose blocks are fetched as they are needed.
//!
//! Any read that counts fetches what it lacks, so no answer depends on a guess. The guesses, here, in
//! `readahead` and in a `rehearsal`, only turn many small requests that wait for each other into a
//! few large ones that do not.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::readahead::{NEAR, REQUEST_WORTH, Readahead, joined};
use super::{File, Rehearsal, SectionEntry, SectionKind};
use crate::storage::SparseFile;
use crate::{Control, Error, Result};

/// Sections up to this size are fetched on opening, and so many bytes of them in all.
const SMALL_SECTION: u64 = 8 << 10;
const SMALL_SECTIONS: u64 = 256 << 10;

/// Says what a failed fetch means for the index.
pub(crate) type Explain = Box<dyn Fn(io::Error) -> Error + Send + Sync>;

/// Whoever reads a remote file.
#[derive(Clone, Default)]
pub(crate) struct Caller {
    /// Ends the waits for the store.
    pub control: Control,
    pub rehearsal: Option<Arc<Rehearsal>>,
}

/// One caller's way to a file's missing blocks.
pub(crate) struct Remote {
    shared: Arc<Shared>,
    caller: Caller,
    scan: OnceLock<Arc<Scan>>,
}

struct Shared {
    blocks: Arc<dyn SparseFile>,
    explain: Explain,
    readahead: Mutex<Readahead>,
}

/// Files that are read side by side, all in the same way.
struct Scan {
    files: Vec<File>,
    /// How many places in each section it visits.
    visits: u64,
}

impl Remote {
    pub fn new(blocks: Arc<dyn SparseFile>, explain: Explain, caller: &Caller) -> Remote {
        let shared = Arc::new(Shared { blocks, explain, readahead: Mutex::default() });
        Remote { shared, caller: caller.clone(), scan: OnceLock::new() }
    }

    pub(super) fn under(&self, caller: &Caller) -> Remote {
        Remote { shared: self.shared.clone(), caller: caller.clone(), scan: OnceLock::new() }
    }

    /// Waits for a `range` of `file`, and asks for what is likely to be read next.
    pub(super) fn fetch(&self, file: &File, range: Range<u64>) -> Result<()> {
        if !self.shared.blocks.expects(range.clone()) {
            self.read_ahead(file, &range)?;
        }
        self.wait_for(range)
    }

    /// Fetches a range whose local copy is damaged.
    pub(super) fn fetch_again(&self, range: Range<u64>) -> Result<()> {
        self.shared.blocks.discard(range.clone()).map_err(&self.shared.explain)?;
        self.wait_for(range)
    }

    fn wait_for(&self, range: Range<u64>) -> Result<()> {
        let control = &self.caller.control;
        let fetched = self.shared.blocks.fetch(range, &|| control.may_wait());
        fetched.or_else(|error| control.check().and_then(|()| Err((self.shared.explain)(error))))
    }

    fn read_ahead(&self, file: &File, needed: &Range<u64>) -> Result<()> {
        let Some(section) = file.section_around(needed) else { return Ok(()) };
        let mut readahead = self.shared.readahead.lock().unwrap_or_else(PoisonError::into_inner);
        let wanted = readahead.after_miss(needed, &section.range(), file.summary().len);
        drop(readahead);

        let is_whole = wanted == section.range();
        let is_scanned = |scan: &&Arc<Scan>| {
            // A scan reads the postings of only some keys, however many users it visits.
            is_whole
                || !section.holds_postings()
                    && scan.visits.saturating_mul(REQUEST_WORTH) >= section.len
        };
        let scan = self.scan.get().filter(is_scanned);
        file.prefetch([wanted].into_iter().chain(scan.map(|_| section.range())));
        let others = scan.iter().flat_map(|scan| &scan.files).filter(|it| it.name() != file.name());
        for other in others {
            other.prefetch(other.counterpart(file, section)?.map(|it| it.range()));
        }
        Ok(())
    }
}

impl File {
    /// Says that remote `files` are about to be read side by side, at some number of places. A
    /// section that one of them turns out to need is then fetched for all.
    pub fn expect_scan<'a>(files: impl Iterator<Item = &'a File> + Clone, visits: u64) {
        let remotes = || files.clone().filter_map(|file| Some((file, file.remote()?)));
        let copies = remotes().map(|(file, remote)| file.under(&remote.caller));
        let scan = Arc::new(Scan { files: copies.collect(), visits });
        remotes().for_each(|(_, remote)| drop(remote.scan.set(scan.clone())));
    }

    /// Starts to fetch every block, if the file is remote.
    pub fn prefetch_all(&self) {
        self.prefetch(Some(0..self.summary().len));
    }

    pub fn is_remote(&self) -> bool {
        self.remote().is_some()
    }

    /// See [`SparseFile::is_evicted`].
    pub fn is_evicted(&self) -> bool {
        self.remote().is_some_and(|remote| remote.shared.blocks.is_evicted())
    }

    /// Starts to fetch some ranges, if the file is remote.
    pub(super) fn prefetch(&self, ranges: impl IntoIterator<Item = Range<u64>>) {
        let Some(remote) = self.remote() else { return };
        let ranges = Vec::from_iter(ranges.into_iter().filter(|it| !it.is_empty()));
        joined(ranges, NEAR).into_iter().for_each(|range| remote.shared.blocks.prefetch(range));
    }

    /// Whether a rehearsal is to go on without some bytes, which it has then noted.
    pub(super) fn puts_off(&self, range: Range<u64>) -> bool {
        let Some(Remote { shared, caller, .. }) = self.remote() else { return false };
        let is_missing = || !self.is_checked(&range) && !shared.blocks.expects(range.clone());
        let rehearsal = caller.rehearsal.as_ref().filter(|_| is_missing());
        rehearsal.inspect(|it| it.note(self.name(), &shared.blocks, range)).is_some()
    }

    /// Starts to fetch the headers and small dictionaries, which would be read one after another.
    pub(super) fn prefetch_headers(&self) {
        use SectionKind::*;
        let mut room = SMALL_SECTIONS;
        self.prefetch(self.entries().filter_map(|entry| {
            let is = |kinds: &[SectionKind]| kinds.iter().any(|&kind| entry.kind == kind as u32);
            if is(&[SegmentHeader, ColumnHeader, Users]) {
                Some(entry.range())
            } else if is(&[GapOffsets, Buckets]) {
                // Each starts with a count.
                Some(entry.offset..entry.offset.saturating_add(8))
            } else if is(&[Keys, KeyOffsets]) && entry.len <= SMALL_SECTION.min(room) {
                room -= entry.len;
                Some(entry.range())
            } else {
                None
            }
        }));
    }

    /// The section that is to this file what `section` is to `other`.
    fn counterpart(&self, other: &File, section: SectionEntry) -> Result<Option<SectionEntry>> {
        let column = match section.column() {
            Some(number) => self.column_number(other.column_name(number)?)?,
            None => Some(section.column),
        };
        Ok(column.and_then(|column| self.entry(column, section.kind)))
    }
}
