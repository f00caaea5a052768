//! A column or a tag of yes and no, which is text like any other and has many spellings.

use std::collections::BTreeSet;

use super::survey::{LiveColumn, Survey};
use super::{Check, Checks, MAX_CHECKS};
use crate::Result;
use crate::expr::{Operand, Test};
use crate::query::scan::Span;

/// A typed file has the first of each, Python the second and a spreadsheet the third.
const TRUE: [&str; 6] = ["true", "True", "TRUE", "yes", "Yes", "YES"];
const FALSE: [&str; 6] = ["false", "False", "FALSE", "no", "No", "NO"];

pub(super) struct FlagCheck {
    stored: Operand,
    /// The texts that the query takes, or none if it takes any value of a tag for a yes.
    listed: Vec<String>,
    span: Span,
}

/// The spellings that occur.
pub(super) type Evidence = BTreeSet<String>;

impl Checks<'_> {
    /// Checks a test of a `stored` column or tag. A test for any value must be that of a bare tag.
    pub(super) fn add_flag(&mut self, stored: &Operand, test: &Test, span: Span) {
        let is_spelling = |text: &&str| TRUE.contains(text) || FALSE.contains(text);
        let listed = Vec::from_iter(test.literals().map(|it| it.text()).filter(is_spelling));
        let is_flag = listed.iter().any(|it| is_boolean(it)) && matches!(test, Test::In(_));
        if (is_flag || *test == Test::Present) && self.flags.len() < MAX_CHECKS {
            let listed = listed.into_iter().map(String::from).collect();
            self.flags.push(FlagCheck { stored: stored.clone(), listed, span });
        }
    }
}

fn is_boolean(text: &str) -> bool {
    text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false")
}

impl Check for FlagCheck {
    type Evidence = Evidence;

    fn gather(&self, survey: &Survey<'_>) -> Result<Evidence> {
        survey.remember_of(&self.stored, ("flag", &self.stored, self.span), || {
            let mut found = BTreeSet::new();
            for word in TRUE.into_iter().chain(FALSE) {
                let has = |it: &LiveColumn<'_>| it.has_live(word);
                found.extend(
                    survey.any_column(&self.stored, self.span, has)?.then(|| word.to_owned()),
                );
            }
            Ok(found)
        })
    }

    fn warning(&self, found: &Evidence) -> Option<String> {
        let (name, occurs) = (&self.stored, |word: &&str| found.contains(*word));
        let Some(wanted) = self.listed.iter().find(|it| is_boolean(it)) else {
            // Alone, `NO` is Norway.
            let yes = TRUE.into_iter().find(occurs);
            let no =
                FALSE.into_iter().find(|it| occurs(it) && (is_boolean(it) || yes.is_some()))?;
            let yes = yes.unwrap_or("true");
            return Some(format!(
                "`{name}` alone takes every value, even {no:?}; write {name} = {yes}"
            ));
        };
        let alike = if TRUE.contains(&wanted.as_str()) { TRUE } else { FALSE };
        let mut others =
            alike.into_iter().filter(occurs).filter(|it| !self.listed.iter().any(|own| own == it));
        match self.listed.iter().any(|it| found.contains(it)) {
            true => others.next().map(|other| {
                format!("`{name}` also has {other:?}, which is not {wanted:?}; list both with `in`")
            }),
            // Another check suggests the same word in another case.
            false => others
                .find(|it| !is_boolean(it))
                .map(|other| format!("`{name}` is never {wanted:?}; did you mean {other:?}?")),
        }
    }
}
