//! Local copies of parts of remote files, in a directory that processes share.
//!
//! ```text
//! {hash of the file's address}.sparse    see `copy`
//! {hash}.{offset}.claim                  see `claim`
//! stepdex.sparse.ledger                  see `ledger`
//! {hash}.copy, stepdex.ledger            those of releases that fetched whole files
//! ```
//!
//! Each release ignores the files that it does not know, so several can share the directory. Whole
//! copies are never read here, but they are evicted and erased like any other.
//!
//! A hit takes no lock. Eviction only unlinks a copy, so whoever has it open is unaffected. All locks
//! are the system's, and end with their process.

mod claim;
mod copy;
mod ledger;
mod stats;
mod system;

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::path::{Path, PathBuf};

use twox_hash::XxHash3_128;

pub(crate) use copy::Copy;
pub use stats::{CacheStats, cache_stats};
pub(crate) use stats::{count_fetched, count_hit, count_miss};

const SPARSE: &str = "sparse";
const CLAIM: &str = "claim";
const WHOLE: &str = "copy";

#[derive(Clone)]
pub(crate) struct Cache {
    directory: PathBuf,
    pub limit: u64,
}

/// One remote file's place in the cache.
#[derive(Clone)]
pub(crate) struct Entry {
    cache: Cache,
    hash: u128,
}

impl Cache {
    pub fn new(directory: PathBuf, limit: u64) -> Cache {
        system::allow_many_open_files();
        Cache { directory, limit }
    }

    /// `key` must tell the file from those of every other index and store.
    pub fn entry(&self, key: &str) -> Entry {
        Entry { cache: self.clone(), hash: XxHash3_128::oneshot(key.as_bytes()) }
    }

    fn make_directory(&self) -> io::Result<()> {
        let mut builder = DirBuilder::new();
        // The copies hold what only the owner of the credentials may read.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.directory)
    }
}

impl Entry {
    pub fn make_directory(&self) -> io::Result<()> {
        self.cache.make_directory().map_err(|error| self.failed(error))
    }

    pub fn remove(&self) -> io::Result<()> {
        let remove = |extension| remove_if_there(&self.path(extension));
        [SPARSE, WHOLE].into_iter().try_for_each(remove).map_err(|error| self.failed(error))
    }

    fn path(&self, extension: &str) -> PathBuf {
        self.cache.directory.join(format!("{:032x}.{extension}", self.hash))
    }

    /// Never `NotFound`, which would mean that the store has lost the file.
    fn failed(&self, error: io::Error) -> io::Error {
        let directory = self.cache.directory.display();
        io::Error::other(format!(
            "cannot use the cache in {directory}: {error}; see STEPDEX_CACHE_DIR and \
             STEPDEX_CACHE_SIZE"
        ))
    }
}

/// The cache deletes no other file, whatever directory it is given.
fn is_own(name: &OsStr) -> bool {
    let Some((hash, rest)) = name.to_str().and_then(|name| name.split_once('.')) else {
        return false;
    };
    let is_hash = u128::from_str_radix(hash, 16).is_ok_and(|it| format!("{it:032x}") == hash);
    is_hash
        && ([SPARSE, WHOLE].contains(&rest) || rest.split_once('.').is_some_and(|it| it.1 == CLAIM))
}

/// An exclusive lock. Closing the file would not end it while a forked child lives.
struct Locked(File);

impl Drop for Locked {
    fn drop(&mut self) {
        // Closing is all that is left to try.
        let _ = self.0.unlock();
    }
}

fn open_or_create(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

fn remove_if_there(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}
