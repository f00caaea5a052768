//! How the rows are shared among the values of a column.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::message::{argument, quoted};
use crate::placeholders::is_placeholder;

/// A part of the input passes on this many values. No other has 1% of its rows.
const KEPT_OF_A_PART: usize = 100;

/// With fewer ids, any one of them may well have a large share.
const MANY_IDS: usize = 30;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Shares {
    rows: BTreeMap<String, u64>,
    total: u64,
    is_estimate: bool,
}

impl Shares {
    /// Each value of the `sample` stands for `step` rows.
    pub fn of(sample: Vec<String>, step: u64) -> Shares {
        let (total, mut rows) = (sample.len() as u64 * step, BTreeMap::new());
        sample.into_iter().for_each(|value| *rows.entry(value).or_default() += step);
        Shares { rows, total, is_estimate: step > 1 }
    }

    pub(super) fn keep_largest(&mut self) {
        // A misspelling is seldom among them.
        let kept = self
            .largest_first()
            .take(KEPT_OF_A_PART)
            .chain(self.lookalikes().into_iter().flatten());
        self.rows = kept.map(|value| (value.clone(), self.rows[value])).collect();
    }

    fn largest_first(&self) -> impl Iterator<Item = &String> {
        let mut rows = Vec::from_iter(&self.rows);
        rows.sort_by_key(|&(_, rows)| Reverse(rows));
        rows.into_iter().map(|(value, _)| value)
    }

    pub(super) fn merge(&mut self, other: Shares) {
        other.rows.into_iter().for_each(|(it, rows)| *self.rows.entry(it).or_default() += rows);
        self.total += other.total;
        self.is_estimate |= other.is_estimate;
    }

    /// Warns of a placeholder such as `null` that has 2% of the rows, and of `0` or `-1` if it has 5%
    /// and far more than any other id. If there are many ids, it warns of any that has 20%.
    pub(super) fn dominant_id(&self, noun: &str) -> Option<String> {
        let percent = |rows: u64| (100 * rows + self.total / 2) / self.total;
        let are_many = self.rows.len() > MANY_IDS;
        let is_suspect = |id: &str, rows| {
            let stands_out =
                || self.rows.iter().all(|(other, &theirs)| other == id || rows >= 10 * theirs);
            (is_placeholder(id) && percent(rows) >= 2)
                || (matches!(id, "0" | "-1")
                    && percent(rows) >= 5
                    && rows >= 20
                    && are_many
                    && stands_out())
                || (are_many && percent(rows) >= 20)
        };
        let suspects = self.rows.iter().filter(|&(id, &rows)| is_suspect(id, rows));
        let (id, &rows) = suspects.max_by_key(|entry| entry.1)?;
        let (about, flag) = (if self.is_estimate { "about " } else { "" }, argument(id));
        let id = quoted(id);
        Some(format!(
            "the {noun} {id} owns {about}{}% of the rows; if it stands for nobody, pass --null {flag}",
            percent(rows)
        ))
    }

    /// Two values that a reader would take for one, the more usual first. A URL's path is left alone,
    /// as its case counts.
    fn lookalikes(&self) -> Option<[&String; 2]> {
        let mut by_look = BTreeMap::<String, &String>::new();
        self.largest_first().filter(|name| !name.starts_with('/')).find_map(|name| {
            let shown = name.trim_end_matches('.').chars().filter(|&c| !is_invisible(c));
            Some([by_look.insert(shown.nfkc().flat_map(char::to_lowercase).collect(), name)?, name])
        })
    }

    pub(super) fn lookalike_names(&self) -> Option<String> {
        let [first, other] = self.lookalikes()?;
        Some(format!(
            "the event names {} and {} are nearly the same, but count as two; spell them alike, or \
             ask for both with `or`",
            quoted(first),
            quoted(other)
        ))
    }
}

fn is_invisible(c: char) -> bool {
    c.is_control() || matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}
