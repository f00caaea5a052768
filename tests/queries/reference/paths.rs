//! Paths and transitions.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::groups::largest;
use super::sessions::session_numbers;
use super::{User, Values, View};
use crate::model::{Event, Expr, Key, Operand, Paths};

const DEFAULT_DEPTH: usize = 3;

pub fn answer(view: &View, query: &Paths) -> Value {
    let node = query.node.clone().unwrap_or(Key::Value(Operand::Event));
    let walker = Walker { view, query, node };
    match query.start.as_ref().or(query.end.as_ref()) {
        Some(anchor) => walker.paths(anchor),
        None => walker.transitions(),
    }
}

struct Walker<'a> {
    view: &'a View<'a>,
    query: &'a Paths,
    node: Key,
}

impl Walker<'_> {
    /// A user's visible events, in the stretches that no path leaves.
    fn stretches<'a>(&self, user: &User<'a>) -> Vec<Vec<&'a Event>> {
        let mut stretches = BTreeMap::<usize, Vec<&Event>>::new();
        let sessions = session_numbers(&user.events, self.query.gap);
        for (&event, session) in user.events.iter().zip(sessions) {
            if self.view.is_visible(event) {
                let stretch = if self.query.within_session { session } else { 0 };
                stretches.entry(stretch).or_default().push(event);
            }
        }
        stretches.into_values().collect()
    }

    fn nodes(&self, events: &[&Event]) -> Values {
        let mut nodes: Values = events.iter().map(|it| self.view.value(&self.node, it)).collect();
        if self.query.collapse {
            nodes.dedup();
        }
        nodes
    }

    fn paths(&self, anchor: &Expr) -> Value {
        let longest = self.query.depth.unwrap_or(DEFAULT_DEPTH) + 1;
        let forward = self.query.start.is_some();
        let goal = self.query.end.as_ref().filter(|_| forward);
        // Each path's users, and those of them who have nothing beyond it.
        let mut users = BTreeMap::<Values, (usize, usize)>::new();
        for user in &self.view.users {
            let followed = self.stretches(user).into_iter().find_map(|events| {
                let at = events.iter().position(|event| anchor.matches(event))?;
                Some(if forward { events[at..].to_vec() } else { events[..=at].to_vec() })
            });
            let Some(events) = followed else { continue };
            let mut count = |path: &[Option<String>], has_ended: bool| {
                let (users, ended) = users.entry(path.to_vec()).or_default();
                (*users, *ended) = (*users + 1, *ended + usize::from(has_ended));
            };
            if let Some(goal) = goal {
                let Some(end) = (1..events.len()).find(|&at| goal.matches(events[at])) else {
                    continue;
                };
                count(&self.nodes(&events[..=end]), end + 1 == events.len());
                continue;
            }
            let nodes = self.nodes(&events);
            for length in 1..=longest.min(nodes.len()) {
                let path = if forward { &nodes[..length] } else { &nodes[nodes.len() - length..] };
                count(path, length == nodes.len());
            }
        }

        let (mut paths, mut left_off) = (Vec::new(), 0);
        for length in 1..=longest {
            let alike = users.iter().filter(|(path, _)| path.len() == length);
            let entries = alike.map(|(path, &(users, ended))| {
                (users, path.clone(), json!({"path": path, "users": users, "ended": ended}))
            });
            let (kept, dropped) = self.largest(entries.collect());
            paths.extend(kept);
            left_off += dropped;
        }
        let longer = users.iter().filter(|(path, _)| path.len() > longest);
        let beyond = goal.map(|_| longer.map(|(_, counts)| counts.0).sum::<usize>());
        json!({"paths": paths, "left_off": left_off, "users_beyond_depth": beyond})
    }

    fn transitions(&self) -> Value {
        let mut pairs = BTreeMap::<Values, Vec<&str>>::new();
        for user in &self.view.users {
            for events in self.stretches(user) {
                for pair in self.nodes(&events).windows(2) {
                    pairs.entry(pair.to_vec()).or_default().push(user.id);
                }
            }
        }
        let entries = pairs.into_iter().map(|(pair, users)| {
            let (events, users) = (users.len(), BTreeSet::from_iter(users).len());
            let entry = json!({"from": pair[0], "to": pair[1], "events": events, "users": users});
            (events, pair, entry)
        });
        let (transitions, left_off) = self.largest(entries.collect());
        json!({"transitions": transitions, "left_off": left_off})
    }

    fn largest(&self, entries: Vec<(usize, Values, Value)>) -> (Vec<Value>, usize) {
        largest(entries, self.query.top, std::slice::from_ref(&self.node))
    }
}
