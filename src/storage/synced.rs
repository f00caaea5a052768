//! Writes a file through to the disk.
//!
//! The system holds back what is written until it is synced. So another thread syncs a large file as
//! it grows, and the disk works while the rest is made.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::panic::resume_unwind;
use std::thread::{self, Scope, ScopedJoinHandle};

use super::WriteFile;

const BUFFER_LEN: usize = 256 << 10;

/// A sync starts once this many bytes have been written since the last one did, and that has ended.
const BYTES_PER_SYNC: usize = 16 << 20;

pub(super) fn write_synced(file: &File, write: WriteFile<'_>) -> io::Result<()> {
    thread::scope(|scope| {
        let syncing = Syncing { file, scope, unsynced: 0, latest: None };
        let mut buffered = BufWriter::with_capacity(BUFFER_LEN, syncing);
        write(&mut buffered)?;
        buffered.into_inner()?.wait()
    })?;
    file.sync_all()
}

struct Syncing<'scope, 'env> {
    file: &'env File,
    scope: &'scope Scope<'scope, 'env>,
    unsynced: usize,
    latest: Option<ScopedJoinHandle<'scope, io::Result<()>>>,
}

impl Syncing<'_, '_> {
    /// Linux reports a failure to one sync alone, so none may be ignored.
    fn wait(&mut self) -> io::Result<()> {
        self.latest.take().map_or(Ok(()), |it| it.join().unwrap_or_else(|it| resume_unwind(it)))
    }
}

impl Write for Syncing<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unsynced >= BYTES_PER_SYNC && self.latest.as_ref().is_none_or(|it| it.is_finished())
        {
            self.wait()?;
            let file = self.file;
            self.latest =
                Some(thread::Builder::new().spawn_scoped(self.scope, || file.sync_data())?);
            self.unsynced = 0;
        }
        self.file.write(bytes).inspect(|written| self.unsynced += written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_file_that_is_synced_as_it_grows_has_every_byte() {
    let (file, block) = (tempfile::NamedTempFile::new().unwrap(), Vec::from_iter(0..251u8));
    let bytes = block.repeat(3 * BYTES_PER_SYNC / block.len());
    let mut write = |to: &mut dyn Write| bytes.chunks(100_000).try_for_each(|it| to.write_all(it));
    write_synced(file.as_file(), &mut write).unwrap();
    assert!(std::fs::read(file.path()).unwrap() == bytes);
}
