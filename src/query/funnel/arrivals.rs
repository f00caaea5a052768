//! The one event that describes each user, for `segment` and for `explain`.
//!
//! A user's *arrival* is the event with which they first reach the step `at`. For step 1, that is
//! their first entry.

use roaring::RoaringBitmap;

use super::ordered::{Goal, Search, Side};
use super::pattern::{Pattern, Patterns};
use crate::expr::{Key, Operand};
use crate::kernels::Bits;
use crate::query::Context;
use crate::query::executor::{Executor, Workers};
use crate::query::scan::{Batch, Chunk, KeyId, Plan};
use crate::{Expression, Funnel, RangeRule, Result, Timestamp};

pub(in crate::query) struct Arrivals {
    required: Pattern,
    /// The required steps up to that of the arrivals.
    prefix: Pattern,
    /// The first instant at which no step can be taken any more.
    pub horizon: Timestamp,
}

/// What became of some users who arrived.
pub(in crate::query) struct Outcomes {
    /// For each user, how many required steps they take after the first.
    pub depths: Vec<u8>,
    /// The users who take them all, as positions among those, and the row with which each first does.
    pub converted: (Vec<u32>, Vec<u32>),
}

impl Arrivals {
    /// Adds what they read to `plan`, which must have no other funnel.
    pub fn new(context: Context<'_>, plan: &mut Plan, query: &Funnel) -> Result<Arrivals> {
        let (range, newest) = (plan.span, context.index.newest_time(&plan.calendar)?);
        let query = &Funnel { by: Vec::new(), by_step: None, ..query.clone() };
        let Patterns { required, .. } = Patterns::new(plan, query, newest)?;
        let steps = required.slots.iter().copied().take_while(|&it| it < query.at.unwrap_or(1));
        let prefix = Pattern::new(plan, query, range, steps.collect())?;
        let end = if query.range == RangeRule::All { range.before } else { plan.span.before };
        let horizon = newest.into_iter().chain(end).min().unwrap_or(Timestamp(0));
        Ok(Arrivals { required, prefix, horizon })
    }

    /// The rows of those who may enter, and each user's arrival among them, unless nobody has one.
    pub fn find<'a>(&self, chunk: &Chunk<'a>) -> Result<Option<(Batch<'a>, Vec<u32>)>> {
        let users = chunk.users_with(self.prefix.anchor)?;
        if users.is_empty() {
            return Ok(None);
        }
        let batch = chunk.batch_of(&users)?;
        let entries = self.prefix.entries(&batch)?;
        let ends = match search(&batch, &self.prefix, &entries)? {
            Some(search) => search.ends(&search.filled)?,
            None if self.prefix.steps.len() == 1 => entries,
            None => return Ok(None),
        };
        let rows = batch.each_user().firsts(&ends).to_vec();
        Ok((!rows.is_empty()).then_some((batch, rows)))
    }

    /// For the users of some `arrivals`, which must be all that [`Arrivals::find`] gave.
    pub fn outcomes(&self, batch: &Batch<'_>, arrivals: &[u32]) -> Result<Outcomes> {
        let mut outcomes =
            Outcomes { depths: vec![0; arrivals.len()], converted: Default::default() };
        let Some(search) = search(batch, &self.required, &self.required.entries(batch)?)? else {
            return Ok(outcomes);
        };
        let users = batch.users_of(arrivals);
        let goal = Goal { side: Side::Any, timed: false, from_step: 1, units: batch.same_user() };
        for rows in &search.find(&search.filled, goal)?.reached[1..] {
            let reached = batch.users_with(rows).at(&users);
            reached.iter().for_each(|position| outcomes.depths[position] += 1);
        }
        let ends = batch.each_user().firsts(&search.ends(&search.filled)?);
        outcomes.converted = (batch.users_with(&ends).at(&users).to_vec(), ends.to_vec());
        Ok(outcomes)
    }
}

/// A search that keeps every row which could end a chain.
fn search<'b, 'a>(
    batch: &'b Batch<'a>,
    pattern: &'b Pattern,
    entries: &Bits,
) -> Result<Option<Search<'b, 'a>>> {
    let goal = Goal { side: Side::Ends, timed: false, from_step: 0, units: &batch.no_rows() };
    Search::new(batch, pattern, (entries, &*pattern.bounds(batch)?), goal)
}

/// A funnel's `segment`: the users whose arrival meets a condition.
pub(super) struct Segment {
    plan: Plan,
    arrivals: Arrivals,
    /// It has a value where the condition holds. Unlike a selection, a key can read tags.
    truth: KeyId,
}

impl Segment {
    pub fn new(context: Context<'_>, query: &Funnel, condition: &Expression) -> Result<Segment> {
        let mut plan = context.plan();
        let arrivals = Arrivals::new(context, &mut plan, query)?;
        let truth = plan.key(&Key::Value(Operand::Truth(condition.tree().clone().into())))?;
        Ok(Segment { plan, arrivals, truth })
    }

    /// The warnings about its tags, which must exist.
    pub fn tag_warnings(&self, context: Context<'_>) -> Result<Vec<String>> {
        context.tags.warnings(self.plan.tags())
    }

    /// Its users in each of the executor's shards.
    pub fn users(&self, executor: &Executor<'_>) -> Result<Vec<RoaringBitmap>> {
        let visit = |(): &mut (), chunk: &Chunk<'_>| {
            let Some((batch, rows)) = self.arrivals.find(chunk)? else { return Ok(Vec::new()) };
            let meeting = Bits::of(&batch.ordinals(self.truth, &rows)?, |ordinal| ordinal != 0);
            let users = batch.users_of(&meeting.select(&rows)).into_iter();
            Ok(Vec::from_iter(users.map(|user| chunk.number(user as usize).0)))
        };
        let mut users = vec![RoaringBitmap::new(); executor.shards.len()];
        let keys = executor.keys(&self.plan);
        executor.scan((&self.plan, &keys), &mut Workers::new(|| ()), visit, |shard, found| {
            users[shard - executor.shards.start].extend(found);
            Ok(())
        })?;
        Ok(users)
    }
}
