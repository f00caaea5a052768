//! Sessions.

mod cut;
mod tally;

use std::collections::BTreeMap;

use cut::{Cut, Cutter, Lasts};
use roaring::RoaringBitmap;
use tally::{Subtotal, Tally, Totals, Worker};

use super::aggregate::{Summed, Visits, first};
use super::evaluator::{Context, Evaluator};
use super::executor::{Executor, Workers};
use super::list::{Emit, ListRows};
use super::scan::{Batch, Chunk, KeyId, Plan, Selection, Span};
use super::warnings::SplitIds;
use crate::expr::{Expr, Key, Operand, Test};
use crate::kernels::{Bits, map, pick};
use crate::{
    Answer, Cell, CellKind, Control, DEFAULT_GAP, Duration, KeySpec, Period, Result, Sessions,
    Table, sort,
};

/// How far past the range and its gap to look at first. Users with longer sessions are visited again.
const LOOK_AHEAD: Duration = Duration::from_secs(3 * 3600);

/// The columns of a list that come before those of the session's first event.
const OWN_COLUMNS: [(&str, CellKind); 4] = [
    ("user", CellKind::Text),
    ("start", CellKind::Time),
    ("end", CellKind::Time),
    ("events", CellKind::Count),
];

pub(super) struct SessionsEvaluator<'a> {
    context: Context<'a>,
    query: &'a Sessions,
    plan: Plan,
    cutter: Cutter,
    /// The rows that a session must start with to count.
    entry: Selection,
    session_key: Option<KeyId>,
    /// With `session_id`: the visible rows, and those of them that have an id.
    identified: Option<[Selection; 2]>,
    by: Vec<KeyId>,
    summed: Summed,
    /// The columns of a listed session's first event.
    listed: Vec<(&'a str, KeyId)>,
    /// The positions in `by` of the keys that a list has no other column for.
    listed_keys: Vec<usize>,
}

impl<'a> SessionsEvaluator<'a> {
    pub fn new(context: Context<'a>, query: &'a Sessions) -> Result<SessionsEvaluator<'a>> {
        let mut plan = context.plan();
        let (filtered, range) =
            (plan.select(Selection::ALL, query.scope.filter.as_ref())?, plan.span);
        let id = plan.keys(&query.session_id)?.pop();
        let rows = match query.session_id.as_ref().map(KeySpec::key) {
            Some(Key::Value(id)) => {
                plan.select_tree(filtered, &Expr::Test(id.clone(), Test::Present))?
            }
            _ => filtered,
        };
        let identified = id.map(|_| [filtered, rows].map(|it| plan.select_span(it, range)));
        let session_key = plan.keys(&query.session_key)?.pop();
        let day = query.split_at_midnight.then(|| plan.key(&Key::Period(Period::Day)));
        let cutter = Cutter {
            rows,
            gap: session_key.or(id).is_none().then(|| query.gap.unwrap_or(DEFAULT_GAP)),
            steady: session_key.or(id).into_iter().chain(day.transpose()?).collect(),
            split_on: plan.keys(&query.split_on)?,
            id,
        };
        let entry = plan.select(rows, query.entry.as_ref())?;
        let entry = plan.select_span(entry, plan.span);
        plan.anchor = Some(identified.map_or(entry, |[visible, _]| visible));

        // Whether an event starts a session can depend on the gap before it, or on any past value.
        let look_back = cutter.gap.filter(|_| query.split_on.is_empty()).unwrap_or(Duration::MAX);
        let look_ahead = cutter.gap.map_or(u64::MAX, |gap| gap.0.saturating_add(LOOK_AHEAD.0));
        plan.span = plan.span.widened(look_back, Duration(look_ahead));

