//! The run-time choice between vector code and its portable twin.

#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use std::sync::LazyLock;

/// The instructions that may be used. Only this module makes one, and only of a level that it has
/// detected.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cpu(Level);

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Level {
    Portable,
    /// With BMI2.
    #[cfg(target_arch = "x86_64")]
    Avx2,
    /// As Ice Lake and Zen 4 have it.
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

/// The best level that the CPU has and `STEPDEX_CPU` allows.
#[cfg(target_arch = "x86_64")]
static BEST: LazyLock<Level> = LazyLock::new(|| {
    macro_rules! detected {
        ($($feature:tt),+) => { $(is_x86_feature_detected!($feature))&&+ };
    }
    let allowed = std::env::var("STEPDEX_CPU").unwrap_or_default();
    if allowed == "portable" || !detected!("avx2", "bmi1", "bmi2", "lzcnt", "popcnt") {
        Level::Portable
    } else if allowed == "avx2"
        || !detected!("avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512cd")
        || !detected!("avx512vbmi", "avx512vbmi2", "avx512vpopcntdq", "gfni")
    {
        Level::Avx2
    } else {
        Level::Avx512
    }
});

/// Compiles a closure once for each kind of CPU, and runs the best.
///
/// Only what is inlined into the closure gains, so hot helpers are `#[inline(always)]`.
macro_rules! accelerated {
    (|$cpu:pat_param| $body:expr) => {
        $crate::kernels::with_best_cpu(
            #[inline(always)]
            |$cpu| $body,
        )
    };
}
pub(crate) use accelerated;

#[inline]
pub(crate) fn with_best_cpu<R>(work: impl FnOnce(Cpu) -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
        fn with_avx2<R>(work: impl FnOnce(Cpu) -> R) -> R {
            work(Cpu(Level::Avx2))
        }
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512cd")]
        #[target_feature(enable = "avx512vbmi,avx512vbmi2,avx512vpopcntdq,gfni")]
        fn with_avx512<R>(work: impl FnOnce(Cpu) -> R) -> R {
            work(Cpu(Level::Avx512))
        }
        match *BEST {
            // SAFETY: `BEST` has detected every feature that the function enables.
            Level::Avx512 => return unsafe { with_avx512(work) },
            // SAFETY: the same.
            Level::Avx2 => return unsafe { with_avx2(work) },
            Level::Portable => {}
        }
    }
    // Inlined, it would crowd the caller on machines that never run it.
    #[cfg_attr(target_arch = "x86_64", inline(never))]
    fn portably<R>(work: impl FnOnce(Cpu) -> R) -> R {
        work(Cpu::PORTABLE)
    }
    portably(work)
}

/// How many turns of a short loop it takes to fetch a cache line.
pub(crate) const LOOKAHEAD: usize = 64;

/// Asks for the cache line of `items[index]`, which need not exist, ahead of its use.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T], index: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch reads nothing.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(items.as_ptr().wrapping_add(index).cast());
    }
    _ = (items, index);
}

impl Cpu {
    pub(super) const PORTABLE: Cpu = Cpu(Level::Portable);

    /// Every level that may be used here.
    #[cfg(test)]
    pub(super) fn each() -> Vec<Cpu> {
        #[cfg(target_arch = "x86_64")]
        let levels = [Level::Portable, Level::Avx2, Level::Avx512].into_iter();
        #[cfg(target_arch = "x86_64")]
        return levels.filter(|level| *level <= *BEST).map(Cpu).collect();
        #[cfg(not(target_arch = "x86_64"))]
        vec![Cpu::PORTABLE]
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub(super) fn has_avx2(self) -> bool {
        self.0 >= Level::Avx2
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub(super) fn has_avx512(self) -> bool {
        self.0 >= Level::Avx512
    }

    /// Scatters the low bits of `bits` to the places of the ones in `mask`.
    #[inline(always)]
    pub fn deposit(self, mut bits: u64, mut mask: u64) -> u64 {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx2() {
            // SAFETY: that level has BMI2.
            return unsafe { std::arch::x86_64::_pdep_u64(bits, mask) };
        }
        let mut scattered = 0;
        while mask != 0 {
            scattered |= (bits & 1) << mask.trailing_zeros();
            bits >>= 1;
            mask &= mask - 1;
        }
        scattered
    }

    /// Gathers the bits of `bits` at the ones in `mask` into the low end.
    #[inline(always)]
    pub fn extract(self, bits: u64, mut mask: u64) -> u64 {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx2() {
            // SAFETY: that level has BMI2.
            return unsafe { std::arch::x86_64::_pext_u64(bits, mask) };
        }
        let (mut gathered, mut place) = (0, 0);
        while mask != 0 {
            gathered |= (bits >> mask.trailing_zeros() & 1) << place;
            place += 1;
            mask &= mask - 1;
        }
        gathered
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn native_instructions_agree_with_their_twins(bits: u64, mask: u64) {
            let best = accelerated!(|cpu| (cpu.deposit(bits, mask), cpu.extract(bits, mask)));
            let twin = Cpu::PORTABLE;
            prop_assert_eq!(best, (twin.deposit(bits, mask), twin.extract(bits, mask)));
            prop_assert_eq!(twin.deposit(best.1, mask), bits & mask);
        }
    }
}
