//! Audiences: users chosen by their tags and by what they did. An audience narrows any other query,
//! or is a query of its own.

mod bitmap;
mod did;
mod measured;
mod members;

use std::cmp::Ordering;
use std::ops::Range;

use serde::{Deserialize, Serialize};

pub(super) use measured::UserMeasure;
use measured::{Names, UserOrdinals};
pub(crate) use members::Members;
use members::ShardMembers;

use super::aggregate::{Grouped, Groups, Merge, merge_at};
use super::evaluator::{Context, Evaluator};
use super::executor::{Executor, HeapSize, Workers};
use super::list::{Emit, ListRows};
use super::scan::{GroupValue, KeyColumn, KeyId, Keys, Plan};
use crate::expr::{Key, Operand};
use crate::format::UserNumber;
use crate::interner::Interner;
use crate::tags::tag_of;
use crate::{
    Answer, Audience, CellKind, Control, Figures, Group, KeySpec, Result, Table, UserId, sort,
};

/// The texts of so many users are held at a time.
const DESCRIBED_AT_ONCE: usize = 1 << 16;

/// Its tasks are windows of user numbers, since a member need have no events.
pub(super) struct AudienceEvaluator<'a> {
    context: Context<'a>,
    query: &'a Audience,
    plan: Plan,
    by: Vec<KeyId>,
    /// One for each key of `by`.
    sources: Vec<Source>,
}

/// Where the values of a key come from.
enum Source {
    /// One tag's table.
    Tag,
    Measure(Box<UserMeasure>),
    /// They are read as a list's `with` reads them. Periods and buckets have an order.
    Described {
        has_order: bool,
    },
}

impl Source {
    fn of(context: Context<'_>, key: &KeySpec) -> Result<Source> {
        let mut plan = context.plan();
        Ok(match key.measure() {
            Some(tree) => Source::Measure(UserMeasure::new(plan, tree)?.into()),
            None if key.key().of_one_tag().is_some() => Source::Tag,
            None if key.is_anonymous() => Source::Described { has_order: false },
            None => {
                Source::Described { has_order: plan.key(key.key()).map(|it| plan.has_order(it))? }
            }
        })
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tally {
    users: u64,
    groups: Grouped<u64>,
}

impl Merge for Tally {
    fn merge(&mut self, other: Tally) {
        self.users += other.users;
        self.groups.merge(other.groups);
    }
}

struct Worker<'k> {
    total: u64,
    groups: Groups<'k>,
    users: Vec<u64>,
}

impl HeapSize for Worker<'_> {
    fn heap_bytes(&self) -> usize {
        self.groups.heap_bytes() + self.users.heap_bytes()
    }
}

impl Merge for Worker<'_> {
    fn merge(&mut self, other: Self) {
        self.total += other.total;
        merge_at(&mut self.users, &self.groups.absorb(other.groups), other.users);
    }
}

/// What the windows of one shard share.
struct ShardView<'a> {
    number: usize,
    members: &'a ShardMembers<'a>,
    keys: &'a Keys<'a>,
    /// One for each key of `by`.
    columns: &'a [Option<KeyColumn<'a>>],
    measured: &'a [Option<UserOrdinals>],
}

