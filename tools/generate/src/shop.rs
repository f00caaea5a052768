//! What stays the same from visit to visit: the users, the catalogue and the vocabularies.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::{Distribution, LogNormal, Zipf};

use crate::row::{Cell, SPARSE_COLUMNS, Type, Uuid, sparse_type};
use crate::walk::Walk;
use crate::{Options, Shape};

const CITIES: usize = 300;
const KEYWORDS: usize = 100_000;
const HOSTS: usize = 2_000;
const ITEMS: usize = 1_000_000;
const SYSTEMS: [(&str, u32); 4] = [("android", 44), ("ios", 36), ("windows", 14), ("macos", 6)];
/// How many values the sparse columns have, in rotation.
const SPARSE_VALUES: [usize; 5] = [2, 10, 100, 1_000, 50_000];

/// A generator whose numbers are the same on every platform.
pub(crate) type Random = Xoshiro256PlusPlus;

/// Each user, item and visit draws from its own stream, so none depends on what else is written.
#[derive(Clone, Copy)]
pub(crate) enum Stream {
    User,
    Activity,
    Price,
    Schedule,
}

pub(crate) struct Shop {
    seed: u64,
    pub shape: Shape,
    pub walk: Walk,
    pub cities: Vocabulary,
    pub keywords: Vocabulary,
    pub hosts: Vocabulary,
    pub items: Ranks,
    pub gap_millis: LogNormal<f64>,
    pub sparse_columns: Ranks,
    sparse_texts: Vocabulary,
    prices: LogNormal<f64>,
}

pub(crate) struct User<'a> {
    pub id: Cell<'a>,
    pub city: &'a str,
    pub os: &'a str,
}

impl Shop {
    pub fn new(options: &Options) -> Shop {
        Shop {
            seed: options.seed,
            shape: options.shape,
            walk: Walk::new(if options.shape == Shape::Wide { 500 } else { 40 }),
            cities: Vocabulary::new(CITIES, |rank| format!("city_{rank}")),
            keywords: Vocabulary::new(KEYWORDS, |rank| format!("kw_{rank}")),
            hosts: Vocabulary::new(HOSTS, |rank| format!("site{rank}.example")),
            items: Ranks::new(ITEMS),
            gap_millis: log_normal(12_000.0, 1.2),
            sparse_columns: Ranks::new(SPARSE_COLUMNS),
            sparse_texts: Vocabulary::new(SPARSE_VALUES[4], |rank| format!("v{rank}")),
            prices: log_normal(55.0, 1.0),
        }
    }

    pub fn random(&self, stream: Stream, key: u64) -> Random {
        let base = Random::seed_from_u64(self.seed ^ (stream as u64) << 62).next_u64();
        Random::seed_from_u64(base ^ key)
    }

    pub fn user(&self, number: u32) -> User<'_> {
        let mut rng = self.random(Stream::User, number.into());
        let id = match self.shape {
            Shape::Shop => Cell::Integer(rng.random_range(1..=i64::MAX)),
            Shape::Wide => Cell::Uuid(Uuid(rng.random())),
        };
        let percentile = rng.random_range(0..100);
        let mut systems = SYSTEMS.iter().flat_map(|&(os, share)| (0..share).map(move |_| os));
        let os = systems.nth(percentile).expect("the shares add up to 100");
        User { id, city: self.cities.draw(&mut rng), os }
    }

    /// The item's price, in whole cents.
    pub fn price(&self, item: usize) -> f64 {
        let price = self.prices.sample(&mut self.random(Stream::Price, item as u64));
        (price * 100.0).ceil() / 100.0
    }

    pub fn sparse_value(&self, column: usize, rng: &mut Random) -> Cell<'_> {
        let rank = self.sparse_texts.ranks.draw(rng) % SPARSE_VALUES[column % SPARSE_VALUES.len()];
        match sparse_type(column) {
            Type::Integer => Cell::Integer(rank as i64),
            _ => Cell::Text(&self.sparse_texts.words[rank]),
        }
    }
}

pub(crate) fn log_normal(median: f64, sigma: f64) -> LogNormal<f64> {
    LogNormal::new(median.ln(), sigma).expect("sigma is finite")
}

/// Zipf's law over ranks that count from 0.
pub(crate) struct Ranks(Zipf<f64>);

impl Ranks {
    fn new(count: usize) -> Ranks {
        Ranks(Zipf::new(count as f64, 1.0).expect("there is at least one rank"))
    }

    pub fn draw(&self, rng: &mut Random) -> usize {
        self.0.sample(rng) as usize - 1
    }
}

/// Words that follow Zipf's law.
pub(crate) struct Vocabulary {
    words: Vec<String>,
    ranks: Ranks,
}

impl Vocabulary {
    fn new(count: usize, word: impl Fn(usize) -> String) -> Vocabulary {
        Vocabulary { words: (0..count).map(word).collect(), ranks: Ranks::new(count) }
    }

    pub fn draw(&self, rng: &mut Random) -> &str {
        &self.words[self.ranks.draw(rng)]
    }
}
