//! Writing snapshots of tags, and reading them back as an Arrow stream.

use std::sync::Arc;

use arrow_array::{BooleanArray, LargeStringArray, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use serde::Deserialize;
use stepdex::{Control, DerivedTag, Error, Moment, Query, Scope, TagBatch, TagWriter};
use stepdex_ingest::TagReader;

use crate::arrow::{self, Producer};
use crate::error::Result;
use crate::index::Index;
use crate::input::{self, Source};
use crate::json;
use crate::location::Location;
use crate::work::{self, Threads};
use crate::write::Options;

/// Which snapshot a call means.
#[derive(Deserialize)]
pub struct Target<Date = Moment> {
    pub theme: String,
    pub date: Date,
}

#[pyfunction]
pub fn load_tags(
    py: Python<'_>,
    sources: Vec<Source>,
    location: Location,
    target: &str,
    layout: &str,
    input: &str,
    options: &str,
) -> Result<String> {
    let (Target::<Moment> { theme, date }, layout) = (json::read(target)?, json::read(layout)?);
    let (input, options): (_, Options) = (json::read(input)?, json::read(options)?);
    work::write(py, options.threads, move |cancel| {
        let strict = options.strict;
        let mut writer = TagWriter::new(location.storage()?, &theme, date, options.until(cancel)?)?;
        let reader = TagReader::new(input::find(sources)?, input, layout, &theme, date)?;
        let reader = reader.threads(rayon::current_num_threads());
        let mut report = reader.read(|batch| writer.push(batch), drop)?;
        report.warnings.extend(writer.take_warnings(report.user_column.take())?);
        strict.check(&report.warnings)?;
        Ok(json::write(&(report, writer.commit()?)))
    })
}

#[pyfunction]
pub fn derive_tags(
    py: Python<'_>,
    location: Location,
    definitions: Vec<String>,
    target: &str,
    days: Option<u32>,
    options: &str,
) -> Result<String> {
    let tags = definitions.iter().map(|it| it.parse());
    let tags: Vec<DerivedTag> = tags.collect::<stepdex::Result<_>>()?;
    let (target, options): (Target, Options) = (json::read(target)?, json::read(options)?);
    work::write(py, options.threads, move |cancel| {
        let (strict, storage) = (options.strict, location.storage()?);
        let (Target { theme, date }, options) = (target, options.until(cancel)?);
        let derive =
            |options| stepdex::derive_tags(storage.clone(), &theme, date, days, &tags, options);
        strict.rehearse(&options, derive)?;
        Ok(json::write(&[derive(options)?]))
    })
}

#[pyfunction]
pub fn save_tag(
    py: Python<'_>,
    location: Location,
    name: String,
    document: &str,
    options: &str,
) -> Result<String> {
    let (query, options): (_, Options) = (Query::from_json(document)?, json::read(options)?);
    work::write(py, options.threads, move |cancel| {
        let (strict, options) = (options.strict, options.until(cancel)?);
        let warnings = location.open()?.warnings_of(&query, &options.control)?;
        strict.check(&warnings)?;
        let summary = stepdex::save_tag(location.storage()?, &name, &query, options)?;
        Ok(json::write(&(serde_json::json!({"warnings": warnings}), summary)))
    })
}

#[pyfunction]
pub fn drop_tags(py: Python<'_>, location: Location, target: &str) -> Result<String> {
    let Target::<Option<Moment>> { theme, date } = json::read(target)?;
    work::write(py, Threads::default(), move |cancel| {
        let options = Options::default().until(cancel)?;
        Ok(json::write(&[stepdex::drop_tags(location.storage()?, &theme, date, options)?]))
    })
}

/// A row for each user who has a tag. Every stream starts from the first.
#[pyclass(frozen, module = "stepdex._native")]
pub struct Profiles {
    index: stepdex::Index,
    threads: Threads,
    scope: Scope,
}

impl Profiles {
    /// Also returns the warnings, which a stream has no way to give.
    pub fn new(py: Python<'_>, source: &Index, options: &str) -> Result<(Profiles, Vec<String>)> {
        #[derive(Deserialize)]
        struct Whom {
            audience: Option<stepdex::Expression>,
            as_of: Option<Moment>,
        }
        let (whom, mut scope) = (json::read::<Whom>(options)?, Scope::default());
        (scope.audience, scope.as_of) = (whom.audience, whom.as_of);
        let threads = source.threads;
        source.read(py, None, move |index, control| {
            let warnings = index.export_tags(&scope, control, |_| Ok(()))?;
            Ok((Profiles { index: index.clone(), threads, scope }, warnings))
        })
    }
}

#[pymethods]
impl Profiles {
    fn stream<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyCapsule>> {
        let (index, scope) = (self.index.clone(), self.scope.clone());
        let schema = Arc::new(Schema::new(vec![
            Field::new("user", DataType::LargeUtf8, true),
            Field::new("anonymous", DataType::Boolean, false),
            Field::new("tags", DataType::LargeUtf8, false),
        ]));
        let batches = Producer::start(schema.clone(), self.threads, move |send| {
            let sink = |tags| send(record_batch(schema.clone(), &tags)?);
            index.export_tags(&scope, &Control::new(), sink).map(drop)
        })?;
        Ok(arrow::give(py, batches)?)
    }
}

fn record_batch(schema: SchemaRef, tags: &TagBatch) -> stepdex::Result<RecordBatch> {
    let rows = tags.rows();
    let users: LargeStringArray = rows.iter().map(|row| row.user.or(row.device)).collect();
    let anonymous: BooleanArray = rows.iter().map(|row| Some(row.user.is_none())).collect();
    let tags = LargeStringArray::from_iter_values(rows.iter().map(|row| json::write(&row.tags)));
    RecordBatch::try_new(schema, vec![Arc::new(users), Arc::new(anonymous), Arc::new(tags)])
        .map_err(|error| Error::Input(error.to_string()))
}
