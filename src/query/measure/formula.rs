//! A measure as a program works it out: some aggregates, and the arithmetic on them.

use std::borrow::Cow;

use super::window::{exact, float};
use super::{Over, Program, Reading, Sheet, Window};
use crate::expr::{Aggregate, Operand};
use crate::query::scan::{Plan, Selection};
use crate::sum::Total;
use crate::{Cell, CellKind, Result, sort};

pub(crate) struct Formula {
    /// Each of its leaves is an [`Operand::Input`], which is the position of a reading.
    tree: Operand,
    readings: Vec<Reading>,
}

impl Program {
    /// Adds every aggregate of a measure's `tree`, each with the rows and cells that `place` gives it.
    pub fn formula(
        &mut self,
        plan: &mut Plan,
        tree: &Operand,
        place: impl Fn(&Aggregate) -> (Selection, Over),
    ) -> Result<Formula> {
        let mut readings = Vec::new();
        let tree = tree.rewrite(&mut |part| {
            let Operand::Measure(aggregate) = part else { return Ok(None) };
            readings.push(self.add(plan, aggregate, place(aggregate))?);
            Ok(Some(Operand::Input(readings.len() - 1)))
        })?;
        Ok(Formula { tree, readings })
    }
}

impl From<Reading> for Formula {
    fn from(reading: Reading) -> Formula {
        Formula { tree: Operand::Input(0), readings: vec![reading] }
    }
}

impl Formula {
    /// Its value for the cells that the window holds. What it computes is left as text.
    pub fn value(&self, window: &Window<'_>) -> Result<Cell> {
        if let Operand::Input(position) = self.tree {
            return window.read(self.readings[position]);
        }
        let cells = self.readings.iter().map(|&reading| window.read(reading));
        let cells = cells.collect::<Result<Vec<_>>>()?;
        let texts = Vec::from_iter(cells.iter().map(Formula::text));
        let input = |leaf: &Operand| match leaf {
            Operand::Input(position) => texts[*position].as_deref(),
            _ => None,
        };
        Ok(self.tree.evaluate(&input)?.map(Cow::into_owned).into())
    }

    /// Its value for each cell alone, if it is a plain sum.
    pub fn sums<'s>(&self, sheet: &'s Sheet) -> Option<&'s [Total]> {
        let Operand::Input(position) = self.tree else { return None };
        sheet.totals(self.readings[position])
    }

    /// Its value as a number of some `kind`, or null if it is no number.
    pub fn figure(&self, window: &Window<'_>, kind: CellKind) -> Result<Cell> {
        Ok(match self.value(window)? {
            Cell::Text(text) if kind == CellKind::Float => float(Some(&text)),
            Cell::Text(text) => exact(Some(&text)),
            number => number,
        })
    }

    /// A value as text, unless it is null.
    pub fn text(value: &Cell) -> Option<Cow<'_, str>> {
        (*value != Cell::Null).then(|| value.to_text(&Default::default()))
    }

    /// How many values of the whole sheet it leaves out, because they are not numbers.
    pub fn not_numbers(&self, window: &Window<'_>) -> u64 {
        let mut readings = self.readings.clone();
        sort::by_key(&mut readings, |reading| reading.term);
        readings.dedup_by_key(|reading| reading.term);
        readings.into_iter().map(|reading| window.not_numbers(reading)).sum()
    }
}
