//! Gives one column the same codes in every run.

use std::sync::Arc;

use super::texts::{Order, merge_texts};
use crate::Result;
use crate::format::{Scratch, Spool};
use crate::kernels::pick;
use crate::writer::run::{RunColumn, Stream, ValueReader};

/// Codes that are translated at a time.
const STRIDE: usize = 1 << 13;

/// A column's share of each run that has a value in it, with the run's index.
pub(super) type Shares = Vec<(usize, RunColumn)>;

pub(super) struct Remapped {
    pub keys: u32,
    pub filled: u32,
    shares: Vec<Share>,
}

struct Share {
    run: usize,
    filled: u32,
    gaps: Stream,
    codes: Stream,
}

impl Remapped {
    /// Merges the dictionaries, and shows `visit` each text that gets a code of its own.
    ///
    /// The codes are rewritten run by run, so that only one run's table is ever in memory.
    pub fn new(
        scratch: &Scratch,
        shares: Shares,
        order: Order,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<Remapped> {
        let mut keys = 0;
        let texts = shares.iter().map(|(_, column)| column.texts.reader()).collect();
        let tables = merge_texts(scratch, texts, order, |text| {
            keys += 1;
            visit(text).map(|()| keys - 1)
        })?;

        let mut remapped = Vec::with_capacity(shares.len());
        for ((run, column), steps) in shares.into_iter().zip(tables) {
            let (mut steps, mut rank) = (steps.reader(), 0);
            let table = (0..column.keys).map(|_| {
                rank += steps.take_u32()?;
                Ok(rank)
            });
            let table = table.collect::<Result<Vec<u32>>>()?;
            // Most runs have every key of a column that has few.
            let codes = match table.iter().copied().eq(0..keys) {
                true => column.codes,
                false => translate(scratch, &column, (&table, keys))?,
            };
            remapped.push(Share { run, filled: column.filled, gaps: column.gaps, codes });
        }
        Ok(Remapped { keys, filled: remapped.iter().map(|it| it.filled).sum(), shares: remapped })
    }

    /// A reader for each run that has a value, with the run's index.
    pub fn readers(&self) -> Result<Vec<(usize, ValueReader<'_>)>> {
        let readers = self
            .shares
            .iter()
            .map(|it| Ok((it.run, ValueReader::new(it.filled, &it.gaps, (&it.codes, self.keys))?)));
        readers.collect()
    }

    /// The memory that those readers hold.
    pub fn reader_bytes(&self, scratch: &Scratch) -> u64 {
        let streams = self.shares.iter().flat_map(|share| [&share.gaps, &share.codes]);
        let buffers = streams.map(|stream| stream.len().min(scratch.page_len() as u64));
        buffers.sum::<u64>() + (self.shares.len() * size_of::<ValueReader<'_>>()) as u64
    }
}

/// A column's codes, as a `table` turns them into those of so many `keys`.
fn translate(
    scratch: &Scratch,
    column: &RunColumn,
    (table, keys): (&[u32], u32),
) -> Result<Stream> {
    let (mut old, mut new, mut codes) = (column.codes.reader(), Spool::new(scratch), Vec::new());
    for first in (0..column.filled as usize).step_by(STRIDE) {
        codes.clear();
        old.take_numbers(STRIDE.min(column.filled as usize - first), column.keys, &mut codes)?;
        new.put_numbers(&pick(table, &codes), keys);
    }
    let bytes = 0..new.len();
    Ok(Stream::new(&Arc::new(new.sealed()), bytes))
}
