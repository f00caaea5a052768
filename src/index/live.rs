//! What tombstones leave of segments and tables, and plain passes over it for work that is not a query.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use roaring::RoaringBitmap;

use super::files::Files;
use crate::format::manifest::{Manifest, SegmentEntry, ShardEntry};
use crate::format::snapshot::TableEntry;
use crate::format::{
    ColumnName, File, MAX_BURST_ROWS, RankedBitmap, Segment, StoredColumn, UserNumber, Values,
    table,
};
use crate::{Result, Timestamp};

/// About how many rows are decoded at a time.
const CHUNK_ROWS: u32 = 1 << 16;

/// A segment, with the rows that are still in the index.
pub(crate) struct LiveSegment {
    pub segment: Arc<Segment>,
    pub dead: Arc<RoaringBitmap>,
}

/// A table, with the users who have been deleted from it.
pub(crate) struct LiveTable {
    pub file: Arc<File>,
    pub dead: Arc<RoaringBitmap>,
}

#[derive(Clone)]
pub(crate) struct UserRows {
    pub number: UserNumber,
    pub rows: Range<u32>,
}

impl Files {
    pub fn live(&self, entry: &SegmentEntry) -> Result<LiveSegment> {
        let dead = self.dead_rows(entry)?.unwrap_or_default();
        Ok(LiveSegment { segment: self.segment(entry)?, dead })
    }

    /// The users of a shard who have an event.
    pub fn active_users(&self, shard: &ShardEntry) -> Result<RoaringBitmap> {
        users_of(shard.segments.iter().map(|entry| self.live(entry)))
    }

    /// The users who have a tag in any of `entries`, which are of one shard.
    pub fn users_of_tables<'e>(
        &self,
        entries: impl IntoIterator<Item = &'e TableEntry>,
    ) -> Result<RoaringBitmap> {
        let add = |users, entry| Ok(users | self.table(entry)?.users()?);
        entries.into_iter().try_fold(RoaringBitmap::new(), add)
    }

    /// The users of a shard who have a tag in any snapshot.
    pub fn tagged_users(&self, manifest: &Manifest, shard: usize) -> Result<RoaringBitmap> {
        self.users_of_tables(manifest.snapshots.iter().flat_map(|it| it.tables_of(shard)))
    }

    pub fn table(&self, entry: &TableEntry) -> Result<LiveTable> {
        Ok(LiveTable { file: self.table_file(entry)?, dead: self.dead_users(entry)? })
    }
}

/// The users who have a live row in any of `segments`, which are of one shard.
pub(crate) fn users_of(
    mut segments: impl Iterator<Item = Result<LiveSegment>>,
) -> Result<RoaringBitmap> {
    segments.try_fold(RoaringBitmap::new(), |users, live| Ok(users | live?.users()?))
}

impl LiveTable {
    pub fn users(&self) -> Result<RoaringBitmap> {
        Ok(table::users(&self.file)?.to_owned()? - &*self.dead)
    }
}

impl LiveSegment {
    pub fn rows(&self) -> RoaringBitmap {
        let mut rows = RoaringBitmap::new();
        rows.insert_range(0..self.segment.rows);
        rows - &*self.dead
    }

    /// The numbers of the users who have a live row.
    pub fn users(&self) -> Result<RoaringBitmap> {
        if self.dead.is_empty() {
            return self.segment.users()?.to_owned();
        }
        self.segment.owners(&self.rows())
    }
}

impl Segment {
    /// Cuts the rows into ranges of whole bursts that are worth decoding together.
    pub fn burst_chunks(&self) -> Result<Vec<Range<u32>>> {
        let (starts, mut cuts) = (self.times()?.burst_starts, vec![0]);
        for row in (0..self.rows as usize).step_by(CHUNK_ROWS as usize).skip(1) {
            let marks = starts.read(row..(row + MAX_BURST_ROWS).min(self.rows as usize))?;
            cuts.extend(marks.iter().next().map(|offset| (row + offset) as u32));
        }
        cuts.push(self.rows);
        Ok(cuts.array_windows().map(|&[start, end]| start..end).collect())
    }

    /// The users who have rows in `chunk`, in order, each with those rows.
    pub fn users_in(&self, chunk: Range<u32>) -> Result<Vec<UserRows>> {
        let (marks, users) = (self.user_starts()?, RankedBitmap::new(self.users()?));
        let (start, base) = (chunk.start as usize, chunk.start / 64 * 64);
        let mut starts = marks.read(start..chunk.end as usize)?;
        starts.insert(start % 64);
        let starts = Vec::from_iter(starts.iter().map(|row| base + row as u32));

        let first = marks.rank(start)?.checked_sub(1);
        let ends =
            first.and_then(|first| users.nth(first).zip(users.nth(first + starts.len() - 1)));
        let numbers = ends.filter(|(first, last)| first <= last);
        let numbers = numbers.map(|(a, b)| users.bitmap.members(a as usize..b as usize + 1));
        let Some(numbers) = numbers.filter(|it| it.len() == starts.len()) else {
            return Err(self.file.damaged("the user starts do not match the users"));
        };
        let ranges = starts.iter().zip(starts[1..].iter().chain([&chunk.end]));
        let user =
            |(number, (&start, &end))| UserRows { number: UserNumber(number), rows: start..end };
        Ok(numbers.into_iter().zip(ranges).map(user).collect())
    }

