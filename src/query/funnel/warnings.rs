//! The warning for a `where` that was probably meant for one step.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::expr::{Expr, Operand, Test};
use crate::format::ColumnName;
use crate::query::Merge;
use crate::query::scan::{Plan, Scan, Selection, Shard, Slab, Span};
use crate::{Control, Funnel, Result};

/// Looks for events of each step that have the columns which `where` tests.
pub(super) struct ColumnCheck {
    columns: Vec<String>,
    plan: Plan,
    /// For each step: its events, whether or not they pass `where`, and then those with each column.
    sought: Vec<Selection>,
}

/// The positions in [`ColumnCheck::sought`] of the selections that have a row.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Sightings(BTreeSet<usize>);

impl Merge for Sightings {
    fn merge(&mut self, other: Sightings) {
        self.0.extend(other.0);
    }
}

impl ColumnCheck {
    /// `plan` must be empty. Only events in `span` count.
    pub fn new(mut plan: Plan, span: Span, query: &Funnel) -> Result<ColumnCheck> {
        let mut columns = BTreeSet::new();
        for leaf in query.scope.filter.iter().flat_map(|filter| filter.tree().leaves()) {
            if let Expr::Test(operand, _) = leaf
                && let ColumnName::Property(name) = plan.column(operand)?
            {
                columns.insert(name.to_owned());
            }
        }
        let in_span = plan.select_span(Selection::ALL, span);
        let mut sought = Vec::new();
        for step in query.steps.iter().filter(|_| !columns.is_empty()) {
            let events = plan.select(in_span, Some(&step.expr))?;
            sought.push(events);
            for column in &columns {
                let present = Expr::Test(Operand::Column(column.clone()), Test::Present);
                sought.push(plan.select_tree(events, &present)?);
            }
        }
        Ok(ColumnCheck { columns: columns.into_iter().collect(), plan, sought })
    }

    /// One row of each selection is enough, so the first chunk usually settles them all.
    pub fn search(&self, shard: &Shard<'_>, control: &Control) -> Result<Sightings> {
        let mut seen = BTreeSet::new();
        if self.sought.is_empty() {
            return Ok(Sightings(seen));
        }
        let scan = Scan::new(shard, &self.plan, None)?;
        for (position, &rows) in self.sought.iter().enumerate() {
            if seen.contains(&position) {
                continue;
            }
            for users in scan.user_ranges_for(rows)? {
                control.check()?;
                scan.with_chunk(&users, |chunk| {
                    for (position, &rows) in self.sought.iter().enumerate().skip(position) {
                        let has_row = |slab: &Slab<'_>| !slab.selection(rows).is_empty();
                        if !seen.contains(&position) && chunk.slabs.iter().any(has_row) {
                            seen.insert(position);
                        }
                    }
                    Ok(())
                })?;
                if seen.contains(&position) {
                    break;
                }
            }
        }
        Ok(Sightings(seen))
    }

    /// A warning for each column that all the events of some step lack.
    pub fn warnings(&self, query: &Funnel, Sightings(seen): &Sightings) -> Vec<String> {
        let warning = |(offset, column): (usize, &String)| {
            let lacks = |step: usize| {
                let events = step * (1 + self.columns.len());
                seen.contains(&events) && !seen.contains(&(events + offset))
            };
            let steps = query.steps.iter().enumerate().filter(|&(step, _)| lacks(step));
            let steps: Vec<_> =
                steps.map(|(n, step)| format!("step {} ({})", n + 1, step.name())).collect();
            (!steps.is_empty()).then(|| {
                format!(
                    "`where` applies to every step, but no event of {} has {column:?}; \
                     to limit one step, put the condition in that step",
                    steps.join(" or ")
                )
            })
        };
        (1..).zip(&self.columns).filter_map(warning).collect()
    }
}
