//! Bytes a word or a vector at a time. To test them, the compiler would first widen each to a word.

#![allow(unsafe_code)]

use byteorder::{ByteOrder, LE};

use super::bits::verdicts;
use super::{Bits, Cpu, Words, accelerated};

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

impl Bits {
    /// The positions of the bytes that are from `lowest` to `more` above it.
    pub fn of_bytes(bytes: &[u8], lowest: u8, more: u8) -> Bits {
        let mut words = Words::dirty(bytes.len().div_ceil(64));
        accelerated!(|cpu| for (word, bytes) in words.iter_mut().zip(bytes.chunks(64)) {
            *word = in_range(cpu, bytes, lowest, more);
        });
        Bits { words }
    }
}

/// For up to 64 bytes.
#[inline(always)]
fn in_range(cpu: Cpu, bytes: &[u8], lowest: u8, more: u8) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if let Some(&bytes) = bytes.first_chunk::<64>().filter(|_| cpu.has_avx2()) {
        use std::arch::x86_64::*;
        // SAFETY: the CPU has AVX2, and any 32 bytes are a vector.
        return unsafe {
            let mut passed = 0;
            for half in std::mem::transmute::<[u8; 64], [__m256i; 2]>(bytes) {
                let above = _mm256_sub_epi8(half, _mm256_set1_epi8(lowest.cast_signed()));
                let capped = _mm256_min_epu8(above, _mm256_set1_epi8(more.cast_signed()));
                let own = _mm256_movemask_epi8(_mm256_cmpeq_epi8(above, capped));
                passed = passed >> 32 | u64::from(own.cast_unsigned()) << 32;
            }
            passed
        };
    }
    _ = cpu;
    verdicts(bytes, bytes, |byte, _| byte.wrapping_sub(lowest) <= more)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn vectors_agree_with_single_bytes(
            bytes in prop::collection::vec(any::<u8>(), 0..200),
            lowest: u8,
            more: u8,
        ) {
            let expected = Bits::of(&bytes, |byte| byte.wrapping_sub(lowest) <= more);
            prop_assert_eq!(Bits::of_bytes(&bytes, lowest, more), expected);
        }
    }
}
