//! The groups of a funnel whose `by` limits a later step than the first.
//!
//! They share the total's counts until that step, so only the steps from there on are counted here.

use super::chains::Chains;
use super::count::Count;
use super::layers::Layers;
use super::ordered::{Goal, Search, Side};
use crate::kernels::{Bits, RankedBits, Stretches, pick};
use crate::query::aggregate::Visits;
use crate::{Counted, Result};

/// Tracing the chain through one row costs about as much as searching this many rows.
const ROWS_PER_TRACE: usize = 128;

impl Count<'_, '_> {
    /// The batch must have whole users. `open` has every row of the units that have an open entry.
    pub(super) fn add_by_step(
        &mut self,
        search: &Search<'_, '_>,
        units: &Bits,
        open: Option<&Bits>,
    ) -> Result<()> {
        let (pattern, summed, batch) = (self.pattern, self.summed, search.links.batch);
        let (grouped, steps) = (pattern.by_step, pattern.steps.len());
        let Some(grouped_rows) = search.filled.get(grouped) else { return Ok(()) };
        let numbers = RankedBits::new(units.complement());
        let (worker, several) = (&mut *self.worker, &mut self.several);

        // For each step, and then for the open units that convert.
        let mut visits = Vec::from_iter((0..=steps).map(|_| Vec::new()));
        let mut add = |step: usize, rows: &[u32], groups: Vec<u32>| {
            if step == grouped && pattern.is_counted(step) {
                several.note(&batch.users_of(rows), &groups);
            }
            let mut add = |step: usize, rows: &[u32], groups: Vec<u32>| match pattern.count {
                // An attempt lies in one stretch, so it meets no group twice.
                Counted::Attempts => worker.reached[pattern.slots[step]].add_each(&groups),
                _ => visits[step].push(Visits { users: numbers.stretches_of(rows), groups }),
            };
            if let Some(open) = open.filter(|_| step + 1 == steps).map(|it| it.at(rows)) {
                add(steps, &open.select(rows), open.select(&groups));
            }
            add(step, rows, groups);
        };

        let mut chains = vec![Vec::new(); steps];
        // A row on a chain shows both its unit and its group, if the unit is not the chain's entry.
        let rows_suffice = !pattern.timed && pattern.count != Counted::Attempts;
        let from_step = grouped.max(pattern.first_counted);
        if grouped + 1 == steps && rows_suffice {
            let ends = search.ends(&search.filled)?;
            let runs = worker.groups.singly(batch, &ends)?;
            if pattern.is_summed {
                worker.sums.add(summed, (batch, &ends), |rows| Ok(runs.groups_of(rows)))?;
            }
            add(grouped, &runs.first_rows, runs.groups);
        } else {
            let layers = Layers::new(search, (grouped, grouped_rows), &mut worker.groups)?;
            if rows_suffice && !pattern.is_summed && is_quicker_to_trace(search, &layers) {
                for step in from_step..search.filled.len() {
                    let found = search.on_chains(grouped, step)?.extract(grouped_rows);
                    add(step, &found.compress(&layers.rows), found.compress(&layers.groups));
                }
            } else {
                let units = units.intersection(&search.links.joined);
                let side =
                    if pattern.count == Counted::Attempts { Side::Entries } else { Side::Any };
                let goal = Goal { side, timed: pattern.timed, from_step, units: &units };
                layers.each(search, |layer| {
                    let matches = search.find(&layer.filled, goal)?;
                    for (step, reached) in matches.reached.iter().enumerate().skip(from_step) {
                        let rows = Stretches { joined: &units }.firsts(reached).to_vec();
                        add(step, &rows, layer.groups_of(&rows));
                        let Chains { starts, ends } = &matches.chains[step];
                        let pairs = starts.iter().copied().zip(ends.iter().copied());
                        chains[step].extend(pairs.zip(layer.groups_of(starts)));
                    }
                    if !pattern.is_summed {
                        return Ok(());
                    }
                    let ends = search.ends(&layer.filled)?;
                    worker.sums.add(summed, (batch, &ends), |rows| Ok(layer.groups_of(rows)))
                })?;
            }
        }

        for (&slot, visits) in pattern.slots.iter().zip(visits).filter(|it| !it.1.is_empty()) {
            worker.reached[slot].add(worker.groups.len(), &visits);
        }
        for (&slot, mut found) in pattern.slots.iter().zip(chains).filter(|it| !it.1.is_empty()) {
            batch.scan.control.sort(&mut found)?;
            let ((starts, ends), groups): (_, Vec<u32>) = found.into_iter().unzip();
            let chains = Chains { starts, ends };
            let firsts = chains.firsts((batch, &numbers), &groups, &mut worker.places)?;
            let durations = chains.pick(&firsts).durations(batch)?;
            worker.durations[slot].extend(pick(&groups, &firsts).into_iter().zip(durations));
        }
        Ok(())
    }
}

/// Tracing takes time for each row, and not for each group too, as the layers of a robot's rows would.
fn is_quicker_to_trace(search: &Search<'_, '_>, layers: &Layers) -> bool {
    let traced = if search.links.late.is_empty() { 0 } else { layers.rows.len() };
    let is_quicker = layers.len() * search.links.batch.rows.len() > traced * ROWS_PER_TRACE;
    is_quicker && search.is_traceable()
}
