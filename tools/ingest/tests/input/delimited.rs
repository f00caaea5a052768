use serde_json::json;
use stepdex_ingest::Reader;

use crate::{assert_fails, collect, input, options, read, read_all};

const CLEAN: &str = "user,time,event,city\nann,10,home,北京\nbob,20,pay,\n";
const EVENTS: [&str; 2] = [
    "1970-01-01T00:00:10Z User=ann Event=home city=北京",
    "1970-01-01T00:00:20Z User=bob Event=pay",
];

#[test]
fn a_file_as_people_save_it_reads_like_the_clean_one() {
    let quoted = "\"user\";\"time\";\"event\";\"city\"\n\"ann\";\"10\";\"home\";\"北京\"\n\"bob\";\"20\";\"pay\";\"\"";
    let saved = [
        CLEAN.to_owned(),
        quoted.to_owned(),
        format!("\u{feff}{CLEAN}"),
        format!("\u{feff}{quoted}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', ", "),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n\n,,,\n"),
        CLEAN.replace("user,time,event,city", " USER,Time ,event, city "),
        CLEAN.replace("bob", "\u{feff}user,time,event,city\nbob"),
        CLEAN.trim_end().to_owned(),
        format!("{CLEAN}\u{1a}"),
        format!("Events of May\n\n{CLEAN}"),
        format!("Events,,,\nDate,2026-05-01,,\n,,,\n{CLEAN}"),
        format!("# exported by the shop, all users\n{}", CLEAN.replace(',', ";")),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
    ];
    for text in saved {
        let log = read("a.csv", &text, json!({}));
        assert_eq!(log.events, EVENTS, "{text:?}");
        assert_eq!(log.report.warnings, [""; 0], "{text:?}");
    }
}

#[test]
fn a_title_is_reported_and_its_lines_are_counted() {
    let log = read("a.csv", format!("May\n\n{CLEAN}"), json!({}));
    assert_eq!(log.report.notes, ["a.csv: passed over 1 line above the header on line 3"]);
    assert_fails("a.csv", format!("May\n\n{CLEAN}cy,soon,x,\n"), json!({}), &["a.csv line 6"]);
}

#[test]
fn rows_above_a_header_are_never_taken_for_a_title() {
    assert_fails("a.csv", format!("cy,5,home,Oslo\n{CLEAN}"), json!({}), &["--columns"]);
}

#[test]
fn columns_name_a_file_without_a_header() {
    let flags = json!({"columns": ["user", "time", "event", "city"]});
    assert_eq!(read("a", "ann\t10\thome\t北京\nbob\t20\tpay\t\n", flags.clone()).events, EVENTS);
    assert_eq!(read("a", CLEAN, flags).events, EVENTS);
}

#[test]
fn columns_aligned_with_spaces_are_found() {
    let log = read("a.txt", " user   date  n\n 001 19970101   2\n 020 19970102  10\n", json!({}));
    assert_eq!(
        log.events,
        ["1997-01-01T00:00:00Z User=001 n=2", "1997-01-02T00:00:00Z User=020 n=10"]
    );
}

#[test]
fn quoted_fields_keep_their_delimiters_quotes_and_line_breaks() {
    let text = "user,time,note\nann,1,\"a,\"\"b\"\"\r\nc\"\nbob,2,5\" nail\ncy,x,\n";
    let log = read("a.csv", text, json!({"bad_rows": "skip"}));
    assert_eq!(
        log.events,
        [
            "1970-01-01T00:00:01Z User=ann note=a,\"b\"\r\nc",
            "1970-01-01T00:00:02Z User=bob note=5\" nail"
        ]
    );
    log.assert_warns("a.csv line 5");
}

#[test]
fn a_stray_quote_never_swallows_rows_unnoticed() {
    let unclosed = "user,time,note\nann,1,\"oops\nbob,2,x\n";
    assert_fails("a.csv", unclosed, json!({}), &["line 2", "never closed", "--quotes none"]);
    let closed_later = "user,time,note\nann,1,\"oops\nbob,2,\"x\"\n";
    assert_fails("a.csv", closed_later, json!({}), &["line 2", "over 2 lines"]);
    let log = read("a.csv", unclosed, json!({"quotes": "none"}));
    assert_eq!(log.events[0], "1970-01-01T00:00:01Z User=ann note=\"oops");
}

#[test]
fn a_row_of_the_wrong_width_is_bad() {
    assert_fails("a.csv", format!("{CLEAN}cy,30\n"), json!({}), &["line 4", "2 fields", "names 4"]);
    assert_fails("a.csv", format!("{CLEAN}cy,30,a,b,c\n"), json!({}), &["line 4", "5 fields"]);
}

#[test]
fn two_columns_cannot_share_a_name() {
    assert_fails(
        "a.csv",
        "user,time,a,a\nann,1,2,3\n",
        json!({}),
        &["two columns are named \"a\""],
    );
}

