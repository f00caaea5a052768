//! Decides which rows may share a segment.
//!
//! A *lane* is one shard's rows in one gap between its base segments, or else its late rows, whose
//! times those segments cover. A new index has one lane for each shard.

use super::buffer::Buffer;
use super::rows::{Name, untag};
use crate::format::manifest::{ShardEntry, shard_of};
use crate::{Duration, Timestamp};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Lane {
    pub shard: usize,
    pub late: bool,
}

pub(crate) struct Lanes {
    lanes: Vec<Lane>,
    shards: Vec<ShardLanes>,
}

struct ShardLanes {
    /// The lane of the first gap. Those of the other gaps follow, and then that of late rows.
    first: usize,
    /// The first and last instants of each stretch that is covered, rising.
    covered: Vec<(Timestamp, Timestamp)>,
}

impl Lanes {
    /// Gaps no longer than `min_gap` count as covered.
    pub fn new(entries: &[ShardEntry], min_gap: Duration) -> Lanes {
        let (mut lanes, mut shards) = (Vec::new(), Vec::new());
        for (shard, entry) in entries.iter().enumerate() {
            let bases = entry.bases().into_iter();
            let mut covered: Vec<_> = bases.map(|(_, base)| (base.first, base.last)).collect();
            covered.dedup_by(|next, kept| {
                let joins = next.0.since(kept.1) <= min_gap;
                if joins {
                    kept.1 = next.1;
                }
                joins
            });
            let first = lanes.len();
            lanes.resize(first + covered.len() + 1, Lane { shard, late: false });
            lanes.push(Lane { shard, late: true });
            shards.push(ShardLanes { first, covered });
        }
        Lanes { lanes, shards }
    }

    pub fn len(&self) -> usize {
        self.lanes.len()
    }

    pub fn get(&self, number: u32) -> Lane {
        self.lanes[number as usize]
    }

    /// The number of each row's lane. The buffer must not be empty.
    pub fn of_rows(&self, buffer: &Buffer) -> Vec<u32> {
        if let [shard] = &self.shards[..] {
            return buffer.times.iter().map(|&time| shard.lane_at(time)).collect();
        }
        let users = &buffer.columns[&Name::User];
        let shard = |(kind, id)| shard_of(kind, id, self.shards.len()) as u32;
        let shards: Vec<u32> = users.texts.iter().map(untag).map(shard).collect();
        let lane = |((_, user), &time): ((u32, u32), &Timestamp)| {
            self.shards[shards[user as usize] as usize].lane_at(time)
        };
        users.iter().zip(&buffer.times).map(lane).collect()
    }
}

impl ShardLanes {
    #[inline]
    fn lane_at(&self, time: Timestamp) -> u32 {
        let gap = self.covered.partition_point(|&(_, last)| last < time);
        let late = self.covered.get(gap).is_some_and(|&(first, _)| first <= time);
        (self.first + if late { self.covered.len() + 1 } else { gap }) as u32
    }
}
