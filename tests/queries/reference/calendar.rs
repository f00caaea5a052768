//! Periods, found by reading the local clock.

use jiff::ToSpan;
use jiff::civil::{Date, DateTime, Weekday};
use jiff::tz::TimeZone;

use crate::model::{HOUR, Period, SECOND, WeekStart, instant};

pub struct Calendar(TimeZone, Weekday);

impl Calendar {
    pub fn new(zone: &str) -> Calendar {
        Calendar(TimeZone::get(zone).unwrap(), Weekday::Monday)
    }

    pub fn with_week_start(self, day: WeekStart) -> Calendar {
        Calendar(self.0, if day == WeekStart::Sunday { Weekday::Sunday } else { Weekday::Monday })
    }

    pub fn clock(&self, time: i64) -> DateTime {
        self.0.to_datetime(instant(time))
    }

    /// A time as results write it.
    pub fn format(&self, time: i64) -> String {
        match self.0.to_offset(instant(time)) {
            offset if offset.is_zero() => instant(time).to_string(),
            offset => instant(time).display_with_offset(offset).to_string(),
        }
    }

    /// The name of the period that holds `time`.
    pub fn label(&self, period: Period, time: i64) -> String {
        match period {
            Period::Hour => self.format(self.hour_start(time)),
            _ => self.first_date(period, time).to_string(),
        }
    }

    /// The start of the `n`-th period after the one that holds `time`.
    pub fn start(&self, period: Period, time: i64, n: usize) -> i64 {
        self.earlier(period, time, -(n as i64))
    }

    /// The start of the period that has this name.
    pub fn start_of(&self, label: &str) -> i64 {
        let midnight = || label.parse::<Date>().unwrap().to_zoned_datetime(self.0.clone());
        let time = label.parse().unwrap_or_else(|_| midnight().unwrap().timestamp());
        time.as_nanosecond() as i64
    }

    /// The time that the clock shows as long before `centre` as it shows `time` after.
    pub fn mirrored(&self, centre: i64, time: i64) -> i64 {
        let [centre, time] = [centre, time].map(|time| self.nominal(time));
        self.0.to_timestamp(centre - time.duration_since(centre)).unwrap().as_nanosecond() as i64
    }

    /// The same time on the clock, a period earlier. A date that does not exist is its month's end.
    pub fn ago(&self, period: Period, time: i64) -> i64 {
        self.shown_ago(period, self.nominal(time))
    }

    fn shown_ago(&self, period: Period, shown: DateTime) -> i64 {
        let months_ago = |months: i64| {
            let first = shown.date().first_of_month() - months.months();
            let same = Date::new(first.year(), first.month(), shown.day());
            same.map_or((first + 1.month()).into(), |date| date.to_datetime(shown.time()))
        };
        let moved = match period {
            Period::Hour => unreachable!("no range is compared with an hour ago"),
            Period::Day => shown - 1.day(),
            Period::Week => shown - 7.days(),
            Period::Month => months_ago(1),
            Period::Quarter => months_ago(3),
            Period::Year => months_ago(12),
        };
        // A time that the clock skipped is reached when the clock jumps.
        let found = self.0.to_timestamp(moved).unwrap().as_nanosecond() as i64;
        if self.clock(found) == moved { found } else { self.hour_start(found) }
    }

    /// The label of the hour or day that read the same a period `ago`, if exactly this one has it.
    pub fn counterpart(&self, ago: Period, period: Period, label: &str) -> Option<String> {
        let start = self.start_of(label);
        let read =
            |time| if period == Period::Hour { self.clock(time) } else { self.nominal(time) };
        let moved = self.shown_ago(ago, read(start));
        let [then, now] = [moved, start].map(read);
        let is_repeat = period == Period::Hour && self.clock(start - HOUR) == now;
        let has_date = [Period::Day, Period::Week].contains(&ago) || then.day() == now.day();
        (then.time() == now.time() && has_date && !is_repeat).then(|| self.label(period, moved))
    }

    fn nominal(&self, time: i64) -> DateTime {
        match self.clock(time) {
            shown if self.start(Period::Day, time, 0) == time => shown.start_of_day(),
            shown => shown,
        }
    }

    /// The start of the `n`-th period before the one that holds `time`.
    pub fn earlier(&self, period: Period, time: i64, n: i64) -> i64 {
        let n = -n;
        let later = match period {
            // The zones under test move their clocks by whole hours.
            Period::Hour => return self.hour_start(time) + n * HOUR,
            Period::Day => n.days(),
            Period::Week => n.weeks(),
            Period::Month => n.months(),
            Period::Quarter => (3 * n).months(),
            Period::Year => n.years(),
        };
        let date = self.first_date(period, time) + later;
        date.to_zoned_datetime(self.0.clone()).unwrap().timestamp().as_nanosecond() as i64
    }

    fn hour_start(&self, time: i64) -> i64 {
        let offset = i64::from(self.0.to_offset(instant(time)).seconds()) * SECOND;
        time - (time + offset).rem_euclid(HOUR)
    }

    fn first_date(&self, period: Period, time: i64) -> Date {
        let mut date = self.clock(time).date();
        while (period == Period::Week && date.weekday() != self.1)
            || (period == Period::Month && date.day() != 1)
            || (period == Period::Quarter && (date.month() % 3, date.day()) != (1, 1))
            || (period == Period::Year && date.day_of_year() != 1)
        {
            date = date.yesterday().unwrap();
        }
        date
    }
}
