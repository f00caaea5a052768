//! Days and hours are those of the query's clock, wherever a query reads them.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// In New York, 8 March has 23 hours and 1 November has 25.
fn with_changes_of_the_clock() -> Sandbox {
    let sandbox = Sandbox::with_log(
        "user,time,signup\na,2026-03-07 23:30,2026-03-07\na,2026-03-08 00:30,2026-03-07\n\
         a,2026-03-09 22:00,2026-03-07\nb,2026-10-31 00:00,2026-11-03\nb,2026-11-02 00:00,2026-11-03\n",
    );
    sandbox.ok("build log.csv -o idx --tz America/New_York");
    sandbox
}

fn keys(sandbox: &Sandbox, query: &str) -> Value {
    let answer = sandbox.json(&format!("{query} --strict"));
    answer["groups"].as_array().unwrap().iter().map(|group| group["key"][0].clone()).collect()
}

#[test]
fn days_between_counts_midnights() {
    let sandbox = with_changes_of_the_clock();
    for (query, wanted) in [
        ("count idx --by 'days_between(first_touch(time()), time())'", json!(["0", "1", "2"])),
        ("count idx --by 'days_between(signup, day)'", json!(["-3", "-1", "0", "1", "2"])),
        ("audience idx true --by 'days_between(min(time()), max(time()))'", json!(["2"])),
    ] {
        assert_eq!(keys(&sandbox, query), wanted, "{query}");
    }
    let divided = "count idx --where '(day - first_touch(day)) / 86400 = 2' --strict";
    sandbox.fails(divided, 1, "write days_between");
    sandbox.ok(&format!("{divided} --tz Asia/Tokyo"));
    sandbox.fails(
        "audience idx '(day(max(time())) - day(min(time()))) / 86400 = 2' --strict",
        1,
        "write days_between",
    );
    sandbox.fails(
        "count idx --where 'days_between(signup, day) <= 7d' --strict",
        1,
        "without a unit",
    );
    let halved = "count idx --where '(day - first_touch(day)) / 86400 < 0.5 * 4' --strict";
    sandbox.fails(halved, 1, "write days_between");
    for sound in [
        "bucket((day - first_touch(day)) / 86400 + 0.5, 1) = 2",
        "round((day - first_touch(day)) / 86400) = 2",
        "(hour - first_touch(hour)) / 86400 < 1",
    ] {
        sandbox.ok(&format!("count idx --where '{sound}' --strict"));
    }
}

#[test]
fn a_function_of_a_measure_follows_the_zone() {
    let sandbox = with_changes_of_the_clock();
    let last_days = keys(&sandbox, "audience idx true --by 'day(max(time()))'");
    assert_eq!(last_days, json!(["2026-03-09", "2026-11-02"]));
    for test in [
        "day(max(time())) = 2026-03-09",
        "month(min(time())) = 2026-10",
        "weekday(min(time())) = 6 and count() = 3",
    ] {
        assert_eq!(sandbox.json(&format!("audience idx '{test}' --strict"))["users"], 1, "{test}");
    }
    let late = "count idx --measure 'm=case when max(time()) > 2026-11-01 then 1 else 0 end'";
    assert_eq!(sandbox.json(late)["measures"]["m"], 1);
    let count =
        "count idx --measure 'hour=hour_of_day(min(time()))' --measure 'day=day(min(time()))'";
    assert_eq!(sandbox.json(count)["measures"], json!({"hour": 23, "day": 1_772_859_600}));
}

#[test]
fn last_days_that_a_wrong_clock_has_moved_get_a_warning() {
    let sandbox = Sandbox::with_log("user,time\na,2026-01-05\n");
    sandbox.ok("build log.csv -o idx");
    sandbox.write("late.csv", "user,time\nb,2200-01-05\n");
    sandbox.ok("append idx late.csv");
    sandbox.fails("count idx --last 7d --strict", 1, "in the future");
    sandbox.ok("count idx --last 7d --before 2026-01-06 --strict");
    sandbox.write("past.toml", "where = 'time() < 2030-01-01'");
    assert_eq!(sandbox.json("count idx --last 7d --definitions past.toml --strict")["events"], 1);
}

