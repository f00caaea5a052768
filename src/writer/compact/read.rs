//! Reads a segment back into the rows that the writer takes.

use std::ops::Range;

use foldhash::HashMap;
use roaring::RoaringBitmap;

use crate::draft::Draft;
use crate::draft::rows::{Name, Rows, encode_id, row_chunks};
use crate::format::manifest::{IdRunEntry, SegmentEntry};
use crate::format::{Segment, StoredColumn, Values};
use crate::index::files::Files;
use crate::index::live::{UserCursor, UserRows};
use crate::{Column, Result, parallel};

/// Rows of more bytes than this are read in smaller chunks.
const USUAL_ROW_BYTES: u64 = 256;

/// What has been read of a mapped file counts as memory, so the file is opened afresh after about
/// this many bytes.
const MAPPED_BYTES: u64 = 128 << 20;

/// Gives `take` the segment's live rows, in their order, a chunk at a time.
pub(super) fn live_rows(
    draft: &Draft,
    id_runs: &[IdRunEntry],
    entry: &SegmentEntry,
    mut take: impl FnMut(&Rows) -> Result<()>,
) -> Result<()> {
    // Held open, so that the rest of a remote file arrives while its start is read.
    let unread = draft.files().segment(entry)?;
    unread.file.prefetch_all();
    let (rows, chunks) = {
        let live = draft.files().live(entry)?;
        live.segment.batch_column()?;
        (live.rows(), live.segment.burst_chunks()?)
    };
    let memory =
        draft.options.memory / (1 + entry.file.len / u64::from(entry.rows) / USUAL_ROW_BYTES);
    let openings =
        if draft.storage.reads_copy() { 1 } else { entry.file.len.div_ceil(MAPPED_BYTES) };

    for chunks in chunks.chunks(chunks.len().div_ceil(openings as usize)) {
        let files = draft.files();
        let segment = &*files.segment(entry)?;
        let open = |column: Result<_>| column.and_then(|c: StoredColumn| Ok((c.values()?, c)));
        let columns = segment.file.columns().map(open).collect::<Result<Vec<_>>>()?;
        for whole in chunks {
            let (times, users) =
                (segment.times_of(whole.clone())?, segment.users_in(whole.clone())?);
            for range in row_chunks(whole.clone(), memory) {
                let chunk = Chunk::new(segment, &rows, range);
                let read = |(values, column): &(Values, StoredColumn)| {
                    Ok((Name::from(column.name), chunk.column(column, values)?))
                };
                let mut read = Rows {
                    times: chunk.rows().map(|row| times[(row - whole.start) as usize]).collect(),
                    columns: parallel::try_map(&columns, read)?.into_iter().collect(),
                };
                read.columns.insert(Name::User, chunk.owners(&users, &files, id_runs)?);
                take(&read)?;
            }
        }
    }
    Ok(())
}

/// The live rows in a range, numbered afresh from 0.
struct Chunk<'a> {
    segment: &'a Segment,
    live: &'a RoaringBitmap,
    range: Range<u32>,
    /// The new number of each live row in the range.
    numbers: Vec<u32>,
}

impl<'a> Chunk<'a> {
    fn new(segment: &'a Segment, live: &'a RoaringBitmap, range: Range<u32>) -> Chunk<'a> {
        let mut numbers = vec![0; range.len()];
        for (row, number) in live.range(range.clone()).zip(0..) {
            numbers[(row - range.start) as usize] = number;
        }
        Chunk { segment, live, range, numbers }
    }

    fn rows(&self) -> impl Iterator<Item = u32> {
        self.live.range(self.range.clone())
    }

    fn column(&self, stored: &StoredColumn, values: &Values) -> Result<Column> {
        let (mut column, mut keys) = (Column::new(), Vec::new());
        let mut codes: HashMap<u32, u32> = HashMap::default();
        self.segment.for_each_key_in(
            stored,
            values,
            self.live,
            self.range.clone(),
            |row, key| {
                column.rows.push(self.numbers[(row - self.range.start) as usize]);
                column.codes.push(*codes.entry(key).or_insert_with(|| {
                    keys.push(key);
                    keys.len() as u32 - 1
                }));
            },
        )?;
        let mut entries = stored.keys.entries(0..0);
        for key in keys {
            column.define(entries.text_of(key)?);
        }
        Ok(column)
    }

    fn owners(&self, users: &[UserRows], files: &Files, id_runs: &[IdRunEntry]) -> Result<Column> {
        let mut column = Column::new();
        let first = users.partition_point(|user| user.rows.end <= self.range.start);
        let (mut owners, mut last) = (UserCursor(&users[first..]), None);
        for (number, row) in (0..).zip(self.rows()) {
            let owner = owners.of(row);
            if last.replace(owner) != Some(owner) {
                let nameless = || self.segment.file.damaged(format!("user {} has no id", owner.0));
                let id = files.id_of(id_runs, owner)?.ok_or_else(nameless)?;
                column.define(&encode_id(id.kind, &id.text));
            }
            column.rows.push(number);
            column.codes.push(column.text_count() as u32 - 1);
        }
        Ok(column)
    }
}
