//! Stopping a query from outside, and bounding what it takes.

mod budget;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub use budget::{MemoryBudget, Reservation};

use crate::{Error, Result, parallel};

/// Cancels queries, and gives them a deadline and a memory budget. Clones share one cancellation and
/// one budget.
///
/// A query sees a cancellation or a deadline within about 100 ms, and far sooner on ordinary logs.
/// A very large regular expression on very long values delays that, since a search cannot be stopped.
#[derive(Clone, Debug, Default)]
pub struct Control {
    cancelled: Arc<AtomicBool>,
    deadline: Option<Instant>,
    memory: MemoryBudget,
    never_waits: bool,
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

    /// Makes queries fail with [`Error::Memory`] if together they would hold more than `bytes`.
    #[must_use]
    pub fn with_max_memory(self, bytes: u64) -> Control {
        self.with_memory_budget(MemoryBudget::new(bytes))
    }

    /// [`Control::with_max_memory`], for a budget that other controls may share.
    #[must_use]
    pub fn with_memory_budget(self, memory: MemoryBudget) -> Control {
        Control { memory, ..self }
    }

    /// Makes a query that would wait for a remote store fail at once, with an [`Error::Io`] of the
    /// kind [`WouldBlock`](std::io::ErrorKind::WouldBlock).
    #[doc(hidden)]
    #[must_use]
    pub fn without_waiting(self) -> Control {
        Control { never_waits: true, ..self }
    }

    /// A control that is cancelled when `flag` is set.
    pub(crate) fn cancelled_by(flag: Arc<AtomicBool>) -> Control {
        Control { cancelled: flag, ..Control::default() }
    }

    /// Whether to wait, or wait on, for a remote store.
    pub(crate) fn may_wait(&self) -> bool {
        !self.never_waits && self.check().is_ok()
    }

    /// `sort_unstable`, which stops when the query should. One user can have millions of events.
    pub(crate) fn sort<T: Ord + Send>(&self, items: &mut [T]) -> Result<()> {
        const SORTED_AT_ONCE: usize = 1 << 19;
        if items.len() <= SORTED_AT_ONCE {
            items.sort_unstable();
            return Ok(());
        }
        self.check()?;
        let (lesser, _, greater) = items.select_nth_unstable(items.len() / 2);
        self.check()?;
        parallel::try_map([lesser, greater], |half| self.sort(half)).map(drop)
    }

    pub(crate) fn memory_limit(&self) -> u64 {
        self.memory.limit()
    }

    pub(crate) fn reservation(&self) -> Reservation {
        self.memory.reservation()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_sort_is_right_and_can_be_stopped() {
        let (control, len) = (Control::new(), 600_011u64);
        let mut items = Vec::from_iter((0..len).map(|n| n * 7919 % len));
        control.sort(&mut items).unwrap();
        assert!(items.iter().copied().eq(0..len));
        control.cancel();
        assert!(matches!(control.sort(&mut items), Err(Error::Cancelled)));
    }
}
