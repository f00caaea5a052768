//! Adding up and comparing consecutive varints without decoding them one by one.

#![allow(unsafe_code)]

use super::{Bits, Cpu, load, map};

/// So many short varints fit in any vector.
pub(crate) const SHORT_VARINTS_AT_ONCE: usize = 10;

/// The low half of the digits in each lane of 64, 32 and 16 bits, and how far the high half lies
/// from them once encoded.
const HALVES: [(u64, u32); 3] = [(0x0fff_ffff, 4), (0x3fff_0000_3fff, 2), (0x7f_007f_007f_007f, 1)];

/// A number below 2⁵⁶, with seven of its bits in each byte.
#[inline(always)]
pub(crate) fn spread_digits(number: u64) -> u64 {
    HALVES.iter().fold(number, |word, &(low, gap)| word & low | (word & !low) << gap)
}

/// The number whose digits are the low seven bits of each byte.
#[inline(always)]
pub(crate) fn joined_digits(word: u64) -> u64 {
    let digits = word & 0x7f7f_7f7f_7f7f_7f7f;
    HALVES.iter().rfold(digits, |word, &(low, gap)| word & low | (word & !low) >> gap)
}

/// The sum and the length of the first `count` varints of `bytes`, which must be fewer than 64.
///
/// It gives up unless the CPU has vectors, and all of them lie within one and have at most three
/// bytes each, as do milliseconds up to half an hour.
#[inline(always)]
pub(crate) fn sum_short_varints(cpu: Cpu, bytes: &[u8], count: usize) -> Option<(u64, usize)> {
    #[cfg(target_arch = "x86_64")]
    if let Some(bytes) = bytes.first_chunk::<64>().filter(|_| cpu.has_avx512()) {
        use std::arch::x86_64::*;
        // SAFETY: the CPU has AVX-512, and the load takes a whole array of 64 bytes.
        return unsafe {
            let all = _mm512_loadu_si512(bytes.as_ptr().cast());
            let continued = _mm512_movepi8_mask(all);
            let starts = !continued << 1 | 1;
            let end = cpu.deposit(1 << count, starts);
            let (wanted, not_first) = (end.wrapping_sub(1), continued << 1);
            let third = not_first & continued << 2;
            if end == 0 || third & continued & wanted != 0 {
                return None;
            }
            let digits = _mm512_and_si512(all, _mm512_set1_epi8(0x7f));
            macro_rules! sum {
                ($mask:expr) => {
                    _mm512_sad_epu8(
                        _mm512_maskz_mov_epi8($mask & wanted, digits),
                        _mm512_setzero_si512(),
                    )
                };
            }
            let later =
                _mm512_add_epi64(sum!(not_first & !third), _mm512_slli_epi64::<7>(sum!(third)));
            let sums = _mm512_add_epi64(sum!(starts), _mm512_slli_epi64::<7>(later));
            Some((_mm512_reduce_add_epi64(sums) as u64, end.trailing_zeros() as usize))
        };
    }
    #[cfg(target_arch = "x86_64")]
    if cpu.has_avx2() {
        use std::arch::x86_64::*;
        const PLACES: [u8; 32] = [
            0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23,
            24, 25, 26, 27, 28, 29, 30, 31,
        ];
        let bytes: &[u8; 32] = bytes.first_chunk()?;
        // SAFETY: the CPU has AVX2, and both loads take a whole array of 32 bytes.
        return unsafe {
            let all = _mm256_loadu_si256(bytes.as_ptr().cast());
            let places = _mm256_loadu_si256(PLACES.as_ptr().cast());
            let continued = _mm256_movemask_epi8(all) as u32;
            let starts = u64::from(!continued) << 1 | 1;
            let to = cpu.deposit(1 << count, starts).trailing_zeros();
            if (continued & continued >> 1 & continued >> 2).trailing_zeros() < to {
                return None;
            }
            let wanted = _mm256_cmpgt_epi8(_mm256_set1_epi8(to as i8), places);
            let digits = _mm256_and_si256(_mm256_and_si256(all, _mm256_set1_epi8(0x7f)), wanted);

            // A byte's weight depends on whether the one and the two before it are continued.
            let zero = _mm256_setzero_si256();
            let lane_before = _mm256_permute2x128_si256::<0x08>(all, all);
            let not_first = _mm256_cmpgt_epi8(zero, _mm256_alignr_epi8::<15>(all, lane_before));
            let third = _mm256_cmpgt_epi8(zero, _mm256_alignr_epi8::<14>(all, lane_before));
            let later = _mm256_and_si256(not_first, digits);
            let firsts = _mm256_sad_epu8(_mm256_andnot_si256(not_first, digits), zero);
            let seconds = _mm256_sad_epu8(_mm256_andnot_si256(third, later), zero);
            let thirds = _mm256_sad_epu8(_mm256_and_si256(third, later), zero);
            let sums = _mm256_add_epi64(
                _mm256_add_epi64(firsts, _mm256_slli_epi64::<7>(seconds)),
                _mm256_slli_epi64::<14>(thirds),
            );
            let sums =
                _mm_add_epi64(_mm256_castsi256_si128(sums), _mm256_extracti128_si256::<1>(sums));
            let sum = _mm_cvtsi128_si64(_mm_add_epi64(sums, _mm_srli_si128::<8>(sums)));
            Some((sum as u64, to as usize))
        };
    }
    _ = (cpu, bytes, count);
    None
}

