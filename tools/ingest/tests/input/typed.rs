use std::sync::Arc;

use arrow_array::builder::{ListBuilder, MapBuilder, StringBuilder};
use arrow_array::types::Int8Type;
use arrow_array::*;
use arrow_schema::Field;
use parquet::arrow::ArrowWriter;
use parquet::data_type::{FixedLenByteArrayType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use serde_json::{Value, json};
use stepdex_ingest::Input;

use crate::hive::column;
use crate::{Log, assert_error, assert_fails, read, read_all};

fn batch(columns: Vec<(&str, ArrayRef)>) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

fn integers(values: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values))
}

fn stream(batches: Vec<RecordBatch>) -> Input {
    let schema = batches[0].schema();
    Input::arrow("frame", RecordBatchIterator::new(batches.into_iter().map(Ok), schema))
}

fn parquet(batch: &RecordBatch, properties: WriterProperties) -> Vec<u8> {
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn users_that_pandas_keeps_only_in_its_metadata_are_pointed_out() {
    let column = |text| Arc::new(StringArray::from(vec![text])) as ArrayRef;
    let columns = [("anonymous_id", column("d")), ("time", column("2026-01-05"))];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    for (name, warnings) in [("user", 1), ("row", 0)] {
        let pandas = json!({"index_columns": [{"kind": "range", "name": name}]}).to_string();
        let metadata = vec![parquet::file::metadata::KeyValue::new("pandas".into(), pandas)];
        let properties = WriterProperties::builder().set_key_value_metadata(Some(metadata)).build();
        assert_eq!(
            read("-", parquet(&batch, properties), json!({})).report.warnings.len(),
            warnings
        );
    }
}

/// Reads `batch` as an Arrow stream and as Parquet, which must agree.
#[track_caller]
fn read_both(batch: RecordBatch, flags: Value) -> Log {
    let file = read("-", parquet(&batch, WriterProperties::default()), flags.clone());
    let log = read_all(vec![stream(vec![batch])], flags).unwrap();
    assert_eq!(file.events, log.events);
    log
}

/// The properties of an event for each of `values`.
#[track_caller]
fn properties(values: impl Array + 'static) -> Vec<String> {
    let ones = integers(vec![1; values.len()]);
    let log = read_both(
        batch(vec![("user", ones.clone()), ("time", ones), ("v", Arc::new(values))]),
        json!({}),
    );
    log.events
        .iter()
        .map(|event| event["1970-01-01T00:00:01Z User=1".len()..].trim().into())
        .collect()
}

#[test]
fn ids_in_floats_too_narrow_for_them_are_pointed_out() {
    let log = |ids: ArrayRef, flags| {
        read_both(
            batch(vec![("id", ids), ("n", integers([1, 2])), ("time", integers([1, 2]))]),
            flags,
        )
    };
    let narrow = |id: f32| Arc::new(Float32Array::from(vec![id; 2])) as ArrayRef;
    let wide = |id: f64| Arc::new(Float64Array::from(vec![id; 2])) as ArrayRef;
    for ids in [narrow(16_777_216.0), wide(9_007_199_254_740_992.0)] {
        log(ids.clone(), json!({"user": "id"})).assert_warns("looks rounded");
        log(ids.clone(), json!({"user": "n", "event_id": "id"})).assert_warns("looks rounded");
        log(ids.clone(), json!({"user": "id", "explode": "n"})).assert_warns("looks rounded");
        assert_eq!(log(ids, json!({"user": "n"})).report.warnings, [""; 0]);
    }
    for ids in [narrow(16_777_215.0), wide(9_007_199_254_740_991.0), integers([1 << 60; 2])] {
        assert_eq!(log(ids, json!({"user": "id"})).report.warnings, [""; 0]);
    }
}

#[test]
fn typed_values_take_their_shortest_text() {
    assert_eq!(
        properties(Float64Array::from(vec![Some(5.0), Some(0.1), None])),
        ["v=5", "v=0.1", ""]
    );
    assert_eq!(properties(Float32Array::from(vec![1.1])), ["v=1.1"]);
    assert_eq!(properties(UInt64Array::from(vec![u64::MAX])), ["v=18446744073709551615"]);
    assert_eq!(properties(Int8Array::from(vec![-7])), ["v=-7"]);
    assert_eq!(properties(BooleanArray::from(vec![true])), ["v=true"]);
    let decimals =
        Decimal128Array::from(vec![110, 10_000, 0]).with_precision_and_scale(9, 2).unwrap();
    assert_eq!(properties(decimals), ["v=1.1", "v=100", "v=0"]);
    let wide =
        Decimal128Array::from(vec![1, (1 << 64) + 1]).with_precision_and_scale(38, 0).unwrap();
    assert_eq!(properties(wide), ["v=1", "v=18446744073709551617"]);
    let days = Date32Array::from(vec![Some(7), Some(1), None, Some(257), Some(1)]).slice(1, 4);
    assert_eq!(properties(days), ["v=1970-01-02", "", "v=1970-09-15", "v=1970-01-02"]);
    let instants = TimestampMillisecondArray::from(vec![1500]).with_timezone("Asia/Tokyo");
    assert_eq!(properties(instants), ["v=1970-01-01T00:00:01.5Z"]);
    assert_eq!(properties(BinaryArray::from(vec![&b"ok"[..], b"\xff\x01"])), ["v=ok", "v=\\xff01"]);
    let uuids = FixedSizeBinaryArray::try_from_iter([[0xab; 16]].iter()).unwrap();
    assert_eq!(properties(uuids), ["v=abababab-abab-abab-abab-abababababab"]);
    assert_eq!(properties(StringViewArray::from(vec!["a", ""])), ["v=a", ""]);
    let words: DictionaryArray<Int8Type> =
        [Some("a"), None, Some("b"), Some("a")].into_iter().collect();
    assert_eq!(properties(words), ["v=a", "", "v=b", "v=a"]);
    assert_eq!(properties(NullArray::new(1)), [""]);
}

#[test]
fn nested_values_flatten_as_they_do_in_json() {
    let mut maps = MapBuilder::new(None, StringBuilder::new(), StringBuilder::new());
    maps.keys().append_value("a\"");
    maps.values().append_value("1\n2");
    [true, false].into_iter().for_each(|is_valid| maps.append(is_valid).unwrap());
    assert_eq!(properties(maps.finish()), ["v.a\"=1\n2", ""]);

    let mut lists = ListBuilder::new(StringBuilder::new());
    lists.append_value([Some("a"), None]);
    assert_eq!(properties(lists.finish()), ["v=[\"a\",null]"]);

    let field = Field::new("n", arrow_schema::DataType::Int64, false);
    let structs = StructArray::new(
        vec![field].into(),
        vec![integers([7, 8])],
        Some(vec![true, false].into()),
    );
    assert_eq!(properties(structs), ["v.n=7", ""]);
}

#[test]
fn explode_works_on_typed_lists() {
    let mut lists = ListBuilder::new(StringBuilder::new());
    lists.append_value([Some("a"), Some("b")]);
    let times = Arc::new(TimestampMillisecondArray::from(vec![1500]).with_timezone("UTC"));
    let batch =
        batch(vec![("user", integers([7])), ("time", times), ("event", Arc::new(lists.finish()))]);
    assert_eq!(
        read_both(batch, json!({"explode": "event"})).events,
        ["1970-01-01T00:00:01.5Z User=7 Event=a", "1970-01-01T00:00:01.5Z User=7 Event=b"]
    );
}

#[test]
fn only_typed_times_without_a_zone_are_in_tz() {
    let noon = TimestampMillisecondArray::from(vec![43_200_000]);
    let cases: [(ArrayRef, &str); 6] = [
        (Arc::new(noon.clone()), "1970-01-01T04:00:00Z"),
        (Arc::new(noon.with_timezone("UTC")), "1970-01-01T12:00:00Z"),
        (Arc::new(Date32Array::from(vec![1])), "1970-01-01T16:00:00Z"),
        (integers([19_700_102]), "1970-01-01T16:00:00Z"),
        (integers([1_566_392_700_000]), "2019-08-21T13:05:00Z"),
        (Arc::new(Float64Array::from(vec![1_566_392_700.5])), "2019-08-21T13:05:00.5Z"),
    ];
    for (times, time) in cases {
        let log = read_both(
            batch(vec![("user", integers([7])), ("time", times)]),
            json!({"tz": "Asia/Shanghai"}),
        );
        assert_eq!(log.events, [format!("{time} User=7")]);
    }
}

#[test]
fn a_column_that_only_might_have_been_the_time_is_kept() {
    let dates = Arc::new(Date32Array::from(vec![1]));
    let batch = batch(vec![("user", integers([7])), ("ts", integers([1])), ("date", dates)]);
    assert_eq!(read_both(batch, json!({})).events, ["1970-01-01T00:00:01Z User=7 date=1970-01-02"]);
}

#[test]
fn parquet_is_the_same_across_row_groups_and_dictionaries() {
    let names = Arc::new(StringArray::from_iter_values((0..3000).map(|i| format!("e{}", i % 700))));
    let batch =
        batch(vec![("user", integers(0..3000)), ("time", integers(0..3000)), ("event", names)]);
    let expected = read_all(vec![stream(vec![batch.clone()])], json!({})).unwrap().events;
    assert_eq!(expected[2999], "1970-01-01T00:49:59Z User=2999 Event=e199");
    let builder = || WriterProperties::builder().set_write_batch_size(50);
    for properties in [
        builder().set_max_row_group_row_count(Some(1001)),
        builder().set_dictionary_enabled(false),
        builder().set_dictionary_page_size_limit(500),
    ] {
        assert!(
            read("a.parquet", parquet(&batch, properties.build()), json!({})).events == expected
        );
    }
}

#[test]
fn a_dictionary_may_be_far_larger_than_its_batch() {
    let words = StringArray::from_iter_values((0..1000).map(|i| format!("w{i}")));
    let column = DictionaryArray::new(Int32Array::from(vec![0, 512, 0]), Arc::new(words));
    assert_eq!(properties(column), ["v=w0", "v=w512", "v=w0"]);
}

#[test]
fn a_small_dictionary_may_have_missing_and_unused_entries() {
    for (word, kept) in [("b", "v=b"), ("", "")] {
        let keys = Int32Array::from_iter((0..60).map(|row| (row % 3 > 0).then_some(row % 3)));
        let column = DictionaryArray::new(keys, Arc::new(StringArray::from(vec!["x", "a", word])));
        assert_eq!(properties(column), ["", "v=a", kept].repeat(20));
    }
}

#[test]
fn a_typed_time_that_is_null_or_out_of_range_is_a_bad_row() {
    for bad in [None, Some(i64::MAX / 1_000_000 + 1), Some(i64::MIN)] {
        let times = Arc::new(TimestampMillisecondArray::from(vec![Some(1000), bad]));
        let rows = stream(vec![batch(vec![("user", integers([7, 8])), ("time", times)])]);
        assert_error(read_all(vec![rows], json!({})), &["row 2"]);
    }
}

#[test]
fn dates_and_times_beyond_the_calendar_have_their_usual_names() {
    let dates = Date32Array::from(vec![i32::MAX, -i32::MAX, 1 << 30, 1]);
    assert_eq!(properties(dates), ["v=infinity", "v=-infinity", "v=1073741824", "v=1970-01-02"]);
    assert_eq!(properties(TimestampMicrosecondArray::from(vec![i64::MAX])), ["v=infinity"]);
    assert_eq!(properties(Time64MicrosecondArray::from(vec![86_400_000_000])), ["v=24:00:00"]);
}

#[test]
fn an_interval_whose_months_are_lost_gets_a_warning() {
    let warnings = |months: u8, flags| {
        let schema = "message m { required int64 user; required int64 time; \
                      required fixed_len_byte_array(12) plan (INTERVAL); }";
        let schema = Arc::new(parse_message_type(schema).unwrap());
        let mut writer = SerializedFileWriter::new(Vec::new(), schema, Default::default()).unwrap();
        let mut group = writer.next_row_group().unwrap();
        (0..2).for_each(|_| column::<Int64Type>(&mut group, &[1], None, None));
        let interval = vec![months, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0];
        column::<FixedLenByteArrayType>(&mut group, &[interval.into()], None, None);
        group.close().unwrap();
        read("a.parquet", writer.into_inner().unwrap(), flags).report.warnings.concat()
    };
    assert!(warnings(1, json!({})).contains(r#""plan" are read without their months"#));
    assert_eq!([warnings(0, json!({})), warnings(1, json!({"drop": ["plan"]}))], [""; 2]);
}

#[test]
fn a_bad_typed_row_has_its_number_and_is_set_aside_as_json() {
    let users = Arc::new(Int64Array::from(vec![Some(1), Some(2), None]));
    let batch = batch(vec![("user", users), ("time", integers([1, 2, 3]))]);
    let frames = || vec![stream(vec![batch.slice(0, 1), batch.slice(1, 2)])];
    assert_error(read_all(frames(), json!({})), &["frame row 3: the row has no user"]);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rejects.csv");
    let cut = read_all(frames(), json!({"rejects": path})).unwrap();
    let record = csv::Reader::from_path(path).unwrap().into_records().next().unwrap().unwrap();
    assert_eq!(&record[3], r#"{"user":null,"time":3}"#);

    let print = |batch| {
        read_all(vec![stream(vec![batch])], json!({"bad_rows": "skip"})).unwrap().report.fingerprint
    };
    assert_eq!(cut.report.fingerprint, print(batch.clone()));
    assert_ne!(cut.report.fingerprint, print(batch.slice(0, 2)));
}

#[test]
fn files_that_were_joined_are_refused() {
    let file = |users: std::ops::Range<i64>| {
        let columns = vec![("user", integers(users.clone())), ("time", integers(users))];
        parquet(&batch(columns), WriterProperties::default())
    };
    for parts in [[1..3, 3..5], [1..3, 3..900], [1..200_000, 3..5], [1..3, 0..0], [0..0, 1..3]] {
        let joined = parts.map(file).concat();
        assert_fails("all.parquet", joined, json!({}), &["several Parquet files that were joined"]);
    }
    let [short, long] =
        [&include_bytes!("../data/events.orc")[..], include_bytes!("../data/far-times.orc")];
    for parts in [[short, short], [short, long], [long, short]] {
        assert_fails("all.orc", parts.concat(), json!({}), &["several ORC files that were joined"]);
    }
}

#[test]
fn a_value_with_parquets_magic_number_is_no_end_of_a_file() {
    assert_eq!(properties(StringArray::from(vec!["PAR1PAR1"])), ["v=PAR1PAR1"]);
}

#[test]
fn every_row_that_shares_too_long_a_value_is_a_bad_row() {
    let long = "x".repeat(stepdex::limits::MAX_VALUE_BYTES + 1);
    let blobs = DictionaryArray::<Int8Type>::from_iter([&*long, "short", &long, "short", &long]);
    let columns = [("user", integers(1..6)), ("time", integers(1..6)), ("blob", Arc::new(blobs))];
    let log = read_all(vec![stream(vec![batch(columns.into())])], json!({"bad_rows": "skip"}));
    let Log { events, report } = log.unwrap();
    assert_eq!((events.len(), report.rows_rejected), (2, 3));
}
