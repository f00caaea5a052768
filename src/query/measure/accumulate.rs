//! Adding the rows of chunks to their cells.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::dense::Detail;
use super::extremes::Extremes;
use super::histogram::Histogram;
use super::occurrences::Occurrences;
use super::sample::Sample;
use super::sheet::{Column, Sheet};
use super::visits::{FRESH, VisitCounter, VisitList};
use super::{Counted, Layout, Pass, Program, Term};
use crate::kernels::{Bits, RankedBits, Stretches};
use crate::query::aggregate::{Groups, Runs, first, merge_at, update_at};
use crate::query::executor::HeapSize;
use crate::query::scan::{Batch, Chunk, KeyId, Selection, cached};
use crate::sum::{Amounts, Total};
use crate::{DEFAULT_GAP, Result};

/// One thread's cells, or those of one chunk's users.
pub(super) struct Accumulator<'p> {
    program: &'p Program,
    groups: Groups<'p>,
    cells: usize,
    /// If the cells are users, which they are.
    users: Option<RankedBits>,
    /// One for each term.
    states: Vec<State>,
    /// If only the groups of some rows have cells: those rows, and one cell for all the others.
    split: Option<(Selection, Box<Accumulator<'p>>)>,
}

/// Which of a pass's rows an accumulator takes.
#[derive(Clone, Copy)]
enum Share {
    All,
    Inside(Selection),
    Outside(Selection),
}

enum State {
    Counts(Vec<u64>),
    Visits(VisitCounter),
    Sums(Vec<Total>),
    Values(Occurrences),
    Numbers(Box<Sample>),
    Extremes(Extremes),
}

/// Those rows of a pass that have a value for some key, which its terms share.
struct Valued<'a> {
    key: KeyId,
    rows: Bits,
    listed: Vec<u32>,
    cells: Vec<u32>,
    amounts: OnceCell<Amounts<'a>>,
}

