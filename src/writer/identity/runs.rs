//! Stores runs of links, deletes from them, and keeps a shard's few.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use roaring::RoaringBitmap;

use super::allowance;
use crate::Result;
use crate::format::links::{LinkRunEncoder, Placed};
use crate::format::manifest::{LinkRunEntry, ShardEntry, shard_of};
use crate::format::{FileKind, IdKind};
use crate::identity::runs::{LiveRun, OpenRun, Runs};
use crate::index::files::Files;
use crate::writer::draft::Draft;

/// Records that are to die, from one run.
#[derive(Default)]
pub(super) struct Dying {
    pub devices: RoaringBitmap,
    records: RoaringBitmap,
    batches: BTreeMap<u32, u32>,
}

impl Dying {
    /// Adds those live records of a device that are `meant`, and says whether there were any.
    pub fn add(
        &mut self,
        live: &LiveRun<'_>,
        device: u32,
        meant: impl Fn(&Placed<'_>) -> bool,
    ) -> Result<bool> {
        let mut any = false;
        for placed in live.records_of(device)? {
            let placed = placed?;
            if meant(&placed) && self.records.insert(placed.number) {
                *self.batches.entry(placed.record.head.batch).or_default() += 1;
                self.devices.insert(device);
                any = true;
            }
        }
        Ok(any)
    }
}

impl Draft {
    /// Opens runs as they stand in the draft, with the tombstones that it has yet to write.
    pub(super) fn open_links(&self, files: &Files, entries: &[LinkRunEntry]) -> Result<Runs> {
        let open = |entry: &LinkRunEntry| match self.tombstones.get(&entry.file.name) {
            Some(dead) => Ok(OpenRun { file: files.link_file(entry)?, dead: dead.clone() }),
            None => OpenRun::open(files, entry),
        };
        entries.iter().map(open).collect::<Result<_>>().map(Runs)
    }

