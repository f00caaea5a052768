//! What a task tells the coordinator.
//!
//! A receipt travels with the task's other messages, from stage to stage. So the engine has only
//! one result to collect, and each stage builds on the very files that are committed.

use serde::{Deserialize, Serialize};

use super::message::Topic;
use super::outbox::Outbox;
use crate::draft::Draft;
use crate::format::manifest::{ColumnCounts, LinkRunEntry, ShardEntry};
use crate::format::snapshot::TableEntry;
use crate::identity::write::Spellings;
use crate::sealed::seal;
use crate::writer::dedupe::resolve::Resolution;
use crate::writer::times::Times;
use crate::{Result, Summary};

#[derive(Serialize, Deserialize)]
pub(super) struct Receipt {
    pub plan: u64,
    pub sent: u64,
    pub received: u64,
    pub created: Vec<String>,
    pub summary: Summary,
    pub outcome: Outcome,
}

#[derive(Serialize, Deserialize)]
pub(in crate::writer) enum Outcome {
    Read(Box<Reading>),
    Resolved(Resolution),
    Links(Vec<LinkRunEntry>),
    /// A shard's entry, without its links.
    Rows(ShardEntry),
    /// A shard's entry, and its tables of each snapshot that the write makes or keeps.
    Shard(ShardEntry, Vec<Vec<TableEntry>>),
    Scattered,
}

/// What an intake saw.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::writer) struct Reading {
    pub events: u64,
    pub has_links: bool,
    pub columns: ColumnCounts,
    pub times: Times,
    pub spellings: Spellings,
    /// The tags, or the properties that are new to the index.
    pub names: Vec<String>,
    pub fingerprint: Option<u128>,
    pub note: serde_json::Value,
}

impl Outbox<'_> {
    /// Ends a task of `stage`, counting the intakes as 0.
    pub(super) fn finish(
        mut self,
        mut draft: Draft,
        (plan, stage): (u64, u32),
        received: u64,
        outcome: Outcome,
    ) -> Result<()> {
        self.flush()?;
        // Before the receipt leaves, since from then on the files may be committed.
        let created = std::mem::take(&mut draft.created);
        let summary = std::mem::take(&mut draft.summary);
        let receipt = Receipt { plan, sent: self.sent, received, created, summary, outcome };
        self.post(self.sender as usize % self.shards, (Topic::Receipts, stage), &seal(&receipt))
    }
}
