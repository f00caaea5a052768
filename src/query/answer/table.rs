//! Flat tables with typed cells, which every output format shares.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, BufWriter, Write};

use serde::{Serialize, Serializer};

use crate::{Decimal, Timestamp, Zone};

/// Rows of cells under headings. It serializes as an array with an object for each row.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Table {
    /// The columns. No two have the same name.
    pub columns: Vec<Heading>,
    /// The rows, each with a cell for every column.
    pub rows: Vec<Vec<Cell>>,
    /// The zone in which to show times.
    pub zone: Zone,
}

/// A column's name, and the kind of its cells that are not null.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Heading {
    /// The name.
    pub name: String,
    /// The kind.
    pub kind: CellKind,
}

/// Which variant of [`Cell`] a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CellKind {
    /// [`Cell::Text`].
    Text,
    /// [`Cell::Count`].
    Count,
    /// [`Cell::Float`].
    Float,
    /// [`Cell::Decimal`].
    Decimal,
    /// [`Cell::Time`].
    Time,
    /// [`Cell::Flag`].
    Flag,
}

/// One value of a table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cell {
    /// No value.
    Null,
    /// Text from the log or the query.
    Text(String),
    /// A whole number.
    Count(u64),
    /// A ratio, a mean or seconds.
    Float(f64),
    /// An exact sum.
    Decimal(Decimal),
    /// An instant.
    Time(Timestamp),
    /// Yes or no.
    Flag(bool),
}

impl Cell {
    /// The cell as CSV has it: unrounded, with a time in `zone`, and empty if it is null.
    pub fn to_text(&self, zone: &Zone) -> Cow<'_, str> {
        match self {
            Cell::Null => "".into(),
            Cell::Text(text) => text.into(),
            Cell::Count(count) => count.to_string().into(),
            Cell::Float(float) => float.to_string().into(),
            Cell::Decimal(decimal) => decimal.as_str().into(),
            Cell::Time(time) => zone.format(*time).into(),
            Cell::Flag(flag) => flag.to_string().into(),
        }
    }
}

impl Table {
    /// A table with no rows yet. A name that an earlier column took gets `_` appended.
    pub(crate) fn new<N: Into<String>>(
        columns: impl IntoIterator<Item = (N, CellKind)>,
        zone: Zone,
    ) -> Table {
        let mut taken = HashSet::new();
        let heading = |(name, kind): (N, CellKind)| {
            let mut name = name.into();
            while !taken.insert(name.clone()) {
                name.push('_');
            }
            Heading { name, kind }
        };
        Table { columns: columns.into_iter().map(heading).collect(), rows: Vec::new(), zone }
    }

    /// About how much memory the rows take.
    pub(crate) fn heap_bytes(&self) -> u64 {
        self.rows.iter().map(|row| Table::row_bytes(row)).sum::<usize>() as u64
    }

    pub(crate) fn row_bytes(row: &[Cell]) -> usize {
        let texts = row.iter().map(|cell| if let Cell::Text(text) = cell { text.len() } else { 0 });
        size_of::<Vec<Cell>>() + size_of_val(row) + texts.sum::<usize>()
    }

    /// Each row, as something that serializes as an object.
    pub fn records(&self) -> impl Iterator<Item = impl Serialize> {
        self.rows.iter().map(|cells| Record { table: self, cells })
    }

    /// The records as JSON, with commas between them.
    #[doc(hidden)]
    pub fn json_records(&self) -> io::Result<Vec<u8>> {
        // Names are escaped once, and not for each row.
        let key = |(number, heading): (_, &Heading)| {
            let before = if number == 0 { '{' } else { ',' };
            serde_json::to_string(&heading.name).map(|name| format!("{before}{name}:"))
        };
        let keys = self.columns.iter().enumerate().map(key).collect::<Result<Vec<_>, _>>()?;
        let mut json = Vec::new();
        for row in &self.rows {
            for (key, cell) in keys.iter().zip(row) {
                json.extend_from_slice(key.as_bytes());
                if let Cell::Time(time) = *cell {
                    // It has nothing to escape.
                    json.push(b'"');
                    self.zone.write(time, &mut json);
                    json.push(b'"');
                } else {
                    serde_json::to_writer(&mut json, &InZone(cell, &self.zone))?;
                }
            }
            json.extend_from_slice(b"},");
        }
        json.pop();
        Ok(json)
    }
}

/// It leaves `out` itself unflushed.
pub(super) fn buffered(
    out: &mut dyn Write,
    write: impl FnOnce(&mut BufWriter<&mut dyn Write>) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    write(&mut out)?;
    out.into_inner().map(drop).map_err(io::IntoInnerError::into_error)
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.records())
    }
}

struct Record<'a> {
    table: &'a Table,
    cells: &'a [Cell],
}

impl Serialize for Record<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let names = self.table.columns.iter().map(|heading| &heading.name);
        to.collect_map(names.zip(self.cells.iter().map(|cell| InZone(cell, &self.table.zone))))
    }
}

pub(super) struct InZone<'a>(pub &'a Cell, pub &'a Zone);

impl Serialize for InZone<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Cell::Null => to.serialize_none(),
            Cell::Text(text) => text.serialize(to),
            Cell::Count(count) => count.serialize(to),
            Cell::Float(float) => float.serialize(to),
            Cell::Decimal(decimal) => decimal.serialize(to),
            Cell::Time(time) => self.1.format(*time).serialize(to),
            Cell::Flag(flag) => flag.serialize(to),
        }
    }
}

macro_rules! cell_from {
    ($($source:ty => $variant:ident),+) => {
        $(impl From<$source> for Cell {
            fn from(value: $source) -> Cell {
                Cell::$variant(value.into())
            }
        })+
    };
}

cell_from!(String => Text, &str => Text, u64 => Count, f64 => Float, bool => Flag);
cell_from!(Decimal => Decimal, Timestamp => Time);

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Cell {
        value.map_or(Cell::Null, Into::into)
    }
}