    /// Visits every user's rows, in order. Many rows may come in several parts.
    pub fn for_each_user(&self, mut visit: impl FnMut(UserRows)) -> Result<()> {
        for chunk in self.burst_chunks()? {
            self.users_in(chunk)?.into_iter().for_each(&mut visit);
        }
        Ok(())
    }

    /// The numbers of the users who have one of `rows`.
    pub fn owners(&self, rows: &RoaringBitmap) -> Result<RoaringBitmap> {
        let mut owners = RoaringBitmap::new();
        for chunk in
            self.burst_chunks()?.into_iter().filter(|it| rows.range_cardinality(it.clone()) > 0)
        {
            let users = self.users_in(chunk)?.into_iter();
            let users = users.filter(|user| rows.range(user.rows.clone()).next().is_some());
            owners.extend(users.map(|user| user.number.0));
        }
        Ok(owners)
    }

    /// Visits each of `rows` in order, with its time.
    pub fn for_each_time(
        &self,
        rows: &RoaringBitmap,
        mut visit: impl FnMut(u32, Timestamp),
    ) -> Result<()> {
        for chunk in self.burst_chunks()? {
            if rows.range_cardinality(chunk.clone()) > 0 {
                let (start, times) = (chunk.start, self.times_of(chunk.clone())?);
                rows.range(chunk).for_each(|row| visit(row, times[(row - start) as usize]));
            }
        }
        Ok(())
    }

    /// The times of one of the [chunks](Segment::burst_chunks).
    pub fn times_of(&self, chunk: Range<u32>) -> Result<Vec<Timestamp>> {
        self.read_times(chunk.start as usize..chunk.end as usize)
    }

    /// The first and last times of `rows`, which must not be empty.
    pub fn bounds_of(&self, rows: &RoaringBitmap) -> Result<(Timestamp, Timestamp)> {
        let (mut first, mut last) = (self.clock.last, self.clock.first);
        self.for_each_time(rows, |_, time| (first, last) = (first.min(time), last.max(time)))?;
        Ok((first, last))
    }

    /// Visits each of `rows` that has a value in `column`, in order, with its key's index.
    pub fn for_each_key(
        &self,
        column: &StoredColumn<'_>,
        rows: &RoaringBitmap,
        mut visit: impl FnMut(u32, u32),
    ) -> Result<()> {
        let values = column.values()?;
        for start in (0..self.rows).step_by(CHUNK_ROWS as usize) {
            let chunk = start..self.rows.min(start.saturating_add(CHUNK_ROWS));
            self.for_each_key_in(column, &values, rows, chunk, &mut visit)?;
        }
        Ok(())
    }

    /// [`Segment::for_each_key`] within `chunk`, given the column's `values`.
    pub fn for_each_key_in(
        &self,
        column: &StoredColumn<'_>,
        values: &Values<'_>,
        rows: &RoaringBitmap,
        chunk: Range<u32>,
        mut visit: impl FnMut(u32, u32),
    ) -> Result<()> {
        let wanted = rows.range_cardinality(chunk.clone());
        if wanted == 0 {
            return Ok(());
        }
        let slice = values.slice(chunk.start as usize..chunk.end as usize)?;
        let base = chunk.start / 64 * 64;
        let mut sound = true;
        let read = |row: u32| match slice.get_present((row - base) as usize) {
            key if key < column.keys.len() => visit(row, key),
            _ => sound = false,
        };
        let whole = wanted == chunk.len() as u64;
        match slice.present() {
            None if whole => chunk.for_each(read),
            None => rows.range(chunk).for_each(read),
            Some(present) => {
                let positions = (chunk.start - base) as usize..(chunk.end - base) as usize;
                let filled = present.iter_in(positions).map(|position| base + position as u32);
                filled.filter(|&row| whole || rows.contains(row)).for_each(read);
            }
        }
        if sound { Ok(()) } else { Err(self.file.damaged("a row has a value that no key has")) }
    }

    /// The batch column, and the batch number for each of its keys.
    pub fn batch_column(&self) -> Result<(StoredColumn<'_>, Vec<u32>)> {
        let malformed = || self.file.damaged("breaks the rule that every row has a batch number");
        let column = self.column(ColumnName::Batch)?.ok_or_else(malformed)?;
        if column.present()?.is_some() {
            return Err(malformed());
        }
        let (mut numbers, mut keys) = (Vec::new(), column.keys.entries(0..column.keys.len()));
        while let Some((_, text)) = keys.next_text()? {
            numbers.push(text.parse().map_err(|_| malformed())?);
        }
        Ok((column, numbers))
    }

    /// How many of `rows` each batch has, if it has any.
    pub fn count_by_batch(&self, rows: &RoaringBitmap) -> Result<BTreeMap<u32, u32>> {
        let (column, numbers) = self.batch_column()?;
        let mut counts = vec![0; numbers.len()];
        self.for_each_key(&column, rows, |_, key| counts[key as usize] += 1)?;
        Ok(numbers.into_iter().zip(counts).filter(|&(_, count)| count > 0).collect())
    }
}

/// Finds the user of each row, for rows that are asked for in rising order.
pub(crate) struct UserCursor<'a>(pub &'a [UserRows]);

impl UserCursor<'_> {
    /// `row` must belong to one of the users, and be no less than the last that was asked for.
    #[inline]
    pub fn of(&mut self, row: u32) -> UserNumber {
        while self.0[0].rows.end <= row {
            self.0 = &self.0[1..];
        }
        self.0[0].number
    }
}
