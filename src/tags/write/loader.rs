//! Splits the input's values by shard and tag, within a budget of memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::spool::{Record, Spool, Stream};
use crate::draft::Draft;
use crate::draft::rows::encode_id;
use crate::format::erased::ErasedIds;
use crate::format::manifest::shard_of;
use crate::interner::Interner;
use crate::limits::MAX_VALUE_BYTES;
use crate::{Column, Error, IdKind, Result, TagBatch, Timestamp, parallel};

/// A place is a source's number, and then this many bits for a line.
const LINE_BITS: u32 = 40;

/// The memory that an id takes while it is interned and numbered, in bytes, apart from its text.
pub(super) const ID_COST: u64 = 96;

type Id<'a> = (IdKind, &'a str);

pub(crate) struct Loader {
    /// A device's tags go to the user who owns it at this time. With `None`, they stay with the
    /// device.
    pub(super) links_at: Option<Timestamp>,
    /// The rows of these ids are dropped, and counted in `rows_erased`.
    pub(super) erased: Option<Arc<ErasedIds>>,
    pub(super) rows_erased: u64,
    pub(super) owners: BTreeMap<usize, ShardIds>,
    /// For each tag and shard, the values.
    pub(super) values: BTreeMap<String, HashMap<usize, Stream>>,
    pub(super) spool: Spool,
    sources: Vec<String>,
    rows: u64,
}

/// The ids that one shard's rows are keyed by. A value names its owner by position among them.
#[derive(Default)]
pub(super) struct ShardIds {
    /// The ids from before the last spill. They cannot be looked up, so an id may be here twice.
    pub earlier: Stream,
    recent: Interner,
}

impl ShardIds {
    pub fn close_recent(&mut self) {
        for text in std::mem::take(&mut self.recent).iter() {
            self.earlier.push(Record { owner: 0, place: 0, text });
        }
    }

    fn heap_bytes(&self) -> u64 {
        self.recent.len() as u64 * ID_COST + self.recent.text_bytes() as u64 * 2
    }
}

impl Loader {
    pub fn new(links_at: Option<Timestamp>) -> Loader {
        let (erased, rows_erased, owners, values, spool) = Default::default();
        Loader {
            links_at,
            erased,
            rows_erased,
            owners,
            values,
            spool,
            sources: vec!["row".into()],
            rows: 0,
        }
    }

    /// In order of name.
    pub fn tags(&self) -> impl ExactSizeIterator<Item = &String> {
        self.values.keys()
    }

    pub fn push(&mut self, draft: &Draft, batch: &TagBatch) -> Result<()> {
        draft.check_cancel()?;
        self.check(batch)?;
        let owners = self.owners_of(draft, batch)?;
        let places: Vec<u64> = (0..batch.len).map(|row| self.place(batch, row)).collect();
        let mut columns: HashMap<&str, Vec<&Column>> = HashMap::default();
        for (tag, column) in &batch.tags {
            columns.entry(tag).or_default().push(column);
            if !self.values.contains_key(tag) {
                self.values.insert(tag.clone(), HashMap::default());
            }
        }
        parallel::map(&mut self.values, |(tag, streams)| {
            let columns = columns.get(tag.as_str()).into_iter().flatten();
            for (row, text) in columns.flat_map(|column| column.iter()) {
                let Some((shard, owner)) = owners[row as usize] else { continue };
                let place = places[row as usize];
                streams.entry(shard).or_default().push(Record { owner, place, text });
            }
        });
        self.rows += u64::from(batch.len);

        let values = self.values.values().flat_map(HashMap::values).map(Stream::heap_bytes);
        let held: u64 = values.chain(self.owners.values().map(ShardIds::heap_bytes)).sum();
        if held > draft.options.memory / 3 {
            self.owners.values_mut().for_each(ShardIds::close_recent);
            let ids = self.owners.values_mut().map(|owners| &mut owners.earlier);
            for stream in ids.chain(self.values.values_mut().flat_map(HashMap::values_mut)) {
                self.spool.spill(draft, stream)?;
            }
        }
        Ok(())
    }

