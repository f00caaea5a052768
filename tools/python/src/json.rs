//! Options from Python, and reports to it.

use serde::Serialize;
use serde::de::DeserializeOwned;
use stepdex::{Error, Result};

/// Reads an object of keywords. An error names the keyword.
pub fn read<T: DeserializeOwned>(json: &str) -> Result<T> {
    // By way of a value, so that no message has a line and column that the caller never wrote.
    let value: serde_json::Value =
        serde_json::from_str(json).map_err(|error| Error::Query(error.to_string()))?;
    serde_path_to_error::deserialize(value)
        .map_err(|error| Error::Query(format!("`{}`: {}", error.path(), error.inner())))
}

pub fn write(report: &impl Serialize) -> String {
    serde_json::to_string(report).expect("a report is text, numbers and lists")
}
