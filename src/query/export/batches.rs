//! Turns a chunk's rows back into batches of events.

use std::hash::Hash;

use foldhash::HashMap;

use super::Export;
use crate::expr::{Key, Operand};
use crate::index::View;
use crate::kernels::{RankedBits, map, pick};
use crate::query::executor::HeapSize;
use crate::query::scan::{Batch, Chunk, KeyId, Plan, Selection, Span};
use crate::{Column, DEFAULT_GAP, Duration, Error, EventBatch, Field, IdKind, Index, Result, Zone};

/// The most events in a batch. A usual chunk, of a little over 2¹⁶ rows, makes two.
const BATCH_ROWS: usize = 36 << 10;

/// Where a column's values come from.
pub(super) enum Source {
    Stored(KeyId),
    Session,
    SessionStart,
    Entry(KeyId),
}

pub(super) struct Exporter {
    pub plan: Plan,
    pub columns: Vec<(Field, Source)>,
    wanted: Selection,
    /// The pause that ends a session, if any column is about sessions.
    gap: Option<Duration>,
    zone: Zone,
}

impl Exporter {
    pub fn new(index: &Index, export: &Export, view: View) -> Result<Exporter> {
        let index = &index.seen_by(&export.scope, view);
        let schema = &index.manifest().schema;
        let range = index.range_of(&export.scope)?;
        let mut plan = Plan::of(index, range.calendar(), Span::from(&range))?;
        let filtered = plan.select(Selection::ALL, export.scope.filter.as_ref())?;
        let wanted = plan.select_span(filtered, plan.span);
        plan.anchor = Some(wanted);

        let event = plan.key(&Key::Value(Operand::Event))?;
        let mut columns = vec![(Field::Event, Source::Stored(event))];
        let properties = export.properties.as_ref().unwrap_or(&schema.properties);
        for (name, key) in properties.iter().zip(plan.columns(properties)?) {
            columns.push((Field::Property(name.clone()), Source::Stored(key)));
        }
        let mut add = |mut name: String, source| {
            while columns
                .iter()
                .any(|(field, _)| matches!(field, Field::Property(it) if *it == name))
            {
                name.push('_');
            }
            columns.push((Field::Property(name), source));
        };
        if export.sessions {
            add("session".into(), Source::Session);
            add("session_start".into(), Source::SessionStart);
        }
        for (name, key) in export.entry.iter().zip(plan.columns(&export.entry)?) {
            add(format!("entry_{name}"), Source::Entry(key));
        }

        let cuts = export.sessions || !export.entry.is_empty();
        if export.gap == Some(Duration(0)) || export.gap.is_some() && !cuts {
            return Err(Error::Query(
                "`gap` must be positive, and needs `sessions` or `entry`".into(),
            ));
        }
        plan.span.from = plan.span.from.filter(|_| !cuts);
        let gap = cuts.then(|| export.gap.unwrap_or(DEFAULT_GAP));
        Ok(Exporter { plan, columns, wanted, gap, zone: range.zone })
    }

    /// The chunk's events.
    pub fn batches(&self, chunk: &Chunk<'_>) -> Result<EventBatches> {
        let batch = chunk.batch_of(&chunk.users_with(self.wanted)?)?;
        let rows = batch.selection(self.wanted)?.to_vec();
        let (times, users) = (batch.times(&rows)?, batch.users_of(&rows));
        let (numbers, entries) = self.sessions(&batch, &rows)?;
        // Batches of even size, since a column costs a little even in a short one.
        let size = rows.len().div_ceil(rows.len().div_ceil(BATCH_ROWS).max(1)).max(1);

        let mut batches = Vec::new();
        for start in (0..rows.len()).step_by(size) {
            let own = start..rows.len().min(start + size);
            let ids = column_of(&users[own.clone()], |users| {
                // A device that no account claims has no user id to give back.
                let ids = chunk.ids(users)?.into_iter();
                Ok(ids.map(|id| (id.kind == IdKind::User).then_some(id.text)).collect())
            })?;
            let mut events = EventBatch::new(times[own.clone()].into()).with(Field::User, ids);
            let reader = batch.column_reader(&rows[own.clone()])?;
            for (field, source) in &self.columns {
                let column = match *source {
                    Source::Stored(key) => reader.read(key)?,
                    Source::Entry(key) => {
                        let stored = batch.stored(key, &entries[own.clone()])?;
                        column_of(&stored, |stored| batch.texts(key, stored))?
                    }
                    Source::Session => column_of(&numbers[own.clone()], |numbers| {
                        Ok(map(numbers, |number| Some(number.to_string())))
                    })?,
                    Source::SessionStart => column_of(&entries[own.clone()], |entries| {
                        Ok(map(batch.times(entries)?, |time| Some(self.zone.format(time))))
                    })?,
                };
                events = events.with(field.clone(), column);
            }
            batches.push(events);
        }
        Ok(EventBatches(batches))
    }

    /// For each of `rows`, the number of its session among its user's, and the session's first row.
    fn sessions(&self, batch: &Batch<'_>, rows: &[u32]) -> Result<(Vec<u32>, Vec<u32>)> {
        let Some(gap) = self.gap else { return Ok(Default::default()) };
        let starts = RankedBits::new(batch.session_starts(batch.selection(Selection::ALL)?, gap)?);
        let sessions = starts.stretches_of(rows);
        let firsts = pick(&batch.user_starts.to_vec(), &batch.user_starts.stretches_of(rows));
        let numbers = sessions.iter().zip(starts.stretches_of(&firsts));
        Ok((
            numbers.map(|(own, first)| own - first + 1).collect(),
            pick(&starts.to_vec(), &sessions),
        ))
    }
}

/// A chunk's events.
#[derive(Default)]
pub(super) struct EventBatches(pub Vec<EventBatch>);

impl HeapSize for EventBatches {
    fn heap_bytes(&self) -> usize {
        let of_batch = |EventBatch { times, columns }: &EventBatch| {
            let values: usize = columns.iter().map(|(_, column)| column.heap_bytes()).sum();
            size_of_val(&times[..]) + size_of_val(&columns[..]) + values
        };
        self.0.iter().map(of_batch).sum()
    }
}

/// A column with a row for each of `values`. `texts` gives the text of each distinct one, if it has
/// one.
fn column_of<V: Copy + Eq + Hash>(
    values: &[V],
    texts: impl FnOnce(&[V]) -> Result<Vec<Option<String>>>,
) -> Result<Column> {
    let (mut distinct, mut positions) = (Vec::new(), HashMap::default());
    let position = |&value: &V| {
        *positions.entry(value).or_insert_with(|| {
            distinct.push(value);
            distinct.len() - 1
        })
    };
    let positions = Vec::from_iter(values.iter().map(position));
    let mut column = Column::new();
    let codes = texts(&distinct)?.into_iter().map(|text| Some(column.define(&text?)));
    let codes = Vec::from_iter(codes);
    for (row, position) in (0..).zip(positions) {
        codes[position].inspect(|&code| column.push_code(row, code));
    }
    Ok(column)
}
