//! Some cells of a sheet, added up. Cells enter and leave it, and aggregates are read from it.

use super::accumulate::Accumulator;
use super::sheet::{Column, Sheet};
use super::values::Values;
use super::variety::Variety;
use super::visits::{CONTINUED, FAR, FRESH, NEAR, VisitCounts};
use super::{MANY_VALUES, Over, Program, Reading, Term};
use crate::expr::{Operator, Statistic};
use crate::sum::{Sum, Total};
use crate::value::Number;
use crate::{Cell, Control, Reservation, Result};

/// What a window takes for each of a histogram's codes: its places in the order, and its count.
pub(super) const BYTES_PER_CODE: u64 = 48;

/// The deadline is checked after about this many cells and values have entered or left.
pub(super) const WORK_PER_CHECK: usize = 1 << 14;

/// Notes so much more work, and fails if the query should stop.
pub(super) type Spend<'a> = &'a mut dyn FnMut(usize) -> Result<()>;

/// Between uses it must be left empty.
pub(crate) struct Window<'s> {
    pub sheet: &'s Sheet,
    control: &'s Control,
    /// One for each term.
    running: Vec<Running<'s>>,
    /// The values of the program's `totals`: those of the whole sheet, until a period's are chosen.
    totals: Vec<Cell>,
    /// In a series, the same for each period that is reported. Whoever knows the periods fills it.
    pub totals_by_period: Vec<Vec<Cell>>,
    work: usize,
    _memory: Reservation,
}

