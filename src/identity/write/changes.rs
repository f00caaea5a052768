//! Tracks what a write does to the links, and works out which stored rows change owner.

use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

use super::allowance;
use super::runs::DeletedRecords;
use crate::draft::Draft;
use crate::draft::rows::encode_id;
use crate::format::links::{IMPORTED, LinkRun, LinkRunEncoder};
use crate::format::manifest::{LinkRunEntry, shard_of};
use crate::identity::DeviceHistory;
use crate::identity::runs::{LinkRuns, LiveLinkRun};
use crate::{Column, Result, Timestamp, parallel, sort};

/// Devices whose histories are compared by one thread at a time.
const DEVICES_PER_TASK: usize = 512;
const TASKS_AT_ONCE: usize = 16;

/// What a write has done to each shard's links.
pub(crate) struct Changes(Vec<ShardChanges>);

#[derive(Default)]
struct ShardChanges {
    before: Vec<LinkRunEntry>,
    /// New link runs. They stay out of the draft until `gather`, so that they are not deleted from
    /// or merged with the old ones.
    added: Vec<LinkRunEntry>,
    /// The devices that have lost sign-ins, by the name of their run.
    lost_sign_ins: Vec<(String, RoaringBitmap)>,
}

impl Changes {
    /// The draft must not have changed its links yet.
    pub(super) fn new(draft: &Draft) -> Changes {
        let before = draft.manifest.shards.iter().map(|shard| shard.link_runs.clone());
        Changes(before.map(|before| ShardChanges { before, ..ShardChanges::default() }).collect())
    }

    pub(super) fn forget_batch(&mut self, draft: &mut Draft, batch: u32) -> Result<()> {
        let choose = |live: &LiveLinkRun<'_>, deleted: &mut DeletedRecords| {
            for device in 0..live.run.devices.len() {
                deleted.add(live, device, |numbered| numbered.record.head.batch == batch)?;
            }
            Ok(())
        };
        for (shard, changes) in self.0.iter_mut().enumerate() {
            let may_match = |entry: &LinkRunEntry| entry.batches.contains_key(&batch);
            changes.lost_sign_ins = draft.delete_records(shard, may_match, choose)?;
        }
        Ok(())
    }

    /// Adds a link run. The devices in `imported`, which must rise, lose the links that were
    /// imported for them earlier.
    pub(super) fn add_link_run(
        &mut self,
        draft: &mut Draft,
        shard: usize,
        run: LinkRunEncoder,
        imported: &[&str],
    ) -> Result<()> {
        let may_match =
            |it: &LinkRunEntry| !imported.is_empty() && it.batches.contains_key(&IMPORTED);
        draft.delete_records(shard, may_match, |live, deleted| {
            for (_, device) in live.run.find_devices(imported)? {
                deleted.add(live, device, |numbered| numbered.record.head.batch == IMPORTED)?;
            }
            Ok(())
        })?;
        let added = &mut self.0[shard].added;
        added.push(draft.store_link_run(shard, run)?);
        draft.merge_newest(added)
    }

    /// Puts the runs that were added into the draft.
    pub(super) fn gather(&self, draft: &mut Draft) {
        for (shard, changes) in draft.manifest.shards.iter_mut().zip(&self.0) {
            shard.link_runs.extend_from_slice(&changes.added);
        }
    }

    pub fn added_to(&self, shard: usize) -> bool {
        !self.0[shard].added.is_empty()
    }

    /// Gives `take` the moves that follow from the changes to one shard's devices, some at a time.
    /// A move may come twice.
    pub fn moves(
        &self,
        draft: &mut Draft,
        shard: usize,
        mut take: impl FnMut(&mut Draft, Vec<Move>) -> Result<()>,
    ) -> Result<()> {
        let ShardChanges { before, added, lost_sign_ins } = &self.0[shard];
        if added.is_empty() && lost_sign_ins.is_empty()
            || draft.manifest.segments().next().is_none()
        {
            return Ok(());
        }
        let files = draft.files();
        let comparison = Comparison {
            before: LinkRuns::open(&files, before)?,
            after: draft.open_links(&files, &draft.manifest.shards[shard].link_runs)?,
            latest: draft.manifest.segments().map(|segment| segment.last).max(),
            shards: draft.manifest.shards.len(),
        };
        let lost = before.iter().filter_map(|entry| {
            Some((entry, Some(&lost_sign_ins.iter().find(|run| run.0 == entry.file.name)?.1)))
        });

        let (mut moves, mut bytes) = (Vec::new(), 0);
        for (entry, only) in lost.chain(added.iter().map(|entry| (entry, None))) {
            let file = files.link_file(entry)?;
            let all = LinkRun::open(&file)?.devices;
            for start in (0..all.len()).step_by(DEVICES_PER_TASK * TASKS_AT_ONCE) {
                draft.check_cancel()?;
                let end = start.saturating_add((DEVICES_PER_TASK * TASKS_AT_ONCE) as u32);
                let (mut entries, mut devices) = (all.entries(start..end), Column::new());
                while let Some((index, device)) = entries.next_text()? {
                    if only.is_none_or(|only| only.contains(index)) {
                        devices.push(index, device);
                    }
                }
                let devices: Vec<&str> = devices.iter().map(|(_, device)| device).collect();
                let found = parallel::try_map(devices.chunks(DEVICES_PER_TASK), |some| {
                    comparison.moves(some)
                })?;
                for found in found.into_iter().flatten() {
                    bytes += found.bytes();
                    moves.push(found);
                }
                if bytes > allowance(draft) / 4 {
                    bytes = 0;
                    take(draft, std::mem::take(&mut moves))?;
                }
            }
        }
        take(draft, moves)
    }
}

