//! Comparing the product's results with the reference's.

use proptest::prop_assert_eq;
use proptest::strategy::Strategy;
use proptest::test_runner::{
    Config, RngSeed, TestCaseError, TestCaseResult, TestRunner, contextualize_config,
};
use serde_json::Value;
use stepdex::{Index, KeyUser};

use crate::model::{COLUMNS, Export, Expr, Query};
use crate::product;
use crate::reference::Reference;

/// Settings for a suite that is the same on every run.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 4000,
        max_shrink_time: 20_000,
        ..Config::default()
    }
}

/// Runs `test` on some `cases`, for a suite whose index is too slow to build for each.
pub fn run_cases<S: Strategy>(
    config: Config,
    cases: &S,
    test: impl Fn(S::Value) -> TestCaseResult,
) {
    let outcome = TestRunner::new(contextualize_config(config)).run(cases, test);
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

/// Fails at the first query that `index` answers otherwise than `reference`.
pub fn agree(index: &Index, reference: &Reference, queries: &[Query]) -> TestCaseResult {
    queries
        .iter()
        .try_for_each(|it| agree_on(index, reference, &it.document(), reference.answer(it)))
}

/// Fails if the result of a query document lacks any of `wanted`.
pub fn agree_on(
    index: &Index,
    reference: &Reference,
    document: &str,
    wanted: Value,
) -> TestCaseResult {
    let wanted = in_order(wanted);
    let mut results = vec![("result", product::ask(index, document))];
    if index.shards() > 1 {
        results.push(("merged result", product::ask_by_shard(index, document)));
    }
    if let [(_, Ok(whole)), (_, Ok(merged))] = &results[..] {
        prop_assert_eq!(&whole["warnings"], &merged["warnings"], "in {}", document);
    }
    for (name, result) in results {
        let outcome = match result {
            Ok(found) => compare(&in_order(found), &wanted, name),
            Err(error) if names_an_absent_column(&error, reference) => Ok(()),
            Err(error) => Err(format!("the {name} is an error: {error}")),
        };
        outcome.map_err(|fault| TestCaseError::fail(format!("{fault}\nin {document}")))?;
    }
    Ok(())
}

/// Fails if `index` exports other lines than `reference`.
pub fn export_alike(index: &Index, reference: &Reference, export: &Export) -> TestCaseResult {
    match product::export(index, export) {
        Err(error) if names_an_absent_column(&error, reference) => {}
        found => prop_assert_eq!(found?, reference.export(export)),
    }
    Ok(())
}

/// Fails if `index` gives a key other users or times than `reference`.
pub fn key_users_alike(index: &Index, reference: &Reference, key: &Expr) -> TestCaseResult {
    let plain = |it: KeyUser| (it.user, it.times.iter().map(|time| time.as_nanos()).collect());
    match index.key_users(&key.to_string().parse()?) {
        Err(error) if names_an_absent_column(&error, reference) => {}
        found => prop_assert_eq!(
            Vec::from_iter(found?.into_iter().map(plain)),
            reference.key_users(key),
            "in {}",
            key
        ),
    }
    Ok(())
}

/// A short log may lack a column, and asking for one that no event has is rightly an error.
fn names_an_absent_column(error: &stepdex::Error, reference: &Reference) -> bool {
    let is_absent = |column| reference.events().all(|event| event.property(column).is_none());
    let is_named = |column| error.to_string().contains(&format!("{column:?}"));
    error.code() == "query" && COLUMNS.into_iter().any(|it| is_named(it) && is_absent(it))
}

/// Sorts the lists whose order the definitions leave open, or that named tests pin.
fn in_order(mut result: Value) -> Value {
    let identities: [(&str, &[&str]); 3] =
        [("paths", &["path"]), ("transitions", &["from", "to"]), ("rows", &["user"])];
    for (list, fields) in identities {
        if let Some(Value::Array(items)) = result.get_mut(list) {
            items.sort_by_cached_key(|item| {
                fields.iter().map(|&field| item[field].to_string()).collect::<Vec<_>>()
            });
        }
    }
    result
}

/// Checks that `found` has all that `wanted` has. Only rounding may differ.
pub fn compare(found: &Value, wanted: &Value, path: &str) -> Result<(), String> {
    match (found, wanted) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().try_for_each(|(name, wanted)| {
                compare(&found[name], wanted, &format!("{path}.{name}"))
            })
        }
        (Value::Array(found), Value::Array(wanted)) if found.len() == wanted.len() => (0..)
            .zip(found.iter().zip(wanted))
            .try_for_each(|(at, (found, wanted))| compare(found, wanted, &format!("{path}[{at}]"))),
        _ if found == wanted || is_rounding(found, wanted) => Ok(()),
        _ => {
            let (found, wanted) = (found.to_string(), wanted.to_string());
            Err(format!("{path} is {found:.1500}\nbut should be {wanted:.1500}"))
        }
    }
}

fn is_rounding(found: &Value, wanted: &Value) -> bool {
    let floats = found.as_f64().zip(wanted.as_f64()).filter(|_| wanted.is_f64());
    floats.is_some_and(|(found, wanted)| (found - wanted).abs() <= wanted.abs() * 1e-11)
}
