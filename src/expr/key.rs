//! Keys: what events are grouped by, or hold in common.

use std::fmt;
use std::str::FromStr;

use winnow::Parser;
use winnow::combinator::{alt, delimited};

use super::function::Function;
use super::parse::{close, named};
use super::token::{Parsed, expect, keyword, parse_all, symbol, word};
use super::value::{is_computed, subject};
use super::{Measure, Operand};
use crate::text::serde_as_text;
use crate::{Error, Period, Result};

/// A parsed key: a column, a computed value such as `url_host(referrer)`, `tag.NAME`, or a period
/// such as `day`. Sessions also take `exit(KEY)`, and `with` takes `anonymous`. It displays as it
/// was written.
#[derive(Clone, Debug, PartialEq)]
pub struct KeySpec {
    source: String,
    key: Key,
    exit: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Value(Operand),
    /// The start of the period that holds the event.
    Period(Period),
}

impl Key {
    /// If it is a tag or a function of one: the value, and that tag.
    pub fn of_one_tag(&self) -> Option<(&Operand, &str)> {
        if let Key::Value(value) = self { Some((value, value.sole_tag()?)) } else { None }
    }
}

impl KeySpec {
    /// The text that was parsed.
    pub fn as_str(&self) -> &str {
        &self.source
    }

    /// Whether its groups make a series in time, which `top` would leave holes in.
    #[doc(hidden)]
    pub fn is_series(&self) -> bool {
        match &self.key {
            Key::Period(_) => true,
            Key::Value(Operand::Call(clock @ Function::Clock(..), _)) => clock.is_scale(),
            Key::Value(Operand::Column(_)) => self.source.to_lowercase().parse::<Period>().is_ok(),
            Key::Value(value) => value.is_time() && !value.reads_time(),
        }
    }

    pub(crate) fn key(&self) -> &Key {
        &self.key
    }

    /// Its tree, if it is a measure of each user.
    pub(crate) fn measure(&self) -> Option<&Operand> {
        if let Key::Value(tree) = &self.key { tree.is_measure().then_some(tree) } else { None }
    }

    /// The same as a figure, if its values are numbers.
    pub(crate) fn figure(&self) -> Option<Measure> {
        let tree = self.measure().filter(|tree| tree.is_number())?;
        Some(Measure::unnamed(&self.source, tree))
    }

    pub(crate) fn value(&self) -> Operand {
        match &self.key {
            Key::Value(operand) => operand.clone(),
            Key::Period(period) => Operand::Period(*period),
        }
    }

    /// Whether it reads nothing but tags and touches.
    pub(crate) fn describes_user(&self) -> bool {
        let of_user = |leaf: &&Operand| matches!(leaf, Operand::Tag(_) | Operand::Touch(_));
        matches!(&self.key, Key::Value(value) if value.leaves().iter().all(of_user))
    }

    /// Whether it is the word by which `with` or an audience's `by` asks which ids of a list are devices'.
    pub(crate) fn is_anonymous(&self) -> bool {
        self.source == "anonymous"
    }

    /// Whether it is the word by which a funnel's `with` asks for the time of each step.
    pub(crate) fn is_times(&self) -> bool {
        self.source == "times"
    }

    /// Whether the key is read from a session's last event.
    pub(crate) fn is_exit(&self) -> bool {
        self.exit
    }
}

fn key(input: &mut &str) -> Parsed<Key> {
    // `quarter` and `year` give way to columns of those names, so they are left to be bound.
    let is_plain = !is_computed(input);
    let period = word.verify_map(|word: &str| word.to_ascii_lowercase().parse().ok());
    let period = period.verify(|it| is_plain && !matches!(it, Period::Quarter | Period::Year));
    let value = |input: &mut &str| subject(input, 0);
    let key = alt((period.map(Key::Period), value.map(Key::Value)));
    expect("a column or a period", key).parse_next(input)
}

impl FromStr for KeySpec {
    type Err = Error;

    fn from_str(text: &str) -> Result<KeySpec> {
        let source = text.trim();
        // A key stands alone, so a name with spaces is clear without quotes. If no column has
        // the name `price * quantity`, binding reads it as a value.
        let (key, exit) = if source.contains(' ') && !source.contains(['(', '"', '\'', ',', '=']) {
            (Key::Value(named(source)), false)
        } else {
            let exit = delimited((keyword("exit"), symbol("(")), key, close);
            let either = alt((exit.map(|key| (key, true)), key.map(|key| (key, false))));
            parse_all(source, "expected one key; give each key on its own", either)?
        };
        Ok(KeySpec { source: source.to_owned(), key, exit })
    }
}

impl fmt::Display for KeySpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

serde_as_text!(KeySpec);
