//! Times as people write them, which may need a zone to become instants.

use std::fmt;
use std::str::FromStr;

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::temporal::Pieces;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::seconds::{self, Written};
use super::{Timestamp, Zone};
use crate::{Error, Result};

/// A date (`2026-01-11` or `20260111`), an ISO 8601 time, or epoch seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment(Reading);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reading {
    Instant(Timestamp),
    Local(DateTime),
}

impl Moment {
    /// The instant meant. Without an offset of its own, it is the first at which the clock in
    /// `zone` reaches this time. Years that no timestamp holds give the nearest one.
    pub fn resolve(self, zone: &Zone) -> Timestamp {
        match self.0 {
            Reading::Instant(time) => time,
            Reading::Local(local) => zone.first_instant(local),
        }
    }

    /// Whether it has no offset of its own.
    pub(crate) fn is_local(self) -> bool {
        matches!(self.0, Reading::Local(_))
    }

    fn from_epoch(text: &str) -> Option<Result<Moment>> {
        let nanos = i64::try_from(seconds::to_nanos(text)?).map_err(|_| {
            Error::Query(format!(
                "{text} epoch seconds is not between 1677-09-21 and 2262-04-11; if it counts \
                 milliseconds, divide it by 1000"
            ))
        });
        Some(nanos.map(|nanos| Timestamp(nanos).into()))
    }

    fn from_iso(text: &str) -> Result<Moment, jiff::Error> {
        let pieces = Pieces::parse(text)?;
        let local = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
        let instant = match (pieces.to_numeric_offset(), pieces.to_time_zone()?) {
            (Some(offset), _) => offset.to_timestamp(local)?,
            (None, Some(zone)) => zone.to_timestamp(local)?,
            (None, None) => return Ok(Moment(Reading::Local(local))),
        };
        Ok(Timestamp::saturating(instant.as_nanosecond()).into())
    }
}

/// Eight digits are a date, and never epoch seconds.
pub(crate) fn is_compact_date(text: &str) -> bool {
    text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_digit())
}

impl From<Timestamp> for Moment {
    fn from(time: Timestamp) -> Moment {
        Moment(Reading::Instant(time))
    }
}

impl FromStr for Moment {
    type Err = Error;

    fn from_str(text: &str) -> Result<Moment> {
        let text = text.trim();
        if let Some(moment) = Moment::from_epoch(text).filter(|_| !is_compact_date(text)) {
            return moment;
        }
        let in_utc = text.strip_suffix(" UTC").map(|time| format!("{time}Z"));
        Moment::from_iso(in_utc.as_deref().unwrap_or(text)).map_err(|_| {
            let first_day = text.get(..8).filter(|_| text.len() == 10).map(|it| format!("{it}01"));
            if first_day.is_some_and(|it| it.parse::<Date>().is_ok()) {
                return Error::Query(format!("{text:?} is not a time; there is no such day"));
            }
            Error::Query(format!(
                "{text:?} is not a time; write a date like 2026-01-11, a time like \
                 2026-01-11T09:30:00+08:00, or epoch seconds"
            ))
        })
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Reading::Instant(time) => time.fmt(f),
            Reading::Local(local) if local.time() == Time::midnight() => local.date().fmt(f),
            Reading::Local(local) => local.fmt(f),
        }
    }
}

impl Serialize for Moment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Takes text or a number, which is epoch seconds unless it spells a date such as `20260111`.
impl<'de> Deserialize<'de> for Moment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Moment, D::Error> {
        match Written::deserialize(deserializer)? {
            Written::Text(text) => text.parse(),
            Written::Number(number) => {
                let text = number.to_string();
                let is_date = text.parse::<Date>().is_ok_and(|date| date.year() >= 1900);
                Moment::from_epoch(&text).filter(|_| !is_date).unwrap_or_else(|| text.parse())
            }
        }
        .map_err(de::Error::custom)
    }
}

impl Timestamp {
    pub(super) fn saturating(nanos: i128) -> Timestamp {
        Timestamp(nanos.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
    }

    pub(super) fn to_jiff(self) -> jiff::Timestamp {
        jiff::Timestamp::from_nanosecond(self.0.into()).expect("jiff holds the years -9999 to 9999")
    }
}

/// Reads a [`Moment`] in UTC.
impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Timestamp> {
        Ok(text.parse::<Moment>()?.resolve(&Zone::default()))
    }
}

/// Writes ISO 8601 in UTC.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_jiff().fmt(f)
    }
}
