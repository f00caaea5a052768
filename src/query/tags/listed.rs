//! The users whom a query lists, by id, to be saved as a tag.

use crate::query::evaluator::{Context, ListRow, ShardRun};
use crate::query::kind::Kind;
use crate::query::run::{Job, dispatch};
use crate::{Control, Index, Query, Result, Stats, UserId};

impl Index {
    /// Passes the listed users to `sink`, some at a time.
    pub(crate) fn each_listed(
        &self,
        query: &Query,
        control: &Control,
        mut sink: impl FnMut(Vec<UserId>) -> Result<()>,
    ) -> Result<()> {
        dispatch(self, query, Listing { control, sink: &mut sink })
    }
}

struct Listing<'a> {
    control: &'a Control,
    sink: &'a mut dyn FnMut(Vec<UserId>) -> Result<()>,
}

impl Job for Listing<'_> {
    type Output = ();

    fn run(self, context: Context<'_>, kind: &impl Kind) -> Result<()> {
        let (control, stats) = (self.control, &mut Stats::default());
        for shard in 0..context.index.shards() {
            let emit = &mut |mut rows: Vec<ListRow>| {
                rows.dedup_by_key(|row| row.0);
                let ids = rows.iter().map(|row| context.index.user_id(shard, row.0));
                (self.sink)(ids.collect::<Result<_>>()?)
            };
            kind.run(&mut ShardRun { context, shard, control, emit, stats })?;
        }
        Ok(())
    }
}
