use serde_json::{Value, json};

use crate::{assert_error, assert_fails, input, read, read_all};

/// The properties of one event that has `members` besides a user and a time.
#[track_caller]
fn properties(members: &str) -> String {
    let log = read("a.jsonl", format!(r#"{{"user":"u","time":1,{members}}}"#), json!({}));
    log.events[0].replace("1970-01-01T00:00:01Z User=u", "").trim_start().to_owned()
}

fn explode() -> Value {
    json!({"explode": "events", "time": "events.ts", "event": "events.type"})
}

#[test]
fn values_keep_their_text() {
    assert_eq!(
        properties(r#""a":1.10,"b":92103807459595387724,"c":true,"d":null,"e":"","f":"\u00e9\"""#),
        "a=1.10 b=92103807459595387724 c=true f=é\""
    );
}

#[test]
fn objects_become_dotted_columns_and_arrays_stay_json() {
    assert_eq!(
        properties(r#""geo":{"at":{"city":"Oslo"},"none":{}},"tags":[ 1, "a b", {"k": "\" ]"} ]"#),
        r#"geo.at.city=Oslo tags=[1,"a b",{"k":"\" ]"}]"#
    );
}

#[test]
fn lists_of_keys_and_values_become_columns() {
    let ga4 = r#""p":[{"key":"page","value":{"string_value":"Home","int_value":null}},
        {"key":"n","value":{"int_value":"7","set_timestamp_micros":5}},{"key":"plain","value":2}]"#;
    assert_eq!(
        properties(&ga4.replace('\n', "")),
        "p.n=7 p.n.set_timestamp_micros=5 p.page=Home p.plain=2"
    );
    let other = r#"[{"key":"a","value":1,"unit":"kg"}]"#;
    assert_eq!(properties(&format!(r#""p":{other}"#)), format!("p={other}"));
}

#[test]
fn a_column_may_first_appear_in_any_row() {
    let filler = format!("{{\"user\":1,\"time\":1,\"x\":\"{}\"}}\n", "x".repeat(1000)).repeat(1100);
    let last = r#"{"user":2,"time":2,"event":"pay","late":"yes"}"#;
    let log = read("a.jsonl", filler + last, json!({}));
    assert_eq!(log.events[1100], "1970-01-01T00:00:02Z User=2 Event=pay late=yes");
}

#[test]
fn explode_makes_a_row_of_each_element() {
    let line =
        r#"{"events":[{"ts":1,"type":"a","ids":[1]},{"ts":2,"type":"b"}],"user":7,"os":"ios"}"#;
    assert_eq!(
        read("a.jsonl", line, explode()).events,
        [
            "1970-01-01T00:00:01Z User=7 Event=a events.ids=[1] os=ios",
            "1970-01-01T00:00:02Z User=7 Event=b os=ios"
        ]
    );
    assert_fails("a.jsonl", line, json!({}), &["\"events\"", "--explode"]);
}

#[test]
fn explode_keeps_a_row_whose_array_is_empty() {
    let lines =
        "{\"user\":1,\"time\":1,\"items\":[]}\n{\"user\":2,\"time\":2,\"items\":[\"a\",\"b\"]}";
    assert_eq!(
        read("a.jsonl", lines, json!({"explode": "items"})).events,
        [
            "1970-01-01T00:00:01Z User=1",
            "1970-01-01T00:00:02Z User=2 items=a",
            "1970-01-01T00:00:02Z User=2 items=b"
        ]
    );
}

#[test]
fn a_bad_element_does_not_take_its_siblings_along() {
    let mut flags = explode();
    flags["bad_rows"] = json!("skip");
    let log = read("a.jsonl", r#"{"user":7,"events":[{"type":"a"},{"ts":2,"type":"b"}]}"#, flags);
    assert_eq!(log.events, ["1970-01-01T00:00:02Z User=7 Event=b"]);
    assert_eq!(log.report.rows_rejected, 1);
}

#[test]
fn a_broken_line_is_a_bad_row_with_its_cause() {
    let cases = [
        (r#"{"user":1,"time":"#, "not valid JSON"),
        (r#"{"user":1,"time":1} x"#, "at column 21"),
        ("17", "not a JSON object"),
        (r#"{"user":1,"time":1,"a":"\ud800"}"#, "not valid JSON"),
        (r#"{"user":1,"time":1,"a.b":1,"a":{"b":2}}"#, "two values for \"a.b\""),
    ];
    for (line, cause) in cases {
        let lines = format!("{{\"user\":1,\"time\":1}}\n\n{line}\n");
        assert_fails("a.jsonl", &lines, json!({}), &["a.jsonl line 3", cause]);
        assert_eq!(read("a.jsonl", lines, json!({"bad_rows": "skip"})).events.len(), 1);
        assert_fails("a.jsonl", line, json!({}), &["a.jsonl line 1", cause]);
    }
}

#[test]
fn pythons_special_floats_are_named() {
    for (value, word) in [("NaN", "no NaN"), ("[Infinity]", "no Infinity"), ("-Infinity", "no Inf")]
    {
        let line = format!(r#"{{"user":"é","time":1,"price":{value}}}"#);
        assert_fails("a.jsonl", line, json!({}), &["line 1", word]);
    }
}

#[test]
fn a_row_without_the_user_names_the_key_that_it_lacks() {
    let inputs = [r#"{"uid":1,"time":1}"#, r#"{"user":1,"time":1}"#];
    let inputs = inputs.map(|line| input("a.jsonl", line)).into();
    assert_error(read_all(inputs, json!({})), &["no user in \"uid\""]);
}

#[test]
fn rows_may_be_in_arrays_or_spread_over_lines() {
    let rows = [json!({"user": "a\nb", "time": 1, "p": [1, "]"]}), json!({"user": "c", "time": 2})];
    let [first, second] = &rows;
    let expected = read("a.jsonl", format!("{first}\n{second}\n"), json!({})).events;
    for text in [
        json!(rows).to_string(),
        format!("\u{feff}{:#}\r\n", json!(rows)),
        format!("[ {first} ]\n[]\n[{second}]"),
        format!("{first:#}\n{second:#}\n"),
    ] {
        assert_eq!(read("-", &text, json!({})).events, expected, "{text}");
    }
    for (text, fault) in [
        (format!("[{first},{second}"), "cut off"),
        (format!("[{first}\n{second}]"), "line 2 column 1"),
        (format!("[{first}] x"), "not valid"),
        (format!("[{first},5]"), "a.json element 2: the row is not a JSON object"),
    ] {
        assert_fails("a.json", text, json!({}), &[fault]);
    }
}

#[test]
fn an_array_is_limited_only_in_the_size_of_each_element() {
    let row = |len| format!(r#"{{"user":1,"time":1,"p":"{}"}}"#, "x".repeat(len));
    let flags = json!({"drop": ["p"]});
    let long = format!("[{}]", vec![row(1 << 20); 17].join(","));
    assert_eq!(read("a.json", long, flags.clone()).events.len(), 17);
    assert_fails("a.json", format!("[{}]", row(17 << 20)), flags, &["limit of 16 MiB"]);
}

#[test]
fn json_in_a_cell_is_read_as_if_it_were_nested() {
    let nested = r#"{"time":1,"p":{"id":"u","a":{"b":1.10},"items":[{"n":1},{"n":2}]}}"#;
    let cell = r#"{"id":"u","a":{"b":1.10},"items":[{"n":1},{"n":2}]}"#;
    let csv = format!("time,p\n1,\"{}\"\n", cell.replace('"', "\"\""));
    let mixed = format!("{nested}\n{}\n", json!({"time": 1, "p": cell}));
    for mut flags in [
        json!({}),
        json!({"keep": ["p.a"]}),
        json!({"drop": ["p"]}),
        json!({"rename": ["p=q"]}),
        json!({"explode": "p.items"}),
    ] {
        flags["user"] = "p.id".into();
        let expected = read("a.jsonl", nested, flags.clone()).events;
        flags["json"] = json!(["p"]);
        let log = read("a.csv", &csv, flags.clone());
        assert_eq!((&log.events, log.report.warnings), (&expected, vec![]), "{flags}");
        assert_eq!(read("a.jsonl", &mixed, flags).events, [&expected[..]; 2].concat());
    }
    let flags = json!({"json": ["p"]});
    assert_fails(
        "a.csv",
        "user,time,p\nu,1,\nu,1,{'a': 1}\n",
        flags.clone(),
        &["line 3", "is not JSON"],
    );
    read("a.csv", "user,time\nu,1\n", flags).assert_warns("--json \"p\" matches nothing");
}

#[test]
fn half_of_a_character_is_named_as_such() {
    for half in [r"\ud83d", r"\ud83d!", r"\ude00"] {
        let text = format!(r#"{{"user": "ann", "time": 1, "event": "a{half}"}}"#);
        assert_fails("a.jsonl", text, json!({}), &["half of a character"]);
    }
}
