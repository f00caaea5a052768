//! However a log was saved, a numeric condition gives the same answer or a message with the cause.

use crate::sandbox::Sandbox;

const QUERY: &str = "--where 'pay and price > 10' --sum price --format csv --strict";

const CSV: &str = "\
user,time,event,price
ann,2026-01-25 09:00,pay,1234.5
bob,2026-01-25 10:00,pay,26.9
cy,2026-01-25 11:00,pay,9
";

const JSONL: &str = r#"{"user":"ann","time":"2026-01-25 09:00","event":"pay","price":1234.5}
{"user":"bob","time":"2026-01-25 10:00","event":"pay","price":26.9}
{"user":"cy","time":"2026-01-25 11:00","event":"pay","price":9}
"#;

#[test]
fn other_spellings_of_one_log_give_one_answer() {
    let sandbox = Sandbox::new();
    let quoted = |line: &str| format!("\"{}\"\n", line.replace(',', "\",\""));
    let csv = [
        CSV.replace(',', ";"),
        CSV.replace(',', "\t"),
        CSV.replace(',', ", "),
        CSV.replace('\n', ",\n"),
        CSV.lines().map(quoted).collect(),
        format!("Payments in January\n\n{CSV},,,\n"),
        CSV.replace("2026-01-25", "25/01/2026"),
    ];
    let jsonl = [JSONL.replace("26.9", "\"26.9\""), JSONL.replace("\":", "\" : ")];
    for (name, clean, own) in [("a.csv", CSV, &csv[..]), ("a.jsonl", JSONL, &jsonl[..])] {
        let common = [
            clean.to_owned(),
            format!("\u{feff}{}", clean.replace('\n', "\r\n")),
            clean.replace('\n', "\n\n").trim_end().to_owned(),
            clean.replace("26.9", "26.90").replace("1234.5", "1.2345E+3"),
        ];
        for text in common.iter().chain(own) {
            sandbox.write(name, text);
            let answer = sandbox.ok(&format!("count {name} {QUERY}"));
            assert_eq!(answer.lines().nth(1), Some("2,2,1261.4"), "{text:?}");
        }
    }
}

#[test]
fn a_value_that_the_condition_would_miss_is_named() {
    let sandbox = Sandbox::new();
    for (name, clean) in [("a.csv", CSV), ("a.jsonl", JSONL)] {
        for price in ["$26.90", "26,90", "1,026.90", "26.9 EUR", "２６.９", "#VALUE!", "n/a"] {
            sandbox.write(name, &clean.replace("26.9", &format!("\"{price}\"")));
            sandbox.fails(&format!("count {name} {QUERY}"), 1, price);
        }
        for event in ["PAY", "pay.", "pay ", "ｐａｙ"] {
            sandbox.write(name, &clean.replacen("pay", event, 1));
            sandbox.fails(&format!("count {name} {QUERY}"), 1, &format!("\"{event}\""));
        }
    }
}

#[test]
fn an_index_remembers_backslash_quotes() {
    let sandbox = Sandbox::new();
    sandbox.write("1.csv", "user,time,p\nann,2026-01-25,\"27\\\" tv\"\n");
    sandbox.write("2.csv", "user,time,p\nann,2026-01-26,\"C:\\\\dir, x\"\n");
    sandbox.ok("build 1.csv -o idx --quotes backslash");
    sandbox.ok("append idx 2.csv --strict");
    assert_eq!(
        sandbox.ok("export idx --format jsonl").lines().collect::<Vec<_>>(),
        [
            r#"{"user":"ann","time":"2026-01-25T00:00:00Z","p":"27\" tv"}"#,
            r#"{"user":"ann","time":"2026-01-26T00:00:00Z","p":"C:\\dir, x"}"#
        ]
    );
}

#[test]
fn an_empty_link_table_says_so() {
    let sandbox = Sandbox::new();
    sandbox.write("links.csv", "");
    let words = "links.csv: the file is empty";
    sandbox.fails("build log.csv -o idx --device os --id-map links.csv --strict", 1, words);
    sandbox.ok("build log.csv -o idx --device os");
    sandbox.fails("append idx --id-map links.csv --strict", 1, words);
}

#[test]
fn a_decoder_that_panics_gives_an_error_and_no_other_text() {
    let sandbox = Sandbox::with_log("user,ts,event\na,2026-01-05,x\nb,2026-01-06,y\n");
    sandbox.ok("export log.csv -o log.parquet");
    let whole = std::fs::read(sandbox.path("log.parquet")).unwrap();
    let mut messages = (0..whole.len()).map(|at| {
        let mut damaged = whole.clone();
        damaged[at] ^= 4;
        std::fs::write(sandbox.path("log.parquet"), damaged).unwrap();
        sandbox.run("count log.parquet").stderr
    });
    let message = messages.find(|it| it.contains("its decoder failed")).unwrap();
    assert!(!message.contains("panicked"), "{message}");
}
