//! Queries of every kind, with their options in any combination that has a meaning.

use proptest::bool::weighted as flag;
use proptest::collection::vec;
use proptest::option::weighted as maybe;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::logs::USERS;
use super::{Clock, ZONES, exprs};
use crate::model::*;

const MAX_STEPS: usize = 5;

pub fn any_kind(clock: Clock) -> BoxedStrategy<Query> {
    prop_oneof![
        2 => plain_funnel(clock),
        3 => funnel(clock),
        2 => sessions(clock),
        1 => retention(clock),
        1 => paths(clock),
        1 => count(clock),
    ]
    .boxed()
}

fn scoped(clock: Clock, kind: impl Strategy<Value = Kind> + 'static) -> BoxedStrategy<Query> {
    (kind, scope(clock)).prop_map(|(kind, scope)| Query { kind, scope }).boxed()
}

pub fn export(clock: Clock) -> impl Strategy<Value = Export> {
    (scope(clock), maybe(0.3, subsequence(&USERS, 0..=3)), maybe(0.5, clock.span()))
        .prop_map(|(scope, users, gap)| Export { scope, users, gap })
}

pub fn scope(clock: Clock) -> BoxedStrategy<Scope> {
    let end = || maybe(0.25, clock.time());
    (end(), end(), maybe(0.3, select(&ZONES)), maybe(0.25, exprs::filter()), flag(0.3))
        .prop_map(|(mut from, mut before, tz, filter, is_sunday)| {
            if from.zip(before).is_some_and(|(from, before)| from.0 > before.0) {
                (from, before) = (before, from);
            }
            let week_start = if is_sunday { WeekStart::Sunday } else { WeekStart::Monday };
            Scope { from, before, tz, week_start, filter }
        })
        .boxed()
}

/// Steps, a window and a rule for ties.
pub fn plain_funnel(clock: Clock) -> BoxedStrategy<Query> {
    scoped(clock, bare_funnel(clock).prop_map(Kind::Funnel))
}

/// A plain funnel that is timed or grouped.
pub fn reported_funnel(clock: Clock) -> BoxedStrategy<Query> {
    let funnel = (bare_funnel(clock), flag(0.7), exprs::grouping(0.5, exprs::key()))
        .prop_map(|(bare, timing, grouping)| Kind::Funnel(Funnel { timing, grouping, ..bare }));
    scoped(clock, funnel)
}

/// A plain funnel with limits on its links.
pub fn limited_funnel(clock: Clock) -> BoxedStrategy<Query> {
    let limits = vec(maybe(0.7, clock.span_or_zero()), MAX_STEPS);
    let funnel = (bare_funnel(clock), limits).prop_map(|(mut bare, limits)| {
        bare.steps[1..].iter_mut().zip(limits).for_each(|(step, limit)| step.within = limit);
        Kind::Funnel(bare)
    });
    scoped(clock, funnel)
}

fn bare_funnel(clock: Clock) -> impl Strategy<Value = Funnel> {
    let distinct = subsequence(&["A", "B", "C", "X"], 2..=4).prop_shuffle();
    let steps = prop_oneof![
        2 => vec(exprs::step(), 1..=MAX_STEPS),
        1 => distinct.prop_map(|names| names.into_iter().map(Expr::from).collect()),
    ];
    let ties = select(&[Ties::Any, Ties::Any, Ties::Strict, Ties::Logged]);
    (steps, maybe(0.7, clock.span_or_zero()), flag(0.3), ties).prop_map(
        |(steps, window, is_open, ties)| Funnel {
            steps: steps.into_iter().map(Step::of).collect(),
            window,
            window_end: match window {
                Some(Span(1..)) if is_open => WindowEnd::Open,
                _ => WindowEnd::Closed,
            },
            ties,
            ..Funnel::default()
        },
    )
}

