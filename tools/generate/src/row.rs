//! The log's columns, and one event as the cells that it fills.

use std::{fmt, io};

use serde::{Serialize, Serializer};

use crate::Shape;

pub(crate) const USER: usize = 0;
pub(crate) const TIME: usize = 1;
pub(crate) const EVENT: usize = 2;
pub(crate) const CITY: usize = 3;
pub(crate) const OS: usize = 4;
pub(crate) const KEYWORD: usize = 5;
pub(crate) const ITEM: usize = 6;
pub(crate) const PRICE: usize = 7;
pub(crate) const REFERRER: usize = 8;
pub(crate) const FIRST_SPARSE: usize = 9;
pub(crate) const SPARSE_COLUMNS: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Type {
    Integer,
    Time,
    Float,
    Text,
}

pub(crate) struct Column {
    pub name: String,
    pub kind: Type,
}

/// The columns of a shape, in the order of the constants above.
pub(crate) fn columns(shape: Shape) -> Vec<Column> {
    let (user, sparse) = match shape {
        Shape::Shop => (Type::Integer, 0),
        Shape::Wide => (Type::Text, SPARSE_COLUMNS),
    };
    let common = [
        ("user_id", user),
        ("ts", Type::Time),
        ("event", Type::Text),
        ("city", Type::Text),
        ("os", Type::Text),
        ("keyword", Type::Text),
        ("item", Type::Integer),
        ("price", Type::Float),
        ("referrer", Type::Text),
    ];
    let common = common.map(|(name, kind)| Column { name: name.to_owned(), kind });
    let sparse = (0..sparse).map(|n| Column { name: format!("p{n}"), kind: sparse_type(n) });
    common.into_iter().chain(sparse).collect()
}

pub(crate) fn sparse_type(number: usize) -> Type {
    if number % 4 == 3 { Type::Integer } else { Type::Text }
}

#[derive(Clone, Copy)]
pub(crate) enum Cell<'a> {
    Integer(i64),
    Millis(i64),
    Float(f64),
    Text(&'a str),
    Uuid(Uuid),
}

impl Serialize for Cell<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Cell::Integer(number) => serializer.serialize_i64(number),
            Cell::Millis(millis) => {
                let time = jiff::Timestamp::from_millisecond(millis);
                serializer.collect_str(&time.map_err(serde::ser::Error::custom)?)
            }
            Cell::Float(number) => serializer.serialize_f64(number),
            Cell::Text(text) => serializer.serialize_str(text),
            Cell::Uuid(id) => serializer.collect_str(&id),
        }
    }
}

/// Random bits, shown as a 36-character id.
#[derive(Clone, Copy)]
pub(crate) struct Uuid(pub [u32; 4]);

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b, c, d] = self.0;
        let halves = |word: u32| (word >> 16, word & 0xffff);
        let ((b0, b1), (c0, c1)) = (halves(b), halves(c));
        write!(f, "{a:08x}-{b0:04x}-{b1:04x}-{c0:04x}-{c1:04x}{d:08x}")
    }
}

/// The cells that an event has, each with its column, in column order.
pub(crate) type Row<'a> = [(usize, Cell<'a>)];

/// A file format.
pub(crate) trait Sink {
    fn push(&mut self, row: &Row) -> io::Result<()>;
    fn finish(self) -> io::Result<()>;
}
