//! One segment's share of a scan.

use std::ops::Range;

use roaring::RoaringBitmap;

use super::choice::Choice;
use super::filter::Filter;
use super::recipe::Recipe;
use super::user_rows::UserRows;
use super::{KeyColumn, KeyId, Plan, Shard, Span};
use crate::expr::Expr;
use crate::format::manifest::SegmentEntry;
use crate::format::{ColumnName, Marks, RankedBitmap, Segment, Times};
use crate::kernels::RankedBits;
use crate::{Control, Result};

/// The columns that put one user's rows of one instant in logged order.
pub(super) const TIE_BREAKERS: [ColumnName<'static>; 4] =
    [ColumnName::Sequence, ColumnName::Device, ColumnName::Batch, ColumnName::Position];

/// With more than one bucket in this many, reading all rows where they lie is as quick as an excerpt.
const FEW_BUCKETS: usize = 6;

pub(super) struct Part<'a> {
    pub entry: &'a SegmentEntry,
    pub segment: &'a Segment,
    pub dead: Option<&'a RoaringBitmap>,
    /// Its place in order of creation.
    pub age: usize,
    pub users: RankedBitmap<'a>,
    pub user_starts: Marks<'a>,
    pub times: Times<'a>,
    /// If the plan's span needs only a few of the buckets, those. Slabs then leave out the others.
    pub buckets: Option<Range<usize>>,
    /// One for each of the plan's selections.
    pub filters: Vec<Filter<'a>>,
    /// For each of the plan's keys that is a choice, one for each branch that has a `when`.
    pub whens: Vec<Vec<Filter<'a>>>,
    /// One for each of the plan's keys and then, if the shard has patches, for each tie-breaker.
    pub sources: Vec<Option<KeyColumn<'a>>>,
}

impl<'a> Part<'a> {
    /// For the shard's segment of some `age`.
    pub fn new(
        shard: &'a Shard<'a>,
        age: usize,
        plan: &Plan,
        control: &Control,
    ) -> Result<Part<'a>> {
        let (entry, segment, dead) = &shard.segments[age];
        let patched = shard.segments.iter().any(|(entry, ..)| entry.patch);
        let source =
            |name: ColumnName<'_>| segment.column(name)?.map(KeyColumn::of_rows).transpose();
        let keys = Vec::from_iter((0..).map(KeyId).zip(&shard.tables));
        let keys =
            shard.index.read_each(&keys, |&(key, table)| match plan.operand(key).sole_tag() {
                Some(tag) => KeyColumn::of_tag(table.as_ref(), tag),
                None => plan.column_of(key).map_or(Ok(None), source),
            });
        let tie_breakers = TIE_BREAKERS.into_iter().filter(|_| patched).map(source);
        let filter = |expr: &Expr| Filter::new((shard.index, segment), expr, control);
        let filters = shard.index.read_each(&plan.conditions, |condition| filter(&condition.expr));
        let whens = plan.recipes.iter().map(|recipe| match recipe {
            Recipe::Choice(Choice { branches, .. }) => {
                let whens = Vec::from_iter(branches.iter().flat_map(|it| &it.when));
                shard.index.read_each(&whens, |when| filter(when))
            }
            _ => Ok(Vec::new()),
        });
        let times = segment.times()?;
        Ok(Part {
            entry,
            segment,
            dead: dead.as_deref(),
            age,
            users: RankedBitmap::new(segment.users()?),
            user_starts: segment.user_starts()?,
            buckets: few_buckets(&times, plan.history())?,
            times,
            filters: filters?,
            whens: whens.collect::<Result<_>>()?,
            sources: keys?.into_iter().map(Ok).chain(tie_breakers).collect::<Result<_>>()?,
        })
    }

    /// For the `segment_rows` of some `users`: the first row of each burst, and the bursts' numbers.
    pub fn bursts_of(
        &self,
        segment_rows: Range<usize>,
        users: &UserRows,
    ) -> Result<(RankedBits, Range<usize>)> {
        let mut starts = self.times.burst_starts.read(segment_rows.clone())?;
        // They are there already in a sound file, and with them every row is in some burst.
        starts |= &users.user_starts;
        let starts = RankedBits::new(starts);
        let first = self.times.burst_starts.count_before(segment_rows.start)?;
        let bursts = first..first + starts.len();
        Ok((starts, bursts))
    }
}

fn few_buckets(times: &Times<'_>, span: Span) -> Result<Option<Range<usize>>> {
    let (Some(all), Some((from, until))) = (times.buckets, span.inclusive()) else {
        return Ok(None);
    };
    if from <= times.clock.first && times.clock.last <= until {
        return Ok(None);
    }
    let needed = all.meeting(times.clock.ticks_between(from, until))?;
    Ok(Some(needed).filter(|needed| needed.len() * FEW_BUCKETS <= all.len()))
}
