//! Funnel results, counted from each entry's chains.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::count::sums;
use super::entries::{Entry, entries};
use super::groups::{grouped, ranked};
use super::{Values, View, ratio, seconds};
use crate::model::{Counted, Funnel, List};

pub fn answer(view: &View, funnel: &Funnel) -> Value {
    let all = view.users.iter().flat_map(|user| entries(view, funnel, user, None));
    let keyed = Vec::from_iter(all.map(|it| (view.values(&funnel.grouping.by, it.event), it)));
    if let Some(step @ 2..) = funnel.by_step {
        return by_later_step(
            view,
            funnel,
            step - 1,
            &Vec::from_iter(keyed.iter().map(|it| &it.1)),
        );
    }
    let mut answer = grouped(&funnel.grouping, &keyed, |entries| figures(funnel, entries, 0));
    if !funnel.grouping.by.is_empty() {
        let groups = keyed.iter().map(|(key, entry)| (entry.user, key));
        answer["users_in_several_groups"] = in_several(groups).into();
    }
    if let Some(list) = funnel.list {
        answer["rows"] = rows(view, funnel, list, &keyed);
    }
    answer
}

/// Each group is a whole funnel, in which `step` takes only the events with the group's values.
fn by_later_step(view: &View, funnel: &Funnel, step: usize, all: &[&Entry]) -> Value {
    let (mut keys, mut limited) = (BTreeSet::new(), Vec::new());
    for user in &view.users {
        let matching = user.events.iter().filter(|it| funnel.steps[step].expr.matches(it));
        let key = |event| view.values(&funnel.grouping.by, event);
        keys.extend(matching.clone().filter(|it| view.is_visible(it)).map(|it| key(it)));
        let with = |key: &Values| entries(view, funnel, user, Some((step, key)));
        let own = BTreeSet::from_iter(matching.map(|it| key(it)));
        let own = BTreeMap::from_iter(own.iter().map(|key| (key.clone(), with(key))));
        // No event has no values at all, so this stands for every group that the user lacks.
        limited.push((own, with(&Values::new())));
    }
    let groups = limited.iter().flat_map(|(own, _)| own).flat_map(|(key, entries)| {
        entries.iter().filter(|it| it.reaches(step)).map(move |entry| (entry.user, key))
    });
    keys.extend(groups.clone().map(|(_, key)| key.clone()));
    let group = |key: Values| {
        let entries = limited.iter().flat_map(|(own, others)| own.get(&key).unwrap_or(others));
        let figures = figures(funnel, &Vec::from_iter(entries), step);
        (key, figures)
    };
    let mut answer =
        ranked(&funnel.grouping, figures(funnel, all, 0).1, keys.into_iter().map(group));
    answer["users_in_several_groups"] = in_several(groups).into();
    answer
}

/// The figures of a group of `by_step` whose values no event has.
pub fn absent_group(view: &View, funnel: &Funnel) -> Value {
    let (step, key) = (funnel.by_step.unwrap() - 1, Values::new());
    let all = view.users.iter().flat_map(|user| entries(view, funnel, user, Some((step, &key))));
    figures(funnel, &Vec::from_iter(&Vec::from_iter(all)), step).1
}

fn in_several<'a>(groups: impl Iterator<Item = (&'a str, &'a Values)>) -> usize {
    let mut users = BTreeMap::<&str, BTreeSet<&Values>>::new();
    groups.for_each(|(user, key)| _ = users.entry(user).or_default().insert(key));
    users.values().filter(|keys| keys.len() > 1).count()
}