impl<'a> AudienceEvaluator<'a> {
    pub fn new(context: Context<'a>, query: &'a Audience) -> Result<AudienceEvaluator<'a>> {
        let mut plan = context.plan();
        let sources = query.by.iter().map(|key| Source::of(context, key));
        let sources = sources.collect::<Result<Vec<_>>>()?;
        let add = |(key, source): (&KeySpec, &Source)| match source {
            Source::Tag => plan.key(key.key()),
            // It has a plan of its own. This one only keeps a place for its texts.
            _ => plan.key(&Key::Value(Operand::Constant(None))),
        };
        let by = query.by.iter().zip(&sources).map(add).collect::<Result<_>>()?;
        Ok(AudienceEvaluator { context, query, plan, by, sources })
    }

    /// Measures, periods and buckets come from the least to the greatest, as in a histogram.
    fn by_ordered_keys(&self, a: &Group, b: &Group) -> Ordering {
        let pairs = a.key.iter().zip(&b.key).zip(&self.sources);
        let pairs = pairs.filter(|it| {
            matches!(it.1, Source::Measure(_) | Source::Described { has_order: true })
        });
        let mut orders = pairs.map(|(pair, _)| match pair {
            (Some(a), Some(b)) => crate::value::compare(a.as_bytes(), b.as_bytes()),
            (a, b) => a.is_none().cmp(&b.is_none()),
        });
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    /// The ordinals of a shard's members, for a key that is read as a list's `with` reads it.
    fn described(
        &self,
        key: &KeySpec,
        (shard, members, control): (usize, &ShardMembers<'_>, &Control),
        names: &mut Names<'_>,
    ) -> Result<UserOrdinals> {
        let mut listed = Vec::new();
        for window in &members.windows {
            listed.extend(members.within(window)?.iter().map(|user| (window.start + user) as u32));
        }
        let mut all = UserOrdinals::new(0, control);
        for users in listed.chunks(DESCRIBED_AT_ONCE) {
            all.extend(users, &self.context.of_users(key, (shard, users), control)?, names)?;
        }
        Ok(all)
    }

    fn visit(
        &self,
        worker: &mut Worker<'_>,
        shard: &ShardView<'_>,
        window: &Range<usize>,
    ) -> Result<ListRows> {
        let found = shard.members.within(window)?;
        worker.total += found.count() as u64;
        if !self.by.is_empty() {
            let users = found.to_vec();
            let groups = worker.groups.number((users.len(), shard.keys.control), |position| {
                if let Some(ordinals) = &shard.measured[position] {
                    return Ok(ordinals.of(window.start, &users));
                }
                let Some(column) = &shard.columns[position] else {
                    return Ok(vec![shard.keys.without_value(self.by[position])?; users.len()]);
                };
                let slots = column.slots_of_users(window.start, &users)?;
                shard.keys.ordinals(self.by[position], column, slots)
            })?;
            merge_at(&mut worker.users, &groups, std::iter::repeat(1));
        }
        if !self.query.list {
            return Ok(ListRows::default());
        }
        let users = || found.iter().map(|user| UserNumber((window.start + user) as u32));
        let ids = self.context.index.ids_of(shard.number, users())?;
        let row = |id: UserId| {
            let mut cells = Vec::with_capacity(1 + self.query.with.len());
            cells.push(id.text.into());
            cells
        };
        Ok(ListRows(users().zip(ids.into_iter().map(row)).collect()))
    }
}

impl Evaluator for AudienceEvaluator<'_> {
    type Tally = Tally;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn list(&self) -> Option<Table> {
        let zone = &self.context.range.zone;
        self.query.list.then(|| Table::new([("user", CellKind::Text)], zone.clone()))
    }

    fn run(&self, executor: &Executor<'_>, mut emit: Emit<'_>) -> Result<Tally> {
        let members = self.context.members.expect("an audience query has an expression");
        let (keys, by) = (&executor.keys(&self.plan), || self.query.by.iter().map(|it| it.key()));
        let mut workers =
            Workers::new(|| Worker { total: 0, groups: Groups::new(&self.by), users: Vec::new() });
        let mut names = Interner::default();
        for number in executor.shards.clone() {
            let tables = self.context.tags.tables_for(number, by())?;
            let columns = tables.iter().zip(by()).map(|(table, key)| {
                tag_of(key).map_or(Ok(None), |tag| KeyColumn::of_tag(table.as_ref(), tag))
            });
            let columns = &columns.collect::<Result<Vec<_>>>()?;
            members.with_shard(number, executor.control, |members| {
                let (names, control) = (&mut (&mut names, &executor.memory), executor.control);
                let ordinals = |(key, source): (_, &Source)| match source {
                    Source::Tag => Ok(None),
                    Source::Measure(it) => {
                        it.ordinals((executor.index, number, control), names).map(Some)
                    }
                    Source::Described { .. } => {
                        self.described(key, (number, members, control), names).map(Some)
                    }
                };
                let measured = self.query.by.iter().zip(&self.sources).map(ordinals);
                let measured = &measured.collect::<Result<Vec<_>>>()?;
                let shard = ShardView { number, members, keys, columns, measured };
                let visit = |worker: &mut _, window: &_| self.visit(worker, &shard, window);
                emit.share((executor, number), &mut workers, &members.windows, visit)
            })?;
        }
        let Worker { total, groups, users } = workers.merged();
        let name = |&ordinal: &u32| match ordinal.checked_sub(1) {
            Some(code) => GroupValue::Text(names.get(code).to_owned()),
            None => GroupValue::Missing,
        };
        let values = |position: usize, ordinals: &[u32]| match self.sources[position] {
            Source::Tag => keys.values(self.by[position], ordinals),
            _ => Ok(ordinals.iter().map(name).collect()),
        };
        let groups = groups.largest_with((executor, &values), &users, self.query.top)?;
        Ok(Tally { users: total, groups: groups.map(|group| users[group as usize]) })
    }

    fn answer(&self, tally: Tally, control: &Control) -> Result<Answer> {
        let figures = |users| Figures::Audience { users };
        let Context { query, range, .. } = self.context;
        let mut answer = Answer::new(query, range.clone(), figures(tally.users));
        let by = (&self.plan, &self.by[..], self.query.top, control);
        tally.groups.report(&mut answer, by, |&users| users, |_| 0, figures)?;
        answer
            .groups
            .iter_mut()
            .for_each(|groups| sort::by(groups, |a, b| self.by_ordered_keys(a, b)));
        if self.query.scope.filter.is_some() {
            let remedy = "put the condition inside did(…)";
            answer.warnings.push(format!("`where` has no effect on an audience; {remedy}"));
        }
        Ok(answer)
    }
}
