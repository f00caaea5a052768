//! One segment's share of a scan.

use roaring::RoaringBitmap;

use super::filter::Filter;
use super::{Plan, Selection};
use crate::Result;
use crate::expr::{Key, Operand};
use crate::format::manifest::SegmentEntry;
use crate::format::{ColumnName, Dictionary, Marks, RankedBitmap, Segment, Times, Values};
use crate::index::tables::{LiveTable, TagColumn};

/// The columns that put one user's rows of one instant in logged order.
pub(super) const TIE_BREAKERS: [ColumnName<'static>; 4] =
    [ColumnName::Sequence, ColumnName::Device, ColumnName::Batch, ColumnName::Position];

pub(super) struct Source<'a> {
    pub keys: Dictionary<'a>,
    pub values: Values<'a>,
    /// For a tag, whose values go by user number and not by row: the users deleted from its table.
    pub untagged: Option<&'a RoaringBitmap>,
}

pub(super) struct Part<'a> {
    pub entry: &'a SegmentEntry,
    pub segment: &'a Segment,
    pub dead: Option<&'a RoaringBitmap>,
    /// Its place in order of creation.
    pub age: usize,
    pub users: RankedBitmap<'a>,
    pub user_starts: Marks<'a>,
    pub times: Times<'a>,
    /// One for each of the plan's selections.
    pub filters: Vec<Filter<'a>>,
    /// One for each of the plan's keys and then, if the shard has patches, for each tie-breaker.
    pub sources: Vec<Option<Source<'a>>>,
}

impl<'a> Part<'a> {
    pub fn new(
        entry: &'a SegmentEntry,
        segment: &'a Segment,
        dead: Option<&'a RoaringBitmap>,
        age: usize,
        plan: &Plan,
        tables: &'a [Option<LiveTable>],
        patched: bool,
    ) -> Result<Part<'a>> {
        let source = |name: ColumnName<'_>| match segment.column(name)? {
            Some(column) => {
                Ok(Some(Source { keys: column.keys, values: column.values()?, untagged: None }))
            }
            None => Ok(None),
        };
        let of_users = |TagColumn { stored, values, dead }| Source {
            keys: stored.keys,
            values,
            untagged: Some(dead),
        };
        let keys = plan.keys.iter().enumerate().map(|(position, key)| match key {
            Key::Value(Operand::Tag(tag)) => match &tables[position] {
                Some(table) => Ok(table.column(tag)?.map(of_users)),
                None => Ok(None),
            },
            Key::Value(operand) => source(plan.column(operand)?),
            Key::Period(_) => Ok(None),
        });
        let tie_breakers = TIE_BREAKERS.into_iter().filter(|_| patched).map(source);
        let filters =
            plan.conditions.iter().map(|c| Filter::new(&segment.file, plan, &c.expr, true));
        Ok(Part {
            entry,
            segment,
            dead,
            age,
            users: RankedBitmap::new(segment.users()?),
            user_starts: segment.user_starts()?,
            times: segment.times()?,
            filters: filters.collect::<Result<_>>()?,
            sources: keys.chain(tie_breakers).collect::<Result<_>>()?,
        })
    }

    /// Some users who include all with a row in `selection`, if about `limit` at most will do.
    pub fn few_users(
        &self,
        plan: &Plan,
        mut selection: Selection,
        limit: u64,
    ) -> Result<Option<RoaringBitmap>> {
        let mut filters = Vec::new();
        while selection != Selection::ALL {
            filters.push(&self.filters[selection.0]);
            selection = plan.conditions[selection.0].among;
        }
        self.users_of_all(filters, limit)
    }

    fn users_of_all<'f>(
        &self,
        filters: impl IntoIterator<Item = &'f Filter<'f>>,
        limit: u64,
    ) -> Result<Option<RoaringBitmap>> {
        let each: Result<Vec<_>> = filters.into_iter().map(|it| self.users_of(it, limit)).collect();
        Ok(each?.into_iter().flatten().reduce(|a, b| a & b))
    }

    fn users_of(&self, filter: &Filter<'_>, limit: u64) -> Result<Option<RoaringBitmap>> {
        let mut users = RoaringBitmap::new();
        match filter {
            Filter::And(parts) => return self.users_of_all(parts, limit),
            Filter::Or(parts) => {
                for part in parts {
                    match self.users_of(part, limit.saturating_sub(users.len()))? {
                        Some(few) => users |= few,
                        None => return Ok(None),
                    }
                }
            }
            Filter::Posted(posted) => {
                let stored: u64 = posted.users.iter().map(|users| users.len()).sum();
                if posted.users.len() < posted.bitmaps.len()
                    || stored + posted.listed.len() as u64 > limit
                {
                    return Ok(None);
                }
                for &stored in &posted.users {
                    users |= stored.to_owned()?;
                }
                for &row in posted.listed.iter().filter(|&&row| row < self.segment.rows) {
                    let position = self.user_starts.rank(row as usize)?.wrapping_sub(1);
                    users.extend(self.users.nth(position));
                }
            }
            Filter::Without(_) | Filter::Scanned(..) | Filter::Chosen(_) => return Ok(None),
        }
        Ok(Some(users))
    }
}
