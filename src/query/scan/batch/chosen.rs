//! The values of a [`Choice`], each read only at the rows that take its branch.

use std::cell::OnceCell;

use super::{Batch, Source};
use crate::Result;
use crate::kernels::{Bits, pick};
use crate::query::scan::choice::{Choice, Given};
use crate::query::scan::slab::Slab;
use crate::query::scan::{KeyId, cached};
use crate::sum::Amount;

/// The branches that a batch's rows take, kept for callers who read a long list a block at a time.
#[derive(Default)]
pub(super) struct Branchings {
    /// For the rows that were asked about first, which are often few and all that will be.
    of_some: OnceCell<Branching>,
    of_all: OnceCell<Branching>,
}

struct Branching {
    rows: Bits,
    /// Those of them that take each branch.
    taken: Vec<Bits>,
}

impl<'a> Batch<'a> {
    pub(super) fn chosen_ordinals(
        &self,
        choice @ (key, _): (KeyId, &Choice),
        rows: &[u32],
    ) -> Result<Vec<u32>> {
        let keys = self.scan.keys;
        self.chosen(choice, rows, |given, rows| match *given {
            Given::Key(source) => keys.renumbered((source, key), self.ordinals(source, rows)?),
            Given::Constant(ref text) => {
                Ok(keys.intern(key, std::slice::from_ref(text))?.repeat(rows.len()))
            }
        })
    }

    pub(super) fn chosen_amounts(
        &self,
        choice: (KeyId, &Choice),
        rows: &[u32],
    ) -> Result<Vec<Amount>> {
        self.chosen(choice, rows, |given, rows| match given {
            &Given::Key(source) => Ok(self.amounts(source, rows)?.iter().cloned().collect()),
            Given::Constant(text) => Ok(vec![Amount::of(text.as_deref()); rows.len()]),
        })
    }

    /// Those of `rows` at which a choice has a value.
    pub(super) fn with_chosen(&self, choice: (KeyId, &Choice), rows: &Bits) -> Result<Bits> {
        let mut present = rows.cleared();
        for (branch, taken) in choice.1.branches.iter().zip(self.taken_of(choice, rows)?) {
            let taken = rows.intersection(taken);
            present |= &match branch.then {
                Given::Constant(None) => continue,
                Given::Key(source) if branch.when.is_some() => self.present(source, &taken)?,
                _ => taken,
            };
        }
        Ok(present)
    }

    /// [`Batch::unchanged`] for a choice. A column that it reads matters only within its own branch.
    pub(super) fn remove_choices(
        &self,
        choice: (KeyId, &Choice),
        rows: &Bits,
        unchanged: &mut Bits,
    ) -> Result<()> {
        for (branch, taken) in
            choice.1.branches.iter().zip(self.taken_of(choice, &self.all_rows())?)
        {
            let follows = taken.shifted_up();
            let mut steady = taken.intersection(&follows).intersection(unchanged);
            if let Given::Key(source) = branch.then {
                self.remove_changes(source, &rows.intersection(taken), &mut steady)?;
            }
            *unchanged -= &taken.union(&follows).difference(&steady);
        }
        Ok(())
    }

    /// What `read` makes of each of `rows`, given what its branch gives. It is the default if that is
    /// nothing.
    fn chosen<T: Clone + Default>(
        &self,
        choice: (KeyId, &Choice),
        rows: &[u32],
        read: impl Fn(&Given, &[u32]) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let as_set = || {
            let mut set = self.no_rows();
            set.insert_all(rows);
            set
        };
        let taken = self.taken(choice, as_set, |known| known.at(rows).count() == rows.len())?;
        let mut values = vec![T::default(); rows.len()];
        for (branch, taken) in choice.1.branches.iter().zip(taken) {
            if matches!(branch.then, Given::Constant(None)) {
                continue;
            }
            match &taken.at(rows).to_vec()[..] {
                [] => {}
                all if all.len() == rows.len() => return read(&branch.then, rows),
                some => {
                    let found = some.iter().zip(read(&branch.then, &pick(rows, some))?);
                    found.for_each(|(&position, value)| values[position as usize] = value);
                }
            }
        }
        Ok(values)
    }

    /// The rows that take each branch, out of some that include `rows`.
    fn taken_of(&self, choice: (KeyId, &Choice), rows: &Bits) -> Result<&[Bits]> {
        self.taken(choice, || rows.clone(), |known| rows.difference(known).is_empty())
    }

    /// The same, out of a set that `covers` the `wanted` rows.
    fn taken(
        &self,
        choice @ (key, _): (KeyId, &Choice),
        wanted: impl FnOnce() -> Bits,
        covers: impl FnOnce(&Bits) -> bool,
    ) -> Result<&[Bits]> {
        let Branchings { of_some, of_all } = &**self.branchings[key.0].get_or_init(Box::default);
        let known = match of_some.get() {
            Some(known) if !covers(&known.rows) => {
                cached(of_all, || self.branching(choice, self.all_rows()))
            }
            _ => cached(of_some, || self.branching(choice, wanted())),
        };
        Ok(&known?.taken)
    }

    fn branching(&self, (key, choice): (KeyId, &Choice), rows: Bits) -> Result<Branching> {
        let (mut rest, mut taken) = (rows.clone(), Vec::new());
        for (number, branch) in choice.branches.iter().enumerate() {
            let passing = |slab: &'a Slab<'a>, rows: &Bits| slab.passing((key, number), rows);
            let own = match (&branch.when, &branch.then, &self.source) {
                _ if rest.is_empty() => rest.clone(),
                (Some(_), _, Source::InPlace(slab, _)) => passing(slab, &rest)?,
                (Some(_), _, Source::Gathered(it)) => rest.intersection(&it.copy(passing)?),
                (None, &Given::Key(source), _) => self.present(source, &rest)?,
                (None, Given::Constant(Some(_)), _) => rest.clone(),
                (None, Given::Constant(None), _) => rest.cleared(),
            };
            rest -= &own;
            taken.push(own);
        }
        Ok(Branching { rows, taken })
    }
}
