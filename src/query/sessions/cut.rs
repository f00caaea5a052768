//! Cuts a timeline into sessions, a whole burst at a time where it can.

use crate::format::BURST_GAP;
use crate::query::scan::{KeyId, KeyValue, Piece, Row, Selection, Timeline};
use crate::time::Periods;
use crate::{Duration, Timestamp};

#[derive(Clone, Copy)]
pub(crate) struct Session<'a> {
    pub first: Row<'a>,
    pub last: Row<'a>,
    pub start: Timestamp,
    pub end: Timestamp,
    pub events: u64,
}

impl Session<'_> {
    #[inline(always)]
    pub fn duration(&self) -> Duration {
        self.end.since(self.start)
    }
}

/// What ends a session. Each thread needs its own.
#[derive(Clone)]
pub(crate) struct Cutter {
    /// The rows that sessions are made of.
    pub(super) rows: Selection,
    /// A pause this long does. With a session key, none does.
    pub(super) gap: Option<Duration>,
    pub(super) days: Option<Periods>,
    pub(super) session_key: Option<KeyId>,
    /// Each column to split on, with its value in the open session.
    pub(super) split_on: Vec<(KeyId, Option<KeyValue>)>,
}

impl Cutter {
    /// Cuts all of a user's events at pauses of `gap`, which must be positive.
    pub fn at_gap(gap: Duration) -> Cutter {
        let rows = Selection::ALL;
        Cutter { rows, gap: Some(gap), days: None, session_key: None, split_on: Vec::new() }
    }

    /// Visits a user's sessions in order.
    #[inline(always)]
    pub fn sessions<'a>(&mut self, timeline: &Timeline<'a>, mut visit: impl FnMut(&Session<'a>)) {
        let by_value = self.session_key.is_some() || !self.split_on.is_empty();
        let mut open = None;
        for (piece, Piece { slab, rows }) in timeline.pieces.iter().enumerate() {
            let at = |row| Row { slab, piece, row };
            let starts = &slab.times.burst_starts;
            let in_bursts = !by_value
                && self.rows == Selection::ALL
                && slab.whole
                && starts.contains(rows.start)
                && (starts.contains(rows.end) || rows.end == slab.rows.end);
            if !in_bursts {
                self.add_rows(&mut open, at(rows.start), rows.end, &mut visit);
                continue;
            }
            let mut later_starts = starts.iter_in(rows.start + 1..rows.end);
            let (mut row, mut burst) = (rows.start, slab.times.burst_of(rows.start));
            while row < rows.end {
                let next = later_starts.next().unwrap_or(rows.end);
                let (start, end) = slab.times.bursts.bounds(burst);
                let (first, last, events) = (at(row), at(next - 1), (next - row) as u64);
                if self.may_cut_within_burst(start, end) {
                    self.add_rows(&mut open, first, next, &mut visit);
                } else {
                    self.add(
                        &mut open,
                        Session { first, last, start, end, events },
                        false,
                        &mut visit,
                    );
                }
                (row, burst) = (next, burst + 1);
            }
        }
        open.inspect(|session| visit(session));
    }

    #[inline(always)]
    fn may_cut_within_burst(&mut self, start: Timestamp, end: Timestamp) -> bool {
        self.gap.is_some_and(|gap| gap < BURST_GAP && end.since(start) >= gap)
            || self.days.as_mut().is_some_and(|days| end >= days.bounds(start).1)
    }

    /// Adds the rows from `first` up to `end` one by one.
    #[inline(always)]
    fn add_rows<'a>(
        &mut self,
        open: &mut Option<Session<'a>>,
        first: Row<'a>,
        end: usize,
        visit: &mut impl FnMut(&Session<'a>),
    ) {
        for row in first.slab.selection(self.rows).iter_in(first.row..end) {
            let row = Row { row, ..first };
            let changed = open.is_some_and(|open| self.value_changes(open.last, row));
            let time = row.time();
            let alone = Session { first: row, last: row, start: time, end: time, events: 1 };
            let began = self.add(open, alone, changed, visit);
            for (key, seen) in &mut self.split_on {
                *seen = row.value(*key).or(seen.filter(|_| !began));
            }
        }
    }

    #[inline(always)]
    fn value_changes(&self, previous: Row<'_>, row: Row<'_>) -> bool {
        let differs = |&(key, seen): &(KeyId, Option<KeyValue>)| {
            seen.zip(row.value(key)).is_some_and(|(seen, value)| seen != value)
        };
        self.session_key.is_some_and(|key| previous.value(key) != row.value(key))
            || self.split_on.iter().any(differs)
    }

    /// Adds rows that no cut falls among, and returns whether they begin a session.
    #[inline(always)]
    fn add<'a>(
        &mut self,
        open: &mut Option<Session<'a>>,
        next: Session<'a>,
        must_cut: bool,
        visit: &mut impl FnMut(&Session<'a>),
    ) -> bool {
        if let Some(session) = open {
            let cut = must_cut
                || self.gap.is_some_and(|gap| next.start.since(session.end) >= gap)
                || self.days.as_mut().is_some_and(|days| next.start >= days.bounds(session.end).1);
            if !cut {
                (session.last, session.end) = (next.last, next.end);
                session.events += next.events;
                return false;
            }
            visit(session);
        }
        *open = Some(next);
        true
    }
}
