//! Aggregates: the figures over many events that measures are made from.
//!
//! ```text
//! aggregate = ("count" | "users" | …) "(" [or] ")"
//!           | ("sum" | "median" | …) "(" value ["," or] ")"
//!           | "total" "(" measure ")"
//!           | "percentile" "(" value "," number ["," or] ")"
//! ```

use winnow::Parser;
use winnow::combinator::{alt, opt, peek, preceded, terminated};

use super::function::{Function, Reading};
use super::parse::or;
use super::token::{Parsed, expect, is_ahead, keyword, name, refuse, symbol, word};
use super::value::value;
use super::{Expr, Operand};
use crate::value::Number;

/// A percentile may have this many decimal places.
const PERCENT_PLACES: i64 = 9;
const WHOLE: u64 = 100 * 10u64.pow(PERCENT_PLACES as u32);

/// One figure over the events that match a condition.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Aggregate {
    pub statistic: Statistic,
    /// What it reads from each event, if anything.
    pub value: Option<Operand>,
    pub events: Expr,
    /// Whether it reads the events of every group, as in `total(count())`.
    pub is_total: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Statistic {
    Count,
    Users,
    ActiveDays,
    SessionSeconds,
    NewUsers,
    RetainedUsers,
    ResurrectedUsers,
    DormantUsers,
    Sum,
    Mean,
    Min,
    Max,
    Median,
    Percentile(Share),
    Distinct,
}

const STATISTICS: [(&str, Statistic); 15] = [
    ("count", Statistic::Count),
    ("users", Statistic::Users),
    ("sum", Statistic::Sum),
    ("mean", Statistic::Mean),
    ("min", Statistic::Min),
    ("max", Statistic::Max),
    ("median", Statistic::Median),
    ("percentile", Statistic::Percentile(Share(0))),
    ("distinct", Statistic::Distinct),
    ("active_days", Statistic::ActiveDays),
    ("session_seconds", Statistic::SessionSeconds),
    ("new_users", Statistic::NewUsers),
    ("retained_users", Statistic::RetainedUsers),
    ("resurrected_users", Statistic::ResurrectedUsers),
    ("dormant_users", Statistic::DormantUsers),
];

/// A percentage, in parts of [`WHOLE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Share(u64);

impl Share {
    fn parse(text: &str) -> Option<Share> {
        let number = Number::parse(text.as_bytes()).filter(|number| !number.negative)?;
        let mut digits = number.digits().zip(1..);
        let parts = digits.try_fold(0u64, |parts, (digit, after)| {
            let power = u32::try_from(number.exponent - after + PERCENT_PLACES).ok()?;
            parts.checked_add(10u64.checked_pow(power)?.checked_mul(u64::from(digit - b'0'))?)
        });
        parts.filter(|&parts| parts <= WHOLE).map(Share)
    }

    /// The least rank, from 1, that has this share of `len` values at or below it.
    pub fn nearest_rank(self, len: u64) -> u64 {
        ((u128::from(len) * u128::from(self.0)).div_ceil(WHOLE.into()) as u64).max(1)
    }
}

impl Statistic {
    pub(super) fn names() -> impl Iterator<Item = &'static str> {
        STATISTICS.into_iter().map(|(name, _)| name)
    }

    pub(super) fn named(name: &str) -> Option<Statistic> {
        STATISTICS.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|it| it.1)
    }

    /// Whether it sets a period against earlier ones.
    pub fn is_lifecycle(self) -> bool {
        use Statistic::*;
        matches!(self, NewUsers | RetainedUsers | ResurrectedUsers | DormantUsers)
    }

    /// Whether it reads the numbers among some values.
    pub fn is_numeric(self) -> bool {
        use Statistic::*;
        matches!(self, Sum | Mean | Min | Max | Median | Percentile(_))
    }

    /// For a percentile such as 0.95, which other tools would take for a share, that share in percent.
    pub fn percent_for_fraction(self) -> Option<f64> {
        let Statistic::Percentile(Share(parts)) = self else { return None };
        (WHOLE / 400..WHOLE / 100).contains(&parts).then(|| parts as f64 / (WHOLE / 10_000) as f64)
    }
}

impl Aggregate {
    /// The value that it picks or averages. A measure of a time is then a time too.
    pub fn typical_value(&self) -> Option<&Operand> {
        let is_typical = self.statistic.is_numeric() && self.statistic != Statistic::Sum;
        self.value.as_ref().filter(|_| is_typical)
    }
}

