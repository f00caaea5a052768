//! The manifest: one generation of an index, as a JSON section in a file of its own.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::definitions::{DEFINITIONS, DefinitionsEntry, STANDING_DEFINITIONS};
use super::duplicates::{DuplicatesEntry, EventIds};
use super::names::FileName;
use super::snapshot::{self, SnapshotEntry};
use super::{File, FileBuilder, FileKind, IdKind, SectionKind};
use crate::limits::MAX_SHARDS;
use crate::{Duration, Result, Timestamp, sort};

/// The writer feature of a manifest that has `erased`.
const ERASED_IDS: u32 = 1;
/// The writer feature of a manifest that has `event_ids`.
const EVENT_IDS: u32 = 2;
pub(crate) const KNOWN_WRITER_FEATURES: u32 = ERASED_IDS | EVENT_IDS | DEFINITIONS;

/// Everything that a reader needs to know before it opens another file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub generation: u64,
    /// The checksums of the manifests before this one, newest first.
    pub ancestors: Vec<u32>,
    pub schema: Schema,
    /// How the first batch's input was read. Only the tools look inside.
    pub settings: serde_json::Value,
    pub shards: Vec<ShardEntry>,
    /// In order of number.
    pub batches: Vec<BatchEntry>,
    pub next_batch: u32,
    /// In order of theme and then date.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub snapshots: Vec<SnapshotEntry>,
    /// The ids whose input is dropped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub erased: Option<FileEntry>,
    /// Present if writers drop the events that come again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event_ids: Option<EventIds>,
    /// The columns, event names and filter that queries see, with audiences and reports.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub definitions: Option<DefinitionsEntry>,
    /// The events before this time have expired, but for any that came late.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expired_before: Option<Timestamp>,
    /// Files that only earlier generations name, kept for their readers until a compaction.
    pub retired: Vec<String>,
    /// Every commit from this generation on has spared the files of pending compactions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spared_from: Option<u64>,
}

/// The zone and the names that queries are resolved against.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Schema {
    pub tz: String,
    pub user_column: Option<String>,
    pub time_column: Option<String>,
    pub event_column: Option<String>,
    /// Every property that any batch has declared, in order of first appearance.
    pub properties: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ShardEntry {
    /// In order of creation. Those that are not patches are disjoint in time.
    pub segments: Vec<SegmentEntry>,
    /// In order of user number.
    pub id_runs: Vec<IdRunEntry>,
    /// Every user number so far is less than this.
    pub next_user: u32,
    /// What is known of the devices that hash to this shard, whichever shards their users are in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub link_runs: Vec<LinkRunEntry>,
}

/// A file's name, with enough to tell it from any other file of that name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct FileEntry {
    pub name: String,
    pub len: u64,
    pub checksum: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SegmentEntry {
    pub file: FileEntry,
    /// Dead rows included.
    pub rows: u32,
    /// The time of the earliest live row.
    pub first: Timestamp,
    /// The time of the latest live row.
    pub last: Timestamp,
    pub patch: bool,
    pub tombstones: Option<FileEntry>,
    /// The live rows of each batch that has any.
    pub batches: BTreeMap<u32, u32>,
    /// The bytes of memory that it took to make, which tell a compaction what it can merge.
    pub cost: u64,
}

/// The ids of the user numbers `start..end`, in an ids file or in the segment that brought them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct IdRunEntry {
    pub file: FileEntry,
    pub start: u32,
    pub end: u32,
    /// Fewer than the numbers, once a compaction has dropped some.
    pub ids: u32,
    pub text_bytes: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LinkRunEntry {
    pub file: FileEntry,
    /// Dead records included.
    pub records: u32,
    pub tombstones: Option<FileEntry>,
    /// The live records of each batch that has any, with the imported ones under 0.
    pub batches: BTreeMap<u32, u32>,
    /// The bytes of memory that it took to make, which tell a writer what it can merge.
    pub cost: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct BatchEntry {
    pub number: u32,
    pub name: Option<String>,
    pub fingerprint: Option<String>,
    /// If its input was several files, the start of the fingerprint that some would have alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// A checksum of the settings that its input was read with.
    pub settings: u32,
    /// The events that it brought, whether or not they are still live.
    pub events: u64,
    /// Only the newest batches have these.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub columns: Option<ColumnCounts>,
    /// A first and a last time between which most of its events lay.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub times: Option<[Timestamp; 2]>,
}

/// How many of a batch's events had a value in each column of its input.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ColumnCounts {
    pub event: Option<u64>,
    /// The events that were not anonymous.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub users: Option<u64>,
    pub properties: BTreeMap<String, u64>,
}

