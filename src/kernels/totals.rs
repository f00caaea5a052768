//! Running totals of the ones in words.

#![allow(unsafe_code)]

use super::{Cpu, Words, accelerated};

/// The words whose totals fill a vector.
const WORDS_AT_ONCE: usize = 16;

/// For each word, how many ones the words before it have, as [halves](Words::halves).
pub(super) fn ones_before(words: &[u64]) -> Words {
    let (mut made, mut total) = (Words::dirty(words.len().div_ceil(2)), 0u32);
    let totals = made.halves_mut();
    accelerated!(|cpu| {
        let done = write_blocks(cpu, words, totals, &mut total);
        for (before, word) in totals[done..].iter_mut().zip(&words[done..]) {
            *before = total;
            total = total.wrapping_add(word.count_ones());
        }
    });
    made
}

/// Does the whole blocks, if the CPU counts the ones in a vector, and returns how many words that was.
#[inline(always)]
fn write_blocks(cpu: Cpu, words: &[u64], totals: &mut [u32], total: &mut u32) -> usize {
    #[cfg(target_arch = "x86_64")]
    if cpu.has_avx512() {
        use std::arch::x86_64::*;
        use std::mem::transmute;
        // SAFETY: the CPU has AVX-512, and a vector is any 64 bytes.
        unsafe {
            let evens =
                transmute::<[u32; WORDS_AT_ONCE], __m512i>(std::array::from_fn(|n| 2 * n as u32));
            let (zero, last) =
                (_mm512_setzero_si512(), _mm512_set1_epi32(WORDS_AT_ONCE as i32 - 1));
            let mut carried = zero;
            for (&words, totals) in
                words.as_chunks::<WORDS_AT_ONCE>().0.iter().zip(totals.as_chunks_mut().0)
            {
                let [low, high] = transmute::<[u64; WORDS_AT_ONCE], [__m512i; 2]>(words);
                let own = _mm512_permutex2var_epi32(
                    _mm512_popcnt_epi64(low),
                    evens,
                    _mm512_popcnt_epi64(high),
                );
                let mut sums = _mm512_add_epi32(own, _mm512_alignr_epi32::<15>(own, zero));
                sums = _mm512_add_epi32(sums, _mm512_alignr_epi32::<14>(sums, zero));
                sums = _mm512_add_epi32(sums, _mm512_alignr_epi32::<12>(sums, zero));
                sums = _mm512_add_epi32(sums, _mm512_alignr_epi32::<8>(sums, zero));
                let before = _mm512_add_epi32(carried, _mm512_sub_epi32(sums, own));
                *totals = transmute::<__m512i, [u32; WORDS_AT_ONCE]>(before);
                carried = _mm512_add_epi32(carried, _mm512_permutexvar_epi32(last, sums));
            }
            *total = _mm512_cvtsi512_si32(carried).cast_unsigned();
        }
        return words.len() / WORDS_AT_ONCE * WORDS_AT_ONCE;
    }
    _ = (cpu, words, totals, total, WORDS_AT_ONCE);
    0
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn totals_agree_with_a_count(words in prop::collection::vec(any::<u64>(), 0..70)) {
            let count = |end| words[..end].iter().map(|word| word.count_ones()).sum::<u32>();
            prop_assert_eq!(ones_before(&words).halves()[..words.len()].to_vec(), Vec::from_iter((0..words.len()).map(count)));
        }
    }
}