    /// Kills the records that `choose` adds, from each of a shard's runs that is `suspect`. Returns
    /// the devices that lost some, by the name of their run.
    pub(super) fn kill_records(
        &mut self,
        shard: usize,
        suspect: impl Fn(&LinkRunEntry) -> bool,
        mut choose: impl FnMut(&LiveRun<'_>, &mut Dying) -> Result<()>,
    ) -> Result<Vec<(String, RoaringBitmap)>> {
        let (mut entries, mut bereft) = (self.manifest.shards[shard].link_runs.clone(), Vec::new());
        for entry in entries.iter_mut().filter(|entry| suspect(entry)) {
            self.check_cancel()?;
            let open = self.open_links(&self.files(), std::slice::from_ref(entry))?.0.remove(0);
            let mut dying = Dying::default();
            choose(&open.read()?, &mut dying)?;
            if !dying.records.is_empty() {
                crate::writer::loss::subtract(&mut entry.batches, &dying.batches);
                let name = entry.file.name.clone();
                self.tombstones.insert(name.clone(), Arc::new(dying.records | &*open.dead));
                bereft.push((name, dying.devices));
            }
        }
        entries.retain(|entry| !entry.batches.is_empty());
        self.manifest.shards[shard].link_runs = entries;
        Ok(bereft)
    }

    /// Kills every record of these users, and returns those who had any.
    ///
    /// No row has to move: one that a user's link decided was theirs, and dies with them.
    pub(in crate::writer) fn unlink_users<'a>(
        &mut self,
        ids: &'a [String],
    ) -> Result<BTreeSet<&'a str>> {
        let mut linked = BTreeSet::new();
        let mut choose = |live: &LiveRun<'_>, dying: &mut Dying| {
            for id in ids {
                let Some(user) = live.run.find_user(id)? else { continue };
                for device in live.run.devices_of(user)? {
                    if dying.add(live, device, |placed| placed.user == user)? {
                        linked.insert(id.as_str());
                    }
                }
            }
            Ok(())
        };
        for shard in 0..self.manifest.shards.len() {
            self.kill_records(shard, |_| true, &mut choose)?;
        }
        Ok(linked)
    }

    pub(super) fn store_run(&mut self, shard: usize, run: LinkRunEncoder) -> Result<LinkRunEntry> {
        let (batches, cost) = (run.batches().clone(), run.cost());
        let file = self.add_file(shard, FileKind::Links, |out| run.finish().finish(out))?;
        Ok(LinkRunEntry { file, records: batches.values().sum(), tombstones: None, batches, cost })
    }

    pub(in crate::writer) fn merge_new_links(&mut self, shard: usize) -> Result<()> {
        let mut runs = std::mem::take(&mut self.manifest.shards[shard].link_runs);
        self.merge_newest(&mut runs)?;
        self.manifest.shards[shard].link_runs = runs;
        Ok(())
    }

    /// Merges the newest of one shard's runs while they are at least half the size of the one
    /// before, so that a record is rewritten a logarithmic number of times.
    pub(super) fn merge_newest(&mut self, runs: &mut Vec<LinkRunEntry>) -> Result<()> {
        let (mut start, mut newer) = (runs.len(), 0u64);
        while let Some(older) = start.checked_sub(1)
            && (start == runs.len()
                || runs[older].cost / 2 < newer && self.can_merge(&runs[older..]))
        {
            (start, newer) = (older, newer.saturating_add(runs[older].cost));
        }
        if runs.len() - start > 1 {
            let merged = self.rewrite_runs(&runs.split_off(start))?;
            runs.extend(merged.into_iter().map(|(_, entry)| entry));
        }
        Ok(())
    }

    /// Rewrites the runs of `old` shards into the draft's, without their dead records.
    pub(in crate::writer) fn compact_links(&mut self, old: &[ShardEntry]) -> Result<()> {
        if old.len() != self.manifest.shards.len() {
            let all: Vec<_> = old.iter().flat_map(|shard| &shard.link_runs).cloned().collect();
            return self.compact_runs(&all, None);
        }
        (0..).zip(old).try_for_each(|(shard, old)| self.compact_runs(&old.link_runs, Some(shard)))
    }

    /// `home` is the shard that the runs can stay in, if they need no other change.
    pub(in crate::writer) fn compact_runs(
        &mut self,
        mut runs: &[LinkRunEntry],
        home: Option<usize>,
    ) -> Result<()> {
        while !runs.is_empty() {
            let more = (2..=runs.len()).take_while(|&len| self.can_merge(&runs[..len])).count();
            let group;
            (group, runs) = runs.split_at(1 + more);
            let rewritten = match (group, home) {
                ([run], Some(home)) if run.tombstones.is_none() => vec![(home, run.clone())],
                _ => self.rewrite_runs(group)?,
            };
            for (shard, run) in rewritten {
                self.manifest.shards[shard].link_runs.push(run);
            }
        }
        Ok(())
    }

    fn can_merge(&self, runs: &[LinkRunEntry]) -> bool {
        let cost = runs.iter().fold(0, |sum: u64, run| sum.saturating_add(run.cost));
        let records: u64 = runs.iter().map(|run| u64::from(run.records)).sum();
        cost <= allowance(self) / 4 * 3 && u32::try_from(records).is_ok()
    }

    /// Stores the live records of `runs` as one run for each shard that has some.
    fn rewrite_runs(&mut self, runs: &[LinkRunEntry]) -> Result<Vec<(usize, LinkRunEntry)>> {
        let mut encoders: BTreeMap<usize, LinkRunEncoder> = BTreeMap::new();
        self.open_links(&self.files(), runs)?.visit_all(|device, mut claims| {
            self.check_cancel()?;
            let shard = shard_of(IdKind::Device, device, self.manifest.shards.len());
            let run = encoders.entry(shard).or_default();
            run.push_device(device);
            claims.sort_by(|a, b| a.user.cmp(&b.user));
            claims.iter().try_for_each(|claim| run.push_copy(&claim.user, &claim.record))
        })?;
        encoders.into_iter().map(|(shard, run)| Ok((shard, self.store_run(shard, run)?))).collect()
    }
}
