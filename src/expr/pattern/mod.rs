//! Patterns: regular expressions whose letters are conditions on events.

mod parse;
mod recall;
mod shortcut;

use std::fmt;
use std::str::FromStr;

pub(super) use parse::quoted_pattern;
pub(crate) use recall::Recall;
pub(super) use recall::recall;
pub(crate) use shortcut::{Scalar, Shortcut};

use super::{Expr, Expression, Operand};
use crate::text::serde_as_text;
use crate::{Error, Result};

/// A parsed regular expression over a user's events, such as `search{3,} [not item]* $`. It displays
/// as it was written.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    source: String,
    pub(crate) root: Part,
    pub(crate) atoms: Vec<Atom>,
    pub(crate) labels: Vec<String>,
    /// A warning, if its spacing suggests that it was meant otherwise.
    pub(crate) slip: Option<&'static str>,
}

/// What one event of a match must be.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Atom {
    /// A position in [`Pattern::labels`].
    pub label: Option<usize>,
    /// What it asks of the event alone, with the text of the whole atom.
    pub own: Expression,
    /// Its other conditions, each of which has a [`Recall`].
    pub comparisons: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Part {
    /// A position in [`Pattern::atoms`].
    Event(usize),
    Start,
    End,
    Sequence(Vec<Part>),
    Either(Vec<Part>),
    /// The part that it repeats always takes an event.
    Repeat(Box<Part>, Repeat),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Repeat {
    pub min: usize,
    pub max: Option<usize>,
    pub is_greedy: bool,
}

impl Pattern {
    /// The text that was parsed.
    pub fn as_str(&self) -> &str {
        &self.source
    }

    /// What all its conditions test.
    pub(crate) fn operands(&self) -> impl Iterator<Item = &Operand> {
        let conditions = self.atoms.iter().flat_map(Atom::conditions);
        conditions.flat_map(Expr::operands)
    }
}

impl Atom {
    pub fn conditions(&self) -> impl Iterator<Item = &Expr> {
        [self.own.tree()].into_iter().chain(&self.comparisons)
    }
}

impl Part {
    fn can_be_empty(&self) -> bool {
        match self {
            Part::Event(_) => false,
            Part::Start | Part::End => true,
            Part::Sequence(parts) => parts.iter().all(Part::can_be_empty),
            Part::Either(parts) => parts.iter().any(Part::can_be_empty),
            Part::Repeat(_, repeat) => repeat.min == 0,
        }
    }

    /// Some atoms that every match has an event for.
    pub fn required(&self) -> Vec<usize> {
        match self {
            Part::Event(atom) => vec![*atom],
            Part::Sequence(parts) => parts.iter().flat_map(Part::required).collect(),
            Part::Repeat(part, repeat) if repeat.min > 0 => part.required(),
            _ => Vec::new(),
        }
    }
}

/// `.`, which matches every event.
impl Default for Pattern {
    fn default() -> Pattern {
        ".".parse().expect("this is a pattern")
    }
}

impl std::hash::Hash for Pattern {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.source.hash(state);
    }
}

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Pattern> {
        super::token::parse_all(text, "expected an event", |input: &mut &str| {
            parse::pattern(input, 0)
        })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

serde_as_text!(Pattern);
