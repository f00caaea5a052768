//! Writes events as CSV, JSON Lines or Parquet, so that reading them gives the same events.

mod arrow;
mod cells;
mod parquet;
mod records;
mod tags;
mod text;

use std::io::{self, BufWriter, Write};
use std::path::Path;

use foldhash::HashSet;
use stepdex::{EventBatch, EventColumn, Field, ValueKind, Zone};

pub use self::arrow::ArrowEvents;
use self::cells::Rows;
use self::parquet::ParquetWriter;
pub use records::CsvRecords;
pub use tags::{tags_as_csv, tags_as_jsonl};
use text::{BUFFER_BYTES, TextWriter};

/// A format of output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum ExportFormat {
    /// CSV with a header
    Csv,
    /// One JSON object on each line, with every value as a string
    #[cfg_attr(feature = "clap", value(aliases = ["json", "ndjson"]))]
    Jsonl,
    /// Apache Parquet, compressed with zstd
    Parquet,
}

impl ExportFormat {
    /// The format that a file's extension names.
    pub fn of_path(path: &Path) -> Option<ExportFormat> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "csv" => Some(ExportFormat::Csv),
            "jsonl" | "ndjson" | "json" => Some(ExportFormat::Jsonl),
            "parquet" => Some(ExportFormat::Parquet),
            _ => None,
        }
    }
}

/// One column of the output.
#[derive(Clone, Debug)]
pub struct ExportColumn {
    name: String,
    /// `None` for the event's time.
    field: Option<Field>,
    kind: ValueKind,
}

impl ExportColumn {
    /// A column of the events' values of `field`.
    pub fn new(name: impl Into<String>, field: Field, kind: ValueKind) -> ExportColumn {
        ExportColumn { name: name.into(), field: Some(field), kind }
    }

    /// The column of the events' times. Any `kind` but `Microseconds` means `Nanoseconds`.
    pub fn time(name: impl Into<String>, kind: ValueKind) -> ExportColumn {
        let kind = if kind == ValueKind::Microseconds { kind } else { ValueKind::Nanoseconds };
        ExportColumn { name: name.into(), field: None, kind }
    }
}

impl From<EventColumn> for ExportColumn {
    fn from(column: EventColumn) -> ExportColumn {
        ExportColumn { name: column.name, field: column.field, kind: column.kind }
    }
}

/// How CSV and JSON Lines are spelled.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ExportStyle {
    /// Times are written on this zone's clock, with its offset.
    pub tz: Zone,
    /// In CSV, put `'` before any value or name that a spreadsheet would run as a formula.
    pub guard_formulas: bool,
    /// Spell out control characters, for output that goes to a terminal.
    pub escape_controls: bool,
}

/// Writes batches of events to one output. Its memory does not grow with their number, and a
/// missing value costs it no more than a comma.
pub struct Exporter<W: Write> {
    columns: Vec<ExportColumn>,
    writer: Writer<W>,
}

enum Writer<W: Write> {
    Text(TextWriter, BufWriter<W>),
    Parquet(Box<ParquetWriter<W>>),
}

impl<W: Write> Writer<W> {
    fn text(mut writer: TextWriter, out: W) -> io::Result<Writer<W>> {
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
        writer.drain(&mut out).map(|()| Writer::Text(writer, out))
    }
}

impl<W: Write> Exporter<W> {
    /// Starts the output, which is buffered here. A name that an earlier column has gets a `_`
    /// after it.
    pub fn new(
        out: W,
        format: ExportFormat,
        columns: Vec<ExportColumn>,
        style: ExportStyle,
    ) -> io::Result<Exporter<W>> {
        let columns = with_distinct_names(columns);
        let writer = match format {
            ExportFormat::Csv => Writer::text(TextWriter::csv(&columns, style)?, out)?,
            ExportFormat::Jsonl => Writer::text(TextWriter::jsonl(&columns, style)?, out)?,
            ExportFormat::Parquet => Writer::Parquet(Box::new(ParquetWriter::new(out, &columns)?)),
        };
        Ok(Exporter { columns, writer })
    }

    /// Writes a row for each event. The batch's other columns are left out.
    pub fn write(&mut self, batch: &EventBatch) -> io::Result<()> {
        match &mut self.writer {
            Writer::Text(writer, out) => writer.write(&Rows::new(&self.columns, batch), out),
            Writer::Parquet(writer) => writer.write(&self.columns, batch),
        }
    }

    /// Ends the output and flushes it.
    pub fn finish(self) -> io::Result<W> {
        let mut out = match self.writer {
            Writer::Text(_, out) => out.into_inner().map_err(io::IntoInnerError::into_error)?,
            Writer::Parquet(writer) => writer.finish()?,
        };
        out.flush()?;
        Ok(out)
    }
}

fn with_distinct_names(mut columns: Vec<ExportColumn>) -> Vec<ExportColumn> {
    let mut names = HashSet::default();
    for column in &mut columns {
        while !names.insert(column.name.clone()) {
            column.name.push('_');
        }
    }
    columns
}