    pub fn check(&mut self, batch: &TagBatch) -> Result<()> {
        let tags = batch.tags.iter().map(|(tag, column)| (tag.as_str(), column));
        for (name, column) in
            [("user", &batch.users), ("device", &batch.devices)].into_iter().chain(tags)
        {
            let len = batch.len;
            if !column.rows.is_sorted_by(|a, b| a < b) || column.rows.last() >= Some(&len) {
                let rule = format!("must have rising rows, each below the batch's {len}");
                return Err(Error::Input(format!("the column {name:?} {rule}")));
            }
            if let Some((row, _)) = column.iter().find(|(_, text)| text.len() > MAX_VALUE_BYTES) {
                return Err(Error::Input(format!(
                    "{}: {name:?} is over {MAX_VALUE_BYTES} bytes; shorten or drop it",
                    self.place_of(batch, row)
                )));
            }
        }
        Ok(())
    }

    /// The id that each row is keyed by, and the shard of its user.
    pub fn shards_of<'b>(
        &mut self,
        draft: &Draft,
        batch: &'b TagBatch,
    ) -> Result<(Vec<Id<'b>>, Vec<usize>)> {
        let mut ids = vec![None; batch.len as usize];
        for (kind, column) in [(IdKind::Device, &batch.devices), (IdKind::User, &batch.users)] {
            column.iter().for_each(|(row, text)| ids[row as usize] = Some((kind, text)));
        }
        if let Some(row) = ids.iter().position(Option::is_none) {
            let place = self.place_of(batch, row as u32);
            return Err(Error::Input(format!("{place}: the row has neither a user nor a device")));
        }
        let ids: Vec<Id> = ids.into_iter().flatten().collect();
        let shards = self.links(draft, &ids)?.into_iter().zip(&ids).map(|(link, &id)| {
            let (kind, text) = link.as_ref().map_or(id, |(user, _)| (IdKind::User, user));
            shard_of(kind, text, draft.manifest.shards.len())
        });
        let shards = shards.collect();
        Ok((ids, shards))
    }

    /// The shard and the owner of each row, unless its id was erased.
    fn owners_of(
        &mut self,
        draft: &Draft,
        batch: &TagBatch,
    ) -> Result<Vec<Option<(usize, usize)>>> {
        let (ids, shards) = self.shards_of(draft, batch)?;
        let mut by_shard: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (row, shard) in shards.into_iter().enumerate() {
            let (kind, text) = ids[row];
            if self.erased.as_ref().is_some_and(|erased| erased.contains(kind, text)) {
                self.rows_erased += 1;
            } else {
                by_shard.entry(shard).or_default().push(row);
            }
        }
        let mut found = vec![None; ids.len()];
        for (shard, rows) in by_shard {
            let owners = self.owners.entry(shard).or_default();
            let encoded: Vec<_> =
                rows.iter().map(|&row| encode_id(ids[row].0, ids[row].1)).collect();
            let codes = owners.recent.intern(encoded.iter().map(|id| &**id));
            for (row, code) in rows.into_iter().zip(codes) {
                found[row] = Some((shard, owners.earlier.records as usize + code as usize));
            }
        }
        Ok(found)
    }

    fn place(&mut self, batch: &TagBatch, row: u32) -> u64 {
        let given = batch.places.as_ref();
        let Some((source, line)) = given.and_then(|it| Some((&it.0, it.1.get(row as usize)?)))
        else {
            return self.rows + u64::from(row) + 1;
        };
        if self.sources.last() != Some(source) {
            self.sources.push(source.clone());
        }
        ((self.sources.len() as u64 - 1) << LINE_BITS) | (line % (1 << LINE_BITS))
    }

    pub fn place_of(&mut self, batch: &TagBatch, row: u32) -> String {
        let place = self.place(batch, row);
        self.describe(place)
    }

    pub fn describe(&self, place: u64) -> String {
        format!("{} {}", self.sources[(place >> LINE_BITS) as usize], place % (1 << LINE_BITS))
    }
}
