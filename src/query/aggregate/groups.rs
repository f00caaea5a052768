//! Dense numbers for the combinations of some keys' values.

use super::{Grouped, MANY_GROUPS, Pairs};
use crate::kernels::{Bits, RankedBits, Stretches, pick};
use crate::query::executor::{Executor, HeapSize};
use crate::query::scan::{Batch, GroupValue, KeyId, Keys, Unchanged};
use crate::{Control, Reservation, Result};

type Values<'a> = &'a (dyn Fn(usize, &[u32]) -> Result<Vec<GroupValue>> + Sync);

/// Numbers the groups that one thread meets, and perhaps a few more, from 0. With no keys there is one.
pub(crate) struct Groups<'k> {
    pub keys: &'k [KeyId],
    /// Each pairs the group of the keys before it with the ordinal of its own.
    levels: Vec<Pairs>,
    /// A worker's memory is reserved only after a chunk, which may add megabytes for each key. So the
    /// levels reserve their own as they grow.
    memory: Vec<Reservation>,
    reserved: usize,
}

/// Some rows, cut into runs that each have one user and one group.
pub(crate) struct Runs {
    /// The first row of each.
    pub starts: RankedBits,
    pub first_rows: Vec<u32>,
    pub groups: Vec<u32>,
    /// Whether it is known that no user has two with the same group.
    pub are_distinct: bool,
}

impl Runs {
    /// The group of each of some rows, which must be among those that were cut.
    pub fn groups_of(&self, rows: &[u32]) -> Vec<u32> {
        if rows == self.first_rows {
            return self.groups.clone();
        }
        pick(&self.groups, &self.starts.stretches_of(rows))
    }
}

impl<'k> Groups<'k> {
    pub fn new(keys: &'k [KeyId]) -> Groups<'k> {
        let levels = keys.iter().map(|_| Pairs::default()).collect();
        Groups { keys, levels, memory: Vec::new(), reserved: 0 }
    }

    pub fn len(&self) -> usize {
        self.levels.last().map_or(1, Pairs::len)
    }

    /// Each group, as its group for all keys but the last and its ordinal for that one.
    pub fn last_level(&self) -> Option<&Pairs> {
        self.levels.last()
    }

    /// Leaves the groups of all keys but the last, and returns that key and the [`Self::last_level`].
    pub fn pop_level(&mut self) -> Option<(KeyId, Pairs)> {
        let (&last, others) = self.keys.split_last()?;
        self.keys = others;
        Some((last, self.levels.pop()?))
    }

    /// The groups of `len` things, given their `ordinals` for the key at each position.
    pub fn number(
        &mut self,
        (len, control): (usize, &Control),
        mut ordinals: impl FnMut(usize) -> Result<Vec<u32>>,
    ) -> Result<Vec<u32>> {
        let mut groups = vec![0; len];
        for position in 0..self.levels.len() {
            let (level, ordinals) = (&mut self.levels[position], ordinals(position)?);
            groups = match position == 0 && level.adopt(&ordinals) {
                true => ordinals,
                false => level.number_in_parts(groups, &ordinals, control)?,
            };
            if let more @ 1.. = self.heap_bytes() {
                let memory = control.reservation();
                memory.grow(more as u64, MANY_GROUPS)?;
                self.memory.push(memory);
                self.reserved += more;
            }
        }
        Ok(groups)
    }

    pub fn of_rows(&mut self, batch: &Batch<'_>, rows: &[u32]) -> Result<Vec<u32>> {
        let keys = self.keys;
        self.number((rows.len(), batch.scan.control), |position| {
            batch.ordinals(keys[position], rows)
        })
    }

    /// Cuts `rows` into runs, which reach no further than the rows that are known to be `unchanged`.
    pub fn runs(&mut self, batch: &Batch<'_>, rows: &Bits, unchanged: &Unchanged) -> Result<Runs> {
        let starts = Stretches { joined: &unchanged.rows }.firsts(rows);
        Ok(Runs { are_distinct: unchanged.never_repeats, ..self.singly(batch, &starts)? })
    }

    /// Makes each of `rows` a run of its own.
    pub fn singly(&mut self, batch: &Batch<'_>, rows: &Bits) -> Result<Runs> {
        let (starts, first_rows, keys) = (RankedBits::new(rows.clone()), rows.to_vec(), self.keys);
        let groups = self.number((first_rows.len(), batch.scan.control), |position| {
            batch.ordinals_of_listed(keys[position], rows, &first_rows)
        })?;
        Ok(Runs { starts, first_rows, groups, are_distinct: false })
    }

    /// Takes in another thread's groups, and returns the number that each has here.
    pub fn absorb(&mut self, other: Groups<'_>) -> Vec<u32> {
        // Its own levels grow by about as much as the other's give up.
        self.memory.extend(other.memory);
        self.reserved += other.reserved;
        let levels = self.levels.iter_mut().zip(other.levels);
        levels.fold(vec![0], |before, (own, it)| own.absorb(&before, &it))
    }

    /// See [`Grouped::largest`].
    pub fn largest(
        &self,
        (executor, keys): (&Executor<'_>, &Keys<'_>),
        sizes: &[u64],
        top: usize,
    ) -> Result<Grouped<u32>> {
        let values = |position: usize, ordinals: &[u32]| keys.values(self.keys[position], ordinals);
        self.largest_with((executor, &values), sizes, top)
    }

    /// The same, given the `values` of some ordinals of the key at a position.
    pub fn largest_with(
        &self,
        (executor, values): (&Executor<'_>, Values<'_>),
        sizes: &[u64],
        top: usize,
    ) -> Result<Grouped<u32>> {
        if self.keys.is_empty() {
            return Ok(Grouped::default());
        }
        let ordinals = |groups: &[u32]| {
            let later = self.levels[1..].iter();
            let firsts = later.rfold(groups.to_vec(), |groups, it| pick(&it.firsts, &groups));
            pick(&self.levels[0].seconds, &firsts)
        };
        Grouped::largest(executor, sizes, top, (&ordinals, &|groups| self.names(values, groups)))
    }

    fn names(&self, values: Values<'_>, groups: &[u32]) -> Result<Vec<Vec<GroupValue>>> {
        let mut names = vec![vec![GroupValue::Missing; self.keys.len()]; groups.len()];
        let mut groups = groups.to_vec();
        for (position, level) in self.levels.iter().enumerate().rev() {
            let values = values(position, &pick(&level.seconds, &groups))?;
            names.iter_mut().zip(values).for_each(|(name, value)| name[position] = value);
            groups = pick(&level.firsts, &groups);
        }
        Ok(names)
    }
}

/// Only what it has not reserved itself.
impl HeapSize for Groups<'_> {
    fn heap_bytes(&self) -> usize {
        self.levels.iter().map(Pairs::heap_bytes).sum::<usize>().saturating_sub(self.reserved)
    }
}
