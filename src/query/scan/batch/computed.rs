//! The ordinals of keys that no one column holds, and the rows at which such keys have a value.

use super::Batch;
use crate::Result;
use crate::expr::Outcome;
use crate::kernels::{Bits, RankedBits, Stretches, map, pick};
use crate::query::aggregate::Groups;
use crate::query::scan::recipe::{Formula, Input, Recipe, Shortcut};
use crate::query::scan::{KeyId, Span};

/// A formula holds the ordinals of all its inputs for this many rows at a time.
const ROWS_AT_ONCE: usize = 1 << 16;

impl Batch<'_> {
    /// The ordinal that each of `rows` has for a key.
    pub fn ordinals(&self, key: KeyId, rows: &[u32]) -> Result<Vec<u32>> {
        let keys = self.scan.keys;
        match &self.scan.plan.recipes[key.0] {
            Recipe::Stored | Recipe::Mapped => self.each(rows, |slab, it| slab.ordinals(key, it)),
            Recipe::Period(_) => self.period_ordinals(key, rows),
            Recipe::Touch(_) => self.each(rows, |slab, it| slab.trail(key).ordinals(slab, it)),
            Recipe::User => self.each(rows, |slab, rows| {
                keys.of_users(key, self.scan.shard.number, &slab.user_slots(rows))
            }),
            Recipe::Time => {
                in_blocks(rows, |rows| keys.of_times(key, &map(self.times(rows)?, Some)))
            }
            &Recipe::During(span) => {
                let mut ordinals = vec![keys.intern(key, &[Some(String::new())])?[0]; rows.len()];
                self.during(span)?.at(rows).zero_others(&mut ordinals);
                Ok(ordinals)
            }
            Recipe::Choice(choice) => self.chosen_ordinals((key, choice), rows),
            Recipe::Formula(formula) => in_blocks(rows, |rows| match &formula.shortcut {
                Some(Shortcut::Calculation(it)) => {
                    self.calculated_ordinals((key, formula), it, rows)
                }
                Some(Shortcut::Comparison(it)) => self.compared_ordinals((key, formula), it, rows),
                None => self.work_out(key, formula, rows),
            }),
        }
    }

    /// Works out those `ordinals` of `rows` whose positions a shortcut left in doubt.
    pub(super) fn settle(
        &self,
        (key, formula): (KeyId, &Formula),
        (rows, doubtful): (&[u32], &[u32]),
        ordinals: &mut [u32],
    ) -> Result<()> {
        if !doubtful.is_empty() {
            let found = self.work_out(key, formula, &pick(rows, doubtful))?;
            doubtful.iter().zip(found).for_each(|(&at, it)| ordinals[at as usize] = it);
        }
        Ok(())
    }

    /// Numbers the rows' combinations of inputs first, so that each is looked up only once.
    pub(super) fn work_out(&self, key: KeyId, formula: &Formula, rows: &[u32]) -> Result<Vec<u32>> {
        let inputs = formula.inputs.iter().map(|&input| self.ordinals(input, rows));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        if let [only] = &inputs[..]
            && let Some(ordinals) = self.scan.keys.of_one_input((key, formula), only)?
        {
            return Ok(ordinals);
        }
        let mut groups = Groups::new(&formula.inputs);
        let of_rows =
            groups.number((rows.len(), self.scan.control), |it| Ok(inputs[it].clone()))?;
        // Some groups may have no row.
        let mut examples = vec![None; groups.len()];
        (0u32..).zip(&of_rows).for_each(|(position, &it)| examples[it as usize] = Some(position));

        let (met, width) = (Bits::of(&examples, |it| it.is_some()).to_vec(), inputs.len());
        let mut flat = Vec::with_capacity(met.len() * width);
        for &position in examples.iter().flatten() {
            flat.extend(inputs.iter().map(|input| input[position as usize]));
        }
        let combinations = map(0..met.len(), |number| &flat[number * width..][..width]);
        let found = self.scan.keys.of_combinations((key, formula), &combinations)?;
        let mut ordinals = vec![0; groups.len()];
        met.into_iter().zip(found).for_each(|(group, it)| ordinals[group as usize] = it);
        Ok(pick(&ordinals, &of_rows))
    }

    /// Those of `rows` that have a value for a key.
    pub fn present(&self, key: KeyId, rows: &Bits) -> Result<Bits> {
        let stored = || self.bits(|slab| slab.present(key)).map(|it| it.intersection(rows));
        match self.scan.plan.recipes[key.0] {
            Recipe::Stored => stored(),
            Recipe::Period(_) | Recipe::User | Recipe::Time => Ok(rows.clone()),
            Recipe::During(span) => Ok(rows.intersection(&self.during(span)?)),
            Recipe::Mapped => {
                let keys = self.scan.keys;
                let rows = if keys.without_value(key)? == 0 { stored()? } else { rows.clone() };
                let mut columns = self.scan.parts.iter().flat_map(|part| &part.sources[key.0]);
                let is_total = columns.all(|column| keys.is_total(key, column));
                match is_total {
                    true => Ok(rows),
                    // It is likely to be added up, for which it needs no ordinals.
                    false if self.scan.plan.operand(key).gives_number() => {
                        self.with_number(Input::Amount(key), rows)
                    }
                    false => self.with_ordinal(key, &rows),
                }
            }
            Recipe::Choice(ref choice) => self.with_chosen((key, choice), rows),
            Recipe::Formula(Formula { marker: Some(marker), .. }) => self.present(marker, rows),
            Recipe::Formula(ref formula) => match &formula.shortcut {
                Some(Shortcut::Calculation(it)) => match it.0.outcome {
                    Outcome::Truth { .. } => self.with_ordinal(key, rows),
                    _ if it.0.may_divide_by_zero() => self.with_quotient((key, formula), it, rows),
                    _ => self.with_numbers(&it.1, rows),
                },
                Some(Shortcut::Comparison((it, _))) if matches!(it.results, [.., None]) => {
                    self.with_ordinal(key, &self.with_stored(&it.sides, rows)?)
                }
                _ => self.with_ordinal(key, rows),
            },
            Recipe::Touch(_) => self.with_ordinal(key, rows),
        }
    }

    /// Those of `rows` that have a value for each of some `keys` that is stored, which is quick to see.
    fn with_stored(&self, keys: &[KeyId], rows: &Bits) -> Result<Bits> {
        let mut stored =
            keys.iter().filter(|it| matches!(self.scan.plan.recipes[it.0], Recipe::Stored));
        stored.try_fold(rows.clone(), |rows, &key| self.present(key, &rows))
    }

    fn with_ordinal(&self, key: KeyId, rows: &Bits) -> Result<Bits> {
        if rows.is_empty() {
            return Ok(rows.clone());
        }
        // Looking for runs pays only if a user has several rows.
        if rows.count() < self.users.len() {
            let (listed, mut present) = (rows.to_vec(), rows.clone());
            let missing = Bits::of(&self.ordinals(key, &listed)?, |ordinal| ordinal == 0);
            missing.iter().for_each(|position| present.remove(listed[position] as usize));
            return Ok(present);
        }
        let runs = Stretches { joined: &self.unchanged(&[key], rows)?.rows };
        let firsts = RankedBits::new(runs.firsts(rows));
        let present = Bits::of(&self.ordinals_of(key, &firsts)?, |ordinal| ordinal != 0);
        Ok(rows.intersection(&runs.onward(&present.deposit(&firsts))))
    }

    pub fn during(&self, span: Span) -> Result<Bits> {
        self.bits(|slab| {
            let (first, last) = slab.live_bounds();
            let mut rows = if span.meets(first, last) { slab.all_rows() } else { slab.no_rows() };
            if !(span.contains(first) && span.contains(last) || rows.is_empty()) {
                slab.times()?.narrow(span, &mut rows)?;
            }
            Ok(rows)
        })
    }
}

fn in_blocks(rows: &[u32], of: impl FnMut(&[u32]) -> Result<Vec<u32>>) -> Result<Vec<u32>> {
    Ok(rows.chunks(ROWS_AT_ONCE).map(of).collect::<Result<Vec<_>>>()?.concat())
}
