//! Sorted byte strings, searched in place.
//!
//! ```text
//! u32 count | rising offsets of each block of 16, and of the end | blocks
//! entry: varint bytes shared with the entry before (0 for a block's first)
//!        varint length of the rest | the rest
//! ```

use std::ops::Range;

use super::rising::{Rising, RisingEncoder};
use super::{Region, Scratch, Section, Spool, varint};
use crate::Result;

const BLOCK: u32 = 16;

/// Takes entries in their order, one at a time.
#[derive(Default)]
pub(super) struct DictionaryEncoder {
    pub count: u32,
    offsets: RisingEncoder,
    blocks: Spool,
    previous: Vec<u8>,
}

impl DictionaryEncoder {
    pub fn new(scratch: &Scratch) -> DictionaryEncoder {
        let (offsets, blocks) = (RisingEncoder::new(scratch), Spool::new(scratch));
        DictionaryEncoder { count: 0, offsets, blocks, previous: Vec::new() }
    }

    pub fn push(&mut self, entry: &[u8]) {
        if self.count.is_multiple_of(BLOCK) {
            self.offsets.push(self.blocks.len());
            self.previous.clear();
        }
        let shared = entry.iter().zip(&self.previous).take_while(|(a, b)| a == b).count();
        self.blocks.put(shared as u64);
        self.blocks.put_text(&entry[shared..]);
        entry.clone_into(&mut self.previous);
        self.count += 1;
    }

    pub fn finish(mut self) -> Section {
        self.offsets.push(self.blocks.len());
        let count = Section::from(self.count.to_le_bytes().to_vec());
        count.then(self.offsets.finish()).then(self.blocks)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Dictionary<'a> {
    count: u32,
    offsets: Rising<'a>,
    blocks: Region<'a>,
}

impl<'a> Dictionary<'a> {
    pub(super) fn open(mut region: Region<'a>) -> Result<Dictionary<'a>> {
        let count = region.take_u32()?;
        let offsets = Rising::take(&mut region, u64::from(count.div_ceil(BLOCK)) + 1)?;
        // An entry takes two bytes at least, so callers may allocate by the count.
        if u64::from(count) * 2 > region.len() {
            return Err(region.malformed("a dictionary's count"));
        }
        Ok(Dictionary { count, offsets, blocks: region })
    }

    pub fn len(&self) -> u32 {
        self.count
    }

    /// A cursor over the entries in `range`.
    pub fn entries(&self, range: Range<u32>) -> Entries<'a> {
        let next = range.start - range.start % BLOCK;
        Entries { dictionary: *self, range, next, block: &[], offset: 0, entry: Vec::new() }
    }

    pub fn text(&self, index: u32) -> Result<String> {
        self.entries(0..0).text_of(index).map(str::to_owned)
    }

    /// The first entry that is not `before`, which must hold for a prefix of the entries.
    pub fn partition_point(&self, mut before: impl FnMut(&[u8]) -> bool) -> Result<u32> {
        let (mut low, mut high) = (0, self.count.div_ceil(BLOCK));
        while low < high {
            let middle = low.midpoint(high);
            let (_, first) = self.entry_at(self.block(middle)?, &mut 0)?;
            if before(first) { low = middle + 1 } else { high = middle }
        }
        let mut entries = self.entries(low.saturating_sub(1) * BLOCK..self.count);
        while let Some((index, entry)) = entries.next()? {
            if !before(entry) {
                return Ok(index);
            }
        }
        Ok(self.count)
    }

    /// The index of `wanted`, given the order of the entries.
    pub fn find(
        &self,
        wanted: &[u8],
        compare: impl Fn(&[u8], &[u8]) -> std::cmp::Ordering,
    ) -> Result<Option<u32>> {
        let index = self.partition_point(|entry| compare(entry, wanted).is_lt())?;
        let mut entries = self.entries(index..self.count);
        Ok(entries.next()?.filter(|&(_, entry)| entry == wanted).map(|_| index))
    }

    fn block(&self, block: u32) -> Result<&'a [u8]> {
        self.blocks.part(self.offsets.span(block.into())?)?.read()
    }

