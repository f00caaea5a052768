//! Slips in input and in queries, each of which would give a believable wrong number.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// The first event is on a Sunday.
const SIGNUP: &str = "user,ts,event
u,2025-01-05T09:30:00,signup
u,2025-01-06T10:00:00,pay
u,2025-02-03T10:00:00,pay
";

fn with(log: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("log.csv", log);
    sandbox
}

fn matching(sandbox: &Sandbox, condition: &str) -> Value {
    sandbox.json(&format!("count log.csv --strict --where '{condition}'"))["events"].clone()
}

#[test]
fn a_time_stays_one_through_a_case_and_in_a_measure() {
    let (sandbox, signup) = (with(SIGNUP), "first_touch(case when signup then time() end)");
    assert_eq!(matching(&sandbox, "first_touch(case when pay then month end) = 2025-01"), 2);
    assert_eq!(matching(&sandbox, "case 1 when 2 then null else month end <= 2025-01"), 2);
    assert_eq!(matching(&sandbox, &format!("pay and time() - {signup} < 604800")), 1);
    assert_eq!(matching(&sandbox, &format!("pay and {signup} >= 2025-01-05T10:00+01:00")), 2);
    assert_eq!(matching(&sandbox, "case when pay then month else event end = signup"), 1);
    let never = "coalesce(first_touch(case when pay then month end), event)";
    assert_eq!(matching(&sandbox, &format!("{never} != 2025-01-01")), 1);
    assert_eq!(matching(&sandbox, "case when pay then day end != never"), 2);

    let measures = "--measure a=min(time()) --measure b=max(day) --measure c=distinct(month)";
    assert_eq!(
        sandbox.json(&format!("count log.csv {measures} --strict"))["measures"],
        json!({"a": 1_736_069_400, "b": 1_738_540_800, "c": 2})
    );
}

#[test]
fn a_time_that_is_not_what_it_seems_gets_a_warning() {
    let sandbox = with(SIGNUP);
    for (flags, words) in [
        ("--where 'weekday() != Sunday'", "1 for Monday to 7 for Sunday"),
        ("--where 'weekday() in (0, 6)'", "so it is never 0"),
        (
            "--tz America/New_York --from 2024-11-04 --before 2024-11-05 --compare previous --by hour",
            "the clocks change at 2024-11-03",
        ),
        ("--where 'hour_of_day() >= 10:00'", "0 to 23"),
        ("--where 'week = 2025-01-07'", "the one that holds it is 2025-01-06"),
        ("--where 'time() >= 2026'", "write 2026-01-01"),
        ("--from 2026", "write 2026-01-01"),
        ("--from 2025-02-01 --before 2025-02-08 --compare previous", "the data already at"),
        (
            "--from 2025-01-06T09:00 --before 2025-01-06T10:30 --compare previous --by hour",
            "different points of",
        ),
    ] {
        sandbox.fails(&format!("count log.csv --strict {flags}"), 1, words);
    }
    assert_eq!(matching(&sandbox, "weekday() != 7 and week = 2025-01-06 and month = 2025"), 1);
    sandbox.ok("count log.csv --from 2025-02-01 --before 2025-02-04 --compare previous --strict");

    sandbox.ok("build log.csv -o idx");
    sandbox.fails("delete idx --from 2026", 2, "write 2026-01-01");
    sandbox.write("early.csv", "user,ts\nu,1000\nu,3000\n");
    assert_eq!(sandbox.json("count early.csv --time-format s --from 2026 --strict")["events"], 1);
}

#[test]
fn arithmetic_that_leaves_out_text_gets_a_warning() {
    let sandbox = with("user,ts,event,price,qty\nu,2025-01-01,pay,20,2\nu,2025-01-02,gift,$30,1\n");
    let warning = "`price` is used in arithmetic, which leaves out the events whose value is not \
        a number, such as \"$30\"";
    for query in [
        "count log.csv --sum 'price * qty'",
        "count log.csv --where 'qty + price * qty > 10'",
        "trend log.csv 'mean(price * qty)'",
        "sessions log.csv --sum 'price * qty'",
        "funnel log.csv pay gift --sum 'price * qty'",
        "retention log.csv --start pay --return gift --sum 'price * qty'",
        "audience log.csv 'sum(price * qty) > 10'",
    ] {
        sandbox.fails(&format!("{query} --strict"), 1, warning);
    }
    assert_eq!(matching(&sandbox, "pay and price * qty > 10 or gift"), 2);
    assert_eq!(matching(&sandbox, "price * qty is not null and price * qty > 10"), 1);
    sandbox.ok("count log.csv --sum 'price * qty' --where pay --strict");
    sandbox.ok("trend log.csv 'sum(price * qty, pay)' 'sum(coalesce(price * qty, 0))' --strict");
}

