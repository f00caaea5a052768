//! The values that `with` adds to the rows of a list.

use std::borrow::Cow;

use foldhash::HashMap;
use roaring::RoaringBitmap;

use super::Context;
use super::audience::UserMeasure;
use super::executor::{Executor, Workers};
use super::scan::{Chunk, Selection};
use crate::expr::Operand;
use crate::format::UserNumber;
use crate::kernels::{Bits, map};
use crate::{Cell, CellKind, Control, Heading, IdKind, KeySpec, Result};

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
    ) -> Result<Vec<Cell>> {
        if key.is_anonymous() {
            let ids = self.index.ids_of(shard, users.iter().copied().map(UserNumber))?;
            return Ok(map(ids, |id| (id.kind == IdKind::Device).into()));
        }
        let admit = |_| Ok(Some(RoaringBitmap::from_iter(users)));
        let mut executor = Executor::new(self.index, shard..shard + 1, control).admitting(&admit);
        executor.tags = Some(self.tags);
        if let Some(tree) = key.measure() {
            return UserMeasure::new(self.plan(), tree)?.cells(&executor, users, kind_of(key));
        }
        let texts = match key.key().of_one_tag() {
            Some(value) => self.of_tag(value, shard, users)?,
            None => self.on_last_events(&executor, key, (shard, users))?,
        };
        Ok(map(texts, Cell::from))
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
    ) -> Result<Vec<Option<String>>> {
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
        let ordinals = users.iter().map(|user| found.get(user).copied().unwrap_or(0));
        let mut texts = keys.labels(key, &Vec::from_iter(ordinals))?;
        let absent = Bits::of(users, |user| !found.contains_key(&user));
        let others = self.without_events(&spec.value(), shard, &absent.select(users))?;
        absent.iter().zip(others).for_each(|(place, text)| texts[place] = text);
        Ok(texts)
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
