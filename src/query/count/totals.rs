//! Running totals over events.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::amounts::Amounts;
use super::sum::Sum;
use crate::query::Merge;
use crate::query::scan::{Row, Scan};
use crate::{CountFigures, Figures, Result};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Totals {
    pub events: u64,
    pub users: u64,
    /// For each summed column, or empty if nothing has been added.
    columns: Vec<ColumnTotal>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct ColumnTotal {
    sum: Sum,
    not_numbers: u64,
}

impl Totals {
    #[inline(always)]
    pub fn add_amounts(
        &mut self,
        amounts: &mut [Amounts],
        scan: &Scan<'_>,
        row: Row<'_>,
    ) -> Result<()> {
        if self.columns.len() < amounts.len() {
            self.columns = vec![ColumnTotal::default(); amounts.len()];
        }
        for (column, amounts) in self.columns.iter_mut().zip(amounts) {
            let Some(value) = row.value(amounts.key) else { continue };
            match amounts.get(scan, value)? {
                Some(amount) => column.sum.add(amount),
                None => column.not_numbers += 1,
            }
        }
        Ok(())
    }

    pub fn merge_columns(&mut self, other: &Totals) {
        self.columns.resize(self.columns.len().max(other.columns.len()), ColumnTotal::default());
        for (column, other) in self.columns.iter_mut().zip(&other.columns) {
            column.sum.merge(&other.sum);
            column.not_numbers += other.not_numbers;
        }
    }

    /// Names the columns whose sums passed over some values.
    pub fn warnings(&self, names: &[Arc<str>]) -> Vec<String> {
        let warning = |(name, column): (&Arc<str>, &ColumnTotal)| {
            let values = match column.not_numbers {
                0 => return None,
                1 => "1 value that is not a number".to_owned(),
                many => format!("{many} values that are not numbers"),
            };
            Some(format!("the sum of {name:?} leaves out {values}"))
        };
        names.iter().zip(&self.columns).filter_map(warning).collect()
    }

    pub fn figures(mut self, names: &[Arc<str>]) -> Figures {
        self.columns.resize(names.len(), ColumnTotal::default());
        let sums = names.iter().cloned().zip(self.columns.iter().map(|it| it.sum.to_decimal()));
        Figures::Count(CountFigures {
            events: self.events,
            users: self.users,
            sums: sums.collect(),
        })
    }
}

impl Merge for Totals {
    fn merge(&mut self, other: Totals) {
        self.events += other.events;
        self.users += other.users;
        self.merge_columns(&other);
    }
}
