//! Works out whose a device's anonymous events are, from its records.

use std::sync::Arc;

use crate::format::links::{IMPORTED, Record};
use crate::{IdKind, Result, Timestamp};

/// A live record of a device.
pub(crate) struct Claim<'a> {
    pub user: Arc<str>,
    pub record: Record<'a>,
}

/// A stretch of time in which one link decides. It lasts until the next turn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Turn {
    pub from: Timestamp,
    pub user: Arc<str>,
    /// When the link started: before `from`, if an imported link outlasts one that interrupted it.
    pub since: Timestamp,
}

/// The turns of one device, in order of time. It is cheap to clone.
#[derive(Clone, Default)]
pub(crate) struct Timeline {
    pub turns: Arc<[Turn]>,
    /// The records and sign-ins that it took to work out.
    pub effort: usize,
}

impl Timeline {
    pub fn new(mut claims: Vec<Claim<'_>>) -> Result<Timeline> {
        let mut effort = claims.len();
        let is_imported = keep_deciding(&mut claims);
        let turns = if is_imported {
            of_imported(&claims)
        } else {
            let sign_ins = telling_sign_ins(&claims)?;
            effort += sign_ins.len();
            of_sign_ins(sign_ins)
        };
        Ok(Timeline { turns: turns.into(), effort })
    }

    /// The turn that an event at `time` falls to, unless the device has no link.
    pub fn at(&self, time: Timestamp) -> Option<&Turn> {
        self.turns.get(self.turns.partition_point(|turn| turn.from <= time).saturating_sub(1))
    }

    /// Whose an anonymous event at `time` is, if this is the timeline of `device`.
    pub fn owner<'a>(&'a self, device: &'a str, time: Timestamp) -> (IdKind, &'a str) {
        self.at(time).map_or((IdKind::Device, device), |turn| (IdKind::User, &turn.user))
    }
}

/// Leaves the claims that count, by start and then user, and says whether they are imported.
pub(super) fn keep_deciding(claims: &mut Vec<Claim<'_>>) -> bool {
    let is_imported = |claim: &Claim| claim.record.head.batch == IMPORTED;
    let any_imported = claims.iter().any(is_imported);
    claims.retain(|claim| is_imported(claim) == any_imported);
    claims.sort_by(|a, b| (a.record.head.first, &a.user).cmp(&(b.record.head.first, &b.user)));
    any_imported
}

type SignIn<'a> = (Timestamp, &'a Arc<str>);

/// The sign-ins that may start a link. While a user has the device alone, only their first may.
fn telling_sign_ins<'a>(mut claims: &'a [Claim<'_>]) -> Result<Vec<SignIn<'a>>> {
    let mut sign_ins = Vec::new();
    while let Some(first) = claims.first() {
        let mut last = first.record.head.last;
        let overlaps = |claim: &&Claim| {
            let joins = claim.record.head.first <= last;
            last = last.max(claim.record.head.last);
            joins
        };
        let overlapping;
        (overlapping, claims) = claims.split_at(claims.iter().take_while(overlaps).count());
        if overlapping.iter().all(|claim| claim.user == first.user) {
            sign_ins.push((first.record.head.first, &first.user));
            continue;
        }
        for claim in overlapping {
            claim.record.for_each_sign_in(|time| sign_ins.push((time, &claim.user)))?;
        }
    }
    Ok(sign_ins)
}

fn of_sign_ins(mut sign_ins: Vec<SignIn<'_>>) -> Vec<Turn> {
    sign_ins.sort_unstable();
    let mut turns: Vec<Turn> = Vec::new();
    for instant in sign_ins.chunk_by(|a, b| a.0 == b.0) {
        let (from, user) = instant[instant.len() - 1];
        if turns.last().is_none_or(|turn| turn.user != *user) {
            turns.push(Turn { from, user: user.clone(), since: from });
        }
    }
    turns
}

/// A time that no link covers needs no turn, since it goes to whichever link decided last.
fn of_imported(links: &[Claim<'_>]) -> Vec<Turn> {
    let after = |link: &Claim| link.record.head.last.0.checked_add(1).map(Timestamp);
    let starts = links.iter().map(|link| link.record.head.first);
    let mut edges: Vec<Timestamp> = starts.chain(links.iter().filter_map(after)).collect();
    edges.sort_unstable();

    let (mut waiting, mut started) = (links.iter().peekable(), Vec::new());
    let mut turns: Vec<Turn> = Vec::new();
    for from in edges {
        started.extend(std::iter::from_fn(|| waiting.next_if(|it| it.record.head.first <= from)));
        while started.pop_if(|link| link.record.head.last < from).is_some() {}
        let Some(Claim { user, record }) = started.last() else { continue };
        let since = record.head.first;
        if turns.last().is_none_or(|turn| (&turn.user, turn.since) != (user, since)) {
            turns.push(Turn { from, user: user.clone(), since });
        }
    }
    turns
}
