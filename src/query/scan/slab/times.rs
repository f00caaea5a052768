//! The times of a slab's rows: bounds from the burst table, and exact ones decoded on demand.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;

use crate::format::{Bursts, MAX_BURST_ROWS};
use crate::kernels::{Bits, RankedBits, Stretches, accelerated};
use crate::query::scan::Span;
use crate::query::scan::part::Part;
use crate::{Duration, Error, Result, Timestamp};

pub(crate) struct SlabTimes<'a> {
    part: &'a Part<'a>,
    segment_rows: Range<usize>,
    rows: Range<usize>,
    pub burst_starts: RankedBits,
    pub bursts: Bursts<'a>,
    ties: OnceCell<RankedBits>,
    same_burst: OnceCell<Bits>,
    /// The first row and the length of the burst that was decoded last.
    decoded_rows: Cell<(usize, usize)>,
    decoded: RefCell<[Timestamp; MAX_BURST_ROWS]>,
    damage: OnceCell<Error>,
}

impl<'a> SlabTimes<'a> {
    pub(super) fn new(
        part: &'a Part<'a>,
        segment_rows: Range<usize>,
        user_starts: &Bits,
    ) -> Result<SlabTimes<'a>> {
        let mut burst_starts = part.times.burst_starts.read(segment_rows.clone())?;
        // They are there already in a sound file, and with them every row is in some burst.
        burst_starts |= user_starts;
        let burst_starts = RankedBits::new(burst_starts);
        let first = part.times.burst_starts.count_before(segment_rows.start)?;
        let base = segment_rows.start / 64 * 64;
        let rows = segment_rows.start - base..segment_rows.end - base;
        Ok(SlabTimes {
            part,
            bursts: part.times.bursts(first..first + burst_starts.rank(rows.end - 1))?,
            segment_rows,
            rows,
            burst_starts,
            ties: OnceCell::new(),
            same_burst: OnceCell::new(),
            decoded_rows: Cell::new((0, 0)),
            decoded: RefCell::new([Timestamp(0); MAX_BURST_ROWS]),
            damage: OnceCell::new(),
        })
    }

    /// The rows that have the same user and time as the row before.
    #[inline(always)]
    pub fn ties(&self) -> &RankedBits {
        self.ties.get_or_init(|| {
            let ties = self.part.times.ties.read(self.segment_rows.clone());
            RankedBits::new(ties.unwrap_or_else(|error| {
                self.damage.get_or_init(|| error);
                self.burst_starts.cleared()
            }))
        })
    }

    /// How many instants begin at `row` or before it.
    #[inline(always)]
    pub fn instants_through(&self, row: usize) -> usize {
        row + 1 - self.ties().rank(row)
    }

    #[inline(always)]
    pub fn burst_of(&self, row: usize) -> usize {
        self.burst_starts.rank(row) - 1
    }

    /// The times of the first and last rows of a row's burst.
    #[inline(always)]
    pub fn bounds(&self, row: usize) -> (Timestamp, Timestamp) {
        self.bursts.bounds(self.burst_of(row))
    }

    /// A row's time. Rows of the burst that was asked about last cost next to nothing.
    #[inline(always)]
    pub fn time(&self, row: usize) -> Timestamp {
        let (first, len) = self.decoded_rows.get();
        match row.wrapping_sub(first) {
            offset if offset < len => self.decoded.borrow()[offset % MAX_BURST_ROWS],
            _ => self.decode(row),
        }
    }

    fn decode(&self, row: usize) -> Timestamp {
        accelerated!(|_| {
            let burst = self.burst_of(row);
            let first = self.first_of_burst(row);
            if first == row {
                return self.bursts.bounds(burst).0;
            }
            let limit = self.rows.end.min(first + MAX_BURST_ROWS);
            let len = self.burst_starts.first_in(row + 1..limit).unwrap_or(limit) - first;
            let times = &mut self.decoded.borrow_mut()[..len];
            if let Err(error) = self.part.times.decode(&self.bursts, burst, times) {
                self.damage.get_or_init(|| error);
            }
            self.decoded_rows.set((first, len));
            times[row - first]
        })
    }

    /// How long after `start` the row `end` is. It reads no gap beyond them.
    #[inline(always)]
    pub fn between(&self, start: usize, end: usize) -> Duration {
        let first = self.first_of_burst(end);
        if (first..end).contains(&start) && !self.ends_burst(end) {
            return self.within_burst(first, start..end);
        }
        self.time_alone(end).since(self.time_alone(start))
    }

    /// [`SlabTimes::time`], for a row whose neighbours will not be asked about.
    #[inline(always)]
    fn time_alone(&self, row: usize) -> Timestamp {
        let ((start, end), first) = (self.bounds(row), self.first_of_burst(row));
        match row {
            _ if row == first => start,
            _ if self.ends_burst(row) => end,
            _ => Timestamp(start.0.wrapping_add_unsigned(self.within_burst(first, first..row).0)),
        }
    }

    #[inline(always)]
    fn within_burst(&self, first: usize, rows: Range<usize>) -> Duration {
        let rows = rows.start - first..rows.end - first;
        self.part.times.between(&self.bursts, self.burst_of(first), rows).unwrap_or_else(|error| {
            self.damage.get_or_init(|| error);
            Duration(0)
        })
    }

    #[inline(always)]
    fn first_of_burst(&self, row: usize) -> usize {
        self.burst_starts.last_in(row.saturating_sub(MAX_BURST_ROWS - 1)..row + 1).unwrap_or(row)
    }

    #[inline(always)]
    fn ends_burst(&self, row: usize) -> bool {
        self.burst_starts.contains(row + 1) | (row + 1 == self.rows.end)
    }

    /// Whether `end` is at most `limit` after `start`, decoding only if the bursts leave doubt.
    #[inline(always)]
    pub fn is_within(&self, start: usize, end: usize, limit: Duration) -> bool {
        let (starting, ending) = (self.bounds(start), self.bounds(end));
        if ending.1.since(starting.0) <= limit {
            return true;
        }
        let too_far = ending.0 > starting.1 && ending.0.since(starting.1) > limit;
        !too_far && self.between(start, end) <= limit
    }

    /// The bursts whose first and last ticks pass `test`.
    #[inline(always)]
    pub fn bursts_where(&self, test: impl Fn(u64, u64) -> bool) -> Bits {
        let mut passed = Bits::none(self.bursts.len);
        accelerated!(|cpu| self.bursts.for_each_block(
            cpu,
            #[inline(always)]
            |index, it| passed.words[index] = it.select(|line| test(it.start(line), it.end(line)))
        ));
        passed
    }

    /// The bursts that have a row at `time` or later.
    pub fn bursts_ending_from(&self, time: Timestamp) -> Bits {
        let tick = self.bursts.clock.tick_at(time);
        self.bursts_where(|_, end| end >= tick)
    }

    /// Every row of some bursts.
    pub fn rows_of(&self, bursts: &Bits) -> Bits {
        let joined = self.same_burst.get_or_init(|| {
            let mut joined = Bits::filled(self.rows.clone());
            joined -= &self.burst_starts;
            joined
        });
        Stretches { joined }.onward(&bursts.deposit(&self.burst_starts))
    }

    /// Keeps those of `rows` that lie in `span`. They must be live.
    pub(super) fn narrow(&self, span: Span, rows: &mut Bits) {
        let entry = self.part.entry;
        if span.contains(entry.first) && span.contains(entry.last) || rows.is_empty() {
            return;
        }
        let clock = self.bursts.clock;
        let from = span.from.map_or(0, |from| clock.tick_at(from));
        let before = span.before.map_or(u64::MAX, |before| clock.tick_at(before));
        *rows &= &self.rows_of(&self.bursts_where(|start, end| (end >= from) & (start <= before)));
        if rows.is_empty() {
            return;
        }
        let mut doubtful =
            self.rows_of(&self.bursts_where(|start, end| (start < from) | (end >= before)));
        doubtful &= rows;
        doubtful.retain(|row| !span.contains(self.time(row)));
        *rows -= &doubtful;
    }

    pub(super) fn into_damage(self) -> Option<Error> {
        self.damage.into_inner()
    }
}
