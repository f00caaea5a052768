//! Reads the container that every kind of file shares. See `builder` for its layout.

use std::ops::Range;

use byteorder::{ByteOrder, LE};
use serde::{Deserialize, Serialize};

use super::blocks::{self, CheckedBlocks};
use super::footer::{FOOTER_LEN, Footer, MAGIC};
use super::section::{ENTRY_LEN, NO_COLUMN};
use super::{Caller, FileKind, Region, Remote, SectionEntry, SectionKind};
use crate::storage::{Bytes, Expected};
use crate::{Error, Result};

/// What tells one file from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileSummary {
    pub len: u64,
    /// The footer's CRC, which depends on every byte.
    pub checksum: u32,
}

/// An open file. Its blocks are checked the first time they are read.
pub(crate) struct File {
    name: String,
    bytes: Bytes,
    footer: Footer,
    checked: CheckedBlocks,
    /// What brings the blocks that are not here yet.
    remote: Option<Remote>,
}

impl File {
    /// Checks the footer and the directory, and nothing else.
    pub fn open(name: impl Into<String>, bytes: Bytes, kind: FileKind) -> Result<File> {
        File::open_any_kind(name.into(), bytes, None)?.of_kind(kind)
    }

    /// [`File::open`], for `bytes` that `remote` fills in.
    pub fn open_remote(name: &str, bytes: Bytes, remote: Remote, kind: FileKind) -> Result<File> {
        let file = File::open_any_kind(name.to_owned(), bytes, Some(remote))?.of_kind(kind)?;
        file.prefetch_headers();
        Ok(file)
    }

    fn open_any_kind(name: String, bytes: Bytes, remote: Option<Remote>) -> Result<File> {
        let footer = Footer::decode(&name, (*bytes).as_ref())?;
        let file = File { name, bytes, footer, checked: CheckedBlocks::new(), remote };
        file.check(file.directory_range())?;
        Ok(file)
    }

    fn of_kind(self, kind: FileKind) -> Result<File> {
        if self.footer.kind != kind as u16 {
            return Err(self.damaged(format!("not a {kind:?} file").to_lowercase()));
        }
        Ok(self)
    }

    /// The same open file, for another caller.
    pub fn under(&self, caller: &Caller) -> File {
        File {
            name: self.name.clone(),
            bytes: self.bytes.clone(),
            footer: self.footer,
            checked: self.checked.clone(),
            remote: self.remote.as_ref().map(|remote| remote.under(caller)),
        }
    }

