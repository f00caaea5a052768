//! Arrays that many threads fill as they need entries, and read without a lock.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::Result;
use crate::kernels::map;

const PAGE_SLOTS: usize = 64;

/// Texts can be long, so memory and the deadline are checked after working out this many.
pub(super) const TEXTS_AT_ONCE: usize = 256;

/// An entry for each slot of a file, filled a page at a time.
pub(super) struct Pages<T> {
    pages: Box<[OnceLock<Box<[T; PAGE_SLOTS]>>]>,
    slots: usize,
    filled: AtomicUsize,
}

impl<T: Default> Pages<T> {
    /// There is a slot for each of `keys`, and one before them.
    pub fn new(keys: u32) -> Pages<T> {
        let slots = keys as usize + 1;
        let pages = (0..slots.div_ceil(PAGE_SLOTS)).map(|_| OnceLock::new()).collect();
        Pages { pages, slots, filled: AtomicUsize::new(0) }
    }

    pub fn keys(&self) -> u32 {
        (self.slots - 1) as u32
    }

    pub fn empty_bytes(&self) -> usize {
        size_of_val(&*self.pages)
    }

    pub fn is_complete(&self) -> bool {
        self.filled.load(Ordering::Acquire) == self.pages.len()
    }

    /// Every entry, if it is complete.
    pub fn entries(&self) -> impl Iterator<Item = &T> {
        self.pages.iter().filter_map(OnceLock::get).flat_map(|page| page.iter()).take(self.slots)
    }

    /// What `read` makes of each slot's entry, once `decode` has filled the pages that they need.
    #[inline(always)]
    pub fn get<'p, U: Default>(
        &'p self,
        slots: &[u32],
        read: impl Fn(&'p T) -> U + Copy,
        decode: impl Fn(Range<usize>) -> Result<Vec<T>>,
    ) -> Result<Vec<U>> {
        let pages = &self.pages[..];
        loop {
            let mut is_complete = true;
            let found = map(
                slots,
                #[inline(always)]
                |&slot| match pages[slot as usize / PAGE_SLOTS].get() {
                    Some(page) => read(&page[slot as usize % PAGE_SLOTS]),
                    None => {
                        is_complete = false;
                        U::default()
                    }
                },
            );
            if is_complete {
                return Ok(found);
            }
            for page in slots.iter().map(|&slot| slot as usize / PAGE_SLOTS) {
                if pages[page].get().is_none() {
                    let first = page * PAGE_SLOTS;
                    let mut entries =
                        decode(first..self.slots.min(first + PAGE_SLOTS))?.into_iter();
                    let entries = std::array::from_fn(|_| entries.next().unwrap_or_default());
                    // Another thread may have got there first, with the same.
                    if pages[page].set(Box::new(entries)).is_ok() {
                        self.filled.fetch_add(1, Ordering::Release);
                    }
                }
            }
        }
    }
}

/// An entry for any number. It grows by blocks of doubling size, so no entry ever moves.
pub(super) struct Growing<T>([OnceLock<Box<[OnceLock<T>]>>; u32::BITS as usize + 1]);

impl<T> Default for Growing<T> {
    fn default() -> Growing<T> {
        Growing([const { OnceLock::new() }; _])
    }
}

impl<T> Growing<T> {
    /// The block of an entry, and its place there.
    #[inline(always)]
    fn place(number: u32) -> (usize, usize) {
        let block = (number as usize + 1).ilog2() as usize;
        (block, number as usize + 1 - (1 << block))
    }

    #[inline(always)]
    fn entry(&self, number: u32) -> Option<&T> {
        let (block, place) = Self::place(number);
        self.0[block].get()?[place].get()
    }

    /// What `read` makes of the entry for each of `numbers`, once `work_out` has given those that are
    /// new. `reserve` is asked for the bytes of a new block.
    #[inline(always)]
    pub fn get<'g, U: Default>(
        &'g self,
        numbers: &[u32],
        read: impl Fn(&'g T) -> U + Copy,
        work_out: &dyn Fn(&[u32]) -> Result<Vec<T>>,
        reserve: &dyn Fn(usize) -> Result<()>,
    ) -> Result<Vec<U>> {
        loop {
            let mut new = Vec::new();
            let found = map(numbers, |&number| match self.entry(number) {
                Some(entry) => read(entry),
                None => {
                    new.push(number);
                    U::default()
                }
            });
            if new.is_empty() {
                return Ok(found);
            }
            new.sort_unstable();
            new.dedup();
            for new in new.chunks(TEXTS_AT_ONCE) {
                let mut entries = new.iter().zip(work_out(new)?);
                entries.try_for_each(|(&number, entry)| self.set(number, entry, reserve))?;
            }
        }
    }

    /// Fills an entry, unless it is filled.
    fn set(&self, number: u32, entry: T, reserve: &dyn Fn(usize) -> Result<()>) -> Result<()> {
        let (block, place) = Self::place(number);
        if self.0[block].get().is_none() {
            reserve(size_of::<OnceLock<T>>() << block)?;
        }
        let new = || (0..1usize << block).map(|_| OnceLock::new()).collect();
        _ = self.0[block].get_or_init(new)[place].set(entry);
        Ok(())
    }
}
