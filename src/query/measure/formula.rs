//! A measure as a program works it out: some aggregates, and the arithmetic on them.

use std::borrow::Cow;

use super::classes::Classes;
use super::estimate::Estimate;
use super::window::{exact, float};
use super::{Layout, Over, Program, Reading, Sheet, Window};
use crate::expr::{Aggregate, Expr, Operand, Shortcut, Statistic};
use crate::query::scan::{Plan, Selection};
use crate::sum::Amount;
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
        let tree = with_times_read(plan, tree, false)?.rewrite(&mut |part| {
            let Operand::Measure(aggregate) = part else { return Ok(None) };
            readings.push(self.add(plan, aggregate, place(aggregate))?);
            Ok(Some(Operand::Input(readings.len() - 1)))
        })?;
        // A figure is a number, but a user's value may be a date.
        let is_date = tree.is_time() && self.layout != Layout::Users;
        let tree = if is_date { tree.in_arithmetic() } else { tree };
        // Its functions of times get the query's calendar.
        Ok(Formula { tree: plan.bind(&tree)?, readings })
    }
}

/// A `case` compares measures with written times as an audience does, however deep it lies.
fn with_times_read(plan: &Plan, tree: &Operand, is_in_condition: bool) -> Result<Operand> {
    tree.rewrite(&mut |part| match part {
        Operand::Truth(condition) => {
            let read = match is_in_condition {
                true => with_readable_times(plan, condition),
                false => plan.bind_audience(condition)?,
            };
            let read = read.rewrite(&mut |part| with_times_read(plan, part, true).map(Some))?;
            Ok(Some(Operand::Truth(read.into())))
        }
        _ => match part.with_time_for_subject(&plan.calendar, &mut |it| plan.bind(it))? {
            Some(switch) => with_times_read(plan, &switch, is_in_condition).map(Some),
            None => Ok(part.of_periods()),
        },
    })
}

/// Inside another condition, a measure may be compared with any text, so such a test stays as it is.
fn with_readable_times(plan: &Plan, condition: &Expr) -> Expr {
    let each = |parts: &[Expr]| parts.iter().map(|it| with_readable_times(plan, it)).collect();
    match condition {
        Expr::And(parts) => Expr::And(each(parts)),
        Expr::Or(parts) => Expr::Or(each(parts)),
        Expr::Not(inner) => with_readable_times(plan, inner).negated(),
        test => plan.bind_audience(test).unwrap_or_else(|_| test.clone()),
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
        let Formula { tree, readings } = self.without_means()?;
        let shortcut = Shortcut::of(&condition.rewrite(&mut |_| Ok(Some(tree.clone())))?);
        Ok(shortcut.map(|shortcut| CellTest { shortcut, readings }))
    }

    /// What tells which cells have the same value.
    pub fn classes(&self) -> Result<Classes> {
        self.without_means().map(|Formula { tree, readings }| Classes::of(&tree, readings))
    }

    /// The same, with each mean as a quotient of totals.
    pub(super) fn without_means(&self) -> Result<Formula> {
        let mut readings = self.readings.clone();
        let tree = self.tree.rewrite(&mut |part| {
            let &Operand::Input(position) = part else { return Ok(None) };
            let Some([sum, numbers]) = readings[position].sides() else { return Ok(None) };
            readings[position] = sum;
            readings.push(numbers);
            let sides = [position, readings.len() - 1].map(Operand::Input);
            Ok(Some(Operand::quotient(sides)))
        })?;
        Ok(Formula { tree, readings })
    }

    pub(super) fn readings(&self) -> &[Reading] {
        &self.readings
    }

    /// Its estimate for each of `len` groups, if it is arithmetic and there are estimates `of` each
    /// of its readings, by position.
    pub(super) fn estimates(&self, len: usize, of: Leaf<'_>) -> Result<Option<Vec<Estimate>>> {
        estimates(&self.tree, len, of)
    }

    /// Whether a group's value depends on the other groups.
    pub fn has_totals(&self) -> bool {
        self.readings.iter().any(|reading| matches!(reading.over, Over::Fixed(_)))
    }

    /// Whether its value for several periods at once is the sum of its values for each.
    pub fn adds_over_periods(&self) -> bool {
        use Statistic::*;
        self.tree == Operand::Input(0)
            && matches!(self.readings[0].statistic, NewUsers | RetainedUsers | ResurrectedUsers)
    }

    /// Its value as a cell of some `kind`, or null if that is for numbers and it is none.
    pub fn figure(&self, window: &Window<'_>, kind: CellKind) -> Result<Cell> {
        Ok(match self.value(window)? {
            Cell::Text(text) if kind == CellKind::Float => float(Some(&text)),
            Cell::Text(text) if kind != CellKind::Text => exact(Some(&text)),
            cell => cell,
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

type Leaf<'a> = &'a dyn Fn(usize) -> Result<Option<Vec<Estimate>>>;

fn estimates(tree: &Operand, len: usize, of: Leaf<'_>) -> Result<Option<Vec<Estimate>>> {
    match tree {
        &Operand::Input(position) => of(position),
        Operand::Constant(text) => {
            Ok(Amount::of(text.as_deref()).rough().map(|number| vec![Estimate::near(number); len]))
        }
        _ if let Some((operators, sides)) = tree.terms() => {
            let Some(mut all) = estimates(&sides[0], len, of)? else { return Ok(None) };
            for (&operator, side) in operators.iter().zip(&sides[1..]) {
                let Some(others) = estimates(side, len, of)? else { return Ok(None) };
                all.iter_mut()
                    .zip(others)
                    .for_each(|(own, other)| *own = own.apply(operator, other));
            }
            Ok(Some(all))
        }
        _ => Ok(None),
    }
}