        let properties = context.index.column_names()?;
        let properties = properties.map(|name| (name, Operand::Column(name.to_owned())));
        let columns = [("event", Operand::Event)].into_iter().chain(properties);
        let listed =
            columns.filter(|_| query.list).map(|(name, it)| Ok((name, plan.key(&Key::Value(it))?)));
        let listed = listed.collect::<Result<Vec<_>>>()?;
        let shown = OWN_COLUMNS.iter().map(|it| it.0).chain(listed.iter().map(|it| it.0));
        let shown = shown.chain(query.with.iter().map(KeySpec::as_str));
        let is_new = |&at: &usize| shown.clone().all(|name| name != query.by[at].as_str());
        let listed_keys = (0..query.by.len()).filter(is_new).collect();
        let (by, summed) = (plan.keys(&query.by)?, Summed::new(&mut plan, &query.sum)?);
        Ok(SessionsEvaluator {
            context,
            query,
            plan,
            cutter,
            entry,
            session_key,
            identified,
            by,
            summed,
            listed,
            listed_keys,
        })
    }

    fn visit(&self, worker: &mut Worker<'_>, chunk: &Chunk<'_>) -> Result<ListRows> {
        let mut cuts = Vec::new();
        for batch in chunk.batches(self.cutter.gap.unwrap_or(Duration::MAX))? {
            if self.entry == Selection::ALL || !batch.selection(self.entry)?.is_empty() {
                cuts.push((self.cut(&batch)?, batch));
            }
        }
        self.defer(worker, chunk, &mut cuts)?;
        if let Some([visible, identified]) = self.identified {
            for batch in chunk.unordered_batches() {
                let rows = batch.selection(visible)?.difference(batch.selection(identified)?);
                worker.events_without_session += rows.count() as u64;
            }
        }

        let (mut users, mut visits, mut listed) = (chunk.nobody(), Vec::new(), ListRows::default());
        for (cut, batch) in &cuts {
            let nanos = match cut.nanos {
                Some(nanos) if self.by.is_empty() && !self.query.timing => nanos,
                _ => self.time_each(worker, batch, cut, &mut visits)?,
            };
            worker.total.add_all(&cut.sizes(), cut.rows.count(), nanos);
            if self.by.is_empty() {
                worker
                    .sums
                    .add(&self.summed, (batch, &cut.rows), |rows| Ok(vec![0; rows.len()]))?;
            }
            let is_everyone = batch.user_starts.difference(&cut.firsts).is_empty();
            users |= &if is_everyone {
                Bits::clone(&batch.users)
            } else {
                batch.users_with(&cut.firsts)
            };
            if let Some(key) = self.session_key {
                let starts = cut.starts.to_vec();
                let sessions =
                    batch.users_of(&starts).into_iter().zip(batch.ordinals(key, &starts)?);
                let counts = starts.iter().map(|&row| cut.firsts.contains(row as usize));
                worker.split_ids +=
                    SplitIds::count(sessions.zip(counts).map(|((a, b), c)| (a, b, c)));
            }
            if self.query.list {
                self.add_to_list(&mut listed, chunk, batch, cut)?;
            }
        }
        worker.total.users += users.count() as u64;
        worker.users.add(worker.groups.len(), &visits);
        sort::by_key(&mut listed.0, |&(user, _)| user);
        Ok(listed)
    }

    fn cut(&self, batch: &Batch<'_>) -> Result<Cut> {
        let mut cut = self.cutter.cut(batch)?;
        if self.entry != self.cutter.rows {
            cut.retain(batch.selection(self.entry)?);
        }
        Ok(cut)
    }

    /// Sets aside the users who have a session that could run on into a segment that is not open.
    fn defer(
        &self,
        worker: &mut Worker<'_>,
        chunk: &Chunk<'_>,
        cuts: &mut [(Cut, Batch<'_>)],
    ) -> Result<()> {
        let Some(horizon) = chunk.scan.horizon() else { return Ok(()) };
        let earliest = horizon.saturating_sub(self.cutter.gap.unwrap_or(Duration::MAX));
        let mut users = chunk.nobody();
        for (cut, batch) in &*cuts {
            let lasts = cut.lasts().rows.to_vec();
            let late = Bits::of(&batch.bounds(&lasts)?, |(_, latest)| latest >= earliest);
            users.insert_all(&batch.users_of(&late.select(&lasts)));
        }
        for (cut, batch) in cuts.iter_mut().filter(|_| !users.is_empty()) {
            cut.retain(&batch.rows_of(&users).complement());
        }
        worker
            .deferred
            .extend(users.iter().map(|user| (chunk.scan.shard.number, chunk.number(user))));
        Ok(())
    }

    /// Times each session and adds it to its group, if there are groups. Returns how long all last.
    fn time_each(
        &self,
        worker: &mut Worker<'_>,
        batch: &Batch<'_>,
        cut: &Cut,
        visits: &mut Vec<Visits>,
    ) -> Result<u128> {
        let lasts = cut.lasts();
        let (starts, ends) = (batch.times_of(&cut.firsts)?, lasts.read(|it| batch.times_of(it))?);
        let durations = map(starts.iter().zip(&ends), |(start, end)| end.since(*start).0);
        if !self.by.is_empty() {
            let firsts = cut.firsts.to_vec();
            let ordinals = |position| self.ordinals(position, (batch, cut), &firsts, &lasts);
            let groups = worker.groups.number((firsts.len(), batch.scan.control), ordinals)?;
            let totals = first(&mut worker.totals, worker.groups.len());
            let sessions = cut.sizes().into_iter().zip(&durations);
            for (&group, (events, &nanos)) in groups.iter().zip(sessions) {
                totals[group as usize].add(events.into(), Duration(nanos));
            }
            let groups_of = |rows: &[u32]| Ok(pick(&groups, &cut.sessions_of(rows)));
            worker.sums.add(&self.summed, (batch, &cut.rows), groups_of)?;
            if self.query.timing {
                worker.groups_of_lengths.extend(&groups);
            }
            visits.push(Visits { users: batch.users_of(&firsts), groups });
        }
        if self.query.timing {
            worker.lengths.extend(&durations);
        }
        Ok(durations.into_iter().map(u128::from).sum())
    }

    /// Each session's ordinal for the key at `position` in `by`.
    fn ordinals(
        &self,
        position: usize,
        (batch, cut): (&Batch<'_>, &Cut),
        firsts: &[u32],
        lasts: &Lasts,
    ) -> Result<Vec<u32>> {
        match self.query.by[position].is_exit() {
            true => lasts.read(|rows| batch.ordinals_of(self.by[position], rows)),
            false => batch.ordinals_of_listed(self.by[position], &cut.firsts, firsts),
        }
    }

    fn add_to_list(
        &self,
        ListRows(list): &mut ListRows,
        chunk: &Chunk<'_>,
        batch: &Batch<'_>,
        cut: &Cut,
    ) -> Result<()> {
        let (firsts, before) = (cut.firsts.to_vec(), list.len());
        if firsts.is_empty() {
            return Ok(());
        }
        let lasts = cut.lasts();
        let ends = lasts.read(|rows| batch.times_of(rows))?;
        let sessions = batch.times_of(&cut.firsts)?.into_iter().zip(ends).zip(cut.sizes());
        let users = batch.users_of(&firsts);
        for ((&user, id), ((start, end), events)) in
            users.iter().zip(chunk.ids(&users)?).zip(sessions)
        {
            let mut cells =
                vec![id.text.into(), start.into(), end.into(), u64::from(events).into()];
            cells.resize(OWN_COLUMNS.len() + self.listed.len(), Cell::Null);
            list.push((chunk.number(user as usize), cells));
        }
        let reader = batch.column_reader(&firsts)?;
        for (place, &(_, key)) in (OWN_COLUMNS.len()..).zip(&self.listed) {
            for (line, text) in reader.read(key)?.iter() {
                list[before + line as usize].1[place] = text.into();
            }
        }
        for &position in &self.listed_keys {
            let ordinals = self.ordinals(position, (batch, cut), &firsts, &lasts)?;
            let labels = batch.scan.keys.labels(self.by[position], &ordinals)?;
            list[before..].iter_mut().zip(labels).for_each(|(row, it)| row.1.push(it.into()));
        }
        Ok(())
    }
}

impl Evaluator for SessionsEvaluator<'_> {
    type Tally = Tally;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn list(&self) -> Option<Table> {
        let keys = self.listed_keys.iter().map(|&position| self.query.by[position].as_str());
        let names = self.listed.iter().map(|&(name, _)| name).chain(keys);
        let columns = OWN_COLUMNS.into_iter().chain(names.map(|name| (name, CellKind::Text)));
        self.query.list.then(|| Table::new(columns, self.context.range.zone.clone()))
    }

    fn run(&self, executor: &Executor<'_>, mut emit: Emit<'_>) -> Result<Tally> {
        let (keys, mut workers) =
            (executor.keys(&self.plan), Workers::new(|| Worker::new(&self.by)));
        let visit = |worker: &mut _, chunk: &Chunk<'_>| self.visit(worker, chunk);
        emit.scan((executor, executor.admit), (&self.plan, &keys), &mut workers, visit)?;

        let mut deferred: BTreeMap<usize, RoaringBitmap> = BTreeMap::new();
        for (shard, user) in workers.iter_mut().flat_map(|worker| worker.deferred.drain(..)) {
            deferred.entry(shard).or_default().insert(user.0);
        }
        if !deferred.is_empty() {
            let mut plan = self.plan.clone();
            plan.span = Span { before: None, ..plan.span };
            let admit = |shard| Ok(Some(deferred.get(&shard).cloned().unwrap_or_default()));
            emit.scan((executor, &admit), (&plan, &keys), &mut workers, visit)?;
        }

        let Worker {
            total,
            groups,
            totals,
            users,
            sums,
            lengths,
            groups_of_lengths,
            split_ids,
            events_without_session,
            ..
        } = workers.merged();
        let mut by_group = vec![Vec::new(); if self.query.timing { totals.len() } else { 0 }];
        for (&group, &nanos) in groups_of_lengths.iter().zip(&lengths) {
            by_group[group as usize].push(nanos);
        }
        let sizes = Vec::from_iter(totals.iter().map(|totals| totals.sessions));
        let groups = groups.largest((executor, &keys), &sizes, self.query.top)?;
        let groups = groups.map(|it| Subtotal {
            totals: Totals { users: users.count(it), ..totals[it as usize] },
            sums: sums.of(it),
            lengths: by_group.get_mut(it as usize).map(std::mem::take).unwrap_or_default(),
        });
        let total = Subtotal { totals: total, sums: sums.of_all(), lengths };
        Ok(Tally { total, groups, split_ids, events_without_session })
    }

    fn answer(&self, tally: Tally, control: &Control) -> Result<Answer> {
        let warnings = self.summed.warnings(&tally.total.sums);
        let figures = |subtotal: Subtotal| subtotal.figures(&self.summed, self.query.timing);
        let mut answer =
            Answer::new(self.context.query, self.context.range.clone(), figures(tally.total));
        answer.warnings = warnings;
        answer.events_without_session = self.identified.map(|_| tally.events_without_session);
        let by = (&self.plan, &self.by[..], self.query.top, control);
        tally.groups.report(
            &mut answer,
            by,
            |it| it.totals.sessions,
            |_| self.summed.bytes(),
            figures,
        )?;
        let key = self.query.session_key.as_ref();
        answer.warnings.extend(key.and_then(|key| SplitIds::warning(key, tally.split_ids)));
        Ok(answer)
    }
}
