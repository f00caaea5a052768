//! The first step of a write that has input.

use super::message::{Message, Topic};
use super::outbox::Outbox;
use super::plan::Job;
use super::receipt::{Outcome, Reading};
use super::tags::TagRouter;
use super::task::Task;
use crate::draft::Draft;
use crate::draft::rows::Name;
use crate::format::manifest::shard_of;
use crate::identity::write::Spellings;
use crate::writer::batch::OpenBatch;
use crate::writer::dedupe::InputKeys;
use crate::{Error, EventBatch, IdKind, Link, Result, TagBatch, Zone, sort};

/// Checks one part of the input, and routes its rows to their shards. It writes no file.
///
/// After an error, drop it.
pub struct Intake<'a> {
    task: Task,
    outbox: Outbox<'a>,
    kind: InputKind,
    keys: Option<InputKeys>,
    spellings: Spellings,
}

enum InputKind {
    Events { batch: Box<OpenBatch>, links: bool, known_properties: usize },
    Tags(Box<TagRouter>),
}

impl Task {
    /// Starts on the part of the input numbered `part`. Input order is the order of these numbers.
    pub fn intake<'a>(
        self,
        part: u32,
        send: impl FnMut(Message) -> Result<()> + 'a,
    ) -> Result<Intake<'a>> {
        let kind = match &self.job {
            &Job::Events { links, .. } => {
                let known_properties = self.draft.manifest.schema.properties.len();
                InputKind::Events {
                    batch: OpenBatch::new(&self.draft)?.into(),
                    links,
                    known_properties,
                }
            }
            Job::Tags { date, .. } => InputKind::Tags(Box::new(TagRouter::on(&self.draft, date)?)),
            Job::Compact | Job::Reshard { .. } => return Err(unplanned("input")),
        };
        let keys = InputKeys::new(&self.draft, part);
        let (outbox, spellings) = (Outbox::new(&self.draft, part, send), Spellings::default());
        Ok(Intake { task: self, outbox, kind, keys, spellings })
    }
}

impl Intake<'_> {
    /// The time zone of the index's days.
    pub fn zone(&self) -> Result<Zone> {
        self.task.draft.manifest.schema.tz.parse()
    }

    /// As [`Writer::push`](crate::Writer::push).
    pub fn push(&mut self, events: EventBatch) -> Result<()> {
        let InputKind::Events { batch, links, .. } = &mut self.kind else {
            return Err(unplanned("events"));
        };
        let accept = |draft: &mut Draft, events| batch.accept(draft, events);
        let rows = self.spellings.add_accepted(&mut self.task.draft, events, accept)?;
        if !*links && rows.columns.get(&Name::Device).is_some_and(|it| !it.rows.is_empty()) {
            return Err(unplanned("devices"));
        }
        let Some(keys) = &mut self.keys else { return self.outbox.route_by_device(&rows) };
        self.outbox.route_keys(Topic::InputKeys, &keys.of(&rows))?;
        self.outbox.send_whole(&self.task.draft, &rows)
    }

    /// As [`Writer::push_links`](crate::Writer::push_links).
    pub fn push_links(&mut self, links: &[Link]) -> Result<()> {
        let InputKind::Events { batch, links: true, .. } = &mut self.kind else {
            return Err(unplanned("devices"));
        };
        links.iter().try_for_each(Link::check)?;
        batch.has_links |= !links.is_empty();
        self.spellings.add_links(links);
        let links = self.task.draft.drop_erased_links(links)?;
        let shards = self.outbox.shards;
        let target = |link: &Link| shard_of(IdKind::Device, &link.device, shards);
        let mut links: Vec<_> = links.iter().map(|link| (target(link), link)).collect();
        sort::by_key(&mut links, |&(target, _)| target);
        links.chunk_by(|a, b| a.0 == b.0).try_for_each(|own| {
            let fields = own.iter().map(|(_, it)| (&it.device, it.start, &it.user, it.end));
            self.outbox.items(Topic::Links, own[0].0, &fields.collect::<Vec<_>>())
        })
    }

    /// As [`TagWriter::push`](crate::TagWriter::push).
    pub fn push_tags(&mut self, tags: TagBatch) -> Result<()> {
        let InputKind::Tags(router) = &mut self.kind else { return Err(unplanned("tags")) };
        self.spellings.add_tagged(&tags.users);
        router.route(&self.task.draft, tags, &mut self.outbox)
    }

    /// Sends the rest. The coordinator's caller reviews the `note`, and the sum of the parts'
    /// fingerprints is the batch's [`Source::fingerprint`](crate::Source::fingerprint).
    pub fn finish(self, fingerprint: Option<u128>, note: serde_json::Value) -> Result<()> {
        let Intake { task: Task { plan, job, mut draft }, mut outbox, kind, keys, spellings } =
            self;
        if let (Job::Events { has_stored: true, .. }, Some(keys)) = (job, keys) {
            let hours = Vec::from_iter(keys.hours.0);
            (0..outbox.shards).try_for_each(|shard| outbox.items(Topic::Hours, shard, &hours))?;
        }
        let reading = match kind {
            InputKind::Events { batch, known_properties, .. } => Reading {
                events: batch.events,
                has_links: batch.has_links,
                columns: batch.columns,
                times: batch.times,
                names: draft.manifest.schema.properties.split_off(known_properties),
                fingerprint,
                ..Reading::default()
            },
            InputKind::Tags(router) => {
                Reading { names: Vec::from_iter(router.tags), ..Reading::default() }
            }
        };
        let reading = Reading { spellings: spellings.thinned(), note, ..reading };
        outbox.finish(draft, (plan, 0), 0, Outcome::Read(reading.into()))
    }
}

fn unplanned(what: &str) -> Error {
    Error::Query(format!("this write was not planned to take {what}"))
}
