//! What keeps a job that runs unattended from spoiling an index.

use serde_json::json;

use crate::sandbox::Sandbox;

/// `rows` events on one day of January. Every other one has a value in the last column.
pub fn day(day: u32, rows: u32, last_column: &str) -> String {
    let row = |n: u32| {
        let (event, price) = if n.is_multiple_of(2) { ("pay", "5") } else { ("home", "") };
        format!("u{n},2026-01-{day:02} 09:00,{event},ios,{price}\n")
    };
    format!("user,time,event,os,{last_column}\n") + &(0..rows).map(row).collect::<String>()
}

pub fn with_days(days: u32, rows: u32) -> Sandbox {
    let sandbox = Sandbox::new();
    for n in 1..=days {
        sandbox.write("day.csv", &day(n, rows, "price"));
        let command = if n == 1 { "build day.csv -o idx" } else { "append idx day.csv" };
        sandbox.ok(&format!("{command} --batch day{n} --strict"));
    }
    sandbox
}

/// `--strict` stops `line` with `words`, and leaves the index as it was.
#[track_caller]
pub fn assert_refused(sandbox: &Sandbox, line: &str, words: &str) {
    let before = sandbox.files("idx");
    sandbox.fails(&format!("{line} --strict"), 1, words);
    assert_eq!(sandbox.files("idx"), before);
}

#[test]
fn a_renamed_column_gets_a_warning_with_the_flag_that_mends_it() {
    let sandbox = with_days(3, 4);
    sandbox.write("new.csv", &day(4, 4, "amount"));
    let warning = "the input has no values of \"price\", though recent batches had them; if the \
        column is now \"amount\", pass --rename amount=price";
    assert_refused(&sandbox, "append idx new.csv", warning);
    assert_eq!(sandbox.json("append idx new.csv --batch day4")["warnings"], json!([warning]));
    sandbox.ok("append idx new.csv --batch day4 --rename amount=price --strict");
    assert_eq!(sandbox.json("count idx --sum price")["sums"]["price"], 40);
}

#[test]
fn a_column_that_is_removed_or_emptied_gets_a_warning_until_that_is_usual() {
    let sandbox = with_days(5, 50);
    sandbox.write("empty.csv", &day(6, 50, "price").replace(",5\n", ",\n"));
    assert_refused(&sandbox, "append idx empty.csv", "no values of \"price\"");
    sandbox.write("unnamed.csv", &day(6, 50, "price").replace(",event,", ",evt,"));
    assert_refused(&sandbox, "append idx unnamed.csv", "pass --event evt");
    let warnings = [6, 7, 8].map(|n| {
        sandbox.write("new.csv", &day(n, 2, "price").replace(",os", "").replace(",ios", ""));
        sandbox.json("append idx new.csv")["warnings"].as_array().unwrap().len()
    });
    assert_eq!(warnings, [1, 1, 0]);
}

#[test]
fn a_column_is_not_missed_where_its_absence_is_ordinary() {
    let sandbox = with_days(2, 50);
    sandbox.write("late.jsonl", r#"{"user": "u1", "time": "2026-01-01 10:00", "event": "home"}"#);
    sandbox.ok("append idx late.jsonl --strict");
    sandbox.write("quiet.csv", "user,time,event,os,price\nu1,2026-01-01 11:00,home,,\n");
    sandbox.ok("append idx quiet.csv --strict");
    sandbox.write("new.csv", &day(3, 50, "price"));
    sandbox.ok("append idx new.csv --drop os --strict");

    // An old day is loaded again, after the log has gained a column.
    for n in 4..9 {
        let wider = day(n, 50, "price").replace(",os,", ",os,ad,").replace(",ios,", ",ios,a,");
        sandbox.write("new.csv", &wider);
        sandbox.ok("append idx new.csv --strict");
    }
    sandbox.write("old.csv", &day(2, 49, "price"));
    sandbox.ok("append idx old.csv --batch day2 --strict");
}

#[test]
fn a_batch_that_shrinks_by_over_half_gets_a_warning() {
    let sandbox = with_days(2, 9);
    sandbox.write("cut.csv", &day(2, 4, "price"));
    let warning = "replaces the 9 events of the batch \"day2\" with only 4";
    assert_refused(&sandbox, "append idx cut.csv --batch day2", warning);
    sandbox.write("cut.csv", &day(2, 5, "price"));
    assert_eq!(sandbox.json("append idx cut.csv --batch day2 --strict")["events"], 14);
}

#[test]
fn unknown_ids_may_be_passed_over() {
    let sandbox = Sandbox::with_index();
    assert_refused(&sandbox, "delete idx --user ann nobody", "no user \"nobody\"");
    let report = sandbox.json("delete idx --user ann nobody --missing-ok --strict");
    assert_eq!((&report["events_deleted"], &report["warnings"]), (&json!(3), &json!([])));
}

#[test]
fn a_device_in_a_list_of_users_is_never_passed_over() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "log.csv",
        "user,device,time\nann,phone,1767225600\n,pad,1767225600\n,tv,1767225600\n",
    );
    sandbox.ok("build log.csv -o idx --device device --shards 3");
    assert_refused(&sandbox, "delete idx --user ann pad --missing-ok", "\"pad\" is a device");
    assert_refused(&sandbox, "delete idx --user tv pad nobody --missing-ok", "2 of the ids");
    assert_eq!(sandbox.json("delete idx --device pad tv --strict")["events_deleted"], 2);
}

