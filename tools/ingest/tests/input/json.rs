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
fn json_that_is_not_in_lines_is_named_as_such() {
    assert_fails("a.json", r#"[{"user":1,"time":1}]"#, json!({}), &["a JSON array"]);
    assert_fails("a", "{\n  \"user\": 1\n}\n", json!({}), &["spread over lines"]);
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
