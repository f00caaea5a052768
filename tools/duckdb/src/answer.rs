//! A query's answer as rows.

use stepdex::{Answer, Cell, CellKind, Control, Error, Index, Query, Result, Table};

use crate::chunk::{Chunk, Column, Type, Value};
use crate::host::chunk_rows;
use crate::scan::{Sink, Source};
use crate::shape::{Shape, scaled};

/// DuckDB gives an extension no way to warn, and a misspelt event must not pass for a count of 0.
#[derive(Clone, Copy)]
pub enum Warnings {
    Fail,
    Ignore,
}

impl Warnings {
    /// It asks for the `found` ones only if they matter.
    pub fn check(self, found: impl FnOnce() -> Result<Vec<String>>) -> Result<()> {
        let warnings =
            if matches!(self, Warnings::Fail) { found()?.join("\n") } else { String::new() };
        if warnings.is_empty() {
            return Ok(());
        }
        Err(Error::Query(format!("{warnings}\nPass strict := false to get the result anyway.")))
    }
}

/// An answer that is held whole, because its columns depend on its rows.
pub struct Figures {
    columns: Vec<Column>,
    rows: Vec<Vec<Cell>>,
}

impl Figures {
    pub fn table(answer: &Answer, warnings: Warnings) -> Result<Figures> {
        warnings.check(|| Ok(answer.warnings.clone()))?;
        let table = answer.table().into_owned();
        let mut shape = Shape::of(&table);
        shape.widen(&table);
        Ok(Figures { columns: shape.columns(Type::Nanoseconds), rows: table.rows })
    }

    pub fn json(answer: &Answer) -> Figures {
        let column = Column { name: "result".into(), kind: Type::Varchar };
        Figures { columns: vec![column], rows: vec![vec![answer.to_json().into()]] }
    }
}

impl Source for Figures {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn row_count(&self) -> Option<usize> {
        Some(self.rows.len())
    }

    fn produce(&self, projection: &[usize], _: &Control, sink: Sink<'_>) -> Result<()> {
        send(&self.columns, &self.rows, projection, sink)
    }
}

/// Users or sessions, in bounded memory.
pub struct List {
    index: Index,
    query: Query,
    warnings: Warnings,
    columns: Vec<Column>,
}

impl List {
    /// Runs the query as far as its first rows, which have the columns. The type of a sum depends on
    /// every row, so a list with one is run to its end.
    pub fn new(index: &Index, query: Query, control: &Control, warnings: Warnings) -> Result<List> {
        // Under a `LIMIT`, the list never gets to its end.
        warnings.check(|| index.warnings_of(&query, control))?;
        let mut shape = None;
        let outcome = index.stream(&query, control, |part| {
            let shape = shape.get_or_insert_with(|| Shape::of(&part));
            shape.widen(&part);
            if shape.has(CellKind::Decimal) { Ok(()) } else { Err(Error::Cancelled) }
        });
        let shape = match shape {
            Some(shape) if shape.has(CellKind::Decimal) => outcome.map(|_| shape)?,
            Some(shape) => shape,
            None => Shape::of(&outcome?.table()),
        };
        // DuckDB has few functions for times in nanoseconds, so they are a last resort.
        let is_fine = shape.has(CellKind::Time) && index.has_nanoseconds()?;
        let time = if is_fine { Type::Nanoseconds } else { Type::Microseconds };
        Ok(List { index: index.clone(), query, warnings, columns: shape.columns(time) })
    }
}

impl Source for List {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn produce(&self, projection: &[usize], control: &Control, sink: Sink<'_>) -> Result<()> {
        let send = |part: Table| send(&self.columns, &part.rows, projection, sink);
        let answer = self.index.stream(&self.query, control, send)?;
        self.warnings.check(|| Ok(answer.warnings))
    }
}

fn send(
    columns: &[Column],
    rows: &[Vec<Cell>],
    projection: &[usize],
    sink: Sink<'_>,
) -> Result<()> {
    rows.chunks(chunk_rows()).try_for_each(|rows| {
        let mut chunk = Chunk::of_nulls(rows.len(), projection.len());
        for (place, &number) in projection.iter().enumerate() {
            let Some(column) = columns.get(number) else { continue };
            for (row, cells) in rows.iter().enumerate() {
                chunk.columns[place][row] = value(&cells[number], column.kind, &mut chunk);
            }
        }
        sink(chunk)
    })
}

fn value(cell: &Cell, kind: Type, chunk: &mut Chunk) -> Value {
    match (cell, kind) {
        (Cell::Text(text), _) => chunk.add_text(text),
        (Cell::Count(count), _) => Value::Integer(count.cast_signed()),
        (Cell::Float(float), _) => Value::Float(*float),
        (Cell::Flag(flag), _) => Value::Flag(*flag),
        (Cell::Time(time), _) => Value::time(*time, kind),
        (Cell::Decimal(sum), Type::Decimal { scale }) => Value::Scaled(scaled(sum, scale)),
        (Cell::Decimal(sum), _) => chunk.add_text(sum.as_str()),
        _ => Value::Null,
    }
}
