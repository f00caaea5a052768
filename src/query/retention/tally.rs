//! The counts of each cohort, and the figures that they make.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::schedule::Schedule;
use crate::query::Merge;
use crate::time::Calendar;
use crate::{Cohort, Figures, Timestamp};

#[derive(Serialize, Deserialize)]
pub(super) struct Counts {
    pub users: u64,
    /// With `align = user`, the time of the latest start event.
    pub last_start: Timestamp,
    /// The users who returned in each period or, with `on_or_after`, who last did so in it.
    /// It stops at the last period that has any.
    pub returned: Vec<u64>,
}

impl Counts {
    pub fn new(cohort: Timestamp) -> Counts {
        Counts { users: 0, last_start: cohort, returned: Vec::new() }
    }

    #[inline(always)]
    pub fn add_return(&mut self, period: usize) {
        if period >= self.returned.len() {
            self.returned.resize(period + 1, 0);
        }
        self.returned[period] += 1;
    }
}

/// Cohorts, by the start of their period.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::query) struct Triangle(BTreeMap<Timestamp, Counts>);

impl Triangle {
    pub(super) fn add_cohort(&mut self, cohort: Timestamp, other: &Counts) {
        let counts = self.0.entry(cohort).or_insert_with(|| Counts::new(cohort));
        counts.users += other.users;
        counts.last_start = counts.last_start.max(other.last_start);
        counts.returned.resize(counts.returned.len().max(other.returned.len()), 0);
        counts.returned.iter_mut().zip(&other.returned).for_each(|(sum, more)| *sum += more);
    }

    pub(super) fn add(&mut self, other: &Triangle) {
        other.0.iter().for_each(|(&cohort, counts)| self.add_cohort(cohort, counts));
    }

    pub(super) fn users(&self) -> u64 {
        self.0.values().map(|counts| counts.users).sum()
    }

    pub(super) fn figures(self, schedule: &mut Schedule, calendar: &Calendar) -> Figures {
        let cohort = |(start, Counts { users, last_start, mut returned }): (Timestamp, Counts)| {
            if schedule.on_or_after {
                (1..returned.len()).rev().for_each(|n| returned[n - 1] += returned[n]);
            }
            let (begun, ended) = schedule.progress(start, last_start);
            let count = |n: usize| (n < begun).then(|| returned.get(n).copied().unwrap_or(0));
            let returned = (0..schedule.len).map(count).collect();
            Cohort::new(calendar.label(schedule.period, start), users, returned, ended)
        };
        Figures::Retention { cohorts: self.0.into_iter().map(cohort).collect() }
    }
}

impl Merge for Triangle {
    fn merge(&mut self, other: Triangle) {
        self.add(&other);
    }
}
