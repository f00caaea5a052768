//! A kind of query as the loop over shards sees it, and what all kinds get from their context.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::evaluator::{Context, Evaluator, ListRow, Merge, ShardRun};
use super::scan::Plan;
use super::tags::tag_of;
use crate::format::UserNumber;
use crate::{Answer, Cell, CellKind, IdKind, Result, Table};

/// Every [`Evaluator`] is one, and its methods mean the same.
pub(super) trait Kind {
    type Tally: Merge + Default + Serialize + DeserializeOwned + Send;

    fn plan(&self) -> &Plan;

    fn list(&self) -> Option<Table>;

    fn run(&self, run: &mut ShardRun<'_>) -> Result<Self::Tally>;

    fn answer(&self, tally: Self::Tally) -> Result<Answer>;
}

impl<E: Evaluator> Kind for E {
    type Tally = E::Tally;

    fn plan(&self) -> &Plan {
        Evaluator::plan(self)
    }

    fn list(&self) -> Option<Table> {
        Evaluator::list(self)
    }

    fn run(&self, run: &mut ShardRun<'_>) -> Result<E::Tally> {
        run.scan(self)
    }

    fn answer(&self, tally: E::Tally) -> Result<Answer> {
        Evaluator::answer(self, tally)
    }
}

impl Context<'_> {
    /// The columns of the list, those of `with` included.
    pub(super) fn list(&self, kind: &impl Kind) -> Option<Table> {
        let own = kind.list()?.columns.into_iter().map(|heading| (heading.name, heading.kind));
        let added = self.query.with().iter().map(|key| {
            (key.to_string(), if key.is_anonymous() { CellKind::Flag } else { CellKind::Text })
        });
        Some(Table::new(own.chain(added), self.range.zone.clone()))
    }

    /// Adds the cells of `with` to some rows of a shard.
    pub(super) fn complete(&self, shard: usize, rows: Vec<ListRow>) -> Result<Vec<Vec<Cell>>> {
        let (users, mut rows): (Vec<u32>, Vec<Vec<Cell>>) =
            rows.into_iter().map(|(user, cells)| (user.0, cells)).unzip();
        for key in self.query.with() {
            // The only key that is no tag is `anonymous`.
            let Some(tag) = tag_of(key.key()) else {
                for (row, &user) in rows.iter_mut().zip(&users) {
                    let id = self.index.user_id(shard, UserNumber(user))?;
                    row.push((id.kind == IdKind::Device).into());
                }
                continue;
            };
            let table = self.tags.table(shard, tag)?;
            let Some(column) = table.as_ref().map_or(Ok(None), |table| table.column(tag))? else {
                rows.iter_mut().for_each(|row| row.push(Cell::Null));
                continue;
            };
            for (row, index) in rows.iter_mut().zip(column.indexes(&users)?) {
                row.push(index.map(|index| column.stored.keys.text(index)).transpose()?.into());
            }
        }
        Ok(rows)
    }

    /// Checks that the query's tags exist, and returns the warnings about them.
    pub(super) fn tag_warnings(&self, kind: &impl Kind) -> Result<Vec<String>> {
        let with = self.query.with().iter().filter_map(|key| tag_of(key.key()));
        let audience = self.members.iter().flat_map(|members| members.tags());
        self.tags.warnings(kind.plan().tags().chain(with).chain(audience))
    }
}
