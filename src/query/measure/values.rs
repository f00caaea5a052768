//! The order statistics of the cells that a window holds.
//!
//! Ranking all the values once makes each statistic cheap, but where most values differ it costs more
//! than a few passes over them. So a window selects, until it has spent what ranking would cost.

use std::cell::Cell;
use std::collections::VecDeque;

use super::MANY_VALUES;
use super::histogram::Histogram;
use super::ordered::Ordered;
use super::unordered::Unordered;
use super::window::{BYTES_PER_CODE, Spend, WORK_PER_CHECK};
use crate::expr::{Operator, Statistic};
use crate::sum::Sum;
use crate::{Control, Reservation, Result};

/// Ranking a code takes about as long as selecting among this many entries.
const ENTRIES_PER_RANK: usize = 16;

pub(super) struct Values<'s> {
    histogram: &'s Histogram,
    control: &'s Control,
    method: Method<'s>,
}

enum Method<'s> {
    /// With the cells that it holds, and how many more cells and entries it may pass over.
    Selecting {
        all: Unordered<'s>,
        cells: VecDeque<u32>,
        credit: Cell<usize>,
    },
    Ranking {
        ordered: Ordered<'s>,
        _memory: Reservation,
    },
}

impl<'s> Method<'s> {
    fn ranking(histogram: &'s Histogram, control: &Control) -> Result<Method<'s>> {
        let memory = control.reservation();
        memory.grow(u64::from(histogram.codes) * BYTES_PER_CODE, MANY_VALUES)?;
        Ok(Method::Ranking { ordered: Ordered::new(histogram, control)?, _memory: memory })
    }
}

impl<'s> Values<'s> {
    pub fn new(histogram: &'s Histogram, control: &'s Control) -> Result<Values<'s>> {
        let credit = histogram.codes as usize * ENTRIES_PER_RANK;
        // Each entry is read at least for its group and for the total.
        let all = (2 * histogram.entries.items.len() < credit).then(|| Unordered::new(histogram));
        let method = match all.flatten().filter(|all| !all.is_sorted()) {
            Some(all) => Method::Selecting { all, cells: VecDeque::new(), credit: credit.into() },
            None => Method::ranking(histogram, control)?,
        };
        Ok(Values { histogram, control, method })
    }

    /// See [`Window::slide`](super::Window::slide).
    pub fn slide(&mut self, entering: &[u32], leaving: &[u32], spend: Spend<'_>) -> Result<()> {
        let (cells, credit) = match &mut self.method {
            Method::Selecting { cells, credit, .. } => (cells, credit),
            Method::Ranking { ordered, .. } => return ordered.slide(entering, leaving, spend),
        };
        cells.extend(entering);
        cells.drain(..leaving.len());
        if credit.get() > 0 || cells.is_empty() {
            return Ok(());
        }
        let held = Vec::from(std::mem::take(cells));
        self.method = Method::ranking(self.histogram, self.control)?;
        self.slide(&held, &[], spend)
    }

    /// The least, the greatest, the median or a percentile of the numbers, if there are any.
    pub fn read(&self, statistic: Statistic) -> Result<Option<Sum>> {
        let Histogram { entries, names, .. } = self.histogram;
        let codes = match &self.method {
            Method::Ranking { ordered, .. } => ordered.find(statistic),
            Method::Selecting { all, cells, credit } => {
                let cells = Vec::from_iter(cells.iter().copied());
                let work: usize = cells.iter().map(|&cell| 1 + entries.get(cell).len()).sum();
                credit.set(credit.get().saturating_sub(work));
                if work >= WORK_PER_CHECK {
                    self.control.check()?;
                }
                all.find(&cells, statistic)
            }
        };
        let Some([below, above]) = codes.map(|it| it.map(|code| code as usize)) else {
            return Ok(None);
        };
        match names.units(below).zip(names.units(above)).map(|(below, above)| below + above) {
            Some(both) if both % 2 == 0 => Ok(Some(Sum::of_units(both / 2))),
            _ if below == above => Ok(Sum::parse(&names.text(below))),
            _ => midpoint(&names.text(below), &names.text(above)),
        }
    }

    /// How many values of the whole sheet are left out, because they are not numbers.
    pub fn not_numbers(&self) -> u64 {
        match &self.method {
            Method::Selecting { .. } => 0,
            Method::Ranking { ordered, .. } => ordered.not_numbers(),
        }
    }
}

/// The two places among `len` sorted numbers whose mean is a statistic. They differ only for a median.
pub(super) fn places(statistic: Statistic, len: u64) -> Option<[u64; 2]> {
    let last = len.checked_sub(1)?;
    Some(match statistic {
        Statistic::Median => [last / 2, len / 2],
        Statistic::Percentile(share) => [share.nearest_rank(len) - 1; 2],
        Statistic::Min => [0; 2],
        _ => [last; 2],
    })
}

fn midpoint(below: &str, above: &str) -> Result<Option<Sum>> {
    let Some(sum) = Operator::Add.apply(below, above)? else { return Ok(None) };
    Ok(Operator::Multiply.apply(&sum, "0.5")?.as_deref().and_then(Sum::parse))
}
