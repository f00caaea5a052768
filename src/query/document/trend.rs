//! The options of a trend.

use super::options::options;
use super::validate::{apart, measures, require};
use super::{Compare, Scope, is_default};
use crate::expr::{Key, Operand};
use crate::limits::MAX_TREND_PERIODS;
use crate::{KeySpec, Measure, Period, Result};

options! {
    /// Measures over time, such as daily users or weekly revenue.
    pub struct Trend {
        /// What to measure in each period, as in "count(pay)" or "aov=mean(price, pay)"; by default
        /// users().
        pub measures: Vec<Measure>,
        /// The length of each period.
        pub period: Period,
        /// Take each measure over this many periods, ending with the one that is reported.
        #[serde(skip_serializing_if = "is_default")]
        pub rolling: Option<usize>,
        /// Take each measure from the start of the range.
        #[serde(skip_serializing_if = "is_default")]
        pub cumulative: bool,
        /// Give a series for each value of a key: a column, a computed value or tag.NAME.
        #[serde(skip_serializing_if = "is_default")]
        pub by: Vec<KeySpec>,
        /// Keep this many groups, the largest by the first measure over the range. 0 keeps all.
        #[serde(skip_serializing_if = "is_default")]
        pub top: usize,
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

/// Daily users.
impl Default for Trend {
    fn default() -> Trend {
        Trend {
            measures: vec!["users()".parse().expect("this is a measure")],
            period: Period::default(),
            rolling: None,
            cumulative: false,
            by: Vec::new(),
            top: 0,
            compare: None,
            scope: Scope::default(),
        }
    }
}

impl Trend {
    /// Whether a user who moves between groups would count as new in one, or as dormant in the other.
    #[doc(hidden)]
    pub fn has_lifecycle_by_changing_key(&self) -> bool {
        let mut aggregates = self.measures.iter().flat_map(|it| it.tree().aggregates());
        let is_fixed = |leaf: &&Operand| match leaf {
            Operand::Touch(touch) => touch.is_first && touch.window.is_none(),
            other => matches!(other, Operand::Tag(_)),
        };
        aggregates.any(|it| it.statistic.is_lifecycle())
            && self.by.iter().any(|key| !key.value().leaves().iter().all(is_fixed))
    }

    pub(super) fn validate(&self) -> Result<()> {
        require!(!self.measures.is_empty(), "`measures` is empty; leave it out for users()");
        measures(&self.measures)?;
        for key in &self.by {
            require!(
                !matches!(key.key(), Key::Period(_)),
                "`by`: a trend has its periods already; set `period` to {key}"
            );
        }
        require!(
            self.rolling.is_none_or(|periods| (1..=MAX_TREND_PERIODS).contains(&periods)),
            "`rolling` is from 1 to {MAX_TREND_PERIODS} periods"
        );
        let (rolling, cumulative) =
            ((self.rolling.is_some(), "rolling"), (self.cumulative, "cumulative"));
        apart(rolling, &[cumulative], "try a trend for each")?;
        for (is_set, name) in [rolling, cumulative] {
            require!(
                !(is_set && self.measures.iter().any(Measure::has_lifecycle)),
                "`{name}` is not supported with new, retained, resurrected or dormant users, which \
                 set one period against the last; try a longer `period`"
            );
        }
        Ok(())
    }
}