#[test]
fn an_event_id_that_stands_for_none_gets_a_warning() {
    let log = |id: &str, time: &str| {
        with(&format!("id,line,user,ts\n{id},0,bo,2026-01-05 09:00\n{id},0,cy,2026-01-05 {time}\n"))
    };
    for (id, columns, words) in [
        ("NULL", "id", "pass --null NULL"),
        ("1.23457E+18", "id", "looks rounded"),
        ("1.2345678901234568e+18", "id", "looks rounded"),
        ("", "id,line", "if it lacks a part"),
    ] {
        let build = format!("build log.csv -o idx --event-id {columns} --strict");
        log(id, "10:00").fails(&build, 1, words);
        assert_eq!(log(id, "09:00").json(&build)["duplicates"], 1);
    }
    let retried = with("id,line,user,ts\n7,,bo,2026-01-05 09:00\n7,,bo,2026-01-05 09:01\n");
    assert_eq!(retried.json("build log.csv -o idx --event-id id,line --strict")["duplicates"], 1);
    let build = "build log.csv -o idx --event-id 'concat(id, line)' --strict";
    assert_eq!(log("", "10:00").json(build)["events"], 2);
}

#[test]
fn an_append_that_spells_ids_or_times_otherwise_gets_a_warning() {
    for (first, later, words) in [
        ("101,1767600000000", "101.0,1767700000000", "is not the index's \"101\""),
        ("101.0,1767600000000", "101,1767700000000", "is not the index's \"101.0\""),
        ("101,1767600000000", "101,1767700000", "pass --time-format"),
    ] {
        let sandbox = with(&format!("user,ts\n{first}\n"));
        sandbox.ok("build log.csv -o idx --time-format ms");
        sandbox.write("later.csv", &format!("user,ts\n{later}\n"));
        sandbox.fails("append idx later.csv --strict", 1, words);
        sandbox.write("later.csv", &format!("user,ts\n{first}\n102.0,1767700000000\n"));
        sandbox.ok("append idx later.csv --strict");
    }
}

#[test]
fn tags_whose_ids_are_written_as_floats_get_a_warning_before_they_are_stored() {
    let sandbox = with("user,ts\n101,2026-01-05\n");
    sandbox.ok("build log.csv -o idx");
    let load = "tags load idx tags.csv --theme people --date 2026-01-05 --strict";
    sandbox.write("tags.csv", "user,tier\n101.0,gold\n");
    sandbox.fails(load, 1, "is not the index's \"101\"");
    assert_eq!(sandbox.json("inspect idx")["users"], 1);
    sandbox.write("tags.csv", "user,tier\n101,gold\n102.0,gold\n");
    sandbox.ok(load);
}

#[test]
fn a_json_number_has_no_thousands_separator() {
    let sandbox = with("user;ts;price\nann;2026-01-04;1.234,5\n");
    sandbox.ok("build log.csv -o idx --decimal-comma price");
    let row = |price| format!("{{\"user\":\"bo\",\"ts\":\"2026-01-05\",\"price\":{price}}}\n");
    sandbox.write("more.jsonl", &["2.125", "-0.5", "1e3", "\"1.000,25\""].map(row).concat());
    sandbox.ok("append idx more.jsonl --strict");
    assert_eq!(sandbox.json("count idx --sum price")["sums"]["price"], 3236.375);
}

#[test]
fn a_list_that_would_erase_nobody_is_not_passed_over() {
    let (sandbox, delete) = (Sandbox::with_index(), "delete idx --users-from list --missing-ok");
    sandbox.write("list", "user_id,requested_at\nann,2026-01-05\n");
    sandbox.fails(&format!("{delete} --strict"), 1, "so \"ann\" stays");
    sandbox.write("list", "a\0n\0n\0\n\0");
    sandbox.fails(delete, 1, "UTF-16");
    sandbox.write("list", "ann, Jo\nann\n");
    assert_eq!(sandbox.json(&format!("{delete} --strict"))["users_affected"], 1);
}

#[test]
fn another_export_of_the_same_tool_gets_a_warning() {
    let sandbox = with("id,user_id,timestamp,event,event_text\nm,bo,2026-01-05 09:00,paid,Paid\n");
    let build = "build log.csv -o idx --preset segment --strict";
    sandbox.fails(build, 1, "that needs the column \"received_at\"");
    sandbox.ok(&format!("{build} --event event_text --event-id id"));
}

#[test]
fn a_tar_archive_is_named() {
    with(&format!("{:\0<257}ustar\0", "log.csv")).fails("count log.csv", 1, "a tar archive");
}

#[test]
fn a_defined_column_that_tests_an_old_name_gets_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.write("log.csv", "user,time,event,price\nu,2026-01-01,pay,200\n");
    let file = "[columns]\nrev = 'case when pay then price else 0 end'\n[events]\nbuy = 'pay'\n";
    sandbox.write("defs.toml", file);
    sandbox.ok("build log.csv -o idx");
    sandbox.fails("define idx defs.toml --strict", 1, "rename it to \"buy\"");
    sandbox.ok("define idx defs.toml");
    sandbox.fails("count idx --sum rev --strict", 1, "rename it to \"buy\"");
}
