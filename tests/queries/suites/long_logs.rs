//! Logs that cross the edges of words, bursts and chunks, and use every kind of column.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, TestRunner};

use crate::arbitrary::logs::Crowd;
use crate::arbitrary::{CLOCK_CHANGE_DAY, Clock, clock, queries};
use crate::check::{agree, seeded};
use crate::model::{DAY, MINUTE, Query};
use crate::product;
use crate::reference::Reference;

const CHUNK_ROWS: usize = 1 << 16;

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

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn plain_funnels_hold_across_words_and_bursts(case in case(queries::plain_funnel)) {
        check(case)?;
    }

    #[test]
    fn every_query_holds_across_words_and_bursts(case in case(queries::any_kind)) {
        check(case)?;
    }
}

/// Builds one log with more rows than a chunk holds, and tries many queries on it.
fn check_across_chunks(config: Config, query: fn(Clock) -> BoxedStrategy<Query>) {
    let clock =
        Clock { origin: CLOCK_CHANGE_DAY - 2 * DAY, tick: 5 * MINUTE, ticks: 1200, zone: "UTC" };
    let log = Crowd { seed: 1, light_users: 5600, heavy_users: 4 }.log(clock);
    assert!(log.len() > CHUNK_ROWS);
    let index = product::build(&log, product::options(clock.zone));
    let reference = Reference::new(&log, clock.zone);
    let mut runner = TestRunner::new(proptest::test_runner::contextualize_config(config));
    let outcome = runner.run(&query(clock), |query| agree(&index, &reference, &[query]));
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn every_query_holds_across_chunks() {
    check_across_chunks(seeded(24), queries::any_kind);
}

#[test]
fn expressions_hold_on_rare_frequent_sticky_and_sparse_keys() {
    check_across_chunks(seeded(60), queries::matching);
}
