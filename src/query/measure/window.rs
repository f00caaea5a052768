//! Some cells of a sheet, added up. Cells enter and leave it, and aggregates are read from it.

use super::accumulate::Accumulator;
use super::lists::Lists;
use super::ranks::{Multiset, Ranks};
use super::sheet::{Column, Histogram, Sheet};
use super::visits::{CONTINUED, Classes, FAR, FRESH, NEAR};
use super::{MANY_VALUES, Over, Program, Reading, Term};
use crate::expr::{Operator, Statistic};
use crate::sum::{Sum, Total};
use crate::value::Number;
use crate::{Cell, Control, Reservation, Result};

/// What a window takes for each of a histogram's codes: its places in the order, and its count.
const BYTES_PER_CODE: usize = 32;

/// The deadline is checked after about this many cells and values have entered or left.
const WORK_PER_CHECK: usize = 1 << 14;

/// Between uses it must be left empty.
pub(crate) struct Window<'s> {
    pub sheet: &'s Sheet,
    control: &'s Control,
    /// One for each term.
    running: Vec<Running<'s>>,
    work: usize,
    _memory: Reservation,
}

enum Running<'s> {
    Counts(&'s [u64], u64),
    Visits(&'s [Classes], Users),
    Sums(&'s [Total], Total),
    Values(Values<'s>),
}

#[derive(Default)]
struct Users {
    classes: Classes,
    /// Those who have a visit in the window, if it has slid over every earlier period.
    present: u64,
    /// Those who left with the latest slide.
    departed: u64,
}

struct Values<'s> {
    /// For each cell, ranks and their counts.
    of_cells: Lists<(u32, u64)>,
    /// The text of each rank, if they are numbers.
    numbers: Vec<&'s str>,
    /// How many values of the sheet are left out because they are not numbers.
    others: u64,
    set: Multiset,
}

impl<'s> Values<'s> {
    fn new(it: &'s Histogram, cells: usize, term: Term, control: &Control) -> Result<Values<'s>> {
        let is_numeric = matches!(term, Term::Numbers(_) | Term::Extremes(_));
        let Ranks { of_texts, positions } = Ranks::new(&it.texts, control)?;
        let texts = positions.iter().map(|&position| it.texts[position as usize].as_str());
        let mut numbers = Vec::from_iter(texts.filter(|_| is_numeric));
        numbers.truncate(numbers.partition_point(|it| Number::parse(it.as_bytes()).is_some()));
        let ranks = if is_numeric { numbers.len() } else { it.codes as usize };

        // Codes that have no texts are all of one scan, and so differ.
        let rank = |code: u32| of_texts.get(code as usize).copied().unwrap_or(code);
        let entries = it.entries.iter().map(|&(cell, code, count)| (cell, (rank(code), count)));
        let is_kept = |entry: &(u32, (u32, u64))| (entry.1.0 as usize) < ranks;
        let others = entries.clone().filter(|it| !is_kept(it)).map(|(_, (_, count))| count).sum();
        let of_cells = Lists::new(entries.filter(is_kept), cells);
        Ok(Values { of_cells, numbers, others, set: Multiset::new(ranks, is_numeric) })
    }

    /// The number that has `n` others below it.
    fn nth(&self, n: u64) -> &'s str {
        self.numbers[self.set.nth(n)]
    }
}

impl Program {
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
                Column::Values(it) => {
                    let bytes = size_of_val(&it.entries[..]) + it.codes as usize * BYTES_PER_CODE;
                    memory.grow(bytes as u64, MANY_VALUES)?;
                    Running::Values(Values::new(it, sheet.cells, term, control)?)
                }
            })
        });
        let running = running.collect::<Result<_>>()?;
        Ok(Window { sheet, control, running, work: 0, _memory: memory })
    }

    /// Adds some cells, and takes away some that were added before.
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
            if let Running::Visits(_, users) = running {
                users.departed = 0;
            }
            spend(1)?;
            for (cells, sign) in [(entering, 1), (leaving, -1)] {
                cells.iter().try_for_each(|&cell| spend(running.change(cell, sign)))?;
            }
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
        Ok(match (&self.running[term], statistic) {
            (&Running::Counts(_, nanos), SessionSeconds) => exact(Some(&format!("{nanos}e-9"))),
            (&Running::Counts(_, count), _) => count.into(),
            (Running::Visits(_, users), _) => Cell::Count(match (statistic, over) {
                (RetainedUsers, _) => users.classes[NEAR],
                (ResurrectedUsers, _) => users.classes[FAR],
                (DormantUsers, _) => users.departed,
                (NewUsers, _) | (_, Over::Group | Over::Total) => users.classes[FRESH],
                (_, Over::Period) => users.classes[FRESH..=NEAR].iter().sum(),
                (_, Over::Rolling) => users.present,
            }),
            (Running::Sums(_, total), Mean) => {
                let (sum, numbers) = (total.sum.to_decimal(), total.numbers.to_string());
                float(Operator::Divide.apply(sum.as_str(), &numbers)?.as_deref())
            }
            (Running::Sums(_, total), _) => total.sum.to_decimal().into(),
            (Running::Values(values), Distinct) => values.set.distinct.into(),
            (Running::Values(values), _) if values.set.len == 0 => Cell::Null,
            (Running::Values(values), Median) => {
                let len = values.set.len;
                let (below, above) = (values.nth((len - 1) / 2), values.nth(len / 2));
                if below == above { exact(Some(below)) } else { midpoint(below, above)? }
            }
            (Running::Values(values), Percentile(share)) => {
                exact(Some(values.nth(share.nearest_rank(values.set.len) - 1)))
            }
            (Running::Values(values), Min) => exact(Some(values.nth(0))),
            (Running::Values(values), _) => exact(Some(values.nth(values.set.len - 1))),
        })
    }

    /// How many values of the whole sheet an aggregate leaves out, because they are not numbers.
    pub fn not_numbers(&self, reading: Reading) -> u64 {
        match &self.running[reading.term] {
            Running::Sums(totals, _) => totals.iter().map(|total| total.others).sum(),
            Running::Values(values) => values.others,
            Running::Counts(..) | Running::Visits(..) => 0,
        }
    }
}

