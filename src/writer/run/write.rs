//! Sorts a buffer, and writes a run for each partition that it has rows in.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::sort::{Sorted, sort_rows, tie_ranks};
use super::{Run, RunColumn, Stream};
use crate::draft::ids::in_id_order;
use crate::draft::rows::{Name, decode_id};
use crate::format::manifest::{IdRunEntry, shard_of};
use crate::format::{IdKind, Scratch, Spool, TimeBounds, UserNumber};
use crate::index::files::Files;
use crate::interner::{Interner, ranks};
use crate::kernels::{map, pick, prefetch};
use crate::writer::buffer::{Buffer, BufferColumn, Moved, PARALLEL_ROWS};
use crate::writer::partitions::Partitions;
use crate::writer::workers::map_on;
use crate::{Result, Timestamp, sort};

/// A buffer's runs have about this many times in their samples.
const SAMPLES: usize = 1024;

/// An id is asked for this many users before it is copied.
const LOOKAHEAD: usize = 8;

/// Values that are widened at a time: few enough to stay in the processor's cache.
const STRIDE: usize = 1 << 13;

/// Each column that is being written takes 12 bytes for each value, which the buffer's cost allows.
const MAX_COLUMNS_AT_ONCE: usize = 3;

/// What it takes to make runs, without the draft, so that another thread can.
pub(in crate::writer) struct RunWriter {
    pub scratch: Scratch,
    pub partitions: Partitions,
    pub files: Files,
    /// By shard.
    pub id_runs: Vec<Vec<IdRunEntry>>,
}

#[derive(Clone, Copy)]
pub(super) enum Owner<'a> {
    Known(UserNumber),
    New(IdKind, &'a str),
}

/// Consecutive sorted rows of one owner and partition.
struct Stretch {
    partition: u32,
    owner: u32,
    rows: Range<u32>,
}

impl RunWriter {
    /// The buffer must have a row.
    pub fn write(&self, mut buffer: Buffer) -> Result<Vec<Run>> {
        buffer.seal();
        let users = buffer.columns.remove(&Name::User).expect("every row has a user");
        let found = self.look_up(&users.texts)?;
        let owner_of = ranks(&Vec::from_iter(found.iter().map(|&(code, ..)| code)));
        let groups = users.recoded(|code| owner_of[code as usize]);
        let owners = Vec::from_iter(found.iter().map(|&(.., owner)| owner));
        let partition_at = |owner: usize, time| self.partitions.at(found[owner].1 as usize, time);
        let runs = write_runs(&self.scratch, buffer, (&owners, groups), partition_at);
        self.scratch.check().map(|()| runs)
    }

    /// Each user's code, shard and number or id, by shard and then in the order of a run.
    fn look_up<'a>(&self, users: &'a Interner) -> Result<Vec<(u32, u32, Owner<'a>)>> {
        let (files, shards) = (self.files.unopened(), self.id_runs.len());
        let id = |code| decode_id(users.get(code));
        let shard = |code| match shards {
            1 => 0,
            _ => shard_of(id(code).0, id(code).1, shards),
        };
        let mut codes = Vec::from_iter(in_id_order(users).into_iter().map(|it| (it, shard(it))));
        codes.sort_by_key(|&(_, shard)| shard);

        let mut found = Vec::with_capacity(codes.len());
        for codes in codes.chunk_by(|a, b| a.1 == b.1) {
            let (shard, start) = (codes[0].1, found.len());
            let ids = Vec::from_iter(codes.iter().map(|&(code, _)| id(code)));
            let numbers = files.numbers_of(&self.id_runs[shard], &ids)?;
            for ((&(code, _), (kind, text)), number) in codes.iter().zip(ids).zip(numbers) {
                found.push((
                    code,
                    shard as u32,
                    number.map_or(Owner::New(kind, text), Owner::Known),
                ));
            }
            found[start..].sort_by_key(|&(.., owner)| match owner {
                Owner::Known(number) => number.0,
                Owner::New(..) => u32::MAX,
            });
        }
        Ok(found)
    }
}

