//! The checks that the kinds of query share. Each kind's own are beside its struct.
//!
//! Every message starts with the field to fix, in backticks, where `Error::field` finds it.

use super::Query;
use crate::expr::{Expr, Literal, ONLY_IN_TRENDS, Operand, Statistic};
use crate::limits::{MAX_AGGREGATES, MAX_KEYS};
use crate::{Expression, KeySpec, Measure, Result};

macro_rules! require {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err($crate::Error::Query(format!($($message)+)));
        }
    };
}

pub(super) use require;

impl Query {
    /// Checks all that can be checked without an index. Running a query does this first.
    pub fn validate(&self) -> Result<()> {
        about_events("where", &self.scope().filter)?;
        about_users("audience", &self.scope().audience)?;
        if !matches!(self, Query::Sessions(_)) {
            keys("by", self.by())?;
        }
        let has_groups =
            !self.by().is_empty() || matches!(self, Query::Paths(_) | Query::Explain(_));
        require!(self.top() == 0 || has_groups, "`top` chooses among groups, so it needs `by`");
        let has_start = self.scope().last_days()?.is_some() || self.scope().from.is_some();
        let compare = (self.compare().is_some(), "compare");
        require!(!compare.0 || has_start, "`compare` needs a range; set `last` or `from`");
        apart(compare, &[(self.is_list(), "list")], "try a list for each range")?;
        self.validate_kind()
    }
}

/// Refuses an option that is set together with any of `others`, and says what to try.
pub(super) fn apart(
    (is_set, name): (bool, &str),
    others: &[(bool, &str)],
    remedy: &str,
) -> Result<()> {
    let clashes: Vec<&str> = others.iter().filter(|it| is_set && it.0).map(|it| it.1).collect();
    let others = clashes.join("` or `");
    require!(clashes.is_empty(), "`{name}` is not supported with `{others}`; {remedy}");
    Ok(())
}

pub(super) fn at_most(field: &str, count: usize, limit: usize) -> Result<()> {
    require!(count <= limit, "`{field}` has {count} items, over the limit of {limit}");
    Ok(())
}

pub(super) fn keys(field: &str, keys: &[KeySpec]) -> Result<()> {
    for key in keys {
        require!(!key.is_exit(), "`{field}`: {key} only works in the `by` of sessions");
    }
    at_most(field, keys.len(), MAX_KEYS)
}

pub(super) fn is_tag(key: &KeySpec) -> bool {
    key.key().of_one_tag().is_some()
}

/// Checks keys that may read nothing of the event itself.
pub(super) fn keys_of_users(field: &str, all: &[KeySpec]) -> Result<()> {
    for key in all {
        require!(
            key.describes_user() || key.measure().is_some() || key.is_anonymous(),
            "`{field}` describes users, so it takes tag.NAME, a touch that is written out, a measure \
             or anonymous, not {key}"
        );
    }
    measures_of_users(field, all.iter().filter_map(KeySpec::measure))?;
    keys(field, all)
}

/// Checks the measures of a count or a trend.
pub(super) fn measures(all: &[Measure]) -> Result<()> {
    few_aggregates("measures", all.iter().map(Measure::tree))?;
    for (at, measure) in all.iter().enumerate() {
        let name = measure.name();
        require!(all[..at].iter().all(|it| it.name() != name), "`measures` has {name:?} twice");
        require!(
            measure.tree().aggregates().all(|it| it.statistic != Statistic::SessionSeconds),
            "`measures`: session_seconds() is about one user; for all of them, ask for sessions"
        );
    }
    Ok(())
}

fn measures_of_users<'a>(
    field: &str,
    trees: impl Iterator<Item = &'a Operand> + Clone,
) -> Result<()> {
    few_aggregates(field, trees.clone())?;
    for tree in trees {
        require!(
            tree.is_measure(),
            "`{field}`: a measure can be combined with numbers and measures alone"
        );
        require!(
            !tree.aggregates().any(|it| it.statistic.is_lifecycle()),
            "`{field}`: a count of new, retained, resurrected or dormant users {ONLY_IN_TRENDS}"
        );
    }
    Ok(())
}

fn few_aggregates<'a>(field: &str, trees: impl Iterator<Item = &'a Operand>) -> Result<()> {
    let count = trees.flat_map(Operand::aggregates).count();
    require!(
        count <= MAX_AGGREGATES,
        "`{field}` has {count} aggregates, over the limit of {MAX_AGGREGATES}"
    );
    Ok(())
}

fn has_aggregate(operand: &Operand) -> bool {
    operand.aggregates().next().is_some()
}

pub(super) fn sums(sum: &[String]) -> Result<()> {
    at_most("sum", sum.len(), MAX_KEYS)?;
    for (at, column) in sum.iter().enumerate() {
        require!(!sum[..at].contains(column), "`sum` has {column:?} twice");
    }
    Ok(())
}

pub(super) fn with(columns: &[KeySpec], is_list: bool) -> Result<()> {
    require!(columns.is_empty() || is_list, "`with` adds columns to a list, so it needs `list`");
    for key in columns {
        require!(!key.is_times(), "`with = times` gives the times of steps, so it needs a funnel");
    }
    keys_of_users("with", columns)
}

fn is_about_events(expr: &Expr) -> bool {
    let is_about_user = |leaf: &Expr| match leaf {
        Expr::Test(operand, _) => operand.sole_tag().is_some(),
        _ => true,
    };
    !expr.leaves().into_iter().any(is_about_user) && !expr.operands().into_iter().any(has_aggregate)
}

pub(super) fn about_events<'a>(
    field: &str,
    all: impl IntoIterator<Item = &'a Expression>,
) -> Result<()> {
    require!(
        all.into_iter().all(|expression| is_about_events(expression.tree())),
        "`{field}` is about events; tags, measures and did(…) are about users and belong in \
         `audience` (double-quote a column whose name starts with `tag.`)"
    );
    Ok(())
}

pub(super) fn about_users<'a>(
    field: &str,
    all: impl IntoIterator<Item = &'a Expression>,
) -> Result<()> {
    let trees = Vec::from_iter(all.into_iter().map(Expression::tree));
    let operands = Vec::from_iter(trees.iter().flat_map(|tree| tree.operands()));
    measures_of_users(field, operands.into_iter().filter(|operand| has_aggregate(operand)))?;
    for leaf in trees.into_iter().flat_map(Expr::leaves) {
        match leaf {
            // Only the index knows whether it is a measure of a time.
            Expr::Test(Operand::Measure(it), _) if it.typical_value().is_some() => {}
            Expr::Test(Operand::Measure(_), test) => require!(
                test.literals().all(|literal| matches!(literal, Literal::Number(_))),
                "`{field}`: a measure is a number; compare it with a number, or another measure"
            ),
            Expr::Did { expr, .. } => {
                require!(
                    is_about_events(expr),
                    "`{field}`: did(…) cannot hold a tag, a measure or did(…)"
                );
            }
            Expr::Matches { .. } | Expr::Anonymous => {}
            // It may be a defined audience, which only the index knows.
            _ if leaf.bare_name().is_some() => {}
            _ => require!(
                !is_about_events(leaf),
                "`{field}` is about users; write tag.NAME for a tag, and put a condition on \
                 events inside did(…)"
            ),
        }
    }
    Ok(())
}
