//! Values that a pattern reads from other events than the one at hand.
//!
//! ```text
//! recall = ("first" | "last") "(" label "." value ")" | "previous" "(" value ")"
//!        | ("count" | "seconds_since") "(" label ")"
//! ```

use winnow::Parser;
use winnow::combinator::{preceded, terminated};
use winnow::token::take_while;

use crate::expr::function::{Function, Reading};
use crate::expr::token::{Parsed, expect, symbol};
use crate::expr::value::value;
use crate::expr::{Operand, Statistic};
use crate::text::nearest;
use crate::{Error, Result};

/// Each `String` is a label.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Recall {
    First(String, Operand),
    Last(String, Operand),
    Previous(Operand),
    Count(String),
    /// Binding writes it out as a subtraction.
    SecondsSince(String),
}

impl Recall {
    pub fn label(&self) -> Option<&str> {
        match self {
            Recall::First(label, _) | Recall::Last(label, _) => Some(label),
            Recall::Count(label) | Recall::SecondsSince(label) => Some(label),
            Recall::Previous(_) => None,
        }
    }

    /// What it reads from the other event.
    pub fn value(&self) -> Option<&Operand> {
        match self {
            Recall::First(_, value) | Recall::Last(_, value) | Recall::Previous(value) => {
                Some(value)
            }
            Recall::Count(_) | Recall::SecondsSince(_) => None,
        }
    }

    /// The same, with its value replaced by what `change` makes of it.
    pub fn map(&self, change: impl FnOnce(&Operand) -> Result<Operand>) -> Result<Recall> {
        Ok(match self {
            Recall::First(label, value) => Recall::First(label.clone(), change(value)?),
            Recall::Last(label, value) => Recall::Last(label.clone(), change(value)?),
            Recall::Previous(value) => Recall::Previous(change(value)?),
            other => other.clone(),
        })
    }
}

impl From<Recall> for Operand {
    fn from(recall: Recall) -> Operand {
        Operand::Recall(Box::new(recall))
    }
}

pub(super) fn label<'t>(input: &mut &'t str) -> Parsed<&'t str> {
    let name = take_while(1.., |c: char| c.is_alphanumeric() || c == '_');
    let name = name.verify(|name: &str| !name.starts_with(char::is_numeric));
    preceded(symbol(""), name).parse_next(input)
}

/// What stands between the brackets of the function with this `name`.
pub(in crate::expr) fn recall(name: &str, input: &mut &str, depth: usize) -> Parsed<Operand> {
    let mut owner = expect("a label and a column, as in a.price", terminated(label, "."));
    Ok(Operand::from(match name {
        "first" => Recall::First(owner.parse_next(input)?.to_owned(), value(input, depth)?),
        "last" => Recall::Last(owner.parse_next(input)?.to_owned(), value(input, depth)?),
        "previous" => Recall::Previous(value(input, depth)?),
        _ => Recall::SecondsSince(expect("a label", label).parse_next(input)?.to_owned()),
    }))
}

/// For [`Operand::rewrite`]. `count(a)` is parsed as a measure, and in a pattern counts a label.
pub(super) fn with_counts(operand: &Operand) -> Result<Option<Operand>> {
    let Operand::Measure(measure) = operand else { return Ok(None) };
    let is_count = measure.statistic == Statistic::Count && !measure.is_total;
    let label = measure.events.bare_name().filter(|_| is_count);
    let fault = "the only measure that a pattern has is count(LABEL); others belong in `audience`";
    let label = label.ok_or_else(|| Error::Query(fault.into()))?;
    Ok(Some(Recall::Count(label.to_owned()).into()))
}

impl Operand {
    /// Whether it reads another event of a match.
    pub fn recalls(&self) -> bool {
        self.nodes().into_iter().any(|node| matches!(node, Operand::Recall(_)))
    }

    /// The time whose seconds it is, if that is what it is.
    pub fn seconds_of(&self) -> Option<&Operand> {
        let Operand::Call(Function::Clock(Reading::EpochSeconds, _), time) = self else {
            return None;
        };
        time.first()
    }

    /// What it means as a key of a pattern that has some `labels`.
    pub fn of_match(&self, labels: &[String]) -> Result<Operand> {
        let value = self.rewrite(&mut with_counts)?;
        value.check_labels(labels)?;
        let is_since = |node: &Operand| match node {
            Operand::Recall(recall) => matches!(**recall, Recall::SecondsSince(_)),
            _ => false,
        };
        if value.nodes().into_iter().any(is_since) {
            let fault = "seconds_since(…) belongs in a condition; subtract two labelled times, as \
                in last(b.time()) - first(a.time())";
            return Err(Error::Query(fault.into()));
        }
        Ok(value)
    }

    pub(super) fn check_labels(&self, labels: &[String]) -> Result<()> {
        for node in self.nodes() {
            if let Operand::Recall(recall) = node
                && let Some(label) = recall.label().filter(|it| !labels.iter().any(|own| own == it))
            {
                let remedy = match nearest(label, labels.iter().map(String::as_str)) {
                    Some(near) => format!("did you mean {near:?}?"),
                    None => format!("label an event, as in {label}:item"),
                };
                return Err(Error::Query(format!("the pattern has no label {label:?}; {remedy}")));
            }
        }
        Ok(())
    }
}