    pub(super) fn remote(&self) -> Option<&Remote> {
        self.remote.as_ref()
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn summary(&self) -> FileSummary {
        let footer = &self.all()[self.all().len() - FOOTER_LEN..];
        FileSummary { len: self.footer.file_len, checksum: Footer::crc(footer) }
    }

    pub fn writer_features(&self) -> u32 {
        self.footer.writer_features
    }

    /// The size of the blocks that have been read since the file was opened.
    pub fn bytes_checked(&self) -> u64 {
        (self.checked.count() << self.footer.block_shift).min(self.footer.file_len)
    }

    #[cold]
    pub fn damaged(&self, detail: impl Into<String>) -> Error {
        Error::Damaged { file: self.name.clone(), detail: detail.into() }
    }

    /// Fails, naming the format's `rule`, unless it `holds`.
    pub fn require(&self, holds: bool, rule: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.damaged(format!("breaks the rule that {rule}"))) }
    }

    /// A section that belongs to no column. One that the file lacks is empty.
    pub fn section(&self, kind: SectionKind) -> Result<Region<'_>> {
        self.column_section(NO_COLUMN, kind)
    }

    pub(super) fn column_section(&self, column: u32, kind: SectionKind) -> Result<Region<'_>> {
        let sections = Region::new(self, &self.all()[..self.footer.directory as usize]);
        sections.part(self.entry(column, kind as u32).map_or(0..0, |entry| entry.range()))
    }

    pub(super) fn entry(&self, column: u32, kind: u32) -> Option<SectionEntry> {
        let directory = self.directory();
        let found = directory
            .binary_search_by_key(&(column, kind), |bytes| SectionEntry::decode(bytes).sort_key());
        found.ok().map(|index| SectionEntry::decode(&directory[index]))
    }

    /// The section that holds some bytes. The directory lies in none, and so is not read for itself.
    pub(super) fn section_around(&self, bytes: &Range<u64>) -> Option<SectionEntry> {
        let holds = |it: &SectionEntry| it.offset <= bytes.start && bytes.end <= it.range().end;
        (bytes.end <= self.footer.directory).then(|| self.entries().find(holds))?
    }

    /// Every section, by column and then kind.
    pub fn entries(&self) -> impl Iterator<Item = SectionEntry> {
        self.directory().iter().map(SectionEntry::decode)
    }

    pub(super) fn column_count(&self) -> u32 {
        let directory = self.directory();
        let of_columns = directory.partition_point(|e| SectionEntry::decode(e).column != NO_COLUMN);
        let last = directory[..of_columns].last().map(SectionEntry::decode);
        last.map_or(0, |entry| entry.column.saturating_add(1))
    }

    /// The directory, the checksums and the footer, each with its bytes' range.
    pub fn tail(&self) -> [(&'static str, Range<u64>); 3] {
        let Footer { directory, checksums, file_len, .. } = self.footer;
        let footer = file_len - FOOTER_LEN as u64;
        [
            ("directory", directory..checksums),
            ("block checksums", checksums..footer),
            ("footer", footer..file_len),
        ]
    }

    /// Checks every byte against its checksum, and the directory against its rules.
    pub fn verify_blocks(&self) -> Result<()> {
        self.check(0..self.footer.checksums as usize)?;
        if crc32fast::hash(self.checksums()) != self.footer.checksums_crc {
            return Err(self.damaged("the block checksums fail their own checksum"));
        }
        let inside = |entry: SectionEntry| {
            entry.offset >= MAGIC.len() as u64
                && entry.offset.saturating_add(entry.len) <= self.footer.directory
        };
        let sorted = self.entries().map(|entry| entry.sort_key()).is_sorted_by(|a, b| a < b);
        if !sorted || !self.entries().all(inside) {
            return Err(self.damaged("the directory is out of order or points outside the file"));
        }
        Ok(())
    }

    /// Makes sure that every block under `range` has passed its checksum.
    #[inline(always)]
    pub(super) fn check(&self, range: Range<usize>) -> Result<()> {
        if !range.is_empty() {
            for block in self.blocks_under(&range) {
                if !self.checked.contains(block) {
                    return self.check_blocks(range);
                }
            }
        }
        Ok(())
    }

    /// Whether every block under `range`, which has some, has passed its checksum already.
    pub(super) fn is_checked(&self, range: &Range<u64>) -> bool {
        let range = range.start as usize..range.end as usize;
        self.blocks_under(&range).all(|block| self.checked.contains(block))
    }

    /// The range must not be empty.
    #[inline(always)]
    fn blocks_under(&self, range: &Range<usize>) -> Range<usize> {
        let shift = self.footer.block_shift;
        range.start >> shift..((range.end - 1) >> shift) + 1
    }

    #[cold]
    #[inline(never)]
    fn check_blocks(&self, range: Range<usize>) -> Result<()> {
        if let Some(remote) = &self.remote {
            remote.fetch(self, range.start as u64..range.end as u64)?;
        }
        let blocks = self.blocks_under(&range);
        blocks.filter(|&it| !self.checked.contains(it)).try_for_each(|it| self.check_block(it))
    }

    fn check_block(&self, block: usize) -> Result<()> {
        let start = block << self.footer.block_shift;
        let end = (start + (1 << self.footer.block_shift)).min(self.footer.checksums as usize);
        let expected = LE::read_u32(&self.checksums()[block * 4..]);
        let passes = || blocks::checksum(block, &self.all()[start..end]) == expected;
        if !passes() {
            let place = start as u64..end as u64;
            self.remote.iter().try_for_each(|remote| remote.fetch_again(place.clone()))?;
            if !passes() {
                return Err(self.damaged(blocks::failure(block, place)));
            }
        }
        self.checked.insert(block);
        Ok(())
    }

    fn all(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }

    fn directory_range(&self) -> Range<usize> {
        self.footer.directory as usize..self.footer.checksums as usize
    }

    fn directory(&self) -> &[[u8; ENTRY_LEN]] {
        self.all()[self.directory_range()].as_chunks().0
    }

    fn checksums(&self) -> &[u8] {
        &self.all()[self.footer.checksums as usize..self.all().len() - FOOTER_LEN]
    }
}

impl Expected {
    /// Whether `bytes` have this file's footer. It reads only their two ends.
    pub fn matches(self, bytes: &Bytes) -> bool {
        self.open(bytes).is_some()
    }

    /// Whether `bytes` are this file, undamaged. It reads them all.
    pub fn verifies(self, bytes: &Bytes) -> bool {
        self.open(bytes).is_some_and(|file| file.verify_blocks().is_ok())
    }

    /// The checksum covers the file's kind, so that needs no check of its own.
    fn open(self, bytes: &Bytes) -> Option<File> {
        let summary = FileSummary { len: self.len, checksum: self.checksum };
        File::open_any_kind(String::new(), bytes.clone(), None)
            .ok()
            .filter(|file| file.summary() == summary)
    }
}
