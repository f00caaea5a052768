//! Gathers values into [`Rows`], applying the selection and the limits on the way.

use std::ops::Range;

use arrow_array::ArrayRef;
use foldhash::HashMap;
use stepdex::limits::{MAX_COLUMNS, MAX_VALUE_BYTES};
use stepdex::{Column, Error, Result};

use super::{Context, NamedColumn, Origin, Rows, Settings};
use crate::limits::MAX_COLUMN_NAME_BYTES;
use crate::message::{argument, quoted};
use crate::options::is_missing;

pub(crate) struct RowsBuilder<'a> {
    pub settings: &'a Settings,
    context: &'a Context<'a>,
    /// The input's names, each with its column unless it is dropped.
    by_input_name: HashMap<String, Option<usize>>,
    by_name: HashMap<String, usize>,
    /// How often the header has had each name so far.
    copies: HashMap<String, u32>,
    columns: Vec<NamedColumn>,
    states: Vec<ColumnState>,
    numbers: Vec<u64>,
    spans: Vec<Range<u32>>,
    faults: Vec<(u32, String)>,
    /// What makes the whole input unreadable. Only [`RowsBuilder::finish`] reports it.
    failure: Option<String>,
    has_all_columns: bool,
}

struct ColumnState {
    /// The first row that can still take a value.
    next_row: u32,
    decimal_comma: bool,
    /// With those, whether a number has had a point that parts thousands, and one that cannot.
    points: [bool; 2],
}

