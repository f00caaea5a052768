//! Planted causes are found, and nothing else is. The benchmark measures how often, under noise.

use std::time::Duration;

use rand::RngExt;
use serde_json::{Value, json};
use stepdex::{Column, Control, Query, TagBatch, TagWriter, WriteOptions};

use super::site::{Site, USERS_A_WEEK, User, document};
use crate::model::{DAY, Event, HOUR};
use crate::product;

const NONE: [&str; 0] = [];
const FAULT: &str = "rate: city = Oslo and os = android";

fn always_different(user: &mut User) {
    user.rate *= if user.is("os", "ios") { 1.6 } else { 1.0 };
    user.rate *= if user.is("source", "ads") { 0.2 } else { 1.0 };
}

fn fault(user: &mut User) {
    user.rate /= if user.is_current && user.is("os", "android") && user.is("city", "Oslo") {
        6.0
    } else {
        1.0
    };
}

/// Ads bring many more users, nearly all on the web.
fn shift(user: &mut User) {
    if user.is_current && user.chance(0.3) {
        user.set("source", "ads");
    }
    if user.is("source", "ads") && user.chance(0.6) {
        user.set("os", "web");
    }
}

fn all_of(plants: &'static [fn(&mut User)]) -> Site {
    Site::new(|user| plants.iter().for_each(|plant| plant(user)))
}

fn uncompared() -> Value {
    json!({"compare": null})
}

#[test]
fn a_fault_is_found_with_its_step_and_cost_and_without_its_echoes() {
    let answer = all_of(&[always_different, fault]).explain(json!({}));
    let [finding] = &answer["findings"].as_array().unwrap()[..] else { panic!("{answer}") };
    let conditions = json!([{"key": "city", "value": "Oslo", "expression": "city = Oslo"},
        {"key": "os", "value": "android", "expression": "os = android"}]);
    assert_eq!((&finding["conditions"], &finding["cause"]), (&conditions, &json!("rate")));
    assert_eq!((&finding["step"], &finding["step_label"]), (&json!(3), &json!("pay")));
    assert_eq!(finding["baseline_rate"], finding["previous"]["rate"]);

    let number = |path: &str| finding.pointer(path).unwrap().as_f64().unwrap();
    let expected =
        number("/previous/rate") * number("/others/rate") / number("/previous/others/rate");
    assert!((number("/impact") - number("/converted") + number("/users") * expected).abs() < 1e-9);
    let lost = format!("is associated with {} fewer conversions.", -number("/impact").round());
    assert!(finding["summary"].as_str().unwrap().contains(&lost), "{finding}");
    assert_eq!([&answer["users"], &answer["previous"]["users"]], [USERS_A_WEEK; 2]);
}

#[test]
fn a_fault_in_most_users_is_not_blamed_on_the_rest() {
    let site =
        Site::new(|it| it.rate /= if it.is_current && it.is("country", "FR") { 2.0 } else { 1.0 });
    assert_eq!(site.findings(json!({})), ["rate: country = FR"]);
}

#[test]
fn standing_differences_and_a_common_change_are_no_findings() {
    let site = all_of(&[always_different, |it| it.rate *= if it.is_current { 0.4 } else { 1.0 }]);
    let answer = site.explain(json!({}));
    assert_eq!(answer["findings"], json!([]));
    assert!(answer["summary"].as_str().unwrap().contains("No findings"), "{answer}");
}

#[test]
fn a_range_in_which_nobody_converted_is_not_put_down_to_chance() {
    let site = Site::new(|user| user.rate *= f64::from(user.is_current && user.is("os", "ios")));
    let summary = &site.explain(json!({}))["summary"];
    assert!(summary.as_str().unwrap().contains("nobody converted"), "{summary}");
}

#[test]
fn without_compare_each_difference_is_found_once() {
    let mut found = all_of(&[always_different, fault]).findings(uncompared());
    found.sort();
    assert_eq!(found, ["city = Oslo and os = android", "os = ios", "source = ads"]);
}

