//! Encodes the sections of `postings`.
//!
//! Each block of rows is sorted by key and spooled, and the blocks are merged at the end. In the
//! spool, a block has a record for each of its keys:
//!
//! ```text
//! key | count | rows, if the column has postings | count of users, and those, if it has them
//! ```
//!
//! Rows and users are each a list or a bitmap. In a block whose values come in long runs, as a user's
//! city does, the rows are a list of where each run starts and ends, and the work is done for runs. A
//! column without postings needs only the counts, and spools nothing if they fit in memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io;
use std::ops::Range;

use roaring::RoaringBitmap;

use super::{ColumnBlock, ColumnName, EncodedKeys};
use crate::Result;
use crate::format::rising::RisingEncoder;
use crate::format::{Scratch, Section, SectionKind, Spool, SpoolReader, bitmap, varint};
use crate::kernels::{Bits, map, pick};

/// A list is decoded whole, so a longer one would slow a selective query.
const MAX_LIST_ROWS: usize = 16_384;

/// In a block's record, more rows or users than this are quicker to merge as a bitmap.
const MAX_SPOOLED_LIST_LEN: usize = 512;

/// The counts of a column's keys are held if they take no more memory than this many pages.
const MAX_COUNTED_PAGES: usize = 128;

/// A block is sorted by runs if they have this many rows on average.
const MIN_RUN_ROWS: usize = 4;

/// Runs with fewer rows than this in all are quicker to merge as a list.
const MIN_RANGED_ROWS: usize = 256;

/// With more numbers than this, a column is mostly asked for ranges, which are quicker to scan for.
const MAX_POSTED_NUMBERS: u32 = 1024;

/// With more keys than this, user bitmaps cost nearly as much as the rows.
const MAX_KEYS_WITH_USERS: u32 = 1024;

/// A counting sort has a counter for each key, so it suits blocks with a value for every few keys.
const MAX_COUNTERS_PER_VALUE: usize = 8;

pub(super) struct PostingsEncoder {
    scratch: Scratch,
    keys: u32,
    is_posted: bool,
    pub has_users: bool,
    /// Each key's count so far, if they are held. Otherwise it is empty.
    counts: Vec<u32>,
    records: Spool,
    /// Where each block's records are, and whether they have runs.
    blocks: Vec<(Range<u64>, bool)>,
}

/// One key's postings, from the blocks so far.
#[derive(Default)]
struct Merged {
    listed: Vec<u32>,
    rows: RoaringBitmap,
    /// Users wait here, since most keys have a list of rows, and then no bitmap of users.
    listed_users: Vec<u32>,
    users: RoaringBitmap,
}

fn is_posted(name: ColumnName<'_>, keys: &EncodedKeys) -> bool {
    let is_queried = matches!(name, ColumnName::Event | ColumnName::Property(_));
    is_queried && keys.numbers <= MAX_POSTED_NUMBERS
}

/// How many counts the column's encoder holds.
pub(crate) fn counted_keys(scratch: &Scratch, name: ColumnName<'_>, keys: &EncodedKeys) -> usize {
    let count = keys.count as usize;
    let fits = count * size_of::<u32>() / MAX_COUNTED_PAGES <= scratch.page_len();
    if fits && !is_posted(name, keys) { count } else { 0 }
}

impl PostingsEncoder {
    pub fn new(scratch: &Scratch, name: ColumnName<'_>, keys: &EncodedKeys) -> PostingsEncoder {
        let is_posted = is_posted(name, keys);
        PostingsEncoder {
            scratch: scratch.clone(),
            keys: keys.count,
            is_posted,
            has_users: is_posted && keys.count <= MAX_KEYS_WITH_USERS,
            counts: vec![0; counted_keys(scratch, name, keys)],
            records: Spool::new(scratch),
            blocks: Vec::new(),
        }
    }

    pub fn push(&mut self, block: &ColumnBlock<'_>) {
        match &mut self.counts[..] {
            [] => {}
            [only] => return *only += block.values.len() as u32,
            counts => return block.values.iter().for_each(|&key| counts[key as usize] += 1),
        }
        let (start, runs) = (self.records.len(), long_runs(block));
        match &runs {
            Some(starts) => self.push_runs(block, starts),
            None => self.push_rows(block),
        }
        self.blocks.push((start..self.records.len(), runs.is_some()));
    }

