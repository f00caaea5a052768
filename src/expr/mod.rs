//! The expression language: SQL's `WHERE` over events, with `did` and tags over users.

mod aggregate;
mod arithmetic;
mod bind;
mod branches;
mod calculation;
mod call;
mod choice;
mod compare;
mod evaluate;
mod function;
mod key;
mod like;
mod measure;
mod names;
mod normal;
mod operand;
mod parse;
mod pattern;
mod regex;
mod relation;
mod row_value;
#[cfg(test)]
mod tests;
mod times;
mod token;
mod url;
mod value;

use std::fmt;
use std::str::FromStr;

pub(crate) use aggregate::{Aggregate, Statistic};
pub(crate) use arithmetic::Operator;
pub(crate) use bind::Binder;
pub(crate) use calculation::{Calculation, Numbers, Outcome};
pub(crate) use compare::{Literal, Test};
pub(crate) use function::Reading as ClockReading;
pub(crate) use key::Key;
pub use key::KeySpec;
pub(crate) use measure::ONLY_IN_TRENDS;
pub use measure::{DerivedTag, Measure};
pub(crate) use names::{Aliases, Names, StoredNames};
pub(crate) use operand::{Operand, Touch};
pub use pattern::Pattern;
pub(crate) use pattern::{Part, Recall, Repeat, Scalar, Shortcut};
pub(crate) use relation::Comparison;
pub use row_value::RowValue;

pub(crate) use self::regex::Regexes;

use crate::text::{quoted, serde_as_text};
use crate::{Duration, Error, Result};

/// A parsed condition, such as `order and price > 100`. It displays as it was written.
#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    source: String,
    tree: Expr,
}

impl Expression {
    /// Matches the events with exactly this name, whatever characters it has.
    pub fn event(name: &str) -> Expression {
        Expression { source: quoted(name), tree: Expr::event(name) }
    }

    /// The text that was parsed.
    pub fn as_str(&self) -> &str {
        &self.source
    }

    pub(crate) fn tree(&self) -> &Expr {
        &self.tree
    }

    /// The same text, with a tree in which its names are written out.
    pub(crate) fn with_tree(&self, tree: Expr) -> Expression {
        Expression { source: self.source.clone(), tree }
    }
}

/// `true`, which matches everything.
impl Default for Expression {
    fn default() -> Expression {
        Expression { source: "true".to_owned(), tree: Expr::True }
    }
}

impl FromStr for Expression {
    type Err = Error;

    fn from_str(text: &str) -> Result<Expression> {
        Ok(Expression { tree: parse::expression(text)?, source: text.trim().to_owned() })
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

serde_as_text!(Expression);

/// A tree of conditions, in three-valued logic.
#[derive(Clone, Debug, PartialEq, Hash)]
pub(crate) enum Expr {
    True,
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    Test(Operand, Test),
    /// Tests how many of a user's events match `expr`.
    Did {
        expr: Box<Expr>,
        span: DidSpan,
        comparison: Test,
    },
    /// Tests how many matches of a pattern a user has.
    Matches {
        pattern: Box<Pattern>,
        window: Option<Duration>,
        comparison: Test,
    },
    /// Whether a user is a device that nobody has signed in on.
    Anonymous,
}

impl Eq for Expr {}

impl Expr {
    fn event(name: &str) -> Expr {
        Expr::Test(Operand::Event, Test::In(vec![Literal::Text(name.to_owned())]))
    }

    /// It means `tag is not null`. As a conjunction of one, which nothing else is parsed as, it can still
    /// be told from that.
    fn bare_tag(tag: Operand) -> Expr {
        Expr::And(vec![Expr::Test(tag, Test::Present)])
    }

    /// The tags that stand alone in a tree as it was parsed.
    pub fn bare_tags(&self) -> Vec<&Operand> {
        match self {
            Expr::And(parts) | Expr::Or(parts) => match &parts[..] {
                [Expr::Test(tag, Test::Present)] => vec![tag],
                _ => parts.iter().flat_map(Expr::bare_tags).collect(),
            },
            Expr::Not(inner) => inner.bare_tags(),
            _ => Vec::new(),
        }
    }

    pub fn negated(self) -> Expr {
        Expr::Not(Box::new(self))
    }

    /// A condition that is true where this one is `verdict`.
    pub fn signed(self, verdict: bool) -> Expr {
        if verdict { self } else { self.negated() }
    }

    /// The name, if it is one that stands alone. That is an event's, or in an audience an audience's.
    pub fn bare_name(&self) -> Option<&str> {
        let Expr::Test(Operand::Event, Test::In(names)) = self else { return None };
        if let [Literal::Text(name)] = &names[..] { Some(name) } else { None }
    }

    /// Every part that is not made of others with `and`, `or` or `not`, without looking inside them.
    pub fn leaves(&self) -> Vec<&Expr> {
        match self {
            Expr::True => Vec::new(),
            Expr::And(parts) | Expr::Or(parts) => parts.iter().flat_map(Expr::leaves).collect(),
            Expr::Not(inner) => inner.leaves(),
            Expr::Test(..) | Expr::Did { .. } | Expr::Matches { .. } | Expr::Anonymous => {
                vec![self]
            }
        }
    }
}

/// The events that `did` looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum DidSpan {
    /// Those in the query's range.
    Range,
    Ever,
    /// Those in this many calendar days, ending with the `as_of` day.
    Days(u32),
}
