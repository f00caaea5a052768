//! Numbers that never fall, such as offsets, with any one of them found in constant time.
//!
//! ```text
//! u64 length of the data
//! for each group of 64: u64 its first number   u64 (offset of its data << 8 | width in bits)
//! data: each group's numbers less its first, packed
//! ```

use std::ops::Range;

use super::packed::{Packed, pack, width_for};
use super::{Region, Scratch, Section, Spool};
use crate::Result;
use crate::kernels::load;

const GROUP: u64 = 64;
const HEADER_LEN: u64 = 16;

/// Takes the numbers one at a time.
#[derive(Default)]
pub(super) struct RisingEncoder {
    group: Vec<u64>,
    headers: Spool,
    data: Spool,
}

impl RisingEncoder {
    pub fn new(scratch: &Scratch) -> RisingEncoder {
        RisingEncoder { group: Vec::new(), headers: Spool::new(scratch), data: Spool::new(scratch) }
    }

    #[inline]
    pub fn push(&mut self, number: u64) {
        self.group.push(number);
        if self.group.len() == GROUP as usize {
            self.end_group();
        }
    }

    fn end_group(&mut self) {
        let (Some(&first), Some(last)) = (self.group.first(), self.group.last()) else { return };
        let width = width_for(last - first);
        let header = [first, self.data.len() << 8 | u64::from(width)].map(u64::to_le_bytes);
        self.headers.tail().extend(header.as_flattened());
        pack(self.data.tail(), width, self.group.drain(..).map(|number| number - first));
    }

    pub fn finish(mut self) -> Section {
        self.end_group();
        Section::from(self.data.len().to_le_bytes().to_vec()).then(self.headers).then(self.data)
    }
}

pub(super) fn encode(numbers: &[u64]) -> Section {
    let mut encoder = RisingEncoder::default();
    numbers.iter().for_each(|&number| encoder.push(number));
    encoder.finish()
}

#[derive(Clone, Copy)]
pub(super) struct Rising<'a> {
    headers: Region<'a>,
    data: Region<'a>,
}

impl<'a> Rising<'a> {
    /// Splits `count` numbers off the front of `region`.
    pub fn take(region: &mut Region<'a>, count: u64) -> Result<Rising<'a>> {
        let data_len = region.take_u64()?;
        let headers = region.take(count.div_ceil(GROUP) * HEADER_LEN)?;
        Ok(Rising { headers, data: region.take(data_len)? })
    }

    #[inline(always)]
    pub fn get(&self, index: u64) -> Result<u64> {
        let place = index % GROUP;
        let (first, packed) = self.group(index / GROUP, place..place + 1)?;
        Ok(first.wrapping_add(packed.get(place as usize)))
    }

    /// Checks the numbers at `indexes` once, for many calls of [`Rising::get_again`].
    pub fn check(&self, indexes: Range<u64>) -> Result<()> {
        let places = |group| 0..GROUP.min(indexes.end - group * GROUP);
        let mut groups = indexes.start / GROUP..indexes.end.div_ceil(GROUP);
        groups.try_for_each(|group| self.group(group, places(group)).map(drop))
    }

    /// A number that has passed [`Rising::check`].
    #[inline(always)]
    pub fn get_again(&self, index: u64) -> u64 {
        let header = &self.headers.reread()[(index / GROUP * HEADER_LEN) as usize..][..16];
        let (first, layout) = (load(header, 0), load(header, 8));
        let packed =
            Packed::new(&self.data.reread()[(layout >> 8) as usize..], layout as u32 & 0xff);
        first.wrapping_add(packed.get((index % GROUP) as usize))
    }

    /// A group's first number, and the others at `places` less that.
    #[inline(always)]
    fn group(&self, group: u64, places: Range<u64>) -> Result<(u64, Packed<'a>)> {
        let start = group * HEADER_LEN;
        let header = self.headers.part(start..start + HEADER_LEN)?.read()?;
        let (first, layout) = (load(header, 0), load(header, 8));
        let data = self.data.part(layout >> 8..self.data.len())?;
        Ok((first, Packed::read(&data, layout as u32 & 0xff, places)?))
    }

    /// From the number at `index` to the next.
    #[inline]
    pub fn span(&self, index: u64) -> Result<Range<u64>> {
        Ok(self.get(index)?..self.get(index + 1)?)
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::with_region;
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn numbers_of_any_width_round_trip(mut numbers: Vec<u64>, shift in 8..=64u32) {
            numbers.iter_mut().for_each(|number| *number = number.unbounded_shr(shift));
            numbers.sort();
            let count = numbers.len() as u64;
            let back: Vec<u64> = with_region(encode(&numbers), |mut region| {
                let rising = Rising::take(&mut region, count).unwrap();
                rising.check(count / 2..count).unwrap();
                assert!((count / 2..count).all(|at| rising.get_again(at) == numbers[at as usize]));
                (0..count).map(|index| rising.get(index).unwrap()).collect()
            });
            prop_assert_eq!(back, numbers);
        }
    }
}
