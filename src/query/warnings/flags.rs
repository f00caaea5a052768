//! A column or a tag of yes and no, which is text like any other and has many spellings.

use std::collections::BTreeSet;

use super::survey::{LiveColumn, Survey};
use super::{Check, Checks, MAX_CHECKS};
use crate::Result;
use crate::expr::{Literal, Operand, Test};
use crate::query::scan::Span;
use crate::tags::saved_theme;

/// A typed file has the first of each, Python the second and a spreadsheet the third.
const TRUE: [&str; 6] = ["true", "True", "TRUE", "yes", "Yes", "YES"];
const FALSE: [&str; 6] = ["false", "False", "FALSE", "no", "No", "NO"];

/// What databases write for yes and no. These often mean other things, so they count for less.
const SHORT: [[&str; 2]; 5] = [["1", "0"], ["t", "f"], ["T", "F"], ["Y", "N"], ["y", "n"]];

/// Where this occurs too, 0 and 1 are only numbers.
const NO_FLAG: &str = "2";

/// Stands in the evidence for the values of a column that has a number, or over two values.
const OTHERS: &str = "";

pub(super) struct FlagCheck {
    stored: Operand,
    /// The texts that the query takes, or none if it takes any value of a tag for a yes.
    listed: Vec<String>,
    /// Whether it looks for a no in a saved tag, which has none, and leaves out the users who lack the tag.
    needs_no: bool,
    span: Span,
}

/// The spellings that occur.
pub(super) type Evidence = BTreeSet<String>;

impl Checks<'_> {
    /// Checks a test of a `stored` column or tag, of which some `verdict` is wanted.
    pub(super) fn add_flag(
        &mut self,
        stored: &Operand,
        (test, verdict): (&Test, bool),
        span: Span,
    ) {
        let is_spelling = |text: &&str| {
            TRUE.contains(text) || FALSE.contains(text) || SHORT.as_flattened().contains(text)
        };
        let listed = Vec::from_iter(test.literals().map(|it| it.text()).filter(is_spelling));
        let is_flag = !listed.is_empty() && matches!(test, Test::In(_));
        if is_flag && self.flags.len() < MAX_CHECKS {
            let is_no =
                |literal: &Literal| if verdict { FALSE } else { TRUE }.contains(&literal.text());
            let is_saved = |tag: &str| {
                self.index.manifest().snapshots.iter().any(|it| it.theme == saved_theme(tag))
            };
            let needs_no = stored.sole_tag().is_some_and(is_saved)
                && test.literals().all(is_no)
                && !self.tested_for_null.contains(stored);
            let listed = listed.into_iter().map(String::from).collect();
            self.flags.push(FlagCheck { stored: stored.clone(), listed, needs_no, span });
        }
    }

    pub(super) fn add_bare_tag(&mut self, tag: &Operand) {
        let check =
            FlagCheck { stored: tag.clone(), listed: Vec::new(), needs_no: false, span: Span::ALL };
        self.flags.extend((self.flags.len() < MAX_CHECKS).then_some(check));
    }
}

fn is_boolean(text: &str) -> bool {
    text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false")
}

impl FlagCheck {
    /// A warning if the query has `1` or `yes`, and the column only `true` and `false`.
    fn other_spelling(&self, wanted: &str, found: &Evidence) -> Option<String> {
        let is_yes = TRUE.contains(&wanted) || SHORT.iter().any(|[yes, _]| *yes == wanted);
        let meant =
            found.iter().find(|it| if is_yes { TRUE } else { FALSE }.contains(&it.as_str()))?;
        let warning = || format!("`{}` is never {wanted:?}; did you mean {meant:?}?", self.stored);
        found.iter().all(|it| is_boolean(it)).then(warning)
    }
}

impl Check for FlagCheck {
    type Evidence = Evidence;

    fn gather(&self, survey: &Survey<'_>) -> Result<Evidence> {
        survey.remember_of(&self.stored, ("flag", &self.stored, self.span), || {
            let mut found = BTreeSet::new();
            for &word in TRUE.iter().chain(&FALSE).chain(SHORT.as_flattened()).chain([&NO_FLAG]) {
                let has = |it: &LiveColumn<'_>| it.has_live(word);
                found.extend(
                    survey.any_column(&self.stored, self.span, has)?.then(|| word.to_owned()),
                );
            }
            let has_others =
                |it: &LiveColumn<'_>| Ok(it.stored.numbers > 0 || it.stored.keys.len() > 2);
            let has_others = survey.any_column(&self.stored, self.span, has_others)?;
            found.extend(has_others.then(|| OTHERS.to_owned()));
            Ok(found)
        })
    }

    fn warning(&self, found: &Evidence) -> Option<String> {
        let (name, occurs) = (&self.stored, |word: &&str| found.contains(*word));
        let short = SHORT.into_iter().find(|pair| pair.iter().all(occurs) && !occurs(&NO_FLAG));
        let (yes, no) = (TRUE.into_iter().find(occurs), FALSE.into_iter().find(occurs));
        let Some(wanted) = self.listed.iter().find(|it| is_boolean(it)) else {
            if let Some(wanted) = self.listed.first() {
                return self.other_spelling(wanted, found);
            }
            // Alone, `NO` is Norway.
            let words = no
                .filter(|it| is_boolean(it) || yes.is_some())
                .map(|no| [yes.unwrap_or("true"), no]);
            let [yes, no] = words.or(short)?;
            return Some(format!(
                "`{name}` alone takes every value, even {no:?}; write {name} = {yes}"
            ));
        };
        if self.needs_no && no.is_none() {
            return Some(format!(
                "`{name}` is true or missing, and never false; for those who lack it, write not {name}"
            ));
        }
        let is_yes = TRUE.contains(&wanted.as_str());
        let alike = if is_yes { TRUE } else { FALSE };
        let mut others =
            alike.into_iter().filter(occurs).filter(|it| !self.listed.iter().any(|own| own == it));
        match self.listed.iter().any(|it| found.contains(it)) {
            true => others.next().map(|other| {
                format!("`{name}` also has {other:?}, which is not {wanted:?}; list both with `in`")
            }),
            // Another check suggests the same word in another case, or says that the column has numbers.
            false => others
                .find(|it| !is_boolean(it))
                .or(short
                    .filter(|&pair| yes.or(no).is_none() && pair != SHORT[0])
                    .map(|pair| pair[usize::from(!is_yes)]))
                .map(|other| format!("`{name}` is never {wanted:?}; did you mean {other:?}?")),
        }
    }
}
