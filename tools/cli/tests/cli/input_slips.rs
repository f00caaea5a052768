//! Slips in input, each of which would give a believable wrong number.

use crate::sandbox::Sandbox;

#[test]
fn an_event_id_that_stands_for_none_gets_a_warning() {
    let log = |id: &str, time: &str| {
        Sandbox::with_log(&format!(
            "id,line,user,ts\n{id},0,bo,2026-01-05 09:00\n{id},0,cy,2026-01-05 {time}\n"
        ))
    };
    for (id, columns, words) in [
        ("NULL", "id", "pass --null NULL"),
        ("1.23457E+18", "id", "looks rounded"),
        ("1.2345678901234568e+18", "id", "looks rounded"),
        ("", "id,line", "if it lacks a part"),
    ] {
        let build = format!("build log.csv -o idx --event-id {columns} --strict");
        log(id, "10:00").fails(&build, 1, words);
        match id {
            "" => assert_eq!(log(id, "09:00").json(&build)["duplicates"], 1),
            _ => log(id, "09:00").fails(&build, 1, words),
        }
    }
    Sandbox::with_log("id,user,ts\nNone,bo,2026-01-05\n").fails(
        "count log.csv --event-id id --strict",
        1,
        "--null",
    );
    let retried =
        Sandbox::with_log("id,line,user,ts\n7,,bo,2026-01-05 09:00\n7,,bo,2026-01-05 09:01\n");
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
        let sandbox = Sandbox::with_log(&format!("user,ts\n{first}\n"));
        sandbox.ok("build log.csv -o idx --time-format ms");
        sandbox.write("later.csv", &format!("user,ts\n{later}\n"));
        sandbox.fails("append idx later.csv --strict", 1, words);
        sandbox.write("later.csv", &format!("user,ts\n{first}\n102.0,1767700000000\n"));
        sandbox.ok("append idx later.csv --strict");
    }
}

/// A header, and then a row for each of `ids`.
fn numbered(header: &str, ids: std::ops::Range<u32>, row: impl Fn(u32) -> String) -> String {
    ids.fold(format!("{header}\n"), |log, id| log + &row(id) + "\n")
}

#[test]
fn ids_that_are_written_in_two_ways_get_a_warning_in_every_role() {
    let header = "id,user,dev,ts";
    for (flags, later, words) in [
        ("--event-id id", "1.0,7,11,2026-01-05 09:00", "written like \"1.0\""),
        ("--event-id user,ts", "1,7,11,2026-01-05T09:00", "written like \"7|2026-01-05T09:00\""),
        ("--device dev", "2,7,11.0,2026-01-06 09:00", "the device \"11.0\" is new"),
        ("", "2,7.0,11,2026-01-06 09:00", "the user \"7.0\" is new"),
    ] {
        let sandbox = Sandbox::with_log(&format!("{header}\n1,7,11,2026-01-05 09:00\n"));
        sandbox.write("later.csv", &format!("{header}\n{later}\n"));
        sandbox.fails(&format!("build log.csv later.csv -o idx {flags} --strict"), 1, "in one way");
        sandbox.ok(&format!("build log.csv -o idx {flags} --strict"));
        sandbox.fails("append idx later.csv --strict", 1, words);
        sandbox.write("later.csv", &format!("{header}\n2,8,12,2026-01-06 09:00\n"));
        sandbox.ok("append idx later.csv --strict");
    }

    let sandbox =
        Sandbox::with_log(&numbered("user,dev,ts", 0..500, |id| format!("{id},d{id},2026-01-05")));
    sandbox.ok("build log.csv -o idx --device dev");
    let newest_first = |id| format!("{}.0,d{id},2026-01-06", 700 - id);
    sandbox.write("later.csv", &numbered("user,dev,ts", 0..300, newest_first));
    sandbox.fails("append idx later.csv --strict", 1, "is not the index's");
    sandbox.write("links.csv", "user,device\n7.0,d9\n");
    sandbox.write("later.csv", "user,dev,ts\n,d9,2026-01-06\n");
    sandbox.fails("append idx later.csv --id-map links.csv --strict", 1, "the index's \"7\"");
    sandbox.write("erase.txt", "7.0\n");
    let erase = "delete idx --users-from erase.txt --remember --missing-ok --strict";
    sandbox.fails(erase, 1, "the index's \"7\", which stays");
}

#[test]
fn event_ids_that_start_again_each_night_get_a_warning() {
    let night = |day: u32| numbered("id,user,ts", 0..20, |id| format!("{id},u,2026-01-0{day}"));
    let sandbox = Sandbox::with_log(&night(5));
    sandbox.ok("build log.csv -o idx --event-id id");
    sandbox.write("later.csv", &night(6));
    sandbox.fails("append idx later.csv --strict", 1, "20 rows are dropped");
    sandbox.write("later.csv", &(night(5) + "20,u,2026-01-06\n"));
    assert_eq!(sandbox.json("append idx later.csv --strict")["duplicates"], 20);
}

