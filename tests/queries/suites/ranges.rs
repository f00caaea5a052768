//! `last` and `compare`, in one process and through partials.

use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestCaseResult;
use serde_json::{Value, json};
use stepdex::Index;

use crate::arbitrary::{Clock, clock, logs, queries};
use crate::check::{agree_on, seeded};
use crate::model::{DAY, Event, HOUR, Kind, Period, Query};
use crate::product;
use crate::reference::Reference;

/// The period by which a compared range moves back, if it does not move by its own length.
pub fn ago() -> impl Strategy<Value = Option<Period>> {
    use Period::*;
    weighted(0.5, select(&[Day, Day, Day, Week, Week, Month, Quarter, Year][..]))
}

/// The value of `compare` that asks for that.
pub fn compare_word(ago: Option<Period>) -> Value {
    ago.map_or("previous".into(), |period| format!("{period:?}").to_lowercase().into())
}

fn last_days(clock: Clock) -> impl Strategy<Value = Vec<(Query, i64, Option<Period>)>> {
    let query = prop_oneof![queries::any_kind(clock), queries::count(clock)];
    vec((query, prop_oneof![1..3i64, 1..20i64], ago()), 1..=10)
}

/// Asks about so many of the last `days`, and against those before if the query can compare.
pub fn agree_on_last_days(
    index: &Index,
    reference: &Reference,
    mut query: Query,
    (days, ago): (i64, Option<Period>),
) -> TestCaseResult {
    query.scope.from = None;
    let mut document: Value = query.document().parse().unwrap();
    document["last"] = format!("{days}d").into();
    query.scope = reference.last_days(&query.scope, days);
    let compares = matches!(query.kind, Kind::Count(_) | Kind::Funnel(_) | Kind::Sessions(_));
    let wanted = if compares && document["list"].is_null() {
        document["compare"] = compare_word(ago);
        reference.compared(&query, ago)
    } else {
        reference.answer(&query)
    };
    agree_on(index, reference, &document.to_string(), wanted)
}

proptest! {
    #![proptest_config(seeded(80))]

    #[test]
    fn the_last_days_and_those_before_agree_with_the_reference(
        (clock, log, cases, shards) in clock(18)
            .prop_flat_map(|it| (Just(it), logs::short(it, 40), last_days(it), 1..4u32))
    ) {
        let mut options = product::options(clock.zone);
        options.shards = Some(shards);
        let (index, reference) = (product::build(&log, options), Reference::new(&log, clock.zone));
        for (query, days, ago) in cases {
            agree_on_last_days(&index, &reference, query, (days, ago))?;
        }
    }
}

#[test]
fn a_shard_whose_events_end_early_reads_the_same_days_as_the_others() {
    let event = |day| Event { user: format!("{day}"), time: day * DAY + HOUR, ..Event::default() };
    let mut options = product::options("UTC");
    options.shards = Some(8);
    let index = product::build(&Vec::from_iter((0..10).map(event)), options);
    let ask = |last| {
        let document = json!({"kind": "count", "last": last, "compare": "previous"});
        product::ask_by_shard(&index, &document.to_string()).unwrap()
    };
    let answer = ask("3d");
    assert_eq!([&answer["users"], &answer["previous"]["users"]], [3, 3]);
    assert_eq!(answer["from"], "1970-01-08T00:00:00Z");
    assert_eq!(answer["previous"]["from"], "1970-01-05T00:00:00Z");
    assert_eq!(answer["warnings"], json!([]));

    let answer = ask("1w");
    assert_eq!([&answer["users"], &answer["previous"]["users"]], [7, 3]);
    assert!(answer["warnings"][0].as_str().unwrap().contains("data only at 1970-01-01"));
}

/// Asks about a log with one new user on each day from January to March 1970.
fn ask_flat(document: Value) -> Value {
    let event = |day| Event { user: format!("{day}"), time: day * DAY + HOUR, ..Event::default() };
    let index = product::build(&Vec::from_iter((0..90).map(event)), product::options("UTC"));
    product::ask_by_shard(&index, &document.to_string()).unwrap()
}

