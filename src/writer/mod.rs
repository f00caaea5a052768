//! Everything that changes an index.

pub(crate) mod options;

use std::sync::Arc;

use options::{Deletion, Source, Summary, WriteOptions};

use crate::{EventBatch, Result, Storage};

/// Adds one batch of events to an index.
pub struct Writer {}

impl Writer {
    /// Starts a new index.
    pub fn create(_storage: Arc<dyn Storage>, _options: WriteOptions) -> Result<Writer> {
        todo!()
    }

    /// Starts a batch for an index that exists.
    pub fn append(_storage: Arc<dyn Storage>, _options: WriteOptions) -> Result<Writer> {
        todo!()
    }

    /// Adds events, in any order.
    pub fn push(&mut self, _events: EventBatch) -> Result<()> {
        todo!()
    }

    /// Writes the events and makes them visible, all at once.
    pub fn commit(self) -> Result<Summary> {
        self.commit_with(Source::default())
    }

    /// As [`Writer::commit`], recording where the events came from.
    pub fn commit_with(self, _source: Source) -> Result<Summary> {
        todo!()
    }
}

/// Merges segments and drops deleted bytes.
pub fn compact(_storage: Arc<dyn Storage>, _options: WriteOptions) -> Result<Summary> {
    todo!()
}

/// Deletes events.
pub fn delete(
    _storage: Arc<dyn Storage>,
    _deletion: &Deletion,
    _options: WriteOptions,
) -> Result<Summary> {
    todo!()
}
