//! A column: its keys, the rows of each key, and the key of each row.
//!
//! ```text
//! column header   u32 rows with a value   u32 keys that are numbers   u8 role   the name
//! keys            a dictionary, in key order
//! key offsets     see `postings`, which `invert` writes
//! values          see `values`, which `pack` writes
//! ```

mod invert;
mod pack;
mod postings;
mod row_users;
mod values;

use std::ops::Range;

use foldhash::HashMap;

use invert::PostingsEncoder;
pub(crate) use invert::counted_keys;
use pack::ValuesEncoder;
use postings::KeyOffsets;
pub(crate) use postings::Postings;
pub(crate) use row_users::RowUsers;
pub(crate) use values::{ValueSlice, Values};

use super::dictionary::DictionaryEncoder;
use super::{Bitmap, Dictionary, File, Region, Scratch, Section, SectionKind};
use crate::Result;
use crate::value::{self, Number};

/// Columns are numbered in this order within a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum ColumnName<'a> {
    Event,
    Property(&'a str),
    Sequence,
    /// The number of the batch that brought the row.
    Batch,
    Device,
    /// Has a value on the rows that named no user.
    Anonymous,
    /// Input order among the rows of one device, instant and batch.
    Position,
}

impl<'a> ColumnName<'a> {
    fn encode(self) -> Vec<u8> {
        match self {
            ColumnName::Event => vec![0],
            ColumnName::Property(name) => [&[1], name.as_bytes()].concat(),
            ColumnName::Sequence => vec![2],
            ColumnName::Batch => vec![3],
            ColumnName::Device => vec![4],
            ColumnName::Anonymous => vec![5],
            ColumnName::Position => vec![6],
        }
    }

    fn decode(bytes: &'a [u8]) -> Option<ColumnName<'a>> {
        Some(match bytes {
            [0] => ColumnName::Event,
            [1, name @ ..] => ColumnName::Property(str::from_utf8(name).ok()?),
            [2] => ColumnName::Sequence,
            [3] => ColumnName::Batch,
            [4] => ColumnName::Device,
            [5] => ColumnName::Anonymous,
            [6] => ColumnName::Position,
            _ => return None,
        })
    }
}

/// Takes every text that some row has, in the order of [`value::compare`].
pub(crate) struct KeysEncoder {
    dictionary: DictionaryEncoder,
    numbers: u32,
}

pub(crate) struct EncodedKeys {
    section: Section,
    pub count: u32,
    numbers: u32,
}

impl KeysEncoder {
    pub fn new(scratch: &Scratch) -> KeysEncoder {
        KeysEncoder { dictionary: DictionaryEncoder::new(scratch), numbers: 0 }
    }

    pub fn push(&mut self, key: &[u8]) {
        self.numbers +=
            u32::from(self.numbers == self.dictionary.count && Number::parse(key).is_some());
        self.dictionary.push(key);
    }

    pub fn finish(self) -> EncodedKeys {
        let KeysEncoder { dictionary, numbers } = self;
        EncodedKeys { count: dictionary.count, section: dictionary.finish(), numbers }
    }
}

/// A column's values in some consecutive rows, which here count from 0.
#[derive(Clone, Copy)]
pub(crate) struct ColumnBlock<'a> {
    /// The file's row that is row 0 here.
    pub first_row: u32,
    /// The rows that have a value, rising. `None` means all of them.
    pub rows: Option<&'a [u32]>,
    /// For each of those rows, its key's index.
    pub values: &'a [u32],
    /// Frequent keys get user bitmaps if the rows have these.
    pub users: Option<&'a RowUsers>,
}

impl ColumnBlock<'_> {
    /// The file's row for one of the values.
    #[inline(always)]
    fn row(&self, index: usize) -> u32 {
        self.first_row + self.rows.map_or(index as u32, |rows| rows[index])
    }
}

/// Takes a column's values a block at a time. It holds a few bits for each row, at most.
pub(crate) struct ColumnEncoder {
    name: Vec<u8>,
    keys: EncodedKeys,
    postings: PostingsEncoder,
    values: ValuesEncoder,
}

pub(crate) struct EncodedColumn {
    pub(super) name: Vec<u8>,
    pub(super) sections: Vec<(SectionKind, Section)>,
}

impl ColumnEncoder {
    /// A column `is_full` if every row of its file has a value.
    pub fn new(scratch: &Scratch, name: ColumnName<'_>, keys: EncodedKeys, is_full: bool) -> Self {
        let postings = PostingsEncoder::new(scratch, name, &keys);
        let values = ValuesEncoder::new(scratch, keys.count, is_full);
        ColumnEncoder { name: name.encode(), keys, postings, values }
    }

    /// Whether it has a use for the users of a block.
    pub fn has_users(&self) -> bool {
        self.postings.has_users
    }

    /// The block must have a value, and its rows must come after those of the last.
    pub fn push(&mut self, block: ColumnBlock<'_>) {
        self.postings.push(&block);
        self.values.push(&block);
    }

