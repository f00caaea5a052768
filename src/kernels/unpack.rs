//! Unpacking numbers of one width in bits.

#![allow(unsafe_code)]

use std::ops::Range;

use super::{Cpu, accelerated, load};

/// A number of up to this many bits lies within the four bytes from its first.
#[cfg(target_arch = "x86_64")]
const MAX_VECTOR_WIDTH: usize = 25;

/// Those at `indexes` of the numbers of `width` bits, at most 32, in `bytes`. Missing bytes read as zeros.
pub(crate) fn unpack(bytes: &[u8], width: usize, indexes: Range<usize>) -> Vec<u32> {
    accelerated!(|cpu| unpack_with(cpu, bytes, width, indexes))
}

#[inline(always)]
fn unpack_with(cpu: Cpu, bytes: &[u8], width: usize, indexes: Range<usize>) -> Vec<u32> {
    let (first, mut numbers) = (indexes.start * width, Vec::with_capacity(indexes.len()));
    let own = bytes.get(first / 8..).unwrap_or_default();
    unpack_vectors(cpu, own, (first % 8, width), indexes.len(), &mut numbers);
    let number = |bit: usize| (load(bytes, bit / 8) >> (bit % 8) & ((1 << width) - 1)) as u32;
    numbers.extend(indexes.skip(numbers.len()).map(|index| number(index * width)));
    numbers
}

/// Gives an empty list as many of `count` numbers as vectors can, the first of which follows `skipped` bits.
/// Every eight take `width` whole bytes.
#[inline(always)]
fn unpack_vectors(
    cpu: Cpu,
    bytes: &[u8],
    (skipped, width): (usize, usize),
    count: usize,
    numbers: &mut Vec<u32>,
) {
    #[cfg(target_arch = "x86_64")]
    if cpu.has_avx2() && (1..=MAX_VECTOR_WIDTH).contains(&width) {
        use std::arch::x86_64::*;
        use std::mem::transmute;
        let bits: [u32; 16] = std::array::from_fn(|lane| (skipped + lane * width) as u32);
        let (sources, shifts) =
            (bits.map(|it| it / 8 * 0x0101_0101 + 0x0302_0100), bits.map(|it| it % 8));
        let (slots, mask) = (&mut numbers.spare_capacity_mut()[..count], (1 << width) - 1);
        // SAFETY: the CPU has the vectors that are used, each load and store takes a slice of its size,
        // and the first `len` slots are written.
        unsafe {
            let mut len = 0;
            if cpu.has_avx512() {
                let [sources, shifts] =
                    transmute::<[[u32; 16]; 2], [__m512i; 2]>([sources, shifts]);
                for (slots, near) in
                    slots.chunks_exact_mut(16).zip(bytes.windows(64).step_by(2 * width))
                {
                    let own =
                        _mm512_permutexvar_epi8(sources, _mm512_loadu_si512(near.as_ptr().cast()));
                    let own =
                        _mm512_and_si512(_mm512_srlv_epi32(own, shifts), _mm512_set1_epi32(mask));
                    _mm512_storeu_si512(slots.as_mut_ptr().cast(), own);
                    len += 16;
                }
                return numbers.set_len(len);
            }
            // Each half of a vector is loaded from the byte that its first number starts in.
            let upper = bits[4] as usize / 8;
            let [sources, shifts] =
                [sources, shifts].map(|it| _mm256_loadu_si256(it.as_ptr().cast()));
            let sources = _mm256_sub_epi8(
                sources,
                _mm256_set_m128i(_mm_set1_epi8(upper as i8), _mm_setzero_si128()),
            );
            for (slots, near) in
                slots.chunks_exact_mut(8).zip(bytes.windows(upper + 16).step_by(width))
            {
                let both = _mm256_loadu2_m128i(near[upper..].as_ptr().cast(), near.as_ptr().cast());
                let own = _mm256_srlv_epi32(_mm256_shuffle_epi8(both, sources), shifts);
                _mm256_storeu_si256(
                    slots.as_mut_ptr().cast(),
                    _mm256_and_si256(own, _mm256_set1_epi32(mask)),
                );
                len += 8;
            }
            numbers.set_len(len);
        }
    }
    _ = (cpu, bytes, skipped, width, count, numbers);
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn every_number_has_its_own_bits(
            bytes in prop::collection::vec(any::<u8>(), 0..400),
            first in 0..20usize,
            width in 0..=32usize,
        ) {
            let bit = |n: usize| bytes.get(n / 8).map_or(0, |byte| u32::from(byte >> (n % 8) & 1));
            let number = |index| (0..width).map(|place| bit(index * width + place) << place).sum();
            for cpu in Cpu::each() {
                let numbers = unpack_with(cpu, &bytes, width, first..90);
                prop_assert_eq!(numbers, Vec::<u32>::from_iter((first..90).map(number)));
            }
        }
    }
}
