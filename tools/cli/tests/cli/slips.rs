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

/// In New York, `a` signed up on 29 February.
const ACCOUNTS: &str = "user,ts,event,signup,signup_at,us,ms,price
a,2024-03-02T10:00:00Z,pay,2024-03-01,2024-03-01T02:00:00Z,03/01/2024,1709258400000,$200
b,2024-03-06T10:00:00Z,pay,2024-02-29,2024-02-29T09:00:00Z,02/29/2024,1709197200000,20
c,2024-03-20T10:00:00Z,pay,2024-02-01,2024-02-01T09:00:00Z,02/01/2024,1706778000000,500
";

/// The index `idx` of those accounts, each with its time of signup as the tag `joined`.
fn accounts() -> Sandbox {
    let sandbox = with(ACCOUNTS);
    sandbox.write("tags.csv", "user,joined\na,2024-03-01T02:00:00Z\nb,2024-02-29T09:00:00Z\n");
    sandbox.ok("build log.csv -o idx");
    sandbox.ok("tags load idx tags.csv --theme accounts --date 2024-03-20");
    sandbox
}

#[test]
fn a_column_or_a_tag_can_be_read_as_a_time() {
    let sandbox = accounts();
    let users = |query: &str| sandbox.json(&format!("{query} --strict"))["users"].clone();
    for (query, wanted) in [
        ("count idx --where 'time() - time(signup_at) < 604800'", 2),
        ("count idx --where 'time() - time(ms / 1000) < 604800'", 2),
        ("count idx --where 'time(signup) between 2024-02 and 2024-03'", 3),
        ("count idx --where 'month > month(signup)'", 2),
        ("count idx --where 'day(signup_at) = 2024-02-29' --tz America/New_York", 2),
        ("count idx --where 'signup >= 2024-02 and signup < 2024-03'", 2),
        ("count idx --where 'signup_at >= 2024-03-01'", 1),
        ("audience idx 'time(tag.joined) >= 2024-03-01'", 1),
        ("audience idx 'time(tag.joined) >= 2024-03-01' --tz America/New_York", 0),
        ("audience idx 'weekday(tag.joined) = 4' --tz America/New_York", 2),
        ("audience idx 'max(time()) < 2024-03-10'", 2),
        ("audience idx 'max(ts) < 20240310'", 2),
        ("audience idx 'max(time()) < 1710028800'", 2),
        ("audience idx 'min(time(signup)) = 2024-02'", 2),
        ("audience idx 'max(year) = 2024 and max(day) > 604800 and min(day) > 0'", 3),
        ("count idx --where 'time() * coalesce(signup / 1, 1e999) / 3 is null'", 3),
        ("count idx --where 'year(first_touch(time())) = 2024 and month = 202403'", 3),
        ("count idx --where 'time() < time(99991231) and year(99991231) is null'", 3),
        ("count idx --where 'coalesce(time(ms), time(ms / 1000)) < 2024-03-01'", 2),
    ] {
        assert_eq!(users(query), wanted, "{query}");
    }
    let keys = |key: &str| {
        let answer = sandbox.json(&format!("count idx --by '{key}' --strict"));
        json!(Vec::from_iter(answer["groups"].as_array().unwrap().iter().map(|it| &it["key"][0])))
    };
    assert_eq!(keys("week(signup)"), json!(["2024-01-29", "2024-02-26"]));
    assert_eq!(keys("bucket((day - day(tag.joined)) / 86400, 1)"), json!(["1", "6", null]));
    assert_eq!(keys("case when signup_at = (tag.joined) then 1 end"), json!(["1", null]));
    let list = "audience idx 'tag.joined > 2024-03-01' --list --with 'day(tag.joined)' --tz=-05:00";
    assert_eq!(sandbox.json(list)["rows"][0]["day(tag.joined)"], "2024-02-29");
}

