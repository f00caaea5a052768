//! The threads that a write runs on.

use std::io;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::options::WriteOptions;
use crate::{Error, Result};

/// A pool of the write's own, or else the caller's.
pub(super) struct Threads(Option<ThreadPool>);

impl Threads {
    pub fn new(options: &WriteOptions) -> Result<Threads> {
        let pool = options.threads.map(|count| ThreadPoolBuilder::new().num_threads(count).build());
        let pool = pool.transpose().map_err(|error| Error::io("threads", io::Error::other(error)));
        pool.map(Threads)
    }

    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match &self.0 {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }
}
