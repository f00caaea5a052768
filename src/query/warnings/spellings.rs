//! A column of ids that some input wrote as `7` and other input as `7.0`, as pandas does whenever a
//! value is missing. `hold` and `distinct` compare texts, and their results do not show them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::survey::Survey;
use super::{Check, Checks, MAX_CHECKS, MAX_QUOTED_BYTES};
use crate::Result;
use crate::digits::is_digits;
use crate::expr::Operand;
use crate::query::aggregate::Merge;
use crate::query::scan::Span;

/// The keys that are read from all over each dictionary.
const SAMPLED_KEYS: u32 = 32;

#[derive(Hash, PartialEq)]
pub(super) struct SpellingCheck {
    stored: Operand,
    span: Span,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Evidence {
    /// The least that is written in both ways, without its point.
    example: Option<String>,
    /// Prices and versions have other numbers too.
    has_others: bool,
}

impl Merge for Evidence {
    fn merge(&mut self, other: Evidence) {
        self.has_others |= other.has_others;
        self.example = self.example.take().into_iter().chain(other.example).min();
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

impl SpellingCheck {
    fn search(&self, shard: &Survey<'_>) -> Result<Evidence> {
        let mut pointed = BTreeSet::new();
        let has_others = shard.any_column(&self.stored, self.span, |column| {
            let numbers = column.stored.numbers;
            // Where every number has both ways, they take turns, so the step is odd.
            for key in (0..numbers).step_by((numbers.div_ceil(SAMPLED_KEYS) | 1) as usize) {
                let text = column.stored.keys.text(key)?;
                let whole = text.strip_suffix(".0");
                if !is_digits(whole.unwrap_or(&text)) || text.len() > MAX_QUOTED_BYTES {
                    return Ok(true);
                }
                if let Some(whole) = whole
                    && column.is_live(key)?
                {
                    pointed.insert(whole.to_owned());
                }
            }
            Ok(false)
        })?;
        for whole in pointed.into_iter().take(SAMPLED_KEYS as usize).filter(|_| !has_others) {
            if shard.any_column(&self.stored, self.span, |column| column.has_live(&whole))? {
                return Ok(Evidence { example: Some(whole), has_others });
            }
        }
        Ok(Evidence { example: None, has_others })
    }
}

impl Check for SpellingCheck {
    type Evidence = Evidence;

    fn gather(&self, survey: &Survey<'_>) -> Result<Evidence> {
        survey.remember(("spellings", self), || {
            let mut found = Evidence::default();
            for shard in survey.each_shard() {
                found.merge(self.search(&shard)?);
            }
            Ok(found)
        })
    }

    fn warning(&self, found: &Evidence) -> Option<String> {
        let (name, whole) = (&self.stored, found.example.as_ref().filter(|_| !found.has_others)?);
        Some(format!(
            "`{name}` has both {whole} and {whole}.0, which count as two values; write {name} + 0"
        ))
    }
}
