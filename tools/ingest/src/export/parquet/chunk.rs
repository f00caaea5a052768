//! One column of an open row group. Nulls take no room in it.

use std::io;

use bytes::{Buf, Bytes};
use parquet::basic::Type;
use parquet::column::writer::{ColumnWriter, ColumnWriterImpl};
use parquet::data_type::DataType;
use parquet::errors::Result;
use parquet::schema::types::ColumnDescPtr;

use crate::export::ExportColumn;
use crate::export::cells::Cell;

/// Rows that are decoded for the `parquet` crate at once.
const STRIDE: usize = 1 << 13;

pub(super) struct Chunk {
    pub descriptor: ColumnDescPtr,
    /// The rows that have a value, rising.
    pub rows: Vec<u32>,
    /// Their values in Parquet's plain encoding: eight bytes, or a length in four and then the text.
    pub plain: Vec<u8>,
}

impl Chunk {
    pub fn new(descriptor: ColumnDescPtr) -> Chunk {
        Chunk { descriptor, rows: Vec::new(), plain: Vec::new() }
    }

    pub fn take(&mut self) -> Chunk {
        std::mem::replace(self, Chunk::new(self.descriptor.clone()))
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.rows[..]) + self.plain.len()
    }

    pub fn push(&mut self, row: usize, column: &ExportColumn, cell: Cell<'_>) -> io::Result<()> {
        match self.descriptor.physical_type() {
            Type::INT64 => self.plain.extend(column.integer(cell)?.to_le_bytes()),
            Type::DOUBLE => self.plain.extend(column.float(cell)?.to_le_bytes()),
            _ => {
                let text = column.text(cell)?;
                let len = u32::try_from(text.len()).map_err(io::Error::other)?;
                self.plain.extend(len.to_le_bytes());
                self.plain.extend(text.as_bytes());
            }
        }
        self.rows.push(row as u32);
        Ok(())
    }

    /// Keeps the values of the first `rows` rows.
    pub fn truncate(&mut self, rows: usize) {
        self.rows.retain(|&row| (row as usize) < rows);
        let (is_text, mut rest) =
            (self.descriptor.physical_type() == Type::BYTE_ARRAY, &self.plain[..]);
        for _ in &self.rows {
            let len = if is_text { rest.get_u32_le() as usize } else { 8 };
            rest.advance(len);
        }
        self.plain.truncate(self.plain.len() - rest.len());
    }

    /// Leaves it to the `parquet` crate to encode a row group's `rows`, with a dictionary and
    /// statistics.
    pub fn write(self, writer: &mut ColumnWriter<'_>, rows: usize) -> Result<()> {
        let (present, mut plain) = (&self.rows[..], Bytes::from(self.plain));
        match writer {
            ColumnWriter::Int64ColumnWriter(it) => write(it, rows, present, || plain.get_i64_le()),
            ColumnWriter::DoubleColumnWriter(it) => write(it, rows, present, || plain.get_f64_le()),
            ColumnWriter::ByteArrayColumnWriter(it) => write(it, rows, present, || {
                let len = plain.get_u32_le();
                plain.split_to(len as usize).into()
            }),
            _ => unreachable!("an export has no column of another type"),
        }
    }
}

fn write<T: DataType>(
    writer: &mut ColumnWriterImpl<'_, T>,
    rows: usize,
    mut present: &[u32],
    mut next_value: impl FnMut() -> T::T,
) -> Result<()> {
    for start in (0..rows).step_by(STRIDE) {
        let mut levels = vec![0; STRIDE.min(rows - start)];
        let here;
        (here, present) =
            present.split_at(present.partition_point(|&row| (row as usize) < start + STRIDE));
        here.iter().for_each(|&row| levels[row as usize - start] = 1);
        let values = Vec::from_iter(here.iter().map(|_| next_value()));
        writer.write_batch(&values, Some(&levels), None)?;
    }
    Ok(())
}
