//! An index's events as rows. Properties that the statement does not use are not read.

use serde_json::Value as Json;
use stepdex::{
    Control, Error, EventBatch, Export, Field, IdKind, Index, Moment, Result, UserId, ValueKind,
    Zone, fields,
};

use crate::answer::Warnings;
use crate::call::Arguments;
use crate::chunk::{Chunk, Column, Type, Value};
use crate::host::chunk_rows;
use crate::scan::{Sink, Source};

pub struct Events {
    index: Index,
    export: Export,
    columns: Vec<Column>,
    places: Vec<Place>,
}

/// Where a column is in a batch.
enum Place {
    Time,
    Stored(Field),
    /// One of the sessions' columns, which come last. Its name gives way to those of the
    /// properties that are read, so it is known by its distance from the end.
    FromEnd(usize),
}

impl Events {
    pub fn new(
        index: &Index,
        arguments: Arguments,
        control: &Control,
        warnings: Warnings,
    ) -> Result<Events> {
        let export = export(arguments)?;
        warnings.check(|| index.export_warnings(&export, control))?;
        let exported = index.export_columns(&export)?;
        let (mut columns, mut places) = (Vec::new(), Vec::new());
        for (from_end, column) in (1..=exported.len()).rev().zip(exported) {
            places.push(match column.field {
                None => Place::Time,
                Some(Field::Property(name)) if !index.properties().contains(&name) => {
                    Place::FromEnd(from_end)
                }
                Some(field) => Place::Stored(field),
            });
            let kind = match column.kind {
                ValueKind::Integer => Type::Bigint,
                ValueKind::Float => Type::Double,
                ValueKind::Microseconds => Type::Microseconds,
                ValueKind::Nanoseconds => Type::Nanoseconds,
                _ => Type::Varchar,
            };
            columns.push(Column { name: column.name, kind });
        }
        Ok(Events { index: index.clone(), export, columns, places })
    }

    fn chunks(&self, batch: &EventBatch, projection: &[usize]) -> Result<Vec<Chunk>> {
        let (size, texts) = (chunk_rows(), batch.columns());
        let of_nulls = |times: &[_]| Chunk::of_nulls(times.len(), projection.len());
        let mut chunks: Vec<Chunk> = batch.times().chunks(size).map(of_nulls).collect();
        for (at, &number) in projection.iter().enumerate() {
            let Some(&Column { kind, .. }) = self.columns.get(number) else { continue };
            let column = match &self.places[number] {
                Place::Time => {
                    for (row, &time) in batch.times().iter().enumerate() {
                        chunks[row / size].columns[at][row % size] = Value::time(time, kind);
                    }
                    continue;
                }
                Place::Stored(wanted) => texts.iter().find(|(field, _)| field == wanted),
                Place::FromEnd(distance) => texts.get(texts.len() - distance),
            };
            for (row, text) in column.iter().flat_map(|(_, column)| column.iter()) {
                let (chunk, row) = (&mut chunks[row as usize / size], row as usize % size);
                chunk.columns[at][row] = parse(text, kind, chunk).ok_or_else(|| {
                    let name = &self.columns[number].name;
                    Error::Input(format!("{text:?} does not fit the type of the column {name:?}"))
                })?;
            }
        }
        Ok(chunks)
    }
}

impl Source for Events {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn produce(&self, projection: &[usize], control: &Control, sink: Sink<'_>) -> Result<()> {
        let property = |&number: &usize| match self.places.get(number)? {
            Place::Stored(Field::Property(name)) => Some(name.clone()),
            _ => None,
        };
        let mut export = self.export.clone();
        export.properties = Some(projection.iter().filter_map(property).collect());
        self.index.export(&export, control, |batch| {
            self.chunks(&batch, projection)?.into_iter().try_for_each(sink)
        })
    }
}

fn parse(text: &str, kind: Type, chunk: &mut Chunk) -> Option<Value> {
    Some(match kind {
        Type::Bigint => Value::Integer(text.parse().ok()?),
        Type::Double => Value::Float(text.parse().ok()?),
        // The text has its offset, so the zone plays no part.
        Type::Microseconds | Type::Nanoseconds => {
            Value::time(text.parse::<Moment>().ok()?.resolve(&Zone::default()), kind)
        }
        _ => chunk.add_text(text),
    })
}

fn export(mut arguments: Arguments) -> Result<Export> {
    let mut export = Export::default();
    export.scope = fields::take_scope(&mut arguments.0)?;
    export.sessions = arguments.take("sessions")?.unwrap_or_default();
    export.gap = arguments.take("gap")?;
    export.entry = texts("entry", arguments.take("entry")?.unwrap_or_default())?;
    let user = |text| UserId { kind: IdKind::User, text };
    let ids = arguments.take("users")?.map(|ids| texts("users", ids)).transpose()?;
    export.users = ids.map(|ids| ids.into_iter().map(user).collect());
    Ok(export)
}

/// A list or one item alone. Ids may be numbers.
fn texts(field: &str, value: Json) -> Result<Vec<String>> {
    Ok(match value {
        Json::Null => Vec::new(),
        Json::Array(items) => {
            items.into_iter().map(|it| texts(field, it)).collect::<Result<Vec<_>>>()?.concat()
        }
        Json::String(text) => vec![text],
        Json::Number(number) if let Some(float) = number.as_f64().filter(|_| number.is_f64()) => {
            if float.abs() >= (1u64 << f64::MANTISSA_DIGITS) as f64 {
                let fault = format!("{number} has lost digits; pass integers or text");
                return Err(Error::in_field(field, fault));
            }
            // Without the `.0`, as a typed number is stored.
            vec![float.to_string()]
        }
        other => vec![other.to_string()],
    })
}
