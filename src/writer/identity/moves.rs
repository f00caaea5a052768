//! Compares a device's links before and after a write, to see which stored rows change owner.

use serde::{Deserialize, Serialize};

use crate::format::manifest::shard_of;
use crate::identity::Timeline;
use crate::identity::runs::Runs;
use crate::writer::rows::tag;
use crate::{Result, Timestamp};

/// The anonymous rows of a device from `first` to `last`, if it has any, change owner.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(in crate::writer) struct Move {
    /// The shard of the owner so far.
    pub shard: usize,
    /// The owner so far, as [`tag`] spells them.
    pub from: String,
    pub device: String,
    pub first: Timestamp,
    pub last: Timestamp,
    /// The owner from now on.
    pub to: String,
}

impl Move {
    pub fn bytes(&self) -> u64 {
        (size_of::<Move>() + self.from.len() + self.device.len() + self.to.len()) as u64
    }
}

pub(super) struct Comparison {
    pub before: Runs,
    pub after: Runs,
    /// The time of the newest stored row.
    pub latest: Option<Timestamp>,
    pub shards: usize,
}

impl Comparison {
    /// `devices` must rise.
    pub fn moves(&self, devices: &[&str]) -> Result<Vec<Move>> {
        let (before, after) = (self.before.timelines(devices)?, self.after.timelines(devices)?);
        let mut moves = Vec::new();
        for ((device, before), after) in devices.iter().zip(&before).zip(&after) {
            if before.turns != after.turns {
                self.add_moves(device, before, after, &mut moves);
            }
        }
        Ok(moves)
    }

    fn add_moves(&self, device: &str, before: &Timeline, after: &Timeline, moves: &mut Vec<Move>) {
        // A first turn reaches back for ever, so its start is no edge.
        let later_turns = [before, after].into_iter().flat_map(|it| it.turns.iter().skip(1));
        let mut edges: Vec<_> =
            later_turns.map(|it| it.from).chain([Timestamp(i64::MIN)]).collect();
        edges.sort_unstable();
        edges.dedup();
        let lasts = edges[1..].iter().map(|next| next.0 - 1).chain([i64::MAX]).map(Timestamp);
        for (&first, last) in edges.iter().zip(lasts) {
            let (from, to) = (before.owner(device, first), after.owner(device, first));
            if from != to && Some(first) <= self.latest {
                moves.push(Move {
                    shard: shard_of(from.0, from.1, self.shards),
                    from: tag(from.0, from.1).into_owned(),
                    device: device.to_owned(),
                    first,
                    last,
                    to: tag(to.0, to.1).into_owned(),
                });
            }
        }
    }
}
