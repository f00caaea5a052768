//! Bytes a word or a vector at a time.

#![allow(unsafe_code)]

use byteorder::{ByteOrder, LE};

/// The eight bytes at `offset`, with zeros for any past the end.
#[inline(always)]
pub(crate) fn load(bytes: &[u8], offset: usize) -> u64 {
    #[cold]
    fn load_tail(bytes: &[u8], offset: usize) -> u64 {
        bytes.iter().skip(offset).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
    match bytes.get(offset..offset.wrapping_add(8)) {
        Some(word) => LE::read_u64(word),
        None => load_tail(bytes, offset),
    }
}

/// The positions of the bytes whose high bit is set.
#[inline(always)]
pub(super) fn high_bits(bytes: [u8; 64]) -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE2, and any 16 bytes are a vector.
    unsafe {
        use std::arch::x86_64::{__m128i, _mm_movemask_epi8};
        let vectors = std::mem::transmute::<[u8; 64], [__m128i; 4]>(bytes);
        vectors.iter().rfold(0, |set, &it| set << 16 | u64::from(_mm_movemask_epi8(it) as u16))
    }
    #[cfg(not(target_arch = "x86_64"))]
    bytes.as_chunks().0.iter().rfold(0, |set, &eight| {
        let high = u64::from_le_bytes(eight) & 0x8080_8080_8080_8080;
        set << 8 | high.wrapping_mul(0x0002_0408_1020_4081) >> 56
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn high_bits_are_gathered(bytes: [u8; 64]) {
            prop_assert!(super::super::ones(high_bits(bytes)).eq((0..64).filter(|&it| bytes[it] > 127)));
        }
    }
}
