//! A short way to write down a log.

use crate::model::{COLUMNS, Event, SECOND};

/// Reads a log such as `0 home, 5 item price=3, 5 pay; 9 home`.
///
/// An event is its second, its name and its properties. Commas separate a user's events, in input
/// order, and a semicolon starts the next user. The users are `u1`, `u2` and so on.
pub fn log(text: &str) -> Vec<Event> {
    let users = (1..).zip(text.split(';'));
    users.flat_map(|(user, events)| events.split(',').map(move |it| event(user, it))).collect()
}

fn event(user: u32, text: &str) -> Event {
    let mut words = text.split_whitespace();
    let second: i64 = words.next().unwrap().parse().unwrap();
    let name = words.next().map(str::to_owned);
    let properties = words.map(|word| {
        let (column, value) = word.split_once('=').unwrap();
        (COLUMNS.into_iter().find(|&known| known == column).unwrap(), value.to_owned())
    });
    let (user, time) = (format!("u{user}"), second * SECOND);
    Event { user, time, name, sequence: None, properties: properties.collect() }
}
