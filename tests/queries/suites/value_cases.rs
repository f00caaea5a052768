//! Computed values on small logs, with their answers.

use std::sync::Arc;

use serde_json::{Value, json};
use stepdex::{Column, EventBatch, Field, Index, Memory, TagBatch, TagWriter, Timestamp, Writer};

use super::notation;
use crate::product;

/// 86400 is a day after the epoch, which was a Thursday.
const VISITS: &str = "0 view url=/?from=ads, 10 pay price=5, 86400 view url=/?from=mail, \
    86410 pay price=120, 9000000 pay price=70; 20 pay price=1000, 259200 view url=/?from=ads";

fn visits() -> Index {
    let log = notation::log(VISITS);
    let (early, late): (Vec<_>, Vec<_>) = log.into_iter().partition(|it| it.time < 50_000_000_000);
    product::append_all([&early[..], &late[..]], "UTC")
}

fn ask(index: &Index, mut count: Value) -> stepdex::Result<Value> {
    count["kind"] = "count".into();
    product::ask(index, &count.to_string())
}

/// Each group's key and events, or its sum if it has one, in the order that they came.
fn groups(index: &Index, count: Value) -> String {
    let result = ask(index, count).unwrap();
    let groups = result["groups"].as_array().unwrap().iter().map(|group| {
        let sum = group["sums"].as_object().and_then(|sums| sums.values().next());
        format!(
            "{}:{}",
            group["key"][0].as_str().unwrap_or("null"),
            sum.unwrap_or(&group["events"])
        )
    });
    Vec::from_iter(groups).join(" ")
}

fn events(index: &Index, filter: &str) -> Value {
    ask(index, json!({"where": filter})).unwrap()["events"].take()
}

#[test]
fn a_touch_looks_past_the_range_and_where() {
    let revenue = |by: &str| {
        groups(&visits(), json!({"where": "pay", "from": 86_405, "sum": "price", "by": by}))
    };
    assert_eq!(revenue("last_touch(url_param(url, 'from'))"), "mail:190");
    assert_eq!(revenue("first_touch(url_param(url, 'from'))"), "ads:190");
    assert_eq!(revenue("last_touch(url_param(url, 'from'), 10s)"), "mail:120 null:70");
    assert_eq!(revenue("first_touch(url_param(url, 'from'), 1d)"), "mail:120 null:70");
    assert_eq!(events(&visits(), "pay and last_touch(url) like '%ads'"), 1);
    assert_eq!(events(&visits(), "price > 100 and last_touch(last_touch(price, 0s)) = 120"), 1);
    assert_eq!(revenue("first_touch(month)"), "1970-01-01:190");
}

#[test]
fn a_touch_carries_the_time_of_the_events_that_a_case_chooses() {
    let waits = |time: &str| {
        groups(
            &visits(),
            json!({"where": "pay", "by": format!("bucket(time() - last_touch({time}), 1)")}),
        )
    };
    assert_eq!(waits("case when view then time() end"), "10:2 8913600:1 null:1");
    assert_eq!(waits("case event when 'pay' then null else time() end"), "10:2 8913600:1 null:1");
    assert_eq!(waits("case when time() < 15 then time() end"), "0:1 86400:1 8999990:1 null:1");
    assert_eq!(
        waits("coalesce(case when price > 100 then time() end, null)"),
        "0:2 8913590:1 null:1"
    );
    assert_eq!(waits("coalesce(time(), day)"), "0:4");
    let of_choice = "case when coalesce(url, price) like '/%' then time() end";
    assert_eq!(waits(of_choice), "10:2 8913600:1 null:1");
}

/// The same log in one segment, whose slots are its ordinals, and in two.
fn whole_and_split(log: &str) -> [Index; 2] {
    let log = notation::log(log);
    let (early, late) = log.split_at(log.len() / 2);
    [product::append_all([&log[..]], "UTC"), product::append_all([early, late], "UTC")]
}