#[test]
fn a_time_or_a_number_that_is_only_text_gets_a_warning() {
    let sandbox = accounts();
    for (flags, words) in [
        ("--by 'bucket(time() - signup, 86400)'", "write time(signup)"),
        ("--by 'time() - tag.joined'", "write time(tag.joined)"),
        ("--by 'case when time() - signup_at < 60 then 1 else 0 end'", "write time(signup_at)"),
        ("--by 'case when price > 100 then 1 else 0 end'", "such as \"$200\""),
        ("--by 'bucket(price, 50)'", "such as \"$200\""),
        ("--measure 'sum(case when price > 100 then 1 else 0 end)'", "such as \"$200\""),
        ("--where 'case when pay then price * 2 end > 1'", "such as \"$200\""),
        ("--where 'signup between 2024-02 and 2024-03'", "write time(signup)"),
        ("--where 'signup = 2024-02'", "write time(signup)"),
        ("--where 'signup_at = 2024-03-01'", "write day(signup_at)"),
        ("--where 'signup_at >= 2024-03-01T00:00:00-05:00'", "write time(signup_at)"),
        ("--where 'signup_at >= 2024-03-01' --tz America/New_York", "write time(signup_at)"),
        ("--audience 'tag.joined <= 2024-02'", "write time(tag.joined)"),
        ("--where 'time() > column(us)'", "such as \"02/01/2024\""),
        ("--where 'signup_at <= 2024-03-01'", "write day(signup_at)"),
        ("--from 202403", "write 2024-03-01"),
        ("--where 'price > 1 or pay and cart'", "no event is both"),
        ("--by 'month(ms)'", "divide milliseconds by 1000"),
    ] {
        sandbox.fails(&format!("count idx --strict {flags}"), 1, words);
    }
    let guarded = "case when user() = a then 0 when price > 100 then price * 2 else price + 1 end";
    sandbox.ok(&format!("count idx --strict --by '{guarded}'"));
    sandbox.ok("count idx --strict --where 'user() != a' --by 'bucket(price, 50)'");
    sandbox.ok("funnel idx 'user() != a' pay --strict --by 'bucket(price, 50)'");
    sandbox.fails("count idx --before 2023-02-29", 2, "there is no such day");
    sandbox.fails("audience idx 'max(price) < 2024-03-10'", 2, "a measure is a number");
    sandbox.fails("count idx --measure 100*users(pay)/users()", 2, "a space on each side");
    sandbox.fails("count idx --measure sum(tag.joined)", 2, "a tag cannot be in a sum");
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
        match id {
            "" => assert_eq!(log(id, "09:00").json(&build)["duplicates"], 1),
            _ => log(id, "09:00").fails(&build, 1, words),
        }
    }
    with("id,user,ts\nNone,bo,2026-01-05\n").fails(
        "count log.csv --event-id id --strict",
        1,
        "--null",
    );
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
        let sandbox = with(&format!("{header}\n1,7,11,2026-01-05 09:00\n"));
        sandbox.write("later.csv", &format!("{header}\n{later}\n"));
        sandbox.fails(&format!("build log.csv later.csv -o idx {flags} --strict"), 1, "in one way");
        sandbox.ok(&format!("build log.csv -o idx {flags} --strict"));
        sandbox.fails("append idx later.csv --strict", 1, words);
        sandbox.write("later.csv", &format!("{header}\n2,8,12,2026-01-06 09:00\n"));
        sandbox.ok("append idx later.csv --strict");
    }

    let sandbox = with(&numbered("user,dev,ts", 0..500, |id| format!("{id},d{id},2026-01-05")));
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
    let sandbox = with(&night(5));
    sandbox.ok("build log.csv -o idx --event-id id");
    sandbox.write("later.csv", &night(6));
    sandbox.fails("append idx later.csv --strict", 1, "20 rows are dropped");
    sandbox.write("later.csv", &(night(5) + "20,u,2026-01-06\n"));
    assert_eq!(sandbox.json("append idx later.csv --strict")["duplicates"], 20);
}

