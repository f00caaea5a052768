//! The memory of a set: whole cache lines, which a thread uses again and again.
//!
//! A query makes and drops a hundred sets for each chunk. Taking the one that was dropped last finds
//! it still in the nearest cache, with no call to the allocator and nothing to zero.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

/// The words in a cache line, and in the widest vector.
pub(super) const LANES: usize = 8;

/// A thread keeps this many spare buffers of each size up to the largest: about 12 MiB at most.
const MAX_SPARES: usize = 48;

/// Buffers have a power of two of lines, and are kept if they have fewer than `1 << SIZES`.
const SIZES: usize = 12;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u64; LANES]);

thread_local! {
    static SPARES: RefCell<[Vec<Box<[Line]>>; SIZES]> = const { RefCell::new([const { Vec::new() }; SIZES]) };
}

/// Some words. The rest of their last line is zeros.
#[derive(Default)]
pub(crate) struct Words {
    buffer: Box<[Line]>,
    len: usize,
}

impl Words {
    /// Words that may hold anything, for a caller who will write them all.
    #[inline]
    pub fn dirty(len: usize) -> Words {
        let lines = len.div_ceil(LANES);
        let size = lines.next_power_of_two().ilog2() as usize;
        let spare = SPARES.try_with(|spares| spares.borrow_mut().get_mut(size)?.pop());
        let new = || vec![Line([0; LANES]); if size < SIZES { 1 << size } else { lines }].into();
        let mut words = Words { buffer: spare.ok().flatten().unwrap_or_else(new), len };
        if let Some(last) = words.lines_mut().last_mut() {
            *last = [0; LANES];
        }
        words
    }

    pub fn zeroed(len: usize) -> Words {
        let mut words = Words::dirty(len);
        words.fill(0);
        words
    }

    /// Keeps only the first `len`, if there are more.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
        let len = self.len;
        self.padded_mut()[len..].fill(0);
    }

    /// The words and the rest of their last line, so that a loop over them has no ragged end.
    #[inline(always)]
    pub(super) fn padded(&self) -> &[u64] {
        self.lines().as_flattened()
    }

    #[inline(always)]
    pub(super) fn padded_mut(&mut self) -> &mut [u64] {
        self.lines_mut().as_flattened_mut()
    }

    #[inline(always)]
    pub(super) fn lines(&self) -> &[[u64; LANES]] {
        let lines = &self.buffer[..self.len.div_ceil(LANES)];
        // SAFETY: a line is nothing but its words.
        unsafe { std::slice::from_raw_parts(lines.as_ptr().cast(), lines.len()) }
    }

    /// The same memory as twice as many numbers.
    #[inline(always)]
    pub(super) fn halves(&self) -> &[u32] {
        // SAFETY: any word is two such numbers, which need less alignment.
        unsafe { std::slice::from_raw_parts(self.as_ptr().cast(), 2 * self.len) }
    }

    #[inline(always)]
    pub(super) fn halves_mut(&mut self) -> &mut [u32] {
        // SAFETY: the same, and any two such numbers are a word.
        unsafe { std::slice::from_raw_parts_mut(self.as_mut_ptr().cast(), 2 * self.len) }
    }

    /// Whoever writes past the words must [truncate](Words::truncate) them afterwards.
    #[inline(always)]
    pub(super) fn lines_mut(&mut self) -> &mut [[u64; LANES]] {
        let lines = &mut self.buffer[..self.len.div_ceil(LANES)];
        // SAFETY: a line is nothing but its words.
        unsafe { std::slice::from_raw_parts_mut(lines.as_mut_ptr().cast(), lines.len()) }
    }
}

impl Drop for Words {
    #[inline]
    fn drop(&mut self) {
        if self.buffer.len().is_power_of_two() {
            // A thread that is ending has no use for spares.
            _ = SPARES.try_with(|spares| {
                let size = self.buffer.len().ilog2() as usize;
                if let Some(spares) =
                    spares.borrow_mut().get_mut(size).filter(|it| it.len() < MAX_SPARES)
                {
                    spares.push(std::mem::take(&mut self.buffer));
                }
            });
        }
    }
}

impl Deref for Words {
    type Target = [u64];

    #[inline(always)]
    fn deref(&self) -> &[u64] {
        // SAFETY: a line is nothing but its words, and the buffer always has room for `len`.
        unsafe { std::slice::from_raw_parts(self.buffer.as_ptr().cast(), self.len) }
    }
}

impl DerefMut for Words {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u64] {
        // SAFETY: the same.
        unsafe { std::slice::from_raw_parts_mut(self.buffer.as_mut_ptr().cast(), self.len) }
    }
}

impl From<&[u64]> for Words {
    fn from(words: &[u64]) -> Words {
        let mut copy = Words::dirty(words.len());
        copy.copy_from_slice(words);
        copy
    }
}

impl Clone for Words {
    fn clone(&self) -> Words {
        Words::from(&**self)
    }
}

impl PartialEq for Words {
    fn eq(&self, other: &Words) -> bool {
        **self == **other
    }
}

impl std::fmt::Debug for Words {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(f)
    }
}
