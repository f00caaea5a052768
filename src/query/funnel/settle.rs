//! Settles which of the rows that fill a step are on a chain that fits the window and holds its values.

use super::chains::Chains;
use super::ordered::{Goal, Matches, Search, Side, Traced};
use crate::kernels::{Bits, Direction, Stretches, pick};
use crate::{Result, Ties};

/// Tracing this many chains costs less than working out which of them need it.
const FEW_CHAINS: usize = 128;

struct Settler<'s, 'b, 'a> {
    search: &'s Search<'b, 'a>,
    goal: Goal<'s>,
    units: Stretches<'s>,
    /// The rows from which tracing may show that there is no chain.
    doubtful: &'s Bits,
    undecided: Bits,
}

/// What whole sets show of the `filled` rows, and the rows whose stretches they leave undecided.
pub(super) fn settle(
    search: &Search<'_, '_>,
    filled: &[Bits],
    goal: Goal<'_>,
) -> Result<(Matches, Bits)> {
    let before_doubtful;
    let doubtful = if goal.side == Side::Entries {
        before_doubtful = search.links.stretches().up_to(&search.doubtful);
        &before_doubtful
    } else {
        &search.doubtful
    };
    let (units, undecided) = (Stretches { joined: goal.units }, search.links.batch.no_rows());
    let mut settler = Settler { search, goal, units, doubtful, undecided };
    Ok((settler.matches(filled)?, settler.undecided))
}

impl Settler<'_, '_, '_> {
    fn matches(&mut self, filled: &[Bits]) -> Result<Matches> {
        let batch = self.search.links.batch;
        let mut matches = Matches {
            reached: vec![Bits::default(); filled.len()],
            chains: vec![Chains::default(); filled.len()],
        };
        for step in (self.goal.from_step.max(1)..filled.len()).rev() {
            batch.check()?;
            let tails;
            let (direction, sets) = if self.goal.side == Side::Entries {
                tails = self.search.tails(&filled[..=step])?;
                (Direction::Forward, &tails[..])
            } else {
                (Direction::Backward, &filled[..=step])
            };
            if self.goal.timed {
                let chains = self.timed(direction, sets)?;
                matches.reached[step] = batch.no_rows();
                matches.reached[step].insert_all(&chains.starts);
                matches.chains[step] = chains;
            } else {
                let deeper = matches.reached.get(step + 1).cloned();
                let proven = deeper.unwrap_or_else(|| batch.no_rows());
                matches.reached[step] = self.settle(direction, sets, proven)?;
            }
        }
        Ok(matches)
    }

    /// Adds to `proven` enough of the rows at the near end of `sets` that have a chain through all of
    /// them: one for each unit that has any or, with timing, the first.
    fn settle(&mut self, direction: Direction, sets: &[Bits], mut proven: Bits) -> Result<Bits> {
        let (units, timed) = (self.units, self.goal.timed);
        let settled =
            |proven: &Bits| if timed { units.onward(proven) } else { units.whole(proven) };
        let rows = direction.in_order(&sets[0], &sets[sets.len() - 1]).0;
        let mut doubtful = rows.intersection(self.doubtful);
        proven.add_difference(rows, self.doubtful);
        // Exact times are dear in a store, so chains that need them wait to see if their units do.
        // On a disk, that is slower than reading the times.
        let put_off = if self.search.links.batch.scan.is_remote() { FEW_CHAINS } else { 0 };
        let (mut unheld, mut close) = (Vec::new(), Vec::new());
        let mut try_rows = |listed: Vec<u32>, few, proven: &mut Bits| -> Result<Vec<u32>> {
            let Traced { chains, holding } =
                self.search.trace(direction, sets, listed.clone(), !timed, |_| Ok(()))?;
            let (mut passed, close) = self.fitting(&chains, few)?;
            if let Some(holding) = holding {
                unheld.extend(passed.difference(&holding).select(&listed));
                passed &= &holding;
            }
            proven.insert_all(&passed.select(&listed));
            Ok(pick(&listed, &close))
        };
        for is_last_round in [false, true] {
            let count = doubtful.count();
            if count == 0 {
                break;
            }
            let is_few = count <= FEW_CHAINS;
            if !is_few {
                doubtful -= &settled(&proven);
            }
            // A unit's first doubtful row usually settles it.
            let tried =
                if is_few || is_last_round { doubtful.clone() } else { units.firsts(&doubtful) };
            close.extend(try_rows(tried.to_vec(), put_off, &mut proven)?);
            if is_few {
                break;
            }
            doubtful -= &tried;
        }
        if !close.is_empty() {
            close.sort_unstable();
            let open = settled(&proven).complement().at(&close).select(&close);
            if !open.is_empty() {
                try_rows(open, 0, &mut proven)?;
            }
        }
        if !unheld.is_empty() {
            self.undecided.insert_all(&settled(&proven).complement().at(&unheld).select(&unheld));
        }
        Ok(proven)
    }

    /// Chains through all of `sets`, among which is the first of each unit that is not undecided.
    fn timed(&mut self, direction: Direction, sets: &[Bits]) -> Result<Chains> {
        let (batch, last) = (self.search.links.batch, &sets[sets.len() - 1]);
        let mut rows = sets[0].clone();
        if direction == Direction::Backward {
            rows = self.units.firsts(&self.settle(direction, sets, batch.no_rows())?);
            if self.search.pattern.ties == Ties::Logged {
                // Of the chains that end at one time, the last to end is the last to start.
                let instants = Stretches { joined: batch.ties()? };
                rows = instants.lasts(&instants.onward(&rows).intersection(last));
            }
        }
        let Traced { chains, holding } =
            self.search.trace(direction, sets, rows.to_vec(), true, |_| Ok(()))?;
        if direction == Direction::Backward && holding.is_none() {
            return Ok(chains);
        }
        let (mut passed, _) = self.fitting(&chains, 0)?;
        if let Some(holding) = holding {
            let mut unheld = batch.no_rows();
            unheld.insert_all(&passed.difference(&holding).select(&chains.starts));
            // The first chain that does hold its values may be in any later stretch.
            self.undecided |= &match direction {
                Direction::Forward => unheld,
                Direction::Backward => self.units.onward(&unheld),
            };
            passed &= &holding;
        }
        Ok(chains.pick(&passed.to_vec()))
    }

    /// The positions of the chains that fit the window, and of at most a `few` that are left open
    /// because they need exact times.
    fn fitting(&self, Chains { starts, ends }: &Chains, few: usize) -> Result<(Bits, Vec<u32>)> {
        let Search { links, pattern, .. } = self.search;
        let late = links.late.at(ends);
        let mut fitting = Bits::filled(0..ends.len()).difference(&late);
        let late = late.to_vec();
        let (starts, ends) = (pick(starts, &late), pick(ends, &late));
        let (within, close) =
            links.batch.within_or_close((&starts, &ends), pattern.rules.window, few)?;
        fitting.insert_all(&within.select(&late));
        Ok((fitting, pick(&late, &close)))
    }
}
