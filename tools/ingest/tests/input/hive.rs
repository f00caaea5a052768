//! One table, `user_id bigint, ts timestamp, event string, props map<string,string>`, stored three ways.

use std::fs;

use arrow_schema::{DataType as Arrow, Field, Schema, TimeUnit};
use parquet::arrow::add_encoded_arrow_schema_to_metadata;
use parquet::data_type::{ByteArrayType, DataType, Int64Type, Int96, Int96Type};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;
use serde_json::json;
use stepdex_ingest::Reader;

use crate::{assert_fails, collect, input, options, read, read_all};

const TEXT: &str = "1\x012024-01-01 10:00:00.123456\x01view\x01page\x03home\x02ref\x03ad\n\
                    2\x012024-01-01 10:05:00\x01\\N\x01\\N\n";

/// Made by `make.py`, which lies beside it.
const ORC: &[u8] = include_bytes!("../data/events.orc");

/// Only the low-level writer makes INT96 times.
fn parquet() -> Vec<u8> {
    let schema = "message table {
        required int64 user_id;
        required int96 ts;
        optional binary event (STRING);
        optional group props (MAP) {
            repeated group key_value { required binary key (STRING); required binary value (STRING); }
        }
    }";
    let schema = parse_message_type(schema).unwrap().into();
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Default::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    let time = |nanos: u64| {
        let julian_day = 2_460_311;
        Int96::from(vec![nanos as u32, (nanos >> 32) as u32, julian_day])
    };
    let times = [time(36_000_123_456_000), time(36_300_000_000_000)];
    column::<Int64Type>(&mut group, &[1, 2], None, None);
    column::<Int96Type>(&mut group, &times, None, None);
    column::<ByteArrayType>(&mut group, &["view".into()], Some(&[1, 0]), None);
    for texts in [["page", "ref"], ["home", "ad"]] {
        let texts = texts.map(Into::into);
        column::<ByteArrayType>(&mut group, &texts, Some(&[2, 2, 0]), Some(&[0, 1, 0]));
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}

#[test]
fn int96_times_that_were_a_dictionary_are_read() {
    let times = Arrow::Timestamp(TimeUnit::Nanosecond, None);
    let dictionary = Arrow::Dictionary(Arrow::Int8.into(), times.into());
    let fields = [("user", Arrow::Int64), ("ts", dictionary)];
    let fields = Vec::from(fields.map(|(name, kind)| Field::new(name, kind, false)));
    let mut properties = Default::default();
    add_encoded_arrow_schema_to_metadata(&Schema::new(fields), &mut properties);

    let schema = parse_message_type("message m { required int64 user; required int96 ts; }");
    let file = SerializedFileWriter::new(Vec::new(), schema.unwrap().into(), properties.into());
    let mut file = file.unwrap();
    let mut group = file.next_row_group().unwrap();
    column::<Int64Type>(&mut group, &[7], None, None);
    column::<Int96Type>(&mut group, &[Int96::from(vec![0, 0, 2_460_311])], None, None);
    group.close().unwrap();
    let log = crate::read("a.parquet", file.into_inner().unwrap(), json!({}));
    assert_eq!(log.events, ["2024-01-01T00:00:00Z User=7"]);
}

pub fn column<T: DataType>(
    group: &mut SerializedRowGroupWriter<Vec<u8>>,
    values: &[T::T],
    definitions: Option<&[i16]>,
    repetitions: Option<&[i16]>,
) {
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<T>().write_batch(values, definitions, repetitions).unwrap();
    column.close().unwrap();
}

#[test]
fn a_table_is_the_same_in_text_orc_and_parquet() {
    for bytes in [TEXT.as_bytes(), ORC, &parquet()] {
        let table = tempfile::tempdir().unwrap();
        let partition = table.path().join("dt=2024-01-01");
        fs::create_dir(&partition).unwrap();
        fs::write(partition.join("000000_0"), bytes).unwrap();
        let flags = options(json!({"columns": ["user_id", "ts", "event", "props"]}));
        let log = collect(Reader::open(&[table.path()], flags).unwrap()).unwrap();
        let events = [
            "2024-01-01T10:00:00.123456Z User=1 Event=view dt=2024-01-01 props.page=home props.ref=ad",
            "2024-01-01T10:05:00Z User=2 dt=2024-01-01",
        ];
        assert_eq!(log.events, events);
    }
}

#[test]
fn text_needs_names_and_keeps_arrays_as_json() {
    let row = "ann\x011\x01a\x02\\N\n";
    assert_fails("000000_0", row, json!({}), &["--columns"]);
    let log = read("000000_0", row, json!({"columns": ["user", "time", "tags"]}));
    assert_eq!(log.events, ["1970-01-01T00:00:01Z User=ann tags=[\"a\",null]"]);
}

#[test]
fn progress_ends_at_the_size_of_the_input() {
    let size = ORC.len() as u64;
    let reader = Reader::new(vec![input("a.orc", ORC).with_size(size)], options(json!({})));
    let mut last = None;
    reader.unwrap().read(|_| Ok(()), |progress| last = Some(progress)).unwrap();
    let last = last.unwrap();
    assert_eq!((last.rows, last.bytes, last.total_bytes), (2, size, Some(size)));
}

#[test]
fn a_damaged_file_is_an_error_or_is_read_but_never_panics() {
    for (bytes, format) in [(ORC, "ORC"), (&parquet(), "Parquet")] {
        assert_fails("cut", &bytes[..bytes.len() / 2], json!({}), &["cut: ", format]);
        let mut refused = 0;
        for at in (0..bytes.len()).step_by(7) {
            let mut flipped = bytes.to_vec();
            flipped[at] ^= 4;
            refused += usize::from(read_all(vec![input("flipped", flipped)], json!({})).is_err());
        }
        assert!(refused > 0);
    }
}
