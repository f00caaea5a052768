//! A list of numbers, each as wide as the largest needs.

use std::ops::Range;

use crate::kernels::{greatest, map};

/// A list of zeros takes no room. That covers the gaps of a full column, and the codes of a
/// constant one.
#[derive(Debug)]
pub(crate) enum NarrowVec {
    Zeros(usize),
    U8(Vec<u8>),
    U16(Vec<u16>),
    U32(Vec<u32>),
}

impl Default for NarrowVec {
    fn default() -> NarrowVec {
        NarrowVec::Zeros(0)
    }
}

impl NarrowVec {
    pub fn len(&self) -> usize {
        match self {
            NarrowVec::Zeros(len) => *len,
            NarrowVec::U8(numbers) => numbers.len(),
            NarrowVec::U16(numbers) => numbers.len(),
            NarrowVec::U32(numbers) => numbers.len(),
        }
    }

    #[inline]
    pub fn get(&self, index: usize) -> u32 {
        match self {
            NarrowVec::Zeros(_) => 0,
            NarrowVec::U8(numbers) => numbers[index].into(),
            NarrowVec::U16(numbers) => numbers[index].into(),
            NarrowVec::U32(numbers) => numbers[index],
        }
    }

    /// Visits each index and number, in a loop made for their width.
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(usize, u32)) {
        match self {
            NarrowVec::Zeros(len) => (0..*len).for_each(|index| visit(index, 0)),
            NarrowVec::U8(all) => all.iter().enumerate().for_each(|(i, &n)| visit(i, n.into())),
            NarrowVec::U16(all) => all.iter().enumerate().for_each(|(i, &n)| visit(i, n.into())),
            NarrowVec::U32(all) => all.iter().enumerate().for_each(|(i, &n)| visit(i, n)),
        }
    }

    /// What `make` gives for each number in a `range` of indexes.
    pub fn map(&self, range: Range<usize>, make: impl Fn(u32) -> u32) -> Vec<u32> {
        match self {
            NarrowVec::Zeros(_) => vec![make(0); range.len()],
            NarrowVec::U8(all) => Vec::from_iter(all[range].iter().map(|&it| make(it.into()))),
            NarrowVec::U16(all) => Vec::from_iter(all[range].iter().map(|&it| make(it.into()))),
            NarrowVec::U32(all) => Vec::from_iter(all[range].iter().map(|&it| make(it))),
        }
    }

    /// The numbers, each at its place. The narrower they are, the fewer writes miss the cache.
    pub fn moved(&self, places: &[u32]) -> NarrowVec {
        fn scatter<T: Copy + Default>(numbers: &[T], places: &[u32]) -> Vec<T> {
            let mut moved = vec![T::default(); numbers.len()];
            places.iter().zip(numbers).for_each(|(&place, &it)| moved[place as usize] = it);
            moved
        }
        match self {
            NarrowVec::Zeros(len) => NarrowVec::Zeros(*len),
            NarrowVec::U8(all) => NarrowVec::U8(scatter(all, places)),
            NarrowVec::U16(all) => NarrowVec::U16(scatter(all, places)),
            NarrowVec::U32(all) => NarrowVec::U32(scatter(all, places)),
        }
    }

    fn iter(&self) -> impl ExactSizeIterator<Item = u32> {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn extend(&mut self, more: &[u32]) {
        self.widen(greatest(more).unwrap_or(0));
        match self {
            NarrowVec::Zeros(len) => *len += more.len(),
            NarrowVec::U8(numbers) => numbers.extend(map(more, |&number| number as u8)),
            NarrowVec::U16(numbers) => numbers.extend(map(more, |&number| number as u16)),
            NarrowVec::U32(numbers) => numbers.extend_from_slice(more),
        }
    }

    pub fn extend_zeros(&mut self, count: usize) {
        match self {
            NarrowVec::Zeros(len) => *len += count,
            _ => self.extend(&vec![0; count]),
        }
    }

    fn widen(&mut self, largest: u32) {
        *self = match (&*self, largest) {
            (NarrowVec::Zeros(_), 1..0x100) => {
                NarrowVec::U8(self.iter().map(|n| n as u8).collect())
            }
            (NarrowVec::Zeros(_) | NarrowVec::U8(_), 0x100..0x1_0000) => {
                NarrowVec::U16(self.iter().map(|n| n as u16).collect())
            }
            (NarrowVec::Zeros(_) | NarrowVec::U8(_) | NarrowVec::U16(_), 0x1_0000..) => {
                NarrowVec::U32(self.iter().collect())
            }
            _ => return,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_survive_every_widening() {
        let edges = [0, 1, 255, 256, 65_535, 65_536, u32::MAX];
        for (first, second) in edges.iter().flat_map(|&a| edges.map(|b| (a, b))) {
            let mut narrow = NarrowVec::default();
            narrow.extend(&[0, first]);
            narrow.extend(&[second, 0]);
            assert_eq!(narrow.iter().collect::<Vec<_>>(), [0, first, second, 0]);
        }
    }
}
