//! The options of an audience.

use super::options::options;
use super::validate::{about_users, keys_of_users, with};
use super::{Scope, is_default};
use crate::{Expression, KeySpec, Result};

options! {
    /// The users who match an expression over tags and `did(…)`.
    #[derive(Default)]
    pub struct Audience {
        /// A condition on tag.NAME, did(EVENTS), did(EVENTS, ever), did(EVENTS, 30d) and
        /// matches('PATTERN'), or on a measure, as in "sum(price, pay) > 500". `true` is every user.
        #[schemars(extend("x-positional" = true))]
        pub expr: Expression,
        /// Group by a tag, as in tag.tier; a touch, as in last_touch(plan); a measure of each user, as in
        /// active_days(); or `anonymous`.
        #[serde(skip_serializing_if = "is_default")]
        pub by: Vec<KeySpec>,
        /// Keep this many groups, the largest. 0 keeps all.
        #[serde(skip_serializing_if = "is_default")]
        pub top: usize,
        /// List the users, with a row for each.
        #[serde(skip_serializing_if = "is_default")]
        pub list: bool,
        /// Add a column to the list: a tag, as in tag.email; a measure of the user, as in
        /// "sum(price, pay)"; or `anonymous`, which says whether the id is a device's.
        #[serde(skip_serializing_if = "is_default")]
        #[schemars(extend("x-placeholder" = "TAG"))]
        pub with: Vec<KeySpec>,
        /// The fields that every kind of query has.
        #[serde(flatten)]
        #[schemars(skip)]
        pub scope: Scope,
    }
}

impl Audience {
    pub(super) fn validate(&self) -> Result<()> {
        about_users("expr", [&self.expr])?;
        keys_of_users("by", &self.by)?;
        with(&self.with, self.list)
    }
}
