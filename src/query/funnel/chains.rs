//! Chains, known by their first and last rows.

use crate::kernels::{Bits, Direction, RankedBits, pick, update_some};
use crate::query::aggregate::first;
use crate::query::scan::Batch;
use crate::{Control, Result};

/// The first and last rows of some chains.
#[derive(Clone, Default)]
pub(super) struct Chains {
    pub starts: Vec<u32>,
    pub ends: Vec<u32>,
}

impl Chains {
    /// Adds more, and puts them all in order of start.
    pub fn merge(&mut self, others: Vec<(u32, u32)>, control: &Control) -> Result<()> {
        if !others.is_empty() {
            let mut all =
                Vec::from_iter(self.starts.drain(..).zip(self.ends.drain(..)).chain(others));
            control.sort(&mut all)?;
            (self.starts, self.ends) = all.into_iter().unzip();
        }
        Ok(())
    }

    pub fn pick(&self, positions: &[u32]) -> Chains {
        Chains { starts: pick(&self.starts, positions), ends: pick(&self.ends, positions) }
    }

    /// The position of each unit's first chain in each group: of those that end earliest, the one
    /// that starts last. `units` has the first row of each user, session or attempt. `places` is
    /// scratch that may hold anything.
    pub fn firsts(
        &self,
        (batch, units): (&Batch<'_>, &RankedBits),
        groups: &[u32],
        places: &mut Vec<u32>,
    ) -> Result<Vec<u32>> {
        let units = units.stretches_of(&self.starts);
        let mut instants = self.ends.clone();
        let ties = batch.ties()?;
        update_some(&mut instants, ties, |it| {
            ties.complement().move_to_nearest(Direction::Backward, it)
        });
        batch.check()?;
        let mut firsts: Vec<u32> = Vec::new();
        for position in unbeaten((groups, &units), &instants).iter() {
            let (group, unit) = (groups[position], units[position]);
            let place = &mut first(places, group as usize + 1)[group as usize];
            match firsts.get_mut(*place as usize) {
                Some(best) if (groups[*best as usize], units[*best as usize]) == (group, unit) => {
                    if instants[position] <= instants[*best as usize] {
                        *best = position as u32;
                    }
                }
                _ => {
                    *place = firsts.len() as u32;
                    firsts.push(position as u32);
                }
            }
        }
        batch.check().map(|()| firsts)
    }

    /// How long each lasts, in nanoseconds.
    pub fn durations(&self, batch: &Batch<'_>) -> Result<Vec<u64>> {
        batch.durations(&self.starts, &self.ends)
    }
}

/// The chains that no neighbour of the same group and unit comes before, which are few.
fn unbeaten((groups, units): (&[u32], &[u32]), instants: &[u32]) -> Bits {
    let same = |list| Bits::of_neighbours(list, |own, next| own == next);
    let rivals = same(groups).intersection(&same(units));
    let winners = Bits::of_neighbours(instants, |own, next| own < next).intersection(&rivals);
    Bits::filled(0..groups.len())
        .difference(&rivals.difference(&winners).union(&winners.shifted_up()))
}