/// What stands between the brackets.
pub(super) fn arguments(
    input: &mut &str,
    mut statistic: Statistic,
    depth: usize,
) -> Parsed<Operand> {
    let start = *input;
    if statistic == Statistic::Count && is_ahead(input, (keyword("distinct"), name, symbol(")"))) {
        return refuse(
            start,
            "to count a column's values, write distinct(item); for users, users()",
        );
    }
    let has_value = statistic.is_numeric() || statistic == Statistic::Distinct;
    let value = has_value.then(|| measured(input, depth)).transpose()?;
    if let Statistic::Percentile(share) = &mut statistic {
        let number = preceded(symbol(","), word.verify_map(Share::parse));
        *share = expect("a number from 0 to 100, as in percentile(price, 90)", number)
            .parse_next(input)?;
    }
    let has_more = !has_value || opt(symbol(",")).parse_next(input)?.is_some();
    let has_condition = has_more && !is_ahead(input, symbol(")"));
    let events = if has_condition { or(input, depth)? } else { Expr::True };

    let is_of_user = |node: &Operand| matches!(node, Operand::Tag(_) | Operand::Measure(_));
    let operands = value.iter().chain(events.operands());
    if operands.flat_map(Operand::nodes).any(is_of_user)
        || events.leaves().into_iter().any(|leaf| !matches!(leaf, Expr::Test(..)))
    {
        return refuse(
            start,
            "a measure reads events, so it cannot hold a tag, did(…) or a measure",
        );
    }
    Ok(Operand::Measure(Box::new(Aggregate { statistic, value, events, is_total: false })))
}

/// What stands between the brackets of `total`.
pub(super) fn total(input: &mut &str, depth: usize) -> Parsed<Operand> {
    let start = *input;
    let measure = value(input, depth)?;
    if !measure.is_measure() {
        return refuse(start, "total(…) takes a measure, as in total(sum(price))");
    }
    let marked = measure.rewrite(&mut |part| {
        let Operand::Measure(aggregate) = part else { return Ok(None) };
        Ok(Some(Operand::Measure(Aggregate { is_total: true, ..*aggregate.clone() }.into())))
    });
    Ok(marked.expect("nothing is refused"))
}

/// A lone word is a column here, whatever else it could be.
fn measured(input: &mut &str, depth: usize) -> Parsed<Operand> {
    let lone = terminated(name, peek(alt((symbol(","), symbol(")")))));
    alt((lone.map(Operand::Column), |input: &mut &str| value(input, depth))).parse_next(input)
}

impl Operand {
    /// If it is the period of a first or a last time, the same of the first or last period. Users
    /// have few of those between them.
    pub fn of_periods(&self) -> Option<Operand> {
        let Operand::Call(start @ Function::Clock(Reading::Start(period), _), of) = self else {
            return None;
        };
        let Operand::Measure(aggregate) = &of[0] else { return None };
        let is_end = matches!(aggregate.statistic, Statistic::Min | Statistic::Max);
        (is_end && aggregate.value == Some(Operand::Time)).then(|| {
            let aggregate =
                Aggregate { value: Some(Operand::Period(*period)), ..*aggregate.clone() };
            Operand::Call(start.clone(), vec![Operand::Measure(aggregate.into())])
        })
    }

    /// Its leaves that are aggregates.
    pub fn aggregates(&self) -> impl Iterator<Item = &Aggregate> {
        self.leaves().into_iter().filter_map(|leaf| match leaf {
            Operand::Measure(aggregate) => Some(&**aggregate),
            _ => None,
        })
    }

    /// Whether it is computed from aggregates, and from nothing else.
    pub fn is_measure(&self) -> bool {
        let leaves = self.leaves();
        !leaves.is_empty() && leaves.iter().all(|leaf| matches!(leaf, Operand::Measure(_)))
    }
}

#[test]
fn a_percentile_takes_the_nearest_rank_exactly() {
    let rank = |text, len| Share::parse(text).map(|share| share.nearest_rank(len));
    let ranks = [("0", 9), ("7", 100), ("50", 4), ("50", 5), ("99.9", 1000), ("1e2", 3)];
    assert_eq!(ranks.map(|(text, len)| rank(text, len).unwrap()), [1, 7, 2, 3, 999, 3]);
    assert_eq!(["-1", "100.1", "1e30", "1e-10", "p90"].map(|text| rank(text, 1)), [None; 5]);
}

#[test]
fn a_distinct_count_as_in_sql_is_told_its_spelling() {
    let parse = |text: &str| text.parse::<crate::Measure>().map_err(|error| error.to_string());
    for text in ["count(distinct item)", r#"COUNT(DISTINCT "an item")"#] {
        assert!(parse(text).unwrap_err().contains("write distinct(item)"), "{text}");
    }
    for text in ["count(distinct)", "count(distinct or pay)", "count(distinct = 1)"] {
        assert!(parse(text).is_ok(), "{text}");
    }
}
