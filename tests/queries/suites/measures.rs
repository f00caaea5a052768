//! Measures in counts, trends, audiences and derived tags.

use std::collections::BTreeMap;
use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestCaseResult;
use serde_json::{Value, json};
use stepdex::{Control, Index, Memory, MemoryBudget, Partial, Query, Writer};

use super::leaders::{keys_with_city, many_cities};
use super::long_logs::{FOUR_DAYS, crowd, more_than_a_chunk};
use super::ranges::{ago, compare_word};
use crate::arbitrary::histories::history;
use crate::arbitrary::logs::Crowd;
use crate::arbitrary::queries::scope;
use crate::arbitrary::{Clock, clock, logs, measures};
use crate::check::{agree_on, compare, run_cases, seeded};
use crate::model::*;
use crate::product;
use crate::reference::Reference;

#[derive(Clone, Debug)]
enum Case {
    Count(MeasuredCount),
    Trend(Trend),
    /// Over so many of the last days, against those before.
    Compared(Trend, i64, Option<Period>),
    /// The users whose value is, or is not, greater than a number, grouped by another measure.
    Audience(Scope, Measure, (bool, i32), Measure),
    /// The users whose first measure is at least their second.
    AtLeast(Scope, Measure, Measure),
    /// The users for whom a measure has a value.
    NotNull(Scope, Measure),
    /// Every user, by the last value that they had in a column.
    ByTouch(Scope, &'static str),
}

fn case(clock: Clock) -> impl Strategy<Value = Case> {
    let (user, test) = (measures::of_one_user, (any::<bool>(), -1..4));
    prop_oneof![
        2 => measures::count(clock).prop_map(Case::Count),
        4 => measures::trend(clock).prop_map(Case::Trend),
        1 => (measures::trend(clock), 1..4i64, ago()).prop_map(|(a, b, c)| Case::Compared(a, b, c)),
        2 => (scope(clock), user(), test, user()).prop_map(|(a, b, c, d)| Case::Audience(a, b, c, d)),
        1 => (scope(clock), user(), user()).prop_map(|(a, b, c)| Case::AtLeast(a, b, c)),
        1 => (scope(clock), user()).prop_map(|(a, b)| Case::NotNull(a, b)),
        1 => (scope(clock), select(&["item", "price", "rare"])).prop_map(|(a, b)| Case::ByTouch(a, b)),
    ]
}

fn check(index: &Index, reference: &Reference, case: &Case) -> TestCaseResult {
    let (document, wanted) = match case.clone() {
        Case::Count(query) => (document_with(&query, json!({})), reference.measured_count(&query)),
        Case::Trend(query) => (document_with(&query, json!({})), reference.trend(&query)),
        Case::Compared(mut query, days, ago) => {
            query.scope.from = None;
            let more = json!({"last": format!("{days}d"), "compare": compare_word(ago)});
            let document = document_with(&query, more);
            query.scope = reference.last_days(&query.scope, days);
            (document, compared(reference, query, ago))
        }
        Case::Audience(scope, term, (is_negated, bound), key) => {
            let not = if is_negated { "not " } else { "" };
            let more = json!({"kind": "audience", "expr": format!("{not}{term} > {bound}"),
                "by": key.to_string()});
            let is_member = |value: f64| (value > f64::from(bound)) != is_negated;
            let (terms, keys) =
                (reference.of_users(&scope, &term), reference.of_users(&scope, &key));
            let members = terms.iter().filter(|(_, value)| value.is_some_and(is_member));
            (document_with(&scope, more), histogram(members.map(|(user, _)| keys[user]).collect()))
        }
        Case::AtLeast(scope, left, right) => {
            let more = json!({"kind": "audience", "expr": format!("{left} >= {right}")});
            let (left, right) =
                (reference.of_users(&scope, &left), reference.of_users(&scope, &right));
            let members =
                left.iter().filter(|&(user, value)| right[user].is_some() && *value >= right[user]);
            (document_with(&scope, more), json!({"users": members.count()}))
        }
        Case::NotNull(scope, term) => {
            let more = json!({"kind": "audience", "expr": format!("{term} is not null")});
            let members = reference.of_users(&scope, &term).into_values().flatten();
            (document_with(&scope, more), json!({"users": members.count()}))
        }
        Case::ByTouch(scope, column) => {
            let more =
                json!({"kind": "audience", "expr": "true", "by": format!("last_touch({column})")});
            (document_with(&scope, more), reference.by_last_touch(&scope, column))
        }
    };
    agree_on(index, reference, &document, wanted)
}

fn compared(reference: &Reference, mut query: Trend, ago: Option<Period>) -> Value {
    let mut answer = reference.trend(&query);
    (query.scope, query.grouping.top) = (reference.previous(&query.scope, ago), 0);
    let mut previous = reference.trend(&query);
    query.grouping.by.clear();
    let nothing = Reference::new(&[], FOUR_DAYS.zone);
    query.scope.tz = query.scope.tz.or(Some(reference.zone));
    let nothing = nothing.trend(&query);

    let series = |trend: &Value| trend["series"].as_array().unwrap().clone();
    let counterpart = |own: Value| {
        let is_same = |it: &Value| it["measure"] == own["measure"];
        let found = series(&previous).into_iter().find(|it| is_same(it) && it["key"] == own["key"]);
        let mut found = found.or_else(|| series(&nothing).into_iter().find(is_same)).unwrap();
        found["key"] = own["key"].clone();
        found
    };
    previous["series"] = series(&answer).into_iter().map(counterpart).collect();
    previous.as_object_mut().unwrap().remove("left_off");
    answer["previous"] = previous;
    if let Some(ago) = ago.filter(|_| [Period::Hour, Period::Day].contains(&query.period)) {
        reference.pair_by_clock(&query.scope, (ago, query.period), &mut answer);
    }
    answer
}

fn text(value: Option<f64>) -> Option<String> {
    value.map(|value| (value + 0.0).to_string())
}

/// How many users have each value, from the least.
fn histogram(mut values: Vec<Option<f64>>) -> Value {
    values.sort_by(|a, b| (a.is_none(), a).partial_cmp(&(b.is_none(), b)).unwrap());
    let groups = values.chunk_by(|a, b| a == b);
    let groups = groups.map(|same| json!({"key": [text(same[0])], "users": same.len()}));
    json!({"users": values.len(), "groups": Value::from_iter(groups)})
}

proptest! {
    #![proptest_config(seeded(50))]

    #[test]
    fn measures_agree_with_the_reference_after_any_writes(
        (clock, log, history, cases) in clock(18)
            .prop_flat_map(|it| (Just(it), logs::short(it, 60), history(it), vec(case(it), 1..=12)))
    ) {
        let (index, survivors) = history.replay(&log, clock.zone);
        let reference = Reference::new(&survivors, clock.zone).with_expiry(product::expiry(&index));
        cases.iter().try_for_each(|case| check(&index, &reference, case))?;
    }
}

proptest! {
    #![proptest_config(seeded(10))]

    #[test]
    fn measures_hold_across_words_and_bursts(
        (clock, crowd, history, cases) in clock(400)
            .prop_filter("few periods", |it| it.tick <= 6 * HOUR)
            .prop_flat_map(|it| (Just(it), crowd(), history(it), vec(case(it), 1..=6)))
    ) {
        let (index, survivors) = history.replay(&crowd.log(clock), clock.zone);
        let reference = Reference::new(&survivors, clock.zone).with_expiry(product::expiry(&index));
        cases.iter().try_for_each(|case| check(&index, &reference, case))?;
    }

    #[test]
    fn derived_tags_and_lists_have_the_measures_of_each_user(
        (crowd, measures) in (crowd(), vec(measures::of_one_user(), 1..=4))
    ) {
        let log = crowd.log(FOUR_DAYS);
        prop_assume!(COLUMNS.iter().all(|it| log.iter().any(|event| event.property(it).is_some())));
        let storage = Arc::new(Memory::new());
        let mut writer = Writer::create(storage.clone(), product::options("UTC"))?;
        writer.push(product::batch(&log))?;
        writer.commit()?;
        let measures = Measures(measures);
        let tags: Vec<_> = serde_json::from_value(json!(measures))?;
        let date = "2019-01-01".parse()?;
        stepdex::derive_tags(storage.clone(), "use", date, None, &tags, product::options("UTC"))?;

        let (index, reference) = (Index::open_storage(storage)?, Reference::new(&log, "UTC"));
        for (name, measure) in measures.named() {
            let tag = format!("tag.{name}");
            let own = measure.to_string();
            let document = json!({"kind": "audience", "list": true, "with": [tag, own]});
            let rows = product::ask(&index, &document.to_string())?["rows"].take();
            let found = rows.as_array().unwrap().iter();
            let number = |it: &Value| it.as_f64().or_else(|| it.as_str()?.parse().ok());
            for row in found.clone() {
                let [listed, derived] = [&own, &tag].map(|it| json!(number(&row[it])));
                prop_assert_eq!(compare(&listed, &derived, &own), Ok(()));
            }
            let found = found.map(|row| (row["user"].as_str().unwrap(), row[&tag].as_str().map(Into::into)));
            let wanted = reference.of_users(&Scope::default(), measure).into_iter();
            let wanted = BTreeMap::from_iter(wanted.map(|(user, value)| (user, text(value))));
            prop_assert_eq!(BTreeMap::from_iter(found), wanted, "{}", measure);
        }
    }
}

#[test]
fn measures_hold_across_chunks_and_threads() {
    let log = more_than_a_chunk(1);
    let index = product::build(&log, product::options(FOUR_DAYS.zone));
    let reference = Reference::new(&log, FOUR_DAYS.zone);
    // The reference reads every event for each period and group.
    let is_quick = |case: &Case| match case {
        Case::Trend(it) => it.period != Period::Hour && it.grouping.by.len() < 2,
        Case::Compared(..) => false,
        _ => true,
    };
    run_cases(seeded(4), &case(FOUR_DAYS).prop_filter("quick", is_quick), |it| {
        check(&index, &reference, &it)
    });
}

#[test]
fn first_and_last_times_hold_once_records_are_set() {
    let log = Crowd { seed: 1, light_users: 300, heavy_users: 2 }.log(FOUR_DAYS);
    let mut options = product::options(FOUR_DAYS.zone);
    // A thread then meets a group again and again.
    options.shards = Some(16);
    let (index, reference) = (product::build(&log, options), Reference::new(&log, FOUR_DAYS.zone));
    let elapsed = measures::count(FOUR_DAYS).prop_map(|mut query| {
        query.measures = Measures(vec![Measure::Of(Statistic::Elapsed, Expr::True)]);
        Case::Count(query)
    });
    run_cases(seeded(16), &elapsed, |it| check(&index, &reference, &it));
}

#[test]
fn the_top_few_of_many_groups_hold_when_they_are_ranked_first() {
    let log = many_cities();
    let keys = prop_oneof![3 => keys_with_city(0), 1 => keys_with_city(1)];
    let ranked =
        (case(FOUR_DAYS), keys, 1..=3usize).prop_filter_map("ranked", |(mut case, mut by, top)| {
            // A trend has its periods already.
            by.retain(|key| matches!(case, Case::Count(_)) || !matches!(key, Key::Period(_)));
            let grouping = match &mut case {
                Case::Count(it) => &mut it.grouping,
                Case::Trend(it) | Case::Compared(it, ..) if it.period != Period::Hour => {
                    &mut it.grouping
                }
                _ => return None,
            };
            (grouping.by, grouping.top) = (by, top);
            Some(case)
        });
    let reference = Reference::new(&log, FOUR_DAYS.zone);
    for segments in [1, 2] {
        let index = product::append_all(log.chunks(log.len().div_ceil(segments)), FOUR_DAYS.zone);
        run_cases(seeded(45), &ranked, |it| check(&index, &reference, &it));
    }
}

#[test]
fn the_top_few_of_many_groups_hold_when_they_are_ranked_by_arithmetic() {
    let log = many_cities();
    let parts = (measures::count(FOUR_DAYS), measures::arithmetic(), keys_with_city(1), 1..=3usize);
    let ranked = parts.prop_map(|(mut count, measure, by, top)| {
        (count.measures.0[0], count.sort) = (measure, Some("m0"));
        (count.grouping.by, count.grouping.top) = (by, top);
        Case::Count(count)
    });
    let reference = Reference::new(&log, FOUR_DAYS.zone);
    let index = product::append_all(log.chunks(log.len().div_ceil(2)), FOUR_DAYS.zone);
    run_cases(seeded(60), &ranked, |it| check(&index, &reference, &it));
}

fn priced(prices: impl IntoIterator<Item = (&'static str, String)>, shards: u32) -> Index {
    let event = |(number, (item, price)): (i64, (&str, String))| Event {
        user: number.to_string(),
        time: number * MINUTE,
        properties: vec![("item", item.to_owned()), ("price", price)],
        ..Event::default()
    };
    let mut options = product::options("UTC");
    options.shards = Some(shards);
    product::build(&Vec::from_iter((0..).zip(prices).map(event)), options)
}

/// Checks every digit, both of the whole answer and of one that is merged from its shards' JSON.
#[track_caller]
fn assert_measure(index: &Index, (condition, measure, wanted): (&str, &str, &str)) {
    let document = json!({"kind": "count", "where": condition, "measures": format!("m={measure}")});
    let query = Query::from_json(&document.to_string()).unwrap();
    let sent = |shard| index.query_shard(&query, shard, &Control::new()).unwrap().to_json();
    let partials = (0..index.shards()).map(|shard| Partial::from_json(&sent(shard)).unwrap());
    for answer in [index.query(&query), index.merge(Vec::from_iter(partials))] {
        let json = answer.unwrap().to_json();
        assert!(json.contains(&format!(r#""m":{wanted}}}"#)), "{document}: {json}");
    }
}

#[test]
fn measures_keep_digits_that_floats_lose() {
    let prices = [("p", "9007199254740993.1"), ("q", "9007199254740993.2"), ("q", "$5")];
    let index = priced(prices.map(|(item, price)| (item, price.to_owned())), 2);
    let document = r#"{"kind": "count", "by": "item", "top": 1, "sort": "max(price)", "measures":
        ["median(price)", "max(price)", "gap=max(price) - min(price)"]}"#;
    let answer = index.query(&Query::from_json(document).unwrap()).unwrap();
    let wanted =
        r#"{"median(price)":9007199254740993.15,"max(price)":9007199254740993.2,"gap":0.1}"#;
    assert!(answer.to_json().contains(wanted), "{}", answer.to_json());
    assert_eq!(answer.groups.unwrap()[0].key, [Some("q".to_owned())]);
    assert_eq!(answer.warnings[2], r#"the measure "gap" leaves out 1 value that is not a number"#);

    for measure in ["m=max(price) - median(price)", "m=median(price) - min(price)"] {
        let count = json!({"kind": "count", "measures": measure}).to_string();
        let warnings = &product::ask(&index, &count).unwrap()["warnings"];
        assert_eq!(warnings[0], r#"the measure "m" leaves out 1 value that is not a number"#);
    }

    let audience = json!({"kind": "audience", "expr": "sum(price) > 1"}).to_string();
    let warnings = &product::ask(&index, &audience).unwrap()["warnings"];
    assert!(warnings[0].as_str().unwrap().contains(r#""$5""#), "{warnings}");
}

#[test]
fn measures_order_numbers_of_any_size_among_usual_ones() {
    let prices = "p=1e30 p=2 p=1e-25 p=n/a q=0.000000000000000001 q=0.000000000000000002 q=n/a";
    let prices = prices.split(' ').map(|it| (&it[..1], it[2..].to_owned()));
    let (tiny, huge) = (format!("0.{:025}", 1), format!("1{:030}", 0));
    let cases = [
        ("item = 'p'", "min(price)", &*tiny),
        ("item = 'p'", "max(price)", &huge),
        ("item = 'p'", "median(price)", "2"),
        ("price < 5", "max(price)", "2"),
        ("price > 1", "min(price)", "2"),
        ("item = 'q'", "median(price)", "0.0000000000000000015"),
        ("item = 'q'", "max(price)", "0.000000000000000002"),
    ];
    for index in [1, 3].map(|shards| priced(prices.clone(), shards)) {
        cases.into_iter().for_each(|case| assert_measure(&index, case));
        for (expr, users) in
            [("max(price) > 0", 5), ("min(price) is null", 2), ("median(price) + 1 is null", 2)]
        {
            let audience = json!({"kind": "audience", "expr": expr}).to_string();
            assert_eq!(product::ask(&index, &audience).unwrap()["users"], users, "{expr}");
        }
    }
}

#[test]
fn a_median_of_arithmetic_orders_results_of_any_size() {
    // The item is a number too. One price has too many decimal places to be calculated with.
    let sales = [("3", "-1"), ("-3", "2"), ("7", "0.01"), ("0", "5"), ("1", "1e-12"), ("x", "4")];
    let cases = [
        ("true", "median(price * item)", "0"),
        ("price > 0", "median(price * item)", "0.0000000000005"),
        ("price > 0.001", "percentile(price * item * price, 100)", "0.0007"),
        ("price >= 1", "median(price * item * 1e19)", "-30000000000000000000"),
        ("item != 1", "median(price / item)", "-0.3333333333333333"),
        ("item > 0", "median(price / item)", "0.000000000001"),
        ("item > 1", "percentile(price / item, 100)", "0.0014285714285714286"),
    ];
    for index in [1, 3].map(|shards| priced(sales.map(|it| (it.0, it.1.to_owned())), shards)) {
        cases.into_iter().for_each(|case| assert_measure(&index, case));
    }
}

#[test]
fn values_that_repeat_for_many_chunks_are_all_counted() {
    // Dearer prices and another item keep coming, after the others have become common.
    let sale =
        |n: u64| (["p", "q", "r"][(n % (2 + n / 300_000)) as usize], n * 7 % (500 + n / 999));
    let sales = Vec::from_iter((0..400_000).map(sale));
    let index = priced(sales.iter().map(|&(item, price)| (item, price.to_string())), 1);
    let measures = ["values=distinct(price)", "high=percentile(price, 90)"];
    let document = json!({"kind": "count", "by": "item", "measures": measures});
    let answer = product::ask(&index, &document.to_string()).unwrap();
    for (position, item) in ["p", "q", "r"].into_iter().enumerate() {
        let mut prices = Vec::from_iter(sales.iter().filter(|it| it.0 == item).map(|it| it.1));
        prices.sort_unstable();
        let high = prices[(prices.len() * 9).div_ceil(10) - 1];
        prices.dedup();
        let wanted = json!({"values": prices.len(), "high": high});
        assert_eq!(answer["groups"][position]["measures"], wanted, "{item}");
    }
}

#[test]
fn values_and_series_count_against_the_budget() {
    let index = priced((0..50_000).map(|price| ("p", price.to_string())), 1);
    let within = |document: Value, mebibytes: u64| {
        let budget = MemoryBudget::new(mebibytes << 20);
        let control = Control::new().with_memory_budget(budget.clone());
        let outcome = index.query_with(&Query::from_json(&document.to_string()).unwrap(), &control);
        assert_eq!(budget.reserved(), 0);
        outcome.map(drop).map_err(|error| error.code())
    };
    let trend = |measure| json!({"kind": "trend", "measures": measure});
    assert_eq!(within(trend("count()"), 2), Ok(()));
    assert_eq!(within(trend("median(price)"), 2), Err("memory"));
    assert_eq!(within(trend("median(price)"), 32), Ok(()));
    assert_eq!(within(json!({"kind": "trend", "by": "price"}), 32), Err("memory"));
    assert_eq!(within(json!({"kind": "trend", "by": "price", "top": 5}), 32), Ok(()));
}
