//! From ids to user numbers and back, across the runs of a shard.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::files::Files;
use crate::Result;
use crate::format::manifest::IdRunEntry;
use crate::format::{IdKind, UserId, UserNumber};

/// A search costs about as much as stepping over this many ids.
const STEPS_PER_SEARCH: usize = 24;

impl Files {
    pub fn id_of(&self, runs: &[IdRunEntry], number: UserNumber) -> Result<Option<UserId>> {
        match runs.get(runs.partition_point(|run| run.end <= number.0)) {
            Some(entry) => self.id_file(entry)?.run(entry)?.id(number),
            None => Ok(None),
        }
    }

    /// [`Files::id_of`] for many numbers. It is quickest if they rise.
    pub fn ids_of(
        &self,
        runs: &[IdRunEntry],
        numbers: &[UserNumber],
    ) -> Result<Vec<Option<UserId>>> {
        let run_of = |number: &UserNumber| runs.partition_point(|run| run.end <= number.0);
        let mut ids = Vec::with_capacity(numbers.len());
        for numbers in numbers.chunk_by(|a, b| run_of(a) == run_of(b)) {
            let Some(entry) = runs.get(run_of(&numbers[0])) else {
                ids.resize(ids.len() + numbers.len(), None);
                continue;
            };
            let file = self.id_file(entry)?;
            let mut cursor = file.run(entry)?.ids();
            for same in numbers.chunk_by(|a, b| a == b) {
                ids.resize(ids.len() + same.len(), cursor.id_of(same[0])?);
            }
        }
        Ok(ids)
    }

    /// The number of each of `ids`, which must rise, where `runs` have one.
    pub fn numbers_of(
        &self,
        runs: &[IdRunEntry],
        ids: &[(IdKind, &str)],
    ) -> Result<Vec<Option<UserNumber>>> {
        let mut numbers = vec![None; ids.len()];
        for entry in runs {
            let file = self.id_file(entry)?;
            let run = file.run(entry)?;
            let unknown = numbers.iter().filter(|number| number.is_none()).count();
            let wanted = ids.iter().zip(&mut numbers).filter(|(_, number)| number.is_none());
            if unknown * STEPS_PER_SEARCH < run.len() as usize {
                for (&(kind, text), number) in wanted {
                    *number = run.find(kind, text)?;
                }
                continue;
            }
            let (mut wanted, mut stored) = (wanted.peekable(), run.ids());
            while wanted.peek().is_some()
                && let Some((kind, text, found)) = stored.next()?
            {
                while wanted.next_if(|(id, _)| **id < (kind, text)).is_some() {}
                if let Some((_, number)) = wanted.next_if(|(id, _)| **id == (kind, text)) {
                    *number = Some(found);
                }
            }
        }
        Ok(numbers)
    }

    /// The numbers that `runs` give to devices, rising.
    pub fn devices(&self, runs: &[IdRunEntry]) -> Result<Vec<u32>> {
        let mut numbers = Vec::new();
        for entry in runs {
            numbers.extend(self.id_file(entry)?.run(entry)?.devices()?);
        }
        numbers.sort_unstable();
        Ok(numbers)
    }

    /// Visits the ids of all `runs`, in order of kind and then text.
    pub fn merge_ids(
        &self,
        runs: &[IdRunEntry],
        mut visit: impl FnMut(&UserId, UserNumber) -> Result<()>,
    ) -> Result<()> {
        let files = runs.iter().map(|entry| self.id_file(entry)).collect::<Result<Vec<_>>>()?;
        let cursors = files.iter().zip(runs).map(|(file, entry)| Ok(file.run(entry)?.ids()));
        let mut cursors = cursors.collect::<Result<Vec<_>>>()?;
        let mut next_of = |run: usize| -> Result<_> {
            let head = cursors[run].next()?;
            Ok(head.map(|(kind, text, n)| Reverse((UserId { kind, text: text.into() }, n, run))))
        };

        let mut heads = BinaryHeap::new();
        for run in 0..runs.len() {
            heads.extend(next_of(run)?);
        }
        while let Some(Reverse((id, number, run))) = heads.pop() {
            visit(&id, number)?;
            heads.extend(next_of(run)?);
        }
        Ok(())
    }
}
