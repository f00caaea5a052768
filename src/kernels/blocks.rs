//! Blocks of 64 numbers, for which a set of positions is one word.
//!
//! The compiler's own vectors would pass such a set through memory, or add up its bits.

#![allow(unsafe_code)]

use std::hint::select_unpredictable;

use super::{Cpu, ones};

pub(crate) const BLOCK: usize = 64;

pub(crate) type Block = [u64; BLOCK];

/// Going through a whole block costs as much as picking out this many of its numbers.
const PICKS_PER_BLOCK: u32 = 16;

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn vectors(block: Block) -> [std::arch::x86_64::__m512i; 8] {
    // SAFETY: any 64 bytes are a vector.
    unsafe { std::mem::transmute(block) }
}

impl Cpu {
    /// The positions of the numbers that are above `limit`.
    #[inline(always)]
    pub fn above(self, block: Block, limit: u64) -> u64 {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx512() {
            use std::arch::x86_64::*;
            // SAFETY: the CPU has AVX-512.
            return unsafe {
                let (limit, mut sets) = (_mm512_set1_epi64(limit.cast_signed()), [0; 4]);
                for (set, [low, high]) in sets.iter_mut().zip(vectors(block).as_chunks().0) {
                    let low = _mm512_cmpgt_epu64_mask(*low, limit);
                    let high = _mm512_cmpgt_epu64_mask(*high, limit);
                    *set = u32::from(_mm512_kunpackb(high.into(), low.into()));
                }
                let low = _mm512_kunpackw(sets[1], sets[0]);
                _mm512_kunpackd(_mm512_kunpackw(sets[3], sets[2]).into(), low.into())
            };
        }
        (0..BLOCK).fold(0, |set, place| set | u64::from(block[place] > limit) << place)
    }

    /// For each number, the one before it. The block follows `earlier`.
    #[inline(always)]
    pub fn preceding(self, earlier: u64, block: Block) -> Block {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx512() {
            use std::arch::x86_64::*;
            // SAFETY: the CPU has AVX-512, and a vector is any eight numbers.
            return unsafe {
                let (mut all, mut before) = (vectors(block), _mm512_set1_epi64(earlier as i64));
                for own in &mut all {
                    (*own, before) = (_mm512_alignr_epi64::<7>(*own, before), *own);
                }
                std::mem::transmute::<[__m512i; 8], Block>(all)
            };
        }
        let mut moved = [earlier; BLOCK];
        moved[1..].copy_from_slice(&block[..BLOCK - 1]);
        moved
    }

    /// A forward fill: each number that is not `kept` becomes the last before it that is, or else
    /// `latest`, which then follows the fill.
    #[inline(always)]
    pub fn filled_forward(self, mut block: Block, kept: u64, latest: &mut u64) -> Block {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx512() {
            use std::arch::x86_64::*;
            // SAFETY: the CPU has AVX-512, a vector is any eight numbers, and each load takes a whole
            // entry of the table.
            unsafe {
                let (mut all, mut before) = (vectors(block), _mm512_set1_epi64(*latest as i64));
                for (own, kept) in all.iter_mut().zip(kept.to_le_bytes()) {
                    let sources = _mm_loadl_epi64(SOURCES[usize::from(kept)].as_ptr().cast());
                    *own = _mm512_permutex2var_epi64(*own, _mm512_cvtepu8_epi64(sources), before);
                    before = *own;
                }
                block = std::mem::transmute::<[__m512i; 8], Block>(all);
            }
            *latest = block[BLOCK - 1];
            return block;
        }
        if kept.count_zeros() > PICKS_PER_BLOCK {
            for (place, own) in block.iter_mut().enumerate() {
                *latest = select_unpredictable(kept >> place & 1 == 1, *own, *latest);
                *own = *latest;
            }
            return block;
        }
        for place in ones(!kept) {
            block[place] = place.checked_sub(1).map_or(*latest, |before| block[before]);
        }
        *latest = block[BLOCK - 1];
        block
    }
}

/// For each byte and each of its bits, the place of the last one up to there. Where there is none it
/// has 15, which is the last lane of a second vector.
#[cfg(target_arch = "x86_64")]
static SOURCES: [[u8; 8]; 256] = {
    let (mut table, mut entry) = ([[15; 8]; 256], 0);
    while entry < 256 * 8 {
        let (byte, place) = (entry / 8, entry % 8);
        if let Some(last) = (byte & ((2 << place) - 1usize)).checked_ilog2() {
            table[byte][place] = last as u8;
        }
        entry += 1;
    }
    table
};

#[cfg(test)]
mod tests {
    use super::super::bits::tests::sets;
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn every_cpu_agrees_with_a_loop(block: Block, set in sets(), other: u64) {
            let kept = set.words[0];
            let source = |place| (0..=place).rfind(|&it| set.contains(it));
            let filled: Block = std::array::from_fn(|it| source(it).map_or(other, |it| block[it]));
            for cpu in Cpu::each() {
                for limit in [other, block[9]] {
                    prop_assert!(ones(cpu.above(block, limit)).eq((0..BLOCK).filter(|&it| block[it] > limit)));
                }
                prop_assert_eq!(&cpu.preceding(other, block)[..], [&[other], &block[..63]].concat());
                let mut latest = other;
                prop_assert_eq!((cpu.filled_forward(block, kept, &mut latest), latest), (filled, filled[63]));
            }
        }
    }
}
