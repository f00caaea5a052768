//! Looks users up, gives new ones their numbers, and merges id runs so that a shard has only a few.

use std::collections::BTreeSet;
use std::ops::Range;

use rayon::prelude::*;
use roaring::RoaringBitmap;

use super::Draft;
use super::rows::decode_id;
use crate::format::manifest::{FileEntry, IdRunEntry, shard_of};
use crate::format::{EncodedIds, FileBuilder, FileKind, IdKind, IdRunEncoder, UserNumber};
use crate::interner::Interner;
use crate::{Error, Result};

/// The memory that each user number takes while its run is encoded, in bytes, apart from the text.
const NUMBER_COST: u64 = 24;

/// Collects rising ids into a run.
#[derive(Default)]
pub(crate) struct IdRunBuilder {
    encoder: IdRunEncoder,
    covered: Option<Range<u32>>,
    ids: u32,
    text_bytes: u64,
}

impl IdRunBuilder {
    pub fn is_empty(&self) -> bool {
        self.ids == 0
    }

    /// The memory that it takes to encode the run, or to merge it later.
    pub fn cost(&self) -> u64 {
        self.text_bytes + u64::from(self.ids) * NUMBER_COST
    }

    pub fn push(&mut self, kind: IdKind, text: &str, number: UserNumber) {
        self.encoder.push(kind, text, number);
        let covered = self.covered.get_or_insert(number.0..number.0);
        *covered = covered.start.min(number.0)..covered.end.max(number.0 + 1);
        self.ids += 1;
        self.text_bytes += text.len() as u64;
    }

    /// The encoded sections, and a function that makes the manifest's entry once they are in a
    /// file. `None` if no id was pushed.
    pub fn finish(self) -> Option<(EncodedIds, impl FnOnce(FileEntry) -> IdRunEntry)> {
        let IdRunBuilder { encoder, covered, ids, text_bytes } = self;
        let Range { start, end } = covered?;
        let entry = move |file| IdRunEntry { file, start, end, ids, text_bytes };
        Some((encoder.finish(start..end), entry))
    }
}

/// Which ids are stored inside a segment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Embed {
    NewIds,
    /// The ids of all its users, for a segment that is the whole index.
    AllIds,
}

impl Draft {
    /// Gives a number to each of `users`, by its code. New ones are numbered in order of id.
    pub(crate) fn number_users(
        &mut self,
        shard: usize,
        users: &Interner,
    ) -> Result<(Vec<u32>, IdRunBuilder)> {
        let order = in_id_order(users);
        let ids: Vec<_> = order.iter().map(|&code| decode_id(users.get(code))).collect();
        let known = self.files().numbers_of(&self.manifest.shards[shard].id_runs, &ids)?;

        let (mut numbers, mut run) = (vec![0; ids.len()], IdRunBuilder::default());
        for ((code, (kind, text)), known) in order.into_iter().zip(ids).zip(known) {
            let number = known.map_or_else(|| self.next_user(shard), Ok)?;
            if known.is_none() {
                run.push(kind, text, number);
            }
            numbers[code as usize] = number.0;
        }
        Ok((numbers, run))
    }

    /// Takes a number for a user who is new to the shard.
    pub(crate) fn next_user(&mut self, shard: usize) -> Result<UserNumber> {
        let next = &mut self.manifest.shards[shard].next_user;
        *next = next.checked_add(1).ok_or_else(|| {
            let remedy = "compact the index to more shards";
            Error::Input(format!("shard {shard} has used all 2^32 user numbers; {remedy}"))
        })?;
        self.summary.users_added += 1;
        Ok(UserNumber(*next - 1))
    }

    /// Merges the newest id runs, for as long as together they are no smaller than the one before.
    /// A shard then has a logarithmic number of id runs, and an id is rewritten a logarithmic
    /// number of times.
    pub(crate) fn merge_new_ids(&mut self, shard: usize) -> Result<()> {
        let runs = &self.manifest.shards[shard].id_runs;
        let (mut start, mut newer) = (runs.len(), 0);
        while let Some(older) = start.checked_sub(1)
            && (newer == 0 || u64::from(runs[older].ids) <= newer && self.can_hold(&runs[older..]))
        {
            (start, newer) = (older, newer + u64::from(runs[older].ids));
        }
        if runs.len() - start > 1 {
            let merged = self.manifest.shards[shard].id_runs.split_off(start);
            self.write_ids(shard, &merged, |_| true)?;
        }
        Ok(())
    }

