//! Values: columns, and what is computed from them.

use std::fmt;

use super::function::{Function, Reading};
use super::{Aggregate, Expr, Operator, Recall};
use crate::value::Number;
use crate::{Duration, Period, Result, Timestamp};

/// The tree of a value. Its *leaves* are read from the log, and the rest is computed from them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operand {
    Event,
    /// Until it is [bound](super::Names), any name that was written.
    Column(String),
    Tag(String),
    User,
    Time,
    /// The start of the period that holds the event.
    Period(Period),
    /// Missing unless the event is from the first time on, and before the second.
    During(Option<Timestamp>, Option<Timestamp>),
    Touch(Box<Touch>),
    /// A figure over many events. It is a leaf of measures, and never of an event's value.
    Measure(Box<Aggregate>),
    /// A value of another event of a match. Only a pattern can read it.
    Recall(Box<Recall>),
    /// Stands for a value that the engine has worked out already, by its number.
    Input(usize),
    Constant(Option<String>),
    Call(Function, Vec<Operand>),
    /// Missing unless the condition is true.
    Truth(Box<Expr>),
}

/// A value from the user's earliest or latest event that has one, up to this event.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Touch {
    pub value: Operand,
    pub is_first: bool,
    /// How long before this event that one may be.
    pub window: Option<Duration>,
}

/// Gives what is to stand in place of an operand, or `None` to keep it and look inside.
pub(crate) type Replace<'a> = &'a mut dyn FnMut(&Operand) -> Result<Option<Operand>>;

impl Operand {
    pub fn text(text: &str) -> Operand {
        Operand::Constant(Some(text.to_owned()))
    }

    /// Whether it is anything but the text of a column or a tag.
    pub fn is_derived(&self) -> bool {
        !matches!(self, Operand::Event | Operand::Column(_) | Operand::Tag(_))
    }

    pub fn is_leaf(&self) -> bool {
        !matches!(self, Operand::Constant(_) | Operand::Call(..) | Operand::Truth(_))
    }

    /// Whether its text is always a time.
    pub fn is_time(&self) -> bool {
        match self {
            Operand::Time | Operand::Period(_) => true,
            Operand::Call(Function::Clock(Reading::Time | Reading::Start(_), _), _) => true,
            Operand::Touch(touch) => touch.value.is_time(),
            Operand::Recall(recall) => recall.value().is_some_and(Operand::is_time),
            Operand::Call(Function::Coalesce, _) => {
                let values = self.choices();
                let times = Vec::from_iter(values.iter().filter(|it| it.is_time()));
                times.iter().any(|it| times.len() == values.len() || !it.has_case())
            }
            Operand::Call(Function::Case | Function::Switch(_), _) => {
                let results = self.choices();
                !results.is_empty() && results.into_iter().all(Operand::is_time)
            }
            _ => false,
        }
    }

    /// Whether it is a time that always starts a period.
    pub fn is_period(&self) -> bool {
        self.sources().into_iter().all(|it| it.starts().is_some())
    }

    /// The kind of period that it gives the start of, if that is what it does.
    pub fn starts(&self) -> Option<Period> {
        match self {
            Operand::Period(period)
            | Operand::Call(Function::Clock(Reading::Start(period), _), _) => Some(*period),
            _ => None,
        }
    }

    /// Whether its text is always a number, whatever the log holds.
    pub fn is_number(&self) -> bool {
        let is_number = |source: &Operand| match source {
            Operand::Recall(_) | Operand::Measure(_) => true,
            Operand::Constant(Some(text)) => Number::parse(text.as_bytes()).is_some(),
            other => other.is_arithmetic(),
        };
        self.sources().into_iter().all(is_number)
    }

    /// If it is an hour of the day or a day of the week, which of them.
    pub fn clock_reading(&self) -> Option<Reading> {
        let Operand::Call(Function::Clock(reading, _), _) = self else { return None };
        Some(*reading).filter(|it| matches!(it, Reading::HourOfDay | Reading::Weekday))
    }

