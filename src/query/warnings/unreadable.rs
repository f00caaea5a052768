//! A column or a tag that is read as a time, but has times in a form that cannot be read.

use std::collections::BTreeSet;

use super::survey::Survey;
use super::{Check, Checks, MAX_CHECKS, MAX_QUOTED_BYTES};
use crate::expr::Operand;
use crate::query::scan::Span;
use crate::{Moment, Result};

#[derive(PartialEq, Hash)]
pub(super) struct TimeCheck {
    /// Bound, and a function of the `stored` column or tag.
    value: Operand,
    stored: Operand,
    span: Span,
}

/// The least such value of each file.
pub(super) type Evidence = BTreeSet<String>;

impl Checks<'_> {
    /// Checks whatever a bound value reads as a time in every event.
    pub(super) fn add_written_times(&mut self, bound: &Operand, span: Span) {
        let mut parts = vec![bound];
        while let Some(part) = parts.pop() {
            match part.branches() {
                Some((branches, _)) => {
                    parts.extend(branches.first().into_iter().flat_map(|it| it.0.operands()))
                }
                None if part.is_coalesce() => {}
                None => parts.extend(part.parts()),
            }
            let Some(value) = part.written_time() else { continue };
            let stored = value.sole_stored().filter(|_| !value.is_time());
            let check =
                stored.map(|it| TimeCheck { value: value.clone(), stored: it.clone(), span });
            let is_new = |check: &_| self.times.len() < MAX_CHECKS && !self.times.contains(check);
            self.times.extend(check.filter(is_new));
        }
    }
}

impl TimeCheck {
    fn search(&self, survey: &Survey<'_>) -> Result<Evidence> {
        // A word such as `never` is rightly no time.
        let is_unreadable = |text: &str| {
            text.len() <= MAX_QUOTED_BYTES
                && text.contains(|c: char| c.is_ascii_digit())
                && text.parse::<Moment>().is_err()
        };
        let mut examples = BTreeSet::new();
        survey.each_column(&self.stored, self.span, |column| {
            let (numbers, len) = (column.stored.numbers, column.stored.keys.len());
            let (numbers, texts) = (column.ends(0..numbers)?, column.ends(numbers..len)?);
            // Seconds since midnight reach these numbers too, but do not all lie among them.
            let are_days = numbers.iter().all(|(_, text)| is_spreadsheet_day(text));
            let is_doubtful = |it: &str| is_unreadable(it) || are_days && is_spreadsheet_day(it);
            for (key, text) in numbers.iter().cloned().chain(texts) {
                if let Some(value) = self.value.apply(Some(&text))?.filter(|it| is_doubtful(it))
                    && column.is_live(key)?
                {
                    examples.insert(value.into_owned());
                    break;
                }
            }
            Ok(())
        })?;
        Ok(examples)
    }
}

/// Whether a number is a day from 1954 to 2118 as a spreadsheet counts them.
fn is_spreadsheet_day(text: &str) -> bool {
    text.parse().is_ok_and(|day: f64| (20_000.0..80_000.0).contains(&day))
}

impl Check for TimeCheck {
    type Evidence = Evidence;

    fn gather(&self, survey: &Survey<'_>) -> Result<Evidence> {
        survey.remember_of(&self.stored, ("time", self), || self.search(survey))
    }

    fn warning(&self, evidence: &Evidence) -> Option<String> {
        let (name, example) = (&self.value, evidence.first()?);
        if is_spreadsheet_day(example) {
            return Some(format!(
                "`{name}` is read as epoch seconds, so {example} is in 1970; \
                 if it is a spreadsheet's day, write ({name} - 25569) * 86400"
            ));
        }
        let fix = match example.bytes().all(|byte| byte.is_ascii_digit()) {
            true => "a number must be epoch seconds, so divide milliseconds by 1000",
            false => "it must be a date like 2026-01-11, an ISO 8601 time or epoch seconds",
        };
        Some(format!(
            "`{name}` is read as a time, which leaves out values such as {example:?}; {fix}"
        ))
    }
}
