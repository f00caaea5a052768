use serde_json::{Value, json};

use super::fields::{Field, Type};
use super::*;
use crate::Error;

#[track_caller]
fn assert_refused(document: &Value, field: Option<&str>, words: &str) {
    let error = Query::from_json(&document.to_string()).expect_err(&document.to_string());
    assert!(matches!(&error, Error::Query(message) if message.contains(words)), "{error}");
    assert_eq!(error.field(), field, "{error}");
}

#[test]
fn every_field_comes_back_from_json() {
    for document in [
        json!({"kind": "funnel", "steps": ["a", {"expr": "b", "label": "B", "within": "10m"}, "c"],
            "window": "1h", "window_end": "open", "ties": "logged", "order": "adjacent",
            "range": "entry", "exclude": ["x", {"expr": "y", "from_step": 2, "to_step": 3}],
            "hold": ["item"], "within_session": true, "gap": "5m", "by": ["day"], "top": 3,
            "timing": true, "list": "dropped:1", "with": ["tag.vip"], "from": "2026-01-11",
            "before": "2026-01-12T09:30:00", "tz": "+08:00", "where": "os = ios",
            "audience": "tag.vip or did(pay)", "as_of": "2026-01-01"}),
        json!({"kind": "funnel", "steps": ["a"], "hold": ["x"], "hold_steps": [1],
            "count": "sessions"}),
        json!({"kind": "sessions", "gap": "1h", "split_at_midnight": true, "split_on": ["utm"],
            "entry": "home", "by": ["exit(event)"], "top": 1, "list": true, "with": ["tag.a"]}),
        json!({"kind": "sessions", "session_key": "sid"}),
        json!({"kind": "retention", "start": "a", "return": "b", "period": "week", "periods": 3,
            "first_ever": true, "align": "user", "on_or_after": true, "by": ["os"], "top": 2}),
        json!({"kind": "paths", "start": "a", "depth": 2, "node": "url_path(url)", "top": 5,
            "within_session": true, "gap": "1m", "collapse": true}),
        json!({"kind": "paths", "end": "a"}),
        json!({"kind": "funnel", "steps": ["a", {"expr": "b", "optional": true}], "entry": "first",
            "by": ["os"], "by_step": 2, "sum": ["price"]}),
        json!({"kind": "sessions", "session_id": "sid", "sum": ["price"]}),
        json!({"kind": "count", "by": ["os"], "top": 1, "sum": ["price"]}),
        json!({"kind": "count", "by": ["os"], "measures": ["a=mean(price)"], "sort": "a"}),
        json!({"kind": "trend", "measures": ["count()"], "period": "week", "rolling": 4}),
        json!({"kind": "count", "last": "7d", "compare": "previous"}),
        json!({"kind": "funnel", "steps": ["a", "b"], "by": ["arm"], "control": "A", "at": 2,
            "split": ["A=9,B=1"], "segment": "os = ios and tag.vip"}),
        json!({"kind": "explain", "steps": ["a", "b", "c"], "window": "1h", "at": 2, "top": 3,
            "keys": ["weekday()"], "ignore": ["tag.a"], "min_users": 50}),
        json!({"kind": "audience", "expr": "tag.a", "by": ["tag.b"], "top": 1, "list": true,
            "with": ["tag.c"]}),
    ] {
        let query = Query::from_json(&document.to_string()).unwrap();
        assert_eq!(serde_json::from_str::<Value>(&query.to_json()).unwrap(), document);
    }
}

