//! A column of ids that some input wrote as `7` and other input as `7.0`, as pandas does whenever a
//! value is missing. `hold` and `distinct` compare texts, and their results do not show them.

use serde::{Deserialize, Serialize};

use super::survey::Survey;
use super::{Check, Checks, MAX_CHECKS, MAX_QUOTED_BYTES};
use crate::Result;
use crate::digits::is_digits;
use crate::expr::Operand;
use crate::query::aggregate::Merge;
use crate::query::scan::Span;

#[derive(Hash, PartialEq)]
pub(super) struct SpellingCheck {
    stored: Operand,
    span: Span,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Evidence {
    /// The greatest whole number that was seen without a point, and with one.
    examples: [Option<String>; 2],
    /// Prices and versions have other numbers too.
    has_others: bool,
}

impl Merge for Evidence {
    fn merge(&mut self, other: Evidence) {
        self.has_others |= other.has_others;
        for (own, other) in self.examples.iter_mut().zip(other.examples) {
            *own = own.take().max(other);
        }
    }
}

impl Checks<'_> {
    /// Checks a `value` whose texts are told apart.
    pub(super) fn add_spellings(&mut self, value: &Operand, span: Span) {
        if let Ok(stored @ Operand::Column(_)) = self.plan.bind(value) {
            let check = SpellingCheck { stored, span };
            if self.spellings.len() < MAX_CHECKS && !self.spellings.contains(&check) {
                self.spellings.push(check);
            }
        }
    }
}

impl Check for SpellingCheck {
    type Evidence = Evidence;

    fn gather(&self, survey: &Survey<'_>) -> Result<Evidence> {
        survey.remember(("spellings", self), || {
            let mut found = Evidence::default();
            survey.any_column(&self.stored, self.span, |column| {
                for (key, text) in column.ends(0..column.stored.numbers)? {
                    let whole = text.strip_suffix(".0");
                    let example = &mut found.examples[usize::from(whole.is_some())];
                    if !is_digits(whole.unwrap_or(&text)) || text.len() > MAX_QUOTED_BYTES {
                        found.has_others = true;
                    } else if example.as_ref() < Some(&text) && column.is_live(key)? {
                        *example = Some(text);
                    }
                }
                Ok(found.has_others)
            })?;
            Ok(found)
        })
    }

    fn warning(&self, found: &Evidence) -> Option<String> {
        let Evidence { examples: [Some(plain), Some(pointed)], has_others: false } = found else {
            return None;
        };
        let name = &self.stored;
        Some(format!(
            "`{name}` has whole numbers written like {plain:?} and like {pointed:?}, and the two \
             ways never match; write round({name})"
        ))
    }
}
