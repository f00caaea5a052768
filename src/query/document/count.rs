//! The options of a count.

use super::options::options;
use super::validate::{at_most, measures, require};
use super::{Compare, Scope, is_default};
use crate::expr::ONLY_IN_TRENDS;
use crate::limits::MAX_KEYS;
use crate::{KeySpec, Measure, Result};

options! {
    /// Events, distinct users and sums.
    #[derive(Default)]
    pub struct Count {
        /// Group by a key of each event: a column, a computed value such as url_path(url),
        /// tag.NAME, hour, day, week, month, quarter or year.
        #[serde(skip_serializing_if = "is_default")]
        pub by: Vec<KeySpec>,
        /// Keep this many groups, the largest. 0 keeps all.
        #[serde(skip_serializing_if = "is_default")]
        pub top: usize,
        /// Add up the numbers in this column or computed value, exactly.
        #[serde(skip_serializing_if = "is_default")]
        #[schemars(with = "Vec<super::schema::ColumnName>")]
        pub sum: Vec<String>,
        /// Also work out a measure, as in "aov=mean(price, pay)" or "sum(price, pay) / users()".
        #[serde(skip_serializing_if = "is_default")]
        pub measures: Vec<Measure>,
        /// The name of the measure by which groups are ranked and `top` chooses; by default events.
        #[serde(skip_serializing_if = "is_default")]
        #[schemars(extend("x-placeholder" = "NAME"))]
        pub sort: Option<String>,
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

impl Count {
    pub(super) fn validate(&self) -> Result<()> {
        at_most("sum", self.sum.len(), MAX_KEYS)?;
        for (at, column) in self.sum.iter().enumerate() {
            require!(!self.sum[..at].contains(column), "`sum` has {column:?} twice");
        }
        measures(&self.measures)?;
        for measure in &self.measures {
            require!(!measure.has_lifecycle(), "`measures`: {measure} {ONLY_IN_TRENDS}");
        }
        if let Some(sort) = &self.sort {
            require!(!self.by.is_empty(), "`sort` ranks groups, so it needs `by`");
            let names = self.figures().join(", ");
            let is_rising = sort.starts_with('-') || sort.to_lowercase().ends_with(" asc");
            let fix = if is_rising {
                "; for the least first, sort by a measure such as 0 - sum(price)"
            } else {
                ""
            };
            require!(self.sort_position().is_some(), "`sort`: {sort:?} is not one of {names}{fix}");
        }
        Ok(())
    }

    /// The names of its figures, in the order of its table.
    fn figures(&self) -> Vec<String> {
        let sums = self.sum.iter().map(|column| format!("sum({column})"));
        let measures = self.measures.iter().map(|measure| measure.name().to_owned());
        ["events".to_owned(), "users".to_owned()].into_iter().chain(sums).chain(measures).collect()
    }

    /// The position among its figures of the one that `sort` names. A measure may be named `users`.
    pub(crate) fn sort_position(&self) -> Option<usize> {
        let sort = self.sort.as_ref()?.trim();
        let figures = self.figures();
        let bare = |name: &str| name.replace(' ', "");
        let spaced_otherwise = || figures.iter().rposition(|name| bare(name) == bare(sort));
        figures.iter().rposition(|name| name == sort).or_else(spaced_otherwise)
    }
}
