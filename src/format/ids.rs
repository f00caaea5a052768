//! A run of user ids, which gives the ids of one range of a shard's user numbers.
//!
//! ```text
//! ids          a dictionary, sorted bytewise, of: u8 kind (0 user, 1 device), then the text
//! id numbers   u32 first number   u32 numbers covered
//!              unless the ids are in number order and fill the range, two packed arrays:
//!              for each id, its number less the first | for each number, 1 + its id's index, or 0
//! ```

use std::ops::Range;

use super::dictionary::{DictionaryEncoder, Entries};
use super::packed::{Packed, pack, width_for};
use super::{Dictionary, File, FileBuilder, Region, Section, SectionKind};
use crate::Result;

/// A user's place in their shard. It never changes, short of re-sharding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct UserNumber(pub u32);

/// Whether an id names an account, or a device that no account is linked to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum IdKind {
    /// A user id.
    User = 0,
    /// A device id.
    Device = 1,
}

impl IdKind {
    /// What messages call it.
    pub(crate) fn noun(self) -> &'static str {
        if self == IdKind::User { "user" } else { "device" }
    }
}

/// The id of whoever owns some events. A device never equals a user of the same spelling.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UserId {
    /// What the text names.
    pub kind: IdKind,
    /// The id as it was logged.
    pub text: String,
}

/// Takes ids in order of kind and then text.
#[derive(Default)]
pub(crate) struct IdRunEncoder {
    ids: DictionaryEncoder,
    numbers: Vec<u32>,
    entry: Vec<u8>,
}

pub(crate) struct EncodedIds([(SectionKind, Section); 2]);

impl EncodedIds {
    pub fn add_to(self, file: &mut FileBuilder) {
        self.0.into_iter().for_each(|(kind, bytes)| file.add(kind, bytes));
    }
}

impl IdRunEncoder {
    pub fn push(&mut self, kind: IdKind, text: &str, number: UserNumber) {
        self.entry.clear();
        self.entry.push(kind as u8);
        self.entry.extend(text.as_bytes());
        self.ids.push(&self.entry);
        self.numbers.push(number.0);
    }

    /// `covered` must hold every number that was pushed.
    pub fn finish(self, covered: Range<u32>) -> EncodedIds {
        let mut numbers = [covered.start, covered.len() as u32].map(u32::to_le_bytes).concat();
        if !self.numbers.iter().copied().eq(covered.clone()) {
            let width = width_for(covered.len() as u64);
            let places = self.numbers.iter().map(|number| number - covered.start);
            let mut indexes = vec![0u32; covered.len()];
            places.clone().zip(1..).for_each(|(place, index)| indexes[place as usize] = index);
            pack(&mut numbers, width, places.map(u64::from));
            pack(&mut numbers, width, indexes.into_iter().map(u64::from));
        }
        EncodedIds([
            (SectionKind::Ids, self.ids.finish()),
            (SectionKind::IdNumbers, numbers.into()),
        ])
    }
}

#[derive(Clone, Copy)]
pub(crate) struct IdRun<'a> {
    ids: Dictionary<'a>,
    first: u32,
    covered: u32,
    places: Region<'a>,
    indexes: Region<'a>,
}

impl<'a> IdRun<'a> {
    /// The run in a segment or an id file, if it has one.
    pub fn open(file: &'a File) -> Result<Option<IdRun<'a>>> {
        let mut numbers = file.section(SectionKind::IdNumbers)?;
        if numbers.is_empty() {
            return Ok(None);
        }
        let ids = Dictionary::open(file.section(SectionKind::Ids)?)?;
        let (first, covered) = (numbers.take_u32()?, numbers.take_u32()?);
        let packed_len =
            |count: u32| (u64::from(count) * u64::from(width_for(covered.into()))).div_ceil(8);
        let in_order = numbers.is_empty() && ids.len() == covered;
        let places = numbers.take(if in_order { 0 } else { packed_len(ids.len()) })?;
        let indexes = numbers.take(if in_order { 0 } else { packed_len(covered) })?;
        if first.checked_add(covered).is_none() || ids.len() > covered {
            return Err(numbers.malformed("a range of user numbers"));
        }
        Ok(Some(IdRun { ids, first, covered, places, indexes }))
    }

    pub fn len(&self) -> u32 {
        self.ids.len()
    }

    /// The range of user numbers that the id run covers. An erased user's number has no id.
    pub fn covered(&self) -> Range<u32> {
        self.first..self.first + self.covered
    }

    pub fn find(&self, kind: IdKind, text: &str) -> Result<Option<UserNumber>> {
        let entry = [&[kind as u8], text.as_bytes()].concat();
        self.ids.find(&entry, <[u8]>::cmp)?.map(|index| self.number_at(index)).transpose()
    }

    pub fn id(&self, number: UserNumber) -> Result<Option<UserId>> {
        self.ids().id_of(number)
    }

    /// The numbers of its devices, in order of id.
    pub fn devices(&self) -> Result<Vec<u32>> {
        let first = self.ids.partition_point(|id| id.first() == Some(&(IdKind::User as u8)))?;
        (first..self.len()).map(|index| Ok(self.number_at(index)?.0)).collect()
    }

    /// A cursor over the ids, in their order.
    pub fn ids(&self) -> Ids<'a> {
        Ids { run: *self, entries: self.ids.entries(0..self.len()) }
    }

