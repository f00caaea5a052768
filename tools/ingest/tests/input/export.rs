use std::io::{self, Write};

use stepdex::{EventBatch, Field, Timestamp, ValueKind};
use stepdex_ingest::{ExportColumn, ExportFormat, ExportStyle, Exporter};

const FORMATS: [ExportFormat; 3] = [ExportFormat::Csv, ExportFormat::Jsonl, ExportFormat::Parquet];

fn columns_of(batch: &EventBatch) -> Vec<ExportColumn> {
    let mut columns = Vec::new();
    for (field, _) in batch.columns() {
        let name = match field {
            Field::Property(name) => name.clone(),
            role => format!("{role:?}").to_lowercase(),
        };
        columns.push(ExportColumn::new(name, field.clone(), ValueKind::Text));
    }
    columns.insert(1, ExportColumn::time("time", ValueKind::Nanoseconds));
    columns
}

fn export(batch: &EventBatch, format: ExportFormat, style: ExportStyle) -> Vec<u8> {
    let mut exporter = Exporter::new(Vec::new(), format, columns_of(batch), style).unwrap();
    exporter.write(batch).unwrap();
    exporter.finish().unwrap()
}

/// An event at the epoch for each of `ids`.
fn users(ids: &[&str]) -> EventBatch {
    EventBatch::new(vec![Timestamp::from_nanos(0); ids.len()])
        .with(Field::User, ids.iter().collect())
}

fn first_fields(csv: Vec<u8>) -> Vec<String> {
    csv::Reader::from_reader(&csv[..])
        .into_records()
        .map(|record| record.unwrap()[0].into())
        .collect()
}

#[test]
fn a_value_that_its_type_would_change_is_an_error() {
    let batch =
        EventBatch::new(vec![Timestamp::from_nanos(1)]).with(Field::User, ["007"].iter().collect());
    let user = |kind| ExportColumn::new("user", Field::User, kind);
    for column in [
        user(ValueKind::Integer),
        user(ValueKind::Float),
        ExportColumn::time("time", ValueKind::Microseconds),
    ] {
        let mut exporter =
            Exporter::new(Vec::new(), ExportFormat::Parquet, vec![column], ExportStyle::default())
                .unwrap();
        assert!(exporter.write(&batch).unwrap_err().to_string().contains("would change"));
    }
}

#[test]
fn the_guard_keeps_formulas_from_running_and_leaves_numbers_alone() {
    let values = ["=1+1", "+a", "-1+1", "@x", "\t=1", " =1", "-5", "+1.5e3", "a=b"];
    assert_eq!(
        first_fields(export(&users(&values), ExportFormat::Csv, ExportStyle::default())),
        values
    );
    let mut style = ExportStyle::default();
    style.guard_formulas = true;
    assert_eq!(
        first_fields(export(&users(&values), ExportFormat::Csv, style)),
        ["'=1+1", "'+a", "'-1+1", "'@x", "'\t=1", "' =1", "-5", "+1.5e3", "a=b"]
    );
}

#[test]
fn output_for_a_terminal_has_no_control_characters() {
    let batch = users(&["\x1b[2J\u{9b}\x7f\r\n"])
        .with(Field::Property("\x07".into()), ["x"].iter().collect());
    let mut style = ExportStyle::default();
    style.escape_controls = true;
    for (format, lines) in [(ExportFormat::Csv, 2), (ExportFormat::Jsonl, 1)] {
        let text = String::from_utf8(export(&batch, format, style.clone())).unwrap();
        assert_eq!(text.matches(char::is_control).collect::<String>(), "\n".repeat(lines));
    }
}

#[test]
fn times_are_written_in_the_zone_with_their_offset() {
    let mut style = ExportStyle::default();
    style.tz = "Asia/Shanghai".parse().unwrap();
    let text = export(&users(&["7"]), ExportFormat::Jsonl, style);
    assert_eq!(
        String::from_utf8(text).unwrap(),
        "{\"user\":\"7\",\"time\":\"1970-01-01T08:00:00+08:00\"}\n"
    );
}

#[test]
fn a_closed_pipe_can_be_told_from_other_errors() {
    #[derive(Debug)]
    struct Closed;
    impl Write for Closed {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            Err(io::ErrorKind::BrokenPipe.into())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    for (format, rows) in FORMATS.into_iter().flat_map(|format| [(format, 1), (format, 10_000)]) {
        let ids: Vec<String> = (0..rows).map(|i| format!("u{i}")).collect();
        let batch = users(&ids.iter().map(String::as_str).collect::<Vec<_>>());
        let mut exporter =
            Exporter::new(Closed, format, columns_of(&batch), ExportStyle::default()).unwrap();
        let error = exporter.write(&batch).and_then(|()| exporter.finish()).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::BrokenPipe, "{format:?}");
    }
}
