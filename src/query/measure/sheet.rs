//! What a scan found: a column for each term, with an entry for each cell.

use serde::{Deserialize, Serialize};

use super::visits::Classes;
use super::{MANY_VALUES, Program, Reading, Term};
use crate::expr::Statistic;
use crate::kernels::{Bits, RankedBits};
use crate::query::aggregate::{Pairs, first};
use crate::query::scan::{GroupValue, KeyId, Keys, Plan};
use crate::sum::Total;
use crate::{Reservation, Result, Timestamp, parallel};

/// Texts can be long, so memory and the deadline are checked after naming this many values.
const NAMED_AT_ONCE: usize = 1 << 12;

/// Several cells may stand for the same group and period, if they have different users.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Sheet {
    pub cells: usize,
    /// In a series, the start of each cell's period.
    pub periods: Vec<Timestamp>,
    pub(super) columns: Vec<Column>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Column {
    Counts(Vec<u64>),
    Visits(Vec<Classes>),
    Sums(Vec<Total>),
    Values(Histogram),
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Histogram {
    /// Each is a cell, a value's code, and how often the cell has that value.
    pub entries: Vec<(u32, u32, u64)>,
    /// How many codes there are. It is 0 while they are the scan's ordinals.
    pub codes: u32,
    /// The text of each code, if anyone needs it. Codes of different shards may have the same.
    pub texts: Vec<String>,
}

impl Histogram {
    /// `pairs` are of a cell and an ordinal.
    pub fn new(pairs: &Pairs, counts: &[u64]) -> Histogram {
        let entries = pairs.firsts.iter().zip(&pairs.seconds).zip(counts);
        let entries = entries.map(|((&cell, &ordinal), &count)| (cell, ordinal, count));
        Histogram { entries: entries.filter(|it| it.1 != 0).collect(), ..Histogram::default() }
    }

    /// Turns ordinals into codes, and returns the ordinal of each code.
    fn encode(&mut self) -> Vec<u32> {
        let greatest = self.entries.iter().map(|entry| entry.1).max().unwrap_or(0);
        let mut used = Bits::none(greatest as usize + 1);
        self.entries.iter().for_each(|entry| used.insert(entry.1 as usize));
        let used = RankedBits::new(used);
        self.entries.iter_mut().for_each(|entry| entry.1 = used.rank(entry.1 as usize) as u32 - 1);
        self.codes = used.len() as u32;
        used.to_vec()
    }

    fn name(&mut self, key: KeyId, ordinals: &[u32], by: Naming<'_>) -> Result<()> {
        let texts = parallel::try_map(ordinals.chunks(NAMED_AT_ONCE), |ordinals| {
            let values = by.keys.values(key, ordinals)?;
            let bytes = values.iter().map(|value| size_of::<String>() + value.text_len());
            by.memory.grow(bytes.sum::<usize>() as u64, MANY_VALUES)?;
            let label = |value: GroupValue| value.label(by.plan, key).unwrap_or_default();
            Ok(Vec::from_iter(values.into_iter().map(label)))
        });
        texts?.into_iter().for_each(|texts| self.texts.extend(texts));
        Ok(())
    }
}

/// What gives ordinals their texts, and pays for them.
#[derive(Clone, Copy)]
pub(super) struct Naming<'a> {
    pub plan: &'a Plan,
    pub keys: &'a Keys<'a>,
    pub memory: &'a Reservation,
    /// Whether another sheet may be joined to this one, so that even `distinct` needs texts.
    pub will_merge: bool,
}

impl Sheet {
    /// A column may stop short of the last cell.
    pub(super) fn new(cells: usize, mut columns: Vec<Column>) -> Sheet {
        for column in &mut columns {
            match column {
                Column::Counts(counts) => counts.resize(cells, 0),
                Column::Visits(visits) => visits.resize(cells, Classes::default()),
                Column::Sums(totals) => _ = first(totals, cells),
                Column::Values(_) => {}
            }
        }
        Sheet { cells, periods: Vec::new(), columns }
    }

    /// Puts the cells of `other` after its own.
    pub(super) fn append(&mut self, other: Sheet) {
        if self.cells == 0 {
            return *self = other;
        }
        for pair in self.columns.iter_mut().zip(other.columns) {
            match pair {
                (Column::Counts(own), Column::Counts(more)) => own.extend(more),
                (Column::Visits(own), Column::Visits(more)) => own.extend(more),
                (Column::Sums(own), Column::Sums(more)) => own.extend(more),
                (Column::Values(own), Column::Values(more)) => {
                    let (cells, codes) = (self.cells as u32, own.codes);
                    let entries = more.entries.into_iter();
                    own.entries.extend(entries.map(|it| (it.0 + cells, it.1 + codes, it.2)));
                    own.codes += more.codes;
                    own.texts.extend(more.texts);
                }
                _ => unreachable!("sheets of one program have the same columns"),
            }
        }
        self.cells += other.cells;
        self.periods.extend(other.periods);
    }

    /// Frees its values from the scan that numbered them.
    pub(super) fn name_values(&mut self, program: &Program, naming: Naming<'_>) -> Result<()> {
        for (column, &(_, term)) in self.columns.iter_mut().zip(&program.terms) {
            let Column::Values(histogram) = column else { continue };
            let ordinals = histogram.encode();
            match term {
                Term::Numbers(key) | Term::Extremes(key) => {
                    histogram.name(key, &ordinals, naming)?
                }
                Term::Values(key) if naming.will_merge => histogram.name(key, &ordinals, naming)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Each cell's total, for the reading of a `sum`.
    pub(super) fn totals(&self, reading: Reading) -> Option<&[Total]> {
        match &self.columns[reading.term] {
            Column::Sums(totals) if reading.statistic == Statistic::Sum => Some(totals),
            _ => None,
        }
    }

    /// A cell's events, for the reading of a `count`.
    pub fn events(&self, count: Reading, cell: u32) -> u64 {
        if let Column::Counts(counts) = &self.columns[count.term] {
            counts[cell as usize]
        } else {
            0
        }
    }
}
