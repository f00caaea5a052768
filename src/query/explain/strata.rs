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
    of_users: Vec<u32>,
    /// For each stratum, its traits and its users in each range.
    all: Vec<(Traits, [Cell; 2])>,
    next_trait: Traits,
}

/// Strata that differ only in some traits, in order of those.
pub(super) struct View {
    of_strata: Vec<usize>,
    totals: Vec<[Cell; 2]>,
}

impl<'a> Strata<'a> {
    /// `propensities` has one for each user, or none.
    pub fn new(population: &'a Population, propensities: Vec<u32>) -> Strata<'a> {
        let of_users = population.bands.iter().map(|&band| band.into()).collect();
        let bands = 0..=population.bands.iter().copied().max().unwrap_or(0);
        let all = bands.map(|band| (band.into(), Default::default())).collect();
        let mut strata = Strata { population, propensities, of_users, all, next_trait: BAND + 1 };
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
            let (old, (range, cell)) = (self.of_users[user] as usize, self.cell_of(user));
            let half = *halves[old].get_or_insert_with(|| {
                self.all.push((self.all[old].0 | new, Default::default()));
                self.all.len() - 1
            });
            self.all[old].1[range] = self.all[old].1[range] - cell;
            self.all[half].1[range] += cell;
            self.of_users[user] = half as u32;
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

    /// For each stratum of a view: some users, and then all others, in each range.
    pub fn count(&self, view: &View, users: &RoaringBitmap) -> Vec<[[Cell; 2]; 2]> {
        let mut own = vec![[Cell::default(); 2]; view.totals.len()];
        for_each(users, |user| {
            let (range, cell) = self.cell_of(user);
            own[view.of_strata[self.of_users[user] as usize]][range] += cell;
        });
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
