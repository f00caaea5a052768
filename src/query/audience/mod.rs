//! Audiences: users chosen by their tags and deeds, for any query or as one of their own.

mod bitmap;
mod deed;
mod members;

use std::ops::Range;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

pub(crate) use members::Members;
use members::ShardMembers;

use super::evaluator::{ListRow, ShardRun, share};
use super::kind::Kind;
use super::scan::{GroupValue, Grouped, KeyId, Plan};
use super::tags::tag_of;
use super::{Context, Merge};
use crate::format::UserNumber;
use crate::index::tables::TagColumn;
use crate::{Answer, Audience, CellKind, Figures, Result, Table};

/// It reads tables, and no events but those of its deeds, so it is not an `Evaluator`.
pub(super) struct AudienceKind<'a> {
    context: Context<'a>,
    query: &'a Audience,
    plan: Plan,
    by: Vec<KeyId>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tally {
    users: Users,
    groups: Grouped<Users>,
}

#[derive(Default, Serialize, Deserialize)]
struct Users(u64);

impl Merge for Users {
    fn merge(&mut self, other: Users) {
        self.0 += other.0;
    }
}

impl Merge for Tally {
    fn merge(&mut self, other: Tally) {
        self.users.merge(other.users);
        self.groups.merge(other.groups);
    }
}

/// One thread's counts, with groups known by the indexes of their keys.
#[derive(Clone, Default)]
struct Counts {
    users: u64,
    groups: HashMap<Box<[Option<u32>]>, u64>,
}

impl<'a> AudienceKind<'a> {
    pub fn new(context: Context<'a>, query: &'a Audience) -> Result<AudienceKind<'a>> {
        let mut plan = context.plan();
        let by = plan.keys(&query.by)?;
        Ok(AudienceKind { context, query, plan, by })
    }

    fn tally(&self, run: &mut ShardRun<'_>, members: &ShardMembers<'_>) -> Result<Tally> {
        let keys = || self.query.by.iter().map(|key| key.key());
        let tables = self.context.tags.tables_for(run.shard, keys())?;
        let columns = tables.iter().zip(keys()).map(|(table, key)| {
            table.as_ref().zip(tag_of(key)).map_or(Ok(None), |(table, tag)| table.column(tag))
        });
        let columns = columns.collect::<Result<Vec<_>>>()?;

        let (windows, shard, control) = (&members.windows, run.shard, run.control);
        let threads = rayon::current_num_threads().min(windows.len()).max(1);
        let mut workers = vec![Counts::default(); threads];
        for windows in windows.chunks(if self.query.list { threads } else { usize::MAX }) {
            let listed = share(&mut workers, windows, |counts, window| {
                control.check()?;
                self.visit(counts, members, window, &columns)?
                    .into_iter()
                    .map(|user| {
                        let id = self.context.index.user_id(shard, UserNumber(user))?;
                        Ok((UserNumber(user), vec![id.text.into()]))
                    })
                    .collect::<Result<Vec<ListRow>>>()
            })?;
            listed.into_iter().filter(|rows| !rows.is_empty()).try_for_each(&mut run.emit)?;
        }

        let mut tally = Tally::default();
        for counts in workers {
            let named = counts.groups.into_iter().map(|(indexes, users)| {
                let value = |(column, index): (&Option<TagColumn<'_>>, Option<u32>)| {
                    let text = column.as_ref().zip(index).map(|(it, at)| it.stored.keys.text(at));
                    Ok(text.transpose()?.map_or(GroupValue::Missing, GroupValue::Text))
                };
                Ok((columns.iter().zip(indexes).map(value).collect::<Result<_>>()?, Users(users)))
            });
            let groups = Grouped(named.collect::<Result<_>>()?);
            tally.merge(Tally { users: Users(counts.users), groups });
        }
        Ok(tally)
    }

    /// Counts the members in a window, and returns those to be listed.
    fn visit(
        &self,
        counts: &mut Counts,
        members: &ShardMembers<'_>,
        window: &Range<usize>,
        columns: &[Option<TagColumn<'_>>],
    ) -> Result<Vec<u32>> {
        let found = members.within(window)?;
        counts.users += found.count() as u64;
        if columns.is_empty() && !self.query.list {
            return Ok(Vec::new());
        }
        let mut users = found.to_vec();
        users.iter_mut().for_each(|user| *user += window.start as u32);
        let indexes = columns.iter().map(|column| {
            column.as_ref().map_or(Ok(vec![None; users.len()]), |column| column.indexes(&users))
        });
        let (indexes, mut group) = (indexes.collect::<Result<Vec<_>>>()?, Vec::new());
        for position in (0..users.len()).filter(|_| !columns.is_empty()) {
            group.clear();
            group.extend(indexes.iter().map(|column| column[position]));
            match counts.groups.get_mut(&group[..]) {
                Some(count) => *count += 1,
                None => drop(counts.groups.insert(group[..].into(), 1)),
            }
        }
        Ok(if self.query.list { users } else { Vec::new() })
    }
}

impl Kind for AudienceKind<'_> {
    type Tally = Tally;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn list(&self) -> Option<Table> {
        let zone = &self.context.range.zone;
        self.query.list.then(|| Table::new([("user", CellKind::Text)], zone.clone()))
    }

    fn run(&self, run: &mut ShardRun<'_>) -> Result<Tally> {
        let members = self.context.members.expect("an audience query has an expression");
        members.with_shard(run.shard, run.control, |members| self.tally(run, members))
    }

    fn answer(&self, tally: Tally) -> Result<Answer> {
        let figures = |Users(users)| Figures::Audience { users };
        let Context { query, range, .. } = self.context;
        let mut answer = Answer::new(query, range.clone(), figures(tally.users));
        let by = (&self.plan, &self.by[..], self.query.top);
        tally.groups.report(&mut answer, by, |users| users.0, figures);
        if self.query.scope.filter.is_some() {
            let remedy = "put the condition inside did(…)";
            answer.warnings.push(format!("`where` has no effect on an audience; {remedy}"));
        }
        Ok(answer)
    }
}
