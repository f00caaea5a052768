//! One thread's cohorts. Times come from the bounds of bursts, and are decoded only in doubt.

use std::ops::ControlFlow;
use std::sync::Arc;

use foldhash::HashMap;

use super::schedule::Schedule;
use super::tally::{Counts, Triangle};
use crate::query::scan::{Grouped, Groups, KeyId, Plan, Row, Scan};
use crate::{Result, Timestamp};

const NEVER: Timestamp = Timestamp(i64::MAX);

pub(in crate::query) struct Cohorts {
    schedule: Schedule,
    is_grouped: bool,
    groups: Groups<Triangle>,
    /// The place in `open` of a group's cohort.
    places: HashMap<(u32, Timestamp), u32>,
    open: Vec<OpenCohort>,
}

struct OpenCohort {
    counts: Counts,
    calendar_ends: Arc<[Timestamp]>,
}

/// A user in a cohort.
#[derive(Clone, Copy)]
pub(super) struct Member<'a> {
    start: Row<'a>,
    /// With `align = user`, the time of the start event, once it has been needed.
    origin: Option<Timestamp>,
    cohort: u32,
    /// One more than the period of the last return so far, or 0.
    passed: u32,
}

impl Cohorts {
    pub(super) fn new(plan: &Plan, by: &[KeyId], schedule: Schedule) -> Cohorts {
        Cohorts {
            schedule,
            is_grouped: !by.is_empty(),
            groups: Groups::new(plan, by),
            places: HashMap::default(),
            open: Vec::new(),
        }
    }

    /// Counts a user in the cohort of their start event.
    #[inline(always)]
    pub(super) fn admit<'a>(&mut self, start: Row<'a>) -> Member<'a> {
        let group = if self.is_grouped { self.groups.tuples.number(start) } else { 0 };
        let period = start.period(&mut self.schedule.cohort_periods).0;
        let cohort = match self.places.get(&(group, period)) {
            Some(&cohort) => cohort,
            None => self.add_cohort(group, start, period),
        };
        let counts = &mut self.open[cohort as usize].counts;
        counts.users += 1;
        if self.schedule.elapsed.is_some() && start.bounds().1 > counts.last_start {
            counts.last_start = counts.last_start.max(start.time());
        }
        Member { start, origin: None, cohort, passed: 0 }
    }

    #[cold]
    fn add_cohort(&mut self, group: u32, start: Row<'_>, period: Timestamp) -> u32 {
        // Without `by`, this is what gives the only group its number.
        self.groups.of(start);
        let (cohort, calendar_ends) = (self.open.len() as u32, self.schedule.calendar_ends(period));
        self.places.insert((group, period), cohort);
        self.open.push(OpenCohort { counts: Counts::new(period), calendar_ends });
        cohort
    }

    /// Takes a member's return events in order. Breaks if the rest of the burst can add nothing.
    #[inline(always)]
    pub(super) fn count_return(
        &mut self,
        member: &mut Member<'_>,
        row: Row<'_>,
    ) -> ControlFlow<()> {
        if member.passed as usize > self.schedule.len {
            return ControlFlow::Break(());
        }
        if member.passed == 0 && is_earlier(row, member.start) {
            return ControlFlow::Continue(());
        }
        let (earliest, latest) = row.bounds();
        let (mut period, mut end) = self.period_at(member, earliest);
        if latest >= end {
            (period, end) = self.period_at(member, row.time());
        }
        if period >= member.passed as usize {
            let counts = &mut self.open[member.cohort as usize].counts;
            counts.add_return(period);
            if self.schedule.on_or_after && member.passed > 0 {
                counts.returned[member.passed as usize - 1] -= 1;
            }
            member.passed = period as u32 + 1;
        }
        if latest < end { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// Which of a member's periods holds `time`, and its end. The first period reaches back for
    /// ever, and all those past the reported ones are one.
    #[inline(always)]
    fn period_at(&self, member: &mut Member<'_>, time: Timestamp) -> (usize, Timestamp) {
        let Some(length) = self.schedule.elapsed else {
            let ends = &self.open[member.cohort as usize].calendar_ends;
            let period = ends.partition_point(|&end| end <= time);
            return (period, ends.get(period).copied().unwrap_or(NEVER));
        };
        let origin = *member.origin.get_or_insert_with(|| member.start.time());
        match (time.max(origin).since(origin).0 / length.0) as usize {
            period if period >= self.schedule.len => (self.schedule.len, NEVER),
            period => {
                let end = origin.0.saturating_add_unsigned((period as u64 + 1) * length.0);
                (period, Timestamp(end))
            }
        }
    }

    pub(super) fn finish(mut self, scan: &Scan<'_>) -> Result<Grouped<Triangle>> {
        for ((group, period), place) in self.places {
            self.groups.get(group).add_cohort(period, &self.open[place as usize].counts);
        }
        self.groups.finish(scan, Some)
    }
}

/// Whether `row` has an earlier time than `other`, which is the same user's.
#[inline(always)]
fn is_earlier(row: Row<'_>, other: Row<'_>) -> bool {
    let follows = std::ptr::eq(row.slab, other.slab) && row.row >= other.row;
    if follows || row.bounds().0 >= other.bounds().1 {
        return false;
    }
    row.bounds().1 < other.bounds().0 || row.time() < other.time()
}
