//! A result as JSON or CSV, in a buffer that refuses to outgrow its limit.
//!
//! Nothing is sent until the result is whole, so that the status is always true, and a slow client
//! holds no worker.

use std::borrow::Cow;
use std::io::{self, Write};

use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use bytesize::ByteSize;
use serde::{Deserialize, Serialize};
use stepdex::Table;
use stepdex_ingest::may_be_formula;

use crate::failure::{Failure, Result};

pub const JSON: &str = "application/json";

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Json,
    Csv,
}

pub struct Reply {
    pub format: Format,
    bytes: Vec<u8>,
    limit: ByteSize,
}

impl Reply {
    pub fn new(format: Format, limit: ByteSize) -> Reply {
        Reply { format, bytes: Vec::new(), limit }
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        serde_json::to_writer(&mut *self, value).map_err(|_| self.too_large())
    }

    pub fn raw(&mut self, text: &str) -> Result<()> {
        self.write_all(text.as_bytes()).map_err(|_| self.too_large())
    }

    /// Adds rows, and before the first their header. Downloads end up in spreadsheets, so text that
    /// one would run gets a `'` in front.
    pub fn csv(&mut self, table: &Table) -> Result<()> {
        fn guarded(text: Cow<'_, str>) -> String {
            if may_be_formula(&text) { format!("'{text}") } else { text.into_owned() }
        }
        let (is_first, too_large) = (self.bytes.is_empty(), self.too_large());
        let mut out = csv::Writer::from_writer(self);
        let mut write = || {
            if is_first {
                out.write_record(table.columns.iter().map(|it| guarded(it.name.as_str().into())))?;
            }
            for row in &table.rows {
                out.write_record(row.iter().map(|cell| guarded(cell.to_text(&table.zone))))?;
            }
            out.flush()
        };
        write().map_err(|_| too_large)
    }

    fn too_large(&self) -> Failure {
        Failure::too_large(format!(
            "the result is over the limit of {}; narrow it with `top`, `limit` or a range, or use \
             the command line",
            self.limit
        ))
    }
}

impl Write for Reply {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if (self.bytes.len() + bytes.len()) as u64 > self.limit.as_u64() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let kind = if self.format == Format::Csv { "text/csv; charset=utf-8" } else { JSON };
        ([(CONTENT_TYPE, kind)], self.bytes).into_response()
    }
}
