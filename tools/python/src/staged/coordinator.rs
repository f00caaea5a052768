//! The driver's end.

use pyo3::prelude::*;
use stepdex::staged::{self, Events};
use stepdex::{Error, Index, Moment};
use stepdex_ingest::{InputOptions, Reader, TagReader};

use super::note::Note;
use crate::error::Result;
use crate::input::{self, Source};
use crate::json;
use crate::location::Location;
use crate::tags::Target;
use crate::work::{self, Threads};
use crate::write::{Options, Strict};

/// A constructor's `heading` is the input without its rows. Reading that finds a wrong keyword
/// before any task has started.
#[pyclass(module = "stepdex._native")]
pub struct Coordinator {
    /// `None` once it has been asked to commit.
    inner: Option<staged::Coordinator>,
    /// `None` if the write has no input.
    reading: Option<InputOptions>,
    strict: Strict,
    #[pyo3(get)]
    plan: Vec<u8>,
    #[pyo3(get)]
    stages: Vec<usize>,
    /// Those that the index has already.
    #[pyo3(get)]
    properties: Vec<String>,
}

impl Coordinator {
    fn new(inner: staged::Coordinator, reading: Option<InputOptions>) -> Coordinator {
        let (plan, stages) = (inner.plan().to_vec(), inner.stages());
        let (properties, strict) = Default::default();
        Coordinator { inner: Some(inner), reading, strict, plan, stages, properties }
    }
}

fn events(heading: Source, input: &InputOptions, index: Option<&Index>) -> stepdex::Result<Events> {
    let reader = Reader::new(input::find(vec![heading])?, input.clone())?;
    let reader = index.into_iter().try_fold(reader, Reader::joining)?;
    let report = reader.part().read(|_| Ok(()), drop)?;
    let mut events = Events::default();
    events.source = report.source();
    // A heading does not show the columns inside maps and lists.
    events.source.event_column = events.source.event_column.or(input.event.clone());
    events.devices = report.has_devices;
    events.event_ids = report.event_ids;
    Ok(events)
}

#[pymethods]
impl Coordinator {
    #[staticmethod]
    fn build(
        py: Python<'_>,
        heading: Source,
        location: Location,
        input: &str,
        options: &str,
    ) -> Result<Coordinator> {
        let (input, options): (InputOptions, Options) = (json::read(input)?, json::read(options)?);
        work::write(py, options.threads, move |cancel| {
            let events = events(heading, &input, None)?;
            let (strict, mut options) = (options.strict, options.until(cancel)?);
            options.tz = input.tz.clone();
            let inner = staged::Coordinator::create(location.storage()?, options, events)?;
            Ok(Coordinator { strict, ..Coordinator::new(inner, Some(input)) })
        })
    }

    #[staticmethod]
    fn append(
        py: Python<'_>,
        heading: Source,
        location: Location,
        input: &str,
        options: &str,
    ) -> Result<Coordinator> {
        let (input, options): (InputOptions, Options) = (json::read(input)?, json::read(options)?);
        work::write(py, options.threads, move |cancel| {
            let index = location.open()?;
            let input = input.or(InputOptions::of(&index)?);
            let events = events(heading, &input, Some(&index))?;
            let (strict, options) = (options.strict, options.until(cancel)?);
            let inner = staged::Coordinator::append(location.storage()?, options, events)?;
            let properties = index.properties().to_vec();
            Ok(Coordinator { properties, strict, ..Coordinator::new(inner, Some(input)) })
        })
    }

    #[staticmethod]
    fn tags(
        py: Python<'_>,
        heading: Source,
        location: Location,
        target: &str,
        layout: &str,
        input: &str,
        options: &str,
    ) -> Result<Coordinator> {
        let (Target::<Moment> { theme, date }, layout) = (json::read(target)?, json::read(layout)?);
        let (input, options): (InputOptions, Options) = (json::read(input)?, json::read(options)?);
        work::write(py, options.threads, move |cancel| {
            TagReader::new(input::find(vec![heading])?, input.clone(), layout, &theme, date)?
                .read(|_| Ok(()), drop)?;
            let (strict, options) = (options.strict, options.until(cancel)?);
            let inner = staged::Coordinator::tags(location.storage()?, &theme, date, options)?;
            Ok(Coordinator { strict, ..Coordinator::new(inner, Some(input)) })
        })
    }

    #[staticmethod]
    fn compact(py: Python<'_>, location: Location, options: &str) -> Result<Coordinator> {
        let options: Options = json::read(options)?;
        work::write(py, options.threads, move |cancel| {
            let inner = staged::Coordinator::compact(location.storage()?, options.until(cancel)?)?;
            Ok(Coordinator::new(inner, None))
        })
    }

    /// The input keywords for the tasks, which for an append include the build's.
    #[getter]
    fn input(&self) -> String {
        json::write(&self.reading)
    }

    fn commit(&mut self, py: Python<'_>, receipts: Vec<Vec<u8>>) -> Result<String> {
        let inner = self.inner.take().ok_or_else(|| Error::Query("this write is over".into()))?;
        let max_bad_rows = self.reading.as_ref().map(|input| input.max_bad_rows);
        let strict = self.strict;
        work::write(py, Threads::default(), move |_| {
            let mut note = None;
            let summary = inner.commit(receipts, |notes| {
                note = max_bad_rows.map(|most| Note::of_all(notes, most)).transpose()?;
                note.as_ref().map_or(Ok(()), |note| strict.check(&note.warnings))
            })?;
            Ok(note.map_or_else(|| json::write(&[&summary]), |it| json::write(&(it, &summary))))
        })
    }
}
