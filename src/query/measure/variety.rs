//! How many distinct values the cells that a window holds have.
//!
//! Cells leave in the order that they entered, so a value is held for as long as the latest cell
//! that brought it. When all leave at once, no value need be looked at.

use super::histogram::Histogram;
use super::window::Spend;
use crate::{Control, Result};

pub(super) struct Variety<'s> {
    histogram: &'s Histogram,
    /// The rank of each code, unless codes will do for ranks.
    ranks: Vec<u32>,
    /// For each rank, the turn of the latest cell that brought it. Turns count from 1.
    latest: Vec<u32>,
    /// How many cells have entered, and how many have left.
    entered: u32,
    left: u32,
    pub len: u64,
}

impl<'s> Variety<'s> {
    pub fn new(histogram: &'s Histogram, control: &Control) -> Result<Variety<'s>> {
        let ranks = histogram.names.ranks(control)?.of_codes;
        let latest = vec![0; histogram.codes as usize];
        Ok(Variety { histogram, ranks, latest, entered: 0, left: 0, len: 0 })
    }

    /// See [`Window::slide`](super::Window::slide).
    pub fn slide(&mut self, entering: &[u32], mut leaving: &[u32], spend: Spend<'_>) -> Result<()> {
        if leaving.len() == (self.entered - self.left) as usize {
            // The turns must last for every cell of the sheet.
            if self.entered.checked_add(self.histogram.entries.bounds.len() as u32).is_none() {
                self.latest.fill(0);
                self.entered = 0;
            }
            (self.left, self.len, leaving) = (self.entered, 0, &[]);
        }
        for &cell in entering {
            self.entered += 1;
            let (turn, left) = (self.entered, self.left);
            self.len +=
                self.count(cell, spend, |latest| std::mem::replace(latest, turn) <= left)?;
        }
        for &cell in leaving {
            self.left += 1;
            let turn = self.left;
            // A cell may have several entries for one value.
            self.len -= self.count(cell, spend, |latest| {
                let is_last = *latest == turn;
                *latest -= u32::from(is_last);
                is_last
            })?;
        }
        Ok(())
    }

    /// How many of a cell's entries pass a `test` of their latest turn.
    #[inline(always)]
    fn count(
        &mut self,
        cell: u32,
        spend: Spend<'_>,
        test: impl Fn(&mut u32) -> bool,
    ) -> Result<u64> {
        let (entries, ranks, latest) =
            (self.histogram.entries.get(cell), &self.ranks[..], &mut self.latest[..]);
        spend(entries.len())?;
        let rank = |code: u32| ranks.get(code as usize).copied().unwrap_or(code) as usize;
        Ok(entries.iter().map(|entry| u64::from(test(&mut latest[rank(entry.0)]))).sum())
    }
}

#[test]
fn values_are_counted_while_the_turns_run_out() {
    let entries = [(0, 1), (1, 1), (1, 2), (1, 1), (2, 1), (0, 1)].into_iter();
    let mut histogram = Histogram::new(super::lists::Lists::new(&[0, 0, 0, 1, 1, 2], entries, 3));
    histogram.codes = 3;
    let mut variety = Variety::new(&histogram, &Control::new()).unwrap();
    (variety.entered, variety.left) = (u32::MAX - 7, u32::MAX - 7);
    let slides: [(&[u32], &[u32], u64); 4] =
        [(&[0, 1], &[], 3), (&[], &[0], 2), (&[2], &[1], 1), (&[], &[2], 0)];
    for (entering, leaving, len) in slides.repeat(4) {
        variety.slide(entering, leaving, &mut |_| Ok(())).unwrap();
        assert_eq!(variety.len, len);
    }
}
