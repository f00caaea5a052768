//! Tallies by name, which merge across shards and machines.

use serde::{Deserialize, Serialize};

use super::{MANY_GROUPS, Merge};
use crate::kernels::{Bits, map};
use crate::query::executor::Executor;
use crate::query::scan::{GroupValue, KeyId, Plan};
use crate::{Answer, Control, Figures, Group, Result, parallel, sort};

/// Groups are made into figures this many at a time, between looks for a deadline.
const GROUPS_PER_CHECK: usize = 1 << 10;

/// What a group's name takes for each key, besides its text.
const BYTES_PER_VALUE: usize = 2 * size_of::<GroupValue>();

/// Texts can be long, so memory and the deadline are checked after naming this many groups.
pub(crate) const NAMED_AT_ONCE: usize = 1 << 12;

/// Values of keys. A group that has any other, but for a period, need not be reported.
pub(crate) type Wanted<'a> = foldhash::HashSet<Option<&'a str>>;

type Named<T> = (Vec<GroupValue>, T);

/// Gives the name of each of some groups.
type Naming<'a> = &'a (dyn Fn(&[u32]) -> Result<Vec<Vec<GroupValue>>> + Sync);

/// Gives the ordinal that each of some groups has for the first key.
type Ordinals<'a> = &'a dyn Fn(&[u32]) -> Vec<u32>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Grouped<T> {
    /// No two have the same name.
    pub groups: Vec<Named<T>>,
    /// How many others were too small to be among the `top`.
    pub left_off: u64,
}

impl<T> Default for Grouped<T> {
    fn default() -> Grouped<T> {
        Grouped::new(Vec::new(), 0)
    }
}

impl<T> Grouped<T> {
    fn new(groups: Vec<Named<T>>, left_off: u64) -> Grouped<T> {
        Grouped { groups, left_off }
    }

    pub fn map<U>(self, mut make: impl FnMut(T) -> U) -> Grouped<U> {
        let groups = self.groups.into_iter().map(|(name, tally)| (name, make(tally))).collect();
        Grouped { groups, left_off: self.left_off }
    }
}

impl Grouped<u32> {
    /// Names the groups that have any size, or just the `top` of them if they cannot be overtaken in
    /// other shards. Each then stands for its own number.
    pub fn largest(
        executor: &Executor<'_>,
        sizes: &[u64],
        top: usize,
        (ordinals, name): (Ordinals<'_>, Naming<'_>),
    ) -> Result<Grouped<u32>> {
        let mut chosen = Bits::of(sizes, |size| size > 0);
        let (count, mut least) = (chosen.count(), 0);
        let is_cut = executor.is_whole() && (1..count).contains(&top);
        if is_cut {
            least = *sizes.to_vec().select_nth_unstable_by(top - 1, |a, b| b.cmp(a)).1;
            chosen = Bits::of(sizes, |size| size >= least);
        }
        let keep_best = |named: &mut Vec<(Vec<GroupValue>, u32)>| {
            // Those that tie for the last place go by name.
            let is_tied = |group: u32| sizes[group as usize] == least;
            named.select_nth_unstable_by(top - 1, |a, b| {
                (is_tied(a.1), &a.0).cmp(&(is_tied(b.1), &b.0))
            });
            named.truncate(top);
        };
        let (mut named, mut most, working) = (Vec::new(), 0, executor.control.reservation());
        let mut chosen = chosen.to_vec();
        if !is_cut && executor.wanted.is_none() {
            chosen = nearly_ranked(chosen, (sizes, ordinals), executor.control)?;
        }
        let name = |groups: &[u32]| {
            let mut names = Vec::from_iter(name(groups)?.into_iter().zip(groups.iter().copied()));
            if let Some(wanted) = executor.wanted {
                let is_other =
                    |it: &_| matches!(it, GroupValue::Text(it) if !wanted.contains(&Some(it)));
                names.retain(|(name, _)| !name.iter().any(is_other));
            }
            Result::Ok(names)
        };
        for groups in chosen.chunks(NAMED_AT_ONCE * rayon::current_num_threads()) {
            executor.control.check()?;
            let mut names = Vec::with_capacity(groups.len());
            for part in parallel::map_from_here(groups.chunks(NAMED_AT_ONCE), name) {
                names.append(&mut part?);
            }
            if named.len() + names.len() > most {
                most = named.len() + names.len();
                working.grow(names.iter().map(|(name, _)| bytes_of(name)).sum(), MANY_GROUPS)?;
            }
            named.append(&mut names);
            // Nearly all may tie, as when they are grouped by an id.
            if is_cut && named.len() >= 2 * top {
                keep_best(&mut named);
            }
        }
        if is_cut {
            keep_best(&mut named);
        }
        drop(working);
        executor.memory.grow(named.iter().map(|(name, _)| bytes_of(name)).sum(), MANY_GROUPS)?;
        let left_off = (count - named.len()) as u64;
        Ok(Grouped::new(named, left_off))
    }
}

