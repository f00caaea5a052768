//! Comparisons of one value with literals.

use std::cmp::Ordering;
use std::ops::Bound;

use super::like::Patterns;
use crate::sort;
use crate::value::Number;

/// A test of one value. `=` is `In`; `!=` and `is null` are negations.
#[derive(Clone, Debug, PartialEq, Hash)]
pub(crate) enum Test {
    /// Unlike the others, this is false for a missing value, not unknown.
    Present,
    /// Sorted by [`Test::one_of`]: numbers by value, then text bytewise.
    In(Vec<Literal>),
    Range {
        low: Bound<Literal>,
        high: Bound<Literal>,
    },
    Like(Patterns),
    /// It has no syntax. Warnings use it to find the rows that a comparison with a number skips.
    NotNumber,
}

/// The right side of a comparison.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Literal {
    /// An unquoted decimal number, as written.
    Number(String),
    Text(String),
}

impl Literal {
    pub fn text(&self) -> &str {
        match self {
            Literal::Number(text) | Literal::Text(text) => text,
        }
    }

    fn number(&self) -> Option<Number<'_>> {
        match self {
            Literal::Number(text) => Number::parse(text.as_bytes()),
            Literal::Text(_) => None,
        }
    }

    /// How `value` compares with this, if it does.
    fn order_of(&self, value: &str) -> Option<Ordering> {
        match self.number() {
            Some(number) => Some(Number::parse(value.as_bytes())?.cmp(&number)),
            None => Some(value.cmp(self.text())),
        }
    }
}

impl Test {
    /// What `did(…)` asks of its count when it stands alone.
    pub fn at_least_once() -> Test {
        let low = Bound::Included(Literal::Number("1".to_owned()));
        Test::Range { low, high: Bound::Unbounded }
    }

    pub fn one_of(mut literals: Vec<Literal>) -> Test {
        sort::by(&mut literals, |a, b| match (a.number(), b.number()) {
            (Some(x), Some(y)) => x.cmp(&y),
            (None, None) => a.text().cmp(b.text()),
            (x, y) => x.is_none().cmp(&y.is_none()),
        });
        Test::In(literals)
    }

    /// The values of a list, or the ends of a range.
    pub fn literals(&self) -> impl Iterator<Item = &Literal> {
        let (listed, ends) = match self {
            Test::In(literals) => (&literals[..], None),
            Test::Range { low, high } => (&[][..], Some([low, high])),
            Test::Present | Test::Like(_) | Test::NotNumber => (&[][..], None),
        };
        listed.iter().chain(ends.into_iter().flatten().filter_map(|end| match end {
            Bound::Included(literal) | Bound::Excluded(literal) => Some(literal),
            Bound::Unbounded => None,
        }))
    }

    /// Whether it sets the values up to `literal` apart from those after it, as `<=` and `>` do.
    pub fn takes_as_last(&self, literal: &Literal) -> bool {
        let Test::Range { low, high } = self else { return false };
        low.as_ref() == Bound::Excluded(literal) || high.as_ref() == Bound::Included(literal)
    }

    /// The verdict on a value that is not missing. `None` is SQL's unknown.
    pub fn judge(&self, value: &str) -> Option<bool> {
        match self {
            Test::Present => Some(true),
            Test::In(literals) => is_among(value, literals),
            Test::Range { low, high } => {
                match (lies(value, Ordering::Greater, low), lies(value, Ordering::Less, high)) {
                    (Some(false), _) | (_, Some(false)) => Some(false),
                    (above, below) => above.and(below),
                }
            }
            Test::Like(pattern) => Some(pattern.matches(value)),
            Test::NotNumber => Some(Number::parse(value.as_bytes()).is_none()),
        }
    }
}

fn is_among(value: &str, literals: &[Literal]) -> Option<bool> {
    let (numbers, texts) =
        literals.split_at(literals.partition_point(|it| matches!(it, Literal::Number(_))));
    if texts.binary_search_by(|text| text.text().cmp(value)).is_ok() {
        return Some(true);
    }
    if numbers.is_empty() {
        return Some(false);
    }
    let value = Some(Number::parse(value.as_bytes())?);
    Some(numbers.binary_search_by(|number| number.number().cmp(&value)).is_ok())
}

fn lies(value: &str, side: Ordering, bound: &Bound<Literal>) -> Option<bool> {
    match bound {
        Bound::Unbounded => Some(true),
        Bound::Included(literal) => Some(literal.order_of(value)? != side.reverse()),
        Bound::Excluded(literal) => Some(literal.order_of(value)? == side),
    }
}
