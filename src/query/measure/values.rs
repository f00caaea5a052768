//! The numbers of the cells that a window holds, in order.

use super::histogram::Histogram;
use super::names::Names;
use super::ranks::{Multiset, Ranks};
use super::window::Spend;
use crate::expr::{Operator, Statistic};
use crate::sum::Sum;
use crate::{Control, Result};

/// A pass over this many ranks takes about as long as one entry spends on the levels above its own.
const RANKS_PER_ENTRY: usize = 8;

/// So few entries are quicker to sort than to find among all the ranks.
const FEW_ENTRIES: usize = 64;

pub(super) struct Values<'s> {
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

impl<'s> Values<'s> {
    pub fn new(histogram: &'s Histogram, control: &Control) -> Result<Values<'s>> {
        let Ranks { of_codes: mut ranks, mut codes } = histogram.names.ranks(control)?;
        codes.truncate(codes.partition_point(|&code| histogram.names.is_number(code as usize)));
        ranks.iter_mut().for_each(|rank| *rank = (codes.len() as u32).min(*rank));
        let set = Multiset::new(codes.len() + 1);
        Ok(Values { histogram, ranks, numbers: codes, set, few: Vec::new(), held: 0 })
    }

    /// See [`Window::slide`](super::Window::slide).
    pub fn slide(&mut self, entering: &[u32], leaving: &[u32], spend: Spend<'_>) -> Result<()> {
        let Values { histogram: Histogram { entries, .. }, ranks, set, few, held, .. } = self;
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

    /// The least, the greatest, the median or a percentile of the numbers, if there are any.
    pub fn read(&self, statistic: Statistic) -> Result<Option<Sum>> {
        let few = || self.few.iter().take_while(|it| (it.0 as usize) < self.numbers.len());
        let len = match self.set.len {
            0 => few().map(|it| u64::from(it.1)).sum(),
            len => len - self.set.count(self.numbers.len()),
        };
        let Some(last) = len.checked_sub(1) else { return Ok(None) };
        let (below, above) = match statistic {
            Statistic::Median => (last / 2, len / 2),
            Statistic::Percentile(share) => (share.nearest_rank(len) - 1, 0),
            Statistic::Min => (0, 0),
            _ => (last, 0),
        };
        let rank = |n: u64| {
            let mut total = 0;
            let found = few().find(|it| {
                total += u64::from(it.1);
                total > n
            });
            found.map_or_else(|| self.set.nth(n), |it| it.0 as usize)
        };
        let code = |n: u64| self.numbers[rank(n)] as usize;
        let (below, above) = (code(below), (above > below).then(|| code(above)));
        match (&self.histogram.names, above.filter(|&above| above != below)) {
            (Names::Units(units), None) => Ok(Some(Sum::of_units(units[below]))),
            (Names::Units(units), Some(above)) => match units[below] + units[above] {
                both if both % 2 == 0 => Ok(Some(Sum::of_units(both / 2))),
                both => midpoint(Sum::of_units(both).to_decimal().as_str(), "0"),
            },
            (names, None) => Ok(Sum::parse(&names.text(below))),
            (names, Some(above)) => midpoint(&names.text(below), &names.text(above)),
        }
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

fn midpoint(below: &str, above: &str) -> Result<Option<Sum>> {
    let Some(sum) = Operator::Add.apply(below, above)? else { return Ok(None) };
    Ok(Operator::Multiply.apply(&sum, "0.5")?.as_deref().and_then(Sum::parse))
}
