//! Wall-clock times to instants.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::{Offset, TimeZone};
use stepdex::{Error, Result};

use super::{DAY, Fault, SECOND};

pub(super) struct Zone {
    zone: TimeZone,
    /// The latest wall-clock second that was asked for, and its offset in nanoseconds.
    latest: Option<(i64, i64)>,
    fixed: Option<i64>,
    /// Whether some time has been read in this zone, and whether some had an offset other than 0.
    pub was_needed: bool,
    pub met_offset: bool,
}

impl Zone {
    /// The zone of `--tz`.
    pub fn given(zone: Option<&stepdex::Zone>) -> Result<Zone> {
        let rules = zone
            .map_or(Ok(TimeZone::UTC), |zone| DateTimeParser::new().parse_time_zone(zone.name()));
        rules.map(Zone::new).map_err(|error| Error::Query(format!("--tz: {error}")))
    }

    pub fn new(zone: TimeZone) -> Zone {
        let fixed = zone.to_fixed_offset().ok().map(nanos);
        Zone { fixed, zone, latest: None, was_needed: false, met_offset: false }
    }

    pub fn is_utc(&self) -> bool {
        self.fixed == Some(0)
    }

    /// The instant when the clock shows `wall`, in nanoseconds since it showed 1970.
    ///
    /// A time that a clock change repeats is the earlier one, and one that it skips moves forward.
    #[inline]
    pub fn instant(&mut self, wall: Option<i64>) -> Result<i64, Fault> {
        let wall = wall.ok_or(Fault::OutOfRange)?;
        self.was_needed = true;
        let offset = match self.fixed {
            Some(offset) => offset,
            None => self.offset_at(wall.div_euclid(SECOND)).ok_or(Fault::OutOfRange)?,
        };
        wall.checked_sub(offset).ok_or(Fault::OutOfRange)
    }

    /// The instant of `time` at `offset`, or without one in this zone.
    #[inline]
    pub fn resolve(&mut self, time: DateTime, offset: Option<Offset>) -> Result<i64, Fault> {
        self.met_offset |= offset.is_some_and(|offset| !offset.is_zero());
        let instant = offset.unwrap_or(Offset::UTC).to_timestamp(time).ok();
        let nanos = instant.and_then(|instant| i64::try_from(instant.as_nanosecond()).ok());
        if offset.is_some() { nanos.ok_or(Fault::OutOfRange) } else { self.instant(nanos) }
    }

    /// Whether a day starts at `instant`, here or in UTC.
    pub fn is_midnight(&self, instant: i64) -> bool {
        let offset = nanos(self.zone.to_offset(timestamp(instant)));
        [0, offset].iter().any(|offset| (instant % DAY + offset) % DAY == 0)
    }

    /// Whether clocks here and in `other` show the same at `instant`.
    pub fn agrees_with(&self, other: &TimeZone, instant: i64) -> bool {
        self.zone.to_offset(timestamp(instant)) == other.to_offset(timestamp(instant))
    }

    fn offset_at(&mut self, second: i64) -> Option<i64> {
        if self.latest.is_none_or(|(latest, _)| latest != second) {
            let time = Offset::UTC.to_datetime(Timestamp::from_second(second).ok()?);
            let instant = self.zone.to_timestamp(time).ok()?;
            self.latest = Some((second, (second - instant.as_second()) * SECOND));
        }
        self.latest.map(|(_, offset)| offset)
    }
}

fn nanos(offset: Offset) -> i64 {
    i64::from(offset.seconds()) * SECOND
}

fn timestamp(nanos: i64) -> Timestamp {
    Timestamp::from_nanosecond(nanos.into()).expect("jiff holds the years -9999 to 9999")
}
