//! The keys of `by` and `with`, which read a match's first event or its labelled ones.

use std::borrow::Cow;
use std::sync::{Mutex, PoisonError};

use super::events::Events;
use super::inputs::{Cutter, Input, Reading, Source, seconds};
use super::marks::Mark;
use super::matcher::labelled_column;
use super::search::Found;
use crate::expr::{Key, Operand, Recall};
use crate::interner::Interner;
use crate::kernels::map;
use crate::query::aggregate::MANY_GROUPS;
use crate::query::scan::{GroupValue, KeyId, Keys, Plan};
use crate::{Cell, CellKind, KeySpec, Pattern, Period, Reservation, Result, Timestamp};

/// About what a distinct computed value takes, besides its text.
const BYTES_PER_VALUE: usize = 48;

/// The deadline is checked after computing this many values.
const VALUES_PER_CHECK: usize = 1 << 12;

pub(super) struct MatchKey {
    /// Its leaves are positions in `inputs`.
    tree: Operand,
    pub inputs: Vec<Input>,
    /// The plan's key for it. If it is computed here, that only says how its groups are ordered.
    pub id: KeyId,
    /// Which event has that key, unless it is computed here.
    source: Option<Source>,
}

/// Numbers the values that are computed here, alike for every thread.
pub(super) struct Computed {
    texts: Mutex<Interner>,
    memory: Reservation,
}

/// The matches of a batch, with their starts listed.
pub(super) struct Matches<'m, 'a> {
    pub events: &'m Events<'m, 'a>,
    pub found: &'m Found,
    pub starts: Vec<u32>,
    pub start_rows: Vec<u32>,
}

/// A key's value, in which `a.item` is `last(a.item)`.
fn labelled(plan: &Plan, pattern: &Pattern, value: &Operand) -> Result<Operand> {
    value.of_match(&pattern.labels)?.rewrite(&mut |node| {
        let Operand::Column(name) = node else { return Ok(None) };
        // A key such as `b.price - a.price` is parsed as one name.
        let is_column = |name: &str| {
            plan.bind(&Operand::Column(name.to_owned())).is_ok_and(|it| !it.is_derived())
        };
        let own =
            name.split_once('.').filter(|it| pattern.labels.iter().any(|label| label == it.0));
        let rest = own.map_or(&**name, |(_, rest)| rest);
        match Operand::parse(name) {
            Ok(inner) if inner.is_arithmetic() && !is_column(name) && !is_column(rest) => {
                labelled(plan, pattern, &inner).map(Some)
            }
            _ => {
                let found = labelled_column(plan, pattern, name);
                Ok(found.map(|(label, column)| Recall::Last(label.to_owned(), column).into()))
            }
        }
    })
}

impl MatchKey {
    pub fn new(plan: &mut Plan, pattern: &Pattern, key: &KeySpec) -> Result<MatchKey> {
        let value = labelled(plan, pattern, &key.value())?;
        if !value.recalls() {
            let id = plan.key(key.key())?;
            let inputs = vec![Input::Value(Source::This, Reading::Key(id))];
            return Ok(MatchKey {
                tree: Operand::Input(0),
                inputs,
                id,
                source: Some(Source::This),
            });
        }
        let bound = plan.in_pattern(|binder| binder.value(&value))?;
        let mut cutter = Cutter { plan, labels: &pattern.labels, inputs: Vec::new() };
        let tree = bound.rewrite(&mut |part| cutter.cut(part))?;
        let Cutter { plan, inputs, .. } = cutter;
        let (id, source) = match (&tree, &inputs[..]) {
            (Operand::Input(_), &[Input::Value(source, Reading::Key(id))]) => (id, Some(source)),
            _ => {
                let outline =
                    tree.rewrite(&mut |it| Ok(it.is_leaf().then_some(Operand::Constant(None))));
                (plan.key(&Key::Value(outline?))?, None)
            }
        };
        Ok(MatchKey { tree, inputs, id, source })
    }

    /// If it is the period of one of the match's events, that period.
    pub fn period(&self, plan: &Plan) -> Option<Period> {
        self.source.and(plan.own_period_of(self.id))
    }

    pub fn kind(&self) -> CellKind {
        match (&self.tree, &self.inputs[..]) {
            (Operand::Input(_), [Input::Count(_)]) => CellKind::Count,
            _ => CellKind::Text,
        }
    }

    pub fn cells(&self, matches: &Matches<'_, '_>) -> Result<Vec<Cell>> {
        Ok(match (self.kind(), &self.inputs[..]) {
            (CellKind::Count, &[Input::Count(label)]) => map(matches.counts(label), Cell::Count),
            _ => map(self.texts(matches)?, Cell::from),
        })
    }

