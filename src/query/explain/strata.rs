//! Comparing a segment only with users who are otherwise like it.
//!
//! A *stratum* is the users who have had about as long to convert, and are in the same findings.

use std::collections::BTreeMap;
use std::ops::{AddAssign, Sub};

use roaring::RoaringBitmap;

use super::population::{Population, for_each};
use crate::query::statistics::Proportion;

/// A set of the things that tell strata apart. Its lowest bits are a user's band.
pub(super) type Traits = u128;

pub(super) const BAND: Traits = u8::MAX as Traits;

/// In each of two ranges, a user converts or not.
const OUTCOMES: u32 = 4;

/// Some users of one range.
#[derive(Clone, Copy, Default)]
pub(super) struct Cell {
    pub users: u32,
    pub converted: u32,
    /// The sum of their [propensities](super::mix::propensities).
    pub propensity: u64,
}

impl Cell {
    pub fn conversion(self) -> Proportion {
        Proportion::of(self.converted.into(), self.users.into())
    }
}

impl AddAssign for Cell {
    fn add_assign(&mut self, other: Cell) {
        self.users += other.users;
        self.converted += other.converted;
        self.propensity += other.propensity;
    }
}

impl Sub for Cell {
    type Output = Cell;

    fn sub(self, other: Cell) -> Cell {
        Cell {
            users: self.users - other.users,
            converted: self.converted - other.converted,
            propensity: self.propensity - other.propensity,
        }
    }
}

/// The finest strata, which tell users apart by every trait so far.
pub(super) struct Strata<'a> {
    population: &'a Population,
    propensities: Vec<u32>,
    /// For each user, their stratum times [`OUTCOMES`], plus their outcome.
    slots: Vec<u32>,
    /// For each stratum, its traits and its users in each range.
    all: Vec<(Traits, [Cell; 2])>,
    next_trait: Traits,
}

/// Some users: for each of the finest strata, those in each range.
pub(super) struct Spread(Vec<[Cell; 2]>);

/// Strata that differ only in some traits, in order of those.
pub(super) struct View {
    of_strata: Vec<usize>,
    totals: Vec<[Cell; 2]>,
}

impl<'a> Strata<'a> {
    /// `propensities` has one for each user, or none.
    pub fn new(population: &'a Population, propensities: Vec<u32>) -> Strata<'a> {
        let slot = |(&band, &outcome): (&u8, &u8)| u32::from(band) * OUTCOMES + u32::from(outcome);
        let slots = population.bands.iter().zip(&population.outcomes).map(slot).collect();
        let bands = 0..=population.bands.iter().copied().max().unwrap_or(0);
        let all = bands.map(|band| (band.into(), Default::default())).collect();
        let mut strata = Strata { population, propensities, slots, all, next_trait: BAND + 1 };
        for (user, &band) in population.bands.iter().enumerate() {
            let (range, cell) = strata.cell_of(user);
            strata.all[band as usize].1[range] += cell;
        }
        strata
    }

    #[inline]
    fn cell_of(&self, user: usize) -> (usize, Cell) {
        let outcome = self.population.outcomes[user];
        let propensity = self.propensities.get(user).map_or(1, |&it| it.into());
        (usize::from(outcome / 2), Cell { users: 1, converted: u32::from(outcome % 2), propensity })
    }

    /// Tells some users apart from the rest, and returns the trait that does so.
    pub fn split(&mut self, users: &RoaringBitmap) -> Traits {
        let (new, mut halves) = (self.next_trait, vec![None; self.all.len()]);
        self.next_trait <<= 1;
        for user in users.iter().map(|user| user as usize) {
            let (old, (range, cell)) = ((self.slots[user] / OUTCOMES) as usize, self.cell_of(user));
            let half = *halves[old].get_or_insert_with(|| {
                self.all.push((self.all[old].0 | new, Default::default()));
                self.all.len() - 1
            });
            self.all[old].1[range] = self.all[old].1[range] - cell;
            self.all[half].1[range] += cell;
            self.slots[user] = half as u32 * OUTCOMES + self.slots[user] % OUTCOMES;
        }
        new
    }

    /// It is good until the next split.
    pub fn view(&self, traits: Traits) -> View {
        let mut merged = BTreeMap::<Traits, [Cell; 2]>::new();
        for (own, cells) in self.all.iter().filter(|(_, cells)| cells[0].users + cells[1].users > 0)
        {
            let totals = merged.entry(own & traits).or_default();
            totals.iter_mut().zip(cells).for_each(|(total, &cell)| *total += cell);
        }
        let (order, totals): (Vec<_>, _) = merged.into_iter().unzip();
        let of_strata = self.all.iter().map(|it| order.partition_point(|&own| own < it.0 & traits));
        View { of_strata: of_strata.collect(), totals }
    }

    /// It is good until the next split.
    pub fn spread(&self, users: &RoaringBitmap) -> Spread {
        let (slots, len) = (&self.slots[..], self.all.len() * OUTCOMES as usize);
        let mut totals = vec![(0u32, 0u64); len];
        match &self.propensities[..] {
            [] => {
                for_each(users, |user| totals[slots[user] as usize].0 += 1);
                totals.iter_mut().for_each(|total| total.1 = total.0.into());
            }
            propensities => for_each(users, |user| {
                let total = &mut totals[slots[user] as usize];
                *total = (total.0 + 1, total.1 + u64::from(propensities[user]));
            }),
        }
        let cell = |[others, converted]: [(u32, u64); 2]| Cell {
            users: others.0 + converted.0,
            converted: converted.0,
            propensity: others.1 + converted.1,
        };
        Spread(
            totals.as_chunks().0.iter().map(|&[a, b, c, d]| [[a, b], [c, d]].map(cell)).collect(),
        )
    }
}

impl Spread {
    /// For each stratum of a view: its users, and then all others, in each range.
    pub fn count(&self, view: &View) -> Vec<[[Cell; 2]; 2]> {
        let mut own = vec![[Cell::default(); 2]; view.totals.len()];
        for (cells, &stratum) in self.0.iter().zip(&view.of_strata) {
            // An empty stratum has no place in the view.
            let totals = own.get_mut(stratum).into_iter().flatten();
            totals.zip(cells).for_each(|(total, &cell)| *total += cell);
        }
        let sides = |(own, all): ([Cell; 2], &[Cell; 2])| [own, [all[0] - own[0], all[1] - own[1]]];
        own.into_iter().zip(&view.totals).map(sides).collect()
    }
}

/// Cochran's weight for a stratum with some groups. It is 0 if any of them is empty.
pub(super) fn weight(sizes: impl IntoIterator<Item = f64>) -> f64 {
    sizes.into_iter().map(f64::recip).sum::<f64>().recip()
}

/// The rates that some groups would have if each were spread over the strata in the same way, with
/// Kish's effective numbers of trials. One stratum is left as it is.
pub(super) fn standardized<const N: usize>(
    strata: impl IntoIterator<Item = [Proportion; N]>,
) -> [Proportion; N] {
    let (mut weights, mut rates, mut variances) = (0.0, [0.0; N], [0.0; N]);
    for groups in strata {
        let weight = weight(groups.map(|group| group.trials));
        if weight > 0.0 {
            weights += weight;
            for (at, group) in groups.into_iter().enumerate() {
                rates[at] += weight * group.rate();
                variances[at] += weight * weight / group.trials;
            }
        }
    }
    std::array::from_fn(|at| match weights * weights / variances[at] {
        trials if weights > 0.0 => Proportion { successes: trials * rates[at] / weights, trials },
        _ => Proportion::default(),
    })
}
