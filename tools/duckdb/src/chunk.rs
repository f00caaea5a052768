//! Rows in DuckDB's types, as many as one of its vectors holds.

use std::ops::Range;

use stepdex::Timestamp;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Varchar,
    Bigint,
    Double,
    Boolean,
    /// `TIMESTAMPTZ`.
    Microseconds,
    /// `TIMESTAMPTZ_NS`.
    Nanoseconds,
    /// `DECIMAL` of [`DECIMAL_DIGITS`].
    Decimal {
        scale: u8,
    },
}

/// The most that DuckDB allows.
pub const DECIMAL_DIGITS: u8 = 38;

#[derive(PartialEq, Eq)]
pub struct Column {
    pub name: String,
    pub kind: Type,
}

#[derive(Clone)]
pub enum Value {
    Null,
    /// A place in [`Chunk::text`].
    Text(Range<usize>),
    /// A `BIGINT`, or a time in its column's unit.
    Integer(i64),
    Float(f64),
    Flag(bool),
    /// A decimal's digits without the point.
    Scaled(i128),
}

impl Value {
    pub fn time(time: Timestamp, kind: Type) -> Value {
        let nanos = time.as_nanos();
        Value::Integer(if kind == Type::Microseconds { nanos.div_euclid(1000) } else { nanos })
    }
}

pub struct Chunk {
    pub rows: usize,
    pub columns: Vec<Vec<Value>>,
    pub text: String,
}

impl Chunk {
    pub fn of_nulls(rows: usize, columns: usize) -> Chunk {
        Chunk { rows, columns: vec![vec![Value::Null; rows]; columns], text: String::new() }
    }

    pub fn add_text(&mut self, text: &str) -> Value {
        let start = self.text.len();
        self.text.push_str(text);
        Value::Text(start..self.text.len())
    }
}
