//! Files that are far away, and arrive a range at a time.
//!
//! The reader decides what to fetch and when. The storage makes the requests, and keeps a block only
//! if it passes its checksum, so a bad reply never touches bytes that someone is reading.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use super::{Bytes, Expected};

/// Asked every few milliseconds of a wait. Once it says no, the wait ends with
/// [`io::ErrorKind::WouldBlock`].
pub type Patience<'a> = &'a dyn Fn() -> bool;

/// Storage that can give a file before it has the file's bytes.
pub trait SparseStorage {
    /// A file's bytes, of which only the magic, the checksums and the footer need be there yet, and
    /// what brings the others. A file that is not as `expected` is [`io::ErrorKind::InvalidData`].
    fn open(
        &self,
        name: &str,
        expected: Expected,
        patience: Patience<'_>,
    ) -> io::Result<(Bytes, Arc<dyn SparseFile>)>;

    /// How many bytes it can keep before it drops some.
    fn capacity(&self) -> u64;
}

/// Fills in the blocks of one file. A range of bytes stands for the blocks under it.
pub trait SparseFile: Send + Sync {
    /// Whether every block is here or on its way.
    fn expects(&self, range: Range<u64>) -> bool;

    /// Asks for the blocks that are neither, and returns at once.
    fn prefetch(&self, range: Range<u64>);

    /// Returns once every block is here. One that keeps failing its checksum is
    /// [`io::ErrorKind::InvalidData`].
    fn fetch(&self, range: Range<u64>, patience: Patience<'_>) -> io::Result<()>;

    /// Counts the blocks as missing again, because the local disk has damaged them.
    fn discard(&self, range: Range<u64>) -> io::Result<()>;

    /// Whether the cache has given the file up, so that closing it would free its space.
    fn is_evicted(&self) -> bool;
}
