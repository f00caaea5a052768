//! Deals rows out by shard, and sends each shard's once there are enough to be worth a message.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Serialize;

use super::message::{Message, Topic, compose};
use crate::format::manifest::shard_of;
use crate::sealed::seal;
use crate::writer::draft::Draft;
use crate::writer::parcel;
use crate::writer::rows::{Name, Rows, untag};
use crate::{Column, IdKind, Result};

/// The memory that one shard's rows take before they are sent, in bytes.
const PARCEL_COST: u64 = 2 << 20;

/// The memory that a time, a value or a distinct text takes while it waits, apart from the text.
const CELL_COST: u64 = 8;

pub(in crate::writer) struct Outbox<'a> {
    send: Box<dyn FnMut(Message) -> Result<()> + 'a>,
    pub(super) sender: u32,
    pub(super) shards: usize,
    serial: u64,
    /// Rows and other items, to be set against those that are received.
    pub(super) sent: u64,
    /// The topic and group of all the rows in `hands`.
    subject: (Topic, u32),
    hands: BTreeMap<usize, Hand>,
    held: u64,
    memory: u64,
}

#[derive(Default)]
struct Hand {
    rows: Rows,
    cost: u64,
}

impl<'a> Outbox<'a> {
    pub fn new(draft: &Draft, sender: u32, send: impl FnMut(Message) -> Result<()> + 'a) -> Self {
        Outbox {
            send: Box::new(send),
            sender,
            shards: draft.manifest.shards.len(),
            serial: 0,
            sent: 0,
            subject: (Topic::Events, 0),
            hands: BTreeMap::new(),
            held: 0,
            memory: draft.options.memory / 4,
        }
    }

    pub(super) fn forward(&mut self, shard: usize, bytes: Vec<u8>) -> Result<()> {
        (self.send)(Message { shard, bytes })
    }

    pub(super) fn post(&mut self, shard: usize, subject: (Topic, u32), body: &[u8]) -> Result<()> {
        self.serial += 1;
        self.forward(shard, compose(subject.0, subject.1, self.sender, self.serial, body))
    }

    pub fn items(&mut self, topic: Topic, shard: usize, items: &[impl Serialize]) -> Result<()> {
        self.sent += items.len() as u64;
        if items.is_empty() { Ok(()) } else { self.post(shard, (topic, 0), &seal(&items)) }
    }

    /// Sends each event to the shard of its owner.
    pub fn deal_by_owner(&mut self, rows: &Rows) -> Result<()> {
        self.deal((Topic::Events, 0), rows, &self.homes_of_owners(rows))
    }

    /// Sends each event to the shard of its device or, if it has none, of its owner.
    pub fn deal_by_device(&mut self, rows: &Rows) -> Result<()> {
        let mut homes = self.homes_of_owners(rows);
        for (row, device) in rows.columns.get(&Name::Device).into_iter().flat_map(Column::iter) {
            homes[row as usize] = shard_of(IdKind::Device, device, self.shards);
        }
        self.deal((Topic::Events, 0), rows, &homes)
    }

    fn homes_of_owners(&self, rows: &Rows) -> Vec<usize> {
        let owners = rows.columns.get(&Name::User).into_iter().flat_map(Column::iter);
        owners.map(|(_, id)| untag(id)).map(|(kind, id)| shard_of(kind, id, self.shards)).collect()
    }

    /// Sends each row to the shard that `homes` has for it, keeping their order.
    pub fn deal(&mut self, subject: (Topic, u32), rows: &Rows, homes: &[usize]) -> Result<()> {
        if subject != self.subject {
            self.flush()?;
            self.subject = subject;
        }
        let mut order: Vec<usize> = (0..homes.len()).collect();
        order.sort_by_key(|&row| homes[row]);
        let mut places = vec![0; homes.len()];
        for own in order.chunk_by(|&a, &b| homes[a] == homes[b]) {
            let hand = self.hands.entry(homes[own[0]]).or_default();
            own.iter().zip(hand.rows.len()..).for_each(|(&row, place)| places[row] = place);
            hand.rows.times.extend(own.iter().map(|&row| rows.times[row]));
            hand.cost += own.len() as u64 * CELL_COST;
        }
        self.held += homes.len() as u64 * CELL_COST;
        for (name, column) in &rows.columns {
            self.deal_column(name, column, homes, &places);
        }

        let full: Vec<_> = self.hands.extract_if(.., |_, hand| hand.cost > PARCEL_COST).collect();
        full.into_iter().try_for_each(|(shard, hand)| self.send_hand(shard, &hand))?;
        if self.held > self.memory { self.flush() } else { Ok(()) }
    }

    fn deal_column(&mut self, name: &Name, from: &Column, homes: &[usize], places: &[u32]) {
        let value = |(&row, &code): (&u32, &u32)| (homes[row as usize], places[row as usize], code);
        let mut values: Vec<_> = from.rows.iter().zip(&from.codes).map(value).collect();
        values.sort_by_key(|&(home, ..)| home);
        let mut codes: HashMap<u32, u32> = HashMap::default();
        for own in values.chunk_by(|a, b| a.0 == b.0) {
            let hand = self.hands.entry(own[0].0).or_default();
            let to = hand.rows.columns.entry(name.clone()).or_default();
            let mut cost = own.len() as u64 * CELL_COST;
            codes.clear();
            for &(_, place, code) in own {
                let code = *codes.entry(code).or_insert_with(|| {
                    cost += CELL_COST + from.text(code).len() as u64;
                    to.define(from.text(code))
                });
                to.push_code(place, code);
            }
            hand.cost += cost;
            self.held += cost;
        }
    }

    pub fn flush(&mut self) -> Result<()> {
        let hands = std::mem::take(&mut self.hands);
        hands.into_iter().try_for_each(|(shard, hand)| self.send_hand(shard, &hand))
    }

    fn send_hand(&mut self, shard: usize, Hand { rows, cost }: &Hand) -> Result<()> {
        self.held -= cost;
        self.sent += u64::from(rows.len());
        self.post(shard, self.subject, &parcel::encode(rows, &Vec::from_iter(0..rows.len())))
    }
}
