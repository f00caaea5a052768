use std::fs;

use serde_json::json;
use stepdex::{Error, Result, TagBatch};
use stepdex_ingest::{InputOptions, Reader, TagLayout, TagReader};

use crate::{assert_error, assert_fails, collect, input, options, read};

const LOG: &str = "user,time,event\nann,1,home\n,2,home\nbob,,home\ncy,soon,home\ndee,5,\n";

#[test]
fn the_first_bad_row_fails_with_its_place_and_a_remedy() {
    assert_fails(
        "a.csv",
        LOG,
        json!({}),
        &["a.csv line 3", "no user in \"user\"", "--bad-rows skip"],
    );
}

#[test]
fn skipped_rows_are_counted_and_a_row_without_an_event_name_is_kept() {
    let log = read("a.csv", LOG, json!({"bad_rows": "skip"}));
    assert_eq!(
        log.events,
        ["1970-01-01T00:00:01Z User=ann Event=home", "1970-01-01T00:00:05Z User=dee"]
    );
    assert_eq!((log.report.rows_read, log.report.rows_rejected), (5, 3));
    log.assert_warns("skipped 3 bad rows");
}

#[test]
fn the_rejects_file_has_each_bad_row_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rejects.csv");
    read("a.csv", LOG, json!({"rejects": path}));
    let records: Vec<_> = csv::Reader::from_path(path).unwrap().into_records().flatten().collect();
    let rows: Vec<_> = records.iter().map(|record| [&record[0], &record[1], &record[3]]).collect();
    assert_eq!(
        rows,
        [["a.csv", "3", ",2,home"], ["a.csv", "4", "bob,,home"], ["a.csv", "5", "cy,soon,home"]]
    );
    assert_eq!(&records[1][2], "the row has no time in \"time\"");
}

#[test]
fn the_rejects_file_holds_no_formula() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rejects.csv");
    read("a.csv", "user,time\nann,1\n=1+1\n", json!({"rejects": path}));
    assert!(fs::read_to_string(path).unwrap().ends_with(",'=1+1\n"));
}

#[test]
fn the_rejects_file_never_replaces_an_input() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.csv");
    fs::write(&path, LOG).unwrap();
    let reader = Reader::open(&[&path], options(json!({"rejects": path}))).unwrap();
    assert_error(collect(reader), &["is one of the inputs"]);
    assert_eq!(fs::read_to_string(path).unwrap(), LOG);
}

#[test]
fn max_bad_rows_is_the_most_that_are_skipped() {
    assert_eq!(read("a.csv", LOG, json!({"max_bad_rows": 3})).report.rows_rejected, 3);
    assert_fails("a.csv", LOG, json!({"max_bad_rows": 2}), &["line 5", "--max-bad-rows 2"]);
}

#[test]
fn skipping_every_row_is_an_error() {
    let flags = json!({"bad_rows": "skip"});
    assert_fails("a.csv", "user,time\nann,soon\n", flags, &["every row is bad", "line 2"]);
}

#[test]
fn messages_never_pass_on_control_characters() {
    let error = crate::read_all(vec![input("a\x1b.csv", "user,time\nann,\x1b[2J\n")], json!({}));
    assert!(!error.unwrap_err().to_string().contains(char::is_control));
}

#[test]
fn an_error_of_the_consumer_stops_an_endless_input() {
    use std::io::Read;
    let endless = || Ok(b"user,time\nann,1\n".chain(std::io::repeat(b'\n')));
    let input = stepdex_ingest::Input::stream("a.csv", endless);
    let reader = Reader::new(vec![input], InputOptions::default()).unwrap();
    assert!(matches!(reader.read(|_| Err(Error::Deadline), |_| {}), Err(Error::Deadline)));
}

#[test]
fn a_table_of_tags_shares_the_rules_for_bad_rows() {
    let read_tags = |flags| {
        let (inputs, mut users) = (vec![input("t.csv", "user,tier\n,gold\n2,vip\n")], Vec::new());
        let date = "2026-01-11".parse()?;
        let reader = TagReader::new(inputs, options(flags), TagLayout::default(), "club", date)?;
        let consume = |batch: TagBatch| {
            users.extend(batch.rows().iter().flat_map(|row| row.user).map(str::to_owned));
            Ok(())
        };
        let report = reader.read(consume, |_| {})?;
        Result::Ok((report.rows_read, report.rows_rejected, users))
    };
    let error: Error = read_tags(json!({})).unwrap_err();
    assert!(error.to_string().starts_with("t.csv line 2: the row has no user"), "{error}");
    assert_eq!(read_tags(json!({"bad_rows": "skip"})).unwrap(), (2, 1, vec!["2".to_owned()]));
    let error = read_tags(json!({"id_map": "links.csv"})).unwrap_err();
    assert!(error.to_string().contains("do not apply to tags"), "{error}");
}

#[test]
fn a_row_of_totals_in_a_table_of_tags_is_warned_of() {
    let warnings = |last: &str| {
        let inputs = vec![input("t.csv", format!("user,spend\nann,5\nbo,7\n{last},12\n"))];
        let (layout, date) = (TagLayout::default(), "2026-01-11".parse().unwrap());
        let reader = TagReader::new(inputs, InputOptions::default(), layout, "club", date).unwrap();
        reader.read(|_| Ok(()), |_| {}).unwrap().warnings
    };
    for id in ["Total", "TOTAL:", "Grand Total"] {
        let advice = "if the row holds the table's totals, delete it";
        assert_eq!(warnings(id), [format!("t.csv line 4: {id:?} is read as an id; {advice}")]);
    }
    assert_eq!(warnings("totalfan"), [""; 0]);
}
