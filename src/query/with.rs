//! The values that `with` adds to the rows of a list.

use std::borrow::Cow;

use foldhash::HashMap;
use roaring::RoaringBitmap;

use super::Context;
use super::aggregate::Pairs;
use super::audience::UserMeasure;
use super::executor::{Executor, Workers};
use super::scan::{Chunk, Selection};
use crate::expr::Operand;
use crate::format::UserNumber;
use crate::kernels::{Bits, map};
use crate::{Cell, CellKind, Control, Heading, IdKind, KeySpec, Result};

/// A cell for each of some users, many of whom may share one.
#[derive(Default)]
pub(super) struct Coded {
    pub cells: Vec<Cell>,
    /// For each user, a position in `cells`.
    pub codes: Vec<u32>,
}

impl Coded {
    pub fn each(&self) -> impl Iterator<Item = Cell> {
        self.codes.iter().map(|&code| self.cells[code as usize].clone())
    }
}

/// The kind of the cells that a key adds.
pub(super) fn kind_of(key: &KeySpec) -> CellKind {
    match key.figure() {
        Some(measure) => Heading::of(&measure).kind,
        None if key.is_anonymous() => CellKind::Flag,
        None => CellKind::Text,
    }
}

impl Context<'_> {
    /// The cell that a key adds for each of some users of a shard.
    pub(super) fn of_users(
        &self,
        key: &KeySpec,
        (shard, users): (usize, &[u32]),
        control: &Control,
    ) -> Result<Coded> {
        if key.is_anonymous() {
            let ids = self.index.ids_of(shard, users.iter().copied().map(UserNumber))?;
            let codes = map(ids, |id| (id.kind == IdKind::Device).into());
            return Ok(Coded { cells: vec![false.into(), true.into()], codes });
        }
        let admit = |_| Ok(Some(RoaringBitmap::from_iter(users)));
        let mut executor = Executor::new(self.index, shard..shard + 1, control).admitting(&admit);
        executor.tags = Some(self.tags);
        if let Some(tree) = key.measure() {
            return UserMeasure::new(self.plan(), tree)?.cells(&executor, users, kind_of(key));
        }
        let Some(value) = key.key().of_one_tag() else {
            return self.on_last_events(&executor, key, (shard, users));
        };
        let cells = map(self.of_tag(value, shard, users)?, Cell::from);
        Ok(Coded { codes: Vec::from_iter(0..cells.len() as u32), cells })
    }

    fn of_tag(
        &self,
        (value, tag): (&Operand, &str),
        shard: usize,
        users: &[u32],
    ) -> Result<Vec<Option<String>>> {
        let (value, table) = (self.plan().bind(value)?, self.tags.table(shard, tag)?);
        let Some(column) = table.as_ref().map_or(Ok(None), |table| table.column(tag))? else {
            return Ok(vec![value.apply(None)?.map(Cow::into_owned); users.len()]);
        };
        let text = |index: Option<u32>| {
            let stored = index.map(|index| column.stored.keys.text(index)).transpose()?;
            Ok(value.apply(stored.as_deref())?.map(Cow::into_owned))
        };
        column.indexes(users)?.into_iter().map(text).collect()
    }

    /// Reads the key on each user's last event before the end of the range.
    fn on_last_events(
        &self,
        executor: &Executor<'_>,
        spec: &KeySpec,
        (shard, users): (usize, &[u32]),
    ) -> Result<Coded> {
        let mut plan = self.plan();
        plan.span.from = None;
        let (events, key) = (plan.select_span(Selection::ALL, plan.span), plan.key(spec.key())?);
        let visit = |(): &mut (), chunk: &Chunk<'_>| {
            let batch = chunk.batch_of(&chunk.users_with(events)?)?;
            let lasts = batch.each_user().lasts(batch.selection(events)?).to_vec();
            let numbers = batch.users_of(&lasts).into_iter().map(|it| chunk.number(it as usize).0);
            Ok(Vec::from_iter(numbers.zip(batch.ordinals(key, &lasts)?)))
        };
        let (keys, mut found) = (executor.keys(&plan), HashMap::default());
        executor.scan((&plan, &keys), &mut Workers::new(|| ()), visit, |_, ordinals| {
            found.extend(ordinals);
            Ok(())
        })?;
        let ordinals = map(users, |user| found.get(user).copied());
        let mut distinct = Pairs::default();
        let mut codes =
            distinct.number(&vec![0; users.len()], &map(&ordinals, |it| it.unwrap_or(0)));
        let mut texts = keys.labels(key, &distinct.seconds)?;
        let absent = Bits::of(&ordinals, |ordinal| ordinal.is_none());
        absent.iter().zip(texts.len() as u32..).for_each(|(place, code)| codes[place] = code);
        texts.extend(self.without_events(&spec.value(), shard, &absent.select(users))?);
        Ok(Coded { cells: map(texts, Cell::from), codes })
    }

    /// A value for some users who have no touches, but may have tags.
    fn without_events(
        &self,
        value: &Operand,
        shard: usize,
        users: &[u32],
    ) -> Result<Vec<Option<String>>> {
        if users.is_empty() {
            return Ok(Vec::new());
        }
        let (value, mut tags) = (self.plan().bind(value)?, HashMap::default());
        for leaf in value.leaves() {
            if let Operand::Tag(tag) = leaf
                && !tags.contains_key(leaf)
            {
                tags.insert(leaf, self.of_tag((leaf, tag), shard, users)?);
            }
        }
        let text = |place: usize| value.evaluate(&|leaf| tags.get(leaf)?[place].as_deref());
        (0..users.len()).map(|place| Ok(text(place)?.map(Cow::into_owned))).collect()
    }
}