    fn number_at(&self, index: u32) -> Result<UserNumber> {
        match self.lookup(&self.places, index)?.unwrap_or(index) {
            place if place < self.covered => Ok(UserNumber(self.first + place)),
            _ => Err(self.places.malformed("a user number")),
        }
    }

    /// A number from one of the two arrays, or `None` if the run needs neither.
    fn lookup(&self, array: &Region<'a>, index: u32) -> Result<Option<u32>> {
        if self.indexes.is_empty() {
            return Ok(None);
        }
        let (width, at) = (width_for(self.covered.into()), u64::from(index));
        Ok(Some(Packed::read(array, width, at..at + 1)?.get(index as usize) as u32))
    }
}

pub(crate) struct Ids<'a> {
    run: IdRun<'a>,
    entries: Entries<'a>,
}

impl Ids<'_> {
    /// Moves to the id of `number`, which is quickest if it is just after the last.
    pub fn id_of(&mut self, number: UserNumber) -> Result<Option<UserId>> {
        let run = &self.run;
        if !run.covered().contains(&number.0) {
            return Ok(None);
        }
        let place = number.0 - run.first;
        let index = run.lookup(&run.indexes, place)?.map_or(Some(place), |n| n.checked_sub(1));
        let Some(index) = index else { return Ok(None) };
        self.entries.seek(index);
        Ok(self.next()?.map(|(kind, text, _)| UserId { kind, text: text.into() }))
    }

    pub fn next(&mut self) -> Result<Option<(IdKind, &str, UserNumber)>> {
        let Some((index, entry)) = self.entries.next_text()? else { return Ok(None) };
        let (kind, text) = match entry.split_at_checked(1) {
            Some(("\0", text)) => (IdKind::User, text),
            Some(("\u{1}", text)) => (IdKind::Device, text),
            _ => return Err(self.run.places.malformed("an id's kind")),
        };
        Ok(Some((kind, text, self.run.number_at(index)?)))
    }
}

#[cfg(test)]
mod tests {
    use super::super::FileKind;
    use super::super::tests::reopen;
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn ids_and_numbers_lead_to_each_other(
            texts in prop::collection::btree_set("[ab0]{1,5}", 0..40),
            shuffled in Just((7..47).collect::<Vec<u32>>()).prop_shuffle(),
            in_order: bool,
        ) {
            let covered = 7..if in_order { 7 + texts.len() as u32 } else { 47 };
            let numbers = if in_order { covered.clone().collect() } else { shuffled };
            let ids = || texts.iter().zip(numbers.iter().map(|&number| UserNumber(number)));
            let mut encoder = IdRunEncoder::default();
            ids().for_each(|(text, number)| encoder.push(IdKind::Device, text, number));
            let mut builder = FileBuilder::new(FileKind::Ids);
            encoder.finish(covered).add_to(&mut builder);

            let file = reopen(builder, FileKind::Ids);
            let run = IdRun::open(&file).unwrap().unwrap();
            run.verify(&file).unwrap();
            for (text, number) in ids() {
                prop_assert_eq!(run.find(IdKind::Device, text).unwrap(), Some(number));
                prop_assert_eq!(run.find(IdKind::User, text).unwrap(), None);
                prop_assert_eq!(&run.id(number).unwrap().unwrap().text, text);
            }
            let named = (0..60).filter(|&number| run.id(UserNumber(number)).unwrap().is_some());
            prop_assert_eq!(named.count(), texts.len());
        }
    }
}
