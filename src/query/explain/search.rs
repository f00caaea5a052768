//! Counts every segment of one or two conditions, and keeps those that stand out on their face.
//!
//! For the users of one part, a pass over their other parts counts all its pairs at once. So the
//! time goes with the pairs of values that users have, and sparse columns cost little.

use std::ops::Range;

use rayon::prelude::*;

use super::catalog::{Catalog, Condition};
use super::likelihood::{difference, difference_bound, interaction, interaction_bound};
use super::population::{CURRENT, Counts, PREVIOUS, Population, for_each};
use super::strata::standardized;
use crate::query::statistics::two_sided_p;
use crate::{Control, Reservation, Result, sort};

/// A finding's adjusted p-value is below this.
pub(super) const SIGNIFICANCE: f64 = 0.05;

/// How the chance of a false finding is shared among single conditions, pairs, and pairs that have a
/// range. Singles are few, and should not pay for the many pairs.
const CLASS_SHARES: [f64; 3] = [0.25, 0.6, 0.15];

/// And between the causes. A shift of traffic that matters is seldom in doubt, so it needs little.
const MIX_SHARE: f64 = 0.1;

const USERS_PER_CHECK: usize = 1 << 10;

const MANY_SEGMENTS: &str = "too many segments stand out; raise `min_users`, or narrow `keys`";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    /// The segment converts unlike the others.
    Level,
    /// Its rate changed unlike theirs.
    Rate,
    /// Its share changed, and it converts unlike the others.
    Mix,
}

/// The z-scores of two things that must both hold. Only those of a mix differ: the first is for its
/// share, and the second for its rate.
pub(super) type Scores = [f64; 2];

#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub effect: Effect,
    pub first: usize,
    pub second: Option<usize>,
    pub class: usize,
    pub counts: Counts,
    pub scores: Scores,
}

impl Candidate {
    pub fn conditions(&self) -> impl Iterator<Item = usize> + use<> {
        [self.first].into_iter().chain(self.second)
    }
}

#[derive(Default)]
pub(super) struct Search {
    /// The segments of each class.
    pub searched: [u64; 3],
    /// In order of their conditions.
    pub candidates: Vec<Candidate>,
}

impl Search {
    /// The p-value of some scores of a candidate, with a weighted Bonferroni adjustment.
    pub fn p_value(&self, candidate: &Candidate, [a, b]: Scores) -> f64 {
        let classes = CLASS_SHARES.into_iter().zip(self.searched).filter(|class| class.1 > 0);
        let of_class = CLASS_SHARES[candidate.class] / classes.map(|class| class.0).sum::<f64>();
        let of_effect = match candidate.effect {
            Effect::Level => 1.0,
            Effect::Rate => 1.0 - MIX_SHARE,
            Effect::Mix => MIX_SHARE,
        };
        let tests = self.searched[candidate.class] as f64 / (of_class * of_effect);
        (two_sided_p(a.abs().min(b.abs())) * tests).min(1.0)
    }

    fn add(
        &mut self,
        population: &Population,
        catalog: &Catalog,
        segment: (usize, Option<usize>),
        counts: Counts,
    ) {
        let (first, second) = segment;
        let is_range = |condition: usize| catalog.conditions[condition].is_range();
        let class = second.map_or(0, |second| 1 + usize::from(is_range(first) || is_range(second)));
        self.searched[class] += 1;
        // Below this squared score, nothing survives the adjustment for those counted so far.
        let floor = f64::from(self.searched[class].ilog2()) * 2.0 * std::f64::consts::LN_2;
        let effects: &[_] =
            if population.is_compared { &[Effect::Rate, Effect::Mix] } else { &[Effect::Level] };
        for &effect in effects {
            let scores = scores(population, effect, counts, floor);
            let scores = scores.filter(|scores| scores.iter().all(|z| z * z >= floor));
            self.candidates.extend(scores.map(|scores| Candidate {
                effect,
                first,
                second,
                class,
                counts,
                scores,
            }));
        }
    }

    fn merged(mut self, other: Search) -> Search {
        self.searched = std::array::from_fn(|class| self.searched[class] + other.searched[class]);
        self.candidates.extend(other.candidates);
        self
    }
}

/// A segment's scores, unless it is too small or a bound puts their squares under `floor`.
fn scores(population: &Population, effect: Effect, counts: Counts, floor: f64) -> Option<Scores> {
    let sides = [counts, population.total - counts];
    let in_range = |range| sides.map(|side| side.conversion(range));
    match effect {
        Effect::Level => {
            let sides = in_range(CURRENT);
            (difference_bound(sides) >= floor).then(|| [difference(sides); 2])
        }
        Effect::Rate => {
            let is_in_both =
                population.splits(counts, PREVIOUS) && population.splits(counts, CURRENT);
            let table = sides.map(Counts::conversions);
            (is_in_both && interaction_bound(table) >= floor).then(|| [interaction(table); 2])
        }
        Effect::Mix => {
            let [before, now] = population.shares(counts);
            let rates = || standardized([PREVIOUS, CURRENT].map(in_range));
            (difference_bound([now, before]) >= floor)
                .then(|| [[now, before], rates()].map(difference))
        }
    }
}