enum Running<'s> {
    Counts(&'s [u64], u64),
    Visits(&'s [VisitCounts], Users),
    Sums(&'s [Total], Total),
    Values(Values<'s>),
    Variety(Variety<'s>),
}

#[derive(Default)]
struct Users {
    classes: VisitCounts,
    /// Those who have a visit in the window, if it has slid over every earlier period.
    present: u64,
    /// Those who left with the latest slide.
    departed: u64,
}

impl Program {
    /// The aggregates inside `total(…)`, when the window holds the cells of every group.
    pub fn read_totals(&self, window: &Window<'_>) -> Result<Vec<Cell>> {
        self.totals.iter().map(|&total| window.read(total)).collect()
    }

    /// A sheet with no events, for a tally that no shard has added to.
    pub fn or_blank(&self, sheet: Sheet) -> Sheet {
        if sheet.columns.is_empty() { Accumulator::new(self).finish().1 } else { sheet }
    }
}

impl<'s> Window<'s> {
    pub fn new(program: &Program, sheet: &'s Sheet, control: &'s Control) -> Result<Window<'s>> {
        let memory = control.reservation();
        let running = sheet.columns.iter().zip(&program.terms).map(|(column, &(_, term))| {
            Ok(match column {
                Column::Counts(counts) => Running::Counts(counts, 0),
                Column::Visits(visits) => Running::Visits(visits, Users::default()),
                Column::Sums(totals) => Running::Sums(totals, Total::default()),
                Column::Values(it) if matches!(term, Term::Values(_)) => {
                    memory.grow(u64::from(it.codes) * BYTES_PER_CODE, MANY_VALUES)?;
                    Running::Variety(Variety::new(it, control)?)
                }
                Column::Values(it) => Running::Values(Values::new(it, control)?),
            })
        });
        let running = running.collect::<Result<_>>()?;
        let (totals, totals_by_period) = Default::default();
        let mut window =
            Window { sheet, control, running, totals, totals_by_period, work: 0, _memory: memory };
        if program.has_totals() {
            let read = |window: &Self| program.read_totals(window);
            window.totals = window.over(&Vec::from_iter(0..sheet.cells as u32), read)?;
        }
        Ok(window)
    }

    /// Makes `total(…)` that of the period at some position, if periods have their own.
    pub fn choose_totals(&mut self, period: usize) {
        if let Some(totals) = self.totals_by_period.get(period) {
            self.totals.clone_from(totals);
        }
    }

    /// Adds some cells, and then takes some away. Cells must leave in the order that they entered.
    pub fn slide(&mut self, entering: &[u32], leaving: &[u32]) -> Result<()> {
        let mut spend = |work: usize| {
            self.work += work;
            if self.work < WORK_PER_CHECK {
                return Ok(());
            }
            self.work = 0;
            self.control.check()
        };
        for running in &mut self.running {
            spend(1 + entering.len() + leaving.len())?;
            running.slide(entering, leaving, &mut spend)?;
        }
        Ok(())
    }

    /// What `read` finds while the window holds `cells`.
    pub fn over<T>(&mut self, cells: &[u32], read: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        self.slide(cells, &[])?;
        let found = read(self)?;
        self.slide(&[], cells).map(|()| found)
    }

    /// The aggregate of the cells that it holds.
    pub fn read(&self, Reading { term, statistic, over }: Reading) -> Result<Cell> {
        use Statistic::*;
        if let Over::Fixed(position) = over {
            return Ok(self.totals[position].clone());
        }
        Ok(match (&self.running[term], statistic) {
            (&Running::Counts(_, nanos), SessionSeconds) => exact(Some(&format!("{nanos}e-9"))),
            (&Running::Counts(_, count), _) => count.into(),
            (Running::Visits(_, users), _) => Cell::Count(match (statistic, over) {
                (RetainedUsers, _) => users.classes[NEAR],
                (ResurrectedUsers, _) => users.classes[FAR],
                (DormantUsers, _) => users.departed,
                (NewUsers, _) | (_, Over::Group | Over::Total | Over::Fixed(_)) => {
                    users.classes[FRESH]
                }
                (_, Over::Period) => users.classes[FRESH..=NEAR].iter().sum(),
                (_, Over::Rolling) => users.present,
            }),
            (Running::Sums(_, total), Mean) => {
                let (sum, numbers) = (total.sum.to_decimal(), total.numbers.to_string());
                float(Operator::Divide.apply(sum.as_str(), &numbers)?.as_deref())
            }
            (Running::Sums(_, total), _) => total.sum.to_decimal().into(),
            (Running::Variety(variety), _) => variety.len.into(),
            (Running::Values(values), _) => {
                values.read(statistic)?.map(|it| it.to_decimal()).into()
            }
        })
    }

    /// How many values of the whole sheet an aggregate leaves out, because they are not numbers.
    pub fn not_numbers(&self, reading: Reading) -> u64 {
        match &self.running[reading.term] {
            Running::Sums(totals, _) => totals.iter().map(|total| total.others).sum(),
            Running::Values(values) => values.not_numbers(),
            Running::Counts(..) | Running::Visits(..) | Running::Variety(_) => 0,
        }
    }
}

impl Running<'_> {
    #[inline]
    fn slide(&mut self, entering: &[u32], leaving: &[u32], spend: Spend<'_>) -> Result<()> {
        let signed = |sign: i64| move |&cell: &u32| (cell as usize, sign);
        let cells = entering.iter().map(signed(1)).chain(leaving.iter().map(signed(-1)));
        match self {
            Running::Counts(counts, total) => {
                cells.for_each(|(it, sign)| add(total, counts[it], sign))
            }
            Running::Visits(visits, users) => {
                users.departed = 0;
                cells.for_each(|(it, sign)| users.change(&visits[it], sign));
            }
            Running::Sums(totals, total) => cells.for_each(|(it, sign)| {
                total.sum.add_signed(&totals[it].sum, sign);
                add(&mut total.numbers, totals[it].numbers, sign);
            }),
            Running::Values(values) => values.slide(entering, leaving, spend)?,
            Running::Variety(variety) => variety.slide(entering, leaving, spend)?,
        }
        Ok(())
    }
}

impl Users {
    /// Adds a cell's visits or, with a `sign` of -1, takes them away.
    #[inline]
    fn change(&mut self, own: &VisitCounts, sign: i64) {
        self.classes.iter_mut().zip(own).for_each(|(total, &count)| add(total, count, sign));
        if sign > 0 {
            add(&mut self.present, own[FRESH] + own[FAR], sign);
        } else {
            // Across groups, a visit may start in one cell and go on from another of its period.
            let lasts = (own[FRESH] + own[FAR] + own[NEAR]).wrapping_sub(own[CONTINUED]);
            add(&mut self.present, lasts, sign);
            add(&mut self.departed, lasts, 1);
        }
    }
}

#[inline]
fn add(total: &mut u64, count: u64, sign: i64) {
    *total = total.wrapping_add(count.wrapping_mul(sign as u64));
}

/// The number that a text is, if it is one, however it is spelt.
pub(super) fn exact(text: Option<&str>) -> Cell {
    text.and_then(Sum::parse).map(|sum| sum.to_decimal()).into()
}

/// The same as the nearest double.
pub(super) fn float(text: Option<&str>) -> Cell {
    let number = text.filter(|text| Number::parse(text.as_bytes()).is_some());
    let float = number.and_then(|text| text.parse::<f64>().ok()).filter(|it| it.is_finite());
    // Adding zero turns -0 into 0.
    float.map(|float| float + 0.0).into()
}
