//! Marks rows as dead, for a deletion, a batch that is replaced or events that change owner.

use std::collections::BTreeMap;
use std::sync::Arc;

use roaring::{MultiOps, RoaringBitmap};

use super::Draft;
use crate::format::manifest::{SegmentEntry, ShardEntry};
use crate::index::live::LiveSegment;
use crate::{Result, Timestamp, parallel};

pub(crate) enum Target {
    /// User numbers, by shard.
    Users(Vec<RoaringBitmap>),
    Batch(u32),
    /// The first and last instants.
    Times(Timestamp, Timestamp),
}

/// What to count while deleting. To count users, even a segment that is deleted whole must be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Count {
    Events,
    Users,
}

/// The effect on one segment of deleting some of its rows.
#[derive(Default)]
pub(crate) struct DeletedRows {
    events: u64,
    users: RoaringBitmap,
    /// The segment's new entry and all its dead rows. `None` if no row was deleted, or if all were.
    rest: Option<(SegmentEntry, RoaringBitmap)>,
}

impl DeletedRows {
    /// Set `at_edge` if a deleted row may have the segment's first or last time. Only then are the
    /// times of the other rows read, to find the new bounds.
    pub fn new(
        entry: &SegmentEntry,
        live: &LiveSegment,
        deleted: RoaringBitmap,
        at_edge: bool,
    ) -> Result<DeletedRows> {
        let events = deleted.len();
        if events == 0 || events == entry.live_rows() {
            return Ok(DeletedRows { events, ..DeletedRows::default() });
        }
        let mut rest = entry.clone();
        subtract(&mut rest.batches, &live.segment.count_by_batch(&deleted)?);
        if at_edge {
            (rest.first, rest.last) = live.segment.bounds_of(&(live.rows() - &deleted))?;
        }
        Ok(DeletedRows {
            events,
            rest: Some((rest, deleted | &*live.dead)),
            ..DeletedRows::default()
        })
    }
}

/// Subtracts the `deleted` rows from each batch's count, and drops the batches that reach 0.
pub(crate) fn subtract(batches: &mut BTreeMap<u32, u32>, deleted: &BTreeMap<u32, u32>) {
    batches.retain(|batch, live| {
        *live = live.saturating_sub(deleted.get(batch).copied().unwrap_or(0));
        *live > 0
    });
}

impl Draft {
    pub(crate) fn delete_rows(&mut self, target: &Target, count: Count) -> Result<()> {
        for shard in 0..self.manifest.shards.len() {
            let entries = &self.manifest.shards[shard].segments;
            let deletions =
                parallel::try_map(entries, |entry| self.find_rows(shard, entry, target, count))?;
            self.summary.users_affected +=
                deletions.iter().map(|deletion| &deletion.users).union().len();
            self.summary.events_deleted += self.apply_deletions(shard, deletions);
        }
        Ok(())
    }

    pub(crate) fn has_rows(&self, target: &Target) -> Result<bool> {
        for (shard, ShardEntry { segments, .. }) in self.manifest.shards.iter().enumerate() {
            for entry in segments {
                if self.find_rows(shard, entry, target, Count::Events)?.events > 0 {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Applies one of `deletions` to each of a shard's segments, and returns how many rows were
    /// deleted.
    pub(crate) fn apply_deletions(&mut self, shard: usize, deletions: Vec<DeletedRows>) -> u64 {
        let segments = &mut self.manifest.shards[shard].segments;
        let events = deletions.iter().map(|deletion| deletion.events).sum();
        for (entry, deletion) in std::mem::take(segments).into_iter().zip(deletions) {
            if let Some((rest, dead)) = deletion.rest {
                self.tombstones.insert(entry.file.name, Arc::new(dead));
                segments.push(rest);
            } else if deletion.events == 0 {
                segments.push(entry);
            }
        }
        events
    }

    fn find_rows(
        &self,
        shard: usize,
        entry: &SegmentEntry,
        target: &Target,
        count: Count,
    ) -> Result<DeletedRows> {
        self.check_cancel()?;
        let (touched, whole) = match *target {
            Target::Users(ref users) => (!users[shard].is_empty(), false),
            Target::Batch(batch) => (entry.batches.contains_key(&batch), entry.batches.len() == 1),
            Target::Times(first, last) => (
                first <= entry.last && entry.first <= last,
                first <= entry.first && entry.last <= last,
            ),
        };
        if !touched {
            return Ok(DeletedRows::default());
        }
        if whole && count == Count::Events {
            return Ok(DeletedRows { events: entry.live_rows(), ..DeletedRows::default() });
        }

        let live = self.live(entry)?;
        let deleted = if whole { live.rows() } else { target.rows(shard, &live)? };
        if deleted.is_empty() {
            return Ok(DeletedRows::default());
        }
        let users = match count {
            Count::Users => live.segment.owners(&deleted)?,
            Count::Events => RoaringBitmap::new(),
        };
        Ok(DeletedRows { users, ..DeletedRows::new(entry, &live, deleted, true)? })
    }
}

impl Target {
    /// The live rows of a segment that match.
    fn rows(&self, shard: usize, live: &LiveSegment) -> Result<RoaringBitmap> {
        let (segment, mut rows) = (&live.segment, RoaringBitmap::new());
        match *self {
            Target::Users(ref users) => {
                if !users[shard].is_disjoint(&segment.users()?.to_owned()?) {
                    segment.for_each_user(|user| {
                        if users[shard].contains(user.number.0) {
                            rows.insert_range(user.rows);
                        }
                    })?;
                }
            }
            Target::Batch(batch) => {
                let (column, numbers) = segment.batch_column()?;
                segment.for_each_key(&column, &live.rows(), |row, key| {
                    if numbers[key as usize] == batch {
                        rows.insert(row);
                    }
                })?;
            }
            Target::Times(first, last) => segment.for_each_time(&live.rows(), |row, time| {
                if (first..=last).contains(&time) {
                    rows.insert(row);
                }
            })?,
        }
        Ok(rows - &*live.dead)
    }
}
