//! Tells groups apart where a matcher cannot.
//!
//! A matcher finds the entries that reach a step, or the rows that end a chain, but not which goes
//! with which. No chain leaves its stretch, though. So a step's rows are dealt into *layers*, in each
//! of which a stretch has just one group, and whatever is found there belongs to that group.

use super::ordered::Search;
use crate::Result;
use crate::kernels::{Bits, RankedBits, pick};
use crate::query::aggregate::{Groups, Pairs, first};

pub(super) struct Layer<'l> {
    /// The rows that can fill each step, when the dealt step has only this layer's.
    pub filled: Vec<Bits>,
    stretches: &'l RankedBits,
    /// By stretch.
    groups: &'l [u32],
}

impl Layer<'_> {
    /// The group of each of some rows that were found in the layer.
    pub fn groups_of(&self, rows: &[u32]) -> Vec<u32> {
        pick(self.groups, &self.stretches.stretches_of(rows))
    }
}

/// Some rows of a step, in as many layers as any one stretch has groups.
pub(super) struct Layers {
    step: usize,
    pub rows: Vec<u32>,
    /// The group and the stretch of each row.
    pub groups: Vec<u32>,
    numbers: Vec<u32>,
    stretches: RankedBits,
    /// For each layer, the positions of its rows.
    positions: Vec<Vec<u32>>,
}

impl Layers {
    pub fn new(
        search: &Search<'_, '_>,
        (step, rows): (usize, &Bits),
        groups: &mut Groups<'_>,
    ) -> Result<Layers> {
        let rows = rows.to_vec();
        let groups = groups.of_rows(search.links.batch, &rows)?;
        let stretches = RankedBits::new(search.links.joined.complement());
        let numbers = stretches.stretches_of(&rows);

        // Pairs are numbered as they are met, so those of one stretch have consecutive numbers.
        let (mut positions, mut base) = (Vec::<Vec<u32>>::new(), 0);
        for (position, pair) in Pairs::default().number(&numbers, &groups).into_iter().enumerate() {
            if position == 0 || numbers[position] != numbers[position - 1] {
                base = pair;
            }
            let layer = (pair - base) as usize;
            first(&mut positions, layer + 1)[layer].push(position as u32);
        }
        Ok(Layers { step, rows, groups, numbers, stretches, positions })
    }

    /// Each takes a search of the whole batch.
    pub fn len(&self) -> usize {
        self.positions.len()
    }

    pub fn each(
        &self,
        search: &Search<'_, '_>,
        mut visit: impl FnMut(&Layer<'_>) -> Result<()>,
    ) -> Result<()> {
        let (batch, mut by_stretch) = (search.links.batch, vec![0; self.stretches.len()]);
        for positions in &self.positions {
            batch.check()?;
            let mut own = batch.no_rows();
            own.insert_all(&pick(&self.rows, positions));
            for position in positions.iter().map(|&it| it as usize) {
                by_stretch[self.numbers[position] as usize] = self.groups[position];
            }
            let filled = search.limited(self.step, &own)?;
            visit(&Layer { filled, stretches: &self.stretches, groups: &by_stretch })?;
        }
        Ok(())
    }
}
