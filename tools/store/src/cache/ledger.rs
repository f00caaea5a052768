//! Keeps the cache within its limit.
//!
//! The ledger is a file with one u64: at least the total size of the copies. It spares most misses
//! a pass over the directory, and its lock lets one process at a time add a copy.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use super::{Locked, copy, remove_if_there};

/// Eviction frees this part of the limit besides what is needed, so that it is seldom repeated.
const SLACK_DIVISOR: u64 = 16;

pub(super) struct Ledger<'a> {
    directory: &'a Path,
    file: Locked,
}

impl Ledger<'_> {
    pub fn lock(directory: &Path) -> io::Result<Ledger<'_>> {
        let mut builder = DirBuilder::new();
        // The copies hold what only the owner of the credentials may read.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(directory)?;
        let path = directory.join("stepdex.ledger");
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        Ok(Ledger { directory, file: Locked::new(file)? })
    }

    /// Makes room for `size` bytes, which are at most `limit`, and counts them.
    pub fn reserve(&self, size: u64, limit: u64) -> io::Result<()> {
        let (mut file, mut stated, room) = (&self.file.0, [0; 8], limit - size);
        let used = match file.read_exact(&mut stated).map(|()| u64::from_le_bytes(stated)) {
            Ok(used) if used <= room => used,
            _ => self.evict(room.saturating_sub(limit / SLACK_DIVISOR))?,
        };
        file.rewind()?;
        file.write_all(&(used + size).to_le_bytes())
    }

    /// Removes the copies unused for longest until at most `target` bytes are left, and says how
    /// many are.
    fn evict(&self, target: u64) -> io::Result<u64> {
        let mut copies = Vec::new();
        for entry in fs::read_dir(self.directory)? {
            let entry = entry?;
            // Copies are removed without the lock, so one may be gone by now.
            if let (true, Ok(metadata)) = (copy::is_name(&entry.file_name()), entry.metadata()) {
                copies.push((metadata.accessed()?, metadata.len(), entry.path()));
            }
        }
        copies.sort_unstable();
        let mut used = copies.iter().map(|(_, size, _)| size).sum();
        for (_, size, path) in copies {
            if used <= target {
                break;
            }
            remove_if_there(&path)?;
            used -= size;
        }
        Ok(used)
    }
}