#[test]
fn input_that_loses_its_users_or_its_event_names_gets_a_warning() {
    let sandbox = with("user_id,dev,ts\nann,d1,2026-01-05\n");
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
fn a_flag_that_is_spelt_in_two_ways_gets_a_warning() {
    let sandbox = with("user,ts,ok\na,2026-01-05,true\nb,2026-01-05,True\nc,2026-01-05,false\n");
    sandbox.fails("count log.csv --where 'ok = true' --strict", 1, "also has \"True\"");
    assert_eq!(matching(&sandbox, "lower(ok) = true"), 2);
    assert_eq!(matching(&sandbox, "ok in (true, True)"), 2);
    assert_eq!(matching(&sandbox, "ok = false"), 1);

    sandbox.ok("build log.csv -o idx");
    sandbox.write("tags.csv", "user,vip,country\na,Yes,NO\nb,No,SE\n");
    sandbox.ok("tags load idx tags.csv --theme crm --date 2026-01-05");
    sandbox.fails("audience idx tag.vip --strict", 1, "write tag.vip = Yes");
    sandbox.fails("audience idx 'tag.vip = true' --strict", 1, "did you mean \"Yes\"");
    sandbox.ok("audience idx 'tag.vip is not null' --strict");
    sandbox.ok("audience idx tag.country --strict");
    sandbox.ok("audience idx 'tag.vip and tag.vip != No' --strict");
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
fn tags_that_miss_their_users_or_replace_others_get_a_warning() {
    let sandbox = with("user,ts\n00101,2026-01-05\n103,2026-01-05\nann@example.org,2026-01-05\n");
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
fn definitions_mean_the_same_in_an_export_and_none_is_hidden_unnoticed() {
    let sandbox = with("user,ts,event\na,2026-01-05,cart\nb,2026-01-05,add\nc,2026-01-05,pay\n");
    sandbox.ok("build log.csv -o idx");
    let file = "[columns]\nstage = \"case when carted then 'basket' end\"\n[events]\ncarted = 'cart or add'\n";
    sandbox.write("shop.toml", &format!("{file}added = 'add'\n"));
    sandbox.fails("define idx shop.toml --strict", 1, "earlier entries take all");
    sandbox.write("shop.toml", &format!("{file}paid = 'pay'\nother = 'true'\n"));
    sandbox.ok("define idx shop.toml --strict");
    let rows = |filter: &str| {
        sandbox.ok(&format!("export idx --where '{filter}' --strict")).lines().count() - 1
    };
    assert_eq!([rows("stage = basket"), rows("cart")], [2, 1]);
}

#[test]
fn dates_whose_order_is_in_doubt_get_a_warning() {
    let sandbox = with("user,ts\nu,2026-01-03 09:00\nu,2026-12-03 09:00\nu,13/03/2026 09:00\n");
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
    let sandbox = with("user;ts;price\na;2026-01-11 09:00;12,50\n");
    sandbox.ok(
        "build log.csv -o idx --decimal-comma price --delimiter ; --tz Europe/Paris --input-tz UTC",
    );
    sandbox.write("b.csv", "user,ts,price\nb,2026-01-12 09:00,12.50\nb,2026-01-12 09:00,1.125\n");
    sandbox.fails("append idx b.csv", 1, "the build's --delimiter ';' --decimal-comma price");
    sandbox.fails("append idx b.csv --delimiter , --strict", 1, "has decimal points");
    sandbox.ok("append idx b.csv --delimiter , --decimal-comma= --tz America/New_York --strict");
    let answer = sandbox.json("count idx --sum price --where 'time() = 2026-01-12T14:00Z'");
    assert_eq!(answer["sums"]["price"], 13.625);
}

#[test]
fn a_databases_nulls_wrappers_and_day_numbers_get_a_warning() {
    let sandbox =
        with("user,ts,coupon\na,2026-01-11,\\N\nb,2026-01-11 09:00:00.1 +0800 CST m=+0.001,x\n");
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
    with("user,ts\na,2461051.875\n").fails("count log.csv --strict", 1, "Julian days");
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
