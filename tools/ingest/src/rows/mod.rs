//! A batch of rows: named columns of text, and where each row came from.

mod builder;
mod context;
pub(crate) mod pipeline;
mod selection;

use std::cell::LazyCell;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use jiff::tz::TimeZone;
use stepdex::{Column, Error, Result, Timestamp, is_rounded_id};
use twox_hash::XxHash3_128;

pub(crate) use builder::{RowsBuilder, too_many_columns, value_too_long};
pub(crate) use context::{Context, FileWarnings, Settings};
pub(crate) use pipeline::Feed;
pub(crate) use selection::{Selection, fold, is_among};

use crate::arrow::{row_as_json, to_text};

/// Some rows of one input. Rows count from 0 in each batch, and columns may differ between batches.
#[derive(Debug)]
pub(crate) struct Rows {
    pub file: Arc<str>,
    /// The input's position among the inputs.
    pub input: usize,
    pub origin: Origin,
    /// Each row's line in a text file, or its number in a typed one, from 1.
    pub numbers: Vec<u64>,
    /// What those numbers count.
    pub unit: &'static str,
    pub columns: Vec<NamedColumn>,
    /// Whether these are all the columns that the input can have.
    pub has_all_columns: bool,
    /// Each row's time, once a sink has read them.
    pub times: Vec<Timestamp>,
    /// The bad rows, with reasons, in any order.
    pub faults: Vec<(u32, String)>,
    /// The first bad row that a flag would make good. Its error suggests that flag, and not
    /// skipping.
    pub worth_keeping: Option<u32>,
    /// The zone of the machine that wrote the wall-clock times, if the file records it.
    pub writer_zone: Option<WriterZone>,
    pub notes: Vec<String>,
    /// The hash of this batch. The input's fingerprint is the sum of these.
    pub digest: u128,
}

#[derive(Debug)]
pub(crate) struct NamedColumn {
    pub name: String,
    pub text: Column,
    /// In place of `text`, the values of a typed column that may be the time.
    pub typed: Option<ArrayRef>,
    /// If the values were floats, their binary digits.
    pub float_digits: Option<u32>,
    pub is_property: bool,
    /// Whether a header or schema names it, so that it exists even without values.
    pub is_declared: bool,
}

impl NamedColumn {
    /// A column that no input has, and that is no property.
    pub fn derived(name: String, text: Column) -> NamedColumn {
        let (typed, float_digits) = (None, None);
        NamedColumn { name, text, typed, float_digits, is_property: false, is_declared: false }
    }

    /// Whether one of its values, as an id, may stand for several that were rounded to it.
    pub fn has_rounded(&self, id: &str) -> bool {
        let is_sparse =
            |digits| id.parse().is_ok_and(|it: f64| it.abs() >= (1u64 << digits) as f64);
        is_rounded_id(id) || self.float_digits.is_some_and(is_sparse)
    }

    /// The text of each of `len` rows.
    pub fn by_row(&self, len: usize) -> Vec<Option<&str>> {
        let mut texts = vec![None; len];
        self.text.iter().for_each(|(row, text)| texts[row as usize] = Some(text));
        texts
    }
}

/// The rows as they were in the input, kept for the rejects file.
#[derive(Debug)]
pub(crate) enum Origin {
    Text { bytes: Vec<u8>, spans: Vec<Range<u32>> },
    Typed { batch: RecordBatch, first_number: u64 },
}

/// The zone that a file says it was written in.
#[derive(Clone, Debug)]
pub(crate) struct WriterZone {
    pub name: String,
    pub rules: TimeZone,
}

/// Where a row is. It displays like `may.csv line 8812` or `may.parquet row 17`.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub file: Arc<str>,
    unit: &'static str,
    pub number: u64,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.file, self.unit, self.number)
    }
}

impl Rows {
    /// The number of rows.
    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    /// Whether they are from text whose columns a header has named, such as CSV.
    pub fn has_header(&self) -> bool {
        self.has_all_columns && matches!(self.origin, Origin::Text { .. })
    }