    fn push_rows(&mut self, block: &ColumnBlock<'_>) {
        let (counts, by_key) = self.sort(block.values, self.is_posted, |index| block.row(index));
        let (mut rest, mut bytes) = (&by_key[..], Vec::new());
        for (key, count) in counts {
            self.records.put(key);
            self.records.put(count);
            let Some(rows) = rest.split_off(..count as usize) else { continue };
            self.put_set(rows, &mut bytes);
            if self.has_users {
                self.put_users(block.users.map(|it| it.of(rows, block.first_row)), &mut bytes);
            }
        }
    }

    /// `starts` has the index of each run's first value, and then the count of values.
    fn push_runs(&mut self, block: &ColumnBlock<'_>, starts: &[u32]) {
        let keys = pick(block.values, &starts[..starts.len() - 1]);
        let (counts, by_key) = self.sort(&keys, true, |index| index as u32);
        let edges = map(by_key, |run| {
            let [start, next] = [run, run + 1].map(|it| starts[it as usize]);
            let row = block.row(start as usize);
            [row, row + (next - start)]
        });
        let (mut rest, mut bytes) = (&edges[..], Vec::new());
        for (key, count) in counts {
            let runs = rest.split_off(..count as usize).expect("each run was counted");
            self.records.put(key);
            self.records.put(runs.iter().map(|[start, end]| end - start).sum::<u32>());
            if self.is_posted {
                self.put_list(runs.as_flattened(), &mut bytes);
            }
            if self.has_users {
                self.put_users(block.users.map(|it| it.of_runs(runs, block.first_row)), &mut bytes);
            }
        }
    }

    fn put_users(&mut self, users: Option<Vec<u32>>, bytes: &mut Vec<u8>) {
        let users = users.unwrap_or_default();
        self.records.put(users.len() as u64);
        self.put_set(&users, bytes);
    }

    fn put_set(&mut self, rising: &[u32], bytes: &mut Vec<u8>) {
        if rising.len() <= MAX_SPOOLED_LIST_LEN {
            return self.put_list(rising, bytes);
        }
        bytes.clear();
        bitmap::encode_rising(bytes, rising);
        self.records.put_text(bytes);
    }

    fn put_list(&mut self, rising: &[u32], bytes: &mut Vec<u8>) {
        bytes.clear();
        varint::push_list(bytes, rising);
        self.records.put_text(bytes);
    }

    /// Each key among `values` with its count and, if `is_listed`, each value's `item` in that order.
    /// The items must rise with their indexes.
    fn sort(
        &self,
        values: &[u32],
        is_listed: bool,
        item: impl Fn(usize) -> u32,
    ) -> (Vec<(u32, u32)>, Vec<u32>) {
        let (keys, listed) = (self.keys as usize, if is_listed { values } else { &[] });
        if keys > values.len() * MAX_COUNTERS_PER_VALUE {
            let pair = |(index, &key)| u64::from(key) << 32 | u64::from(item(index));
            let mut pairs = map(values.iter().enumerate(), pair);
            pairs.sort_unstable();
            let counts = pairs.chunk_by(|a, b| a >> 32 == b >> 32);
            let counts = counts.map(|pairs| ((pairs[0] >> 32) as u32, pairs.len() as u32));
            return (counts.collect(), map(&pairs[..listed.len()], |&pair| pair as u32));
        }

        let mut next = vec![0u32; keys];
        values.iter().for_each(|&key| next[key as usize] += 1);
        let (mut counts, mut end) = (Vec::new(), 0);
        for key in Bits::of(&next, |count| count > 0).to_vec() {
            let count = std::mem::replace(&mut next[key as usize], end);
            counts.push((key, count));
            end += count;
        }
        let mut by_key = vec![0; listed.len()];
        for (index, &key) in listed.iter().enumerate() {
            let next = &mut next[key as usize];
            by_key[*next as usize] = item(index);
            *next += 1;
        }
        (counts, by_key)
    }

