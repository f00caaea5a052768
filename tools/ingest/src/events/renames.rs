//! Notices a column that has another name in some of the inputs, and so would be stored as two.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::message::{argument, quoted};
use crate::roles::Positions;
use crate::rows::Rows;

/// A column's first values in each input, which stand for all.
const SAMPLE_SIZE: usize = 32;
const MAX_SAMPLED_CHARS: usize = 32;

/// Rare keys come and go in JSON, so there a column must have this many values.
const MIN_VALUES_WITHOUT_HEADER: usize = 20;

#[derive(Default)]
pub(super) struct Renames {
    current: Option<Profile>,
    previous: Option<Profile>,
    /// The properties of the inputs before the current one.
    seen: BTreeSet<String>,
    warning: Option<String>,
}

/// The properties of one input.
struct Profile {
    input: usize,
    file: Arc<str>,
    has_header: bool,
    columns: BTreeMap<String, Sample>,
}

/// Some values of a column, each with the name of its event.
#[derive(Default)]
struct Sample(Vec<(String, Option<String>)>);

impl Renames {
    /// `name` is that of all the events, if they have no column for it.
    pub fn add(&mut self, rows: &Rows, positions: Positions, name: Option<&str>) {
        if self.current.as_ref().is_some_and(|it| it.input != rows.input) {
            self.end_input();
        }
        let profile = self.current.get_or_insert_with(|| Profile {
            input: rows.input,
            file: rows.file.clone(),
            has_header: rows.has_all_columns,
            columns: BTreeMap::new(),
        });
        let Positions { user, time, event, .. } = positions;
        let names = LazyCell::new(|| event.map(|at| rows.columns[at].by_row(rows.len())));
        let short = |text: &str| String::from_iter(text.chars().take(MAX_SAMPLED_CHARS));
        for (at, column) in rows.columns.iter().enumerate() {
            let is_full =
                || profile.columns.get(&column.name).is_some_and(|it| it.0.len() == SAMPLE_SIZE);
            if !column.is_property || [user, time, event].contains(&Some(at)) || is_full() {
                continue;
            }
            let Sample(sample) = profile.columns.entry(column.name.clone()).or_default();
            for (row, text) in column.text.iter().take(SAMPLE_SIZE - sample.len()) {
                let name = names.as_ref().map_or(name, |names| names[row as usize]);
                sample.push((short(text), name.map(short)));
            }
        }
    }

    pub fn warning(&mut self) -> Option<String> {
        self.end_input();
        self.warning.take()
    }

    fn end_input(&mut self) {
        let Some(current) = self.current.take() else { return };
        if let Some(previous) = self.previous.as_ref().filter(|_| self.warning.is_none()) {
            self.warning = current.renamed_since(previous, &self.seen).map(|(old, new)| {
                format!(
                    "{} has {} where {} has {}, so they are stored as two columns; if they are one, \
                     pass --rename {}",
                    current.file,
                    quoted(new),
                    previous.file,
                    quoted(old),
                    argument(&format!("{new}={old}"))
                )
            });
        }
        self.seen.extend(current.columns.keys().cloned());
        self.previous = Some(current);
    }
}

impl Profile {
    /// An old name and its new one, if each column that is gone has one successor, and no other is new.
    /// Logs of different sources seldom differ so neatly.
    fn renamed_since<'p>(
        &'p self,
        previous: &'p Profile,
        seen: &BTreeSet<String>,
    ) -> Option<(&'p str, &'p str)> {
        const MAX_RENAMED: usize = 8;
        let gone = Vec::from_iter(previous.usual().filter(|it| !self.columns.contains_key(it.0)));
        let new = Vec::from_iter(self.usual().filter(|it| !seen.contains(it.0)));
        if gone.len() != new.len() || gone.len() > MAX_RENAMED {
            return None;
        }
        let pairs = gone.iter().map(|&(old, sample)| {
            let alike = new.iter().filter(|it| sample.is_like(it.1)).map(|it| it.0);
            let likeness = |name: &str| strsim::jaro_winkler(old, name);
            Some((old, alike.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?))
        });
        pairs.collect::<Option<Vec<_>>>()?.first().copied()
    }

    fn usual(&self) -> impl Iterator<Item = (&str, &Sample)> {
        let least = if self.has_header { 0 } else { MIN_VALUES_WITHOUT_HEADER };
        let usual = self.columns.iter().filter(move |(_, sample)| sample.0.len() >= least);
        usual.map(|(name, sample)| (name.as_str(), sample))
    }
}

impl Sample {
    /// Whether both have numbers, or the same text, for events of one name.
    fn is_like(&self, other: &Sample) -> bool {
        let is_number = |text: &str| text.parse::<f64>().is_ok();
        let are_numbers = self.0.iter().chain(&other.0).all(|it| is_number(&it.0));
        self.0.iter().any(|(value, event)| {
            other.0.iter().any(|it| it.1 == *event && (are_numbers || it.0 == *value))
        })
    }
}
