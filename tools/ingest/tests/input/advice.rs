//! Input that cannot be read as it seems to be meant gets its cause named, and advice that works.

use serde_json::json;

use crate::{assert_fails, input, read, read_all};

#[test]
fn a_date_beside_a_finer_time_is_pointed_out() {
    for finer in ["2026-03-01 18:00", "01/03/2026 6:00 PM", "1772388000", "1772388000000"] {
        let text = format!("user,date,visit time\nu,2026-03-01,{finer}\n");
        for tz in ["UTC", "Asia/Shanghai"] {
            read("a.csv", &text, json!({"tz": tz})).assert_warns("pass --time 'visit time'");
        }
        assert_eq!(read("a.csv", &text, json!({"time": "date"})).report.warnings, [""; 0]);
    }
    for (name, clock) in [("at", "18:00:00"), ("at", "6:00 PM"), ("hour", "18")] {
        let text = format!("user,date,{name}\nu,20260301,{clock}\n");
        read("a.csv", text, json!({})).assert_warns("join the date and the time of day");
    }
    let unrelated = "user,date,joined,ships,n\nu,2026-03-01,2025-01-01 09:00,2026-03-02,18\n";
    assert_eq!(read("a.csv", unrelated, json!({})).report.warnings, [""; 0]);
}

#[test]
fn a_time_of_day_is_never_read_as_an_epoch() {
    for clock in ["18:00:00", "180000", "1800", "090000", "64800", "0.75", "180000123"] {
        let text = format!("user,date,time\nu,2026-03-01,{clock}\n");
        assert_fails("a.csv", text, json!({}), &["of day", "join the date"]);
    }
    let text = "user,visit_date,visit_time\nu,20260301,1800\n";
    assert_fails("a.csv", text, json!({"time": "visit_time"}), &["--time-format s"]);
    let log = read("a.csv", text, json!({"time": "visit_time", "time_format": "s"}));
    assert!(log.events[0].starts_with("1970-01-01T00:30:00Z"));
}

#[test]
fn a_time_may_end_with_the_name_of_any_zone() {
    for time in [
        "2026-01-11 09:00:00 America/New_York",
        "2026-01-11 9:00 AM America/New_York",
        "2026-01-11 09:00:00 -0500 America/New_York",
        "2026-01-11 11:00 America/Argentina/Buenos_Aires",
    ] {
        let log = read("a.csv", format!("user,time\nu,{time}\n"), json!({}));
        assert_eq!(log.events, ["2026-01-11T14:00:00Z User=u"], "{time}");
    }
}

#[test]
fn zones_are_known_without_the_systems_database() {
    assert!(jiff::tz::TimeZoneDatabase::bundled().get("Asia/Shanghai").is_ok());
}

#[test]
fn the_limits_of_times_are_stated_as_they_are() {
    let log = |time| format!("user,time\nu,{time}\n");
    for (limit, beyond) in
        [("1677-09-21T00:12:44Z", "1677-09-21T00:12:43Z"), ("2262-04-11T23:47:16Z", "2262-04-12")]
    {
        assert_eq!(read("a.csv", log(limit), json!({})).events, [format!("{limit} User=u")]);
        assert_fails("a.csv", log(beyond), json!({}), &[limit]);
    }
}

#[test]
fn anonymous_rows_are_to_be_kept_rather_than_skipped() {
    let lines = r#"{"anonymousId": "a1", "userId": null, "timestamp": 1}
{"anonymousId": "a1", "userId": "ann", "timestamp": 2}"#;
    let error = read_all(vec![input("a.jsonl", lines)], json!({})).unwrap_err().to_string();
    assert!(error.ends_with("to keep anonymous events, pass --device anonymousId"), "{error}");
    read("a.jsonl", lines, json!({"bad_rows": "skip"})).assert_warns("--device anonymousId");
    assert_eq!(read("a.jsonl", lines, json!({"device": "anonymousId"})).events.len(), 2);
    assert_fails("a.csv", "user,time,context.device_id\n,1,d\n", json!({}), &["--device context."]);
    assert_fails("a.csv", "user,time,session_id\n,1,s\n", json!({}), &["--device session_id"]);
    assert_fails("a.csv", "user,time,session_id,cookie\n,1,s,c\n", json!({}), &["--device cookie"]);
    assert_fails("a.csv", "user,time,device_id\n,1,\n", json!({}), &["--bad-rows skip"]);
}