#[test]
fn reloading_a_batch_does_not_bring_back_a_remembered_user() {
    let sandbox = with_days(1, 4);
    sandbox.ok("delete idx --user u0 --remember");
    sandbox.ok("compact idx --only-deleted");
    sandbox.write("day.csv", &day(1, 5, "price"));
    let outcome = sandbox.run("append idx day.csv --batch day1 --strict");
    assert!(outcome.stderr.contains("dropped 1 row of erased ids"), "{}", outcome.stderr);
    assert_eq!(sandbox.json("count idx")["users"], 4);
    sandbox.fails("delete idx --batch day1 --remember", 2, "cannot be used with");
}

#[test]
fn devices_are_deleted_by_flag_or_from_a_file() {
    let sandbox = Sandbox::new();
    sandbox.write("log.csv", "user,pad,time\n,a,2026-01-01\n,b,2026-01-01\na,,2026-01-01\n");
    sandbox.ok("build log.csv -o idx --device pad");
    sandbox.write("ids.txt", "b\n");
    assert_eq!(sandbox.json("delete idx --device a --devices-from ids.txt")["events"], 1);
    sandbox.fails("delete idx --device a --user a", 2, "cannot be used with");
}

const REDELIVERED: &str = "\
user,time,event,Insert ID,amount
u,2026-03-01 10:00,buy,k1,5
u,2026-03-01 10:00,buy,k1,5
";

#[test]
fn a_redelivered_event_counts_once_in_a_log_and_across_appends() {
    let sandbox = Sandbox::new();
    sandbox.write("log.csv", REDELIVERED);
    let count = sandbox.json("count log.csv --sum amount --event-id insert_id");
    assert_eq!((&count["events"], &count["sums"]["amount"]), (&json!(1), &json!(5)));

    let build = "build log.csv -o idx --event-id insert_id --keep amount --strict";
    assert_eq!(sandbox.json(build)["duplicates"], 1);
    let duplicates = |day: &str, flags: &str| {
        sandbox.write("new.csv", &REDELIVERED.replace("03-01", day));
        sandbox.json(&format!("append idx new.csv --strict {flags}"))["duplicates"].clone()
    };
    assert_eq!(duplicates("03-08", ""), 2);
    assert_eq!(duplicates("03-09", ""), 1);
    assert_eq!(duplicates("03-10", "--dedupe-window 1h"), 1);
    assert_eq!(duplicates("03-11", ""), 1);
    sandbox
        .write("late.jsonl", r#"{"user": "u", "time": "2026-03-01", "event": "buy", "amount": 5}"#);
    assert_eq!(sandbox.json("append idx late.jsonl --strict")["events"], 5);
}

#[test]
fn an_index_may_start_to_use_event_ids_that_it_already_has() {
    let sandbox = Sandbox::new();
    sandbox.write("log.csv", REDELIVERED);
    sandbox.ok("build log.csv -o idx --batch first");
    sandbox.write("new.csv", &REDELIVERED.replace("10:00", "10:01"));
    assert_eq!(sandbox.json("append idx new.csv --event-id insert_id")["duplicates"], 2);
    assert_refused(&sandbox, "delete idx --batch first", "delete that batch and load its input");
    sandbox.fails("append idx log.csv --event-id amount", 2, "has its event ids in \"Insert ID\"");
}

#[test]
fn event_ids_that_cannot_work_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.fails("build log.csv -o idx --event-id key", 1, "no event-id column \"key\"");
    sandbox.fails("build log.csv -o idx --dedupe-window 1d", 2, "needs --event-id");
    let line = r#"{"user": "u", "time": "2026-03-01", "id": 1, "hits": [{"id": 1}, {"id": 2}]}"#;
    sandbox.write("log.jsonl", line);
    sandbox.fails("build log.jsonl -o idx --explode hits --event-id id", 2, "inside the array");
    assert_eq!(
        sandbox.json("build log.jsonl -o idx --explode hits --event-id hits.id")["events"],
        2
    );
}

