//! The one place that turns a caller's path into storage or input.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::FromPyObject;
use stepdex::{Directory, Index, Result, Storage};
use stepdex_ingest::Input;

/// Where an index or a log is.
#[derive(FromPyObject)]
pub struct Location(PathBuf);

impl Location {
    pub fn storage(&self) -> Result<Arc<dyn Storage>> {
        Ok(Arc::new(Directory::new(self.absolute()?)))
    }

    pub fn open(&self) -> Result<Index> {
        Index::open(self.absolute()?)
    }

    pub fn inputs(&self) -> Result<Vec<Input>> {
        Input::find(&[&self.0])
    }

    /// An index opens its files as it needs them, and the working directory may change meanwhile.
    fn absolute(&self) -> Result<PathBuf> {
        std::path::absolute(&self.0).map_err(|error| stepdex::Error::io(self.0.display(), error))
    }
}
