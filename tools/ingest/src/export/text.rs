//! CSV and JSON Lines.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use super::{Cell, Cursor, ExportColumn, ExportStyle};
use crate::message::printable;

const BUFFER_BYTES: usize = 1 << 16;

pub(super) struct CsvWriter<W: Write> {
    out: csv::Writer<W>,
    style: ExportStyle,
}

impl<W: Write> CsvWriter<W> {
    pub fn new(out: W, columns: &[ExportColumn], style: ExportStyle) -> io::Result<CsvWriter<W>> {
        let out = csv::WriterBuilder::new().buffer_capacity(BUFFER_BYTES).from_writer(out);
        let mut writer = CsvWriter { out, style };
        columns.iter().try_for_each(|column| writer.field(&column.name))?;
        writer.end_row()?;
        Ok(writer)
    }

    pub fn write<'a>(
        &mut self,
        rows: u32,
        cursors: &mut [Cursor<'a, impl Iterator<Item = (u32, &'a str)>>],
    ) -> io::Result<()> {
        for row in 0..rows {
            for cursor in cursors.iter_mut() {
                match cursor.take(row) {
                    Some(Cell::Time(time)) => self.field(&self.style.tz.format(time))?,
                    Some(Cell::Text(text)) => self.field(text)?,
                    None => self.field("")?,
                }
            }
            self.end_row()?;
        }
        Ok(())
    }

    pub fn finish(self) -> io::Result<W> {
        self.out.into_inner().map_err(|error| error.into_error())
    }

    fn field(&mut self, text: &str) -> io::Result<()> {
        let mut text = Cow::from(text);
        if self.style.guard_formulas && may_be_formula(&text) {
            text = format!("'{text}").into();
        }
        if self.style.escape_controls && text.contains(char::is_control) {
            text = printable(&text).into();
        }
        self.out.write_field(text.as_bytes()).map_err(into_io)
    }

    fn end_row(&mut self) -> io::Result<()> {
        self.out.write_record(None::<&[u8]>).map_err(into_io)
    }
}

/// Whether a spreadsheet might run `text`. A signed number is safe, and guarding would spoil it.
pub fn may_be_formula(text: &str) -> bool {
    let is_number = || text.parse::<f64>().is_ok_and(f64::is_finite);
    let starts = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
    text.starts_with(['\t', '\r', '\n']) || (text.trim_start().starts_with(starts) && !is_number())
}

/// Keeps the kind of error, so that a caller can tell a closed pipe.
fn into_io(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

pub(super) struct JsonWriter<W: Write> {
    out: BufWriter<W>,
    /// Each column's name in quotes, with its colon.
    keys: Vec<Vec<u8>>,
    style: ExportStyle,
}

impl<W: Write> JsonWriter<W> {
    pub fn new(out: W, columns: &[ExportColumn], style: ExportStyle) -> io::Result<JsonWriter<W>> {
        let key = |column: &ExportColumn| {
            let mut key = Vec::new();
            write_string(&mut key, &column.name, &style)?;
            key.push(b':');
            Ok(key)
        };
        let keys = columns.iter().map(key).collect::<io::Result<_>>()?;
        Ok(JsonWriter { out: BufWriter::with_capacity(BUFFER_BYTES, out), keys, style })
    }

    pub fn write<'a>(
        &mut self,
        rows: u32,
        cursors: &mut [Cursor<'a, impl Iterator<Item = (u32, &'a str)>>],
    ) -> io::Result<()> {
        let JsonWriter { out, keys, style } = self;
        for row in 0..rows {
            out.write_all(b"{")?;
            let cells = keys
                .iter()
                .zip(cursors.iter_mut())
                .filter_map(|(key, cursor)| Some((key, cursor.take(row)?)));
            for (index, (key, cell)) in cells.enumerate() {
                out.write_all(if index > 0 { b"," } else { b"" })?;
                out.write_all(key)?;
                match cell {
                    Cell::Time(time) => write_string(out, &style.tz.format(time), style)?,
                    Cell::Text(text) => write_string(out, text, style)?,
                }
            }
            out.write_all(b"}\n")?;
        }
        Ok(())
    }

    pub fn finish(self) -> io::Result<W> {
        self.out.into_inner().map_err(|error| error.into_error())
    }
}

fn write_string(out: &mut impl Write, text: &str, style: &ExportStyle) -> io::Result<()> {
    if style.escape_controls {
        Ok(text.serialize(&mut Serializer::with_formatter(out, EscapeAllControls))?)
    } else {
        Ok(serde_json::to_writer(out, text)?)
    }
}

/// JSON lets U+007F to U+009F through, and terminals act on them.
struct EscapeAllControls;

impl Formatter for EscapeAllControls {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        fragment.chars().try_for_each(|c| {
            if c.is_control() { write!(out, "\\u{:04x}", u32::from(c)) } else { write!(out, "{c}") }
        })
    }
}
