//! Unsigned LEB128 numbers, and rising lists of them stored as differences.

use integer_encoding::VarInt;

use crate::kernels::{joined_digits, load, spread_digits};

/// In each byte, the bit that says that another follows.
const MORE: u64 = 0x8080_8080_8080_8080;

/// The most bytes that a [`short`] number takes.
pub(super) const SHORT_LEN: usize = size_of::<u64>();

#[inline(always)]
pub(super) fn push(out: &mut Vec<u8>, value: u64) {
    if value >= 1 << 56 {
        let mut bytes = [0; 10];
        let len = value.encode_var(&mut bytes);
        return out.extend_from_slice(&bytes[..len]);
    }
    let (word, len) = short(value);
    // A copy of fixed size is much quicker than one of so many bytes.
    out.extend_from_slice(&word.to_le_bytes());
    out.truncate(out.len() - SHORT_LEN + len);
}

/// The bytes of a number below 2⁵⁶, and their count. Lengths are as good as random, so it has no
/// branch on them.
#[inline(always)]
pub(super) fn short(value: u64) -> (u64, usize) {
    let more = (value | 1).ilog2() / 7;
    (spread_digits(value) | MORE >> 8 >> (56 - 8 * more), more as usize + 1)
}

/// Decodes the number at `*offset`, and moves past it.
#[inline(always)]
pub(super) fn read(bytes: &[u8], offset: &mut usize) -> Option<u64> {
    let word = load(bytes, *offset);
    let stops = !word & MORE;
    if stops == 0 {
        let (value, len) = u64::decode_var(bytes.get(*offset..)?)?;
        *offset += len;
        return Some(value);
    }
    *offset += stops.trailing_zeros() as usize / 8 + 1;
    (*offset <= bytes.len()).then_some(joined_digits(word & (stops ^ (stops - 1))))
}

/// Writes the first of `rows`, and then each one's distance from the one before, less one.
pub(super) fn push_list(out: &mut Vec<u8>, rows: &[u32]) {
    let mut least = 0;
    for &row in rows {
        push(out, u64::from(row) - least);
        least = u64::from(row) + 1;
    }
}

/// Appends the rows of a list to `rows`.
pub(super) fn read_list(bytes: &[u8], rows: &mut Vec<u32>) -> Option<()> {
    let (mut offset, mut least) = (0, 0u64);
    while offset < bytes.len() {
        let row = least.checked_add(read(bytes, &mut offset)?)?;
        rows.push(u32::try_from(row).ok()?);
        least = row + 1;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn numbers_round_trip_and_a_cut_is_noticed(value: u64, shift in 0..64u32) {
            let mut bytes = Vec::new();
            push(&mut bytes, value >> shift);
            prop_assert_eq!(&bytes, &(value >> shift).encode_var_vec());
            let mut offset = 0;
            prop_assert_eq!(read(&bytes, &mut offset), Some(value >> shift));
            prop_assert_eq!(offset, bytes.len());
            prop_assert_eq!(read(&bytes[..offset - 1], &mut 0), None);
        }

        #[test]
        fn lists_round_trip(rows in prop::collection::btree_set(any::<u32>(), 0..50)) {
            let rows: Vec<u32> = rows.into_iter().collect();
            let (mut bytes, mut back) = (Vec::new(), Vec::new());
            push_list(&mut bytes, &rows);
            prop_assert_eq!(read_list(&bytes, &mut back), Some(()));
            prop_assert_eq!(back, rows);
        }
    }
}