    /// Whether it is the event's own time, wherever it is not missing.
    pub fn is_own_time(&self) -> bool {
        match self {
            Operand::Call(..) => {
                let choices = self.choices();
                !choices.is_empty() && choices.into_iter().all(Operand::is_own_time)
            }
            _ => *self == Operand::Time,
        }
    }

    /// Whether it reads the time of this event, or of one that a touch looks back to.
    pub fn reads_time(&self) -> bool {
        self.nodes().contains(&&Operand::Time)
    }

    /// Whether it reads the event's time or one of its periods.
    pub fn reads_clock(&self) -> bool {
        self.nodes().iter().any(|it| matches!(it, Operand::Time | Operand::Period(_)))
    }

    /// The value that it reads a written time from, if that is what it does.
    pub fn written_time(&self) -> Option<&Operand> {
        if let Operand::Call(Function::Clock(..), time) = self { time.first() } else { None }
    }

    pub fn is_arithmetic(&self) -> bool {
        matches!(self, Operand::Call(function, _) if function.is_arithmetic())
    }

    /// If it is a sum or a product, its terms and the operators between them, which apply from the left.
    pub fn terms(&self) -> Option<(&[Operator], &[Operand])> {
        let Operand::Call(Function::Arithmetic(operators), terms) = self else { return None };
        Some((operators, terms))
    }

    /// The value that it rounds to the nearest whole number, if that is what it does.
    pub fn rounded_to_whole(&self) -> Option<&Operand> {
        match self {
            Operand::Call(Function::Round(0), of) => of.first(),
            Operand::Call(Function::Bucket(_), of) => match of[0].terms()? {
                ([Operator::Add], [value, half] | [half, value])
                    if half.constant() == Some("0.5") =>
                {
                    Some(value)
                }
                _ => None,
            },
            _ => None,
        }
    }

    pub fn without_abs(&self) -> &Operand {
        if let Operand::Call(Function::Abs, of) = self { &of[0] } else { self }
    }

    /// The two values that it is the difference of, if it is that.
    pub fn subtraction(&self) -> Option<&[Operand]> {
        self.terms().filter(|it| it.0 == [Operator::Subtract]).map(|(_, sides)| sides)
    }

    /// Its regular expression, if it is a function that has one.
    pub fn regex_source(&self) -> Option<&str> {
        let Operand::Call(function, _) = self else { return None };
        function.regex().map(|regex| &*regex.source)
    }

    /// The value and the regular expression, if it is the truth of a `~`.
    pub fn regex_test(&self) -> Option<(&Operand, &str)> {
        let Operand::Call(Function::Matches(regex), of) = self else { return None };
        Some((&of[0], &regex.source))
    }

    pub fn constant(&self) -> Option<&str> {
        if let Operand::Constant(text) = self { text.as_deref() } else { None }
    }

    /// Whether it is a function whose result, if it has one, is a number.
    pub fn gives_number(&self) -> bool {
        self.is_arithmetic() || self.seconds_of().is_some()
    }

    /// The columns and tags that its own arithmetic reads. It is missing wherever one of them is no
    /// number.
    pub fn factors(&self) -> Vec<&Operand> {
        let terms = if self.is_arithmetic() { self.parts() } else { Vec::new() };
        let stored = terms.iter().filter(|it| matches!(it, Operand::Column(_) | Operand::Tag(_)));
        stored.copied().chain(terms.iter().flat_map(|it| it.factors())).collect()
    }

    /// The values that it is made from directly.
    pub fn parts(&self) -> Vec<&Operand> {
        match self {
            Operand::Call(_, arguments) => arguments.iter().collect(),
            Operand::Truth(condition) => condition.operands(),
            Operand::Touch(touch) => vec![&touch.value],
            Operand::Recall(recall) => Vec::from_iter(recall.value()),
            Operand::Measure(it) => it.value.iter().chain(it.events.operands()).collect(),
            _ => Vec::new(),
        }
    }

