//! Computed values over the columns of the test logs.

use proptest::collection::vec;
use proptest::option::weighted as maybe;
use proptest::prelude::*;
use proptest::sample::select;

use super::{Clock, exprs};
use crate::model::{Comparison, Computed, Literal, Operand, Span, Unary, When};

type Values = BoxedStrategy<Computed>;

fn columns(names: &'static [&'static str]) -> Values {
    select(names).prop_map(|name| Computed::Stored(Operand::Column(name))).boxed()
}

fn number_literal() -> impl Strategy<Value = Literal> {
    select(&["0", "1", "2", "7", "-3", "2.5"]).prop_map(|it| Literal::Number(it.to_owned()))
}

fn text_literal() -> impl Strategy<Value = Literal> {
    select(&["p", "q", "oslo", "OSLO", "7", "shop"]).prop_map(|it| Literal::Text(it.to_owned()))
}

fn unary(functions: &'static [Unary], of: Values) -> Values {
    (select(functions), of).prop_map(|(it, value)| Computed::Unary(it, value.into())).boxed()
}

fn arithmetic(left: Values, operators: &'static [char], right: Values) -> Values {
    let parts = (left, select(operators), right);
    parts.prop_map(|(left, it, right)| Computed::Arithmetic(left.into(), it, right.into())).boxed()
}

fn touch(clock: Clock, of: Values) -> Values {
    (of, any::<bool>(), maybe(0.5, clock.span_or_zero()))
        .prop_map(|(value, is_first, window)| Computed::Touch {
            value: value.into(),
            is_first,
            window,
        })
        .boxed()
}

/// What can be made of values of any kind.
fn choice(clock: Clock, of: Values, when: BoxedStrategy<When>) -> Values {
    let case = (vec((when, of.clone()), 1..=2), maybe(0.7, of.clone()))
        .prop_map(|(branches, otherwise)| Computed::Case(branches, otherwise.map(Box::new)));
    prop_oneof![2 => case, 1 => vec(of.clone(), 2).prop_map(Computed::Coalesce), 3 => touch(clock, of)]
        .boxed()
}

/// Values that are mostly numbers, all of which floats hold exactly.
pub fn number(clock: Clock, depth: u32) -> Values {
    let leaf = prop_oneof![
        8 => columns(&["price", "price", "rare", "visit"]),
        2 => number_literal().prop_map(Computed::Constant),
        1 => select(vec![Computed::HourOfDay, Computed::Weekday, Computed::User]),
    ];
    let Some(depth) = depth.checked_sub(1) else { return leaf.boxed() };
    let inner = number(clock, depth);
    let divisor =
        select(&["2", "-4", "0"]).prop_map(|it| Computed::Constant(Literal::Number(it.into())));
    prop_oneof![
        2 => leaf,
        3 => arithmetic(inner.clone(), &['+', '-', '*'], inner.clone()),
        1 => arithmetic(inner.clone(), &['/'], divisor.boxed()),
        1 => unary(&[Unary::Bucket(2.0), Unary::Bucket(0.5)], inner.clone()),
        1 => unary(&[Unary::Round(0), Unary::Round(-1), Unary::Abs], inner.clone()),
        4 => choice(clock, inner, when(clock, depth)),
    ]
    .boxed()
}

pub fn text(clock: Clock, depth: u32) -> Values {
    use Unary::*;
    let leaf = prop_oneof![
        8 => columns(&["item", "item", "city", "url", "rare"]),
        1 => text_literal().prop_map(Computed::Constant),
        2 => select(vec![Computed::User, Computed::Stored(Operand::Event)]),
    ];
    let Some(depth) = depth.checked_sub(1) else { return leaf.boxed() };
    let inner = text(clock, depth);
    let functions = &[Lower, Upper, Part(1), Part(4), FirstDigits, HideDigits, Param("from")];
    prop_oneof![
        2 => leaf,
        3 => unary(functions, inner.clone()),
        2 => vec(inner.clone(), 2).prop_map(Computed::Concat),
        1 => vec(time(clock), 1).prop_map(Computed::Concat),
        1 => select(&[1, 7, 300, 86_400]).prop_map(Computed::TimeBucket),
        2 => elapsed(clock),
        1 => quotient(),
        6 => choice(clock, inner, when(clock, depth)),
    ]
    .boxed()
}