    pub fn finish(self) -> Result<EncodedColumn> {
        let ColumnEncoder { name, keys, postings, values } = self;
        let counts = [values.filled, keys.numbers].map(u32::to_le_bytes);
        let mut sections = vec![
            (SectionKind::ColumnHeader, [counts.as_flattened(), &name].concat().into()),
            (SectionKind::Keys, keys.section),
        ];
        sections.extend(values.finish()?);
        sections.extend(postings.finish()?);
        Ok(EncodedColumn { name, sections })
    }
}

impl EncodedColumn {
    /// Encodes a column that is one block.
    pub(super) fn in_memory(
        name: ColumnName<'_>,
        keys: &[&str],
        block: ColumnBlock<'_>,
        is_full: bool,
    ) -> EncodedColumn {
        let scratch = Scratch::default();
        let mut sorted = KeysEncoder::new(&scratch);
        keys.iter().for_each(|key| sorted.push(key.as_bytes()));
        let mut encoder = ColumnEncoder::new(&scratch, name, sorted.finish(), is_full);
        encoder.push(block);
        encoder.finish().expect("memory gives back what it was given")
    }
}

/// A column of an open file.
#[derive(Clone, Copy)]
pub(crate) struct StoredColumn<'a> {
    pub file: &'a File,
    /// The column's place among the file's, as its directory entries give it.
    pub number: u32,
    pub name: ColumnName<'a>,
    /// How many rows have a value.
    pub filled: u32,
    /// How many keys are numbers. They come first.
    pub numbers: u32,
    pub keys: Dictionary<'a>,
    offsets: KeyOffsets<'a>,
}

impl File {
    pub fn columns(&self) -> impl Iterator<Item = Result<StoredColumn<'_>>> {
        (0..self.column_count()).map(|number| StoredColumn::open(self, number))
    }

    pub fn column(&self, name: ColumnName<'_>) -> Result<Option<StoredColumn<'_>>> {
        self.column_number(name)?.map(|number| StoredColumn::open(self, number)).transpose()
    }

    pub(super) fn column_name(&self, number: u32) -> Result<ColumnName<'_>> {
        Ok(read_header(self, number)?.0)
    }

    pub(super) fn column_number(&self, name: ColumnName<'_>) -> Result<Option<u32>> {
        let (mut low, mut high) = (0, self.column_count());
        while low < high {
            let middle = low.midpoint(high);
            match self.column_name(middle)?.cmp(&name) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Equal => return Ok(Some(middle)),
                std::cmp::Ordering::Greater => high = middle,
            }
        }
        Ok(None)
    }
}

fn read_header(file: &File, number: u32) -> Result<(ColumnName<'_>, u32, u32)> {
    let mut header = file.column_section(number, SectionKind::ColumnHeader)?;
    let (filled, numbers) = (header.take_u32()?, header.take_u32()?);
    let name = ColumnName::decode(header.read()?);
    Ok((name.ok_or_else(|| header.malformed("a column's name"))?, filled, numbers))
}

impl<'a> StoredColumn<'a> {
    fn open(file: &'a File, number: u32) -> Result<StoredColumn<'a>> {
        let (name, filled, numbers) = read_header(file, number)?;
        let keys = Dictionary::open(file.column_section(number, SectionKind::Keys)?)?;
        let offsets = KeyOffsets::open(file, number, keys.len())?;
        let numbers = numbers.min(keys.len());
        Ok(StoredColumn { file, number, name, filled, numbers, keys, offsets })
    }

    /// The index of the key with exactly this text.
    pub fn find(&self, text: &str) -> Result<Option<u32>> {
        self.keys.find(text.as_bytes(), value::compare)
    }

    /// The index of each key whose text is among some `wanted`, with what that has for it.
    pub fn find_each<T: Copy>(&self, wanted: &HashMap<&str, T>) -> Result<Vec<(u32, T)>> {
        /// Finding a key costs about as much as reading this many.
        const KEYS_PER_SEARCH: usize = 32;

        let mut found = Vec::new();
        if wanted.len() * KEYS_PER_SEARCH < self.keys.len() as usize {
            for (text, &value) in wanted {
                found.extend(self.find(text)?.map(|key| (key, value)));
            }
            return Ok(found);
        }
        let mut keys = self.keys.entries(0..self.keys.len());
        while let Some((key, text)) = keys.next_text()? {
            found.extend(wanted.get(text).map(|&value| (key, value)));
        }
        Ok(found)
    }

    /// How many rows have one of `keys`.
    pub fn count(&self, keys: Range<u32>) -> Result<u64> {
        let before = |key: u32| self.offsets.rows.get(key.into());
        Ok(before(keys.end)?.saturating_sub(before(keys.start)?))
    }

    /// The rows that have a value, or `None` if all do.
    pub fn present(&self) -> Result<Option<Bitmap<'a>>> {
        optional_bitmap(self.section(SectionKind::Present)?)
    }

    fn section(&self, kind: SectionKind) -> Result<Region<'a>> {
        self.file.column_section(self.number, kind)
    }
}

fn optional_bitmap(region: Region<'_>) -> Result<Option<Bitmap<'_>>> {
    (!region.is_empty()).then(|| Bitmap::open(region)).transpose()
}
