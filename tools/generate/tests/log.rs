//! The generated log keeps its documented shape.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, TimestampMillisecondType};
use jiff::{Timestamp, ToSpan};
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use serde_json::Value;
use stepdex_generate::{Format, MAX_USERS, Options, Shape, write};

fn options(users: u32, shape: Shape) -> Options {
    let mut options = Options::new(users);
    options.shape = shape;
    options
}

fn text(options: &Options, format: Format) -> String {
    let mut bytes = Vec::new();
    write(options, format, &mut bytes, |_| {}).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn events(options: &Options) -> Vec<Value> {
    text(options, Format::JsonLines).lines().map(|line| line.parse().unwrap()).collect()
}

fn millis(event: &Value) -> i64 {
    event["ts"].as_str().unwrap().parse::<Timestamp>().unwrap().as_millisecond()
}

/// Each value's share of the events.
fn shares(events: &[Value], column: &str) -> BTreeMap<String, f64> {
    let mut shares = BTreeMap::new();
    for value in events.iter().filter_map(|event| event.get(column)) {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        *shares.entry(text).or_default() += 1.0 / events.len() as f64;
    }
    shares
}

#[track_caller]
fn assert_near(found: f64, wanted: f64) {
    assert!((found / wanted - 1.0).abs() < 0.15, "{found} is far from {wanted}");
}

#[test]
fn the_shop_has_its_documented_shares() {
    let options = options(2000, Shape::Shop);
    let events = events(&options);
    assert!(events.is_sorted_by_key(millis));
    assert_near(events.len() as f64, 100_000.0);
    assert_near(options.expected_events() as f64, 100_000.0);
    assert_eq!(shares(&events, "user_id").len(), 2000);

    let names = shares(&events, "event");
    assert_eq!(names.len(), 40);
    let wanted = [("item", 19.0), ("home", 16.0), ("search", 11.0), ("cart", 2.0), ("pay", 0.3)];
    for (name, percent) in wanted {
        assert_near(names[name] * 100.0, percent);
    }
    assert_near(shares(&events, "os")["ios"], 0.36);
    assert_near(shares(&events, "referrer").values().sum(), 0.6 / 8.3);
    assert!(events.iter().all(|event| event["keyword"].is_null() == (event["event"] != "search")));
}

#[test]
fn the_wide_shape_has_long_ids_whole_seconds_sparse_columns_and_a_robot() {
    let events = events(&options(1000, Shape::Wide));
    let users = shares(&events, "user_id");
    assert!(users.keys().all(|id| id.len() == 36));
    assert_near(users.into_values().fold(0.0, f64::max), 0.05);
    assert!(events.iter().all(|event| millis(event) % 1000 == 0));
    assert_near(shares(&events, "event").len() as f64, 500.0);
    let columns: BTreeSet<_> =
        events.iter().flat_map(|event| event.as_object().unwrap().keys()).collect();
    assert_eq!(columns.len(), 209);
}

#[test]
fn daily_logs_join_up_to_the_whole_log() {
    let mut whole = options(3000, Shape::Shop);
    whole.start -= 3.days();
    whole.days = 6;
    let daily = (0..6).map(|day| {
        let mut options = whole.clone();
        options.start += day.days();
        options.days = 1;
        text(&options, Format::JsonLines)
    });
    assert!(daily.collect::<String>() == text(&whole, Format::JsonLines));
}

#[test]
fn the_seed_decides_the_log() {
    let mut options = options(20, Shape::Shop);
    let first = text(&options, Format::Csv);
    assert_eq!(first, text(&options, Format::Csv));
    options.seed += 1;
    assert_ne!(first, text(&options, Format::Csv));
}

#[test]
fn every_format_holds_the_same_events() {
    let options = options(300, Shape::Wide);
    let cells = |event: &Value| (millis(event), event["p3"].as_i64());
    let wanted: Vec<_> = events(&options).iter().map(cells).collect();

    let csv = text(&options, Format::Csv);
    let from_csv = csv.lines().skip(1).map(|line| {
        let fields: Vec<_> = line.split(',').collect();
        (fields[1].parse::<Timestamp>().unwrap().as_millisecond(), fields[12].parse().ok())
    });
    assert_eq!(from_csv.collect::<Vec<_>>(), wanted);

    let file = tempfile::tempfile().unwrap();
    write(&options, Format::Parquet, &file, |_| {}).unwrap();
    let mut from_parquet = Vec::new();
    for batch in ParquetRecordBatchReader::try_new(file, 1024).unwrap() {
        let batch = batch.unwrap();
        let times = batch["ts"].as_primitive::<TimestampMillisecondType>().iter().flatten();
        from_parquet.extend(times.zip(batch["p3"].as_primitive::<Int64Type>()));
    }
    assert_eq!(from_parquet, wanted);
}

#[test]
fn a_log_past_the_limits_is_refused() {
    let mut endless = Options::new(1);
    endless.days = u32::MAX;
    for options in [endless, Options::new(MAX_USERS + 1)] {
        let error = write(&options, Format::Csv, Vec::new(), |_| {}).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
    }
}
