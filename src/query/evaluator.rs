//! What each kind of query supplies, and what all get from their context.

use std::ops::Range;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::aggregate::{Merge, Wanted};
use super::audience::Members;
use super::audience::UserMeasure;
use super::executor::Executor;
use super::list::{Emit, ListRows};
use super::scan::Plan;
use super::with::kind_of;
use crate::tags::TagView;
use crate::{Answer, Control, Index, KeySpec, Period, Query, Result, Stats, Table, TimeRange};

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
        ListRows(rows): &mut ListRows,
        control: &Control,
    ) -> Result<()> {
        let users = Vec::from_iter(rows.iter().map(|(user, _)| user.0));
        for key in self.about_users() {
            let cells = self.of_users(key, (shard, &users), control)?;
            rows.iter_mut().zip(cells.each()).for_each(|((_, row), cell)| row.push(cell));
        }
        Ok(())
    }

    /// Checks that the query's tags exist, and returns the warnings about them.
    pub(super) fn tag_warnings(&self, plan: &Plan) -> Result<Vec<String>> {
        let mut with = self.plan();
        // Such a key of an audience may be in no other plan.
        let is_audience = matches!(self.query, Query::Audience(_));
        let described = self.query.by().iter().filter(|key| is_audience && key.describes_user());
        for key in self.about_users().filter(|key| !key.is_anonymous()).chain(described) {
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
