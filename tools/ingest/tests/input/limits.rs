use std::io::{self, Read};

use serde_json::json;
use stepdex::limits::{MAX_COLUMNS, MAX_VALUE_BYTES};
use stepdex_ingest::Input;
use stepdex_ingest::limits::{MAX_COLUMN_NAME_BYTES, MAX_NESTING};

use crate::{assert_error, assert_fails, read, read_all};

fn object(members: &str) -> String {
    format!(r#"{{"user":1,"time":1,{members}}}"#)
}

#[test]
fn an_endless_line_is_refused() {
    let cases: [(&[u8], u8, &str); 3] = [
        (b"user,time\nann,", b'x', "line 2: the line is over the limit"),
        (b"user,time\nann,\"\n", b'x', "line 2: a quote is still open"),
        (b"user,", b'x', "line 1: the header does not end"),
    ];
    for (start, filler, message) in cases {
        let input = Input::stream("a.csv", move || Ok(start.chain(io::repeat(filler))));
        assert_error(read_all(vec![input], json!({})), &[message]);
    }
}

#[test]
fn a_value_over_the_limit_is_a_bad_row_unless_it_is_dropped() {
    let log = |len| format!("user,time,blob\nann,1,{}\n", "x".repeat(len));
    assert_eq!(read("a.csv", log(MAX_VALUE_BYTES), json!({})).events.len(), 1);
    let over = log(MAX_VALUE_BYTES + 1);
    assert_fails("a.csv", &over, json!({}), &["line 2", "\"blob\"", "1 MiB", "--drop"]);
    assert_eq!(read("a.csv", over, json!({"drop": ["blob"]})).events.len(), 1);
}

#[test]
fn nesting_over_the_limit_is_a_bad_row() {
    for (open, close) in [("[", "]"), ("{\"a\":", "}")] {
        let line = |depth| object(&format!("\"a\":{}1{}", open.repeat(depth), close.repeat(depth)));
        assert_eq!(read("a.jsonl", line(MAX_NESTING - 1), json!({})).events.len(), 1);
        for depth in [MAX_NESTING, 10_000] {
            assert_fails("a.jsonl", line(depth), json!({}), &["line 1", "limit of 64 levels"]);
        }
    }
}

#[test]
fn too_many_columns_are_refused_unless_they_are_dropped() {
    let lines: String =
        (0..MAX_COLUMNS).map(|i| object(&format!(r#""m":{{"{i}":1}}"#)) + "\n").collect();
    assert_fails(
        "a.jsonl",
        &lines,
        json!({"bad_rows": "skip"}),
        &["limit of 10000 columns", "--drop"],
    );
    assert_eq!(read("a.jsonl", lines, json!({"drop": ["m"]})).events.len(), MAX_COLUMNS);

    let header: String = (0..MAX_COLUMNS).map(|i| format!(",c{i}")).collect();
    assert_fails("a.csv", format!("user,time{header}\n"), json!({}), &["limit of 10000 columns"]);
    let row = format!("user,time\nann,1{}x\n", ",".repeat(2 * MAX_COLUMNS));
    assert_fails("a.csv", row, json!({}), &["line 2", "over 10000 fields"]);
}

#[test]
fn a_name_over_the_limit_is_refused() {
    let name = "n".repeat(MAX_COLUMN_NAME_BYTES + 1);
    assert_fails("a.jsonl", object(&format!("\"{name}\":1")), json!({}), &["limit of 1024 bytes"]);
    assert_fails("a.csv", format!("user,time,{name}\n"), json!({}), &["limit of 1024 bytes"]);
}

#[test]
fn explode_cannot_multiply_a_row_without_bound() {
    let wide: String = (0..1000).map(|i| format!("\"c{i}\":1,")).collect();
    let line = object(&format!("{wide}\"items\":[{}1]", "1,".repeat(5000)));
    assert_fails("a.jsonl", line, json!({"explode": "items"}), &["line 1", "exploding \"items\""]);
}
