//! Merges sorted runs into a segment, in memory that does not grow with it.
//!
//! First the `rows` are put in order while, on other threads, each column's dictionaries are merged
//! and its codes `remap`ped. Then the times and the `columns` are encoded. Every section goes to a
//! spool, and from there to the storage.

mod blocks;
mod columns;
mod remap;
mod rows;
mod texts;

use std::collections::BTreeMap;
use std::io;
use std::sync::{Mutex, PoisonError};

use roaring::RoaringBitmap;

use super::buffer::PARALLEL_ROWS;
use super::run::Run;
use super::workers::map_on;
use crate::draft::Draft;
use crate::draft::ids::IdRunBuilder;
use crate::draft::options::WriteStage;
use crate::draft::rows::Name;
use crate::format::manifest::{SegmentEntry, to_json};
use crate::format::{FileBuilder, IdKind, Scratch, SectionKind, Spool, TimeBounds};
use crate::{Result, sort};
use blocks::BlockReader;
use columns::KeyedColumn;
use remap::{Remapped, Shares};
use rows::TIE_BREAKERS;
use texts::{Order, merge_texts};

/// A block's arrays should stay in the processor's cache.
const MAX_BLOCK_ROWS: u64 = 1 << 19;

/// The memory that a worker takes for each row of its block, in bytes.
const BLOCK_ROW_COST: u64 = 64;

pub(super) struct NewSegment {
    pub shard: usize,
    pub patch: bool,
    /// In the order of the input.
    pub runs: Vec<Run>,
    pub new_ids: IdRunBuilder,
    /// Whether it is the whole index, and so is to have the ids that the shard has had till now.
    pub all_ids: bool,
}

/// The rows that are in segments, and those that are to be.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    pub done: u64,
    pub total: u64,
}

impl Draft {
    /// Numbers the new users in all of a shard's `runs`, in order of id. It returns those of their
    /// ids that it has not had to write.
    pub(super) fn number_new_users(
        &mut self,
        scratch: &Scratch,
        shard: usize,
        runs: &mut [Run],
    ) -> Result<IdRunBuilder> {
        let (ids, mut builder) =
            (runs.iter().map(|run| run.new_ids.reader()), IdRunBuilder::default());
        let numbers = merge_texts(scratch, ids.collect(), Order::Bytes, |id| {
            if builder.cost() > self.options.memory / 4 {
                self.write_id_run(shard, std::mem::take(&mut builder))?;
            }
            let kind = if id[0] == IdKind::User as u8 { IdKind::User } else { IdKind::Device };
            let text = str::from_utf8(&id[1..]);
            let text = text.map_err(|_| scratch.error(io::ErrorKind::InvalidData))?;
            let number = self.next_user(shard)?;
            builder.push(kind, text, number);
            Ok(number.0)
        })?;
        runs.iter_mut().zip(numbers).for_each(|(run, numbers)| run.new_numbers = numbers);
        Ok(builder)
    }

    /// Adds a segment to its shard. The new users of its runs must have their numbers.
    pub(super) fn write_segment(
        &mut self,
        scratch: &Scratch,
        NewSegment { shard, patch, runs, mut new_ids, all_ids }: NewSegment,
        progress: &mut Progress,
    ) -> Result<()> {
        let (rows, cost) = (runs.iter().map(|it| it.rows).sum(), runs.iter().map(Run::cost).sum());
        let bounds = runs.iter().map(|run| run.bounds).reduce(TimeBounds::union);
        let bounds @ TimeBounds { first, last, .. } = bounds.expect("a slice has a run");
        let batches = count_by_batch(scratch, &runs)?;
        let (mut file, users) =
            Merge { draft: self, scratch, rows, bounds }.run(runs, *progress)?;
        progress.done += u64::from(rows);

        if all_ids && new_ids.is_empty() {
            let known = std::mem::take(&mut self.manifest.shards[shard].id_runs);
            new_ids = self.collect_ids(&known, |number| users.contains(number.0))?;
        }
        let (ids, run_entry) = new_ids.finish().unzip();
        ids.into_iter().for_each(|ids| ids.add_to(&mut file));
        file.add(SectionKind::Info, to_json(&self.manifest.schema));
        scratch.check()?;
        let file = self.add_large_file(shard, &file.lay_out()?)?;

        self.summary.segments_written += 1;
        self.summary.events_late += if patch { rows.into() } else { 0 };
        let shard = &mut self.manifest.shards[shard];
        shard.id_runs.extend(run_entry.map(|entry| entry(file.clone())));
        let tombstones = None;
        shard.segments.push(SegmentEntry {
            file,
            rows,
            first,
            last,
            patch,
            tombstones,
            batches,
            cost,
        });
        Ok(())
    }
}

