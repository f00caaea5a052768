//! What a funnel reports besides its counts, and its options on logs that take every path.

use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::long_logs::crowd;
use super::notation;
use crate::arbitrary::histories::history;
use crate::arbitrary::{clock, queries};
use crate::check::{agree, seeded};
use crate::product;
use crate::reference::Reference;

/// The result of a funnel, which must be the same on one shard and on several.
fn ask(log: &str, mut funnel: Value) -> Value {
    funnel["kind"] = "funnel".into();
    let [one, several] = [1, 4].map(|shards| {
        let mut options = product::options("UTC");
        options.shards = Some(shards);
        let index = product::build(&notation::log(log), options);
        let mut result = product::ask(&index, &funnel.to_string()).unwrap();
        result["stats"].take();
        result
    });
    assert_eq!(one, several);
    one
}

fn each_step(figures: &Value, field: &str) -> Value {
    figures["steps"].as_array().unwrap().iter().map(|step| step[field].clone()).collect()
}

#[test]
fn a_label_replaces_the_expression() {
    let result = ask("0 view", json!({"steps": [{"expr": "view", "label": "Looked"}, "true"]}));
    assert_eq!(each_step(&result, "label"), json!(["Looked", "true"]));
}

#[test]
fn a_user_is_timed_in_each_of_any_number_of_groups() {
    for groups in 1..=9 {
        let views: String = (1..=groups).map(|n| format!("{n} view item={n}, ")).collect();
        let funnel = json!({"steps": ["view", "pay"], "by": ["item"], "timing": true});
        let result = ask(&format!("{views} 10 pay"), funnel);
        assert_eq!(each_step(&result, "count"), json!([1, 1]));
        assert_eq!(result["steps"][1]["median_seconds"], f64::from(10 - groups));
        assert_eq!(result["users_in_several_groups"], u64::from(groups > 1));
        let medians = result["groups"].as_array().unwrap().iter();
        let medians: Value = medians.map(|it| it["steps"][1]["median_seconds"].clone()).collect();
        assert_eq!(medians, (1..=groups).map(|n| f64::from(10 - n)).collect::<Value>());
    }
}

proptest! {
    #![proptest_config(seeded(25))]

    #[test]
    fn any_options_hold_across_the_segments_of_a_long_log(
        (clock, crowd, history, queries) in clock(400)
            .prop_flat_map(|it| (Just(it), crowd(), history(it), vec(queries::funnel(it), 12)))
    ) {
        let (index, survivors) = history.replay(&crowd.log(clock), clock.zone);
        agree(&index, &Reference::new(&survivors, clock.zone).with_expiry(product::expiry(&index)), &queries)?;
    }
}

#[test]
fn segments_without_an_entry_still_join_a_session() {
    let log = notation::log("0 view, 1000 help, 2000 help, 3000 view");
    let index = product::append_all(log.chunks(1), "UTC");
    let funnel =
        json!({"kind": "funnel", "steps": ["view", "cart"], "window": "1s", "count": "sessions"});
    let result = product::ask(&index, &funnel.to_string()).unwrap();
    assert_eq!(each_step(&result, "count"), json!([1, 0]));
}
