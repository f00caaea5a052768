//! A time, which in arithmetic is epoch seconds, beside a column of epoch times in a finer unit.

use std::collections::BTreeSet;
use std::ops::Range;

use super::survey::Survey;
use super::{Check, Checks, MAX_CHECKS};
use crate::Result;
use crate::expr::{Expr, Operand, Operator, Test};
use crate::query::scan::Span;

/// Each finer unit, and how many of it make a second.
const UNITS: [(&str, f64); 3] =
    [("milliseconds", 1e3), ("microseconds", 1e6), ("nanoseconds", 1e9)];

/// The years from 1990 to 2100, in epoch seconds.
const LIKELY: Range<f64> = 6.3e8..4.2e9;

#[derive(PartialEq, Hash)]
pub(super) struct UnitCheck {
    stored: Operand,
    span: Span,
}

/// The names of the units that its numbers seem to have, and `""` if some have none.
pub(super) type Evidence = BTreeSet<String>;

impl Checks<'_> {
    /// Checks the sums and differences among the `nodes` of a value.
    pub(super) fn add_units(&mut self, nodes: &[&Operand], span: Span) {
        let is_sum = |it: &Operator| matches!(it, Operator::Add | Operator::Subtract);
        let sums = nodes.iter().filter_map(|it| it.terms()).filter(|it| it.0.iter().all(is_sum));
        for (_, terms) in sums.take(MAX_CHECKS) {
            let terms = terms.iter().take(MAX_CHECKS).filter_map(|term| match term {
                Operand::Measure(measure) => self.plan.bind(measure.typical_value()?).ok(),
                _ => self.plan.bind(term).ok(),
            });
            let terms = Vec::from_iter(terms);
            for term in terms.iter().filter(|_| terms.iter().any(Operand::is_time)) {
                let [stored @ (Operand::Column(_) | Operand::Tag(_))] = term.sources()[..] else {
                    continue;
                };
                let check = UnitCheck { stored: stored.clone(), span };
                if self.units.len() < MAX_CHECKS
                    && !self.units.contains(&check)
                    && !is_sorted_by_size(nodes, stored)
                {
                    self.units.push(check);
                }
            }
        }
    }
}

/// Whether a `case` compares a column with a number, and so may well choose its unit.
fn is_sorted_by_size(nodes: &[&Operand], stored: &Operand) -> bool {
    let conditions = nodes.iter().filter_map(|node| match node {
        Operand::Truth(condition) => Some(condition),
        _ => None,
    });
    conditions
        .flat_map(|it| it.leaves())
        .any(|leaf| matches!(leaf, Expr::Test(it, Test::Range { .. }) if it == stored))
}

impl Check for UnitCheck {
    type Evidence = Evidence;

    fn gather(&self, survey: &Survey<'_>) -> Result<Evidence> {
        survey.remember_of(&self.stored, ("unit", self), || {
            let mut units = Evidence::new();
            survey.each_column(&self.stored, self.span, |column| {
                let ends = column.ends(0..column.stored.numbers)?;
                // 0 and -1 stand for no time.
                let numbers = ends.iter().filter_map(|(_, text)| text.parse::<f64>().ok());
                units.extend(numbers.filter(|&it| it > 0.0).map(|number| {
                    let unit = UNITS.iter().find(|(_, count)| LIKELY.contains(&(number / count)));
                    unit.map_or("", |(name, _)| name).to_owned()
                }));
                Ok(())
            })?;
            Ok(units)
        })
    }

    fn warning(&self, units: &Evidence) -> Option<String> {
        let (unit, count) = UNITS.iter().find(|(name, _)| units.iter().eq([name]))?;
        let name = &self.stored;
        Some(format!(
            "`{name}` holds epoch {unit}, but a time in arithmetic is epoch seconds; write \
             {name} / {count}, which gives a result in seconds"
        ))
    }
}
