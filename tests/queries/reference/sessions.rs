//! Sessions.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::count::sums;
use super::funnel::summary;
use super::groups::grouped;
use super::{View, ratio, seconds};
use crate::model::{COLUMNS, Event, Key, MINUTE, Period, Sessions, Span};

pub const DEFAULT_GAP: Span = Span(30 * MINUTE);

fn is_a_pause(before: &Event, after: &Event, gap: Option<Span>) -> bool {
    after.time - before.time >= gap.unwrap_or(DEFAULT_GAP).0
}

/// The session of each of a user's events, for queries that cut by the gap alone.
pub fn session_numbers(events: &[&Event], gap: Option<Span>) -> Vec<usize> {
    let sessions = events.chunk_by(|before, after| !is_a_pause(before, after, gap)).enumerate();
    sessions.flat_map(|(number, session)| vec![number; session.len()]).collect()
}

struct Session<'a> {
    user: &'a str,
    events: Vec<&'a Event>,
}

impl Session<'_> {
    fn first(&self) -> &Event {
        self.events[0]
    }

    fn last(&self) -> &Event {
        self.events[self.events.len() - 1]
    }

    fn event_for(&self, key: &Key) -> &Event {
        if let Key::Exit(_) = key { self.last() } else { self.first() }
    }

    fn ends_before(&self, event: &Event, view: &View, query: &Sessions) -> bool {
        let differs = |key: &Key, earlier| view.value(key, earlier) != view.value(key, event);
        let contradicts = |key: &Key| {
            let has_value = |event: &Event| view.value(key, event).is_some();
            has_value(event) && self.events.iter().any(|it| has_value(it) && differs(key, it))
        };
        let is_new = match &query.session_key {
            Some(key) => differs(key, self.last()),
            None => is_a_pause(self.last(), event, query.gap),
        };
        is_new
            || (query.split_at_midnight && differs(&Key::Period(Period::Day), self.last()))
            || query.split_on.iter().any(contradicts)
    }
}

pub fn answer(view: &View, query: &Sessions) -> Value {
    let mut sessions: Vec<Session> = Vec::new();
    let mut without_id = 0;
    for user in &view.users {
        let own = sessions.len();
        for &event in user.events.iter().filter(|event| view.passes_where(event)) {
            let continued = match &query.session_id {
                Some(key) if view.value(key, event).is_none() => {
                    without_id += usize::from(view.in_range(event));
                    continue;
                }
                Some(key) => {
                    let id = view.value(key, event);
                    sessions[own..].iter_mut().find(|it| view.value(key, it.first()) == id)
                }
                None => sessions[own..].last_mut().filter(|it| !it.ends_before(event, view, query)),
            };
            match continued {
                Some(session) => session.events.push(event),
                None => sessions.push(Session { user: user.id, events: vec![event] }),
            }
        }
    }
    sessions.retain(|session| {
        let first = session.first();
        view.in_range(first) && query.entry.as_ref().is_none_or(|entry| entry.matches(first))
    });

    let keyed = sessions.iter().map(|session| {
        let values = query.grouping.by.iter().map(|key| view.value(key, session.event_for(key)));
        (values.collect(), session)
    });
    let mut answer = grouped(&query.grouping, &keyed.collect::<Vec<_>>(), |it| figures(query, it));
    answer["events_without_session"] = query.session_id.as_ref().map(|_| without_id).into();
    if query.list {
        answer["rows"] = sessions.iter().map(|session| row(view, query, session)).collect();
    }
    answer
}

fn figures(query: &Sessions, sessions: &[&&Session]) -> (usize, Value) {
    let count = sessions.len();
    let sizes = sessions.iter().map(|session| session.events.len());
    let lengths =
        sessions.iter().map(|session| seconds(session.last().time - session.first().time));
    let events = sessions.iter().flat_map(|session| &session.events);
    let timing = if query.timing { summary(lengths.clone().collect()) } else { Value::Null };
    let figures = json!({
        "sessions": count,
        "users": sessions.iter().map(|session| session.user).collect::<BTreeSet<_>>().len(),
        "events": sizes.clone().sum::<usize>(),
        "min_events": sizes.clone().min(),
        "mean_events": ratio(sizes.clone().sum::<usize>() as f64, count),
        "max_events": sizes.clone().max(),
        "mean_seconds": ratio(lengths.sum(), count),
        "bounce_rate": ratio(sizes.filter(|&size| size == 1).count() as f64, count),
        "median_seconds": timing["median_seconds"],
        "p90_seconds": timing["p90_seconds"],
        "sums": (!query.sum.is_empty()).then(|| sums(&query.sum, events.copied())),
    });
    (count, figures)
}

fn row(view: &View, query: &Sessions, session: &Session) -> Value {
    let mut row = json!({
        "user": session.user,
        "start": view.calendar.format(session.first().time),
        "end": view.calendar.format(session.last().time),
        "events": session.events.len(),
    });
    for column in COLUMNS {
        row[column] = session.first().property(column).into();
    }
    for key in &query.grouping.by {
        row[key.to_string()] = json!(view.value(key, session.event_for(key)));
    }
    row
}