pub(super) fn all(
    population: &Population,
    catalog: &Catalog,
    control: &Control,
    held: &Reservation,
) -> Result<Search> {
    if population.is_compared && population.total.conversions().iter().any(|it| it.trials == 0.0) {
        return Ok(Search::default());
    }
    let memberships = Memberships::new(population, catalog, control)?;
    let mut tasks = Vec::from_iter(catalog.parts.iter().map(|part| part.conditions.clone()));
    tasks.dedup();
    let counter = || Counter {
        population,
        catalog,
        memberships: &memberships,
        control,
        counts: vec![Counts::default(); catalog.parts.len()],
        touched: Vec::new(),
        search: Search::default(),
    };
    let searches = tasks.into_par_iter().try_fold(counter, |mut counter, conditions| {
        let known = counter.search.candidates.len();
        counter.count(conditions)?;
        held.grow(2 * size_of_val(&counter.search.candidates[known..]) as u64, MANY_SEGMENTS)?;
        Ok(counter)
    });
    let searches = searches.map(|counter: Result<Counter<'_>>| Ok(counter?.search));
    let mut search = searches.try_reduce(Search::default, |a, b| Result::Ok(a.merged(b)))?;
    let mut candidates = std::mem::take(&mut search.candidates);
    candidates.retain(|it| search.p_value(it, it.scores) < SIGNIFICANCE);
    sort::by_key(&mut candidates, |it| (it.first, it.second));
    Ok(Search { candidates, ..search })
}

/// The parts that each user is in, rising.
struct Memberships {
    starts: Vec<usize>,
    parts: Vec<u32>,
}

impl Memberships {
    fn new(population: &Population, catalog: &Catalog, control: &Control) -> Result<Memberships> {
        let mut starts = vec![0; population.len() + 1];
        for part in &catalog.parts {
            control.check()?;
            for_each(&part.users, |user| starts[user] += 1);
        }
        let mut end = 0;
        for start in &mut starts {
            end += *start;
            *start = end;
        }
        // Each user's list is filled from its end, which leaves their start in place.
        let mut parts = vec![0; end];
        for (number, part) in catalog.parts.iter().enumerate().rev() {
            control.check()?;
            for_each(&part.users, |user| {
                starts[user] -= 1;
                parts[starts[user]] = number as u32;
            });
        }
        Ok(Memberships { starts, parts })
    }

    fn of(&self, user: usize) -> &[u32] {
        &self.parts[self.starts[user]..self.starts[user + 1]]
    }
}

/// One thread's share of the search.
struct Counter<'a> {
    population: &'a Population,
    catalog: &'a Catalog,
    memberships: &'a Memberships,
    control: &'a Control,
    /// For each part, some of its users. Only those of the `touched` parts are not zero.
    counts: Vec<Counts>,
    touched: Vec<usize>,
    search: Search,
}

impl Counter<'_> {
    /// Searches some conditions of one partition, alone and with each condition of a later key.
    fn count(&mut self, firsts: Range<usize>) -> Result<()> {
        let Counter { population, catalog, .. } = *self;
        let own = catalog.conditions[firsts.clone()].iter().map(|it| it.parts.clone());
        let parts = own.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default();
        let overlaps = parts.clone().map(|part| self.overlaps(part)).collect::<Result<Vec<_>>>()?;
        for first in firsts {
            self.control.check()?;
            let condition = &catalog.conditions[first];
            self.search.add(population, catalog, (first, None), condition.counts);
            if condition.is_paired() {
                let own = condition.parts.clone().flat_map(|part| &overlaps[part - parts.start]);
                own.for_each(|&(part, counts)| *self.touch(part) += counts);
                self.pair(first);
            }
        }
        Ok(())
    }

    /// The parts of later keys that some users of `part` are in, each with those users.
    fn overlaps(&mut self, part: usize) -> Result<Vec<(usize, Counts)>> {
        let Counter { population, catalog, memberships, .. } = *self;
        let later = catalog.parts.partition_point(|it| it.key <= catalog.parts[part].key) as u32;
        let users = &catalog.parts[part].users;
        // With many users, it is quicker to look at every later part once they are counted.
        let are_many = users.len() >= (catalog.parts.len() - later as usize) as u64;
        let (mut users, mut block) = (users.iter(), [0; USERS_PER_CHECK]);
        while let users @ [_, ..] = users.next_many(&mut block) {
            self.control.check()?;
            for &mut user in users {
                let outcome = population.outcomes[user as usize] as usize;
                let others = memberships.of(user as usize).iter().rev();
                for other in others.take_while(|&&it| it >= later).map(|&it| it as usize) {
                    let counts = if are_many { &mut self.counts[other] } else { self.touch(other) };
                    counts.0[outcome] += 1;
                }
            }
        }
        if are_many {
            let is_touched = |&other: &usize| self.counts[other] != Counts::default();
            self.touched.extend((later as usize..catalog.parts.len()).filter(is_touched));
        }
        let counts = &mut self.counts;
        Ok(self.touched.drain(..).map(|part| (part, std::mem::take(&mut counts[part]))).collect())
    }

    /// The counts of a part, to which some users must be added.
    #[inline]
    fn touch(&mut self, part: usize) -> &mut Counts {
        if self.counts[part] == Counts::default() {
            self.touched.push(part);
        }
        &mut self.counts[part]
    }

    /// Searches the pairs of a condition whose users have been counted, and clears the counts.
    fn pair(&mut self, first: usize) {
        let Counter { population, catalog, .. } = *self;
        self.touched.sort_unstable();
        let mut seconds =
            Vec::from_iter(self.touched.iter().map(|&it| catalog.parts[it].conditions.clone()));
        seconds.dedup();
        for second in seconds.into_iter().flatten().filter(|&it| catalog.conditions[it].is_paired())
        {
            let (Condition { parts, counts: whole, .. }, mut counts) =
                (&catalog.conditions[second], Counts::default());
            self.counts[parts.clone()].iter().for_each(|&more| counts += more);
            // Where one condition implies the other, the pair is just that one.
            let is_new = counts != *whole && counts != catalog.conditions[first].counts;
            if is_new && population.is_searchable(counts) {
                self.search.add(population, catalog, (first, Some(second)), counts);
            }
        }
        self.touched.drain(..).for_each(|part| self.counts[part] = Counts::default());
    }
}
