//! A query on computed values answers as it would if the log had been loaded with those values.
//!
//! The reference computes some columns anew and is asked an ordinary query. The product has the
//! original log, and is asked the same with each of those columns' names replaced by its value.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use serde_json::json;

use super::long_logs::crowd;
use crate::arbitrary::histories::{History, history};
use crate::arbitrary::{Clock, clock, logs, measures, queries, values};
use crate::check::{agree_on, seeded};
use crate::model::*;
use crate::product;
use crate::reference::Reference;

/// The values of some columns, and a condition that is added to the query's `where`.
type Reshaping = ([Computed; 3], Option<When>);

const RESHAPED: [&str; 3] = ["item", "city", "price"];

/// Stands for the condition.
const FLAG: &str = "flag";

fn cases(clock: Clock) -> impl Strategy<Value = (History, Vec<(Query, Reshaping)>)> {
    let columns = [values::text(clock, 2), values::text(clock, 1), values::number(clock, 2)];
    let reshaping = (columns, prop::option::weighted(0.3, values::when(clock, 1)));
    let query = prop_oneof![2 => queries::any_kind(clock), 1 => queries::count(clock)];
    (history(clock), vec((query, reshaping), 1..=10))
}

/// Bursts then have many events, and some have one value of these at both ends.
fn cases_of_times(clock: Clock) -> impl Strategy<Value = (History, Vec<(Query, Reshaping)>)> {
    let columns = [values::elapsed(clock), values::elapsed(clock), values::number(clock, 0)];
    let reshaping = (columns, prop::option::weighted(0.7, values::recency(clock)));
    let query = prop_oneof![queries::any_kind(clock), queries::count(clock)];
    (history(clock), vec((query, reshaping), 1..=10))
}

fn check(
    clock: Clock,
    log: &[Event],
    (history, cases): (History, Vec<(Query, Reshaping)>),
) -> TestCaseResult {
    let (index, survivors) = history.replay(log, clock.zone);
    let original = Reference::new(&survivors, clock.zone);
    for (mut query, (values, when)) in cases {
        // A list of sessions shows the stored columns.
        if let Kind::Sessions(sessions) = &mut query.kind {
            sessions.list = false;
        }
        // Two columns may become one value, which cannot be summed twice.
        match &mut query.kind {
            Kind::Funnel(it) => it.sum.truncate(1),
            Kind::Sessions(it) => it.sum.truncate(1),
            Kind::Retention(it) => it.sum.truncate(1),
            _ => {}
        }
        let mut columns = Vec::from_iter(RESHAPED.into_iter().zip(values));
        let mut texts = Vec::<(&str, String)>::new();
        for (name, value) in &columns {
            // `sum` refuses one text twice, and may also have the column `rare`.
            let mut text = as_key(value);
            while text == "rare" || texts.iter().any(|(_, other)| *other == text) {
                text = format!("({text})");
            }
            texts.push((name, text));
        }
        if let Some(when) = when {
            let flagged = Expr::IsNull(Operand::Column(FLAG)).negated();
            query.scope.filter = Some(query.scope.filter.unwrap_or(Expr::True).and(flagged));
            texts.push(("not flag is null", when.to_string()));
            let set = Computed::Constant(Literal::Text("set".to_owned()));
            columns.push((FLAG, Computed::Case(vec![(when, set)], None)));
        }
        let reshaped = original.reshaped(&query.scope, &columns);
        let wanted = Reference::new(&reshaped, clock.zone)
            .with_expiry(product::expiry(&index))
            .answer(&query);
        // Steps and sums are named in the answer too.
        let wanted = spelt_out(&wanted.to_string(), &texts).parse()?;
        agree_on(&index, &original, &spelt_out(&query.document(), &texts), wanted)?;
    }
    Ok(())
}

/// `coalesce` changes nothing, but keeps a constant from being a name and buckets from being sorted.
fn as_key(value: &Computed) -> String {
    match value {
        Computed::Touch { value: inner, .. } if as_key(inner).starts_with("coalesce") => {
            format!("coalesce({value})")
        }
        Computed::Constant(_) | Computed::HourOfDay | Computed::Weekday => {
            format!("coalesce({value})")
        }
        _ if matches!(value, Computed::Days(_)) || value.to_string().starts_with("bucket") => {
            format!("coalesce({value})")
        }
        _ => value.to_string(),
    }
}

fn spelt_out(text: &str, texts: &[(&str, String)]) -> String {
    let found = texts.iter().filter_map(|(name, value)| Some((text.find(name)?, name, value)));
    let Some((at, name, value)) = found.min() else { return text.to_owned() };
    format!("{}{value}{}", &text[..at], spelt_out(&text[at + name.len()..], texts))
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn computed_values_answer_as_stored_ones_would(
        (clock, log, rest) in clock(18).prop_flat_map(|it| (Just(it), logs::short(it, 50), cases(it)))
    ) {
        check(clock, &log, rest)?;
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn percentiles_of_arithmetic_are_those_of_a_stored_value(
        (clock, log, history, cases) in clock(18).prop_flat_map(|it| {
            let case = (measures::count(it), measures::trend(it), values::calculated(it));
            (Just(it), logs::short(it, 60), history(it), vec(case, 1..=5))
        })
    ) {
        let (index, survivors) = history.replay(&log, clock.zone);
        let (original, price) = (Reference::new(&survivors, clock.zone), Operand::Column("price"));
        let [median, min] = ["median", "min"].map(|name| Statistic::OfValues(name, price));
        let statistics = [Statistic::Percentile(price, 90), median, min];
        let measures = Measures(statistics.map(|it| Measure::Of(it, Expr::True)).into());
        for (count, trend, value) in cases {
            let (scope, measures) = (count.scope.clone(), measures.clone());
            let trend = Trend { measures: measures.clone(), scope, ..trend };
            let count = MeasuredCount { measures, sum: Vec::new(), ..count };
            let texts = [("price", as_key(&value))];
            let reshaped = original.reshaped(&count.scope, &[("price", value)]);
            let reference = Reference::new(&reshaped, clock.zone).with_expiry(product::expiry(&index));
            for (document, wanted) in [
                (json!(count), reference.measured_count(&count)),
                (json!(trend), reference.trend(&trend)),
            ] {
                agree_on(&index, &original, &spelt_out(&document.to_string(), &texts), wanted)?;
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn computed_values_answer_as_stored_ones_would_on_a_long_log(
        (clock, crowd, rest) in clock(400).prop_flat_map(|it| (Just(it), crowd(), cases(it)))
    ) {
        check(clock, &crowd.log(clock), rest)?;
    }

    #[test]
    fn the_time_since_another_answers_as_a_stored_value_would(
        (clock, crowd, rest) in clock(400)
            .prop_filter("its bursts are long", |it| it.tick <= SECOND)
            .prop_flat_map(|it| (Just(it), crowd(), cases_of_times(it)))
    ) {
        check(clock, &crowd.log(clock), rest)?;
    }
}
