//! Any number of patterns, matched in about the time of one.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use aho_corasick::AhoCorasick;

use super::{Pattern, folded};
use crate::sort;

/// To try this many patterns in turn costs less than to search for their texts first.
const FEW: usize = 4;

/// Matches a value that any of its patterns does.
#[derive(Clone, Debug)]
pub(crate) struct Patterns {
    /// The case-sensitive patterns, and then those that ignore case.
    each: Arc<[Pattern]>,
    case_sensitive: usize,
    /// For each of those two kinds, a search for a text that each pattern needs.
    searches: [Option<AhoCorasick>; 2],
}

impl Patterns {
    pub(in crate::expr) fn new(mut each: Vec<Pattern>) -> Patterns {
        sort::by_key(&mut each, |pattern| pattern.ignore_case);
        let case_sensitive = each.partition_point(|pattern| !pattern.ignore_case);
        let search = |patterns: &[Pattern]| {
            let texts =
                Some(patterns.iter().map(|it| &it.longest_literal)).filter(|it| it.len() > FEW);
            // The search only saves time, so it can be done without.
            AhoCorasick::new(texts?).ok()
        };
        let searches = <[_; 2]>::from(each.split_at(case_sensitive)).map(search);
        Patterns { each: each.into(), case_sensitive, searches }
    }

    pub(in crate::expr) fn each(&self) -> &[Pattern] {
        &self.each
    }

    pub fn has_glob(&self) -> bool {
        self.each.iter().any(|pattern| pattern.is_glob)
    }

    pub fn fits_no_time(&self) -> bool {
        self.each.iter().all(|pattern| pattern.fits_no_time)
    }

    /// A text that every match starts with.
    pub fn prefix(&self) -> &str {
        match &*self.each {
            [only] if !only.ignore_case => &only.prefix,
            _ => "",
        }
    }

    /// Whether every text with that prefix matches.
    pub fn is_prefix(&self) -> bool {
        matches!(&*self.each, [only] if !only.ignore_case && only.is_prefix())
    }

    pub fn matches(&self, value: &str) -> bool {
        let (sensitive, insensitive) = self.each.split_at(self.case_sensitive);
        any_fits(sensitive, self.searches[0].as_ref(), value)
            || !insensitive.is_empty()
                && any_fits(insensitive, self.searches[1].as_ref(), &folded(value))
    }
}

fn any_fits(patterns: &[Pattern], search: Option<&AhoCorasick>, value: &str) -> bool {
    let fits = |pattern: &Pattern| pattern.fit(value).is_some();
    if let Some(search) = search {
        // A value may contain the texts many times. Stop early, so that this never costs more than
        // trying every pattern.
        let mut found = search.find_overlapping_iter(value);
        if found.by_ref().take(patterns.len()).any(|it| fits(&patterns[it.pattern()])) {
            return true;
        }
        if found.next().is_none() {
            return false;
        }
    }
    patterns.iter().any(fits)
}

impl PartialEq for Patterns {
    fn eq(&self, other: &Patterns) -> bool {
        self.each == other.each
    }
}

impl Hash for Patterns {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.each.hash(hasher);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_set_matches_what_any_of_its_patterns_does(
            patterns in prop::collection::vec((prop::collection::vec(0..6usize, 0..6), any::<bool>()), 1..20),
            value in prop::collection::vec(0..4usize, 0..8),
        ) {
            let text = |places: &[usize]| String::from_iter(places.iter().map(|&it| ['a', 'A', 'b', 'é', '%', '_'][it]));
            let each = patterns.iter().map(|(places, ignore_case)| Pattern::new(&text(places), *ignore_case).unwrap());
            let alone = each.clone().any(|pattern| Patterns::new(vec![pattern]).matches(&text(&value)));
            prop_assert_eq!(Patterns::new(each.collect()).matches(&text(&value)), alone);
        }
    }
}