    pub fn finish(self) -> Result<Vec<(SectionKind, Section)>> {
        let blocks = self.blocks.iter().map(|(bytes, _)| self.records.reader_of(bytes.clone()));
        let mut blocks = Vec::from_iter(blocks);
        let mut heads = BinaryHeap::new();
        for (index, block) in blocks.iter_mut().enumerate().filter(|(_, it)| !it.is_done()) {
            heads.push(Reverse((block.take_u32()?, index)));
        }

        let mut parts = [(); 3].map(|()| Spool::new(&self.scratch));
        let mut offsets = [(); 3].map(|()| RisingEncoder::new(&self.scratch));
        let (mut before, mut rows) = (RisingEncoder::new(&self.scratch), 0);
        let mut merged = Merged::default();
        for key in 0..=self.keys {
            before.push(rows);
            rows += self.counts.get(key as usize).map_or(0, |&count| u64::from(count));
            if self.is_posted {
                offsets.iter_mut().zip(&parts).for_each(|(ends, part)| ends.push(part.len()));
            }
            while let Some(mut head) = heads.peek_mut().filter(|head| head.0.0 == key) {
                let (block, has_runs) = (&mut blocks[head.0.1], self.blocks[head.0.1].1);
                rows += self.merge_record(block, has_runs, &mut merged)?;
                match block.is_done() {
                    true => _ = PeekMut::pop(head),
                    false => head.0.0 = block.take_u32()?,
                }
            }
            merged.write(&mut parts);
        }

        if !self.is_posted {
            return Ok(vec![(SectionKind::KeyOffsets, before.finish())]);
        }
        let offsets = offsets.into_iter().fold(before.finish(), |all, it| all.then(it.finish()));
        let kinds = [SectionKind::RowBitmaps, SectionKind::RowLists, SectionKind::UserBitmaps];
        let parts = kinds.into_iter().zip(parts.map(Section::from));
        Ok(parts.chain([(SectionKind::KeyOffsets, offsets)]).collect())
    }

    /// Adds the rest of a record to `merged`, and returns its count.
    fn merge_record(
        &self,
        block: &mut SpoolReader<'_>,
        has_runs: bool,
        merged: &mut Merged,
    ) -> Result<u64> {
        let changed = || self.scratch.error(io::ErrorKind::InvalidData);
        let count = block.take()?;
        if !self.is_posted {
            return Ok(count);
        }
        let rows = block.take_text()?;
        if has_runs {
            let mut edges = Vec::new();
            varint::read_list(rows, &mut edges).ok_or_else(changed)?;
            let runs = edges.as_chunks().0.iter().map(|&[start, end]| start..end);
            match (count as usize) < MIN_RANGED_ROWS {
                true => runs.for_each(|run| merged.listed.extend(run)),
                false => runs.for_each(|run| _ = merged.rows.insert_range(run)),
            }
        } else {
            add_set((rows, count), &mut merged.listed, &mut merged.rows).ok_or_else(changed)?;
        }
        if self.has_users {
            let (count, Merged { listed_users, users, .. }) = (block.take()?, &mut *merged);
            add_set((block.take_text()?, count), listed_users, users).ok_or_else(changed)?;
            if merged.listed_users.len() > 4 * MAX_LIST_ROWS {
                merged.settle_users();
            }
        }
        Ok(count)
    }
}

/// Adds a record's set of so many numbers to a list or to a bitmap, whichever it is.
fn add_set((bytes, len): (&[u8], u64), list: &mut Vec<u32>, set: &mut RoaringBitmap) -> Option<()> {
    match len as usize <= MAX_SPOOLED_LIST_LEN {
        true => varint::read_list(bytes, list),
        false => RoaringBitmap::deserialize_unchecked_from(bytes).ok().map(|more| *set |= more),
    }
}

impl Merged {
    fn settle_users(&mut self) {
        // A user's rows may span blocks.
        self.listed_users.dedup();
        self.users |= bitmap::from_rising(&self.listed_users);
        self.listed_users.clear();
    }

