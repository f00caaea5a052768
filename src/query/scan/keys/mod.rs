//! Ordinals: small numbers for the values of a key, which agree across segments and shards.
//!
//! A missing value has the ordinal 0.

mod derived;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::key_column::texts;
use super::recipe::{Formula, Recipe};
use super::{KeyColumn, KeyId, Plan};
use crate::expr::Operand;
use crate::format::UserNumber;
use crate::format::manifest::SegmentEntry;
use crate::index::decoded::{DecodedColumn, DecodedKeys, Texts};
use crate::kernels::map;
use crate::sum::Amount;
use crate::time::Periods;
use crate::value::text_prefix;
use crate::{Control, Index, Reservation, Result, Timestamp};

pub(super) const MANY_VALUES: &str =
    "a column that it reads has too many values; narrow the range or `where`";

/// One key's part of a group's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum GroupValue {
    Period(Timestamp),
    Text(String),
    Missing,
}

impl From<Option<String>> for GroupValue {
    fn from(text: Option<String>) -> GroupValue {
        text.map_or(GroupValue::Missing, GroupValue::Text)
    }
}

impl GroupValue {
    pub fn text_len(&self) -> usize {
        if let GroupValue::Text(text) = self { text.len() } else { 0 }
    }

    /// A number that never falls as values rise.
    pub fn prefix(&self) -> u64 {
        match self {
            GroupValue::Period(_) => 0,
            GroupValue::Text(text) => text_prefix(text.as_bytes()),
            GroupValue::Missing => u64::MAX,
        }
    }

    /// The value as results show it.
    pub fn label(self, plan: &Plan, key: KeyId) -> Option<String> {
        match self {
            GroupValue::Text(text) => Some(text),
            GroupValue::Period(start) => Some(plan.calendar.label(plan.period_of(key)?, start)),
            GroupValue::Missing => None,
        }
    }
}

/// Numbers the values of a plan's keys.
pub(crate) struct Keys<'a> {
    index: &'a Index,
    plan: &'a Plan,
    pub control: &'a Control,
    numberings: Vec<Numbering<'a>>,
    memory: Reservation,
}

struct Numbering<'a> {
    /// Wherever the same one is used, an ordinal stands for the same value.
    column: Arc<DecodedColumn>,
    periods: Option<Periods>,
    /// If only this segment has the values, its slots will do for ordinals.
    segment: Option<&'a SegmentEntry>,
    /// What is known of those slots, unless the segment lacks the column.
    slots: OnceLock<Option<Arc<DecodedKeys>>>,
}

impl<'a> Keys<'a> {
    /// For scans of `segments`, or of some of them.
    pub fn new(
        index: &'a Index,
        segments: impl Iterator<Item = &'a SegmentEntry> + Clone,
        plan: &'a Plan,
        control: &'a Control,
    ) -> Keys<'a> {
        let lone = segments.clone().next().filter(|_| segments.clone().nth(1).is_none());
        let (decoded, mut numberings) = (&index.files().decoded, Vec::<Numbering<'a>>::new());
        for (key, recipe) in plan.recipes.iter().enumerate() {
            let (operand, mut periods, mut segment) = (plan.operand(KeyId(key)), None, None);
            let serial = |input: KeyId| numberings[input.0].column.serial;
            let source = plan.numbered_as(KeyId(key));
            let column = match recipe {
                _ if source.0 != key => Arc::clone(&numberings[source.0].column),
                &Recipe::Period(period) => {
                    let first = segments.clone().map(|it| it.first).min().unwrap_or(Timestamp(0));
                    let last = segments.clone().map(|it| it.last).max().unwrap_or(first);
                    periods = Some(Periods::new(&plan.calendar, period, first, last));
                    decoded.get((operand, period, &plan.calendar, first))
                }
                // Nearly every event has a time of its own, which is not worth keeping.
                _ if operand.reads_time() => DecodedColumn::new(),
                Recipe::Choice(choice) => {
                    decoded.get((operand, Vec::from_iter(choice.sources().map(serial))))
                }
                Recipe::Formula(Formula { tree, inputs, .. }) => {
                    decoded.get((tree, Vec::from_iter(inputs.iter().copied().map(serial))))
                }
                _ => {
                    segment =
                        lone.filter(|_| matches!(operand, Operand::Event | Operand::Column(_)));
                    decoded.get((operand, segment.map(|entry| &entry.file)))
                }
            };
            numberings.push(Numbering { column, periods, segment, slots: OnceLock::new() });
        }
        Keys { index, plan, control, numberings, memory: control.reservation() }
    }

