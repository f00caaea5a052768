use serde_json::json;

use super::{assert_quiet, assert_warns, count, everywhere_and_over_steps};

const LOG: &str = "0 view city=Paris item=7 url=https://www.example.org/Shop, 1 pay price=30; \
                   0 view city=Oslo item=A17; 0 view city=item; 90000 pay city=Lisbon price=200";

#[test]
fn a_value_that_is_near_a_real_one_is_a_warning_wherever_it_stands() {
    for query in everywhere_and_over_steps("city = paris") {
        assert_warns(LOG, query, r#"`city` is never "paris"; did you mean "Paris"?"#);
    }
    everywhere_and_over_steps("city = Paris").into_iter().for_each(|it| assert_quiet(LOG, it));
}

#[test]
fn slips_are_found_in_lists_negations_and_urls() {
    assert_warns(LOG, count("city in (Oslo, Lisbn)"), r#"did you mean "Lisbon""#);
    assert_warns(LOG, count("city != 'Oslo '"), r#"did you mean "Oslo""#);
    assert_warns(LOG, count("item = '007'"), r#"did you mean "7""#);
    assert_warns(LOG, count("url_host(url) = example.org"), r#"mean "www.example.org""#);
    assert_warns(LOG, count("url_path(url) = /shop"), r#"did you mean "/Shop""#);
    assert_quiet(LOG, count("url_path(url) = /Shop"));
}

#[test]
fn a_value_that_is_merely_absent_is_no_warning() {
    for filter in ["city = Tokyo", "item = A18", "item = 8", "price = '31'", "city > M"] {
        assert_quiet(LOG, count(filter));
    }
}

#[test]
fn a_value_that_occurs_outside_the_range_is_no_slip() {
    let query = json!({"kind": "count", "where": "city = oslo", "before": "1970-01-02"});
    assert_quiet("0 view city=Oslo; 1 view city=Oslo; 90000 view city=oslo", query);
}

#[test]
fn a_slip_is_found_among_more_values_than_are_read() {
    let others: String =
        (0..5000).map(|n| format!("0 view city=P{n}, 0 view city=q{n}, ")).collect();
    assert_warns(&format!("{others} 0 view city=Paris"), count("city = paris"), r#"mean "Paris""#);
}

#[test]
fn an_unknown_event_is_always_a_warning() {
    for query in everywhere_and_over_steps("pai") {
        assert_warns(LOG, query, r#"no event is named "pai"; did you mean "pay"?"#);
    }
    assert_warns(LOG, count("zzz"), r#"no event is named "zzz""#);
    assert_warns(LOG, count("price"), "it is a column");
}

#[test]
fn a_column_on_the_right_is_a_warning_unless_it_is_also_a_value() {
    for filter in ["price > item", "price = item", r#"item != "city""#] {
        assert_warns(LOG, count(filter), "not with the column of that name");
    }
    assert_quiet(LOG, count("city = item"));
}

#[test]
fn text_compared_with_numbers_is_a_warning() {
    for query in everywhere_and_over_steps("price > $100") {
        assert_warns(LOG, query, r#"`price` holds numbers, but is compared with the text "$100""#);
    }
    assert_warns(LOG, count("price = free"), "holds numbers");
    assert_warns(LOG, count("price between 10 and 1k"), "holds numbers");
    assert_warns(LOG, count("price > '100'"), "leave out the quotes");
    assert_warns("0 pay price=$26.90", count("price > $100"), "as text, in which 9 comes after 10");
}

#[test]
fn numbers_of_one_width_may_be_compared_as_text() {
    assert_quiet("0 view item=20260105; 0 view item=20260211", count("item >= '20260201'"));
}

#[test]
fn the_conditions_of_a_case_are_checked_wherever_it_stands() {
    let queries = |condition: &str| {
        let case = format!("case when {condition} then price else 0 end");
        let keyed =
            ["count", "trend", "sessions", "retention"].map(|it| json!({"kind": it, "by": [case]}));
        let others = [
            json!({"kind": "count", "sum": [case]}),
            json!({"kind": "trend", "measures": [format!("max({case})")]}),
            json!({"kind": "audience", "expr": format!("sum({case}) > 0")}),
            json!({"kind": "paths", "node": case}),
            json!({"kind": "funnel", "steps": ["true", "true"], "hold": [case]}),
            count(&format!("coalesce({case}, 1) is not null")),
        ];
        keyed.into_iter().chain(others)
    };
    queries("pai").for_each(|it| assert_warns(LOG, it, r#"did you mean "pay""#));
    queries("city = paris").for_each(|it| assert_warns(LOG, it, r#"did you mean "Paris""#));
    queries("pay").for_each(|it| assert_quiet(LOG, it));
}

#[test]
fn a_percentile_that_is_written_as_a_share_is_a_warning() {
    let query = |p| json!({"kind": "count", "measures": [format!("percentile(price, {p})")]});
    assert_warns(LOG, query("0.95"), "did you mean 95?");
    assert_warns(LOG, query("0.999"), "did you mean 99.9?");
    ["0", "0.1", "1", "95"].into_iter().for_each(|it| assert_quiet(LOG, query(it)));
}

#[test]
fn a_computed_number_that_is_compared_with_text_is_a_warning() {
    let audience = |expr: &str| json!({"kind": "audience", "expr": expr});
    let pattern =
        |test: &str| json!({"kind": "match", "pattern": format!("a:view [pay and {test}]")});
    let hour = "in seconds, as 3600";
    assert_warns(LOG, pattern("seconds_since(a) < 1h"), hour);
    assert_warns(LOG, audience("max(time()) - min(time()) > 1h"), hour);
    assert_warns(LOG, count("time() - 86400 >= 1970-01-01"), "its epoch seconds");
    assert_warns(LOG, count("price * 2 = free"), "write a plain number");

    let values = ["price * 2", "coalesce(price, 0)", "last_touch(price)", "bucket(price, 10)"];
    for value in values.into_iter().chain(["case when pay then price end"]) {
        assert_warns(LOG, count(&format!("{value} > '100'")), "leave out the quotes");
        assert_quiet(LOG, count(&format!("{value} > 100")));
    }
    assert_warns(LOG, audience("sum(price) / count() > '100'"), "leave out the quotes");
    assert_warns(LOG, pattern("previous(price) > '100'"), "leave out the quotes");
    for filter in ["price * 2 = '60'", "coalesce(city, 'A') > M", "last_touch(time()) > 1970-01"] {
        assert_quiet(LOG, count(filter));
    }
}

#[test]
fn times_in_a_column_must_be_written_as_the_query_writes_them() {
    let log = |time: &str| format!("0 view item={time}");
    let later = count("item > '2026-01-03 09:00'");
    for time in ["2026-01-03T08:00:00", "01/03/2026", "2026/01/03", "2026-1-3"] {
        assert_warns(&log(time), later.clone(), &format!("holds times such as {time:?}"));
    }
    assert_warns(&log("01/03/2026"), count("item > 12/31/2025"), "starts with the year");
    assert_quiet(&log("2026-01-03T08:00:00Z"), count("item >= 2026-01-03"));
    assert_quiet(&log("2026-01-03T08:00:00Z"), count("item >= 2026-01-03T09:00Z"));
    assert_quiet(&log("2026-01-03"), later.clone());
    assert_quiet(&log("1.2.3"), later);
    assert_quiet(&log("10.0.1234"), count("item >= 10.0.1500"));
}
