//! Counts one chunk: matches each of its batches, and adds up what they show.
//!
//! A *unit* is what the funnel counts: a user, a session or an attempt. It counts once in the total,
//! and once in each group that it has an entry in, with its best chains there.

use std::cell::{LazyCell, OnceCell};

use super::chains::Chains;
use super::layers::Layers;
use super::ordered::{Goal, Matches, Search, Side};
use super::pattern::Pattern;
use super::tally::Worker;
use super::unordered;
use crate::kernels::{Bits, RankedBits, Stretches, map, pick};
use crate::query::aggregate::{NO_GROUP, Runs, Summed, Visits};
use crate::query::scan::{Batch, Chunk};
use crate::{Counted, Duration, EntryRule, Order, Result};

/// If more than one user in this many may have a chain across segments, it pays to see who could gain.
const MANY_CROSSING: usize = 16;

pub(super) struct Count<'c, 'k> {
    pub pattern: &'c Pattern,
    pub summed: &'c Summed,
    pub worker: &'c mut Worker<'k>,
    /// Whether no user has rows in two batches.
    has_whole_users: bool,
    /// Whether users must be told apart, because they are listed or may be in several batches.
    keeps_users: bool,
    /// If so, for each of the pattern's slots, the users who reach it.
    users: Vec<Bits>,
    /// With `entry = first`, the users who had theirs in an earlier batch.
    entered: Bits,
    /// With `by`: for each slot, the users who reach it in each group, batch by batch.
    visits: Vec<Vec<Visits>>,
    pub several: SeveralGroups,
}

/// Finds the users who are in more than one group.
pub(super) struct SeveralGroups {
    some_group: Vec<u32>,
    /// Setting a bit would wait for the one before.
    is_in_several: Vec<bool>,
}

impl SeveralGroups {
    pub fn note(&mut self, users: &[u32], groups: &[u32]) {
        let some_group = &mut self.some_group[..];
        let known = map(users.iter().zip(groups), move |(&user, &group)| {
            std::mem::replace(&mut some_group[user as usize], group)
        });
        let differs =
            Bits::of_pairs(&known, groups, |known, it| (known != NO_GROUP) & (known != it));
        differs
            .compress(users)
            .into_iter()
            .for_each(|user| self.is_in_several[user as usize] = true);
    }
}

/// Counts a chunk's units. If the pattern lists users, it returns for each step those who reach it.
pub(super) fn chunk(
    (pattern, summed): (&Pattern, &Summed),
    worker: &mut Worker<'_>,
    chunk: &Chunk<'_>,
) -> Result<Vec<Bits>> {
    let steps = pattern.steps.len();
    let some_group = vec![NO_GROUP; if pattern.by.is_empty() { 0 } else { chunk.room() }];
    let mut count = Count {
        pattern,
        summed,
        worker,
        has_whole_users: chunk.has_one_segment(),
        keeps_users: pattern.count == Counted::Users
            && (pattern.listed || !chunk.has_one_segment()),
        users: vec![chunk.nobody(); pattern.slots.len()],
        entered: chunk.nobody(),
        visits: pattern.slots.iter().map(|_| Vec::new()).collect(),
        several: SeveralGroups { is_in_several: vec![false; some_group.len()], some_group },
    };
    if let Some(batch) = chunk.gather_if_few(pattern.anchor)? {
        count.add(&batch)?;
    } else if !pattern.needs_depths_only() || pattern.count != Counted::Users {
        chunk.batches(pattern.reach())?.iter().try_for_each(|batch| count.add(batch))?;
    } else {
        // A chain within one segment is a chain, so only those whom it leaves short are gathered.
        let batches = chunk.batches(Duration(0))?;
        batches.iter().try_for_each(|batch| count.add(batch))?;
        if batches.len() > 1 {
            count.add_crossing(chunk)?;
        }
    }

    let Count { worker, mut users, visits, several, .. } = count;
    for ((&slot, users), visits) in pattern.slots.iter().zip(&users).zip(visits) {
        worker.total.reached[slot] += users.count() as u64;
        if !visits.is_empty() {
            worker.reached[slot].add(worker.groups.len(), &visits);
        }
    }
    worker.users_in_several_groups += Bits::of(&several.is_in_several, |it| it).count() as u64;
    users.truncate(steps);
    Ok(users)
}

impl Count<'_, '_> {
    /// Adds the chains across segments, once those within each are counted.
    fn add_crossing(&mut self, chunk: &Chunk<'_>) -> Result<()> {
        let (pattern, converted) = (self.pattern, &self.users[self.pattern.steps.len() - 1]);
        let mut crossing = chunk.crossing(pattern.reach())?.difference(converted);
        if crossing.count() * MANY_CROSSING > chunk.room() {
            crossing &= &self.improvable(chunk)?;
        }
        if crossing.is_empty() {
            return Ok(());
        }
        self.entered = chunk.nobody();
        self.add(&match pattern.entry {
            EntryRule::Any => chunk.batch_near_seams(&crossing, pattern.rules.window)?,
            EntryRule::First => chunk.batch_of(&crossing)?,
        })
    }

