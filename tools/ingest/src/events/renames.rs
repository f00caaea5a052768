//! Notices a column that has another name in some of the inputs, and so would be stored as two.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use stepdex::Timestamp;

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
    times: Times,
    columns: BTreeMap<String, Sample>,
}

/// When its events are, going by a few.
#[derive(Default)]
struct Times(Vec<Timestamp>);

impl Times {
    fn add(&mut self, times: &[Timestamp]) {
        if self.0.len() > 2 * SAMPLE_SIZE {
            self.0 = self.0.drain(..).step_by(2).collect();
        }
        self.0.extend(times.iter().step_by(times.len().div_ceil(SAMPLE_SIZE).max(1)));
    }

    /// Whether most are before all of the `other`, or after them.
    fn are_apart_from(&self, other: &Times) -> bool {
        let (first, last) = (other.0.iter().min(), other.0.iter().max());
        let sides = [
            self.0.iter().filter(|&it| Some(it) < first).count(),
            self.0.iter().filter(|&it| Some(it) > last).count(),
        ];
        sides.into_iter().any(|count| 2 * count > self.0.len())
    }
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
            times: Times::default(),
            columns: BTreeMap::new(),
        });
        profile.times.add(&rows.times);
        let Positions { user, time, event, .. } = positions;
        let names = rows.lookup(event, name);
        let short = |text: &str| String::from_iter(text.chars().take(MAX_SAMPLED_CHARS));
        for (at, column) in rows.columns.iter().enumerate() {
            let is_full =
                || profile.columns.get(&column.name).is_some_and(|it| it.0.len() == SAMPLE_SIZE);
            if !column.is_property || [user, time, event].contains(&Some(at)) || is_full() {
                continue;
            }
            let Sample(sample) = profile.columns.entry(column.name.clone()).or_default();
            for (row, text) in column.text.iter().take(SAMPLE_SIZE - sample.len()) {
                sample.push((short(text), names(row).map(short)));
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
    /// An old name and its new one, if the inputs are of different times, each column that is gone has a
    /// successor of its own, and no other is new. Logs of different sources seldom differ so neatly.
    fn renamed_since<'p>(
        &'p self,
        previous: &'p Profile,
        seen: &BTreeSet<String>,
    ) -> Option<(&'p str, &'p str)> {
        const MAX_RENAMED: usize = 8;
        let gone = Vec::from_iter(previous.usual().filter(|it| !self.columns.contains_key(it.0)));
        let mut new = Vec::from_iter(self.usual().filter(|it| !seen.contains(it.0)));
        let are_apart = self.times.are_apart_from(&previous.times)
            || previous.times.are_apart_from(&self.times);
        if gone.len() != new.len() || gone.len() > MAX_RENAMED || !are_apart {
            return None;
        }
        let pairs = gone.iter().map(|&(old, sample)| {
            let alike = (0..new.len()).filter(|&at| sample.is_like(new[at].1, self.has_header));
            let likeness = |at: usize| strsim::jaro_winkler(old, new[at].0);
            let best = alike.max_by(|&a, &b| likeness(a).total_cmp(&likeness(b)))?;
            Some((old, new.swap_remove(best).0))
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
    /// Whether both are of events of one name, and have numbers of like size or, under a header, several
    /// of the same texts. Flags are all alike, and JSON gains and loses them every day.
    fn is_like(&self, other: &Sample, has_header: bool) -> bool {
        let are_alike = match self.numbers().zip(other.numbers()) {
            Some(([least, greatest], [from, to])) => {
                least <= to && from <= greatest && greatest.min(to) > 1.0
            }
            None => has_header && self.values().intersection(&other.values()).count() > 2,
        };
        are_alike && self.0.iter().any(|ours| other.0.iter().any(|theirs| ours.1 == theirs.1))
    }

    fn values(&self) -> BTreeSet<&str> {
        self.0.iter().map(|it| it.0.as_str()).collect()
    }

    /// The least and the greatest, if all are numbers.
    fn numbers(&self) -> Option<[f64; 2]> {
        self.0.iter().try_fold([f64::MAX, f64::MIN], |[least, greatest], (text, _)| {
            text.parse().ok().map(|number: f64| [least.min(number), greatest.max(number)])
        })
    }
}