    #[inline(always)]
    fn entry_at(&self, block: &'a [u8], offset: &mut usize) -> Result<(usize, &'a [u8])> {
        read_entry(block, offset).ok_or_else(|| self.blocks.malformed("a dictionary entry"))
    }
}

/// The count of bytes that an entry shares with the one before, and the rest.
#[inline(always)]
fn read_entry<'a>(block: &'a [u8], offset: &mut usize) -> Option<(usize, &'a [u8])> {
    let (shared, len) = match *block.get(*offset..)? {
        // Each entry's place waits for the length of the one before, so this path must be short.
        [shared @ ..0x80, len @ ..0x80, ..] => {
            *offset += 2;
            (shared.into(), len.into())
        }
        _ => (varint::read(block, offset)?, varint::read(block, offset)?),
    };
    let rest = block.get(*offset..)?.get(..usize::try_from(len).ok()?)?;
    *offset += rest.len();
    Some((usize::try_from(shared).ok()?, rest))
}

/// Lends each entry in turn, with its index.
pub(crate) struct Entries<'a> {
    dictionary: Dictionary<'a>,
    range: Range<u32>,
    next: u32,
    block: &'a [u8],
    offset: usize,
    entry: Vec<u8>,
}

impl Entries<'_> {
    /// Makes `index` the next entry and the last. It reads on if that lies ahead in the same block.
    pub fn seek(&mut self, index: u32) {
        let first = index - index % BLOCK;
        if !(first..=index).contains(&self.next) {
            self.next = first;
        }
        self.range = index..index.saturating_add(1);
    }

    /// Seeks an entry, which must be there.
    pub fn text_of(&mut self, index: u32) -> Result<&str> {
        let blocks = self.dictionary.blocks;
        self.seek(index);
        self.next_text()?.map(|(_, text)| text).ok_or_else(|| blocks.malformed("a key's number"))
    }

    pub fn next(&mut self) -> Result<Option<(u32, &[u8])>> {
        while self.next < self.range.end.min(self.dictionary.count) {
            if self.next.is_multiple_of(BLOCK) {
                (self.block, self.offset) = (self.dictionary.block(self.next / BLOCK)?, 0);
                self.entry.clear();
            }
            let (shared, rest) = self.dictionary.entry_at(self.block, &mut self.offset)?;
            if shared > self.entry.len() {
                return Err(self.dictionary.blocks.malformed("a dictionary entry"));
            }
            self.entry.truncate(shared);
            self.entry.extend(rest);
            self.next += 1;
            if self.next > self.range.start {
                return Ok(Some((self.next - 1, &self.entry)));
            }
        }
        Ok(None)
    }

    pub fn next_text(&mut self) -> Result<Option<(u32, &str)>> {
        let blocks = self.dictionary.blocks;
        let Some((index, entry)) = self.next()? else { return Ok(None) };
        let text = str::from_utf8(entry).map_err(|_| blocks.malformed("a key's UTF-8"))?;
        Ok(Some((index, text)))
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::with_region;
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn every_entry_is_found_and_no_other(
            texts in prop::collection::btree_set("(a{126})?[abé]{1,6}", 0..80),
            wanted in "[abé]{1,6}",
        ) {
            let mut encoder = DictionaryEncoder::default();
            texts.iter().for_each(|text| encoder.push(text.as_bytes()));
            with_region(encoder.finish(), |region| {
                let dictionary = Dictionary::open(region).unwrap();
                let find = |text: &str| dictionary.find(text.as_bytes(), <[u8]>::cmp).unwrap();
                let (mut cursor, all) = (dictionary.entries(0..0), Vec::from_iter(&texts));
                for index in (0..all.len()).flat_map(|it| [it, it, it / 2, all.len() - 1, it]) {
                    cursor.seek(index as u32);
                    assert_eq!(cursor.next_text().unwrap(), Some((index as u32, &all[index][..])));
                }
                for (index, text) in (0..).zip(&texts) {
                    assert_eq!(&dictionary.text(index).unwrap(), text);
                    assert_eq!(find(text), Some(index));
                }
                assert_eq!(find(&wanted).is_some(), texts.contains(&wanted));
            });
        }
    }
}