fn quotient() -> Values {
    arithmetic(columns(&["price", "visit"]), &['/'], columns(&["rare", "visit", "price"]))
}

fn time(clock: Clock) -> Values {
    let own = prop_oneof![Just(Computed::Time), exprs::period().prop_map(Computed::Period)].boxed();
    let chosen = exprs::filter()
        .prop_map(|it| Computed::Case(vec![(When::Plain(it), Computed::Time)], None));
    let time =
        prop_oneof![4 => own.clone(), 2 => touch(clock, own), 1 => touch(clock, chosen.boxed())];
    let read = (maybe(0.7, exprs::period()), time.clone());
    prop_oneof![6 => time, 1 => read.prop_map(|(period, it)| Computed::Read(period, it.into()))]
        .boxed()
}

pub fn elapsed(clock: Clock) -> Values {
    let ends = [prop_oneof![Just(Computed::Time), time(clock)].boxed(), time(clock)];
    // The unit 0 stands for calendar days.
    (ends, maybe(0.6, (select(&[0, 1, 7, 600, 86_400]), prop::bool::weighted(0.7))))
        .prop_map(|(ends, unit)| match unit {
            Some((0, _)) => Computed::Days(ends.into()),
            Some((unit, is_whole)) => Computed::Age(ends.into(), unit, is_whole),
            None => Computed::Elapsed(ends.into()),
        })
        .boxed()
}

/// Arithmetic on times or on several columns.
pub fn calculated(clock: Clock) -> Values {
    let of_columns = arithmetic(columns(&["price"]), &['-', '*', '/'], columns(&["rare", "visit"]));
    prop_oneof![2 => elapsed(clock), 1 => of_columns].boxed()
}

fn how() -> impl Strategy<Value = Comparison> {
    use Comparison::*;
    select(&[Equal, Unequal, Less, AtMost, Greater, AtLeast])
}

pub fn recency(clock: Clock) -> BoxedStrategy<When> {
    let test = |(value, how, span): (_, _, Span)| {
        When::Test(value, how, Literal::Number(format!("{}e-9", span.0)))
    };
    (elapsed(clock), how(), clock.span_or_zero()).prop_map(test).boxed()
}

pub fn when(clock: Clock, depth: u32) -> BoxedStrategy<When> {
    let (number, text) = (number(clock, depth), text(clock, depth));
    let any = prop_oneof![number.clone(), text.clone()];
    let test = prop_oneof![
        3 => exprs::filter().prop_map(When::Plain),
        2 => (number, how(), number_literal()).prop_map(|(a, how, b)| When::Test(a, how, b)),
        2 => (text.clone(), how(), text_literal()).prop_map(|(a, how, b)| When::Test(a, how, b)),
        2 => (any.clone(), how(), any.clone()).prop_map(|(a, how, b)| When::Relation(a, how, b)),
        2 => recency(clock),
        1 => (quotient(), how(), number_literal()).prop_map(|(a, how, b)| When::Test(a, how, b)),
        1 => any.prop_map(When::IsNull),
        1 => text.prop_map(When::HasDigit),
        2 => (time(clock), how(), clock.time()).prop_map(|(a, how, b)| When::At(a, how, b.0)),
    ];
    let joined = |test: BoxedStrategy<When>| {
        prop_oneof![
            test.clone().prop_map(|it| When::Not(it.into())),
            (test.clone(), test.clone()).prop_map(|(a, b)| When::And(a.into(), b.into())),
            (test.clone(), test).prop_map(|(a, b)| When::Or(a.into(), b.into())),
        ]
    };
    test.prop_recursive(2, 4, 2, joined).boxed()
}
