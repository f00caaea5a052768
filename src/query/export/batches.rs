//! Turns a chunk's rows back into batches of events.

use foldhash::HashMap;

use super::Export;
use crate::expr::{Key, Operand};
use crate::query::scan::{Chunk, KeyId, Plan, Row, Selection, Span, Timeline};
use crate::query::sessions::Cutter;
use crate::{
    Column, DEFAULT_GAP, Duration, Error, EventBatch, Field, IdKind, Index, Result, Timestamp, Zone,
};

const BATCH_ROWS: usize = 1 << 15;

/// Where a column's values come from.
pub(super) enum Source {
    Stored(Operand, KeyId),
    Session,
    SessionStart,
    Entry(Operand, KeyId),
}

pub(super) struct Exporter {
    pub plan: Plan,
    pub columns: Vec<(Field, Source)>,
    wanted: Selection,
    cutter: Option<Cutter>,
    zone: Zone,
}

/// An event to write, with the number and the first event of its session.
#[derive(Clone, Copy)]
struct Line<'a> {
    row: Row<'a>,
    session: u64,
    entry: Row<'a>,
}

impl Exporter {
    pub fn new(index: &Index, export: &Export) -> Result<Exporter> {
        let schema = &index.manifest().schema;
        let range = export.scope.range(&schema.tz)?;
        let mut plan = Plan::new(schema, &range.zone, Span::from(&range));
        let filtered = plan.select(Selection::ALL, export.scope.filter.as_ref())?;
        let wanted = plan.select_span(filtered, plan.span);
        plan.anchor = Some(wanted);

        let mut key =
            |operand: Operand| plan.key(&Key::Value(operand.clone())).map(|key| (operand, key));
        let stored = |(operand, key)| Source::Stored(operand, key);
        let mut columns = vec![(Field::Event, stored(key(Operand::Event)?))];
        for name in export.properties.as_ref().unwrap_or(&schema.properties) {
            columns
                .push((Field::Property(name.clone()), stored(key(Operand::Column(name.clone()))?)));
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
        for name in &export.entry {
            let (operand, key) = key(Operand::Column(name.clone()))?;
            add(format!("entry_{name}"), Source::Entry(operand, key));
        }

        let cuts = export.sessions || !export.entry.is_empty();
        if export.gap == Some(Duration(0)) || export.gap.is_some() && !cuts {
            return Err(Error::Query(
                "`gap` must be positive, and needs `sessions` or `entry`".into(),
            ));
        }
        plan.span.from = plan.span.from.filter(|_| !cuts);
        let cutter = cuts.then(|| Cutter::at_gap(export.gap.unwrap_or(DEFAULT_GAP)));
        Ok(Exporter { plan, columns, wanted, cutter, zone: range.zone })
    }

    pub fn batches(&self, chunk: &Chunk<'_>) -> Result<Vec<EventBatch>> {
        let (mut batches, mut open) = (Vec::new(), OpenBatch::new(self));
        chunk.try_timelines(&chunk.users_with(self.wanted), |timeline| {
            let id = chunk.scan.user_id(timeline.number)?;
            let mut id_code = None;
            self.lines(timeline, |line| {
                // A device that no account claims has no user id to give back.
                if id.kind == IdKind::User {
                    let code = *id_code.get_or_insert_with(|| open.users.define(&id.text));
                    open.users.push_code(open.times.len() as u32, code);
                }
                open.push(self, line);
                if open.times.len() == BATCH_ROWS {
                    batches.push(std::mem::replace(&mut open, OpenBatch::new(self)).finish(self));
                    id_code = None;
                }
            });
            Ok(())
        })?;
        batches.extend((!open.times.is_empty()).then(|| open.finish(self)));
        Ok(batches)
    }

    fn lines<'a>(&self, timeline: &Timeline<'a>, mut visit: impl FnMut(Line<'a>)) {
        let mut rows = timeline.rows(self.wanted).peekable();
        let Some(mut cutter) = self.cutter.clone() else {
            return rows.for_each(|row| visit(Line { row, session: 0, entry: row }));
        };
        let mut number = 0;
        cutter.sessions(timeline, |session| {
            number += 1;
            while let Some(row) = rows.next_if(|row| row.place() <= session.last.place()) {
                visit(Line { row, session: number, entry: session.first });
            }
        });
    }
}

struct OpenBatch {
    times: Vec<Timestamp>,
    users: Column,
    /// Each column, with the codes of the texts that it has defined, by what identifies them.
    columns: Vec<(Column, HashMap<u64, u32>)>,
}

impl OpenBatch {
    fn new(exporter: &Exporter) -> OpenBatch {
        let columns = vec![Default::default(); exporter.columns.len()];
        OpenBatch { times: Vec::new(), users: Column::new(), columns }
    }

    fn push(&mut self, exporter: &Exporter, Line { row, session, entry }: Line<'_>) {
        let place = self.times.len() as u32;
        self.times.push(row.time());
        for ((column, codes), (_, source)) in self.columns.iter_mut().zip(&exporter.columns) {
            let mut put = |identity: Option<u64>, text: &dyn Fn() -> String| {
                if let Some(identity) = identity {
                    let code = *codes.entry(identity).or_insert_with(|| column.define(&text()));
                    column.push_code(place, code);
                }
            };
            match *source {
                Source::Stored(_, key) => {
                    put(row.stored(key), &|| row.text(key).unwrap_or_default())
                }
                Source::Entry(_, key) => {
                    put(entry.stored(key), &|| entry.text(key).unwrap_or_default())
                }
                Source::Session => put(Some(session), &|| session.to_string()),
                Source::SessionStart => {
                    let start = entry.time();
                    put(Some(start.0 as u64), &|| exporter.zone.format(start));
                }
            }
        }
    }

    fn finish(self, exporter: &Exporter) -> EventBatch {
        let batch = EventBatch::new(self.times).with(Field::User, self.users);
        let columns = self.columns.into_iter().zip(&exporter.columns);
        columns.fold(batch, |batch, ((column, _), (field, _))| batch.with(field.clone(), column))
    }
}
