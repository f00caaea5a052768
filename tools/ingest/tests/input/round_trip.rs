//! A log goes through the reader, an index and the exporter, and comes back whole.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_schema::{DataType, TimeUnit};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use stepdex::{Control, Export, Index, Memory, WriteOptions, Writer};
use stepdex_ingest::{ExportFormat, ExportStyle, Exporter, InputOptions, Reader};

use crate::input;

/// The values that an event has, by column.
type Event = BTreeMap<String, String>;

const COLUMNS: [&str; 6] = ["user", "time", "event", "a, \"b\".c", "n", "x"];

fn build(log: &[u8]) -> Index {
    let storage = Arc::new(Memory::new());
    let mut writer = Writer::create(storage.clone(), WriteOptions::default()).unwrap();
    let reader = Reader::new(vec![input("-", log)], InputOptions::default()).unwrap();
    let report = reader.read(|events| writer.push(events), |_| {}).unwrap();
    writer.commit_with(report.source()).unwrap();
    Index::open_storage(storage).unwrap()
}

fn export(index: &Index, format: ExportFormat) -> Vec<u8> {
    let export = Export::default();
    let columns = index.export_columns(&export).unwrap().into_iter().map(Into::into).collect();
    let mut exporter = Exporter::new(Vec::new(), format, columns, ExportStyle::default()).unwrap();
    let write = |batch| {
        exporter.write(&batch).unwrap();
        Ok(())
    };
    index.export(&export, &Control::new(), write).unwrap();
    exporter.finish().unwrap()
}

fn to_csv(events: &[Event]) -> Vec<u8> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(COLUMNS).unwrap();
    for event in events {
        csv.write_record(COLUMNS.map(|name| event.get(name).map_or("", String::as_str))).unwrap();
    }
    csv.into_inner().unwrap()
}

/// Each user's events stay in the order they came in.
fn by_user(events: impl Iterator<Item = Event>) -> Vec<Event> {
    let mut events: Vec<Event> = events.collect();
    events.iter_mut().for_each(|event| event.retain(|_, value| !value.is_empty()));
    events.sort_by_key(|event| event["user"].clone());
    events
}

fn from_csv(csv: &[u8]) -> Vec<Event> {
    by_user(csv::Reader::from_reader(csv).deserialize().map(Result::unwrap))
}

fn from_jsonl(lines: &[u8]) -> Vec<Event> {
    by_user(serde_json::Deserializer::from_slice(lines).into_iter().map(Result::unwrap))
}

fn text() -> impl Strategy<Value = String> {
    let awkward =
        "007|1.10|-0|0|1e3|1000|2103807459595387724|NaN|null|\\N| |\u{feff}a|\u{fffd}|0.00001";
    let awkward = prop::sample::select(awkward.split('|').collect::<Vec<_>>());
    let chars = |chars| prop::collection::vec(chars, 1..6).prop_map(String::from_iter);
    let syntax = prop::sample::select(",;\t\"\r\n \\{[=\x01\0\x1a".chars().collect::<Vec<_>>());
    prop_oneof![awkward.prop_map(String::from), chars(any::<char>().boxed()), chars(syntax.boxed())]
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    let maybe = |value: BoxedStrategy<String>| prop_oneof![Just(String::new()), value].boxed();
    let integer = || any::<i64>().prop_map(|n| n.to_string()).boxed();
    let float = prop_oneof![
        (any::<i32>(), 0..12).prop_map(|(n, places)| f64::from(n) / 10f64.powi(places)),
        prop::sample::select(vec![-0.0, 1e-4, 1e-5, 1e15, 1e21]),
    ];
    let nanos = prop_oneof![any::<i64>(), (0..3i64).prop_map(|second| second * 1_000_000_000)];
    let time = |nanos: i64| jiff::Timestamp::from_nanosecond(nanos.into()).unwrap().to_string();
    let values = [
        prop_oneof![text(), integer(), Just("7".to_owned())].boxed(),
        nanos.prop_map(time).boxed(),
        maybe(text().boxed()),
        maybe(text().boxed()),
        maybe(integer()),
        maybe(float.prop_map(|float| float.to_string()).boxed()),
    ];
    let event =
        values.prop_map(|values| COLUMNS.map(String::from).into_iter().zip(values).collect());
    prop::collection::vec(event, 1..12)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn build_then_export_returns_every_event_and_value(mut events in events()) {
        let index = build(&to_csv(&events));
        events.sort_by_key(|event| event["time"].parse::<jiff::Timestamp>().unwrap());
        let events = by_user(events.into_iter());

        prop_assert_eq!(&from_csv(&export(&index, ExportFormat::Csv)), &events);
        prop_assert_eq!(&from_jsonl(&export(&index, ExportFormat::Jsonl)), &events);
        for format in [ExportFormat::Jsonl, ExportFormat::Parquet] {
            let again = build(&export(&index, format));
            prop_assert_eq!(&from_csv(&export(&again, ExportFormat::Csv)), &events, "{:?}", format);
        }
    }
}

#[test]
fn parquet_is_numeric_only_where_every_value_comes_back() {
    let cases: [(&[&str], DataType); 7] = [
        (&["7", "-2103807459595387724"], DataType::Int64),
        (&["7", "0.1"], DataType::Float64),
        (&["7", "007"], DataType::Utf8),
        (&["0.1", "1.10"], DataType::Utf8),
        (&["0.1", "2103807459595387724"], DataType::Utf8),
        (&["9223372036854775808"], DataType::Utf8),
        (&["NaN"], DataType::Utf8),
    ];
    for (values, expected) in cases {
        let rows: String = values.iter().map(|value| format!("ann,1,{value}\n")).collect();
        let index = build(format!("user,time,v\n{rows}").as_bytes());
        let file = bytes::Bytes::from(export(&index, ExportFormat::Parquet));
        let schema = ParquetRecordBatchReaderBuilder::try_new(file).unwrap().schema().clone();
        let time = DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()));
        let types: Vec<_> = schema.fields().iter().map(|field| field.data_type()).collect();
        assert_eq!(types, [&DataType::Utf8, &time, &expected], "{values:?}");
    }
}
