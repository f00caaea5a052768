//! Retention.

mod figures;
mod list;
mod schedule;
mod tally;

use std::hint::select_unpredictable;

use list::Listing;
use schedule::Schedule;
use tally::{Tally, Triangle, Worker};

use super::aggregate::{Summed, first, merge_at};
use super::evaluator::{Context, Evaluator};
use super::executor::{Executor, Workers};
use super::list::{Emit, ListRows};
use super::scan::{Batch, Chunk, KeyId, Plan, Selection, Span};
use crate::expr::Key;
use crate::kernels::{Bits, RankedBits, Stretches, map, pick};
use crate::{
    Align, Answer, Control, Duration, Expression, Period, Result, Retention, Table, Timestamp,
};

const MANY_PERIODS: &str =
    "it has too many cohorts and periods; lower `periods`, set `top`, or use a longer `period`";

pub(super) struct RetentionEvaluator<'a> {
    context: Context<'a>,
    query: &'a Retention,
    plan: Plan,
    starts: Selection,
    returns: Selection,
    /// With `first_ever`, the start events before the range.
    too_early: Option<Selection>,
    by: Vec<KeyId>,
    period: KeyId,
    summed: Summed,
    /// With `align = user`, the length of every period.
    elapsed: Option<Duration>,
}

/// A user in a cohort.
#[derive(Clone, Copy, Default)]
struct Member {
    cohort: u32,
    /// One more than the period of the last return so far, or 0.
    passed: u32,
    /// The ordinal of the start event's period or, with `align = user`, its time.
    origin: i64,
}

