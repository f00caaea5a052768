//! Follows what a write does to the links.

use rayon::prelude::*;
use roaring::RoaringBitmap;

use super::allowance;
use super::moves::{Comparison, Move};
use super::runs::Dying;
use crate::format::links::{IMPORTED, LinkRun, LinkRunEncoder};
use crate::format::manifest::LinkRunEntry;
use crate::identity::runs::{LiveRun, Runs};
use crate::writer::draft::Draft;
use crate::{Column, Result};

/// Devices whose timelines are compared by one thread at a time.
const DEVICES_PER_TASK: usize = 512;
const TASKS_AT_ONCE: usize = 16;

/// What a write has done to each shard's links.
pub(in crate::writer) struct Changes(Vec<ShardChanges>);

#[derive(Default)]
struct ShardChanges {
    before: Vec<LinkRunEntry>,
    /// Kept out of the draft at first, so that they are neither replaced nor merged with old runs.
    added: Vec<LinkRunEntry>,
    /// The devices that have lost sign-ins, by the name of their run.
    bereft: Vec<(String, RoaringBitmap)>,
}

impl Changes {
    /// The draft must not have changed its links yet.
    pub(super) fn new(draft: &Draft) -> Changes {
        let before = draft.manifest.shards.iter().map(|shard| shard.link_runs.clone());
        Changes(before.map(|before| ShardChanges { before, ..ShardChanges::default() }).collect())
    }

    pub(super) fn forget_batch(&mut self, draft: &mut Draft, batch: u32) -> Result<()> {
        let choose = |live: &LiveRun<'_>, dying: &mut Dying| {
            for device in 0..live.run.devices.len() {
                dying.add(live, device, |placed| placed.record.head.batch == batch)?;
            }
            Ok(())
        };
        for (shard, changes) in self.0.iter_mut().enumerate() {
            let suspect = |entry: &LinkRunEntry| entry.batches.contains_key(&batch);
            changes.bereft = draft.kill_records(shard, suspect, choose)?;
        }
        Ok(())
    }

    /// Adds a run, whose links replace the earlier imported ones of the rising devices `imported`.
    pub(super) fn add_run(
        &mut self,
        draft: &mut Draft,
        shard: usize,
        run: LinkRunEncoder,
        imported: &[&str],
    ) -> Result<()> {
        let suspect =
            |it: &LinkRunEntry| !imported.is_empty() && it.batches.contains_key(&IMPORTED);
        draft.kill_records(shard, suspect, |live, dying| {
            for (_, device) in live.run.find_devices(imported)? {
                dying.add(live, device, |placed| placed.record.head.batch == IMPORTED)?;
            }
            Ok(())
        })?;
        let added = &mut self.0[shard].added;
        added.push(draft.store_run(shard, run)?);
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

    /// Gives `take` the moves that a shard of devices calls for, some at a time. They may repeat.
    pub fn moves(
        &self,
        draft: &mut Draft,
        shard: usize,
        mut take: impl FnMut(&mut Draft, Vec<Move>) -> Result<()>,
    ) -> Result<()> {
        let ShardChanges { before, added, bereft } = &self.0[shard];
        if added.is_empty() && bereft.is_empty() || draft.manifest.segments().next().is_none() {
            return Ok(());
        }
        let files = draft.files();
        let comparison = Comparison {
            before: Runs::open(&files, before)?,
            after: draft.open_links(&files, &draft.manifest.shards[shard].link_runs)?,
            latest: draft.manifest.segments().map(|segment| segment.last).max(),
            shards: draft.manifest.shards.len(),
        };
        let lost = before.iter().filter_map(|entry| {
            Some((entry, Some(&bereft.iter().find(|run| run.0 == entry.file.name)?.1)))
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
                let found = devices.par_chunks(DEVICES_PER_TASK).map(|some| comparison.moves(some));
                for found in found.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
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
