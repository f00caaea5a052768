//! Chooses the findings among the segments that stand out, most of which only echo a few others.
//!
//! The best candidate is taken, and every other must then stand out among users who are alike in
//! being in it or not. A parent has nothing left to show, a child is like the rest of its parent, and a
//! complement has nobody to be set against. At the end, each finding must hold given all the others.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use roaring::RoaringBitmap;

use super::catalog::Catalog;
use super::likelihood::{difference, interaction, weaker};
use super::mix;
use super::population::{CURRENT, PREVIOUS, Population};
use super::search::{Candidate, Effect, SIGNIFICANCE, Scores, Search};
use super::strata::{BAND, Cell, Strata, Traits, View, standardized, weight};
use crate::limits::MAX_FINDINGS;
use crate::query::statistics::Proportion;
use crate::{Control, Result, parallel};

/// How much larger a squared score must be to outrank a simpler description of much the same users:
/// for a second condition, for each range, and for the wrong side of a division.
const PAIR_PENALTY: f64 = 6.0;
const RANGE_PENALTY: f64 = 2.0;
const COMPLEMENT_PENALTY: f64 = 10.0;

/// An effect that keeps less of itself than this, once others are allowed for, is a remnant of theirs.
const LEAST_KEPT: f64 = 0.25;

/// A mix must move the total by this share of its conversions.
const LEAST_MIX: f64 = 0.01;

const TESTED_AT_ONCE: usize = 32;

pub(super) struct Selected {
    pub candidate: Candidate,
    pub users: RoaringBitmap,
    pub p_value: f64,
    /// Tells its users apart in the strata.
    own_trait: Traits,
}

pub(super) fn findings(
    population: &Population,
    catalog: &Catalog,
    search: &Search,
    control: &Control,
) -> Result<Vec<Selected>> {
    let of = |effect| search.candidates.iter().filter(move |it| it.effect == effect);
    let selector = |propensities| {
        let strata = Strata::new(population, propensities);
        Selector { population, catalog, search, control, strata, of_rates: 0 }
    };
    if !population.is_compared {
        return selector(Vec::new()).select(of(Effect::Level).collect(), |_| true);
    }
    // Rates are judged allowing for every shift. Shifts are then judged again, since one can seem to
    // matter just because some of its users have a changed rate.
    let shifts = selector(Vec::new()).select(of(Effect::Mix).collect(), |_| true)?;
    let shifted = shifts.iter().map(|shift| &shift.users);
    let mut selector = selector(match of(Effect::Rate).next() {
        Some(_) => mix::propensities(population, catalog, shifted, control)?,
        None => Vec::new(),
    });
    let mut findings = selector.select(of(Effect::Rate).collect(), |_| true)?;
    selector.of_rates = traits(&findings);

    let most = population.total.converted(PREVIOUS).max(population.total.converted(CURRENT));
    let impact = |candidate: &Candidate| mix::impact(population, candidate.counts);
    let large = of(Effect::Mix).filter(|it| {
        impact(it).abs() >= LEAST_MIX * f64::from(most)
            && impact(it) * it.scores[0] * it.scores[1] > 0.0
    });
    let mut net_effects = HashMap::default();
    findings.extend(selector.select(large.collect(), |it| {
        let partitions =
            [it.first, it.second.unwrap_or(it.first)].map(|it| catalog.conditions[it].partition);
        let net = net_effects
            .entry(partitions)
            .or_insert_with(|| mix::net_effect(population, catalog, partitions));
        *net / impact(it) >= LEAST_KEPT
    })?);
    Ok(findings)
}

fn traits<'a>(findings: impl IntoIterator<Item = &'a Selected>) -> Traits {
    findings.into_iter().fold(0, |traits, finding| traits | finding.own_trait)
}

struct Selector<'a> {
    population: &'a Population,
    catalog: &'a Catalog,
    search: &'a Search,
    control: &'a Control,
    strata: Strata<'a>,
    /// The traits of the findings whose rates changed.
    of_rates: Traits,
}

/// Some findings, and the strata in which a candidate is tested given those.
struct Given<'a> {
    findings: Vec<&'a Selected>,
    by_findings: View,
    /// And by band.
    by_all: View,
    /// And by the findings whose rates changed.
    with_rates: View,
}

