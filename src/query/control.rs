//! Stopping a query from outside.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// Cancels queries and gives them a deadline. Clones share one cancellation.
///
/// A query looks between chunks of users, which is many times a millisecond on ordinary logs.
#[derive(Clone, Debug, Default)]
pub struct Control {
    cancelled: Arc<AtomicBool>,
    deadline: Option<Instant>,
}

impl Control {
    /// A control that stops nothing until it is cancelled.
    pub fn new() -> Control {
        Control::default()
    }

    /// Makes queries fail with [`Error::Deadline`] from `deadline` on.
    #[must_use]
    pub fn with_deadline(self, deadline: Instant) -> Control {
        Control { deadline: Some(deadline), ..self }
    }

    /// [`Control::with_deadline`], `timeout` from now.
    #[must_use]
    pub fn with_timeout(self, timeout: impl Into<Duration>) -> Control {
        Control { deadline: Instant::now().checked_add(timeout.into()), ..self }
    }

    /// Makes running and later queries fail with [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Fails if the work should stop.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) {
            Err(Error::Cancelled)
        } else if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            Err(Error::Deadline)
        } else {
            Ok(())
        }
    }
}
