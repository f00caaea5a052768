//! What `min` and `max` keep of each cell's values: the least and the greatest number of usual size,
//! and all other values that may matter.

use std::hint::select_unpredictable;

use super::histogram::Histogram;
use super::occurrences::Occurrences;
use crate::kernels::{Bits, Stretches, map};
use crate::query::aggregate::{Runs, first, update_at};
use crate::query::executor::HeapSize;
use crate::query::scan::{Batch, KeyId, Span};
use crate::sum::{Amounts, Sum};
use crate::{Result, Timestamp};

#[derive(Default)]
pub(super) struct Extremes {
    records: Vec<Records>,
    /// The same for numbers with too many decimal places, once those are cut off. Small quotients are such.
    cut_records: Vec<Records>,
    others: Occurrences,
}

/// The least and the greatest of some numbers, in [units](Sum::units).
#[derive(Clone, Copy)]
#[repr(align(32))] // So that each lies in one cache line.
pub(super) struct Records(i128, i128);

impl Default for Records {
    fn default() -> Records {
        Records(i128::MAX, i128::MIN)
    }
}

impl Records {
    #[inline(always)]
    fn extend_to(&mut self, units: i128) {
        // A user's few values set a record as often as not.
        self.0 = select_unpredictable(units < self.0, units, self.0);
        self.1 = select_unpredictable(units > self.1, units, self.1);
    }

    /// Those that there are, each once.
    pub fn iter(self) -> impl Iterator<Item = i128> {
        let Records(least, greatest) = self;
        (least <= greatest)
            .then_some(least)
            .into_iter()
            .chain((least < greatest).then_some(greatest))
    }
}

impl HeapSize for Extremes {
    fn heap_bytes(&self) -> usize {
        self.records.heap_bytes() + self.cut_records.heap_bytes() + self.others.heap_bytes()
    }
}

impl Extremes {
    /// Adds some `rows`, each with its cell and its amount, when there are `len` cells.
    pub fn add(
        &mut self,
        key: KeyId,
        (batch, rows, cells): (&Batch<'_>, &[u32], &[u32]),
        amounts: &Amounts<'_>,
        len: usize,
    ) -> Result<()> {
        let (mut others, mut cut) = (Bits::none(rows.len()), Vec::new());
        let amounts = amounts.iter().enumerate();
        update_at(&mut self.records, cells, amounts, |records, (position, it)| match it.units() {
            Some(units) => records.extend_to(units),
            None => match it.cut_units() {
                Some(units) => cut.push((position, units)),
                None => others.insert(position),
            },
        });
        let cut_cells = map(&cut, |&(position, _)| cells[position]);
        update_at(&mut self.cut_records, &cut_cells, cut.iter(), |it, cut| it.extend_to(cut.1));
        for (&(position, units), cell) in cut.iter().zip(cut_cells) {
            if self.cut_records[cell as usize].iter().any(|record| record == units) {
                others.insert(position);
            }
        }
        self.others.add(&others.select(cells), &batch.ordinals(key, &others.select(rows))?, len);
        Ok(())
    }

    /// For the event's own time in seconds. A user's rows are in time order, so only the ends of a run
    /// can set a record.
    pub fn add_times(
        &mut self,
        (batch, rows, runs): (&Batch<'_>, &Bits, &Runs),
        len: usize,
    ) -> Result<()> {
        let records = first(&mut self.records, len);
        let rows = match quiet_span(records, &runs.groups) {
            Some(span) => &rows.difference(&batch.during(span)?),
            None => rows,
        };
        let stretches = Stretches { joined: &batch.same_user().difference(&runs.starts) };
        for ends in [stretches.firsts(rows), stretches.lasts(rows)] {
            for (cell, time) in
                runs.groups_of(&ends.to_vec()).into_iter().zip(batch.times_of(&ends)?)
            {
                records[cell as usize].extend_to(i128::from(time.as_nanos()) * Sum::UNITS_OF_NANO);
            }
        }
        Ok(())
    }

    /// For `len` cells.
    pub fn finish(mut self, len: usize) -> Histogram {
        first(&mut self.records, len);
        Histogram::new(self.others.finish(len)).with_records(self.records)
    }
}

/// The times that set no record in any of some `cells`. With few cells, that is soon nearly all.
fn quiet_span(records: &[Records], cells: &[u32]) -> Option<Span> {
    if records.len() > cells.len() {
        return None;
    }
    let mut is_met = vec![false; records.len()];
    cells.iter().for_each(|&cell| is_met[cell as usize] = true);
    let met = || records.iter().zip(&is_met).filter(|(_, is_met)| **is_met).map(|(it, _)| it);
    let (from, before) = (met().map(|it| it.0).max()?, met().map(|it| it.1).min()?);
    let time = |units: i128| Some(Timestamp((units / Sum::UNITS_OF_NANO) as i64));
    (from < before).then(|| Span { from: time(from), before: time(before) })
}
