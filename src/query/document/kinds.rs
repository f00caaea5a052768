//! The kinds of query besides the funnel. Start from `default()` and set fields.

use serde::Serialize;

use super::{Scope, is_default};
use crate::text::words;
use crate::{Duration, Expression, KeySpec, Period};

/// Visits: runs of one user's events without a long pause.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Sessions {
    /// The pause that ends a session; by default [`DEFAULT_GAP`](super::DEFAULT_GAP).
    #[serde(skip_serializing_if = "is_default")]
    pub gap: Option<Duration>,
    /// Whether a new local day starts a new session.
    #[serde(skip_serializing_if = "is_default")]
    pub split_at_midnight: bool,
    /// Columns whose change of value starts a new session.
    #[serde(skip_serializing_if = "is_default")]
    pub split_on: Vec<KeySpec>,
    /// A column of session ids, used in place of the gap.
    #[serde(skip_serializing_if = "is_default")]
    pub session_key: Option<KeySpec>,
    /// Keeps the sessions whose first event matches.
    #[serde(skip_serializing_if = "is_default")]
    pub entry: Option<Expression>,
    /// Groups by these keys of the first event, or with `exit(KEY)` of the last.
    #[serde(skip_serializing_if = "is_default")]
    pub by: Vec<KeySpec>,
    /// Keeps this many groups, the largest. 0 keeps all.
    #[serde(skip_serializing_if = "is_default")]
    pub top: usize,
    /// Whether to list the sessions.
    #[serde(skip_serializing_if = "is_default")]
    pub list: bool,
    /// Tags to add to each listed row, and `anonymous` for whether its id is a device's.
    #[serde(skip_serializing_if = "is_default")]
    pub with: Vec<KeySpec>,
    /// The fields that every kind of query has.
    #[serde(flatten)]
    pub scope: Scope,
}

/// How many users of each cohort come back in later periods.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Retention {
    /// The event that puts a user in a cohort; by default any.
    pub start: Expression,
    /// The document's `return`: the event that counts as coming back; by default any.
    #[serde(rename = "return")]
    pub returning: Expression,
    /// The length of a cohort and of each period after it.
    pub period: Period,
    /// How many periods to report, the cohort's own included; by default 8.
    pub periods: usize,
    /// Whether to leave out users who had a start event before the range.
    #[serde(skip_serializing_if = "is_default")]
    pub first_ever: bool,
    /// Where periods begin.
    #[serde(skip_serializing_if = "is_default")]
    pub align: Align,
    /// Whether a return also counts for every earlier period.
    #[serde(skip_serializing_if = "is_default")]
    pub on_or_after: bool,
    /// Groups by these keys of the start event.
    #[serde(skip_serializing_if = "is_default")]
    pub by: Vec<KeySpec>,
    /// Keeps this many groups, the largest. 0 keeps all.
    #[serde(skip_serializing_if = "is_default")]
    pub top: usize,
    /// The fields that every kind of query has.
    #[serde(flatten)]
    pub scope: Scope,
}

impl Default for Retention {
    fn default() -> Retention {
        Retention {
            start: Expression::default(),
            returning: Expression::default(),
            period: Period::default(),
            periods: 8,
            first_ever: false,
            align: Align::default(),
            on_or_after: false,
            by: Vec::new(),
            top: 0,
            scope: Scope::default(),
        }
    }
}

words! {
    /// Where the periods of retention begin.
    pub enum Align {
        /// Where the calendar's do.
        #[default]
        Calendar = "calendar",
        /// At each user's own start event.
        User = "user",
    }
}

/// What users do after `start` or before `end`; with neither, every pair of consecutive events.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Paths {
    /// Paths begin at each user's first such event.
    #[serde(skip_serializing_if = "is_default")]
    pub start: Option<Expression>,
    /// Paths lead up to each user's first such event.
    #[serde(skip_serializing_if = "is_default")]
    pub end: Option<Expression>,
    /// How many events a path has besides that one; by default [`Paths::DEFAULT_DEPTH`].
    #[serde(skip_serializing_if = "is_default")]
    pub depth: Option<usize>,
    /// What a path is made of; by default event names.
    #[serde(skip_serializing_if = "is_default")]
    pub node: Option<KeySpec>,
    /// Whether a path stops at its session's edge.
    #[serde(skip_serializing_if = "is_default")]
    pub within_session: bool,
    /// The pause that ends a session; by default [`DEFAULT_GAP`](super::DEFAULT_GAP).
    #[serde(skip_serializing_if = "is_default")]
    pub gap: Option<Duration>,
    /// Whether equal nodes in a row count as one.
    #[serde(skip_serializing_if = "is_default")]
    pub collapse: bool,
    /// Keeps this many paths of each length, the most used. 0 keeps all.
    #[serde(skip_serializing_if = "is_default")]
    pub top: usize,
    /// The fields that every kind of query has.
    #[serde(flatten)]
    pub scope: Scope,
}

impl Paths {
    /// The depth of paths unless a query sets it.
    pub const DEFAULT_DEPTH: usize = 3;
}

/// Events, distinct users and sums.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Count {
    /// Groups by these keys of each event.
    #[serde(skip_serializing_if = "is_default")]
    pub by: Vec<KeySpec>,
    /// Keeps this many groups, the largest. 0 keeps all.
    #[serde(skip_serializing_if = "is_default")]
    pub top: usize,
    /// The names of the columns to add up.
    #[serde(skip_serializing_if = "is_default")]
    pub sum: Vec<String>,
    /// The fields that every kind of query has.
    #[serde(flatten)]
    pub scope: Scope,
}

/// The users who match an expression over tags and `did(…)`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Audience {
    /// What a user must match; by default nothing is asked.
    pub expr: Expression,
    /// Groups by these tags.
    #[serde(skip_serializing_if = "is_default")]
    pub by: Vec<KeySpec>,
    /// Keeps this many groups, the largest. 0 keeps all.
    #[serde(skip_serializing_if = "is_default")]
    pub top: usize,
    /// Whether to list the users.
    #[serde(skip_serializing_if = "is_default")]
    pub list: bool,
    /// Tags to add to each listed row, and `anonymous` for whether its id is a device's.
    #[serde(skip_serializing_if = "is_default")]
    pub with: Vec<KeySpec>,
    /// The fields that every kind of query has.
    #[serde(flatten)]
    pub scope: Scope,
}