pub fn funnel(clock: Clock) -> BoxedStrategy<Query> {
    let order = prop_oneof![
        7 => Just(Order::Ordered),
        2 => Just(Order::Adjacent),
        1 => Just(Order::Unordered),
    ];
    let count = prop_oneof![
        4 => Just(Counted::Users),
        1 => Just(Counted::Sessions),
        1 => Just(Counted::Attempts),
    ];
    let step = || 1..=MAX_STEPS;
    let exclusion =
        (prop_oneof![exprs::name(), exprs::step()], maybe(0.4, step()), maybe(0.4, step()))
            .prop_map(|(expr, from_step, to_step)| Exclusion { expr, from_step, to_step });
    let list = prop_oneof![step().prop_map(List::Reached), step().prop_map(List::Dropped)];
    let limits = (
        maybe(0.25, vec(maybe(0.6, clock.span_or_zero()), MAX_STEPS)),
        maybe(0.25, vec(exclusion, 1..=2)),
        maybe(
            0.3,
            prop_oneof![3 => Just(vec![Key::column("item")]), 2 => vec(exprs::key(), 1..=2)],
        ),
        maybe(0.5, subsequence(Vec::from_iter(step()), 1..=4)),
        (flag(0.2), maybe(0.7, clock.span())),
    );
    let reports = (count, flag(0.35), maybe(0.4, list), exprs::grouping(0.35, exprs::key()));
    // The reference works out a whole funnel for each of these groups.
    let few_values = ["city", "price", "visit"].map(Key::column).into_iter();
    let few_values = few_values.chain([Key::Value(Operand::Event), Key::Period(Period::Day)]);
    let by_step = (step(), subsequence(Vec::from_iter(few_values), 1..=2), exprs::top());
    let extras = (
        maybe(0.25, vec(flag(0.4), MAX_STEPS)),
        flag(0.15),
        maybe(0.2, by_step),
        sums(0.25),
        flag(0.6),
    );
    let funnel = (bare_funnel(clock), order, flag(0.25), limits, reports, extras).prop_map(
        |(mut bare, order, by_entry, limits, (count, timing, list, mut grouping), extras)| {
            let (optional, first_only, by_step, sum, times) = extras;
            for (step, optional) in bare.steps[1..].iter_mut().zip(optional.unwrap_or_default()) {
                step.optional = optional;
            }
            let by_step = by_step.map(|(step, by, top)| {
                grouping = Grouping { by, top };
                step.min(bare.steps.len())
            });
            let (withins, exclude, hold, hold_steps, (within_session, gap)) = limits;
            for (step, within) in bare.steps[1..].iter_mut().zip(withins.unwrap_or_default()) {
                step.within = within;
            }
            Kind::Funnel(meaningful(Funnel {
                order,
                range: if by_entry { RangeRule::Entry } else { RangeRule::All },
                exclude: exclude.unwrap_or_default(),
                hold: hold.unwrap_or_default(),
                hold_steps: hold_steps.unwrap_or_default(),
                within_session,
                gap,
                count,
                timing,
                list,
                grouping,
                entry: first_only.then_some("first"),
                by_step,
                sum,
                with: if times { vec!["times"] } else { Vec::new() },
                ..bare
            }))
        },
    );
    scoped(clock, funnel)
}

/// Drops the options that are not supported beside the others.
fn meaningful(mut funnel: Funnel) -> Funnel {
    if funnel.order == Order::Unordered {
        let Funnel { mut steps, window, window_end, order, within_session, gap, .. } = funnel;
        steps.iter_mut().for_each(|step| step.within = None);
        funnel =
            Funnel { steps, window, window_end, order, within_session, gap, ..Funnel::default() };
    }
    if funnel.order != Order::Ordered {
        funnel.steps.iter_mut().for_each(|step| step.optional = false);
    }
    let (last, required) = (funnel.steps.len(), funnel.required());
    funnel.exclude.retain(|it| {
        let (from, to) = (it.from_step.unwrap_or(1), it.to_step.unwrap_or(last));
        from < to && to <= last && required.contains(&(from - 1))
    });
    let can_hold_steps = !funnel.hold.is_empty()
        && funnel.steps.iter().all(|step| step.within.is_none())
        && funnel.exclude.is_empty()
        && funnel.order == Order::Ordered
        && funnel.count != Counted::Attempts;
    funnel.hold_steps.retain(|&step| can_hold_steps && step <= last);
    funnel.gap = funnel.gap.filter(|_| funnel.within_session || funnel.count == Counted::Sessions);
    funnel.list = funnel.list.filter(|&list| {
        let exists = match list {
            List::Reached(step) => step <= last,
            List::Dropped(step) => required[..required.len() - 1].contains(&(step - 1)),
        };
        exists && funnel.count != Counted::Sessions && funnel.by_step.is_none_or(|step| step == 1)
    });
    funnel.with.retain(|_| funnel.list.is_some());
    funnel
}

