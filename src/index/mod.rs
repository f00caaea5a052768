//! A snapshot of an index, open for reading.

mod manifest;
pub(crate) mod report;

use std::path::Path;
use std::sync::Arc;

pub(crate) use manifest::{Manifest, SegmentEntry, ShardEntry};
use report::{FileLayout, Inspection, KeyReport, KeyUser, Verification};

use crate::{Expression, Result, Storage};

/// One generation of an index. Later writes do not change what it answers.
#[derive(Clone)]
pub struct Index {
    manifest: Arc<Manifest>,
}

impl Index {
    /// Opens a directory, or one segment file alone.
    pub fn open(_path: impl AsRef<Path>) -> Result<Index> {
        todo!()
    }

    /// Opens the newest generation in `storage`.
    pub fn open_storage(_storage: Arc<dyn Storage>) -> Result<Index> {
        todo!()
    }

    /// Opens the bytes of one segment file.
    pub fn from_bytes(_bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Index> {
        todo!()
    }

    /// The number of this snapshot.
    pub fn generation(&self) -> u64 {
        self.manifest.generation
    }

    /// Whether no write has landed since this snapshot.
    pub fn is_current(&self) -> Result<bool> {
        todo!()
    }

    /// The time zone of the build.
    pub fn zone(&self) -> Result<crate::Zone> {
        todo!()
    }

    /// The settings that the first batch was read with.
    pub fn settings(&self) -> &serde_json::Value {
        &self.manifest.settings
    }

    /// Counts what the index holds.
    pub fn inspect(&self) -> Result<Inspection> {
        todo!()
    }

    /// A column's values, those with the most events first; the first `top`, or all if it is 0.
    pub fn keys(&self, _column: &str, _top: usize) -> Result<Vec<KeyReport>> {
        todo!()
    }

    /// The users and times of a key, such as `page = home`.
    pub fn key_users(&self, _key: &Expression) -> Result<Vec<KeyUser>> {
        todo!()
    }

    /// The byte ranges of every file.
    pub fn layout(&self) -> Result<Vec<FileLayout>> {
        todo!()
    }

    /// Checks every byte and every rule of the format.
    pub fn verify(&self) -> Result<Verification> {
        todo!()
    }

    pub(crate) fn manifest(&self) -> &Manifest {
        &self.manifest
    }
}
