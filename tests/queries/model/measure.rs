//! Measures, and the queries that take them.

use std::fmt::{self, Display};

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{Expr, Grouping, Operand, Period, Scope};

#[derive(Clone, Debug)]
pub enum Measure {
    Of(Statistic, Expr),
    Arithmetic(Box<Measure>, char, Box<Measure>),
    /// To a whole number.
    Round(Box<Measure>),
    /// Over all the groups of a count.
    Total(Box<Measure>),
}

#[derive(Clone, Copy, Debug)]
pub enum Statistic {
    /// `count`, `users`, `active_days`, `session_seconds` or a stage of the lifecycle.
    OfEvents(&'static str),
    /// `sum`, `mean`, `min`, `max`, `median` or `distinct`.
    OfValues(&'static str, Operand),
    Percentile(Operand, usize),
    /// From the first event to the last. A float could not hold either time alone.
    Elapsed,
    /// The same in calendar days.
    Days,
}

impl Statistic {
    pub fn is_lifecycle(self) -> bool {
        matches!(self, Statistic::OfEvents(name) if name.ends_with("_users"))
    }
}

impl Measure {
    pub fn aggregates(&self) -> Vec<(Statistic, &Expr)> {
        match self {
            Measure::Of(statistic, events) => vec![(*statistic, events)],
            Measure::Arithmetic(a, _, b) => [a.aggregates(), b.aggregates()].concat(),
            Measure::Round(inner) | Measure::Total(inner) => inner.aggregates(),
        }
    }
}

impl Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (statistic, events) = match self {
            Measure::Arithmetic(a, operator, b) => return write!(f, "({a} {operator} {b})"),
            Measure::Round(inner) => return write!(f, "round({inner})"),
            Measure::Total(inner) => return write!(f, "total({inner})"),
            Measure::Of(statistic, events) => (statistic, events),
        };
        let (name, mut arguments) = match statistic {
            Statistic::OfEvents(name) => (*name, vec![]),
            Statistic::OfValues(name, value) => (*name, vec![value.to_string()]),
            Statistic::Elapsed => {
                return write!(f, "(max(time(), {events}) - min(time(), {events}))");
            }
            Statistic::Days => {
                return write!(f, "days_between(min(time(), {events}), max(time(), {events}))");
            }
            Statistic::Percentile(value, rank) => ("percentile", vec![format!("{value}, {rank}")]),
        };
        arguments.extend((!matches!(events, Expr::True)).then(|| events.to_string()));
        write!(f, "{name}({})", arguments.join(", "))
    }
}

/// They are named `m0`, `m1` and so on.
#[derive(Clone, Debug)]
pub struct Measures(pub Vec<Measure>);

impl Measures {
    pub fn named(&self) -> impl Iterator<Item = (String, &Measure)> {
        self.0.iter().enumerate().map(|(at, measure)| (format!("m{at}"), measure))
    }
}

impl Serialize for Measures {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.named().map(|(name, measure)| format!("{name}={measure}")))
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename = "count")]
pub struct MeasuredCount {
    pub measures: Measures,
    pub sum: Vec<&'static str>,
    /// The name of the first measure, if that ranks the groups.
    pub sort: Option<&'static str>,
    #[serde(flatten)]
    pub grouping: Grouping,
    #[serde(flatten)]
    pub scope: Scope,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename = "trend")]
pub struct Trend {
    pub measures: Measures,
    pub period: Period,
    pub rolling: Option<i64>,
    pub cumulative: bool,
    #[serde(flatten)]
    pub grouping: Grouping,
    #[serde(flatten)]
    pub scope: Scope,
}

/// The document of a query, with some `more` fields.
pub fn document_with(query: &impl Serialize, more: Value) -> String {
    let mut document = json!(query);
    document.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    document.to_string()
}
