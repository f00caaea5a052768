//! The fields that every kind of query has.

use serde::Serialize;

use super::is_default;
use crate::{Error, Expression, Moment, Result, Timestamp, Zone};

/// Which events and users a query sees.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scope {
    /// The first time in the range.
    #[serde(skip_serializing_if = "is_default")]
    pub from: Option<Moment>,
    /// The first time after the range.
    #[serde(skip_serializing_if = "is_default")]
    pub before: Option<Moment>,
    /// The zone of dates and calendar periods; by default the index's.
    #[serde(skip_serializing_if = "is_default")]
    pub tz: Option<Zone>,
    /// The document's `where`: events that fail it are invisible.
    #[serde(rename = "where", skip_serializing_if = "is_default")]
    pub filter: Option<Expression>,
    /// Only users who match this count.
    #[serde(skip_serializing_if = "is_default")]
    pub audience: Option<Expression>,
    /// The day whose tags are read; by default the range's first.
    #[serde(skip_serializing_if = "is_default")]
    pub as_of: Option<Moment>,
}

/// A query's range as instants, and the zone that it was read in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TimeRange {
    /// The first time in the range.
    pub from: Option<Timestamp>,
    /// The first time after the range.
    pub before: Option<Timestamp>,
    /// The zone of the query's dates and periods.
    pub zone: Zone,
}

impl Scope {
    /// Resolves the range, in the zone named `default_zone` unless the query has its own.
    #[doc(hidden)]
    pub fn range(&self, default_zone: &str) -> Result<TimeRange> {
        let zone = self.tz.clone().map_or_else(|| default_zone.parse(), Ok)?;
        let [from, before] = [self.from, self.before].map(|end| end.map(|end| end.resolve(&zone)));
        if let Some((from, before)) = from.zip(before).filter(|(from, before)| from > before) {
            let (from, before) = (zone.format(from), zone.format(before));
            return Err(Error::Query(format!(
                "`from` ({from}) is later than `before` ({before}); swap them"
            )));
        }
        Ok(TimeRange { from, before, zone })
    }
}