#[test]
fn a_column_without_a_name_is_kept() {
    let log = read("a.csv", ",user,time\n0,ann,1\n", json!({}));
    assert_eq!(log.events, ["1970-01-01T00:00:01Z User=ann column_1=0"]);
}

#[test]
fn other_encodings_are_read_when_named_or_marked() {
    let gbk = encoding_rs::GBK.encode(CLEAN).0;
    assert_eq!(read("a.csv", &gbk, json!({"encoding": "gbk"})).events, EVENTS);
    let marked = format!("\u{feff}{CLEAN}");
    assert_eq!(read("a.csv", &marked, json!({"encoding": "gbk"})).events, EVENTS);
    let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read("a.csv", &utf16, json!({})).events, EVENTS);
    assert_fails("a.csv", &utf16[2..], json!({}), &["--encoding utf-16le"]);
}

#[test]
fn invalid_text_is_never_replaced() {
    let gbk = encoding_rs::GBK.encode(CLEAN).0;
    assert_fails("a.csv", gbk, json!({}), &["line 2", "not valid UTF-8", "--encoding"]);
    let broken = b"user,time\nann,1\nb\xffb,2\n";
    assert_fails("a.csv", broken, json!({"encoding": "gbk"}), &["line 3", "GBK", "--encoding"]);
    assert_fails("a.csv", b"user,time,caf\xe9\nann,1,x\n", json!({}), &["line 1", "--encoding"]);
    let mut utf16: Vec<u16> = "\u{feff}user,time\nann".encode_utf16().collect();
    utf16.extend([0xd800, b','.into(), b'1'.into()]);
    let utf16: Vec<u8> = utf16.into_iter().flat_map(u16::to_le_bytes).collect();
    assert_fails("a.csv", utf16, json!({}), &["line 2", "UTF-16LE", "--encoding"]);
    assert_fails("a.csv", CLEAN, json!({"encoding": "klingon"}), &["--encoding \"klingon\""]);
}

#[test]
fn decimal_commas_are_pointed_out_and_converted_on_request() {
    let text = "user;time;price\nann;1;1.234,50\nbob;2;3\n";
    read("a.csv", text, json!({})).assert_warns("--decimal-comma price");
    let log = read("a.csv", text, json!({"decimal_comma": ["price"]}));
    assert_eq!(log.events[0], "1970-01-01T00:00:01Z User=ann price=1234.50");
}

#[test]
fn headers_that_differ_in_case_and_order_make_the_same_columns() {
    let inputs = vec![
        input("a.csv", "user,time,event,city\nann,10,home,北京\n"),
        input("b.csv", "City,Event,Time,User\n北京,home,10,ann\n"),
    ];
    assert_eq!(read_all(inputs, json!({})).unwrap().events, [EVENTS[0]; 2]);
    let reader =
        Reader::new(vec![input("b.csv", CLEAN.replace("city", "CITY"))], options(json!({})));
    assert_eq!(collect(reader.unwrap().known_columns(["city"])).unwrap().events, EVENTS);
}

#[test]
fn a_long_file_gives_the_same_batches_on_any_number_of_threads() {
    let padding = "x".repeat(500);
    let rows = (0..8000).map(|i| format!("u{i},{i},\"{padding}\n{i}\"\n"));
    let text = format!("user,time,note\n{}last,never,\n", rows.collect::<String>());
    let batches = |threads| {
        let reader = Reader::new(vec![input("a.csv", &text)], options(json!({"bad_rows": "skip"})));
        let mut batches = Vec::new();
        let consume = |batch| {
            batches.push(crate::describe(&batch));
            Ok(())
        };
        let report = reader.unwrap().threads(threads).read(consume, |_| {}).unwrap();
        assert!(report.warnings[0].contains("line 16002"), "{:?}", report.warnings);
        batches
    };
    let alone = batches(1);
    assert!(alone.len() > 3);
    assert_eq!(alone.concat().len(), 8000);
    for (i, event) in alone.concat().iter().enumerate() {
        assert!(event.ends_with(&format!(" User=u{i} note={padding}\n{i}")), "event {i}");
    }
    assert!(batches(5) == alone);
}

#[test]
fn stray_quotes_that_join_rows_get_a_warning() {
    let joined =
        "user\ttime\tnote\nu\t2026-01-01\t\"open\nv\t2026-01-02\tplain\nw\t2026-01-03\t6\"\n";
    read("log.tsv", joined, json!({})).assert_warns("pass --quotes none");
    for (quotes, events) in [("none", 3), ("double", 1)] {
        let log = read("log.tsv", joined, json!({"quotes": quotes}));
        assert_eq!((log.events.len(), log.report.warnings), (events, Vec::new()));
    }
    let note = "user,time,note\nu,2026-01-01,\"one\ntwo, three\"\n";
    assert_eq!(read("log.csv", note, json!({})).report.warnings, [""; 0]);
}