/// With them comes the count of the `ranking` step.
fn figures(funnel: &Funnel, entries: &[&Entry], ranking: usize) -> (usize, Value) {
    let reaching = |step: usize| entries.iter().copied().filter(move |entry| entry.reaches(step));
    let units = |step| reaching(step).map(|it| (it.user, it.unit)).collect::<BTreeSet<_>>();
    let counts: Vec<usize> = (0..funnel.steps.len()).map(|step| units(step).len()).collect();
    let required = funnel.required();
    let steps = counts.iter().enumerate().map(|(step, &count)| {
        let mut figures = match funnel.timing && step > 0 {
            true => timing(reaching(step), step),
            false => json!({}),
        };
        let previous = required.iter().rfind(|&&earlier| earlier < step).unwrap_or(&0);
        figures["label"] = funnel.steps[step].expr.to_string().into();
        figures["count"] = count.into();
        figures["of_previous"] = ratio(count as f64, counts[*previous]).into();
        figures["of_first"] = ratio(count as f64, counts[0]).into();
        figures
    });
    let open = entries.iter().filter(|entry| entry.is_open).map(|it| (it.user, it.unit));
    let still_open =
        BTreeSet::from_iter(open).difference(&units(required[required.len() - 1])).count();
    let mut figures = json!({"steps": steps.collect::<Value>(), "still_open": still_open});
    if !funnel.sum.is_empty() {
        let lasts =
            entries.iter().flat_map(|it| it.lasts.iter().map(|&(at, last)| ((it.user, at), last)));
        figures["sums"] = sums(&funnel.sum, BTreeMap::from_iter(lasts).into_values());
    }
    (counts[ranking], figures)
}

fn timing<'a>(entries: impl Iterator<Item = &'a Entry<'a>>, step: usize) -> Value {
    let mut chains = BTreeMap::<_, Vec<(i64, Reverse<i64>)>>::new();
    for entry in entries {
        chains
            .entry((entry.user, entry.unit))
            .or_default()
            .push((entry.end(step), Reverse(entry.event.time)));
    }
    let chosen = chains.values().map(|chains| chains.iter().min().unwrap());
    summary(chosen.map(|(end, Reverse(start))| seconds(end - start)).collect())
}

pub(super) fn summary(mut times: Vec<f64>) -> Value {
    times.sort_by(f64::total_cmp);
    let n = times.len();
    json!({
        "median_seconds": (n > 0).then(|| (times[(n - 1) / 2] + times[n / 2]) / 2.0),
        "mean_seconds": ratio(times.iter().sum(), n),
        "p90_seconds": (n > 0).then(|| times[(9 * n).div_ceil(10) - 1]),
    })
}

fn rows(view: &View, funnel: &Funnel, list: List, keyed: &[(Values, Entry)]) -> Value {
    let required = funnel.required();
    let deepest = |entry: &Entry| *required.iter().rfind(|&&step| entry.reaches(step)).unwrap();
    let row = |unit: &[(Values, Entry)]| {
        let last = unit.iter().map(|(_, entry)| deepest(entry)).max().unwrap();
        let is_listed = match list {
            List::Reached(number) => unit.iter().any(|(_, entry)| entry.reaches(number - 1)),
            List::Dropped(number) => last == number - 1,
        };
        // Of those that end first, the last to start.
        let best = unit.iter().rev().filter(|(_, entry)| entry.reaches(last));
        let (values, entry) = best.min_by_key(|(_, entry)| entry.end(last)).unwrap();
        let mut row = json!({"user": entry.user, "depth": last + 1});
        if funnel.count == Counted::Attempts {
            row["time"] = view.calendar.format(entry.event.time).into();
        }
        for (key, value) in funnel.grouping.by.iter().zip(values) {
            row[key.to_string()] = json!(value);
        }
        for step in (0..funnel.steps.len()).filter(|_| funnel.with.contains(&"times")) {
            let time = match required.binary_search(&step) {
                Ok(place) => entry.chains[last].as_ref().unwrap().get(place).copied(),
                Err(_) => entry.reaches(step).then(|| entry.end(step)),
            };
            row[format!("time_{}", step + 1)] = time.map(|it| view.calendar.format(it)).into();
        }
        is_listed.then_some(row)
    };
    let units = keyed.chunk_by(|(_, a), (_, b)| (a.user, a.unit) == (b.user, b.unit));
    units.filter_map(row).collect()
}
