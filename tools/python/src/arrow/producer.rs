//! The library pushes batches, and Arrow pulls them. A thread and a short queue join the two.

use std::sync::mpsc::Receiver;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use stepdex::Result;

use crate::work::{self, Threads};

/// Batches that are made as they are read. Dropping it stops the work.
pub struct Producer {
    schema: SchemaRef,
    batches: Receiver<Result<RecordBatch>>,
}

impl Producer {
    pub fn start(
        schema: SchemaRef,
        threads: Threads,
        produce: impl FnOnce(&dyn Fn(RecordBatch) -> Result<()>) -> Result<()> + Send + 'static,
    ) -> Result<Producer> {
        Ok(Producer { schema, batches: work::pipe(threads, produce)? })
    }
}

impl Iterator for Producer {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.batches.recv().ok()?;
        // The message becomes a C string.
        let message = |error: stepdex::Error| error.to_string().replace('\0', "\\0");
        Some(batch.map_err(|error| ArrowError::ExternalError(message(error).into())))
    }
}

impl RecordBatchReader for Producer {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}
