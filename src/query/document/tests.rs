use serde_json::{Value, json};

use super::*;

fn refusal(document: &Value) -> String {
    Query::from_json(&document.to_string()).expect_err(&document.to_string()).to_string()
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
        json!({"kind": "count", "by": ["os"], "top": 1, "sum": ["price"]}),
        json!({"kind": "audience", "expr": "tag.a", "by": ["tag.b"], "top": 1, "list": true,
            "with": ["tag.c"]}),
    ] {
        let query = Query::from_json(&document.to_string()).unwrap();
        assert_eq!(serde_json::from_str::<Value>(&query.to_json()).unwrap(), document);
    }
}

#[test]
fn a_wrong_funnel_names_its_fields() {
    for (options, words) in [
        (json!({"windw": "1h"}), "did you mean `window`?"),
        (json!({"window": "soon"}), "`window`: \"soon\" is not a duration"),
        (json!({"ties": "none"}), "not one of any, strict, logged"),
        (json!({"steps": []}), "needs `steps`"),
        (json!({"steps": vec!["a"; 65]}), "over the limit of 64"),
        (json!({"steps": ["a", "b and"]}), "`steps`, item 2: at character 6"),
        (json!({"steps": [{"expr": "a", "lable": "A"}]}), "did you mean `label`?"),
        (json!({"steps": [{"expr": "a", "within": 1}]}), "step 1 cannot"),
        (json!({"steps": ["tag.vip"]}), "belong in `audience`"),
        (json!({"audience": "pay"}), "inside did(…)"),
        (json!({"window_end": "open", "window": 0}), "longer than zero"),
        (json!({"order": "unordered", "timing": true, "by": "os"}), "with `by` or `timing`"),
        (json!({"timing": true, "count": "attempts"}), "`timing` has no meaning with `count"),
        (json!({"hold": "x", "hold_steps": [1], "exclude": "x"}), "`hold_steps` has no meaning"),
        (json!({"hold": "x", "hold_steps": [3]}), "names step 3"),
        (json!({"exclude": {"expr": "x", "from_step": 2}}), "before `to_step`"),
        (json!({"list": "dropped:2"}), "reached:2"),
        (json!({"gap": "1m"}), "`within_session`"),
        (json!({"by": "exit(os)"}), "`by` of sessions"),
        (json!({"top": 3}), "needs `by`"),
    ] {
        let mut document = json!({"kind": "funnel", "steps": ["a", "b"]});
        document.as_object_mut().unwrap().extend(options.as_object().unwrap().clone());
        assert!(refusal(&document).contains(words), "{}", refusal(&document));
    }
}

#[test]
fn other_wrong_documents_name_their_fields() {
    for (document, words) in [
        (json!([]), "JSON object"),
        (json!({"steps": ["a"]}), "`kind` is missing"),
        (json!({"kind": "count", "window": "1h"}), "unknown field \"window\""),
        (json!({"kind": "sessions", "session_key": "sid", "gap": 1}), "`session_key` has no"),
        (json!({"kind": "retention", "align": "user", "period": "month"}), "`align = user`"),
        (json!({"kind": "retention", "periods": 0}), "`periods`"),
        (json!({"kind": "paths", "start": "a", "end": "b"}), "`start` has no meaning with `end`"),
        (json!({"kind": "paths", "depth": 2}), "`depth` needs"),
        (json!({"kind": "audience", "by": ["city"]}), "takes tag.NAME"),
    ] {
        assert!(refusal(&document).contains(words), "{}", refusal(&document));
    }
}
