//! Every condition that enough users meet.
//!
//! A key divides users in up to three ways, or *partitions*: by value, by whether they have one, and
//! by bin. A condition is one *part* of a partition, or some consecutive bins.

use std::ops::Range;
use std::sync::OnceLock;

use roaring::{MultiOps, RoaringBitmap};

use super::keys::{Hindsight, SearchedKey};
use super::likelihood::difference;
use super::population::{CURRENT, Counts, PREVIOUS, Population, for_each};
use super::ranges::Numbers;
use super::sample::{MANY_IDS, Sample, Values};
use crate::format::from_rising;
use crate::interner::Interner;
use crate::kernels::pick;
use crate::{Control, Result, parallel, sort};

/// If fewer than one user in this many has a value, those who lack one are nearly everybody.
const SPARSE: usize = 20;

/// When all or none of a segment convert, this z-score rules out luck.
const GIVEAWAY_Z: f64 = 5.0;

#[derive(Default)]
pub(super) struct Catalog {
    pub keys: Vec<SearchedKey>,
    /// In order of key.
    pub parts: Vec<Part>,
    /// The parts of each. Users who are in none of them make one more.
    pub partitions: Vec<Range<usize>>,
    pub conditions: Vec<Condition>,
    /// The snapshots whose tags were left out, since they tell who converted.
    pub giveaways: Vec<Hindsight>,
}

pub(super) struct Part {
    pub users: RoaringBitmap,
    pub counts: Counts,
    pub key: usize,
    /// Its own condition or, for a bin, those of all its partition.
    pub conditions: Range<usize>,
}

pub(super) struct Condition {
    pub key: usize,
    pub partition: usize,
    pub parts: Range<usize>,
    pub test: Test,
    pub counts: Counts,
    users: OnceLock<RoaringBitmap>,
}

#[derive(Clone)]
pub(super) enum Test {
    Equals(String),
    Missing,
    Present,
    /// At least the first number, and less than the second.
    Between(Option<f64>, Option<f64>),
}

impl Condition {
    /// Pairs of all intervals would be many, and much alike.
    pub fn is_paired(&self) -> bool {
        self.parts.len() == 1 || !matches!(self.test, Test::Between(Some(_), Some(_)))
    }

    pub fn is_range(&self) -> bool {
        matches!(self.test, Test::Between(..))
    }
}

/// One key's partitions, before they are numbered.
#[derive(Default)]
struct Divisions {
    values: Vec<(Test, RoaringBitmap)>,
    present: Option<RoaringBitmap>,
    bins: Vec<RoaringBitmap>,
    cuts: Vec<f64>,
}

impl Catalog {
    pub fn new(
        population: &Population,
        current: &Sample,
        previous: Option<&Sample>,
        control: &Control,
    ) -> Result<Catalog> {
        let none = Values::default();
        let divide = |(at, key)| {
            let earlier = previous.map_or(&none, |sample| &sample.entrants.columns[at]);
            Divisions::new(population, key, [earlier, &current.entrants.columns[at]], control)
        };
        let divisions = parallel::try_map(current.keys.iter().enumerate(), divide)?;

        let mut catalog = Catalog::default();
        let hindsight =
            |at: usize, range: usize| [previous, Some(current)][range]?.keys[at].hindsight.as_ref();
        for (at, divisions) in divisions.iter().enumerate() {
            let ranges = [PREVIOUS, CURRENT].into_iter();
            let late = ranges.filter_map(|range| Some((range, hindsight(at, range)?)));
            let telling =
                late.filter(|(range, it)| !it.is_named && divisions.give_away(population, *range));
            catalog.giveaways.extend(telling.map(|(_, it)| it.clone()));
        }
        sort::by(&mut catalog.giveaways, |a, b| a.theme.cmp(&b.theme));
        catalog.giveaways.dedup_by(|a, b| a.theme == b.theme);
        for (at, divisions) in divisions.into_iter().enumerate() {
            control.check()?;
            let hindsight =
                [PREVIOUS, CURRENT].into_iter().filter_map(|range| hindsight(at, range));
            let hindsight = hindsight.max_by_key(|it| it.is_later).cloned();
            // Tags that were derived together know the same events.
            let is_tainted =
                |it: &Hindsight| catalog.giveaways.iter().any(|told| told.theme == it.theme);
            if !hindsight.as_ref().is_some_and(|it| !it.is_named && is_tainted(it)) {
                catalog.add(population, divisions);
                catalog.keys.push(SearchedKey { hindsight, ..current.keys[at].clone() });
            }
        }
        Ok(catalog)
    }

    /// The users who meet a condition.
    pub fn users(&self, condition: usize) -> &RoaringBitmap {
        let Condition { parts, users, .. } = &self.conditions[condition];
        match &self.parts[parts.clone()] {
            [only] => &only.users,
            parts => users.get_or_init(|| parts.iter().map(|part| &part.users).union()),
        }
    }

    /// For each of so many users, their part of a partition, counted from 1, or else 0.
    pub fn labels(&self, partition: usize, users: usize) -> Vec<u32> {
        let mut labels = vec![0; users];
        for (label, part) in (1..).zip(&self.parts[self.partitions[partition].clone()]) {
            for_each(&part.users, |user| labels[user] = label);
        }
        labels
    }

