//! The product, through its public API and in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use stepdex::{
    Column, Control, EventBatch, Field, IdKind, Index, Memory, Partial, Storage, Timestamp, UserId,
    WriteOptions, Writer,
};

use crate::model::{COLUMNS, Event, Export, Line, instant};

pub fn options(zone: &str) -> WriteOptions {
    let mut options = WriteOptions::default();
    options.tz = Some(zone.parse().unwrap());
    options
}

/// An index of `log` in one batch.
pub fn build(log: &[Event], options: WriteOptions) -> Index {
    let storage: Arc<dyn Storage> = Arc::new(Memory::new());
    commit(Writer::create(storage.clone(), options).unwrap(), log);
    Index::open_storage(storage).unwrap()
}

/// An index that is built from the first of `batches`, and has the others appended.
pub fn append_all<'a>(batches: impl IntoIterator<Item = &'a [Event]>, zone: &str) -> Index {
    Index::open_storage(store_all(batches, zone)).unwrap()
}

/// The files of [`append_all`].
pub fn store_all<'a>(
    batches: impl IntoIterator<Item = &'a [Event]>,
    zone: &str,
) -> Arc<dyn Storage> {
    let storage: Arc<dyn Storage> = Arc::new(Memory::new());
    for (number, events) in batches.into_iter().enumerate() {
        let start = if number == 0 { Writer::create } else { Writer::append };
        commit(start(storage.clone(), options(zone)).unwrap(), events);
    }
    storage
}

fn commit(mut writer: Writer, log: &[Event]) {
    batches(log).into_iter().for_each(|batch| writer.push(batch).unwrap());
    writer.commit().unwrap();
}

/// Several, so that input order has to hold across them.
pub fn batches(log: &[Event]) -> Vec<EventBatch> {
    log.chunks(log.len() / 3 + 1).map(batch).collect()
}

pub fn batch(events: &[Event]) -> EventBatch {
    let column = |text: &dyn Fn(&Event) -> Option<String>| -> Column {
        events.iter().map(|event| text(event).unwrap_or_default()).collect()
    };
    let times = events.iter().map(|event| Timestamp::from_nanos(event.time));
    let mut batch = EventBatch::new(times.collect())
        .with(Field::User, column(&|event| Some(event.user.clone())))
        .with(Field::Event, column(&|event| event.name.clone()));
    if events.iter().any(|event| event.sequence.is_some()) {
        batch = batch.with(Field::Sequence, column(&|event| Some(event.sequence?.to_string())));
    }
    for name in COLUMNS {
        if events.iter().any(|event| event.property(name).is_some()) {
            let values = column(&|event| event.property(name).map(str::to_owned));
            batch = batch.with(Field::Property(name.to_owned()), values);
        }
    }
    batch
}

/// When its events start, if it has taken some deletion for an expiry.
pub fn expiry(index: &Index) -> Option<i64> {
    let answer = index.query(&stepdex::Count::default().into()).unwrap();
    Some(answer.expired_before?.parse::<jiff::Timestamp>().unwrap().as_nanosecond() as i64)
}

/// The JSON result of a query document.
pub fn ask(index: &Index, document: &str) -> stepdex::Result<Value> {
    let answer = index.query(&stepdex::Query::from_json(document)?)?;
    Ok(answer.to_json().parse().unwrap())
}

/// The same, from one partial for each shard, each sent as text.
pub fn ask_by_shard(index: &Index, document: &str) -> stepdex::Result<Value> {
    let query = stepdex::Query::from_json(document)?;
    let partials = (0..index.shards()).rev().map(|shard| {
        Partial::from_json(&index.query_shard(&query, shard, &Control::new())?.to_json())
    });
    let answer = index.merge(partials.collect::<stepdex::Result<Vec<_>>>()?)?;
    Ok(answer.to_json().parse().unwrap())
}

/// Each user's exported lines, in the order they came.
pub fn export(index: &Index, wanted: &Export) -> stepdex::Result<BTreeMap<String, Vec<Line>>> {
    let mut export = stepdex::Export::default();
    let (scope, given) = (&mut export.scope, &wanted.scope);
    [scope.from, scope.before] =
        [given.from, given.before].map(|end| Some(instant(end?.0).to_string().parse().unwrap()));
    scope.tz = given.tz.map(|zone| zone.parse().unwrap());
    scope.filter = given.filter.as_ref().map(|filter| filter.to_string().parse().unwrap());
    let user = |id: &&str| UserId { kind: IdKind::User, text: id.to_string() };
    export.users = wanted.users.as_ref().map(|ids| ids.iter().map(user).collect());
    if let Some(gap) = wanted.gap {
        export.gap = Some(format!("{}ns", gap.0).parse()?);
        (export.sessions, export.entry) = (true, vec!["event".to_owned()]);
    }

    let mut by_user = BTreeMap::<String, Vec<Line>>::new();
    index.export(&export, &Control::new(), |batch| {
        let mut cells = vec![BTreeMap::new(); batch.times().len()];
        for (field, column) in batch.columns() {
            let name = match field {
                Field::Property(name) => name.clone(),
                role => format!("{role:?}").to_lowercase(),
            };
            for (row, text) in column.iter() {
                cells[row as usize].insert(name.clone(), text.to_owned());
            }
        }
        for (time, mut cells) in batch.times().iter().zip(cells) {
            let user = cells.remove("user").unwrap();
            by_user.entry(user).or_default().push((time.as_nanos(), cells));
        }
        Ok(())
    })?;
    Ok(by_user)
}
