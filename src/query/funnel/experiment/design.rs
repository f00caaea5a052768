//! Signs that an experiment's groups are not the random, independent samples that its tests assume.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{MIN_EXPECTED, arm, label, listed, quoted, sizes};
use crate::expr::Operand;
use crate::query::document::shares;
use crate::query::statistics::goodness_of_fit;
use crate::text::thousands;
use crate::{Answer, Counted, Error, Funnel, Group, KeySpec, Result, TimeRange, sort};

/// Sizes this unlikely mean that assignment or logging is broken.
const SIZES_P: f64 = 0.001;

/// Each arm, with the weight of its share.
type Split<'a> = Vec<(&'a str, f64)>;

/// `groups` are all those of the `answer`, and `totals` their [`sizes`]. Some are the control's.
pub(super) fn warnings(
    query: &Funnel,
    control: &str,
    (groups, totals, answer): (&[Group], &BTreeMap<&str, f64>, &Answer),
) -> Result<Vec<String>> {
    let in_several = answer.users_in_several_groups.unwrap_or(0);
    let repeats = (query.count != Counted::Users).then(|| {
        format!(
            "one user's {} are not independent, so the intervals and p-values are too small; \
             count users",
            query.count
        )
    });
    let is_alone = groups.iter().all(|group| arm(group) == Some(control));
    let alone = is_alone.then(|| {
        format!("everyone who enters is in the control, {control:?}, so there is nothing to test")
    });
    let chosen = query.at.filter(|&at| at > 1 && query.segment.is_some()).map(|at| {
        format!(
            "`segment` at step {at} chooses users by what they did after they were assigned, which \
             can hide an effect or make one; test it at step 1"
        )
    });
    let shared = (in_several > 0).then(|| overlap(query, in_several, &answer.range));
    let split = split(query, control, totals)?;
    // Over a second key, the sum would count such users twice.
    let can_add = query.by.len() == 1 || in_several == 0;
    let unequal = can_add.then(|| mismatch(query, &split, (totals, ""), SIZES_P)).flatten();
    let unequal = unequal.or_else(|| mismatch_within(query, &split, groups));
    Ok([repeats, shared, unequal, alone, chosen].into_iter().flatten().collect())
}

fn overlap(query: &Funnel, users: u64, range: &TimeRange) -> String {
    let arm = &query.by[0];
    let has_touch = arm.value().nodes().iter().any(|it| matches!(it, Operand::Touch(_)));
    let remedy = match &query.by[1..] {
        [] if has_touch => {
            "if their arm is set only after they first enter, make that event step 1".to_owned()
        }
        [] => format!("to give each user one arm, group by {}", first_arm(query, range)),
        _ => format!("group by {arm} alone to see whether they are in several arms"),
    };
    let are = if users == 1 { "user is" } else { "users are" };
    let users = thousands(users);
    format!("{users} {are} in several groups, so the groups are not independent; {remedy}")
}

/// A key for the arm of a user's first entry. A plain touch would read earlier experiments too.
fn first_arm(query: &Funnel, range: &TimeRange) -> String {
    // The previous range needs its arms too.
    let from = range.from.filter(|_| query.compare.is_none());
    let since = from.map(|from| format!("time() >= '{}'", range.zone.format(from)));
    let given = [&query.steps[0].expr].into_iter().chain(&query.scope.filter);
    let enclosed = |text: &str| if text.contains(' ') { format!("({text})") } else { text.into() };
    let conditions = Vec::from_iter(given.map(|it| enclosed(it.as_str())).chain(since));
    // A key may be a column's bare name, which may need quotes here.
    let arm = match query.by[0].value() {
        column @ Operand::Column(_) => column.to_string(),
        _ => query.by[0].to_string(),
    };
    format!("first_touch(case when {} then {arm} end)", conditions.join(" and "))
}

fn split<'a>(
    query: &'a Funnel,
    control: &str,
    sizes: &BTreeMap<&'a str, f64>,
) -> Result<Split<'a>> {
    let mut arms = Vec::from_iter(sizes.keys().copied());
    sort::by_key(&mut arms, |&arm| arm != control);
    let weights: Split<'_> = match &shares(&query.split)?[..] {
        [] => arms.iter().map(|&arm| (arm, 1.0)).collect(),
        named @ [(Some(_), _), ..] => named.iter().filter_map(|it| Some((it.0?, it.1))).collect(),
        unnamed if unnamed.len() == arms.len() => {
            arms.iter().zip(unnamed).map(|(&arm, share)| (arm, share.1)).collect()
        }
        _ => Vec::new(),
    };
    let by_name = HashMap::from_iter(weights.iter().copied());
    if by_name.len() < weights.len() || arms.iter().any(|arm| !by_name.contains_key(arm)) {
        let fault = format!("give one share for each of {}", quoted(arms));
        return Err(Error::in_field("split", fault));
    }
    Ok(weights)
}

/// Warns of a sample ratio mismatch in the `sizes` of some `place`.
fn mismatch(
    query: &Funnel,
    split: &Split<'_>,
    (sizes, place): (&BTreeMap<&str, f64>, &str),
    max_p: f64,
) -> Option<String> {
    let size = |arm: &str| sizes.get(arm).copied().unwrap_or(0.0);
    let p_value = goodness_of_fit(&Vec::from_iter(split.iter().map(|it| (size(it.0), it.1))));
    (p_value < max_p).then(|| {
        let found = split.iter().map(|it| format!("{:?} {}", it.0, thousands(size(it.0) as u64)));
        format!(
            "the sizes of the groups{place} ({}) depart from {} split (p < {SIZES_P}); check how \
             users were assigned and logged{}",
            listed(found.collect()),
            if query.split.is_empty() { "an equal" } else { "the given" },
            if query.split.is_empty() && place.is_empty() { ", or set `split`" } else { "" },
        )
    })
}

/// The same for each value of the other keys, unless one is a period: a rollout changes the split.
fn mismatch_within(query: &Funnel, split: &Split<'_>, groups: &[Group]) -> Option<String> {
    let others = &query.by[1..];
    if others.is_empty() || others.iter().any(KeySpec::is_series) {
        return None;
    }
    let mut sorted = Vec::from_iter(groups);
    sort::by(&mut sorted, |a, b| a.key[1..].cmp(&b.key[1..]));
    let weights = || split.iter().map(|it| it.1);
    let least_share = weights().fold(f64::INFINITY, f64::min) / weights().sum::<f64>();
    let strata = sorted.chunk_by(|a, b| a.key[1..] == b.key[1..]);
    let strata = strata.map(|groups| (&groups[0].key[1..], sizes(groups.iter().copied())));
    let large = strata.filter(|it| it.1.values().sum::<f64>() * least_share >= MIN_EXPECTED);
    let large = Vec::from_iter(large);
    // By Bonferroni's rule, since each is another chance of a false alarm.
    let max_p = SIZES_P / large.len() as f64;
    large.iter().find_map(|(key, sizes)| {
        mismatch(query, split, (sizes, &format!(" for {}", label(key))), max_p)
    })
}
