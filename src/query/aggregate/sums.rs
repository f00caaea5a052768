//! The totals that a query's `sum` asks for.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Merge, first, merge_at, update_at};
use crate::expr::Operand;
use crate::kernels::Bits;
use crate::query::executor::HeapSize;
use crate::query::scan::{Batch, KeyId, Plan};
use crate::sum::Total;
use crate::{Decimal, Result};

/// What a query adds up.
pub(crate) struct Summed {
    keys: Vec<KeyId>,
    pub names: Vec<Arc<str>>,
}

impl Summed {
    pub fn new(plan: &mut Plan, sum: &[String]) -> Result<Summed> {
        let keys = sum.iter().map(|name| plan.summand(&Operand::Column(name.clone())));
        let keys = keys.collect::<Result<_>>()?;
        Ok(Summed { keys, names: sum.iter().map(|name| name.as_str().into()).collect() })
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Those of `rows` that have any of the values.
    pub fn present(&self, batch: &Batch<'_>, rows: &Bits) -> Result<Bits> {
        self.keys
            .iter()
            .try_fold(batch.no_rows(), |any, &key| Ok(any.union(&batch.present(key, rows)?)))
    }

    /// About what one set of totals takes.
    pub fn bytes(&self) -> usize {
        self.keys.len() * size_of::<Total>()
    }

    /// Each name with its total.
    pub fn figures(&self, sums: &Sums) -> Vec<(Arc<str>, Decimal)> {
        self.names.iter().enumerate().map(|(at, name)| (name.clone(), sums.total(at))).collect()
    }

    /// Names the totals that passed over some values.
    pub fn warnings(&self, sums: &Sums) -> Vec<String> {
        let warning = |(name, column): (&Arc<str>, &Total)| {
            left_out(&format!("the sum of {name:?}"), column.others)
        };
        self.names.iter().zip(&sums.0).filter_map(warning).collect()
    }
}

/// The warning for a `figure` that passed over so many values, if it passed over any.
pub(crate) fn left_out(figure: &str, not_numbers: u64) -> Option<String> {
    let values = match not_numbers {
        0 => return None,
        1 => "1 value that is not a number".to_owned(),
        many => format!("{many} values that are not numbers"),
    };
    Some(format!("{figure} leaves out {values}"))
}

impl Merge for Total {
    fn merge(&mut self, other: Total) {
        self.include(&other);
    }
}

/// A total for each summed value. It is empty if nothing has been added.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Sums(Vec<Total>);

impl Sums {
    pub fn total(&self, position: usize) -> Decimal {
        self.0.get(position).cloned().unwrap_or_default().sum.to_decimal()
    }
}

impl Merge for Sums {
    fn merge(&mut self, other: Sums) {
        let own = first(&mut self.0, other.0.len()).iter_mut();
        own.zip(other.0).for_each(|(own, other)| own.merge(other));
    }
}

/// One thread's totals: for each summed value, one in each numbered *cell*, such as a group.
#[derive(Default)]
pub(crate) struct SumCells(Vec<Vec<Total>>);

impl SumCells {
    /// Adds the values of `rows`. `cells_of` gives the cell of each of those that have one.
    pub fn add(
        &mut self,
        summed: &Summed,
        (batch, rows): (&Batch<'_>, &Bits),
        mut cells_of: impl FnMut(&[u32]) -> Result<Vec<u32>>,
    ) -> Result<()> {
        for (&key, totals) in summed.keys.iter().zip(first(&mut self.0, summed.keys.len())) {
            let rows = batch.present(key, rows)?.to_vec();
            if rows.is_empty() {
                continue;
            }
            update_at(totals, &cells_of(&rows)?, batch.amounts(key, &rows)?.iter(), Total::add);
        }
        Ok(())
    }

    /// Adds another thread's totals, given the number that each of its cells has here.
    pub fn absorb(&mut self, numbers: &[u32], other: SumCells) {
        let own = first(&mut self.0, other.0.len()).iter_mut();
        own.zip(other.0).for_each(|(own, other)| merge_at(own, numbers, other));
    }

    pub fn of(&self, cell: u32) -> Sums {
        Sums(self.0.iter().map(|it| it.get(cell as usize).cloned().unwrap_or_default()).collect())
    }

    pub fn of_all(&self) -> Sums {
        let of_all = |cells: &Vec<Total>| {
            let mut total = Total::default();
            cells.iter().for_each(|cell| total.include(cell));
            total
        };
        Sums(self.0.iter().map(of_all).collect())
    }
}

impl HeapSize for SumCells {
    fn heap_bytes(&self) -> usize {
        self.0.iter().map(Vec::capacity).sum::<usize>() * size_of::<Total>()
    }
}
