//! The columns of an export, with the narrowest type that loses nothing.

use super::Export;
use super::batches::{Exporter, Source};
use crate::digits::float_text;
use crate::format::{ColumnName, Segment};
use crate::index::View;
use crate::query::scan::Shard;
use crate::{Field, IdKind, Index, Result};

/// What every value of a column is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ValueKind {
    /// Any text.
    Text,
    /// 64-bit integers, with no plus sign and no leading zeros.
    Integer,
    /// 64-bit floats, each in its shortest digits.
    Float,
    /// Instants in whole microseconds, which every engine reads. A property holds them in ISO 8601.
    Microseconds,
    /// Instants of any precision.
    Nanoseconds,
}

/// One column of an export.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EventColumn {
    /// Its name in the input that the index was built from.
    pub name: String,
    /// Where it is in each batch, or `None` for the events' times.
    pub field: Option<Field>,
    /// What its values are.
    pub kind: ValueKind,
}

/// What the values seen so far could all be.
#[derive(Clone, Copy)]
struct Fit {
    integer: bool,
    float: bool,
    any_seen: bool,
}

impl Fit {
    const ANYTHING: Fit = Fit { integer: true, float: true, any_seen: false };

    /// Returns whether later values could still change the kind.
    fn see(&mut self, text: &str) -> bool {
        let digits = text.strip_prefix('-').unwrap_or(text);
        let is_canonical = text == "0" || digits.starts_with(|first| matches!(first, '1'..='9'));
        let is_integer = is_canonical && text.parse::<i64>().is_ok();
        self.integer &= is_integer;
        let shortest = |it: f64| it.is_finite() && float_text(&mut zmij::Buffer::new(), it) == text;
        // Printing a float is slow, and a short integer needs no such check.
        self.float =
            self.float && (is_integer && digits.len() <= 15 || text.parse().is_ok_and(shortest));
        self.any_seen = true;
        self.integer || self.float
    }

    fn see_column(&mut self, segment: &Segment, name: ColumnName<'_>) -> Result<()> {
        if let Some(column) = segment.column(name)? {
            let mut keys = column.keys.entries(0..column.keys.len());
            while keys.next_text()?.is_some_and(|(_, text)| self.see(text)) {}
        }
        Ok(())
    }

    fn kind(self) -> ValueKind {
        match self {
            Fit { any_seen: true, integer: true, .. } => ValueKind::Integer,
            Fit { any_seen: true, float: true, .. } => ValueKind::Float,
            _ => ValueKind::Text,
        }
    }
}

impl Index {
    /// Whether some event's time is finer than a microsecond. It opens every segment.
    #[doc(hidden)]
    pub fn has_nanoseconds(&self) -> Result<bool> {
        for entry in self.manifest().segments() {
            if self.segment(entry)?.clock.tick_nanos == 1 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The columns that [`Index::export`] gives: the user, the time, and then the rest.
    ///
    /// It reads every distinct value of each column that holds only numbers.
    pub fn export_columns(&self, export: &Export) -> Result<Vec<EventColumn>> {
        let Exporter { plan, columns, .. } = Exporter::new(self, export, View::Exported)?;
        let (mut ids, mut fits) = (Fit::ANYTHING, vec![Fit::ANYTHING; columns.len()]);
        let mut time = ValueKind::Microseconds;
        for number in 0..self.manifest().shards.len() {
            self.each_id(number, |kind, text| {
                kind != IdKind::User || ids.see(text) && ids.integer
            })?;
            for segment in Shard::open(self, number, plan.span)?.segments() {
                if segment.clock.tick_nanos == 1 {
                    time = ValueKind::Nanoseconds;
                }
                for (fit, (_, source)) in fits.iter_mut().zip(&columns) {
                    if let Source::Stored(key) | Source::Entry(key) = *source
                        && let Some(column) = plan.column_of(key)
                    {
                        fit.see_column(segment, column)?;
                    }
                }
            }
        }

        let schema = &self.manifest().schema;
        let named = |name: &Option<String>, or: &str| name.as_deref().unwrap_or(or).to_owned();
        let user = Fit { float: false, ..ids }.kind();
        let mut all = vec![
            EventColumn {
                name: named(&schema.user_column, "user"),
                field: Some(Field::User),
                kind: user,
            },
            EventColumn { name: named(&schema.time_column, "time"), field: None, kind: time },
        ];
        for ((field, source), fit) in columns.into_iter().zip(fits) {
            let name = match &field {
                Field::Property(name) => name.clone(),
                _ if schema.event_column.is_none() && !fit.any_seen => continue,
                _ => named(&schema.event_column, "event"),
            };
            let kind = match source {
                Source::Session => ValueKind::Integer,
                Source::SessionStart => time,
                Source::Stored(..) | Source::Entry(..) => fit.kind(),
            };
            all.push(EventColumn { name, field: Some(field), kind });
        }
        Ok(all)
    }
}
