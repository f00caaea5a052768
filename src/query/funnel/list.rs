//! A funnel's list of users or of attempts.
//!
//! Counting shows who is listed. To show a key or a time, the listed users are matched again, and
//! this time every entry is told apart.

use super::chains::Chains;
use super::ordered::{Goal, Search, Side};
use super::pattern::{Pattern, Patterns};
use crate::kernels::{Bits, RankedBits};
use crate::query::list::ListRows;
use crate::query::scan::{Batch, Chunk};
use crate::{Cell, CellKind, Counted, Funnel, Listed, Result, Timestamp};

pub(super) struct List<'a> {
    query: &'a Funnel,
    patterns: &'a Patterns,
    listed: Listed,
    is_of_attempts: bool,
    has_times: bool,
}

/// How far some entries get through one pattern.
struct Progress<'b, 'a> {
    search: Option<Search<'b, 'a>>,
    /// For each step, the entries that reach it.
    reached: Vec<Bits>,
    /// If they were asked for: for each step, the chains up to it from all of those entries.
    chains: Vec<Chains>,
}

impl<'a> List<'a> {
    pub fn of(query: &'a Funnel, patterns: &'a Patterns) -> Option<List<'a>> {
        let (is_of_attempts, has_times) = (query.count == Counted::Attempts, query.lists_times());
        query.list.map(|listed| List { query, patterns, listed, is_of_attempts, has_times })
    }

    pub fn columns(&self) -> Vec<(String, CellKind)> {
        let mut columns = vec![("user".to_owned(), CellKind::Text)];
        columns.extend(self.is_of_attempts.then(|| ("time".to_owned(), CellKind::Time)));
        columns.push(("depth".to_owned(), CellKind::Count));
        columns.extend(self.query.by.iter().map(|key| (key.to_string(), CellKind::Text)));
        let timed = (1..=self.query.steps.len()).filter(|_| self.has_times);
        columns.extend(timed.map(|step| (format!("time_{step}"), CellKind::Time)));
        columns
    }

    /// `reached` has, for each pattern and each of its steps, the users who reach it.
    pub fn rows(&self, chunk: &Chunk<'_>, reached: &[Vec<Bits>]) -> Result<ListRows> {
        let users = match self.is_of_attempts {
            true => chunk.users_with(self.patterns.required.anchor)?,
            false => self.chosen(|pattern| &reached[pattern]),
        };
        if users.is_empty() {
            return Ok(ListRows::default());
        }
        let (users, columns) = match self.is_of_attempts || self.has_times || self.is_grouped() {
            true => self.describe(&chunk.batch_of(&users)?)?,
            false => (users.to_vec(), vec![self.depths(&reached[0], &users.to_vec())]),
        };
        ListRows::of_columns(chunk, &users, columns)
    }

    fn is_grouped(&self) -> bool {
        !self.patterns.by.is_empty()
    }

    /// The listed users or entries, given those that reach each step of each pattern.
    fn chosen<'r>(&self, reached: impl Fn(usize) -> &'r [Bits]) -> Bits {
        let (Listed::Reached(number) | Listed::Dropped(number)) = self.listed;
        let (pattern, step) = self.patterns.counting(number - 1);
        let reached = reached(pattern);
        match self.listed {
            Listed::Reached(_) => reached[step].clone(),
            Listed::Dropped(_) => reached[step].difference(&reached[step + 1]),
        }
    }

    /// The number of the last required step that each of some users or entries reaches.
    fn depths(&self, reached: &[Bits], members: &[u32]) -> Vec<Cell> {
        let depth = |&member: &u32| {
            let later = reached[1..].iter().take_while(|it| it.contains(member as usize));
            Cell::Count(self.patterns.required.slots[later.count()] as u64 + 1)
        };
        members.iter().map(depth).collect()
    }

    /// The user of each row of the list, and the other columns.
    fn describe(&self, batch: &Batch<'_>) -> Result<(Vec<u32>, Vec<Vec<Cell>>)> {
        let required = &self.patterns.required;
        let (entries, bounds) = (required.entries(batch)?, required.bounds(batch)?);
        let progress = self.patterns.iter().enumerate().map(|(number, pattern)| {
            let timed = number == 0 && !self.is_of_attempts;
            Progress::new((batch, &bounds), pattern, &entries, timed)
        });
        let progress = progress.collect::<Result<Vec<_>>>()?;
        let shown = match self.is_of_attempts {
            true => self.chosen(|pattern| &progress[pattern].reached),
            false => progress[0].best_entries(batch)?,
        };

        let (rows, mut columns) = (shown.to_vec(), Vec::new());
        if self.is_of_attempts {
            columns.push(batch.times(&rows)?.into_iter().map(Cell::from).collect());
        }
        columns.push(self.depths(&progress[0].reached, &rows));
        for &key in &self.patterns.by {
            let labels = batch.scan.keys.labels(key, &batch.ordinals(key, &rows)?)?;
            columns.push(labels.into_iter().map(Cell::from).collect());
        }
        if self.has_times {
            columns.extend(self.times(batch, &progress, RankedBits::new(shown))?);
        }
        Ok((batch.users_of(&rows), columns))
    }

    /// For each step, when the deepest chain from each of the `shown` entries takes it.
    fn times(
        &self,
        batch: &Batch<'_>,
        progress: &[Progress<'_, '_>],
        shown: RankedBits,
    ) -> Result<Vec<Vec<Cell>>> {
        let mut columns = vec![vec![Cell::Null; shown.len()]; self.query.steps.len()];
        for (pattern, progress) in self.patterns.iter().zip(progress) {
            let mut left = Bits::clone(&shown);
            for last in (pattern.first_counted..pattern.steps.len()).rev() {
                let entries = left.intersection(&progress.reached[last]);
                left -= &entries;
                let lines = shown.stretches_of(&entries.to_vec());
                let times = progress.times(batch, &entries, last)?;
                for (&slot, times) in pattern.slots.iter().zip(times).skip(pattern.first_counted) {
                    for (&line, time) in lines.iter().zip(times) {
                        columns[slot][line as usize] = time.into();
                    }
                }
            }
        }
        Ok(columns)
    }
}

