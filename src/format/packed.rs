//! Numbers of one width in bits, laid end to end from the low bit of the first byte.

use std::ops::Range;

use super::Region;
use super::region::load;
use crate::Result;
use crate::kernels::{Appender, Bits, accelerated};

/// A number this wide lies within the eight bytes from its first.
pub(super) const MAX_WIDTH: u32 = 56;

/// The bits needed for numbers up to `greatest`.
pub(super) fn width_for(greatest: u64) -> u32 {
    u64::BITS - greatest.leading_zeros()
}

/// Appends `values`, and zeros up to the next byte.
pub(super) fn pack(out: &mut Vec<u8>, width: u32, values: impl IntoIterator<Item = u64>) {
    let (mut pending, mut used) = (0u64, 0);
    for value in values {
        pending |= value << used;
        used += width;
        if used >= 64 {
            out.extend(pending.to_le_bytes());
            used -= 64;
            pending = value >> (width - used);
        }
    }
    out.extend(&pending.to_le_bytes()[..used.div_ceil(8) as usize]);
}

#[derive(Clone, Copy, Default)]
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

    /// Which of the numbers at `indexes` lie in `wanted`, counted from the first. The width must be
    /// from 1 to 32, and `wanted` must end by `1 << width`.
    ///
    /// One subtraction compares every other number of a word, each borrowing from the gap above it.
    pub fn select(&self, indexes: Range<usize>, wanted: Range<u64>) -> Bits {
        let (width, lanes) = (self.width, self.lanes());
        let units = |step| (0..lanes).step_by(step).fold(0u64, |all, n| all | 1 << (n * width));
        let (alternate, verdicts) = (units(2), units(1) << width);
        let (guards, low, high) =
            (alternate << width, alternate * wanted.start, alternate * wanted.end);
        let compare = |word: u64| {
            let guarded = word & (guards - alternate) | guards;
            (guarded - low) & !(guarded - high) & guards
        };
        let mut selected = Appender::with_room(indexes.len());
        accelerated!(|cpu| {
            for index in indexes.clone().step_by(lanes) {
                let word = load(self.bytes, index * width / 8) >> (index * width % 8);
                let found = cpu.extract(compare(word) | compare(word >> width) << width, verdicts);
                let count = lanes.min(indexes.end - index);
                selected.push(found & ((1 << count) - 1), count as u32);
            }
        });
        selected.finish()
    }

    /// How many numbers [`Packed::select`] tests at once, which is none if it cannot be used.
    pub fn lanes(&self) -> usize {
        (MAX_WIDTH as usize).checked_div(self.width).unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_word_at_a_time_selects_what_one_at_a_time_does(
            bytes in prop::collection::vec(any::<u8>(), 800),
            width in 1..=32usize,
            (first, count) in (0..70usize, 0..130usize),
            ends in any::<[u32; 2]>(),
            is_open_ended: bool,
        ) {
            let packed = Packed { bytes: &bytes, width };
            let [a, b] = ends.map(|end| u64::from(end) >> (32 - width));
            let wanted = a.min(b)..if is_open_ended { 1 << width } else { a.max(b) };
            let selected = packed.select(first..first + count, wanted.clone());
            let one_at_a_time = (0..count).filter(|n| wanted.contains(&packed.get(first + n)));
            prop_assert_eq!(Vec::from_iter(selected.iter()), Vec::from_iter(one_at_a_time));
        }
    }
}
