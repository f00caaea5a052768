//! Hours, days and longer periods on the clock of a zone.
//!
//! Periods of one kind tile time. A day starts when the clock first reaches its date, which need
//! not be at midnight. A clock change also starts an hour, so a repeated hour is two periods.

use jiff::Span;
use jiff::civil::{Date, Time};

use super::{Duration, Timestamp, Zone};
use crate::text::words;

const HOUR: i128 = Duration::from_secs(3_600).0 as i128;

words! {
    /// A kind of calendar period.
    pub enum Period {
        /// An hour on the local clock.
        Hour = "hour",
        /// A local date.
        #[default]
        Day = "day",
        /// Seven dates, from a Monday or from the query's `week_start`.
        Week = "week",
        /// A calendar month.
        Month = "month",
        /// Three months, from January, April, July or October.
        Quarter = "quarter",
        /// A calendar year.
        Year = "year",
    }
}

impl Period {
    /// In days or months. An hour is no whole number of either.
    fn length(self) -> Option<Span> {
        match self {
            Period::Hour => None,
            Period::Day => Some(Span::new().days(1)),
            Period::Week => Some(Span::new().days(7)),
            Period::Month => Some(Span::new().months(1)),
            Period::Quarter => Some(Span::new().months(3)),
            Period::Year => Some(Span::new().months(12)),
        }
    }
}

words! {
    /// The day on which a week starts.
    pub enum WeekStart {
        /// As in ISO 8601.
        #[default]
        Monday = "monday",
        /// As in the United States.
        Sunday = "sunday",
    }
}

/// Finds the periods of one zone. For many times in a row, use [`Periods`](super::Periods).
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Calendar {
    zone: Zone,
    week_start: WeekStart,
}

impl Calendar {
    pub fn new(zone: Zone) -> Calendar {
        Calendar { zone, week_start: WeekStart::default() }
    }

    pub fn with_week_start(self, week_start: WeekStart) -> Calendar {
        Calendar { week_start, ..self }
    }

    pub fn zone(&self) -> &Zone {
        &self.zone
    }

    /// The start of the period that holds `time`.
    pub fn period_start(&self, period: Period, time: Timestamp) -> Timestamp {
        match period {
            Period::Hour => self.hour_bounds(time).0,
            _ => self.start_of(self.first_date(period, time)),
        }
    }

    /// The end of the period that holds `time`, which is the start of the next.
    pub fn next(&self, period: Period, time: Timestamp) -> Timestamp {
        match period.length() {
            Some(length) => self.start_of(self.first_date(period, time).saturating_add(length)),
            None => self.hour_bounds(time).1,
        }
    }

    /// The time that is one period before `time` on the clock.
    pub fn one_before(&self, period: Period, time: Timestamp) -> Timestamp {
        match period.length() {
            Some(length) => self.zone.earlier_by(length, self.zone.nominal(time)).min(time),
            None => Timestamp::saturating(i128::from(time.0) - HOUR),
        }
    }

    /// The start of the hour or day that read the same on the clock, one longer period `ago`, if the
    /// clock ever did. An hour that repeats has one only the first time.
    pub fn counterpart(&self, ago: Period, period: Period, start: Timestamp) -> Option<Timestamp> {
        let read = |time| {
            if period == Period::Hour { self.zone.clock(time) } else { self.zone.nominal(time) }
        };
        let moved = self.zone.earlier_by(ago.length()?, read(start));
        let [then, now] = [moved, start].map(read);
        let is_same = then.time() == now.time()
            && (matches!(ago, Period::Day | Period::Week) || then.day() == now.day());
        let is_start =
            self.zone.first_instant(now) == start && self.period_start(period, moved) == moved;
        (is_same && is_start).then_some(moved)
    }

    /// The period that starts at `start`, as results name it: a date, or for an hour a time.
    pub fn label(&self, period: Period, start: Timestamp) -> String {
        match period {
            Period::Hour => self.zone.format(start),
            _ => self.first_date(period, start).to_string(),
        }
    }

    fn start_of(&self, date: Date) -> Timestamp {
        self.zone.first_instant(date.to_datetime(Time::midnight()))
    }

    /// The first date of the period that holds `time`.
    fn first_date(&self, period: Period, time: Timestamp) -> Date {
        let shown = self.zone.clock(time).date();
        // A clock that is set back across midnight shows yesterday again, but today has begun.
        let following = shown.saturating_add(Span::new().days(1));
        let has_begun = self.start_of(following) <= time && time.0 < i64::MAX;
        let date = if has_begun { following } else { shown };
        match period {
            Period::Hour | Period::Day => date,
            Period::Week => date.saturating_sub(Span::new().days(match self.week_start {
                WeekStart::Monday => date.weekday().to_monday_zero_offset(),
                WeekStart::Sunday => date.weekday().to_sunday_zero_offset(),
            })),
            Period::Month => date.first_of_month(),
            Period::Quarter => {
                date.first_of_month().saturating_sub(Span::new().months((date.month() - 1) % 3))
            }
            Period::Year => date.first_of_year(),
        }
    }

    fn hour_bounds(&self, time: Timestamp) -> (Timestamp, Timestamp) {
        let (rules, instant) = (self.zone.rules(), time.to_jiff());
        let offset = rules.to_offset(instant);
        let nanos = i128::from(time.0);
        let local = nanos + i128::from(offset.seconds()) * 1_000_000_000;
        let floor = nanos - local.rem_euclid(HOUR);

        let (mut start, mut end) = (floor, floor + HOUR);
        let from = Timestamp::saturating(floor).to_jiff();
        let mut before = rules.to_offset(from);
        for change in rules.following(from) {
            let at = change.timestamp().as_nanosecond();
            if at >= end {
                break;
            }
            if std::mem::replace(&mut before, change.offset()) != change.offset() {
                *(if at <= nanos { &mut start } else { &mut end }) = at;
            }
        }
        (Timestamp::saturating(start), Timestamp::saturating(end))
    }

    /// The first change of the clock after `time`.
    pub fn next_change(&self, time: Timestamp) -> Option<Timestamp> {
        let change = self.zone.rules().following(time.to_jiff()).next()?;
        Some(Timestamp::saturating(change.timestamp().as_nanosecond()))
    }
}
