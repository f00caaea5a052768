//! Time zones, by name or by offset.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use jiff::Span;
use jiff::civil::DateTime;
use jiff::fmt::temporal::{DateTimeParser, DateTimePrinter};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use super::Timestamp;
use crate::text::{nearest, serde_as_text};
use crate::{Error, Result};

/// A time zone: `UTC`, a name such as `Asia/Shanghai`, or an offset such as `+05:30`.
#[derive(Clone, Debug)]
pub struct Zone {
    name: String,
    rules: TimeZone,
}

impl Zone {
    /// The zone's name or offset.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// `time` in ISO 8601, on this zone's clock and with its offset.
    pub fn format(&self, time: Timestamp) -> String {
        let mut text = String::with_capacity("2026-01-01T00:00:00.000000000+00:00".len());
        self.write(time, &mut text);
        text
    }

    /// Appends the same to a string or to bytes.
    pub(crate) fn write(&self, time: Timestamp, out: &mut dyn jiff::fmt::Write) {
        const PRINTER: DateTimePrinter = DateTimePrinter::new();
        let instant = time.to_jiff();
        let printed = match self.rules.to_offset(instant) {
            // ISO 8601 cannot write the odd seconds that offsets had before standard time.
            offset if offset == Offset::UTC || offset.seconds() % 60 != 0 => {
                PRINTER.print_timestamp(&instant, out)
            }
            offset => PRINTER.print_timestamp_with_offset(&instant, offset, out),
        };
        printed.expect("memory takes any text");
    }

    /// The start of the range that ends at `from`, and is as long on the clock as the one from there
    /// to `before`. Whole days stay whole when the clocks change.
    pub(crate) fn as_long_before(&self, from: Timestamp, before: Timestamp) -> Timestamp {
        let [start, end] = [from, before].map(|time| self.nominal(time));
        self.first_instant(start.saturating_sub(start.duration_until(end))).min(from)
    }

    /// When the clock showed the same, some days or months before it was `shown`. A date that its month
    /// lacks is reached when that month ends, so ranges that meet still meet once they are moved.
    pub(super) fn earlier_by(&self, length: Span, shown: DateTime) -> Timestamp {
        let moved = match shown.saturating_sub(length) {
            moved if length.get_days() == 0 && moved.day() != shown.day() => {
                moved.start_of_day().saturating_add(Span::new().days(1))
            }
            moved => moved,
        };
        self.first_instant(moved)
    }

    /// What the clock shows at `time`, but midnight at the start of a day that has none.
    pub(super) fn nominal(&self, time: Timestamp) -> DateTime {
        let shown = self.clock(time);
        if self.first_instant(shown.start_of_day()) == time { shown.start_of_day() } else { shown }
    }

    /// What the clock shows at `time`.
    pub(crate) fn clock(&self, time: Timestamp) -> DateTime {
        self.rules.to_datetime(time.to_jiff())
    }

    pub(super) fn rules(&self) -> &TimeZone {
        &self.rules
    }

    /// The first instant at which the clock shows `local`, or jumps over it.
    pub(super) fn first_instant(&self, local: DateTime) -> Timestamp {
        let instant = match self.rules.to_ambiguous_timestamp(local).offset() {
            AmbiguousOffset::Unambiguous { offset }
            | AmbiguousOffset::Fold { before: offset, .. } => offset.to_timestamp(local).ok(),
            AmbiguousOffset::Gap { after, .. } => after
                .to_timestamp(local)
                .ok()
                .and_then(|early| Some(self.rules.following(early).next()?.timestamp())),
        };
        let beyond = Timestamp(if local.year() < 1970 { i64::MIN } else { i64::MAX });
        instant.map_or(beyond, |instant| Timestamp::saturating(instant.as_nanosecond()))
    }
}

/// UTC.
impl Default for Zone {
    fn default() -> Zone {
        Zone { name: "UTC".to_owned(), rules: TimeZone::UTC }
    }
}

impl PartialEq for Zone {
    fn eq(&self, other: &Zone) -> bool {
        self.name == other.name
    }
}

impl Eq for Zone {}

impl Hash for Zone {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl FromStr for Zone {
    type Err = Error;

    fn from_str(text: &str) -> Result<Zone> {
        let text = text.trim();
        // The usual zone must not cost a walk through the system's database.
        if text.eq_ignore_ascii_case("UTC") {
            return Ok(Zone::default());
        }
        let rules = DateTimeParser::new().parse_time_zone(text).map_err(|_| {
            let names: Vec<String> = jiff::tz::db().available().map(|n| n.to_string()).collect();
            // `IST` is no slip for `EST`.
            let is_abbreviation = text.len() <= "AEST".len()
                && text.ends_with('T')
                && text.bytes().all(|it| it.is_ascii_uppercase());
            let near = nearest(text, names.iter().map(String::as_str)).filter(|_| !is_abbreviation);
            Error::Query(match near {
                Some(name) => format!("{text:?} is not a time zone; did you mean {name}?"),
                None => format!(
                    "{text:?} is not a time zone; write one like UTC, Asia/Shanghai or +05:30"
                ),
            })
        })?;
        if rules.iana_name().is_none() && !text.starts_with(['+', '-']) {
            // POSIX reads `UTC+8` as eight hours west, and people mean east.
            return Err(Error::Query(format!(
                "{text:?} could lie east or west of UTC; write a name like Asia/Shanghai, or an \
                 offset like +08:00"
            )));
        }
        Ok(Zone { name: rules.iana_name().unwrap_or(text).to_owned(), rules })
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

serde_as_text!(Zone);
