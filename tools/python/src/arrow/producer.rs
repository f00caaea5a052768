//! The library pushes batches, and Arrow pulls them. A thread and a short queue join the two.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, sync_channel};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use stepdex::{Error, Result};

use crate::work::Threads;

/// Batches that are made as they are read. Dropping it stops the work.
pub struct Producer {
    schema: SchemaRef,
    batches: Receiver<Result<RecordBatch, String>>,
}

impl Producer {
    pub fn start(
        schema: SchemaRef,
        threads: Threads,
        produce: impl FnOnce(&dyn Fn(RecordBatch) -> Result<()>) -> Result<()> + Send + 'static,
    ) -> Result<Producer> {
        let (sender, batches) = sync_channel(2);
        threads.own_pool()?.spawn(move || {
            let send = |batch| sender.send(Ok(batch)).map_err(|_| Error::Cancelled);
            let message = match catch_unwind(AssertUnwindSafe(|| produce(&send))) {
                Ok(Ok(())) => return,
                // The message becomes a C string.
                Ok(Err(error)) => error.to_string().replace('\0', "\\0"),
                // Silence would look like the end of the stream.
                Err(_) => "stepdex panicked".to_owned(),
            };
            drop(sender.send(Err(message)));
        });
        Ok(Producer { schema, batches })
    }
}

impl Iterator for Producer {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.batches.recv().ok()?;
        Some(batch.map_err(|message| ArrowError::ExternalError(message.into())))
    }
}

impl RecordBatchReader for Producer {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}
