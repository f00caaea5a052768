//! The times of the oldest and the newest event that pass the standing filter.
//!
//! The manifest has those of the stored events, and one that passes is nearly always close by. So the
//! search goes inwards from each end, in spans that grow quickly.

use crate::index::View;
use crate::query::executor::Executor;
use crate::query::scan::{Chunk, Plan, Selection, Span};
use crate::time::Calendar;
use crate::{Control, Duration, Expression, Index, Result, Timestamp, sort};

const FIRST_SPAN: Duration = Duration::from_secs(600);
const GROWTH: u64 = 32;

#[derive(Clone, Copy, PartialEq, Hash)]
enum End {
    Oldest,
    Newest,
}

impl End {
    /// It is greater for a time that is nearer this end.
    fn rank(self, time: Timestamp) -> i128 {
        if self == End::Newest { time.0.into() } else { -i128::from(time.0) }
    }

    fn of(self, times: impl IntoIterator<Item = Timestamp>) -> Option<Timestamp> {
        times.into_iter().max_by_key(|&time| self.rank(time))
    }

    /// All that is at most `width` inwards from `edge`.
    fn span(self, edge: Timestamp, width: Duration) -> Span {
        match self {
            _ if width == Duration::MAX => Span::ALL,
            End::Newest => Span { from: Some(edge), before: None }.widened(width, Duration(0)),
            End::Oldest => Span { from: None, before: Some(edge) }.widened(Duration(0), width),
        }
    }
}

impl Index {
    /// The time of the oldest event that queries see. The filter may read their `calendar`.
    pub(crate) fn oldest_time(&self, calendar: &Calendar) -> Result<Option<Timestamp>> {
        self.time_at(End::Oldest, calendar)
    }

    /// The time of the newest one.
    pub(crate) fn newest_time(&self, calendar: &Calendar) -> Result<Option<Timestamp>> {
        self.time_at(End::Newest, calendar)
    }

    fn time_at(&self, end: End, calendar: &Calendar) -> Result<Option<Timestamp>> {
        let shards = self.manifest().shards.iter().enumerate();
        let edges = shards.filter_map(|(shard, entry)| {
            Some((shard, end.of(entry.segments.iter().flat_map(|it| [it.first, it.last]))?))
        });
        let Some(filter) = self.standing_filter()? else { return Ok(end.of(edges.map(|it| it.1))) };
        self.remember(("end", end, calendar), || {
            let (mut edges, mut best) = (Vec::from_iter(edges), None);
            sort::by_key(&mut edges, |&(_, edge)| -end.rank(edge));
            for (shard, edge) in edges {
                if best.is_none_or(|best| end.rank(best) < end.rank(edge)) {
                    let found = self.search((filter, calendar), shard, (end, edge))?;
                    best = end.of(best.into_iter().chain(found));
                }
            }
            Ok(best)
        })
    }

    fn search(
        &self,
        (filter, calendar): (&Expression, &Calendar),
        shard: usize,
        (end, edge): (End, Timestamp),
    ) -> Result<Option<Timestamp>> {
        let control = Control::new();
        let blank = Plan::of(&self.viewed(View::Renamed), calendar.clone(), Span::ALL)?;
        let (mut width, mut found) = (FIRST_SPAN, None);
        loop {
            let span = end.span(edge, width);
            // The span comes first, so that the filter is tried on few rows.
            let mut plan = blank.blank(span);
            let near = plan.select_span(Selection::ALL, span);
            let passing = plan.select(near, Some(filter))?;
            let visit = |chunk: &Chunk<'_>| {
                let mut ends = Vec::new();
                for batch in chunk.unordered_batches() {
                    ends.extend(end.of(batch.times_of(batch.selection(passing)?)?));
                }
                Ok(ends)
            };
            Executor::new(self, shard..shard + 1, &control).map_chunks(
                &plan,
                visit,
                |_, ends| {
                    found = end.of(ends.into_iter().chain(found));
                    Ok(())
                },
            )?;
            let mut segments = self.manifest().shards[shard].segments.iter();
            if found.is_some()
                || segments.all(|it| span.contains(it.first) && span.contains(it.last))
            {
                return Ok(found);
            }
            width = Duration(width.0.saturating_mul(GROWTH));
        }
    }
}
