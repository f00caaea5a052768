//! What a scan found: a column for each term, with an entry for each cell.

use serde::{Deserialize, Serialize};

use super::histogram::{Histogram, Naming};
use super::visits::{Classes, FRESH};
use super::{Program, Reading};
use crate::expr::{Scalar, Statistic};
use crate::query::aggregate::first;
use crate::sum::{Sum, Total};
use crate::{Result, Timestamp};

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
    Visits(Vec<Classes>),
    Sums(Vec<Total>),
    Values(Histogram),
}

impl Sheet {
    /// A column may stop short of the last cell.
    pub(super) fn new(cells: usize, mut columns: Vec<Column>) -> Sheet {
        for column in &mut columns {
            match column {
                Column::Counts(counts) => counts.resize(cells, 0),
                Column::Visits(visits) => visits.resize(cells, Classes::default()),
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

    /// The same for each of `len` groups, given the group that owns each cell.
    pub(super) fn totals(&self, reading: Reading, owners: &[u32], len: usize) -> Option<Vec<i128>> {
        let mut totals = vec![0i128; len];
        for (cell, &owner) in owners.iter().enumerate() {
            let total = &mut totals[owner as usize];
            *total = total.checked_add(self.units(reading, cell)?)?;
        }
        Some(totals)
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

    /// A cell's events, for the reading of a `count`.
    pub fn events(&self, count: Reading, cell: u32) -> u64 {
        if let Column::Counts(counts) = &self.columns[count.term] {
            counts[cell as usize]
        } else {
            0
        }
    }
}
