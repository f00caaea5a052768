//! The two ways to write: in one process, or in stages on a cluster whose tasks fail and repeat.

use std::sync::Arc;

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use stepdex::staged::{Coordinator, Events, Intake, Message, Task};
use stepdex::{
    Error, EventBatch, Field, Link, Moment, Result, Storage, Summary, TagBatch, TagWriter,
    WriteOptions, Writer,
};

#[derive(Clone, Copy, Debug)]
pub enum Engine {
    Alone,
    /// The seed of its mishaps.
    Staged(u64),
}

impl Engine {
    /// Builds in empty storage, and otherwise appends.
    pub fn add(
        self,
        storage: &Arc<dyn Storage>,
        options: WriteOptions,
        batches: Vec<EventBatch>,
        links: &[Link],
    ) -> Result<Summary> {
        let is_new = storage.list("").unwrap().is_empty();
        let Engine::Staged(seed) = self else {
            let start = if is_new { Writer::create } else { Writer::append };
            let mut writer = start(storage.clone(), options)?;
            batches.into_iter().try_for_each(|batch| writer.push(batch))?;
            links.chunks(1).try_for_each(|link| writer.push_links(link))?;
            return writer.commit();
        };
        let (mut events, columns) = (Events::default(), batches.iter().flat_map(|it| it.columns()));
        events.devices = !links.is_empty() || columns.into_iter().any(|it| it.0 == Field::Device);
        let start = if is_new { Coordinator::create } else { Coordinator::append };
        let coordinator = start(storage.clone(), options, events)?;
        let parts = batches.len() + links.len();
        run(storage, coordinator, seed, parts, |part, intake| match batches.get(part) {
            Some(batch) => intake.push(batch.clone()),
            None => intake.push_links(&links[part - batches.len()..][..1]),
        })
    }

    pub fn load_tags(
        self,
        storage: &Arc<dyn Storage>,
        options: WriteOptions,
        (theme, date): (&str, Moment),
        batches: Vec<TagBatch>,
    ) -> Result<Summary> {
        let Engine::Staged(seed) = self else {
            let mut writer = TagWriter::new(storage.clone(), theme, date, options)?;
            batches.into_iter().try_for_each(|batch| writer.push(batch))?;
            return writer.commit();
        };
        let coordinator = Coordinator::tags(storage.clone(), theme, date, options)?;
        let feed = |part: usize, intake: &mut Intake| intake.push_tags(batches[part].clone());
        run(storage, coordinator, seed, batches.len(), feed)
    }

    pub fn compact(self, storage: &Arc<dyn Storage>, options: WriteOptions) -> Result<Summary> {
        let Engine::Staged(seed) = self else { return stepdex::compact(storage.clone(), options) };
        run(storage, Coordinator::compact(storage.clone(), options)?, seed, 0, |_, _| Ok(()))
    }
}

type Send<'a> = &'a mut dyn FnMut(Message) -> Result<()>;

fn run(
    storage: &Arc<dyn Storage>,
    coordinator: Coordinator,
    seed: u64,
    parts: usize,
    feed: impl Fn(usize, &mut Intake) -> Result<()>,
) -> Result<Summary> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let task = || Task::new(storage.clone(), coordinator.plan());
    let mut mail = Vec::new();
    for part in 0..parts {
        mail.extend(attempts(&mut rng, |send| {
            let mut intake = task()?.intake(part as u32, send)?;
            feed(part, &mut intake)?;
            intake.finish(None, Default::default())
        })?);
    }
    for (stage, shards) in coordinator.stages().into_iter().enumerate() {
        mail.sort();
        let delivered = std::mem::take(&mut mail);
        for shard in 0..shards {
            let own = delivered.iter().filter(|message| message.shard == shard);
            let inbox = own.map(|message| Ok(message.bytes.clone()));
            mail.extend(attempts(&mut rng, |send| task()?.run(stage, shard, inbox.clone(), send))?);
        }
    }
    mail.shuffle(&mut rng);
    coordinator.commit(mail.into_iter().map(|message| message.bytes), |_| Ok(()))
}

/// Runs a task that may first fail part of the way, and may succeed twice. As when Spark loses an
/// executor's output, each shard then gets the messages of either run.
fn attempts(
    rng: &mut Xoshiro256PlusPlus,
    task: impl Fn(Send) -> Result<()>,
) -> Result<Vec<Message>> {
    if rng.random_bool(0.3) {
        let mut allowed = 0..rng.random_range(0..3);
        let outcome = task(&mut |_| allowed.next().map(drop).ok_or(Error::Cancelled));
        assert!(matches!(outcome, Ok(()) | Err(Error::Cancelled)), "{outcome:?}");
    }
    let succeed = || {
        let mut mail = Vec::new();
        let outcome = task(&mut |message| {
            mail.push(message);
            Ok(())
        });
        outcome.map(|()| mail)
    };
    let mut mail = succeed()?;
    if rng.random_bool(0.3) {
        let choices: u8 = rng.random();
        let is_late = |message: &Message| choices >> message.shard & 1 == 1;
        mail.retain(|message| !is_late(message));
        mail.extend(succeed()?.into_iter().filter(is_late));
    }
    Ok(mail)
}