    /// Keeps only the ids of the `live` users, and moves id runs out of segments that have gone.
    pub(crate) fn prune_ids(&mut self, shard: usize, live: &RoaringBitmap) -> Result<()> {
        let runs = std::mem::take(&mut self.manifest.shards[shard].id_runs);
        let mut rest = &runs[..];
        while !rest.is_empty() {
            let merges = |&len: &usize| !self.options.only_deleted && self.can_hold(&rest[..len]);
            let more = (2..=rest.len()).take_while(merges).count();
            let group;
            (group, rest) = rest.split_at(1 + more);
            let entry = &mut self.manifest.shards[shard];
            if let [run] = group
                && live.range_cardinality(run.start..run.end) == u64::from(run.ids)
                && (run.file.kind() == Some(FileKind::Ids)
                    || entry.segments.iter().any(|segment| segment.file == run.file))
            {
                entry.id_runs.push(run.clone());
            } else {
                self.write_ids(shard, group, |number| live.contains(number.0))?;
            }
        }
        Ok(())
    }

    /// Whether there is enough memory to merge these consecutive id runs.
    pub(crate) fn can_hold(&self, runs: &[IdRunEntry]) -> bool {
        let numbers = runs.first().zip(runs.last()).map_or(0, |(a, b)| b.end - a.start);
        let text = runs.iter().fold(0, |sum: u64, run| sum.saturating_add(run.text_bytes));
        text.saturating_add(u64::from(numbers) * NUMBER_COST) <= self.options.memory / 4
    }

    /// Whether the ids in `runs` can move into the index's only segment. A segment stores only the
    /// ids of its own users, so they cannot if there are tags: a tagged user may have no events.
    pub(crate) fn can_embed(&self, runs: &[IdRunEntry]) -> bool {
        self.manifest.snapshots.is_empty() && self.can_hold(runs)
    }

    /// The numbers that `ids` have in each shard, and the ids that have none.
    pub(crate) fn look_up<'a>(
        &self,
        kind: IdKind,
        ids: impl Iterator<Item = &'a str>,
    ) -> Result<(Vec<RoaringBitmap>, BTreeSet<&'a str>)> {
        let shards = &self.manifest.shards;
        let mut by_shard = vec![Vec::new(); shards.len()];
        for id in ids {
            by_shard[shard_of(kind, id, shards.len())].push((kind, id));
        }
        let (mut users, mut unknown) = (Vec::new(), BTreeSet::new());
        for (shard, mut ids) in shards.iter().zip(by_shard) {
            ids.sort_unstable();
            ids.dedup();
            let numbers = self.files().numbers_of(&shard.id_runs, &ids)?;
            unknown.extend(ids.iter().zip(&numbers).filter(|id| id.1.is_none()).map(|id| id.0.1));
            users.push(numbers.into_iter().flatten().map(|number| number.0).collect());
        }
        Ok((users, unknown))
    }

    /// Merges `runs` into one id run of the shard, with only the numbers that `keep` accepts.
    fn write_ids(
        &mut self,
        shard: usize,
        runs: &[IdRunEntry],
        keep: impl Fn(UserNumber) -> bool,
    ) -> Result<()> {
        self.write_id_run(shard, self.collect_ids(runs, keep)?)
    }

    /// The ids in `runs` whose numbers `keep` accepts.
    pub(crate) fn collect_ids(
        &self,
        runs: &[IdRunEntry],
        keep: impl Fn(UserNumber) -> bool,
    ) -> Result<IdRunBuilder> {
        let mut merged = IdRunBuilder::default();
        self.files().merge_ids(runs, |id, number| {
            if keep(number) {
                merged.push(id.kind, &id.text, number);
            }
            Ok(())
        })?;
        Ok(merged)
    }

    /// Adds a run to the shard, in a file of its own, unless it is empty.
    pub(crate) fn write_id_run(&mut self, shard: usize, run: IdRunBuilder) -> Result<()> {
        if let Some((ids, entry)) = run.finish() {
            let mut file = FileBuilder::new(FileKind::Ids);
            ids.add_to(&mut file);
            let file = self.add_file(shard, FileKind::Ids, |out| file.finish(out))?;
            self.manifest.shards[shard].id_runs.push(entry(file));
        }
        Ok(())
    }
}

/// The codes of some encoded ids, in order of kind and then text.
pub(crate) fn in_id_order(users: &Interner) -> Vec<u32> {
    let id = |code| decode_id(users.get(code));
    let mut order: Vec<_> = users.iter().map(decode_id).map(leading_bytes).zip(0..).collect();
    order.par_sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| id(a.1).cmp(&id(b.1))));
    order.iter().map(|&(_, code)| code).collect()
}

/// A sort key made of the id's kind and first bytes, so that a sort rarely reads the whole id.
fn leading_bytes((kind, text): (IdKind, &str)) -> u64 {
    let padded = text.bytes().chain(std::iter::repeat(0));
    padded.take(7).fold(kind as u64, |leading, byte| leading << 8 | u64::from(byte))
}
