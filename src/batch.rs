//! Events on their way into or out of an index, column by column.

use std::ops::Range;

use crate::Timestamp;
use crate::kernels::greatest;

/// What a column says about its events.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Field {
    /// The user's id.
    User,
    /// The device's id.
    Device,
    /// The event's name.
    Event,
    /// A value that orders events of one instant.
    Sequence,
    /// A property with this name.
    Property(String),
}

/// Some events: a time for each, and columns of text.
///
/// A few thousand to a hundred thousand events make a good batch.
#[derive(Clone, Debug, Default)]
pub struct EventBatch {
    pub(crate) times: Vec<Timestamp>,
    pub(crate) columns: Vec<(Field, Column)>,
}

impl EventBatch {
    /// Starts a batch with one event for each of `times`.
    pub fn new(times: Vec<Timestamp>) -> EventBatch {
        EventBatch { times, columns: Vec::new() }
    }

    /// Adds a column. Events past its last value have none.
    #[must_use]
    pub fn with(mut self, field: Field, column: Column) -> EventBatch {
        self.columns.push((field, column));
        self
    }

    /// The events' times.
    pub fn times(&self) -> &[Timestamp] {
        &self.times
    }

    /// The columns, in the order they were added.
    pub fn columns(&self) -> &[(Field, Column)] {
        &self.columns
    }
}

/// Text for some of a batch's rows. Missing values take no room, and empty text is missing.
///
/// Rows may share a text through [`Column::define`] and [`Column::push_code`], which saves the
/// writer from hashing it again.
#[derive(Clone, Debug, Default)]
pub struct Column {
    text: String,
    ends: Vec<usize>,
    pub(crate) rows: Vec<u32>,
    pub(crate) codes: Vec<u32>,
}

impl Column {
    /// A column with no values yet.
    pub fn new() -> Column {
        Column::default()
    }

    /// Gives `row` a value. Rows must rise from call to call.
    #[inline]
    pub fn push(&mut self, row: u32, text: &str) {
        if !text.is_empty() {
            let code = self.define(text);
            self.rows.push(row);
            self.codes.push(code);
        }
    }

    /// Adds a text for rows to share, and returns its code. Codes count up from 0.
    #[inline]
    pub fn define(&mut self, text: &str) -> u32 {
        self.text.push_str(text);
        self.ends.push(self.text.len());
        (self.ends.len() - 1) as u32
    }

    /// Gives `row` a text that was defined earlier. Rows must rise from call to call.
    ///
    /// # Panics
    ///
    /// If [`Column::define`] did not return `code`.
    #[inline]
    pub fn push_code(&mut self, row: u32, code: u32) {
        if !self.span(code).is_empty() {
            self.rows.push(row);
            self.codes.push(code);
        }
    }

    /// [`Column::push_code`] for many rows at once. No code may be that of an empty text.
    #[doc(hidden)]
    pub fn with_codes(self, rows: Vec<u32>, codes: Vec<u32>) -> Column {
        assert!(self.rows.is_empty() && rows.len() == codes.len());
        assert!(greatest(&codes).is_none_or(|code| (code as usize) < self.text_count()));
        Column { rows, codes, ..self }
    }

    /// Makes room to define more texts, each as long as an integer can be.
    #[doc(hidden)]
    pub fn reserve_texts(&mut self, count: usize) {
        const MAX_DIGITS: usize = 20;
        self.ends.reserve(count);
        self.text.reserve(count * MAX_DIGITS);
    }

    /// The text of the value that has `index` values before it.
    #[doc(hidden)]
    pub fn value(&self, index: usize) -> Option<&str> {
        self.codes.get(index).map(|&code| self.text(code))
    }

    /// The rows that have a value, rising, each with its text.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u32, &str)> {
        self.rows.iter().zip(&self.codes).map(|(&row, &code)| (row, self.text(code)))
    }

    /// Defines every text of `other`, in order, and returns the code of the first.
    pub(crate) fn define_all(&mut self, other: &Column) -> u32 {
        let (first, offset) = (self.ends.len() as u32, self.text.len());
        self.text.push_str(&other.text);
        self.ends.extend(other.ends.iter().map(|end| offset + end));
        first
    }

    /// Makes room for more `rows` to have a value.
    pub(crate) fn reserve(&mut self, rows: usize) {
        self.rows.reserve(rows);
        self.codes.reserve(rows);
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.text.len() + size_of_val(&self.ends[..]) + 2 * size_of_val(&self.rows[..])
    }

    /// The bytes in all the texts that are defined.
    pub(crate) fn text_bytes(&self) -> usize {
        self.text.len()
    }

    /// How many texts are defined.
    pub(crate) fn text_count(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub(crate) fn text(&self, code: u32) -> &str {
        &self.text[self.span(code)]
    }

    #[inline]
    fn span(&self, code: u32) -> Range<usize> {
        let code = code as usize;
        code.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[code]
    }
}

/// One text for each row from the first, with `""` for a missing value.
impl<T: AsRef<str>> FromIterator<T> for Column {
    fn from_iter<I: IntoIterator<Item = T>>(texts: I) -> Column {
        let mut column = Column::new();
        for (row, text) in (0..).zip(texts) {
            column.push(row, text.as_ref());
        }
        column
    }
}
