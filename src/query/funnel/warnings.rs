//! The warning for a `where` that was probably meant for one step.

use std::collections::BTreeSet;

use crate::expr::{Expr, Operand, Test};
use crate::format::ColumnName;
use crate::query::Context;
use crate::query::scan::{Scan, Selection, Shard, Span};
use crate::{Funnel, Index, Result};

/// A warning for each column of `where` that some step's events in `span` never have.
pub(super) fn missing_columns(
    context: Context<'_>,
    query: &Funnel,
    span: Span,
) -> Result<Vec<String>> {
    let Some(filter) = &query.scope.filter else { return Ok(Vec::new()) };
    let plan = context.plan();
    let mut columns = BTreeSet::new();
    for leaf in filter.tree().leaves() {
        if let Expr::Test(operand, _) = leaf
            && let ColumnName::Property(name) = plan.column(operand)?
        {
            columns.insert(name);
        }
    }

    let mut warnings = Vec::new();
    for column in columns {
        if is_in_every_row(context.index, column, span)? {
            continue;
        }
        let mut lacking = Vec::new();
        for (number, step) in (1..).zip(&query.steps) {
            let present = Expr::Test(Operand::Column(column.to_owned()), Test::Present);
            let with_column = Expr::And(vec![step.expr.tree().clone(), present]);
            if !occurs(context, &with_column, span)? && occurs(context, step.expr.tree(), span)? {
                lacking.push(format!("step {number} ({})", step.name()));
            }
        }
        if !lacking.is_empty() {
            warnings.push(format!(
                "`where` applies to every step, but no event of {} has {column:?}; \
                 to limit one step, put the condition in that step",
                lacking.join(" or ")
            ));
        }
    }
    Ok(warnings)
}

/// Settles the usual case without reading a row.
fn is_in_every_row(index: &Index, column: &str, span: Span) -> Result<bool> {
    let entries = index.manifest().shards.iter().flat_map(|shard| &shard.segments);
    for entry in entries.filter(|entry| span.meets(entry.first, entry.last)) {
        match index.segment(entry)?.column(ColumnName::Property(column))? {
            Some(column) if column.present()?.is_none() => {}
            _ => return Ok(false),
        }
    }
    Ok(true)
}

/// Whether any live event in `span` matches. The search stops at the first chunk that has one.
fn occurs(context: Context<'_>, expr: &Expr, span: Span) -> Result<bool> {
    let mut plan = context.plan();
    let matching = plan.select_tree(Selection::ALL, expr)?;
    let rows = plan.select_span(matching, span);
    (plan.span, plan.anchor) = (span, Some(rows));
    for number in 0..context.index.manifest().shards.len() {
        let shard = Shard::open(context.index, number, span)?;
        let scan = Scan::new(&shard, &plan, None)?;
        for users in scan.user_ranges()? {
            if scan.with_chunk(&users, |chunk| Ok(!chunk.users_with(rows).is_empty()))? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
