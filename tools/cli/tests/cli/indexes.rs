use std::fs;

use serde_json::json;

use crate::sandbox::{LOG, Sandbox, step_counts};

#[test]
fn a_bad_row_leaves_no_index_unless_it_is_skipped() {
    let sandbox = Sandbox::new();
    sandbox.write("log.csv", &format!("{LOG}dee,yesterday,home,,\n"));
    sandbox.fails("build log.csv -o idx", 1, "log.csv line 9");
    sandbox.fails("build log.csv -o idx --bad-rows skip --strict", 1, "--strict");
    assert_eq!(sandbox.files(""), ["log.csv"]);

    let report = sandbox.json("build log.csv -o idx --bad-rows skip");
    assert_eq!(
        [&report["rows_read"], &report["rows_indexed"], &report["rows_rejected"]],
        [8, 7, 1]
    );
}

#[test]
fn an_index_is_replaced_only_on_request() {
    let sandbox = Sandbox::with_index();
    sandbox.write("other.csv", "user,time\ndee,2026-02-01\n");
    assert!(sandbox.run("build other.csv -o idx").stderr.contains("overwrite"));
    assert_eq!(sandbox.json("inspect idx")["events"], 7);
    sandbox.ok("build other.csv -o idx --overwrite");
    assert_eq!(sandbox.json("inspect idx")["events"], 1);
}

#[test]
fn an_append_reuses_the_builds_flags_and_can_be_repeated() {
    let sandbox = Sandbox::new();
    sandbox.write("1.txt", "ann|2026-01-01 23:50|home\n");
    sandbox.write("2.txt", "ann|2026-01-02 00:10|pay\n");
    sandbox.write("2-fixed.txt", "ann|2026-01-02 03:00|pay\n");
    sandbox.ok("build 1.txt -o idx --columns a,b,c --user a --time b --event c --tz +08:00");
    let funnel = || step_counts(&sandbox.json("funnel idx home pay --window 1h"));

    sandbox.ok("append idx 2.txt --batch two");
    assert_eq!(funnel(), [1, 1]);
    let repeated = sandbox.run("append idx 2.txt");
    assert!(repeated.code == Some(0) && repeated.stderr.contains("--allow-duplicates"));
    assert_eq!(sandbox.json("append idx 2-fixed.txt --batch two")["events"], 2);
    assert_eq!(funnel(), [1, 0]);
}

#[test]
fn deletion_counts_first_and_compaction_keeps_the_rest() {
    let sandbox = Sandbox::with_index();
    let events = || sandbox.json("count idx")["events"].clone();
    sandbox.fails("delete idx", 2, "required");
    sandbox.fails("delete idx --user ann --before 2026-01-06", 2, "cannot be used with");
    sandbox.fails("delete idx --user ann nobody --strict", 1, "nobody");
    assert_eq!(sandbox.json("delete idx --before 2026-01-06 --dry-run")["events_deleted"], 5);
    assert_eq!(events(), 7);

    sandbox.write("ids.txt", "\u{feff}ann\r\n\r\n");
    assert_eq!(sandbox.json("delete idx --users-from ids.txt --user cy")["events_deleted"], 4);
    sandbox.ok("compact idx --shards 2");
    assert_eq!(events(), 3);
    assert_eq!(sandbox.json("verify idx")["events"], 3);
}

#[test]
fn inspect_goes_down_to_a_keys_users_and_times() {
    let sandbox = Sandbox::with_index();
    let overview = sandbox.json("inspect idx");
    assert_eq!([&overview["events"], &overview["users"]], [7, 3]);
    assert_eq!(overview["first"], "2026-01-05T09:00:00Z");
    let keys = sandbox.ok("inspect idx --keys event --top 1 --format csv");
    assert_eq!(keys, "value,events,users\nhome,3,3\n");
    assert_eq!(
        sandbox.json("inspect idx --key 'price = 0.2'")["users"],
        json!([{"user": "bob", "times": ["2026-01-05T23:02:00Z", "2026-01-06T23:02:00Z"]}])
    );
    assert!(sandbox.ok("inspect idx --layout").contains("trailer"));
}

#[test]
fn a_segment_answers_alone_and_its_damage_is_found() {
    let sandbox = Sandbox::with_index();
    let name = sandbox.json("inspect idx")["segments"][0]["file"].as_str().unwrap().to_owned();
    assert_eq!(step_counts(&sandbox.json(&format!("funnel idx/{name} home pay"))), [3, 2]);

    let path = sandbox.path("idx").join(&name);
    let mut bytes = fs::read(&path).unwrap();
    bytes[20] ^= 1;
    fs::write(path, bytes).unwrap();
    sandbox.fails("verify idx", 1, &name);
}

