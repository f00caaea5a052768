//! Merges and encodes columns, a block of rows at a time.
//!
//! A pass over the interleaving takes time for every row. So sparse columns share one, as a *group*.

use super::blocks::{Block, BlockReader};
use super::remap::{Remapped, Shares};
use super::texts::Order;
use crate::draft::rows::Name;
use crate::format::{
    ColumnBlock, ColumnEncoder, EncodedColumn, EncodedKeys, KeysEncoder, Scratch, counted_keys,
};
use crate::writer::buffer::rank_in_place;
use crate::writer::run::ValueReader;
use crate::{Result, sort};

/// The pages that a column's encoder holds, at most, while it takes blocks.
const ENCODER_PAGES: u64 = 8;

/// A column whose keys are encoded, and whose values are not yet.
pub(super) struct KeyedColumn {
    name: Name,
    keys: EncodedKeys,
    values: Remapped,
}

impl KeyedColumn {
    pub fn new(
        scratch: &Scratch,
        (name, shares): (Name, Shares),
        check: impl Fn() -> Result<()>,
    ) -> Result<KeyedColumn> {
        let mut keys = KeysEncoder::new(scratch);
        let values = Remapped::new(scratch, shares, Order::Keys, |key| {
            keys.push(key);
            check()
        })?;
        Ok(KeyedColumn { name, keys: keys.finish(), values })
    }

    /// How long it takes to encode, in values. Each of so many `blocks` has a record for each of its keys.
    fn work(&self, blocks: u64) -> u64 {
        let [filled, keys] = [self.values.filled, self.values.keys].map(u64::from);
        (if keys == 1 { filled / 8 } else { filled }) + 8 * filled.min(keys * blocks)
    }

    /// The memory that it holds from block to block, in a segment of some `rows`.
    fn bytes(&self, scratch: &Scratch, rows: u32) -> u64 {
        let filled = u64::from(self.values.filled);
        let present = (2 * filled).min(u64::from(rows / 8));
        let pages = (16 * filled).min(ENCODER_PAGES * scratch.page_len() as u64);
        let counts = self.name.stored().map_or(0, |name| counted_keys(scratch, name, &self.keys));
        self.values.reader_bytes(scratch) + present + pages + (counts * size_of::<u32>()) as u64
    }
}

/// Groups that each hold about `memory` at most, the slowest first.
pub(super) fn group(
    scratch: &Scratch,
    mut columns: Vec<KeyedColumn>,
    (rows, block_rows): (u32, u64),
    memory: u64,
) -> Vec<Vec<KeyedColumn>> {
    let blocks = u64::from(rows).div_ceil(block_rows);
    sort::by_key(&mut columns, |column| std::cmp::Reverse(column.work(blocks)));
    let (mut groups, mut work, mut bytes) = (Vec::<Vec<KeyedColumn>>::new(), 0, 0);
    for column in columns {
        let own = column.bytes(scratch, rows);
        if groups.is_empty() || work > u64::from(rows / 2) || bytes + own > memory {
            groups.push(Vec::new());
            (work, bytes) = (0, 0);
        }
        (work, bytes) = (work + column.work(blocks), bytes + own);
        groups.last_mut().expect("one was pushed").push(column);
    }
    groups
}

/// Encodes a group of columns of a segment with some `rows`. `advance` is told each block's rows.
pub(super) fn encode(
    scratch: &Scratch,
    group: Vec<KeyedColumn>,
    (mut blocks, block_rows): (BlockReader<'_>, u32),
    rows: u32,
    advance: impl Fn(u64) -> Result<()>,
) -> Result<Vec<EncodedColumn>> {
    let start = |KeyedColumn { name, keys, values }| {
        let name = Name::stored(&name).expect("a run has no column of users");
        (ColumnEncoder::new(scratch, name, keys, values.filled == rows), values)
    };
    let (mut encoders, columns): (Vec<_>, Vec<_>) = group.into_iter().map(start).unzip();
    let mut readers = columns.iter().map(Remapped::readers).collect::<Result<Vec<_>>>()?;
    let (mut codes, mut values) = (Vec::new(), Vec::new());
    while let Some(block) = blocks.next(block_rows)? {
        for ((encoder, column), readers) in encoders.iter_mut().zip(&columns).zip(&mut readers) {
            codes.clear();
            let present = match column.filled == rows {
                true => read_full(&block, readers, &mut codes, &mut values).map(|()| None)?,
                false => read_sparse(&block, readers, &mut codes, &mut values).map(Some)?,
            };
            if !values.is_empty() {
                let (first_row, users) =
                    (block.first_row, encoder.has_users().then(|| block.users()));
                encoder.push(ColumnBlock {
                    first_row,
                    rows: present.as_deref(),
                    values: &values,
                    users,
                });
            }
        }
        advance(block.rows as u64)?;
    }
    drop(readers);
    drop(columns);
    encoders.into_iter().map(ColumnEncoder::finish).collect()
}

/// Replaces `values` with those that a full column has in the block. `codes` is room to work in.
fn read_full(
    block: &Block,
    readers: &mut [(usize, ValueReader<'_>)],
    codes: &mut Vec<u32>,
    values: &mut Vec<u32>,
) -> Result<()> {
    for (run, reader) in readers {
        let (rows, first_source) = &block.runs[*run];
        codes.resize(*first_source, 0);
        reader.read_until(rows.end, None, codes)?;
    }
    codes.resize(block.sources, 0);
    block.interleave(codes, values);
    Ok(())
}

/// The same for any other column. It returns the block's rows that have a value.
fn read_sparse(
    block: &Block,
    readers: &mut [(usize, ValueReader<'_>)],
    codes: &mut Vec<u32>,
    values: &mut Vec<u32>,
) -> Result<Vec<u32>> {
    let (places, mut targets) = (block.places(), Vec::new());
    for (run, reader) in readers {
        let ((rows, first_source), before) = (&block.runs[*run], codes.len());
        reader.read_until(rows.end, Some(&mut targets), codes)?;
        for row in &mut targets[before..] {
            *row = places[first_source + (*row - rows.start) as usize];
        }
    }
    let present = rank_in_place(&mut targets, block.rows);
    values.resize(codes.len(), 0);
    targets.iter().zip(&*codes).for_each(|(&at, &code)| values[at as usize] = code);
    Ok(present)
}
