//! The `top` few of very many groups: rank first, and work out the rest for the leaders alone.
//!
//! Ranking needs a few bytes for each value, which mostly stay in the cache. A group's other figures
//! need many times that, and do not.

use super::Wanted;
use crate::expr::{Expr, Key, Literal, Operand, Test};
use crate::kernels::Bits;
use crate::query::evaluator::Context;
use crate::query::executor::{Executor, Workers};
use crate::query::scan::{Batch, Chunk, GroupValue, KeyId, Keys, Plan, Selection};
use crate::{KeySpec, Result};

/// It pays for a column with this many values for each group that is wanted.
pub(crate) const VALUES_PER_WINNER: usize = 256;

/// If more groups than this tie for the last place, a condition that names them costs too much.
pub(crate) const MAX_TIES: usize = 1 << 12;

const SAMPLED_USERS: u32 = 1 << 10;

/// Where a key stands among those of a query.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    Alone,
    First,
    Later,
}

/// The column with the most values among a query's keys, when only a few groups are wanted.
#[derive(Clone, Copy)]
pub(crate) struct Contest<'a> {
    pub key: KeyId,
    pub place: Place,
    /// The query's `top` or, once the contest is [settled](Contest::settled), the number of values.
    pub top: usize,
    operand: &'a Operand,
    values: u32,
    has_audience: bool,
    wanted: Option<&'a Wanted<'a>>,
}

impl<'a> Contest<'a> {
    /// For the keys of `by`, as they are written and as they are planned, if one has many values.
    pub fn new(
        (context, executor): (Context<'_>, &Executor<'a>),
        (plan, written, by): (&Plan, &'a [KeySpec], &[KeyId]),
        top: usize,
    ) -> Result<Option<Contest<'a>>> {
        let top = executor.wanted.map_or(top, |wanted| wanted.len().max(1));
        let mut found = None::<Contest<'a>>;
        for (written, &key) in written.iter().zip(by).filter(|_| top > 0 && executor.is_whole()) {
            let Key::Value(operand) = written.key() else { continue };
            let values = executor.distinct_values(plan, key)?;
            let is_many = values as usize / VALUES_PER_WINNER >= top;
            if is_many && found.is_none_or(|it| it.values < values) {
                let place = match by {
                    [_] => Place::Alone,
                    _ if key == by[0] => Place::First,
                    _ => Place::Later,
                };
                let (has_audience, wanted) = (context.members.is_some(), executor.wanted);
                found = Some(Contest { key, place, top, operand, values, has_audience, wanted });
            }
        }
        Ok(found)
    }

    /// The previous range of a comparison needs no ranking. It wants the values that the current
    /// range's groups have, for any key.
    pub fn settled(&self) -> Option<Vec<GroupValue>> {
        let value = |text: &Option<&str>| GroupValue::from(text.map(str::to_owned));
        Some(self.wanted?.iter().map(value).collect())
    }

    /// Whether ranking first repays a second scan of some `rows`. It does not if the key has more than
    /// so many values for each of them, since they then have few groups.
    pub fn pays(
        &self,
        executor: &Executor<'_>,
        (plan, keys): (&Plan, &Keys<'_>),
        rows: Selection,
        values_per_row: f64,
    ) -> Result<bool> {
        // A sample would have to find the audience first, or read users whom it leaves out.
        if self.has_audience {
            return Ok(true);
        }
        let segments = executor.index.manifest().segments();
        let in_span = segments.filter(|it| plan.span.meets(it.first, it.last));
        let all: f64 = in_span.map(|entry| f64::from(entry.rows)).sum();
        Ok(all * share_of(executor, (plan, keys), rows)? * values_per_row >= f64::from(self.values))
    }

    /// Those rows `among` some that have one of the `values`.
    pub fn select(
        &self,
        plan: &mut Plan,
        among: Selection,
        values: &[GroupValue],
    ) -> Result<Selection> {
        let texts = values.iter().filter_map(|value| match value {
            GroupValue::Text(text) => Some(Literal::Text(text.clone())),
            _ => None,
        });
        let test = |test| Expr::Test(self.operand.clone(), test);
        let mut any = vec![test(Test::one_of(texts.collect()))];
        any.extend(
            values.contains(&GroupValue::Missing).then(|| Expr::Not(test(Test::Present).into())),
        );
        plan.select_tree(among, &Expr::Or(any))
    }
}

/// About what share of all rows some are, going by the first few users.
fn share_of(executor: &Executor<'_>, plan: (&Plan, &Keys<'_>), rows: Selection) -> Result<f64> {
    let sample = |shard| Ok(Some((0..if shard == 0 { SAMPLED_USERS } else { 0 }).collect()));
    let visit = |(): &mut (), chunk: &Chunk<'_>| {
        let count = |batch: &Batch<'_>, rows| batch.selection(rows).map(Bits::count);
        let both = |it: &Batch<'_>| Ok((count(it, rows)?, count(it, Selection::ALL)?));
        chunk.unordered_batches().iter().map(both).collect::<Result<Vec<_>>>()
    };
    let (mut some, mut all) = (0, 0);
    executor.scan_some(&sample, plan, &mut Workers::new(|| ()), visit, |_, it| {
        it.iter().for_each(|more| (some, all) = (some + more.0, all + more.1));
        Ok(())
    })?;
    Ok((some + 1) as f64 / (all + 1) as f64)
}
