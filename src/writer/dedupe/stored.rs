//! Reads the keys of those stored events that a write may repeat or lose.

use std::collections::BTreeSet;

use foldhash::HashMap;
use roaring::RoaringBitmap;

use super::keys::{Key, Origin};
use crate::draft::Draft;
use crate::format::ColumnName;
use crate::format::duplicates::{DuplicatesEntry, hash_of};
use crate::format::manifest::SegmentEntry;
use crate::{Column, Duration, Result, Timestamp};

const HOUR: i64 = 3_600_000_000_000;

/// The hours since 1970 in which the input has an event with an id. With its first and last times
/// alone, one late event would have the write read everything since.
#[derive(Default)]
pub(in crate::writer) struct Hours(pub BTreeSet<i64>);

impl Hours {
    pub fn insert(&mut self, time: Timestamp) {
        self.0.insert(time.0.div_euclid(HOUR));
    }

    fn overlap(&self, first: Timestamp, last: Timestamp) -> bool {
        self.0.range(first.0.div_euclid(HOUR)..=last.0.div_euclid(HOUR)).next().is_some()
    }
}

pub(in crate::writer) struct StoredKeys<'a> {
    property: String,
    window: Duration,
    /// The batch that the write adds, replaces or deletes.
    batch: u32,
    hours: Hours,
    /// The duplicates that other batches may have left to that batch.
    duplicates: Vec<DuplicatesEntry>,
    /// The only ids that matter, if they are known.
    wanted: Option<HashMap<&'a str, ()>>,
}

impl<'a> StoredKeys<'a> {
    /// The index must have event ids. `segments` are all of its segments, before the write.
    pub fn new(draft: &Draft, batch: u32, segments: &[SegmentEntry], hours: Hours) -> Self {
        let ids = draft.manifest.event_ids.as_ref().expect("only such an index has keys");
        let window = Duration(ids.window);
        let of_batch: Vec<_> =
            segments.iter().filter(|it| it.batches.contains_key(&batch)).collect();
        let is_at_risk = |entry: &&DuplicatesEntry| {
            let (from, to) =
                (entry.first.saturating_sub(window), entry.last.saturating_add(window));
            entry.batch != batch && of_batch.iter().any(|it| it.first <= to && from <= it.last)
        };
        let duplicates = ids.duplicates.iter().filter(is_at_risk).cloned().collect();
        StoredKeys {
            property: ids.property.clone(),
            window,
            batch,
            hours,
            duplicates,
            wanted: None,
        }
    }

    /// Reads only the events that have one of the input's `ids`, unless others may be lost.
    pub fn narrow_to(&mut self, ids: &'a Column) {
        let ids = (0..ids.text_count() as u32).map(|code| (ids.text(code), ()));
        self.wanted = self.duplicates.is_empty().then(|| ids.collect());
    }

    /// Gives `take` the keys in `segments`, and in the files of duplicates whose positions `is_own`
    /// accepts.
    pub fn read(
        &self,
        draft: &mut Draft,
        segments: &[SegmentEntry],
        is_own: impl Fn(usize) -> bool,
        mut take: impl FnMut(&mut Draft, &[Key]) -> Result<()>,
    ) -> Result<()> {
        for entry in segments.iter().filter(|entry| self.is_near(entry.first, entry.last)) {
            self.read_segment(draft, entry, &mut take)?;
        }
        for (_, entry) in self.duplicates.iter().enumerate().filter(|it| is_own(it.0)) {
            let key = |(id, time)| Key { id, origin: Origin::DroppedBy(entry.batch), time };
            let keys: Vec<Key> = draft.files().duplicates(entry)?.into_iter().map(key).collect();
            take(draft, &keys)?;
        }
        Ok(())
    }

    fn is_near(&self, first: Timestamp, last: Timestamp) -> bool {
        let (from, to) = (first.saturating_sub(self.window), last.saturating_add(self.window));
        self.hours.overlap(from, to)
            || self.duplicates.iter().any(|entry| entry.first <= to && from <= entry.last)
    }

    fn read_segment(
        &self,
        draft: &mut Draft,
        entry: &SegmentEntry,
        take: &mut impl FnMut(&mut Draft, &[Key]) -> Result<()>,
    ) -> Result<()> {
        let live = draft.files().live(entry)?;
        let (segment, live_rows) = (&*live.segment, live.rows());
        let Some(ids) = segment.column(ColumnName::Property(&self.property))? else {
            return Ok(());
        };
        let wanted = self.wanted.as_ref().map(|it| ids.find_each(it)).transpose()?;
        let wanted = wanted.map(|keys| RoaringBitmap::from_iter(keys.iter().map(|it| it.0)));
        if wanted.as_ref().is_some_and(RoaringBitmap::is_empty) {
            return Ok(());
        }
        let (batches, numbers) = segment.batch_column()?;
        let (id_values, batch_values) = (ids.values()?, batches.values()?);

        let mut entries = ids.keys.entries(0..0);
        for chunk in segment.burst_chunks()? {
            draft.check_cancel()?;
            let mut found = Vec::new();
            segment.for_each_key_in(&ids, &id_values, &live_rows, chunk.clone(), |row, key| {
                found.extend(
                    wanted.as_ref().is_none_or(|it| it.contains(key)).then_some((row, key)),
                );
            })?;
            if found.is_empty() {
                continue;
            }
            let (start, times) = (chunk.start, segment.times_of(chunk.clone())?);
            let time = |row: u32| times[(row - start) as usize];
            found.retain(|&(row, _)| self.is_near(time(row), time(row)));

            let rows = RoaringBitmap::from_iter(found.iter().map(|&(row, _)| row));
            let mut origins = vec![Origin::Stored; chunk.len()];
            segment.for_each_key_in(&batches, &batch_values, &rows, chunk, |row, key| {
                if numbers[key as usize] == self.batch {
                    origins[(row - start) as usize] = Origin::Deleted;
                }
            })?;
            let key = |(row, key): (u32, u32)| {
                let (id, origin) =
                    (hash_of(entries.text_of(key)?), origins[(row - start) as usize]);
                Ok(Key { id, origin, time: time(row) })
            };
            take(draft, &found.into_iter().map(key).collect::<Result<Vec<_>>>()?)?;
        }
        Ok(())
    }
}
