//! Moving between two numberings, such as a slab's rows and its bursts.

#![allow(unsafe_code)]

use super::words::LANES;
use super::{Bits, Cpu, RankedBits, Words, accelerated};

impl Bits {
    /// Replaces each `n` with the `n`-th member of `places`.
    pub fn deposit(&self, places: &RankedBits) -> Bits {
        if self.is_empty() {
            return places.cleared();
        }
        let mut padded = Words::zeroed(self.words.len().max(places.len() / 64) + LANES + 1);
        padded[..self.words.len()].copy_from_slice(&self.words);
        let mut words = Words::dirty(places.words.len());
        let (made, padded) = (&mut *words, &*padded);
        accelerated!(|cpu| {
            let done = read_lines(cpu, padded, places.before(), made);
            let (taken, rest) = made.split_at_mut(done);
            for (word, &mask) in taken.iter_mut().zip(&*places.words) {
                *word = cpu.deposit(*word, mask);
            }
            let later = places.before()[done..].iter().zip(&places.words[done..]);
            for (word, (&first, &mask)) in rest.iter_mut().zip(later) {
                let pair = &padded[first as usize / 64..][..2];
                *word =
                    cpu.deposit(pair[0] >> (first % 64) | pair[1] << 1 << (63 - first % 64), mask);
            }
        });
        Bits { words }
    }

    /// Undoes [`Bits::deposit`]: holds `n` if this set has the `n`-th member of `places`.
    pub fn extract(&self, places: &Bits) -> Bits {
        // Each word of the result is made as the exclusive or of it and all before it, for which no
        // piece need know whether it starts a word.
        let mut totals = Words::dirty(places.words.len() + LANES + 1);
        let (pieces, masks) = (&mut *totals, &*places.words);
        let len = accelerated!(|cpu| {
            for (piece, (&word, &mask)) in pieces.iter_mut().zip(self.words.iter().zip(masks)) {
                *piece = cpu.extract(word, mask);
            }
            pieces[self.words.len().min(masks.len())..].fill(0);
            let (done, mut len, mut total) = join_lines(cpu, pieces, masks);
            for (index, mask) in masks.iter().enumerate().skip(done) {
                let piece = pieces[index];
                total ^= piece << (len % 64);
                pieces[len / 64] = total;
                total ^= piece >> 1 >> (63 - len % 64);
                len += mask.count_ones() as usize;
            }
            pieces[len / 64] = total;
            len
        });
        let mut words = Words::dirty(len.div_ceil(64));
        let Some((first, rest)) = words.split_first_mut() else { return Bits { words } };
        *first = totals[0];
        accelerated!(
            |_| for (word, [before, own]) in rest.iter_mut().zip(totals.array_windows()) {
                *word = before ^ own;
            }
        );
        Bits { words }
    }
}

/// If the CPU has AVX-512, fills the whole lines of `made` with the 64 bits from each of `firsts`, which
/// rise by 64 at most. It returns how many words that was.
#[inline(always)]
fn read_lines(cpu: Cpu, words: &[u64], firsts: &[u32], made: &mut [u64]) -> usize {
    #[cfg(target_arch = "x86_64")]
    if cpu.has_avx512() {
        use std::arch::x86_64::*;
        use std::mem::transmute;
        for (made, &firsts) in made.as_chunks_mut().0.iter_mut().zip(firsts.as_chunks::<LANES>().0)
        {
            let near = &words[firsts[0] as usize / 64..][..LANES + 1];
            // SAFETY: the CPU has AVX-512, a vector is any eight numbers, and each load lies in `near`.
            *made = unsafe {
                let bits = _mm512_cvtepu32_epi64(transmute::<[u32; LANES], __m256i>(firsts));
                let start = _mm512_set1_epi64((firsts[0] / 64).into());
                let lanes = _mm512_sub_epi64(_mm512_srli_epi64::<6>(bits), start);
                let low = _mm512_permutexvar_epi64(lanes, _mm512_loadu_epi64(near.as_ptr().cast()));
                let high =
                    _mm512_permutexvar_epi64(lanes, _mm512_loadu_epi64(near[1..].as_ptr().cast()));
                transmute::<__m512i, [u64; LANES]>(_mm512_shrdv_epi64(low, high, bits))
            };
        }
        return made.len() / LANES * LANES;
    }
    _ = (cpu, words, firsts, made);
    0
}

