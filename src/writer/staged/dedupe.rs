//! The stages that drop duplicates, before any other stage sees the events.
//!
//! Keys go to the task of their id. The rows of each part stay together in one task, so that their
//! order still gives their numbers when the duplicates among them are known.

use std::collections::BTreeMap;

use super::message::{Inbox, Topic};
use super::outbox::Outbox;
use super::receipt::Outcome;
use crate::Result;
use crate::draft::rows::{MAX_CHUNK_ROWS, Rows, row_chunks};
use crate::draft::{Draft, row_codec};
use crate::sort;
use crate::writer::batch::OpenBatch;
use crate::writer::dedupe::DuplicateRows;
use crate::writer::dedupe::keys::{Key, Sorter};
use crate::writer::dedupe::stored::{Hours, StoredKeys};

impl Outbox<'_> {
    pub(super) fn route_keys(&mut self, topic: Topic, keys: &[Key]) -> Result<()> {
        let shards = self.shards as u128;
        let target = |key: &Key| (key.id % shards) as usize;
        let mut keys = keys.to_vec();
        sort::by_key(&mut keys, target);
        let mut by_target = keys.chunk_by(|a, b| target(a) == target(b));
        by_target.try_for_each(|own| self.items(topic, target(&own[0]), own))
    }

    /// Sends an intake's rows, as they are, to the task of its part.
    pub(super) fn send_whole(&mut self, draft: &Draft, rows: &Rows) -> Result<()> {
        self.sent += u64::from(rows.len());
        row_chunks(0..rows.len(), draft.options.memory).try_for_each(|chunk| {
            let body = row_codec::encode(rows, &Vec::from_iter(chunk));
            self.post(self.sender as usize % self.shards, (Topic::Events, 0), &body)
        })
    }

    /// Leaves the messages on `topics` for this shard's task of the next stage.
    fn pass_on(&mut self, shard: usize, inbox: &mut Inbox, topics: &[Topic]) -> Result<()> {
        for &topic in topics {
            while let Some(message) = inbox.next_message(topic)? {
                self.forward(shard, message.0)?;
            }
        }
        Ok(())
    }
}

impl Draft {
    /// Sends the keys of those of a shard's events that are near the input in time.
    pub(super) fn send_stored_keys(
        &mut self,
        shard: usize,
        inbox: &mut Inbox,
        outbox: &mut Outbox,
    ) -> Result<Outcome> {
        let mut hours = Hours::default();
        while let Some(more) = inbox.items::<i64>(Topic::Hours)? {
            hours.0.extend(more);
        }
        let all: Vec<_> = self.manifest.segments().cloned().collect();
        let stored = StoredKeys::new(self, OpenBatch::new(self)?.number, &all, hours);
        let (own, shards) = (self.manifest.shards[shard].segments.clone(), outbox.shards);
        let send = |_: &mut Draft, keys: &[Key]| outbox.route_keys(Topic::StoredKeys, keys);
        stored.read(self, &own, |position| position % shards == shard, send)?;
        outbox.pass_on(shard, inbox, &[Topic::InputKeys, Topic::Links, Topic::Events])?;
        Ok(Outcome::Scattered)
    }

    /// Finds the duplicates among a share of the ids, and tells the tasks that have their rows.
    pub(super) fn find_duplicates(
        &mut self,
        shard: usize,
        inbox: &mut Inbox,
        outbox: &mut Outbox,
    ) -> Result<Outcome> {
        let mut sorter = Sorter::default();
        for topic in [Topic::InputKeys, Topic::StoredKeys] {
            while let Some(keys) = inbox.items(topic)? {
                sorter.extend(self, &keys)?;
            }
        }
        let (batch, mut found) = (OpenBatch::new(self)?.number, Vec::new());
        let mut send = |found: &mut Vec<(u32, u64)>| {
            let shards = outbox.shards;
            let target = |&(part, _): &(u32, u64)| part as usize % shards;
            sort::by_key(found, target);
            let found = std::mem::take(found);
            let mut by_target = found.chunk_by(|a, b| target(a) == target(b));
            by_target.try_for_each(|own| outbox.items(Topic::Duplicates, target(&own[0]), own))
        };
        let resolution = self.resolve_keys(sorter, batch, shard, |part, row| {
            found.push((part, row));
            if found.len() as u64 == MAX_CHUNK_ROWS { send(&mut found) } else { Ok(()) }
        })?;
        send(&mut found)?;
        outbox.pass_on(shard, inbox, &[Topic::Links, Topic::Events])?;
        Ok(Outcome::Resolved(resolution))
    }
}

/// Routes the rows of some parts as their intakes would have, without the duplicates.
pub(super) fn drop_duplicates(
    shard: usize,
    inbox: &mut Inbox,
    outbox: &mut Outbox,
) -> Result<Outcome> {
    let mut by_part: BTreeMap<u32, DuplicateRows> = BTreeMap::new();
    while let Some(found) = inbox.items::<(u32, u64)>(Topic::Duplicates)? {
        for (part, row) in found {
            by_part.entry(part).or_default().rows.insert(row);
        }
    }
    outbox.pass_on(shard, inbox, &[Topic::Links])?;
    while let Some((mut rows, part)) = inbox.rows(Topic::Events)? {
        by_part.entry(part).or_default().remove_from(&mut rows);
        // Messages are delivered in order of sender, which must still be the order of the input.
        outbox.send_as(part)?;
        outbox.route_by_device(&rows)?;
    }
    outbox.send_as(shard as u32)?;
    Ok(Outcome::Scattered)
}
