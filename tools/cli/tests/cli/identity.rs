use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// A tablet that nobody signs in on, in use on three days.
const LOG: &str = "\
uid,cookie,ts,event
,tab,2026-01-10 23:59:59,home
,tab,2026-01-11 00:00:00,home
,tab,2026-01-12 00:00:00,home
";
const BUILD: &str = "build log.csv -o idx --overwrite --device cookie --tz Asia/Shanghai";

fn with_log() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("log.csv", LOG);
    sandbox
}

fn links(sandbox: &Sandbox, flags: &str) -> Value {
    sandbox.json(&format!("ids idx {flags}"))["links"].clone()
}

#[test]
fn a_link_table_means_the_same_however_it_is_spelled() {
    let sandbox = with_log();
    let wanted = json!([
        {"user": "ann", "device": "tab", "start": "2026-01-01T00:00:00+08:00", "end": null},
        {"user": "bo", "device": "tab", "start": "2026-01-11T00:00:00+08:00", "end": "2026-01-12T00:00:00+08:00"},
    ]);
    let tables = [
        "user,device,start,end\nann,tab,20260101,99991231\nbo,tab,20260111,20260111\n",
        "End Date;Start Date;cookie;uid\r\n;2026-01-01;tab;ann\r\n2026-01-11;2026-01-11;tab;bo\r\n",
        "user_id,device_id,from,to\nann,tab,2026/1/1,9999/12/31\nbo,tab,2026/1/11,2026/1/11\n",
        "user,device,start,end\nann,tab,1 Jan 2026,9999-12-31 23:59:59\nbo,tab,2026-01-11,2026-01-11 00:00:00\n",
        r#"{"user": "ann", "device": "tab", "start": 20260101}
           {"user": "bo", "device": "tab", "start": "2026-01-10T16:00Z", "end": "2026-01-11T16:00Z"}"#,
    ];
    for table in tables {
        sandbox.write("map", table);
        assert_eq!(sandbox.json(&format!("{BUILD} --id-map map"))["links_imported"], 2);
        assert_eq!(links(&sandbox, ""), wanted, "{table}");
        let bo = sandbox.json("user idx bo");
        assert_eq!((&bo["devices"], bo["events"].as_array().unwrap().len()), (&json!(["tab"]), 1));
    }
    for flags in ["", "--dates"] {
        sandbox.write("map", &sandbox.ok(&format!("ids idx --format csv {flags}")));
        sandbox.ok(&format!("{BUILD} --id-map map"));
        assert_eq!(links(&sandbox, ""), wanted, "{flags}");
    }
    assert_eq!(links(&sandbox, "--user bo --at 2026-01-11"), json!([wanted[1]]));
    assert_eq!(links(&sandbox, "--device tab --at 2026-01-12"), json!([wanted[0]]));
    assert_eq!(links(&sandbox, "--device nobody"), json!([]));
}

#[test]
fn a_links_times_are_in_the_inputs_zone_and_its_days_in_the_indexs() {
    let sandbox = with_log();
    for (start, wanted) in [
        ("2026-01-05 10:00", "2026-01-05T18:00:00+08:00"),
        ("5 Jan 2026 00:30", "2026-01-05T08:30:00+08:00"),
        ("2026-01-05T00:00+01:00", "2026-01-05T07:00:00+08:00"),
        ("2026-01-05 00:00:00", "2026-01-05T00:00:00+08:00"),
        ("1/15/2026 12:00:00 AM", "2026-01-15T00:00:00+08:00"),
        ("2026/1/5", "2026-01-05T00:00:00+08:00"),
    ] {
        sandbox.write("map.csv", &format!("user,device,start\nann,tab,{start}\nbo,tv,20260101\n"));
        sandbox.ok(&format!("{BUILD} --id-map map.csv --input-tz UTC"));
        assert_eq!(links(&sandbox, "--user ann")[0]["start"], wanted, "{start}");
    }
}

