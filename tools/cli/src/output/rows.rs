//! Writing a table in any format, a chunk of rows at a time.

use std::io::{self, Write};

use stepdex::{Answer, Control, Error, Index, Query, Table};

use super::{Format, Output, OutputFlags};
use crate::failure::Result;
use crate::render;

/// In JSON, the rows are the first field of an object that [`RowStream::end_json`] completes.
#[derive(Default)]
pub struct RowStream {
    is_started: bool,
    has_rows: bool,
    /// The widths of a table's columns so far, which only grow.
    widths: Vec<usize>,
}

impl RowStream {
    /// Runs `query`, writing its list, if it has one, as the rows are found.
    pub fn answer(
        &mut self,
        out: &mut Output,
        index: &Index,
        query: &Query,
        control: &Control,
    ) -> Result<Answer> {
        let (flags, failed) = (out.flags, |error| Error::io("standard output", error));
        let mut answer = if flags.format == Format::Table {
            index.stream(query, control, |chunk| self.write(out, &chunk).map_err(failed))?
        } else {
            let print = |chunk: &Table| records(chunk, flags).map_err(failed);
            let write = |list: Table, text: &[u8]| self.append(out, &list, text).map_err(failed);
            index.stream_printed(query, control, print, write)?
        };
        if let Some(rest) = answer.rows.take() {
            self.write(out, &rest)?;
        }
        Ok(answer)
    }

    pub fn write(&mut self, out: &mut Output, chunk: &Table) -> io::Result<()> {
        if out.flags.format != Format::Table {
            return self.append(out, chunk, &records(chunk, out.flags)?);
        }
        let is_first = !std::mem::replace(&mut self.is_started, true);
        render::rows(chunk, is_first).continue_from(out, &mut self.widths)
    }

    /// Writes the `text` of some [`records`] of a `table`.
    fn append(&mut self, out: &mut Output, table: &Table, text: &[u8]) -> io::Result<()> {
        let is_first = !std::mem::replace(&mut self.is_started, true);
        match out.flags.format {
            Format::Csv if is_first => out.csv([table.columns.iter().map(|it| &it.name)])?,
            Format::Json if is_first => out.write_all(br#"{"rows":["#)?,
            Format::Json if self.has_rows && !text.is_empty() => out.write_all(b",")?,
            _ => {}
        }
        self.has_rows |= !text.is_empty();
        out.write_all(text)
    }

    pub fn is_started(&self) -> bool {
        self.is_started
    }

    /// Ends the line with the fields of `rest`, a JSON object that has some.
    pub fn end_json(self, out: &mut Output, rest: &str) -> io::Result<()> {
        writeln!(out, "{}{}", if self.is_started { "]," } else { "{" }, &rest[1..])
    }

    /// The same with the fields of an answer, which may be too large to copy.
    pub fn end_answer(self, out: &mut Output, answer: &Answer) -> io::Result<()> {
        if self.is_started {
            return self.end_json(out, &answer.to_json());
        }
        answer.write_json(out)?;
        writeln!(out)
    }
}

/// The rows as JSON or as CSV.
fn records(table: &Table, flags: OutputFlags) -> io::Result<Vec<u8>> {
    match flags.format {
        Format::Json => table.json_records(),
        _ => flags.csv(table.rows.iter().map(|row| row.iter().map(|it| it.to_text(&table.zone)))),
    }
}
