//! What a scan found: a column for each term, with an entry for each cell.

use serde::{Deserialize, Serialize};

use super::histogram::{Histogram, Naming};
use super::visits::Classes;
use super::{Program, Reading};
use crate::expr::{Scalar, Statistic};
use crate::query::aggregate::first;
use crate::sum::Total;
use crate::{Result, Timestamp};

/// Several cells may stand for the same group and period, if they have different users.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Sheet {
    pub cells: usize,
    /// In a series, the start of each cell's period.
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

    /// A reading of one cell, before its values are named. It is unfit unless the cell holds it as it is.
    #[inline]
    pub(super) fn scalar<T>(&self, reading: Reading, cell: usize) -> Scalar<T> {
        use Statistic::*;
        let number = |units: Option<i128>| units.map_or(Scalar::Missing, Scalar::Number);
        match (&self.columns[reading.term], reading.statistic) {
            (Column::Counts(counts), Count) => Scalar::decimal(counts[cell] as i64, 0),
            (Column::Sums(totals), Count) => Scalar::decimal(totals[cell].numbers as i64, 0),
            (Column::Sums(totals), Sum) => {
                totals[cell].sum.units().map_or(Scalar::Unfit, Scalar::Number)
            }
            (Column::Values(it), Min) if let Some(all) = it.records(cell) => {
                number(all.iter().next())
            }
            (Column::Values(it), Max) if let Some(all) = it.records(cell) => {
                number(all.iter().last())
            }
            _ => Scalar::Unfit,
        }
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
