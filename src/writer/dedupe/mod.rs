//! Drops the events that come again under the same id.
//!
//! Whether a row is a duplicate depends on rows that may be anywhere in the input or the index, and
//! their ids need not fit in memory. So the input waits in a backlog, and only its `keys` are
//! sorted. The `stored` events near its times add their keys: just those with its ids, if those do
//! fit. Then one pass in order of id can `resolve` which rows to drop. The same pass finds the
//! events that are lost when a batch goes.

pub(super) mod keys;
pub(super) mod resolve;
pub(super) mod stored;

use roaring::RoaringTreemap;

use crate::draft::backlog::Backlog;
use crate::draft::rows::{Name, Rows, row_chunks};
use crate::draft::{Draft, row_codec};
use crate::format::duplicates::{EventIds, hash_of};
use crate::format::manifest::SegmentEntry;
use crate::limits::MAX_NAME_BYTES;
use crate::{Column, Duration, Error, Result};
use keys::{Key, Origin, Sorter};
use stored::{Hours, StoredKeys};

/// How far apart the rows of one event may be, until a write says otherwise.
pub const DEFAULT_DEDUPE_WINDOW: Duration = Duration::from_secs(7 * 24 * 3600);

/// What an id of the input takes besides its text, in a list and then in a hash table.
const BYTES_PER_HELD_ID: usize = 48;

impl Draft {
    /// See [`Writer::deduplicate_by`](super::Writer::deduplicate_by).
    pub(super) fn set_event_ids(&mut self, property: &str, window: Option<Duration>) -> Result<()> {
        if !(1..=MAX_NAME_BYTES).contains(&property.len()) {
            let rule = format!("must have a name of 1 to {MAX_NAME_BYTES} bytes");
            return Err(Error::Query(format!("the column of event ids {rule}")));
        }
        let ids = self.manifest.event_ids.get_or_insert_with(|| EventIds {
            property: property.to_owned(),
            window: DEFAULT_DEDUPE_WINDOW.0,
            duplicates: Vec::new(),
        });
        if ids.property != property {
            return Err(Error::Query(format!(
                "the index has its event ids in {:?}, not {property:?}; give the column that name \
                 with --rename",
                ids.property
            )));
        }
        ids.window = window.map_or(ids.window, |window| window.0);
        Ok(())
    }

    /// Warns if deleting `batch` loses events that other batches brought too. The draft must still
    /// have its rows.
    pub(super) fn check_lost_events(&mut self, batch: u32) -> Result<()> {
        let segments = self.manifest.segments().cloned().collect();
        let dedupe = Deduplicator::new(self, batch, segments);
        dedupe.map_or(Ok(()), |dedupe| dedupe.resolve(self).map(drop))
    }
}

/// Makes the keys of one part of the input.
pub(super) struct InputKeys {
    property: Name,
    part: u32,
    rows: u64,
    pub hours: Hours,
}

impl InputKeys {
    /// `None` if the index has no event ids.
    pub fn new(draft: &Draft, part: u32) -> Option<InputKeys> {
        let property = Name::Property(draft.manifest.event_ids.as_ref()?.property.clone());
        Some(InputKeys { property, part, rows: 0, hours: Hours::default() })
    }

    /// The keys of the part's next `rows`.
    pub fn of(&mut self, rows: &Rows) -> Vec<Key> {
        let key = |(row, id): (u32, &str)| Key {
            id: hash_of(id),
            origin: Origin::Input { part: self.part, row: self.rows + u64::from(row) },
            time: rows.times[row as usize],
        };
        let ids = rows.columns.get(&self.property).into_iter().flat_map(Column::iter);
        let keys: Vec<Key> = ids.map(key).collect();
        keys.iter().for_each(|key| self.hours.insert(key.time));
        self.rows += u64::from(rows.len());
        keys
    }
}

/// The rows to drop from one part of the input, as the part goes by again.
#[derive(Default)]
pub(super) struct DuplicateRows {
    pub rows: RoaringTreemap,
    next: u64,
}

impl DuplicateRows {
    pub fn remove_from(&mut self, rows: &mut Rows) {
        let is_duplicate = |&row: &u32| self.rows.contains(self.next + u64::from(row));
        let gone: Vec<u32> = (0..rows.len()).filter(is_duplicate).collect();
        self.next += u64::from(rows.len());
        rows.remove(&gone);
    }
}

/// All the steps, for a write in one process.
pub(super) struct Deduplicator {
    batch: u32,
    segments: Vec<SegmentEntry>,
    input: InputKeys,
    /// The input's ids, unless they are too many to hold, or nothing is stored.
    ids: Option<Column>,
    sorter: Sorter,
    backlog: Backlog,
}

impl Deduplicator {
    /// `segments` are the index's, with any rows of `batch` that the write deletes. It returns
    /// `None` if the index has no event ids.
    pub fn new(draft: &Draft, batch: u32, segments: Vec<SegmentEntry>) -> Option<Deduplicator> {
        let (input, backlog) = (InputKeys::new(draft, 0)?, Backlog::new(draft.options.memory / 16));
        let ids = (!segments.is_empty()).then(Column::new);
        Some(Deduplicator { batch, segments, input, ids, sorter: Sorter::default(), backlog })
    }

    pub fn push(&mut self, draft: &mut Draft, rows: &Rows) -> Result<()> {
        if let Some((ids, more)) = self.ids.as_mut().zip(rows.columns.get(&self.input.property)) {
            ids.define_all(more);
            let bytes = ids.text_bytes() + ids.text_count() * BYTES_PER_HELD_ID;
            self.ids.take_if(|_| bytes as u64 > draft.options.memory / 8);
        }
        let keep = || {
            row_chunks(0..rows.len(), draft.options.memory).try_for_each(|chunk| {
                draft.check_cancel()?;
                self.backlog.push(draft, row_codec::encode(rows, &Vec::from_iter(chunk)))
            })
        };
        let (kept, keys) = rayon::join(keep, || self.input.of(rows));
        kept.and_then(|()| self.sorter.extend(draft, &keys))
    }

    /// Finds the duplicates, and enters them and any warnings in the draft.
    pub fn resolve(self, draft: &mut Draft) -> Result<UniqueRows> {
        let Deduplicator { batch, segments, input, ids, mut sorter, backlog } = self;
        let mut stored = StoredKeys::new(draft, batch, &segments, input.hours);
        ids.iter().for_each(|ids| stored.narrow_to(ids));
        stored.read(draft, &segments, |_| true, |draft, keys| sorter.extend(draft, keys))?;
        let mut duplicates = DuplicateRows::default();
        let resolution = draft.resolve_keys(sorter, batch, 0, |_, row| {
            duplicates.rows.insert(row);
            Ok(())
        })?;
        draft.record_duplicates(batch, vec![resolution]);
        Ok(UniqueRows { backlog, duplicates })
    }
}

/// The input, ready to go on without its duplicates.
pub(super) struct UniqueRows {
    backlog: Backlog,
    duplicates: DuplicateRows,
}

impl UniqueRows {
    pub fn drain(
        mut self,
        draft: &mut Draft,
        mut take: impl FnMut(&mut Draft, Rows) -> Result<()>,
    ) -> Result<()> {
        self.backlog.drain(draft, |draft, mut rows| {
            self.duplicates.remove_from(&mut rows);
            take(draft, rows)
        })
    }
}
