//! `control`: each group's conversion, set against that of the control.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::query::document::shares;
use crate::query::statistics::{Proportion, goodness_of_fit, holm, two_sided_p};
use crate::text::{nearest, thousands};
use crate::{Answer, Counted, Difference, Error, Figures, Funnel, Group, GroupTest, Result, sort};

/// With a smaller expected count, the z-test's approximation is poor.
const MIN_EXPECTED: f64 = 5.0;

/// Sizes this unlikely mean that assignment or logging is broken.
const SIZES_P: f64 = 0.001;

/// How many groups a message names.
const MAX_NAMED: usize = 6;

/// Adds `test` to the groups of an answer that has them all, and then keeps the `top`.
pub(super) fn analyse(query: &Funnel, control: &str, answer: &mut Answer) -> Result<()> {
    let mut groups = answer.groups.take().unwrap_or_default();
    let mut sizes = BTreeMap::<&str, f64>::new();
    for group in &groups {
        // Those without a value were assigned to no arm.
        arm(group).inspect(|arm| *sizes.entry(arm).or_default() += conversion(group).trials);
    }
    if !groups.is_empty() {
        require_arm(query, control, &sizes)?;
        answer.warnings.extend(overlap(query, answer.users_in_several_groups));
        answer.warnings.extend(mismatch(query, control, sizes)?);
        answer.warnings.extend(test(&mut groups, control));
    }
    answer.left_off += keep_largest(&mut groups, query.top, control);
    answer.groups = Some(groups);
    Ok(())
}

fn arm(group: &Group) -> Option<&str> {
    group.key[0].as_deref()
}

fn conversion(group: &Group) -> Proportion {
    let Figures::Funnel { steps, .. } = &group.figures else { unreachable!("it is a funnel") };
    let last = steps.iter().rfind(|step| !step.optional).unwrap_or(&steps[0]);
    Proportion::of(last.count, steps[0].count)
}

/// Gives each group its test, and warns if some are too small for it.
fn test(groups: &mut [Group], control: &str) -> Option<String> {
    let controls = groups.iter().filter(|group| arm(group) == Some(control));
    let controls: HashMap<_, _> =
        controls.map(|it| (it.key[1..].to_vec(), conversion(it))).collect();
    let mut small = Vec::new();
    for group in groups.iter_mut() {
        let own = conversion(group);
        let base = controls.get(&group.key[1..]).filter(|_| arm(group) != Some(control));
        if base.is_some_and(|&base| least_expected(own, base) < MIN_EXPECTED) {
            let values = group.key.iter().map(|value| value.as_deref().unwrap_or("(none)"));
            small.push(format!("{:?}", Vec::from_iter(values).join(", ")));
        }
        let against_control = base.map(|&base| Difference {
            difference: own.rate() - base.rate(),
            difference_interval: own.difference_interval(base),
            lift: (base.successes > 0.0).then(|| own.rate() / base.rate() - 1.0),
            p_value: two_sided_p(own.pooled_z(base)),
        });
        group.test =
            Some(GroupTest { rate: own.rate(), interval: own.interval(), against_control });
    }
    let differences = groups.iter_mut().filter_map(|it| it.test.as_mut()?.against_control.as_mut());
    holm(differences.map(|it| &mut it.p_value).collect());
    (!small.is_empty()).then(|| {
        format!(
            "an expected count is under {MIN_EXPECTED} in the test of {}, so the p-value is not \
             reliable; wait for more users",
            listed(small)
        )
    })
}

fn least_expected(a: Proportion, b: Proportion) -> f64 {
    let both = a.pooled(b);
    a.trials.min(b.trials) * both.successes.min(both.failures()) / both.trials
}

/// The tests take every entrant for an independent trial.
fn overlap(query: &Funnel, in_several: Option<u64>) -> Vec<String> {
    let repeats = (query.count != Counted::Users).then(|| {
        format!(
            "one user's {} are not independent, so the intervals and p-values are too small; \
             count users",
            query.count
        )
    });
    let shared = in_several.filter(|&users| users > 0).map(|users| {
        format!(
            "{} {} in several groups, so the groups are not independent; group by \
             first_touch({}) to give each user one arm",
            thousands(users),
            if users == 1 { "user is" } else { "users are" },
            query.by[0]
        )
    });
    repeats.into_iter().chain(shared).collect()
}

/// Warns of a sample ratio mismatch.
fn mismatch(query: &Funnel, control: &str, sizes: BTreeMap<&str, f64>) -> Result<Option<String>> {
    let mut arms = Vec::from_iter(sizes.keys().copied());
    sort::by_key(&mut arms, |&arm| arm != control);
    let weights: Vec<(&str, f64)> = match &shares(&query.split)?[..] {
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

    let size = |arm: &str| sizes.get(arm).copied().unwrap_or(0.0);
    let p_value = goodness_of_fit(&Vec::from_iter(weights.iter().map(|it| (size(it.0), it.1))));
    Ok((p_value < SIZES_P).then(|| {
        let found = weights.iter().map(|it| format!("{:?} {}", it.0, thousands(size(it.0) as u64)));
        format!(
            "the sizes of the groups ({}) depart from {} split (p < {SIZES_P}); check how users \
             were assigned and logged{}",
            listed(found.collect()),
            if query.split.is_empty() { "an equal" } else { "the given" },
            if query.split.is_empty() { ", or set `split`" } else { "" },
        )
    }))
}

fn require_arm(query: &Funnel, name: &str, arms: &BTreeMap<&str, f64>) -> Result<()> {
    if arms.contains_key(name) {
        return Ok(());
    }
    let remedy = match nearest(name, arms.keys().copied()) {
        _ if matches!(name, "" | "null" | "(none)" | "false") && !arms.is_empty() => format!(
            "the groups are {}; to make one of the users who have no value, group by coalesce({}, 'none')",
            quoted(arms.keys().copied()),
            query.by[0]
        ),
        Some(nearest) => format!("did you mean {nearest:?}?"),
        None if arms.is_empty() => "no event of step 1 has a value for it".to_owned(),
        None => format!("the groups are {}", quoted(arms.keys().copied())),
    };
    Err(Error::in_field(
        "control",
        format!("nobody enters with {} {name:?}; {remedy}", query.by[0]),
    ))
}

fn quoted<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    listed(names.into_iter().map(|name| format!("{name:?}")).collect())
}

fn listed(mut items: Vec<String>) -> String {
    if items.len() > MAX_NAMED {
        items[MAX_NAMED - 1] = format!("{} more", items.len() - MAX_NAMED + 1);
        items.truncate(MAX_NAMED);
    }
    items.join(", ")
}

/// Keeps the `top` groups in their order, the control before any other, and counts the rest.
fn keep_largest(groups: &mut Vec<Group>, top: usize, control: &str) -> u64 {
    if top == 0 || groups.len() <= top {
        return 0;
    }
    let mut ranked = Vec::from_iter(std::mem::take(groups).into_iter().enumerate());
    sort::by_key(&mut ranked, |(_, it)| {
        (arm(it) != Some(control), Reverse(conversion(it).trials as u64))
    });
    let left_off = ranked.split_off(top).len();
    sort::by_key(&mut ranked, |&(position, _)| position);
    groups.extend(ranked.into_iter().map(|(_, group)| group));
    left_off as u64
}
