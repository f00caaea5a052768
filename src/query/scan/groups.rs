//! Grouping by keys: dense numbers while a thread scans, and texts once it has finished.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;

use foldhash::HashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{KeyId, KeyValue, Plan, Row, Scan, Slab};
use crate::expr::Key;
use crate::kernels::Bits;
use crate::query::Merge;
use crate::time::Periods;
use crate::{Answer, Figures, Group, Result, Timestamp};

/// A key's value or a period's start, or `None` if it is missing.
type Member = Option<i64>;

const UNNUMBERED: u32 = u32::MAX;

/// Numbers the combinations of some keys' values from 0, in the order that one thread meets them.
pub(crate) struct Tuples {
    keys: Vec<(KeyId, Option<Periods>)>,
    /// For a lone key that is not a period: the number of its missing value, and then of each other.
    direct: Vec<u32>,
    /// The same for each part of the scan, but by what it stores, which is quicker to read.
    by_slot: Vec<Vec<u32>>,
    hashed: HashMap<Box<[Member]>, u32>,
    /// The members of each tuple in turn.
    members: Vec<Member>,
    len: u32,
}

impl Tuples {
    pub fn new(plan: &Plan, keys: &[KeyId]) -> Tuples {
        let reader = |&key: &KeyId| match plan.keys[key.0] {
            Key::Period(period) => (key, Some(plan.calendar.periods(period))),
            Key::Value(_) => (key, None),
        };
        let keys = keys.iter().map(reader).collect();
        Tuples {
            keys,
            direct: Vec::new(),
            by_slot: Vec::new(),
            hashed: HashMap::default(),
            members: Vec::new(),
            len: 0,
        }
    }

    /// The number of a row's values.
    #[inline(always)]
    pub fn number(&mut self, row: Row<'_>) -> u32 {
        self.number_from(|_| row)
    }

    /// The [`Tuples::number`] of each of some rows, for much less than asking one by one.
    pub fn numbers(&mut self, slab: &Slab<'_>, rows: &[u32]) -> Vec<u32> {
        let at = |row: u32| Row { slab, piece: 0, row: row as usize };
        let [(key, None)] = self.keys[..] else {
            return rows.iter().map(|&row| self.number_several(|_| at(row))).collect();
        };
        let mut numbers = match &slab.values[key.0] {
            Some(values) => values.slots(rows),
            None => vec![0; rows.len()],
        };
        let mut known: &[u32] = grown(&mut self.by_slot, slab.source, Vec::new());
        for (number, &row) in numbers.iter_mut().zip(rows) {
            match known.get(*number as usize) {
                Some(&found) if found != UNNUMBERED => *number = found,
                _ => {
                    *number = self.add_slot(at(row), key, *number as usize);
                    known = &self.by_slot[slab.source];
                }
            }
        }
        numbers
    }

    /// The number of the values that each key, by position, has in its own row.
    #[inline(always)]
    pub fn number_from<'r>(&mut self, row_for: impl Fn(usize) -> Row<'r>) -> u32 {
        if let [(key, None)] = self.keys[..] {
            let row = row_for(0);
            let slot = match &row.slab.values[key.0] {
                Some(values) => values.slot(row.row),
                None => 0,
            };
            return match self.by_slot.get(row.slab.source).and_then(|known| known.get(slot)) {
                Some(&number) if number != UNNUMBERED => number,
                _ => self.add_slot(row, key, slot),
            };
        }
        self.number_several(row_for)
    }

    fn number_several<'r>(&mut self, row_for: impl Fn(usize) -> Row<'r>) -> u32 {
        let start = self.members.len();
        for (position, (key, periods)) in self.keys.iter_mut().enumerate() {
            let row = row_for(position);
            self.members.push(match periods {
                Some(periods) => Some(row.period(periods).0.0),
                None => row.value(*key).map(|value| value.0.into()),
            });
        }
        if let Some(&number) = self.hashed.get(&self.members[start..]) {
            self.members.truncate(start);
            return number;
        }
        self.hashed.insert(self.members[start..].into(), self.len);
        self.len += 1;
        self.len - 1
    }

    /// If every key is stored in runs, the rows with the same user and values as the row before.
    pub fn unchanged(&self, slab: &Slab<'_>) -> Option<Bits> {
        let mut rows = slab.same_user.clone();
        for (key, _) in &self.keys {
            rows -= &slab.values[key.0].as_ref()?.changes()?;
        }
        Some(rows)
    }

    #[cold]
    fn add_slot(&mut self, row: Row<'_>, key: KeyId, slot: usize) -> u32 {
        let value = row.value(key);
        let number = grown(&mut self.direct, value.map_or(0, |it| it.0 as usize + 1), UNNUMBERED);
        if *number == UNNUMBERED {
            *number = self.len;
            self.members.push(value.map(|value| value.0.into()));
            self.len += 1;
        }
        *grown(grown(&mut self.by_slot, row.slab.source, Vec::new()), slot, UNNUMBERED) = *number;
        *number
    }

    /// How many have been numbered.
    pub fn len(&self) -> u32 {
        self.len
    }

    fn members(&self, number: u32) -> &[Member] {
        &self.members[number as usize * self.keys.len()..][..self.keys.len()]
    }

    /// Whether a tuple has a value for every key.
    #[inline]
    pub fn is_complete(&self, number: u32) -> bool {
        self.members(number).iter().all(Option::is_some)
    }

    /// A tuple in terms that hold outside this thread and scan.
    pub fn resolve(&self, scan: &Scan<'_>, number: u32) -> Result<Vec<GroupValue>> {
        let resolve = |((key, periods), member): (&(KeyId, Option<Periods>), &Member)| {
            Ok(match (*member, periods) {
                (None, _) => GroupValue::Missing,
                (Some(start), Some(_)) => GroupValue::Period(Timestamp(start)),
                (Some(value), None) => GroupValue::Text(scan.text(*key, KeyValue(value as u32))?),
            })
        };
        self.keys.iter().zip(self.members(number)).map(resolve).collect()
    }
}