#[test]
fn a_generated_log_is_the_same_in_every_format() {
    let sandbox = Sandbox::new();
    let counts = ["csv", "jsonl", "parquet"].map(|format| {
        sandbox.ok(&format!("generate --users 20 -o shop.{format}"));
        sandbox.ok(&format!("count shop.{format} --by event --sum price --format csv"))
    });
    assert!(counts[0].contains("\nhome,"));
    assert_eq!([&counts[1], &counts[2]], [&counts[0]; 2]);
    sandbox.fails("generate --users 20 -o shop.txt", 2, "--format");
}

#[test]
fn an_export_gives_back_the_log_in_every_format() {
    let sandbox = Sandbox::with_index();
    assert_eq!(sandbox.ok("export idx"), LOG);
    for file in ["out.csv", "out.jsonl", "out.parquet"] {
        sandbox.ok(&format!("export idx -o {file}"));
        assert_eq!(sandbox.ok(&format!("export {file} --properties os,price")), LOG, "{file}");
    }
    assert_eq!(
        sandbox.ok(
            "export idx --where pay --before 2026-01-06 --properties os --sessions --entry event"
        ),
        "user_id,ts,event,os,session,session_start,entry_event\n\
         ann,2026-01-05T09:05:00Z,pay,ios,1,2026-01-05T09:00:00Z,home\n"
    );
    sandbox.fails("export idx --where 'prise > 1' -o failed.csv", 2, "price");
    assert!(!sandbox.path("failed.csv").exists());
    sandbox.fails("export log.csv --where pay -o ./log.csv", 2, "is the input");
}

#[test]
fn a_users_timeline_is_cut_into_sessions() {
    let sandbox = Sandbox::with_index();
    assert_eq!(
        sandbox.ok("user idx bob --tz +08:00 --format csv"),
        "session,time,event,os,price\n\
         1,2026-01-06T07:00:00+08:00,home,android,\n\
         1,2026-01-06T07:02:00+08:00,item,android,0.2\n\
         2,2026-01-07T07:02:00+08:00,pay,android,0.2\n"
    );
    assert!(sandbox.ok("user idx bob --gap 2d").starts_with("bob: 3 events in 1 session"));
    sandbox.fails("user idx nobody", 1, "no user \"nobody\"");
}

#[test]
fn a_write_to_a_file_or_with_a_few_bytes_of_memory_is_refused() {
    let sandbox = Sandbox::with_index();
    sandbox.fails("append idx/1-0-0.seg log.csv", 1, "only an index's directory");
    sandbox.fails("compact idx --memory 512", 2, "give a unit");
    sandbox.ok("compact idx --memory 1MB");
}

#[test]
fn a_query_on_a_directory_of_logs_says_to_index_them() {
    Sandbox::new().fails("count .", 1, "if they are logs, index them with `stepdex build`");
}

#[test]
fn a_range_to_delete_may_be_in_a_zone_west_of_utc() {
    let deleted = Sandbox::with_index().json("delete idx --before 2026-01-05T05:00 --tz -05:00");
    assert_eq!(deleted["events_deleted"], 3);
}

#[test]
fn inspect_reads_a_log_as_it_reads_the_index_of_it() {
    let sandbox = Sandbox::with_index();
    for view in ["--format csv", "--keys os", "--key pay --tz +08:00"] {
        let [of_log, of_index] =
            ["log.csv", "idx"].map(|source| sandbox.ok(&format!("inspect {source} {view}")));
        assert_eq!(of_log, of_index);
    }
    assert!(sandbox.run("inspect idx --key pya").stderr.contains(r#""pya""#));
    assert!(sandbox.ok("inspect idx --key pay --tz +08:00").contains("T17:05:00+08:00"));
    assert!(
        sandbox.ok("inspect log.csv --user os --drop price --bad-rows skip").contains("2 users")
    );
}

#[test]
fn inspect_clips_long_values_in_tables_only() {
    let (sandbox, long) = (Sandbox::new(), "x".repeat(5000));
    sandbox.write("log.csv", &format!("user,time,note\nann,2026-01-01,{long}\nbo,2026-01-01,y\n"));
    for (view, shown) in
        [("", format!(" {}…, y\n", &long[..39])), ("--keys note", format!("\n{}… ", &long[..119]))]
    {
        let line = format!("inspect log.csv {view}");
        assert!(sandbox.ok(&line).contains(&shown), "{line}");
        for format in ["csv", "json"] {
            assert!(sandbox.ok(&format!("{line} --format {format}")).contains(&long));
        }
    }
}
