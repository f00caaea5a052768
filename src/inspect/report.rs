//! What inspecting and verifying an index report.

use serde::Serialize;
use serde_json::json;

use crate::{Definitions, Snapshot, Timestamp, Zone};

/// An overview of an index. Every count leaves out deleted events.
///
/// It describes the events as they are stored. The last three fields say what definitions make of
/// them.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// The number of the manifest; 0 for a lone segment.
    pub generation: u64,
    /// The time zone of the build.
    pub tz: String,
    /// Events.
    pub events: u64,
    /// Users with at least one event.
    pub users: u64,
    /// The bytes in the files that this generation names.
    pub bytes: u64,
    /// Deleted events whose bytes a compaction would drop.
    pub deleted_events: u64,
    /// Files that only earlier generations name, which a compaction would delete.
    pub retired_files: usize,
    /// The time of the earliest event.
    pub first: Option<Timestamp>,
    /// The time of the latest event.
    pub last: Option<Timestamp>,
    /// Shards.
    pub shards: usize,
    /// Segments, by shard and then in order of creation.
    pub segments: Vec<SegmentReport>,
    /// Batches, in logged order.
    pub batches: Vec<BatchReport>,
    /// The event column, then the properties.
    pub columns: Vec<ColumnReport>,
    /// Tag snapshots, by theme and then date.
    pub snapshots: Vec<Snapshot>,
    /// The days that have events, in order.
    pub days: Vec<DayReport>,
    /// The definitions, if there are any.
    pub definitions: Option<Definitions>,
    /// Events that the standing filter leaves out of queries.
    pub filtered_events: u64,
    /// The event column if any event names are defined, and then the defined columns, as queries
    /// see them.
    pub defined_columns: Vec<ColumnReport>,
}

impl Inspection {
    /// What `stepdex inspect --format json` prints: its times are ISO 8601 in `zone`, where
    /// serializing it gives nanoseconds.
    pub fn to_json(&self, zone: &Zone) -> String {
        let mut report = json!(self);
        report["first"] = json!(self.first.map(|time| zone.format(time)));
        report["last"] = json!(self.last.map(|time| zone.format(time)));
        for (at, segment) in self.segments.iter().enumerate() {
            report["segments"][at]["first"] = json!(zone.format(segment.first));
            report["segments"][at]["last"] = json!(zone.format(segment.last));
        }
        report.to_string()
    }
}

/// One segment.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SegmentReport {
    /// The file's name.
    pub file: String,
    /// The shard, from 0.
    pub shard: usize,
    /// Events that are not deleted.
    pub events: u64,
    /// Events that are.
    pub deleted_events: u64,
    /// The file's length.
    pub bytes: u64,
    /// The time of the earliest event.
    pub first: Timestamp,
    /// The time of the latest event.
    pub last: Timestamp,
    /// Whether it holds late events, and so may overlap other segments.
    pub patch: bool,
}

/// One build or append.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BatchReport {
    /// Its place in logged order, from 1.
    pub number: u32,
    /// Its name, if it was given one.
    pub name: Option<String>,
    /// Its events that are not deleted.
    pub events: u64,
}

/// One column.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ColumnReport {
    /// The name that queries use.
    pub name: String,
    /// Events that have a value.
    pub events: u64,
    /// Distinct values.
    pub keys: u64,
    /// The bytes of its sections in all segments.
    pub bytes: u64,
    /// The five values with the most events.
    pub top: Vec<KeyReport>,
    /// The least of its values that are numbers, as it is written.
    pub least: Option<String>,
    /// The greatest of them.
    pub greatest: Option<String>,
    /// The twenty event names that most often have a value in it.
    pub carried_by: Vec<CarrierReport>,
    /// How many event names ever have one.
    pub carriers: u64,
}

/// The events of one name that have a value in some column.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CarrierReport {
    /// The name, or `None` for the events that have none.
    pub event: Option<String>,
    /// How many of them have a value.
    pub events: u64,
}

/// One calendar day.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DayReport {
    /// Its date, as `2026-01-05`.
    pub day: String,
    /// Its events.
    pub events: u64,
    /// Their distinct users.
    pub users: u64,
}

/// One value of a column.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KeyReport {
    /// The value.
    pub value: String,
    /// Events that have it.
    pub events: u64,
    /// Distinct users of those events.
    pub users: u64,
}

/// Where the bytes of one file go.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FileLayout {
    /// The file's name.
    pub file: String,
    /// The file's length.
    pub bytes: u64,
    /// Its parts, by offset. Equal sections share their bytes.
    pub parts: Vec<FilePart>,
}

/// A range of a file's bytes.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FilePart {
    /// `bitmap`, `sequence`, `value` or `trailer`.
    pub region: &'static str,
    /// The name that the specification gives it.
    pub section: &'static str,
    /// The column that it belongs to.
    pub column: Option<String>,
    /// Its first byte.
    pub offset: u64,
    /// Its length.
    pub len: u64,
}

/// What was checked and found sound.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// Files, not counting the manifest.
    pub files: usize,
    /// Their bytes.
    pub bytes: u64,
    /// Events that are not deleted.
    pub events: u64,
}
