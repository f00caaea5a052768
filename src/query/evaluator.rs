//! What each kind of query supplies, and what all get from their context.

use std::ops::Range;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::aggregate::{Merge, Wanted};
use super::audience::Members;
use super::audience::UserMeasure;
use super::executor::{Executor, HeapSize};
use super::scan::{Chunk, Plan};
use super::with::kind_of;
use crate::format::UserNumber;
use crate::tags::TagView;
use crate::{
    Answer, Cell, Control, Index, KeySpec, Period, Query, Result, Stats, Table, TimeRange, UserId,
};

/// One kind of query.
pub(super) trait Evaluator {
    /// Its result for some shards.
    type Tally: Merge + Default + Serialize + DeserializeOwned;

    fn plan(&self) -> &Plan;

    /// The list's columns, if the query has a list.
    fn list(&self) -> Option<Table> {
        None
    }

    /// The keys of `by` that are periods of the range, each with its position.
    fn period_keys(&self, context: Context<'_>) -> Vec<(usize, Period)> {
        context.period_keys().collect()
    }

    /// Reads the executor's shards, and gives `emit` the rows of the list.
    fn run(&self, executor: &Executor<'_>, emit: Emit<'_>) -> Result<Self::Tally>;

    /// The figures, groups and warnings, given the tally of every shard.
    fn answer(&self, tally: Self::Tally, control: &Control) -> Result<Answer>;
}

/// Takes some rows of a list, with their shard.
pub(super) type Emit<'a> = &'a mut dyn FnMut(usize, ListRows) -> Result<()>;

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

/// What a query is resolved against.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub index: &'a Index,
    pub query: &'a Query,
    pub range: &'a TimeRange,
    pub tags: &'a TagView<'a>,
    /// The audience, if the query has one.
    pub members: Option<&'a Members<'a>>,
    pub wanted: Option<&'a Wanted<'a>>,
    /// A plan with the definitions, and nothing else.
    pub(super) blank: &'a Plan,
}

impl Context<'_> {
    /// An empty plan that opens the segments in the query's range.
    pub fn plan(&self) -> Plan {
        self.blank.blank(self.range.into())
    }

    /// Runs an evaluator on the audience's events in some shards.
    pub(super) fn run<E: Evaluator>(
        &self,
        evaluator: &E,
        shards: Range<usize>,
        control: &Control,
        emit: Emit<'_>,
    ) -> Result<(E::Tally, Stats)> {
        let admit = |shard| self.members.map(|it| it.of_shard(shard, control)).transpose();
        let mut executor = Executor::new(self.index, shards, control).admitting(&admit);
        (executor.tags, executor.wanted) = (Some(self.tags), self.wanted);
        let emit = &mut |shard, rows: ListRows| match rows.0.is_empty() {
            true => Ok(()),
            false => emit(shard, rows),
        };
        Ok((evaluator.run(&executor, emit)?, executor.stats()))
    }

    /// The keys of `with` that describe a row's user.
    fn about_users(&self) -> impl Iterator<Item = &KeySpec> {
        // A match reads its other keys from its own events.
        let is_match = matches!(self.query, Query::Match(_));
        let is_about_user =
            move |key: &&KeySpec| key.is_anonymous() || !(is_match || key.is_times());
        self.query.with().iter().filter(is_about_user)
    }

    /// The columns of the list, those of `with` included.
    pub(super) fn list(&self, evaluator: &impl Evaluator) -> Option<Table> {
        let own = evaluator.list()?.columns.into_iter().map(|it| (it.name, it.kind));
        let added = self.about_users().map(|key| (key.to_string(), kind_of(key)));
        Some(Table::new(own.chain(added), self.range.zone.clone()))
    }

    /// Adds the cells of `with` to some rows of a shard.
    pub(super) fn complete(
        &self,
        shard: usize,
        rows: ListRows,
        control: &Control,
    ) -> Result<Vec<Vec<Cell>>> {
        let (users, mut rows): (Vec<u32>, Vec<Vec<Cell>>) =
            rows.0.into_iter().map(|(user, cells)| (user.0, cells)).unzip();
        for key in self.about_users() {
            let cells = self.of_users(key, (shard, &users), control)?;
            rows.iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell));
        }
        Ok(rows)
    }

    /// Checks that the query's tags exist, and returns the warnings about them.
    pub(super) fn tag_warnings(&self, plan: &Plan) -> Result<Vec<String>> {
        let mut with = self.plan();
        for key in self.about_users().filter(|key| !key.is_anonymous()) {
            match key.measure() {
                // A fault in it must show even if the list is empty.
                Some(tree) => _ = UserMeasure::new(self.plan(), tree)?,
                None => _ = with.key(key.key())?,
            }
        }
        let audience = self.members.iter().flat_map(|members| members.tags());
        self.tags.warnings(plan.tags().chain(with.tags()).chain(audience))
    }
}
