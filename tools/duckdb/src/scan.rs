//! The library pushes rows, and DuckDB pulls them. A thread and a short queue join the two.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use rayon::ThreadPool;
use stepdex::{Control, Error, Result};

use crate::chunk::{Chunk, Column};

/// Enough to hold one batch of the library's, so that it can work on the next.
const QUEUED_CHUNKS: usize = 16;

pub type Sink<'a> = &'a dyn Fn(Chunk) -> Result<()>;

/// Rows under columns that are known before the first of them.
pub trait Source: Send + Sync {
    fn columns(&self) -> &[Column];

    fn row_count(&self) -> Option<usize> {
        None
    }

    /// Gives `sink` chunks that are not empty, with the columns that `projection` numbers.
    ///
    /// A number past the last column is one of DuckDB's own, and stays NULL.
    fn produce(&self, projection: &[usize], control: &Control, sink: Sink<'_>) -> Result<()>;
}

/// Chunks that are made as they are read. Dropping it stops the work.
pub struct Scan {
    chunks: Mutex<Receiver<thread::Result<Result<Chunk>>>>,
    control: Control,
}

impl Scan {
    pub fn start(
        source: Arc<dyn Source>,
        projection: Vec<usize>,
        pool: &ThreadPool,
        control: Control,
    ) -> Scan {
        let ((sender, chunks), watched) = (sync_channel(QUEUED_CHUNKS), control.clone());
        pool.spawn(move || {
            let send = |chunk| sender.send(Ok(Ok(chunk))).map_err(|_| Error::Cancelled);
            let produce = AssertUnwindSafe(|| source.produce(&projection, &watched, &send));
            let failure = match catch_unwind(produce) {
                Ok(Ok(())) => return,
                Ok(Err(error)) => Ok(Err(error)),
                Err(panic) => Err(panic),
            };
            // After a LIMIT nobody is listening.
            drop(sender.send(failure));
        });
        Scan { chunks: Mutex::new(chunks), control }
    }

    /// A panic of the producer goes on here, where the host catches it.
    pub fn next(&self) -> Result<Option<Chunk>> {
        let received = self.chunks.lock().unwrap_or_else(PoisonError::into_inner).recv().ok();
        received.map(|outcome| outcome.unwrap_or_else(|panic| resume_unwind(panic))).transpose()
    }
}

impl Drop for Scan {
    fn drop(&mut self) {
        self.control.cancel();
    }
}