fn sums(share: f64) -> impl Strategy<Value = Vec<&'static str>> {
    maybe(share, subsequence(&["price", "rare"], 1..=2)).prop_map(Option::unwrap_or_default)
}

pub fn sessions(clock: Clock) -> BoxedStrategy<Query> {
    let exit = exprs::key().prop_map(|key| Key::Exit(Box::new(key)));
    let grouping = exprs::grouping(0.5, prop_oneof![3 => exprs::key(), 1 => exit].boxed());
    let cuts = (
        maybe(0.6, clock.span()),
        flag(0.2),
        maybe(0.2, exprs::columns(2)),
        maybe(0.15, exprs::columns(1)),
    );
    let ids = vec![Key::column("visit"), Key::column("item"), Key::Value(Operand::UrlHost("url"))];
    let id = maybe(0.25, select(ids));
    let sessions =
        (cuts, maybe(0.25, exprs::step()), flag(0.2), grouping, (sums(0.3), id, flag(0.3)))
            .prop_map(|(cuts, entry, list, grouping, (sum, session_id, timing))| {
                let (gap, split_at_midnight, split_on, session_key) =
                    if session_id.is_some() { Default::default() } else { cuts };
                Kind::Sessions(Sessions {
                    gap: gap.filter(|_| session_key.is_none()),
                    split_at_midnight,
                    split_on: split_on.unwrap_or_default(),
                    session_key: session_key.and_then(|mut keys| keys.pop()),
                    session_id,
                    sum,
                    entry,
                    timing,
                    list,
                    grouping,
                })
            });
    scoped(clock, sessions)
}

pub fn retention(clock: Clock) -> BoxedStrategy<Query> {
    let events = (exprs::step(), exprs::step());
    let flags = (flag(0.3), flag(0.3), flag(0.3));
    let grouping = exprs::grouping(0.3, exprs::key());
    let list = maybe(
        0.3,
        (flag(0.5), 0..4usize).prop_map(|(returned, period)| Retained { returned, period }),
    );
    let retention = (events, exprs::period(), 1..6usize, flags, grouping, (sums(0.3), list))
        .prop_map(
            |(
                (start, returning),
                period,
                periods,
                (first_ever, by_user, on_or_after),
                grouping,
                (sum, list),
            )| {
                Kind::Retention(Retention {
                    start,
                    returning,
                    period,
                    periods,
                    first_ever,
                    align: if by_user && matches!(period, Period::Hour | Period::Day | Period::Week)
                    {
                        Align::User
                    } else {
                        Align::Calendar
                    },
                    on_or_after,
                    sum,
                    list,
                    grouping,
                })
            },
        );
    scoped(clock, retention)
}

pub fn paths(clock: Clock) -> BoxedStrategy<Query> {
    let anchor =
        maybe(0.7, ((exprs::step(), maybe(0.4, exprs::step())), flag(0.3), maybe(0.8, 1..5usize)));
    let session = maybe(0.3, maybe(0.7, clock.span()));
    let paths = (anchor, maybe(0.4, exprs::key()), session, flag(0.4), exprs::top()).prop_map(
        |(anchor, node, session, collapse, top)| {
            let (start, end, depth) = match anchor {
                Some(((start, end), false, depth)) => (Some(start), end, depth),
                Some(((end, _), true, depth)) => (None, Some(end), depth),
                None => (None, None, None),
            };
            let (within_session, gap) = (session.is_some(), session.flatten());
            Kind::Paths(Paths { start, end, depth, node, within_session, gap, collapse, top })
        },
    );
    scoped(clock, paths)
}

pub fn count(clock: Clock) -> BoxedStrategy<Query> {
    let count =
        (subsequence(&["price", "rare", "item"], 0..=2), exprs::grouping(0.7, exprs::key()));
    scoped(clock, count.prop_map(|(sum, grouping)| Kind::Count(Count { sum, grouping })))
}

/// A count of the events that match any expression at all.
pub fn matching(_: Clock) -> BoxedStrategy<Query> {
    exprs::expr().prop_map(counting).boxed()
}

pub fn counting(filter: Expr) -> Query {
    let scope = Scope { filter: Some(filter), ..Scope::default() };
    Query { kind: Kind::Count(Count::default()), scope }
}
