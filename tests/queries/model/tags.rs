//! Tags and audiences.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use super::{Comparison, Expr, Time};

/// The tags of each user who has any. A tag is named as in a query: `tag.tier`.
pub type Profiles = BTreeMap<String, BTreeMap<&'static str, String>>;

/// By theme and then date.
pub type Snapshots = BTreeMap<&'static str, BTreeMap<String, Profiles>>;

#[derive(Clone, Debug)]
pub enum Audience {
    /// An expression whose columns are tags.
    Tags(Expr),
    Has(&'static str),
    Did(Expr, Lookback, Option<(Comparison, usize)>),
    Not(Box<Audience>),
    And(Box<Audience>, Box<Audience>),
    Or(Box<Audience>, Box<Audience>),
}

#[derive(Clone, Copy, Debug)]
pub enum Lookback {
    Range,
    Ever,
    Days(i64),
}

/// Whom a query is about.
#[derive(Clone, Debug)]
pub struct Whom {
    pub audience: Option<Audience>,
    pub as_of: Option<Time>,
}

impl Whom {
    /// The text of `document`, with these fields too.
    pub fn add_to(&self, mut document: serde_json::Value) -> String {
        self.audience
            .iter()
            .for_each(|audience| document["audience"] = audience.to_string().into());
        self.as_of.iter().for_each(|as_of| document["as_of"] = serde_json::json!(as_of));
        document.to_string()
    }
}

impl Display for Audience {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Audience::Tags(expr) => write!(f, "({expr})"),
            Audience::Has(tag) => write!(f, "{tag}"),
            Audience::Did(expr, lookback, test) => {
                match lookback {
                    Lookback::Range => write!(f, "did({expr})")?,
                    Lookback::Ever => write!(f, "did({expr}, ever)")?,
                    Lookback::Days(days) => write!(f, "did({expr}, {days}d)")?,
                }
                test.iter().try_for_each(|(comparison, count)| write!(f, " {comparison} {count}"))
            }
            Audience::Not(inner) => write!(f, "not {inner}"),
            Audience::And(a, b) => write!(f, "({a} and {b})"),
            Audience::Or(a, b) => write!(f, "({a} or {b})"),
        }
    }
}