    /// Itself and every value inside it, those in touches included.
    pub fn nodes(&self) -> Vec<&Operand> {
        let (mut nodes, mut next) = (vec![self], 0);
        while let Some(node) = nodes.get(next) {
            nodes.extend(node.parts());
            next += 1;
        }
        nodes
    }

    pub fn leaves(&self) -> Vec<&Operand> {
        match self.is_leaf() {
            true => vec![self],
            false => self.parts().into_iter().flat_map(Operand::leaves).collect(),
        }
    }

    /// The leaf that it is or is a function of, if it has just one.
    pub fn sole_leaf(&self) -> Option<&Operand> {
        let leaves = self.leaves();
        leaves.first().copied().filter(|first| leaves.iter().all(|leaf| leaf == first))
    }

    /// The same, if that leaf is a column of events.
    pub fn sole_column(&self) -> Option<&Operand> {
        self.sole_leaf().filter(|leaf| matches!(leaf, Operand::Event | Operand::Column(_)))
    }

    /// The same, if that leaf is a column or a tag.
    pub fn sole_stored(&self) -> Option<&Operand> {
        self.sole_leaf().filter(|leaf| !leaf.is_derived())
    }

    /// The tag that it is, or is a function of.
    pub fn sole_tag(&self) -> Option<&str> {
        if let Operand::Tag(tag) = self.sole_leaf()? { Some(tag) } else { None }
    }

    /// A copy with some parts replaced, from the root down to the leaves.
    pub fn rewrite(&self, replace: Replace<'_>) -> Result<Operand> {
        Ok(match (replace(self)?, self) {
            (Some(replaced), _) => replaced,
            (None, Operand::Call(function, arguments)) => {
                let arguments = arguments.iter().map(|argument| argument.rewrite(replace));
                Operand::Call(function.clone(), arguments.collect::<Result<_>>()?)
            }
            (None, Operand::Truth(condition)) => Operand::Truth(condition.rewrite(replace)?.into()),
            (None, _) => self.clone(),
        })
    }
}

impl Expr {
    /// What its tests compare, those inside `did` and `matches` included.
    pub fn operands(&self) -> Vec<&Operand> {
        let mut operands = Vec::new();
        for leaf in self.leaves() {
            match leaf {
                Expr::Test(operand, _) => operands.push(operand),
                Expr::Did { expr, .. } => operands.extend(expr.operands()),
                Expr::Matches { pattern, .. } => operands.extend(pattern.operands()),
                _ => {}
            }
        }
        operands
    }

    /// [`Operand::rewrite`] for the operand of each test, but not inside `did`.
    pub fn rewrite(&self, replace: Replace<'_>) -> Result<Expr> {
        let mut each =
            |parts: &[Expr]| parts.iter().map(|it| it.rewrite(replace)).collect::<Result<_>>();
        Ok(match self {
            Expr::And(parts) => Expr::And(each(parts)?),
            Expr::Or(parts) => Expr::Or(each(parts)?),
            Expr::Not(inner) => inner.rewrite(replace)?.negated(),
            Expr::Test(operand, test) => Expr::Test(operand.rewrite(replace)?, test.clone()),
            _ => self.clone(),
        })
    }
}

/// Enough of it for a message to be understood: a call shows only its first argument.
impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "_.".contains(c));
        let name = |name: &str| if is_plain(name) { name.to_owned() } else { format!("{name:?}") };
        match self {
            Operand::Event => f.write_str("event"),
            Operand::Column(column) => f.write_str(&name(column)),
            Operand::Tag(tag) => write!(f, "tag.{}", name(tag)),
            Operand::Call(function, arguments) => match (function.name(), &arguments[..]) {
                (Some(name), [only]) if !function.has_literals() => write!(f, "{name}({only})"),
                (Some(name), [first, ..]) => write!(f, "{name}({first}, …)"),
                (_, [first, ..]) if *function != Function::Case => write!(f, "{first} …"),
                _ => f.write_str("case … end"),
            },
            _ => f.write_str("…"),
        }
    }
}
