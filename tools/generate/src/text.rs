//! The log as CSV or JSON Lines.

use std::io::{self, BufWriter, Write};

use serde::Serializer;

use crate::row::{Column, Row, Sink};

pub(crate) struct CsvSink<W: Write> {
    writer: csv::Writer<W>,
    width: usize,
}

impl<W: Write> CsvSink<W> {
    pub fn new(columns: &[Column], out: W) -> io::Result<Self> {
        let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(out);
        writer.write_record(columns.iter().map(|column| &column.name)).map_err(unwrap_io)?;
        Ok(CsvSink { writer, width: columns.len() })
    }
}

impl<W: Write> Sink for CsvSink<W> {
    fn push(&mut self, row: &Row) -> io::Result<()> {
        let mut record = vec![None; self.width];
        for (column, cell) in row {
            record[*column] = Some(cell);
        }
        self.writer.serialize(record).map_err(unwrap_io)
    }

    fn finish(mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// `csv`'s own conversion hides the kind, which callers need to notice a closed pipe.
fn unwrap_io(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

pub(crate) struct JsonSink<'a, W: Write> {
    out: BufWriter<W>,
    columns: &'a [Column],
}

impl<'a, W: Write> JsonSink<'a, W> {
    pub fn new(columns: &'a [Column], out: W) -> Self {
        JsonSink { out: BufWriter::new(out), columns }
    }
}

impl<W: Write> Sink for JsonSink<'_, W> {
    fn push(&mut self, row: &Row) -> io::Result<()> {
        let fields = row.iter().map(|(column, cell)| (&self.columns[*column].name, cell));
        serde_json::Serializer::new(&mut self.out).collect_map(fields)?;
        self.out.write_all(b"\n")
    }

    fn finish(mut self) -> io::Result<()> {
        self.out.flush()
    }
}
