//! Writing a list's rows as they are found, so that its query can stop at a limit.

use std::io::Write;

use serde_json::json;
use stepdex::{Answer, Table};

use crate::failure::Result;
use crate::reply::{Format, Reply};

const OPENING: &str = r#"{"rows":["#;

pub struct List<'a> {
    reply: &'a mut Reply,
    limit: Option<usize>,
    kept: usize,
    is_cut: bool,
}

impl<'a> List<'a> {
    pub fn new(reply: &'a mut Reply, limit: Option<usize>) -> List<'a> {
        List { reply, limit, kept: 0, is_cut: false }
    }

    /// Whether a row past the limit has been found.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    pub fn push(&mut self, mut table: Table) -> Result<()> {
        let room = self.limit.map_or(usize::MAX, |limit| limit - self.kept);
        self.is_cut |= table.rows.len() > room;
        table.rows.truncate(room);
        match self.reply.format {
            Format::Csv => self.reply.csv(&table)?,
            Format::Json if table.rows.is_empty() => {}
            Format::Json => {
                self.reply.raw(if self.kept == 0 { OPENING } else { "," })?;
                self.reply.with(|out| out.write_all(&table.json_records()?))?;
            }
        }
        self.kept += table.rows.len();
        Ok(())
    }

    /// Adds the rest of an answer, which is all of one that has no list.
    pub fn finish(mut self, mut answer: Answer) -> Result<()> {
        self.reply.warnings = answer.warnings.len();
        let Some(rows) = answer.rows.take() else {
            return match self.reply.format {
                Format::Json => self.reply.with(|out| answer.write_json(out)),
                Format::Csv => self.reply.csv(&answer.table()),
            };
        };
        self.push(rows)?;
        if self.limit.is_some() {
            self.finish_alone(&answer.warnings)
        } else {
            self.close(&answer.to_json())
        }
    }

    /// A list with a limit has no figures, whether or not it was cut: a query that stops has none.
    pub fn finish_alone(self, warnings: &[String]) -> Result<()> {
        self.reply.warnings = warnings.len();
        let mut rest = json!({"more": self.is_cut});
        if !warnings.is_empty() {
            rest["warnings"] = json!(warnings);
        }
        self.close(&rest.to_string())
    }

    /// Puts the fields of a JSON `object` after the rows.
    fn close(self, object: &str) -> Result<()> {
        if self.reply.format == Format::Csv {
            return Ok(());
        }
        let opening = if self.kept == 0 { OPENING } else { "" };
        [opening, "],", &object[1..]].into_iter().try_for_each(|text| self.reply.raw(text))
    }
}
