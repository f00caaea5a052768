//! Queries that could take more memory or time than they are allowed.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use serde_json::{Value, json};
use stepdex::{Control, Error, Index, Memory, MemoryBudget, Query, WriteOptions};

use crate::model::{Event, MINUTE};
use crate::product;

const USERS: i64 = 2000;
const EVENTS_EACH: i64 = 20;
const BUDGET: u64 = 8 << 20;

/// Each user's events have an item of their own, and a URL that no other event has.
static INDEX: LazyLock<Index> = LazyLock::new(|| {
    let event = |n: i64| Event {
        user: (n / EVENTS_EACH).to_string(),
        time: n % EVENTS_EACH * MINUTE,
        name: Some("A".to_owned()),
        sequence: None,
        properties: [("item", format!("i{}", n / EVENTS_EACH)), ("url", format!("/{n}/x"))].into(),
    };
    product::build(&Vec::from_iter((0..USERS * EVENTS_EACH).map(event)), product::options("UTC"))
});

fn ask(document: &Value, control: &Control) -> stepdex::Result<Value> {
    let answer = INDEX.query_with(&Query::from_json(&document.to_string())?, control)?;
    Ok(answer.to_json().parse().unwrap())
}

/// Each with how many groups or paths it has.
fn greedy_queries() -> [(Value, i64); 6] {
    let events = USERS * EVENTS_EACH;
    [
        (json!({"kind": "retention", "by": ["item"], "periods": 4000}), USERS),
        (json!({"kind": "count", "by": ["url"], "sum": ["item"]}), events),
        (json!({"kind": "funnel", "steps": ["A", "A", "A"], "by": ["url"]}), events),
        (json!({"kind": "sessions", "gap": "1s", "by": ["url"]}), events),
        (json!({"kind": "paths", "start": "A", "node": "url", "depth": 64}), events),
        (json!({"kind": "paths", "node": "url"}), events - USERS),
    ]
}

#[test]
fn top_brings_a_query_within_a_budget_that_refuses_all_its_groups() {
    for (document, all) in greedy_queries() {
        let mut topped = document.clone();
        topped["top"] = 2.into();
        let within = |mebibytes: u64| {
            let answer = ask(&topped, &Control::new().with_max_memory(mebibytes << 20));
            answer.ok().map(|answer| (MemoryBudget::new(mebibytes << 20), answer))
        };
        let (budget, answer) = (1..=16).find_map(within).unwrap_or_else(|| panic!("{topped}"));
        let lists = ["groups", "paths", "transitions"].map(|list| answer[list].as_array());
        let reported = lists.into_iter().flatten().next().unwrap().len() as i64;
        assert_eq!(answer["left_off"], all - reported, "{topped}");

        let refusal = ask(&document, &Control::new().with_memory_budget(budget.clone())).err();
        let error = refusal.unwrap_or_else(|| panic!("{document}"));
        assert!(matches!(error, Error::Memory { .. }), "{document}: {error}");
        assert!(error.to_string().contains("`top`"), "{error}");
        assert_eq!(budget.reserved(), 0);
    }
}

#[test]
fn a_comparison_holds_only_the_groups_that_it_reports() {
    let document = json!({"kind": "count", "by": ["url"], "top": 2, "compare": "previous",
        "from": "1970-01-01T00:19:00Z"});
    let answer = ask(&document, &Control::new().with_max_memory(BUDGET / 2)).unwrap();
    assert_eq!(answer["previous"]["events"], USERS * (EVENTS_EACH - 1));
    assert_eq!(answer["previous"]["groups"][1]["key"], answer["groups"][1]["key"]);
}