#[test]
fn a_large_group_that_the_last_days_lack_gets_a_warning() {
    let log = |users: u32| {
        let yesterday =
            String::from_iter((0..users).map(|it| format!("{it},2026-03-01,pay,ios\n")));
        Sandbox::with_log(&format!("user,time,event,os\n{yesterday}b,2026-03-02,pay,web\n"))
    };
    let (outage, flags) = (log(20), "--last 1d --compare previous --strict");
    for query in ["count log.csv", "funnel log.csv pay pay", "sessions log.csv"] {
        outage.fails(&format!("{query} --by os {flags}"), 1, "100% of the previous range");
    }
    outage.ok(&format!("count log.csv --by 'weekday()' {flags}"));
    log(19).ok(&format!("count log.csv --by os {flags}"));
}

#[test]
fn definitions_read_the_clock_of_the_query() {
    // In Tokyo, the second is on a Monday and the third on a Saturday.
    let sandbox = Sandbox::with_log(
        "user,time\na,2026-03-05 03:00\nb,2026-03-08 20:00\nc,2026-03-13 20:00\n",
    );
    sandbox.ok("build log.csv -o idx");
    sandbox.write("own.toml", "where = 'weekday() <= 5'\n[columns]\nh = 'hour_of_day()'\n");
    sandbox.ok("define idx own.toml");
    let ask = |query: &str| sandbox.json(&format!("{query} --tz Asia/Tokyo"));
    assert_eq!(ask("trend idx 'count()'")["series"][0]["values"], json!([1, 0, 0, 0, 1]));
    assert_eq!(ask("count idx --last 1d")["events"], 1);
    assert_eq!(ask("audience idx 'did(true, 1d)'")["users"], 1);
    assert_eq!(ask("inspect idx --key 'h = 5'")["users"][0]["user"], "b");
    assert_eq!(ask("user idx b")["events"][0]["time"], "2026-03-09T05:00:00+09:00");
    assert_eq!(sandbox.json("count idx --last 1d")["from"], "2026-03-13T00:00:00Z");
}

#[test]
fn a_filtered_event_moves_neither_the_days_nor_the_touches_of_an_export() {
    let sandbox = Sandbox::with_log(
        "user,time,event,agent,site\na,2026-03-01 10:00,home,ok,web\na,2026-03-01 10:05,home,bot,spam\n\
         a,2026-03-01 10:10,pay,ok,\nb,2026-03-05 10:00,home,bot,\n",
    );
    sandbox.ok("build log.csv -o idx");
    sandbox.write("own.toml", "where = 'agent != bot'\n[columns]\nsource = 'last_touch(site)'\n");
    sandbox.ok("define idx own.toml");
    let rows = |flags: &str| sandbox.ok(&format!("export idx {flags}")).lines().count() - 1;
    assert_eq!(rows("--where 'pay and source = web'"), 1);
    assert_eq!(rows("--last 1d --audience 'did(pay)'"), 3);
    let raw = sandbox.json("count idx --raw --last 4d --compare previous");
    assert_eq!([&raw["events"], &raw["previous"]["events"]], [1, 3]);
}

#[test]
fn compared_hours_keep_their_readings_where_a_day_has_no_midnight() {
    let sandbox = Sandbox::with_log("user,time\na,2024-09-01T12:00Z\na,2024-09-20T12:00Z\n");
    let hours = |range: &str| {
        sandbox.json(&format!("trend log.csv --period hour --tz America/Santiago {range}"))
    };
    let weekly = hours("--from 2024-09-15 --before 2024-09-15T02:00 --compare week");
    assert_eq!(weekly["previous"]["periods"], serde_json::json!(["", "2024-09-08T01:00:00-03:00"]));
    let daily = hours("--from 2024-09-09 --before 2024-09-10 --compare previous");
    assert!(daily["warnings"].to_string().contains("the clocks change"));
}
