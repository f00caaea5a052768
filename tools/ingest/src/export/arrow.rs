//! Arrow record batches, with typed columns where the values come back the same.

use std::io;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, Float64Array, Int64Array, LargeStringArray, RecordBatch, TimestampMicrosecondArray,
    TimestampNanosecondArray,
};
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use stepdex::EventBatch;

use super::{Cell, ExportColumn, ValueKind, cursors, with_distinct_names};
use crate::message::quoted;
use crate::numbers::shortest;

/// Cells in one record batch. Arrow gives a missing value as much room as any other.
const BATCH_CELLS: usize = 1 << 20;

/// Turns events into Arrow record batches of one schema.
#[derive(Clone, Debug)]
pub struct ArrowEvents {
    columns: Vec<ExportColumn>,
    schema: SchemaRef,
}

impl ArrowEvents {
    /// A name that an earlier column has gets a `_` after it.
    pub fn new(columns: Vec<ExportColumn>) -> ArrowEvents {
        let columns = with_distinct_names(columns);
        let field = |column: &ExportColumn| {
            Field::new(&column.name, data_type(column.kind), column.field.is_some())
        };
        let schema = Arc::new(Schema::new(columns.iter().map(field).collect::<Vec<_>>()));
        ArrowEvents { columns, schema }
    }

    /// The schema of every batch.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// A row for each event. It fails at a value that its column's kind would change.
    pub fn batches(&self, events: &EventBatch) -> impl Iterator<Item = io::Result<RecordBatch>> {
        let (rows, mut cursors) = (events.times().len() as u32, cursors(&self.columns, events));
        let step = (BATCH_CELLS / self.columns.len().max(1)).max(1);
        (0..rows).step_by(step).map(move |start| {
            let rows = start..rows.min(start.saturating_add(step as u32));
            let arrays = self.columns.iter().zip(cursors.iter_mut());
            let arrays = arrays
                .map(|(column, cursor)| array(column, rows.clone().map(|row| cursor.take(row))));
            RecordBatch::try_new(self.schema(), arrays.collect::<io::Result<_>>()?)
                .map_err(io::Error::other)
        })
    }
}

fn data_type(kind: ValueKind) -> DataType {
    match kind {
        ValueKind::Integer => DataType::Int64,
        ValueKind::Float => DataType::Float64,
        ValueKind::Microseconds => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        ValueKind::Nanoseconds => DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into())),
        _ => DataType::LargeUtf8,
    }
}

fn array<'a>(
    column: &ExportColumn,
    cells: impl Iterator<Item = Option<Cell<'a>>>,
) -> io::Result<ArrayRef> {
    Ok(match column.kind {
        ValueKind::Integer => {
            Arc::new(convert::<_, Int64Array>(column, cells, |cell| integer(cell.text()?))?)
        }
        ValueKind::Float => {
            Arc::new(convert::<_, Float64Array>(column, cells, |cell| float(cell.text()?))?)
        }
        ValueKind::Microseconds => {
            let micros = |cell: &Cell| {
                cell.nanos().filter(|nanos| nanos % 1000 == 0).map(|nanos| nanos / 1000)
            };
            Arc::new(
                convert::<_, TimestampMicrosecondArray>(column, cells, micros)?
                    .with_timezone("UTC"),
            )
        }
        ValueKind::Nanoseconds => Arc::new(
            convert::<_, TimestampNanosecondArray>(column, cells, Cell::nanos)?
                .with_timezone("UTC"),
        ),
        _ => Arc::new(convert::<_, LargeStringArray>(column, cells, Cell::text)?),
    })
}

fn convert<'a, T, A: FromIterator<Option<T>>>(
    column: &ExportColumn,
    cells: impl Iterator<Item = Option<Cell<'a>>>,
    exactly: impl Fn(&Cell<'a>) -> Option<T>,
) -> io::Result<A> {
    let value = |cell: Cell<'a>| {
        exactly(&cell).ok_or_else(|| {
            let value = match cell {
                Cell::Time(time) => time.to_string(),
                Cell::Text(text) => quoted(text),
            };
            let (name, kind) = (quoted(&column.name), column.kind);
            io::Error::new(
                io::ErrorKind::InvalidData,
                format!("{value} in {name} would change if stored as {kind:?}"),
            )
        })
    };
    let values: Vec<Option<T>> =
        cells.map(|cell| cell.map(value).transpose()).collect::<io::Result<_>>()?;
    Ok(values.into_iter().collect())
}

impl<'a> Cell<'a> {
    fn text(&self) -> Option<&'a str> {
        match *self {
            Cell::Text(text) => Some(text),
            Cell::Time(_) => None,
        }
    }

    fn nanos(&self) -> Option<i64> {
        match self {
            Cell::Text(text) => {
                text.parse::<jiff::Timestamp>().ok()?.as_nanosecond().try_into().ok()
            }
            Cell::Time(time) => Some(time.as_nanos()),
        }
    }
}

fn integer(text: &str) -> Option<i64> {
    text.parse().ok().filter(|&value| itoa::Buffer::new().format(value) == text)
}

fn float(text: &str) -> Option<f64> {
    text.parse().ok().filter(|&value| shortest(&mut zmij::Buffer::new(), value) == text)
}