    /// Whether there are no rows. There may still be columns.
    pub fn is_empty(&self) -> bool {
        self.numbers.is_empty()
    }

    /// The input's name.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The columns with their names, in the input's order.
    pub fn columns(&self) -> impl Iterator<Item = (&str, &Column)> {
        self.columns.iter().map(|column| (column.name.as_str(), &column.text))
    }

    /// The column of this name, or else the only one that differs just in case, spaces or
    /// underscores. It comes with its name as the input spells it.
    pub fn column(&self, name: &str) -> Option<(&str, &Column)> {
        self.columns().nth(self.position(name)?)
    }

    /// Where `row` is in its input.
    ///
    /// # Panics
    ///
    /// If there is no such row.
    pub fn place(&self, row: u32) -> Place {
        Place { file: self.file.clone(), unit: self.unit, number: self.numbers[row as usize] }
    }

    /// Marks `row` as bad. If it is marked twice, the first reason is reported.
    pub fn reject(&mut self, row: u32, reason: impl Into<String>) {
        self.faults.push((row, reason.into()));
    }

    /// Looks up a row's text in the column `at`, or gives `otherwise` if there is no such column.
    pub fn lookup<'r>(
        &'r self,
        at: Option<usize>,
        otherwise: Option<&'r str>,
    ) -> impl Fn(u32) -> Option<&'r str> {
        let texts = LazyCell::new(move || at.map(|at| self.columns[at].by_row(self.len())));
        move |row| texts.as_ref().map_or(otherwise, |texts| texts[row as usize])
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name).or_else(|| {
            let folded = fold(name);
            let mut alike =
                (0..self.columns.len()).filter(|&i| fold(&self.columns[i].name) == folded);
            alike.next().filter(|_| alike.next().is_none())
        })
    }

    /// Gives the column `at` its text, if it has only typed values.
    pub fn spell_out(&mut self, at: usize, nulls: &[String]) -> Result<()> {
        let column = &mut self.columns[at];
        if let Some(array) = column.typed.as_ref().filter(|_| column.text.iter().len() == 0) {
            let text = to_text(array, nulls);
            column.text = text.map_err(|error| Error::Input(format!("{}: {error}", self.file)))?.0;
        }
        Ok(())
    }

    /// `row` as the input had it; a typed row as JSON.
    pub(crate) fn original(&self, row: u32) -> Vec<u8> {
        match &self.origin {
            Origin::Text { bytes, spans } => {
                let span = &spans[row as usize];
                bytes[span.start as usize..span.end as usize].to_vec()
            }
            Origin::Typed { batch, first_number } => {
                let row = self.numbers[row as usize] - first_number;
                row_as_json(batch, row as usize).into_bytes()
            }
        }
    }

    /// Takes out the rows in `bad`, and renumbers the others.
    pub(crate) fn remove(&mut self, bad: impl Iterator<Item = u32>) {
        let mut new_rows = vec![Some(0); self.len()];
        bad.for_each(|row| new_rows[row as usize] = None);
        (0..).zip(new_rows.iter_mut().flatten()).for_each(|(number, row)| *row = number);

        for column in &mut self.columns {
            let mut kept = Column::new();
            for (row, text) in column.text.iter() {
                if let Some(row) = new_rows[row as usize] {
                    kept.push(row, text);
                }
            }
            column.text = kept;
        }
        retain(&mut self.numbers, &new_rows);
        retain(&mut self.times, &new_rows);
        if let Origin::Text { spans, .. } = &mut self.origin {
            retain(spans, &new_rows);
        }
    }
}

/// A number that stands for `text`, and is the same in every run.
pub(crate) fn hash(text: &str) -> u64 {
    XxHash3_128::oneshot(text.as_bytes()) as u64
}

fn retain<T>(items: &mut Vec<T>, new_rows: &[Option<u32>]) {
    let mut new_rows = new_rows.iter();
    items.retain(|_| new_rows.next().is_some_and(Option::is_some));
}