/// The sum of the first `n` varints of `bytes`, for each `n` from 0. One of over eight bytes, which no
/// gap takes, counts as some other number.
pub(crate) fn running_sums(bytes: &[u8]) -> Vec<u64> {
    let mut starts = Bits::of(bytes, |byte| byte < 0x80).to_vec();
    starts.iter_mut().for_each(|end| *end += 1);
    starts.splice(0..0, [0, 0]);
    let mut sum = 0u64;
    map(
        starts.array_windows(),
        #[inline(always)]
        move |&[start, end]| {
            let own = 1u64.unbounded_shl(8 * (end - start)).wrapping_sub(1);
            sum = sum.wrapping_add(joined_digits(load(bytes, start as usize) & own));
            sum
        },
    )
}

/// How many varints end in `bytes`, and the positions of those whose length and last byte show that
/// they are below `limit`. That is all that are below it by more than its last byte's unit.
pub(crate) fn varints_below(bytes: &[u8], limit: u64) -> (usize, Bits) {
    let continued_bytes = limit.max(1).ilog2() / 7;
    let last_byte = (limit >> (7 * continued_bytes)) as u8;
    let ends = Bits::of(bytes, |byte| byte < 0x80);
    let is_large = Bits::of(bytes, |byte| byte & 0x7f >= last_byte);

    // The bytes that follow as many continued ones as `limit` has, and then one more.
    let continued = ends.complement();
    let mut as_long = Bits::filled(0..bytes.len());
    (0..continued_bytes).for_each(|_| as_long = as_long.intersection(&continued).shifted_up());
    let mut doubtful = as_long.intersection(&continued).shifted_up();
    doubtful.add_intersection(&as_long, &is_large);
    (ends.count(), doubtful.complement().extract(&ends))
}

#[cfg(test)]
mod tests {
    use super::*;
    use integer_encoding::VarInt;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn varints_are_below_a_limit_if_their_last_digits_are(
            numbers in prop::collection::vec((0..44u32).prop_flat_map(|bits| 0..1u64 << bits), 0..90),
            limit in (0..44u32).prop_flat_map(|bits| 0..1u64 << bits),
        ) {
            let bytes = Vec::from_iter(numbers.iter().flat_map(|number| number.encode_var_vec()));
            let shift = 7 * (limit.required_space() - 1);
            let expected = Bits::of(&numbers, |number| number >> shift < limit >> shift);
            prop_assert_eq!(varints_below(&bytes, limit), (numbers.len(), expected));
        }

        #[test]
        fn running_sums_add_up_varints_of_any_length(
            numbers in prop::collection::vec((0..=56u32).prop_flat_map(|bits| 0..1u64 << bits), 0..90),
        ) {
            let bytes = Vec::from_iter(numbers.iter().flat_map(|number| number.encode_var_vec()));
            let wanted = Vec::from_iter((0..=numbers.len()).map(|n| numbers[..n].iter().sum::<u64>()));
            prop_assert_eq!(running_sums(&bytes), wanted);
        }

        #[cfg(target_arch = "x86_64")]
        #[test]
        fn short_varints_are_summed_and_others_refused(
            numbers in prop::collection::vec((0..23u32).prop_flat_map(|bits| 0..1u64 << bits), 40),
            count in 0..30usize,
        ) {
            let encoded: Vec<_> = numbers.iter().map(|number| number.encode_var_vec()).collect();
            let needed = &encoded[..count];
            let is_short = needed.concat().len() <= 32 && needed.iter().all(|it| it.len() <= 3);
            let bytes = encoded.concat();
            let expected = (numbers[..count].iter().sum::<u64>(), needed.concat().len());
            for cpu in Cpu::each() {
                let found = sum_short_varints(cpu, &bytes, count);
                prop_assert!(found.is_some() || !(is_short && cpu.has_avx2()));
                prop_assert!(found.is_none_or(|found| found == expected));
            }
        }
    }
}