    /// If the key is a period, its periods. The ordinal of each is one more than its number.
    pub(super) fn periods(&self, key: KeyId) -> Option<&Periods> {
        self.numberings[key.0].periods.as_ref()
    }

    /// When the period with some ordinal starts. The key must be a period.
    pub fn period_start(&self, key: KeyId, ordinal: u32) -> Timestamp {
        self.periods(key).expect("the key is a period").start(ordinal - 1)
    }

    /// The ordinals of some slots in one of the key's columns.
    pub fn ordinals(&self, key: KeyId, of: &KeyColumn<'_>, slots: Vec<u32>) -> Result<Vec<u32>> {
        let Numbering { column, segment: None, .. } = &self.numberings[key.0] else {
            return Ok(slots);
        };
        let read = |slots| of.read(slots, self.plan.operand(key));
        column.ordinals((of.decoded(column), &slots), &|it| self.reserve(it), read)
    }

    /// The same for the amounts that they are.
    pub(super) fn amounts<'c>(
        &self,
        key: KeyId,
        of: &'c KeyColumn<'_>,
        slots: &[u32],
    ) -> Result<Vec<&'c Amount>> {
        let (column, read) = (self.column(key), |slots| of.read(slots, self.plan.operand(key)));
        column.amounts((of.decoded(column), slots), &|it| self.reserve(it), read)
    }

    /// The amounts that some ordinals of a key stand for.
    pub fn amounts_by_ordinal(&self, key: KeyId, ordinals: &[u32]) -> Result<Vec<&Amount>> {
        let (column, reserve) = (self.column(key), |it| self.reserve(it));
        match self.slots(key)? {
            Some(slots) => {
                column.amounts((slots, ordinals), &reserve, |it| self.labels(key, &listed(it)))
            }
            None => column.amounts_by_ordinal(ordinals, &reserve, |it| self.labels(key, it)),
        }
    }

    /// What is known of a key's ordinals, if they are the slots of one segment.
    fn slots(&self, key: KeyId) -> Result<Option<&DecodedKeys>> {
        let key = self.plan.numbered_as(key);
        let Numbering { column, segment, slots, .. } = &self.numberings[key.0];
        if let (None, Some(entry), Some(name)) = (slots.get(), segment, self.plan.column_of(key)) {
            let segment = self.index.segment(entry)?;
            let stored = segment.column(name)?;
            slots.get_or_init(|| stored.map(|it| column.in_file(it.file.name(), it.keys.len())));
        }
        Ok(slots.get().and_then(Option::as_deref))
    }

    /// The ordinal of a function of one column where that column is missing.
    pub fn without_value(&self, key: KeyId) -> Result<u32> {
        let Some(text) = self.plan.operand(key).apply(None)? else { return Ok(0) };
        Ok(self.intern(key, &[Some(text.into_owned())])?[0])
    }

    /// Whether a function of a column is known to give a value for every key that a file has.
    pub(super) fn is_total(&self, key: KeyId, of: &KeyColumn<'_>) -> bool {
        of.decoded(self.column(key)).is_total()
    }

    /// The ordinals of some users' ids, each given by one more than its number in `shard`.
    pub(super) fn of_users(&self, key: KeyId, shard: usize, slots: &[u32]) -> Result<Vec<u32>> {
        let (entry, column) = (&self.index.manifest().shards[shard], self.column(key));
        let Some(last_run) = entry.id_runs.last() else {
            // A segment that was opened alone has no ids, which this reports.
            return self.index.ids_of(shard, [UserNumber(0)]).map(|_| vec![0; slots.len()]);
        };
        let read = |slots: Range<usize>| {
            let numbers = slots.clone().filter_map(|slot| slot.checked_sub(1));
            let numbers = Vec::from_iter(numbers.map(|number| UserNumber(number as u32)));
            let ids = self.index.files().ids_of(&entry.id_runs, &numbers)?.into_iter();
            let before = (slots.start == 0).then_some(None);
            Ok(before.into_iter().chain(ids.map(|id| Some(id?.text))).collect())
        };
        if slots.iter().any(|&slot| slot > entry.next_user) {
            return Err(self.index.damaged(format!("a user of shard {shard} has no id")));
        }
        let decoded = column.in_file(&format!("{shard} {}", last_run.file.name), entry.next_user);
        column.ordinals((&decoded, slots), &|it| self.reserve(it), read)
    }

    /// The ordinals of some times. Equal neighbours share one text.
    pub(super) fn of_times(&self, key: KeyId, times: &[Option<Timestamp>]) -> Result<Vec<u32>> {
        let (zone, runs) = (self.plan.calendar.zone(), || times.chunk_by(Option::eq));
        let texts = Vec::from_iter(runs().map(|run| Some(zone.format(run[0]?))));
        let ordinals = runs().zip(self.intern(key, &texts)?);
        Ok(ordinals.flat_map(|(run, it)| std::iter::repeat_n(it, run.len())).collect())
    }

    /// The ordinals of some texts, for a key that no dictionary holds.
    pub(super) fn intern(&self, key: KeyId, texts: &[Option<String>]) -> Result<Vec<u32>> {
        self.column(key).intern(texts, &|it| self.reserve(it))
    }

    fn column(&self, key: KeyId) -> &DecodedColumn {
        &self.numberings[key.0].column
    }

    fn reserve(&self, bytes: u64) -> Result<()> {
        self.control.check()?;
        self.memory.grow(bytes, MANY_VALUES)
    }

    /// What some ordinals of a key stand for.
    pub fn values(&self, key: KeyId, ordinals: &[u32]) -> Result<Vec<GroupValue>> {
        self.control.check()?;
        let key = self.plan.numbered_as(key);
        let texts = match &self.numberings[key.0] {
            Numbering { periods: Some(periods), .. } => {
                let start = |number| GroupValue::Period(periods.start(number));
                return Ok(map(ordinals, |it| {
                    it.checked_sub(1).map_or(GroupValue::Missing, start)
                }));
            }
            Numbering { column, segment: None, .. } => column.texts(ordinals),
            _ if ordinals.is_empty() => Vec::new(),
            Numbering { segment: Some(entry), .. } => {
                let (segment, name) = (self.index.segment(entry)?, self.plan.column_of(key));
                match name.map_or(Ok(None), |name| segment.column(name))? {
                    Some(column) => texts(&column, ordinals)?,
                    None => vec![None; ordinals.len()],
                }
            }
        };
        Ok(texts.into_iter().map(GroupValue::from).collect())
    }

    /// The same, as results show them.
    pub fn labels(&self, key: KeyId, ordinals: &[u32]) -> Texts {
        // A list has few periods, each of which takes long to write.
        let mut periods = HashMap::default();
        let label = |value: GroupValue| match value {
            GroupValue::Period(start) => {
                periods.entry(start).or_insert_with(|| value.label(self.plan, key)).clone()
            }
            _ => value.label(self.plan, key),
        };
        Ok(self.values(key, ordinals)?.into_iter().map(label).collect())
    }
}

fn listed(slots: Range<usize>) -> Vec<u32> {
    map(slots, |slot| slot as u32)
}

impl Drop for Keys<'_> {
    fn drop(&mut self) {
        self.index.files().decoded.trim();
    }
}
