//! The one result type. It serializes as the JSON result and flattens to one table.

mod cohorts;
mod experiment;
mod explanation;
mod figures;
mod flatten;
mod table;
#[cfg(test)]
mod tests;
mod trend;

use std::fmt;
use std::io::{self, Write};
use std::sync::Arc;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

pub use cohorts::{Cohort, Overall};
pub use experiment::{Difference, GroupTest};
pub use explanation::{Cause, Condition, Contrast, Conversion, Explanation, Finding};
pub use figures::{
    CountFigures, Figures, PathCount, SessionFigures, SessionLengths, StepCount, Timing, Transition,
};
pub use table::{Cell, CellKind, Heading, Table};
pub use trend::{Series, TrendFigures};

use super::document::{Query, TimeRange};
use super::explain::Sample;

/// What a query found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Answer {
    /// The figures over all groups.
    #[serde(flatten)]
    pub total: Figures,
    /// The keys of the groups, as the query wrote them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub by: Vec<String>,
    /// With `by`, the figures for each key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<Group>>,
    /// With `compare`, the same figures for the previous range.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<Box<Previous>>,
    /// How many groups or paths `top` left off.
    pub left_off: u64,
    /// For a funnel with `by`, the users who are in more than one group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub users_in_several_groups: Option<u64>,
    /// For sessions with `session_id`, the visible events that have no id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub events_without_session: Option<u64>,
    /// For paths with `start` and `end`, the users who take more than `depth` events to get there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub users_beyond_depth: Option<u64>,
    /// With `list`, the users or sessions, unless they were streamed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<Table>,
    /// The range and zone that the query resolved to.
    #[serde(flatten)]
    pub range: TimeRange,
    /// The standing filter of the index's definitions, if one applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub standing_where: Option<String>,
    /// If older events have expired, the time before which the index knows nothing of its users.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expired_before: Option<String>,
    /// The days that the audience's `did(E, 7d)` read, for each number of days.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub did_days: Vec<DidDays>,
    /// Reasons why the figures may not mean what was intended.
    pub warnings: Vec<String>,
    /// What the query cost.
    pub stats: Stats,
    /// The positions in `by` of the keys that are periods.
    #[serde(skip)]
    #[doc(hidden)]
    pub period_keys: Vec<usize>,
    /// The figures of a group that no event has, unless they are all zero.
    #[serde(skip)]
    pub(crate) absent_group: Option<Box<Figures>>,
    /// For `explain`, its users, until they have been searched.
    #[serde(skip)]
    pub(crate) sample: Option<Arc<Sample>>,
}

impl Answer {
    /// An answer with no groups, rows or warnings yet.
    pub(crate) fn new(query: &Query, range: TimeRange, total: Figures) -> Answer {
        let by: Vec<String> = query.by().iter().map(ToString::to_string).collect();
        Answer {
            total,
            groups: (!by.is_empty()).then(Vec::new),
            by,
            previous: None,
            left_off: 0,
            users_in_several_groups: None,
            events_without_session: None,
            users_beyond_depth: None,
            rows: None,
            range,
            standing_where: None,
            expired_before: None,
            did_days: Vec::new(),
            warnings: Vec::new(),
            stats: Stats::default(),
            period_keys: Vec::new(),
            absent_group: None,
            sample: None,
        }
    }

    /// The JSON result, on one line. Sums keep every digit.
    pub fn to_json(&self) -> String {
        let mut json = Vec::new();
        self.write_json(&mut json).expect("an answer is text, numbers and lists");
        String::from_utf8(json).expect("JSON is text")
    }

    /// Writes the same. It is not generic, so that it is optimized even if its caller is not.
    #[doc(hidden)]
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        table::buffered(out, |out| Ok(serde_json::to_writer(out, self)?))
    }
}

/// The figures for one combination of keys.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Group {
    /// A value for each key of `by`, or `None` where it is missing.
    pub key: Vec<Option<String>>,
    /// If a key is a period, whether the range or the data cuts it short at either end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partial: Option<bool>,
    /// The same kind of figures as the total.
    #[serde(flatten)]
    pub figures: Figures,
    /// For a funnel with `control`, its rate and how that differs from the control's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test: Option<GroupTest>,
}

impl Group {
    pub(crate) fn new(key: Vec<Option<String>>, figures: Figures) -> Group {
        Group { key, partial: None, figures, test: None }
    }
}

/// The figures of the range that a query is compared with.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Previous {
    /// The figures over all groups.
    #[serde(flatten)]
    pub total: Figures,
    /// One for each group of the answer, in the same order. A period's key is that of its
    /// counterpart in this range, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<Group>>,
    /// The range.
    #[serde(flatten)]
    pub range: TimeRange,
}

/// The calendar days that a `did(E, 7d)` read, in the query's zone. It displays as its dates.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DidDays {
    /// The number of days, as the query wrote it.
    pub days: u32,
    /// The first day, as `2026-01-05`, or `None` if the calendar does not go back so far.
    pub first: Option<String>,
    /// The last day, which is read too.
    pub last: String,
}

impl fmt::Display for DidDays {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.first {
            Some(first) if *first == self.last => f.write_str(first),
            Some(first) => write!(f, "{first} to {}", self.last),
            None => write!(f, "every day to {}", self.last),
        }
    }
}

/// What a query cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stats {
    /// Wall-clock milliseconds.
    pub elapsed_ms: f64,
    /// Segments that were opened.
    pub segments_read: u64,
    /// Segments that lay outside the range.
    pub segments_skipped: u64,
    /// The bytes of those segments that this query or any earlier one has read, since the index was
    /// opened. Only for the first query is it that query's own cost.
    pub bytes_read_since_open: u64,
}

impl Serialize for TimeRange {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut object = to.serialize_map(Some(3))?;
        object.serialize_entry("from", &self.from.map(|time| self.zone.format(time)))?;
        object.serialize_entry("before", &self.before.map(|time| self.zone.format(time)))?;
        object.serialize_entry("tz", &self.zone)?;
        object.end()
    }
}
