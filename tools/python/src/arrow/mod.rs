//! Arrow's PyCapsule interface, which needs no Arrow library on the Python side.
//!
//! <https://arrow.apache.org/docs/format/CDataInterface/PyCapsuleInterface.html>

mod producer;
mod table;

use std::ffi::CStr;

use arrow_array::ffi_stream::{ArrowArrayStreamReader, FFI_ArrowArrayStream};
use arrow_array::{RecordBatchIterator, RecordBatchReader};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use stepdex::{Error, Table};

pub use producer::Producer;
pub use table::record_batch;

use crate::error::Result;

const STREAM: &CStr = c"arrow_array_stream";

/// What `__arrow_c_stream__` returns. If nobody takes the stream, the capsule releases it.
pub fn give(
    py: Python<'_>,
    batches: impl RecordBatchReader + Send + 'static,
) -> PyResult<Bound<'_, PyCapsule>> {
    PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(batches)), STREAM)
}

/// [`give`], for one table.
pub fn give_table<'py>(py: Python<'py>, table: &Table) -> PyResult<Bound<'py, PyCapsule>> {
    let batch = py.detach(|| record_batch(table));
    let schema = batch.schema();
    give(py, RecordBatchIterator::new([Ok(batch)], schema))
}

/// Moves the stream out of what `__arrow_c_stream__` returned.
#[expect(unsafe_code, reason = "a capsule holds a raw pointer")]
pub fn take(name: &str, capsule: &Bound<'_, PyCapsule>) -> Result<ArrowArrayStreamReader> {
    let pointer = capsule.pointer_checked(Some(STREAM))?.cast();
    // SAFETY: a capsule of this name points to an `ArrowArrayStream`, which its consumer may move.
    // That leaves a released stream behind, which the capsule's destructor knows to skip.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.as_ptr()) };
    let reader = capsule.py().detach(|| ArrowArrayStreamReader::try_new(stream));
    Ok(reader.map_err(|error| Error::Input(format!("{name} is not a readable table: {error}")))?)
}
