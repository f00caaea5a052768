use serde_json::{Value, json};

use crate::{assert_fails, input, read, read_all};

fn log_of(times: &[&str]) -> String {
    times.iter().fold("user,time\n".to_owned(), |log, time| format!("{log}u,\"{time}\"\n"))
}

#[track_caller]
fn times(texts: &[&str], flags: Value) -> Vec<String> {
    let events = read("a.csv", log_of(texts), flags).events;
    events.iter().map(|event| event.replace(" User=u", "")).collect()
}

#[test]
fn every_usual_spelling_is_the_same_instant() {
    let spellings = [
        "2019-08-21T13:05:00Z",
        "2019-08-21 13:05:00",
        " 2019-08-21 13:05 ",
        "2019-08-21 13:05:00 UTC",
        "2019-08-21 13:05:00.000+00",
        "2019-08-21T21:05:00+08:00",
        "2019-08-21 08:05:00 -0500",
        "2019-08-21 21:05:00 +0800 CST",
        "2019-08-21 21:05:00 Asia/Shanghai",
        "2019-08-21T21:05:00[Asia/Shanghai]",
        "2019/8/21 13:05",
        "2019.08.21 13:05:00,000",
        "2019年8月21日 13:05",
        "20190821T130500Z",
        "20190821 13:05:00",
        "201908211305",
        "20190821130500",
        "21/08/2019 13:05",
        "8/21/2019 1:05 PM",
        "21/Aug/2019:15:05:00 +0200",
        "Wed, 21 Aug 2019 13:05:00 GMT",
        "Wed Aug 21 2019 15:05:00 GMT+0200 (Central European Summer Time)",
        "August 21, 2019, 1:05\u{202f}pm",
        "1566392700",
        "1566392700.000",
        "1.5663927e9",
        "1566392700000",
        "1566392700000000",
        "1566392700000000000",
    ];
    for text in spellings {
        assert_eq!(times(&[text], json!({})), ["2019-08-21T13:05:00Z"], "{text}");
    }
    for text in ["2019-08-21", "20190821", "2019/08/21", "21-Aug-19", "8/21/2019 12:00 AM"] {
        assert_eq!(times(&[text], json!({})), ["2019-08-21T00:00:00Z"], "{text}");
    }
}

#[test]
fn fractions_are_exact() {
    for text in ["1566392700.123456789", "1566392700123.456789", "2019/08/21 13:05:00.1234567891"] {
        assert_eq!(times(&[text], json!({})), ["2019-08-21T13:05:00.123456789Z"], "{text}");
    }
    assert_eq!(times(&["-1.5"], json!({})), ["1969-12-31T23:59:58.5Z"]);
}

#[test]
fn what_is_not_a_time_is_a_bad_row() {
    let texts = [
        "2019-02-31",
        "2019-08",
        "2019-08-21 25:00",
        "2019-08-21 13:0",
        "2019-08-21 13:05 CST",
        "13:05",
        "45/45/2019",
        "2019",
    ];
    for text in texts {
        let log = log_of(&["2019-08-21", "2019-08-22", text]);
        assert_fails("a.csv", log, json!({}), &["line 4", "is not a time"]);
    }
    assert_fails("a.csv", log_of(&["9999-12-31"]), json!({}), &["outside the limits"]);
    assert_fails("a.csv", log_of(&["1.56639E+12"]), json!({}), &["rounded by a spreadsheet"]);
}

#[test]
fn the_unit_is_settled_once_for_each_input() {
    let log = read("a.csv", log_of(&["1566392", "1566392700000", "1566392701000"]), json!({}));
    assert_eq!(log.events[0], "1970-01-01T00:26:06.392Z User=u");
    assert_eq!(log.report.time_forms, ["epoch milliseconds"]);
    log.assert_warns(
        "1 row is years from the rest, such as 1970-01-01T00:26:06.392Z at a.csv line 2",
    );

    let too_fine = log_of(&["1566392700", "1566392701", "1566392700000"]);
    assert_fails("a.csv", too_fine, json!({}), &["line 4", "when read as epoch seconds"]);

    let inputs =
        vec![input("a.csv", log_of(&["1566392700"])), input("b.csv", log_of(&["1566392700000"]))];
    let log = read_all(inputs, json!({})).unwrap();
    assert_eq!(log.events[0], log.events[1]);
    assert_eq!(log.report.time_forms, ["epoch seconds", "epoch milliseconds"]);
}

