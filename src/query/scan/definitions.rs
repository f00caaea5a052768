//! Gives a plan the definitions of an index. This is the one place where queries meet them.

use std::sync::Arc;

use super::{Plan, Span};
use crate::expr::{Aliases, Expr, Operand, StoredNames, Touch};
use crate::format::manifest::Schema;
use crate::index::View;
use crate::time::Calendar;
use crate::{Index, Result};

impl Plan {
    /// An empty plan, in which names mean what the index's definitions say and
    /// [`Selection::ALL`](super::Selection::ALL) has only the rows that pass their filter.
    pub fn of(index: &Index, calendar: Calendar, span: Span) -> Result<Plan> {
        let (stored, aliases) = index.remember("names", || {
            let Schema { properties, event_column, user_column, time_column, .. } =
                &index.manifest().schema;
            let stored = StoredNames::new(properties, [event_column, user_column, time_column]);
            Ok((Arc::new(stored), Arc::new(aliases(index)?)))
        })?;
        let mut plan = Plan::new(stored, calendar, span);
        plan.aliases = aliases;
        if let Some(filter) = index.standing_filter()? {
            plan.conditions[0].expr = plan.condition(filter.tree())?;
            plan.standing_keys = plan.keys.len();
        }
        Ok(plan)
    }

    /// Whether only some of the live rows are in [`Selection::ALL`](super::Selection::ALL).
    pub(super) fn has_standing_filter(&self) -> bool {
        self.conditions[0].expr != Expr::True
    }

    /// The name that the definitions give to every event with some stored name, if they do.
    pub fn new_name_of(&self, stored: &str) -> Option<String> {
        let Ok(Operand::Call(_, branches)) = self.bind(&Operand::Event) else { return None };
        let takes = |when: &Expr| {
            let when = Operand::Truth(when.clone().into());
            when.sole_column() == Some(&Operand::Event)
                && matches!(when.apply(Some(stored)), Ok(Some(_)))
        };
        branches.as_chunks().0.iter().find_map(|branch| {
            let [Operand::Truth(when), Operand::Constant(name)] = branch else { return None };
            let is_taken =
                if let Expr::Or(parts) = &**when { parts.iter().any(takes) } else { takes(when) };
            name.clone().filter(|_| is_taken)
        })
    }

    /// An empty plan that takes defined columns for stored ones, so that a fault in one of them does
    /// not show in the values that use it.
    pub fn with_columns_as_stored(&self) -> Plan {
        let mut plan = self.blank(self.span);
        let StoredNames { properties, event, user, time, .. } = &*self.stored;
        let columns = properties.iter().chain(self.aliases.columns.keys());
        plan.stored = Arc::new(StoredNames::new(columns, [event, user, time]));
        plan.aliases = Arc::default();
        plan
    }
}

fn aliases(index: &Index) -> Result<Aliases> {
    let is_event_in_columns_only = index.view() == View::Exported;
    let unapplied = index.definitions()?.filter().filter(|_| is_event_in_columns_only);
    let columns = index.definitions()?.columns().map(|(name, it)| {
        let value =
            unapplied.map_or(Ok(it.value()), |filter| touching_only(&it.value(), filter.tree()));
        Ok((name.to_owned(), value?))
    });
    let columns = columns.collect::<Result<_>>()?;
    let names = match is_event_in_columns_only {
        true => index.definitions()?.0.events.iter(),
        false => index.event_names()?.iter(),
    };
    let branches = names.map(|it| (it.value.tree().clone(), Operand::text(&it.name)));
    let event = (branches.len() > 0).then(|| Operand::case(branches, Operand::Event));
    Ok(Aliases { columns, event, is_event_in_columns_only })
}

/// `value`, with touches that pass over the events which fail `filter`.
fn touching_only(value: &Operand, filter: &Expr) -> Result<Operand> {
    value.rewrite(&mut |part| {
        let Operand::Touch(touch) = part else { return Ok(None) };
        let branch = (filter.clone(), touching_only(&touch.value, filter)?);
        let value = Operand::case([branch], Operand::Constant(None));
        Ok(Some(Operand::Touch(Touch { value, ..**touch }.into())))
    })
}
