//! Formulas that are arithmetic, which are worked out on lists of numbers and not through text.

use super::Batch;
use crate::expr::{Calculation, Numbers, Outcome};
use crate::kernels::{Bits, RankedBits, Stretches, map, pick};
use crate::query::aggregate::Results;
use crate::query::scan::KeyId;
use crate::query::scan::keys::MANY_VALUES;
use crate::query::scan::recipe::{Formula, Input};
use crate::sum::Amount;
use crate::{Result, Timestamp};

/// A calculation's lists for this many rows stay in the processor's cache.
const ROWS_AT_ONCE: usize = 1 << 12;

/// A run costs three results, so with fewer rows each of them might as well be calculated.
const MIN_ROWS_PER_RUN: usize = 3;

impl Batch<'_> {
    /// Text is written once for each distinct result.
    pub(super) fn calculated_ordinals(
        &self,
        (key, formula): (KeyId, &Formula),
        calculation: &(Calculation, Vec<Input>),
        rows: &[u32],
    ) -> Result<Vec<u32>> {
        let (mut results, mut codes) = (Results::default(), Vec::with_capacity(rows.len()));
        let is_truth = matches!(calculation.0.outcome, Outcome::Truth { .. });
        results.units.extend(is_truth.then_some([0, 1]).into_iter().flatten());
        let doubtful = self.calculate(calculation, rows, |it| match is_truth {
            // These two need no hashing.
            true => {
                let mut own = map(&it.units, |&truth| truth as u32 + 1);
                it.missing.iter().for_each(|position| own[position] = 0);
                codes.append(&mut own);
            }
            false => results.code(it, &mut codes),
        })?;
        let all = std::iter::once(None).chain(results.units.into_iter().map(Some));
        let texts = Vec::from_iter(all.map(|units| calculation.0.outcome.text(units)));
        let mut ordinals = pick(&self.scan.keys.intern(key, &texts)?, &codes);
        self.settle((key, formula), (rows, &doubtful), &mut ordinals)?;
        Ok(ordinals)
    }

    /// Whether a key is arithmetic. If so, it shows `keep` the results for a block of `rows` at a time,
    /// which returns how many more bytes it then holds.
    pub fn results(
        &self,
        key: KeyId,
        rows: &[u32],
        mut keep: impl FnMut(&Numbers) -> usize,
    ) -> Result<bool> {
        let Some(calculation) = self.scan.plan.arithmetic(key) else { return Ok(false) };
        // The caller pays for what it keeps when the chunk ends, but one user can have millions of rows.
        let working = self.scan.control.reservation();
        for rows in rows.chunks(ROWS_AT_ONCE) {
            self.check()?;
            let mut bytes = 0;
            self.calculate(calculation, rows, |results| bytes += keep(results))?;
            working.grow(bytes as u64, MANY_VALUES)?;
        }
        Ok(true)
    }

    pub(super) fn calculated_amounts(
        &self,
        (key, formula): (KeyId, &Formula),
        calculation: &(Calculation, Vec<Input>),
        rows: &[u32],
    ) -> Result<Vec<Amount>> {
        let (outcome, mut amounts) = (calculation.0.outcome, Vec::with_capacity(rows.len()));
        let doubtful =
            self.calculate(calculation, rows, |Numbers { units, missing, .. }| {
                amounts.extend(units.iter().enumerate().map(|(position, &units)| {
                    outcome.amount(Some(units).filter(|_| !missing.contains(position)))
                }));
            })?;
        for doubtful in doubtful.chunks(ROWS_AT_ONCE) {
            let ordinals = self.work_out(key, formula, &pick(rows, doubtful))?;
            let found = self.scan.keys.amounts_by_ordinal(key, &ordinals)?;
            doubtful.iter().zip(found).for_each(|(&at, it)| amounts[at as usize] = it.clone());
        }
        Ok(amounts)
    }

    /// Those of `rows` at which all of some inputs are numbers, so that arithmetic on them is one.
    pub(super) fn with_numbers(&self, inputs: &[Input], rows: &Bits) -> Result<Bits> {
        let mut rows = rows.clone();
        for &input in inputs {
            if let Input::Amount(key) = input {
                rows = self.present(key, &rows)?;
            }
        }
        let mut others = inputs.iter().filter(|input| !input.is_time());
        others.try_fold(rows, |rows, &input| self.with_number(input, rows))
    }

    pub(super) fn with_number(&self, input: Input, mut rows: Bits) -> Result<Bits> {
        let listed = rows.to_vec();
        let mut missing = Bits::none(listed.len());
        for (block, words) in
            listed.chunks(ROWS_AT_ONCE).zip(missing.words.chunks_mut(ROWS_AT_ONCE / 64))
        {
            words.copy_from_slice(&self.numbers(input, block)?.missing.words);
        }
        if !missing.is_empty() {
            rows -= &missing.deposit(&RankedBits::new(rows.clone()));
        }
        Ok(rows)
    }

    /// Those of `rows` at which a quotient has a value. Only one in doubt can lack it for another cause
    /// than a missing input.
    pub(super) fn with_quotient(
        &self,
        (key, formula): (KeyId, &Formula),
        calculation: &(Calculation, Vec<Input>),
        rows: &Bits,
    ) -> Result<Bits> {
        let mut rows = self.with_numbers(&calculation.1, rows)?;
        let listed = rows.to_vec();
        for doubtful in
            pick(&listed, &self.calculate(calculation, &listed, |_| ())?).chunks(ROWS_AT_ONCE)
        {
            let missing = Bits::of(&self.work_out(key, formula, doubtful)?, |ordinal| ordinal == 0);
            missing.iter().for_each(|position| rows.remove(doubtful[position] as usize));
        }
        Ok(rows)
    }

    /// Shows `visit` the results for a block of `rows` at a time, and returns the positions in doubt.
    fn calculate(
        &self,
        (calculation, inputs): &(Calculation, Vec<Input>),
        rows: &[u32],
        mut visit: impl FnMut(&Numbers),
    ) -> Result<Vec<u32>> {
        let mut doubtful = Vec::new();
        for (rows, start) in rows.chunks(ROWS_AT_ONCE).zip((0..).step_by(ROWS_AT_ONCE)) {
            let inputs = inputs.iter().map(|&input| self.numbers(input, rows));
            let results = calculation.apply(rows.len(), &inputs.collect::<Result<Vec<_>>>()?);
            doubtful.extend(results.doubtful.iter().map(|position| start + position as u32));
            visit(&results);
        }
        Ok(doubtful)
    }

    fn numbers(&self, input: Input, rows: &[u32]) -> Result<Numbers> {
        Ok(match input {
            Input::Time => Numbers::sure(map(self.times(rows)?, nanos)),
            Input::TouchedTime(key) => {
                let times = self.each(rows, |slab, rows| slab.trail(key).times(slab, rows))?;
                let missing = Bits::of(&times, |time| time.is_none());
                Numbers { missing, ..Numbers::sure(map(times, |it| it.map_or(0, nanos))) }
            }
            Input::Amount(key) => Numbers::of_amounts(rows.len(), self.amounts(key, rows)?.iter()),
        })
    }

    /// [`Batch::unchanged`] for a [stepwise](Calculation::is_stepwise) calculation. Most bursts have
    /// the same result at both ends, and then need no gaps.
    pub(super) fn remove_steps(
        &self,
        (calculation, inputs): &(Calculation, Vec<Input>),
        rows: &Bits,
        unchanged: &mut Bits,
    ) -> Result<()> {
        for &input in inputs {
            if let Input::TouchedTime(key) | Input::Amount(key) = input {
                self.remove_changes(key, rows, unchanged)?;
            }
        }
        *unchanged -= self.burst_starts()?;
        let runs = Stretches { joined: unchanged };
        let firsts = runs.firsts(rows).to_vec();
        if firsts.len() * MIN_ROWS_PER_RUN > rows.count() {
            *unchanged = self.no_rows();
            return Ok(());
        }
        let mut steady = self.no_rows();
        for firsts in firsts.chunks(ROWS_AT_ONCE) {
            let (bounds, own) = (self.bounds(firsts)?, inputs.iter().position(Input::is_time));
            let read = |&it: &Input| match it {
                Input::Time => Ok(Numbers::sure(map(&bounds, |it| nanos(it.0)))),
                _ => self.numbers(it, firsts),
            };
            let mut lists = inputs.iter().map(read).collect::<Result<Vec<_>>>()?;
            let early = calculation.apply(firsts.len(), &lists);
            lists[own.expect("it reads the time")].units = map(&bounds, |it| nanos(it.1));
            let late = calculation.apply(firsts.len(), &lists);
            let same = Bits::of_pairs(&early.units, &late.units, |a, b| a == b);
            steady
                .insert_all(&same.difference(&early.doubtful.union(&late.doubtful)).select(firsts));
        }
        *unchanged &= &runs.whole(&steady);
        Ok(())
    }
}

fn nanos(time: Timestamp) -> i128 {
    time.as_nanos().into()
}
