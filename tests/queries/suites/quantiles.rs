//! Medians and percentiles of calculated values, when there are too many for the reference.

use serde_json::{Value, json};

use crate::model::{DAY, Event};
use crate::product;

const DAYS: i64 = 80;
const EVENTS: i64 = 48_000;

/// The day, the city and `price - rare` of an event. Every hundredth has no price.
fn facts(number: i64, distinct: i64) -> (i64, i64, Option<i64>) {
    let value = number * 7919 % distinct - distinct / 3;
    (number % DAYS, number % 7 / 5, (number % 100 != 3).then_some(value))
}

fn event(number: i64, distinct: i64) -> Event {
    let (day, city, value) = facts(number, distinct);
    let mut properties = vec![("city", city.to_string()), ("rare", (number % 9).to_string())];
    properties.extend(value.map(|value| ("price", (value + number % 9).to_string())));
    Event {
        user: (number % 997).to_string(),
        time: day * DAY + number,
        properties,
        ..Event::default()
    }
}

#[test]
fn they_are_those_of_the_sorted_values_however_many_repeat() {
    let measures = ["m=median(price - rare)", "p=percentile(price - rare, 90)"];
    for distinct in [50, 6007, 1_000_003] {
        let log = Vec::from_iter((0..EVENTS).map(|number| event(number, distinct)));
        let index = product::build(&log, product::options("UTC"));
        let ask = |document: Value| product::ask(&index, &document.to_string()).unwrap();
        let check = |found: [&Value; 2], is_held: &dyn Fn(i64, i64) -> bool| {
            let all = (0..EVENTS).map(|number| facts(number, distinct));
            let mut held =
                Vec::from_iter(all.filter(|it| is_held(it.0, it.1)).filter_map(|it| it.2));
            held.sort_unstable();
            let median = (held[(held.len() - 1) / 2] + held[held.len() / 2]) as f64 / 2.0;
            let wanted = [median, held[(held.len() * 9).div_ceil(10) - 1] as f64];
            assert_eq!(found.map(Value::as_f64), wanted.map(Some));
        };

        let count = ask(json!({"kind": "count", "by": "city", "measures": measures}));
        check(["m", "p"].map(|it| &count["measures"][it]), &|_, _| true);
        for city in 0..2 {
            let found = ["m", "p"].map(|it| &count["groups"][city as usize]["measures"][it]);
            check(found, &|_, own| own == city);
        }

        // These windows hold so much that they change from selecting to ranking on the way.
        for (option, value, reach) in
            [("rolling", json!(30), 30), ("cumulative", json!(true), DAYS)]
        {
            let trend = ask(json!({"kind": "trend", "measures": measures, option: value}));
            for day in (0..DAYS).step_by(9) {
                let found = [0, 1].map(|it| &trend["series"][it]["values"][day as usize]);
                check(found, &|own, _| own <= day && day - own < reach);
            }
        }
    }
}
