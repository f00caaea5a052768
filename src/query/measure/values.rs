//! The values of the cells that a window holds, in order.

use super::Term;
use super::histogram::{Histogram, NOT_NUMBER, Names};
use super::ranks::{Multiset, Ranks};
use crate::expr::{Operator, Statistic};
use crate::sum::Sum;
use crate::value::Number;
use crate::{Control, Result};

pub(super) struct Values<'s> {
    histogram: &'s Histogram,
    /// The rank of each code, unless codes will do for ranks.
    ranks: Vec<u32>,
    /// A code with each rank that is a number's. All other values have the next rank.
    numbers: Vec<u32>,
    set: Multiset,
}

impl<'s> Values<'s> {
    pub fn new(histogram: &'s Histogram, term: Term, control: &Control) -> Result<Values<'s>> {
        let Ranks { of_codes: mut ranks, mut codes } = match &histogram.names {
            Names::Texts(texts) => Ranks::of_texts(texts, control)?,
            Names::Units(units) => Ranks::of_units(units, control)?,
        };
        if matches!(term, Term::Values(_)) {
            let set = Multiset::new(histogram.codes as usize, false);
            return Ok(Values { histogram, ranks, numbers: Vec::new(), set });
        }
        codes.truncate(codes.partition_point(|&code| match &histogram.names {
            Names::Texts(texts) => Number::parse(texts[code as usize].as_bytes()).is_some(),
            Names::Units(units) => units[code as usize] != NOT_NUMBER,
        }));
        ranks.iter_mut().for_each(|rank| *rank = (codes.len() as u32).min(*rank));
        Ok(Values { histogram, ranks, set: Multiset::new(codes.len() + 1, true), numbers: codes })
    }

    /// Adds a cell or, with a `sign` of -1, takes it away. Returns how many entries it has.
    pub fn change(&mut self, cell: u32, sign: i64) -> usize {
        let entries = self.histogram.entries.get(cell);
        let rank = |code: u32| self.ranks.get(code as usize).copied().unwrap_or(code);
        self.set.change(entries.iter().map(|&(code, count)| (rank(code), count)), sign);
        entries.len()
    }

    pub fn distinct(&self) -> u64 {
        self.set.distinct
    }

    /// The least, the greatest, the median or a percentile of the numbers, if there are any.
    pub fn read(&self, statistic: Statistic) -> Result<Option<Sum>> {
        let len = self.set.len - self.set.count(self.numbers.len());
        let Some(last) = len.checked_sub(1) else { return Ok(None) };
        let (below, above) = match statistic {
            Statistic::Median => (last / 2, len / 2),
            Statistic::Percentile(share) => (share.nearest_rank(len) - 1, 0),
            Statistic::Min => (0, 0),
            _ => (last, 0),
        };
        let code = |n: u64| self.numbers[self.set.nth(n)] as usize;
        let (below, above) = (code(below), (above > below).then(|| code(above)));
        match (&self.histogram.names, above.filter(|&above| above != below)) {
            (Names::Units(units), None) => Ok(Some(Sum::of_units(units[below]))),
            (Names::Texts(texts), None) => Ok(Sum::parse(&texts[below])),
            (Names::Texts(texts), Some(above)) => midpoint(&texts[below], &texts[above]),
            (Names::Units(units), Some(above)) => match units[below] + units[above] {
                both if both % 2 == 0 => Ok(Some(Sum::of_units(both / 2))),
                both => midpoint(Sum::of_units(both).to_decimal().as_str(), "0"),
            },
        }
    }

    /// How many values of the whole sheet are left out, because they are not numbers.
    pub fn not_numbers(&self) -> u64 {
        let last = self.numbers.len() as u32;
        if !self.set.is_searched || !self.ranks.contains(&last) {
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
