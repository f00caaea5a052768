//! Everything that changes an index.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use bytesize::ByteSize;
use pyo3::prelude::*;
use serde::Deserialize;
use stepdex::{Deletion, Error, Memory, Moment, Scope, Storage, WriteOptions, Writer, Zone};
use stepdex_ingest::{IdMap, InputOptions, Reader};

use crate::error::Result;
use crate::index::Index;
use crate::input::{self, Log, Source};
use crate::json;
use crate::location::Location;
use crate::work::{self, Threads};

/// The keywords of every write. Python's signatures say which go with which.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub threads: Threads,
    memory: Option<String>,
    shards: Option<u32>,
    overwrite: bool,
    batch: Option<String>,
    allow_duplicates: bool,
    dry_run: bool,
    missing_ok: bool,
    remember: bool,
    only_deleted: bool,
    pub strict: Strict,
}

/// Whether a warning stops a write before its commit.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Strict(bool);

impl Strict {
    pub fn check(self, warnings: &[String]) -> stepdex::Result<()> {
        if self.0 && !warnings.is_empty() {
            let warnings = warnings.join("; ");
            return Err(Error::Input(format!("--strict turns warnings into errors: {warnings}")));
        }
        Ok(())
    }

    /// Makes a write as a dry run first, since a warning must stop it and not follow it.
    pub fn rehearse(
        self,
        options: &WriteOptions,
        write: impl FnOnce(WriteOptions) -> stepdex::Result<stepdex::Summary>,
    ) -> stepdex::Result<()> {
        let mut rehearsal = options.clone();
        rehearsal.dry_run = true;
        if self.0 { self.check(&write(rehearsal)?.warnings) } else { Ok(()) }
    }
}

impl Options {
    pub fn until(self, cancel: Arc<AtomicBool>) -> stepdex::Result<WriteOptions> {
        let mut options = WriteOptions::default();
        if let Some(size) = self.memory {
            let wrong = |why: &str| Error::Query(format!("`memory`: {why}"));
            options.memory = size.parse::<ByteSize>().map_err(|why| wrong(&why))?.as_u64();
            // A small, bare number has lost its unit. As bytes, it would make a file of every event.
            if options.memory < bytesize::MIB && size.ends_with(|last: char| last.is_ascii_digit())
            {
                return Err(wrong("give a unit, as in 512MiB or 4GiB"));
            }
        }
        (options.shards, options.overwrite) = (self.shards, self.overwrite);
        (options.batch, options.allow_duplicates) = (self.batch, self.allow_duplicates);
        (options.dry_run, options.cancel) = (self.dry_run, Some(cancel));
        (options.missing_ok, options.remember) = (self.missing_ok, self.remember);
        options.only_deleted = self.only_deleted;
        Ok(options)
    }
}

#[pyfunction]
pub fn build(
    py: Python<'_>,
    log: Log,
    location: Location,
    input: &str,
    options: &str,
) -> Result<String> {
    let (input, options): (_, Options) = (json::read(input)?, json::read(options)?);
    work::write(py, options.threads, move |cancel| {
        create(log, location.storage()?, input, options, cancel)
    })
}

#[pyfunction]
pub fn build_in_memory(
    py: Python<'_>,
    log: Log,
    input: &str,
    options: &str,
) -> Result<(Index, String)> {
    let (input, options): (_, Options) = (json::read(input)?, json::read(options)?);
    let (storage, threads) = (Arc::new(Memory::new()), options.threads);
    work::write(py, threads, move |cancel| {
        let reports = create(log, storage.clone(), input, options, cancel)?;
        Ok((Index { inner: stepdex::Index::open_storage(storage)?, threads }, reports))
    })
}

fn create(
    log: Log,
    storage: Arc<dyn Storage>,
    input: InputOptions,
    options: Options,
    cancel: Arc<AtomicBool>,
) -> stepdex::Result<String> {
    let (strict, mut options) = (options.strict, options.until(cancel)?);
    options.tz = input.tz.clone();
    let reader = input::reader(log, input)?;
    load(reader, Writer::create(storage, options)?, strict)
}

