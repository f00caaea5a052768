//! Unpacking a table whose lines each hold two little-endian numbers of 1 to 8 bytes.

#![allow(unsafe_code)]

#[cfg(any(target_arch = "x86_64", test))]
use super::BLOCK;
use super::{Block, Cpu, prefetch};

/// How far ahead of the lines in hand their successors are asked for.
const PREFETCH_BYTES: usize = 2048;

/// How many bytes each of a line's numbers has.
#[derive(Clone, Copy)]
pub(crate) struct PairLayout {
    first: usize,
    second: usize,
    /// For each byte of two u64, the byte of a line that it takes, or `0x80` for a zero.
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    spread: [u8; 16],
    /// For each byte of eight u64, the byte of eight lines that a first number takes.
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    wide_spread: [u8; 64],
}

impl PairLayout {
    pub fn new(first: usize, second: usize) -> PairLayout {
        let spread = std::array::from_fn(|byte| match byte.checked_sub(8) {
            None if byte < first => byte as u8,
            Some(byte) if byte < second => (first + byte) as u8,
            _ => 0x80,
        });
        let wide_spread =
            std::array::from_fn(|byte| (byte / 8 * (first + second) + byte % 8) as u8);
        PairLayout { first, second, spread, wide_spread }
    }

    /// Unpacks the block of lines that `bytes` starts with. Missing bytes read as zeros.
    #[inline(always)]
    pub fn unpack(&self, cpu: Cpu, bytes: &[u8], [firsts, seconds]: [&mut Block; 2]) {
        let stride = self.first + self.second;
        (0..8).for_each(|line| prefetch(bytes, PREFETCH_BYTES + line * 64));
        #[cfg(target_arch = "x86_64")]
        if cpu.has_avx512() && stride <= 8 && bytes.len() >= (BLOCK - 8) * stride + 64 {
            use std::arch::x86_64::*;
            // SAFETY: the CPU has AVX-512. Each load takes 64 bytes from the start of one of the lines
            // but the last seven, which were just seen to exist, and each store fills eight of `BLOCK`.
            return unsafe {
                let spread = _mm512_loadu_si512(self.wide_spread.as_ptr().cast());
                let [first_mask, second_mask] =
                    [self.first, self.second].map(|len| _mm512_set1_epi64((1 << (8 * len)) - 1));
                let shift = _mm512_set1_epi64(8 * self.first as i64);
                for line in (0..BLOCK).step_by(8) {
                    let packed = _mm512_loadu_si512(bytes.as_ptr().add(line * stride).cast());
                    let lines = _mm512_permutexvar_epi8(spread, packed);
                    let second = _mm512_and_si512(_mm512_srlv_epi64(lines, shift), second_mask);
                    let first = _mm512_and_si512(lines, first_mask);
                    _mm512_storeu_si512(firsts[line..].as_mut_ptr().cast(), first);
                    _mm512_storeu_si512(seconds[line..].as_mut_ptr().cast(), second);
                }
            };
        }
        #[cfg(target_arch = "x86_64")]
        if cpu.has_avx2() && bytes.len() >= (BLOCK - 1) * stride + 16 {
            use std::arch::x86_64::*;
            // SAFETY: the CPU has AVX2. Each load takes 16 bytes from the start of one of
            // `BLOCK` lines, which were just seen to exist, and each store fills four of `BLOCK`.
            return unsafe {
                let spread =
                    _mm256_broadcastsi128_si256(_mm_loadu_si128(self.spread.as_ptr().cast()));
                for line in (0..BLOCK).step_by(4) {
                    let at = |next: usize| bytes.as_ptr().add((line + next) * stride).cast();
                    let even = _mm256_shuffle_epi8(_mm256_loadu2_m128i(at(2), at(0)), spread);
                    let odd = _mm256_shuffle_epi8(_mm256_loadu2_m128i(at(3), at(1)), spread);
                    let (to_firsts, to_seconds) = (&mut firsts[line..], &mut seconds[line..]);
                    _mm256_storeu_si256(
                        to_firsts.as_mut_ptr().cast(),
                        _mm256_unpacklo_epi64(even, odd),
                    );
                    _mm256_storeu_si256(
                        to_seconds.as_mut_ptr().cast(),
                        _mm256_unpackhi_epi64(even, odd),
                    );
                }
            };
        }
        _ = cpu;
        let number = |start: usize, len: usize| {
            let word = match bytes.get(start..).unwrap_or_default() {
                rest if let Some(&word) = rest.first_chunk() => u64::from_le_bytes(word),
                rest => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
            };
            word & u64::MAX >> (64 - 8 * len)
        };
        for (line, (first, second)) in firsts.iter_mut().zip(seconds).enumerate() {
            *first = number(line * stride, self.first);
            *second = number(line * stride + self.first, self.second);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn vectors_agree_with_their_twin(
            bytes in prop::collection::vec(any::<u8>(), 16..1100),
            first in 1..=8usize,
            second in 1..=8usize,
        ) {
            let unpack = |cpu| {
                let mut numbers = [[0; BLOCK]; 2];
                PairLayout::new(first, second).unpack(cpu, &bytes, numbers.each_mut());
                numbers
            };
            let numbers = unpack(Cpu::PORTABLE);
            for cpu in Cpu::each() {
                prop_assert_eq!(unpack(cpu), numbers);
            }
            prop_assert_eq!(&numbers[1][0].to_le_bytes()[..second], &bytes[first..first + second]);
        }
    }
}
