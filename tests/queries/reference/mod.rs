//! Answers worked out from the definitions, as slowly as it takes to be plainly right.
//!
//! An answer is the part of the JSON result that the definitions fix.

mod calendar;
mod chains;
mod count;
mod definitions;
mod entries;
mod explain;
mod export;
mod expr;
mod funnel;
mod groups;
pub mod identity;
mod measures;
mod paths;
mod pattern;
mod ranges;
mod retention;
mod sessions;
pub mod tags;
mod value;

use std::collections::BTreeMap;

use serde_json::Value;

use crate::model::{Event, Expr, Key, Kind, Query, Scope};
use calendar::Calendar;

/// A log, sorted out by user.
pub struct Reference<'a> {
    users: Vec<User<'a>>,
    /// The zone of the build.
    pub zone: &'static str,
    /// The log lacks most events before this time.
    expired_before: Option<i64>,
}

struct User<'a> {
    id: &'a str,
    /// In logged order.
    events: Vec<&'a Event>,
}

impl<'a> Reference<'a> {
    pub fn new(log: &'a [Event], zone: &'static str) -> Reference<'a> {
        let mut by_user = BTreeMap::<&str, Vec<&Event>>::new();
        for event in log {
            by_user.entry(&event.user).or_default().push(event);
        }
        let users = by_user.into_iter().map(|(id, mut events)| {
            // The sort is stable, so input order settles what is left.
            events.sort_by_key(|event| (event.time, event.sequence.is_none(), event.sequence));
            User { id, events }
        });
        Reference { users: users.collect(), zone, expired_before: None }
    }

    pub fn with_expiry(self, expired_before: Option<i64>) -> Reference<'a> {
        Reference { expired_before, ..self }
    }

    pub fn events(&self) -> impl Iterator<Item = &'a Event> {
        self.users.iter().flat_map(|user| user.events.iter().copied())
    }

    /// The users who have an event that matches `key`, by id, each with those events' times.
    pub fn key_users(&self, key: &Expr) -> Vec<(String, Vec<i64>)> {
        let users = self.users.iter().map(|user| {
            let events = user.events.iter().filter(|event| key.matches(event));
            (user.id.to_owned(), Vec::from_iter(events.map(|event| event.time)))
        });
        users.filter(|(_, times)| !times.is_empty()).collect()
    }

    fn view<'v>(&'v self, scope: &'v Scope) -> View<'v> {
        View {
            users: self.users.iter().collect(),
            scope,
            calendar: Calendar::new(scope.tz.unwrap_or(self.zone))
                .with_week_start(scope.week_start),
            newest: self.events().map(|event| event.time).max(),
        }
    }

    pub fn answer(&self, query: &Query) -> Value {
        let mut answer = self.view(&query.scope).answer(&query.kind);
        self.mark_partial(query, &mut answer);
        answer
    }
}

/// The log as one query sees it.
struct View<'a> {
    /// The users who count.
    users: Vec<&'a User<'a>>,
    scope: &'a Scope,
    calendar: Calendar,
    /// The time of the log's last event, whoever had it.
    newest: Option<i64>,
}

/// The values of some keys for one event.
type Values = Vec<Option<String>>;

impl View<'_> {
    fn answer(&self, kind: &Kind) -> Value {
        match kind {
            Kind::Funnel(query) => funnel::answer(self, query),
            Kind::Sessions(query) => sessions::answer(self, query),
            Kind::Retention(query) => retention::answer(self, query),
            Kind::Paths(query) => paths::answer(self, query),
            Kind::Count(query) => count::answer(self, query),
        }
    }

    fn is_early(&self, event: &Event) -> bool {
        self.scope.from.is_some_and(|from| event.time < from.0)
    }

    fn in_range(&self, event: &Event) -> bool {
        !self.is_early(event) && self.scope.before.is_none_or(|before| event.time < before.0)
    }

    fn passes_where(&self, event: &Event) -> bool {
        self.scope.filter.as_ref().is_none_or(|filter| filter.matches(event))
    }

    fn is_visible(&self, event: &Event) -> bool {
        self.in_range(event) && self.passes_where(event)
    }

    fn value(&self, key: &Key, event: &Event) -> Option<String> {
        match key {
            Key::Value(operand) => operand.read(event).map(str::to_owned),
            Key::Period(period) => Some(self.calendar.label(*period, event.time)),
            Key::Exit(key) => self.value(key, event),
        }
    }

    fn values(&self, keys: &[Key], event: &Event) -> Values {
        keys.iter().map(|key| self.value(key, event)).collect()
    }
}

/// `null` if there is nothing to divide by.
fn ratio(part: f64, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part / whole as f64)
}

fn seconds(nanos: i64) -> f64 {
    nanos as f64 / 1e9
}
