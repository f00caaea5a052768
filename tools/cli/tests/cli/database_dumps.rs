//! Tables as databases' clients, R and awk print them.

use serde_json::json;

use crate::sandbox::Sandbox;

const FRAMED: [&str; 4] = [
    " user |    time    | price\n------+------------+-------\n  101 | 2026-01-05 |     3\n  \
     102 | 2026-01-06 |     4\n(2 rows)\n\n",
    "user|time|price\n101|2026-01-05|3\n102|2026-01-06|4\n(2 rows)\n",
    "user,time,price\n----,----,-----\n101,2026-01-05,3\n102,2026-01-06,4\n\n(2 rows affected)\n",
    "+------+------------+-------+\n| user | time       | price |\n+------+------------+-------+\n\
     |  101 | 2026-01-05 |     3 |\n|  102 | 2026-01-06 |     4 |\n+------+------------+-------+\n\
     2 rows in set (0.00 sec)\n",
];

#[test]
fn the_lines_around_a_printed_table_are_not_rows() {
    for table in FRAMED {
        let sandbox = Sandbox::with_log(table);
        assert_eq!(sandbox.json("build log.csv -o idx --strict")["rows_read"], 2, "{table}");
        sandbox.ok("tags load idx log.csv --theme crm --date 2026-01-06 --strict");
        let listed = sandbox.json("audience idx true --list --with 'sum(price)' --with tag.price");
        let row = |user, price: u8| json!({"user": user, "sum(price)": price, "tag.price": price.to_string()});
        assert_eq!(listed["rows"], json!([row("101", 3), row("102", 4)]), "{table}");
    }
}

#[test]
fn columns_of_fixed_width_are_refused() {
    let table = "user  time        city      coupon\n----  ----------  --------  ------\n\
                 101   2026-01-05  New York\n";
    for flags in ["", "--bad-rows skip --strict"] {
        Sandbox::with_log(table).fails(&format!("count log.csv {flags}"), 1, "the table as CSV");
    }
}

#[test]
fn a_later_header_that_renames_a_column_gets_a_warning() {
    let sandbox = Sandbox::with_log(
        "user,time,price\nann,2026-01-05,10\nuser,time,quantity\nbob,2026-01-05,3\n",
    );
    let built = sandbox.json("build log.csv -o idx --bad-rows skip");
    assert!(built["warnings"].to_string().contains("in the place of"), "{built}");
    sandbox.write("tags.csv", "user_id,tier\nann,gold\nuser_id,level\nbob,3\n");
    sandbox.fails("tags load idx tags.csv --theme crm --date 2026-01-05", 1, "is a header");
}

#[test]
fn numbers_with_exponents_get_a_warning_where_they_mislead() {
    let sandbox = Sandbox::with_log("user,time\n100000,1767600000\n100001,1767600312\n");
    sandbox.ok("build log.csv -o idx");
    for (rows, words) in [
        ("1e+05,1767700000", "is not the index's \"100000\""),
        ("1.23457e+07,1767700000", "looks rounded"),
        ("7,1.7676e+09\n8,1.76761e+09", "seem to have been rounded"),
    ] {
        sandbox.write("more.csv", &format!("user,time\n{rows}\n"));
        sandbox.fails("append idx more.csv --strict", 1, words);
    }
    sandbox.fails("delete idx --user 1e+05 --missing-ok --strict", 1, "which stays");
    // R writes only the round ones so.
    sandbox.write("more.csv", "user,time\n7,1.7676e+12\n8,1767600312000\n");
    sandbox.ok("append idx more.csv --strict");
}