impl<'a> RowsBuilder<'a> {
    pub fn new(context: &'a Context<'a>) -> RowsBuilder<'a> {
        RowsBuilder {
            settings: context.settings,
            context,
            by_input_name: HashMap::default(),
            by_name: HashMap::default(),
            copies: HashMap::default(),
            columns: Vec::new(),
            states: Vec::new(),
            numbers: Vec::new(),
            spans: Vec::new(),
            faults: Vec::new(),
            failure: None,
            has_all_columns: true,
        }
    }

    /// Starts the row at line or row `number`. Values go to the latest row.
    #[inline]
    pub fn start_row(&mut self, number: u64, span: Range<u32>) {
        self.numbers.push(number);
        self.spans.push(span);
    }

    /// Starts rows whose columns have been [set](RowsBuilder::set), and that have no spans.
    pub fn start_rows(&mut self, numbers: Range<u64>) {
        self.numbers.extend(numbers);
    }

    /// Starts another row at the place of the latest.
    pub fn repeat_row(&mut self) {
        self.numbers.extend_from_within(self.numbers.len() - 1..);
        self.spans.extend_from_within(self.spans.len() - 1..);
    }

    /// The column for a name in a header or schema, unless it is dropped.
    ///
    /// Flags know the second column named `note` as `note#2`.
    pub fn declare(&mut self, name: &str) -> Option<usize> {
        let copies = self.copies.entry(name.to_owned()).or_default();
        *copies += 1;
        let numbered = (*copies > 1).then(|| (format!("{name}#{copies}"), *copies));
        if let Some((numbered, _)) = &numbered
            && self.settings.selection.mentions(numbered)
        {
            return self.declare(numbered);
        }
        let known = self.columns.len();
        let column = self.find_or_add(name)?;
        if column < known {
            let remedy = match numbered {
                Some((numbered, copy)) => format!(
                    "give the later one another name with --rename {}, or leave it out with --drop {}",
                    argument(&format!("{numbered}={name}_{copy}")),
                    argument(&numbered)
                ),
                None => format!("give {} another name with --rename", quoted(name)),
            };
            let name = quoted(&self.columns[column].name);
            self.fail(format!("two columns are named {name}; {remedy}"));
            return None;
        }
        self.columns[column].is_declared = true;
        Some(column)
    }

    /// The column for a name met in a row, unless it is dropped.
    pub fn column(&mut self, name: &str) -> Option<usize> {
        self.expect_more_columns();
        self.find_or_add(name)
    }

    /// Notes that other rows of this input may have other columns.
    pub fn expect_more_columns(&mut self) {
        self.has_all_columns = false;
    }

    pub fn name(&self, column: usize) -> &str {
        &self.columns[column].name
    }

    /// Whether `column`'s values can be set whole, or must each go through [`RowsBuilder::put`].
    pub fn is_verbatim(&self, column: usize) -> bool {
        !self.states[column].decimal_comma
    }

    /// Gives the latest row a value, and returns its code if it is not a missing one.
    #[inline]
    pub fn put(&mut self, column: usize, text: &str) -> Option<u32> {
        if is_missing(text, &self.settings.options.null) {
            return None;
        }
        let code = if self.states[column].decimal_comma || text.len() > MAX_VALUE_BYTES {
            self.define_unusual(column, text)?
        } else {
            self.columns[column].text.define(text)
        };
        self.put_again(column, code);
        Some(code)
    }

    /// Gives the latest row a value that [`RowsBuilder::put`] gave to an earlier one.
    #[inline]
    pub fn put_again(&mut self, column: usize, code: u32) {
        let row = self.numbers.len() as u32 - 1;
        let next_row = &mut self.states[column].next_row;
        if row < *next_row {
            return self
                .reject(format!("the row has two values for {}", quoted(self.name(column))));
        }
        *next_row = row + 1;
        self.columns[column].text.push_code(row, code);
    }

    /// Sets a whole column.
    pub fn set(&mut self, column: usize, text: Column, typed: Option<ArrayRef>) {
        self.states[column].next_row = u32::MAX;
        self.columns[column].text = text;
        self.columns[column].typed = typed;
    }

    /// Notes that a column's values were floats with so many binary `digits`.
    pub fn set_float_digits(&mut self, column: usize, digits: Option<u32>) {
        self.columns[column].float_digits = digits;
    }

    /// Marks the latest row as bad.
    #[cold]
    pub fn reject(&mut self, reason: String) {
        self.reject_row(self.numbers.len() as u32 - 1, reason);
    }

    /// Whether the latest row is bad.
    pub fn is_rejected(&self) -> bool {
        self.faults.last().is_some_and(|&(row, _)| row as usize + 1 == self.numbers.len())
    }

    pub fn reject_row(&mut self, row: u32, reason: String) {
        if self.faults.last().is_none_or(|&(last, _)| last != row) {
            self.faults.push((row, reason));
        }
    }

    /// Warns about the whole file.
    pub fn warn(&self, warning: &str) {
        self.context.warn(warning);
    }

    pub fn fail(&mut self, reason: String) {
        self.failure.get_or_insert(reason);
    }

    /// Adds the partition columns. `origin` is given the rows' spans.
    pub fn finish(mut self, origin: impl FnOnce(Vec<Range<u32>>) -> Origin) -> Result<Rows> {
        for (name, value) in &self.context.partitions {
            // If the file has a column of the same name, the file's column wins.
            let known = self.columns.len();
            if let Some(column) = self.find_or_add(name).filter(|&column| column >= known) {
                let column = &mut self.columns[column];
                column.is_declared = true;
                if !is_missing(value, &self.settings.options.null) {
                    let code = column.text.define(value);
                    (0..self.numbers.len() as u32).for_each(|row| column.text.push_code(row, code));
                }
            }
        }
        if let Some(failure) = self.failure {
            return Err(Error::Input(format!("{}: {failure}", self.context.file)));
        }
        let origin = origin(self.spans);
        Ok(Rows {
            file: self.context.file.clone(),
            input: self.context.input,
            unit: if matches!(origin, Origin::Text { .. }) { "line" } else { "row" },
            origin,
            numbers: self.numbers,
            columns: self.columns,
            has_all_columns: self.has_all_columns,
            times: Vec::new(),
            faults: self.faults,
            worth_keeping: None,
            writer_zone: None,
            notes: Vec::new(),
            digest: 0,
        })
    }

    fn find_or_add(&mut self, input_name: &str) -> Option<usize> {
        if let Some(&column) = self.by_input_name.get(input_name) {
            return column;
        }
        if self.failure.is_some() {
            return None;
        }
        let column = self.add(input_name);
        self.by_input_name.insert(input_name.to_owned(), column);
        column
    }

    fn add(&mut self, input_name: &str) -> Option<usize> {
        let selected = self.settings.selection.select(input_name)?;
        let name = selected.name;
        if let Some(&column) = self.by_name.get(&name) {
            return Some(column);
        }
        if name.len() > MAX_COLUMN_NAME_BYTES {
            let name = quoted(&name);
            self.fail(format!(
                "the column name {name} is over the limit of {MAX_COLUMN_NAME_BYTES} bytes"
            ));
            return None;
        }
        if self.columns.len() == MAX_COLUMNS {
            self.fail(too_many_columns(&name));
            return None;
        }
        self.by_name.insert(name.clone(), self.columns.len());
        self.states.push(ColumnState {
            next_row: 0,
            decimal_comma: selected.decimal_comma,
            points: [false; 2],
        });
        self.columns.push(NamedColumn {
            name,
            text: Column::new(),
            typed: None,
            float_digits: None,
            is_property: selected.is_property,
            is_declared: false,
        });
        Some(self.columns.len() - 1)
    }

    #[cold]
    fn define_unusual(&mut self, column: usize, text: &str) -> Option<u32> {
        if text.len() > MAX_VALUE_BYTES {
            self.reject(value_too_long(self.name(column)));
            return None;
        }
        let number = crate::numbers::from_decimal_comma(text);
        let points = &mut self.states[column].points;
        if *points != [true; 2] && text.contains('.') && text.parse::<f64>().is_ok() {
            points[usize::from(number.is_none())] = true;
            if *points == [true; 2] {
                self.warn(&format!(
                    "{} has decimal points, but --decimal-comma reads 1.125 there as 1125; if this \
                     file has no decimal commas, pass --decimal-comma ''",
                    quoted(self.name(column))
                ));
            }
        }
        Some(self.columns[column].text.define(number.as_deref().unwrap_or(text)))
    }
}

pub(crate) fn value_too_long(column: &str) -> String {
    format!(
        "the value of {} is over the limit of {} MiB; leave the column out with --drop",
        quoted(column),
        MAX_VALUE_BYTES >> 20
    )
}

pub(crate) fn too_many_columns(name: &str) -> String {
    format!(
        "{} takes the input over the limit of {MAX_COLUMNS} columns; choose some with --keep or --drop",
        quoted(name)
    )
}