impl<'a> RetentionEvaluator<'a> {
    pub fn new(context: Context<'a>, query: &'a Retention) -> Result<RetentionEvaluator<'a>> {
        let mut plan = context.plan();
        let range = plan.span;
        let filtered = plan.select(Selection::ALL, query.scope.filter.as_ref())?;
        let mut select = |span: Span, event: &Expression| {
            let matching = plan.select(filtered, Some(event))?;
            Ok(plan.select_span(matching, span))
        };
        let (starts, returns) = (select(range, &query.start)?, select(range, &query.returning)?);
        let past = range.from.filter(|_| query.first_ever);
        let past = past.map(|from| Span { from: None, before: Some(from) });
        let too_early: Option<Result<_>> = past.map(|past| select(past, &query.start));
        let too_early = too_early.transpose()?;
        if too_early.is_some() {
            plan.span.from = None;
        }
        plan.anchor = Some(starts);
        let (by, period) = (plan.keys(&query.by)?, plan.key(&Key::Period(query.period))?);
        let summed = Summed::new(&mut plan, &query.sum)?;
        let hours = match (query.align, query.period) {
            (Align::Calendar, _) | (_, Period::Month | Period::Quarter | Period::Year) => None,
            (Align::User, Period::Hour) => Some(1),
            (Align::User, Period::Day) => Some(24),
            (Align::User, Period::Week) => Some(7 * 24),
        };
        let elapsed = hours.map(|hours| Duration::from_secs(hours * 3600));
        Ok(RetentionEvaluator {
            context,
            query,
            plan,
            starts,
            returns,
            too_early,
            by,
            period,
            summed,
            elapsed,
        })
    }

    fn schedule(&self) -> Result<Schedule<'_>> {
        Schedule::new(self.context, self.query, &self.plan.calendar, self.elapsed)
    }

    /// It needs a `schedule` only for a list.
    fn visit(
        &self,
        worker: &mut Worker<'_>,
        chunk: &Chunk<'_>,
        schedule: Option<&Schedule<'_>>,
    ) -> Result<ListRows> {
        let mut listing = Listing::new(self.query, chunk);
        let refused = self.too_early.map_or(Ok(chunk.nobody()), |rows| chunk.users_with(rows))?;
        let (mut admitted, mut members) = (chunk.nobody(), vec![Member::default(); chunk.room()]);
        for batch in chunk.batches(Duration(0))? {
            let mut starts = batch.each_user().firsts(batch.selection(self.starts)?);
            let mut eligible = batch.no_rows();
            if !(admitted.is_empty() && refused.is_empty()) {
                starts -= &batch.rows_of(&admitted.union(&refused));
                eligible = batch.rows_of(&admitted);
            }
            if !starts.is_empty() {
                admitted |= &batch.users_with(&starts);
                let listed = starts.to_vec();
                self.admit(worker, &batch, &listed, &mut members)?;
                listing.iter_mut().try_for_each(|it| it.add_starts(self, &batch, &listed))?;
                let instants = Stretches { joined: batch.ties()? };
                eligible |= &batch.each_user().onward(&instants.up_to(&starts));
            }
            batch.narrow(self.returns, &mut eligible)?;
            if !eligible.is_empty() {
                let (users, periods) = self.periods_of(&batch, &eligible, &members)?;
                listing.iter_mut().for_each(|it| it.add_returns(&users, &periods));
                self.add_returns(worker, (&users, &periods), &mut members);
                self.add_sums(worker, &batch, &eligible, &members)?;
            }
        }
        if self.query.on_or_after {
            let returned = Bits::of(&members, |member| member.passed > 0).select(&members);
            let periods = map(&returned, |it| it.passed.min(self.query.periods as u32) - 1);
            worker.add_returns(&map(&returned, |member| member.cohort), &periods);
        }
        let Some((listing, schedule)) = listing.zip(schedule) else {
            return Ok(ListRows::default());
        };
        listing.rows((self, schedule), chunk, (&admitted, &members))
    }

    /// Puts users in the cohorts of their start events.
    fn admit(
        &self,
        worker: &mut Worker<'_>,
        batch: &Batch<'_>,
        starts: &[u32],
        members: &mut [Member],
    ) -> Result<()> {
        let periods = batch.ordinals(self.period, starts)?;
        let cohorts = worker.cohorts.number(&worker.groups.of_rows(batch, starts)?, &periods);
        merge_at(&mut worker.users, &cohorts, std::iter::repeat(1));
        let mut origins = map(&periods, |&period| i64::from(period));
        if self.elapsed.is_some() {
            origins = map(batch.times(starts)?, |time| time.0);
            let latest = first(&mut worker.last_starts, worker.cohorts.len());
            for (&cohort, &origin) in cohorts.iter().zip(&origins) {
                latest[cohort as usize] = latest[cohort as usize].max(Some(Timestamp(origin)));
            }
        }
        for ((user, cohort), origin) in batch.users_of(starts).into_iter().zip(cohorts).zip(origins)
        {
            members[user as usize] = Member { cohort, passed: 0, origin };
        }
        Ok(())
    }

    /// Takes the periods of some members' return events, which are later than any before.
    fn add_returns(
        &self,
        worker: &mut Worker<'_>,
        (users, periods): (&[u32], &[u32]),
        members: &mut [Member],
    ) {
        let (mut cohorts, mut counted) = (vec![0; users.len()], vec![0; users.len()]);
        let (mut len, reported) = (0, self.query.periods as u32);
        for (&user, &period) in users.iter().zip(periods) {
            let member = &mut members[user as usize];
            (cohorts[len], counted[len]) = (member.cohort, period);
            len += usize::from((period >= member.passed) & (period < reported));
            member.passed = period.saturating_add(1);
        }
        if !self.query.on_or_after {
            worker.add_returns(&cohorts[..len], &counted[..len]);
        }
    }

    /// Adds the values of some members' return events to the periods that they are in.
    fn add_sums(
        &self,
        worker: &mut Worker<'_>,
        batch: &Batch<'_>,
        returns: &Bits,
        members: &[Member],
    ) -> Result<()> {
        if self.summed.is_empty() {
            return Ok(());
        }
        let rows = self.summed.present(batch, returns)?.to_vec();
        let members = pick(members, &batch.users_of(&rows));
        let periods = match self.elapsed {
            Some(length) => map(members.iter().zip(batch.times(&rows)?), |(member, time)| {
                (time.since(Timestamp(member.origin)).0 / length.0) as u32
            }),
            None => map(members.iter().zip(batch.ordinals(self.period, &rows)?), |(member, it)| {
                it.wrapping_sub(member.origin as u32)
            }),
        };
        let reported = Bits::of(&periods, |period| (period as usize) < self.query.periods);
        let cohorts = reported.select(&map(&members, |member| member.cohort));
        let cells = worker.cells.number(&cohorts, &reported.select(&periods));
        let mut summed = batch.no_rows();
        summed.insert_all(&reported.select(&rows));
        let summed = RankedBits::new(summed);
        let cells_of = |rows: &[u32]| Ok(pick(&cells, &summed.stretches_of(rows)));
        worker.sums.add(&self.summed, (batch, &summed), cells_of)
    }

    /// The users of enough of `returns` to show every period that they have one in, and the periods.
    fn periods_of(
        &self,
        batch: &Batch<'_>,
        returns: &Bits,
        members: &[Member],
    ) -> Result<(Vec<u32>, Vec<u32>)> {
        let Some(length) = self.elapsed else {
            let unchanged = batch.unchanged(&[self.period], returns)?;
            let rows = Stretches { joined: &unchanged.rows }.firsts(returns).to_vec();
            let users = batch.users_of(&rows);
            let periods =
                map(batch.ordinals(self.period, &rows)?.into_iter().zip(&users), |(it, &user)| {
                    it.wrapping_sub(members[user as usize].origin as u32)
                });
            return Ok((users, periods));
        };
        let period = |user: u32, time: Timestamp| {
            let origin = Timestamp(members[user as usize].origin);
            let elapsed = select_unpredictable(time > origin, time.since(origin).0, 0);
            (elapsed / length.0) as u32
        };
        // The first of a burst speaks for the rest, unless a period ends in it.
        let bursts = Stretches { joined: &batch.same_burst()? };
        let (mut rows, mut cut) = (bursts.firsts(returns), batch.no_rows());
        let firsts = rows.to_vec();
        let is_cut = |user, (start, end)| period(user, start) != period(user, end);
        cut.insert_all(
            &Bits::of_pairs(&batch.users_of(&firsts), &batch.bounds(&firsts)?, is_cut)
                .select(&firsts),
        );
        rows |= &bursts.onward(&cut).intersection(returns);

        let rows = rows.to_vec();
        let (users, mut times) = (batch.users_of(&rows), map(batch.bounds(&rows)?, |it| it.0));
        let exact = bursts.onward(&cut).at(&rows).to_vec();
        for (&position, time) in exact.iter().zip(batch.times(&pick(&rows, &exact))?) {
            times[position as usize] = time;
        }
        let periods = map(users.iter().zip(times), |(&user, time)| period(user, time));
        Ok((users, periods))
    }
}

