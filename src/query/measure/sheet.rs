//! What a scan found: a column for each term, with an entry for each cell.

use serde::{Deserialize, Serialize};

use super::estimate::Estimate;
use super::histogram::{Histogram, Naming};
use super::lists::Lists;
use super::unordered::Unordered;
use super::variety::Variety;
use super::visits::{FRESH, VisitCounts};
use super::{MANY_VALUES, Program, Reading};
use crate::expr::{Numbers, Operator, Scalar, Statistic};
use crate::query::aggregate::first;
use crate::sum::{Sum, Total};
use crate::{Control, Result, Timestamp, parallel};

/// A thread checks the deadline after this many groups.
const GROUPS_AT_ONCE: usize = 1 << 10;

/// Several cells may stand for the same group and period, if they have different users.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Sheet {
    pub cells: usize,
    /// In a series, the start of the period of each cell that a group owns.
    pub periods: Vec<Timestamp>,
    pub(super) columns: Vec<Column>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Column {
    Counts(Vec<u64>),
    Visits(Vec<VisitCounts>),
    Sums(Vec<Total>),
    Values(Histogram),
}

impl Sheet {
    /// A column may stop short of the last cell.
    pub(super) fn new(cells: usize, mut columns: Vec<Column>) -> Sheet {
        for column in &mut columns {
            match column {
                Column::Counts(counts) => counts.resize(cells, 0),
                Column::Visits(visits) => visits.resize(cells, VisitCounts::default()),
                Column::Sums(totals) => _ = first(totals, cells),
                Column::Values(_) => {}
            }
        }
        Sheet { cells, periods: Vec::new(), columns }
    }

    /// Puts the cells of `other` after its own.
    pub(super) fn append(&mut self, other: Sheet) {
        if self.cells == 0 {
            return *self = other;
        }
        for pair in self.columns.iter_mut().zip(other.columns) {
            match pair {
                (Column::Counts(own), Column::Counts(more)) => own.extend(more),
                (Column::Visits(own), Column::Visits(more)) => own.extend(more),
                (Column::Sums(own), Column::Sums(more)) => own.extend(more),
                (Column::Values(own), Column::Values(more)) => own.append(more),
                _ => unreachable!("sheets of one program have the same columns"),
            }
        }
        self.cells += other.cells;
        self.periods.extend(other.periods);
    }

    /// Frees its values from the scan that numbered them.
    pub(super) fn name_values(&mut self, program: &Program, naming: Naming<'_>) -> Result<()> {
        for (column, &(_, term)) in self.columns.iter_mut().zip(&program.terms) {
            if let Column::Values(histogram) = column {
                histogram.name(term, naming)?;
            }
        }
        Ok(())
    }

    /// A cell's share of a reading that adds up over a group's cells, in [units](Sum::units) if it
    /// fits.
    #[inline]
    fn units(&self, reading: Reading, cell: usize) -> Option<i128> {
        let count = match (&self.columns[reading.term], reading.statistic) {
            (Column::Sums(totals), Statistic::Sum) => return totals[cell].sum.units(),
            (Column::Sums(totals), Statistic::Count) => totals[cell].numbers,
            (Column::Counts(counts), Statistic::Count) => counts[cell],
            (Column::Counts(nanos), Statistic::SessionSeconds) => {
                return Some(i128::from(nanos[cell]) * Sum::UNITS_OF_NANO);
            }
            (Column::Visits(visits), Statistic::Users | Statistic::ActiveDays) => {
                visits[cell][FRESH]
            }
            _ => return None,
        };
        Some(i128::from(count) * Sum::UNITS_OF_ONE)
    }

