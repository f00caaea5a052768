//! After every write, each event lies with the owner that the definitions give it.

use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestCaseResult;
use serde_json::{Value, json};
use stepdex::{
    Control, Deletion, Export, Field, IdKind, Index, LinkFilter, Memory, Storage, Timestamp,
    UserId, WriteOptions,
};

use crate::arbitrary::identity::{DEVICES, writes};
use crate::arbitrary::logs::USERS;
use crate::arbitrary::{Clock, clock, engine, queries};
use crate::check::{agree, seeded};
use crate::engine::Engine;
use crate::model::identity::{Link, Owner, Write};
use crate::model::{Event, Query};
use crate::product;
use crate::reference::Reference;
use crate::reference::identity::Ledger;

/// The property that tells every event from every other.
const SERIAL: &str = "rare";

fn perform(engine: Engine, storage: &Arc<dyn Storage>, write: &Write, mut options: WriteOptions) {
    let at = Timestamp::from_nanos;
    let deletion = match *write {
        Write::Add { name, ref log, ref table } => {
            options.batch = name.map(str::to_owned);
            let batches = log.chunks(log.len() / 3 + 1).map(|some| {
                let events: Vec<Event> = some.iter().map(|it| it.event.clone()).collect();
                let devices = some.iter().map(|it| it.device.unwrap_or_default()).collect();
                product::batch(&events).with(Field::Device, devices)
            });
            let links = table.iter().cloned().map(|Link { device, start, user, end }| {
                stepdex::Link { device, start: at(start), user, end: end.map(at) }
            });
            let links: Vec<_> = links.collect();
            return drop(engine.add(storage, options, batches.collect(), &links).unwrap());
        }
        Write::Compact { shards } => {
            options.shards = shards;
            return drop(engine.compact(storage, options).unwrap());
        }
        Write::DeleteUser(user) => Deletion::Users(vec![user.to_owned()]),
        Write::DeleteBatch(name) => Deletion::Batch(name.to_owned()),
        Write::DeleteRange { from, before } => {
            Deletion::Range { from: Some(at(from)), before: Some(at(before)) }
        }
    };
    stepdex::delete(storage.clone(), &deletion, options).unwrap();
}

fn links(index: &Index, set: impl FnOnce(&mut LinkFilter)) -> Vec<Link> {
    let (mut filter, mut links) = (LinkFilter::default(), Vec::new());
    set(&mut filter);
    let take = |stepdex::Link { device, start, user, end }| {
        let (start, end) = (start.as_nanos(), end.map(Timestamp::as_nanos));
        links.push(Link { device, start, user, end });
        Ok(())
    };
    index.links(&filter, take).unwrap();
    links.sort();
    links
}

fn serials(index: &Index, owner: &Owner) -> Vec<String> {
    let (mut export, mut serials) = (Export::default(), Vec::new());
    export.users = Some(vec![match owner {
        Owner::User(id) => UserId { kind: IdKind::User, text: id.clone() },
        Owner::Device(id) => UserId { kind: IdKind::Device, text: id.to_string() },
    }]);
    let take = |batch: stepdex::EventBatch| {
        let wanted = batch.columns().iter().filter(|it| it.0 == Field::Property(SERIAL.into()));
        serials.extend(wanted.flat_map(|it| it.1.iter()).map(|(_, text)| text.to_owned()));
        Ok(())
    };
    index.export(&export, &Control::new(), take).unwrap();
    serials
}

