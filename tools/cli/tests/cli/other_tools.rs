//! The exports of other tools and servers, through the command.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use crate::sandbox::{Sandbox, finish, step_counts};

fn events(sandbox: &Sandbox, source: &str) -> Vec<Value> {
    let lines = sandbox.ok(&format!("export {source} --format jsonl"));
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The Python package is tested on the same cases.
#[test]
fn each_kind_of_input_gives_its_right_result() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/inputs");
    let cases = std::fs::read(folder.join("cases.json")).unwrap();
    for case in serde_json::from_slice::<Vec<Value>>(&cases).unwrap() {
        let sandbox = Sandbox::new();
        let mut build = sandbox.command("build");
        build.current_dir(&folder).arg(case["file"].as_str().unwrap());
        for (flag, value) in case["flags"].as_object().into_iter().flatten() {
            build.arg(format!("--{}", flag.replace('_', "-"))).arg(value.as_str().unwrap());
        }
        let built = finish(build.arg("-o").arg(sandbox.path("idx")).spawn().unwrap());
        for kind in ["error", "warning", "note"] {
            let said = built.stderr.split_once(&format!("{kind}: ")).map(|(_, rest)| rest);
            match case[kind].as_str() {
                Some(words) => {
                    assert!(said.is_some_and(|it| it.contains(words)), "{case}: {}", built.stderr)
                }
                None => assert!(kind == "note" || said.is_none(), "{case}: {}", built.stderr),
            }
        }
        if let Some(steps) = case["steps"].as_array() {
            let steps: Vec<&str> = steps.iter().filter_map(Value::as_str).collect();
            let answer = sandbox.json(&format!("funnel idx {}", steps.join(" ")));
            assert_eq!(Value::from(step_counts(&answer)), case["counts"], "{case}");
        }
        if let Some(rows) = case["rows"].as_array() {
            let events = events(&sandbox, "idx");
            assert_eq!(events.len(), rows.len(), "{case}");
            for (event, row) in events.iter().zip(rows) {
                let mut fields = row.as_object().unwrap().iter();
                assert!(fields.all(|(name, value)| event[name] == *value), "{case}: {event}");
            }
        }
    }
}

const VISIT: &str = r#"{"event":"View","properties":{"time":1772359200,"distinct_id":"$device:d","$device_id":"d","$insert_id":"1"}}
"#;
const PURCHASE: &str = r#"{"event":"Buy","properties":{"time":1772359260,"distinct_id":"ann","$device_id":"d","$user_id":"ann","$insert_id":"1"}}
"#;

#[test]
fn an_append_repeats_the_preset_that_the_build_chose() {
    let sandbox = Sandbox::new();
    sandbox.write("1.jsonl", VISIT);
    sandbox.write("2.jsonl", &format!("{VISIT}{PURCHASE}"));
    sandbox.ok("build 1.jsonl -o idx --strict");
    assert_eq!(sandbox.json("append idx 2.jsonl")["duplicates"], 1);
    assert_eq!(step_counts(&sandbox.json("funnel idx View Buy")), [1, 1]);

    sandbox.ok("build log.csv -o plain");
    sandbox.fails("append plain 1.jsonl", 1, "Try: --preset mixpanel");
}

#[test]
fn an_append_repeats_the_other_ways_of_reading() {
    let sandbox = Sandbox::new();
    let header = "site,id,time,more";
    sandbox.write("view.csv", &format!("{header}\na,1,1772359200,\"{{\"\"n\"\":1}}\"\n"));
    sandbox.write("pay.csv", &format!("{header}\na,1,1772359260,\"{{\"\"n\"\":2}}\"\n"));
    let flags = "--user site,id --event-from-file --json more --local-epoch --input-tz +08:00";
    sandbox.ok(&format!("build view.csv -o idx {flags}"));
    sandbox.ok("append idx pay.csv --strict");
    assert_eq!(
        sandbox.ok("export idx --properties more.n"),
        "user,time,event,more.n\na|1,2026-03-01T02:00:00Z,view,1\na|1,2026-03-01T02:01:00Z,pay,2\n"
    );
}

