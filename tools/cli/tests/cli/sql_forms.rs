//! A value means the same however SQL lets it be written, and wherever it stands.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const LOG: &str = "user,ts,event,price,cost,signup,version,paid,n
a,2025-12-28 10:00:00,view,15,10,2025-12-01,1.1,true,5
a,2026-01-05 10:00:00,pay,25,10,2025-12-01,1.10,true,$7
b,2026-01-12 10:00:00,pay,5,10,2025-12-20,1.10,false,20
b,2026-02-03 10:00:00,view,12,10,2025-12-20,1.20,true,3
";

const COUNT: &str = "count log.csv --where";

#[test]
fn a_literal_means_the_same_in_a_case_or_beside_a_computed_value() {
    let sandbox = Sandbox::with_log(LOG);
    for (condition, events) in [
        ("case year(ts) when 2026 then 1 end = 1", 3),
        ("case month(ts) when '2026-01' then 1 end = 1", 2),
        ("case version when '1.1' then 1 when '1.10' then 2 end = 2", 2),
        ("case version when 1.1 then 1 end = 1", 3),
        ("version in ('1.1', lower(event))", 1),
        ("version not in ('1.1', lower(event))", 3),
        ("ts between time(signup) and 2026-01", 3),
        ("price not between 10 and cost * 2", 2),
        ("case (case when pay then version end) when '1.1' then 1 else 0 end = 1", 0),
        ("case day when day(signup) then 1 when '2026-01-05' then 1 end = 1", 1),
        ("case paid when 'true' then 1 when '1' then 1 end = 1", 3),
        ("last_touch(n) > 10 and last_touch(n) != '$7'", 1),
        ("ts - time('2025-01-01') > price + 20000086", 4),
        ("ts - 30 * 86400 < column(signup)", 2),
    ] {
        assert_eq!(sandbox.strictly(COUNT, condition).unwrap()["events"], events, "{condition}");
    }
}

#[test]
fn a_slip_gets_its_warning_in_any_form() {
    let sandbox = Sandbox::with_log(LOG);
    for (condition, words) in [
        ("case weekday() when 0 then 1 end = 1", "is never 0"),
        ("case event when 'Pay' then 1 end = 1", "did you mean"),
        ("price between cost and cost * 2", "column(cost)"),
        ("abs(day - day(signup)) <= 30", "days_between"),
        ("(day - day(signup)) / 7 < 4", "is divided by 7"),
        ("coalesce(n, 0) > 10", "$7"),
        ("coalesce(n, 0) * cost > 10", "$7"),
        ("last_touch(n) > 10", "$7"),
        ("paid = 1", "did you mean \"true\""),
        ("paid = no", "did you mean \"false\""),
        ("signup >= '2025-12-5'", "2025-12-5"),
        ("week = 202602", "has no number"),
    ] {
        let counted = sandbox.strictly(COUNT, condition);
        assert!(counted.as_ref().is_err_and(|it| it.contains(words)), "{condition}: {counted:?}");
    }
    sandbox.strictly(COUNT, "coalesce(n, 0) > 10 and n not in ('$7')").unwrap();
    let audience = "audience log.csv 'max(case when pay then ts else 0 end) > 0' --strict";
    sandbox.fails(audience, 1, "give only times");
}

#[test]
fn an_input_flag_reads_times_as_a_query_does() {
    let sandbox = Sandbox::with_log(LOG);
    sandbox.ok("build log.csv -o idx --tz Asia/Tokyo --time 'time(ts)'");
    assert_eq!(sandbox.json("user idx a")["events"][0]["time"], "2025-12-28T10:00:00+09:00");
    let groups = |flags: String| {
        let answer = sandbox.json(&format!("count log.csv --tz Asia/Tokyo {flags}"));
        Value::from_iter(
            answer["groups"].as_array().unwrap().iter().map(|it| json!([it["key"], it["events"]])),
        )
    };
    for value in
        ["days_between(signup, ts)", "case when year(ts) = 2026 then 1 else 0 end", "hour(ts)"]
    {
        let [mut named, mut keyed] =
            [format!("--event '{value}' --by event"), format!("--by '{value}'")].map(groups);
        for groups in [&mut named, &mut keyed] {
            groups.as_array_mut().unwrap().sort_by_key(Value::to_string);
        }
        assert_eq!(named, keyed, "{value}");
    }
}