#[test]
fn a_wrong_funnel_names_its_field() {
    let skippable = json!(["a", {"expr": "b", "optional": true}, "c"]);
    for (options, field, words) in [
        (json!({"windw": "1h"}), "windw", "did you mean `window`?"),
        (json!({"windw": null}), "windw", "did you mean `window`?"),
        (json!({"window": "soon"}), "window", "`window`: \"soon\" is not a duration"),
        (json!({"where": "os ="}), "where", "`where`: at character 5"),
        (json!({"ties": "none"}), "ties", "not one of any, strict, logged"),
        (json!({"steps": []}), "steps", "at least one step"),
        (json!({"steps": vec!["a"; 65]}), "steps", "over the limit of 64"),
        (json!({"steps": ["a", "b and"]}), "steps", "`steps`, item 2: at character 6"),
        (json!({"steps": [{"expr": "a", "lable": "A"}]}), "steps", "did you mean `label`?"),
        (json!({"steps": [{"label": "A"}]}), "steps", "item 1: `expr` is missing"),
        (json!({"steps": ["a", {"expr": "b", "within": "x"}]}), "steps", "item 2: `within`: "),
        (json!({"steps": [{"expr": "a", "within": 1}]}), "steps", "step 1 cannot"),
        (json!({"steps": ["tag.vip"]}), "steps", "belong in `audience`"),
        (json!({"audience": "price > 1"}), "audience", "inside did(…)"),
        (json!({"window_end": "open", "window": 0}), "window_end", "longer than zero"),
        (json!({"order": "unordered", "timing": true, "by": "os"}), "order", "`by` or `timing`"),
        (
            json!({"hold": "x", "hold_steps": [1], "exclude": "x"}),
            "hold_steps",
            "`hold_steps` is not supported with `exclude`; try",
        ),
        (json!({"hold": "x", "hold_steps": [3]}), "hold_steps", "names step 3"),
        (json!({"exclude": {"expr": "x", "from_step": 2}}), "exclude", "before `to_step`"),
        (json!({"list": "dropped:2"}), "list", "reached:2"),
        (json!({"gap": "1m"}), "gap", "`within_session`"),
        (json!({"by": "exit(os)"}), "by", "`by` of sessions"),
        (json!({"top": 3}), "top", "needs `by`"),
        (json!({"by_step": 2}), "by_step", "needs `by`"),
        (json!({"by": "os", "by_step": 0}), "by_step", "names step 0"),
        (json!({"by": "os", "by_step": 2, "list": "reached:1"}), "list", "with `by_step`"),
        (json!({"with": "times"}), "with", "needs `list`"),
        (json!({"sum": ["a", "a"]}), "sum", "twice"),
        (json!({"order": "unordered", "entry": "first"}), "order", "`entry = first`"),
        (json!({"steps": [{"expr": "a", "optional": true}]}), "steps", "cannot be `optional`"),
        (json!({"steps": skippable, "order": "adjacent"}), "order", "with `optional`"),
        (json!({"steps": skippable, "list": "dropped:2"}), "list", "an optional step"),
        (
            json!({"steps": skippable, "exclude": {"expr": "x", "from_step": 2}}),
            "exclude",
            "name the required step",
        ),
    ] {
        let mut document = json!({"kind": "funnel", "steps": ["a", "b"]});
        document.as_object_mut().unwrap().extend(options.as_object().unwrap().clone());
        assert_refused(&document, Some(field), words);
    }
}