fn owners_agree(index: &Index, ledger: &Ledger) -> TestCaseResult {
    index.verify()?;
    let (events, report) = (ledger.events(), index.inspect()?);
    prop_assert_eq!(report.events, events.values().flatten().count() as u64);
    prop_assert_eq!(report.users, events.len() as u64);
    for (owner, events) in &events {
        let wanted: Vec<_> = events.iter().map(|event| event.property(SERIAL).unwrap()).collect();
        prop_assert_eq!(serials(index, owner), wanted, "of {:?}", owner);
    }
    prop_assert_eq!(links(index, |_| {}), ledger.links());
    for (expr, are_devices) in [("anonymous", true), ("not anonymous", false)] {
        let own = events.iter().filter(|it| matches!(it.0, Owner::Device(_)) == are_devices);
        let counts = Vec::from_iter(own.map(|(_, events)| events.len()));
        let ask = |document: Value| product::ask_by_shard(index, &document.to_string());
        prop_assert_eq!(&ask(json!({"kind": "audience", "expr": expr}))?["users"], counts.len());
        let count = ask(json!({"kind": "count", "audience": expr}))?;
        prop_assert_eq!(&count["events"], counts.iter().sum::<usize>());
    }
    Ok(())
}

fn lookups_agree(index: &Index, ledger: &Ledger, time: i64) -> TestCaseResult {
    let wanted =
        |keep: &dyn Fn(&Link) -> bool| Vec::from_iter(ledger.links().into_iter().filter(keep));
    let at = Some(Timestamp::from_nanos(time));
    prop_assert_eq!(links(index, |it| it.at = at), wanted(&|it| it.covers(time)));
    for id in DEVICES {
        prop_assert_eq!(
            links(index, |it| it.device = Some(id.into())),
            wanted(&|it| it.device == id)
        );
    }
    for id in USERS {
        let own = wanted(&|link| link.user == id);
        prop_assert_eq!(&links(index, |it| it.user = Some(id.into())), &own);
        let mut devices: Vec<String> = own.into_iter().map(|link| link.device).collect();
        devices.dedup();
        prop_assert_eq!(index.user(id, None)?.map_or(vec![], |it| it.devices), devices);
    }
    Ok(())
}

fn answers_agree(
    index: &Index,
    ledger: &Ledger,
    zone: &'static str,
    mut queries: Vec<Query>,
) -> TestCaseResult {
    let mut log = Vec::new();
    for (owner, events) in ledger.events() {
        log.extend(events.into_iter().map(|event| Event { user: format!("{owner:?}"), ..event }));
    }
    // The reference needs two spellings where a device shares a user's, so its lists differ.
    queries.retain(|query| !query.document().contains("\"list\""));
    agree(index, &Reference::new(&log, zone), &queries)
}

/// The shards of the build, the rows of a segment, and the memory.
type Setup = (u32, u32, u64);

fn check(
    clock: Clock,
    engine: Engine,
    setup: Setup,
    mut writes: Vec<Write>,
    queries: Vec<Query>,
) -> TestCaseResult {
    let mut options = product::options(clock.zone);
    (options.shards, options.segment_rows, options.memory) = (Some(setup.0), setup.1, setup.2);
    let storage: Arc<dyn Storage> = Arc::new(Memory::new());
    let (mut ledger, mut serials) = (Ledger::default(), 0..);
    for write in &mut writes {
        match write {
            Write::DeleteBatch(name) if !ledger.has_batch(name) => continue,
            Write::Add { log, .. } => {
                for (logged, serial) in log.iter_mut().zip(&mut serials) {
                    logged.event.properties.retain(|it| it.0 != SERIAL);
                    logged.event.properties.push((SERIAL, serial.to_string()));
                }
            }
            _ => {}
        }
        perform(engine, &storage, write, options.clone());
        ledger.apply(write);
        owners_agree(&Index::open_storage(storage.clone())?, &ledger)?;
    }
    let index = Index::open_storage(storage)?;
    lookups_agree(&index, &ledger, clock.at(clock.ticks / 2))?;
    answers_agree(&index, &ledger, clock.zone, queries)
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn every_event_lies_with_its_owner_whatever_the_history(
        (clock, writes, queries) in clock(12)
            .prop_flat_map(|it| (Just(it), writes(it), vec(queries::any_kind(it), 0..=3))),
        engine in engine(),
        setup in (1..4u32, select(&[1_000_000, 3]), select(&[1 << 30, 1 << 30, 20_000, 4_000])),
    ) {
        check(clock, engine, setup, writes, queries)?;
    }
}
