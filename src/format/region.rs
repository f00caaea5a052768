//! The one way to reach a file's bytes: within bounds, and past their checksums.

use std::ops::Range;

use byteorder::{ByteOrder, LE};

use super::File;
use crate::{Error, Result};

/// Some bytes of a file that have not been read yet.
#[derive(Clone, Copy)]
pub(crate) struct Region<'a> {
    file: &'a File,
    offset: usize,
    bytes: &'a [u8],
}

impl<'a> Region<'a> {
    /// `bytes` must start where `file` does.
    pub(super) fn new(file: &'a File, bytes: &'a [u8]) -> Region<'a> {
        Region { file, offset: 0, bytes }
    }

    pub fn len(&self) -> u64 {
        self.bytes.len() as u64
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub(super) fn is_remote(&self) -> bool {
        self.file.is_remote()
    }

    /// Where it is in its file.
    pub(super) fn place(&self) -> Range<u64> {
        self.offset as u64..self.offset as u64 + self.len()
    }

    /// A range from a file is a claim, and this is where it is checked.
    #[inline(always)]
    pub fn part(&self, range: Range<u64>) -> Result<Region<'a>> {
        if range.start > range.end || range.end > self.len() {
            return Err(self.malformed("an offset"));
        }
        let (start, end) = (range.start as usize, range.end as usize);
        Ok(Region { file: self.file, offset: self.offset + start, bytes: &self.bytes[start..end] })
    }

    /// Splits off the first `len` bytes.
    pub fn take(&mut self, len: u64) -> Result<Region<'a>> {
        let taken = self.part(0..len)?;
        *self = self.part(len..self.len())?;
        Ok(taken)
    }

    pub fn take_u32(&mut self) -> Result<u32> {
        Ok(LE::read_u32(self.take(4)?.read()?))
    }

    pub fn take_u64(&mut self) -> Result<u64> {
        Ok(LE::read_u64(self.take(8)?.read()?))
    }

    #[inline(always)]
    pub fn read(&self) -> Result<&'a [u8]> {
        self.file.check(self.offset..self.offset + self.bytes.len())?;
        Ok(self.bytes)
    }

    /// [`Region::read`], but a [rehearsal](super::Rehearsal) gets `None` and does not wait.
    #[inline]
    pub(super) fn read_or_put_off(&self) -> Result<Option<&'a [u8]>> {
        let is_put_off = self.is_remote() && !self.is_empty() && self.file.puts_off(self.place());
        if is_put_off { Ok(None) } else { self.read().map(Some) }
    }

    /// Checks `range` alone, but returns the whole region, so that a caller can load eight bytes
    /// at a time and mask off those outside `range`.
    #[inline(always)]
    pub(super) fn read_around(&self, range: Range<u64>) -> Result<&'a [u8]> {
        self.part(range)?.read()?;
        Ok(self.bytes)
    }

    /// The whole region, for a caller that uses only a part that it has read before.
    #[inline(always)]
    pub(super) fn reread(&self) -> &'a [u8] {
        self.bytes
    }

    /// The error for bytes that pass their checksum but break the format's rules.
    #[cold]
    pub fn malformed(&self, what: &str) -> Error {
        self.file.damaged(format!("{what} near byte {} is malformed", self.offset))
    }
}