#[test]
fn a_measure_of_a_time_is_compared_with_a_date_in_any_form() {
    let sandbox = Sandbox::with_log(LOG);
    for (audience, users) in [
        ("case max(day) when '2026-01-05' then 1 end = 1", 1),
        ("case max(day) when '2026-01' then 1 when 20260203 then 1 end = 1", 2),
        ("case min(year(ts)) when 2025 then 1 end = 1", 1),
        ("case max(day) when min(day, pay) then 1 when '2026-02-03' then 1 end = 1", 2),
        ("case max(ts) when '2026-01-05 10:00' then 1 end = 1", 1),
        ("case mean(day) when '2026-01-01' then 1 end = 1", 1),
        ("case coalesce(max(day, price > 20), min(day)) when '2026-01-12' then 1 end = 1", 1),
        ("coalesce(max(day, price > 20), min(day)) < '2026-01-12'", 1),
        ("case when count() > 1 then max(day) end = '2026-01-05'", 1),
        ("case when (case when max(day) = '2026-01-05' then 1 end) = 1 then 1 end = 1", 1),
        ("case when (case max(day) when '2026-01-05' then 1 end) = 1 then 1 end = 1", 1),
    ] {
        for zone in ["UTC", "Asia/Tokyo"] {
            let answer = sandbox.strictly(&format!("audience log.csv --tz {zone}"), audience);
            assert_eq!(answer.map(|it| it["users"].clone()), Ok(users.into()), "{audience}");
        }
    }
    let measure = "last=case max(day) when '2026-02-03' then 1 else 0 end";
    let counted = sandbox.strictly("count log.csv --measure", measure).unwrap();
    assert_eq!(counted["measures"]["last"], 1);
}

#[test]
fn cases_that_are_tested_against_many_months_may_be_nested() {
    let sandbox = Sandbox::with_log(LOG);
    let months = Vec::from_iter((2..=12).map(|it| format!("'2026-{it:02}'"))).join(", ");
    let nested = |value: &str| {
        (0..9).fold(value.to_owned(), |inner, _| {
            format!("case when ({inner}) in ('2026-01-05', {months}) then {value} end")
        })
    };
    let measure = format!("m={}", nested("max(day)"));
    let counted = sandbox.strictly("count log.csv --measure", &measure).unwrap();
    assert_eq!(counted["measures"]["m"], 1_770_076_800);
    for (value, users) in [("max(day)", 2), ("min(day)", 0), ("day(max(ts, pay))", 1)] {
        let answer =
            sandbox.strictly("audience log.csv", &format!("{} is not null", nested(value)));
        assert_eq!(answer.unwrap()["users"], users, "{value}");
    }
    for (condition, events) in [
        (format!("{} is not null", nested("day")), 2),
        (format!("case when pay then day end not in ('2026-01-05', {months})"), 1),
    ] {
        assert_eq!(sandbox.strictly(COUNT, &condition).unwrap()["events"], events);
    }
}

#[test]
fn a_measure_of_a_time_is_a_number_beside_a_word() {
    let sandbox = Sandbox::with_log(LOG);
    let either = "coalesce(max(day), min(day))";
    let nested = |test: &str| format!("case when (case when {test} then 1 end) = 1 then 1 end = 1");
    for (audience, users, warns) in [
        (format!("{either} in ('1767571200', 'none')"), 1, true),
        (format!("{either} != ''"), 2, true),
        (format!("{either} != 'never'"), 2, true),
        (format!("{either} != '5'"), 2, false),
        (format!("case when {either} != 'never' then 1 end = 1"), 2, true),
        ("case max(day) when 'foo' then 1 else 2 end = 2".into(), 2, false),
        ("case max(day) when 'foo' then 1 when 1767571200 then 2 end = 2".into(), 1, false),
        ("case max(day) when 'foo' then 1 when '2026-01-05' then 2 end = 2".into(), 0, true),
        (nested("count() = '2'"), 2, false),
        (nested("count() != 'foo'"), 2, true),
        (nested("max(day) != 'foo' and max(day) = '2026-01-05'"), 1, false),
    ] {
        let run = sandbox.command("audience log.csv --format json").arg(&audience).output();
        let answer: Value = serde_json::from_slice(&run.unwrap().stdout).expect(&audience);
        let found = (&answer["users"], answer["warnings"] != json!([]));
        assert_eq!(found, (&users.into(), warns), "{audience}");
    }
    sandbox.fails("audience log.csv 'max(day) != never'", 2, "is not a time");
}