/// The anonymous rows of a device from `first` to `last`, if it has any, change owner.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Move {
    /// The shard of the old owner.
    pub shard: usize,
    /// The old owner, as [`encode_id`] writes it.
    pub from: String,
    pub device: String,
    pub first: Timestamp,
    pub last: Timestamp,
    /// The new owner.
    pub to: String,
}

impl Move {
    pub fn bytes(&self) -> u64 {
        (size_of::<Move>() + self.from.len() + self.device.len() + self.to.len()) as u64
    }
}

struct Comparison {
    pub before: LinkRuns,
    pub after: LinkRuns,
    /// The time of the newest stored row.
    pub latest: Option<Timestamp>,
    pub shards: usize,
}

impl Comparison {
    /// `devices` must rise.
    pub fn moves(&self, devices: &[&str]) -> Result<Vec<Move>> {
        let (before, after) = (self.before.histories(devices)?, self.after.histories(devices)?);
        let mut moves = Vec::new();
        for ((device, before), after) in devices.iter().zip(&before).zip(&after) {
            if before.intervals != after.intervals {
                self.add_moves(device, before, after, &mut moves);
            }
        }
        Ok(moves)
    }

    fn add_moves(
        &self,
        device: &str,
        before: &DeviceHistory,
        after: &DeviceHistory,
        moves: &mut Vec<Move>,
    ) {
        // The first interval also covers all earlier times, so the owner does not change at its
        // start.
        let later_intervals =
            [before, after].into_iter().flat_map(|it| it.intervals.iter().skip(1));
        let mut edges: Vec<_> =
            later_intervals.map(|it| it.from).chain([Timestamp(i64::MIN)]).collect();
        sort::by(&mut edges, Ord::cmp);
        edges.dedup();
        let lasts = edges[1..].iter().map(|next| next.0 - 1).chain([i64::MAX]).map(Timestamp);
        for (&first, last) in edges.iter().zip(lasts) {
            let (from, to) = (before.owner(device, first), after.owner(device, first));
            if from != to && Some(first) <= self.latest {
                moves.push(Move {
                    shard: shard_of(from.0, from.1, self.shards),
                    from: encode_id(from.0, from.1).into_owned(),
                    device: device.to_owned(),
                    first,
                    last,
                    to: encode_id(to.0, to.1).into_owned(),
                });
            }
        }
    }
}
