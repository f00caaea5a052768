//! Ids that both a user and a device have. They are two users, but `user()` gives one value for both.

use super::scan::{Plan, Span};
use crate::expr::{Expr, Operand, Statistic, Test};
use crate::index::View;
use crate::{Cell, Control, Count, Expression, Figures, Index, Query, Result, Scope};

impl Index {
    /// How many such ids there are among the events whose `user()` a query groups by, counts or tests.
    ///
    /// It costs a second query, but only if this one reads ids and the index has devices.
    #[doc(hidden)]
    pub fn shared_ids(&self, query: &Query, control: &Control) -> Result<u64> {
        let (scope, index) = (query.scope(), self.under(control));
        let seen = index.seen_by(scope, View::Defined);
        let plan = Plan::of(&seen, seen.range_of(scope)?.calendar(), Span::ALL)?;
        let events = events_read(query, &|it| plan.bind(it).is_ok_and(|it| it == Operand::User));
        if events.is_empty() || !index.has_devices()? {
            return Ok(0);
        }
        let all = |parts: Vec<Expr>| Some(Expression::default().with_tree(Expr::And(parts)));
        let trees = |it: &Option<Expression>| Vec::from_iter(it.iter().map(|it| it.tree().clone()));
        let filter = all([vec![Expr::Or(events)], trees(&scope.filter)].concat());
        let count = Count {
            measures: vec!["distinct(user())".parse()?],
            scope: Scope { filter, ..scope.clone() },
            ..Count::default()
        };
        Ok(match self.query_with(&count.into(), control)?.total {
            Figures::Count(it) if let [(_, Cell::Count(ids))] = it.measures[..] => {
                it.users.saturating_sub(ids)
            }
            _ => 0,
        })
    }

    fn has_devices(&self) -> Result<bool> {
        for shard in &self.manifest().shards {
            if !self.files().devices(&shard.id_runs)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// A condition on events for each place where a query reads a value that `is_id`.
fn events_read(query: &Query, is_id: &dyn Fn(&Operand) -> bool) -> Vec<Expr> {
    let (measures, places) = match query {
        Query::Count(it) => (&it.measures[..], Vec::new()),
        Query::Trend(it) => (&it.measures[..], Vec::new()),
        Query::Funnel(it) => (&[][..], Vec::from_iter(it.steps.iter().map(|it| it.expr.tree()))),
        Query::Retention(it) => (&[][..], vec![it.start.tree(), it.returning.tree()]),
        Query::Audience(_) => return Vec::new(),
        _ => Default::default(),
    };
    let aggregates = || measures.iter().flat_map(|it| it.tree().aggregates());
    let grouped = query.by().iter().any(|key| is_id(&key.value()));
    let place = if let Query::Funnel(it) = query { it.grouped_step() } else { 0 };
    let grouped = grouped.then(|| places.get(place).copied().unwrap_or(&Expr::True));
    let counted = aggregates()
        .filter(|it| it.statistic == Statistic::Distinct && it.value.as_ref().is_some_and(is_id));
    let conditions = places.iter().copied().chain(aggregates().map(|it| &it.events));
    let tests = conditions.chain(query.scope().filter.iter().map(Expression::tree)).filter_map(|all| {
        let is_test = |it: &&Expr| matches!(it, Expr::Test(it, test) if *test != Test::Present && is_id(it));
        let own = Vec::from_iter(all.leaves().into_iter().filter(is_test).cloned());
        (!own.is_empty()).then(|| Expr::And(vec![all.clone(), Expr::Or(own)]))
    });
    grouped.into_iter().chain(counted.map(|it| &it.events)).cloned().chain(tests).collect()
}