#[test]
fn two_values_compare_as_numbers_or_as_texts() {
    let log = "1 A item=7 price=007, 2 A item=7.0 price=8, 3 A item=p price=p, 4 A item=p price=q, \
        5 A item=p price=7, 6 A item=7, 7 A price=p, 8 A item=1e30 price=1e-30, \
        9 A item=9219680061008059216 price=9219680061008059217, \
        10 A item=9219680061008059216 price=92196800610080592160e-1";
    for index in whole_and_split(log) {
        for (filter, wanted) in [
            ("item = column(price)", 3),
            ("item != column(price)", 5),
            ("item < column(price)", 3),
            ("item <= column(price)", 6),
            ("item > column(price)", 1),
            ("case when item = column(price) then 1 end is null", 7),
            ("item = first_touch(item)", 3),
            ("item != first_touch(price)", 6),
            ("coalesce(price, item) = last_touch(item)", 4),
        ] {
            assert_eq!(events(&index, filter), wanted, "{filter}");
        }
    }
}

#[test]
fn a_choice_gives_one_group_to_a_text_of_any_branch() {
    let log = "1 A item=p, 2 A city=p, 3 B item=q city=r, 4 B; 5 A item=7 price=7.0, 6 C price=0";
    let many = String::from_iter((0..20).map(|it| format!("when price = {} then 'x' ", it + 10)));
    for index in whole_and_split(log) {
        let by = |key: &str| groups(&index, json!({"by": key}));
        assert_eq!(by("coalesce(item, city, 'q')"), "q:3 p:2 7:1");
        assert_eq!(by("case when A then item end"), "null:4 7:1 p:1");
        assert_eq!(
            by("case price when item then city when 0 then 'p' else item end"),
            "null:3 p:2 q:1"
        );
        assert_eq!(
            by(&format!("case {many} when A then item else city end")),
            "null:3 7:1 p:1 r:1"
        );
    }
    // Unlike a period's own, these groups go by size.
    let days = json!({"by": "case when view or price between 100 and 200 then day end"});
    assert_eq!(groups(&visits(), days), "null:3 1970-01-02:2 1970-01-01:1 1970-01-04:1");
}

#[test]
fn a_value_that_no_choice_or_touch_gives_fails_no_function() {
    for index in whole_and_split(&format!("1 A item=1e-12, 2 B item={}", "9".repeat(5000))) {
        let by = |key: &str| groups(&index, json!({"by": key}));
        assert_eq!(by("(case when A then item end) + 1"), "1.000000000001:1 null:1");
        assert_eq!(by("first_touch(item) + 1"), "1.000000000001:2");
    }
}

#[test]
fn a_case_of_a_case_is_worked_out_once() {
    let whens = String::from_iter((0..15).map(|it| format!("when {it} then {} ", it + 1)));
    let nested = (0..5).fold("coalesce(price, item)".to_owned(), |subject, _| {
        format!("case ({subject}) {whens} else city end")
    });
    let [index, _] = whole_and_split("1 A price=3, 2 A item=12, 3 A item=14 city=0");
    assert_eq!(groups(&index, json!({"by": nested})), "3:1 8:1 null:1");
}

#[test]
fn a_zero_that_a_choice_gives_counts_in_a_mean() {
    let paid = "case when pay then price else 0 end";
    let measures = [
        format!("sum=sum({paid})"),
        format!("mean=mean({paid}, price < 100 or view)"),
        "first=sum(coalesce(case when pay then 0 end, price, 1))".to_owned(),
        "zero=sum(case 0 when hour_of_day() then price else 0 end)".to_owned(),
    ];
    let found = ask(&visits(), json!({"measures": measures})).unwrap()["measures"].take();
    assert_eq!(found, json!({"sum": 1195, "mean": 15.0, "first": 3, "zero": 1125}));
}

#[test]
fn quotients_keep_every_digit_of_their_doubles() {
    let log = "1 A price=1 item=3000, 2 A price=2 item=3000, 3 A price=-1 item=7000, \
        4 A price=5 item=0, 5 A price=-1 item=-3000; 6 A price=1 item=4000";
    for index in whole_and_split(log) {
        let measures = ["sum", "min", "max"].map(|it| format!("{it}={it}(price / item)"));
        let count = json!({"kind": "count", "measures": measures}).to_string();
        let answer = index.query(&stepdex::Query::from_json(&count).unwrap()).unwrap().to_json();
        let wanted = concat!(
            r#""sum":0.00144047619047619033,"min":-0.00014285714285714287,"#,
            r#""max":0.0006666666666666666"#
        );
        assert!(answer.contains(wanted), "{answer}");
        assert_eq!(events(&index, "price / item * 100 >= 0.025"), 4);
        assert_eq!(events(&index, "bucket(price / item, 1) is null"), 1);
    }
}