#[test]
fn a_column_that_may_name_the_events_is_pointed_out() {
    let text = "distinct_id,time,Name\nu,1,play\n";
    read("a.csv", text, json!({})).assert_warns("pass --event Name");
    for flags in [json!({"event": "Name"}), json!({"event_name": "x"}), json!({"user": "name"})] {
        assert_eq!(read("a.csv", text, flags).report.warnings, [""; 0]);
    }
    assert_eq!(
        read("a.csv", "user,time,name,event\nu,1,a,b\n", json!({})).report.warnings,
        [""; 0]
    );
}

#[test]
fn event_names_that_look_alike_are_pointed_out() {
    let log = |[a, b]: [&str; 2]| {
        read("a.csv", format!("user,time,event\nu,1,{a}\nu,2,{b}\n"), json!({}))
    };
    let alike = ["Pay", "pay.", "ｐａｙ", "pay\0", "\u{200b}pay"].map(|other| ["pay", other]);
    for names in alike.into_iter().chain([["café", "cafe\u{301}"]]) {
        log(names).assert_warns("are nearly the same");
    }
    for names in [["pay", "pay"], ["pay", "pays"], ["/a", "/A"]] {
        assert_eq!(log(names).report.warnings, [""; 0]);
    }
}

#[test]
fn a_repeated_name_can_be_renamed_or_dropped() {
    let text = "user,time,note,note\nu,1,a,b\n";
    assert_fails("a.csv", text, json!({}), &["--rename 'note#2=note_2'", "--drop 'note#2'"]);
    for (flags, fields) in [
        (json!({"rename": ["note#2=note_2"]}), " note=a note_2=b"),
        (json!({"drop": ["note#2"]}), " note=a"),
        (json!({"drop": ["note"]}), ""),
    ] {
        let log = read("a.csv", text, flags);
        assert_eq!(log.events, [format!("1970-01-01T00:00:01Z User=u{fields}")]);
        assert_eq!(log.report.warnings, [""; 0]);
    }
    assert_fails("a.csv", "user,time,n,n,n\nu,1,a,b,c\n", json!({"drop": ["n#2"]}), &["'n#3'"]);
}

#[test]
fn a_file_without_a_header_is_named_as_such() {
    for row in ["ann,2026-01-11 09:00,home", "7\t1768122000\t7", "ann;11 Jan 2026;page"] {
        assert_fails("a", format!("{row}\n{row}\n"), json!({}), &["no header", "--columns"]);
    }
}

#[test]
fn hadoops_codecs_and_markup_are_named_as_such() {
    let files: [(&str, &[u8], &str); 8] = [
        ("000000_0.deflate", b"\x78\x9c\x4b\xcc\xcb\x03\x00", "hadoop fs -text"),
        ("000000_0.deflate", b"\x78\x01\x4b\xcc\xcb\x03\x00", ".deflate files"),
        ("-", b"\x78\x9c\x4b\xcc\xcb\x03\x00", ".deflate files"),
        ("part-0.csv.snappy", b"\0\0\0\x03\0\0\0\x05\x03\x08ann", "Hadoop's Snappy"),
        ("a.sz", b"\xff\x06\0\0sNaPpY", "Snappy"),
        ("a.xes", b"\xef\xbb\xbf<?xml version=\"1.0\"?>\n<log>\n", "XML"),
        ("a.xml", b"<events>\n<event user=\"ann\" time=\"1\"/>\n", "XML"),
        ("a.csv", b"<!DOCTYPE html>\n<title>Sign in</title>\n", "HTML"),
    ];
    for (name, bytes, cause) in files {
        assert_fails(name, bytes, json!({}), &[cause]);
    }
    let flags = json!({"user": "<U>", "time": "<T>"});
    assert_eq!(read("unpacked.snappy", "<U>,<T>\nann,1\n", flags).events.len(), 1);
}

#[test]
fn an_empty_file_says_so() {
    for (name, text) in [("a.csv", ""), ("a.parquet", ""), ("a.jsonl", "\u{feff}\r\n")] {
        let warning = format!("{name}: the file is empty");
        read(name, text, json!({})).assert_warns(&warning);
        let inputs = vec![input("b.csv", "user,time\nann,1\n"), input(name, text)];
        assert_eq!(read_all(inputs, json!({})).unwrap().report.warnings, [warning]);
    }
}
