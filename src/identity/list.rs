//! Lists an index's links.

use super::history::{DeviceHistory, UserRecord, keep_effective};
use super::runs::LinkRuns;
use crate::format::manifest::shard_of;
use crate::limits::MAX_VALUE_BYTES;
use crate::{Error, IdKind, Index, Result, Timestamp, sort};

/// A user's time on a device: `start <= t < end`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    /// The device's id.
    pub device: String,
    /// The first instant.
    pub start: Timestamp,
    /// The user's id.
    pub user: String,
    /// The first instant that it does not cover. `None` if the link is still open.
    pub end: Option<Timestamp>,
}

impl Link {
    pub(crate) fn check(&self) -> Result<()> {
        let Link { device, user, .. } = self;
        if ![device, user].iter().all(|id| (1..=MAX_VALUE_BYTES).contains(&id.len())) {
            let limit = format!("1 to {MAX_VALUE_BYTES} bytes");
            return Err(Error::Input(format!("a link needs a user and a device of {limit} each")));
        }
        if self.end.is_some_and(|end| end <= self.start) {
            return Err(Error::Input(format!(
                "the link of user {user:?} to device {device:?} must end after it starts"
            )));
        }
        Ok(())
    }
}

/// Which links to list. By default, all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LinkFilter {
    /// Only this user's.
    pub user: Option<String>,
    /// Only this device's.
    pub device: Option<String>,
    /// Only those that cover this instant.
    pub at: Option<Timestamp>,
}

impl LinkFilter {
    fn admits(&self, link: &Link) -> bool {
        let covers = |at| link.start <= at && link.end.is_none_or(|end| at < end);
        self.user.as_ref().is_none_or(|user| *user == link.user) && self.at.is_none_or(covers)
    }
}

impl Index {
    /// Passes links to `sink`, in order of the device's shard, then of device, start and user.
    ///
    /// Imported links come as they were given, and may overlap. With a user or a device it reads
    /// only the records of the devices concerned.
    pub fn links(
        &self,
        filter: &LinkFilter,
        mut sink: impl FnMut(Link) -> Result<()>,
    ) -> Result<()> {
        let mut visit = |device: &str, records: Vec<UserRecord<'_>>| {
            let links = links_of(device, records)?.into_iter();
            links.filter(|link| filter.admits(link)).try_for_each(&mut sink)
        };
        let shards = &self.manifest().shards;
        let home = filter.device.as_ref().map(|id| shard_of(IdKind::Device, id, shards.len()));
        for shard in home.map_or(&shards[..], |home| &shards[home..=home]) {
            let runs = LinkRuns::open(self.files(), &shard.link_runs)?;
            let devices = match (&filter.device, &filter.user) {
                (Some(device), _) => vec![device.clone()],
                (None, Some(user)) => runs.devices_of(user)?,
                (None, None) => {
                    runs.visit_all(&mut visit)?;
                    continue;
                }
            };
            let devices: Vec<&str> = devices.iter().map(String::as_str).collect();
            runs.visit_some(&devices, |place, records| visit(devices[place], records))?;
        }
        Ok(())
    }

    /// The devices that have a link to `user`, in bytewise order.
    pub(crate) fn devices_of(&self, user: &str) -> Result<Vec<String>> {
        let mut devices = Vec::new();
        self.links(&LinkFilter { user: Some(user.to_owned()), ..LinkFilter::default() }, |link| {
            devices.push(link.device);
            Ok(())
        })?;
        sort::by(&mut devices, Ord::cmp);
        devices.dedup();
        Ok(devices)
    }
}

fn links_of(device: &str, mut records: Vec<UserRecord<'_>>) -> Result<Vec<Link>> {
    let link =
        |user: &str, start, end| Link { device: device.to_owned(), start, user: user.into(), end };
    if keep_effective(&mut records) {
        let given = |UserRecord { user, record }: &UserRecord| {
            link(user, record.head.first, record.head.last.0.checked_add(1).map(Timestamp))
        };
        let mut links: Vec<Link> = records.iter().map(given).collect();
        sort::by(&mut links, Ord::cmp);
        links.dedup();
        return Ok(links);
    }
    let intervals = DeviceHistory::new(records)?.intervals;
    let ends = intervals.iter().skip(1).map(|next| Some(next.from)).chain([None]);
    Ok(intervals
        .iter()
        .zip(ends)
        .map(|(interval, end)| link(&interval.user, interval.from, end))
        .collect())
}
