//! Funnel results, counted from each entry's chains.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::chains::Search;
use super::groups::grouped;
use super::{Values, View, ratio, seconds};
use crate::model::{Counted, Funnel, List, Order};

/// An event that starts a chain.
struct Entry<'a> {
    user: &'a str,
    /// Tells apart the things of one user that the funnel counts.
    unit: usize,
    start: i64,
    depth: usize,
    /// For each depth, when the earliest chain ends. Unordered chains have no ends.
    ends: Vec<i64>,
}

pub fn answer(view: &View, funnel: &Funnel) -> Value {
    let entries = entries(view, funnel);
    let mut answer = grouped(&funnel.grouping, &entries, |entries| figures(funnel, entries));

    let mut users = BTreeMap::<&str, (usize, BTreeSet<&Values>)>::new();
    for (key, entry) in &entries {
        let (depth, keys) = users.entry(entry.user).or_default();
        *depth = entry.depth.max(*depth);
        keys.insert(key);
    }
    if !funnel.grouping.by.is_empty() {
        let in_several = users.values().filter(|(_, keys)| keys.len() > 1);
        answer["users_in_several_groups"] = in_several.count().into();
    }
    if let Some(list) = funnel.list {
        let listed = users.iter().filter(|&(_, &(depth, _))| match list {
            List::Reached(step) => depth >= step,
            List::Dropped(step) => depth == step,
        });
        answer["rows"] =
            listed.map(|(user, (depth, _))| json!({"user": user, "depth": depth})).collect();
    }
    answer
}

fn entries<'a>(view: &View<'a>, funnel: &Funnel) -> Vec<(Values, Entry<'a>)> {
    let mut entries = Vec::new();
    for user in &view.users {
        let search = Search::new(view, funnel, user);
        for (position, candidate) in search.events.iter().enumerate() {
            let (depth, ends) = match funnel.order {
                Order::Unordered => (search.unordered_depth(position), Vec::new()),
                _ => {
                    let ends = search.earliest_ends(position);
                    (ends.len(), ends)
                }
            };
            let unit = match funnel.count {
                Counted::Users => 0,
                Counted::Sessions => candidate.session,
                Counted::Attempts => position,
            };
            if depth > 0 {
                let entry = Entry { user: user.id, unit, start: candidate.event.time, depth, ends };
                entries.push((view.values(&funnel.grouping.by, candidate.event), entry));
            }
        }
    }
    entries
}

fn figures(funnel: &Funnel, entries: &[&Entry]) -> (usize, Value) {
    let reaching = |step: usize| entries.iter().copied().filter(move |entry| entry.depth > step);
    let count = |step| reaching(step).map(|it| (it.user, it.unit)).collect::<BTreeSet<_>>().len();
    let counts: Vec<usize> = (0..funnel.steps.len()).map(count).collect();
    let steps = counts.iter().enumerate().map(|(step, &count)| {
        let mut figures = match funnel.timing && step > 0 {
            true => timing(reaching(step), step),
            false => json!({}),
        };
        figures["label"] = funnel.steps[step].expr.to_string().into();
        figures["count"] = count.into();
        figures["of_previous"] = ratio(count as f64, counts[step.saturating_sub(1)]).into();
        figures["of_first"] = ratio(count as f64, counts[0]).into();
        figures
    });
    (counts[0], json!({"steps": steps.collect::<Value>()}))
}

fn timing<'a>(entries: impl Iterator<Item = &'a Entry<'a>>, step: usize) -> Value {
    let mut chains = BTreeMap::<&str, Vec<(i64, Reverse<i64>)>>::new();
    for entry in entries {
        chains.entry(entry.user).or_default().push((entry.ends[step], Reverse(entry.start)));
    }
    let chosen = chains.values().map(|chains| chains.iter().min().unwrap());
    let mut times: Vec<f64> = chosen.map(|(end, Reverse(start))| seconds(end - start)).collect();
    times.sort_by(f64::total_cmp);
    let n = times.len();
    json!({
        "median_seconds": (n > 0).then(|| (times[(n - 1) / 2] + times[n / 2]) / 2.0),
        "mean_seconds": ratio(times.iter().sum(), n),
        "p90_seconds": (n > 0).then(|| times[(9 * n).div_ceil(10) - 1]),
    })
}