    /// Appends the postings, if there are any, to their sections, and forgets them.
    fn write(&mut self, [bitmaps, lists, user_bitmaps]: &mut [Spool; 3]) {
        let Merged { listed, rows, .. } = self;
        if !rows.is_empty() && rows.len() as usize + listed.len() <= MAX_LIST_ROWS {
            listed.extend(std::mem::take(rows));
            listed.sort_unstable();
        }
        if !(rows.is_empty() && push_if_list(lists.tail(), listed)) {
            let mut all = std::mem::take(rows) | bitmap::from_rising(listed);
            // Otherwise, where runs take just as many bytes, the blocks would decide the encoding.
            all.remove_run_compression();
            bitmap::encode_owned(bitmaps.tail(), all);
            self.settle_users();
            if !self.users.is_empty() {
                bitmap::encode_owned(user_bitmaps.tail(), std::mem::take(&mut self.users));
            }
        }
        self.listed.clear();
        self.listed_users.clear();
        self.users.clear();
    }
}

/// If the block's values come in long runs of rows, the index at which each starts, and their count.
fn long_runs(block: &ColumnBlock<'_>) -> Option<Vec<u32>> {
    let mut ends = Bits::of_neighbours(block.values, |key, next| key != next);
    if let Some(rows) = block.rows {
        ends |= &Bits::of_neighbours(rows, |row, next| row + 1 != next);
    }
    ((ends.count() + 1) * MIN_RUN_ROWS <= block.values.len()).then(|| {
        let later = ends.iter().map(|last| last as u32 + 1);
        [0].into_iter().chain(later).chain([block.values.len() as u32]).collect()
    })
}

/// Writes `rows` as a list, unless they are too many or a bitmap would be smaller.
fn push_if_list(lists: &mut Vec<u8>, rows: &[u32]) -> bool {
    if rows.len() > MAX_LIST_ROWS {
        return false;
    }
    let start = lists.len();
    varint::push_list(lists, rows);
    let containers = || rows.chunk_by(|a, b| a >> 16 == b >> 16);
    let container_len = |rows: &[u32]| {
        let runs = rows.chunk_by(|a, b| a + 1 == *b).count();
        8 + (2 * rows.len()).min(2 + 4 * runs).min(8192)
    };
    let smaller = lists.len() - start <= 8 + containers().map(container_len).sum::<usize>();
    if !smaller {
        lists.truncate(start);
    }
    smaller
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::{KeysEncoder, RowUsers, UserNumber};

    /// The sections for some `values`, of which 0 is missing. A user has seven rows.
    fn encoded(values: &[u32], block_rows: usize) -> Vec<Vec<u8>> {
        let (scratch, mut sections) = (Scratch::default(), Vec::new());
        let mut keys = KeysEncoder::new(&scratch);
        [b"a", b"b"].iter().for_each(|key| keys.push(*key));
        let mut encoder = PostingsEncoder::new(&scratch, ColumnName::Event, &keys.finish());
        for (first_row, block) in (0..).step_by(block_rows).zip(values.chunks(block_rows)) {
            let rows = Bits::of(block, |value| value > 0).to_vec();
            let values = map(pick(block, &rows), |value| value - 1);
            let pieces = map(0..block.len() as u32, |row| (UserNumber((first_row + row) / 7), row));
            let users = RowUsers::new(&pieces, block.len());
            let (rows, users) = (Some(&rows[..]), Some(&users));
            encoder.push(&ColumnBlock { first_row, rows, values: &values, users });
        }
        for (_, section) in encoder.finish().unwrap() {
            section.write_to(sections.push_mut(Vec::new())).unwrap();
        }
        sections
    }

    #[test]
    fn sorting_by_runs_gives_the_bytes_that_sorting_by_rows_does() {
        // In each container, the first key takes as many bytes as runs as it does as an array.
        let value = |row: u32| match row % (1 << 16) {
            place if place % 40 < 2 || place == 2 => 1,
            place if place % 1000 == 500 => 0,
            _ => 2,
        };
        let values = map(0..6 << 16, value);
        let by_rows = encoded(&values, MIN_RUN_ROWS - 1);
        for block_rows in [1000, 50_000, values.len()] {
            assert!(encoded(&values, block_rows) == by_rows, "blocks of {block_rows}");
        }
    }
}