impl<'a> Valued<'a> {
    fn new(key: KeyId, (batch, rows, runs): (&Batch<'a>, &Bits, &Runs)) -> Result<Valued<'a>> {
        let rows = batch.present(key, rows)?;
        let listed = if rows == *runs.starts { runs.first_rows.clone() } else { rows.to_vec() };
        let cells = runs.groups_of(&listed);
        Ok(Valued { key, rows, listed, cells, amounts: OnceCell::new() })
    }

    fn amounts(&self, batch: &Batch<'a>) -> Result<&Amounts<'a>> {
        cached(&self.amounts, || batch.amounts(self.key, &self.listed))
    }
}

impl HeapSize for Accumulator<'_> {
    fn heap_bytes(&self) -> usize {
        let states = self.states.iter().map(|state| match state {
            State::Counts(counts) => counts.heap_bytes(),
            State::Visits(counter) => counter.heap_bytes(),
            State::Sums(totals) => totals.capacity() * size_of::<Total>(),
            State::Values(occurrences) => occurrences.heap_bytes(),
            State::Numbers(sample) => sample.heap_bytes(),
            State::Extremes(extremes) => extremes.heap_bytes(),
        });
        let others = self.split.as_ref().map_or(0, |(_, others)| others.heap_bytes());
        self.groups.heap_bytes() + states.sum::<usize>() + others
    }
}

impl<'p> Accumulator<'p> {
    pub fn new(program: &'p Program) -> Accumulator<'p> {
        Accumulator::by(program, program.keys())
    }

    fn by(program: &'p Program, keys: &'p [KeyId]) -> Accumulator<'p> {
        let states = program.terms.iter().map(|(_, term)| match term {
            Term::Events | Term::SessionNanos => State::Counts(Vec::new()),
            Term::Visits => State::Visits(VisitCounter::default()),
            Term::Sum(_) => State::Sums(Vec::new()),
            Term::Numbers(_) => State::Numbers(Box::default()),
            Term::Values(_) => State::Values(Occurrences::new(Detail::Presence)),
            Term::Extremes(_) => State::Extremes(Extremes::default()),
        });
        let (groups, states) = (Groups::new(keys), states.collect());
        Accumulator { program, cells: groups.len(), groups, users: None, states, split: None }
    }

    /// With cells only for the groups of some `rows`. The others count toward totals and warnings.
    pub fn of_leaders(program: &'p Program, rows: Selection) -> Accumulator<'p> {
        let split = Some((rows, Box::new(Accumulator::by(program, &[]))));
        Accumulator { split, ..Accumulator::new(program) }
    }

    /// A sheet with the one cell of those others.
    pub fn take_others(&mut self) -> Option<Sheet> {
        self.split.take().map(|(_, others)| others.finish().1)
    }

    /// With a cell for each of some `users` of one chunk. The program may read no others' rows.
    pub fn of_users(program: &'p Program, users: Bits) -> Accumulator<'p> {
        let users = RankedBits::new(users);
        Accumulator { cells: users.len(), users: Some(users), ..Accumulator::new(program) }
    }

    pub fn add(&mut self, chunk: &Chunk<'_>) -> Result<()> {
        let program = self.program;
        let batches = match program.order() {
            Some(reach) => chunk.batches(reach)?,
            None => chunk.unordered_batches(),
        };
        for (number, pass) in program.passes.iter().enumerate() {
            let add =
                |to: &mut Accumulator<'_>, share| to.add_pass((number, share), chunk, &batches);
            match &mut self.split {
                None => add(self, Share::All)?,
                Some((_, others)) if pass.counted == Counted::InFirstCell => {
                    add(others, Share::All)?
                }
                &mut Some((rows, ref mut others)) => {
                    add(others, Share::Outside(rows))?;
                    add(self, Share::Inside(rows))?;
                }
            }
        }
        Ok(())
    }

    fn add_pass(
        &mut self,
        (number, share): (usize, Share),
        chunk: &Chunk<'_>,
        batches: &[Batch<'_>],
    ) -> Result<()> {
        let Program { layout, passes, terms, own_time, own_periods, .. } = self.program;
        let pass = passes[number];
        let own = || terms.iter().enumerate().filter(|(_, term)| term.0 == number);
        let visited = own().find(|(_, term)| term.1 == Term::Visits).map(|(position, _)| position);
        // The users of groups do not add up, so nobody reads those of the others.
        let visited = visited.filter(|_| !matches!(share, Share::Outside(_)));
        let is_plain_total = pass.counted == Counted::InFirstCell && pass.day.is_none();

        let mut visits = Vec::new();
        for batch in batches.iter().filter(|_| !is_plain_total) {
            batch.check()?;
            let all = batch.selection(pass.rows)?;
            let rows = &*match share {
                Share::All => Cow::Borrowed(all),
                Share::Inside(some) => Cow::Owned(all.intersection(batch.selection(some)?)),
                Share::Outside(some) => Cow::Owned(all.difference(batch.selection(some)?)),
            };
            if rows.is_empty() {
                continue;
            }
            let runs = self.runs(batch, rows, pass)?;
            let mut valued = None::<Valued<'_>>;
            for (position, &(_, term)) in own() {
                let state = &mut self.states[position];
                let Some(key) = term.key() else {
                    state.add_rows(term, (batch, rows, &runs))?;
                    continue;
                };
                if let State::Extremes(extremes) = state
                    && *own_time == Some(key)
                {
                    extremes.add_times((batch, rows, &runs), self.cells)?;
                    continue;
                }
                let telling = match term {
                    // Where a value stays the same, one row shows it.
                    Term::Values(_) if rows.count() > batch.users.len() => {
                        let joined = &batch.unchanged(&[key], rows)?.rows.difference(&runs.starts);
                        Some(Stretches { joined }.firsts(rows))
                    }
                    Term::Extremes(_) if own_periods.contains(&key) => {
                        let own = Stretches { joined: &batch.same_user().difference(&runs.starts) };
                        Some(own.firsts(rows).union(&own.lasts(rows)))
                    }
                    _ => None,
                };
                if let Some(rows) = &telling {
                    state.add_values(
                        batch,
                        &Valued::new(key, (batch, rows, &runs))?,
                        self.cells,
                    )?;
                    continue;
                }
                let known = valued.take().filter(|it| it.key == key);
                let values = known.map_or_else(|| Valued::new(key, (batch, rows, &runs)), Ok)?;
                state.add_values(batch, valued.insert(values), self.cells)?;
            }
            if visited.is_some() {
                let listed = &runs.first_rows;
                let days = pass.day.map(|day| batch.ordinals_of_listed(day, &runs.starts, listed));
                let (users, days) = (batch.users_of(listed), days.transpose()?);
                visits.push(VisitList { users, days, cells: runs.groups });
            }
        }

        let Some(State::Visits(counter)) = visited.map(|it| &mut self.states[it]) else {
            return Ok(());
        };
        if is_plain_total {
            let users = chunk.users_with(pass.rows)?.count() as u64;
            first(&mut counter.cells, 1)[0][FRESH] += users;
        } else if let (Layout::Series { reach, .. }, Some(cells)) =
            (layout, self.groups.last_level())
        {
            let Some(visits) = VisitList::joined(visits, chunk.room()) else { return Ok(()) };
            match pass.counted {
                Counted::AcrossGroups => {
                    counter.count_in_one_series(&visits, &cells.seconds, *reach)
                }
                _ => counter.add_series(&visits, cells, *reach),
            }
        } else {
            counter.add(visits, (chunk.room(), self.cells));
        }
        Ok(())
    }

    /// Cuts `rows`, which has some, into runs that each have one cell.
    fn runs(&mut self, batch: &Batch<'_>, rows: &Bits, pass: Pass) -> Result<Runs> {
        let keys = if pass.counted == Counted::InFirstCell { &[] } else { self.groups.keys };

        let starts = if keys.is_empty() && pass.day.is_none() && self.users.is_none() {
            Stretches { joined: &batch.all_rows() }.firsts(rows)
        } else if rows.count() < batch.users.len() {
            // Looking for runs pays only if a user has several rows.
            rows.clone()
        } else {
            let cutting = Vec::from_iter(keys.iter().copied().chain(pass.day));
            Stretches { joined: &batch.unchanged(&cutting, rows)?.rows }.firsts(rows)
        };
        if !keys.is_empty() {
            let runs = self.groups.singly(batch, &starts)?;
            self.cells = self.groups.len();
            return Ok(runs);
        }
        let first_rows = starts.to_vec();
        let groups = match &self.users {
            Some(users) => users.stretches_of(&batch.users_of(&first_rows)),
            None => vec![0; first_rows.len()],
        };
        Ok(Runs { starts: RankedBits::new(starts), first_rows, groups, are_distinct: false })
    }

    /// Its groups, and a sheet whose values are still ordinals.
    pub fn finish(self) -> (Groups<'p>, Sheet) {
        let columns = self.states.into_iter().map(|state| match state {
            State::Counts(counts) => Column::Counts(counts),
            State::Visits(counter) => Column::Visits(counter.finish()),
            State::Sums(totals) => Column::Sums(totals),
            State::Values(all) => Column::Values(Histogram::new(all.finish(self.cells))),
            State::Numbers(sample) => Column::Values(sample.finish(self.cells)),
            State::Extremes(extremes) => Column::Values(extremes.finish(self.cells)),
        });
        (self.groups, Sheet::new(self.cells, columns.collect()))
    }
}

impl State {
    /// For a term that reads no value. Visits are added apart.
    fn add_rows(
        &mut self,
        term: Term,
        (batch, rows, runs): (&Batch<'_>, &Bits, &Runs),
    ) -> Result<()> {
        match (self, term) {
            (State::Counts(counts), Term::Events) if runs.groups.len() == rows.count() => {
                merge_at(counts, &runs.groups, std::iter::repeat(1));
            }
            (State::Counts(counts), Term::Events) => {
                let lengths = rows.counts_from(&runs.starts);
                merge_at(counts, &runs.groups, lengths.into_iter().map(u64::from));
            }
            (State::Counts(nanos), _) => {
                let starts = batch.session_starts(rows, DEFAULT_GAP)?;
                let ends = Stretches { joined: &starts.complement() }.lasts(rows).to_vec();
                merge_at(nanos, &runs.groups_of(&ends), batch.durations(&starts.to_vec(), &ends)?);
            }
            _ => {}
        }
        Ok(())
    }

    /// For a term that reads some `values`, when there are so many `cells`.
    fn add_values<'a>(
        &mut self,
        batch: &Batch<'a>,
        values: &Valued<'a>,
        cells: usize,
    ) -> Result<()> {
        let Valued { key, rows, listed, .. } = values;
        match self {
            State::Sums(totals) => {
                update_at(totals, &values.cells, values.amounts(batch)?.iter(), Total::add);
            }
            State::Values(all) => {
                all.add(&values.cells, &batch.ordinals_of_listed(*key, rows, listed)?, cells)
            }
            State::Numbers(sample) => {
                sample.add(*key, (batch, rows, listed, &values.cells), cells)?
            }
            State::Extremes(extremes) => {
                extremes.add(
                    *key,
                    (batch, listed, &values.cells),
                    values.amounts(batch)?,
                    cells,
                )?;
            }
            State::Counts(_) | State::Visits(_) => {}
        }
        Ok(())
    }
}
