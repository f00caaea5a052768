//! Logs that cross the edges of words, bursts and chunks, and use every kind of column.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::Config;
use stepdex::Index;

use crate::arbitrary::logs::Crowd;
use crate::arbitrary::{CLOCK_CHANGE_DAY, Clock, clock, exprs, queries};
use crate::check::{agree, export_alike, run_cases, seeded};
use crate::model::{DAY, Event, Expr, Key, Kind, Literal, MINUTE, Operand, Query, Time};
use crate::product;
use crate::reference::Reference;

const CHUNK_ROWS_PER_SEGMENT: usize = 1 << 17;

type Case = (Clock, Crowd, Vec<Query>);

pub fn crowd() -> impl Strategy<Value = Crowd> {
    (any::<u64>().no_shrink(), 0..40usize, 0..3usize)
        .prop_map(|(seed, light_users, heavy_users)| Crowd { seed, light_users, heavy_users })
}

fn case(query: fn(Clock) -> BoxedStrategy<Query>) -> impl Strategy<Value = Case> {
    clock(400).prop_flat_map(move |it| (Just(it), crowd(), vec(query(it), 1..=8)))
}

fn check((clock, crowd, queries): Case) -> Result<(), TestCaseError> {
    let log = crowd.log(clock);
    let index = product::build(&log, product::options(clock.zone));
    agree(&index, &Reference::new(&log, clock.zone), &queries)
}

/// Most users then lie in one segment or pause between them, and are matched where they lie.
fn check_in_segments((clock, crowd, queries): Case) -> Result<(), TestCaseError> {
    let mut log = crowd.log(clock);
    log.sort_by_key(|event| event.time);
    let quarter = |event: &Event| (1..4).filter(|n| event.time >= clock.at(n * 100)).count();
    let quarters = log.chunk_by(|a, b| quarter(a) == quarter(b));
    let index = product::append_all(quarters.chain(log.is_empty().then_some(&[][..])), clock.zone);
    agree(&index, &Reference::new(&log, clock.zone), &queries)
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn plain_funnels_hold_across_words_and_bursts(case in case(queries::plain_funnel)) {
        check(case)?;
    }

    #[test]
    fn timing_and_groups_hold_across_words_and_bursts(case in case(queries::reported_funnel)) {
        check(case)?;
    }

    #[test]
    fn funnels_with_any_options_hold_across_words_and_bursts(case in case(queries::funnel)) {
        check(case)?;
    }

    #[test]
    fn limits_on_links_hold_across_words_and_bursts(case in case(queries::limited_funnel)) {
        check(case)?;
    }

    #[test]
    fn every_query_holds_across_segments(case in case(queries::any_kind)) {
        check_in_segments(case)?;
    }

    #[test]
    fn every_query_holds_across_words_and_bursts(case in case(queries::any_kind)) {
        check(case)?;
    }
}

pub const FOUR_DAYS: Clock =
    Clock { origin: CLOCK_CHANGE_DAY - 2 * DAY, tick: 5 * MINUTE, ticks: 1200, zone: "UTC" };

/// A log that fills more than one chunk when it is in this many segments.
pub fn more_than_a_chunk(segments: usize) -> Vec<Event> {
    let log = Crowd { seed: 1, light_users: 12_000 * segments, heavy_users: 4 }.log(FOUR_DAYS);
    assert!(log.len() > segments * CHUNK_ROWS_PER_SEGMENT);
    log
}

fn check_many(config: Config, index: &Index, log: &[Event], query: BoxedStrategy<Query>) {
    let reference = Reference::new(log, FOUR_DAYS.zone);
    run_cases(config, &query, |query| agree(index, &reference, &[query]));
}

#[test]
fn every_query_holds_across_chunks() {
    let log = more_than_a_chunk(1);
    let index = product::build(&log, product::options(FOUR_DAYS.zone));
    check_many(seeded(24), &index, &log, queries::any_kind(FOUR_DAYS));
}

