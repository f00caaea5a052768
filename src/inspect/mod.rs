//! Describes an index: what it holds, where its bytes go, and whether it is sound.

mod complete;
mod counted;
mod keys;
pub(crate) mod outline;
pub(crate) mod report;
mod verify;

use std::collections::BTreeMap;

use crate::format::manifest::{BatchEntry, SegmentEntry};
use crate::format::{ColumnName, File, FileKind};
use crate::index::View;
use crate::{Index, Result, Zone, parallel, sort};
use report::{BatchReport, ColumnReport, FileLayout, FilePart, Inspection, SegmentReport};

const TOP_KEYS: usize = 5;
const TOP_CARRIERS: usize = 20;

impl Index {
    /// Counts what the index holds. It reads every column of every segment.
    pub fn inspect(&self) -> Result<Inspection> {
        // Its other figures are of use even where the zone is unknown.
        self.inspect_in(&self.zone().unwrap_or_default())
    }

    /// [`Index::inspect`], with the days of another zone.
    #[doc(hidden)]
    pub fn inspect_in(&self, zone: &Zone) -> Result<Inspection> {
        let (manifest, stored) = (self.manifest(), self.viewed(View::Raw));
        self.open_ahead(manifest.segments(), 1)?;
        let definitions = self.definitions()?;
        let renamed = definitions.events().next().map(|_| "event");
        let defined = renamed.into_iter().chain(definitions.columns().map(|(name, _)| name));
        let seen = definitions.filter().map(|_| self.count_events()).transpose()?;
        let shards = manifest.shards.iter().enumerate();
        let segments: Vec<_> = shards
            .flat_map(|(shard, entry)| entry.segments.iter().map(move |s| segment_report(shard, s)))
            .collect();
        let by_batch = manifest.events_by_batch();
        let batch = |batch: &BatchEntry| BatchReport {
            number: batch.number,
            name: batch.name.clone(),
            events: by_batch.get(&batch.number).copied().unwrap_or(0),
        };
        let users =
            parallel::try_map(&manifest.shards, |it| Ok(self.files().active_users(it)?.len()))?;
        Ok(Inspection {
            generation: manifest.generation,
            tz: manifest.schema.tz.clone(),
            events: manifest.events(),
            users: users.into_iter().sum(),
            bytes: manifest.bytes(),
            deleted_events: segments.iter().map(|segment| segment.deleted_events).sum(),
            retired_files: manifest.retired.len(),
            first: segments.iter().map(|segment| segment.first).min(),
            last: segments.iter().map(|segment| segment.last).max(),
            shards: manifest.shards.len(),
            batches: manifest.batches.iter().map(batch).collect(),
            columns: stored.column_reports()?,
            snapshots: self.snapshots()?,
            segments,
            days: stored.count_days(zone)?,
            definitions: manifest.definitions.as_ref().map(|_| definitions.clone()),
            filtered_events: seen.map_or(0, |seen| manifest.events().saturating_sub(seen)),
            defined_columns: defined
                .map(|it| self.defined_column_report(it))
                .collect::<Result<_>>()?,
        })
    }

    /// The byte ranges of every file but the manifest. It reads their directories.
    pub fn layout(&self) -> Result<Vec<FileLayout>> {
        let mut layouts = Vec::new();
        for (name, named) in self.manifest().files() {
            let kind = named.kind().filter(|_| self.generation() > 0).unwrap_or(FileKind::Segment);
            let prefix = if kind == FileKind::Table { "tag." } else { "" };
            let parts = parts_of(&self.files().open(named, kind)?, prefix)?;
            layouts.push(FileLayout { file: name.to_owned(), bytes: named.len, parts });
        }
        Ok(layouts)
    }

    fn column_reports(&self) -> Result<Vec<ColumnReport>> {
        let mut bytes: BTreeMap<String, u64> = BTreeMap::new();
        for part in self.layout()?.into_iter().flat_map(|file| file.parts) {
            if let Some(column) = part.column {
                let sum = bytes.entry(column).or_default();
                *sum = sum.saturating_add(part.len);
            }
        }
        let report = |name: ColumnName<'_>| {
            let bytes = bytes.get(&label(name)).copied().unwrap_or(0);
            Ok(ColumnReport { name: label(name), bytes, ..self.summarize(name, TOP_KEYS)? })
        };
        let event = bytes.contains_key(&label(ColumnName::Event)).then_some(ColumnName::Event);
        let properties = self.manifest().schema.properties.iter();
        let names: Vec<_> =
            event.into_iter().chain(properties.map(|name| ColumnName::Property(name))).collect();
        let mut reports = parallel::try_map(names, report)?;
        // One at a time, since a query has its own threads.
        for report in &mut reports {
            (report.carried_by, report.carriers) = self.count_carriers(&report.name)?;
        }
        Ok(reports)
    }
}

fn segment_report(shard: usize, entry: &SegmentEntry) -> SegmentReport {
    SegmentReport {
        file: entry.file.name.clone(),
        shard,
        events: entry.live_rows(),
        deleted_events: u64::from(entry.rows) - entry.live_rows(),
        bytes: entry.file.len,
        first: entry.first,
        last: entry.last,
        patch: entry.patch,
    }
}

fn parts_of(file: &File, prefix: &str) -> Result<Vec<FilePart>> {
    let labels = file.columns().map(|column| Ok(format!("{prefix}{}", label(column?.name))));
    let labels = labels.collect::<Result<Vec<_>>>()?;
    let sections = file.entries().map(|entry| FilePart {
        region: entry.region_name(),
        section: entry.kind_name(),
        column: entry.column().and_then(|number| labels.get(number as usize).cloned()),
        offset: entry.offset,
        len: entry.len,
    });
    let tail = file.tail().map(|(section, bytes)| FilePart {
        region: "trailer",
        section,
        column: None,
        offset: bytes.start,
        len: bytes.end - bytes.start,
    });
    let mut parts: Vec<_> = sections.chain(tail).collect();
    sort::by_key(&mut parts, |part| part.offset);
    Ok(parts)
}

/// A column's name in queries, or in brackets if queries cannot name it.
fn label(name: ColumnName<'_>) -> String {
    match name {
        ColumnName::Event => "event".to_owned(),
        ColumnName::Property(name) => name.to_owned(),
        internal => format!("({internal:?})").to_lowercase(),
    }
}
