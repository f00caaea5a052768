//! The users who have one key, each with the times at which they had it.

use serde::Serialize;

use super::executor::{Executor, HeapSize, Workers};
use super::scan::{Chunk, Plan, Selection, Span};
use crate::expr::{Expr, Operand};
use crate::format::ColumnName;
use crate::time::Calendar;
use crate::{Control, Error, Expression, Index, Result, Timestamp, UserId, sort};

/// One user's events that have a key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KeyUser {
    /// The user's id.
    pub user: String,
    /// The events' times, rising.
    pub times: Vec<Timestamp>,
}

impl Index {
    /// The users and times of a key such as `page = home`, or of any other one test of a column.
    ///
    /// Users come in order of id.
    pub fn key_users(&self, key: &Expression) -> Result<Vec<KeyUser>> {
        // Few keys depend on the zone, so it need not be known here.
        let mut plan = Plan::of(self, Calendar::new(self.zone().unwrap_or_default()), Span::ALL)?;
        let matching = plan.select_tree(Selection::ALL, &self.test_of_one_column(key)?)?;
        plan.anchor = Some(matching);

        let (control, mut found) = (Control::new(), Vec::new());
        let executor = Executor::new(self, 0..self.shards(), &control);
        let visit = |(): &mut (), chunk: &Chunk<'_>| Matches::find(chunk, matching);
        let emit = |_, Matches(more)| {
            found.extend(more);
            Ok(())
        };
        executor.scan((&plan, &executor.keys(&plan)), &mut Workers::new(|| ()), visit, emit)?;
        sort::by(&mut found, Ord::cmp);
        Ok(found.into_iter().map(|(id, times)| KeyUser { user: id.text, times }).collect())
    }

    /// `key`, with its column resolved as [`Index::keys`] resolves it.
    fn test_of_one_column(&self, key: &Expression) -> Result<Expr> {
        match key.tree() {
            Expr::Test(Operand::Column(name), test)
                if self.definitions()?.column(name).is_none()
                    && self.column_named(name)? == ColumnName::Event =>
            {
                Ok(Expr::Test(Operand::Event, test.clone()))
            }
            test @ Expr::Test(Operand::Event | Operand::Column(_), _) => Ok(test.clone()),
            _ => {
                let remedy = "write one test of one column, such as city = Paris, or export events";
                Err(Error::Query(format!("{:?} is not a key; {remedy}", key.as_str())))
            }
        }
    }
}

/// Some users, each with the rising times of their matching rows.
#[derive(Default)]
struct Matches(Vec<(UserId, Vec<Timestamp>)>);

impl Matches {
    fn find(chunk: &Chunk<'_>, matching: Selection) -> Result<Matches> {
        let mut events = Vec::new();
        for batch in chunk.unordered_batches() {
            let rows = batch.selection(matching)?.to_vec();
            events.extend(batch.users_of(&rows).into_iter().zip(batch.times(&rows)?));
        }
        // Each batch is sorted already, which this sort exploits.
        sort::by(&mut events, Ord::cmp);
        let users = events.chunk_by(|a, b| a.0 == b.0).map(|events| {
            let id = chunk.ids(&[events[0].0])?.remove(0);
            Ok((id, events.iter().map(|&(_, time)| time).collect()))
        });
        users.collect::<Result<_>>().map(Matches)
    }
}

impl HeapSize for Matches {
    fn heap_bytes(&self) -> usize {
        let of_users = self.0.iter().map(|(id, times)| id.text.len() + size_of_val(&times[..]));
        size_of_val(&self.0[..]) + of_users.sum::<usize>()
    }
}
