//! Takes the rows of a list from the threads that find them to the caller.
//!
//! A long list costs more to complete and to print than to find, so those threads do that too.

use super::executor::{Admit, Executor, HeapSize, Workers};
use super::scan::{Chunk, Keys, Plan};
use crate::format::UserNumber;
use crate::{Cell, Result, Table, UserId};

/// Rows of a list, each with its user, in order of user.
#[derive(Default)]
pub(crate) struct ListRows(pub Vec<(UserNumber, Vec<Cell>)>);

impl ListRows {
    /// A row for each of a chunk's `users`: their id, and then a cell from each of `columns`.
    pub fn of_columns(
        chunk: &Chunk<'_>,
        users: &[u32],
        columns: Vec<Vec<Cell>>,
    ) -> Result<ListRows> {
        let mut columns = Vec::from_iter(columns.into_iter().map(Vec::into_iter));
        let row = |(&user, id): (&u32, UserId)| {
            let mut cells = Vec::with_capacity(columns.len() + 1);
            cells.push(id.text.into());
            cells.extend(columns.iter_mut().filter_map(Iterator::next));
            (chunk.number(user as usize), cells)
        };
        Ok(ListRows(users.iter().zip(chunk.ids(users)?).map(row).collect()))
    }
}

impl HeapSize for ListRows {
    fn heap_bytes(&self) -> usize {
        self.0.iter().map(|(_, cells)| Table::row_bytes(cells)).sum()
    }
}

/// Gives the text of some rows.
pub(super) type Print<'a> = &'a (dyn Fn(&Table) -> Result<Vec<u8>> + Sync);

/// Takes each part of a list: its rows or, if they were printed, just its columns and their text.
pub(super) type Sink<'a> = &'a mut dyn FnMut(Table, &[u8]) -> Result<()>;

/// What one task gives. Its rows are gone if they were printed.
#[derive(Default)]
pub(super) struct Part {
    pub rows: ListRows,
    pub text: Vec<u8>,
}

impl HeapSize for Part {
    fn heap_bytes(&self) -> usize {
        self.rows.heap_bytes() + self.text.len()
    }
}

/// What becomes of the rows of a list. Each function gets their shard too.
pub(super) struct Emit<'a> {
    /// Runs on the thread that found them.
    pub finish: &'a (dyn Fn(usize, ListRows) -> Result<Part> + Sync),
    /// Runs on the caller's thread, in order.
    pub take: &'a mut dyn FnMut(usize, Part) -> Result<()>,
}

impl Emit<'_> {
    /// [`Executor::scan_some`], for a `visit` that gives rows.
    pub fn scan<W: HeapSize + Send>(
        &mut self,
        (executor, admit): (&Executor<'_>, Admit<'_>),
        plan: (&Plan, &Keys<'_>),
        workers: &mut Workers<W>,
        visit: impl Fn(&mut W, &Chunk<'_>) -> Result<ListRows> + Sync,
    ) -> Result<()> {
        let finish = self.finish;
        let work = (visit, |shard, rows| finished(finish, shard, rows));
        executor.scan_then(admit, plan, workers, work, |shard, part| self.pass_on(shard, part))
    }

    /// [`Executor::share`], for `work` that gives rows of one shard.
    pub fn share<W: HeapSize + Send, Task: Sync>(
        &mut self,
        (executor, shard): (&Executor<'_>, usize),
        workers: &mut Workers<W>,
        tasks: &[Task],
        work: impl Fn(&mut W, &Task) -> Result<ListRows> + Sync,
    ) -> Result<()> {
        let finish = self.finish;
        let work = |worker: &mut W, task: &Task| finished(finish, shard, work(worker, task)?);
        executor.share(workers, tasks, work, |_, part| self.pass_on(shard, part))
    }

    fn pass_on(&mut self, shard: usize, part: Part) -> Result<()> {
        if part.rows.0.is_empty() && part.text.is_empty() {
            return Ok(());
        }
        (self.take)(shard, part)
    }
}

fn finished(
    finish: &dyn Fn(usize, ListRows) -> Result<Part>,
    shard: usize,
    rows: ListRows,
) -> Result<Part> {
    if rows.0.is_empty() { Ok(Part::default()) } else { finish(shard, rows) }
}
