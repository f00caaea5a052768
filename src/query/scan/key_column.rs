//! A key's column in one file, and the texts of its slots.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use roaring::RoaringBitmap;

use crate::expr::Operand;
use crate::format::{StoredColumn, Values};
use crate::index::decoded::{DecodedColumn, DecodedKeys, Texts};
use crate::index::live::LiveTable;
use crate::kernels::greatest;
use crate::tags::TagColumn;
use crate::{Column, Result};

/// Reading on through this many keys costs about as much as seeking.
pub(super) const KEYS_PER_SEEK: u32 = 16;

/// The most keys, and bytes of text, in a dictionary that a scan keeps decoded.
const SMALL_DICTIONARY: (u32, usize) = (256, 4 << 10);

/// A key's column in one file.
pub(crate) struct KeyColumn<'a> {
    pub stored: StoredColumn<'a>,
    pub values: Values<'a>,
    /// For a tag, whose values go by user number and not by row: the users deleted from its table.
    pub untagged: Option<&'a RoaringBitmap>,
    decoded: OnceLock<Arc<DecodedKeys>>,
    small_dictionary: OnceLock<Option<Box<Column>>>,
}

impl<'a> KeyColumn<'a> {
    pub(super) fn of_rows(stored: StoredColumn<'a>) -> Result<KeyColumn<'a>> {
        Ok(KeyColumn {
            stored,
            values: stored.values()?,
            untagged: None,
            decoded: OnceLock::new(),
            small_dictionary: OnceLock::new(),
        })
    }

    pub fn of_tag(table: Option<&'a LiveTable>, tag: &str) -> Result<Option<KeyColumn<'a>>> {
        let column = table.map_or(Ok(None), |table| table.column(tag))?;
        Ok(column.map(|TagColumn { stored, values, dead }| KeyColumn {
            stored,
            values,
            untagged: Some(dead),
            decoded: OnceLock::new(),
            small_dictionary: OnceLock::new(),
        }))
    }

    /// A tag's slots for `users`, who are counted from `first`, a multiple of 64, and rise.
    pub fn slots_of_users(&self, first: usize, users: &[u32]) -> Result<Vec<u32>> {
        let Some(&last) = users.last() else { return Ok(Vec::new()) };
        let mut slots = self.values.slice(first..first + last as usize + 1)?.slots(users);
        if let Some(untagged) = self.untagged.filter(|users| !users.is_empty()) {
            let is_untagged = |&user: &u32| untagged.contains(first as u32 + user);
            let slots = slots.iter_mut().zip(users).filter(|(_, user)| is_untagged(user));
            slots.for_each(|(slot, _)| *slot = 0);
        }
        self.checked(slots)
    }

    /// A slot from a file is a claim.
    pub(super) fn checked(&self, slots: Vec<u32>) -> Result<Vec<u32>> {
        if greatest(&slots) > Some(self.stored.keys.len()) {
            return Err(self.stored.file.damaged("a value is not one of its column's keys"));
        }
        Ok(slots)
    }

    /// Every key's text, with the key's index for its code, if they are few and short.
    pub(super) fn small_dictionary(&self) -> Result<Option<&Column>> {
        let (keys, (max_keys, max_bytes)) = (&self.stored.keys, SMALL_DICTIONARY);
        if self.small_dictionary.get().is_none() && keys.len() <= max_keys {
            let (mut entries, mut all, mut bytes) = (keys.entries(0..keys.len()), Column::new(), 0);
            while let Some((_, text)) = entries.next_text()?.filter(|_| bytes <= max_bytes) {
                all.define(text);
                bytes += text.len();
            }
            self.small_dictionary.get_or_init(|| (bytes <= max_bytes).then(|| all.into()));
        }
        Ok(self.small_dictionary.get().and_then(Option::as_deref))
    }

    pub(super) fn decoded(&self, column: &DecodedColumn) -> &DecodedKeys {
        self.decoded.get_or_init(|| column.in_file(self.stored.file.name(), self.stored.keys.len()))
    }

    /// What `operand`, which reads only this column, makes of each of some slots.
    pub(super) fn read(&self, slots: Range<usize>, operand: &Operand) -> Texts {
        let value = |text: Option<&str>| operand.apply(text).map(|it| it.map(Cow::into_owned));
        let mut values = Vec::from_iter((slots.start == 0).then(|| value(None)).transpose()?);
        let indexes = slots.start.saturating_sub(1) as u32..(slots.end - 1) as u32;
        let mut entries = self.stored.keys.entries(indexes);
        while let Some((_, text)) = entries.next_text()? {
            values.push(value(Some(text))?);
        }
        Ok(values)
    }
}

/// The text of each slot, read in the dictionary's order.
pub(crate) fn texts(column: &StoredColumn<'_>, slots: &[u32]) -> Result<Vec<Option<String>>> {
    let mut texts = vec![None; slots.len()];
    let wanted = slots.iter().zip(0..).filter_map(|(slot, at)| Some((slot.checked_sub(1)?, at)));
    let mut wanted: Vec<(u32, u32)> = wanted.collect();
    wanted.sort_unstable();
    for mut near in wanted.chunk_by(|a, b| b.0 - a.0 <= KEYS_PER_SEEK) {
        let mut entries = column.keys.entries(near[0].0..near[near.len() - 1].0 + 1);
        while let Some((index, text)) = entries.next_text()? {
            while let Some((&(_, at), rest)) = near.split_first().filter(|it| it.0.0 == index) {
                (texts[at as usize], near) = (Some(text.to_owned()), rest);
            }
        }
    }
    Ok(texts)
}
