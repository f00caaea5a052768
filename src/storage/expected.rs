//! What a manifest says of a file.

use super::Bytes;
use crate::format::{File, FileKind, FileSummary};

/// Tells a file from any other that has had its name, as after a rebuild or a lost race.
#[derive(Clone, Copy, Debug)]
pub struct Expected {
    pub(crate) summary: FileSummary,
    pub(crate) kind: FileKind,
}

impl Expected {
    /// The file's length in bytes.
    pub fn size(self) -> u64 {
        self.summary.len
    }

    /// Whether `bytes` have this file's footer. It reads only their two ends.
    pub fn matches(self, bytes: &Bytes) -> bool {
        self.open(bytes).is_some()
    }

    /// Whether `bytes` are this file, undamaged. It reads them all.
    pub fn verifies(self, bytes: &Bytes) -> bool {
        self.open(bytes).is_some_and(|file| file.verify_blocks().is_ok())
    }

    fn open(self, bytes: &Bytes) -> Option<File> {
        File::open("", bytes.clone(), self.kind).ok().filter(|file| file.summary() == self.summary)
    }
}