#[test]
fn a_midnight_with_any_zone_ends_a_link_at_that_instant() {
    let sandbox = with_log();
    for zone in ["Z", " UTC", " GMT", "+00:00", " Europe/London"] {
        sandbox.write("map.csv", &format!("user,device,end\nann,tab,2026-01-11 00:00:00{zone}\n"));
        sandbox.ok("build log.csv -o idx --overwrite --device cookie --id-map map.csv");
        assert_eq!(links(&sandbox, "--user ann")[0]["end"], "2026-01-11T00:00:00Z", "{zone}");
    }
}

#[test]
fn a_test_for_a_missing_user_gets_a_warning() {
    let sandbox = with_log();
    sandbox.write("map.csv", "user,device,start\nann,tv,2026-01-01\n");
    sandbox.ok(&format!("{BUILD} --id-map map.csv"));
    for test in ["uid is null", "user() is not null"] {
        sandbox.fails(&format!("count idx --strict --where '{test}'"), 1, "goes by its device");
    }
    sandbox.ok("count log.csv --user cookie --drop uid --strict --where 'user() is not null'");
}

#[test]
fn a_word_for_none_that_joins_devices_gets_a_warning() {
    let sandbox = with_log();
    sandbox.ok(BUILD);
    sandbox.write("map.csv", "user,device\nNULL,tab\nNULL,tv\n");
    assert!(sandbox.run("append idx --id-map map.csv").stderr.contains("joins several devices"));
    sandbox.write("map.csv", "user,device\nnan,tab\nbo,tv\n");
    sandbox.ok("append idx --id-map map.csv --strict");
}

#[test]
fn a_later_table_replaces_the_links_of_its_devices_and_makes_no_batch() {
    let sandbox = with_log();
    sandbox.write("map.csv", "user,device,start,end\nann,tab,20260101,\ncy,tv,20260101,\n");
    sandbox.ok(&format!("{BUILD} --id-map map.csv"));
    sandbox.write("map.csv", "user,device,start,end\nbo,tab,20260112,\n");
    assert_eq!(sandbox.json("append idx --id-map map.csv")["events_moved"], 3);
    let table = "user,device,start,end\nbo,tab,20260112,99991231\ncy,tv,20260101,99991231\n";
    assert_eq!(sandbox.ok("ids idx --dates --format csv"), table);
    assert_eq!(sandbox.json("inspect idx")["batches"].as_array().unwrap().len(), 1);
}

