//! However an index came to hold its events, it answers as the reference does on them.

use proptest::collection::vec;
use proptest::prelude::*;

use super::long_logs::crowd;
use crate::arbitrary::histories::{History, history};
use crate::arbitrary::{Clock, clock, logs, queries};
use crate::check::{agree, export_alike, seeded};
use crate::model::{Event, Export, Query};
use crate::reference::Reference;

type Case = (History, Export, Vec<Query>);

fn writes_and_queries(clock: Clock) -> impl Strategy<Value = Case> {
    (history(clock), queries::export(clock), vec(queries::any_kind(clock), 1..=12))
}

fn check(
    clock: Clock,
    log: &[Event],
    (history, export, queries): Case,
) -> Result<(), TestCaseError> {
    let (index, survivors) = history.replay(log, clock.zone);
    index.verify()?;
    prop_assert_eq!(index.inspect()?.events, survivors.len() as u64);
    let reference = Reference::new(&survivors, clock.zone);
    export_alike(&index, &reference, &export)?;
    agree(&index, &reference, &queries)
}

proptest! {
    #![proptest_config(seeded(200))]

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
}