#[test]
fn each_databases_null_gets_a_warning_whose_flag_can_be_pasted() {
    for (null, flag) in [(r"\\N", r"--null '\\N'"), ("null", "--null null")] {
        let sandbox = Sandbox::with_log(&format!("user,time,brand\nann,2026-01-05,{null}\n"));
        sandbox.fails("build log.csv -o idx --strict", 1, flag);
        sandbox.ok(&format!("build log.csv -o idx --strict {flag}"));
    }
    let typed = Sandbox::new();
    typed.write("log.jsonl", r#"{"user":"ann","time":"2026-01-05","origin":"null"}"#);
    typed.ok("count log.jsonl --strict");
    let sandbox = Sandbox::with_log("user,time,Price ($USD)\nann,2026-01-05,\"1,5\"\n");
    sandbox.fails("build log.csv -o idx --strict", 1, "--decimal-comma 'Price ($USD)'");
}

#[test]
fn ids_with_and_without_a_point_get_a_warning_where_they_are_told_apart() {
    let log = |second| {
        format!("user,time,event,item\nann,1767600000,view,7\nann,1767600001,pay,{second}\n")
    };
    let sandbox = Sandbox::with_log(&log("7.0"));
    sandbox.fails("funnel log.csv view pay --hold item --strict", 1, "write item + 0");
    sandbox.fails("count log.csv --measure 'distinct(item)' --strict", 1, "write item + 0");
    let held = sandbox.json("funnel log.csv view pay --hold 'item + 0' --strict");
    assert_eq!(held["steps"][1]["count"], 1);
    sandbox.write("log.csv", &log("8.0"));
    sandbox.ok("count log.csv --measure 'distinct(item)' --strict");
    // Versions are written in both ways on purpose.
    sandbox.write("log.csv", &(log("7.0") + "bob,1767600002,view,8.1\n"));
    sandbox.ok("count log.csv --measure 'distinct(item)' --strict");
}

#[test]
fn clickhouses_row_of_types_is_no_row() {
    let csv = "\"user\",\"time\",\"price\"\n\"String\",\"DateTime64(3, 'UTC')\",\"Nullable(Decimal(9, 2))\"\n";
    let tsv = "user\ttime\tprice\nLowCardinality(String)\tDateTime\tUInt64\n";
    for (head, delimiter) in [(csv, ","), (tsv, "\t")] {
        let file = |user| format!("{head}{}\n", [user, "2026-01-05", "3"].join(delimiter));
        let sandbox = Sandbox::with_log(&(file("ann") + &file("String")));
        assert_eq!(sandbox.json("build log.csv -o idx --strict")["rows_read"], 2, "{head}");
        sandbox.write("tags.csv", &file("ann"));
        let loaded = sandbox.json("tags load idx tags.csv --theme crm --date 2026-01-06 --strict");
        assert_eq!(loaded["users_tagged"], 1, "{head}");
    }
}

#[test]
fn a_row_is_kept_unless_it_has_real_types_just_under_a_header() {
    let sandbox = Sandbox::with_index();
    let load = "tags load idx tags.csv --theme crm --date 2026-01-06";
    for (rows, read) in [
        ("Point,Dynamic\nann,pro", 2),
        ("Int7,Dynamic\nann,pro", 2),
        ("String,Array\nann,pro", 2),
        ("ann,pro\nString,String\nPoint7,Dynamic", 3),
        ("String,String\nString,Date", 1),
    ] {
        sandbox.write("tags.csv", &format!("user,plan\n{rows}\n"));
        assert_eq!(sandbox.json(load)["rows_read"], read, "{rows}");
    }
    sandbox.write("tags.csv", "String,String\nann,pro\n");
    assert_eq!(sandbox.json(&format!("{load} --columns user,plan"))["rows_read"], 2);

    // Text is decoded a mebibyte at a time, and here the first of them ends between the two rows.
    let long = String::from_iter((0..1024).map(|user| format!("{user:04},{}\n", "x".repeat(1018))));
    for (above, read) in [("user,plan", 1025), ("carl,plus", 1027)] {
        let start = &long[..long.len() - 16];
        sandbox
            .write("tags.csv", &format!("user,plan\n{start}\n{above}\nString,String\nann,pro\n"));
        assert_eq!(sandbox.json(load)["rows_read"], read, "{above}");
    }
}

#[test]
fn na_gets_a_warning_only_where_it_stands_for_a_missing_value() {
    let quoted = |rows: &str| format!("\"user\",\"time\",\"x\"\n{rows}");
    let plain = |rows: &str| format!("user,time,x\n{rows}");
    let many = |row: &str| row.repeat(300);
    for (log, missing) in [
        (quoted("\"ann\",2026-01-05,NA\n\"bob\",2026-01-05,\"DE\"\n"), 1),
        (plain(&(many("ann,2026-01-05,NA\n") + "bob,2026-01-05,1e+05\n")), 300),
    ] {
        let sandbox = Sandbox::with_log(&log);
        sandbox.fails("count log.csv --strict", 1, "--null NA");
        let counted = sandbox.json("count log.csv --strict --null NA --where 'x is null'");
        assert_eq!(counted["events"], missing);
        sandbox.ok("count log.csv --strict --drop x");
    }
    let rare_user = quoted(&(many("\"ann\",2026-01-05,\"a\"\n") + "NA,2026-01-05,\"a\"\n"));
    Sandbox::with_log(&rare_user).fails("count log.csv --strict", 1, "--null NA");
    for log in [
        quoted("\"ann\",2026-01-05,\"NA\"\n\"bob\",2026-01-05,\"DE\"\n"),
        quoted("ann,2026-01-05,NA\nbob,2026-01-05,DE\n"),
        plain("\"ann, jr\",2026-01-05,NA\nbob,2026-01-05,DE\n"),
        plain("ann,2026-01-05,NA\n"),
    ] {
        let counted = Sandbox::with_log(&log).json("count log.csv --strict --where 'x = NA'");
        assert_eq!(counted["events"], 1, "{log}");
    }
}