#[test]
fn the_printed_flags_read_an_export_as_the_preset_does() {
    let sandbox = Sandbox::new();
    sandbox.write("a.jsonl", &format!("{VISIT}{PURCHASE}{VISIT}"));
    let printed = sandbox.ok("presets mixpanel");
    let flags = printed.split("\n\n").next().unwrap().lines().skip(1).map(|line| {
        let (flag, value) = line.trim_end_matches(" \\").split_once(' ').unwrap();
        let quoted = value.strip_prefix('\'').and_then(|value| value.strip_suffix('\''));
        (flag, quoted.unwrap_or(value).replace(r"'\''", "'"))
    });
    let mut build = sandbox.command("build a.jsonl -o idx --strict");
    for (flag, value) in BTreeMap::from_iter(flags) {
        build.args([flag, &value]);
    }
    assert_eq!(finish(build.spawn().unwrap()).code, Some(0));
    assert_eq!(events(&sandbox, "idx").len(), 2);
    assert_eq!(events(&sandbox, "idx"), events(&sandbox, "a.jsonl --preset mixpanel"));
}

#[test]
fn a_link_table_without_dates_says_what_it_cannot_tell() {
    let sandbox = Sandbox::new();
    let build = "build log.csv -o idx --device os --id-map links.csv --strict";
    sandbox.write("links.csv", "user,device\nann,ios\nbob,ios\n");
    sandbox.fails(build, 1, "has several users and no dates");
    sandbox.write("links.csv", "user,device,since\nann,ios,2026-01-01\n");
    sandbox.fails(build, 1, "the dates in \"since\" were not read");
    sandbox.write("links.csv", "user,device,start\nann,ios,2026-01-01\nbob,ios,2026-01-09\n");
    sandbox.ok(build);
    assert!(sandbox.ok("ids idx --device ios --at 2026-01-08 --format csv").contains("ann,ios"));
}