#[test]
fn a_time_without_a_zone_is_in_tz() {
    let texts = [
        "2026-03-08 01:30",
        "2026-03-08 02:30",
        "2026-11-01 01:30",
        "2026-11-01T01:30Z",
        "1793496600",
    ];
    assert_eq!(
        times(&texts, json!({"tz": "America/New_York"})),
        [
            "2026-03-08T06:30:00Z",
            "2026-03-08T07:30:00Z",
            "2026-11-01T05:30:00Z",
            "2026-11-01T01:30:00Z",
            "2026-11-01T01:30:00Z"
        ]
    );
    assert_eq!(times(&["20260102"], json!({"tz": "+08:00"})), ["2026-01-01T16:00:00Z"]);
    assert_eq!(times(&["2026-01-02"], json!({"tz": "UTC"})), ["2026-01-02T00:00:00Z"]);
}

#[test]
fn day_and_month_are_never_guessed() {
    for flags in [json!({}), json!({"bad_rows": "skip"})] {
        let log = log_of(&["01/01/2026", "01/02/2026"]);
        assert_fails("a.csv", log, flags, &["line 3", "either way round", "--time-format"]);
    }
    assert_fails("a.csv", log_of(&["21/08/19"]), json!({}), &["--time-format"]);
    assert_fails("a.csv", log_of(&["2019082113"]), json!({}), &["--time-format %Y%m%d%H"]);
    assert_eq!(times(&["01/02/2026", "13/02/2026"], json!({}))[0], "2026-02-01T00:00:00Z");
    assert_eq!(times(&["01/02/2026", "01/13/2026"], json!({}))[0], "2026-01-02T00:00:00Z");
    let mixed = log_of(&["13/02/2026", "14/02/2026", "02/15/2026"]);
    assert_fails("a.csv", mixed, json!({}), &["line 4", "is not a time"]);
}

#[test]
fn time_format_settles_what_the_values_cannot() {
    let cases = [
        ("dmy", "01/02/26 3:00", "2026-02-01T03:00:00Z"),
        ("mdy", "01/02/2026", "2026-01-02T00:00:00Z"),
        ("%y/%m/%d %H:%M", "26/02/01 03:00", "2026-02-01T03:00:00Z"),
        ("%d.%m.%Y %H:%M %z", "01.02.2026 03:00 +0100", "2026-02-01T02:00:00Z"),
        ("%Y%m%d%H", "2026020103", "2026-02-01T03:00:00Z"),
        ("%s", "20260201", "1970-08-23T11:50:01Z"),
        ("ms", "1500", "1970-01-01T00:00:01.5Z"),
        ("excel", "46054.3333333333", "2026-02-01T08:00:00Z"),
    ];
    for (format, text, time) in cases {
        assert_eq!(times(&[text], json!({"time_format": format})), [time], "{format}");
    }
    let log = log_of(&["2026-02-01"]);
    assert_fails("a.csv", &log, json!({"time_format": "%d/%m/%Y"}), &["line 2", "%d/%m/%Y"]);
    assert_fails("a.csv", &log, json!({"time_format": "yyyy-MM-dd"}), &["is not known"]);
}

#[test]
fn numbers_that_seem_to_count_something_else_are_pointed_out() {
    for (time, words) in [
        ("46054.25", "--time-format excel"),
        ("20464", "days since 1970"),
        ("639037188000000000", "in 1990; if they are .NET's ticks"),
        ("134125956000000000", "in 1974; if they are Windows file times"),
    ] {
        read("a.csv", log_of(&[time]), json!({})).assert_warns(words);
    }
}

#[test]
fn an_abbreviated_zone_is_named_as_the_cause() {
    for time in ["2026-03-01 10:00:00 PST", "Sun Mar 1 10:00:00 CEST 2026"] {
        let text = format!("user,time\nann,{time}\n");
        assert_fails("a.csv", text, json!({}), &["mean several zones", "--input-tz"]);
    }
}

#[test]
fn times_without_a_zone_are_pointed_out_among_those_of_a_local_clock() {
    let warnings = |other, flags| {
        read("a.csv", log_of(&["2026-03-01 10:00:00", other]), flags).report.warnings.concat()
    };
    for local in ["2026-03-01T11:00:00+08:00", "1 Mar 2026 11:00 -0500"] {
        assert!(warnings(local, json!({})).contains("--input-tz"), "{local}");
        assert_eq!(warnings(local, json!({"input_tz": "UTC"})), "");
        assert_eq!(warnings(local, json!({"tz": "Asia/Shanghai"})), "");
    }
    for utc in ["2026-03-01T11:00:00Z", "2026-03-01T11:00:00+00:00", "1772362800"] {
        assert_eq!(warnings(utc, json!({})), "", "{utc}");
    }
}
