//! The times of a slab's rows: bounds from the burst table, and exact ones decoded on demand.

use std::cell::{Cell, OnceCell, RefCell};
use std::hint::select_unpredictable;
use std::ops::Range;

use super::Damage;
use crate::format::{Bursts, Gaps, MAX_BURST_ROWS};
use crate::kernels::{Bits, Cpu, RankedBits, Stretches, accelerated};
use crate::query::scan::Span;
use crate::query::scan::part::Part;
use crate::{Duration, Error, Result, Timestamp};

pub(crate) struct SlabTimes<'a> {
    part: &'a Part<'a>,
    segment_rows: Range<usize>,
    rows: Range<usize>,
    pub burst_starts: RankedBits,
    pub bursts: Bursts<'a>,
    gaps: Gaps<'a>,
    ties: OnceCell<Bits>,
    ranked_ties: OnceCell<RankedBits>,
    same_burst: OnceCell<Bits>,
    /// The first row and the length of the burst that was decoded last.
    decoded_rows: Cell<(usize, usize)>,
    decoded: RefCell<[Timestamp; MAX_BURST_ROWS]>,
    damage: Damage,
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
        let bursts = part.times.bursts(first..first + burst_starts.rank(rows.end - 1))?;
        Ok(SlabTimes {
            part,
            bursts,
            gaps: part.times.gaps(bursts),
            segment_rows,
            rows,
            burst_starts,
            ties: OnceCell::new(),
            ranked_ties: OnceCell::new(),
            same_burst: OnceCell::new(),
            decoded_rows: Cell::new((0, 0)),
            decoded: RefCell::new([Timestamp(0); MAX_BURST_ROWS]),
            damage: Damage::default(),
        })
    }

    /// The rows that have the same user and time as the row before.
    pub fn ties(&self) -> &Bits {
        self.ties.get_or_init(|| {
            let ties = self.damage.note(self.part.times.ties.read(self.segment_rows.clone()));
            ties.unwrap_or_else(|| self.burst_starts.cleared())
        })
    }

    /// How many instants begin at `row` or before it.
    #[inline(always)]
    pub fn instants_through(&self, row: usize) -> usize {
        row + 1 - self.ranked_ties.get_or_init(|| RankedBits::new(self.ties().clone())).rank(row)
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
            self.damage.note(self.gaps.decode(burst, times));
            self.decoded_rows.set((first, len));
            times[row - first]
        })
    }

    /// How long after `start` the row `end` is. It reads no gap beyond them.
    #[inline(always)]
    pub fn between(&self, cpu: Cpu, start: usize, end: usize) -> Duration {
        let first = self.first_of_burst(end);
        let ticks = if (first..end).contains(&start) {
            // A burst's last gap is not stored, but its span is.
            let (burst, is_last) = (self.burst_of(end), self.ends_burst(end));
            let (from, to) = (start - first, end - first);
            let (from, to) = select_unpredictable(is_last, (0, from), (from, to));
            let sum = self.damage.note(self.gaps.between(cpu, burst, from..to)).unwrap_or(0);
            let (began, ended) = self.bursts.ticks(burst);
            select_unpredictable(is_last, ended.wrapping_sub(began).wrapping_sub(sum), sum)
        } else {
            self.tick_of(cpu, end).wrapping_sub(self.tick_of(cpu, start))
        };
        self.bursts.clock.duration(ticks)
    }

    /// A row's time in ticks, for one whose neighbours will not be asked about.
    #[inline(always)]
    fn tick_of(&self, cpu: Cpu, row: usize) -> u64 {
        let burst = self.burst_of(row);
        let ((start, end), place) = (self.bursts.ticks(burst), row - self.first_of_burst(row));
        let (known, gaps) = select_unpredictable(self.ends_burst(row), (end, 0), (start, place));
        known.wrapping_add(self.damage.note(self.gaps.between(cpu, burst, 0..gaps)).unwrap_or(0))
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
        !too_far && self.measure(start, end) <= limit
    }

    #[inline(never)]
    fn measure(&self, start: usize, end: usize) -> Duration {
        accelerated!(|cpu| self.between(cpu, start, end))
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
    fn rows_of(&self, bursts: &Bits) -> Bits {
        let joined = || Bits::filled(self.rows.clone()).difference(&self.burst_starts);
        let joined = self.same_burst.get_or_init(joined);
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
        self.damage.into_error()
    }
}