    /// The users who have the events that it takes to get further than they have so far.
    fn improvable(&self, chunk: &Chunk<'_>) -> Result<Bits> {
        let each = self.pattern.steps.iter().map(|&step| chunk.users_with(step));
        let mut possible = each.collect::<Result<Vec<_>>>()?;
        if self.pattern.order == Order::Unordered {
            possible =
                unordered::at_least(chunk.scan.control, &chunk.everybody(), possible.into_iter())?;
        }
        // A session that is still open may have begun in another segment.
        let last_rows = self.pattern.closing.as_ref().and_then(|closing| closing.last_rows);
        let mut improvable = last_rows.map_or(Ok(chunk.nobody()), |it| chunk.users_with(it))?;
        let mut able = chunk.everybody();
        for (step, (possible, reached)) in possible.iter().zip(&self.users).enumerate() {
            able &= possible;
            if self.pattern.is_counted(step) {
                improvable |= &able.difference(reached);
            }
        }
        Ok(improvable)
    }

    fn add(&mut self, batch: &Batch<'_>) -> Result<()> {
        let pattern = self.pattern;
        let entries = self.entries(batch)?;
        if entries.is_empty() {
            return Ok(());
        }
        let (bounds, no_rows) = (&*pattern.bounds(batch)?, OnceCell::new());
        let units = match pattern.count {
            Counted::Users => batch.same_user(),
            Counted::Sessions => bounds,
            Counted::Attempts => no_rows.get_or_init(|| batch.no_rows()),
        };
        let runs = pattern.groups_entries().then(|| batch.unchanged(&pattern.by, &entries));
        let mut runs = runs.transpose()?;
        runs.iter_mut().for_each(|runs| runs.rows &= units);
        let tells_entries_apart = runs.is_some() || pattern.count == Counted::Attempts;
        let goal = Goal {
            side: if tells_entries_apart { Side::Entries } else { Side::Any },
            timed: pattern.timed,
            from_step: pattern.first_counted,
            units: runs.as_ref().map_or(units, |runs| &runs.rows),
        };
        let search = match pattern.order {
            Order::Unordered => None,
            Order::Ordered | Order::Adjacent => {
                Search::new(batch, pattern, (&entries, bounds), goal)?
            }
        };
        let Matches { reached, chains } = match &search {
            Some(search) => search.find(&search.filled, goal)?,
            None if pattern.order == Order::Unordered => unordered::find(batch, pattern, bounds)?,
            None => Matches { reached: vec![entries.clone()], chains: Vec::new() },
        };

        let sessions = Stretches { joined: bounds };
        let open = pattern.closing.as_ref().map(|closing| closing.open(batch, &entries, sessions));
        let mut open = open.transpose()?;
        if let (1.., Some(rows)) = (pattern.by_step, &open) {
            self.worker.open += Stretches { joined: units }.firsts(rows).count() as u64;
        }
        if let (1.., Some(search)) = (pattern.by_step, &search) {
            let open = open.as_ref().map(|rows| Stretches { joined: units }.whole(rows));
            self.add_by_step(search, units, open.as_ref())?;
        }
        // Counted together with those who convert, the open units add up like a further step.
        let steps = pattern.steps.len();
        open.iter_mut()
            .zip(reached.get(steps - 1))
            .for_each(|(open, converted)| *open |= converted);
        let counted = reached.iter().enumerate().skip(pattern.first_counted);
        let counted = Vec::from_iter(counted.chain(open.iter().map(|rows| (steps, rows))));

        let runs = runs.map(|runs| self.worker.groups.runs(batch, &entries, &runs)).transpose()?;
        runs.iter().try_for_each(|runs| self.add_to_groups(batch, runs, units, &counted))?;
        let unit_starts = LazyCell::new(|| RankedBits::new(units.complement()));
        for (step, chains) in chains.iter().enumerate().filter(|(_, it)| !it.starts.is_empty()) {
            let starts =
                if pattern.count == Counted::Users { &batch.user_starts } else { &*unit_starts };
            self.add_durations((batch, starts), runs.as_ref(), step, chains)?;
        }
        match &search {
            Some(search) if pattern.is_summed => self.add_sums(search)?,
            None if pattern.is_summed && steps == 1 => {
                self.add_entry_sums(batch, &entries, runs)?
            }
            _ => {}
        }
        for (step, rows) in counted {
            if self.keeps_users {
                self.users[step] |= &batch.users_with(rows);
            } else {
                self.worker.total.reached[pattern.slots[step]] +=
                    Stretches { joined: units }.firsts(rows).count() as u64;
            }
        }
        Ok(())
    }

