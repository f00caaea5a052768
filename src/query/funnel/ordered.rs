//! The matcher of whole sets, for funnels whose steps come in order.
//!
//! [`Links`] give the rows that fill each step as far as order goes. Most lie so early in their
//! stretch that any chain through them must fit the window. For the rest, the nearest row of each
//! step in turn makes the shortest chain, so only that one is traced and timed. People mostly act on
//! what they saw last, so it usually holds its values too.
//!
//! What is then still in doubt is left to the [`fallback`].

use super::chains::Chains;
use super::fallback::Undecided;
use super::links::Links;
use super::pattern::Pattern;
use super::settle::settle;
use crate::kernels::{Bits, Direction, RankedBits, Stretches};
use crate::query::scan::Batch;
use crate::{Result, Timestamp};

/// A guess: one row in this many matches a step after the second.
const ROWS_PER_LATER_STEP: usize = 8;

/// What a search is to find.
#[derive(Clone, Copy)]
pub(super) struct Goal<'g> {
    pub side: Side,
    pub timed: bool,
    /// Earlier steps are of no interest.
    pub from_step: usize,
    /// The rows that are in the same *unit* as the row before. Of a unit, one row will do.
    pub units: &'g Bits,
}

/// Which row stands for a chain.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    /// Any row of its stretch.
    Any,
    Entries,
    /// Its last. Only whole chains are found.
    Ends,
}

/// What a batch shows of each step, from the first to at least the last that is reached.
#[derive(Default)]
pub(super) struct Matches {
    /// A row of each unit that reaches the step, and every entry for the first step.
    pub reached: Vec<Bits>,
    /// If they are timed, chains up to the step, among which is the first of each unit.
    pub chains: Vec<Chains>,
}

/// A pattern's links in one batch. It can be asked many questions.
pub(super) struct Search<'b, 'a> {
    pub pattern: &'b Pattern,
    pub links: Links<'b, 'a>,
    /// For each step until one has none, the rows that can fill it but for the window and held values.
    pub filled: Vec<Bits>,
    /// The rows at which a chain may end too late, or with other values.
    pub doubtful: Bits,
}

/// Some chains, traced from one end to the other.
pub(super) struct Traced {
    pub chains: Chains,
    /// The positions of those that hold their values, if that is in question.
    pub holding: Option<Bits>,
}

impl<'b, 'a> Search<'b, 'a> {
    /// For the chains from `entries` that stay within `bounds`, unless none has a second step.
    pub fn new(
        batch: &'b Batch<'a>,
        pattern: &'b Pattern,
        (entries, bounds): (&Bits, &Bits),
        goal: Goal<'_>,
    ) -> Result<Option<Self>> {
        let mut second = match entries.count() {
            _ if pattern.steps.len() == 1 => return Ok(None),
            // So many entries leave few users out.
            many if many > batch.user_starts.len() => batch.all_rows(),
            _ => Stretches { joined: bounds }.whole(entries),
        };
        pattern.narrow(batch, 1, &mut second)?;
        if second.is_empty() {
            return Ok(None);
        }
        let lookups = match goal.side {
            Side::Entries => {
                Stretches { joined: bounds }.up_to(&second).intersection(entries).count()
            }
            Side::Any | Side::Ends => second.count(),
        };
        // After a rare second step, the rows of common ones would need their times too.
        let later = (pattern.steps.len() > 2).then(|| Stretches { joined: bounds }.after(&second));
        let lookups = lookups.max(later.map_or(0, |rows| rows.count() / ROWS_PER_LATER_STEP));
        let mut links = Links::new(batch, pattern, bounds, lookups * 2)?;
        let filled = fill(&mut links, pattern, goal, (entries.clone(), second))?;

        let mut doubtful = links.late.clone();
        if let Some(changes) = pattern.hold.changes(batch, &links.joined, entries)? {
            doubtful |= &links.stretches().onward(&links.instants().up_to(&changes));
        }
        Ok(Some(Search { pattern, links, filled, doubtful }))
    }

