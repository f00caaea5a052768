//! Groups that have a period among their keys, and so form series in time.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use stepdex::{Answer, Group, KeySpec};

use super::summary::size;

pub const PARTIAL: &str = "* The range or the data covers only part of this period.";

pub fn is_series(key: &str) -> bool {
    key.parse().is_ok_and(|key: KeySpec| key.is_series())
}

/// The answer with a `*` after the period of each partial group.
pub(super) fn marked(answer: &Answer) -> Cow<'_, Answer> {
    let is_partial = |group: &Group| group.partial == Some(true);
    let has_partial = answer.groups.iter().flatten().any(is_partial);
    let Some(&position) = answer.period_keys.first().filter(|_| has_partial) else {
        return Cow::Borrowed(answer);
    };
    let mut marked = answer.clone();
    for group in marked.groups.iter_mut().flatten().filter(|group| is_partial(group)) {
        group.key[position].get_or_insert_default().push('*');
    }
    Cow::Owned(marked)
}

/// If the groups form series, keeps the `most` largest whole, and returns how many others there were.
pub fn keep_series(answer: &mut Answer, most: usize) -> usize {
    let are_periods = Vec::from_iter(answer.by.iter().map(|key| is_series(key)));
    let Some(groups) = answer.groups.as_mut().filter(|_| are_periods.contains(&true)) else {
        return 0;
    };
    let series = |group: &Group| {
        let others = group.key.iter().zip(&are_periods).filter(|(_, is_period)| !**is_period);
        Vec::from_iter(others.map(|(value, _)| value.clone()))
    };
    let mut sizes = BTreeMap::<_, u64>::new();
    groups.iter().for_each(|it| *sizes.entry(series(it)).or_default() += size(&it.figures));
    let mut ranked = Vec::from_iter(sizes);
    ranked.sort_by_key(|&(_, size)| Reverse(size));
    let kept = BTreeSet::from_iter(ranked.iter().take(most).map(|(name, _)| name));

    let are_kept = Vec::from_iter(groups.iter().map(|group| kept.contains(&series(group))));
    let previous = answer.previous.as_mut().and_then(|previous| previous.groups.as_mut());
    for groups in [groups].into_iter().chain(previous) {
        let mut are_kept = are_kept.iter();
        groups.retain(|_| are_kept.next() == Some(&true));
    }
    ranked.len() - kept.len()
}
