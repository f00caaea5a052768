//! The manifest that one segment file implies.

use std::collections::BTreeMap;

use crate::Result;
use crate::format::manifest::{
    self, BatchEntry, FileEntry, IdRunEntry, Manifest, SegmentEntry, ShardEntry,
};
use crate::format::{IdRun, RankedBitmap, Segment};

pub(super) fn manifest_of(segment: &Segment) -> Result<Manifest> {
    let summary = segment.file.summary();
    let name = segment.file.name().to_owned();
    let file = FileEntry { name, len: summary.len, checksum: summary.checksum };

    let (column, numbers) = segment.batch_column()?;
    let mut batches = BTreeMap::new();
    for (key, number) in (0..).zip(numbers) {
        batches.insert(number, column.count(key..key + 1)? as u32);
    }
    let batch = |(&number, &events): (&u32, &u32)| BatchEntry {
        number,
        name: None,
        fingerprint: None,
        settings: 0,
        events: events.into(),
    };
    let id_run = IdRun::open(&segment.file)?.map(|run| IdRunEntry {
        file: file.clone(),
        start: run.covered().start,
        end: run.covered().end,
        ids: run.len(),
        text_bytes: 0,
    });
    let users = RankedBitmap::new(segment.users()?);
    let last_user = users.nth(segment.user_count as usize - 1).and_then(|n| n.checked_add(1));
    let entry = SegmentEntry {
        file,
        rows: segment.rows,
        first: segment.clock.first,
        last: segment.clock.last,
        patch: false,
        tombstones: None,
        batches,
        cost: 0,
    };
    let (Some(next_user), true) = (last_user, entry.live_rows() == u64::from(segment.rows)) else {
        return Err(segment.file.damaged("its header does not count its users and rows"));
    };
    Ok(Manifest {
        schema: manifest::from_json(&segment.file)?,
        batches: entry.batches.iter().map(batch).collect(),
        shards: vec![ShardEntry {
            segments: vec![entry],
            id_runs: Vec::from_iter(id_run),
            next_user,
            ..ShardEntry::default()
        }],
        ..Manifest::default()
    })
}
