use std::sync::Arc;

use serde_json::json;
use stepdex::{Control, Deletion, Export, Index, Memory, Storage, TagBatch, TagWriter, Writer};

use crate::product;
use crate::suites::notation;

fn tagged() -> Arc<dyn Storage> {
    let storage: Arc<dyn Storage> = Arc::new(Memory::new());
    let mut options = product::options("UTC");
    options.shards = Some(2);
    let mut writer = Writer::create(storage.clone(), options).unwrap();
    let log = notation::log(
        "0 pay city=Paris price=$5 item=01/03/2026; 0 pay city=Oslo price=7 item=2026-01-04; 0 view",
    );
    writer.push(product::batch(&log)).unwrap();
    writer.commit().unwrap();

    let date = "1970-01-01".parse().unwrap();
    let mut writer = TagWriter::new(storage.clone(), "club", date, Default::default()).unwrap();
    let batch = TagBatch::new(3)
        .with_users(["u1", "u2", "u3"].into_iter().collect())
        .with_tag("tier", ["gold", "basic", "basic"].into_iter().collect())
        .with_tag("age", ["unknown", "30", "41"].into_iter().collect());
    writer.push(batch).unwrap();
    writer.commit().unwrap();
    storage
}

fn of_audience(index: &Index, expr: &str) -> String {
    let query = json!({"kind": "audience", "expr": expr}).to_string();
    let [whole, merged] = [product::ask, product::ask_by_shard].map(|ask| ask(index, &query));
    let warnings = whole.unwrap()["warnings"].take();
    assert_eq!(warnings, merged.unwrap()["warnings"]);
    serde_json::from_value::<Vec<String>>(warnings).unwrap().join("\n")
}

#[test]
fn tests_of_tags_are_checked_like_those_of_columns() {
    let index = Index::open_storage(tagged()).unwrap();
    for (expr, words) in [
        ("tag.tier = Gold", r#"`tag.tier` is never "Gold"; did you mean "gold"?"#),
        ("tag.age > 35", r#"the users whose value is not one, such as "unknown""#),
        ("tag.age > '9'", "`tag.age` holds numbers"),
        ("tag.tier = tag.age", "not with the column of that name"),
    ] {
        assert!(of_audience(&index, expr).contains(words), "{expr}");
    }
    for expr in ["tag.tier = gold", "tag.tier = silver", "tag.age != unknown and tag.age > 35"] {
        assert_eq!(of_audience(&index, expr), "");
    }
}

#[test]
fn a_deleted_value_is_never_quoted() {
    let storage = tagged();
    let exprs = [
        "tag.tier = Gold",
        "tag.age > 35",
        "did(city = paris)",
        "did(price > 1)",
        "did(item > 2026-01-02)",
    ];
    let warns = || {
        let index = Index::open_storage(storage.clone()).unwrap();
        exprs.map(|expr| !of_audience(&index, expr).is_empty())
    };
    assert_eq!(warns(), [true; 5]);
    let deletion = Deletion::Users(vec!["u1".into()]);
    stepdex::delete(storage.clone(), &deletion, Default::default()).unwrap();
    assert_eq!(warns(), [false; 5]);
}

#[test]
fn exports_warn_of_their_conditions() {
    let (index, mut export) = (Index::open_storage(tagged()).unwrap(), Export::default());
    assert!(index.export_warnings(&export, &Control::new()).unwrap().is_empty());
    export.scope.filter = Some("city = oslo".parse().unwrap());
    export.scope.audience = Some("tag.tier = Gold".parse().unwrap());
    let city = r#"`city` is never "oslo"; did you mean "Oslo"?"#;
    let tier = r#"`tag.tier` is never "Gold"; did you mean "gold"?"#;
    assert_eq!(index.export_warnings(&export, &Control::new()).unwrap(), [city, tier]);
    assert_eq!(index.export_tags(&export.scope, &Control::new(), |_| Ok(())).unwrap(), [tier]);
}

#[test]
fn derived_tags_warn_of_their_conditions() {
    let derive = |definition: &str| {
        let (date, tags) = ("1970-01-01".parse().unwrap(), [definition.parse().unwrap()]);
        let summary = stepdex::derive_tags(tagged(), "own", date, None, &tags, Default::default());
        summary.unwrap().warnings.join("\n")
    };
    assert!(derive("n=count(city = oslo)").contains(r#"did you mean "Oslo""#));
    assert!(derive("n=count(price > 1)").contains(r#"such as "$5""#));
    assert!(derive("n=count(view and city = Oslo)").contains(r#"the tag "n" tests "city""#));
    assert_eq!(derive("n=count(pay and city = Oslo)"), "");
}