impl Selector<'_> {
    /// Chooses among candidates of one effect. `is_sound` is a last check, which may be slow.
    fn select(
        &mut self,
        candidates: Vec<&Candidate>,
        mut is_sound: impl FnMut(&Candidate) -> bool,
    ) -> Result<Vec<Selected>> {
        // A candidate's merit seldom rises when another is taken, so only the best is tested again.
        let rank = |selector: &Self, at: usize, scores| {
            (selector.merit(candidates[at], scores), Reverse(at))
        };
        let untested =
            (0..candidates.len()).map(|at| (rank(self, at, candidates[at].scores), None));
        let (mut queue, mut findings) = (BinaryHeap::from_iter(untested), Vec::<Selected>::new());
        'taking: while findings.len() < MAX_FINDINGS && !queue.is_empty() {
            let given = self.given(findings.iter().collect());
            let (round, mut known) = (Some(findings.len()), HashMap::default());
            while let Some(((_, Reverse(at)), tested_with)) = queue.pop() {
                self.control.check()?;
                let candidate = *candidates[at];
                if tested_with != round {
                    if !known.contains_key(&at) {
                        // Those behind it are nearly sure to be tested too, so the threads share them.
                        let next = Vec::from_iter((1..TESTED_AT_ONCE).map_while(|_| queue.pop()));
                        let untested = next.iter().filter(|it| it.1 != round).map(|it| it.0.1.0);
                        let tests = untested.filter(|it| !known.contains_key(it)).chain([at]);
                        let test = |at: usize| {
                            (at, self.scores(candidates[at], &self.users(candidates[at]), &given))
                        };
                        known.extend(parallel::map(tests, test));
                        queue.extend(next);
                    }
                    let scores = known.remove(&at).expect("it has been tested");
                    if self.search.p_value(&candidate, scores) < SIGNIFICANCE {
                        queue.push((rank(self, at, scores), round));
                    }
                } else if is_sound(&candidate) {
                    let users = self.users(&candidate);
                    let own_trait = self.strata.split(&users);
                    findings.push(Selected { candidate, users, p_value: 1.0, own_trait });
                    continue 'taking;
                }
            }
        }
        self.confirmed(findings)
    }

    /// Drops the weakest finding until each holds given the others, and gives them their p-values.
    fn confirmed(&self, mut findings: Vec<Selected>) -> Result<Vec<Selected>> {
        loop {
            for at in 0..findings.len() {
                self.control.check()?;
                let given = self.given(findings[..at].iter().chain(&findings[at + 1..]).collect());
                let Selected { candidate, users, .. } = &findings[at];
                findings[at].p_value =
                    self.search.p_value(candidate, self.scores(candidate, users, &given));
            }
            // Of those that fail as badly, pairs go first, and then the last that was taken.
            let weakness = |it: &Selected| (it.p_value, it.candidate.second.is_some());
            let failing = (0..findings.len()).filter(|&at| findings[at].p_value >= SIGNIFICANCE);
            match failing
                .reduce(|a, b| if weakness(&findings[a]) > weakness(&findings[b]) { a } else { b })
            {
                Some(weakest) => _ = findings.remove(weakest),
                None => return Ok(findings),
            }
        }
    }

    fn given<'f>(&self, findings: Vec<&'f Selected>) -> Given<'f> {
        let own = traits(findings.iter().copied());
        let [by_findings, by_all, with_rates] =
            [0, BAND, BAND | self.of_rates].map(|it| self.strata.view(own | it));
        Given { findings, by_findings, by_all, with_rates }
    }

    fn users(&self, candidate: &Candidate) -> RoaringBitmap {
        let first = self.catalog.users(candidate.first);
        candidate.second.map_or_else(|| first.clone(), |second| first & self.catalog.users(second))
    }

    /// How well a candidate describes an effect, in thousandths of a squared score.
    fn merit(&self, candidate: &Candidate, [a, b]: Scores) -> i64 {
        let [before, now] = self.population.shares(candidate.counts).map(Proportion::rate);
        let [own, others] = [candidate.counts, self.population.total - candidate.counts]
            .map(|side| (side.conversion(CURRENT).rate() - side.conversion(PREVIOUS).rate()).abs());
        // A segment and its complement score the same. People mean the few, or those who changed.
        let is_complement = match candidate.effect {
            Effect::Level => now > 0.5,
            Effect::Rate => now > 0.25 && own < others,
            Effect::Mix => before > 0.5,
        };
        let ranges = candidate.conditions().filter(|&it| self.catalog.conditions[it].is_range());
        let penalty = PAIR_PENALTY * f64::from(candidate.second.is_some())
            + RANGE_PENALTY * ranges.count() as f64
            + COMPLEMENT_PENALTY * f64::from(is_complement);
        // The complement of a pair is "this or that", so it gets the scores of two causes at once.
        let causes = if is_complement && candidate.second.is_some() { 2.0 } else { 1.0 };
        ((f64::midpoint(a * a, b * b) / causes - penalty - now) * 1000.0) as i64
    }

    /// A candidate's scores within strata. None is better than on its face.
    fn scores(&self, candidate: &Candidate, users: &RoaringBitmap, given: &Given<'_>) -> Scores {
        let spread = LazyCell::new(|| self.strata.spread(users));
        let count = |view| spread.count(view);
        let in_range = |view, range: usize| {
            count(view).into_iter().map(move |it| it.map(|side| side[range].conversion()))
        };
        let within_strata = match candidate.effect {
            Effect::Level => {
                let score = self.interaction_of_conditions(candidate, users, given);
                [score
                    .unwrap_or_else(|| difference(standardized(in_range(&given.by_all, CURRENT))));
                    2]
            }
            Effect::Rate => [change_of_rate(&count(&given.by_all)); 2],
            Effect::Mix => {
                let shares = count(&given.by_findings).into_iter().map(|[own, others]| {
                    let share =
                        |range: usize| (own[range].users, own[range].users + others[range].users);
                    [CURRENT, PREVIOUS]
                        .map(share)
                        .map(|it| Proportion::of(it.0.into(), it.1.into()))
                });
                let rates =
                    in_range(&given.by_all, PREVIOUS).chain(in_range(&given.with_rates, CURRENT));
                [standardized(shares), standardized(rates)].map(difference)
            }
        };
        [0, 1].map(|at| match weaker(candidate.scores[at], within_strata[at]) {
            score if score / candidate.scores[at] >= LEAST_KEPT => score,
            _ => 0.0,
        })
    }

    /// If both keys of a pair have findings of their own, no stratum may have users both in the pair
    /// and out of it. The pair must then differ by more than its two conditions do together.
    fn interaction_of_conditions(
        &self,
        candidate: &Candidate,
        users: &RoaringBitmap,
        given: &Given<'_>,
    ) -> Option<f64> {
        let (first, second) = (candidate.first, candidate.second?);
        let is_on = |finding: &Selected, condition: usize| {
            let key = |condition: usize| self.catalog.conditions[condition].key;
            finding.candidate.second.is_none() && key(finding.candidate.first) == key(condition)
        };
        if ![first, second]
            .iter()
            .all(|&condition| given.findings.iter().any(|it| is_on(it, condition)))
        {
            return None;
        }
        let table = |[both, a, b, all]: [Proportion; 4]| {
            let less = |x: Proportion, y: Proportion| Proportion {
                successes: x.successes - y.successes,
                trials: x.trials - y.trials,
            };
            [less(a, both), both, less(less(all, a), less(b, both)), less(b, both)]
        };
        let score = |[a, b, c, d]: [Proportion; 4]| interaction([[a, b], [c, d]]);
        let [a, b] = [first, second].map(|it| self.catalog.conditions[it].counts);
        let on_its_face = score(table(
            [candidate.counts, a, b, self.population.total].map(|it| it.conversion(CURRENT)),
        ));
        if self.search.p_value(candidate, [on_its_face; 2]) >= SIGNIFICANCE {
            return Some(0.0);
        }
        let others =
            given.findings.iter().copied().filter(|it| !is_on(it, first) && !is_on(it, second));
        let view = self.strata.view(BAND | traits(others));
        let [both, a, b] = [users, self.catalog.users(first), self.catalog.users(second)]
            .map(|it| self.strata.spread(it).count(&view));
        let strata = both.iter().zip(a).zip(b).map(|((both, a), b)| {
            let [own, rest] = both.map(|side| side[CURRENT].conversion());
            table([own, a[0][CURRENT].conversion(), b[0][CURRENT].conversion(), own.pooled(rest)])
        });
        Some(weaker(on_its_face, score(standardized(strata))))
    }
}

/// The score for a segment's change against the others', had the mix on each side been as it is now.
fn change_of_rate(strata: &[[[Cell; 2]; 2]]) -> f64 {
    let cells = || strata.iter().map(|&[[a, b], [c, d]]| [a, b, c, d]);
    let rates = standardized(cells().map(|cells| cells.map(Cell::conversion)));
    let mut propensities = [0.0; 4];
    for cells in cells().filter(|cells| cells.iter().all(|cell| cell.users > 0)) {
        let weight = weight(cells.map(|cell| cell.users.into()));
        for (sum, cell) in propensities.iter_mut().zip(cells) {
            *sum += weight * cell.propensity as f64 / f64::from(cell.users);
        }
    }
    interaction([0, 2].map(|before| {
        // Changing the trials keeps the conversions, which carry most of the information.
        let Proportion { successes, trials } = rates[before];
        let trials = (trials * propensities[before] / propensities[before + 1]).max(successes);
        [Proportion { successes, trials }, rates[before + 1]]
    }))
}
