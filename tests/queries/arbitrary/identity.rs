//! Histories in which a few users share a few devices.

use proptest::collection::vec;
use proptest::option::weighted as maybe;
use proptest::prelude::*;
use proptest::sample::select;

use super::Clock;
use super::logs::{self, USERS};
use crate::model::identity::{Link, Logged, Write};

/// Some are spelled as users are, and `10` comes before `7`.
pub const DEVICES: [&str; 4] = ["7", "10", "ann", "kiosk"];
const BATCH_NAMES: [&str; 2] = ["mon", "tue"];

/// The first write is a build.
pub fn writes(clock: Clock) -> impl Strategy<Value = Vec<Write>> {
    let range = (clock.time(), clock.span())
        .prop_map(|(from, span)| Write::DeleteRange { from: from.0, before: from.0 + span.0 });
    let write = prop_oneof![
        9 => add(clock),
        2 => select(&USERS[..3]).prop_map(Write::DeleteUser),
        2 => select(&BATCH_NAMES).prop_map(Write::DeleteBatch),
        1 => range,
        2 => maybe(0.6, 1..5u32).prop_map(|shards| Write::Compact { shards }),
    ];
    (add(clock), vec(write, 0..8)).prop_map(|(build, rest)| [vec![build], rest].concat())
}

fn add(clock: Clock) -> impl Strategy<Value = Write> {
    let table = prop_oneof![6 => Just(vec![]), 1 => vec(link(clock), 1..6)];
    (maybe(0.5, select(&BATCH_NAMES)), log(clock), table).prop_map(|(name, log, table)| {
        Write::Add { name: name.filter(|_| !log.is_empty()), log, table }
    })
}

fn log(clock: Clock) -> impl Strategy<Value = Vec<Logged>> {
    const EVENTS: usize = 24;
    let marks = (1..=DEVICES.len(), select(&[0.0, 0.5, 0.8, 1.0])).no_shrink().prop_flat_map(
        |(devices, anonymous)| {
            vec((maybe(0.9, select(&DEVICES[..devices])), prop::bool::weighted(anonymous)), EVENTS)
        },
    );
    (logs::short(clock, EVENTS), marks).prop_map(|(events, marks)| {
        let marked = events.into_iter().zip(marks).map(|(mut event, (device, is_anonymous))| {
            if is_anonymous && device.is_some() {
                event.user.clear();
            }
            Logged { event, device }
        });
        marked.collect()
    })
}

fn link(clock: Clock) -> impl Strategy<Value = Link> {
    (select(&DEVICES[1..3]), select(&USERS), clock.time(), maybe(0.8, clock.span())).prop_map(
        |(device, user, start, span)| Link {
            device: device.into(),
            start: start.0,
            user: user.into(),
            end: span.map(|span| start.0 + span.0),
        },
    )
}