#[test]
fn a_month_is_set_against_the_same_days_of_the_month_before() {
    let ask = |from: &str, before: &str, more: Value| {
        let mut document = json!({"kind": "count", "compare": "month",
            "from": format!("1970-{from}"), "before": format!("1970-{before}")});
        document.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        ask_flat(document)
    };
    for (from, before, users, warning) in [
        ("03-01", "04-01", [31, 28], ""),
        ("02-01", "03-01", [28, 31], ""),
        ("03-01", "03-16", [15, 15], ""),
        ("02-10", "03-10", [28, 31], "28 and 31 days"),
        ("03-25", "03-31", [6, 4], "6 and 4 days"),
        ("03-29", "03-31", [2, 0], "is empty"),
        ("03-30T00:30", "03-30T02:00", [1, 0], "is empty"),
    ] {
        let answer = ask(from, before, json!({}));
        assert_eq!([&answer["users"], &answer["previous"]["users"]], users, "{from}");
        let warnings = answer["warnings"].to_string();
        assert!(warnings.contains(warning) && (warning.is_empty() == (warnings == "[]")), "{from}");
    }

    let trend = ask("03-01", "04-01", json!({"kind": "trend"}));
    let values = &trend["previous"]["series"][0]["values"];
    assert_eq!([&values[27], &values[28], &values[30]], [&json!(1), &Value::Null, &Value::Null]);
    assert_eq!(trend["warnings"], json!([]));
    let days = ask("03-01", "04-01", json!({"by": "day"}));
    assert_eq!(days["previous"]["groups"][27]["key"], json!(["1970-02-28"]));
    assert!(days["warnings"].to_string().contains("no day like 1970-03-29"));
    assert_eq!(ask("03-01", "04-01", json!({"by": "month"}))["warnings"], json!([]));
    let longer = ask("02-01", "04-01", json!({"kind": "trend"}));
    assert_eq!(
        [&longer["periods"][28], &longer["previous"]["periods"][28]],
        ["1970-03-01", "1970-02-01"]
    );
    let weeks = ask("03-01", "04-01", json!({"by": "week"}))["warnings"].to_string();
    assert!(weeks.contains("end at different points of their weeks"), "{weeks}");
    let quarters = json!({"kind": "trend", "period": "quarter", "compare": "quarter"});
    assert!(!ask("03-15", "04-01", quarters)["warnings"].to_string().contains("different points"));
}

#[test]
fn only_an_explanation_refuses_ranges_that_overlap() {
    let overlapping = json!({"kind": "count", "last": "8d", "compare": "week"});
    assert_eq!(ask_flat(overlapping)["previous"]["users"], 8);
    let index =
        product::build(&[Event { user: "a".into(), ..Event::default() }], product::options("UTC"));
    let explain = |last| {
        let document = json!({"kind": "explain", "steps": ["true", "true"], "last": last,
            "compare": "week"});
        product::ask_by_shard(&index, &document.to_string())
    };
    assert!(explain("8d").unwrap_err().to_string().contains("longer than a week"));
    assert_eq!(explain("7d").unwrap()["previous"]["users"], 0);
}

#[test]
fn a_written_year_or_month_means_all_of_it() {
    for (condition, events) in [
        ("month = 1970", 90),
        ("month <= 1970", 90),
        ("month > 1970", 0),
        ("day = 1970-02", 28),
        ("day in (1970-02, 1970-03-01)", 29),
        ("day < 1970-02", 31),
        ("time() > 1970-02", 31),
        ("time() >= 1970-02", 59),
        ("first_touch(day) = 1970-02", 28),
    ] {
        assert_eq!(ask_flat(json!({"kind": "count", "where": condition}))["events"], events);
    }
}

#[test]
fn periods_that_read_unequal_days_get_a_warning() {
    let warnings = |document| ask_flat(document)["warnings"].to_string();
    let compared = |last, period| {
        [
            json!({"kind": "trend", "last": last, "period": period, "compare": "previous"}),
            json!({"kind": "count", "last": last, "by": [period], "compare": "previous"}),
        ]
        .map(warnings)
    };
    assert!(
        compared("31d", "month").iter().all(|it| it.contains("different points of their months"))
    );
    assert!(
        compared("10d", "week").iter().all(|it| it.contains("different points of their weeks"))
    );
    assert_eq!([compared("14d", "week"), compared("10d", "day")], [["[]"; 2]; 2]);

    let new = |period| json!({"kind": "trend", "measures": ["new_users()"], "last": "7d", "period": period});
    assert!(warnings(new("week")).contains("from its own start, 1970-03-23"));
    assert_eq!(warnings(new("day")), "[]");

    let rolling = |from| json!({"kind": "trend", "rolling": 7, "from": from});
    assert!(warnings(rolling("1970-01-06")).contains("fewer than 7 days"));
    assert_eq!(warnings(rolling("1970-01-07")), "[]");
}
