//! The queries whose results are tags, and the day on which a query reads its tags.

mod derive;
mod export;

pub(crate) use derive::Derivation;

use super::evaluator::{Context, Evaluator};
use super::list::{Emit, ListRows, Part};
use super::run::{Job, dispatch};
use crate::tags::TagView;
use crate::time::Day;
use crate::{Control, Index, Query, Result, Scope, TimeRange, Timestamp, UserId};

impl<'a> TagView<'a> {
    /// The tags that a query with this scope and range reads.
    pub fn new(index: &'a Index, scope: &Scope, range: &TimeRange) -> TagView<'a> {
        TagView::on(index, as_of(scope, range).map(|time| Day::holding(time, &range.zone).date))
    }
}

fn as_of(scope: &Scope, range: &TimeRange) -> Option<Timestamp> {
    scope.as_of.map(|moment| moment.resolve(&range.zone)).or(range.from)
}

impl Index {
    /// The day of `as_of`, or else the range's first, or else that of the newest event.
    pub(crate) fn as_of_day(&self, scope: &Scope) -> Result<Day> {
        let range = self.range_of(scope)?;
        let time = match as_of(scope, &range) {
            Some(time) => time,
            None => self.newest_time(&range.calendar())?.unwrap_or(Timestamp(0)),
        };
        Ok(Day::holding(time, &range.zone))
    }

    /// Passes the listed users to `sink`, some at a time.
    pub(crate) fn each_listed(
        &self,
        query: &Query,
        control: &Control,
        mut sink: impl FnMut(Vec<UserId>) -> Result<()>,
    ) -> Result<()> {
        dispatch(self, query, Listing { control, sink: &mut sink })
    }
}

struct Listing<'a> {
    control: &'a Control,
    sink: &'a mut dyn FnMut(Vec<UserId>) -> Result<()>,
}

impl Job for Listing<'_> {
    type Output = ();

    fn run(self, context: Context<'_>, kind: &impl Evaluator) -> Result<()> {
        let take = &mut |shard, Part { rows: ListRows(mut rows), .. }| {
            rows.dedup_by_key(|row| row.0);
            (self.sink)(context.index.ids_of(shard, rows.iter().map(|row| row.0))?)
        };
        let emit = Emit { finish: &|_, rows| Ok(Part { rows, ..Part::default() }), take };
        context.run(kind, 0..context.index.shards(), self.control, emit).map(drop)
    }
}