/// The shard of the user with this id. Spark, Python and ClickHouse all have the hash built in.
pub(crate) fn shard_of(kind: IdKind, text: &str, shards: usize) -> usize {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&[kind as u8]);
    hasher.update(text.as_bytes());
    hasher.finalize() as usize % shards
}

/// The bytes of an info section.
pub(crate) fn to_json(info: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(info).expect("the keys of every map are text or numbers")
}

pub(crate) fn from_json<T: serde::de::DeserializeOwned>(file: &File) -> Result<T> {
    serde_json::from_slice(file.section(SectionKind::Info)?.read()?)
        .map_err(|error| file.damaged(format!("the info section is malformed: {error}")))
}

impl Manifest {
    pub fn encode(&self) -> FileBuilder {
        let mut file = FileBuilder::new(FileKind::Manifest);
        file.add(SectionKind::Info, to_json(self));
        file.writer_features = self.erased.as_ref().map_or(0, |_| ERASED_IDS)
            | self.event_ids.as_ref().map_or(0, |_| EVENT_IDS);
        if let Some(definitions) = &self.definitions {
            file.writer_features |= DEFINITIONS;
            file.required_features |= if definitions.standing { STANDING_DEFINITIONS } else { 0 };
        }
        file
    }

    /// Reads the manifest that is named for `generation`.
    pub fn decode(file: &File, generation: u64) -> Result<Manifest> {
        file.verify_blocks()?;
        let manifest: Manifest = from_json(file)?;
        let numbers = manifest.batches.iter().map(|batch| batch.number);
        let rules = [
            (manifest.generation == generation, "its name gives its generation"),
            ((1..=MAX_SHARDS).contains(&manifest.shards.len()), "it has a shard, or not too many"),
            (numbers.chain([manifest.next_batch]).is_sorted_by(|a, b| a < b), "batches rise"),
            (
                snapshot::are_sound(&manifest.snapshots, manifest.shards.len()),
                "snapshots, their tags and their tables are in order",
            ),
            (
                manifest.erased.iter().all(|file| file.kind() == Some(FileKind::Erased))
                    && manifest.duplicates().all(|it| it.file.kind() == Some(FileKind::Duplicates)),
                "each file has a name of its kind",
            ),
        ];
        let mut rules = rules.into_iter().chain(manifest.shards.iter().flat_map(ShardEntry::rules));
        match rules.find(|(holds, _)| !holds) {
            Some((_, rule)) => Err(file.damaged(format!("breaks the rule that {rule}"))),
            None => Ok(manifest),
        }
    }

    pub fn segments(&self) -> impl Iterator<Item = &SegmentEntry> {
        self.shards.iter().flat_map(|shard| &shard.segments)
    }

    pub fn link_runs(&self) -> impl Iterator<Item = &LinkRunEntry> {
        self.shards.iter().flat_map(|shard| &shard.link_runs)
    }

    pub fn duplicates(&self) -> impl Iterator<Item = &DuplicatesEntry> {
        self.event_ids.iter().flat_map(|ids| &ids.duplicates)
    }

    /// The files that this generation reads, by name.
    pub fn files(&self) -> BTreeMap<&str, &FileEntry> {
        let of_segments = self.segments().flat_map(|s| [Some(&s.file), s.tombstones.as_ref()]);
        let of_links = self.link_runs().flat_map(|run| [Some(&run.file), run.tombstones.as_ref()]);
        let of_ids = self.shards.iter().flat_map(|shard| &shard.id_runs).map(|run| &run.file);
        let of_tags = self.snapshots.iter().flat_map(SnapshotEntry::files);
        of_segments
            .chain(of_links)
            .flatten()
            .chain(of_ids)
            .chain(of_tags)
            .chain(&self.erased)
            .chain(self.duplicates().map(|entry| &entry.file))
            .map(|file| (file.name.as_str(), file))
            .collect()
    }

    /// The mean of the days that have not expired, taking a part of one for a whole.
    pub fn daily_events(&self) -> u64 {
        let first = self.segments().map(|it| it.first).min().max(self.expired_before);
        // A wrong clock must not add its years.
        let of_most = self.batches.iter().filter_map(|it| it.times).map(|[_, last]| last).max();
        let span = first.zip(of_most.or(self.segments().map(|it| it.last).max()));
        span.map_or(0, |(first, last)| self.events() / (last.since(first).0 / Duration::DAY.0 + 1))
    }

    /// Whether it has events, and none from the first years of the epoch, as a made-up log may.
    pub fn is_long_after_epoch(&self) -> bool {
        self.segments().map(|it| it.first).min().is_some_and(|it| !it.is_near_epoch() && it.0 > 0)
    }