#[test]
fn buckets_hours_and_periods_come_in_order() {
    let index = visits();
    let by = |key: &str| groups(&index, json!({"by": key}));
    assert_eq!(by("bucket(price, 50)"), "0:1 50:1 100:1 1000:1 null:3");
    assert_eq!(by("weekday()"), "3:1 4:3 5:2 7:1");
    assert_eq!(by("quarter"), "1970-01-01:6 1970-04-01:1");
    assert_eq!(by("first_touch(day, 1h)"), "1970-01-01:3 1970-01-02:2 1970-01-04:1 1970-04-15:1");
    assert_eq!(by("week"), "1969-12-29:6 1970-04-13:1");
    let sundays = json!({"by": "week", "week_start": "sunday"});
    assert_eq!(groups(&index, sundays), "1969-12-28:5 1970-01-04:1 1970-04-12:1");
    assert_eq!(groups(&index, json!({"by": "hour_of_day()", "tz": "+09:00"})), "9:6 13:1");
}

#[test]
fn times_compare_as_instants() {
    let index = visits();
    for (filter, wanted) in [
        ("time() >= 1970-01-02", 4),
        ("time() = '1970-01-01T08:00:10+08:00'", 1),
        ("time() not between 10 and 86400", 4),
        ("day in (1970-01-01, 1970-01-04)", 4),
        ("month > 1970-01", 1),
        ("year = 1970", 7),
        ("first_touch(time()) > 10", 2),
        ("time() - first_touch(time()) <= 86400", 4),
        ("time() > first_touch(time())", 5),
    ] {
        assert_eq!(events(&index, filter), wanted, "{filter}");
    }
    for (filter, part) in [("time() > soon", "is not a time"), ("quarter = 1", "a period is the")] {
        let message = ask(&index, json!({"where": filter})).unwrap_err().to_string();
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn values_work_in_audiences_and_derived_sums() {
    let did = json!({"audience": "did(pay and last_touch(url) is null)", "sum": "price * 2"});
    assert_eq!(ask(&visits(), did).unwrap()["sums"], json!({"price * 2": 2000}));
    assert_eq!(events(&visits(), "user() = u2"), 2);
}

#[test]
fn a_list_shows_each_users_touch_at_the_end_of_the_range() {
    let with = ["last_touch(url_param(url, 'from'))", "first_touch(price) * 2"];
    let list = json!({"kind": "funnel", "steps": ["pay"], "list": "reached:1", "with": with,
        "from": 15, "before": 100_000});
    let rows = product::ask(&visits(), &list.to_string()).unwrap()["rows"].take();
    let cells = |row: &Value| with.map(|name| row[name].clone());
    assert_eq!(json!([cells(&rows[0]), cells(&rows[1])]), json!([["mail", "10"], [null, "2000"]]));
}

#[test]
fn an_audiences_touch_keeps_its_default_and_its_order() {
    let by = |key, before: u32| {
        let query = json!({"kind": "audience", "expr": "true", "by": key, "before": before});
        let index = product::append_all(
            [&notation::log("0 A price=70; 0 A price=70; 0 A price=9; 50 A price=9")[..]],
            "UTC",
        );
        let groups = product::ask(&index, &query.to_string()).unwrap()["groups"].take();
        Value::from_iter(
            groups.as_array().unwrap().iter().map(|it| json!([it["key"][0], it["users"]])),
        )
    };
    assert_eq!(by("coalesce(last_touch(price), 70)", 10), json!([["70", 3], ["9", 1]]));
    assert_eq!(by("bucket(last_touch(price), 50)", 10), json!([["0", 1], ["50", 2], [null, 1]]));
}

#[test]
fn a_function_of_a_tag_works_wherever_the_tag_does() {
    let (storage, options) = (Arc::new(Memory::new()), product::options("UTC"));
    let mut writer = Writer::create(storage.clone(), options.clone()).unwrap();
    writer.push(product::batch(&notation::log("0 A; 0 A, 1 A price=2; 0 A"))).unwrap();
    writer.commit().unwrap();
    let date = Timestamp::from_nanos(0).into();
    let mut writer = TagWriter::new(storage.clone(), "people", date, options).unwrap();
    let tags = TagBatch::new(2).with_users(Column::from_iter(["u1", "u2"]));
    writer.push(tags.with_tag("age", Column::from_iter(["34", "9"]))).unwrap();
    writer.commit().unwrap();
    let index = Index::open_storage(storage).unwrap();

    assert_eq!(groups(&index, json!({"by": "bucket(tag.age, 10)"})), "0:2 30:1 null:1");
    assert_eq!(groups(&index, json!({"by": "price * tag.age"})), "null:3 18:1");
    assert_eq!(ask(&index, json!({"audience": "tag.age ~ '^9'"})).unwrap()["events"], 2);
    let age = "coalesce(tag.age + 1, 0)";
    let young = json!({"kind": "audience", "expr": format!("{age} < 20"), "by": age, "list": true,
        "with": age});
    let result = product::ask(&index, &young.to_string()).unwrap();
    assert_eq!(result["rows"], json!([{"user": "u2", age: "10"}, {"user": "u3", age: "0"}]));
    assert_eq!(result["groups"], json!([{"key": ["0"], "users": 1}, {"key": ["10"], "users": 1}]));
}

/// One event, whose every column has the value 3.
fn with_columns(names: &[&str]) -> Index {
    let storage = Arc::new(Memory::new());
    let text = |text: &str| Column::from_iter([text]);
    let batch = EventBatch::new(vec![Timestamp::from_nanos(0)]).with(Field::User, text("ann"));
    let with =
        |batch: EventBatch, name: &&str| batch.with(Field::Property(name.to_string()), text("3"));
    let mut writer = Writer::create(storage.clone(), product::options("UTC")).unwrap();
    writer.push(names.iter().fold(batch, with)).unwrap();
    writer.commit().unwrap();
    Index::open_storage(storage).unwrap()
}

#[test]
fn a_stored_column_wins_over_every_other_meaning_of_its_name() {
    let index = with_columns(&["year", "Quarter", "month", "a", "b", "a + b", "lower(a)"]);
    for (key, wanted) in [
        ("year", "3:1"),
        ("quarter", "3:1"),
        ("year()", "1970-01-01:1"),
        ("month", "1970-01-01:1"),
        ("first_touch(month)", "3:1"),
        ("a + b", "3:1"),
        ("b + a", "6:1"),
    ] {
        assert_eq!(groups(&index, json!({"by": key})), wanted, "{key}");
    }
    let sums = ask(&index, json!({"sum": ["a + b", "lower(a)", "a * b"]})).unwrap();
    assert_eq!(sums["sums"], json!({"a + b": 3, "lower(a)": 3, "a * b": 9}));
}

#[test]
fn a_name_may_differ_in_case_where_only_one_column_fits() {
    let index = with_columns(&["City", "OS", "os", "price"]);
    assert_eq!(events(&index, "city = 3 and PRICE * 2 = 6 and OS = 3"), 1);
    for (key, part) in [
        ("Os", r#"did you mean "OS" or "os"?"#),
        ("price*2", "an operator needs a space on each side"),
        ("lower(citty)", r#"`by`, item 1: there is no column "citty"; did you mean "City"?"#),
    ] {
        let message = ask(&index, json!({"by": key})).unwrap_err().to_string();
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn the_deepest_value_is_answered() {
    // A comparison's right side is one deeper.
    let depth = |form: &str| if form.contains(">=") { 62 } else { 64 };
    let nested =
        |form: &str| (1..depth(form)).fold("price".to_owned(), |it, _| form.replace('@', &it));
    let index = visits();
    for form in [
        "lower(1 * @ + 0)",
        "last_touch(@)",
        "coalesce(@, price)",
        "case when A or pay and @ + 0 > 0 then price end",
        "case when pay and @ >= last_touch(price) then price end",
    ] {
        assert_eq!(events(&index, &format!("pay and {} > 60", nested(form))), 3, "{form}");
    }
}
