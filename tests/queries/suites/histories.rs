//! However an index came to hold its events, it answers as the reference does on them.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;

use super::long_logs::crowd;
use crate::arbitrary::histories::{History, history};
use crate::arbitrary::{Clock, clock, exprs, logs, queries};
use crate::check::{agree, export_alike, key_users_alike, seeded};
use crate::model::{Event, Export, Expr, Query, Time};
use crate::product;
use crate::reference::Reference;

type Case = (History, Export, Vec<Query>, Vec<Expr>);

fn writes_and_queries(clock: Clock) -> impl Strategy<Value = Case> {
    let queries = vec(queries::any_kind(clock), 1..=12);
    (history(clock), queries::export(clock), queries, vec(exprs::key_test(), 3))
}

/// The same within one short range, for which a segment reads only some of its buckets.
fn in_a_short_range(clock: Clock) -> impl Strategy<Value = Case> {
    (writes_and_queries(clock), clock.time(), clock.span()).prop_map(|(mut case, from, span)| {
        let scopes = case.2.iter_mut().map(|query| &mut query.scope);
        for scope in scopes.chain([&mut case.1.scope]) {
            (scope.from, scope.before) = (Some(from), Some(Time(from.0 + span.0)));
        }
        case
    })
}

fn check(
    clock: Clock,
    log: &[Event],
    (history, export, queries, keys): Case,
) -> Result<(), TestCaseError> {
    let (index, survivors) = history.replay(log, clock.zone);
    index.verify()?;
    prop_assert_eq!(index.inspect()?.events, survivors.len() as u64);
    let reference = Reference::new(&survivors, clock.zone).with_expiry(product::expiry(&index));
    export_alike(&index, &reference, &export)?;
    keys.iter().try_for_each(|key| key_users_alike(&index, &reference, key))?;
    agree(&index, &reference, &queries)
}

/// Up to five batches in time order, cut between instants, so that none makes a patch.
fn check_in_time_order(clock: Clock, mut log: Vec<Event>, queries: &[Query]) -> TestCaseResult {
    log.sort_by_key(|event| event.time);
    let batch = |event: &Event| (event.time - clock.origin) / clock.tick * 5 / (clock.ticks + 1);
    prop_assume!(!log.is_empty());
    let index = product::append_all(log.chunk_by(|a, b| batch(a) == batch(b)), clock.zone);
    agree(&index, &Reference::new(&log, clock.zone), queries)
}

fn carried_queries(clock: Clock) -> impl Strategy<Value = Vec<Query>> {
    let query = prop_oneof![
        queries::plain_funnel(clock),
        queries::reported_funnel(clock),
        queries::sessions(clock),
        queries::retention(clock),
    ];
    vec(query, 1..=24)
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn chains_sessions_and_cohorts_carry_from_segment_to_segment(
        (clock, log, queries) in clock(18)
            .prop_flat_map(|it| (Just(it), logs::short(it, 40), carried_queries(it)))
    ) {
        check_in_time_order(clock, log, &queries)?;
    }
}

proptest! {
    #![proptest_config(seeded(160))]

    #[test]
    fn no_history_of_writes_changes_an_answer(
        (clock, log, rest) in clock(18)
            .prop_flat_map(|it| (Just(it), logs::short(it, 60), writes_and_queries(it)))
    ) {
        check(clock, &log, rest)?;
    }
}

proptest! {
    #![proptest_config(seeded(25))]

    #[test]
    fn no_history_of_writes_changes_an_answer_on_a_long_log(
        (clock, crowd, rest) in clock(400)
            .prop_flat_map(|it| (Just(it), crowd(), writes_and_queries(it)))
    ) {
        check(clock, &crowd.log(clock), rest)?;
    }

    #[test]
    fn a_short_range_of_a_long_log_has_all_its_events(
        (clock, crowd, rest) in clock(400)
            .prop_flat_map(|it| (Just(it), crowd(), in_a_short_range(it)))
    ) {
        check(clock, &crowd.log(clock), rest)?;
    }
}
