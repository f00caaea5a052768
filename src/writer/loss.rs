//! Marks rows as dead, for a deletion, a batch that is replaced or events that change owner.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use roaring::{MultiOps, RoaringBitmap};

use super::draft::Draft;
use crate::format::manifest::SegmentEntry;
use crate::index::live::LiveSegment;
use crate::{Result, Timestamp};

pub(super) enum Target {
    /// User numbers, by shard.
    Users(Vec<RoaringBitmap>),
    Batch(u32),
    /// The first and last instants.
    Times(Timestamp, Timestamp),
}

/// What to count of the rows that die. Counting users opens even the segments that die whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Count {
    Events,
    Users,
}

/// What the death of some rows does to one segment.
#[derive(Default)]
pub(super) struct Loss {
    events: u64,
    users: RoaringBitmap,
    /// The entry and all of its dead rows, unless none is left alive.
    rest: Option<(SegmentEntry, RoaringBitmap)>,
}

impl Loss {
    /// It reads the times of the other rows only if one of the `dying` may be `at_edge`: at the
    /// first or last instant.
    pub fn new(
        entry: &SegmentEntry,
        live: &LiveSegment,
        dying: RoaringBitmap,
        at_edge: bool,
    ) -> Result<Loss> {
        let events = dying.len();
        if events == 0 || events == entry.live_rows() {
            return Ok(Loss { events, ..Loss::default() });
        }
        let mut rest = entry.clone();
        subtract(&mut rest.batches, &live.segment.count_by_batch(&dying)?);
        if at_edge {
            (rest.first, rest.last) = live.segment.bounds_of(&(live.rows() - &dying))?;
        }
        Ok(Loss { events, rest: Some((rest, dying | &*live.dead)), ..Loss::default() })
    }
}

/// Takes the `dying` from each batch's count, and drops the batches that have none left.
pub(super) fn subtract(batches: &mut BTreeMap<u32, u32>, dying: &BTreeMap<u32, u32>) {
    batches.retain(|batch, live| {
        *live = live.saturating_sub(dying.get(batch).copied().unwrap_or(0));
        *live > 0
    });
}

impl Draft {
    pub(super) fn kill(&mut self, target: &Target, count: Count) -> Result<()> {
        for shard in 0..self.manifest.shards.len() {
            let entries = self.manifest.shards[shard].segments.par_iter();
            let losses = entries.map(|entry| self.loss(shard, entry, target, count));
            let losses = losses.collect::<Result<Vec<_>>>()?;
            self.summary.users_affected += losses.iter().map(|loss| &loss.users).union().len();
            self.summary.events_deleted += self.bury(shard, losses);
        }
        Ok(())
    }

    /// Records a loss for each of a shard's segments, and returns how many rows died.
    pub(super) fn bury(&mut self, shard: usize, losses: Vec<Loss>) -> u64 {
        let segments = &mut self.manifest.shards[shard].segments;
        let events = losses.iter().map(|loss| loss.events).sum();
        for (entry, loss) in std::mem::take(segments).into_iter().zip(losses) {
            if let Some((rest, dead)) = loss.rest {
                self.tombstones.insert(entry.file.name, Arc::new(dead));
                segments.push(rest);
            } else if loss.events == 0 {
                segments.push(entry);
            }
        }
        events
    }

    fn loss(
        &self,
        shard: usize,
        entry: &SegmentEntry,
        target: &Target,
        count: Count,
    ) -> Result<Loss> {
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
            return Ok(Loss::default());
        }
        if whole && count == Count::Events {
            return Ok(Loss { events: entry.live_rows(), ..Loss::default() });
        }

        let live = self.live(entry)?;
        let dying = if whole { live.rows() } else { target.rows(shard, &live)? };
        if dying.is_empty() {
            return Ok(Loss::default());
        }
        let users = match count {
            Count::Users => live.segment.owners(&dying)?,
            Count::Events => RoaringBitmap::new(),
        };
        Ok(Loss { users, ..Loss::new(entry, &live, dying, true)? })
    }
}

impl Target {
    /// The live rows that it means.
    fn rows(&self, shard: usize, live: &LiveSegment) -> Result<RoaringBitmap> {
        let (segment, mut rows) = (&live.segment, RoaringBitmap::new());
        match *self {
            Target::Users(ref users) => {
                if !users[shard].is_disjoint(&segment.users()?.to_owned()?) {
                    let owners = segment.user_rows()?.into_iter();
                    for user in owners.filter(|user| users[shard].contains(user.number.0)) {
                        rows.insert_range(user.rows);
                    }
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
