//! Who used which device, and when.
//!
//! An index stores no link that sign-ins imply, since a late or replaced batch may cut any of them
//! in two. It stores the sign-ins, in `runs`, and works a device's `timeline` out from them.

mod list;
pub(crate) mod runs;
mod timeline;
mod verify;

use rayon::prelude::*;

pub use list::{Link, LinkFilter};
pub(crate) use timeline::{Timeline, Turn};

use crate::format::manifest::{ShardEntry, shard_of};
use crate::index::files::Files;
use crate::{IdKind, Result};
use runs::Runs;

/// Devices looked up by one thread at a time.
const DEVICES_PER_TASK: usize = 1024;

/// The links of every shard. Files are opened when a device needs them.
pub(crate) struct Links<'a> {
    files: &'a Files,
    shards: &'a [ShardEntry],
}

impl<'a> Links<'a> {
    pub fn new(files: &'a Files, shards: &'a [ShardEntry]) -> Links<'a> {
        Links { files, shards }
    }

    /// The timeline of each of `devices`, which may come in any order and repeat.
    pub fn timelines(&self, devices: &[&str]) -> Result<Vec<Timeline>> {
        self.timelines_in(devices, |shard| Runs::open(self.files, &self.shards[shard].link_runs))
    }

    /// As [`Links::timelines`], with each shard's runs as `open` gives them.
    pub fn timelines_in(
        &self,
        devices: &[&str],
        open: impl Fn(usize) -> Result<Runs>,
    ) -> Result<Vec<Timeline>> {
        let key = |&device| (shard_of(IdKind::Device, device, self.shards.len()), device);
        let mut sorted: Vec<_> = devices.iter().map(key).zip(0..).collect();
        sorted.par_sort_unstable();

        let mut timelines = vec![Timeline::default(); devices.len()];
        for of_shard in sorted.chunk_by(|a, b| a.0.0 == b.0.0) {
            let runs = open(of_shard[0].0.0)?;
            let repeats = || of_shard.chunk_by(|a, b| a.0 == b.0);
            let distinct: Vec<&str> = repeats().map(|alike| alike[0].0.1).collect();
            let found = distinct.par_chunks(DEVICES_PER_TASK).map(|some| runs.timelines(some));
            let found = found.collect::<Result<Vec<_>>>()?;
            for (alike, timeline) in repeats().zip(found.into_iter().flatten()) {
                alike.iter().for_each(|&(_, place)| timelines[place] = timeline.clone());
            }
        }
        Ok(timelines)
    }
}
