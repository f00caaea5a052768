//! Times written as text: ISO 8601, its looser relatives, and `--time-format` patterns.

use jiff::civil::{Date, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};

use super::{Fault, Zone};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DayOrder {
    DayFirst,
    MonthFirst,
}

impl DayOrder {
    pub fn describe(self) -> &'static str {
        match self {
            DayOrder::DayFirst => "dates with the day first",
            DayOrder::MonthFirst => "dates with the month first",
        }
    }
}

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Without an `order`, any date that starts with two small numbers is [`Fault::EitherWayRound`].
#[inline]
pub(super) fn parse(text: &str, order: Option<DayOrder>, zone: &mut Zone) -> Result<i64, Fault> {
    // A failed parse is slow, so the strict parser only sees text that it is likely to take.
    let is_iso = match text.as_bytes() {
        [_, _, _, _, b'-', _, _, b'-', _, _, b'T' | b' ', _, _, b':', clock @ ..] => {
            !clock.contains(&b' ')
        }
        [_, _, _, _, _, _, _, _, b'T', ..] => true,
        _ => false,
    };
    if is_iso && let Ok(pieces) = Pieces::parse(text) {
        let time = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
        let offset = pieces.to_numeric_offset();
        return match pieces.to_time_zone().map_err(|_| Fault::Unreadable)? {
            Some(named) if offset.is_none() => Zone::new(named).resolve(time, None),
            _ => zone.resolve(time, offset),
        };
    }
    let mut cursor = Cursor(text);
    let date = cursor.date(order)?;
    let time = cursor.clock().ok_or(Fault::Unreadable)?;
    match cursor.offset() {
        Some(offset) => zone.resolve(date.to_datetime(time), offset),
        None => {
            // Abbreviations such as CST and IST each stand for several zones.
            let name = Some(cursor.0).filter(|name| name.contains('/'));
            let named = name.and_then(|name| TimeZone::get(name).ok()).ok_or(Fault::Unreadable)?;
            Zone::new(named).resolve(date.to_datetime(time), None)
        }
    }
}

pub(super) fn parse_with(pattern: &str, text: &str, zone: &mut Zone) -> Result<i64, Fault> {
    let mut parts = BrokenDownTime::parse(pattern, text).map_err(|_| Fault::Unreadable)?;
    if let Some(instant) = parts.timestamp() {
        return i64::try_from(instant.as_nanosecond()).map_err(|_| Fault::OutOfRange);
    }
    if parts.day().is_none() && parts.month().is_some() {
        parts.set_day(Some(1)).map_err(|_| Fault::Unreadable)?;
    }
    let time = parts.to_datetime().map_err(|_| Fault::Unreadable)?;
    match parts.iana_time_zone().filter(|_| parts.offset().is_none()) {
        Some(name) => {
            Zone::new(TimeZone::get(name).map_err(|_| Fault::Unreadable)?).resolve(time, None)
        }
        None => zone.resolve(time, parts.offset()),
    }
}

/// Whether `text` is like `18:00`, `6:00:30 PM` or `18:00:00Z`, with no date.
pub(super) fn is_time_of_day(text: &str) -> bool {
    let mut cursor = Cursor(text);
    let has_hours = text.find(':').is_some_and(|at| matches!(at, 1 | 2));
    has_hours && cursor.clock().is_some() && cursor.offset().is_some()
}

/// The order in which more of `texts` are dates. Rows that need the other order are then bad rows.
pub(super) fn settle_order<'a>(texts: impl Iterator<Item = &'a str>) -> Option<DayOrder> {
    let is_date = |text, order| i64::from(Cursor(text).date(Some(order)).is_ok());
    let lead: i64 = texts
        .map(|text| is_date(text, DayOrder::DayFirst) - is_date(text, DayOrder::MonthFirst))
        .sum();
    (lead != 0).then_some(if lead > 0 { DayOrder::DayFirst } else { DayOrder::MonthFirst })
}

