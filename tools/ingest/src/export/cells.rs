//! The values of a batch, by column or by row. Missing values take no room and no time.

use std::io;

use foldhash::HashMap;
use stepdex::{Column, EventBatch, Field, Timestamp, ValueKind};

use super::ExportColumn;
use crate::message::quoted;

#[derive(Clone, Copy)]
pub(super) enum Cell<'a> {
    Time(Timestamp),
    Text(&'a str),
}

/// For each of `columns`, its cells with their rows, which rise.
pub(super) fn by_column<'a>(
    columns: &[ExportColumn],
    batch: &'a EventBatch,
) -> Vec<impl Iterator<Item = (usize, Cell<'a>)> + use<'a>> {
    let by_field: HashMap<&Field, &Column> =
        batch.columns().iter().map(|(field, column)| (field, column)).collect();
    let cells = |column: &ExportColumn| {
        // The times have no field, so one of these two is empty.
        let times = if column.field.is_none() { batch.times() } else { &[] };
        let texts = column.field.as_ref().and_then(|field| by_field.get(field).copied());
        let texts = texts.into_iter().flat_map(Column::iter);
        let texts = texts.map(|(row, text)| (row as usize, Cell::Text(text)));
        let times = times.iter().copied().map(Cell::Time).enumerate();
        times.chain(texts.filter(move |&(row, _)| row < batch.times().len()))
    };
    columns.iter().map(cells).collect()
}

/// A batch's cells by row, each with the number of its column.
pub(super) struct Rows<'a> {
    cells: Vec<(usize, Cell<'a>)>,
    ends: Vec<usize>,
}

impl<'a> Rows<'a> {
    /// A counting sort by row.
    pub fn new(columns: &[ExportColumn], batch: &'a EventBatch) -> Rows<'a> {
        let mut next = vec![0; batch.times().len()];
        by_column(columns, batch).into_iter().flatten().for_each(|(row, _)| next[row] += 1);
        let mut total = 0;
        for count in &mut next {
            (*count, total) = (total, total + *count);
        }
        let mut cells = vec![(0, Cell::Text("")); total];
        for (column, its_cells) in by_column(columns, batch).into_iter().enumerate() {
            its_cells.for_each(|(row, cell)| {
                cells[next[row]] = (column, cell);
                next[row] += 1;
            });
        }
        Rows { cells, ends: next }
    }

    pub fn iter(&self) -> impl Iterator<Item = &[(usize, Cell<'a>)]> {
        let starts = [&0].into_iter().chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| &self.cells[start..end])
    }
}

/// A cell in the column's type. Each fails at a value that the type would change.
impl ExportColumn {
    /// Times are integers too, in the column's unit.
    pub(super) fn integer(&self, cell: Cell<'_>) -> io::Result<i64> {
        let nanos = || match cell {
            Cell::Time(time) => Some(time.as_nanos()),
            Cell::Text(text) => {
                text.parse::<jiff::Timestamp>().ok()?.as_nanosecond().try_into().ok()
            }
        };
        let exact = match (self.kind, cell) {
            (ValueKind::Nanoseconds, _) => nanos(),
            (ValueKind::Microseconds, _) => nanos().filter(|n| n % 1000 == 0).map(|n| n / 1000),
            (_, Cell::Text(text)) => {
                text.parse().ok().filter(|&value| itoa::Buffer::new().format(value) == text)
            }
            (_, Cell::Time(_)) => None,
        };
        exact.ok_or_else(|| self.would_change(cell))
    }

    pub(super) fn float(&self, cell: Cell<'_>) -> io::Result<f64> {
        let text = self.text(cell)?;
        let exact = text
            .parse()
            .ok()
            .filter(|&it| stepdex::float_text(&mut zmij::Buffer::new(), it) == text);
        exact.ok_or_else(|| self.would_change(cell))
    }

    pub(super) fn text<'a>(&self, cell: Cell<'a>) -> io::Result<&'a str> {
        match cell {
            Cell::Text(text) => Ok(text),
            Cell::Time(_) => Err(self.would_change(cell)),
        }
    }

    fn would_change(&self, cell: Cell<'_>) -> io::Error {
        let value = match cell {
            Cell::Time(time) => time.to_string(),
            Cell::Text(text) => quoted(text),
        };
        let (name, kind) = (quoted(&self.name), self.kind);
        let message = format!("{value} in {name} would change if stored as {kind:?}");
        io::Error::new(io::ErrorKind::InvalidData, message)
    }
}