    /// Adds the conditions of the next key.
    fn add(
        &mut self,
        population: &Population,
        Divisions { values, present, bins, cuts }: Divisions,
    ) {
        let part =
            |users, key| Part { counts: population.count(&users), users, key, conditions: 0..0 };
        for parts in [values, Vec::from_iter(present.map(|users| (Test::Present, users)))] {
            let first = self.parts.len();
            for (test, users) in parts {
                self.parts.push(part(users, self.keys.len()));
                self.add_conditions(population, self.parts.len() - 1, [(test, 0..1)]);
            }
            self.end_partition(first);
        }
        let (first, count) = (self.parts.len(), bins.len());
        self.parts.extend(bins.into_iter().map(|users| part(users, self.keys.len())));
        let intervals = (0..count).flat_map(|start| (start + 1..=count).map(move |end| start..end));
        let tests = intervals.filter(|bins| bins.len() < count).map(|bins| {
            let low = bins.start.checked_sub(1).map(|before| cuts[before]);
            (Test::Between(low, cuts.get(bins.end - 1).copied()), bins)
        });
        self.add_conditions(population, first, tests);
        self.end_partition(first);
    }

    /// Adds the tests that enough users pass, or else drops the parts from `first` on. Each test has
    /// some of those parts.
    fn add_conditions(
        &mut self,
        population: &Population,
        first: usize,
        tests: impl IntoIterator<Item = (Test, Range<usize>)>,
    ) {
        let (key, partition, start) =
            (self.keys.len(), self.partitions.len(), self.conditions.len());
        for (test, parts) in tests {
            let (parts, mut counts) = (first + parts.start..first + parts.end, Counts::default());
            self.parts[parts.clone()].iter().for_each(|part| counts += part.counts);
            if population.is_searchable(counts) {
                let users = OnceLock::new();
                self.conditions.push(Condition { key, partition, parts, test, counts, users });
            }
        }
        let conditions = start..self.conditions.len();
        if conditions.is_empty() {
            self.parts.truncate(first);
        }
        self.parts[first..].iter_mut().for_each(|part| part.conditions = conditions.clone());
    }

    fn end_partition(&mut self, first: usize) {
        self.partitions.extend(Some(first..self.parts.len()).filter(|parts| !parts.is_empty()));
    }
}

impl Divisions {
    /// For a key's values in each range.
    fn new(
        population: &Population,
        key: &SearchedKey,
        columns: [&Values; 2],
        control: &Control,
    ) -> Result<Divisions> {
        control.check()?;
        let first_lines = [0, population.total.users(PREVIOUS)];
        let lines = columns.iter().zip(first_lines);
        let lines = Vec::from_iter(
            lines.flat_map(|(it, first)| it.lines.iter().map(move |line| first + line)),
        );
        let mut divisions = Divisions::default();
        let is_varied = columns.iter().any(|it| it.is_unread())
            || divisions.add_values(population, key, (columns, &lines), control)?;

        let present = from_rising(&lines);
        if present.len() as usize * SPARSE >= population.len() {
            let mut everybody = RoaringBitmap::new();
            everybody.insert_range(..population.len() as u32);
            divisions.values.push((Test::Missing, everybody - &present));
        }
        divisions.present = is_varied.then_some(present);
        Ok(divisions)
    }

    /// Adds the common values and the bins, and returns whether there are several values.
    fn add_values(
        &mut self,
        population: &Population,
        key: &SearchedKey,
        (columns, lines): ([&Values; 2], &[u32]),
        control: &Control,
    ) -> Result<bool> {
        let mut texts = Interner::default();
        let codes =
            columns.map(|it| pick(&texts.intern(it.texts.iter().map(|it| &**it)), &it.codes));
        let [earlier, current] = codes.each_ref().map(|codes| {
            let mut users = vec![0; texts.len()];
            codes.iter().for_each(|&code| users[code as usize] += 1);
            users
        });
        control.check()?;
        let mut numbers = Numbers::among(texts.iter().filter(|_| !key.is_named_as_id()));
        let is_measured = numbers.are_measurements(&current);
        let is_common = |users: u32| users >= population.min_users;
        if codes[CURRENT].len() >= MANY_IDS
            && !is_measured
            && !current.iter().any(|&it| is_common(it))
        {
            return Ok(true);
        }

        let divide = |part_of: &[Option<u32>], parts: usize| {
            let mut divided = vec![Vec::new(); parts];
            for (&line, &code) in lines.iter().zip(codes.iter().flatten()) {
                part_of[code as usize].inspect(|&part| divided[part as usize].push(line));
            }
            control.check().map(|()| Vec::from_iter(divided.iter().map(|lines| from_rising(lines))))
        };
        let all = 0..texts.len() as u32;
        let mut common = Vec::from_iter(
            all.filter(|&it| is_common(earlier[it as usize].max(current[it as usize]))),
        );
        sort::by_key(&mut common, |&code| texts.get(code));
        let mut part_of = vec![None; texts.len()];
        (0..).zip(&common).for_each(|(part, &code)| part_of[code as usize] = Some(part));
        let tests = common.iter().map(|&code| Test::Equals(texts.get(code).to_owned()));
        self.values = tests.zip(divide(&part_of, common.len())?).collect();
        if is_measured {
            self.cuts = numbers.cuts(&current);
            self.bins = divide(&numbers.bins(&self.cuts, texts.len()), self.cuts.len() + 1)?;
        }
        Ok(texts.len() > 1)
    }

    /// Whether all or none of the users on one side of some value convert in a range.
    fn give_away(&self, population: &Population, range: usize) -> bool {
        let values = self.values.iter().map(|(_, users)| users);
        values.chain(&self.present).chain(&self.bins).any(|users| {
            let counts = population.count(users);
            let sides = [counts, population.total - counts].map(|it| it.conversion(range));
            sides.iter().any(|side| side.successes.min(side.failures()) == 0.0)
                && difference(sides).abs() > GIVEAWAY_Z
        })
    }
}
