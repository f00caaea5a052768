//! The run-time choice between BMI2 and AVX2 code and its portable twin.

#![allow(unsafe_code)]

/// The instructions that may be used. Only [`with_best_cpu`] makes a native one.
#[derive(Clone, Copy)]
pub(crate) struct Cpu {
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    native: bool,
}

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
        fn natively<R>(work: impl FnOnce(Cpu) -> R) -> R {
            work(Cpu { native: true })
        }
        if is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt")
        {
            // SAFETY: every feature that `natively` enables was just detected.
            return unsafe { natively(work) };
        }
    }
    work(Cpu::PORTABLE)
}

impl Cpu {
    pub(super) const PORTABLE: Cpu = Cpu { native: false };

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub(super) fn is_native(self) -> bool {
        self.native
    }

    /// Scatters the low bits of `bits` to the places of the ones in `mask`.
    #[inline(always)]
    pub fn deposit(self, mut bits: u64, mut mask: u64) -> u64 {
        #[cfg(target_arch = "x86_64")]
        if self.native {
            // SAFETY: a native `Cpu` exists only once BMI2 has been detected.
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
        if self.native {
            // SAFETY: a native `Cpu` exists only once BMI2 has been detected.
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