/// Whether some dates start with the year and could all be turned round, and the others could not.
/// A spreadsheet leaves that when it reads dates in the wrong order, and keeps as text those it cannot.
pub(super) fn are_half_converted<'a>(texts: impl Iterator<Item = &'a str>) -> bool {
    let (mut converted, mut kept) = (false, false);
    for text in texts {
        match Cursor(text).date(None) {
            Ok(date) if date.day() <= 12 => converted |= date.day() != date.month(),
            Err(Fault::EitherWayRound) if settle_order([text].into_iter()).is_some() => kept = true,
            Ok(_) | Err(Fault::EitherWayRound) => return false,
            Err(_) => {}
        }
    }
    converted && kept
}

/// Some order, if both read `text` alike, as they do `01/01/2026` and `45/45/2026`.
pub(super) fn any_order(text: &str) -> Option<DayOrder> {
    let date = |order| Cursor(text).date(Some(order));
    (date(DayOrder::DayFirst) == date(DayOrder::MonthFirst)).then_some(DayOrder::DayFirst)
}

/// One of the three parts of a date.
#[derive(Clone, Copy)]
enum Part {
    Number { value: i32, digits: usize },
    Month(i32),
}

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn date(&mut self, order: Option<DayOrder>) -> Result<Date, Fault> {
        use Part::{Month, Number};
        if self.name(&WEEKDAYS).is_some() {
            self.take(|c| matches!(c, ',' | ' '));
        }
        let first = self.part().ok_or(Fault::Unreadable)?;
        let (year, month, day) = if let Number { value, digits: 8 } = first {
            (value / 10_000, value / 100 % 100, value % 100)
        } else {
            let mut next = || {
                self.take(|c| matches!(c, '-' | '/' | '.' | ',' | ' ' | '年' | '月'));
                self.part().ok_or(Fault::Unreadable)
            };
            match (first, next()?, next()?) {
                (
                    Number { value: year, digits: 4 },
                    Number { value: month, .. } | Month(month),
                    Number { value: day, digits: ..=2 },
                ) => (year, month, day),
                (Month(month), Number { value: day, .. }, year)
                | (Number { value: day, .. }, Month(month), year) => (full_year(year)?, month, day),
                (Number { value: a, digits: ..=2 }, Number { value: b, digits: ..=2 }, year) => {
                    match (order, year) {
                        (Some(DayOrder::DayFirst), _) => (full_year(year)?, b, a),
                        (Some(DayOrder::MonthFirst), _) => (full_year(year)?, a, b),
                        (None, Number { digits: 4, .. }) => return Err(Fault::EitherWayRound),
                        (None, _) => {
                            return Err(full_year(year).err().unwrap_or(Fault::TwoDigitYear));
                        }
                    }
                }
                _ => return Err(Fault::Unreadable),
            }
        };
        self.take(|c| c == '日');
        let small = |value: i32| i8::try_from(value).map_err(|_| Fault::Unreadable);
        Date::new(year as i16, small(month)?, small(day)?).map_err(|_| Fault::Unreadable)
    }

    fn part(&mut self) -> Option<Part> {
        match self.number() {
            Some((value, digits)) => Some(Part::Number { value, digits }),
            None => self.name(&MONTHS).map(|index| Part::Month(index as i32 + 1)),
        }
    }

    /// Midnight if there is nothing more.
    fn clock(&mut self) -> Option<Time> {
        self.take(|c| c.is_whitespace() || matches!(c, 'T' | ',' | ':' | '_'));
        let Some((mut hour, digits)) = self.number() else { return Some(Time::midnight()) };
        let (minute, second, nanos);
        if digits == 6 {
            (hour, minute, second) = (hour / 10_000, hour / 100 % 100, hour % 100);
        } else {
            minute = self.sixtieths()?;
            second = if self.0.starts_with(':') { self.sixtieths()? } else { 0 };
        }
        nanos = self.fraction();
        self.take(char::is_whitespace);
        // The name of a zone may follow instead, as in `America/New_York`.
        let is_zone = self.0.split(' ').next().is_some_and(|word| word.contains('/'));
        for (mark, start) in [("am", 0), ("pm", 12)] {
            if !is_zone && self.eat(mark) {
                hour = (1..=12).contains(&hour).then_some(hour % 12 + start)?;
            }
        }
        // A leap second becomes the second before it, as it does in the strict parser.
        let second = if second == 60 { 59 } else { second };
        Time::new(i8::try_from(hour).ok()?, minute as i8, second as i8, nanos).ok()
    }

    fn sixtieths(&mut self) -> Option<i32> {
        self.eat(":")
            .then(|| self.number())?
            .filter(|&(_, digits)| digits == 2)
            .map(|(value, _)| value)
    }

    fn fraction(&mut self) -> i32 {
        if !self.eat(".") && !self.eat(",") {
            return 0;
        }
        let digits = self.take(|c| c.is_ascii_digit()).bytes().chain(std::iter::repeat(b'0'));
        digits.take(9).fold(0, |sum, digit| sum * 10 + i32::from(digit - b'0'))
    }

    /// The offset that the rest of the text gives, if any. `None` if the rest is something else.
    fn offset(&mut self) -> Option<Option<Offset>> {
        self.take(char::is_whitespace);
        let mut rest = Cursor(self.0);
        let mut offset =
            ["utc", "gmt", "z"].iter().any(|name| rest.eat(name)).then_some(Offset::UTC);
        if let Some(sign) = [("+", 1), ("-", -1)].iter().find(|(mark, _)| rest.eat(mark)) {
            let (hours, minutes) = match rest.number()? {
                (both, 4) => (both / 100, both % 100),
                (hours, 1 | 2) if rest.0.starts_with(':') => (hours, rest.sixtieths()?),
                (hours, 1 | 2) => (hours, 0),
                _ => return None,
            };
            let seconds = (minutes < 60).then_some(sign.1 * (hours * 3600 + minutes * 60))?;
            offset = Some(Offset::from_seconds(seconds).ok()?);
            // Go and JavaScript follow the offset with the zone's name, and Go adds a stopwatch.
            rest.0 = rest.0.split_once(" m=").map_or(rest.0, |(name, _)| name);
            rest.take(|c| c.is_ascii_alphabetic() || matches!(c, ' ' | '(' | ')' | '/' | '_'));
        }
        rest.0.is_empty().then_some(offset)
    }

    /// A number, and how many digits it has.
    fn number(&mut self) -> Option<(i32, usize)> {
        let len = self.0.bytes().take_while(u8::is_ascii_digit).count();
        let value = self.0[..len].parse().ok().filter(|_| len <= 8)?;
        self.0 = &self.0[len..];
        Some((value, len))
    }

    /// Which of `names` comes next, whole or cut to three letters or more.
    fn name(&mut self, names: &[&str]) -> Option<usize> {
        let len = self.0.bytes().take_while(u8::is_ascii_alphabetic).count();
        let word = Some(&self.0[..len]).filter(|_| len >= 3)?;
        let index = names
            .iter()
            .position(|name| name.get(..len).is_some_and(|name| name.eq_ignore_ascii_case(word)))?;
        self.0 = &self.0[len..];
        Some(index)
    }

    fn eat(&mut self, word: &str) -> bool {
        let split =
            self.0.split_at_checked(word.len()).filter(|(head, _)| head.eq_ignore_ascii_case(word));
        split.map(|(_, rest)| self.0 = rest).is_some()
    }

    fn take(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.0.split_at(self.0.len() - self.0.trim_start_matches(wanted).len());
        self.0 = rest;
        taken
    }
}

/// Two digits are a year from 1969 to 2068, as in POSIX.
fn full_year(year: Part) -> Result<i32, Fault> {
    match year {
        Part::Number { value, digits: 4 } => Ok(value),
        Part::Number { value, digits: 2 } => Ok(value + if value < 69 { 2000 } else { 1900 }),
        _ => Err(Fault::Unreadable),
    }
}
