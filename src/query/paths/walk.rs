//! What paths and transitions share: which events they pass, as which nodes, and where they stop.

use std::ops::Range;

use crate::expr::{Key, Operand};
use crate::format::BURST_GAP;
use crate::kernels::Bits;
use crate::query::scan::{GroupValue, KeyId, Plan, Row, Scan, Selection, Timeline, Tuples};
use crate::{DEFAULT_GAP, Duration, KeySpec, Paths, Result};

/// Which way in time a path is followed from its anchor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    On,
    Back,
}

impl Direction {
    /// Orders two things, of which `near` is the nearer to the anchor.
    #[inline(always)]
    pub fn in_time_order<T>(self, near: T, far: T) -> (T, T) {
        match self {
            Direction::On => (near, far),
            Direction::Back => (far, near),
        }
    }

    /// The one of `rows` that a path through `range` meets first.
    #[inline(always)]
    pub fn nearest(self, rows: &Bits, range: Range<usize>) -> Option<usize> {
        match self {
            Direction::On => rows.first_in(range),
            Direction::Back => rows.last_in(range),
        }
    }
}

pub(super) struct Walk {
    pub visible: Selection,
    pub node: KeyId,
    collapse: bool,
    /// With `within_session`, the pause that ends a session.
    pub gap: Option<Duration>,
}

impl Walk {
    pub fn new(plan: &mut Plan, query: &Paths) -> Result<Walk> {
        let in_range = plan.select_span(Selection::ALL, plan.span);
        let event_name = Key::Value(Operand::Event);
        Ok(Walk {
            visible: plan.select(in_range, query.scope.filter.as_ref())?,
            node: plan.key(query.node.as_ref().map_or(&event_name, KeySpec::key))?,
            collapse: query.collapse,
            gap: query.within_session.then(|| query.gap.unwrap_or(DEFAULT_GAP)),
        })
    }

    /// Whether a path may lead from one row to a later one.
    #[inline(always)]
    pub fn joins<'t>(&self, timeline: &Timeline<'t>, earlier: Row<'t>, later: Row<'t>) -> bool {
        let Some(gap) = self.gap else { return true };
        let times = &later.slab.times;
        let share_burst = earlier.piece == later.piece
            && later.slab.whole
            && times.burst_of(earlier.row) == times.burst_of(later.row);
        share_burst && gap >= BURST_GAP || has_no_pause(timeline, earlier, later, gap)
    }

    /// Whether two nodes in a row count as one.
    #[inline(always)]
    pub fn collapses(&self, node: u32, next: u32) -> bool {
        self.collapse && node == next
    }

    pub fn label(&self, plan: &Plan, node: &GroupValue) -> Option<String> {
        node.clone().label(plan, self.node)
    }
}

/// Events that are not visible keep a session open too.
#[inline(always)]
fn has_no_pause<'t>(timeline: &Timeline<'t>, first: Row<'t>, last: Row<'t>, gap: Duration) -> bool {
    let Some(longest) = gap.0.checked_sub(1).map(Duration) else { return false };
    let later = timeline.rows_after(first, Selection::ALL);
    let mut previous = first;
    later.take_while(|row| row.place() <= last.place()).all(|row| {
        let previous = std::mem::replace(&mut previous, row);
        if previous.piece == row.piece {
            row.slab.times.is_within(previous.row, row.row, longest)
        } else {
            row.time().since(previous.time()) <= longest
        }
    })
}

/// The name of each node that a thread has numbered.
pub(super) fn names(nodes: &Tuples, scan: &Scan<'_>) -> Result<Vec<GroupValue>> {
    (0..nodes.len()).map(|node| Ok(nodes.resolve(scan, node)?.remove(0))).collect()
}
