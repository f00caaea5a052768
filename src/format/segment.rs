//! A segment: some events of one shard, sorted by user and then in logged order.
//!
//! ```text
//! segment header   u32 rows   u32 users   u32 bursts   u32 nanoseconds in a tick
//!                  i64 first and last time, in ticks   u8 bytes of a burst's start, and of its span
//! users            a bitmap of user numbers
//! user starts      marks on each user's first row
//! ```

use std::io::{self, Write};
use std::ops::Range;

use byteorder::{ByteOrder, LE};

use super::column::RowUsers;
use super::marks::{self, Marks};
use super::times::{self, Clock, MAX_BURST_ROWS, TICKS};
use super::{
    Bitmap, ColumnName, EncodedColumn, EncodedIds, File, FileBuilder, FileKind, FileSummary,
    SectionKind, StoredColumn, Times, bitmap,
};
use crate::{Result, Timestamp};

const HEADER_LEN: usize = 34;

pub(crate) struct SegmentEncoder {
    file: FileBuilder,
}

impl SegmentEncoder {
    /// `times` has one for each row, and at least one.
    pub fn new(users: &RowUsers, times: &[Timestamp]) -> SegmentEncoder {
        let rows = u32::try_from(times.len()).expect("a segment's rows fit 32 bits");
        let mut file = FileBuilder::new(FileKind::Segment);
        let clock = times::encode(&mut file, times, &users.starts);

        let (numbers, mut bitmap) = (users.numbers(), Vec::new());
        bitmap::encode(&mut bitmap, &numbers);
        file.add(SectionKind::Users, bitmap);
        file.add(SectionKind::UserStarts, marks::encode(&users.starts));

        let mut header = vec![0; HEADER_LEN];
        let counts = [rows, numbers.len() as u32, clock.bursts, clock.tick_nanos];
        let bounds = [clock.first, clock.last].map(|time| time.0 / i64::from(clock.tick_nanos));
        LE::write_u32_into(&counts, &mut header[..16]);
        LE::write_i64_into(&bounds, &mut header[16..32]);
        header[32..].copy_from_slice(&[clock.start_bytes, clock.span_bytes]);
        file.add(SectionKind::SegmentHeader, header);
        SegmentEncoder { file }
    }

    /// Columns may be added in any order.
    pub fn add(&mut self, column: EncodedColumn) {
        self.file.add_column(column);
    }

    pub fn add_ids(&mut self, ids: EncodedIds) {
        ids.add_to(&mut self.file);
    }

    /// Adds the JSON that lets the segment be queried without a manifest.
    pub fn add_info(&mut self, json: Vec<u8>) {
        self.file.add(SectionKind::Info, json);
    }

    pub fn finish(self, writer: impl Write) -> io::Result<FileSummary> {
        self.file.finish(writer)
    }
}

pub(crate) struct Segment {
    pub file: File,
    pub rows: u32,
    pub user_count: u32,
    pub clock: Clock,
}

impl Segment {
    pub fn open(file: File) -> Result<Segment> {
        let section = file.section(SectionKind::SegmentHeader)?;
        let header = section.part(0..HEADER_LEN as u64)?.read()?;
        let [rows, user_count, bursts, tick_nanos] =
            [0, 4, 8, 12].map(|offset| LE::read_u32(&header[offset..]));
        let time = |offset| LE::read_i64(&header[offset..]).checked_mul(tick_nanos.into());
        let (start_bytes, span_bytes) = (header[32], header[33]);
        let sound = (1..=bursts).contains(&user_count)
            && bursts <= rows
            && TICKS.contains(&tick_nanos)
            && [start_bytes, span_bytes].iter().all(|bytes| (1..=8).contains(bytes));
        let clock = match (time(16).map(Timestamp), time(24).map(Timestamp)) {
            (Some(first), Some(last)) if sound && first <= last => {
                Clock { first, last, tick_nanos, bursts, start_bytes, span_bytes }
            }
            _ => return Err(section.malformed("the segment header")),
        };
        let segment = Segment { file, rows, user_count, clock };
        // The marks take a bit for each row, so callers may now allocate by the count.
        segment.user_starts()?;
        Ok(segment)
    }

    /// The numbers of the users who have rows here.
    pub fn users(&self) -> Result<Bitmap<'_>> {
        let users = Bitmap::open(self.file.section(SectionKind::Users)?)?;
        if users.len() != u64::from(self.user_count) {
            return Err(self.file.damaged("the header does not count the users"));
        }
        Ok(users)
    }

    pub fn user_starts(&self) -> Result<Marks<'_>> {
        Marks::open(self.file.section(SectionKind::UserStarts)?, self.rows)
    }

    /// The rows of some users, given by their positions in [`Segment::users`].
    pub fn rows_of(&self, users: Range<usize>) -> Result<Range<usize>> {
        let (starts, rows) = (self.user_starts()?, self.rows as usize);
        let start_of =
            |user| if user == self.user_count as usize { Ok(rows) } else { starts.nth(user) };
        let range = start_of(users.start)?..start_of(users.end)?;
        if range.end > rows || range.start > range.end || range.len() < users.len() {
            return Err(self.file.damaged("the user starts do not match the users"));
        }
        Ok(range)
    }

    pub fn times(&self) -> Result<Times<'_>> {
        Times::open(&self.file, self.clock, self.rows)
    }

    /// The times of `rows`, which must be the whole of some users' rows.
    pub fn read_times(&self, rows: Range<usize>) -> Result<Vec<Timestamp>> {
        let mut decoded = vec![self.clock.first; rows.len()];
        if rows.is_empty() {
            return Ok(decoded);
        }
        let times = self.times()?;
        let starts = times.burst_starts.read(rows.clone())?;
        let first = times.burst_starts.count_before(rows.start)?;
        let gaps = times.gaps(times.bursts(first..first + starts.count())?);
        let starts = || starts.iter().map(|position| position - rows.start % 64);
        for (burst, (start, end)) in starts().zip(starts().skip(1).chain([rows.len()])).enumerate()
        {
            if end - start > MAX_BURST_ROWS {
                return Err(self.file.damaged("a burst has too many rows"));
            }
            gaps.decode(burst, &mut decoded[start..end])?;
        }
        Ok(decoded)
    }

    pub fn column(&self, name: ColumnName<'_>) -> Result<Option<StoredColumn<'_>>> {
        self.file.column(name)
    }
}
