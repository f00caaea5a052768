use std::fs;
use std::io::Write;

use flate2::write::GzEncoder;
use serde_json::json;
use stepdex_ingest::{Input, Reader};

use crate::{assert_fails, collect, input, options, read, read_all};

const LOG: &str = "user,time\nann,1\n";

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn directories_are_read_in_name_order_with_their_partitions() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("at=b%2Fc/1.csv", LOG),
        ("at=__HIVE_DEFAULT_PARTITION__/1.csv", LOG),
        ("at=a/2.csv", "user,time,at\nbob,1,own\n"),
        ("at=a/1.csv", LOG),
        ("at=a/empty", ""),
        ("_temporary/1.csv", "junk"),
        ("at=a/.1.csv.crc", "junk"),
        ("_SUCCESS", "junk"),
        ("result.csv.metadata", "junk"),
    ];
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let log = collect(Reader::open(&[folder.path()], options(json!({}))).unwrap()).unwrap();
    let fields: Vec<_> = log.events.iter().map(|event| event.split_once(' ').unwrap().1).collect();
    assert_eq!(fields, ["User=ann", "User=ann at=a", "User=bob at=own", "User=ann at=b/c"]);
}

#[test]
fn a_file_of_an_unfinished_job_is_pointed_out_only_among_others() {
    let unfinished = || input("out/_temporary/0/1.csv", "user,time\nbob,2026-01-01\n");
    read_all(vec![input("out/1.csv", LOG), unfinished()], json!({}))
        .unwrap()
        .assert_warns("unfinished");
    assert!(read_all(vec![unfinished()], json!({})).unwrap().report.warnings.is_empty());
}

#[test]
fn a_missing_path_or_an_empty_directory_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    assert!(Input::find(&[folder.path()]).unwrap_err().to_string().contains("no files"));
    assert!(Input::find(&[folder.path().join("a.csv")]).unwrap_err().to_string().contains("a.csv"));
}

#[test]
fn compression_is_found_by_content_and_read_to_its_last_member() {
    let plain = read("a.csv", format!("{LOG}bob,2\n"), json!({}));
    let gzipped = [gzip(LOG.as_bytes()), gzip(b"bob,2\n")].concat();
    let zstd = [LOG, "bob,2\n"].map(|part| zstd::encode_all(part.as_bytes(), 1).unwrap()).concat();
    for bytes in [gzipped, zstd] {
        let log = read("-", &bytes, json!({}));
        assert_eq!(log.events, plain.events);
        assert_eq!(log.report.fingerprint, plain.report.fingerprint);
        let flags = json!({"bad_rows": "skip"});
        assert_fails("a.gz", &bytes[..bytes.len() - 3], flags, &["a.gz", "cut short"]);
    }
}

#[test]
fn the_fingerprint_tells_different_input_apart() {
    let print = |name, text, flags| read(name, text, flags).report.fingerprint;
    let mut prints = vec![
        print("a.csv", LOG, json!({})),
        print("a.csv", "user,time\nann,2\n", json!({})),
        print("a.csv", "time,user\n1,2\n", json!({})),
        print("a.csv", "user,time\n1,2\n", json!({})),
        print("dt=1/a.csv", LOG, json!({})),
        print("a.csv", LOG, json!({"event_name": "pay"})),
        read_all(vec![input("a.csv", LOG), input("b.csv", LOG)], json!({}))
            .unwrap()
            .report
            .fingerprint,
    ];
    prints.sort_unstable();
    prints.dedup();
    assert_eq!(prints.len(), 7);
}

#[test]
fn input_without_rows_is_read_with_a_warning() {
    for text in ["", "\n\n", "user,time\n"] {
        read("a.csv", text, json!({})).assert_warns("no rows");
    }
}

#[test]
fn an_old_workbook_is_named_as_such() {
    assert_fails("a.xls", b"\xd0\xcf\x11\xe0\xa1", json!({}), &["workbook", "as CSV"]);
}

#[test]
fn access_logs_are_found_by_content() {
    let lines = r#"192.0.2.7 - ann [10/Oct/2025:13:55:36 -0700] "GET /a/b?q=1 HTTP/1.1" 200 2326 "https://example.org/" "Bot \"x\" caf\xC3\xA9"
2001:db8::1 - - [10/Oct/2025:13:55:37 +0000] "POST http://example.org/pay HTTP/1.0" 302 -
example.org:443 192.0.2.8 - - [10/Oct/2025:13:55:38 +0000] "\x16\x03\xFF" 400 0 "-" "-" 0.004
"#;
    assert_eq!(
        read("access.log.1", lines, json!({})).events,
        [
            "2025-10-10T20:55:36Z User=192.0.2.7 Event=/a/b bytes=2326 method=GET protocol=HTTP/1.1 \
             referrer=https://example.org/ remote_user=ann status=200 url=/a/b?q=1 user_agent=Bot \"x\" café",
            "2025-10-10T13:55:37Z User=2001:db8::1 Event=/pay method=POST protocol=HTTP/1.0 status=302 \
             url=http://example.org/pay",
            "2025-10-10T13:55:38Z User=192.0.2.8 bytes=0 extra=0.004 request=\\x16\\x03\\xFF status=400 \
             vhost=example.org:443",
        ]
    );
    assert_fails(
        "access.log",
        format!("{lines}192.0.2.9 - - [10/Oct"),
        json!({}),
        &["line 4", "log format"],
    );
}