/// An item of a list, which grows with `filler` until it has one.
fn grown<T: Clone>(items: &mut Vec<T>, index: usize, filler: T) -> &mut T {
    items.resize(items.len().max(index + 1), filler);
    &mut items[index]
}

impl Row<'_> {
    /// The start of the row's period and of the next, from its burst's bounds if they agree.
    #[inline(always)]
    pub fn period(self, periods: &mut Periods) -> (Timestamp, Timestamp) {
        let (earliest, latest) = self.bounds();
        let bounds = periods.bounds(earliest);
        if latest < bounds.1 { bounds } else { periods.bounds(self.time()) }
    }
}

/// One thread's tally for each tuple.
pub(crate) struct Groups<T> {
    pub tuples: Tuples,
    tallies: Vec<T>,
}

impl<T: Default> Groups<T> {
    pub fn new(plan: &Plan, keys: &[KeyId]) -> Groups<T> {
        Groups { tuples: Tuples::new(plan, keys), tallies: Vec::new() }
    }

    #[inline(always)]
    pub fn get(&mut self, number: u32) -> &mut T {
        if number as usize >= self.tallies.len() {
            self.tallies.resize_with(number as usize + 1, T::default);
        }
        &mut self.tallies[number as usize]
    }

    /// The tally of every tuple so far, by number.
    pub fn all(&mut self) -> &mut [T] {
        self.tallies.resize_with(self.tuples.len() as usize, T::default);
        &mut self.tallies
    }

    /// The tally of a row's group.
    #[inline(always)]
    pub fn of(&mut self, row: Row<'_>) -> &mut T {
        let number = self.tuples.number(row);
        self.get(number)
    }

    /// Names the groups, leaving out those for which `finish` gives nothing.
    pub fn finish<U>(
        self,
        scan: &Scan<'_>,
        mut finish: impl FnMut(T) -> Option<U>,
    ) -> Result<Grouped<U>> {
        let finished =
            (0..).zip(self.tallies).filter_map(|(number, it)| Some((number, finish(it)?)));
        let named = finished.map(|(number, it)| Ok((self.tuples.resolve(scan, number)?, it)));
        named.collect::<Result<_>>().map(Grouped)
    }
}

/// One key's part of a group's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum GroupValue {
    Period(Timestamp),
    Text(String),
    Missing,
}

impl GroupValue {
    /// The value as results show it.
    pub fn label(self, plan: &Plan, key: KeyId) -> Option<String> {
        match (self, &plan.keys[key.0]) {
            (GroupValue::Text(text), _) => Some(text),
            (GroupValue::Period(start), &Key::Period(period)) => {
                Some(plan.calendar.label(period, start))
            }
            _ => None,
        }
    }
}

/// Tallies by name, which merge across threads and shards.
#[derive(Default)]
pub(crate) struct Grouped<T>(pub HashMap<Vec<GroupValue>, T>);

impl<T> Grouped<T> {
    /// The `top` groups by `size` (all, for 0), largest first and then by name, and how many others.
    pub fn largest(self, top: usize, size: impl Fn(&T) -> u64) -> (Vec<(Vec<GroupValue>, T)>, u64) {
        let ranked = |(name, tally): (Vec<GroupValue>, T)| ((Reverse(size(&tally)), name), tally);
        let mut groups: Vec<_> = self.0.into_iter().map(ranked).collect();
        let left_off = if top == 0 { 0 } else { groups.len().saturating_sub(top) };
        if left_off > 0 {
            groups.select_nth_unstable_by(top, |a, b| a.0.cmp(&b.0));
            groups.truncate(top);
        }
        groups.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        (groups.into_iter().map(|((_, name), tally)| (name, tally)).collect(), left_off as u64)
    }

    /// Puts the `top` groups by `size` in the answer: largest first, but periods in time order.
    pub fn report(
        self,
        answer: &mut Answer,
        (plan, keys, top): (&Plan, &[KeyId], usize),
        size: impl Fn(&T) -> u64,
        mut figures: impl FnMut(T) -> Figures,
    ) {
        let (mut groups, left_off) = self.largest(top, size);
        answer.left_off = left_off;
        fn periods(name: &[GroupValue]) -> impl Iterator<Item = &GroupValue> {
            name.iter().filter(|value| matches!(value, GroupValue::Period(_)))
        }
        groups.sort_by(|a, b| periods(&a.0).cmp(periods(&b.0)));
        let group = |(name, tally): (Vec<GroupValue>, T)| Group {
            key: name.into_iter().zip(keys).map(|(value, &key)| value.label(plan, key)).collect(),
            figures: figures(tally),
        };
        answer.groups = (!keys.is_empty()).then(|| groups.into_iter().map(group).collect());
    }
}

impl<T: Merge> Merge for Grouped<T> {
    fn merge(&mut self, mut other: Grouped<T>) {
        if self.0.len() < other.0.len() {
            std::mem::swap(self, &mut other);
        }
        for (name, tally) in other.0 {
            match self.0.entry(name) {
                Entry::Occupied(known) => known.into_mut().merge(tally),
                Entry::Vacant(new) => drop(new.insert(tally)),
            }
        }
    }
}

/// As pairs, because the keys of a JSON object can only be text.
impl<T: Serialize> Serialize for Grouped<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(&self.0)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Grouped<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Grouped<T>, D::Error> {
        Ok(Grouped(Vec::deserialize(from)?.into_iter().collect()))
    }
}
