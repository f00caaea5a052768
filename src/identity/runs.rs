//! Reads one shard's runs of links as one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use roaring::RoaringBitmap;

use super::timeline::{Claim, Timeline};
use crate::Result;
use crate::format::File;
use crate::format::links::{LinkRun, Placed};
use crate::format::manifest::LinkRunEntry;
use crate::index::files::Files;

/// An open run, with the records that have been deleted from it.
pub(crate) struct OpenRun {
    pub file: Arc<File>,
    pub dead: Arc<RoaringBitmap>,
}

impl OpenRun {
    pub fn open(files: &Files, entry: &LinkRunEntry) -> Result<OpenRun> {
        Ok(OpenRun { file: files.link_file(entry)?, dead: files.dead_records(entry)? })
    }

    pub fn read(&self) -> Result<LiveRun<'_>> {
        Ok(LiveRun { run: LinkRun::open(&self.file)?, dead: &self.dead })
    }
}

pub(crate) struct LiveRun<'a> {
    pub run: LinkRun<'a>,
    dead: &'a RoaringBitmap,
}

impl<'a> LiveRun<'a> {
    pub fn records_of(&self, device: u32) -> Result<impl Iterator<Item = Result<Placed<'a>>>> {
        let is_dead = |placed: &Placed| self.dead.contains(placed.number);
        Ok(self.run.records_of(device)?.filter(move |placed| !placed.as_ref().is_ok_and(is_dead)))
    }

    fn add_claims(&self, device: u32, claims: &mut Vec<Claim<'a>>) -> Result<()> {
        let mut named: Option<(u32, Arc<str>)> = None;
        for placed in self.records_of(device)? {
            let Placed { user: index, record, .. } = placed?;
            let user = match named.take() {
                Some((known, user)) if known == index => user,
                _ => self.run.users.text(index)?.into(),
            };
            named = Some((index, user.clone()));
            claims.push(Claim { user, record });
        }
        Ok(())
    }
}

pub(crate) struct Runs(pub Vec<OpenRun>);

impl Runs {
    pub fn open(files: &Files, entries: &[LinkRunEntry]) -> Result<Runs> {
        entries.iter().map(|entry| OpenRun::open(files, entry)).collect::<Result<_>>().map(Runs)
    }

    /// The timeline of each of `devices`, which must rise.
    pub fn timelines(&self, devices: &[&str]) -> Result<Vec<Timeline>> {
        let mut timelines = vec![Timeline::default(); devices.len()];
        self.visit_some(devices, |place, claims| {
            timelines[place] = Timeline::new(claims)?;
            Ok(())
        })?;
        Ok(timelines)
    }

    /// Visits those of the rising `devices` that have records: each one's place, and its claims.
    pub(super) fn visit_some(
        &self,
        devices: &[&str],
        mut visit: impl FnMut(usize, Vec<Claim<'_>>) -> Result<()>,
    ) -> Result<()> {
        let (runs, mut found) = (self.read()?, Vec::new());
        for live in &runs {
            let indexes = live.run.find_devices(devices)?.into_iter();
            found.extend(indexes.map(|(place, index)| (place, live, index)));
        }
        found.sort_by_key(|&(place, ..)| place);
        for of_device in found.chunk_by(|a, b| a.0 == b.0) {
            let mut claims = Vec::new();
            for &(_, live, index) in of_device {
                live.add_claims(index, &mut claims)?;
            }
            visit(of_device[0].0, claims)?;
        }
        Ok(())
    }

    /// Visits every device that has claims, in bytewise order.
    pub fn visit_all(
        &self,
        mut visit: impl FnMut(&str, Vec<Claim<'_>>) -> Result<()>,
    ) -> Result<()> {
        let runs = self.read()?;
        let devices = runs.iter().map(|live| live.run.devices);
        let mut cursors: Vec<_> = devices.map(|all| all.entries(0..all.len())).collect();
        let mut next_of = |run: usize| -> Result<_> {
            let head = cursors[run].next_text()?;
            Ok(head.map(|(index, device)| Reverse((device.to_owned(), run, index))))
        };

        let (mut heads, mut claims) = (BinaryHeap::new(), Vec::new());
        for run in 0..runs.len() {
            heads.extend(next_of(run)?);
        }
        while let Some(Reverse((device, run, index))) = heads.pop() {
            runs[run].add_claims(index, &mut claims)?;
            heads.extend(next_of(run)?);
            if !claims.is_empty() && heads.peek().is_none_or(|next| next.0.0 != device) {
                visit(&device, std::mem::take(&mut claims))?;
            }
        }
        Ok(())
    }

    /// The devices that have had a record of `user`, rising.
    pub(super) fn devices_of(&self, user: &str) -> Result<Vec<String>> {
        let mut devices = Vec::new();
        for LiveRun { run, .. } in self.read()? {
            let Some(user) = run.find_user(user)? else { continue };
            for device in run.devices_of(user)? {
                devices.push(run.devices.text(device)?);
            }
        }
        devices.sort_unstable();
        devices.dedup();
        Ok(devices)
    }

    fn read(&self) -> Result<Vec<LiveRun<'_>>> {
        self.0.iter().map(OpenRun::read).collect()
    }
}