impl Evaluator for RetentionEvaluator<'_> {
    type Tally = Tally;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn list(&self) -> Option<Table> {
        self.query
            .list
            .map(|_| Table::new(list::columns(self.query), self.context.range.zone.clone()))
    }

    fn run(&self, executor: &Executor<'_>, mut emit: Emit<'_>) -> Result<Tally> {
        let (keys, mut workers) =
            (executor.keys(&self.plan), Workers::new(|| Worker::new(&self.by)));
        let schedule = self.query.list.map(|_| self.schedule()).transpose()?;
        let visit =
            |worker: &mut _, chunk: &Chunk<'_>| self.visit(worker, chunk, schedule.as_ref());
        emit.scan((executor, executor.admit), (&self.plan, &keys), &mut workers, visit)?;
        workers.merged().finish((executor, &keys), self.period, self.query)
    }

    fn answer(&self, Tally { total, groups }: Tally, control: &Control) -> Result<Answer> {
        let (schedule, warnings) = (self.schedule()?, self.summed.warnings(&total.sums()));
        let (bytes, held) =
            (|triangle: &Triangle| triangle.bytes(self.query), control.reservation());
        held.grow(bytes(&total) as u64, MANY_PERIODS)?;
        let figures = |triangle: Triangle| triangle.figures(&schedule, &self.summed);
        let mut answer =
            Answer::new(self.context.query, self.context.range.clone(), figures(total));
        answer.warnings = warnings;
        let by = (&self.plan, &self.by[..], self.query.top, control);
        groups.report(&mut answer, by, Triangle::users, bytes, figures)?;
        Ok(answer)
    }
}
