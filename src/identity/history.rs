//! Works out from a device's records which user owns its anonymous events at each time.

use std::sync::Arc;

use crate::format::links::{IMPORTED, Record};
use crate::{IdKind, Result, Timestamp, sort};

/// A live record of a device, with the id of its user.
pub(crate) struct UserRecord<'a> {
    pub user: Arc<str>,
    pub record: Record<'a>,
}

/// A time during which one user owns the device. It lasts until the next interval starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Interval {
    pub from: Timestamp,
    pub user: Arc<str>,
    /// When the link started. It is earlier than `from` if an imported link resumes after another
    /// link interrupted it.
    pub since: Timestamp,
}

/// The intervals of one device, in order of time. It is cheap to clone.
#[derive(Clone, Default)]
pub(crate) struct DeviceHistory {
    pub intervals: Arc<[Interval]>,
    /// How many records and sign-ins were read to build it.
    pub cost: usize,
}

impl DeviceHistory {
    pub fn new(mut records: Vec<UserRecord<'_>>) -> Result<DeviceHistory> {
        let mut cost = records.len();
        let is_imported = keep_effective(&mut records);
        let intervals = if is_imported {
            of_imported(&records)
        } else {
            let sign_ins = relevant_sign_ins(&records)?;
            cost += sign_ins.len();
            of_sign_ins(sign_ins)
        };
        Ok(DeviceHistory { intervals: intervals.into(), cost })
    }

    /// The interval that holds `time`, or the first if `time` is earlier than all. `None` if the
    /// device has no link.
    pub fn at(&self, time: Timestamp) -> Option<&Interval> {
        self.intervals
            .get(self.intervals.partition_point(|interval| interval.from <= time).saturating_sub(1))
    }

    /// The owner of an anonymous event at `time`: the linked user, or else `device` itself.
    pub fn owner<'a>(&'a self, device: &'a str, time: Timestamp) -> (IdKind, &'a str) {
        self.at(time).map_or((IdKind::Device, device), |interval| (IdKind::User, &interval.user))
    }
}

/// Drops the sign-ins if the device has imported links, and returns whether it has. The remaining
/// records are sorted by start and then user.
pub(super) fn keep_effective(records: &mut Vec<UserRecord<'_>>) -> bool {
    let is_imported = |record: &UserRecord| record.record.head.batch == IMPORTED;
    let any_imported = records.iter().any(is_imported);
    records.retain(|record| is_imported(record) == any_imported);
    sort::by(records, |a, b| (a.record.head.first, &a.user).cmp(&(b.record.head.first, &b.user)));
    any_imported
}

type SignIn<'a> = (Timestamp, &'a Arc<str>);

/// The sign-ins that may start a link. Where no other user's records overlap a user's, only the
/// first sign-in can, so the rest are not decoded.
fn relevant_sign_ins<'a>(mut records: &'a [UserRecord<'_>]) -> Result<Vec<SignIn<'a>>> {
    let mut sign_ins = Vec::new();
    while let Some(first) = records.first() {
        let mut last = first.record.head.last;
        let overlaps = |record: &&UserRecord| {
            let joins = record.record.head.first <= last;
            last = last.max(record.record.head.last);
            joins
        };
        let overlapping;
        (overlapping, records) = records.split_at(records.iter().take_while(overlaps).count());
        if overlapping.iter().all(|record| record.user == first.user) {
            sign_ins.push((first.record.head.first, &first.user));
            continue;
        }
        for record in overlapping {
            record.record.for_each_sign_in(|time| sign_ins.push((time, &record.user)))?;
        }
    }
    Ok(sign_ins)
}

fn of_sign_ins(mut sign_ins: Vec<SignIn<'_>>) -> Vec<Interval> {
    sign_ins.sort_unstable();
    let mut intervals: Vec<Interval> = Vec::new();
    for instant in sign_ins.chunk_by(|a, b| a.0 == b.0) {
        let (from, user) = instant[instant.len() - 1];
        if intervals.last().is_none_or(|interval| interval.user != *user) {
            intervals.push(Interval { from, user: user.clone(), since: from });
        }
    }
    intervals
}

/// The intervals of imported links. A gap between links gets no interval: the previous owner keeps
/// the device.
fn of_imported(links: &[UserRecord<'_>]) -> Vec<Interval> {
    let after = |link: &UserRecord| link.record.head.last.0.checked_add(1).map(Timestamp);
    let starts = links.iter().map(|link| link.record.head.first);
    let mut edges: Vec<Timestamp> = starts.chain(links.iter().filter_map(after)).collect();
    sort::by(&mut edges, Ord::cmp);

    let (mut waiting, mut started) = (links.iter().peekable(), Vec::new());
    let mut intervals: Vec<Interval> = Vec::new();
    for from in edges {
        started.extend(std::iter::from_fn(|| waiting.next_if(|it| it.record.head.first <= from)));
        while started.pop_if(|link| link.record.head.last < from).is_some() {}
        let Some(UserRecord { user, record }) = started.last() else { continue };
        let since = record.head.first;
        if intervals.last().is_none_or(|interval| (&interval.user, interval.since) != (user, since))
        {
            intervals.push(Interval { from, user: user.clone(), since });
        }
    }
    intervals
}
