//! What queries say of the days that have expired.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// Ann pays on each of the first ten days of January, and once by a clock that says 1970.
fn with_ten_days() -> Sandbox {
    let days = String::from_iter((1..=10).map(|day| format!("ann,2026-01-{day:02} 09:00,pay\n")))
        .repeat(4);
    let sandbox = Sandbox::with_log(&format!("user,time,event\nann,1970-01-01 00:01,pay\n{days}"));
    sandbox.ok("build log.csv -o idx");
    sandbox
}

#[test]
fn a_range_that_starts_in_expired_days_gets_a_warning() {
    let sandbox = with_ten_days();
    sandbox.ok("delete idx --before 2026-01-06");
    // One late event must not pass for all the days since.
    sandbox.write("late.csv", "user,time,event\nbob,2026-01-01 09:00,pay\n");
    sandbox.ok("append idx late.csv");
    sandbox.ok("compact idx --shards 2");
    for (query, words) in [
        ("count idx --last 6d", "before 2026-01-06T00:00:00Z have expired"),
        ("count idx --before 2026-01-03", "the range ends at 2026-01-03"),
        ("tags derive idx --theme t --date 2026-01-10 --last 6d --tag 'n=count()'", "have expired"),
        ("export idx --from 2026-01-05", "have expired"),
        ("audience idx 'not did(pay, 6d)'", "did(…, 6d) starts at 2026-01-05"),
        ("count idx --last 3d --compare previous", "in the previous range, the range starts"),
        ("trend idx --from 2026-01-07 --rolling 3", "the data starts at 2026-01-06"),
    ] {
        sandbox.fails(&format!("{query} --strict"), 1, words);
    }
    for query in ["count idx", "count idx --last 5d", "audience idx 'did(pay, 5d)'"] {
        let answer = sandbox.json(&format!("{query} --strict"));
        assert_eq!(answer["expired_before"], "2026-01-06T00:00:00Z");
    }
}

#[test]
fn neither_wrong_clocks_nor_days_that_are_loaded_again_have_expired() {
    let sandbox = with_ten_days();
    let expired = || sandbox.json("count idx --last 90d --strict")["expired_before"].clone();
    sandbox.ok("delete idx --before 1970-01-02");
    assert_eq!(expired(), Value::Null);
    sandbox.ok("delete idx --before 2026-01-02");
    assert_ne!(sandbox.json("count idx")["expired_before"], Value::Null);
    sandbox.ok("delete idx --batch 1");
    sandbox.ok("append idx log.csv");
    assert_eq!(expired(), Value::Null);
    sandbox.ok("delete idx --before 2026-01-01");
    assert_eq!(expired(), Value::Null);
}

#[test]
fn days_that_are_loaded_again_in_small_batches_have_not_expired() {
    let sandbox = with_ten_days();
    sandbox.ok("delete idx --before 2026-01-06");
    let is_expired = (10..13).map(|hour| {
        sandbox.write("hour.csv", &format!("user,time,event\nann,2026-01-05 {hour}:00,pay\n"));
        sandbox.ok("append idx hour.csv");
        sandbox.json("count idx")["expired_before"] != Value::Null
    });
    assert_eq!(Vec::from_iter(is_expired), [true, true, false]);
}

#[test]
fn a_period_that_has_expired_in_part_is_partial() {
    let sandbox = with_ten_days();
    // What is left starts on a Monday, so only the expiry cuts that day and its week.
    sandbox.ok("delete idx --before 2026-01-05T08:00");
    sandbox.write("late.csv", "user,time,event\nann,2026-01-11 09:00,pay\n");
    sandbox.ok("append idx late.csv");
    let days = sandbox.json("trend idx --before 2026-01-07");
    assert_eq!(days["partial"], json!([true, false]));
    assert_eq!(sandbox.json("count idx --by week")["groups"][0]["partial"], true);
    assert_eq!(sandbox.json("retention idx")["cohorts"][0]["partial_cohort"], true);

    sandbox.ok("delete idx --before 2026-01-06");
    sandbox.write("late.csv", "user,time,event\nbob,2026-01-05 09:00,pay\n");
    sandbox.ok("append idx late.csv");
    let days = sandbox.json("trend idx --before 2026-01-07");
    assert_eq!(days["partial"], json!([true, false]));
}