#[test]
fn a_merge_over_its_budget_stops_reading_partials() {
    let query = Query::from_json(r#"{"kind": "count", "by": ["url"]}"#).unwrap();
    let partial = |shard| INDEX.query_shard(&query, shard, &Control::new());
    let (budget, mut read) = (MemoryBudget::new(1 << 20), 0);
    let endless = std::iter::repeat_with(|| partial(0)).inspect(|_| read += 1);
    let refusal = INDEX.merge_with(endless, &Control::new().with_memory_budget(budget.clone()));
    assert_eq!((refusal.unwrap_err().code(), read, budget.reserved()), ("memory", 1, 0));

    let partials = (0..INDEX.shards()).map(partial);
    let merged = INDEX.merge_with(partials, &Control::new().with_max_memory(32 << 20)).unwrap();
    assert_eq!(merged.groups.unwrap().len() as i64, USERS * EVENTS_EACH);
}

#[test]
fn a_timeline_counts_against_the_budget() {
    let event = |time| Event {
        user: "ann".to_owned(),
        time,
        name: None,
        sequence: None,
        properties: [("url", "x".repeat(10_000))].into(),
    };
    let index = product::build(&Vec::from_iter((0..1000).map(event)), product::options("UTC"));
    let within = |bytes| index.user_with("ann", None, &Control::new().with_max_memory(bytes));
    assert!(within(BUDGET).unwrap_err().to_string().contains("too many events to hold"));
    assert_eq!(within(2 * BUDGET).unwrap().unwrap().events.len(), 1000);
}

#[test]
fn saving_a_tag_over_the_budget_writes_nothing() {
    let storage = Arc::new(Memory::new());
    let mut writer = stepdex::Writer::create(storage.clone(), WriteOptions::default()).unwrap();
    INDEX.export(&Default::default(), &Control::new(), |batch| writer.push(batch)).unwrap();
    writer.commit().unwrap();
    let list = Query::from_json(r#"{"kind": "sessions", "list": true}"#).unwrap();
    let within = |bytes| {
        let mut options = WriteOptions::default();
        options.control = Control::new().with_max_memory(bytes);
        stepdex::save_tag(storage.clone(), "seen", &list, options)
    };
    assert_eq!(within(1000).unwrap_err().code(), "memory");
    assert!(Index::open_storage(storage.clone()).unwrap().snapshots().unwrap().is_empty());
    assert_eq!(within(BUDGET).unwrap().users_tagged as i64, USERS);
}

#[test]
fn what_others_hold_of_a_shared_budget_counts() {
    let budget = MemoryBudget::new(BUDGET);
    let (held, control) = (budget.reservation(), Control::new().with_memory_budget(budget));
    held.grow(BUDGET - 1000, "").unwrap();
    assert_eq!(ask(&json!({"kind": "count"}), &control).unwrap_err().code(), "memory");
    drop(held);
    assert_eq!(ask(&json!({"kind": "count"}), &control).unwrap()["users"], USERS);
}

#[test]
fn every_query_sees_a_deadline_that_has_passed() {
    for (document, _) in greedy_queries() {
        let control = Control::new().with_timeout(Duration::ZERO);
        assert_eq!(ask(&document, &control).unwrap_err().code(), "deadline");
    }
}

#[test]
fn a_thousand_terms_on_one_column_select_what_they_name() {
    let events = |joint: &str, term: &dyn Fn(i64) -> String| {
        let filter = Vec::from_iter((0..1000).map(|n| term(n * 7))).join(joint);
        ask(&json!({"kind": "count", "where": filter}), &Control::new()).unwrap()["events"].take()
    };
    assert_eq!(events(" or ", &|n| format!("url like '%/{n}/_'")), 1000);
    assert_eq!(events(" or ", &|n| format!("url ilike '/{n}/X%'")), 1000);
    assert_eq!(events(" or ", &|n| format!("url_path(url) = '/{n}/x'")), 1000);
    assert_eq!(events(" or ", &|n| format!("url between '/{n}/' and '/{n}/y'")), 1000);
    assert_eq!(events(" and ", &|n| format!("url not like '/{n}/%'")), USERS * EVENTS_EACH - 1000);
    assert_eq!(events(" and ", &|n| format!("url != '/{n}/x'")), USERS * EVENTS_EACH - 1000);
}

#[test]
fn many_keys_are_refused_before_they_have_taken_far_more_than_the_budget() {
    let by = Vec::from_iter((0..32).map(|n| format!("concat(url, '{n}')")));
    let document = json!({"kind": "count", "by": by});
    let control = Control::new().with_max_memory(BUDGET);
    // Only this thread's allocations are counted.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| {
        // The index keeps the values that it computes, and those are outside the budget.
        ask(&document, &Control::new()).unwrap();
        let refused = || assert_eq!(ask(&document, &control).unwrap_err().code(), "memory");
        let most = allocation_counter::measure(refused).bytes_max;
        assert!(most < 2 * BUDGET, "{most}");
    });
}