#[test]
fn a_shift_of_traffic_is_a_mix_and_hides_no_fault() {
    assert_eq!(all_of(&[shift, always_different]).findings(json!({})), ["mix: source = ads"]);
    let site =
        all_of(&[shift, |it| it.rate *= if it.is("source", "ads") { 0.3 } else { 1.6 }, fault]);
    assert_eq!(site.findings(json!({})), ["mix: source = ads", FAULT]);
    assert_eq!(site.explain(json!({"top": 1}))["left_off"], 1);
    // These users convert like any others.
    assert_eq!(all_of(&[shift]).findings(json!({})), NONE);
}

#[test]
fn a_new_version_is_a_mix_but_a_new_name_is_not() {
    let site = Site::new(|user| {
        let is_new = user.is_current && user.chance(0.9);
        user.set("version", if is_new { "2.0" } else { "1.9" });
        user.rate /= if is_new { 3.0 } else { 1.0 };
    });
    assert_eq!(site.findings(json!({})), ["mix: version = '2.0'"]);
    let site = Site::new(|user| {
        always_different(user);
        if user.is_current && user.is("source", "ads") {
            user.set("source", "paid");
        }
        if user.entered > 4 * DAY {
            user.set("is_apple", user.is("os", "ios"));
        }
    });
    assert_eq!(site.findings(json!({})), NONE);
}

#[test]
fn users_whose_windows_are_open_are_compared_only_with_their_like() {
    let fields = json!({"window": "4d", "range": "entry"});
    let slow = Site::new(|it| it.pause = if it.is("os", "ios") { 40 * HOUR } else { HOUR });
    let answer = slow.explain(fields.clone());
    assert_eq!(answer["findings"], json!([]));
    assert!(answer["warnings"][0].as_str().unwrap().contains("entered too late"), "{answer}");

    let late = Site::new(|user| {
        user.pause = user.random.random_range(0..DAY);
        if user.is("source", "mail") {
            user.entered = 14 * DAY - user.random.random_range(1..DAY);
        }
    });
    assert_eq!(late.findings(json!({"window": null, "compare": null})), NONE);
}

#[test]
fn missing_values_ranges_and_awkward_text_make_segments() {
    let site = Site::new(|user| {
        let (load, kind) = (user.random.random_range(0..12_000), user.random.random_range(0..8));
        user.set("load", f64::from(load) / 100.0);
        user.set("not \"plain\"", ["it's $HOME", "007", "7", "null", "a", "b", "c", "d"][kind]);
        let is_known = user.chance(0.85);
        user.set("click", if is_known { format!("c{}", user.id) } else { String::new() });
        for is_hit in [load >= 10_000, matches!(kind, 0 | 2 | 3), !is_known] {
            user.rate /= if is_hit { 4.0 } else { 1.0 };
        }
    });
    let mut found = site.findings(json!({"compare": null, "last": null}));
    found.sort();
    let awkward =
        ["'7'", "'it''s $HOME'", "'null'"].map(|it| format!("\"not \"\"plain\"\"\" = {it}"));
    assert_eq!(found[..3], awkward);
    assert_eq!(found[3..], ["click is null", "load >= 100"]);
}

#[test]
fn columns_of_ids_add_nothing_and_shards_change_nothing() {
    let with_ids = |user: &mut User| {
        [shift, always_different, fault].iter().for_each(|plant| plant(user));
        user.set("session", format!("s{}", user.id));
        user.set("order_id", user.id / 2);
        user.set("serial", user.id * 7);
    };
    let without_stats = |mut answer: Value| {
        answer["stats"].take();
        answer
    };
    let plain = without_stats(all_of(&[shift, always_different, fault]).explain(json!({})));
    for shards in [1, 3] {
        let index = Site::in_shards(shards, with_ids).index();
        for ask in [product::ask, product::ask_by_shard] {
            assert_eq!(without_stats(ask(&index, &document(json!({}))).unwrap()), plain);
        }
    }
}

