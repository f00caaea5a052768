//! Large tasks on the current `rayon` pool.
//!
//! A parallel iterator is compiled afresh for each call, with all of its machinery. These share one
//! copy of it, at the cost of a lock for each task.

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, Once, PoisonError};

use rayon::prelude::*;

use crate::Result;

/// What `work` makes of each item, in order.
pub(crate) fn map<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    map_with(on_pool, items, &|_, item| work(item))
}

/// The same, or the error of the first item that fails. Later items may then be left undone.
pub(crate) fn try_map<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let first_failed = AtomicUsize::new(usize::MAX);
    let attempt = |position, item| {
        let note_failure = |_: &_| _ = first_failed.fetch_min(position, Relaxed);
        (position < first_failed.load(Relaxed)).then(|| work(item).inspect_err(note_failure))
    };
    map_with(on_pool, items, &attempt).into_iter().flatten().collect()
}

/// [`map`], but the caller's thread takes the first item, and so need not wait for another to wake.
pub(crate) fn map_from_here<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    map_with(from_here, items, &|_, item| work(item))
}

type Task<'a> = &'a (dyn Fn(usize) + Sync);

fn map_with<I: Send, T: Send>(
    run: fn(usize, Task<'_>),
    items: impl IntoIterator<Item = I>,
    work: &(dyn Fn(usize, I) -> T + Sync),
) -> Vec<T> {
    let slots = Vec::from_iter(items.into_iter().map(|item| Mutex::new((Some(item), None))));
    run(slots.len(), &|position| {
        let (item, made) = &mut *slots[position].lock().unwrap_or_else(PoisonError::into_inner);
        *made = item.take().map(|item| work(position, item));
    });
    let made = |slot: Mutex<(_, Option<T>)>| slot.into_inner().ok()?.1;
    slots.into_iter().map(|slot| made(slot).expect("every task has ended")).collect()
}

fn on_pool(len: usize, task: Task<'_>) {
    (0..len).into_par_iter().with_max_len(1).for_each(task);
}

fn from_here(len: usize, task: Task<'_>) {
    rayon::in_place_scope(|scope| {
        (1..len).for_each(|position| scope.spawn(move |_| task(position)));
        (0..len.min(1)).for_each(task);
    });
}

/// The GNU allocator gives freed memory back to the system until it has seen a large block freed.
/// Every task would then fault in its lists afresh, which takes as long as all the rest.
pub(crate) fn keep_freed_memory() {
    /// It learns nothing from a block of 32 MiB or more.
    const BLOCK: usize = 31 << 20;
    static ONCE: Once = Once::new();
    ONCE.call_once(|| drop(black_box(Vec::<u8>::with_capacity(BLOCK))));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn results_keep_their_order_and_the_first_error_wins() {
        let doubled = Vec::from_iter((0..500).map(|n| 2 * n));
        assert_eq!(map(0..500, |n| 2 * n), doubled);
        assert_eq!(map_from_here(0..500, |n| 2 * n), doubled);
        assert_eq!(try_map(0..500, |n| Ok(2 * n)).unwrap(), doubled);
        let refuse = |n: i32| if n % 70 == 69 { Err(Error::Query(n.to_string())) } else { Ok(n) };
        assert_eq!(try_map(0..500, refuse).unwrap_err().to_string(), "69");
    }
}
