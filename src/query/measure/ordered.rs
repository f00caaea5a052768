//! The numbers of the cells that a window holds, in order.

use super::histogram::Histogram;
use super::ranks::{Multiset, Ranks};
use super::values::places;
use super::window::Spend;
use crate::expr::Statistic;
use crate::{Control, Result};

/// A pass over this many ranks takes about as long as one entry spends on the levels above its own.
const RANKS_PER_ENTRY: usize = 8;

/// So few entries are quicker to sort than to find among all the ranks.
const FEW_ENTRIES: usize = 64;

pub(super) struct Ordered<'s> {
    histogram: &'s Histogram,
    /// The rank of each code.
    ranks: Vec<u32>,
    /// A code with each rank that is a number's. All other values have the next rank.
    numbers: Vec<u32>,
    set: Multiset,
    /// In its place while they are few and all came at once: each rank and its count, in order.
    few: Vec<(u32, u32)>,
    /// How many cells it holds.
    held: usize,
}

impl<'s> Ordered<'s> {
    pub fn new(histogram: &'s Histogram, control: &Control) -> Result<Ordered<'s>> {
        let Ranks { of_codes: mut ranks, mut codes } = histogram.names.ranks(control)?;
        codes.truncate(codes.partition_point(|&code| histogram.names.is_number(code as usize)));
        ranks.iter_mut().for_each(|rank| *rank = (codes.len() as u32).min(*rank));
        let set = Multiset::new(codes.len() + 1);
        Ok(Ordered { histogram, ranks, numbers: codes, set, few: Vec::new(), held: 0 })
    }

    /// See [`Window::slide`](super::Window::slide).
    pub fn slide(&mut self, entering: &[u32], leaving: &[u32], spend: Spend<'_>) -> Result<()> {
        let Ordered { histogram: Histogram { entries, .. }, ranks, set, few, held, .. } = self;
        let len = |cells: &[u32]| cells.iter().map(|&cell| entries.get(cell).len()).sum::<usize>();
        let are_many = |cells: &[u32]| len(cells) * RANKS_PER_ENTRY > ranks.len();
        let mut ranked = |&cell: &u32| {
            let entries = entries.get(cell);
            spend(entries.len()).map(|()| entries.iter().map(|it| (ranks[it.0 as usize], it.1)))
        };
        let all_leave = leaving.len() == *held;
        *held = *held + entering.len() - leaving.len();
        let is_emptied = all_leave && (set.len == 0 || are_many(leaving));
        match is_emptied {
            true if set.len > 0 => set.clear(),
            true => few.clear(),
            false => set.change(few.drain(..), 1),
        }
        if is_emptied && len(entering) <= FEW_ENTRIES {
            entering.iter().try_for_each(|it| ranked(it).map(|it| few.extend(it)))?;
            few.sort_unstable();
            return Ok(());
        }
        match are_many(entering) {
            true => set.add_many(entering.iter().map(&mut ranked))?,
            false => entering.iter().try_for_each(|it| ranked(it).map(|it| set.change(it, 1)))?,
        }
        let mut leaving = leaving.iter().filter(|_| !is_emptied);
        leaving.try_for_each(|it| ranked(it).map(|it| set.change(it, -1)))
    }

    /// The codes at the [`places`] of a statistic, if it holds any number.
    pub fn find(&self, statistic: Statistic) -> Option<[u32; 2]> {
        let few = || self.few.iter().take_while(|it| (it.0 as usize) < self.numbers.len());
        let len = match self.set.len {
            0 => few().map(|it| u64::from(it.1)).sum(),
            len => len - self.set.count(self.numbers.len()),
        };
        let rank = |n: u64| {
            let mut total = 0;
            let found = few().find(|it| {
                total += u64::from(it.1);
                total > n
            });
            found.map_or_else(|| self.set.nth(n), |it| it.0 as usize)
        };
        Some(places(statistic, len)?.map(|n| self.numbers[rank(n)]))
    }

    /// How many values of the whole sheet are left out, because they are not numbers.
    pub fn not_numbers(&self) -> u64 {
        let last = self.numbers.len() as u32;
        if !self.ranks.contains(&last) {
            return 0;
        }
        let others =
            self.histogram.entries.items.iter().filter(|it| self.ranks[it.0 as usize] == last);
        others.map(|&(_, count)| u64::from(count)).sum()
    }
}