#[test]
fn keys_add_to_the_search_or_narrow_it() {
    let site = all_of(&[fault, |it| {
        it.rate /= if it.is_current && it.entered % DAY >= 20 * HOUR { 4.0 } else { 1.0 }
    }]);
    assert_eq!(site.findings(json!({})), [FAULT]);
    assert_eq!(
        site.findings(json!({"keys": "hour_of_day()"})),
        ["rate: hour_of_day() >= 20", FAULT]
    );
    assert_eq!(site.findings(json!({"keys": ["source"]})), NONE);
    assert!(!site.findings(json!({"ignore": "city"})).concat().contains("city"));
    assert!(!site.findings(json!({"min_users": 400})).contains(&FAULT.to_owned()));
}

#[test]
fn tags_are_searched_unless_they_know_the_outcome() {
    let is_gold = |id: usize| id.is_multiple_of(3);
    let site = Site::new(|it| {
        it.rate /= if it.is_current && is_gold(it.id) && it.is("os", "ios") { 8.0 } else { 1.0 }
    });
    let load = |theme, date: &str, tag, value: &dyn Fn(usize) -> bool| {
        let (ids, date) = (0..2 * USERS_A_WEEK, date.parse().unwrap());
        let values: Column = ids.clone().map(|id| value(id).to_string()).collect();
        let batch = TagBatch::new(ids.len() as u32).with_tag(tag, values);
        let batch = batch.with_users(ids.map(|id| id.to_string()).collect());
        let mut writer =
            TagWriter::new(site.storage.clone(), theme, date, WriteOptions::default()).unwrap();
        writer.push(batch).unwrap();
        writer.commit().unwrap();
    };
    load("club", "1970-01-01", "gold", &is_gold);
    load("spending", "1970-01-07", "paid", &|id| id < USERS_A_WEEK && site.payers.contains(&id));
    let answer = site.explain(json!({}));
    assert_eq!(site.findings(json!({})), ["rate: os = ios and tag.gold = 'true'"]);
    let [warning] = &answer["warnings"].as_array().unwrap()[..] else { panic!("{answer}") };
    assert!(warning.as_str().unwrap().contains("\"spending\" were not searched"), "{warning}");
}

#[test]
fn a_column_that_only_a_later_step_has_is_warned_of() {
    let event = |name: &str, properties| Event {
        user: "ann".to_owned(),
        time: 0,
        name: Some(name.to_owned()),
        sequence: None,
        properties,
    };
    let cart = event("cart", vec![("price", "5".to_owned())]);
    let log = [event("home", Vec::new()), cart, event("pay", Vec::new())];
    let index = product::build(&log, product::options("UTC"));
    for (kind, field, value) in [("explain", "keys", "price"), ("funnel", "segment", "price > 1")] {
        let warnings = |at: usize| {
            let query =
                json!({"kind": kind, "steps": ["home", "cart", "pay"], field: value, "at": at});
            product::ask(&index, &query.to_string()).unwrap()["warnings"].take()
        };
        let warning = format!(
            "`{field}` reads \"price\" from step 1 (home), but no such event has it; to read it \
             from step 2 (cart), set `at` (--at 2)"
        );
        assert_eq!([warnings(1), warnings(2)], [json!([warning]), json!([])]);
    }
}

#[test]
fn the_search_keeps_to_its_budget_and_deadline() {
    let (index, query) = (all_of(&[]).index(), Query::from_json(&document(json!({}))).unwrap());
    let code = |control: Control| index.query_with(&query, &control).err().map(|it| it.code());
    assert_eq!(code(Control::new().with_max_memory(600 << 10)), Some("memory"));
    assert_eq!(code(Control::new().with_timeout(Duration::ZERO)), Some("deadline"));
    assert_eq!(code(Control::new().with_max_memory(4 << 20)), None);
}