/// If the CPU has AVX-512, does the loop of [`Bits::extract`] for the whole lines of `masks`. It returns
/// how many pieces that was, their bits, and the total so far.
#[inline(always)]
fn join_lines(cpu: Cpu, pieces: &mut [u64], masks: &[u64]) -> (usize, usize, u64) {
    #[cfg(target_arch = "x86_64")]
    if cpu.has_avx512() {
        use std::arch::x86_64::*;
        // SAFETY: the CPU has AVX-512, and each load or store takes a slice of eight words.
        unsafe {
            let (zero, last) = (_mm512_setzero_si512(), _mm512_set1_epi64(LANES as i64 - 1));
            macro_rules! running {
                ($add:ident, $own:expr, $carried:ident) => {{
                    let mut all = $add($own, _mm512_alignr_epi64::<7>($own, zero));
                    all = $add(all, _mm512_alignr_epi64::<6>(all, zero));
                    all = $add(all, _mm512_alignr_epi64::<4>(all, zero));
                    let before = $carried;
                    $carried = $add(before, _mm512_permutexvar_epi64(last, all));
                    $add(all, before)
                }};
            }
            let (mut len, mut total, mut written) = (zero, zero, 0);
            for (line, masks) in masks.as_chunks::<LANES>().0.iter().enumerate() {
                let own = _mm512_loadu_epi64(pieces[line * LANES..][..LANES].as_ptr().cast());
                let counts = _mm512_popcnt_epi64(_mm512_loadu_epi64(masks.as_ptr().cast()));
                let ends = running!(_mm512_add_epi64, counts, len);
                let starts = _mm512_sub_epi64(ends, counts);
                let (both, high) =
                    (_mm512_rolv_epi64(own, starts), _mm512_shldv_epi64(zero, own, starts));
                let totals = _mm512_xor_si512(running!(_mm512_xor_si512, both, total), high);
                let fills =
                    _mm512_test_epi64_mask(_mm512_xor_si512(starts, ends), _mm512_set1_epi64(64));
                let to = pieces[written..][..LANES].as_mut_ptr().cast();
                _mm512_storeu_epi64(to, _mm512_maskz_compress_epi64(fills, totals));
                written += fills.count_ones() as usize;
            }
            let [len, total] =
                [len, total].map(|it| std::mem::transmute::<__m512i, [u64; LANES]>(it)[0]);
            return (masks.len() / LANES * LANES, len as usize, total);
        }
    }
    _ = (cpu, pieces, masks);
    (0, 0, 0)
}

#[cfg(test)]
mod tests {
    use super::super::bits::tests::sets;
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn deposit_undoes_extract(
            parts in prop::collection::vec((sets(), sets()), 0..12),
            shorter in prop::sample::select(&[0, 0, 1, 11][..]),
        ) {
            let bits = Vec::from_iter(parts.iter().flat_map(|it| it.0.words.to_vec()));
            let places = Vec::from_iter(parts.iter().flat_map(|it| it.1.words.to_vec()));
            let bits = Bits { words: bits[..bits.len().saturating_sub(shorter)].into() };
            let places = Bits { words: places[..].into() };
            let gathered = bits.extract(&places);
            prop_assert_eq!(gathered.words.len(), places.count().div_ceil(64));
            for (n, place) in places.iter().enumerate() {
                prop_assert_eq!(gathered.contains(n), bits.contains(place));
            }
            let shared = bits.intersection(&places).to_vec();
            prop_assert_eq!(gathered.count(), shared.len());
            prop_assert_eq!(gathered.deposit(&RankedBits::new(places)).to_vec(), shared);
        }
    }
}
