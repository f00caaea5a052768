//! Counts and sums.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::View;
use super::expr::number;
use super::groups::grouped;
use crate::model::Count;

pub fn answer(view: &View, query: &Count) -> Value {
    let mut events = Vec::new();
    for user in &view.users {
        for &event in user.events.iter().filter(|event| view.is_visible(event)) {
            events.push((view.values(&query.grouping.by, event), (user.id, event)));
        }
    }
    grouped(&query.grouping, &events, |events| {
        let users: BTreeSet<_> = events.iter().map(|(user, _)| user).collect();
        let sums = query.sum.iter().map(|&column| {
            let numbers = events.iter().filter_map(|(_, event)| number(event.property(column)?));
            (column, numbers.sum::<f64>())
        });
        let sums: Value = sums.collect();
        (events.len(), json!({"events": events.len(), "users": users.len(), "sums": sums}))
    })
}
