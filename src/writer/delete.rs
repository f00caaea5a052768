//! Marks rows as dead. Their bytes stay until a compaction.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use roaring::{MultiOps, RoaringBitmap};

use super::MIN_GAP;
use super::draft::Draft;
use super::identity::Linker;
use super::ids::Embed;
use super::options::{Deletion, Summary, WriteOptions};
use super::pipeline::Pipeline;
use super::threads::Threads;
use crate::format::IdKind;
use crate::format::manifest::{SegmentEntry, shard_of};
use crate::index::live::LiveSegment;
use crate::text::nearest;
use crate::{Error, Result, Storage, Timestamp};

/// Deletes events at once, by writing tombstones. [`compact`](crate::compact) drops their bytes.
///
/// It reads only the segments that may hold such events, which for users is all of their shards'.
/// With [`WriteOptions::dry_run`], or if nothing matches, the index is left as it is.
pub fn delete(
    storage: Arc<dyn Storage>,
    deletion: &Deletion,
    options: WriteOptions,
) -> Result<Summary> {
    Threads::new(&options)?.run(|| {
        let mut draft = Draft::change(storage, options)?;
        let mut linked = BTreeSet::new();
        let target = match deletion {
            Deletion::Users(ids) => {
                linked = draft.unlink_users(ids)?;
                draft.find_users(ids, &linked)?
            }
            Deletion::Batch(label) => draft.forget_batch(label)?,
            Deletion::Range { from, before } => range(*from, *before)?,
        };
        draft.kill(&target, Count::Users)?;
        match &target {
            Target::Users(users) => draft.kill_tags(users)?,
            Target::Batch(batch) => draft.unlink_batch(*batch)?,
            Target::Times(..) => {}
        }
        let changed = draft.summary.events_deleted + draft.summary.users_untagged > 0
            || !linked.is_empty()
            || matches!(target, Target::Batch(_));
        if changed && !draft.options.dry_run {
            return draft.commit();
        }
        let summary = std::mem::take(&mut draft.summary);
        draft.abandon(summary)
    })
}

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

    /// Takes a batch's sign-ins away, and moves the anonymous events that they had claimed.
    fn unlink_batch(&mut self, batch: u32) -> Result<()> {
        let linker = Linker::new(self, batch)?;
        if self.options.dry_run {
            return linker.settle(self, |_, _| Ok(()));
        }
        let mut pipeline = Pipeline::new(self, MIN_GAP)?;
        linker.settle(self, |draft, rows| pipeline.push(draft, rows))?;
        pipeline.finish(self, Embed::NewIds)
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

    /// Warns of the ids that have no number and were not `linked` either.
    fn find_users(&mut self, ids: &[String], linked: &BTreeSet<&str>) -> Result<Target> {
        let shards = &self.manifest.shards;
        let mut by_shard = vec![Vec::new(); shards.len()];
        for id in ids {
            by_shard[shard_of(IdKind::User, id, shards.len())].push((IdKind::User, id.as_str()));
        }
        let (mut users, mut unknown) = (Vec::new(), Vec::new());
        for (shard, mut ids) in shards.iter().zip(by_shard) {
            ids.sort_unstable();
            ids.dedup();
            let numbers = self.files().numbers_of(&shard.id_runs, &ids)?;
            unknown.extend(ids.iter().zip(&numbers).filter(|id| id.1.is_none()).map(|id| id.0.1));
            users.push(numbers.into_iter().flatten().map(|number| number.0).collect());
        }
        unknown.retain(|id| !linked.contains(id));
        self.summary.warnings.extend(unknown.iter().min().map(|id| match unknown.len() {
            1 => format!("the index has no user {id:?}"),
            count => format!("the index has no user for {count} of the ids, such as {id:?}"),
        }));
        Ok(Target::Users(users))
    }

    fn forget_batch(&mut self, label: &str) -> Result<Target> {
        let batches = &mut self.manifest.batches;
        let by_name = batches.iter().position(|batch| batch.name.as_deref() == Some(label));
        let by_number = || batches.iter().position(|batch| label.parse() == Ok(batch.number));
        if let Some(position) = by_name.or_else(by_number) {
            return Ok(Target::Batch(batches.remove(position).number));
        }
        let names = batches.iter().filter_map(|batch| batch.name.as_deref());
        Err(Error::Query(match nearest(label, names) {
            Some(name) => format!("there is no batch {label:?}; did you mean {name:?}?"),
            None => format!("there is no batch {label:?}; inspect the index to see its batches"),
        }))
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

fn range(from: Option<Timestamp>, before: Option<Timestamp>) -> Result<Target> {
    let first = from.unwrap_or(Timestamp(i64::MIN));
    match (from, before) {
        (None, None) => Err(Error::Query("a range to delete needs from, before or both".into())),
        (_, Some(before)) if before <= first => Err(Error::Query(
            "the range to delete is empty; from must be earlier than before".into(),
        )),
        _ => Ok(Target::Times(first, Timestamp(before.map_or(i64::MAX, |before| before.0 - 1)))),
    }
}
