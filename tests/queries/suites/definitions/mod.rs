//! With definitions, an index answers as the reference does on the log that they describe.

mod cases;
mod faults;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use serde_json::Value;
use stepdex::Index;

use super::long_logs::crowd;
use super::tags::{documents, question};
use crate::arbitrary::definitions::{definitions, without_defined_columns};
use crate::arbitrary::histories::{History, history};
use crate::arbitrary::logs::Crowd;
use crate::arbitrary::{Clock, clock, exprs, logs, queries, tags};
use crate::check::{agree, agree_on, compare, export_alike, key_users_alike, seeded};
use crate::model::{COLUMNS, Definitions, Event, Export, Expr, Query};
use crate::product;
use crate::reference::Reference;

type Case = (History, Definitions, Vec<Query>, Export, Expr);

fn case(clock: Clock) -> impl Strategy<Value = Case> {
    let queries = vec(queries::any_kind(clock), 1..=12);
    (history(clock), definitions(), queries, queries::export(clock), exprs::key_test())
}

/// `None` if a short log lacks a column that the definitions read.
fn defined(index: &Index, definitions: &Definitions) -> Result<Option<Index>, TestCaseError> {
    match index.with_definitions(&definitions.to_string().parse()?) {
        Err(error) if error.to_string().contains("no column") && index.properties().len() < 4 => {
            Ok(None)
        }
        outcome => Ok(Some(outcome?)),
    }
}

/// Touches and measures have references of their own, so an index of the rewritten log will do.
fn as_if_rebuilt(index: &Index, rebuilt: &Index) -> TestCaseResult {
    for document in [
        r#"{"kind": "count", "by": ["last_touch(rare)", "first_touch(event)"], "where": "B"}"#,
        r#"{"kind": "count", "by": ["last_touch(city, 1h)"], "measures": ["distinct(visit)"]}"#,
        r#"{"kind": "funnel", "steps": ["A", "B and first_touch(item) = p"], "by": "first_touch(day)"}"#,
        r#"{"kind": "count", "by": ["day"], "last": "1d", "compare": "previous"}"#,
        r#"{"kind": "trend", "measures": ["new_users(A)", "dormant_users()", "sum(rare)"]}"#,
        r#"{"kind": "audience", "expr": "count(A) < 2", "by": ["active_days()"]}"#,
    ] {
        // The rewritten log may lack a column.
        let Ok(mut wanted) = product::ask(rebuilt, document) else {
            prop_assert!(rebuilt.properties().len() < COLUMNS.len(), "{}", document);
            continue;
        };
        wanted.as_object_mut().unwrap().retain(|name, _| name != "stats" && name != "warnings");
        let found = product::ask(index, document)?;
        prop_assert_eq!(compare(&found, &wanted, "result"), Ok(()), "in {}", document);
    }
    Ok(())
}

fn check(clock: Clock, log: Vec<Event>, case: Case) -> TestCaseResult {
    let (history, definitions, queries, mut export, key) = case;
    let (index, stored) = history.replay(&without_defined_columns(log), clock.zone);
    let Some(index) = defined(&index, &definitions)? else { return Ok(()) };
    let seen = definitions.apply(&stored);
    let reference = Reference::new(&seen, clock.zone).with_expiry(product::expiry(&index));
    agree(&index, &reference, &queries)?;
    // A new index would not know which periods an expiry has cut.
    if product::expiry(&index).is_none() {
        as_if_rebuilt(&index, &product::build(&seen, product::options(clock.zone)))?;
    }
    key_users_alike(&index, &reference, &key)?;
    prop_assert_eq!(index.inspect()?.filtered_events, (stored.len() - seen.len()) as u64);

    let reference = Reference::new(&stored, clock.zone).with_expiry(product::expiry(&index));
    let mut raw: Value = queries[0].document().parse()?;
    raw["raw"] = true.into();
    agree_on(&index, &reference, &raw.to_string(), reference.answer(&queries[0]))?;
    export.scope.filter.take_if(|filter| filter.to_string().contains("rare"));
    export_alike(&index, &reference, &export)
}

proptest! {
    #![proptest_config(seeded(80))]

    #[test]
    fn definitions_hold_in_every_kind_of_query(
        (clock, log, case) in clock(18).prop_flat_map(|it| (Just(it), logs::short(it, 60), case(it)))
    ) {
        check(clock, log, case)?;
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn definitions_hold_on_a_long_log(
        (clock, crowd, case) in clock(400).prop_flat_map(|it| (Just(it), crowd(), case(it)))
    ) {
        check(clock, crowd.log(clock), case)?;
    }

    #[test]
    fn definitions_hold_in_audiences(
        (seed, light_users, definitions) in (any::<u64>().no_shrink(), 0..90usize, definitions()),
        (clock, history, questions) in clock(400)
            .prop_flat_map(|it| (Just(it), tags::history(it), vec(question(it), 1..=5)))
    ) {
        let log = Crowd { seed, light_users, heavy_users: 1 }.log(clock);
        let (index, mut world) = history.replay(without_defined_columns(log), clock.zone)?;
        let Some(index) = defined(&index, &definitions)? else { return Ok(()) };
        world.log = definitions.apply(&world.log);
        let reference = Reference::new(&world.log, world.zone);
        for (document, wanted) in questions.into_iter().flat_map(|it| documents(&world, it)) {
            agree_on(&index, &reference, &document, wanted)?;
        }
    }
}
