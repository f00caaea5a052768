//! An executor's end.

use std::path::PathBuf;
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_schema::ArrowError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use serde_json::json;
use stepdex::staged::{self, Message};
use stepdex::{Error, Moment};
use stepdex_ingest::{IdMap, InputOptions, Reader, TagReader};

use crate::error::Result;
use crate::input::{self, Source};
use crate::location::Location;
use crate::tags::Target;
use crate::work::{self, Threads};
use crate::{arrow, json};

type Post<'a> = &'a dyn Fn(Message) -> stepdex::Result<()>;

/// Runs parts of one write. Each method works on other threads while its messages are taken.
#[pyclass(frozen, module = "stepdex._native")]
pub struct Task {
    storage: Arc<dyn stepdex::Storage>,
    plan: Arc<[u8]>,
    threads: Threads,
    spill_directory: PathBuf,
}

impl Task {
    fn start(
        &self,
        work: impl FnOnce(staged::Task, Post<'_>) -> stepdex::Result<()> + Send + 'static,
    ) -> Result<Messages> {
        let task = staged::Task::new(self.storage.clone(), &self.plan)?;
        let task = task.spill_in(self.spill_directory.clone());
        Ok(Messages(Mutex::new(work::pipe(self.threads, move |post| work(task, post))?)))
    }
}

#[pymethods]
impl Task {
    #[new]
    fn new(
        location: Location,
        plan: &[u8],
        threads: Threads,
        spill_directory: PathBuf,
    ) -> Result<Task> {
        Ok(Task { storage: location.storage()?, plan: plan.into(), threads, spill_directory })
    }

    fn events(
        &self,
        part: u32,
        rows: Source,
        input: &str,
        properties: Vec<String>,
    ) -> Result<Messages> {
        let reader = Reader::new(input::find(vec![rows])?, json::read(input)?)?;
        self.start(move |task, post| {
            let mut intake = task.intake(part, post)?;
            let reader = reader.known_columns(properties).threads(rayon::current_num_threads());
            let report = reader.part().read(|events| intake.push(events), drop)?;
            intake.finish(Some(report.fingerprint), json!(report))
        })
    }

    fn links(&self, part: u32, rows: Source, input: &str) -> Result<Messages> {
        let table = IdMap::new(input::find(vec![rows])?, &json::read::<InputOptions>(input)?)?;
        self.start(move |task, post| {
            let mut intake = task.intake(part, post)?;
            let (count, warnings) =
                table.read_with_warnings(&intake.zone()?, |links| intake.push_links(links))?;
            let warnings = if count > 0 { warnings } else { Vec::new() };
            intake.finish(None, json!({"links_imported": count, "warnings": warnings}))
        })
    }

    fn tags(
        &self,
        part: u32,
        rows: Source,
        target: &str,
        layout: &str,
        input: &str,
    ) -> Result<Messages> {
        let (Target::<Moment> { theme, date }, layout) = (json::read(target)?, json::read(layout)?);
        let reader =
            TagReader::new(input::find(vec![rows])?, json::read(input)?, layout, &theme, date)?;
        self.start(move |task, post| {
            let mut intake = task.intake(part, post)?;
            let reader = reader.threads(rayon::current_num_threads()).part();
            let report = reader.read(|tags| intake.push_tags(tags), drop)?;
            intake.finish(None, json!(report))
        })
    }

    /// `inbox` is an Arrow stream of one column, the shard's messages in order.
    fn run(&self, stage: usize, shard: usize, inbox: &Bound<'_, PyCapsule>) -> Result<Messages> {
        let inbox = arrow::take("the inbox", inbox)?.flat_map(|batch| match messages(batch) {
            Ok(messages) => messages.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(Error::io("the inbox", std::io::Error::other(error)))],
        });
        self.start(move |task, post| task.run(stage, shard, inbox, post))
    }
}

fn messages(batch: Result<RecordBatch, ArrowError>) -> Result<Vec<Vec<u8>>, ArrowError> {
    let batch = batch?;
    let column = batch.columns().first().and_then(|column| column.as_binary_opt::<i64>());
    let column = column.ok_or_else(|| ArrowError::SchemaError("expected large binary".into()))?;
    Ok(column.iter().flatten().map(<[u8]>::to_vec).collect())
}

/// Each is a shard, and bytes for its task in the next stage. Dropping them stops the work.
#[pyclass(frozen, module = "stepdex._native")]
pub struct Messages(Mutex<Receiver<stepdex::Result<Message>>>);

#[pymethods]
impl Messages {
    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&self, py: Python<'_>) -> Result<Option<(usize, Vec<u8>)>> {
        let next = py.detach(|| self.0.lock().unwrap_or_else(PoisonError::into_inner).recv());
        Ok(next.ok().transpose()?.map(|Message { shard, bytes }| (shard, bytes)))
    }
}
