//! Slips in queries, each of which would give a believable wrong number.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// The first event is on a Sunday.
const SIGNUP: &str = "user,ts,event
u,2025-01-05T09:30:00,signup
u,2025-01-06T10:00:00,pay
u,2025-02-03T10:00:00,pay
";

fn matching(sandbox: &Sandbox, condition: &str) -> Value {
    sandbox.json(&format!("count log.csv --strict --where '{condition}'"))["events"].clone()
}

#[test]
fn a_time_stays_one_through_a_case_and_in_a_measure() {
    let (sandbox, signup) =
        (Sandbox::with_log(SIGNUP), "first_touch(case when signup then time() end)");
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
    let sandbox = Sandbox::with_log(ACCOUNTS);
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
        ("--audience 'max(time()) < 2025'", "write 2025-01-01"),
        ("--audience 'min(month) = 3'", "write a date, or measure hour_of_day()"),
        ("--audience 'min(week) = 2024-03-05'", "the one that holds it is 2024-03-04"),
        ("--audience 'max(time()) < 1710028800000'", "divide milliseconds by 1000"),
        ("--where 'signup = day'", "for the event's day, write day()"),
        ("--where 'signup < today'", "write the date"),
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
fn a_misspelt_value_gets_a_warning_through_whatever_hands_it_on() {
    let sandbox = Sandbox::with_log(
        "user,ts,event,source,ad\na,2026-01-05,visit,google,Google\na,2026-01-06,pay,,\n",
    );
    for query in [
        "count log.csv --where 'last_touch(source) = Google'",
        "count log.csv --where 'first_touch(lower(source)) in (bing, gogle)'",
        "count log.csv --where 'case when visit then source else 0 end = Google'",
        "match log.csv 'visit pay[previous(source) = Google]'",
    ] {
        sandbox.fails(&format!("{query} --strict"), 1, "did you mean \"google\"?");
    }
    assert_eq!(matching(&sandbox, "last_touch(source) = google"), 2);
    assert_eq!(matching(&sandbox, "coalesce(last_touch(ad), source) = Google"), 2);
    let mut with_default = sandbox.command("count log.csv --strict --where");
    let with_default = with_default.arg("coalesce(last_touch(source), 'Google') = Google");
    assert!(with_default.output().unwrap().status.success());
}

#[test]
fn a_spreadsheets_day_is_not_taken_for_a_second_of_1970() {
    let sandbox = Sandbox::with_log(
        "user,ts,signup,clock\na,2026-01-05,46011,46011\nb,2026-01-05,46030.5,7\n",
    );
    sandbox.fails("count log.csv --strict --by 'month(signup)'", 1, "(signup - 25569) * 86400");
    assert_eq!(matching(&sandbox, "day((signup - 25569) * 86400) = 2025-12-20"), 1);
    assert_eq!(matching(&sandbox, "hour_of_day(clock) = 12"), 1);
}

#[test]
fn a_time_that_is_not_what_it_seems_gets_a_warning() {
    let sandbox = Sandbox::with_log(SIGNUP);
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
    let sandbox = Sandbox::with_log(
        "user,ts,event,price,qty\nu,2025-01-01,pay,20,2\nu,2025-01-02,gift,$30,1\n",
    );
    let warning = "`price` is read as a number, which leaves out the events whose value is not \
        one, such as \"$30\"";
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
fn a_flag_that_is_spelt_in_two_ways_gets_a_warning() {
    let sandbox =
        Sandbox::with_log("user,ts,ok\na,2026-01-05,true\nb,2026-01-05,True\nc,2026-01-05,false\n");
    sandbox.fails("count log.csv --where 'ok = true' --strict", 1, "also has \"True\"");
    assert_eq!(matching(&sandbox, "lower(ok) = true"), 2);
    assert_eq!(matching(&sandbox, "ok in (true, True)"), 2);
    assert_eq!(matching(&sandbox, "ok = false"), 1);

    sandbox.ok("build log.csv -o idx");
    sandbox.write("tags.csv", "user,vip,vip_years,country\na,Yes,3,NO\nb,No,0,SE\n");
    sandbox.ok("tags load idx tags.csv --theme crm --date 2026-01-05");
    sandbox.fails("audience idx tag.vip --strict", 1, "write tag.vip = Yes");
    sandbox.fails("audience idx 'tag.vip or tag.vip_years > 2' --strict", 1, "write tag.vip = Yes");
    sandbox.fails("audience idx 'tag.\"vip\"' --strict", 1, "write tag.vip = Yes");
    sandbox.fails("audience idx 'tag.vip = true' --strict", 1, "did you mean \"Yes\"");
    sandbox.ok("audience idx 'tag.vip is not null' --strict");
    sandbox.ok("audience idx tag.country --strict");
    sandbox.ok("audience idx 'tag.vip and tag.vip != No' --strict");
}

#[test]
fn a_value_in_another_form_of_unicode_gets_a_warning() {
    let (composed, apart) = ("Z\u{fc}rich", "Zu\u{308}rich");
    let rows =
        [composed, apart, "Ko\u{308}ln", "Malm\u{f6}"].map(|it| format!("a,2026-01-05,{it}\n"));
    let sandbox = Sandbox::with_log(&format!("user,ts,city\n{}", rows.concat()));
    let warns = |condition: &str, words: &str| {
        sandbox.fails(&format!("count log.csv --where '{condition}' --strict"), 1, words);
    };
    warns(&format!("city = {composed}"), &format!("city in ('{composed}', '{apart}')"));
    warns(&format!("city != \"{apart}\""), "another form of Unicode");
    warns(&format!("first_touch(city) = {composed}"), "another form of Unicode");
    warns("city = K\u{f6}ln", "another form of Unicode");
    assert_eq!(matching(&sandbox, &format!("city in ({composed}, \"{apart}\")")), 2);
    assert_eq!(matching(&sandbox, &format!("city = {composed} or city = \"{apart}\"")), 2);
    assert_eq!(matching(&sandbox, "city = Malm\u{f6}"), 1);
}

#[test]
fn definitions_mean_the_same_in_an_export_and_none_is_hidden_unnoticed() {
    let sandbox =
        Sandbox::with_log("user,ts,event\na,2026-01-05,cart\nb,2026-01-05,add\nc,2026-01-05,pay\n");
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

#[test]
fn a_day_that_is_cut_off_at_its_midnight_gets_a_warning() {
    let sandbox = Sandbox::with_log("user,ts\na,2026-01-05 09:00\nb,2026-01-31 09:00\n");
    let cutting = ["= 2026-01-31", "<= 2026-01-31", "between 2026-01-01 and 2026-01-31"];
    for test in cutting {
        let count = format!("count log.csv --strict --where 'time() {test}'");
        sandbox.fails(&count, 1, "only that day's midnight");
        Sandbox::with_log("user,ts\na,2026-01-05\nb,2026-01-31\n").ok(&count);
    }
    assert_eq!(matching(&sandbox, "day() between 2026-01-01 and 2026-01-31"), 2);
    assert_eq!(matching(&sandbox, "time() > 2026-01-05 and time() < 2026-01-31"), 1);
}

#[test]
fn ruling_out_another_name_for_one_event_gets_a_warning() {
    let sandbox = Sandbox::with_index();
    for query in [
        "audience idx 'did(item and not pay)'",
        "audience idx 'did(event = item and event != pay)'",
        "count idx --measure 'users(not (pay and price > 0) and (home or item))'",
        "funnel idx home 'item and os = ios and not pay'",
    ] {
        sandbox.fails(&format!("{query} --strict"), 1, "is never \"pay\", so ruling that out");
    }
    for (condition, events) in [
        ("not item and not pay", 3),
        ("item or not pay", 5),
        ("(item or pay) and not (pay and os = ios)", 3),
        ("item and not (pay or os = ios)", 1),
        ("item and event not in (home, pay)", 2),
    ] {
        assert_eq!(matching(&sandbox, condition), events, "{condition}");
    }
}

#[test]
fn a_value_that_occurs_only_in_brackets_is_suggested() {
    let few =
        "user,ts,source\na,2026-01-05,(direct)\na,2026-01-05,<Other>\na,2026-01-05,(not set)\n";
    let many = String::from_iter((0..5000).map(|it| format!("a,2026-01-05,A{it}\n")));
    for log in [few.to_owned(), format!("{few}{many}")] {
        let sandbox = Sandbox::with_log(&log);
        let count = |condition| sandbox.strictly("count log.csv --where", condition);
        for (condition, meant) in [
            ("source not in (direct)", "(direct)"),
            ("source != other", "<Other>"),
            ("source = 'not set'", "(not set)"),
        ] {
            let warning = count(condition).unwrap_err();
            assert!(warning.contains(&format!("did you mean {meant:?}?")), "{warning}");
        }
        assert_eq!(count("source in (direct, '(direct)')").unwrap()["events"], 1);
        assert_eq!(count("source = set").unwrap()["events"], 0);
    }
}

#[test]
fn a_time_is_in_seconds_and_has_a_t_whatever_the_input_had() {
    let sandbox = accounts();
    for query in [
        "count idx --where 'ts - ms < 86400000'",
        "count idx --by 'bucket(first_touch(ms) - day, 1000)'",
        "count idx --measure 'mean(case when pay then ts - ms end)'",
        "count idx --measure 'max(ts) - min(ms)'",
        "audience idx 'max(ts) - min(ms) > 0'",
    ] {
        sandbox.fails(&format!("{query} --strict"), 1, "write ms / 1000, which");
    }
    let count = |condition| sandbox.strictly("count idx --where", condition);
    for condition in ["ts like '2024-03-02 10%'", "day not like '2024/03%'", "ts ~ '-02 10'"] {
        assert!(count(condition).unwrap_err().contains("the pattern matches none"), "{condition}");
    }
    for (condition, events) in [
        ("ts - ms / 1000 < 604800", 2),
        ("ts * 1000 - ms < 604800000", 2),
        ("case when ms > 1e11 then ts - ms / 1000 else ts - ms end < 604800", 2),
        ("ts like '2024-03-02T10%'", 1),
        ("ts ~ '-02[T ]10'", 1),
        ("ts ~ '-02 {0,1}T10'", 1),
        ("regexp_replace(ts, ' ', 'T') like '2024-03-02T%'", 1),
        ("us like '03/%'", 1),
    ] {
        assert_eq!(count(condition).unwrap()["events"], events, "{condition}");
    }
}
