//! Decides, one id at a time, which rows are duplicates and which events are lost.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::keys::{Key, Origin, Sorter};
use crate::draft::Draft;
use crate::format::FileKind;
use crate::format::duplicates::{self, DuplicatesEntry};
use crate::{Duration, Result, Timestamp};

/// No queue delivers one event this often, so such an id probably stands for "none".
const MAX_LIKELY_DUPLICATES: u64 = 100;

/// A retry may get a new time, but with this many such rows and fewer new ones, ids were used again.
const MIN_REUSED_IDS: u64 = 10;

/// What became of some ids. Resolutions of different ids add up.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::writer) struct Resolution {
    duplicates: u64,
    /// Those of them that have another time than the event that was kept.
    retimed: u64,
    most_of_one_id: u64,
    /// The events that the input leaves to other batches.
    files: Vec<DuplicatesEntry>,
    /// For other batches, how many of the rows that they dropped are no longer in the index.
    lost: BTreeMap<u32, u64>,
}

/// The events of one id so far.
#[derive(Default)]
struct Events {
    id: u128,
    stored: BTreeSet<Timestamp>,
    added: BTreeSet<Timestamp>,
    deleted: BTreeSet<Timestamp>,
    duplicates: u64,
}

fn find(times: &BTreeSet<Timestamp>, near: &RangeInclusive<Timestamp>) -> Option<Timestamp> {
    times.range(near.clone()).next().copied()
}

impl Draft {
    /// Gives `drop_row` the part and row of each duplicate in the input of `batch`.
    ///
    /// A row is compared only with rows that were kept, whether by this write or an earlier one. So
    /// it makes no difference where the input is split into batches.
    pub(in crate::writer) fn resolve_keys(
        &mut self,
        sorter: Sorter,
        batch: u32,
        shard: usize,
        mut drop_row: impl FnMut(u32, u64) -> Result<()>,
    ) -> Result<Resolution> {
        let window = Duration(self.manifest.event_ids.as_ref().map_or(0, |ids| ids.window));
        let mut keys = sorter.finish().map_err(|error| self.spill_error(error))?;
        let (mut resolution, mut events) = (Resolution::default(), Events::default());
        let mut left_to_others = Vec::new();

        while let Some(Key { id, origin, time }) = keys.next().map_err(|e| self.spill_error(e))? {
            self.check_cancel()?;
            if id != events.id {
                events = Events { id, ..Events::default() };
            }
            let near = time.saturating_sub(window)..=time.saturating_add(window);
            match (origin, find(&events.added, &near), find(&events.stored, &near)) {
                (Origin::Stored, ..) => _ = events.stored.insert(time),
                (Origin::Deleted, ..) => _ = events.deleted.insert(time),
                (Origin::Input { .. }, None, None) => _ = events.added.insert(time),
                (Origin::Input { part, row }, added, stored) => {
                    drop_row(part, row)?;
                    events.duplicates += 1;
                    resolution.duplicates += 1;
                    let has_own_time =
                        events.added.contains(&time) || events.stored.contains(&time);
                    resolution.retimed += u64::from(!has_own_time);
                    resolution.most_of_one_id = resolution.most_of_one_id.max(events.duplicates);
                    left_to_others.extend(stored.filter(|_| added.is_none()).map(|at| (id, at)));
                }
                (Origin::DroppedBy(other), None, None)
                    if find(&events.deleted, &near).is_some() =>
                {
                    *resolution.lost.entry(other).or_default() += 1;
                }
                (Origin::DroppedBy(_), ..) => {}
            }
            if size_of_val(&left_to_others[..]) as u64 > self.options.memory / 16 {
                resolution.files.extend(self.store_duplicates(batch, shard, &left_to_others)?);
                left_to_others.clear();
            }
        }
        resolution.files.extend(self.store_duplicates(batch, shard, &left_to_others)?);
        Ok(resolution)
    }

    fn store_duplicates(
        &mut self,
        batch: u32,
        shard: usize,
        events: &[(u128, Timestamp)],
    ) -> Result<Option<DuplicatesEntry>> {
        let times = || events.iter().map(|&(_, time)| time);
        let Some((first, last)) = times().min().zip(times().max()) else { return Ok(None) };
        let file = duplicates::encode(events);
        let file = self.add_file(shard, FileKind::Duplicates, |out| file.finish(out))?;
        Ok(Some(DuplicatesEntry { file, batch, first, last }))
    }

    /// Enters the resolutions of all ids in the manifest and the summary.
    pub(in crate::writer) fn record_duplicates(&mut self, batch: u32, parts: Vec<Resolution>) {
        let Some(ids) = &mut self.manifest.event_ids else { return };
        ids.duplicates.retain(|entry| entry.batch != batch);
        let (mut lost, mut most_of_one_id, mut retimed) = (BTreeMap::<u32, u64>::new(), 0, 0);
        for part in parts {
            ids.duplicates.extend(part.files);
            self.summary.duplicates += part.duplicates;
            retimed += part.retimed;
            most_of_one_id = most_of_one_id.max(part.most_of_one_id);
            part.lost.into_iter().for_each(|(other, rows)| *lost.entry(other).or_default() += rows);
        }
        self.summary.events_added -= self.summary.duplicates;

        if most_of_one_id > MAX_LIKELY_DUPLICATES {
            self.summary.warnings.push(format!(
                "{most_of_one_id} duplicates have one value of {:?}; if it stands for a missing id, \
                 pass it to --null",
                ids.property
            ));
        } else if retimed >= MIN_REUSED_IDS && retimed >= self.summary.events_added {
            self.summary.warnings.push(format!(
                "{retimed} rows are dropped for having the {:?} of an event at another time; if ids \
                 are used again, as row numbers are, they cannot be event ids",
                ids.property
            ));
        }
        for other in &mut self.manifest.batches {
            let Some(rows) = lost.get(&other.number) else { continue };
            // Otherwise loading its input again would be skipped as a rerun.
            other.fingerprint = None;
            // A batch without a name cannot be replaced, and its rows without ids would count twice.
            let remedy = match other.name {
                Some(_) => "load that batch again",
                None => "delete that batch and load its input again",
            };
            self.summary.warnings.push(format!(
                "the batch {:?} dropped {rows} of its rows as duplicates of events that this \
                 deletes; {remedy} to bring them back",
                other.label()
            ));
        }
    }
}