    /// What `filled` would be if `step` had only these of its `rows`.
    pub fn limited(&self, step: usize, rows: &Bits) -> Result<Vec<Bits>> {
        let mut filled = Vec::from_iter(self.filled[..step].iter().chain([rows]).cloned());
        for (step, all) in self.filled.iter().enumerate().skip(step + 1) {
            let mut rows = self.links.reachable(Direction::Forward, step, &filled[step - 1]);
            rows &= all;
            self.links.keep_near(Direction::Forward, step, &filled[step - 1], &mut rows)?;
            if rows.is_empty() {
                break;
            }
            filled.push(rows);
        }
        Ok(filled)
    }

    /// The chains through the search's own `filled` rows, or through [`Search::limited`] ones.
    pub fn find(&self, filled: &[Bits], goal: Goal<'_>) -> Result<Matches> {
        let (links, contested) = (&self.links, self.contested(filled));
        let (mut matches, undecided) = match &contested {
            None => settle(self, filled, goal)?,
            Some(rows) => {
                settle(self, &Vec::from_iter(filled.iter().map(|it| it.difference(rows))), goal)?
            }
        };
        matches.reached[0] = filled[0].clone();
        if contested.is_some() || !undecided.is_empty() {
            let undecided = links.stretches().whole(&undecided);
            let mut rows = Vec::from_iter(filled.iter().map(|rows| rows.intersection(&undecided)));
            self.pattern.hold.sift(links.batch, &links.joined, &mut rows)?;
            if let Some(contested) = &contested {
                rows.iter_mut()
                    .zip(filled)
                    .for_each(|(rows, all)| rows.add_intersection(all, contested));
            }
            Undecided::read(links.batch, self.pattern, &rows, &links.joined)?
                .add(goal, &mut matches)?;
        }
        Ok(matches)
    }

    /// The rows that end a whole chain through `filled`.
    pub fn ends(&self, filled: &[Bits]) -> Result<Bits> {
        let (from_step, units) = (self.pattern.steps.len() - 1, self.links.batch.no_rows());
        if filled.len() <= from_step {
            return Ok(units);
        }
        let goal = Goal { side: Side::Ends, timed: false, from_step, units: &units };
        Ok(self.find(filled, goal)?.reached.swap_remove(from_step))
    }

    /// For each step up to `last`, which all of `entries` must reach, when each one's chain takes it.
    /// That chain ends as early as any, and takes each step in turn as early as it then can.
    pub fn times(&self, entries: &Bits, last: usize) -> Result<Vec<Vec<Timestamp>>> {
        let (batch, listed, mut times) = (self.links.batch, entries.to_vec(), Vec::new());
        let mut filled = self.limited(0, entries)?;
        filled.truncate(last + 1);
        let note = |rows: &[u32]| batch.times(rows).map(|found| times.push(found));
        let traced =
            self.trace(Direction::Forward, &self.tails(&filled)?, listed.clone(), true, note)?;

        let mut doubtful = self.contested(&filled).unwrap_or_else(|| batch.no_rows());
        if let Some(holding) = traced.holding {
            doubtful
                .insert_all(&Bits::filled(0..listed.len()).difference(&holding).select(&listed));
        }
        if !doubtful.is_empty() {
            let stretches = self.links.stretches().whole(&doubtful);
            filled.iter_mut().for_each(|rows| *rows &= &stretches);
            filled[0] &= &doubtful;
            let entries = RankedBits::new(entries.clone());
            let undecided = Undecided::read(batch, self.pattern, &filled, &self.links.joined)?;
            undecided.each_chain(last + 1, |entry, chain| {
                let position = entries.rank(entry as usize) - 1;
                times.iter_mut().zip(chain).for_each(|(times, &time)| times[position] = time);
            })?;
        }
        Ok(times)
    }

    /// Whether the shortest chain through a row shows if any goes through it.
    pub fn is_traceable(&self) -> bool {
        self.pattern.hold.steps.count_ones() < 2 && self.contested(&self.filled).is_none()
    }

