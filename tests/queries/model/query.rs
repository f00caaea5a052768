//! Queries. They serialize as query documents.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use serde_json::Value;

use super::{Expr, Key, Period, Span, Time};

#[derive(Clone, Serialize)]
pub struct Query {
    #[serde(flatten)]
    pub kind: Kind,
    #[serde(flatten)]
    pub scope: Scope,
}

impl Query {
    pub fn document(&self) -> String {
        let mut document = serde_json::to_value(self).unwrap();
        drop_unset(&mut document);
        document.to_string()
    }
}

impl fmt::Debug for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.document())
    }
}

fn drop_unset(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            let unset = [Value::Null, false.into(), 0.into(), Value::Array(Vec::new())];
            fields.retain(|_, field| !unset.contains(field));
            fields.values_mut().for_each(drop_unset);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_unset),
        _ => {}
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Kind {
    Funnel(Funnel),
    Sessions(Sessions),
    Retention(Retention),
    Paths(Paths),
    Count(Count),
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Scope {
    pub from: Option<Time>,
    pub before: Option<Time>,
    pub tz: Option<&'static str>,
    pub week_start: WeekStart,
    #[serde(rename = "where")]
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Grouping {
    pub by: Vec<Key>,
    pub top: usize,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Funnel {
    pub steps: Vec<Step>,
    pub window: Option<Span>,
    pub window_end: WindowEnd,
    pub ties: Ties,
    pub order: Order,
    pub range: RangeRule,
    pub entry: Option<&'static str>,
    pub exclude: Vec<Exclusion>,
    pub hold: Vec<Key>,
    pub hold_steps: Vec<usize>,
    pub within_session: bool,
    pub gap: Option<Span>,
    pub count: Counted,
    pub timing: bool,
    pub sum: Vec<&'static str>,
    pub list: Option<List>,
    pub with: Vec<&'static str>,
    pub by_step: Option<usize>,
    #[serde(flatten)]
    pub grouping: Grouping,
}

impl Funnel {
    /// The positions of the steps that are not optional.
    pub fn required(&self) -> Vec<usize> {
        (0..self.steps.len()).filter(|&step| !self.steps[step].optional).collect()
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub expr: Expr,
    pub within: Option<Span>,
    pub optional: bool,
}

impl Step {
    pub fn of(expr: Expr) -> Step {
        Step { expr, within: None, optional: false }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Exclusion {
    pub expr: Expr,
    pub from_step: Option<usize>,
    pub to_step: Option<usize>,
}

/// Enums that are written as lower-case words. The first word is the default.
macro_rules! choices {
    ($($name:ident: $first:ident $(| $other:ident)+;)*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
        #[serde(rename_all = "lowercase")]
        pub enum $name {
            #[default]
            $first,
            $($other),+
        }
    )*};
}

choices! {
    WindowEnd: Closed | Open;
    Ties: Any | Strict | Logged;
    Order: Ordered | Adjacent | Unordered;
    RangeRule: All | Entry;
    Counted: Users | Sessions | Attempts;
    Align: Calendar | User;
    WeekStart: Monday | Sunday;
}

#[derive(Clone, Copy, Debug)]
pub enum List {
    Reached(usize),
    Dropped(usize),
}

impl fmt::Display for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            List::Reached(step) => write!(f, "reached:{step}"),
            List::Dropped(step) => write!(f, "dropped:{step}"),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Sessions {
    pub gap: Option<Span>,
    pub split_at_midnight: bool,
    pub split_on: Vec<Key>,
    pub session_key: Option<Key>,
    pub session_id: Option<Key>,
    pub sum: Vec<&'static str>,
    pub entry: Option<Expr>,
    pub timing: bool,
    pub list: bool,
    #[serde(flatten)]
    pub grouping: Grouping,
}

#[derive(Clone, Debug, Serialize)]
pub struct Retention {
    pub start: Expr,
    #[serde(rename = "return")]
    pub returning: Expr,
    pub period: Period,
    pub periods: usize,
    pub first_ever: bool,
    pub align: Align,
    pub on_or_after: bool,
    pub sum: Vec<&'static str>,
    pub list: Option<Retained>,
    #[serde(flatten)]
    pub grouping: Grouping,
}

#[derive(Clone, Copy, Debug)]
pub struct Retained {
    pub returned: bool,
    pub period: usize,
}

impl fmt::Display for Retained {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", if self.returned { "returned" } else { "lost" }, self.period)
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Paths {
    pub start: Option<Expr>,
    pub end: Option<Expr>,
    pub depth: Option<usize>,
    pub node: Option<Key>,
    pub within_session: bool,
    pub gap: Option<Span>,
    pub collapse: bool,
    pub top: usize,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Count {
    pub sum: Vec<&'static str>,
    #[serde(flatten)]
    pub grouping: Grouping,
}

#[derive(Clone, Debug)]
pub struct Export {
    pub scope: Scope,
    pub users: Option<Vec<&'static str>>,
    /// With a gap, lines also have their session's number, start and first event.
    pub gap: Option<Span>,
}

/// An exported event: its time, and its values by column.
pub type Line = (i64, BTreeMap<String, String>);
