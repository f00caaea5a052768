//! One case with the reference's answers, in a file for the suites that are not in Rust.

use std::sync::Arc;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{TestCaseResult, TestRunner};
use serde_json::{Value, json};
use stepdex::{Index, Memory, Storage, Timestamp};

use super::tags::{documents, question};
use crate::arbitrary::logs::Crowd;
use crate::arbitrary::tags::{TAGS, table};
use crate::arbitrary::{CLOCK_CHANGE_DAY, Clock};
use crate::check::{agree_on, seeded};
use crate::engine::Engine;
use crate::model::{DAY, Event, MINUTE, Profiles, Time};
use crate::product;
use crate::reference::Reference;
use crate::reference::tags::World;

const FILE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/portable-case.json");

/// Of each kind of query.
const QUESTIONS: usize = 3;

fn row(event: &Event) -> Value {
    let Event { user, time, name, sequence, properties } = event;
    let mut row = json!({"user": user, "time": time, "event": name, "sequence": sequence});
    properties.iter().for_each(|(column, value)| row[column] = json!(value));
    row
}

/// An answer of nothing but zeros would show little.
fn is_telling(answer: &Value) -> bool {
    match answer {
        Value::Object(fields) => fields.values().any(is_telling),
        Value::Array(items) => items.iter().any(is_telling),
        other => other.as_u64() > Some(10),
    }
}

#[test]
fn the_portable_case_holds() -> TestCaseResult {
    let (origin, zone) = (CLOCK_CHANGE_DAY - DAY, "America/New_York");
    let clock = Clock { origin, tick: 10 * MINUTE, ticks: 400, zone };
    let mut log = Crowd { seed: 1, light_users: 100, heavy_users: 1 }.log(clock);
    // A warehouse keeps no input order.
    log.iter_mut().zip(0..).for_each(|(event, number)| event.sequence = Some(number));
    let is_full = |profiles: &Profiles| {
        TAGS.iter().all(|tag| profiles.values().filter(|it| it.contains_key(tag)).count() > 50)
    };
    let (batches, profiles) =
        (0..).map(|seed| table(&TAGS, seed)).find(|it| is_full(&it.1)).unwrap();
    let mut world = World { log, zone, ..World::default() };
    world.store("crm", Time(origin), profiles.clone());

    let (storage, options): (Arc<dyn Storage>, _) =
        (Arc::new(Memory::new()), product::options(zone));
    Engine::Alone.add(&storage, options.clone(), product::batches(&world.log), &[])?;
    let snapshot = ("crm", Timestamp::from_nanos(origin).into());
    Engine::Alone.load_tags(&storage, options, snapshot, batches)?;
    let (index, reference) = (Index::open_storage(storage)?, Reference::new(&world.log, zone));

    let (mut runner, mut answers) = (TestRunner::new(seeded(1)), Vec::<Value>::new());
    let lacks = |answers: &[Value], document: &str| {
        let kind = document.parse::<Value>().unwrap()["kind"].take();
        answers.iter().filter(|it| it["document"]["kind"] == kind).count() < QUESTIONS
    };
    let strategy = question(clock);
    for _ in 0..200 {
        let question = strategy.new_tree(&mut runner).unwrap().current();
        if !lacks(&answers, &question.0.document()) {
            continue;
        }
        for (document, wanted) in documents(&world, question) {
            if is_telling(&wanted) && lacks(&answers, &document) {
                agree_on(&index, &reference, &document, wanted.clone())?;
                answers.push(json!({"document": document.parse::<Value>()?, "wanted": wanted}));
            }
        }
    }
    assert_eq!(answers.len(), 6 * QUESTIONS);

    let events: Vec<Value> = world.log.iter().map(row).collect();
    let case = json!({"tz": zone, "events": events, "tags": profiles, "answers": answers});
    // Renamed into place, because another suite may be reading it.
    let unfinished = format!("{FILE}.{}", std::process::id());
    std::fs::write(&unfinished, case.to_string())?;
    Ok(std::fs::rename(unfinished, FILE)?)
}