impl Running<'_> {
    /// Adds a cell or, with a `sign` of -1, takes it away. Returns how much work that was.
    #[inline]
    fn change(&mut self, cell: u32, sign: i64) -> usize {
        let add = |total: &mut u64, count: u64| {
            *total = total.wrapping_add(count.wrapping_mul(sign as u64));
        };
        match self {
            Running::Counts(counts, total) => add(total, counts[cell as usize]),
            Running::Visits(visits, users) => {
                let own = &visits[cell as usize];
                users.classes.iter_mut().zip(own).for_each(|(total, &count)| add(total, count));
                if sign > 0 {
                    add(&mut users.present, own[FRESH] + own[FAR]);
                } else {
                    let lasts = own[FRESH] + own[FAR] + own[NEAR] - own[CONTINUED];
                    add(&mut users.present, lasts);
                    users.departed += lasts;
                }
            }
            Running::Sums(totals, total) => {
                let own = &totals[cell as usize];
                total.sum.add_signed(&own.sum, sign);
                add(&mut total.numbers, own.numbers);
            }
            Running::Values(Values { of_cells, set, .. }) => {
                set.change(of_cells.get(cell), sign);
                return 1 + of_cells.get(cell).len();
            }
        }
        1
    }
}

fn midpoint(below: &str, above: &str) -> Result<Cell> {
    let Some(sum) = Operator::Add.apply(below, above)? else { return Ok(Cell::Null) };
    Ok(exact(Operator::Multiply.apply(&sum, "0.5")?.as_deref()))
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