    /// Estimates of a reading for some `groups`, given each group's `cells`, if they are quick to get.
    pub(super) fn estimates(
        &self,
        reading: Reading,
        (groups, cells): (&[u32], &Lists<u32>),
        control: &Control,
    ) -> Result<Option<Vec<Estimate>>> {
        let each = |of_cells: &mut dyn FnMut(&[u32]) -> Option<Estimate>, groups: &[u32]| {
            let mut all = Vec::with_capacity(groups.len());
            for groups in groups.chunks(GROUPS_AT_ONCE) {
                control.check()?;
                all.extend(groups.iter().map_while(|&group| of_cells(cells.get(group))));
            }
            Ok(all)
        };
        let shares = groups.chunks(groups.len().div_ceil(rayon::current_num_threads()));
        let parts = parallel::try_map(shares, |groups| match &self.columns[reading.term] {
            Column::Values(histogram) if reading.statistic == Statistic::Distinct => {
                let memory = control.reservation();
                memory.grow(u64::from(histogram.codes) * size_of::<u32>() as u64, MANY_VALUES)?;
                let (mut variety, mut held) = (Variety::new(histogram, control)?, Vec::new());
                let of_cells = &mut |cells: &[u32]| {
                    variety.slide(cells, &held, &mut |_| Ok(())).ok()?;
                    cells.clone_into(&mut held);
                    Some(Estimate::near(variety.len as f64))
                };
                each(of_cells, groups)
            }
            Column::Values(histogram) => {
                let all = Unordered::new(histogram);
                let units = |code: u32| histogram.names.units(code as usize);
                let of_cells = &mut |cells: &[u32]| match all?.find(cells, reading.statistic) {
                    Some([a, b]) => {
                        let both = Estimate::of_units(units(a)? + units(b)?);
                        Some(both.apply(Operator::Divide, Estimate::near(2.0)))
                    }
                    None => Some(Estimate::NULL),
                };
                each(of_cells, groups)
            }
            _ => {
                let add =
                    |sum: i128, &cell: &u32| sum.checked_add(self.units(reading, cell as usize)?);
                each(&mut |cells| cells.iter().try_fold(0, add).map(Estimate::of_units), groups)
            }
        });
        Ok(Some(parts?.concat()).filter(|all| all.len() == groups.len()))
    }

    /// A reading of one cell, before its values are named. It is unfit if it takes a window.
    #[inline]
    pub(super) fn scalar<T>(&self, reading: Reading, cell: usize) -> Scalar<T> {
        let Column::Values(histogram) = &self.columns[reading.term] else {
            return self.units(reading, cell).map_or(Scalar::Unfit, Scalar::Number);
        };
        let record = match (histogram.records(cell), reading.statistic) {
            (Some(records), Statistic::Min) => records.iter().next(),
            (Some(records), Statistic::Max) => records.iter().last(),
            _ => return Scalar::Unfit,
        };
        record.map_or(Scalar::Missing, Scalar::Number)
    }

    /// A reading of each cell alone, as an input of a calculation. It must not be a distinct count,
    /// and its values must have been named.
    pub(super) fn numbers(&self, reading: Reading) -> Numbers {
        let column = &self.columns[reading.term];
        let values = if let Column::Values(it) = column { Unordered::new(it) } else { None };
        // Twice the units, since a median may lie between two values.
        let doubled = |cell: usize| match column {
            Column::Values(all) => match values?.find(&[cell as u32], reading.statistic) {
                Some(codes) => {
                    let [a, b] = codes.map(|code| all.names.units(code as usize));
                    a?.checked_add(b?).map(Some)
                }
                None => Some(None),
            },
            _ => self.units(reading, cell)?.checked_mul(2).map(Some),
        };
        const UNIT: i128 = 2 * Sum::UNITS_OF_NANO;
        let mut numbers = Numbers::sure(vec![0; self.cells]);
        for cell in 0..self.cells {
            match doubled(cell) {
                Some(Some(units)) if units % UNIT == 0 => numbers.units[cell] = units / UNIT,
                Some(None) => numbers.missing.insert(cell),
                _ => numbers.doubtful.insert(cell),
            }
        }
        numbers
    }

    /// A cell's events, for the reading of a `count`.
    pub fn events(&self, count: Reading, cell: u32) -> u64 {
        if let Column::Counts(counts) = &self.columns[count.term] {
            counts[cell as usize]
        } else {
            0
        }
    }
}
