//! The figures of each kind of query. Constructors take counts and derive the ratios.
//!
//! A ratio or mean of nothing is `None`, never zero.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::{Cell, Cohort, Conversion, Explanation, Heading, Overall, TrendFigures};
use crate::Decimal;

const NANOS_PER_SECOND: f64 = 1e9;

pub(super) fn ratio(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// The figures of a whole query or of one group.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Figures {
    /// Of a funnel.
    #[non_exhaustive]
    Funnel {
        /// One entry for each step.
        steps: Vec<StepCount>,
        /// Those who have not converted, and have an entry whose window outlasts the data or the
        /// range.
        still_open: u64,
        /// Each column of `sum` with its total over the events that end a chain.
        #[serde(serialize_with = "as_object", skip_serializing_if = "Vec::is_empty")]
        sums: Vec<(Arc<str>, Decimal)>,
    },
    /// Of sessions.
    Sessions(SessionFigures),
    /// Of retention.
    #[non_exhaustive]
    Retention {
        /// The cohorts that have users, in time order.
        cohorts: Vec<Cohort>,
        /// The cohorts together.
        overall: Overall,
    },
    /// Of paths from a start or to an end.
    #[non_exhaustive]
    Paths {
        /// Every prefix, every suffix or, with both a start and an end, every whole path.
        paths: Vec<PathCount>,
    },
    /// Of paths with neither start nor end.
    #[non_exhaustive]
    Transitions {
        /// Every pair of consecutive nodes.
        transitions: Vec<Transition>,
    },
    /// Of a count.
    Count(CountFigures),
    /// Of an audience.
    #[non_exhaustive]
    Audience {
        /// The users who match.
        users: u64,
    },
    /// Of a trend.
    Trend(TrendFigures),
    /// Of sessions with `sum`.
    #[non_exhaustive]
    SummedSessions {
        /// All that there would be without `sum`.
        #[serde(flatten)]
        sessions: SessionFigures,
        /// Each column of `sum` with its total over the sessions' events.
        #[serde(serialize_with = "as_object")]
        sums: Vec<(Arc<str>, Decimal)>,
    },
    /// Of a pattern.
    #[non_exhaustive]
    Matches {
        /// How many matches there are.
        matches: u64,
        /// The distinct users who have one.
        users: u64,
    },
    /// Of `explain`.
    Explain(Explanation),
    /// Of the range that `explain` compares with.
    Conversion(Conversion),
}

impl Figures {
    /// The totals of `sum`, for the kinds that have one of each.
    pub fn sums(&self) -> &[(Arc<str>, Decimal)] {
        match self {
            Figures::Funnel { sums, .. } | Figures::SummedSessions { sums, .. } => sums,
            Figures::Count(count) => &count.sums,
            _ => &[],
        }
    }
}

/// How many got as far as one step.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct StepCount {
    /// The step's label, or else its expression.
    #[serde(serialize_with = "as_text")]
    pub label: Arc<str>,
    /// The users, sessions or attempts that reach the step.
    pub count: u64,
    /// Their share of the required step before, from 0 to 1.
    pub of_previous: Option<f64>,
    /// Their share of the first step, from 0 to 1.
    pub of_first: Option<f64>,
    /// With `timing`, for every step but the first.
    #[serde(flatten)]
    pub timing: Option<Timing>,
    /// Whether users may skip the step.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
}

impl StepCount {
    /// It takes the counts of the step, of the required step before it, and of the first.
    pub(crate) fn new(
        label: Arc<str>,
        optional: bool,
        [count, previous, first]: [u64; 3],
        timing: Option<Timing>,
    ) -> StepCount {
        let (of_previous, of_first) = (ratio(count, previous), ratio(count, first));
        StepCount { label, count, of_previous, of_first, timing, optional }
    }
}

fn as_text<S: Serializer>(text: &str, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(text)
}

/// The time from the first step to a later one, over the users who reach it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Timing {
    /// The middle time, or the mean of the middle two.
    pub median_seconds: Option<f64>,
    /// The mean.
    pub mean_seconds: Option<f64>,
    /// The 90th percentile, by nearest rank.
    pub p90_seconds: Option<f64>,
}

