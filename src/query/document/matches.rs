//! The options of a search for a pattern.

use super::options::options;
use super::validate::{keys, require};
use super::{Compare, Scope, is_default};
use crate::{Duration, Error, KeySpec, Pattern, Result};

options! {
    /// Sequences of events that match a regular expression.
    #[derive(Default)]
    #[schemars(extend("required" = ["pattern"]))]
    pub struct Match {
        /// Events in order, with nothing between them, as in "search{3,} [not item]* $". An event
        /// is a name, a condition in square brackets, or a dot for any.
        #[schemars(with = "String", extend("x-positional" = true, "x-placeholder" = "PATTERN"))]
        pub pattern: Pattern,
        /// The longest time from a match's first event to its last; by default there is no limit.
        #[serde(skip_serializing_if = "is_default")]
        pub window: Option<Duration>,
        /// A match must lie in one session, whose ends are then those that ^ and $ mean.
        #[serde(skip_serializing_if = "is_default")]
        pub within_session: bool,
        /// The pause that ends a session; by default 30m.
        #[serde(skip_serializing_if = "is_default")]
        #[schemars(title = "Session gap")]
        pub gap: Option<Duration>,
        /// Go on searching after a match's first event, and not after its last.
        #[serde(skip_serializing_if = "is_default")]
        pub overlap: bool,
        /// Group by a key of the match's first event, or by a labelled value such as
        /// last(a.item) or count(a).
        #[serde(skip_serializing_if = "is_default")]
        pub by: Vec<KeySpec>,
        /// Keep this many groups, the largest. 0 keeps all.
        #[serde(skip_serializing_if = "is_default")]
        pub top: usize,
        /// List the matches, with a row for each.
        #[serde(skip_serializing_if = "is_default")]
        pub list: bool,
        /// Add a column to the list: any key that `by` takes, `anonymous`, or `event_names` for the
        /// names of the match's events.
        #[serde(skip_serializing_if = "is_default")]
        pub with: Vec<KeySpec>,
        /// Also give the figures of an earlier range: the previous one of the same length, or this
        /// one a day, week, month, quarter or year ago.
        #[serde(skip_serializing_if = "is_default")]
        pub compare: Option<Compare>,
        /// The fields that every kind of query has.
        #[serde(flatten)]
        #[schemars(skip)]
        pub scope: Scope,
    }
}

impl Match {
    /// A search for `pattern`, with no window.
    pub fn new(pattern: &str) -> Result<Match> {
        Ok(Match { pattern: pattern.parse()?, ..Match::default() })
    }

    pub(super) fn validate(&self) -> Result<()> {
        require!(
            self.gap.is_none() || self.within_session,
            "`gap` cuts sessions, so it needs `within_session`"
        );
        require!(
            self.with.is_empty() || self.list,
            "`with` adds columns to a list, so it needs `list`"
        );
        for (field, all) in [("by", &self.by), ("with", &self.with)] {
            for key in all {
                let value = key.value().of_match(&self.pattern.labels);
                value.map_err(|fault| Error::in_field(field, fault))?;
            }
        }
        keys("with", &self.with)
    }
}
