//! Warnings about the parts of a query that cannot do what they seem to.
//!
//! [`Checks`] are derived from the query's document. Each shard gives [`Evidence`] for them, which
//! merges as a tally does, and the warnings are worded from the merged evidence alone.
//!
//! A sound query must pay next to nothing, so a check asks dictionaries and counts first, reads rows
//! only until one clears the query, and keeps what it learns for later queries.

mod calculations;
mod columns;
mod computed;
mod conditions;
mod dates;
mod days;
mod flags;
mod formatted;
mod kinds;
mod near;
mod numbers;
mod range;
mod rewrite;
mod slips;
mod spellings;
mod split_ids;
mod survey;
mod times;
mod units;
mod unreadable;
mod values;

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

pub(super) use days::did_days;
pub(super) use split_ids::SplitIds;

use super::aggregate::Merge;
use super::scan::Plan;
use crate::expr::Operand;
use crate::tags::TagView;
use crate::{Control, Index, Result};
use columns::ColumnCheck;
use flags::FlagCheck;
use numbers::NumberCheck;
use spellings::SpellingCheck;
use survey::Survey;
use units::UnitCheck;
use unreadable::TimeCheck;
use values::ValueCheck;

/// How many values, and how many columns, are checked. A query with more was not typed by hand.
const MAX_CHECKS: usize = 64;

/// The longest value that a warning suggests or gives as an example. Nobody types a longer one.
const MAX_QUOTED_BYTES: usize = 256;

/// One suspicion about a query.
trait Check {
    type Evidence: Merge + Default;

    fn gather(&self, survey: &Survey<'_>) -> Result<Self::Evidence>;

    /// The warning, if the evidence of all shards calls for one.
    fn warning(&self, evidence: &Self::Evidence) -> Option<String>;
}

/// All that is checked of one query.
pub(super) struct Checks<'a> {
    index: &'a Index,
    tags: &'a TagView<'a>,
    /// Tells which column a name means.
    plan: &'a Plan,
    values: Vec<ValueCheck<'a>>,
    numbers: Vec<NumberCheck>,
    times: Vec<TimeCheck>,
    flags: Vec<FlagCheck>,
    columns: Vec<ColumnCheck<'a>>,
    spellings: Vec<SpellingCheck>,
    units: Vec<UnitCheck>,
    /// Warnings that need no evidence.
    settled: Vec<String>,
    /// The names whose values have been looked into.
    names: HashSet<String>,
    /// The values that the conditions so far have tested for being missing.
    tested_for_null: HashSet<Operand>,
    /// The values and literals that have been copied to say which events a calculation reads.
    copied: usize,
}

/// What some shards hold, for each check in turn.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Evidence {
    values: Vec<values::Evidence>,
    numbers: Vec<numbers::Evidence>,
    times: Vec<unreadable::Evidence>,
    flags: Vec<flags::Evidence>,
    columns: Vec<Vec<columns::Evidence>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    spellings: Vec<spellings::Evidence>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    units: Vec<units::Evidence>,
}

impl<'a> Checks<'a> {
    fn new(index: &'a Index, tags: &'a TagView<'a>, plan: &'a Plan) -> Checks<'a> {
        let (values, numbers, times, flags, columns, settled) = Default::default();
        let (spellings, units, names, tested_for_null, copied) = Default::default();
        Checks {
            index,
            tags,
            plan,
            values,
            numbers,
            times,
            flags,
            columns,
            spellings,
            units,
            settled,
            names,
            tested_for_null,
            copied,
        }
    }

    pub fn gather(&self, shards: Range<usize>, control: &Control) -> Result<Evidence> {
        fn each<C: Check>(checks: &[C], survey: &Survey<'_>) -> Result<Vec<C::Evidence>> {
            checks.iter().map(|check| check.gather(survey)).collect()
        }
        let Checks { index, tags, plan, .. } = *self;
        let survey = Survey { index, tags, plan, shards, control };
        Ok(Evidence {
            values: each(&self.values, &survey)?,
            numbers: each(&self.numbers, &survey)?,
            times: each(&self.times, &survey)?,
            flags: each(&self.flags, &survey)?,
            columns: each(&self.columns, &survey)?,
            spellings: each(&self.spellings, &survey)?,
            units: each(&self.units, &survey)?,
        })
    }

    /// Keeps a warning that needs no evidence, unless there are many already.
    fn settle(&mut self, warning: Option<String>) {
        self.settled.extend(warning.filter(|_| self.settled.len() < MAX_CHECKS));
    }

    /// The warnings, given the evidence of every shard.
    pub fn warnings(&self, evidence: &Evidence) -> Vec<String> {
        fn each<C: Check>(checks: &[C], evidence: &[C::Evidence]) -> impl Iterator<Item = String> {
            checks.iter().zip(evidence).filter_map(|(check, evidence)| check.warning(evidence))
        }
        let mut said = HashSet::default();
        each(&self.values, &evidence.values)
            .chain(each(&self.numbers, &evidence.numbers))
            .chain(each(&self.times, &evidence.times))
            .chain(each(&self.flags, &evidence.flags))
            .chain(each(&self.columns, &evidence.columns))
            .chain(each(&self.spellings, &evidence.spellings))
            .chain(each(&self.units, &evidence.units))
            .chain(self.settled.iter().cloned())
            .filter(|warning| said.insert(warning.clone()))
            .collect()
    }

    /// Gathers the evidence of every shard, and returns the warnings.
    pub fn run(&self, control: &Control) -> Result<Vec<String>> {
        Ok(self.warnings(&self.gather(0..self.index.shards(), control)?))
    }
}

impl Merge for Evidence {
    fn merge(&mut self, other: Evidence) {
        merge_each(&mut self.values, other.values);
        merge_each(&mut self.numbers, other.numbers);
        merge_each(&mut self.times, other.times);
        merge_each(&mut self.flags, other.flags);
        merge_each(&mut self.columns, other.columns);
        merge_each(&mut self.spellings, other.spellings);
        merge_each(&mut self.units, other.units);
    }
}

impl Merge for BTreeSet<String> {
    fn merge(&mut self, other: BTreeSet<String>) {
        self.extend(other);
    }
}

fn merge_each<T: Merge + Default>(ours: &mut Vec<T>, theirs: Vec<T>) {
    ours.resize_with(ours.len().max(theirs.len()), T::default);
    ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| ours.merge(theirs));
}