    pub fn ordinals(&self, matches: &Matches<'_, '_>, computed: &Computed) -> Result<Vec<u32>> {
        match self.source {
            Some(source) => matches.ordinals(source, self.id),
            None => computed.number(&self.texts(matches)?),
        }
    }

    /// What some of its [`MatchKey::ordinals`] stand for.
    pub fn values(
        &self,
        (keys, computed): (&Keys<'_>, &Computed),
        ordinals: &[u32],
    ) -> Result<Vec<GroupValue>> {
        if self.source.is_some() {
            return keys.values(self.id, ordinals);
        }
        let texts = computed.texts.lock().unwrap_or_else(PoisonError::into_inner);
        let text = |code| GroupValue::Text(texts.get(code).to_owned());
        Ok(map(ordinals, |ordinal| ordinal.checked_sub(1).map_or(GroupValue::Missing, text)))
    }

    fn texts(&self, matches: &Matches<'_, '_>) -> Result<Vec<Option<String>>> {
        let inputs = self.inputs.iter().map(|&input| matches.texts(input));
        let mut inputs = inputs.collect::<Result<Vec<_>>>()?;
        if let Operand::Input(only) = self.tree {
            return Ok(inputs.swap_remove(only));
        }
        let value = |position: usize| {
            if position.is_multiple_of(VALUES_PER_CHECK) {
                matches.events.batch.check()?;
            }
            let text = |leaf: &Operand| match *leaf {
                Operand::Input(input) => inputs[input][position].as_deref(),
                _ => unreachable!("every leaf of a key is an input"),
            };
            Ok(self.tree.evaluate(&text)?.map(Cow::into_owned))
        };
        (0..matches.starts.len()).map(value).collect()
    }
}

impl Computed {
    pub fn new(memory: Reservation) -> Computed {
        Computed { texts: Mutex::default(), memory }
    }

    /// A text's ordinal is one more than its code.
    fn number(&self, texts: &[Option<String>]) -> Result<Vec<u32>> {
        let present = Vec::from_iter(texts.iter().flatten().map(String::as_str));
        let mut known = self.texts.lock().unwrap_or_else(PoisonError::into_inner);
        let bytes = |it: &Interner| it.len() * BYTES_PER_VALUE + it.text_bytes();
        let (before, mut codes) = (bytes(&known), known.intern(present.into_iter()).into_iter());
        self.memory.grow((bytes(&known) - before) as u64, MANY_GROUPS)?;
        Ok(map(texts, |text| text.as_ref().and_then(|_| codes.next()).map_or(0, |code| code + 1)))
    }
}

impl<'m, 'a> Matches<'m, 'a> {
    pub fn new(events: &'m Events<'m, 'a>, found: &'m Found) -> Matches<'m, 'a> {
        let (starts, start_rows) = (found.starts.to_vec(), events.rows(&found.starts).to_vec());
        Matches { events, found, starts, start_rows }
    }

    /// The marks of the match at some position.
    fn marks(&self, position: usize) -> &[Mark] {
        let labels = self.found.marks.len() / self.starts.len();
        &self.found.marks[position * labels..][..labels]
    }

    fn counts(&self, label: usize) -> Vec<u64> {
        map(0..self.starts.len(), |position| self.marks(position)[label].count.into())
    }

    fn events_of(&self, source: Source) -> Vec<u32> {
        map(self.starts.iter().enumerate(), |(position, &start)| {
            let start = start as usize;
            source.event(start, || self.events.same_user.contains(start), self.marks(position))
        })
    }

    fn ordinals(&self, source: Source, key: KeyId) -> Result<Vec<u32>> {
        let read = |rows: &[u32]| self.events.batch.ordinals(key, rows);
        match source {
            Source::This => read(&self.start_rows),
            _ => self.events.read(&self.events_of(source), 0, read),
        }
    }

    pub fn times(&self, events: &[u32]) -> Result<Vec<Option<Timestamp>>> {
        self.events.read(events, None, |rows| Ok(map(self.events.batch.times(rows)?, Some)))
    }

    fn texts(&self, input: Input) -> Result<Vec<Option<String>>> {
        Ok(match input {
            Input::Count(label) => map(self.counts(label), |count| Some(count.to_string())),
            Input::Value(source, Reading::Seconds) => {
                map(self.times(&self.events_of(source))?, |time| Some(seconds(time?.0)))
            }
            Input::Value(source, Reading::Key(key)) => {
                self.events.batch.scan.keys.labels(key, &self.ordinals(source, key)?)?
            }
        })
    }
}
