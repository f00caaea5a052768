//! `by` and `top`, which every kind of query shares.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Values;
use super::expr::number;
use crate::model::{Grouping, Key};

/// The figures of all `items`, and with `by`, those of the items under each key.
///
/// `figures` also returns the first figure, by which groups are ranked.
pub fn grouped<T>(
    grouping: &Grouping,
    items: &[(Values, T)],
    figures: impl Fn(&[&T]) -> (usize, Value),
) -> Value {
    let (_, mut answer) = figures(&items.iter().map(|(_, item)| item).collect::<Vec<_>>());
    if grouping.by.is_empty() {
        return answer;
    }
    let mut members = BTreeMap::<&Values, Vec<&T>>::new();
    for (key, item) in items {
        members.entry(key).or_default().push(item);
    }
    let groups = members.into_iter().map(|(key, items)| {
        let (size, mut group) = figures(&items);
        group["key"] = json!(key);
        (size, key.clone(), group)
    });
    let (groups, left_off) = largest(groups.collect(), grouping.top, &grouping.by);
    answer["groups"] = groups.into();
    answer["left_off"] = left_off.into();
    answer
}

/// The `top` largest entries, ties by key, and how many are left off.
pub fn largest(
    mut entries: Vec<(usize, Values, Value)>,
    top: usize,
    keys: &[Key],
) -> (Vec<Value>, usize) {
    entries.sort_by(|a, b| {
        let parts = a.1.iter().zip(&b.1).zip(keys.iter().cycle());
        parts.fold(b.0.cmp(&a.0), |order, ((a, b), key)| order.then_with(|| key_order(key, a, b)))
    });
    let kept = if top == 0 { entries.len() } else { top.min(entries.len()) };
    let left_off = entries.split_off(kept).len();
    (entries.into_iter().map(|(_, _, entry)| entry).collect(), left_off)
}

/// Times in time order. Otherwise numbers by value, then other text, then the missing value.
fn key_order(key: &Key, a: &Option<String>, b: &Option<String>) -> Ordering {
    let (Some(a), Some(b)) = (a, b) else { return a.is_none().cmp(&b.is_none()) };
    match key {
        Key::Exit(key) => key_order(key, &Some(a.clone()), &Some(b.clone())),
        Key::Period(_) => {
            let as_time = |text: &str| text.parse::<jiff::Timestamp>().ok();
            (as_time(a), a).cmp(&(as_time(b), b))
        }
        Key::Value(_) => {
            let rank = |text| (number(text).unwrap_or(f64::INFINITY), text);
            rank(a).partial_cmp(&rank(b)).unwrap()
        }
    }
}