    fn entries(&mut self, batch: &Batch<'_>) -> Result<Bits> {
        if self.pattern.order == Order::Unordered {
            let mut steps = self.pattern.steps.iter();
            return steps.try_fold(batch.no_rows(), |any, &it| Ok(any.union(batch.selection(it)?)));
        }
        let mut entries = self.pattern.entries(batch)?;
        if self.pattern.entry == EntryRule::First && !self.has_whole_users {
            entries -= &batch.rows_of(&self.entered);
            self.entered |= &batch.users_with(&entries);
        }
        Ok(entries)
    }

    fn add_to_groups(
        &mut self,
        batch: &Batch<'_>,
        runs: &Runs,
        units: &Bits,
        counted: &[(usize, &Bits)],
    ) -> Result<()> {
        let users = batch.users_of(&runs.first_rows);
        if self.pattern.is_counted(0) {
            self.several.note(&users, &runs.groups);
        }

        let is_by_user = self.pattern.count == Counted::Users;
        let are_distinct = self.has_whole_users && runs.are_distinct;
        let units = match is_by_user {
            true => users,
            false => RankedBits::new(units.complement()).stretches_of(&runs.first_rows),
        };
        for &(step, rows) in counted {
            batch.check()?;
            let touched =
                if step == 0 { Bits::filled(0..units.len()) } else { runs.starts.touched(rows) };
            let groups = touched.compress(&runs.groups);
            let reached = &mut self.worker.reached[self.pattern.slots[step]];
            if are_distinct {
                reached.add_distinct(self.worker.groups.len(), &groups);
                continue;
            }
            let visits = Visits { users: touched.compress(&units), groups };
            // Only a user can be in two batches.
            match is_by_user {
                true => self.visits[step].push(visits),
                false => reached.add(self.worker.groups.len(), &[visits]),
            }
        }
        Ok(())
    }

    /// An event counts once in the total, and once in each group whose entries lead to it.
    fn add_sums(&mut self, search: &Search<'_, '_>) -> Result<()> {
        let (batch, ends) = (search.links.batch, search.ends(&search.filled)?);
        let Worker { total_sums, sums, groups, .. } = self.worker;
        total_sums.add(self.summed, (batch, &ends), |rows| Ok(vec![0; rows.len()]))?;
        if !self.pattern.groups_entries() || ends.is_empty() {
            return Ok(());
        }
        let leading = search.links.instants().onward(&search.links.stretches().up_to(&ends));
        let layers = Layers::new(search, (0, &leading.intersection(&search.filled[0])), groups)?;
        layers.each(search, |layer| {
            let ends = search.ends(&layer.filled)?;
            sums.add(self.summed, (batch, &ends), |rows| Ok(layer.groups_of(rows)))
        })
    }

    /// For a funnel of one step, whose entries are whole chains.
    fn add_entry_sums(&mut self, batch: &Batch<'_>, rows: &Bits, runs: Option<Runs>) -> Result<()> {
        let Worker { total_sums, sums, .. } = self.worker;
        total_sums.add(self.summed, (batch, rows), |rows| Ok(vec![0; rows.len()]))?;
        runs.map_or(Ok(()), |it| {
            sums.add(self.summed, (batch, rows), |rows| Ok(it.groups_of(rows)))
        })
    }

    /// It must come before the batch's users are counted as having reached `step`.
    fn add_durations(
        &mut self,
        (batch, units): (&Batch<'_>, &RankedBits),
        runs: Option<&Runs>,
        step: usize,
        chains: &Chains,
    ) -> Result<()> {
        batch.check()?;
        let Worker { total, durations, places, .. } = self.worker;
        let slot = self.pattern.slots[step];
        let mut own;
        let mut chains = chains;
        if let Some(runs) = runs {
            let groups = runs.groups_of(&chains.starts);
            let mut firsts = chains.firsts((batch, units), &groups, places)?;
            batch.scan.control.sort(&mut firsts)?;
            own = chains.pick(&firsts);
            durations[slot].extend(pick(&groups, &firsts).into_iter().zip(own.durations(batch)?));
            chains = &own;
        }
        if units.stretches_of(&chains.starts).array_windows().any(|[a, b]| a == b) {
            own = chains.pick(&chains.firsts(
                (batch, units),
                &vec![0; chains.starts.len()],
                places,
            )?);
            chains = &own;
        }
        if !self.users[step].is_empty() {
            let users = batch.users_of(&chains.starts);
            own = chains.pick(&self.users[step].complement().at(&users).to_vec());
            chains = &own;
        }
        total.nanos[slot].extend(chains.durations(batch)?);
        Ok(())
    }
}
