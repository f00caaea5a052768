//! Unpacking a table whose lines each hold two little-endian numbers of 1 to 8 bytes.

#![allow(unsafe_code)]

use super::Cpu;

/// The lines that are unpacked at a time.
pub(crate) const PAIRS: usize = 64;

/// How many bytes each of a line's numbers has.
#[derive(Clone, Copy)]
pub(crate) struct PairLayout {
    first: usize,
    second: usize,
    /// For each byte of two u64, the byte of a line that it takes, or `0x80` for a zero.
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    spread: [u8; 16],
}

impl PairLayout {
    pub fn new(first: usize, second: usize) -> PairLayout {
        let spread = std::array::from_fn(|byte| match byte.checked_sub(8) {
            None if byte < first => byte as u8,
            Some(byte) if byte < second => (first + byte) as u8,
            _ => 0x80,
        });
        PairLayout { first, second, spread }
    }

    /// Unpacks the lines that `bytes` starts with. Missing bytes read as zeros.
    #[inline(always)]
    pub fn unpack(&self, cpu: Cpu, bytes: &[u8], [firsts, seconds]: [&mut [u64; PAIRS]; 2]) {
        let stride = self.first + self.second;
        #[cfg(target_arch = "x86_64")]
        if cpu.is_native() && bytes.len() >= (PAIRS - 1) * stride + 16 {
            use std::arch::x86_64::*;
            // SAFETY: a native `Cpu` has AVX2. Each load takes 16 bytes from the start of one of
            // `PAIRS` lines, which were just seen to exist, and each store fills four of `PAIRS`.
            return unsafe {
                let spread =
                    _mm256_broadcastsi128_si256(_mm_loadu_si128(self.spread.as_ptr().cast()));
                for line in (0..PAIRS).step_by(4) {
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
    use super::super::accelerated;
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
                let mut numbers = [[0; PAIRS]; 2];
                PairLayout::new(first, second).unpack(cpu, &bytes, numbers.each_mut());
                numbers
            };
            let numbers = accelerated!(|cpu| unpack(cpu));
            prop_assert_eq!(numbers, unpack(Cpu::PORTABLE));
            prop_assert_eq!(&numbers[1][0].to_le_bytes()[..second], &bytes[first..first + second]);
        }
    }
}
