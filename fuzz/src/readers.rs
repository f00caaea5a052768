//! The targets for the two text formats that stepdex parses by hand. An input is a file.

use std::io::Cursor;

use stepdex_ingest::{BadRows, Input, InputFormat, InputOptions, Reader};

use crate::Target;
use crate::mutate::Mutator;

const ACCESS_LINES: [&str; 3] = [
    r#"192.0.2.7 - ann [10/Oct/2025:13:55:36 -0700] "GET /a/b?q=1 HTTP/1.1" 200 2326 "https://example.org/" "Bot \"x\" caf\xC3\xA9""#,
    r#"2001:db8::1 - - [10/Oct/2025:13:55:37 +0000] "POST http://example.org/pay HTTP/1.0" 302 -"#,
    r#"example.org:443 192.0.2.8 - - [10/Oct/2025:13:55:38 +0000] "\x16\x03\xFF" 400 0 "-" "-" 0.004"#,
];

const HIVE_LINES: [&str; 5] = [
    "1\x012024-01-01 10:00:00.123456\x01view\x01page\x03home\x02ref\x03a\x04\\N",
    "2\x012024-01-01T10:05:00+08:00\x01\\N\x01\\N",
    "ann\x011704103200000\x01pay\x01a\x02\\N\x02\"é\"",
    "bo\x01Jan 13, 2024 9:05 PM\x01pay\x01",
    "cy\x0113/01/2024 21:05\x01pay\x01\x03",
];

pub const ACCESS_LOG: Target = Target {
    seeds: || seeds(&ACCESS_LINES, ACCESS_LINES.len()),
    mutate: Mutator::bytes,
    run: |input| read(input, InputFormat::AccessLog, &[]),
};

pub const HIVE_TEXT: Target = Target {
    seeds: || seeds(&HIVE_LINES, 2),
    mutate: Mutator::bytes,
    run: |input| read(input, InputFormat::HiveText, &["user_id", "ts", "event", "props"]),
};

/// Each line alone, and the first few `together`.
fn seeds(lines: &[&str], together: usize) -> Vec<Vec<u8>> {
    lines.iter().map(|&line| line.into()).chain([lines[..together].join("\r\n").into()]).collect()
}

/// Every row must be an event or be counted as bad, and any error must blame the input or a flag.
fn read(input: &[u8], format: InputFormat, columns: &[&str]) -> bool {
    let mut options = InputOptions::default();
    (options.input_format, options.bad_rows) = (Some(format), Some(BadRows::Skip));
    options.columns = columns.iter().map(|&name| name.into()).collect();
    let bytes = Cursor::new(input.to_vec());
    let reader = Reader::new(vec![Input::stream("log", || Ok(bytes))], options).unwrap();

    let mut events = 0;
    let count = |batch: stepdex::EventBatch| {
        let rows = batch.times().len();
        let mut values = batch.columns().iter().flat_map(|(_, column)| column.iter());
        assert!(values.all(|(row, text)| (row as usize) < rows && !text.is_empty()));
        events += rows as u64;
        Ok(())
    };
    match reader.threads(1).read(count, |_| {}) {
        Ok(report) => {
            assert_eq!(report.rows_indexed, events);
            assert_eq!(report.rows_read, events + report.rows_rejected);
            report.rows_rejected == 0
        }
        Err(error) => {
            assert!(["input", "query"].contains(&error.code()), "{error:?}");
            false
        }
    }
}