/// Thirty events on a day of March, each with an id in the column of this name.
fn with_ids(day: u32, column: &str) -> String {
    let row = |n: u32| format!("u,2026-03-{day:02} 10:00,buy,{day}-{n}\n");
    format!("user,time,event,{column}\n") + &(0..30).map(row).collect::<String>()
}

#[test]
fn input_that_lacks_the_event_ids_gets_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.write("first.csv", &with_ids(1, "id"));
    sandbox.ok("build first.csv -o idx --event-id id");
    sandbox.write("again.csv", &with_ids(1, "insert_id"));
    sandbox.write("second.csv", &with_ids(2, "id"));
    assert_refused(&sandbox, "append idx again.csv second.csv", "has no event-id column \"id\"");
    let line = "{\"user\": \"u\", \"time\": \"2026-03-01\", \"event\": \"buy\"}\n";
    sandbox.write("lines.jsonl", &line.repeat(20));
    assert_refused(&sandbox, "append idx lines.jsonl", "no row has an event id in \"id\"");
}

#[test]
fn an_event_id_that_reads_an_absent_column_gets_a_warning() {
    let sandbox = Sandbox::new();
    let row = "ann,1767225600,pay,1\n";
    sandbox.write("log.csv", &format!("user,time,event_name,order\n{row}{row}"));
    let count =
        |test| format!("count log.csv --strict --event-id 'case when {test} then order end'");
    sandbox.fails(&count("pay"), 1, "no row has the column \"event\" that --event-id names");
    assert_eq!(sandbox.json(&count("event_name = pay"))["events"], 1);
}

#[test]
fn duplicates_do_not_count_towards_the_size_of_a_batch() {
    let sandbox = Sandbox::new();
    sandbox.write("first.csv", &with_ids(1, "id"));
    sandbox.ok("build first.csv -o idx --event-id id --batch first");
    sandbox.write("second.csv", &with_ids(2, "id"));
    sandbox.ok("append idx second.csv --batch second --strict");
    sandbox.write("wrong.csv", &(with_ids(2, "id") + "u,2026-03-02 11:00,buy,new\n"));
    assert_refused(&sandbox, "append idx wrong.csv --batch first", "\"first\" with only 1;");
}

#[test]
fn logs_of_other_kinds_and_rare_keys_raise_no_alarm() {
    let sandbox = Sandbox::new();
    sandbox.write("views.csv", "user,time,url\nu,2026-03-01,/a\n");
    sandbox.write("orders.csv", "user,time,price\nu,2026-03-01,5\n");
    sandbox.ok("build views.csv -o kinds --event-name view --strict");
    sandbox.ok("append kinds orders.csv --event-name buy --strict");

    for (command, day, rare) in [("build day.jsonl -o", 1, "coupon"), ("append", 2, "gift")] {
        let line = |n: u32| {
            let key = if n < 2 { rare } else { "os" };
            json!({"user": n, "time": format!("2026-03-0{day}"), "event": "buy", key: "x"})
        };
        sandbox.write("day.jsonl", &String::from_iter((0..50).map(|n| format!("{}\n", line(n)))));
        let input = if day == 1 { "" } else { "day.jsonl" };
        sandbox.ok(&format!("{command} idx {input} --strict"));
    }
}

#[test]
fn an_input_that_repeats_another_gets_a_warning() {
    let sandbox = with_days(1, 4);
    for (name, n, rows) in [("a", 2, 4), ("b", 3, 4), ("copy", 2, 4), ("x", 4, 0), ("y", 4, 0)] {
        sandbox.write(&format!("{name}.csv"), &day(n, rows, "price"));
    }
    let warning =
        "copy.csv has the same content as a.csv, so its events count twice; leave one out";
    assert_refused(&sandbox, "append idx a.csv b.csv copy.csv", warning);
    let warning = "b.csv is among the inputs twice, so its events count twice; leave out the 2";
    assert_refused(&sandbox, "append idx a.csv b.csv b.csv copy.csv", warning);
    assert_eq!(sandbox.json("append idx a.csv b.csv x.csv y.csv --strict")["events"], 12);

    sandbox.write("ids.csv", &with_ids(1, "id"));
    assert_eq!(sandbox.json("build ids.csv ids.csv -o ids --event-id id --strict")["events"], 30);
}

