//! The texts of some rows, a column at a time, for queries that show every value.

use std::ops::Range;

use super::Batch;
use crate::kernels::{Bits, RankedBits, map};
use crate::query::scan::key_column::KEYS_PER_SEEK;
use crate::query::scan::recipe::Recipe;
use crate::query::scan::slab::Slab;
use crate::query::scan::{KeyColumn, KeyId};
use crate::{Column, Result};

/// A small dictionary is copied whole if it has at most this many keys for each value that is read.
const COPIED_KEYS_PER_VALUE: usize = 4;

/// Listing one value costs about as much as ranking this many rows, to look up any values among them.
const ROWS_PER_LISTED_VALUE: usize = 256;

/// Reads columns at some rows of a batch. A *line* is a place in the list of those rows.
///
/// A column costs time for each of its values there, and none for the rows that lack one.
pub(crate) struct ColumnReader<'a>(Vec<SlabLines<'a>>);

/// The lines that come from one slab.
struct SlabLines<'a> {
    slab: &'a Slab<'a>,
    /// Each line, and its row in the slab.
    lines: Vec<u32>,
    rows: Vec<u32>,
    /// The stored rows that those are, and the segment's rows from the first of them to the last.
    stored: RankedBits,
    segment_rows: Range<usize>,
}

impl<'a> Batch<'a> {
    /// A reader of `rows`, which must rise.
    pub fn column_reader(&self, rows: &[u32]) -> Result<ColumnReader<'a>> {
        let origins = self.origins(rows)?;
        let mut by_age = vec![(None, Vec::new(), Vec::new()); self.scan.parts.len()];
        for (line, (slab, row)) in (0..).zip(origins) {
            let (own, lines, rows) = &mut by_age[slab.part.age];
            *own = Some(slab);
            lines.push(line);
            rows.push(row);
        }
        let slabs = by_age.into_iter().filter_map(|it| Some(SlabLines::new(it.0?, it.1, it.2)));
        Ok(ColumnReader(slabs.collect::<Result<_>>()?))
    }
}

impl ColumnReader<'_> {
    /// The texts of a key, with lines for its rows.
    pub fn read(&self, key: KeyId) -> Result<Column> {
        let (mut column, mut values) = (Column::new(), Vec::new());
        for lines in &self.0 {
            lines.slab.scan.control.check()?;
            if !matches!(lines.slab.scan.plan.recipes[key.0], Recipe::Stored) {
                values.extend(lines.computed(key, &mut column)?);
                continue;
            }
            let Some(source) = &lines.slab.part.sources[key.0] else { continue };
            let mut own = lines.values(key, source)?;
            define_texts(source, &mut own, &mut column)?;
            values.extend(own);
        }
        // Each slab's lines rise already, which this sort exploits.
        values.sort_by_key(|&(line, _)| line);
        // Only a malformed bitmap names a row twice.
        values.dedup_by_key(|&mut (line, _)| line);
        column.reserve(values.len());
        values.into_iter().for_each(|(line, code)| column.push_code(line, code));
        Ok(column)
    }

    /// Each line that has a value in a stored column, with its slot and its segment's place in the
    /// shard, in order of line. It reads no text.
    pub fn slots(&self, key: KeyId) -> Result<Vec<(u32, usize, u32)>> {
        let mut slots = Vec::new();
        for lines in &self.0 {
            let Slab { scan, part, .. } = lines.slab;
            scan.control.check()?;
            let Some(source) = &part.sources[key.0] else { continue };
            let segments = &scan.shard.index.manifest().shards[scan.shard.number].segments;
            let place = segments.element_offset(part.entry).expect("it is the shard's");
            let values = lines.values(key, source)?.into_iter();
            slots.extend(values.map(|(line, index)| (line, place, index + 1)));
        }
        slots.sort_by_key(|&(line, ..)| line);
        slots.dedup_by_key(|&mut (line, ..)| line);
        Ok(slots)
    }
}

