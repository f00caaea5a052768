//! Builds an index from an iterator, a batch at a time.
//!
//! `cargo run --example build_index -- new.idx`

use std::env;
use std::error::Error;
use std::sync::Arc;

use stepdex::{Directory, EventBatch, Field, Timestamp, WriteOptions, Writer};

const BATCH_EVENTS: usize = 10_000;

struct Event {
    user: String,
    time: Timestamp,
    name: &'static str,
    os: &'static str,
}

/// Of every three users, one stops at `home`, one at `item`, and one pays. Any order would do.
fn events() -> impl Iterator<Item = Event> {
    const NEW_YEAR_2026: i64 = 1_767_225_600;
    (0..9_000).flat_map(|user| {
        (0..=user % 3).zip(["home", "item", "pay"]).map(move |(step, name)| Event {
            user: format!("user-{user}"),
            time: Timestamp::from_nanos((NEW_YEAR_2026 + user * 7 + step * 60) * 1_000_000_000),
            name,
            os: if user % 2 == 0 { "ios" } else { "android" },
        })
    })
}

fn batch(events: &[Event]) -> EventBatch {
    EventBatch::new(events.iter().map(|event| event.time).collect())
        .with(Field::User, events.iter().map(|event| &event.user).collect())
        .with(Field::Event, events.iter().map(|event| event.name).collect())
        .with(Field::Property("os".into()), events.iter().map(|event| event.os).collect())
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args().nth(1).ok_or("usage: build_index INDEX")?;
    let mut writer = Writer::create(Arc::new(Directory::new(path)), WriteOptions::default())?;

    let mut events = events().peekable();
    while events.peek().is_some() {
        writer.push(batch(&Vec::from_iter(events.by_ref().take(BATCH_EVENTS))))?;
    }
    let summary = writer.commit()?;
    println!("{} events of {} users", summary.events, summary.users_added);
    Ok(())
}
