//! A list of numbers, each as wide as the largest needs.

use std::ops::Range;

/// A list of zeros takes no room, so neither do a full column's gaps or a constant one's codes.
#[derive(Debug)]
pub(crate) enum Narrow {
    Zeros(usize),
    U8(Vec<u8>),
    U16(Vec<u16>),
    U32(Vec<u32>),
}

impl Default for Narrow {
    fn default() -> Narrow {
        Narrow::Zeros(0)
    }
}

impl Narrow {
    pub fn len(&self) -> usize {
        match self {
            Narrow::Zeros(len) => *len,
            Narrow::U8(numbers) => numbers.len(),
            Narrow::U16(numbers) => numbers.len(),
            Narrow::U32(numbers) => numbers.len(),
        }
    }

    #[inline]
    pub fn get(&self, index: usize) -> u32 {
        match self {
            Narrow::Zeros(_) => 0,
            Narrow::U8(numbers) => numbers[index].into(),
            Narrow::U16(numbers) => numbers[index].into(),
            Narrow::U32(numbers) => numbers[index],
        }
    }

    /// Visits each index and number, in a loop made for their width.
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(usize, u32)) {
        match self {
            Narrow::Zeros(len) => (0..*len).for_each(|index| visit(index, 0)),
            Narrow::U8(all) => all.iter().enumerate().for_each(|(i, &n)| visit(i, n.into())),
            Narrow::U16(all) => all.iter().enumerate().for_each(|(i, &n)| visit(i, n.into())),
            Narrow::U32(all) => all.iter().enumerate().for_each(|(i, &n)| visit(i, n)),
        }
    }

    pub fn slice(&self, range: Range<usize>) -> Vec<u32> {
        match self {
            Narrow::Zeros(_) => vec![0; range.len()],
            Narrow::U8(numbers) => numbers[range].iter().map(|&number| number.into()).collect(),
            Narrow::U16(numbers) => numbers[range].iter().map(|&number| number.into()).collect(),
            Narrow::U32(numbers) => numbers[range].to_vec(),
        }
    }

    fn iter(&self) -> impl ExactSizeIterator<Item = u32> {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn extend(&mut self, more: &[u32]) {
        self.widen(more.iter().fold(0, |bits, number| bits | number));
        match self {
            Narrow::Zeros(len) => *len += more.len(),
            Narrow::U8(numbers) => numbers.extend(more.iter().map(|&number| number as u8)),
            Narrow::U16(numbers) => numbers.extend(more.iter().map(|&number| number as u16)),
            Narrow::U32(numbers) => numbers.extend_from_slice(more),
        }
    }

    pub fn extend_zeros(&mut self, count: usize) {
        match self {
            Narrow::Zeros(len) => *len += count,
            _ => self.extend(&vec![0; count]),
        }
    }

    fn widen(&mut self, largest: u32) {
        *self = match (&*self, largest) {
            (Narrow::Zeros(_), 1..0x100) => Narrow::U8(self.iter().map(|n| n as u8).collect()),
            (Narrow::Zeros(_) | Narrow::U8(_), 0x100..0x1_0000) => {
                Narrow::U16(self.iter().map(|n| n as u16).collect())
            }
            (Narrow::Zeros(_) | Narrow::U8(_) | Narrow::U16(_), 0x1_0000..) => {
                Narrow::U32(self.iter().collect())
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
            let mut narrow = Narrow::default();
            narrow.extend(&[0, first]);
            narrow.extend(&[second, 0]);
            assert_eq!(narrow.iter().collect::<Vec<_>>(), [0, first, second, 0]);
        }
    }
}
