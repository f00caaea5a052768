//! One visit, played an event at a time.

use rand::{RngExt, SeedableRng};
use rand_distr::Distribution;

use crate::Shape;
use crate::row::{self, Cell};
use crate::shop::{Random, Shop, User};
use crate::walk;

const AWAY_FROM_HOME: f64 = 0.05;
const REFERRED: f64 = 0.6;
const TIED: f64 = 0.02;
const MAX_SPARSE_CELLS: usize = 3;

pub(crate) struct Visit<'a> {
    shop: &'a Shop,
    rng: Random,
    user: User<'a>,
    referrer: Option<&'a str>,
    item: Option<usize>,
    event: usize,
    /// The time of the current event.
    pub millis: i64,
}

impl<'a> Visit<'a> {
    pub fn new(shop: &'a Shop, user: u32, millis: i64, seed: u64) -> Visit<'a> {
        let mut rng = Random::seed_from_u64(seed);
        let mut user = shop.user(user);
        if rng.random_bool(AWAY_FROM_HOME) {
            let home = user.city;
            while user.city == home {
                user.city = shop.cities.draw(&mut rng);
            }
        }
        let referrer = rng.random_bool(REFERRED).then(|| shop.hosts.draw(&mut rng));
        let event = shop.walk.first(&mut rng);
        Visit { shop, rng, user, referrer, item: None, event, millis }
    }

    /// Replaces `cells` with those of the current event.
    pub fn describe(&mut self, cells: &mut Vec<(usize, Cell<'a>)>) {
        let shop = self.shop;
        let tick = if shop.shape == Shape::Wide { 1000 } else { 1 };
        cells.clear();
        cells.extend([
            (row::USER, self.user.id),
            (row::TIME, Cell::Millis(self.millis - self.millis.rem_euclid(tick))),
            (row::EVENT, Cell::Text(&shop.walk.names[self.event])),
            (row::CITY, Cell::Text(self.user.city)),
            (row::OS, Cell::Text(self.user.os)),
        ]);
        match self.event {
            walk::SEARCH => {
                cells.push((row::KEYWORD, Cell::Text(shop.keywords.draw(&mut self.rng))));
            }
            walk::ITEM | walk::CART | walk::ORDER | walk::PAY => {
                // A visitor buys the item last looked at.
                let held = self.item.filter(|_| self.event != walk::ITEM);
                let item = held.unwrap_or_else(|| shop.items.draw(&mut self.rng));
                self.item = Some(item);
                cells.push((row::ITEM, Cell::Integer(item as i64)));
                cells.push((row::PRICE, Cell::Float(shop.price(item))));
            }
            _ => {}
        }
        cells.extend(self.referrer.take().map(|host| (row::REFERRER, Cell::Text(host))));
        if shop.shape == Shape::Wide {
            self.add_sparse(cells);
        }
    }

    /// Each event name has its own favourites among the sparse columns.
    fn add_sparse(&mut self, cells: &mut Vec<(usize, Cell<'a>)>) {
        for _ in 0..self.rng.random_range(0..=MAX_SPARSE_CELLS) {
            let rank = self.shop.sparse_columns.draw(&mut self.rng);
            let number = (self.event * 7 + rank) % row::SPARSE_COLUMNS;
            let value = self.shop.sparse_value(number, &mut self.rng);
            cells.push((row::FIRST_SPARSE + number, value));
        }
        cells.sort_by_key(|&(column, _)| column);
        cells.dedup_by_key(|&mut (column, _)| column);
    }

    /// Moves to the next event, and says whether there is one.
    pub fn advance(&mut self) -> bool {
        let Some(event) = self.shop.walk.next(self.event, &mut self.rng) else { return false };
        self.event = event;
        if !self.rng.random_bool(TIED) {
            self.millis += self.shop.gap_millis.sample(&mut self.rng).ceil() as i64;
        }
        true
    }
}
