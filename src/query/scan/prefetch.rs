//! Tells remote segments what a scan is about to do, so that they fetch it in few requests.

use std::ops::Range;

use super::{Plan, Scan, Shard};
use crate::format::File;
use crate::index::Readers;
use crate::{Index, Result};

impl Plan {
    /// [`Index::open_ahead`], for the segments that it reads in some shards.
    pub fn open_ahead(&self, index: &Index, shards: Range<usize>) -> Result<Readers> {
        let entries = index.manifest().shards[shards].iter().flat_map(|shard| &shard.segments);
        let wanted = entries.filter(|entry| self.history().meets(entry.first, entry.last));
        index.open_ahead(wanted, self.conditions.len().max(self.keys.len()))
    }
}

impl Scan<'_> {
    pub fn is_remote(&self) -> bool {
        self.shard.index.is_remote()
    }

    /// Says that these scans will run together.
    pub fn announce(scans: &[Scan<'_>]) {
        if scans.first().is_some_and(Scan::is_remote) {
            let segments = scans.iter().map(|scan| scan.shard).flat_map(Shard::segments);
            let files = Vec::from_iter(segments.map(|segment| &segment.file));
            let visits = scans.iter().map(Scan::visits).fold(0, u64::saturating_add);
            File::expect_scan(files.into_iter(), visits / scans.len() as u64);
        }
    }

    /// At how many places it reads a section, or no end of them if it reads on from each to the next.
    fn visits(&self) -> u64 {
        match self.few_admitted().is_some() || self.candidates.is_some() {
            true => self.user_ranges().len() as u64,
            false => u64::MAX,
        }
    }
}