#[test]
fn every_query_holds_on_a_few_hours_of_four_days() {
    let log = Crowd { seed: 1, light_users: 400, heavy_users: 2 }.log(FOUR_DAYS);
    let index = product::build(&log, product::options(FOUR_DAYS.zone));
    let parts = (queries::any_kind(FOUR_DAYS), FOUR_DAYS.time(), 1..200i64);
    let narrowed = parts.prop_map(|(mut query, from, ticks)| {
        let before = Time(from.0 + ticks * FOUR_DAYS.tick);
        (query.scope.from, query.scope.before) = (Some(from), Some(before));
        query
    });
    check_many(seeded(100), &index, &log, narrowed.boxed());
}

/// With its events.
fn two_segments_and_a_patch(log: Vec<Event>) -> (Index, Vec<Event>) {
    let mut batches = [const { Vec::new() }; 3];
    for (row, event) in log.into_iter().enumerate() {
        let is_late = row % 100 == 0;
        batches[if is_late { 2 } else { usize::from(event.time >= CLOCK_CHANGE_DAY) }].push(event);
    }
    let index = product::append_all(batches.iter().map(Vec::as_slice), FOUR_DAYS.zone);
    (index, batches.concat())
}

#[test]
fn every_query_holds_across_chunks_of_two_segments_and_a_patch() {
    let (index, log) = two_segments_and_a_patch(more_than_a_chunk(3));
    check_many(seeded(12), &index, &log, queries::any_kind(FOUR_DAYS));
}

#[test]
fn exports_hold_on_rare_frequent_sticky_and_sparse_keys() {
    let log = more_than_a_chunk(1);
    let whole = (product::build(&log, product::options(FOUR_DAYS.zone)), log.clone());
    for (index, log) in [whole, two_segments_and_a_patch(log)] {
        let reference = Reference::new(&log, FOUR_DAYS.zone);
        run_cases(seeded(6), &queries::export(FOUR_DAYS), |it| {
            export_alike(&index, &reference, &it)
        });
    }
}

#[test]
fn funnels_that_few_users_enter_hold_in_one_segment_and_in_two() {
    let mut log = Crowd { seed: 1, light_users: 600, heavy_users: 4 }.log(FOUR_DAYS);
    log.sort_by_key(|event| event.time);
    let few = Vec::from_iter((0..40).map(|n| Literal::Number(n.to_string())));
    let narrowed = queries::funnel(FOUR_DAYS).prop_map(move |mut query| {
        let Kind::Funnel(funnel) = &mut query.kind else { unreachable!() };
        let first = &mut funnel.steps[0].expr;
        *first = first.clone().and(Expr::In(Operand::Column("rare"), few.clone()));
        query
    });
    let narrowed = narrowed.boxed();
    for segments in [1, 2] {
        let index = product::append_all(log.chunks(log.len().div_ceil(segments)), FOUR_DAYS.zone);
        check_many(seeded(40), &index, &log, narrowed.clone());
    }
}

#[test]
fn transitions_hold_between_thousands_of_nodes() {
    let mut log = Crowd { seed: 1, light_users: 1500, heavy_users: 4 }.log(FOUR_DAYS);
    log.sort_by_key(|event| event.time);
    for (number, event) in log.iter_mut().enumerate() {
        let node = if number % 3 == 0 { number % 4999 } else { number % 7 };
        event.properties = vec![("rare", node.to_string())];
    }
    let transitions = queries::paths(FOUR_DAYS).prop_map(|mut query| {
        let Kind::Paths(paths) = &mut query.kind else { unreachable!() };
        (paths.start, paths.end, paths.depth) = (None, None, None);
        paths.node = Some(Key::column("rare"));
        query
    });
    let index = product::append_all(log.chunks(log.len().div_ceil(2)), FOUR_DAYS.zone);
    check_many(seeded(12), &index, &log, transitions.boxed());
}

#[test]
fn expressions_hold_on_rare_frequent_sticky_and_sparse_keys() {
    let log = more_than_a_chunk(1);
    let index = product::build(&log, product::options(FOUR_DAYS.zone));
    check_many(seeded(40), &index, &log, queries::matching(FOUR_DAYS));
}

#[test]
fn expressions_hold_on_too_many_keys_for_postings() {
    let log = Crowd { seed: 1, light_users: 500, heavy_users: 0 }.log(FOUR_DAYS);
    let index = product::build(&log, product::options(FOUR_DAYS.zone));
    check_many(
        seeded(60),
        &index,
        &log,
        exprs::over_many_keys().prop_map(queries::counting).boxed(),
    );
}