impl<T: Sync> Grouped<T> {
    /// The `top` groups by `size` (all, for 0), largest first and then by name, and how many others.
    pub fn ranked(mut self, top: usize, size: impl Fn(&T) -> u64 + Sync) -> (Vec<Named<T>>, u64) {
        let prefix = |(name, tally): &Named<T>| {
            u128::from(!size(tally)) << 64 | u128::from(name.first().map_or(0, GroupValue::prefix))
        };
        let all = self.groups.len() as u64 + self.left_off;
        sort::keep_least(&mut self.groups, top, prefix, |a, b| a.0.cmp(&b.0));
        let left_off = all - self.groups.len() as u64;
        (self.groups, left_off)
    }

    /// Puts the `top` groups by `size` in the answer: largest first, but periods and buckets in order.
    /// `bytes` is about what the `figures` of one will take.
    pub fn report(
        self,
        answer: &mut Answer,
        by: (&Plan, &[KeyId], usize, &Control),
        size: impl Fn(&T) -> u64 + Sync,
        bytes: impl Fn(&T) -> usize,
        mut figures: impl FnMut(T) -> Figures,
    ) -> Result<()> {
        self.try_report(answer, by, size, bytes, |tally| Ok(figures(tally)))
    }

    /// [`Grouped::report`], for figures that can fail.
    pub fn try_report(
        self,
        answer: &mut Answer,
        (plan, keys, top, control): (&Plan, &[KeyId], usize, &Control),
        size: impl Fn(&T) -> u64 + Sync,
        bytes: impl Fn(&T) -> usize,
        mut figures: impl FnMut(T) -> Result<Figures>,
    ) -> Result<()> {
        let (mut ranked, left_off) = self.ranked(top, size);
        let bytes = ranked.iter().map(|(name, tally)| {
            let key = name.iter().map(|value| size_of::<String>() + value.text_len());
            size_of::<Group>() + key.sum::<usize>() + bytes(tally)
        });
        let held = control.reservation();
        held.grow(bytes.sum::<usize>() as u64, MANY_GROUPS)?;
        if keys.iter().any(|&key| plan.has_order(key)) {
            sort::by(&mut ranked, |a, b| plan.order(keys, &a.0, &b.0));
        }
        let mut groups = Vec::with_capacity(ranked.len());
        for (name, tally) in ranked {
            if groups.len() % GROUPS_PER_CHECK == 0 {
                control.check()?;
            }
            let key = name.into_iter().zip(keys).map(|(value, &key)| value.label(plan, key));
            groups.push(Group::new(key.collect(), figures(tally)?));
        }
        (answer.groups, answer.left_off) = ((!keys.is_empty()).then_some(groups), left_off);
        Ok(())
    }
}

/// Names that are made in about the order of the answer lie in memory as all later steps read them.
fn nearly_ranked(
    groups: Vec<u32>,
    (sizes, ordinals): (&[u64], Ordinals<'_>),
    control: &Control,
) -> Result<Vec<u32>> {
    let working = control.reservation();
    working.grow((groups.len() * size_of::<u128>()) as u64, MANY_GROUPS)?;
    let mut keyed = map(ordinals(&groups).into_iter().zip(groups), |(ordinal, group)| {
        u128::from(!sizes[group as usize]) << 64 | u128::from(ordinal) << 32 | u128::from(group)
    });
    control.sort(&mut keyed)?;
    Ok(map(keyed, |keyed| keyed as u32))
}

fn bytes_of(name: &[GroupValue]) -> u64 {
    let texts: usize = name.iter().map(GroupValue::text_len).sum();
    (texts + (name.len() + 1) * BYTES_PER_VALUE) as u64
}

impl<T: Merge + Default> Merge for Grouped<T> {
    fn merge(&mut self, other: Grouped<T>) {
        self.left_off += other.left_off;
        self.groups.extend(other.groups);
        // What was merged before is in order already, which this sort exploits.
        sort::by(&mut self.groups, |a, b| a.0.cmp(&b.0));
        self.groups.dedup_by(|(name, tally), (kept_name, kept)| {
            let is_same = name == kept_name;
            if is_same {
                kept.merge(std::mem::take(tally));
            }
            is_same
        });
    }
}
