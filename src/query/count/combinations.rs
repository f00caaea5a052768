//! Ranking the groups of several keys, of which there may be millions.
//!
//! No cache holds a count for each. So events are first partitioned by the key that has the most
//! values, and each partition is then counted by itself.

use crate::kernels::{Bits, map};
use crate::query::aggregate::{Groups, MANY_GROUPS, NUMBERED_AT_ONCE, Pairs, first};
use crate::query::executor::HeapSize;
use crate::query::scan::{Batch, KeyId};
use crate::{Control, Result, parallel};

const PARTITIONS: u32 = 256;

/// A partition's entries are combined when they have doubled, and are at least this many.
const MIN_COMBINED: usize = 1 << 14;

/// About what it takes to combine them.
const WORKING_BYTES_PER_ENTRY: usize = 48;

/// Some events of one group.
#[derive(Clone, Copy)]
struct Entry {
    /// The key's ordinal, divided by [`PARTITIONS`]. The remainder is the partition's number.
    place: u32,
    /// The group of the other keys.
    others: u32,
    /// It saturates.
    events: u32,
}

#[derive(Clone, Default)]
struct Partition {
    entries: Vec<Entry>,
    /// How many there were when they were last combined.
    combined: usize,
}

impl Partition {
    /// Leaves one entry for each group.
    fn combine(&mut self, control: &Control) -> Result<()> {
        let working = control.reservation();
        working.grow((self.entries.len() * WORKING_BYTES_PER_ENTRY) as u64, MANY_GROUPS)?;
        let (mut pairs, mut totals) = (Pairs::default(), Vec::<u32>::new());
        for entries in self.entries.chunks(NUMBERED_AT_ONCE) {
            control.check()?;
            let groups = pairs.number(&map(entries, |it| it.others), &map(entries, |it| it.place));
            let totals = first(&mut totals, pairs.len());
            for (group, entry) in groups.into_iter().zip(entries) {
                totals[group as usize] = totals[group as usize].saturating_add(entry.events);
            }
        }
        let groups = pairs.firsts.into_iter().zip(pairs.seconds).zip(totals);
        self.entries.clear();
        self.entries.extend(groups.map(|((others, place), events)| Entry {
            place,
            others,
            events,
        }));
        self.combined = self.entries.len();
        Ok(())
    }
}

pub(super) struct Combinations<'k> {
    key: KeyId,
    others: Groups<'k>,
    partitions: Vec<Partition>,
}

impl<'k> Combinations<'k> {
    pub fn new(key: KeyId, others: &'k [KeyId]) -> Combinations<'k> {
        let partitions = vec![Partition::default(); PARTITIONS as usize];
        Combinations { key, others: Groups::new(others), partitions }
    }

    pub fn add(&mut self, batch: &Batch<'_>, rows: &Bits) -> Result<()> {
        let unchanged = batch.unchanged(&[&[self.key], self.others.keys].concat(), rows)?;
        let runs = self.others.runs(batch, rows, &unchanged)?;
        let ordinals = batch.ordinals_of_listed(self.key, &runs.starts, &runs.first_rows)?;
        let runs = ordinals.into_iter().zip(runs.groups).zip(rows.counts_from(&runs.starts));
        for ((ordinal, others), events) in runs {
            let entry = Entry { place: ordinal / PARTITIONS, others, events };
            self.partitions[(ordinal % PARTITIONS) as usize].entries.push(entry);
        }
        let is_due = |it: &&mut Partition| it.entries.len() >= MIN_COMBINED.max(2 * it.combined);
        self.partitions.iter_mut().filter(is_due).try_for_each(|it| it.combine(batch.scan.control))
    }

    /// With those of the `rest` of the threads: the events of each ordinal's largest group, and how
    /// many groups there are.
    pub fn finish(mut self, rest: Vec<Self>, control: &Control) -> Result<(Vec<u32>, usize)> {
        let rest = map(rest, |it| (self.others.absorb(it.others), it.partitions));
        let finish = |(number, mut all): (usize, Partition)| {
            for (others, partitions) in &rest {
                let renumber = |&it: &Entry| Entry { others: others[it.others as usize], ..it };
                all.entries.extend(partitions[number].entries.iter().map(renumber));
            }
            all.combine(control)?;
            let mut largest = Vec::<u32>::new();
            for &Entry { place, events, .. } in &all.entries {
                let largest = &mut first(&mut largest, place as usize + 1)[place as usize];
                *largest = events.max(*largest);
            }
            Ok((largest, all.entries.len()))
        };
        let each = parallel::try_map(self.partitions.into_iter().enumerate(), finish)?;
        let places = each.iter().map(|it| it.0.len()).max().unwrap_or(0);
        let at = |place| each.iter().map(move |it| it.0.get(place).copied().unwrap_or(0));
        Ok(((0..places).flat_map(at).collect(), each.iter().map(|it| it.1).sum()))
    }
}

impl HeapSize for Combinations<'_> {
    fn heap_bytes(&self) -> usize {
        let entries = self.partitions.iter().map(|it| it.entries.heap_bytes());
        self.others.heap_bytes() + entries.sum::<usize>()
    }
}
