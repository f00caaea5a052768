//! Zip archives, workbooks, bzip2 and xz.

use std::io::{Cursor, Write};

use serde_json::json;
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::files::gzip;
use crate::{assert_fails, input, read, read_all};

const LOG: &[u8] = b"user,time\nann,1\n";

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::best());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Style 1 is a date, 2 a time of day, and 3 a duration.
fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let (mut listed, mut targets, mut parts) = (String::new(), String::new(), Vec::new());
    let base = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    for (name, rows) in sheets {
        listed += &format!(r#"<sheet name="{name}" sheetId="1" r:id="{name}"/>"#);
        targets += &format!(
            r#"<Relationship Id="{name}" Type="{base}/worksheet" Target="worksheets/{name}.xml"/>"#
        );
        let (rows, merged) = rows.split_at(rows.find("<mergeCells>").unwrap_or(rows.len()));
        parts.push((
            format!("xl/worksheets/{name}.xml"),
            format!("<worksheet><sheetData>{rows}</sheetData>{merged}</worksheet>"),
        ));
    }
    let root =
        format!(r#"<Relationship Id="w" Type="{base}/officeDocument" Target="xl/workbook.xml"/>"#);
    let styles = r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/><xf numFmtId="21"/><xf numFmtId="46"/></cellXfs></styleSheet>"#;
    parts.extend([
        ("[Content_Types].xml".into(), "<Types/>".into()),
        ("_rels/.rels".into(), format!("<Relationships>{root}</Relationships>")),
        (
            "xl/workbook.xml".into(),
            format!(r#"<workbook xmlns:r="{base}"><sheets>{listed}</sheets></workbook>"#),
        ),
        ("xl/_rels/workbook.xml.rels".into(), format!("<Relationships>{targets}</Relationships>")),
        ("xl/styles.xml".into(), styles.into()),
    ]);
    zip(&Vec::from_iter(parts.iter().map(|(name, xml)| (name.as_str(), xml.as_bytes()))))
}

fn texts(cells: &[&str]) -> String {
    cells.iter().map(|text| format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#)).collect()
}

#[test]
fn an_archive_is_read_like_a_directory() {
    let later = gzip(br#"{"user":"bo","time":2000000000000}"#);
    let members: [(&str, &[u8]); 4] = [
        ("p/pay#0.json.gz", &later),
        ("./p/dt=1/view.csv", LOG),
        ("__MACOSX/p/._view.csv", b"junk"),
        ("p/empty.csv", b""),
    ];
    let log = read("a.zip", zip(&members), json!({"event_from_file": true}));
    assert_eq!(
        log.events,
        [
            "1970-01-01T00:00:01Z User=ann Event=view dt=1",
            "2033-05-18T03:33:20Z User=bo Event=pay#0"
        ]
    );
    let plain = read("a.csv", LOG, json!({})).report.fingerprint;
    assert_eq!(read("-", zip(&[("a.csv", LOG)]), json!({})).report.fingerprint, plain);
}

#[test]
fn an_archive_that_cannot_be_read_whole_is_refused() {
    let whole = zip(&[("a.csv", LOG)]);
    for (bytes, fault) in [
        (whole[..whole.len() - 9].to_vec(), "not a whole, readable zip"),
        ([&whole[..], &zip(&[("other.csv", LOG)])].concat(), "several archives"),
        (zip(&[]), "holds no files"),
        (zip(&[("b.zip", &whole)]), "a.zip/b.zip: an archive inside another"),
        (zip(&[("t/a.csv", LOG), ("t/_delta_log/0.json", b"{}")]), "may keep old files"),
        (zip(&[("b.csv", b"user,time\nann\n")]), "a.zip/b.csv line 2"),
    ] {
        assert_fails("a.zip", bytes, json!({}), &[fault]);
    }
}

#[test]
fn bzip2_and_xz_are_read_to_their_last_stream() {
    let xz = include_bytes!("../data/one-event.csv.xz").to_vec();
    for packed in [bzip2(LOG), xz] {
        assert_eq!(read("a.csv.x", packed.repeat(2), json!({})).events.len(), 2);
        assert_fails("a", &packed[..packed.len() - 5], json!({}), &["cut short"]);
    }
}

#[test]
fn a_file_that_expands_too_far_is_refused() {
    let blank = [vec![b' '; 1 << 20], vec![b'\n']].concat();
    let bomb = [bzip2(LOG), bzip2(&blank).repeat(70)].concat();
    assert_fails("a.bz2", bomb, json!({}), &["past the limit of 1000 times its size"]);
}

#[test]
fn a_sheet_is_read_as_it_is_shown() {
    let rows = format!(
        r#"<row r="1">{}</row><row r="3">{}</row>
           <row r="4"><c><v>7</v></c><c s="1"><v>46082.749999999</v></c><c s="2"><v>0.5</v></c><c><v>1.5</v></c></row>
           <row r="6">{}<c s="1"><v>46082</v></c></row>"#,
        texts(&["Payments"]),
        texts(&["User", "Time", "at", "price"]),
        texts(&["007"])
    );
    let book = workbook(&[("Empty", ""), ("Log", &rows)]);
    let expected =
        ["2026-03-01T18:00:00Z User=7 at=12:00:00 price=1.5", "2026-03-01T00:00:00Z User=007"];
    for (name, bytes) in [("a.xlsx", book.clone()), ("a.zip", zip(&[("a.xlsx", &book)]))] {
        let log = read(name, bytes, json!({"encoding": "gbk"}));
        assert_eq!(
            (log.events, log.report.warnings),
            (expected.map(String::from).to_vec(), vec![])
        );
    }
    assert_fails("a.xlsx", book, json!({"user": "price"}), &["a.xlsx row 6"]);
}

#[test]
fn a_number_cell_has_no_thousands_separator() {
    let (header, start) =
        (texts(&["user", "time", "price", "weight"]), texts(&["a", "2026-01-05"]));
    let (number, text) = ("<c><v>1.125</v></c>", texts(&["1.125"]));
    let rows =
        format!("<row>{header}</row><row>{start}{number}{number}</row><row>{start}{text}</row>");
    let log = read("a.xlsx", workbook(&[("Log", &rows)]), json!({"decimal_comma": ["price"]}));
    let expected = ["User=a price=1.125 weight=1.125", "User=a price=1125"];
    assert_eq!(log.events, expected.map(|it| format!("2026-01-05T00:00:00Z {it}")));
}

#[test]
fn what_a_workbook_hides_or_rounds_is_pointed_out() {
    let sheet = |user| {
        format!(
            "<row>{}</row><row><c><v>{user}</v></c><c><v>1</v></c></row>",
            texts(&["user", "time"])
        )
    };
    let book = workbook(&[("May", &sheet("1")), ("June", &sheet("1.23456789012345E+18"))]);
    read("a.xlsx", &book, json!({})).assert_warns("--sheet June");
    let june = read_all(vec![input("a.xlsx", &book)], json!({"sheet": "june"})).unwrap();
    june.assert_warns("rounded by a spreadsheet");
    assert_fails("a.xlsx", &book, json!({"sheet": "July"}), &["\"May\", \"June\""]);
}

/// A sheet whose column `n` has some numbers in one style.
fn column_of(numbers: impl Iterator<Item = String>, style: u8) -> Vec<u8> {
    let row =
        |n| format!(r#"<row><c><v>1</v></c><c><v>1</v></c><c s="{style}"><v>{n}</v></c></row>"#);
    let (header, rows) = (texts(&["user", "time", "n"]), String::from_iter(numbers.map(row)));
    workbook(&[("a", &format!("<row>{header}</row>{rows}"))])
}

#[test]
fn sixteen_digits_that_always_end_in_one_zero_were_rounded() {
    for (step, is_rounded) in [(10, true), (1, false), (1000, false)] {
        let numbers = (0..50u64).map(|n| (1_234_567_890_123_000 + n * step).to_string());
        let warnings = read("a.xlsx", column_of(numbers, 0), json!({})).report.warnings;
        assert_eq!(warnings.iter().any(|it| it.contains("rounded")), is_rounded, "{step}");
    }
}

#[test]
fn a_duration_keeps_its_form_past_a_day() {
    let book = column_of(["0.5", "1.5"].into_iter().map(String::from), 3);
    let events = read("a.xlsx", book, json!({})).events;
    assert!(events[0].ends_with("n=12:00:00") && events[1].ends_with("n=36:00:00"), "{events:?}");
}

#[test]
fn cells_that_seem_to_have_values_and_do_not_are_pointed_out() {
    let warnings = |cell: &str, merged: &str| {
        let (header, row) = (texts(&["user", "time", "n"]), "<c><v>1</v></c>".repeat(2));
        let sheet = format!(
            r#"<row>{header}</row><row>{row}{cell}</row><mergeCells><mergeCell ref="{merged}"/></mergeCells>"#
        );
        read("a.xlsx", workbook(&[("May", &sheet)]), json!({})).report.warnings.concat()
    };
    assert!(warnings("<c><f>2*3</f><v></v></c>", "D1:E2").contains("formula in row 2"));
    assert!(warnings("<c><v>6</v></c>", "C2:C3").contains("merged over rows 2 to 3"));
    for cell in ["<c><f>2*3</f><v>6</v></c>", r#"<c t="str"><f>""</f><v></v></c>"#] {
        assert_eq!(warnings(cell, "D1:E2"), "");
    }
}
