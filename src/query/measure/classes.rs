//! Sorts the cells of a sheet by a formula's value, without writing any value out.
//!
//! Users are many and their counts, buckets or days few, so only one user of each class needs the
//! general evaluator.

use foldhash::HashMap;

use super::{Reading, Window};
use crate::expr::{Calculation, Numbers, Operand, Statistic};
use crate::{Cell, Result};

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
    pub fn firsts(&self, window: &mut Window<'_>) -> Result<Vec<u32>> {
        let (sheet, mut lists) = (window.sheet, Vec::new());
        for &reading in &self.readings {
            lists.push(match reading.statistic {
                Statistic::Distinct => counts(window, reading)?,
                _ => sheet.numbers(reading),
            });
        }
        if let Some(calculation) = &self.calculation {
            lists = vec![calculation.apply(sheet.cells, &lists)];
        }
        let mut firsts = vec![0; sheet.cells];
        for list in lists {
            let mut classes = HashMap::with_capacity_and_hasher(sheet.cells, Default::default());
            for (cell, first) in firsts.iter_mut().enumerate() {
                let units = (!list.missing.contains(cell)).then(|| list.units[cell]);
                *first = match list.doubtful.contains(cell) {
                    true => cell as u32,
                    false => *classes.entry((*first, units)).or_insert(cell as u32),
                };
            }
        }
        Ok(firsts)
    }
}

/// The same as [`Sheet::numbers`](super::Sheet::numbers), for a count that takes a window.
fn counts(window: &mut Window<'_>, reading: Reading) -> Result<Numbers> {
    let units = (0..window.sheet.cells as u32).map(|cell| {
        let Cell::Count(count) = window.over(&[cell], |window| window.read(reading))? else {
            unreachable!("the reading is a count")
        };
        Ok(i128::from(count) * 10i128.pow(Calculation::INPUT_SCALE))
    });
    units.collect::<Result<_>>().map(Numbers::sure)
}