    /// What to say of a written time that must have been meant as a year, a month or an hour of a
    /// day, though it counts seconds.
    pub fn date_as_seconds(&self, time: Timestamp) -> Option<String> {
        let number = Some(time.0 / 1_000_000_000).filter(|it| it * 1_000_000_000 == time.0)?;
        let (day, hour) = (number / 100, number % 100);
        let is_later = || self.segments().map(|it| it.last).max().is_some_and(|last| last < time);
        let (noun, meant) = match (day, hour) {
            (19..22, _) if self.is_long_after_epoch() => ("year", format!("{number}-01-01")),
            (year @ 1900..2200, month @ 1..=12) if self.is_long_after_epoch() => {
                ("month", format!("{year}-{month:02}-01"))
            }
            (2000_0101..2100_0000, 0..24) if is_later() => {
                let day: jiff::civil::Date = day.to_string().parse().ok()?;
                ("hour", format!("{day}T{hour:02}:00"))
            }
            _ => return None,
        };
        Some(format!(
            "{number} is read as epoch seconds, which is {time}; for the {noun}, write {meant}"
        ))
    }

    pub fn bytes(&self) -> u64 {
        self.files().values().fold(0, |sum, file| sum.saturating_add(file.len))
    }

    pub fn events(&self) -> u64 {
        self.segments().map(SegmentEntry::live_rows).sum()
    }

    /// The live events of each batch that has any.
    pub fn events_by_batch(&self) -> BTreeMap<u32, u64> {
        let mut events = BTreeMap::new();
        for (&batch, &rows) in self.segments().flat_map(|segment| &segment.batches) {
            *events.entry(batch).or_default() += u64::from(rows);
        }
        events
    }
}

impl ShardEntry {
    /// The segments that are not patches, in order of time, each with its place in the list.
    pub fn bases(&self) -> Vec<(usize, &SegmentEntry)> {
        let mut bases: Vec<_> = self.segments.iter().enumerate().filter(|s| !s.1.patch).collect();
        sort::by_key(&mut bases, |(_, base)| base.first);
        bases
    }

    fn rules(&self) -> [(bool, &'static str); 6] {
        let named = |s: &SegmentEntry| {
            s.file.kind() == Some(FileKind::Segment)
                && s.tombstones.iter().all(|file| file.kind() == Some(FileKind::Tombstones))
        };
        let holds_ids =
            |run: &IdRunEntry| matches!(run.file.kind(), Some(FileKind::Segment | FileKind::Ids));
        let counted = |s: &SegmentEntry| {
            s.first <= s.last
                && (1..=s.rows.into()).contains(&s.live_rows())
                && s.tombstones.is_some() == (s.live_rows() < u64::from(s.rows))
        };
        let bounds = self.id_runs.iter().flat_map(|run| [run.start, run.end]);
        [
            (
                self.segments.iter().all(named) && self.id_runs.iter().all(holds_ids),
                "each file has a name of its kind",
            ),
            (self.segments.iter().all(counted), "a segment's bounds and live rows are possible"),
            (self.bases().is_sorted_by(|a, b| a.1.last < b.1.first), "base segments are disjoint"),
            (bounds.chain([self.next_user]).is_sorted(), "id runs rise"),
            (
                self.id_runs.iter().all(IdRunEntry::fits),
                "a run of ids fits its numbers and its file",
            ),
            (self.link_runs.iter().all(LinkRunEntry::is_sound), "a run of links is possible"),
        ]
    }
}

impl FileEntry {
    pub fn kind(&self) -> Option<FileKind> {
        FileName::parse(&self.name).map(FileName::kind)
    }
}

impl SegmentEntry {
    pub fn live_rows(&self) -> u64 {
        self.batches.values().copied().map(u64::from).sum()
    }
}

impl IdRunEntry {
    /// Each number takes a bit of the file at least.
    fn fits(&self) -> bool {
        let numbers = self.end.saturating_sub(self.start);
        self.ids <= numbers && u64::from(numbers / 8) <= self.file.len
    }
}

impl LinkRunEntry {
    pub fn live_records(&self) -> u64 {
        self.batches.values().copied().map(u64::from).sum()
    }

    fn is_sound(&self) -> bool {
        self.file.kind() == Some(FileKind::Links)
            && self.tombstones.iter().all(|file| file.kind() == Some(FileKind::Tombstones))
            && (1..=self.records.into()).contains(&self.live_records())
            && self.tombstones.is_some() == (self.live_records() < u64::from(self.records))
    }
}

impl BatchEntry {
    /// Its name or, without one, its number.
    pub fn label(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.number.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected values are Python's `zlib.crc32(kind + id) % 1000`.
    #[test]
    fn the_shard_hash_is_the_crc32_of_kind_and_id() {
        assert_eq!(shard_of(IdKind::User, "42", 1000), 597);
        assert_eq!(shard_of(IdKind::Device, "42", 1000), 426);
    }
}
