//! Tags that stayed with a device when a later sign-in moved its events to a user.

use crate::format::UserNumber;
use crate::format::snapshot::SnapshotEntry;
use crate::identity::Links;
use crate::{IdKind, Index, Result};

/// Enough to notice one tagged user in a hundred nine times out of ten.
const SAMPLED_USERS: u64 = 256;

impl Index {
    /// A warning, if such a device has the tag in a sample of a snapshot's users.
    pub(super) fn stranded_tag(
        &self,
        snapshot: &SnapshotEntry,
        tag: &str,
    ) -> Result<Option<String>> {
        if self.manifest().link_runs().next().is_none() {
            return Ok(None);
        }
        let SnapshotEntry { theme, date, .. } = snapshot;
        let device =
            self.remember(("stranded", tag, date), || self.linked_device(snapshot, tag))?;
        Ok(device.map(|device| {
            format!(
                "devices with the tag {tag:?}, such as {device:?}, have signed in since the {date} \
                 snapshot of {theme:?} was made; their users have the events but not the tag, so \
                 load, derive or save it again"
            )
        }))
    }

    fn linked_device(&self, snapshot: &SnapshotEntry, tag: &str) -> Result<Option<String>> {
        let (links, mut wanted) =
            (Links::new(self.files(), &self.manifest().shards), SAMPLED_USERS);
        // A hash chooses the shard, so one that has enough users stands for all.
        for entry in (0..self.shards()).filter_map(|shard| snapshot.table_for(shard, tag)) {
            let table = self.table(entry)?;
            let Some(column) = table.column(tag)? else { continue };
            let users = table.users()?;
            let (taken, mut sample) = (wanted.min(users.len()), Vec::new());
            for user in (0..taken).filter_map(|n| users.select((n * users.len() / taken) as u32)) {
                sample.extend(column.indexes(&[user])?[0].map(|_| UserNumber(user)));
            }
            let ids = self.ids_of(entry.shard, sample)?;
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
