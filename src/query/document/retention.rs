//! The options of retention.

use std::fmt;
use std::str::FromStr;

use super::options::options;
use super::validate::{about_events, apart, require, sums, with};
use super::{Scope, is_default};
use crate::limits::MAX_PERIODS;
use crate::text::{serde_as_text, words};
use crate::{Error, Expression, KeySpec, Period, Result};

options! {
    /// How many users of each cohort come back in later periods.
    pub struct Retention {
        /// A user's first such event puts them in a cohort. `true` is any event.
        pub start: Expression,
        /// The event that counts as coming back.
        #[doc(alias = "return")]
        #[serde(rename = "return")]
        pub returning: Expression,
        /// The length of a cohort, and of each period after it.
        pub period: Period,
        /// How many periods to report, the cohort's own included.
        pub periods: usize,
        /// Leave out users who had a start event before `from`.
        #[serde(skip_serializing_if = "is_default")]
        pub first_ever: bool,
        /// Whether periods follow the calendar, or run from each user's start event.
        #[serde(skip_serializing_if = "is_default")]
        pub align: Align,
        /// Count a user for a period if they return in it or in any later one.
        #[serde(skip_serializing_if = "is_default")]
        pub on_or_after: bool,
        /// Group by a key of the start event: a column, a computed value such as
        /// url_path(url), tag.NAME, hour, day, week, month, quarter or year.
        #[serde(skip_serializing_if = "is_default")]
        pub by: Vec<KeySpec>,
        /// Keep this many groups, the largest. 0 keeps all.
        #[serde(skip_serializing_if = "is_default")]
        pub top: usize,
        /// Add up this column or computed value over the return events up to each period: lifetime
        /// value.
        #[serde(skip_serializing_if = "is_default")]
        #[schemars(with = "Vec<super::schema::ColumnName>")]
        pub sum: Vec<String>,
        /// List the users who return in period N (returned:N), or who do not (lost:N).
        #[serde(skip_serializing_if = "is_default")]
        #[schemars(extend("x-placeholder" = "WHICH"))]
        pub list: Option<Retained>,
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

/// Any event starts and returns, over 8 days.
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
            sum: Vec::new(),
            list: None,
            with: Vec::new(),
            scope: Scope::default(),
        }
    }
}

impl Retention {
    pub(super) fn validate(&self) -> Result<()> {
        about_events("start", [&self.start])?;
        about_events("return", [&self.returning])?;
        require!((1..=MAX_PERIODS).contains(&self.periods), "`periods` is from 1 to {MAX_PERIODS}");
        let is_uneven = matches!(self.period, Period::Month | Period::Quarter | Period::Year);
        sums(&self.sum)?;
        with(&self.with, self.list.is_some())?;
        require!(
            self.list.is_none_or(|list| list.period() < MAX_PERIODS),
            "`list` takes a period from 0 to {}",
            MAX_PERIODS - 1
        );
        apart(
            (self.align == Align::User, "align = user"),
            &[(is_uneven, &format!("period = {}", self.period))],
            "try `period = week`, or `align = calendar`",
        )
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

/// The users that retention lists. Periods are numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Retained {
    /// `returned:N`: those who return in this period.
    Returned(usize),
    /// `lost:N`: those for whom this period has begun, and who do not return in it.
    Lost(usize),
}

impl Retained {
    pub(crate) fn period(self) -> usize {
        let (Retained::Returned(period) | Retained::Lost(period)) = self;
        period
    }
}

impl FromStr for Retained {
    type Err = Error;

    fn from_str(text: &str) -> Result<Retained> {
        match text.split_once(':').map(|(which, period)| (which, period.trim().parse())) {
            Some(("returned", Ok(period))) => Ok(Retained::Returned(period)),
            Some(("lost", Ok(period))) => Ok(Retained::Lost(period)),
            _ => Err(Error::Query(format!("{text:?} is not like returned:1 or lost:7"))),
        }
    }
}

impl fmt::Display for Retained {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let which = if matches!(self, Retained::Returned(_)) { "returned" } else { "lost" };
        write!(f, "{which}:{}", self.period())
    }
}

serde_as_text!(Retained);