/// `groups` has the index of each row's owner. `partition_at` gives an owner's partition at some
/// time, and the last instant that is sure to be in it too.
pub(super) fn write_runs(
    scratch: &Scratch,
    Buffer { times, columns }: Buffer,
    (owners, groups): (&[Owner<'_>], Vec<u32>),
    partition_at: impl Fn(usize, Timestamp) -> (u32, Timestamp),
) -> Vec<Run> {
    let mut sorted = sort_rows(groups, owners.len(), times, |places| tie_ranks(&columns, places));
    let stretches = sort_by_partition(&mut sorted, partition_at);
    let Sorted { places, times, .. } = sorted;
    let parts = Vec::from_iter(stretches.chunk_by(|a, b| a.partition == b.partition));
    let ends = Vec::from_iter(parts.iter().map(|part| part[part.len() - 1].rows.end));

    let write_rows = move || {
        Vec::from_iter(
            parts.iter().map(|stretches| write_users(scratch, stretches, owners, &times)),
        )
    };
    let write = |column: &BufferColumn, order| write_column(scratch, column, order, &places, &ends);
    let devices = columns.get(&Name::Device).map(|it| write(it, it.texts.in_bytewise_order()));
    let mut queue = Vec::from_iter(columns);
    // The slowest go first, so that no thread is left with one at the end.
    sort::by_key(&mut queue, |(_, column)| {
        std::cmp::Reverse(column.len() + 16 * column.texts.len())
    });
    let workers = if places.len() < PARALLEL_ROWS { 1 } else { MAX_COLUMNS_AT_ONCE };
    let write_columns =
        || map_on(workers, queue, |(name, it)| (name, write(&it, it.texts.in_key_order())));
    let (mut runs, columns) = rayon::join(write_rows, write_columns);

    for (name, of_runs) in columns {
        for (run, column) in of_runs {
            runs[run].columns.insert(name.clone(), column);
        }
    }
    devices.into_iter().flatten().for_each(|(run, column)| runs[run].devices = Some(column));
    runs
}

/// Brings each partition's rows together, still in order of owner and time.
fn sort_by_partition(
    Sorted { places, times, sizes }: &mut Sorted,
    partition_at: impl Fn(usize, Timestamp) -> (u32, Timestamp),
) -> Vec<Stretch> {
    let (mut stretches, mut start) = (Vec::with_capacity(sizes.len()), 0);
    for (owner, &size) in (0..).zip(&*sizes) {
        let end = start + size;
        while let own @ &[first, .., last] | own @ &[first @ last] =
            &times[start as usize..end as usize]
        {
            let (partition, until) = partition_at(owner as usize, first);
            let len =
                if last <= until { own.len() } else { own.partition_point(|&it| it <= until) };
            stretches.push(Stretch { partition, owner, rows: start..start + len as u32 });
            start += len as u32;
        }
    }
    if !stretches.is_sorted_by_key(|stretch| stretch.partition) {
        stretches.sort_by_key(|stretch| stretch.partition);
        let (mut moves, mut moved) = (vec![0; times.len()], Vec::with_capacity(times.len()));
        for Stretch { rows, .. } in &mut stretches {
            let (old, first) = (rows.start as usize..rows.end as usize, moved.len() as u32);
            moves[old.clone()].iter_mut().zip(first..).for_each(|(place, new)| *place = new);
            moved.extend_from_slice(&times[old]);
            *rows = first..moved.len() as u32;
        }
        places.iter_mut().for_each(|place| *place = moves[*place as usize]);
        *times = moved;
    }
    stretches
}

/// A run of the rows in `stretches`, as yet without columns.
fn write_users(
    scratch: &Scratch,
    stretches: &[Stretch],
    owners: &[Owner<'_>],
    all_times: &[Timestamp],
) -> Run {
    let times_of = |some: &[Stretch]| {
        &all_times[some[0].rows.start as usize..some[some.len() - 1].rows.end as usize]
    };
    let (times, bounds) = (times_of(stretches), TimeBounds::of(times_of(stretches)));
    let (mut users, mut new_ids) = (Spool::new(scratch), Spool::new(scratch));
    for own in stretches.chunk_by(|a, b| a.owner == b.owner) {
        if let Some(Owner::New(_, text)) = owners.get(own[0].owner as usize + LOOKAHEAD) {
            prefetch(text.as_bytes(), 0);
        }
        match owners[own[0].owner as usize] {
            Owner::Known(number) => users.put(u64::from(number.0) + 1),
            Owner::New(kind, text) => {
                users.put(0u8);
                new_ids.put(text.len() as u64 + 1);
                new_ids.tail().push(kind as u8);
                new_ids.tail().extend(text.as_bytes());
            }
        }
        users.put(times_of(own).len() as u64);
    }
    let mut ticks = Spool::new(scratch);
    for times in times.chunks(scratch.page_len().min(STRIDE) / size_of::<u64>()) {
        ticks.put_wide(&map(times, move |&time| bounds.ticks(time)), bounds.tick_bytes().into());
    }
    // Even steps could always meet the same one of each user's rows.
    let steps = times.chunks(all_times.len().div_ceil(SAMPLES)).zip(0usize..);
    let sample = steps.map(|(times, n)| times[(n.wrapping_mul(0x9e37_79b9) >> 8) % times.len()]);
    Run {
        partition: stretches[0].partition,
        rows: times.len() as u32,
        bounds,
        sample: sample.collect(),
        users: users.sealed(),
        ticks: ticks.sealed(),
        new_ids: new_ids.sealed(),
        new_numbers: Spool::default(),
        columns: BTreeMap::new(),
        devices: None,
    }
}

/// A column's share of each run that has a value in it, with the run's index. The runs' rows stop
/// at `ends`, and `order` has the column's codes in the order that their texts are to have.
fn write_column(
    scratch: &Scratch,
    column: &BufferColumn,
    order: Vec<u32>,
    places: &[u32],
    ends: &[u32],
) -> Vec<(usize, RunColumn)> {
    let key_of = ranks(&order);
    let Moved { rows, codes } = column.moved(places);
    let values = |range| codes.map(range, |code| key_of[code as usize]);
    let (mut spool, mut gaps) = (Spool::new(scratch), Spool::new(scratch));
    let (mut written, mut own_keys) = (Vec::new(), Vec::new());
    let values_before = |row: u32| match &rows {
        Some(rows) => rows.partition_point(|&other| other < row),
        None => row as usize,
    };
    let starts = [0].into_iter().chain(ends.iter().copied());
    for (run, (start, &end)) in starts.zip(ends).enumerate() {
        let own = values_before(start)..values_before(end);
        if own.is_empty() {
            continue;
        }
        let mut renumbered = (own.len() < codes.len()).then(|| values(own.clone()));
        let keys = match &mut renumbered {
            Some(values) => {
                own_keys.resize(order.len(), UNUSED);
                renumber(values, &mut own_keys)
            }
            None => Vec::from_iter(0..order.len() as u32),
        };
        let first = spool.len();
        column
            .texts
            .get_each(&pick(&order, &keys))
            .for_each(|text| spool.put_text(text.as_bytes()));
        let (texts, first_gap) = (first..spool.len(), gaps.len());
        match renumbered {
            Some(values) => spool.put_numbers(&values, keys.len() as u32),
            None => own.clone().step_by(STRIDE).for_each(|first| {
                spool.put_numbers(&values(first..own.end.min(first + STRIDE)), keys.len() as u32);
            }),
        }
        if let Some(rows) = rows.as_ref().filter(|_| own.len() < (end - start) as usize) {
            let mut next = start;
            for &row in &rows[own.clone()] {
                gaps.put(row - std::mem::replace(&mut next, row + 1));
            }
        }
        let bytes = [texts.clone(), texts.end..spool.len(), first_gap..gaps.len()];
        written.push((run, keys.len() as u32, own.len() as u32, bytes));
    }

    // A merge is done with the texts and the codes long before the gaps.
    let (spool, gaps) = (Arc::new(spool.sealed()), Arc::new(gaps.sealed()));
    let column = |(run, keys, filled, [texts, codes, own_gaps]): (_, _, _, [Range<u64>; 3])| {
        let (texts, codes) = (Stream::new(&spool, texts), Stream::new(&spool, codes));
        (run, RunColumn { keys, filled, texts, codes, gaps: Stream::new(&gaps, own_gaps) })
    };
    written.into_iter().map(column).collect()
}

const UNUSED: u32 = u32::MAX;

/// Numbers the keys that `values` use from 0, in their order, and returns those keys. `table` has
/// [`UNUSED`] for every key, before and after.
fn renumber(values: &mut [u32], table: &mut [u32]) -> Vec<u32> {
    let is_new = |&key: &u32| std::mem::replace(&mut table[key as usize], 0) == UNUSED;
    let mut used = Vec::from_iter(values.iter().copied().filter(is_new));
    used.sort_unstable();
    (0..).zip(&used).for_each(|(own, &key)| table[key as usize] = own);
    values.iter_mut().for_each(|key| *key = table[*key as usize]);
    used.iter().for_each(|&key| table[key as usize] = UNUSED);
    used
}