impl Timing {
    /// Summarizes one time for each user, in linear time. The times are left in another order.
    pub(crate) fn of(nanos: &mut [u64]) -> Timing {
        let count = nanos.len();
        if count == 0 {
            return Timing::default();
        }
        let total: u128 = nanos.iter().copied().map(u128::from).sum();
        // Each search is among the times up to the one found before it.
        let mut len = count;
        let [p90, above, below] =
            [count - count / 10 - 1, count / 2, (count - 1) / 2].map(|rank| {
                let found = *nanos[..len].select_nth_unstable(rank).1;
                len = rank + 1;
                u128::from(found)
            });
        let seconds = |sum: u128, count: usize| Some(sum as f64 / count as f64 / NANOS_PER_SECOND);
        Timing {
            median_seconds: seconds(below + above, 2),
            mean_seconds: seconds(total, count),
            p90_seconds: seconds(p90, 1),
        }
    }
}

/// A summary of some sessions.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SessionFigures {
    /// How many there are.
    pub sessions: u64,
    /// The distinct users who had them.
    pub users: u64,
    /// The events in them.
    pub events: u64,
    /// The events in the smallest.
    pub min_events: Option<u64>,
    /// The mean number of events.
    pub mean_events: Option<f64>,
    /// The events in the largest.
    pub max_events: Option<u64>,
    /// The mean time from first event to last.
    pub mean_seconds: Option<f64>,
    /// The share that have one event, from 0 to 1.
    pub bounce_rate: Option<f64>,
    /// With `timing`.
    #[serde(flatten)]
    pub lengths: Option<SessionLengths>,
}

/// The times from the first events of some sessions to their last.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SessionLengths {
    /// The middle time, or the mean of the middle two.
    pub median_seconds: Option<f64>,
    /// The 90th percentile, by nearest rank.
    pub p90_seconds: Option<f64>,
}

impl SessionLengths {
    /// The times are left in another order.
    pub(crate) fn of(nanos: &mut [u64]) -> SessionLengths {
        let Timing { median_seconds, p90_seconds, .. } = Timing::of(nanos);
        SessionLengths { median_seconds, p90_seconds }
    }
}

impl SessionFigures {
    /// `nanos` is the length of all sessions together, and `bounces` counts those of one event.
    pub(crate) fn new(
        sessions: u64,
        users: u64,
        events: u64,
        (min_events, max_events): (u64, u64),
        nanos: u128,
        bounces: u64,
    ) -> SessionFigures {
        let any = sessions > 0;
        SessionFigures {
            sessions,
            users,
            events,
            min_events: any.then_some(min_events),
            mean_events: ratio(events, sessions),
            max_events: any.then_some(max_events),
            mean_seconds: any.then(|| nanos as f64 / sessions as f64 / NANOS_PER_SECOND),
            bounce_rate: ratio(bounces, sessions),
            lengths: None,
        }
    }
}

/// The users who took one path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PathCount {
    /// The nodes in time order, with `None` for a missing value. Paths share their texts.
    #[serde(serialize_with = "as_texts")]
    pub path: Vec<Option<Arc<str>>>,
    /// The users whose path starts so, or with `end`, ends so.
    pub users: u64,
    /// Those of them whose events, or session, go no further in the direction that was followed.
    pub ended: u64,
}

fn as_texts<S: Serializer>(texts: &[Option<Arc<str>>], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(texts.iter().map(Option::as_deref))
}

/// One node directly after another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Transition {
    /// The earlier node.
    pub from: Option<String>,
    /// The later node.
    pub to: Option<String>,
    /// How often it happened.
    pub events: u64,
    /// The distinct users to whom it happened.
    pub users: u64,
}

/// A summary of some events.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CountFigures {
    /// How many there are.
    pub events: u64,
    /// The distinct users who had them.
    pub users: u64,
    /// Each column of `sum` with its total, in the query's order.
    #[serde(serialize_with = "as_object")]
    pub sums: Vec<(Arc<str>, Decimal)>,
    /// Each measure's name and kind, with its number or null, in the query's order.
    #[serde(
        skip_serializing_if = "Vec::is_empty",
        serialize_with = "super::trend::as_named_numbers"
    )]
    pub measures: Vec<(Arc<Heading>, Cell)>,
}

pub(super) fn as_object<S: Serializer>(
    sums: &[(Arc<str>, impl Serialize)],
    to: S,
) -> Result<S::Ok, S::Error> {
    to.collect_map(sums.iter().map(|(column, total)| (&**column, total)))
}