#[test]
fn input_that_loses_its_users_or_its_event_names_gets_a_warning() {
    let sandbox = Sandbox::with_log("user_id,dev,ts\nann,d1,2026-01-05\n");
    sandbox.ok("build log.csv -o idx --device dev --event-name pay");
    let renamed = |id| format!(r#"{{"login":{id},"dev":"d2","ts":"2026-01-06"}}"#);
    for (file, rows, words) in [
        ("a.csv", "login,dev,ts\nann,d2,2026-01-06\n", "pass --user login"),
        ("a.jsonl", &numbered("", 0..20, renamed), "pass --user login"),
        ("b.csv", "user_id,dev,ts,event\nann,d2,2026-01-06,item\n", "pass --event event"),
    ] {
        sandbox.write(file, rows);
        sandbox.fails(&format!("append idx {file} --strict"), 1, words);
    }
    sandbox.write("anonymous.jsonl", r#"{"dev":"d2","ts":"2026-01-06","utm":"ads"}"#);
    sandbox.ok("append idx anonymous.jsonl --strict");

    let row = |id| format!(r#"{{"user":{id},"ts":"2026-01-06","event_name":"pay"}}"#);
    sandbox.write("other.jsonl", &numbered("", 0..20, row));
    sandbox.fails(
        "build b.csv other.jsonl -o both --user 'coalesce(user_id, user)' --strict",
        1,
        "other.jsonl has no event column",
    );
}

#[test]
fn json_that_pandas_wrote_whole_gets_the_right_advice() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", r#"{"user":{"0":"a","1":"b"},"ts":{"0":1767600000,"1":1767600001}}"#);
    sandbox.fails("count a.json", 1, "orient='records'");
    let rows = r#"[{"user":"a","ts":"2026-01-05"},{"user":"b","ts":"2026-01-05"}]"#;
    sandbox
        .write("b.json", &format!(r#"{{"schema":{{"fields":[{{"name":"ts"}}]}},"data":{rows}}}"#));
    sandbox.fails("count b.json", 1, "Try: --explode data");
}

#[test]
fn tags_whose_ids_are_written_as_floats_get_a_warning_before_they_are_stored() {
    let sandbox = Sandbox::with_log("user,ts\n101,2026-01-05\n");
    sandbox.ok("build log.csv -o idx");
    let load = "tags load idx tags.csv --theme people --date 2026-01-05 --strict";
    sandbox.write("tags.csv", "user,tier\n101.0,gold\n");
    sandbox.fails(load, 1, "is not the index's \"101\"");
    assert_eq!(sandbox.json("inspect idx")["users"], 1);
    sandbox.write("tags.csv", "user,tier\n101,gold\n102.0,gold\n");
    sandbox.ok(load);
}

#[test]
fn tags_that_miss_their_users_or_replace_others_get_a_warning() {
    let sandbox = Sandbox::with_log(
        "user,ts\n00101,2026-01-05\n103,2026-01-05\nann@example.org,2026-01-05\n",
    );
    sandbox.ok("build log.csv -o idx");
    let load = "tags load idx tags.csv --theme crm --date 2026-01-05 --strict";
    for (id, known) in [("101", "00101"), ("103 ", "103"), ("Ann@example.org", "ann@example.org")] {
        sandbox.write("tags.csv", &format!("user,tier\n\"{id}\",gold\n"));
        sandbox.fails(load, 1, &format!("is not the index's {known:?}"));
    }
    let strangers = numbered("user,tier", 0..20, |id| format!("crm-{id},gold"));
    sandbox.write("tags.csv", &strangers);
    sandbox.fails(load, 1, "none of 20 ids");
    sandbox.write("tags.csv", &(strangers + "103,gold\n"));
    sandbox.ok(load);

    let derive = "tags derive idx --theme crm --date 2026-01-05 --strict --tag n=count()";
    sandbox.fails(derive, 1, "the tag \"tier\"");
    sandbox.write("tags.csv", "user,plan\n103,pro\n");
    sandbox.fails(load, 1, "the tag \"tier\"");
}

#[test]
fn dates_whose_order_is_in_doubt_get_a_warning() {
    let sandbox =
        Sandbox::with_log("user,ts\nu,2026-01-03 09:00\nu,2026-12-03 09:00\nu,13/03/2026 09:00\n");
    sandbox.fails("count log.csv --strict", 1, "may have swapped their days and months");
    for (file, date) in [("a.csv", "31/01/2026"), ("b.csv", "02/01/2026"), ("c.csv", "01/30/2026")]
    {
        sandbox.write(file, &format!("user,ts\nu,{date}\n"));
    }
    sandbox.fails("build a.csv b.csv c.csv -o idx --strict", 1, "b.csv: its days and months");
    sandbox.ok("build a.csv b.csv -o idx --strict --time-format dmy");
    sandbox.fails("append idx c.csv", 1, "among dates with the day first");
    sandbox.ok("append idx c.csv --strict --time-format auto");
}

#[test]
fn an_append_can_take_back_the_builds_way_of_reading() {
    let sandbox = Sandbox::with_log("user;ts;price\na;2026-01-11 09:00;12,50\n");
    sandbox.ok(
        "build log.csv -o idx --decimal-comma price --delimiter ; --tz Europe/Paris --input-tz UTC",
    );
    sandbox.write("b.csv", "user,ts,price\nb,2026-01-12 09:00,12.50\nb,2026-01-12 09:00,1.125\n");
    sandbox.fails("append idx b.csv", 1, "the build's --delimiter ';' --decimal-comma price");
    sandbox.fails("append idx b.csv --decimal-comma=", 1, "the build's --delimiter ';'\n");
    sandbox.fails("append idx b.csv --delimiter , --strict", 1, "has decimal points");
    sandbox.ok("append idx b.csv --delimiter , --decimal-comma= --tz America/New_York --strict");
    let answer = sandbox.json("count idx --sum price --where 'time() = 2026-01-12T14:00Z'");
    assert_eq!(answer["sums"]["price"], 13.625);
}

#[test]
fn a_databases_nulls_wrappers_and_day_numbers_get_a_warning() {
    let sandbox = Sandbox::with_log(
        "user,ts,coupon\na,2026-01-11T00:00Z,\\N\nb,2026-01-11 09:00:00.1 +0800 CST m=+0.001,x\n",
    );
    sandbox.fails("count log.csv --strict", 1, "if it stands for a missing value");
    assert_eq!(
        sandbox.json("count log.csv --strict --null \\N --where 'coupon is null'")["events"],
        1
    );
    let row = |amount| format!("{{\"user\":1,\"ts\":\"2026-01-11\",\"amt\":{amount}}}\n");
    sandbox.write("a.jsonl", &["5", r#"{"$numberDecimal":"7.5"}"#].map(row).concat());
    sandbox.fails("count a.jsonl --strict", 1, "--rename 'amt.$numberDecimal=amt'");
    let renamed = sandbox.json("count a.jsonl --strict --sum amt --rename amt.$numberDecimal=amt");
    assert_eq!(renamed["sums"]["amt"], 12.5);
    Sandbox::with_log("user,ts\na,2461051.875\n").fails("count log.csv --strict", 1, "Julian days");
}

#[test]
fn a_json_number_has_no_thousands_separator() {
    let sandbox = Sandbox::with_log("user;ts;price\nann;2026-01-04;1.234,5\n");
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
    let sandbox = Sandbox::with_log(
        "id,user_id,timestamp,event,event_text\nm,bo,2026-01-05 09:00,paid,Paid\n",
    );
    let build = "build log.csv -o idx --preset segment --strict";
    sandbox.fails(build, 1, "that needs the column \"received_at\"");
    sandbox.ok(&format!("{build} --event event_text --event-id id"));
}

#[test]
fn a_tar_archive_is_named() {
    Sandbox::with_log(&format!("{:\0<257}ustar\0", "log.csv")).fails(
        "count log.csv",
        1,
        "a tar archive",
    );
}

#[test]
fn times_that_would_be_misread_are_named_for_what_they_are() {
    let log = |times: [&str; 2]| {
        Sandbox::with_log(&format!("user,time\na,{}\nb,{}\n", times[0], times[1]))
    };
    for (times, pattern) in [
        (["260101103000", "260102235959"], "%y%m%d%H%M%S"),
        (["2601011030", "2601022359"], "%y%m%d%H%M"),
        (["260101", "260102"], "%y%m%d"),
    ] {
        log(times).fails("count log.csv --strict", 1, &format!("--time-format {pattern}\n"));
        let days =
            log(times).ok(&format!("count log.csv --strict --by day --time-format {pattern}"));
        assert!(days.contains("2026-01-02"), "{days}");
    }
    log(["1701011030", "1701022359"]).ok("count log.csv --strict");
    log(["13/01/2026", "01/14/2026"]).fails("count log.csv", 1, "some dates have the day first");
}

#[test]
fn a_number_for_nobody_gets_a_warning_if_it_stands_out() {
    let log = |nobody: &str, rows: usize| {
        let users = (1..=200).map(|it| it.to_string()).chain(vec![nobody.to_owned(); rows]);
        Sandbox::with_log(
            &users.fold("user,time\n".to_owned(), |log, id| log + &id + ",2026-01-01\n"),
        )
    };
    for nobody in ["0", "-1", "<NA>", "[object Object]"] {
        log(nobody, 20).fails("count log.csv --strict", 1, "if it stands for nobody");
    }
    log("0", 5).ok("count log.csv --strict");
}
