//! Operators on the values of keys.

use foldhash::HashMap;

use super::{Batch, Source};
use crate::Result;
use crate::kernels::{Bits, RankedBits, Stretches, accelerated, map, pick};
use crate::query::scan::key_column::texts;
use crate::query::scan::recipe::{Formula, Recipe};
use crate::query::scan::slab::Slab;
use crate::query::scan::{KeyId, cached};
use crate::sum::Amounts;
use crate::time::Periods;

/// Looking up one row's hour costs about as much as a pass over this many rows, of which it decodes many.
const ROWS_PER_LOOKUP: usize = 5;

/// Names an entry of a key's column in some segment, or the ordinal of a computed key. Rows with the
/// same one have the same text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Stored {
    part: u32,
    slot: u32,
}

/// See [`Batch::unchanged`].
pub(crate) struct Unchanged {
    pub rows: Bits,
    /// Whether all other rows have values that their user has not had before, as with periods.
    pub never_repeats: bool,
}

/// The periods that a batch's rows lie in.
pub(super) struct RowPeriods {
    /// The rows whose period is not that of the row before.
    changes: Bits,
    /// Those rows and the first of each burst, and the ordinal that each has.
    starts: RankedBits,
    ordinals: Vec<u32>,
}

/// The positions at which `later` differs from what `earlier` has just before. Both are as long.
fn steps(earlier: &[u32], later: &[u32]) -> Bits {
    let mut steps = Bits::none(later.len());
    steps |= &Bits::of_pairs(earlier, later.get(1..).unwrap_or_default(), |a, b| a != b);
    steps.shifted_up()
}

impl<'a> Batch<'a> {
    /// [`Batch::ordinals`] for a key that is a period.
    pub(super) fn period_ordinals(&self, key: KeyId, rows: &[u32]) -> Result<Vec<u32>> {
        let periods = self.scan.keys.periods(key).expect("the key is a period");
        if let Some(known) = self.periods_for(key, rows.len())? {
            return Ok(pick(&known.ordinals, &known.starts.stretches_of(rows)));
        }
        if let Source::InPlace(slab, _) = self.source
            && let Some(mut ordinals) = slab.times()?.periods_of_buckets(periods, rows)?
        {
            let doubtful = Bits::of(&ordinals, |it| it == 0).to_vec();
            let found = self.periods_of_bursts(periods, &pick(rows, &doubtful))?;
            doubtful.into_iter().zip(found).for_each(|(at, it)| ordinals[at as usize] = it);
            return Ok(ordinals);
        }
        self.periods_of_bursts(periods, rows)
    }

    fn periods_of_bursts(&self, periods: &Periods, rows: &[u32]) -> Result<Vec<u32>> {
        let bounds = self.bounds(rows)?;
        let mut numbers = periods.numbers(&bounds, |(earliest, _)| earliest);
        let doubtful =
            Bits::of_pairs(&numbers, &periods.numbers(&bounds, |it| it.1), |a, b| a != b);
        let exact = periods.numbers(&self.times(&doubtful.select(rows))?, |time| time);
        doubtful.iter().zip(exact).for_each(|(position, number)| numbers[position] = number);
        accelerated!(|_| numbers.iter_mut().for_each(|number| *number += 1));
        Ok(numbers)
    }

    /// [`Batch::ordinals`] for a set.
    pub fn ordinals_of(&self, key: KeyId, rows: &Bits) -> Result<Vec<u32>> {
        self.ordinals_of_many(key, rows)?.map_or_else(|| self.ordinals(key, &rows.to_vec()), Ok)
    }

    /// The same for a set whose members have been `listed` already.
    pub fn ordinals_of_listed(&self, key: KeyId, rows: &Bits, listed: &[u32]) -> Result<Vec<u32>> {
        // A pass over the set would find most of its words empty.
        if listed.len() < rows.words.len() {
            return self.ordinals(key, listed);
        }
        self.ordinals_of_many(key, rows)?.map_or_else(|| self.ordinals(key, listed), Ok)
    }