fn count_by_batch(scratch: &Scratch, runs: &[Run]) -> Result<BTreeMap<u32, u32>> {
    let mut batches = BTreeMap::new();
    for column in runs.iter().map(|run| &run.columns[&Name::Batch]) {
        let (mut texts, mut counts) = (column.texts.reader(), vec![0; column.keys as usize]);
        match &mut counts[..] {
            [only] => *only = column.filled,
            counts => column.load(scratch)?.codes.iter().for_each(|&it| counts[it as usize] += 1),
        }
        for count in counts {
            let number = str::from_utf8(texts.take_text()?).ok().and_then(|text| text.parse().ok());
            let number = number.ok_or_else(|| scratch.error(io::ErrorKind::InvalidData))?;
            *batches.entry(number).or_default() += count;
        }
    }
    Ok(batches)
}

struct Merge<'a> {
    draft: &'a Draft,
    scratch: &'a Scratch,
    rows: u32,
    bounds: TimeBounds,
}

impl Merge<'_> {
    /// The segment, as yet without ids and info, and its users.
    fn run(&self, mut runs: Vec<Run>, progress: Progress) -> Result<(FileBuilder, RoaringBitmap)> {
        let &Merge { draft, scratch, rows, bounds } = self;
        let (memory, run_count) = (draft.options.memory, runs.len());
        let block_rows = (memory / 4 / BLOCK_ROW_COST).clamp(1, MAX_BLOCK_ROWS);
        // A worker holds a block, a group and, at the end of a column, a few bitmaps of all the rows.
        let worker_bytes = block_rows * BLOCK_ROW_COST + memory / 32 + u64::from(rows / 4);
        let workers = (memory / 2 / worker_bytes) as usize;
        let workers = if rows < PARALLEL_ROWS as u32 { 1 } else { workers };

        let (mut columns, mut devices) = (BTreeMap::<Name, Shares>::new(), Shares::new());
        for (index, run) in runs.iter_mut().enumerate() {
            for (name, column) in std::mem::take(&mut run.columns) {
                columns.entry(name).or_default().push((index, column));
            }
            devices.extend(run.devices.take().map(|column| (index, column)));
        }
        let shares = |name| columns.get(&name).cloned().unwrap_or_default();
        let tie_breakers = [
            (shares(Name::Sequence), Order::Sequence),
            (devices, Order::Bytes),
            (shares(Name::Batch), Order::Keys),
            (shares(Name::Position), Order::Keys),
        ];
        let mut columns = Vec::from_iter(columns);
        let texts = |shares: &Shares| shares.iter().map(|it| it.1.texts.len()).sum::<u64>();
        sort::by_key(&mut columns, |(_, shares)| std::cmp::Reverse(texts(shares)));

        let key = |column| KeyedColumn::new(scratch, column, || draft.check_cancel());
        let (interleaving, columns) =
            rayon::join(|| self.order(&runs, tie_breakers), || map_on(workers, columns, key));
        let interleaving = interleaving?;
        let columns = columns.into_iter().collect::<Result<_>>()?;

        let groups = columns::group(scratch, columns, (rows, block_rows), memory / 32);
        let (passes, passed) = (groups.len() as u64, Mutex::new(0));
        let advance = |rows: u64| {
            let mut passed = passed.lock().unwrap_or_else(PoisonError::into_inner);
            *passed += rows;
            draft.report(WriteStage::Writing, progress.done + *passed / passes, progress.total);
            draft.check_cancel().and_then(|()| scratch.check())
        };
        let encode = |group| {
            let blocks = (BlockReader::new(&interleaving, run_count), block_rows as u32);
            columns::encode(scratch, group, blocks, rows, advance)
        };
        let times = || {
            rows::encode(scratch, (runs, bounds), &interleaving, || draft.check_cancel())?.finish()
        };
        let (file, groups) = rayon::join(times, || map_on(workers, groups, encode));
        let (mut file, users) = file?;
        for group in groups {
            group?.into_iter().for_each(|column| file.add_column(column));
        }
        Ok((file, users))
    }

    /// The interleaving.
    fn order(&self, runs: &[Run], tie_breakers: [(Shares, Order); TIE_BREAKERS]) -> Result<Spool> {
        let (scratch, check) = (self.scratch, || self.draft.check_cancel());
        let mut ranked = Vec::new();
        // Within a run, ties are broken already.
        for (shares, order) in tie_breakers.into_iter().filter(|_| runs.len() > 1) {
            let column = Remapped::new(scratch, shares, order, |_| check())?;
            let is_constant = column.keys == 0 || column.keys == 1 && column.filled == self.rows;
            ranked.extend((!is_constant).then_some(column));
        }
        rows::interleave(scratch, (runs, self.bounds), &ranked, check)
    }
}