#[pyfunction]
pub fn append(
    py: Python<'_>,
    log: Log,
    location: Location,
    input: &str,
    options: &str,
) -> Result<String> {
    let (input, options): (InputOptions, Options) = (json::read(input)?, json::read(options)?);
    work::write(py, options.threads, move |cancel| {
        let (index, strict) = (location.open()?, options.strict);
        let reader = input::reader(log, input.or(InputOptions::of(&index)?))?;
        let writer = Writer::append(location.storage()?, options.until(cancel)?)?;
        load(reader.joining(&index)?, writer, strict)
    })
}

#[pyfunction]
pub fn import_links(
    py: Python<'_>,
    links: Vec<Source>,
    location: Location,
    input: &str,
    options: &str,
) -> Result<String> {
    let (input, options): (InputOptions, Options) = (json::read(input)?, json::read(options)?);
    work::write(py, options.threads, move |cancel| {
        let table =
            IdMap::new(input::find(links)?, &input.or(InputOptions::of(&location.open()?)?))?;
        let strict = options.strict;
        let mut writer = Writer::append(location.storage()?, options.until(cancel)?)?;
        let (count, mut warnings) =
            table.read_with_warnings(&writer.zone()?, |links| writer.push_links(links))?;
        strict.check(&warnings)?;
        let summary = writer.commit_if(stepdex::Source::default(), |more| {
            warnings.extend(more);
            strict.check(&warnings)
        })?;
        let report = serde_json::json!({"links_imported": count, "warnings": warnings});
        Ok(json::write(&(report, summary)))
    })
}

/// Returns the reader's report and the writer's.
fn load(reader: Reader, mut writer: Writer, strict: Strict) -> stepdex::Result<String> {
    let reader = reader.threads(rayon::current_num_threads());
    let mut report = reader.read_into(&mut writer, drop)?;
    strict.check(&report.warnings)?;
    let summary = writer.commit_if(report.source(), |warnings| {
        report.warnings.extend(warnings);
        strict.check(&report.warnings)
    })?;
    report.settle(&summary);
    Ok(json::write(&(report, summary)))
}

#[pyfunction]
pub fn compact(py: Python<'_>, location: Location, options: &str) -> Result<String> {
    let options: Options = json::read(options)?;
    work::write(py, options.threads, move |cancel| {
        Ok(json::write(&[stepdex::compact(location.storage()?, options.until(cancel)?)?]))
    })
}

#[derive(Deserialize)]
struct Target {
    users: Option<Vec<String>>,
    devices: Option<Vec<String>>,
    batch: Option<String>,
    from: Option<Moment>,
    before: Option<Moment>,
    tz: Option<Zone>,
}

impl Target {
    fn deletion(self, location: &Location) -> stepdex::Result<Deletion> {
        let mut scope = Scope::default();
        (scope.from, scope.before, scope.tz) = (self.from, self.before, self.tz);
        match (self.users, self.devices, self.batch, scope.from.or(scope.before)) {
            (Some(users), None, None, None) => Ok(Deletion::Users(users)),
            (None, Some(devices), None, None) => Ok(Deletion::Devices(devices)),
            (None, None, Some(batch), None) => Ok(Deletion::Batch(batch)),
            (None, None, None, Some(_)) => {
                let range = scope.range(location.open()?.zone()?.name())?;
                Ok(Deletion::Range { from: range.from, before: range.before })
            }
            _ => Err(Error::Query(
                "pass one of `users`, `devices`, `batch`, or a range with `from_` and `before`"
                    .into(),
            )),
        }
    }
}

#[pyfunction]
pub fn delete(py: Python<'_>, location: Location, target: &str, options: &str) -> Result<String> {
    let (target, options): (Target, Options) = (json::read(target)?, json::read(options)?);
    work::write(py, options.threads, move |cancel| {
        let deletion = target.deletion(&location)?;
        let (strict, options) = (options.strict, options.until(cancel)?);
        let delete = |options| stepdex::delete(location.storage()?, &deletion, options);
        strict.rehearse(&options, delete)?;
        Ok(json::write(&[delete(options)?]))
    })
}
