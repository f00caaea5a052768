//! Hudi: a file is named `ID_TOKEN_INSTANT.parquet`, and an update writes its id again or, beside
//! it, a hidden `.ID_INSTANT.log.N`. The timeline tells which instants finished.

use std::io;
use std::path::Path;

use foldhash::{HashMap, HashSet};
use serde::Deserialize;

use super::{Format, Table, about, list, unknown};

pub(super) const FORMAT: Format = Format {
    noun: "a Hudi table",
    log: ".hoodie",
    is_entry: |name| name == "hoodie.properties",
    check,
};

/// What clustering and overwriting leave on the timeline.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReplaceCommit {
    partition_to_replace_file_ids: HashMap<String, Vec<String>>,
}

#[derive(Default)]
struct Timeline {
    unfinished: HashSet<String>,
    /// The ids of the replaced files, by partition.
    replaced: HashMap<String, HashSet<String>>,
    /// Hudi 1 writes its commits as Avro.
    has_unread_replacements: bool,
}

/// What the names in one partition tell, by file id.
#[derive(Default)]
struct Partition {
    newest: HashMap<String, String>,
    has_log: HashSet<String>,
}

fn check(table: &Table<'_>) -> io::Result<Option<String>> {
    let timeline = Timeline::read(table)?;
    let mut partitions = HashMap::<&Path, Partition>::default();
    let mut doubt = timeline.has_unread_replacements.then_some("some files have been replaced");
    for path in table.paths() {
        let folder = path.parent().unwrap_or(path);
        if !partitions.contains_key(folder) {
            partitions.insert(folder, Partition::of(&list(table.tree, &table.root.join(folder))?));
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let Some((id, instant)) = base_file(&name) else {
            doubt = Some("some files are not named as Hudi names them");
            continue;
        };
        let (partition, replaced) = (&partitions[folder], &timeline.replaced);
        let fact = if timeline.unfinished.contains(instant) {
            "belongs to a commit that did not finish"
        } else if partition.newest.get(id).is_some_and(|newest| newest != instant)
            || replaced.get(&*folder.to_string_lossy()).is_some_and(|ids| ids.contains(id))
        {
            "has been replaced by a later commit"
        } else if partition.has_log.contains(id) {
            "has changes in a log file"
        } else {
            continue;
        };
        return Ok(Some(about(path, fact)));
    }
    if partitions.values().any(|partition| !partition.has_log.is_empty()) {
        doubt = Some("some of its rows are in log files");
    }
    doubt.map_or(Ok(None), unknown)
}

/// The file's id and its instant.
fn base_file(name: &str) -> Option<(&str, &str)> {
    let mut parts = name.split('.').next()?.split('_');
    let (id, _token, instant) = (parts.next()?, parts.next()?, parts.next()?);
    stepdex::is_digits(instant).then_some((id, instant))
}

impl Partition {
    fn of(names: &[String]) -> Partition {
        let mut partition = Partition::default();
        for name in names {
            if let Some((id, instant)) = base_file(name) {
                let newest = partition.newest.entry(id.into()).or_default();
                *newest = instant.max(newest.as_str()).to_owned();
            } else if let Some((id, rest)) = name.trim_start_matches('.').split_once('_')
                && rest.contains(".log.")
            {
                partition.has_log.insert(id.into());
            }
        }
        partition
    }
}

impl Timeline {
    /// An entry is `INSTANT.ACTION`, with `.requested` or `.inflight` until it finishes. Hudi 1
    /// keeps them in `timeline/`, and adds `_END` to a finished instant.
    fn read(table: &Table<'_>) -> io::Result<Timeline> {
        let newer = list(table.tree, &table.root.join(FORMAT.log).join("timeline"))?;
        let entries = table.entries.iter().map(|name| ("", name));
        let (mut timeline, mut finished) = (Timeline::default(), HashSet::default());
        for (folder, name) in entries.chain(newer.iter().map(|name| ("timeline", name))) {
            let instant = name.split(['.', '_']).next().unwrap_or(name);
            if name.ends_with(".requested") || name.ends_with(".inflight") {
                timeline.unfinished.insert(instant.into());
            } else {
                finished.insert(instant);
            }
            if name.ends_with(".replacecommit") {
                timeline.replace(&table.read_entry(Path::new(folder).join(name))?);
            }
        }
        timeline.unfinished.retain(|instant| !finished.contains(instant.as_str()));
        Ok(timeline)
    }

    fn replace(&mut self, commit: &[u8]) {
        match serde_json::from_slice(commit) {
            Ok(ReplaceCommit { partition_to_replace_file_ids }) => {
                for (partition, ids) in partition_to_replace_file_ids {
                    self.replaced.entry(partition).or_default().extend(ids);
                }
            }
            Err(_) => self.has_unread_replacements = true,
        }
    }
}
