//! Writing a table in any format, a chunk of rows at a time.

use std::io::{self, Write};

use serde::Serialize;
use stepdex::{Answer, Control, Error, Index, Query, Table};

use super::{Format, Output};
use crate::failure::Result;
use crate::render;

/// In JSON, the rows are the first field of an object that [`RowStream::end_json`] completes.
#[derive(Default)]
pub struct RowStream {
    is_started: bool,
    rows: u64,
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
        let mut answer = index.stream(query, control, |chunk: Table| {
            self.write(out, &chunk).map_err(|error| Error::io("standard output", error))
        })?;
        if let Some(rest) = answer.rows.take() {
            self.write(out, &rest)?;
        }
        Ok(answer)
    }

    pub fn write(&mut self, out: &mut Output, chunk: &Table) -> io::Result<()> {
        let is_first = !std::mem::replace(&mut self.is_started, true);
        match out.flags.format {
            Format::Table => render::rows(chunk, is_first).continue_from(out, &mut self.widths)?,
            Format::Csv => {
                if is_first {
                    out.csv([chunk.columns.iter().map(|column| &column.name)])?;
                }
                out.csv(chunk.rows.iter().map(|row| row.iter().map(|it| it.to_text(&chunk.zone))))?;
            }
            Format::Json => {
                if is_first {
                    out.write_all(br#"{"rows":["#)?;
                }
                for (number, record) in (self.rows..).zip(chunk.records()) {
                    out.write_all(if number == 0 { b"" } else { b"," })?;
                    serde_json::to_writer(&mut *out, &record)?;
                }
            }
        }
        self.rows += chunk.rows.len() as u64;
        Ok(())
    }

    pub fn is_started(&self) -> bool {
        self.is_started
    }

    /// Ends the line with the fields of `rest`, an object that has some.
    pub fn end_json(self, out: &mut Output, rest: &impl Serialize) -> io::Result<()> {
        if !self.is_started {
            return out.json_line(rest);
        }
        writeln!(out, "],{}", &serde_json::to_string(rest)?[1..])
    }
}
