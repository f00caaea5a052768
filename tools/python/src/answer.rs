//! What a query found.

use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use serde::Serialize;
use stepdex::Query;

use crate::{arrow, json};

#[pyclass(frozen, module = "stepdex._native")]
pub struct Answer {
    inner: stepdex::Answer,
    query: Query,
}

impl Answer {
    pub fn new(inner: stepdex::Answer, query: Query) -> Answer {
        Answer { inner, query }
    }
}

/// As much of an answer as a drawing needs.
#[derive(Serialize)]
struct Preview<'a, R> {
    query: &'a Query,
    range: &'a stepdex::TimeRange,
    keys: usize,
    is_list: bool,
    columns: Vec<&'a str>,
    rows: Vec<R>,
    rows_not_shown: usize,
    left_off: u64,
    users_beyond_depth: Option<u64>,
    standing_where: Option<&'a str>,
    expired_before: Option<&'a str>,
    did_days: Vec<String>,
    warnings: &'a [String],
}

#[pymethods]
impl Answer {
    #[getter]
    fn warnings(&self) -> &[String] {
        &self.inner.warnings
    }

    fn to_json(&self, py: Python<'_>) -> String {
        py.detach(|| self.inner.to_json())
    }

    fn preview(&self, rows: usize) -> String {
        let table = self.inner.table();
        json::write(&Preview {
            query: &self.query,
            range: &self.inner.range,
            keys: self.inner.by.len(),
            is_list: self.inner.rows.is_some(),
            columns: table.columns.iter().map(|heading| heading.name.as_str()).collect(),
            rows: table.records().take(rows).collect(),
            rows_not_shown: table.rows.len().saturating_sub(rows),
            left_off: self.inner.left_off,
            users_beyond_depth: self.inner.users_beyond_depth,
            standing_where: self.inner.standing_where.as_deref(),
            expired_before: self.inner.expired_before.as_deref(),
            did_days: self.inner.did_days.iter().map(ToString::to_string).collect(),
            warnings: &self.inner.warnings,
        })
    }

    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        arrow::give_table(py, &py.detach(|| self.inner.table()))
    }
}