    /// The ordinals of a set, if it has so many of the key's values that it is quicker than its list.
    fn ordinals_of_many(&self, key: KeyId, rows: &Bits) -> Result<Option<Vec<u32>>> {
        if self.scan.keys.periods(key).is_some()
            && let Some(known) = self.periods_for(key, rows.count())?
        {
            return Ok(known.starts.pick_once(rows, &known.ordinals));
        }
        let Source::InPlace(slab, _) = self.source else { return Ok(None) };
        slab.ordinals_of(key, rows)
    }

    /// The amount that each of `rows` has for a key.
    pub fn amounts(&self, key: KeyId, rows: &[u32]) -> Result<Amounts<'a>> {
        let shared = match &self.scan.plan.recipes[key.0] {
            Recipe::Stored | Recipe::Mapped => self.each(rows, |slab, it| slab.amounts(key, it))?,
            Recipe::Choice(choice) => {
                let own = self.chosen_amounts((key, choice), rows)?;
                return Ok(Amounts { own, ..Amounts::default() });
            }
            Recipe::Formula(formula) if let Some(calculation) = self.scan.plan.calculation(key) => {
                let own = self.calculated_amounts((key, formula), calculation, rows)?;
                return Ok(Amounts { own, ..Amounts::default() });
            }
            _ => self.scan.keys.amounts_by_ordinal(key, &self.ordinals(key, rows)?)?,
        };
        Ok(Amounts { shared, ..Amounts::default() })
    }

    /// Rows that are known to have the same user and values of `keys` as the row before. It looks
    /// only as hard as pays for someone who would otherwise read the values of `rows`.
    pub fn unchanged(&self, keys: &[KeyId], rows: &Bits) -> Result<Unchanged> {
        let (mut unchanged, mut never_repeats) = (self.same_user().clone(), true);
        for &key in keys {
            let is_period = self.scan.keys.periods(key).is_some();
            never_repeats &= is_period && self.periods_for(key, rows.count())?.is_some();
            self.remove_changes(key, rows, &mut unchanged)?;
        }
        if let Source::Gathered(gathered) = &self.source {
            unchanged -= gathered.range_starts();
            never_repeats = false;
        }
        Ok(Unchanged { rows: unchanged, never_repeats })
    }

    pub(super) fn remove_changes(
        &self,
        key: KeyId,
        rows: &Bits,
        unchanged: &mut Bits,
    ) -> Result<()> {
        let or_all = |slab: &Slab<'_>, it: Option<Bits>| it.unwrap_or_else(|| slab.all_rows());
        match &self.scan.plan.recipes[key.0] {
            _ if unchanged.is_empty() => {}
            Recipe::Stored | Recipe::Mapped => {
                *unchanged -= &self.bits(|slab| Ok(or_all(slab, slab.changes(key)?)))?;
            }
            Recipe::Period(_) => match self.periods_for(key, rows.count())? {
                Some(periods) => *unchanged -= &periods.changes,
                None => *unchanged = self.no_rows(),
            },
            Recipe::User => {}
            Recipe::Time => *unchanged = self.no_rows(),
            &Recipe::During(span) => {
                let inside = self.during(span)?;
                let follows = inside.shifted_up();
                *unchanged -= &inside.difference(&follows).union(&follows.difference(&inside));
            }
            Recipe::Touch(_) => {
                *unchanged -= &self.bits(|slab| Ok(or_all(slab, slab.trail(key).changes())))?;
            }
            _ if let Some(it) = self.scan.plan.calculation(key).filter(|it| it.0.is_stepwise()) => {
                self.remove_steps(it, rows, unchanged)?;
            }
            Recipe::Choice(choice) => self.remove_choices((key, choice), rows, unchanged)?,
            Recipe::Formula(Formula { inputs, .. }) => {
                inputs.iter().try_for_each(|&it| self.remove_changes(it, rows, unchanged))?;
            }
        }
        Ok(())
    }

    /// The periods of all rows, if the key is a period and that is quicker than so many `lookups`.
    fn periods_for(&self, key: KeyId, lookups: usize) -> Result<Option<&RowPeriods>> {
        let (cell, Some(periods)) = (&self.periods[key.0], self.scan.keys.periods(key)) else {
            return Ok(None);
        };
        let are_few = periods.are_short && lookups * ROWS_PER_LOOKUP < self.rows.len();
        if cell.get().is_none() && (are_few || !self.is_worth_a_pass(lookups)?) {
            return Ok(None);
        }
        cached(cell, || self.row_periods(periods)).map(Some)
    }

    fn row_periods(&self, periods: &Periods) -> Result<RowPeriods> {
        let burst_starts = self.burst_starts()?;
        let [starts, ends] = self.bursts()?.periods(periods);
        let mut changes = steps(&ends, &starts).deposit(burst_starts);

        // Only the few bursts that end in another period need their gaps.
        let cut_bursts = Bits::of_pairs(&starts, &ends, |start, end| start != end);
        let cut = cut_bursts.deposit(burst_starts);
        let rows = Stretches { joined: &self.same_burst()? }.onward(&cut).to_vec();
        let times = match self.source {
            Source::InPlace(slab, _) => slab.times()?.times_in(&cut_bursts)?,
            Source::Gathered(_) => self.times(&rows)?,
        };
        let numbers = periods.numbers(&times, |time| time);
        let (mut all_starts, mut copied) = (Bits::clone(burst_starts), 0);
        let mut ordinals = Vec::with_capacity(starts.len() + rows.len());
        for position in steps(&numbers, &numbers).iter() {
            let row = rows[position] as usize;
            if !cut.contains(row) {
                let bursts = burst_starts.rank(row);
                ordinals.extend_from_slice(&starts[copied..bursts]);
                ordinals.push(numbers[position]);
                changes.insert(row);
                all_starts.insert(row);
                copied = bursts;
            }
        }
        ordinals.extend_from_slice(&starts[copied..]);
        accelerated!(|_| ordinals.iter_mut().for_each(|number| *number += 1));
        Ok(RowPeriods { changes, starts: RankedBits::new(all_starts), ordinals })
    }

    /// Those of `rows` whose value of `key` is not that of the one before among them. A user's first
    /// may be there or not.
    pub fn differing(&self, key: KeyId, rows: &Bits) -> Result<Bits> {
        let firsts = Stretches { joined: &self.unchanged(&[key], rows)?.rows }.firsts(rows);
        let ordinals = self.ordinals_of(key, &firsts)?;
        Ok(steps(&ordinals, &ordinals).deposit(&RankedBits::new(firsts)))
    }

    /// What each of `rows` has in a key's column, for rows that are shown and not counted.
    pub fn stored(&self, key: KeyId, rows: &[u32]) -> Result<Vec<Stored>> {
        if !matches!(self.scan.plan.recipes[key.0], Recipe::Stored) {
            return Ok(map(self.ordinals(key, rows)?, |slot| Stored { part: 0, slot }));
        }
        self.each(rows, |slab, rows| {
            let part = self.scan.parts.element_offset(slab.part).expect("it is the scan's") as u32;
            Ok(map(slab.slots(key.0, rows)?, |slot| Stored { part, slot }))
        })
    }

    /// The text of each.
    pub fn texts(&self, key: KeyId, stored: &[Stored]) -> Result<Vec<Option<String>>> {
        if !matches!(self.scan.plan.recipes[key.0], Recipe::Stored) {
            return self.scan.keys.labels(key, &map(stored, |stored| stored.slot));
        }
        let mut by_part: HashMap<u32, (Vec<usize>, Vec<u32>)> = HashMap::default();
        for (position, &Stored { part, slot }) in stored.iter().enumerate() {
            let (positions, slots) = by_part.entry(part).or_default();
            positions.push(position);
            slots.push(slot);
        }
        let mut found = vec![None; stored.len()];
        for (part, (positions, slots)) in by_part {
            let Some(column) = &self.scan.parts[part as usize].sources[key.0] else { continue };
            let texts = positions.into_iter().zip(texts(&column.stored, &slots)?);
            texts.for_each(|(position, text)| found[position] = text);
        }
        Ok(found)
    }
}
