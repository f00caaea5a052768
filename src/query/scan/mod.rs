//! The parts that every query is composed of.
//!
//! A query says in a [`Plan`] which rows and keys it wants. A [`Scan`] opens a shard's segments
//! for that plan and cuts its users into [`Chunk`]s, which threads take in turn. A chunk has a
//! [`Slab`] of rows from each segment, for work on whole bitsets, and a [`Timeline`] for each user,
//! which hides segments, patches and dead rows.

mod choice;
mod chunk;
mod filter;
mod groups;
mod key_set;
mod keys;
mod merge;
mod part;
mod plan;
mod ranges;
mod slab;
mod timeline;

use std::sync::Arc;

use rayon::prelude::*;
use roaring::RoaringBitmap;

pub(crate) use chunk::Chunk;
pub(crate) use filter::{Filter, Posted};
pub(crate) use groups::{GroupValue, Grouped, Groups, Tuples};
pub(crate) use keys::KeyValue;
use keys::KeyValues;
use part::Part;
pub(crate) use plan::{KeyId, Plan, Selection, Span};
use ranges::Candidates;
pub(crate) use slab::Slab;
pub(crate) use timeline::{Piece, Row, Timeline};

use super::tags::TagView;
use crate::format::manifest::SegmentEntry;
use crate::format::{Segment, UserNumber};
use crate::index::tables::LiveTable;
use crate::{Index, Result, Timestamp, UserId};

type DeadRows = Option<Arc<RoaringBitmap>>;

/// The segments of one shard that a plan needs, held open.
pub(crate) struct Shard<'a> {
    index: &'a Index,
    number: usize,
    /// In order of creation.
    segments: Vec<(&'a SegmentEntry, Arc<Segment>, DeadRows)>,
    horizon: Option<Timestamp>,
    /// For each of the plan's keys that is a tag, its table.
    tables: Vec<Option<LiveTable>>,
}

impl<'a> Shard<'a> {
    /// Opens the segments that have rows in `span`, and no others.
    pub fn open(index: &'a Index, number: usize, span: Span) -> Result<Shard<'a>> {
        let entries = &index.manifest().shards[number].segments;
        let open = |entry| Ok((entry, index.segment(entry)?, index.dead_rows(entry)?));
        let wanted = entries.iter().filter(|entry| span.meets(entry.first, entry.last));
        let later =
            entries.iter().filter(|entry| span.before.is_some_and(|end| entry.first >= end));
        let horizon = later.map(|entry| entry.first).min();
        let segments = wanted.map(open).collect::<Result<_>>()?;
        Ok(Shard { index, number, segments, horizon, tables: Vec::new() })
    }

    /// Also opens the tables that a plan needs if some of its keys are tags.
    pub fn with_tags(self, tags: &TagView<'_>, plan: &Plan) -> Result<Shard<'a>> {
        Ok(Shard { tables: tags.tables_for(self.number, &plan.keys)?, ..self })
    }

    pub fn segments(&self) -> impl Iterator<Item = &Segment> {
        self.segments.iter().map(|(_, segment, _)| &**segment)
    }
}

/// A plan, resolved against the segments of a shard.
pub(crate) struct Scan<'a> {
    shard: &'a Shard<'a>,
    pub plan: &'a Plan,
    /// Base segments in time order, then patches.
    parts: Vec<Part<'a>>,
    keys: Vec<KeyValues>,
    only: Option<&'a RoaringBitmap>,
    /// For the plan's anchor, unless `only` has few users already.
    candidates: Option<Candidates>,
}

impl<'a> Scan<'a> {
    /// With `only`, other users' rows are as if dead.
    pub fn new(
        shard: &'a Shard<'a>,
        plan: &'a Plan,
        only: Option<&'a RoaringBitmap>,
    ) -> Result<Scan<'a>> {
        let patched = shard.segments.iter().any(|(entry, ..)| entry.patch);
        let parts = shard.segments.par_iter().enumerate().map(|(age, (entry, segment, dead))| {
            Part::new(entry, segment, dead.as_deref(), age, plan, &shard.tables, patched)
        });
        let mut parts = parts.collect::<Result<Vec<_>>>()?;
        parts.sort_by_key(|part| (part.entry.patch, part.entry.first));
        let keys = plan.key_ids().map(|key| KeyValues::new(key, plan, &parts)).collect();
        let mut scan = Scan { shard, plan, parts, keys, only, candidates: None };
        if let (Some(anchor), None) = (plan.anchor, scan.few_admitted()) {
            scan.candidates = Candidates::find(&scan.parts, plan, anchor)?;
        }
        Ok(scan)
    }

    /// The earliest time in the later segments that were left unopened.
    pub fn horizon(&self) -> Option<Timestamp> {
        self.shard.horizon
    }

    pub fn user_id(&self, user: UserNumber) -> Result<UserId> {
        self.shard.index.user_id(self.shard.number, user)
    }
}