#[test]
fn other_wrong_documents_name_their_field() {
    assert_refused(&json!([]), None, "JSON object");
    for (document, field, words) in [
        (json!({"steps": ["a"]}), "kind", "`kind` is missing"),
        (json!({"kind": "funel"}), "kind", "not one of funnel, sessions"),
        (json!({"kind": "count", "window": "1h"}), "window", "unknown field"),
        (json!({"kind": "count", "to": "2026-01-31"}), "to", "just before `before`"),
        (json!({"kind": "count", "from": "yesterday"}), "from", "set `last`"),
        (json!({"kind": "count", "last": "36h"}), "last", "whole days"),
        (json!({"kind": "trend", "measures": ["users()", "users()"]}), "measures", "twice"),
        (json!({"kind": "trend", "measures": "sum(count(a))"}), "measures", "cannot hold"),
        (json!({"kind": "trend", "measures": "session_seconds()"}), "measures", "one user"),
        (json!({"kind": "trend", "measures": "new_users()", "rolling": 2}), "rolling", "not supp"),
        (json!({"kind": "trend", "rolling": 0}), "rolling", "from 1 to"),
        (json!({"kind": "audience", "expr": "new_users() > 0"}), "expr", "needs a trend"),
        (json!({"kind": "audience", "expr": "count() + price > 0"}), "expr", "measures alone"),
        (json!({"kind": "count", "last": 7}), "last", "whole days"),
        (json!({"kind": "count", "last": "7d", "from": "2026-01-01"}), "last", "leave one out"),
        (json!({"kind": "count", "compare": "previous"}), "compare", "set `last` or `from`"),
        (json!({"kind": "sessions", "session_key": "s", "gap": 1}), "session_key", "with `gap`"),
        (json!({"kind": "retention", "align": "user", "period": "month"}), "align", "= week`"),
        (json!({"kind": "retention", "periods": 0}), "periods", "from 1 to"),
        (json!({"kind": "sessions", "session_id": "s", "gap": 1}), "session_id", "with `gap`"),
        (json!({"kind": "sessions", "list": true, "with": "times"}), "with", "needs a funnel"),
        (json!({"kind": "retention", "list": "dropped:1"}), "list", "like returned:1"),
        (json!({"kind": "retention", "with": "tag.a"}), "with", "needs `list`"),
        (json!({"kind": "paths", "depth": 2}), "depth", "`depth` needs"),
        (json!({"kind": "audience", "by": ["city"]}), "by", "takes tag.NAME"),
    ] {
        assert_refused(&document, Some(field), words);
    }
}

/// A value other than its default for each type of field, in the form that is written.
fn example(field: &Field) -> Value {
    let item = match &field.item {
        Type::Flag => json!(true),
        Type::Count | Type::Number => json!(2),
        Type::Word(words) => json!(words.iter().find(|word| field.default != *word)),
        Type::Text if field.description.contains("lost:N") => json!("lost:1"),
        Type::Text if field.name == "list" => json!("reached:1"),
        Type::Text | Type::Column | Type::Key | Type::Expression => json!("a"),
        Type::ExpressionWith(fields) => fields.iter().map(|it| (it.name, example(it))).collect(),
        Type::Measure => json!("count()"),
        Type::Duration => json!("1h"),
        Type::Time => json!("2026-01-11"),
        Type::Zone => json!("Asia/Shanghai"),
    };
    if field.is_list { json!([item]) } else { item }
}

#[test]
fn the_schema_has_the_names_types_and_defaults_of_the_structs() {
    for kind in fields::kinds() {
        let mut document: Value = kind.all_fields().map(|it| (it.name, example(it))).collect();
        let query = Query::of_kind(kind.name, document.clone()).unwrap();
        document["kind"] = kind.name.into();
        assert_eq!(json!(query), document);

        let defaults = kind.all_fields().filter(|field| !field.default.is_null());
        let defaults = defaults.map(|field| (field.name, field.default.clone())).collect();
        let [spelt_out, left_out] = [defaults, json!({})].map(|it| Query::of_kind(kind.name, it));
        assert_eq!(spelt_out.unwrap(), left_out.unwrap());
    }
}

#[test]
fn every_field_suits_the_tools() {
    for field in fields::kinds().iter().flat_map(|kind| kind.all_fields()) {
        let Field { name, description, .. } = field;
        assert!(description.ends_with('.') && !description.contains("[`"), "{name} is help");
        assert_ne!(*field.default, true, "a flag can only turn {name} on");
        match *name {
            "gap" => assert!(description.ends_with(&format!("by default {DEFAULT_GAP}."))),
            "depth" => {
                assert!(description.ends_with(&format!("default {}.", Paths::DEFAULT_DEPTH)))
            }
            _ => {}
        }
    }
}

#[test]
fn null_is_no_field_and_an_item_is_a_list_of_one() {
    let read = |document: Value| Query::from_value(document).unwrap();
    let short = json!({"kind": "funnel", "steps": {"expr": "a", "label": null}, "by": "os",
        "ties": null, "hold": null, "where": null});
    assert_eq!(read(short), read(json!({"kind": "funnel", "steps": ["a"], "by": ["os"]})));
}
