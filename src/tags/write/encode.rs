//! Encodes what a loader holds: a column for each tag, and tables of columns for each shard.

use rayon::prelude::*;
use roaring::RoaringBitmap;

use super::dense_ids::DenseIds;
use super::loader::Loader;
use super::spool::{Record, Stream};
use crate::draft::Draft;
use crate::draft::rows::decode_id;
use crate::format::FileKind;
use crate::format::snapshot::TableEntry;
use crate::format::table::{EncodedTag, TableEncoder};
use crate::interner::{Interner, ranks};
use crate::kernels::Bits;
use crate::{Error, IdKind, Result, sort};

/// Bytes of a value that an error shows.
const SHOWN_BYTES: usize = 80;

/// Encodes the tags of one shard, on one thread.
struct TagEncoder<'a> {
    loader: &'a Loader,
    draft: &'a Draft,
    owners: &'a Stream,
    dense_ids: &'a DenseIds,
    /// The code of the value for each dense id. It is not cleared between tags, so that a rare tag
    /// costs little.
    codes: Vec<u32>,
}

impl<'a> TagEncoder<'a> {
    pub fn new(
        loader: &'a Loader,
        draft: &'a Draft,
        owners: &'a Stream,
        dense_ids: &'a DenseIds,
    ) -> Self {
        let codes = vec![0; dense_ids.users.len() + dense_ids.device_users.len()];
        TagEncoder { loader, draft, owners, dense_ids, codes }
    }

    pub fn encode(&mut self, tag: &str, stream: &Stream) -> Result<EncodedTag> {
        let (mut texts, mut filled) = (Interner::default(), Bits::none(self.codes.len()));
        let mut reader = self.loader.spool.reader(stream);
        while let Some(records) = reader.next(self.draft)? {
            for (record, code) in records.iter().zip(texts.intern(records.iter().map(|it| it.text)))
            {
                let dense_id = self.dense_ids.of_owner[record.owner];
                if filled.contains(dense_id) && self.codes[dense_id] != code {
                    return Err(self.conflict(tag, stream, *record)?);
                }
                filled.insert(dense_id);
                self.codes[dense_id] = code;
            }
        }
        texts.seal();

        let first_device = self.dense_ids.users.len();
        for dense_id in Vec::from_iter(filled.iter_in(first_device..self.codes.len())) {
            let user = self.dense_ids.device_users[dense_id - first_device] as usize;
            if !filled.contains(user) {
                filled.insert(user);
                self.codes[user] = self.codes[dense_id];
            }
            filled.remove(dense_id);
        }
        let (users, mut values): (Vec<u32>, Vec<u32>) = filled
            .iter()
            .map(|dense_id| (self.dense_ids.users[dense_id], self.codes[dense_id]))
            .unzip();

        // A device's value is dropped if its user already has one, so some texts may now be unused.
        let mut used = Bits::none(texts.len());
        values.iter().for_each(|&code| used.insert(code as usize));
        let mut order = texts.in_key_order();
        sort::by_key(&mut order, |&code| !used.contains(code as usize));
        let key_of = ranks(&order);
        values.iter_mut().for_each(|code| *code = key_of[*code as usize]);
        let keys: Vec<&str> = order[..used.count()].iter().map(|&code| texts.get(code)).collect();
        Ok(EncodedTag::new(tag, &keys, &users, &values))
    }

    /// The error for a value that differs from an earlier one of the same owner.
    #[cold]
    fn conflict(&self, tag: &str, stream: &Stream, later: Record<'_>) -> Result<Error> {
        let dense_id = |record: &Record<'_>| self.dense_ids.of_owner[record.owner];
        let (place, earlier) = self.find(stream, |record| dense_id(record) == dense_id(&later))?;
        let mut positions = 0..;
        let (_, id) = self.find(self.owners, |_| positions.next() == Some(later.owner))?;
        let (noun, id) = match decode_id(&id) {
            (IdKind::User, id) => ("user", id),
            (IdKind::Device, id) => ("device", id),
        };
        let [id, here, there] =
            [id, later.text, &earlier].map(|text| &text[..text.floor_char_boundary(SHOWN_BYTES)]);
        Ok(Error::Input(format!(
            "{}: the {noun} {id:?} has {here:?} for the tag {tag:?}, but {there:?} at {}; keep one",
            self.loader.describe(later.place),
            self.loader.describe(place),
        )))
    }

    /// The place and text of a record that is known to be there.
    fn find(
        &self,
        stream: &Stream,
        mut is_wanted: impl FnMut(&Record<'_>) -> bool,
    ) -> Result<(u64, String)> {
        let mut reader = self.loader.spool.reader(stream);
        loop {
            let records = reader.next(self.draft)?.expect("the record was read before");
            if let Some(record) = records.into_iter().find(&mut is_wanted) {
                return Ok((record.place, record.text.to_owned()));
            }
        }
    }
}

/// The memory that each value takes while its tag is encoded, in bytes, apart from its text.
const VALUE_COST: u64 = 40;

impl Loader {
    /// Returns the tables of every shard, and how many users they have.
    pub fn write(mut self, draft: &mut Draft) -> Result<(Vec<TableEntry>, u64)> {
        self.owners.values_mut().for_each(|owners| owners.close_recent());
        draft.summary.bytes_spilled += self.spool.len;
        let (mut tables, mut users) = (Vec::new(), 0);
        for (&shard, owners) in &self.owners {
            users += self.write_shard(draft, shard, &owners.earlier, &mut tables)?.len();
        }
        Ok((tables, users))
    }

    /// Adds to `tables`, and returns their users. Of the manifest, it changes only the shard's ids.
    fn write_shard(
        &self,
        draft: &mut Draft,
        shard: usize,
        owners: &Stream,
        tables: &mut Vec<TableEntry>,
    ) -> Result<RoaringBitmap> {
        let dense_ids = self.dense_ids(draft, shard, owners)?;
        let tags = self.values.iter().filter_map(|(tag, all)| Some((tag, all.get(&shard)?)));
        let tags: Vec<(&String, &Stream)> = tags.collect();
        let (mut rest, mut users) = (&tags[..], RoaringBitmap::new());
        while let Some(&(first_tag, _)) = rest.first() {
            let mut table = TableEncoder::new();
            // A file is held twice while it is written.
            while !rest.is_empty() && table.bytes <= draft.options.memory / 8 {
                let group;
                (group, rest) = rest.split_at(fitting(rest, draft.options.memory / 3));
                let encoded = group.par_iter().map_init(
                    || TagEncoder::new(self, draft, owners, &dense_ids),
                    |encoder, (tag, stream)| encoder.encode(tag, stream),
                );
                // All are tried, so that the conflict reported does not depend on the threads.
                for tag in encoded.collect::<Vec<_>>() {
                    table.add(tag?);
                }
            }
            users |= &table.users;
            let file = draft.add_file(shard, FileKind::Table, |out| table.finish().finish(out))?;
            tables.push(TableEntry { shard, first_tag: first_tag.clone(), file, tombstones: None });
        }
        Ok(users)
    }
}

/// How many of `tags` can be encoded together within `memory`; at least one.
fn fitting(tags: &[(&String, &Stream)], mut memory: u64) -> usize {
    let costs = tags.iter().map(|(_, stream)| stream.records * VALUE_COST + stream.bytes * 2);
    costs
        .take_while(|&cost| memory.checked_sub(cost).map(|left| memory = left).is_some())
        .count()
        .max(1)
}