impl<'a> SlabLines<'a> {
    fn new(slab: &'a Slab<'a>, lines: Vec<u32>, rows: Vec<u32>) -> Result<SlabLines<'a>> {
        if !rows.is_sorted_by(|a, b| a < b) {
            return Err(slab.part.segment.file.damaged("a user's rows are not in logged order"));
        }
        let listed = slab.stored_rows(&rows);
        let (first, end) = (listed[0] as usize, listed[listed.len() - 1] as usize + 1);
        let mut stored = Bits::none(end);
        stored.insert_all(&listed);
        let (stored, segment_rows) =
            (RankedBits::new(stored), slab.base() + first..slab.base() + end);
        Ok(SlabLines { slab, lines, rows, stored, segment_rows })
    }

    /// Each line that has a computed value, with the code that it is given in `column`.
    fn computed(&self, key: KeyId, column: &mut Column) -> Result<Vec<(u32, u32)>> {
        let ordinals = Batch::in_place(self.slab, None).ordinals(key, &self.rows)?;
        let mut distinct = ordinals.clone();
        distinct.sort_unstable();
        distinct.dedup();
        let texts = self.slab.scan.keys.labels(key, &distinct)?;
        let codes = map(texts, |text| Some(column.define(&text?)));
        let code = |ordinal| codes[distinct.partition_point(|&it| it < ordinal)];
        Ok(self
            .lines
            .iter()
            .zip(ordinals)
            .filter_map(|(&line, it)| Some((line, code(it)?)))
            .collect())
    }

    /// Each line that has a value, with its key's index.
    fn values(&self, key: KeyId, source: &KeyColumn<'_>) -> Result<Vec<(u32, u32)>> {
        let most = self.rows.len() + self.slab.rows.len() / ROWS_PER_LISTED_VALUE;
        let Some(mut few) = source.values.few_in(self.segment_rows.clone(), most)? else {
            let slots = self.lines.iter().zip(self.slab.slots(key.0, &self.rows)?);
            let mut values = Vec::with_capacity(self.lines.len());
            values.extend(slots.filter_map(|(&line, slot)| Some((line, slot.checked_sub(1)?))));
            return Ok(values);
        };
        if few.iter().any(|&(_, index)| index >= source.stored.keys.len()) {
            return Err(source.stored.file.damaged("a value is not one of its column's keys"));
        }
        few.retain_mut(|(row, _)| {
            let stored = *row as usize - self.slab.base();
            self.stored
                .contains(stored)
                .then(|| *row = self.lines[self.stored.rank(stored) - 1])
                .is_some()
        });
        Ok(few)
    }
}

/// Defines the texts of some `values` in `column`, and turns each one's key's index into its code.
fn define_texts(
    source: &KeyColumn<'_>,
    values: &mut [(u32, u32)],
    column: &mut Column,
) -> Result<()> {
    if source.stored.keys.len() as usize <= values.len() * COPIED_KEYS_PER_VALUE
        && let Some(dictionary) = source.small_dictionary()?
    {
        let first = column.define_all(dictionary);
        values.iter_mut().for_each(|(_, index)| *index += first);
        return Ok(());
    }
    let mut wanted = Vec::from_iter(values.iter().zip(0u32..).map(|(value, at)| (value.1, at)));
    wanted.sort_unstable();
    for mut near in wanted.chunk_by(|a, b| b.0 - a.0 <= KEYS_PER_SEEK) {
        let mut entries = source.stored.keys.entries(near[0].0..near[near.len() - 1].0 + 1);
        while let Some((index, text)) = entries.next_text()? {
            let same;
            (same, near) = near.split_at(near.iter().take_while(|it| it.0 == index).count());
            if !same.is_empty() {
                let code = column.define(text);
                same.iter().for_each(|&(_, at)| values[at as usize].1 = code);
            }
        }
    }
    Ok(())
}