    /// The rows of `step` that lie on a chain up to step `last`. The search must be
    /// [traceable](Search::is_traceable). It traces those in a stretch that has a late row.
    pub fn on_chains(&self, step: usize, last: usize) -> Result<Bits> {
        let mut tails = self.tails(&self.filled[..=last])?;
        let doubtful = self.links.stretches().whole(&self.links.late).intersection(&tails[step]);
        let listed = doubtful.to_vec();
        let trace =
            |direction, sets| self.trace(direction, sets, listed.clone(), false, |_| Ok(()));
        let starts = trace(Direction::Backward, &self.filled[..=step])?.chains.starts;
        let ends = trace(Direction::Forward, &tails[step..])?.chains.ends;
        let fitting = self.links.batch.within(&starts, &ends, self.pattern.rules.window)?;
        let mut rows = tails.swap_remove(step).difference(&doubtful);
        rows.insert_all(&fitting.select(&listed));
        Ok(rows)
    }

    /// Every row of the stretches that have a [contested](Links::contested) one.
    fn contested(&self, filled: &[Bits]) -> Option<Bits> {
        let rows = self.pattern.may_overlap.then(|| self.links.contested(filled))??;
        Some(self.links.stretches().whole(&rows))
    }

    /// For each step, those of its `filled` rows from which a chain goes on to the last of them.
    pub fn tails(&self, filled: &[Bits]) -> Result<Vec<Bits>> {
        let mut tails = vec![filled[filled.len() - 1].clone()];
        for step in (1..filled.len()).rev() {
            let later = &tails[tails.len() - 1];
            let mut rows = self.links.reachable(Direction::Backward, step, later);
            rows &= &filled[step - 1];
            self.links.keep_near(Direction::Backward, step, later, &mut rows)?;
            tails.push(rows);
        }
        tails.reverse();
        Ok(tails)
    }

    /// Follows each of `rows`, which are at the near end of `sets`, to the nearest row of each set.
    /// `visit` sees their rows in each.
    pub fn trace(
        &self,
        direction: Direction,
        sets: &[Bits],
        rows: Vec<u32>,
        holds: bool,
        mut visit: impl FnMut(&[u32]) -> Result<()>,
    ) -> Result<Traced> {
        let (batch, last) = (self.links.batch, sets.len() - 1);
        let mut held = self.pattern.hold.check(if holds { sets.len() } else { 0 });
        let mut far = rows.clone();
        for count in (0..=last).take_while(|_| !rows.is_empty()) {
            let step = direction.in_order(count, last - count).0;
            if count > 0 {
                batch.check()?;
                self.links.move_to_nearest(direction, &sets[step], &mut far);
            }
            held.compare(batch, step, &far)?;
            visit(&far)?;
        }
        let (starts, ends) = direction.in_order(rows, far);
        Ok(Traced { chains: Chains { starts, ends }, holding: held.holding() })
    }
}

fn fill(
    links: &mut Links<'_, '_>,
    pattern: &Pattern,
    goal: Goal<'_>,
    (entries, second): (Bits, Bits),
) -> Result<Vec<Bits>> {
    let (batch, mut filled) = (links.batch, vec![entries]);
    for step in 1..pattern.steps.len() {
        links.add(pattern, || Ok(batch.selection(pattern.steps[step])?.count()))?;
        let mut rows = links.reachable(Direction::Forward, step, &filled[step - 1]);
        if step == 1 {
            rows &= &second
        } else {
            pattern.narrow(batch, step, &mut rows)?
        }
        if links.is_limited(step) && goal.side == Side::Any && pattern.needs_one_chain() {
            let next = pattern.steps.get(step + 1).map(|&next| batch.selection(next).cloned());
            let next = next.transpose()?.unwrap_or_else(|| batch.no_rows());
            let units = Stretches { joined: goal.units };
            links.keep_enough_near((step, &filled[step - 1]), &mut rows, (&next, units))?;
        } else {
            links.keep_near(Direction::Forward, step, &filled[step - 1], &mut rows)?;
        }
        if rows.is_empty() {
            break;
        }
        filled.push(rows);
    }
    Ok(filled)
}
