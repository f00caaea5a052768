//! A measure as a program works it out: some aggregates, and the arithmetic on them.

use std::borrow::Cow;

use super::window::{exact, float};
use super::{Over, Program, Reading, Sheet, Window};
use crate::expr::{Aggregate, Expr, Operand, Shortcut, Statistic};
use crate::kernels::map;
use crate::query::scan::{Plan, Selection};
use crate::{Cell, CellKind, Result, sort};

pub(crate) struct Formula {
    /// Each of its leaves is an [`Operand::Input`], which is the position of a reading.
    tree: Operand,
    readings: Vec<Reading>,
}

/// A condition on a formula, which reads each cell of a sheet alone and writes no figure out.
pub(crate) struct CellTest {
    shortcut: Shortcut,
    /// One for each of its inputs.
    readings: Vec<Reading>,
}

impl CellTest {
    /// Its verdict on each cell, unless some cell needs a window.
    pub fn verdicts(&self, sheet: &Sheet) -> Option<Vec<Option<bool>>> {
        let verdict =
            |cell| self.shortcut.verdict(&|input| sheet.scalar(self.readings[input], cell));
        (0..sheet.cells).map(verdict).collect()
    }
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

impl Reading {
    /// If it is a mean, the sum and the count of its numbers.
    fn sides(self) -> Option<[Reading; 2]> {
        let sides =
            [Statistic::Sum, Statistic::Count].map(|statistic| Reading { statistic, ..self });
        (self.statistic == Statistic::Mean).then_some(sides)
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

    /// For a condition that tests nothing but this formula, if it is of a usual kind.
    pub fn cell_test(&self, condition: &Expr) -> Result<Option<CellTest>> {
        let mut readings = self.readings.clone();
        let tree = self.tree.rewrite(&mut |part| {
            let &Operand::Input(position) = part else { return Ok(None) };
            let Some([sum, numbers]) = readings[position].sides() else { return Ok(None) };
            readings[position] = sum;
            readings.push(numbers);
            let sides = [position, readings.len() - 1].map(Operand::Input);
            Ok(Some(Operand::quotient(sides)))
        })?;
        let shortcut = Shortcut::of(&condition.rewrite(&mut |_| Ok(Some(tree.clone())))?);
        Ok(shortcut.map(|shortcut| CellTest { shortcut, readings }))
    }

    /// Its value for each of `len` groups, to within a few roundings, given the group that owns each
    /// cell. Null is the least. There are none unless it adds up over cells, or is a quotient of such.
    pub fn estimates(&self, sheet: &Sheet, owners: &[u32], len: usize) -> Option<Vec<f64>> {
        let totals = |reading: Reading| {
            let mut totals = vec![0i128; len];
            for (cell, &owner) in owners.iter().enumerate() {
                let total = &mut totals[owner as usize];
                *total = total.checked_add(sheet.units(reading, cell)?)?;
            }
            Some(map(totals, |units| units as f64))
        };
        let sides = match self.readings[..] {
            [only] if self.tree == Operand::Input(0) => match only.sides() {
                Some(sides) => sides,
                None => return totals(only),
            },
            [a, b] if self.tree == Operand::quotient([0, 1].map(Operand::Input)) => [a, b],
            _ => return None,
        };
        let pairs = totals(sides[0])?.into_iter().zip(totals(sides[1])?);
        Some(map(pairs, |(a, b)| if b == 0.0 { f64::NEG_INFINITY } else { a / b }))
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
