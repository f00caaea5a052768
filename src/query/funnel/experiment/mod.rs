//! `control`: each group's conversion, set against that of the control.

mod design;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::query::statistics::{Proportion, holm, two_sided_p};
use crate::text::nearest;
use crate::{Answer, Difference, Error, Figures, Funnel, Group, GroupTest, Result, sort};

/// With a smaller expected count, the z-test's approximation is poor.
const MIN_EXPECTED: f64 = 5.0;

/// How many groups a message names.
const MAX_NAMED: usize = 6;

/// Adds `test` to the groups of an answer that has them all, and then keeps the `top`.
pub(super) fn analyse(query: &Funnel, control: &str, answer: &mut Answer) -> Result<()> {
    let mut groups = answer.groups.take().unwrap_or_default();
    if !groups.is_empty() {
        let sizes = sizes(&groups);
        require_arm(query, control, &sizes)?;
        answer.warnings.extend(design::warnings(query, control, (&groups, &sizes, answer))?);
        answer.warnings.extend(test(&mut groups, control));
    }
    answer.left_off += keep_largest(&mut groups, query.top, control);
    answer.groups = Some(groups);
    Ok(())
}

fn arm(group: &Group) -> Option<&str> {
    group.key[0].as_deref()
}

/// The entrants of each arm. Those without a value were assigned to none.
fn sizes<'g>(groups: impl IntoIterator<Item = &'g Group>) -> BTreeMap<&'g str, f64> {
    let mut sizes = BTreeMap::new();
    for group in groups {
        arm(group).inspect(|arm| *sizes.entry(*arm).or_default() += conversion(group).trials);
    }
    sizes
}

/// Some values of keys, as a message names them.
fn label(key: &[Option<String>]) -> String {
    let values = key.iter().map(|value| value.as_deref().unwrap_or("(none)"));
    format!("{:?}", Vec::from_iter(values).join(", "))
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
            small.push(label(&group.key));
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

/// Keeps the `top` groups in their order, and counts the rest. The arms of one test stay together,
/// the control first.
fn keep_largest(groups: &mut Vec<Group>, top: usize, control: &str) -> u64 {
    if top == 0 || groups.len() <= top {
        return 0;
    }
    // For the other keys' values: their entrants, and the first group that has them.
    let mut strata = HashMap::<&[Option<String>], (u64, usize)>::default();
    for (position, group) in groups.iter().enumerate() {
        strata.entry(&group.key[1..]).or_insert((0, position)).0 += conversion(group).trials as u64;
    }
    let ranks = Vec::from_iter(groups.iter().map(|group| {
        let ((all, first), own) = (strata[&group.key[1..]], conversion(group).trials as u64);
        (Reverse(all), first, arm(group) != Some(control), Reverse(own))
    }));
    let mut ranked = Vec::from_iter(std::mem::take(groups).into_iter().enumerate());
    sort::by_key(&mut ranked, |&(position, _)| ranks[position]);
    let left_off = ranked.split_off(top).len();
    sort::by_key(&mut ranked, |&(position, _)| position);
    groups.extend(ranked.into_iter().map(|(_, group)| group));
    left_off as u64
}
