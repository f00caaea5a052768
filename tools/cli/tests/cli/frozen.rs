//! The indexes in tests/frozen, which every later release must read and change.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::sandbox::Sandbox;

const INDEXES: [&str; 11] = [
    "shop", "ages", "crowd", "bare", "guarded", "defined", "month", "tended", "joined", "nightly",
    "expired",
];
const LONE_SEGMENT: &str = "lone.seg";

/// An old user and a new one, at times that the indexes already cover. In `shop`, the sign-in
/// takes a device's earlier events.
const LATE_LOG: &str = "\
user,time,event,device,sequence
u1,2026-01-05T00:00:00Z,late,,
new,2026-01-06T00:00:00Z,late,u30,1
";

/// Indexes that remember unusual input flags. With each is a file that only those flags can read,
/// and the user whom they find in it, with the event `late` at the start of 6 January.
const WITH_FLAGS: [[&str; 4]; 3] = [
    [
        "composed",
        "late.csv",
        "site,id,date,clock,verb,props\nblog,7,2026-01-06,09:00,LATE,{}\n",
        "blog|7",
    ],
    [
        "exported",
        "late.jsonl",
        r#"{"event": "late", "properties": {"time": 1767690000, "distinct_id": "9"}}"#,
        "9",
    ],
    ["served", "late.log", "10.0.0.9 [06/Jan/2026:00:00:00 +0000] 200\n", "10.0.0.9"],
];

fn frozen(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/frozen/v1").join(name)
}

/// A sandbox with a copy of every file that was frozen as `index`.
fn thaw(index: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let sums = fs::read_to_string(frozen("SHA256SUMS")).unwrap();
    let names = sums.lines().map(|line| line.split_once("  ").unwrap().1);
    for name in names.filter(|name| Path::new(name).starts_with(index)) {
        fs::create_dir_all(sandbox.path(name).parent().unwrap()).unwrap();
        fs::copy(frozen(name), sandbox.path(name)).expect(name);
    }
    sandbox
}

/// Whether `found` has all of `expected`. Objects may have gained fields, and among lists of
/// objects only a timeline has an order.
fn has(found: &Value, expected: &Value, field: &str) -> bool {
    match (found, expected) {
        (Value::Object(found), Value::Object(expected)) => expected
            .iter()
            .all(|(field, value)| found.get(field).is_some_and(|it| has(it, value, field))),
        (Value::Array(found), Value::Array(expected)) if found.len() == expected.len() => {
            if field == "events" || !expected.iter().all(Value::is_object) {
                return found.iter().zip(expected).all(|(found, value)| has(found, value, field));
            }
            let mut unmatched: Vec<_> = found.iter().collect();
            expected.iter().all(|value| {
                let place = unmatched.iter().position(|it| has(it, value, field));
                place.map(|place| unmatched.swap_remove(place)).is_some()
            })
        }
        (Value::Number(found), Value::Number(expected)) => found.as_f64() == expected.as_f64(),
        _ => found == expected,
    }
}

#[track_caller]
fn assert_answers(sandbox: &Sandbox, index: &str) {
    sandbox.ok(&format!("verify {index}"));
    let cases = fs::read_to_string(frozen(&format!("answers/{index}.jsonl"))).unwrap();
    assert!(!cases.is_empty());
    for case in cases.lines() {
        let case: Value = serde_json::from_str(case).unwrap();
        let query = case.get("query").map_or(String::new(), Value::to_string);
        let outcome = sandbox.feed(case["command"].as_str().unwrap(), &query);
        assert_eq!(outcome.code, Some(0), "{case}\n{}{}", outcome.stdout, outcome.stderr);
        let lines = outcome.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        assert!(has(&lines.collect(), &case["prints"], ""), "{case}\n{}", outcome.stdout);
    }
}

#[test]
fn frozen_indexes_are_sound_and_give_their_answers() {
    for index in INDEXES.into_iter().chain([LONE_SEGMENT]) {
        assert_answers(&thaw(index), index);
    }
}

