//! Counts that find the top few of many groups before they count anything else.

use proptest::prelude::*;
use proptest::sample::subsequence;
use serde_json::{Value, json};

use super::long_logs::FOUR_DAYS;
use super::ranges::agree_on_last_days;
use crate::arbitrary::logs::Crowd;
use crate::arbitrary::queries;
use crate::check::{agree, run_cases, seeded};
use crate::model::{Event, Key, Kind, Operand, Period};
use crate::product;
use crate::reference::Reference;

/// A log with a few common cities, many rare ones, and some events that have none.
pub fn many_cities() -> Vec<Event> {
    let mut log = Crowd { seed: 1, light_users: 300, heavy_users: 2 }.log(FOUR_DAYS);
    log.sort_by_key(|event| event.time);
    for (number, event) in log.iter_mut().enumerate() {
        event.properties.retain(|(column, _)| *column != "city");
        let city = if number % 4 == 0 { number % 7 } else { number % 1499 };
        event.properties.extend((number % 50 != 0).then(|| ("city", city.to_string())));
    }
    log
}

/// The city, with up to `most` other keys before or after it.
pub fn keys_with_city(most: usize) -> impl Strategy<Value = Vec<Key>> {
    let others = vec![Key::Period(Period::Day), Key::Value(Operand::Event), Key::column("item")];
    let with_city = |others: Vec<Key>| [others, vec![Key::column("city")]].concat();
    subsequence(others, 0..=most).prop_map(with_city).prop_shuffle()
}

#[test]
fn counts_agree_with_the_reference_under_any_keys_and_against_the_days_before() {
    let log = many_cities();
    let reference = Reference::new(&log, FOUR_DAYS.zone);
    let cases = (queries::count(FOUR_DAYS), keys_with_city(2), 1..=5usize, any::<bool>());
    for segments in [1, 2] {
        let index = product::append_all(log.chunks(log.len().div_ceil(segments)), FOUR_DAYS.zone);
        run_cases(seeded(40), &cases, |(mut query, by, top, compares)| {
            let Kind::Count(count) = &mut query.kind else { unreachable!() };
            (count.grouping.by, count.grouping.top) = (by, top);
            match compares {
                true => agree_on_last_days(&index, &reference, query, (2, None)),
                false => agree(&index, &reference, &[query]),
            }
        });
    }
}

#[test]
fn groups_that_all_tie_go_by_name_whichever_key_has_the_most_values() {
    let event = |number: i64| Event {
        user: (number % 9).to_string(),
        time: number,
        properties: vec![("item", number.to_string()), ("city", (2 - number % 3).to_string())],
        ..Event::default()
    };
    for events in [1100, 5000] {
        let index =
            product::build(&Vec::from_iter((0..events).map(event)), product::options("UTC"));
        for (by, keys) in [
            (["item", "city"], json!([["0", "2"], ["1", "1"]])),
            (["city", "item"], json!([["0", "1001"], ["0", "1004"]])),
        ] {
            let document = json!({"kind": "count", "by": by, "top": 2}).to_string();
            let answer = product::ask(&index, &document).unwrap();
            let found = answer["groups"].as_array().unwrap().iter().map(|it| it["key"].clone());
            assert_eq!((Value::from_iter(found), &answer["left_off"]), (keys, &json!(events - 2)));
        }
    }
}

#[test]
fn groups_rank_by_their_least_or_greatest_number_and_those_with_none_come_last() {
    let event = |number: i64| {
        let price = if number % 1500 < 3 { "none".to_owned() } else { (number - 2000).to_string() };
        let properties = vec![("item", (number % 1500).to_string()), ("price", price)];
        Event { user: (number % 9).to_string(), time: number, properties, ..Event::default() }
    };
    let index = product::build(&Vec::from_iter((0..4000).map(event)), product::options("UTC"));
    for (measures, items) in [
        (json!(["m=max(price)"]), ["999", "998"]),
        (json!(["m=min(price)"]), ["1499", "1498"]),
        (json!(["median(price)", "m=max(price)"]), ["999", "998"]),
    ] {
        let count =
            json!({"kind": "count", "by": "item", "top": 2, "measures": measures, "sort": "m"});
        let answer = product::ask(&index, &count.to_string()).unwrap();
        let found = answer["groups"].as_array().unwrap().iter().map(|it| it["key"][0].clone());
        assert_eq!((Value::from_iter(found), &answer["left_off"]), (json!(items), &json!(1498)));
    }
}
