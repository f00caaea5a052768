//! `first_touch` and `last_touch`: a value that is carried forward from a user's earlier events.
//!
//! An event that has the value is a *source*. A chunk's sources are found once, in logged order. Each
//! slab then keeps its rows as runs that have the same sources behind them, so a touch reads like a
//! column that is stored in runs, and its ordinals are those of the value.

use std::ops::Range;
use std::rc::Rc;

use super::recipe::TouchOf;
use super::slab::Slab;
use super::{Batch, Chunk, Selection};
use crate::kernels::{Bits, RankedBits, Stretches, map};
use crate::{Result, Timestamp};

/// A chunk's sources, by user and then in logged order.
struct Sources {
    /// Empty if the touch is of time.
    ordinals: Vec<u32>,
    /// Empty unless it is, or has a window.
    times: Vec<Timestamp>,
}

/// A touch on the rows of one slab.
pub(super) struct Trail {
    touch: TouchOf,
    sources: Rc<Sources>,
    /// The first row of each run, and its user's sources up to that row.
    starts: RankedBits,
    behind: Vec<Range<u32>>,
}

impl<'a> Chunk<'a> {
    /// Gives every slab its trails. Users who may be passed over get none that mean anything.
    pub(super) fn trace_touches(&self) -> Result<()> {
        let plan = self.scan.plan;
        let wanted = plan.before_touches(plan.anchor.unwrap_or(Selection::ALL));
        let batch = self.batch_of(&self.users_with(wanted)?)?;
        // One touch reads another at its own sources, which may be any rows.
        let is_nested = plan.touches().any(|(_, touch)| plan.reads_touch(touch.key));
        let read = (plan.reads_only_anchor && !is_nested).then(|| batch.selection(wanted));
        let read = read.transpose()?;
        for (key, touch) in plan.touches() {
            for (slab, trail) in self.slabs.iter().zip(self.trace(&batch, touch, read)?) {
                slab.set_trail(key, trail);
            }
        }
        Ok(())
    }

    /// A trail for each slab. If only some rows are `read`, it may be wrong at the others.
    fn trace(&self, batch: &Batch<'a>, touch: TouchOf, read: Option<&Bits>) -> Result<Vec<Trail>> {
        let live = batch.selection(Selection::ALL)?;
        let mut present = batch.present(touch.key, live)?;
        if let Some(read) = read.filter(|_| !touch.is_first) {
            // Most sources give way to a later one before any row reads them.
            present = Stretches { joined: &batch.same_user().difference(&present) }
                .up_to(read)
                .intersection(&present);
        }
        let rows = match (touch.window, touch.is_first) {
            (Some(_), _) => present,
            (None, true) => batch.each_user().firsts(&present),
            (None, false) => Stretches { joined: &batch.unchanged(&[touch.key], &present)?.rows }
                .firsts(&present),
        };
        let is_timed = touch.is_of_time || touch.window.is_some();
        let times = if is_timed { batch.times_of(&rows)? } else { Vec::new() };
        let ordinals =
            if touch.is_of_time { Vec::new() } else { batch.ordinals_of(touch.key, &rows)? };
        let sources = Rc::new(Sources { ordinals, times });

        let firsts = batch.each_user().firsts(live);
        let starts = Stretches { joined: &batch.consecutive() }.firsts(live).union(&rows).to_vec();
        let (is_first, is_source) = (firsts.at(&starts), rows.at(&starts));
        // Row 0 starts a run in case no other does, so that every row is in one.
        let mut runs = vec![vec![(0, 0..0)]; self.scan.parts.len()];
        let mut behind = 0..0;
        for (position, (slab, row)) in batch.origins(&starts)?.into_iter().enumerate() {
            behind.start = if is_first.contains(position) { behind.end } else { behind.start };
            behind.end += u32::from(is_source.contains(position));
            runs[slab.part.age].push((row, behind.clone()));
        }
        let trail = |slab: &Slab<'_>| {
            let runs = &mut runs[slab.part.age];
            runs.sort_by_key(|&(row, _)| row);
            let runs = &runs[usize::from(runs.get(1).is_some_and(|&(row, _)| row == 0))..];
            let mut starts = slab.no_rows();
            runs.iter().for_each(|&(row, _)| starts.insert(row as usize));
            let behind = map(runs, |(_, behind)| behind.clone());
            Trail { touch, sources: Rc::clone(&sources), starts: RankedBits::new(starts), behind }
        };
        Ok(self.slabs.iter().map(trail).collect())
    }
}

impl Trail {
    pub fn ordinals(&self, slab: &Slab<'_>, rows: &[u32]) -> Result<Vec<u32>> {
        if self.touch.is_of_time {
            return slab.scan.keys.of_times(self.touch.key, &self.times(slab, rows)?);
        }
        self.read(slab, rows, |source| source.map_or(0, |it| self.sources.ordinals[it]))
    }

    /// For a touch that is of time.
    pub fn times(&self, slab: &Slab<'_>, rows: &[u32]) -> Result<Vec<Option<Timestamp>>> {
        self.read(slab, rows, |source| Some(self.sources.times[source?]))
    }

    /// What `read` makes of the source that each of `rows` takes its value from.
    #[inline(always)]
    fn read<T>(
        &self,
        slab: &Slab<'_>,
        rows: &[u32],
        read: impl Fn(Option<usize>) -> T,
    ) -> Result<Vec<T>> {
        let (times, runs) = (&self.sources.times, self.starts.stretches_of(rows));
        let behind = |run: u32| {
            let Range { start, end } = self.behind[run as usize];
            start as usize..end as usize
        };
        let Some(window) = self.touch.window else {
            // A first touch has one source for each user, which is then also the last.
            return Ok(map(runs, |run| read(behind(run).next_back())));
        };
        Ok(map(runs.into_iter().zip(slab.times()?.times(rows)?), |(run, time)| {
            let (behind, earliest) = (behind(run), time.saturating_sub(window));
            let source = match self.touch.is_first {
                true => behind.start + times[behind.clone()].partition_point(|&it| it < earliest),
                false => behind.end.saturating_sub(1),
            };
            read(Some(source).filter(|it| behind.contains(it) && times[*it] >= earliest))
        }))
    }

    /// As [`Slab::changes`].
    pub fn changes(&self) -> Option<Bits> {
        self.touch.window.is_none().then(|| Bits::clone(&self.starts))
    }
}
