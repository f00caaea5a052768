//! Moving between two numberings, such as a slab's rows and its bursts.

use super::{Bits, RankedBits, accelerated};

impl Bits {
    /// Replaces each `n` with the `n`-th member of `places`.
    pub fn deposit(&self, places: &RankedBits) -> Bits {
        let mut scattered = places.cleared();
        if self.is_empty() {
            return scattered;
        }
        let mut padded = vec![0; self.words.len().max(places.len() / 64) + 2];
        padded[..self.words.len()].copy_from_slice(&self.words);
        accelerated!(|cpu| {
            let (padded, places) = (&padded[..], places.ranked_words());
            for (out, (taken, mask)) in scattered.words.iter_mut().zip(places) {
                let pair = &padded[taken / 64..taken / 64 + 2];
                let bits = pair[0] >> (taken % 64) | pair[1] << 1 << (63 - taken % 64);
                *out = cpu.deposit(bits, mask);
            }
        });
        scattered
    }

    /// Undoes [`Bits::deposit`]: holds `n` if this set has the `n`-th member of `places`.
    pub fn extract(&self, places: &Bits) -> Bits {
        let mut gathered = Appender::with_room(places.count());
        accelerated!(|cpu| {
            for (&word, &mask) in self.words.iter().zip(&places.words) {
                gathered.push(cpu.extract(word, mask), mask.count_ones());
            }
        });
        gathered.finish()
    }
}

/// Builds a set from groups of up to 64 bits, without a branch.
pub(crate) struct Appender {
    words: Vec<u64>,
    current: u64,
    len: usize,
}

impl Appender {
    pub fn with_room(len: usize) -> Appender {
        Appender { words: vec![0; len / 64 + 1], current: 0, len: 0 }
    }

    #[inline(always)]
    pub fn push(&mut self, bits: u64, count: u32) {
        let used = self.len % 64;
        self.current |= bits << used;
        self.words[self.len / 64] = self.current;
        let overflow = bits >> 1 >> (63 - used);
        self.current = if used + count as usize >= 64 { overflow } else { self.current };
        self.len += count as usize;
    }

    pub fn finish(mut self) -> Bits {
        self.words[self.len / 64] = self.current;
        self.words.truncate(self.len.div_ceil(64));
        Bits { words: self.words }
    }
}

#[cfg(test)]
mod tests {
    use super::super::bits::tests::sets;
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn deposit_undoes_extract(mut bits in sets(), places in sets()) {
            let gathered = bits.extract(&places);
            for (n, place) in places.iter().enumerate() {
                prop_assert_eq!(gathered.contains(n), bits.contains(place));
            }
            bits &= &places;
            prop_assert_eq!(gathered.deposit(&RankedBits::new(places)), bits);
        }
    }
}
