//! The Markov walk over event names that a visit follows.

use rand::{Rng, RngExt};
use rand_distr::Distribution;
use rand_distr::weighted::WeightedAliasIndex;

/// The mean length of a visit. Six visits then make 50 events.
pub(crate) const EVENTS_PER_VISIT: f64 = 8.3;

pub(crate) const HOME: usize = 0;
pub(crate) const SEARCH: usize = 1;
pub(crate) const ITEM: usize = 2;
pub(crate) const CART: usize = 3;
pub(crate) const ORDER: usize = 4;
pub(crate) const PAY: usize = 5;

/// The events of a purchase and their shares of the log. The rest goes by Zipf's law.
const PURCHASE: [(&str, f64); 6] = [
    ("home", 0.16),
    ("search", 0.11),
    ("item", 0.19),
    ("cart", 0.02),
    ("order", 0.006),
    ("pay", 0.003),
];

const OTHER_NAMES: &str = "category scroll banner review filter sort gallery recommend compare \
    wishlist login coupon store profile share chat size_guide history message track help logout \
    address follow settings invite rate error signup refund subscribe gift_card survey unsubscribe";

/// The share of visits that go straight to the home page.
const LANDS_AT_HOME: f64 = 0.55;

/// An event, the event that it tends to lead to, and how often it does.
const LINKS: [(usize, usize, f64); 6] = [
    (HOME, SEARCH, 0.35),
    (SEARCH, ITEM, 0.55),
    (ITEM, ITEM, 0.15),
    (ITEM, CART, 0.1),
    (CART, ORDER, 0.3),
    (ORDER, PAY, 0.55),
];

pub(crate) struct Walk {
    pub names: Vec<String>,
    /// Where a visit goes when it follows no link.
    wander: WeightedAliasIndex<f64>,
}

impl Walk {
    pub fn new(name_count: usize) -> Walk {
        let named = PURCHASE.iter().map(|&(name, _)| name).chain(OTHER_NAMES.split(' '));
        let mut names: Vec<String> = named.map(str::to_owned).collect();
        names.extend((names.len()..name_count).map(|number| format!("event_{number}")));

        let mut weights = PURCHASE.map(|(_, share)| share).to_vec();
        let zipf = (1..=name_count - PURCHASE.len()).map(|rank| 1.0 / rank as f64);
        let scale = (1.0 - weights.iter().sum::<f64>()) / zipf.clone().sum::<f64>();
        weights.extend(zipf.map(|weight| weight * scale));

        // Wandering supplies whatever part of each share the links do not.
        weights[HOME] -= LANDS_AT_HOME / EVENTS_PER_VISIT;
        for (from, to, chance) in LINKS {
            weights[to] -= PURCHASE[from].1 * (1.0 - 1.0 / EVENTS_PER_VISIT) * chance;
        }
        let wander = WeightedAliasIndex::new(weights).expect("no link exceeds its event's share");
        Walk { names, wander }
    }

    pub fn first(&self, rng: &mut impl Rng) -> usize {
        if rng.random_bool(LANDS_AT_HOME) { HOME } else { self.wander.sample(rng) }
    }

    /// The event after `event`, unless the visit ends there.
    pub fn next(&self, event: usize, rng: &mut impl Rng) -> Option<usize> {
        if rng.random_bool(1.0 / EVENTS_PER_VISIT) {
            return None;
        }
        let mut draw: f64 = rng.random();
        let link = LINKS.iter().filter(|link| link.0 == event).find(|link| {
            draw -= link.2;
            draw < 0.0
        });
        Some(link.map_or_else(|| self.wander.sample(rng), |link| link.1))
    }
}