impl<'b, 'a> Progress<'b, 'a> {
    fn new(
        (batch, bounds): (&'b Batch<'a>, &Bits),
        pattern: &'b Pattern,
        entries: &Bits,
        timed: bool,
    ) -> Result<Self> {
        let (units, from_step) = (&batch.no_rows(), pattern.first_counted);
        let goal = Goal { side: Side::Entries, timed, from_step, units };
        let search = Search::new(batch, pattern, (entries, bounds), goal)?;
        let found = search.as_ref().map(|search| search.find(&search.filled, goal));
        let (mut reached, mut chains) =
            found.transpose()?.map(|it| (it.reached, it.chains)).unwrap_or_default();
        reached.resize(pattern.steps.len(), batch.no_rows());
        chains.resize(pattern.steps.len(), Chains::default());
        reached[0] = entries.clone();
        if timed {
            chains[0] = Chains { starts: entries.to_vec(), ends: entries.to_vec() };
        }
        Ok(Progress { search, reached, chains })
    }

    /// For each user, the entry of the first of their deepest chains.
    fn best_entries(&self, batch: &Batch<'_>) -> Result<Bits> {
        let (mut best, mut places) = (batch.no_rows(), Vec::new());
        for chains in self.chains.iter().rev() {
            let left = batch.each_user().whole(&best).complement();
            let chains = chains.pick(&left.at(&chains.starts).to_vec());
            let firsts = chains.firsts(
                (batch, &batch.user_starts),
                &vec![0; chains.starts.len()],
                &mut places,
            )?;
            best.insert_all(&chains.pick(&firsts).starts);
        }
        Ok(best)
    }

    /// See [`Search::times`].
    fn times(&self, batch: &Batch<'_>, entries: &Bits, last: usize) -> Result<Vec<Vec<Timestamp>>> {
        match &self.search {
            Some(search) if last > 0 && !entries.is_empty() => search.times(entries, last),
            _ => Ok(vec![batch.times(&entries.to_vec())?]),
        }
    }
}
