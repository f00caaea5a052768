//! Every kind of query on a few dozen crowded events, built at once.

use proptest::collection::vec;
use proptest::prelude::*;

use crate::arbitrary::{Clock, clock, logs, queries};
use crate::check::{agree, seeded};
use crate::model::{Event, Query};
use crate::product;
use crate::reference::Reference;

type Case = (Clock, Vec<Event>, Vec<Query>);

fn case(query: fn(Clock) -> BoxedStrategy<Query>) -> impl Strategy<Value = Case> {
    clock(18).prop_flat_map(move |it| (Just(it), logs::short(it, 40), vec(query(it), 1..=12)))
}

fn check((clock, log, queries): Case) -> Result<(), TestCaseError> {
    let index = product::build(&log, product::options(clock.zone));
    agree(&index, &Reference::new(&log, clock.zone), &queries)
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn expressions_select_the_same_events(case in case(queries::matching)) {
        check(case)?;
    }

    #[test]
    fn sessions_agree_with_the_reference(case in case(queries::sessions)) {
        check(case)?;
    }

    #[test]
    fn retention_agrees_with_the_reference(case in case(queries::retention)) {
        check(case)?;
    }

    #[test]
    fn paths_agree_with_the_reference(case in case(queries::paths)) {
        check(case)?;
    }

    #[test]
    fn counts_agree_with_the_reference(case in case(queries::count)) {
        check(case)?;
    }
}

proptest! {
    #![proptest_config(seeded(250))]

    #[test]
    fn plain_funnels_agree_with_the_reference(case in case(queries::plain_funnel)) {
        check(case)?;
    }

    #[test]
    fn funnels_with_any_options_agree_with_the_reference(case in case(queries::funnel)) {
        check(case)?;
    }
}
