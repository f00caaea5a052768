//! Measures, and the tags that are derived from them.
//!
//! ```text
//! measure = [name "="] value
//! ```
//!
//! Every leaf of the value is an [aggregate](super::aggregate).

use std::fmt;
use std::str::FromStr;

use winnow::Parser;
use winnow::combinator::{opt, terminated};

use super::function::Function;
use super::token::{Parsed, expect, name, parse_all, refuse, symbol};
use super::value::value;
use super::{Operand, Operator, Statistic};
use crate::text::serde_as_text;
use crate::{Error, Result};

/// A figure over many events, with or without a name: `users()`, `aov=mean(price, pay)` or
/// `sum(price, pay) / users()`. It displays as it was written.
///
/// The aggregates are `count(E)`, `users(E)`, `active_days(E)`, `distinct(V, E)`, `sum(V, E)`,
/// `mean(V, E)`, `min(V, E)`, `max(V, E)`, `median(V, E)` and `percentile(V, 90, E)`. Without the
/// condition `E`, every event counts. In a count or a trend, `total(M)` is the measure `M` over all
/// groups.
#[derive(Clone, Debug, PartialEq)]
pub struct Measure {
    source: String,
    name: Option<String>,
    tree: Operand,
}

impl Measure {
    /// Its name in results: the one that it was given, or else its text.
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.source)
    }

    pub(super) fn unnamed(source: &str, tree: &Operand) -> Measure {
        Measure { source: source.to_owned(), name: None, tree: tree.clone() }
    }

    pub(crate) fn tree(&self) -> &Operand {
        &self.tree
    }

    pub(crate) fn has_lifecycle(&self) -> bool {
        self.tree.aggregates().any(|it| it.statistic.is_lifecycle())
    }

    /// Whether it is one aggregate, and that one counts things.
    pub(crate) fn is_count(&self) -> bool {
        let Operand::Measure(aggregate) = &self.tree else { return false };
        !aggregate.statistic.is_numeric() && aggregate.statistic != Statistic::SessionSeconds
    }

    /// Whether it divides, and so gives the nearest double.
    pub(crate) fn is_rounded(&self) -> bool {
        fn divides(tree: &Operand) -> bool {
            match tree {
                Operand::Measure(aggregate) => aggregate.statistic == Statistic::Mean,
                Operand::Call(Function::Arithmetic(all), _) if all.contains(&Operator::Divide) => {
                    true
                }
                Operand::Call(function, _) if function.rounds() => false,
                Operand::Call(_, arguments) => arguments.iter().any(divides),
                _ => false,
            }
        }
        divides(&self.tree)
    }
}

/// A tag's name and how to compute it from one user's events, such as `spend=sum(price, pay)`.
///
/// It is a [`Measure`] with a name, and may also use `session_seconds()`. It displays as it was
/// written.
#[derive(Clone, Debug, PartialEq)]
pub struct DerivedTag {
    pub(crate) measure: Measure,
}

impl DerivedTag {
    /// The tag's name.
    pub fn name(&self) -> &str {
        self.measure.name()
    }
}

fn tree(input: &mut &str) -> Parsed<Operand> {
    let start = *input;
    match opt(|input: &mut &str| value(input, 0)).parse_next(input)? {
        Some(tree) if tree.is_measure() => Ok(tree),
        _ => refuse(start, "expected a measure, like count(pay) or sum(price, pay) / users()"),
    }
}

impl FromStr for Measure {
    type Err = Error;

    fn from_str(text: &str) -> Result<Measure> {
        let otherwise = "expected one measure; give each on its own";
        let (name, tree) = parse_all(text, otherwise, (opt(terminated(name, symbol("="))), tree))?;
        Ok(Measure { source: text.trim().to_owned(), name, tree })
    }
}

impl FromStr for DerivedTag {
    type Err = Error;

    fn from_str(text: &str) -> Result<DerivedTag> {
        let equals = expect("`=`, as in purchases=count(pay)", symbol("="));
        let definition = (terminated(expect("the tag's name", name), equals), tree);
        let otherwise = "expected one definition; give each tag on its own";
        let (name, tree) = parse_all(text, otherwise, definition)?;
        let measure = Measure { source: text.trim().to_owned(), name: Some(name), tree };
        match measure.has_lifecycle() {
            true => Err(Error::Query(format!("{measure} {ONLY_IN_TRENDS}"))),
            false => Ok(DerivedTag { measure }),
        }
    }
}

/// Why new, retained, resurrected and dormant users are refused elsewhere.
pub(crate) const ONLY_IN_TRENDS: &str = "sets one period against the last, so it needs a trend";

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

impl fmt::Display for DerivedTag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.measure.fmt(f)
    }
}

serde_as_text!(Measure);
serde_as_text!(DerivedTag);
