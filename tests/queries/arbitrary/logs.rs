//! Logs: short ones that shrink event by event, and long ones grown from a seed.

use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use super::Clock;
use crate::model::Event;

pub const USERS: [&str; 5] = ["ann", "7", "007", "10", "中"];
pub const NAMES: [&str; 4] = ["A", "B", "C", "X"];
pub const ITEMS: [&str; 3] = ["p", "q", "r"];
/// Several spellings of one number, and text that is no number.
pub const PRICES: [&str; 9] = ["1", "1.0", "2.5", "007", "7", "10", "-3", "0", "n/a"];
pub const CITIES: [&str; 4] = ["Oslo", "oslo", "Xi'an", "北京"];
pub const URLS: [&str; 5] = [
    "https://a.example/",
    "https://a.example/shop/tea?x=1",
    "https://b.example/shop/tea",
    "https://b.example/?from=/shop",
    "/shop/cups",
];
const VISITS: [&str; 2] = ["1", "2"];

/// Up to `events` events of a few users, in any order.
pub fn short(clock: Clock, events: usize) -> impl Strategy<Value = Vec<Event>> {
    // Every case has its own crowding, from a few instants to all that the clock has.
    let crowding = (1..=USERS.len(), select(vec![1, 1, 2, 5, 9]), prop::bool::weighted(0.3));
    crowding.no_shrink().prop_flat_map(move |(users, stride, sequenced)| {
        vec(event(clock, users, stride, sequenced), 0..=events)
    })
}

fn event(clock: Clock, users: usize, stride: i64, sequenced: bool) -> impl Strategy<Value = Event> {
    let property = |column: &'static str, share: f64, pool: &'static [&'static str]| {
        weighted(share, select(pool).prop_map(move |value| (column, value.to_owned())))
    };
    let properties = [
        property("item", 0.8, &ITEMS),
        property("price", 0.7, &PRICES),
        property("city", 0.8, &CITIES),
        property("url", 0.5, &URLS),
        property("visit", 0.85, &VISITS),
        property("rare", 0.2, &["0", "1", "2"]),
    ];
    let name = weighted(0.96, select(&NAMES));
    let sequence = weighted(0.7, 8..12i64);
    (select(&USERS[..users]), 0..=clock.ticks / stride, name, sequence, properties).prop_map(
        move |(user, slot, name, sequence, properties)| Event {
            user: user.to_owned(),
            time: clock.at(slot * stride),
            name: name.map(str::to_owned),
            sequence: sequence.filter(|_| sequenced),
            properties: properties.into_iter().flatten().collect(),
        },
    )
}

/// The recipe for a long log.
#[derive(Clone, Copy, Debug)]
pub struct Crowd {
    pub seed: u64,
    /// Users with up to 24 events.
    pub light_users: usize,
    /// Users with 60 to 160 events, in runs and ties that outlast a 64-row word or burst.
    pub heavy_users: usize,
}

impl Crowd {
    /// `city` sticks to its user, `url` is sparse, `rare` has hundreds of rare keys, and so has
    /// `item` beside its three frequent ones. The event `X` is rare but for a few users.
    pub fn log(self, clock: Clock) -> Vec<Event> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let mut is_heavy = [vec![true; self.heavy_users], vec![false; self.light_users]].concat();
        is_heavy.shuffle(&mut rng);
        let mut log = Vec::new();
        for (number, is_heavy) in is_heavy.into_iter().enumerate() {
            let events = rng.random_range(if is_heavy { 60..=160 } else { 1..=24 });
            log.extend(timeline(&number.to_string(), events, clock, &mut rng));
        }
        log.shuffle(&mut rng);
        log
    }
}

fn timeline(user: &str, events: usize, clock: Clock, rng: &mut Xoshiro256PlusPlus) -> Vec<Event> {
    let pick = |pool: &[&str], rng: &mut Xoshiro256PlusPlus| pool.choose(rng).unwrap().to_string();
    let tied = *[0.05, 0.3, 0.3, 0.6, 0.99].choose(rng).unwrap();
    let paused = *[0.0, 0.01, 0.1, 0.3].choose(rng).unwrap();
    let names = &NAMES[..if rng.random_bool(0.05) { 4 } else { 3 }];
    let mut tick = rng.random_range(0..clock.ticks);
    let mut city = Some(pick(&CITIES, rng));
    let mut visit = 0;
    let mut timeline = Vec::new();
    for _ in 0..events {
        if rng.random_bool(paused) {
            tick += rng.random_range(1..=clock.ticks / 4);
            visit += 1;
        } else if !rng.random_bool(tied) {
            tick += *[1, 1, 1, 2, 3].choose(rng).unwrap();
        }
        if rng.random_bool(0.01) {
            city = rng.random_bool(0.8).then(|| pick(&CITIES, rng));
        }
        let name = rng.random_bool(0.995).then(|| pick(names, rng));
        let rare = rng.random_range(0..300).to_string();
        let item = if rng.random_bool(0.9) { pick(&ITEMS, rng) } else { format!("p{rare}") };
        let properties = [
            ("item", rng.random_bool(0.8).then_some(item)),
            ("price", (name.as_deref() == Some("B")).then(|| pick(&PRICES, rng))),
            ("city", city.clone()),
            ("url", rng.random_bool(0.04).then(|| pick(&URLS, rng))),
            ("visit", Some(visit.to_string())),
            ("rare", rng.random_bool(0.1).then_some(rare)),
        ];
        timeline.push(Event {
            user: user.to_owned(),
            time: clock.at(tick % (clock.ticks + 1)),
            name,
            sequence: rng.random_bool(0.1).then(|| rng.random_range(8..12)),
            properties: properties
                .into_iter()
                .filter_map(|(it, value)| Some((it, value?)))
                .collect(),
        });
    }
    timeline
}
