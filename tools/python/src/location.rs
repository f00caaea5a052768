//! The one place that turns a caller's path or URL into storage or input.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::{FromPyObject, pyfunction};
use stepdex::{Index, Result, Storage};
use stepdex_ingest::Input;

/// Where an index or a log is.
#[derive(FromPyObject)]
pub struct Location(pub PathBuf);

impl Location {
    pub fn storage(&self) -> Result<Arc<dyn Storage>> {
        stepdex_store::storage(&self.0)
    }

    pub fn open(&self) -> Result<Index> {
        stepdex_store::open(&self.0)
    }

    pub fn inputs(&self) -> Result<Vec<Input>> {
        stepdex_store::inputs(&[&self.0])
    }
}

#[pyfunction]
pub fn cache_stats() -> String {
    crate::json::write(&stepdex_store::cache_stats())
}
