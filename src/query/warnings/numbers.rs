//! A number compared with values that are not numbers, whose rows are then left out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::formatted::is_formatted_number;
use super::rewrite::{all, around, signed};
use super::survey::Survey;
use super::{Check, MAX_QUOTED_BYTES};
use crate::expr::{Expr, Literal, Operand, Test};
use crate::query::aggregate::Merge;
use crate::query::scan::Span;
use crate::{Moment, Result};

/// The values that are tried as the warning's example.
const MAX_EXAMPLES: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Comparison {
    /// `<`, `between` and the like.
    Ordered,
    Unequal,
    /// Ordinary text is rightly left out, so only a formatted number is a cause for doubt.
    Equal,
    /// It is no comparison, but leaves out the same rows.
    Arithmetic,
}

impl Comparison {
    pub const OF_TESTS: [Comparison; 3] =
        [Comparison::Ordered, Comparison::Unequal, Comparison::Equal];

    /// How a test compares with a number, if it does and the query wants `verdict` of it.
    pub fn of(test: &Test, verdict: bool) -> Option<Comparison> {
        test.literals().any(|literal| matches!(literal, Literal::Number(_))).then_some(match test {
            Test::Range { .. } => Comparison::Ordered,
            _ if verdict => Comparison::Equal,
            _ => Comparison::Unequal,
        })
    }
}

#[derive(Hash)]
pub(super) struct NumberCheck {
    operand: Operand,
    /// The column or tag that it is bound to.
    stored: Operand,
    comparison: Comparison,
    /// The rows that the query might have matched if their values were numbers.
    affected: Expr,
    span: Span,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Evidence {
    /// Whether some row is affected. It is not asked of [`Comparison::Equal`].
    affected: bool,
    /// The least values that are not numbers, each with whether an affected row was seen with it.
    examples: BTreeMap<String, bool>,
}

impl Evidence {
    /// Keeping the least makes the example the same however the rows are spread over shards.
    fn add_example(&mut self, value: String, is_affected: bool) {
        *self.examples.entry(value).or_default() |= is_affected;
        if self.examples.len() > MAX_EXAMPLES {
            self.examples.pop_last();
        }
    }
}

impl Merge for Evidence {
    fn merge(&mut self, other: Evidence) {
        self.affected |= other.affected;
        other.examples.into_iter().for_each(|(value, seen)| self.add_example(value, seen));
    }
}

impl NumberCheck {
    /// The check of `operand`, if `condition` compares it with a number in this way.
    pub fn new(
        condition: &Expr,
        (operand, stored): (&Operand, &Operand),
        comparison: Comparison,
        span: Span,
    ) -> Option<NumberCheck> {
        let is_target = |leaf: &Expr, verdict| {
            matches!(leaf, Expr::Test(tested, test)
                if tested == operand && Comparison::of(test, verdict) == Some(comparison))
        };
        let leniently = |leaf: &Expr, verdict| match leaf {
            Expr::Test(tested, test) if Comparison::of(test, verdict).is_some() => {
                let is_text = Expr::Test(tested.clone(), Test::NotNumber);
                Expr::Or(vec![is_text, signed(leaf, verdict)])
            }
            _ => signed(leaf, verdict),
        };
        let compared = around(condition, true, &is_target, &leniently)?;
        let affected = all(vec![Expr::Test(operand.clone(), Test::NotNumber), compared]);
        let (operand, stored) = (operand.clone(), stored.clone());
        Some(NumberCheck { operand, stored, comparison, affected, span })
    }

    /// The check of a stored `column` that some `events` compute with.
    pub fn of_factor(column: &Operand, events: &Expr, span: Span) -> NumberCheck {
        let affected = all(vec![Expr::Test(column.clone(), Test::NotNumber), events.clone()]);
        let (operand, stored) = (column.clone(), column.clone());
        NumberCheck { operand, stored, comparison: Comparison::Arithmetic, affected, span }
    }

    /// The same check, worded for a measure.
    pub fn of_measure(self) -> NumberCheck {
        NumberCheck { comparison: Comparison::Arithmetic, ..self }
    }

    fn search(&self, survey: &Survey<'_>) -> Result<Evidence> {
        let (mut evidence, mut has_text) = (Evidence::default(), false);
        let is_tag = matches!(self.operand, Operand::Tag(_));
        survey.each_column(&self.stored, self.span, |column| {
            let texts = column.stored.numbers..column.stored.keys.len();
            has_text |= !texts.is_empty();
            for (key, text) in column.ends(texts)? {
                if (self.comparison != Comparison::Equal || is_formatted_number(&text))
                    && text.len() <= MAX_QUOTED_BYTES
                    && self.allows(&self.affected, true, &text)
                    && column.is_live(key)?
                {
                    evidence.add_example(text, is_tag);
                }
            }
            Ok(())
        })?;
        if is_tag || !has_text {
            return Ok(evidence);
        }

        if self.comparison != Comparison::Equal {
            evidence.affected = survey.any_row(&self.affected, self.span)?;
            if !evidence.affected {
                return Ok(evidence);
            }
        }
        for (value, seen) in &mut evidence.examples {
            let has_value = Test::In(vec![Literal::Text(value.clone())]);
            let rows = vec![Expr::Test(self.operand.clone(), has_value), self.affected.clone()];
            *seen = survey.any_row(&all(rows), self.span)?;
            if *seen {
                break;
            }
        }
        Ok(evidence)
    }

    /// Whether `expr` can be `verdict` where the operand has this value.
    fn allows(&self, expr: &Expr, verdict: bool, value: &str) -> bool {
        let allows = |part| self.allows(part, verdict, value);
        match (expr, verdict) {
            (Expr::Not(inner), _) => self.allows(inner, !verdict, value),
            (Expr::And(parts), true) | (Expr::Or(parts), false) => parts.iter().all(allows),
            (Expr::And(parts) | Expr::Or(parts), _) => parts.iter().any(allows),
            (Expr::Test(it, test), _) if *it == self.operand => test.judge(value) == Some(verdict),
            _ => true,
        }
    }
}

impl Check for NumberCheck {
    type Evidence = Evidence;

    fn gather(&self, survey: &Survey<'_>) -> Result<Evidence> {
        survey.remember_of(&self.operand, ("number", self), || self.search(survey))
    }

    fn warning(&self, evidence: &Evidence) -> Option<String> {
        let example = evidence.examples.iter().find(|(_, seen)| **seen).map(|(value, _)| value);
        if example.is_none() && !evidence.affected {
            return None;
        }
        let column = &self.operand;
        let usage =
            if self.comparison == Comparison::Arithmetic { "read as" } else { "compared with" };
        let rows = if matches!(self.operand, Operand::Tag(_)) { "users" } else { "events" };
        let such_as = example.map_or_else(String::new, |value| format!(", such as {value:?}"));
        let fix = match self.comparison {
            _ if example.is_some_and(|value| is_formatted_number(value)) => {
                "write plain numbers, like 1234.5, in the input"
            }
            _ if example.is_some_and(|value| value.parse::<Moment>().is_ok()) => {
                &format!("to read it as a time, write time({column})")
            }
            Comparison::Unequal => "put the number in quotes to compare it as text",
            _ => "correct them in the input, or rule them out with `not in (…)`",
        };
        Some(format!(
            "`{column}` is {usage} a number, which leaves out the {rows} whose value is not \
             one{such_as}; {fix}"
        ))
    }
}
