//! The one seam between an index and the place that keeps its files.

mod directory;
mod memory;
mod sparse;
mod synced;

use std::io;
use std::sync::Arc;

pub use directory::Directory;
pub(crate) use directory::map_file;
pub use memory::Memory;
pub use sparse::{Patience, SparseFile, SparseStorage};

/// A whole file, shared by its readers.
pub type Bytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// Writes the bytes of a file.
type WriteFile<'a> = &'a mut dyn FnMut(&mut dyn io::Write) -> io::Result<()>;

fn collect(len: u64, write: WriteFile<'_>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(len as usize);
    write(&mut bytes).map(|()| bytes)
}

/// What a manifest says of a file. It tells the file from any other that has had the same name, as
/// after a rebuild or a lost race.
#[derive(Clone, Copy, Debug)]
pub struct Expected {
    pub(crate) len: u64,
    pub(crate) checksum: u32,
}

impl Expected {
    /// The file's length in bytes.
    pub fn size(self) -> u64 {
        self.len
    }
}

/// A flat set of named, immutable files.
///
/// There is no rename, no lock and no change in place, so an object store with a conditional
/// create can implement it.
pub trait Storage: Send + Sync {
    /// The path or address of the files, for messages.
    fn location(&self) -> String;

    /// The names that start with `prefix`, in any order; none if the place does not exist yet.
    ///
    /// A file that exists for the whole of the call must be listed.
    fn list(&self, prefix: &str) -> io::Result<Vec<String>>;

    /// A file's bytes, which stay readable after it is deleted.
    ///
    /// A missing file is [`io::ErrorKind::NotFound`].
    fn read(&self, name: &str) -> io::Result<Bytes>;

    /// As [`Storage::read`], for a file that a manifest names. Storage that keeps local copies
    /// may return one that is as `expected`. The caller checks whatever it gets.
    fn read_expected(&self, name: &str, _expected: Expected) -> io::Result<Bytes> {
        self.read(name)
    }

    /// This storage, if it can fetch just those parts of a file that are read.
    #[doc(hidden)]
    fn sparse(&self) -> Option<&dyn SparseStorage> {
        None
    }

    /// Drops any local copy of a file, so that the next read is of the original.
    fn forget(&self, _name: &str) -> io::Result<()> {
        Ok(())
    }

    /// Creates a file, whole or not at all, and returns once it would survive a power cut.
    ///
    /// A name that is taken is [`io::ErrorKind::AlreadyExists`], and of two calls for one name at
    /// most one succeeds. After any other error the file may or may not exist.
    fn create(&self, name: &str, bytes: &[u8]) -> io::Result<()>;

    /// As [`Storage::create`], for a file of `len` bytes that `write` gives a piece at a time.
    #[doc(hidden)]
    fn create_with(&self, name: &str, len: u64, write: WriteFile<'_>) -> io::Result<()> {
        self.create(name, &collect(len, write)?)
    }

    /// Whether [`Storage::create_with`] needs no memory for the file. If it does, writers keep their
    /// segments small enough for that.
    #[doc(hidden)]
    fn creates_in_pieces(&self) -> bool {
        false
    }

    /// Deletes a file. One that is already gone is no error.
    fn delete(&self, name: &str) -> io::Result<()>;

    /// The number from which a writer names a shard's files.
    ///
    /// It must be random in a store where a delete can be repeated or arrive late. Otherwise a
    /// writer that gives up could delete a file that the next writer has just made under the same
    /// name.
    fn first_number(&self) -> u64 {
        0
    }

    /// Whether [`Storage::read_expected`] copies files to the heap, so that fewer should be kept open.
    fn reads_copy(&self) -> bool {
        true
    }

    /// A local file with no name, for the events of a write that outgrows its memory.
    fn scratch(&self) -> io::Result<std::fs::File> {
        tempfile::tempfile()
    }
}

/// Where the file `name` is, for messages.
pub(crate) fn locate(storage: &dyn Storage, name: &str) -> String {
    format!("{}/{name}", storage.location().trim_end_matches('/'))
}
