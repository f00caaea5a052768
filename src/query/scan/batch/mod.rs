//! Rows in order of user and then in logged order, and the operators that read them.
//!
//! Operators take and give whole sets of rows, as [`Bits`], or lists of them. No query walks rows
//! one at a time through here.

mod calculated;
mod chosen;
mod columns;
mod compared;
mod computed;
mod gather;
mod logged_order;
mod pauses;
mod recent;
mod times;
mod values;

use std::cell::OnceCell;
use std::ops::Deref;

use chosen::Branchings;
use gather::Gathered;
pub(crate) use pauses::Pauses;
use recent::RecentBursts;
use values::RowPeriods;
pub(crate) use values::Unchanged;

use super::slab::Slab;
use super::taken::Taken;
use super::user_rows::UserRows;
use super::{Chunk, Scan, Selection, cached};
use crate::kernels::{Bits, map};
use crate::{Result, Timestamp};

/// An operator looks for a deadline each time that it has done this many rows of a list.
const ROWS_PER_CHECK: usize = 1 << 18;

/// Rows that are in no selection may lie among them. Only the rows of selections may be listed.
pub(crate) struct Batch<'a> {
    pub scan: &'a Scan<'a>,
    source: Source<'a>,
    /// No row is earlier than the first of these or later than the second.
    bounds: (Timestamp, Timestamp),
    selections: Vec<OnceCell<Bits>>,
    ties: OnceCell<Bits>,
    recent_bursts: OnceCell<RecentBursts>,
    /// For each key that is a period.
    periods: Vec<OnceCell<RowPeriods>>,
    /// For each key that is a choice.
    branchings: Vec<OnceCell<Box<Branchings>>>,
}

enum Source<'a> {
    /// A slab, less the rows of users who are in another batch, if there are any.
    InPlace(&'a Slab<'a>, Option<Bits>),
    Gathered(Box<Gathered<'a>>),
}

impl Deref for Batch<'_> {
    type Target = UserRows;

    fn deref(&self) -> &UserRows {
        match &self.source {
            Source::InPlace(slab, _) => slab,
            Source::Gathered(gathered) => &gathered.user_rows,
        }
    }
}

impl<'a> Batch<'a> {
    pub(super) fn in_place(slab: &'a Slab<'a>, without: Option<&Bits>) -> Batch<'a> {
        let without = without.filter(|users| !users.intersection(&slab.users).is_empty());
        let source = Source::InPlace(slab, without.map(|users| slab.rows_of(users)));
        Batch::new(slab.scan, source, slab.live_bounds())
    }

    /// All the live rows of some users.
    pub(super) fn gathered(chunk: &Chunk<'a>, users: &Bits) -> Result<Batch<'a>> {
        Batch::of_taken(chunk, chunk.slabs.iter().map(|it| Taken::of_users(it, users)).collect())
    }

    /// The rows that are `taken` from each of the chunk's slabs.
    pub(super) fn of_taken(chunk: &Chunk<'a>, taken: Vec<Taken>) -> Result<Batch<'a>> {
        let bounds = chunk.slabs.iter().map(Slab::live_bounds);
        let bounds = bounds.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).expect("a chunk has rows");
        Ok(Batch::new(chunk.scan, Source::Gathered(Box::new(Gathered::new(chunk, taken)?)), bounds))
    }

    fn new(scan: &'a Scan<'a>, source: Source<'a>, bounds: (Timestamp, Timestamp)) -> Batch<'a> {
        let selections = vec![OnceCell::new(); scan.plan.conditions.len()];
        let periods = scan.plan.keys.iter().map(|_| OnceCell::new()).collect();
        let branchings = scan.plan.keys.iter().map(|_| OnceCell::new()).collect();
        let (ties, recent_bursts) = Default::default();
        Batch { scan, source, bounds, selections, ties, recent_bursts, periods, branchings }
    }

    /// Fails if the query should stop.
    pub fn check(&self) -> Result<()> {
        self.scan.control.check()
    }

    /// The rows of a selection.
    pub fn selection(&self, selection: Selection) -> Result<&Bits> {
        let cell = &self.selections[selection.0];
        match &self.source {
            Source::InPlace(slab, None) => slab.selection(selection),
            Source::InPlace(slab, Some(without)) => {
                cached(cell, || Ok(slab.selection(selection)?.difference(without)))
            }
            Source::Gathered(it) => cached(cell, || it.selection(selection)),
        }
    }

    /// Keeps those of `rows` that are in a selection. The fewer they are, the less it may cost.
    pub fn narrow(&self, selection: Selection, rows: &mut Bits) -> Result<()> {
        if let Source::InPlace(slab, None) = self.source {
            return slab.narrow(selection, rows);
        }
        if !rows.is_empty() {
            *rows &= self.selection(selection)?;
        }
        Ok(())
    }

    /// The rows that have the same user as the row before, and follow it in the same slab.
    pub(super) fn consecutive(&self) -> Bits {
        match &self.source {
            Source::InPlace(..) => self.same_user().clone(),
            Source::Gathered(gathered) => self.same_user().difference(gathered.range_starts()),
        }
    }

    /// The slab that each of `rows` is from, and its row there.
    pub(super) fn origins(&self, rows: &[u32]) -> Result<Vec<(&'a Slab<'a>, u32)>> {
        self.each(rows, |slab, rows| Ok(map(rows, |&row| (slab, row))))
    }

    /// A set that each slab knows for its own rows.
    fn bits(&self, of: impl Fn(&'a Slab<'a>) -> Result<Bits>) -> Result<Bits> {
        self.check()?;
        match &self.source {
            Source::InPlace(slab, _) => of(slab),
            Source::Gathered(gathered) => gathered.bits(of),
        }
    }

    /// What its own slab says of each of `rows`.
    fn each<T: Copy>(
        &self,
        rows: &[u32],
        of: impl Fn(&'a Slab<'a>, &[u32]) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let mut blocks = rows.chunks(ROWS_PER_CHECK).map(|rows| {
            self.check()?;
            match &self.source {
                Source::InPlace(slab, _) => of(slab, rows),
                Source::Gathered(gathered) => gathered.each(rows, &of),
            }
        });
        let mut all = blocks.next().transpose()?.unwrap_or_default();
        blocks.try_for_each(|block| block.map(|block| all.extend(block)))?;
        Ok(all)
    }
}
