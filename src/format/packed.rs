//! Numbers of one width in bits, laid end to end from the low bit of the first byte.

use std::ops::Range;

use super::Region;
use crate::Result;
use crate::kernels::{load, map, prefetch, unpack};

/// A number this wide lies within the eight bytes from its first.
pub(super) const MAX_WIDTH: u32 = 56;

/// The bits needed for numbers up to `greatest`.
pub(super) fn width_for(greatest: u64) -> u32 {
    u64::BITS - greatest.leading_zeros()
}

/// The same in whole bytes, of which there is at least one.
pub(super) fn bytes_for(greatest: u64) -> u8 {
    width_for(greatest).div_ceil(8).max(1) as u8
}

/// Appends `values`, and zeros up to the next byte.
pub(super) fn pack(out: &mut Vec<u8>, width: u32, values: impl IntoIterator<Item = u64>) {
    let mut packer = Packer::new(width);
    packer.extend(out, values);
    packer.finish(out);
}

/// Packs numbers that come a few at a time.
#[derive(Clone, Copy)]
pub(super) struct Packer {
    width: u32,
    /// The bits that do not yet fill a word, and how many they are.
    pending: u64,
    used: u32,
}

impl Packer {
    pub fn new(width: u32) -> Packer {
        Packer { width, pending: 0, used: 0 }
    }

    #[inline]
    pub fn extend(&mut self, out: &mut Vec<u8>, values: impl IntoIterator<Item = u64>) {
        let Packer { width, mut pending, mut used } = *self;
        for value in values {
            pending |= value << used;
            used += width;
            if used >= 64 {
                out.extend(pending.to_le_bytes());
                used -= 64;
                pending = value >> (width - used);
            }
        }
        *self = Packer { width, pending, used };
    }

    pub fn finish(self, out: &mut Vec<u8>) {
        out.extend(&self.pending.to_le_bytes()[..self.used.div_ceil(8) as usize]);
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Packed<'a> {
    bytes: &'a [u8],
    width: usize,
}

impl<'a> Packed<'a> {
    /// `width` must be at most [`MAX_WIDTH`].
    #[inline(always)]
    pub(super) fn new(bytes: &'a [u8], width: u32) -> Packed<'a> {
        Packed { bytes, width: width as usize }
    }

    /// Reads the numbers at `indexes`. Only those may be asked for.
    #[inline(always)]
    pub(super) fn read(region: &Region<'a>, width: u32, indexes: Range<u64>) -> Result<Packed<'a>> {
        if width > MAX_WIDTH {
            return Err(region.malformed("a bit width"));
        }
        let bits = |index: u64| index.saturating_mul(width.into());
        let bytes = region.read_around(bits(indexes.start) / 8..bits(indexes.end).div_ceil(8))?;
        Ok(Packed::new(bytes, width))
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> u64 {
        let bit = index.wrapping_mul(self.width);
        load(self.bytes, bit / 8) >> (bit % 8) & ((1 << self.width) - 1)
    }

    /// The numbers at some `offsets` from index `first`, which must be at most 32 bits wide.
    pub fn pick(self, first: usize, offsets: &[u32]) -> Vec<u32> {
        let index = move |offset: u32| first.wrapping_add(offset as usize);
        // Asking for all before reading any makes the waits for memory overlap.
        offsets.iter().for_each(|&it| prefetch(self.bytes, index(it).wrapping_mul(self.width) / 8));
        map(offsets, move |&offset| self.get(index(offset)) as u32)
    }

    /// The numbers at `indexes`, which must be at most 32 bits wide.
    pub fn unpack(&self, indexes: Range<usize>) -> Vec<u32> {
        unpack(self.bytes, self.width, indexes)
    }
}
