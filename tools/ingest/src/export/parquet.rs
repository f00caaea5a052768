//! Parquet, with typed columns where the values come back the same.

use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::{
    ArrayRef, Float64Array, Int64Array, LargeStringArray, RecordBatch, TimestampMicrosecondArray,
    TimestampNanosecondArray,
};
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;

use super::{Cell, Cursor, ExportColumn, ValueKind};
use crate::message::quoted;
use crate::numbers::shortest;

/// Cells in one record batch. Arrow gives a missing value as much room as any other.
const BATCH_CELLS: usize = 1 << 20;

/// Encoded bytes at which a row group is written out.
const ROW_GROUP_BYTES: usize = 32 << 20;

pub(super) struct ParquetWriter<W: Write> {
    out: W,
    /// Encodes to memory, because it would hide the kind of an error such as a closed pipe.
    encoder: ArrowWriter<Vec<u8>>,
    schema: SchemaRef,
}

impl<W: Write> ParquetWriter<W> {
    pub fn new(out: W, columns: &[ExportColumn]) -> io::Result<ParquetWriter<W>> {
        let field = |column: &ExportColumn| {
            Field::new(&column.name, data_type(column.kind), column.field.is_some())
        };
        let schema = Arc::new(Schema::new(columns.iter().map(field).collect::<Vec<_>>()));
        let properties =
            WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default()));
        // Parquet's own types say it all, and readers then choose their usual kind of string.
        let options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_skip_arrow_metadata(true);
        let encoder = ArrowWriter::try_new_with_options(Vec::new(), schema.clone(), options)?;
        Ok(ParquetWriter { out, encoder, schema })
    }

    pub fn write<'a>(
        &mut self,
        rows: u32,
        columns: &[ExportColumn],
        cursors: &mut [Cursor<'a, impl Iterator<Item = (u32, &'a str)>>],
    ) -> io::Result<()> {
        let step = (BATCH_CELLS / columns.len().max(1)).max(1);
        for start in (0..rows).step_by(step) {
            let rows = start..rows.min(start.saturating_add(step as u32));
            let arrays = columns.iter().zip(cursors.iter_mut());
            let arrays = arrays
                .map(|(column, cursor)| array(column, rows.clone().map(|row| cursor.take(row))));
            let batch =
                RecordBatch::try_new(self.schema.clone(), arrays.collect::<io::Result<_>>()?);
            self.encoder.write(&batch.map_err(io::Error::other)?)?;
            if self.encoder.in_progress_size() > ROW_GROUP_BYTES {
                self.encoder.flush()?;
            }
            self.out.write_all(&std::mem::take(self.encoder.inner_mut()))?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.out.write_all(&self.encoder.into_inner()?)?;
        Ok(self.out)
    }
}

fn data_type(kind: ValueKind) -> DataType {
    match kind {
        ValueKind::Text => DataType::LargeUtf8,
        ValueKind::Integer => DataType::Int64,
        ValueKind::Float => DataType::Float64,
        ValueKind::Microseconds => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        ValueKind::Nanoseconds => DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into())),
    }
}

fn array<'a>(
    column: &ExportColumn,
    cells: impl Iterator<Item = Option<Cell<'a>>>,
) -> io::Result<ArrayRef> {
    Ok(match column.kind {
        ValueKind::Text => Arc::new(convert::<_, LargeStringArray>(column, cells, Cell::text)?),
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