#[test]
fn a_new_column_that_takes_a_role_gets_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.write("first.csv", "client_id,created_at,page\nc,2026-01-05,home\n");
    sandbox.ok("build first.csv -o idx");
    let wider = "client_id,created_at,page,uid,ts,action\nc,2026-01-06,home,7,2026-01-07,tap\n";
    sandbox.write("new.csv", wider);
    let warning = "the user is read from \"uid\", though the index has had it from \"client_id\"";
    for words in [warning, "pass --user client_id", "pass --time created_at", "pass --event page"] {
        assert_refused(&sandbox, "append idx new.csv", words);
    }
    sandbox.ok("append idx new.csv --user client_id --time created_at --event page --strict");
    let count = sandbox.json("count idx --where home --before 2026-01-07");
    assert_eq!((&count["events"], &count["users"]), (&json!(2), &json!(1)));

    // A flag shows that the change is meant.
    sandbox.ok("build first.csv -o meant");
    sandbox.ok("append meant new.csv --user uid --time ts --event action --strict");
}

#[test]
fn an_old_column_that_takes_the_role_of_a_missing_one_gets_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "first.csv",
        "user_id,anonymous_id,time,date,os\nu,a,2026-01-05 10:00,2026-01-05,x\n",
    );
    sandbox.write("new.csv", "anonymous_id,date,os\na,2026-01-06,x\n");
    sandbox
        .write("respelt.csv", "User ID,anonymous_id,Time,date,os\nu,a,2026-01-07,2026-01-07,x\n");
    for flags in ["", "--keep os"] {
        sandbox.ok(&format!("build first.csv -o idx --event-name view --overwrite {flags}"));
        for words in ["if that is meant, pass --user anonymous_id", "pass --time date"] {
            assert_refused(&sandbox, "append idx new.csv", words);
        }
        sandbox.ok("append idx respelt.csv --strict");
    }
}

#[test]
fn a_flag_that_undoes_the_builds_gets_a_warning() {
    let sandbox = Sandbox::new();
    let day = |n: u32| format!("user,time,event,email,ip,line\nu,2026-01-0{n},pay,e,i,{n}\n");
    sandbox.write("first.csv", &day(1));
    sandbox.write("new.csv", &day(2));
    sandbox.ok("build first.csv -o idx --drop email --event-id user,line");
    assert_refused(&sandbox, "append idx new.csv --drop ip", "add \"email\" to --drop");
    assert_refused(&sandbox, "append idx new.csv --event-id line,user", "--event-id user,line");
    sandbox.ok("append idx new.csv --drop ip,em* --event-id user,line --strict");
}

#[test]
fn the_batch_of_a_build_is_like_that_of_an_append() {
    let sandbox = Sandbox::new();
    sandbox.write("day.csv", &with_ids(1, "Event ID"));
    for flags in ["", "--tz Asia/Tokyo", "--event-id event_id", "--event-id user,event_id"] {
        sandbox.ok(&format!("build day.csv -o idx --batch first --overwrite {flags}"));
        let rerun = sandbox.json("append idx day.csv --batch first");
        assert_eq!(rerun["duplicate_of"], "first", "{flags}");
    }

    sandbox.write("orders.csv", "user,time,price\nu,2026-03-01,5\n");
    sandbox.ok("build orders.csv -o idx --event-name buy --overwrite");
    sandbox.write("orders.csv", "user,time,amount\nu,2026-03-02,5\n");
    assert_refused(&sandbox, "append idx orders.csv", "pass --rename amount=price");
}

#[test]
fn a_list_of_ids_may_have_any_line_ends_and_its_quotes_get_a_warning() {
    let sandbox = Sandbox::with_index();
    let delete = "delete idx --users-from ids.txt --missing-ok";
    sandbox.write("ids.txt", "\"ann\"\n\"bob\"\n");
    assert_refused(&sandbox, delete, "the quotes in \"ann\" are taken as part of the id");
    sandbox.write("ids.txt", "\u{feff}ann\rbob\r\n\u{feff}cy");
    assert_eq!(sandbox.json(&format!("{delete} --strict"))["events_deleted"], 7);
}