#[test]
fn a_bad_row_gets_its_file_and_line_and_the_index_stays() {
    let sandbox = with_log();
    sandbox.ok(BUILD);
    let before = sandbox.files("idx");
    for (row, words) in [
        ("bo,tab,20260111,20260110", r#"the link ends at "20260110", before it starts at"#),
        (",tab,20260111,", "the link has no user"),
        ("bo,,20260111,", "the link has no device"),
        ("bo,tab,,20260111", "the link has no start"),
        ("bo,tab,20260111,soon", r#""soon" is not a time"#),
        ("bo,tab,20260231,", r#""20260231" is not a date"#),
        ("bo,tab,46033,", r#""46033" is not a date"#),
    ] {
        sandbox.write("map.csv", &format!("user,device,start,end\nann,tab,20260101,\n{row}\n"));
        sandbox.fails("append idx --id-map map.csv", 1, &format!("map.csv line 3: {words}"));
    }
    sandbox.write("map.csv", "user,gadget,start,end\nann,tab,20260101,\n");
    sandbox.fails("append idx --id-map map.csv", 1, "is a usual name for the device");
    sandbox.fails("build log.csv -o other --id-map map.csv", 2, "--id-map needs --device");
    sandbox.write("more.csv", "uid,cookie,ts,event\nann,tab,2026-01-13,home\n,,2026-01-13,home\n");
    sandbox.fails("append idx more.csv", 1, "more.csv line 3: the row has neither a user nor");
    assert_eq!(sandbox.files("idx"), before);
}

#[test]
fn a_device_can_be_told_from_a_user_with_the_same_id() {
    let sandbox = Sandbox::new();
    sandbox.write("log.csv", "uid,cookie,ts,event\n7,,2026-01-05,pay\n,7,2026-01-06,home\n");
    sandbox.ok(BUILD);
    for (flag, event, anonymous) in [("", "pay", false), ("--anonymous", "home", true)] {
        for list in [
            format!("funnel idx {event} --list reached:1"),
            format!("sessions idx --entry {event} --list"),
            format!("audience idx did({event}) --list"),
        ] {
            let rows = &sandbox.json(&format!("{list} --with anonymous"))["rows"];
            assert_eq!([&rows[0]["user"], &rows[0]["anonymous"]], [&json!("7"), &json!(anonymous)]);
        }
        assert_eq!(sandbox.json(&format!("user idx 7 {flag}"))["events"][0]["event"], event);
    }
    sandbox.fails("audience idx true --list --with cookie", 2, "takes tag.NAME, a touch that is");
}

#[test]
fn a_tagged_device_is_nobody_once_a_sign_in_has_taken_its_events() {
    let sandbox = Sandbox::with_log("user,device,time\n,tablet,2026-01-05\n,phone,2026-01-05\n");
    sandbox.ok("build log.csv -o idx --device device");
    sandbox.ok("tags derive idx --theme own --date 2026-01-05 --tag n=count()");
    sandbox.write("next.csv", "user,device,time\nbo,tablet,2026-01-06\n");
    sandbox.ok("append idx next.csv");
    assert_eq!(sandbox.ok("audience idx anonymous --list --format csv"), "user\nphone\n");
    assert_eq!(sandbox.ok("audience idx 'not anonymous' --list --format csv"), "user\nbo\n");
}

#[test]
fn links_that_are_skipped_with_their_log_are_not_reported_as_imported() {
    let sandbox = Sandbox::with_log("user,device,time\n,tab,2026-01-05\n");
    sandbox.write("map.csv", "user,device\nann,tab\n");
    assert_eq!(
        sandbox.json("build log.csv -o idx --device device --id-map map.csv")["links_imported"],
        1
    );
    assert_eq!(sandbox.json("append idx log.csv --id-map map.csv")["links_imported"], 0);
}

#[test]
fn an_audience_is_grouped_by_who_is_anonymous() {
    let log = "user,device,time\nann,phone,2026-01-05\n,tab,2026-01-05\n,pc,2026-01-05\n";
    let answer =
        Sandbox::with_log(log).json("audience log.csv true --device device --by anonymous");
    let groups =
        [("true", 2), ("false", 1)].map(|(key, users)| json!({"key": [key], "users": users}));
    assert_eq!(answer["groups"], json!(groups));
}

#[test]
fn a_table_says_when_it_takes_a_user_and_a_device_for_one_id() {
    let sandbox = Sandbox::with_log(
        "user_id,sid,ts,event\n2,7,2026-01-05,pay\n,2,2026-01-06,home\n3,8,2026-01-05,home\n,9,2026-01-05,pay\n",
    );
    sandbox.ok("build log.csv -o idx --device sid --shards 3");
    for (query, is_shared) in [
        ("count idx --measure distinct(user_id)", true),
        ("count idx --where 'user_id = 2'", true),
        ("count idx --by user_id", true),
        ("trend idx --measure 'count(user_id = 2)'", true),
        ("funnel idx 'user() = 2' pay", true),
        ("funnel idx true pay --by user_id", true),
        ("funnel idx true pay --by user_id --by-step 2", false),
        ("count idx --by event", false),
        ("count idx --where 'user_id = 3'", false),
        ("count idx --where 'user_id = 2 and pay'", false),
        ("count idx --measure 'distinct(user_id, pay)'", false),
        ("count idx --by user_id --before 2026-01-06", false),
        ("count idx --by user_id --audience 'not anonymous'", false),
    ] {
        let table = sandbox.ok(&format!("{query} --strict"));
        assert_eq!(table.contains("taken as one value: 1 id."), is_shared, "{query}: {table}");
    }
}
