//! Patterns with their answers: the notation, refusals, and users with very many events.

use std::iter::repeat_n;

use serde_json::{Value, json};
use stepdex::{Control, Error, Index, Match, Pattern};

use crate::model::{DAY, Event, SECOND};
use crate::product;

/// One user's events, a second apart. Each has an `item` of its own.
fn index<'n>(names: impl IntoIterator<Item = &'n str>) -> Index {
    let event = |(number, name): (i64, &str)| Event {
        user: "ann".to_owned(),
        time: number * SECOND,
        name: Some(name.to_owned()),
        properties: vec![("item", number.to_string())],
        ..Event::default()
    };
    product::build(&Vec::from_iter((0..).zip(names).map(event)), product::options("UTC"))
}

fn ask(index: &Index, pattern: &str, mut fields: Value) -> stepdex::Result<Value> {
    (fields["kind"], fields["pattern"]) = ("match".into(), pattern.into());
    product::ask(index, &fields.to_string())
}

fn column(answer: &Value, name: &str) -> Value {
    answer["rows"].as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

#[test]
fn names_need_no_quotes_and_signs_no_spaces() {
    let index = index(["$pageview", "page.view", "/a-b/c", "video:play", "it's ]", "pay"]);
    for (pattern, events) in [
        ("^$pageview page.view /a-b/c", 3),
        ("page.view.*pay$", 5),
        ("'video:play' \"it's ]\"", 2),
        ("x:video:play['it''s ]']", 2),
        ("..{,2}pay", 4),
        ("x:(page.view .){ 1 , } ? [count(x) = 2]", 3),
    ] {
        let answer = ask(&index, pattern, json!({"list": true})).unwrap();
        assert_eq!(column(&answer, "events"), json!([events]), "{pattern}");
    }
}

#[test]
fn a_mistake_is_pointed_at() {
    let deep = format!("{}a{}", "(".repeat(99), ")".repeat(99));
    let labels = String::from_iter((10..99).map(|number| format!("l{number}:a ")));
    for (pattern, character, words) in [
        ("", 1, "expected an event"),
        ("a | | b", 5, "expected an event"),
        ("a (b c", 7, "expected `)`"),
        ("a b)", 4, "never opened"),
        ("a [b", 3, "never closed"),
        ("a [b and] c", 9, "expected an event's name"),
        ("a [b c] d", 6, "expected `and`"),
        ("a not b", 3, "square brackets"),
        ("a price > 3", 9, "square brackets"),
        ("a* b?", 1, "can match no events"),
        ("a (b | c*)+", 3, "cannot be repeated"),
        ("a ^*", 3, "cannot be repeated"),
        ("a+*", 3, "repeat a repeat"),
        ("a{3,2}", 2, "lesser count"),
        ("a{}", 2, "expected a count"),
        ("x:(y:a b)", 1, "only one"),
        ("one:a [item = last(ome.item)]", 7, "did you mean \"one\""),
        ("a [item = last(item)]", 16, "a label and a column"),
        ("a [tag.tier = gold]", 3, "`audience`"),
        ("a [matches('b')]", 3, "`audience`"),
        ("a ((b{99}){99}){99}", 4, "limit of 4096"),
        ("a{99999999999999999999999}", 1, "limit of 4096"),
        (&deep, 66, "nested more than"),
        (&labels, 385, "at most 64 labels"),
    ] {
        let error = pattern.parse::<Pattern>().unwrap_err().to_string();
        assert!(error.starts_with(&format!("at character {character}:")), "{pattern}: {error}");
        assert!(error.contains(words), "{pattern}: {error}");
    }
    let error = "matches('a ) ''b''') > 1".parse::<stepdex::Expression>().unwrap_err();
    assert!(error.to_string().starts_with("at character 12:"), "{error}");
}

#[test]
fn what_would_mislead_is_refused_or_warned_of() {
    let index = index(["view", "pay"]);
    for (pattern, fields, words) in [
        ("a:view [item = a.item]", json!({}), "write last(a.item)"),
        ("view [itme = 1]", json!({}), "`pattern`: there is no column \"itme\""),
        ("view", json!({"where": "itme = 1"}), "`where`: there is no column"),
        ("view", json!({"where": "previous(item) = 1"}), "belong in a pattern"),
        ("a:view [previous(last(a.item)) = 1]", json!({}), "not inside each other"),
        ("view", json!({"by": "count(a)"}), "`by`: the pattern has no label \"a\""),
        ("a:view", json!({"by": "seconds_since(a)"}), "belongs in a condition"),
        ("view", json!({"gap": "1h"}), "needs `within_session`"),
    ] {
        let error = ask(&index, pattern, fields).unwrap_err().to_string();
        assert!(error.contains(words), "{pattern}: {error}");
    }
    for (pattern, fields) in
        [("viwe pay", json!({})), (".", json!({"audience": "matches('viwe+')"}))]
    {
        let answer = ask(&index, pattern, fields).unwrap();
        assert!(answer["warnings"][0].as_str().unwrap().contains("\"view\""), "{answer}");
    }
}

#[test]
fn labelled_times_are_times() {
    let index = index(["view", "view", "view", "pay"]);
    let with = ["last(b.time()) - first(a.time())", "last(a.time())", "a.item", "last(b.day)"];
    let pattern = "a:view+ b:[time() - previous(time()) = 1 and first(a.time()) < 1970-01-02]";
    let answer = ask(&index, pattern, json!({"list": true, "with": with})).unwrap();
    let found = with.map(|name| answer["rows"][0][name].as_str().unwrap());
    assert_eq!(found, ["3", "1970-01-01T00:00:02Z", "2", "1970-01-01"]);
}

/// Quadratic work on so many events would never end.
#[test]
fn a_user_with_very_many_events_is_searched_whole() {
    const EACH: usize = 40_000;
    let index =
        index(["A", "B", "C"].into_iter().flat_map(|name| repeat_n(name, EACH)).chain(["D", "E"]));
    for (pattern, fields, matches) in [
        ("A+ B+ C+ E", json!({}), 0),
        ("(A+)+ (B | B B)+ C+ E", json!({}), 0),
        ("A+ B+ C+ D", json!({"window": 2 * EACH - 1}), 0),
        ("A+ B+ C+ D", json!({"window": 2 * EACH + 10, "overlap": true}), 10),
        ("A .* E | A", json!({"window": 2 * EACH}), EACH),
        ("a:A+ B [count(a) > 0 and C]", json!({}), 0),
    ] {
        assert_eq!(ask(&index, pattern, fields).unwrap()["matches"], matches, "{pattern}");
    }
    let fields = json!({"window": 30_000, "overlap": true, "by": "count(a)", "top": 1});
    let answer = ask(&index, "(a:. .)+", fields).unwrap();
    let largest = json!({"key": ["15000"], "matches": 3 * EACH + 2 - 29_999, "users": 1});
    assert_eq!(answer["groups"][0], largest);

    let query = Match::new(".{4000}").unwrap().into();
    let refused = index.query_with(&query, &Control::new().with_max_memory(16 << 20));
    assert!(matches!(refused, Err(Error::Memory { .. })));
}

#[test]
fn a_search_that_compares_events_remembers_its_failures_and_has_a_limit() {
    // There are 2⁶⁰ ways to label these, and 60 counts.
    let answer = ask(&index(["A"; 60]), "(a:A | A)+ [count(a) > 99]", json!({})).unwrap();
    assert_eq!(answer["matches"], 0);

    let pattern = ".* a:A .* b:A .* c:A .* [last(a.item) + last(b.item) + last(c.item) < 0]";
    let error = ask(&index(["A"; 500]), pattern, json!({})).unwrap_err();
    assert!(error.to_string().contains("live states"), "{error}");
}

#[test]
fn the_period_of_a_labelled_event_may_be_partial() {
    let index = index(["a", "b", "a"]);
    let marks = |key: &str| {
        let answer = ask(&index, "a x:b?", json!({"by": [key]})).unwrap();
        let groups = answer["groups"].as_array().unwrap().iter();
        Value::from_iter(groups.map(|group| json!([group["key"][0], group["partial"]])))
    };
    assert_eq!(marks("last(x.week)"), json!([["1969-12-29", true], [null, false]]));
    assert_eq!(marks("first(x.day)"), json!([["1970-01-01", false], [null, false]]));
}

#[test]
fn the_period_of_a_labelled_event_is_compared_with_its_counterpart() {
    let event = |day: i64| Event { user: "ann".to_owned(), time: day * DAY, ..Event::default() };
    let index = product::build(&[0, 0, 1].map(event), product::options("UTC"));
    let fields = json!({"by": ["x.day"], "last": "1d", "compare": "previous"});
    let previous = &ask(&index, "x:.", fields).unwrap()["previous"]["groups"][0];
    assert_eq!((&previous["key"], &previous["matches"]), (&json!(["1970-01-01"]), &json!(2)));
}
