//! Checks the runs of links, and that every anonymous row lies with the owner that they give it.

use std::collections::BTreeMap;

use super::Links;
use super::runs::OpenRun;
use crate::format::links::{IMPORTED, Placed};
use crate::format::manifest::{LinkRunEntry, SegmentEntry, shard_of};
use crate::format::{ColumnName, Dictionary, FileKind};
use crate::index::files::Files;
use crate::index::live::{Owners, chunks};
use crate::index::verify::require;
use crate::{IdKind, Index, Result};

impl Index {
    pub(crate) fn verify_identity(&self) -> Result<()> {
        let shards = &self.manifest().shards;
        for (number, shard) in shards.iter().enumerate() {
            for entry in &shard.link_runs {
                self.verify_run(&self.files().unopened(), number, entry)?;
            }
        }
        // A lone segment has no links to be held to.
        for (number, shard) in shards.iter().enumerate().filter(|_| self.generation() > 0) {
            for entry in &shard.segments {
                self.verify_owners(&self.files().unopened(), number, entry)?;
            }
        }
        Ok(())
    }

    fn verify_run(&self, files: &Files, shard: usize, entry: &LinkRunEntry) -> Result<()> {
        let (open, manifest) = (OpenRun::open(files, entry)?, self.manifest());
        let (file, run) = (&*open.file, open.read()?.run);
        file.verify_blocks()?;
        if let Some(tombstones) = &entry.tombstones {
            files.open(tombstones, FileKind::Tombstones)?.verify_blocks()?;
        }
        let at_home = |id: &str| shard_of(IdKind::Device, id, manifest.shards.len()) == shard;
        require(file, rises(run.devices, at_home)?, "devices rise, and belong to the shard")?;
        require(file, rises(run.users, |_| true)?, "users rise")?;

        let (mut batches, mut pairs, mut next) = (BTreeMap::new(), Vec::new(), 0);
        for device in 0..run.devices.len() {
            for placed in run.records_of(device)? {
                let Placed { number, user, record } = placed?;
                require(file, number == next, "every record has a device")?;
                next += 1;
                record.for_each_sign_in(|_| {})?;
                pairs.push((user, device));
                if !open.dead.contains(number) {
                    *batches.entry(record.head.batch).or_default() += 1;
                }
            }
        }
        pairs.sort_unstable();
        pairs.dedup();
        let mut listed = Vec::new();
        for user in 0..run.users.len() {
            listed.extend(run.devices_of(user)?.into_iter().map(|device| (user, device)));
        }
        require(file, listed == pairs, "the device lists match the records")?;

        let known = |&number: &u32| {
            number == IMPORTED
                || manifest.batches.binary_search_by_key(&number, |b| b.number).is_ok()
        };
        let counted = batches == entry.batches && batches.keys().all(known);
        require(file, counted, "the manifest counts the live records of each batch")
    }

    fn verify_owners(&self, files: &Files, shard: usize, entry: &SegmentEntry) -> Result<()> {
        let live = files.live(entry)?;
        let (segment, file) = (&*live.segment, &live.segment.file);
        let Some(anonymous) = segment.column(ColumnName::Anonymous)? else { return Ok(()) };
        let mut rows = live.rows();
        if let Some(present) = anonymous.present()? {
            rows &= present.to_owned()?;
        }
        let rule = "every anonymous row has a device";
        let Some(column) = segment.column(ColumnName::Device)? else {
            return require(file, false, rule);
        };
        let (values, links) = (column.values()?, Links::new(files, &self.manifest().shards));

        for (chunk, users) in chunks(&segment.user_rows()?) {
            let mut keyed = Vec::new();
            segment.for_each_key_in(&column, &values, &rows, chunk.clone(), |row, key| {
                keyed.push((row, key));
            })?;
            require(file, keyed.len() as u64 == rows.range_cardinality(chunk.clone()), rule)?;
            let stays = || keyed.chunk_by(|a, b| a.1 == b.1);
            let devices = stays().map(|stay| column.keys.text(stay[0].1));
            let devices = devices.collect::<Result<Vec<_>>>()?;
            let devices: Vec<&str> = devices.iter().map(String::as_str).collect();
            let (times, mut owners) = (segment.times_of(chunk.clone())?, Owners(users));
            let mut named = None;
            for ((stay, device), timeline) in stays().zip(&devices).zip(links.timelines(&devices)?)
            {
                for &(row, _) in stay {
                    let number = owners.of(row);
                    let owner = match named.take() {
                        Some((known, id)) if known == number => id,
                        _ => self.user_id(shard, number)?,
                    };
                    let due = timeline.owner(device, times[(row - chunk.start) as usize]);
                    let rule = "an anonymous row lies with the user whom its device's links give";
                    require(file, due == (owner.kind, &owner.text), rule)?;
                    named = Some((number, owner));
                }
            }
        }
        Ok(())
    }
}

fn rises(ids: Dictionary<'_>, is_allowed: impl Fn(&str) -> bool) -> Result<bool> {
    let (mut entries, mut previous) = (ids.entries(0..ids.len()), String::new());
    while let Some((_, id)) = entries.next_text()? {
        if *id <= *previous || !is_allowed(id) {
            return Ok(false);
        }
        id.clone_into(&mut previous);
    }
    Ok(true)
}
