//! A measure as a program works it out: some aggregates, and the arithmetic on them.

use std::borrow::Cow;

use super::window::{exact, float};
use super::{Over, Program, Reading, Sheet, Window};
use crate::expr::{Aggregate, Expr, Operand, Shortcut, Statistic};
use crate::kernels::{Bits, map};
use crate::query::scan::{Plan, Selection};
use crate::value::ROUGH_ERROR;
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

    /// Its one aggregate, or the two whose quotient it is.
    pub(super) fn sides(&self) -> Option<Vec<Reading>> {
        match self.readings[..] {
            [only] if self.tree == Operand::Input(0) => {
                Some(only.sides().map_or(vec![only], Vec::from))
            }
            [a, b] if self.tree == Operand::quotient([0, 1].map(Operand::Input)) => {
                Some(vec![a, b])
            }
            _ => None,
        }
    }

    /// Whether its value for several periods at once is the sum of its values for each.
    pub fn adds_over_periods(&self) -> bool {
        use Statistic::*;
        self.tree == Operand::Input(0)
            && matches!(self.readings[0].statistic, NewUsers | RetainedUsers | ResurrectedUsers)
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

/// The groups whose figures may be among the `top` or tie with them, given each one's totals for the
/// [sides](Formula::sides) of a formula. There must be more groups than `top`.
pub(super) fn contenders(totals: &[Vec<i128>], top: usize) -> Bits {
    let estimates = match totals {
        [dividends, divisors] => map(dividends.iter().zip(divisors), |(&a, &b)| match b {
            0 => f64::NEG_INFINITY,
            _ => a as f64 / b as f64,
        }),
        _ => map(&totals[0], |&units| units as f64),
    };
    let least = *estimates.clone().select_nth_unstable_by(top - 1, |a, b| b.total_cmp(a)).1;
    Bits::of(&estimates, |estimate| estimate >= least - least.abs() * ROUGH_ERROR)
}
