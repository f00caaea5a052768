//! The options of sessions.

use super::options::options;
use super::validate::{about_events, apart, at_most, is_tag, keys, require, sums, with};
use super::{Compare, Scope, is_default};
use crate::expr::Key;
use crate::limits::MAX_KEYS;
use crate::{Duration, Expression, KeySpec, Result};

options! {
    /// Visits: each user's events, cut at long pauses.
    #[derive(Default)]
    pub struct Sessions {
        /// The pause that ends a session; by default 30m.
        #[serde(skip_serializing_if = "is_default")]
        #[schemars(title = "Session gap")]
        pub gap: Option<Duration>,
        /// Also start a session with each local day.
        #[serde(skip_serializing_if = "is_default")]
        pub split_at_midnight: bool,
        /// Also start a session when this column's value changes.
        #[serde(skip_serializing_if = "is_default")]
        #[schemars(extend("x-placeholder" = "COLUMN"))]
        pub split_on: Vec<KeySpec>,
        /// Make one session of each of the tracker's ids in this column, however they interleave.
        /// Events without an id are in no session.
        #[serde(skip_serializing_if = "is_default")]
        #[schemars(extend("x-placeholder" = "COLUMN"))]
        pub session_id: Option<KeySpec>,
        /// End a session wherever this column's value changes, and not at pauses.
        #[serde(skip_serializing_if = "is_default")]
        #[schemars(extend("x-placeholder" = "COLUMN"))]
        pub session_key: Option<KeySpec>,
        /// Keep the sessions whose first event matches.
        #[serde(skip_serializing_if = "is_default")]
        pub entry: Option<Expression>,
        /// Group by a key of the first event: a column, a computed value such as
        /// url_path(url), tag.NAME, hour, day, week, month, quarter or year. exit(KEY) reads the last event.
        #[serde(skip_serializing_if = "is_default")]
        pub by: Vec<KeySpec>,
        /// Keep this many groups, the largest. 0 keeps all.
        #[serde(skip_serializing_if = "is_default")]
        pub top: usize,
        /// Add up this column or computed value over all the events of the sessions.
        #[serde(skip_serializing_if = "is_default")]
        #[schemars(with = "Vec<super::schema::ColumnName>")]
        pub sum: Vec<String>,
        /// Also give the median and the 90th percentile of the sessions' lengths.
        #[serde(skip_serializing_if = "is_default")]
        pub timing: bool,
        /// List the sessions, with a row for each.
        #[serde(skip_serializing_if = "is_default")]
        pub list: bool,
        /// Add a column to the list: a tag, as in tag.email; a measure of the user, as in
        /// "sum(price, pay)"; or `anonymous`, which says whether the id is a device's.
        #[serde(skip_serializing_if = "is_default")]
        #[schemars(extend("x-placeholder" = "TAG"))]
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

impl Sessions {
    pub(super) fn validate(&self) -> Result<()> {
        about_events("entry", &self.entry)?;
        at_most("by", self.by.len(), MAX_KEYS)?;
        with(&self.with, self.list)?;
        sums(&self.sum)?;
        for (field, columns) in [
            ("split_on", self.split_on.as_slice()),
            ("session_id", self.session_id.as_slice()),
            ("session_key", self.session_key.as_slice()),
        ] {
            keys(field, columns)?;
            for key in columns {
                let is_column = matches!(key.key(), Key::Value(_)) && !is_tag(key);
                require!(is_column, "`{field}` takes a column; if {key} is one, double-quote it");
            }
        }
        apart(
            (self.session_id.is_some(), "session_id"),
            &[
                (self.gap.is_some(), "gap"),
                (self.split_at_midnight, "split_at_midnight"),
                (!self.split_on.is_empty(), "split_on"),
                (self.session_key.is_some(), "session_key"),
            ],
            "try it alone: an id makes one session, which nothing else cuts",
        )?;
        apart(
            (self.session_key.is_some(), "session_key"),
            &[(self.gap.is_some(), "gap")],
            "try one alone: sessions are cut either by ids or by pauses",
        )
    }
}
