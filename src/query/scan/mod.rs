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
mod slab;
mod timeline;

use std::ops::Range;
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
pub(crate) use slab::Slab;
pub(crate) use timeline::{Piece, Row, Timeline};

use super::tags::TagView;
use crate::format::manifest::SegmentEntry;
use crate::format::{Segment, UserNumber};
use crate::index::tables::LiveTable;
use crate::{Index, Result, Timestamp, UserId};

/// Rows of one segment in a chunk: a funnel's bitsets at this size fit the second-level cache.
const SLAB_ROWS: u64 = 1 << 16;

/// Rows in a chunk, however many segments they come from.
const MAX_CHUNK_ROWS: u64 = 1 << 20;

/// A chunk of its own costs about as much as this many rows in a larger one.
const CHUNK_COST_IN_ROWS: u64 = 1 << 13;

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
        Ok(Scan { shard, plan, parts, keys, only })
    }

    /// The earliest time in the later segments that were left unopened.
    pub fn horizon(&self) -> Option<Timestamp> {
        self.shard.horizon
    }

    pub fn user_id(&self, user: UserNumber) -> Result<UserId> {
        self.shard.index.user_id(self.shard.number, user)
    }

    /// Rising ranges of user numbers that cover everyone who could matter.
    pub fn user_ranges(&self) -> Result<Vec<Range<usize>>> {
        self.user_ranges_for(self.plan.anchor)
    }

    /// [`Scan::user_ranges`], with another anchor than the plan's.
    pub fn user_ranges_for(&self, anchor: Option<Selection>) -> Result<Vec<Range<usize>>> {
        let rows: u64 = self.parts.iter().map(|part| u64::from(part.segment.rows)).sum();
        let stretches = || self.parts.iter().flat_map(|part| part.users.bitmap.stretches());
        let mut stretches: Vec<Range<usize>> = stretches().filter(|it| !it.is_empty()).collect();
        stretches.sort_by_key(|stretch| stretch.start);
        let stretches = join(stretches, 0, usize::MAX);
        let numbers: usize = stretches.iter().map(Range::len).sum();
        let users_in = |some: u64| (some as f64 * numbers as f64 / rows.max(1) as f64) as usize;
        let chunk_rows = (SLAB_ROWS * self.parts.len() as u64).min(MAX_CHUNK_ROWS);
        let size = users_in(chunk_rows).clamp(1, MAX_CHUNK_ROWS as usize).next_multiple_of(64);

        if let Some(few) = self.candidates(anchor, rows / CHUNK_COST_IN_ROWS + 1)? {
            let users = few.iter().map(|user| user as usize..user as usize + 1);
            return Ok(join(users, users_in(CHUNK_COST_IN_ROWS), size));
        }
        let cut = |all: Range<usize>| {
            let starts = (all.start / 64 * 64..all.end).step_by(size);
            starts.map(move |start| start.max(all.start)..all.end.min(start + size))
        };
        Ok(stretches.into_iter().flat_map(cut).collect())
    }

    /// The users who could matter, if it is quick to find that they number about `limit` at most.
    fn candidates(&self, anchor: Option<Selection>, limit: u64) -> Result<Option<RoaringBitmap>> {
        if let Some(only) = self.only.filter(|only| only.len() <= limit) {
            return Ok(Some(only.clone()));
        }
        let Some(anchor) = anchor else { return Ok(None) };
        let mut users = RoaringBitmap::new();
        for part in &self.parts {
            match part.few_users(self.plan, anchor, limit.saturating_sub(users.len()))? {
                Some(few) => users |= few,
                None => return Ok(None),
            }
        }
        Ok(Some(users))
    }
}

/// Joins rising ranges that are at most `gap` apart, into ranges of about `size` at most.
fn join(
    ranges: impl IntoIterator<Item = Range<usize>>,
    gap: usize,
    size: usize,
) -> Vec<Range<usize>> {
    let mut joined: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        match joined.last_mut() {
            Some(last) if range.start <= last.end.saturating_add(gap) && last.len() < size => {
                last.end = last.end.max(range.end);
            }
            _ => joined.push(range),
        }
    }
    joined
}
