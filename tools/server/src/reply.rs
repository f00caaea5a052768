//! A result as JSON or CSV, in a buffer that refuses to outgrow its limit or the server's memory.
//!
//! Nothing is sent until the result is whole, so that the status is always true, and a slow client
//! holds no worker.

use std::borrow::Cow;
use std::io::{self, Write};

use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use bytesize::ByteSize;
use serde::{Deserialize, Serialize};
use stepdex::guard_formula;
use stepdex::{Error, Reservation, Table};

use crate::failure::{Failure, Result};

pub const JSON: &str = "application/json";

/// Memory is reserved this much at a time, since every request updates the same counter.
const PAGE_BYTES: usize = 4096;

const LONG_REPLY: &str = "its reply is too long to hold; narrow it with `top`, `limit` or a range";

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Json,
    Csv,
}

pub struct Reply {
    pub format: Format,
    /// How many there are. CSV has no place for their text.
    pub warnings: usize,
    bytes: Vec<u8>,
    limit: ByteSize,
    /// Covers `bytes` until the client has read them or is gone.
    held: Reservation,
    /// Why a write failed, if not for `limit`.
    refusal: Option<Error>,
}

impl Reply {
    pub fn new(format: Format, limit: ByteSize, held: Reservation) -> Reply {
        Reply { format, warnings: 0, bytes: Vec::new(), limit, held, refusal: None }
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        self.with(|out| Ok(serde_json::to_writer(out, value)?))
    }

    pub fn with(&mut self, write: impl FnOnce(&mut Reply) -> io::Result<()>) -> Result<()> {
        write(self).map_err(|_| self.failure())
    }

    pub fn raw(&mut self, text: &str) -> Result<()> {
        self.with(|out| out.write_all(text.as_bytes()))
    }

    /// Adds rows, and before the first their header. Downloads end up in spreadsheets, so text that
    /// one would run gets a `'` in front.
    pub fn csv(&mut self, table: &Table) -> Result<()> {
        fn guarded(text: Cow<'_, str>) -> String {
            guard_formula(text).into_owned()
        }
        let is_first = self.bytes.is_empty();
        let mut write = || {
            let mut out = csv::Writer::from_writer(&mut *self);
            if is_first {
                out.write_record(table.columns.iter().map(|it| guarded(it.name.as_str().into())))?;
            }
            for row in &table.rows {
                out.write_record(row.iter().map(|cell| guarded(cell.to_text(&table.zone))))?;
            }
            out.flush()
        };
        write().map_err(|_| self.failure())
    }

    fn failure(&mut self) -> Failure {
        if let Some(refusal) = self.refusal.take() {
            return refusal.into();
        }
        Failure::too_large(format!(
            "the result is over the limit of {}; narrow it with `top`, `limit` or a range, or use \
             the command line",
            self.limit
        ))
    }
}

impl Write for Reply {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (before, after) = (self.bytes.len(), self.bytes.len() + bytes.len());
        if after as u64 > self.limit.as_u64() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let more = after.next_multiple_of(PAGE_BYTES) - before.next_multiple_of(PAGE_BYTES);
        if more > 0
            && let Err(refusal) = self.held.grow(more as u64, LONG_REPLY)
        {
            self.refusal = Some(refusal);
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl AsRef<[u8]> for Reply {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl IntoResponse for Reply {
    fn into_response(mut self) -> Response {
        let kind = if self.format == Format::Csv { "text/csv; charset=utf-8" } else { JSON };
        self.bytes.shrink_to_fit();
        let warnings = (self.warnings > 0).then_some([("stepdex-warnings", self.warnings)]);
        ([(CONTENT_TYPE, kind)], warnings, Bytes::from_owner(self)).into_response()
    }
}
