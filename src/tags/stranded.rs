//! Tags that stayed with a device when a later sign-in moved its events to a user.

use roaring::RoaringBitmap;

use crate::format::UserNumber;
use crate::format::snapshot::SnapshotEntry;
use crate::identity::Links;
use crate::{IdKind, Index, Result};

/// Enough to notice one tagged user in a hundred nine times out of ten.
const SAMPLED_USERS: u64 = 256;

impl Index {
    /// A warning, if a sample of a snapshot's users has such a device.
    pub(super) fn stranded_tags(&self, snapshot: &SnapshotEntry) -> Result<Option<String>> {
        if self.manifest().link_runs().next().is_none() {
            return Ok(None);
        }
        let SnapshotEntry { theme, date, .. } = snapshot;
        let device = self.remember(("stranded", theme, date), || self.linked_device(snapshot))?;
        Ok(device.map(|device| {
            format!(
                "the {date} snapshot of {theme:?} has tags of devices, such as {device:?}, that have \
                 since signed in; their users have the events but not the tags, so load, derive or \
                 save it again"
            )
        }))
    }

    fn linked_device(&self, snapshot: &SnapshotEntry) -> Result<Option<String>> {
        let (links, mut wanted) =
            (Links::new(self.files(), &self.manifest().shards), SAMPLED_USERS);
        // A hash chooses the shard, so one that has enough users stands for all.
        for tables in snapshot.tables.chunk_by(|a, b| a.shard == b.shard) {
            let add = |users, entry| Result::Ok(users | self.table(entry)?.users()?);
            let users = tables.iter().try_fold(RoaringBitmap::new(), add)?;
            let taken = wanted.min(users.len());
            let sample = (0..taken).filter_map(|n| users.select((n * users.len() / taken) as u32));
            let ids = self.ids_of(tables[0].shard, sample.map(UserNumber))?;
            let devices = ids.iter().filter(|id| id.kind == IdKind::Device);
            let devices = Vec::from_iter(devices.map(|id| id.text.as_str()));
            let linked = links.histories(&devices)?.iter().position(|it| !it.intervals.is_empty());
            wanted -= taken;
            if linked.is_some() || wanted == 0 {
                return Ok(linked.map(|position| devices[position].to_owned()));
            }
        }
        Ok(None)
    }
}
