//! Gives the general matcher the stretches that whole sets could not decide.

use std::cmp::Reverse;

use super::general::{Event, Matcher};
use super::ordered::{Goal, Matches, Side};
use super::pattern::Pattern;
use crate::kernels::{Bits, RankedBits, Stretches, ones};
use crate::query::scan::Batch;
use crate::{Control, Reservation, Result, Timestamp};

/// An event, with its rows in lists and the matcher's indexes.
const BYTES_PER_EVENT: u64 = 2 * size_of::<Event>() as u64;

/// So many events stay in the cache while they are marked, and the deadline is checked between.
const READ_AT_ONCE: usize = 1 << 13;

const LARGE_STRETCH: &str = "one user has too many events; set a `window`, or narrow the range";

/// The events of some stretches.
pub(super) struct Undecided<'u> {
    pattern: &'u Pattern,
    control: &'u Control,
    events: Vec<Event>,
    /// How many each stretch has.
    lengths: Vec<u32>,
    _memory: Reservation,
}

impl<'u> Undecided<'u> {
    /// Takes some `rows` for each step, within the stretches of `joined`.
    pub fn read(
        batch: &'u Batch<'_>,
        pattern: &'u Pattern,
        rows: &[Bits],
        joined: &Bits,
    ) -> Result<Undecided<'u>> {
        let mut all = rows.iter().fold(batch.no_rows(), |all, rows| all.union(rows));
        let within = Stretches { joined }.whole(&all);
        for &(blockers, _) in &pattern.blockers {
            all.add_intersection(batch.selection(blockers)?, &within);
        }
        let (control, memory) = (batch.scan.control, batch.scan.control.reservation());
        memory.grow(all.count() as u64 * BYTES_PER_EVENT, LARGE_STRETCH)?;
        let events = read(batch, pattern, rows, &all)?;
        let lengths = all.counts_from(&Stretches { joined }.firsts(&all));
        Ok(Undecided { pattern, control, events, lengths, _memory: memory })
    }

    /// Adds their chains to `matches`.
    pub fn add(mut self, goal: Goal<'_>, matches: &mut Matches) -> Result<()> {
        if goal.side == Side::Ends {
            return self.add_ends(&mut matches.reached[goal.from_step]);
        }
        let mut matcher = Matcher::new(self.pattern.rules.clone(), self.control);
        let units = RankedBits::new(goal.units.complement());
        let mut chains = vec![Vec::<(u32, u32)>::new(); matches.reached.len()];
        for events in self.stretches() {
            if goal.side == Side::Any && !goal.timed {
                let reached = &mut matches.reached[..matcher.depth(events)?];
                let later = reached.iter_mut().skip(1);
                later.for_each(|rows| rows.insert(events[0].row as usize));
                continue;
            }
            matcher.starts(events, |start, ends| {
                for (step, &end) in ends.iter().enumerate().skip(goal.from_step.max(1)) {
                    matches.reached[step].insert(start.row as usize);
                    if goal.timed {
                        // The times of a malformed file may be out of order.
                        let at = events.partition_point(|event| event.time < end);
                        let end = events[at.min(events.len() - 1)].row;
                        keep_first(&mut chains[step], (start.row, end), &units);
                    }
                }
            })?;
        }
        let mut steps = matches.chains.iter_mut().zip(chains);
        steps.try_for_each(|(known, more)| known.merge(more, self.control))
    }

    /// An event ends a chain if it starts one in a mirror.
    fn add_ends(&mut self, rows: &mut Bits) -> Result<()> {
        let rules = &self.pattern.rules;
        let mut matcher = Matcher::new(rules.mirrored(), self.control);
        for events in self.stretches() {
            rules.mirror(events);
            matcher.starts(events, |end, starts| {
                if starts.len() == rules.steps {
                    rows.insert(end.row as usize);
                }
            })?;
        }
        Ok(())
    }

    /// Visits each entry that reaches `depth`, with the times of its [`Matcher::earliest_chain`].
    pub fn each_chain(
        mut self,
        depth: usize,
        mut visit: impl FnMut(u32, &[Timestamp]),
    ) -> Result<()> {
        let mut matcher = Matcher::new(self.pattern.rules.clone(), self.control);
        let is_greedy = self.pattern.blockers.is_empty() && self.pattern.rules.is_greedy();
        for events in self.stretches() {
            let mut doubtful = Vec::new();
            matcher.starts(events, |start, ends| match ends.get(..depth) {
                Some(chain) if is_greedy || depth <= 2 => visit(start.row, chain),
                Some(ends) => doubtful.push((*start, ends[depth - 1])),
                None => {}
            })?;
            for (start, end) in doubtful {
                visit(start.row, &matcher.earliest_chain(events, (start, end), depth)?);
            }
        }
        Ok(())
    }

    fn stretches(&mut self) -> impl Iterator<Item = &mut [Event]> {
        let mut rest = &mut self.events[..];
        let next = move |&len: &u32| rest.split_off_mut(..len as usize).expect("the counts add up");
        self.lengths.iter().map(next)
    }
}

/// Adds a chain, unless the last is of the same unit. Then only the first of the two is kept.
fn keep_first(chains: &mut Vec<(u32, u32)>, chain: (u32, u32), units: &RankedBits) {
    let unit = |(start, _): (u32, u32)| units.rank(start as usize);
    match chains.last_mut().filter(|last| unit(**last) == unit(chain)) {
        Some(last) => {
            *last = std::cmp::min_by_key(*last, chain, |&(start, end)| (end, Reverse(start)))
        }
        None => chains.push(chain),
    }
}

fn read(batch: &Batch<'_>, pattern: &Pattern, rows: &[Bits], all: &Bits) -> Result<Vec<Event>> {
    let listed = all.to_vec();
    let values = pattern.hold.numbers(batch, &listed)?;
    let (steps, mut blockers) = (Vec::from_iter(rows.iter().map(|it| it.extract(all))), Vec::new());
    for &(rows, links) in &pattern.blockers {
        blockers.push((batch.selection(rows)?.extract(all), links));
    }
    let mut events = Vec::with_capacity(listed.len());
    for (rows, values) in listed.chunks(READ_AT_ONCE).zip(values.chunks(READ_AT_ONCE)) {
        let first = events.len();
        let new = |((&row, time), &held)| Event { row, held, ..Event::new(time, 0) };
        events.extend(rows.iter().zip(batch.times(rows)?).zip(values).map(new));
        let (events, words) = (&mut events[first..], first / 64..);
        let mut mark = |marked: &Bits, steps: u64, blocks: u64| {
            let words = marked.words.get(words.clone()).unwrap_or_default();
            for (events, &word) in events.chunks_mut(64).zip(words) {
                for place in ones(word) {
                    events[place].steps |= steps;
                    events[place].blocks |= blocks;
                }
            }
        };
        steps.iter().zip(0..).for_each(|(rows, step)| mark(rows, 1 << step, 0));
        blockers.iter().for_each(|(rows, links)| mark(rows, 0, *links));
    }
    Ok(events)
}
