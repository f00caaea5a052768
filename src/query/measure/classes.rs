//! Sorts the cells of a sheet by a formula's value, without writing any value out.
//!
//! Users are many and their counts, buckets or days few, so only one user of each class needs the
//! general evaluator.

use foldhash::HashMap;

use super::{Reading, Sheet};
use crate::expr::{Calculation, Operand};
use crate::kernels::map;

pub(crate) struct Classes {
    /// With one, a class has one result. Otherwise it has one value of each reading.
    calculation: Option<Calculation>,
    readings: Vec<Reading>,
}

impl Classes {
    /// For a `tree` that has no mean.
    pub(super) fn of(tree: &Operand, readings: Vec<Reading>) -> Classes {
        let reading = |input: &Operand| match *input {
            Operand::Input(position) => Some(readings[position]),
            _ => None,
        };
        let calculated = Calculation::of(tree).and_then(|calculation| {
            let readings = calculation.inputs.iter().map(reading).collect::<Option<_>>()?;
            Some(Classes { calculation: Some(calculation), readings })
        });
        calculated.unwrap_or(Classes { calculation: None, readings })
    }

    /// For each cell, the first that is known to have the same value, which may be itself.
    pub fn firsts(&self, sheet: &Sheet) -> Vec<u32> {
        let mut lists = map(&self.readings, |&reading| sheet.numbers(reading));
        if let Some(calculation) = &self.calculation {
            lists = vec![calculation.apply(sheet.cells, &lists)];
        }
        let mut firsts = vec![0; sheet.cells];
        for list in lists {
            let mut classes = HashMap::default();
            for (cell, first) in firsts.iter_mut().enumerate() {
                let units = (!list.missing.contains(cell)).then(|| list.units[cell]);
                *first = match list.doubtful.contains(cell) {
                    true => cell as u32,
                    false => *classes.entry((*first, units)).or_insert(cell as u32),
                };
            }
        }
        firsts
    }
}
