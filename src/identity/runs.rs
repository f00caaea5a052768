//! Reads all the link runs of one shard together, as a k-way merge.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use roaring::RoaringBitmap;

use super::history::{DeviceHistory, UserRecord};
use crate::format::File;
use crate::format::links::{LinkRun, NumberedRecord};
use crate::format::manifest::LinkRunEntry;
use crate::index::files::Files;
use crate::{Result, sort};

/// An open run, with the records that have been deleted from it.
pub(crate) struct OpenLinkRun {
    pub file: Arc<File>,
    pub dead: Arc<RoaringBitmap>,
}

impl OpenLinkRun {
    pub fn open(files: &Files, entry: &LinkRunEntry) -> Result<OpenLinkRun> {
        Ok(OpenLinkRun { file: files.link_file(entry)?, dead: files.dead_records(entry)? })
    }

    pub fn read(&self) -> Result<LiveLinkRun<'_>> {
        Ok(LiveLinkRun { run: LinkRun::open(&self.file)?, dead: &self.dead })
    }
}

pub(crate) struct LiveLinkRun<'a> {
    pub run: LinkRun<'a>,
    dead: &'a RoaringBitmap,
}

impl<'a> LiveLinkRun<'a> {
    pub fn records_of(
        &self,
        device: u32,
    ) -> Result<impl Iterator<Item = Result<NumberedRecord<'a>>>> {
        let is_dead = |numbered: &NumberedRecord| self.dead.contains(numbered.number);
        Ok(self
            .run
            .records_of(device)?
            .filter(move |numbered| !numbered.as_ref().is_ok_and(is_dead)))
    }

    fn add_records(&self, device: u32, records: &mut Vec<UserRecord<'a>>) -> Result<()> {
        let mut named: Option<(u32, Arc<str>)> = None;
        for numbered in self.records_of(device)? {
            let NumberedRecord { user: index, record, .. } = numbered?;
            let user = match named.take() {
                Some((known, user)) if known == index => user,
                _ => self.run.users.text(index)?.into(),
            };
            named = Some((index, user.clone()));
            records.push(UserRecord { user, record });
        }
        Ok(())
    }
}

pub(crate) struct LinkRuns(pub Vec<OpenLinkRun>);

impl LinkRuns {
    pub fn open(files: &Files, entries: &[LinkRunEntry]) -> Result<LinkRuns> {
        entries
            .iter()
            .map(|entry| OpenLinkRun::open(files, entry))
            .collect::<Result<_>>()
            .map(LinkRuns)
    }

    /// The history of each of `devices`, which must rise.
    pub fn histories(&self, devices: &[&str]) -> Result<Vec<DeviceHistory>> {
        let mut histories = vec![DeviceHistory::default(); devices.len()];
        self.visit_some(devices, |place, records| {
            histories[place] = DeviceHistory::new(records)?;
            Ok(())
        })?;
        Ok(histories)
    }

    /// For each of `devices` that has records, gives `visit` its position and the records.
    /// `devices` must rise.
    pub(super) fn visit_some(
        &self,
        devices: &[&str],
        mut visit: impl FnMut(usize, Vec<UserRecord<'_>>) -> Result<()>,
    ) -> Result<()> {
        let (runs, mut found) = (self.read()?, Vec::new());
        for live in &runs {
            let indexes = live.run.find_devices(devices)?.into_iter();
            found.extend(indexes.map(|(place, index)| (place, live, index)));
        }
        sort::by_key(&mut found, |&(place, ..)| place);
        for of_device in found.chunk_by(|a, b| a.0 == b.0) {
            let mut records = Vec::new();
            for &(_, live, index) in of_device {
                live.add_records(index, &mut records)?;
            }
            visit(of_device[0].0, records)?;
        }
        Ok(())
    }

    /// Visits every device that has records, in bytewise order.
    pub fn visit_all(
        &self,
        mut visit: impl FnMut(&str, Vec<UserRecord<'_>>) -> Result<()>,
    ) -> Result<()> {
        let runs = self.read()?;
        let devices = runs.iter().map(|live| live.run.devices);
        let mut cursors: Vec<_> = devices.map(|all| all.entries(0..all.len())).collect();
        let mut next_of = |run: usize| -> Result<_> {
            let head = cursors[run].next_text()?;
            Ok(head.map(|(index, device)| Reverse((device.to_owned(), run, index))))
        };

        let (mut heads, mut records) = (BinaryHeap::new(), Vec::new());
        for run in 0..runs.len() {
            heads.extend(next_of(run)?);
        }
        while let Some(Reverse((device, run, index))) = heads.pop() {
            runs[run].add_records(index, &mut records)?;
            heads.extend(next_of(run)?);
            if !records.is_empty() && heads.peek().is_none_or(|next| next.0.0 != device) {
                visit(&device, std::mem::take(&mut records))?;
            }
        }
        Ok(())
    }

    /// The devices that have had a record of `user`, rising.
    pub(super) fn devices_of(&self, user: &str) -> Result<Vec<String>> {
        let mut devices = Vec::new();
        for LiveLinkRun { run, .. } in self.read()? {
            let Some(user) = run.find_user(user)? else { continue };
            for device in run.devices_of(user)? {
                devices.push(run.devices.text(device)?);
            }
        }
        sort::by(&mut devices, Ord::cmp);
        devices.dedup();
        Ok(devices)
    }

    fn read(&self) -> Result<Vec<LiveLinkRun<'_>>> {
        self.0.iter().map(OpenLinkRun::read).collect()
    }
}
