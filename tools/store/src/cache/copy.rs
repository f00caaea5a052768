//! One cached file.
//!
//! Whoever fetches it holds its lock, checks every byte, and then seals it by setting its time of
//! modification to [`sealed_at`]. A fetch that is killed leaves no seal, and any later write breaks
//! it, so a hit need not read the whole file again. The time of access orders eviction.

use std::ffi::OsStr;
use std::fs::{File, FileTimes};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use memmap2::Mmap;
use stepdex::{Bytes, Expected};

const EXTENSION: &str = ".copy";

/// A time in 2001, which no write gives and every file system can hold.
fn sealed_at() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000)
}

pub(super) fn name(hash: u128) -> String {
    format!("{hash:032x}{EXTENSION}")
}

/// The cache deletes no other file, whatever directory it is given.
pub(super) fn is_name(text: &OsStr) -> bool {
    let hash = text.to_str().and_then(|text| text.strip_suffix(EXTENSION));
    hash.and_then(|hash| u128::from_str_radix(hash, 16).ok()).is_some_and(|it| *name(it) == *text)
}

/// The copy at `path`, if it is sealed and is of the file that is expected.
pub(super) fn read(path: &Path, expected: Expected) -> Option<Bytes> {
    let file = File::open(path).ok()?;
    if file.metadata().ok()?.modified().ok()? != sealed_at() {
        return None;
    }
    let bytes = map(&file).ok().filter(|bytes| expected.matches(bytes))?;
    // If this fails, the copy is merely evicted sooner.
    let _ = file.set_times(FileTimes::new().set_accessed(SystemTime::now()));
    Some(bytes)
}

pub(super) fn seal(file: &File) -> io::Result<()> {
    // Sync first: a seal must never cover bytes that a power cut can lose.
    file.sync_data()?;
    file.set_times(FileTimes::new().set_modified(sealed_at()).set_accessed(SystemTime::now()))
}

#[expect(unsafe_code, reason = "no mapping can be made without it")]
pub(super) fn map(file: &File) -> io::Result<Bytes> {
    // SAFETY: the mapping is sound while nobody changes the file. In stepdex only its fetcher writes
    // to a copy, and has finished before anyone maps it. As with an index's own files, other programs
    // are trusted to leave it alone.
    Ok(Arc::new(unsafe { Mmap::map(file) }?))
}