#[test]
fn an_export_of_an_index_with_a_preset_builds_the_same_index() {
    let mixpanel = r#"
{"event":"home","properties":{"time":1767161600,"distinct_id":"$device:Z","$device_id":"Z","$insert_id":"0"}}
{"event":"home","properties":{"time":1767261600,"distinct_id":"$device:A","$device_id":"A","$insert_id":"1"}}
{"event":"pay","properties":{"time":1767361660,"distinct_id":"u","$user_id":"u","$device_id":"A","$insert_id":"2"}}"#;
    let posthog = r#"
{"uuid":"1","event":"home","distinct_id":"A","timestamp":"2026-01-01T10:00:00Z","properties":{"$is_identified":false}}
{"uuid":"2","event":"$identify","distinct_id":"u","timestamp":"2026-01-02T10:01:00Z","properties":{"$anon_distinct_id":"A"}}"#;
    let segment = r#"
{"type":"page","name":"Home","anonymousId":"A","messageId":"1","timestamp":"2026-01-01T10:00:00Z"}
{"type":"track","event":"pay","userId":"u","anonymousId":"A","messageId":"2","timestamp":"2026-01-02T10:01:00Z"}"#;
    let anonymous = &mixpanel.replace(r#""u","$device_id":"A""#, r#""u","$device_id":"B""#);
    for (preset, log) in [
        ("mixpanel", mixpanel),
        ("mixpanel", anonymous),
        ("posthog", posthog),
        ("segment", segment),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("log.jsonl", log);
        sandbox.ok(&format!("build log.jsonl -o idx --preset {preset}"));
        for file in ["first.csv", "first.parquet", "first.jsonl"] {
            sandbox.ok(&format!("export idx --before 2026-01-02 -o {file}"));
            sandbox.ok(&format!("build {file} -o again --overwrite --preset {preset} --strict"));
            assert_eq!(events(&sandbox, "again"), events(&sandbox, "idx --before 2026-01-02"));
            assert_eq!(
                sandbox.json("append again log.jsonl")["events_added"],
                1,
                "{preset} {file}"
            );
        }
    }
}

#[test]
fn the_hint_for_an_export_with_two_user_columns_names_the_computed_one() {
    let sandbox = Sandbox::with_log("site,user_id,time\nA,1,2026-01-01\nB,1,2026-01-01\n");
    sandbox.ok("build log.csv -o idx --user site,user_id");
    sandbox.ok("export idx -o out.csv");
    sandbox.fails("count out.csv", 1, "Try: --user user\n");
}

#[test]
fn an_export_of_few_properties_keeps_its_users() {
    let log = "user,properties.time,event,properties.distinct_id\nu,2026-01-01T10:00:00Z,home,A\n";
    let exported = Sandbox::with_log(log).ok("export log.csv --preset mixpanel");
    assert!(exported.contains("\nu,2026-01-01T10:00:00Z,home,A"), "{exported}");
}

#[test]
fn a_property_that_is_called_user_does_not_make_an_export_ours() {
    let rows = ["u1,1", "u2,2"].map(|it| format!("Ann,1767225600,pay,{it}\n")).concat();
    let sandbox = Sandbox::with_log(&format!("user,time,event,distinct_id,$insert_id\n{rows}"));
    assert_eq!(sandbox.json("count log.csv --preset mixpanel")["users"], 2);
}

#[test]
fn a_day_in_both_of_ga4s_tables_gets_a_warning() {
    let sandbox = Sandbox::new();
    for (table, source) in
        [("20260105", "ad"), ("intraday_20260105", ""), ("intraday_20260106", "x")]
    {
        let header = "event_timestamp,event_name,user_pseudo_id,source";
        sandbox.write(
            &format!("events_{table}.csv"),
            &format!("{header}\n1767603600000000,view,d,{source}\n"),
        );
    }
    let build = |day| {
        format!(
            "build events_20260105.csv events_intraday_{day}.csv -o {day} --preset ga4 --strict"
        )
    };
    sandbox.fails(&build(20260105), 1, "hold the same events");
    sandbox.ok(&build(20260106));
}

#[test]
fn a_property_that_makes_a_table_pass_for_another_export_gets_a_warning() {
    let row = "m3,a1,u1,2026-01-05 09:02,2026-01-05 09:02,paid,Paid,card\n";
    let header = "id,anonymous_id,user_id,received_at,timestamp,event,event_text,type\n";
    let sandbox = Sandbox::with_log(&[header, row, row].concat());
    sandbox.fails("count log.csv --preset segment --strict", 1, "pass --rename type=NAME");
    let renamed = "count log.csv --preset segment --rename type=kind --where Paid --strict";
    assert_eq!(sandbox.json(renamed)["events"], 1);
}

#[test]
fn a_warehouses_aliases_and_sign_ins_link_visitors() {
    let sandbox = Sandbox::with_log(
        "id,anonymous_id,previous_id,user_id,received_at,timestamp,name\n\
         1,a1,song,,2026-01-05,2026-01-05,play\n2,,a1,u1,2026-01-06,2026-01-06,\n\
         3,a2,song,,2026-01-05,2026-01-05,play\n",
    );
    assert_eq!(sandbox.json("count log.csv --preset segment")["users"], 2);
    let lines = [
        r#""view", "distinct_id": "d1", "device_id": "d1", "insert_id": 1, "time": 1767603600"#,
        r#""$identify", "distinct_id": "u1", "insert_id": 2, "time": 1767603630, "properties": {"$anon_id": "d1", "$identified_id": "u1"}"#,
    ];
    sandbox.write("a.jsonl", &lines.map(|it| format!("{{\"event_name\": {it}}}\n")).concat());
    assert_eq!(sandbox.json("count a.jsonl --preset mixpanel")["users"], 1);
}
