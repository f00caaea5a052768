//! Definitions of tags that are computed from events.
//!
//! ```text
//! definition = name "=" ("count(" [or] ")" | "sum(" column ["," or] ")"
//!                        | "active_days(" [or] ")" | "session_seconds()")
//! ```

use std::fmt;
use std::str::FromStr;

use winnow::Parser;
use winnow::combinator::{alt, delimited, opt, peek, preceded, separated_pair};

use super::Expr;
use super::parse::{close, or};
use super::token::{Parsed, expect, keyword, parse_all, quoted, symbol, word};
use crate::text::serde_as_text;
use crate::{Error, Result};

/// A tag's name and how to compute it, such as `spend=sum(price, pay)`.
///
/// The measures are `count(E)`, `sum(COLUMN, E)`, `active_days(E)` and `session_seconds()`. Without
/// `E`, every event counts. It displays as it was written.
#[derive(Clone, Debug, PartialEq)]
pub struct DerivedTag {
    source: String,
    name: String,
    pub(crate) measure: Measure,
    pub(crate) events: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Measure {
    Count,
    Sum(String),
    ActiveDays,
    SessionSeconds,
}

impl DerivedTag {
    /// The tag's name.
    pub fn name(&self) -> &str {
        &self.name
    }
}

fn name(input: &mut &str) -> Parsed<String> {
    alt((quoted('"'), word.map(str::to_owned))).parse_next(input)
}

fn events(input: &mut &str) -> Parsed<Expr> {
    alt((peek(symbol(")")).value(Expr::True), |input: &mut &str| or(input, 0))).parse_next(input)
}

fn measure(input: &mut &str) -> Parsed<(Measure, Expr)> {
    let open = |function| (keyword(function), symbol("("));
    let condition = opt(preceded(symbol(","), events)).map(|it| it.unwrap_or(Expr::True));
    let summed = (expect("a column", name).map(Measure::Sum), condition);
    alt((
        delimited(open("count"), events, close).map(|events| (Measure::Count, events)),
        delimited(open("sum"), summed, close),
        delimited(open("active_days"), events, close).map(|events| (Measure::ActiveDays, events)),
        (open("session_seconds"), close).value((Measure::SessionSeconds, Expr::True)),
    ))
    .parse_next(input)
}

impl FromStr for DerivedTag {
    type Err = Error;

    fn from_str(text: &str) -> Result<DerivedTag> {
        let definition = separated_pair(
            expect("the tag's name", name),
            expect("`=`, as in purchases=count(pay)", symbol("=")),
            expect("count(E), sum(COLUMN, E), active_days(E) or session_seconds()", measure),
        );
        let otherwise = "expected one definition; give each tag on its own";
        let (name, (measure, events)) = parse_all(text, otherwise, definition)?;
        Ok(DerivedTag { source: text.trim().to_owned(), name, measure, events })
    }
}

impl fmt::Display for DerivedTag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

serde_as_text!(DerivedTag);
