//! A segment: some events of one shard, sorted by user and then in logged order.
//!
//! ```text
//! segment header   u32 rows   u32 users   u32 bursts   u32 nanoseconds in a tick
//!                  i64 first and last time, in ticks   u8 bytes of a burst's start, and of its span
//! users            a bitmap of user numbers
//! user starts      marks on each user's first row
//! ```

use std::ops::Range;

use byteorder::{ByteOrder, LE};
use roaring::RoaringBitmap;

use super::marks::{Marks, MarksEncoder};
use super::times::{Clock, MAX_BURST_ROWS, TICKS, TimesEncoder};
use super::{
    Bitmap, Caller, ColumnName, File, FileBuilder, FileKind, Scratch, SectionKind, StoredColumn,
    TimeBounds, Times, UserNumber, bitmap,
};
use crate::{Result, Timestamp};

const HEADER_LEN: usize = 34;

/// Takes the user and the time of each row in turn.
pub(crate) struct SegmentEncoder {
    scratch: Scratch,
    users: RoaringBitmap,
    /// A bitmap takes them far quicker together than one by one.
    latest_users: Vec<u32>,
    user_starts: MarksEncoder,
    times: TimesEncoder,
}

impl SegmentEncoder {
    pub fn new(scratch: &Scratch, bounds: TimeBounds) -> SegmentEncoder {
        SegmentEncoder {
            scratch: scratch.clone(),
            users: RoaringBitmap::new(),
            latest_users: Vec::new(),
            user_starts: MarksEncoder::new(scratch),
            times: TimesEncoder::new(scratch, bounds),
        }
    }

    /// The rows from here on are this user's, who must have one.
    pub fn start_user(&mut self, user: UserNumber) {
        if self.latest_users.last().is_some_and(|last| last >> 16 != user.0 >> 16) {
            self.settle_users();
        }
        self.latest_users.push(user.0);
        self.user_starts.mark(self.times.end_burst());
    }

    fn settle_users(&mut self) {
        self.users |= bitmap::from_rising(&self.latest_users);
        self.latest_users.clear();
    }

    /// Adds a row, at some [`TimeBounds::ticks`].
    #[inline(always)]
    pub fn push(&mut self, ticks: u64) {
        self.times.push(ticks);
    }

    /// The file, which still lacks its columns, ids and info, and its users.
    pub fn finish(mut self) -> Result<(FileBuilder, RoaringBitmap)> {
        self.settle_users();
        let (mut file, rows) = (FileBuilder::new(FileKind::Segment), self.times.end_burst());
        let clock = self.times.finish(&mut file)?;
        file.add(SectionKind::Users, bitmap::section(&self.scratch, self.users.clone()));
        file.add(SectionKind::UserStarts, self.user_starts.finish(rows));

        let mut header = vec![0; HEADER_LEN];
        let counts = [rows, self.users.len() as u32, clock.bursts, clock.tick_nanos];
        let bounds = [clock.first, clock.last].map(|time| time.0 / i64::from(clock.tick_nanos));
        LE::write_u32_into(&counts, &mut header[..16]);
        LE::write_i64_into(&bounds, &mut header[16..32]);
        header[32..].copy_from_slice(&[clock.start_bytes, clock.span_bytes]);
        file.add(SectionKind::SegmentHeader, header);
        Ok((file, self.users))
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

    /// See [`File::under`].
    pub fn under(&self, caller: &Caller) -> Segment {
        Segment { file: self.file.under(caller), ..*self }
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

    /// The times of `rows`, which must be whole bursts.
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

/// The bytes of a segment whose `users` rise, each with a count of rows, and whose `columns` all have
/// the same keys, rows and values.
#[cfg(any(test, feature = "specimens"))]
pub(super) fn specimen(
    (users, times): (&[(UserNumber, u32)], &[Timestamp]),
    columns: &[ColumnName<'_>],
    (keys, rows, values): (&[&str], Option<&[u32]>, &[u32]),
) -> Vec<u8> {
    use super::{ColumnBlock, EncodedColumn, RowUsers};

    let (bounds, mut each) = (TimeBounds::of(times), times.iter());
    let mut encoder = SegmentEncoder::new(&Scratch::default(), bounds);
    let mut pieces = Vec::new();
    for &(user, count) in users {
        pieces.push((user, (times.len() - each.len()) as u32));
        encoder.start_user(user);
        each.by_ref().take(count as usize).for_each(|&time| encoder.push(bounds.ticks(time)));
    }
    let (mut file, _) = encoder.finish().expect("memory gives back what it was given");
    let (users, is_full) = (RowUsers::new(&pieces, times.len()), values.len() == times.len());
    let block = ColumnBlock { first_row: 0, rows, values, users: Some(&users) };
    for &name in columns {
        file.add_column(EncodedColumn::in_memory(name, keys, block, is_full));
    }
    let mut bytes = Vec::new();
    file.finish(&mut bytes).expect("a Vec takes any write");
    bytes
}
