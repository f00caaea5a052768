//! The parts that every query is composed of.
//!
//! A query says in a [`Plan`] which rows and keys it wants. A [`Scan`] opens a shard's segments
//! for that plan and cuts its users into [`Chunk`]s, which threads take in turn. A chunk has a slab
//! of rows from each segment, and gives them out as [`Batch`]es: whole sets and lists of rows, in
//! order of user and time, with no segment, patch or dead row to think of.

mod batch;
mod candidates;
mod choice;
mod chunk;
mod definitions;
mod excerpt;
mod filter;
mod key_column;
mod key_filter;
mod key_set;
mod keys;
mod part;
mod plan;
mod prefetch;
mod ranges;
mod recipe;
mod slab;
mod slab_times;
mod taken;
mod touch;
mod user_rows;

use std::cell::OnceCell;
use std::sync::Arc;

use roaring::RoaringBitmap;

pub(crate) use batch::{Batch, Pauses, Unchanged};
use candidates::Candidates;
pub(crate) use chunk::Chunk;
pub(crate) use filter::Filter;
pub(crate) use key_column::{KeyColumn, texts};
pub(crate) use keys::{GroupValue, Keys};
use part::Part;
pub(crate) use plan::{KeyId, Plan, Selection, Span, column_of, position_or_push};

use crate::format::Segment;
use crate::format::manifest::SegmentEntry;
use crate::index::live::LiveTable;
use crate::tags::TagView;
use crate::{Control, Index, Result, Timestamp, parallel, sort};

type DeadRows = Option<Arc<RoaringBitmap>>;

/// The segments of one shard that a plan needs, held open.
pub(crate) struct Shard<'a> {
    index: &'a Index,
    pub number: usize,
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
    pub fn with_tags(self, tags: Option<&TagView<'_>>, plan: &Plan) -> Result<Shard<'a>> {
        let tables = match tags {
            Some(tags) => tags.tables_for(self.number, &plan.keys)?,
            None => plan.keys.iter().map(|_| None).collect(),
        };
        Ok(Shard { tables, ..self })
    }

    pub fn segments(&self) -> impl Iterator<Item = &Segment> {
        self.segments.iter().map(|(_, segment, _)| &**segment)
    }
}

/// A plan, resolved against the segments of a shard.
pub(crate) struct Scan<'a> {
    pub shard: &'a Shard<'a>,
    pub plan: &'a Plan,
    pub keys: &'a Keys<'a>,
    pub control: &'a Control,
    /// Base segments in time order, then patches.
    parts: Vec<Part<'a>>,
    only: Option<&'a RoaringBitmap>,
    /// For the plan's anchor, unless `only` has few users already.
    candidates: Option<Candidates>,
}

impl<'a> Scan<'a> {
    /// With `only`, other users' rows are as if dead.
    pub fn new(
        shard: &'a Shard<'a>,
        plan: &'a Plan,
        keys: &'a Keys<'a>,
        only: Option<&'a RoaringBitmap>,
    ) -> Result<Scan<'a>> {
        let control = keys.control;
        let mut parts =
            parallel::try_map(0..shard.segments.len(), |it| Part::new(shard, it, plan, control))?;
        sort::by_key(&mut parts, |part| (part.entry.patch, part.entry.first));
        let mut scan = Scan { shard, plan, keys, control, parts, only, candidates: None };
        if let (Some(anchor), None) = (plan.anchor, scan.few_admitted()) {
            scan.candidates = Candidates::find(&scan.parts, plan, anchor)?;
        }
        Ok(scan)
    }

    /// The earliest time after the plan's span at which rows may have been left out.
    pub fn horizon(&self) -> Option<Timestamp> {
        let is_cut = |end: &Timestamp| {
            self.parts.iter().any(|part| part.buckets.is_some() && part.entry.last >= *end)
        };
        self.plan.span.before.filter(is_cut).or(self.shard.horizon)
    }
}

/// The value in `cell`, which `find` gives the first time.
pub(crate) fn cached<T>(cell: &OnceCell<T>, find: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(known) = cell.get() {
        return Ok(known);
    }
    find().map(|found| cell.get_or_init(|| found))
}
