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
        stepdex_store::storage(self.absolute()?)
    }

    pub fn open(&self) -> Result<Index> {
        stepdex_store::open(self.absolute()?)
    }

    pub fn inputs(&self) -> Result<Vec<Input>> {
        stepdex_store::inputs(&[&self.0])
    }

    /// An index opens its files as it needs them, and the working directory may change meanwhile.
    fn absolute(&self) -> Result<PathBuf> {
        if stepdex_store::is_url(&self.0) {
            return Ok(self.0.clone());
        }
        std::path::absolute(&self.0).map_err(|error| stepdex::Error::io(self.0.display(), error))
    }
}

#[pyfunction]
pub fn cache_stats() -> String {
    crate::json::write(&stepdex_store::cache_stats())
}