#[test]
fn frozen_indexes_take_an_append_and_give_it_back() {
    for index in INDEXES {
        let sandbox = thaw(index);
        sandbox.write("late.csv", LATE_LOG);
        sandbox.ok(&format!("append {index} late.csv --batch new"));
        sandbox.ok(&format!("verify {index}"));
        let late = sandbox.json(&format!("count {index} --where late"));
        assert_eq!([&late["events"], &late["users"]], [2, 2], "{index}");
        sandbox.ok(&format!("delete {index} --batch new"));
        assert_answers(&sandbox, index);
    }
}

#[test]
fn frozen_indexes_keep_their_answers_through_compaction() {
    for index in INDEXES {
        let sandbox = thaw(index);
        sandbox.ok(&format!("compact {index}"));
        assert_answers(&sandbox, index);
        sandbox.ok(&format!("compact {index} --shards 2"));
        assert_answers(&sandbox, index);
    }
}

#[test]
fn a_frozen_index_still_knows_its_erased_ids_and_duplicates() {
    let sandbox = thaw("guarded");
    let log = "user,time,event,key\nann,2026-01-06,home,ann-0-0\ncy,2026-01-06,home,new\n";
    sandbox.write("again.csv", log);
    let report = sandbox.json("append guarded again.csv");
    assert_eq!([&report["duplicates"], &report["rows_erased"]], [1, 1]);
    sandbox.fails("delete guarded --batch monday --strict", 1, "\"tuesday\" dropped 3 of its rows");
}

#[test]
fn a_frozen_index_still_knows_an_erased_device_and_its_window() {
    let sandbox = thaw("tended");
    let log = "user,time,event,device,key\n\
        ,2026-01-08 00:30,home,cy's,new\n\
        ann,2026-01-08 01:00,home,,ann-3-0\n\
        ann,2026-01-08 01:02,item,,ann-3-1\n";
    sandbox.write("again.csv", log);
    let report = sandbox.json("append tended again.csv");
    assert_eq!([&report["rows_erased"], &report["duplicates"], &report["events_added"]], [1, 1, 1]);
}

#[test]
fn a_frozen_index_still_knows_the_files_of_a_batch() {
    let sandbox = thaw("joined");
    let rows = ["00,home", "01,item", "02,pay"].map(|it| format!("8,2026-01-05 00:{it}\n"));
    sandbox.write("again.csv", &format!("user,time,event\n{}", rows.concat()));
    sandbox.fails("append joined again.csv --strict", 1, "a file of the batch \"all\"");
}

#[test]
fn a_frozen_index_still_knows_the_times_of_a_batch() {
    let sandbox = thaw("nightly");
    let rows = ["00,home", "01,item", "02,pay"].map(|it| format!("8,2026-01-07 00:{it}\n"));
    sandbox.write("later.csv", &format!("user,time,event\n{}", rows.concat()));
    sandbox.fails("append nightly later.csv --batch tuesday --strict", 1, "of another time");
}

#[test]
fn a_batch_without_times_is_not_taken_for_the_later_days_that_join_its_segment() {
    let sandbox = thaw("joined");
    let log = |day: u32| format!("user,time,event\n7,2026-01-{day:02} 00:01,home\n");
    sandbox.write("day.csv", &log(6));
    sandbox.ok("append joined day.csv --batch nightly");
    sandbox.ok("compact joined");
    sandbox.write("day.csv", &log(7));
    sandbox.fails("append joined day.csv --batch nightly --strict", 1, "of another time");
}

#[test]
fn frozen_indexes_read_an_append_with_the_flags_of_their_build() {
    for [index, file, log, user] in WITH_FLAGS {
        let sandbox = thaw(index);
        assert_answers(&sandbox, index);
        sandbox.write(file, log);
        sandbox.ok(&format!("append {index} {file} --batch new"));
        let event = &sandbox.json(&format!("user {index} {user}"))["events"][0];
        assert_eq!([&event["event"], &event["time"]], ["late", "2026-01-06T00:00:00Z"], "{index}");
        sandbox.ok(&format!("delete {index} --batch new"));
        sandbox.ok(&format!("compact {index} --shards 2"));
        assert_answers(&sandbox, index);
    }
}
