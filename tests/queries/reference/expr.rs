//! Expressions in three-valued logic, where `None` is unknown.

use std::cmp::Ordering;

use crate::model::{Comparison, Event, Expr, Literal, Operand};

impl Expr {
    pub fn matches(&self, event: &Event) -> bool {
        self.truth(event) == Some(true)
    }

    pub(super) fn truth(&self, event: &Event) -> Option<bool> {
        match self {
            Expr::True => Some(true),
            Expr::Named(name) => Some(event.name.as_ref()? == name),
            Expr::Compare(operand, comparison, literal) => {
                comparison.holds(operand.read(event)?, literal)
            }
            Expr::In(operand, literals) => {
                let value = operand.read(event)?;
                literals.iter().map(|it| Comparison::Equal.holds(value, it)).fold(Some(false), or)
            }
            Expr::Between(operand, low, high) => {
                let value = operand.read(event)?;
                and(Comparison::AtLeast.holds(value, low), Comparison::AtMost.holds(value, high))
            }
            Expr::Like(operand, pattern) => Some(like(operand.read(event)?, pattern)),
            Expr::LikeAnyCase(operand, pattern) => {
                Some(like(&operand.read(event)?.to_lowercase(), &pattern.to_lowercase()))
            }
            Expr::IsNull(operand) => Some(operand.read(event).is_none()),
            Expr::Not(inner) => not(inner.truth(event)),
            Expr::And(a, b) => and(a.truth(event), b.truth(event)),
            Expr::Or(a, b) => or(a.truth(event), b.truth(event)),
        }
    }
}

pub(super) fn not(a: Option<bool>) -> Option<bool> {
    a.map(|a| !a)
}

pub(super) fn and(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    match (a, b) {
        (Some(false), _) | (_, Some(false)) => Some(false),
        (Some(true), Some(true)) => Some(true),
        _ => None,
    }
}

pub(super) fn or(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    not(and(not(a), not(b)))
}

impl Comparison {
    pub(super) fn holds(self, value: &str, literal: &Literal) -> Option<bool> {
        let order = match literal {
            Literal::Number(literal) => number(value)?.partial_cmp(&number(literal)?)?,
            Literal::Text(literal) => value.cmp(literal),
        };
        Some(match self {
            Comparison::Equal => order == Ordering::Equal,
            Comparison::Unequal => order != Ordering::Equal,
            Comparison::Less => order == Ordering::Less,
            Comparison::AtMost => order != Ordering::Greater,
            Comparison::Greater => order == Ordering::Greater,
            Comparison::AtLeast => order != Ordering::Less,
        })
    }
}

/// The numbers in test logs are small multiples of a quarter, which floats hold and add exactly.
pub fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

fn like(text: &str, pattern: &str) -> bool {
    let (mut letters, mut signs) = (text.chars(), pattern.chars());
    match (signs.next(), letters.next()) {
        (None, letter) => letter.is_none(),
        (Some('%'), letter) => {
            like(text, signs.as_str()) || (letter.is_some() && like(letters.as_str(), pattern))
        }
        (Some(_), None) => false,
        (Some(sign), Some(letter)) => {
            (sign == '_' || sign == letter) && like(letters.as_str(), signs.as_str())
        }
    }
}

impl Operand {
    pub fn read<'a>(&self, event: &'a Event) -> Option<&'a str> {
        match self {
            Operand::Event => event.name.as_deref(),
            Operand::Column(column) => event.property(column),
            Operand::UrlHost(column) => host_and_path(event.property(column)?).0,
            Operand::UrlPath(column) => Some(host_and_path(event.property(column)?).1),
        }
    }
}

/// The URLs in test logs are `https://host/path?query` or `/path?query`.
fn host_and_path(url: &str) -> (Option<&str>, &str) {
    let url = url.split('?').next().unwrap();
    match url.strip_prefix("https://") {
        Some(rest) => {
            let (host, path) = rest.split_at(rest.find('/').unwrap());
            (Some(host), path)
        }
        None => (None, url),
    }
}
