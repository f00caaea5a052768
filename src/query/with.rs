//! The values that `with` adds to the rows of a list.

use std::borrow::Cow;

use foldhash::HashMap;
use roaring::RoaringBitmap;

use super::Context;
use super::executor::{Executor, Workers};
use super::scan::{Chunk, Selection};
use crate::expr::Key;
use crate::{Control, Result};

impl Context<'_> {
    /// The text of a key for each of some users of a shard.
    pub(super) fn of_users(
        &self,
        key: &Key,
        (shard, users): (usize, &[u32]),
        control: &Control,
    ) -> Result<Vec<Option<String>>> {
        let Some((value, tag)) = key.of_one_tag() else {
            return self.on_last_events(key, (shard, users), control);
        };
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
        key: &Key,
        (shard, users): (usize, &[u32]),
        control: &Control,
    ) -> Result<Vec<Option<String>>> {
        let mut plan = self.plan();
        plan.span.from = None;
        let (events, key) = (plan.select_span(Selection::ALL, plan.span), plan.key(key)?);
        let admit = |_| Ok(Some(RoaringBitmap::from_iter(users)));
        let mut executor = Executor::new(self.index, shard..shard + 1, control).admitting(&admit);
        executor.tags = Some(self.tags);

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
        keys.labels(key, &Vec::from_iter(ordinals))
    }
}
