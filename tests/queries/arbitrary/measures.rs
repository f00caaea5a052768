//! Measures, and the counts and trends that take them.

use proptest::bool::weighted as flag;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::queries::scope;
use super::{Clock, exprs};
use crate::model::*;

const STAGES: [&str; 4] = ["new_users", "retained_users", "resurrected_users", "dormant_users"];

fn aggregate(statistic: impl Strategy<Value = Statistic> + 'static) -> BoxedStrategy<Measure> {
    let events = prop_oneof![Just(Expr::True), exprs::step()];
    (statistic, events).prop_map(|(statistic, events)| Measure::Of(statistic, events)).boxed()
}

/// One that floats hold exactly.
fn exact() -> BoxedStrategy<Measure> {
    let number = || select(&["price", "price", "rare", "visit"]).prop_map(Operand::Column);
    let any =
        select(vec![Operand::Column("item"), Operand::Column("price"), Operand::UrlHost("url")]);
    aggregate(prop_oneof![
        5 => select(&["count", "users", "users", "active_days"]).prop_map(Statistic::OfEvents),
        4 => (select(&["sum", "min", "max", "median"]), number())
            .prop_map(|(name, value)| Statistic::OfValues(name, value)),
        1 => any.prop_map(|value| Statistic::OfValues("distinct", value)),
        1 => (number(), select(&[0, 25, 50, 90, 100]))
            .prop_map(|(value, percent)| Statistic::Percentile(value, percent)),
    ])
}

pub fn arithmetic() -> impl Strategy<Value = Measure> {
    (exact(), select(&['+', '-', '*', '/', '/']), exact())
        .prop_map(|(a, operator, b)| Measure::Arithmetic(a.into(), operator, b.into()))
}

pub fn measure() -> BoxedStrategy<Measure> {
    let mean = aggregate(Just(Statistic::OfValues("mean", Operand::Column("price"))));
    let time = aggregate(select(&[Statistic::Elapsed, Statistic::Days]));
    prop_oneof![8 => exact(), 1 => mean, 2 => time, 2 => arithmetic()].boxed()
}

pub fn of_one_user() -> impl Strategy<Value = Measure> {
    let rounded = measure().prop_map(|it| Measure::Round(it.into()));
    let online = aggregate(Just(Statistic::OfEvents("session_seconds")));
    prop_oneof![8 => measure(), 4 => rounded, 1 => online]
}

fn share() -> impl Strategy<Value = Measure> {
    (exact(), select(&['/', '/', '-']), exact()).prop_map(|(own, operator, all)| {
        Measure::Arithmetic(own.into(), operator, Measure::Total(all.into()).into())
    })
}

pub fn count(clock: Clock) -> impl Strategy<Value = MeasuredCount> {
    let (sum, grouping) = (subsequence(&["price"], 0..=1), exprs::grouping(0.7, exprs::key()));
    (vec(prop_oneof![4 => measure(), 1 => share()], 1..=3), sum, flag(0.5), grouping, scope(clock))
        .prop_map(|(measures, sum, is_sorted, grouping, scope)| MeasuredCount {
            measures: Measures(measures),
            sum,
            sort: (is_sorted && !grouping.by.is_empty()).then_some("m0"),
            grouping,
            scope,
        })
}

pub fn trend(clock: Clock) -> impl Strategy<Value = Trend> {
    let stage = aggregate(select(&STAGES).prop_map(Statistic::OfEvents));
    // Groups are ranked by the sum of such values, which floats would round if they were quotients.
    let others = (stage.clone(), stage.clone()).prop_map(|(own, all)| {
        Measure::Arithmetic(Measure::Total(all.into()).into(), '-', own.into())
    });
    let plain = || vec(prop_oneof![4 => measure(), 1 => share()], 1..=3);
    let measures = prop_oneof![
        2 => (plain(), Just(None), flag(0.4)),
        2 => (plain(), (1..5i64).prop_map(Some), Just(false)),
        2 => (vec(prop_oneof![6 => stage, 2 => measure(), 1 => others, 1 => share()], 1..=4), Just(None), Just(false)),
    ];
    let by = exprs::key().prop_filter("no period", |key| !matches!(key, Key::Period(_)));
    // The reference takes time for each period, so a long log is not cut into hours.
    let is_long = clock.tick * clock.ticks > 5 * DAY;
    let period = exprs::period()
        .prop_map(move |it| if is_long && it == Period::Hour { Period::Week } else { it });
    (measures, period, exprs::grouping(0.5, by.boxed()), scope(clock)).prop_map(
        |((measures, rolling, cumulative), period, grouping, scope)| Trend {
            measures: Measures(measures),
            period,
            rolling,
            cumulative,
            grouping,
            scope,
        },
    )
}
