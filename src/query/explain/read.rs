//! Matches the funnel once, and reads every key at the event that describes each user.
//!
//! The scan notes only slots. Each dictionary is then read once, in order, and that of a column of
//! ids not at all.

use super::keys::{SearchedKey, Source};
use super::sample::{Entrants, MANY_IDS, Values};
use super::{ExplainEvaluator, MANY_USERS};
use crate::format::manifest::SegmentEntry;
use crate::interner::ranks;
use crate::kernels::{map, pick};
use crate::query::aggregate::{Merge, NUMBERED_AT_ONCE, Pairs, merge_at};
use crate::query::executor::{Executor, HeapSize, Workers};
use crate::query::scan::{Chunk, Keys, texts};
use crate::value::Number;
use crate::{Result, Timestamp, parallel};

/// Texts can be long, so memory and the deadline are checked after reading this many.
const READ_AT_ONCE: usize = 1 << 12;

/// A value before its text is read: a segment's number and a slot there, or 0 and an ordinal.
type Unread = (u32, u32);

/// What one chunk gives.
#[derive(Default)]
struct Piece {
    /// Without their columns.
    entrants: Entrants,
    /// For each key, the lines that have a value. A segment's number is still that in its shard.
    values: Vec<Vec<(u32, Unread)>>,
}

impl HeapSize for Piece {
    fn heap_bytes(&self) -> usize {
        self.entrants.heap_bytes() + self.values.iter().map(Vec::heap_bytes).sum::<usize>()
    }
}

impl ExplainEvaluator<'_> {
    pub(super) fn read(&self, executor: &Executor<'_>) -> Result<Entrants> {
        let (mut segments, mut first_segments) = (Vec::new(), Vec::new());
        for shard in &executor.index.manifest().shards[executor.shards.clone()] {
            first_segments.push(segments.len() as u32);
            segments.extend(&shard.segments);
        }
        let (mut entrants, mut values) = (Entrants::default(), vec![Vec::new(); self.keys.len()]);
        let keys = executor.keys(&self.scanned);
        let visit = |(): &mut (), chunk: &Chunk<'_>| self.visit(chunk);
        executor.scan(
            (&self.scanned, &keys),
            &mut Workers::new(|| ()),
            visit,
            |shard, piece| {
                executor.memory.grow(2 * piece.heap_bytes() as u64, MANY_USERS)?;
                let first_line = entrants.depths.len() as u32;
                for (((_, source), all), more) in
                    self.keys.iter().zip(&mut values).zip(piece.values)
                {
                    let first = match source {
                        Source::Stored(_) => first_segments[shard - executor.shards.start],
                        Source::Other(_) => 0,
                    };
                    all.extend(
                        more.iter().map(|&(line, it)| (first_line + line, (first + it.0, it.1))),
                    );
                }
                entrants.merge(piece.entrants);
                Ok(())
            },
        )?;

        let reader = Reader { evaluator: self, executor, keys: &keys, segments };
        let columns = parallel::try_map(self.keys.iter().zip(values), |(key, values)| {
            reader.column(key, &values)
        })?;
        Ok(Entrants { columns, ..entrants })
    }

    fn visit(&self, chunk: &Chunk<'_>) -> Result<Piece> {
        let Some((batch, rows)) = self.arrivals.find(chunk)? else { return Ok(Piece::default()) };
        let (outcomes, times) = (self.arrivals.outcomes(&batch, &rows)?, batch.times(&rows)?);
        let (converted, ends) = &outcomes.converted;
        let entrants = Entrants {
            seconds_left: map(&times, |&time| seconds(time, self.arrivals.horizon)),
            delays: map(pick(&times, converted).into_iter().zip(batch.times(ends)?), |it| {
                seconds(it.0, it.1)
            }),
            depths: outcomes.depths,
            columns: Vec::new(),
        };
        let reader = batch.column_reader(&rows)?;
        let values = self.keys.iter().map(|&(_, source)| {
            Ok(match source {
                Source::Stored(key) => {
                    map(reader.slots(key)?, |(line, segment, slot)| (line, (segment as u32, slot)))
                }
                Source::Other(key) => {
                    let present = (0..).zip(batch.ordinals(key, &rows)?).filter(|it| it.1 != 0);
                    present.map(|(line, ordinal)| (line, (0, ordinal))).collect()
                }
            })
        });
        Ok(Piece { entrants, values: values.collect::<Result<_>>()? })
    }
}

fn seconds(from: Timestamp, to: Timestamp) -> u32 {
    (to.0.saturating_sub(from.0) / 1_000_000_000).clamp(0, u32::MAX.into()) as u32
}

/// Gives values their texts.
struct Reader<'a> {
    evaluator: &'a ExplainEvaluator<'a>,
    executor: &'a Executor<'a>,
    keys: &'a Keys<'a>,
    segments: Vec<&'a SegmentEntry>,
}

impl Reader<'_> {
    fn column(
        &self,
        (key, source): &(SearchedKey, Source),
        values: &[(u32, Unread)],
    ) -> Result<Values> {
        let mut column = Values { lines: map(values, |it| it.0), ..Values::default() };
        if self.executor.wanted.is_some_and(|wanted| !wanted.contains(&Some(&key.name))) {
            return Ok(column);
        }
        let (mut pairs, mut counts) = (Pairs::default(), Vec::<u64>::new());
        let mut numbers = Vec::with_capacity(values.len());
        for values in values.chunks(NUMBERED_AT_ONCE) {
            self.executor.control.check()?;
            let more = pairs.number(&map(values, |it| it.1.0), &map(values, |it| it.1.1));
            merge_at(&mut counts, &more, std::iter::repeat(1));
            numbers.extend(more);
        }
        let all = pairs.firsts.iter().copied().zip(pairs.seconds.iter().copied());
        let mut distinct = Vec::from_iter(all.zip(counts.iter().map(|&count| count as u32)));
        self.executor.control.sort(&mut distinct)?;
        let by_segment = Vec::from_iter(distinct.chunk_by(|a, b| a.0.0 == b.0.0));
        if values.len() >= MANY_IDS && self.are_surely_ids((key, *source), &by_segment)? {
            return Ok(column);
        }
        for some in by_segment.iter().flat_map(|of_segment| of_segment.chunks(READ_AT_ONCE)) {
            column.texts.extend(self.texts(*source, some)?);
        }
        let order = pairs.number(&map(&distinct, |it| it.0.0), &map(&distinct, |it| it.0.1));
        column.codes = pick(&ranks(&order), &numbers);
        Ok(column)
    }

    /// Whether it is certain, without their texts, that the catalog would take some values for ids:
    /// none has enough users, and they are not numbers to cut into ranges.
    fn are_surely_ids(
        &self,
        (key, source): (&SearchedKey, Source),
        by_segment: &[&[(Unread, u32)]],
    ) -> Result<bool> {
        let most = by_segment.iter().filter_map(|values| values.iter().map(|it| it.1).max());
        let are_rare = (most.sum::<u32>() as usize) < self.evaluator.query.min_users;
        if !are_rare || !self.executor.is_whole() || matches!(source, Source::Other(_)) {
            return Ok(false);
        }
        // Numbers come first in a dictionary, so if most values are numbers, some median is one.
        for values in by_segment.iter().filter(|_| !key.is_named_as_id()) {
            let mut left = values.iter().map(|it| i64::from(it.1)).sum::<i64>() / 2;
            let median = values.iter().position(|it| {
                left -= i64::from(it.1);
                left < 0
            });
            let text = self.texts(source, &values[median.unwrap_or(0)..][..1])?;
            if Number::parse(text[0].as_bytes()).is_some() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The texts of some values of one segment.
    fn texts(&self, source: Source, values: &[(Unread, u32)]) -> Result<Vec<String>> {
        self.executor.control.check()?;
        let slots = map(values, |it| it.0.1);
        let found = match source {
            Source::Other(key) => self.keys.labels(key, &slots)?,
            Source::Stored(key) => {
                let segment = self.executor.index.segment(self.segments[values[0].0.0 as usize])?;
                let name = self.evaluator.scanned.column_of(key).expect("the key is a column");
                texts(&segment.column(name)?.expect("the slots are from this column"), &slots)?
            }
        };
        let found = Vec::from_iter(found.into_iter().map(Option::unwrap_or_default));
        let bytes = found.iter().map(|text| size_of::<String>() + text.len());
        self.executor.memory.grow(bytes.sum::<usize>() as u64, MANY_USERS)?;
        Ok(found)
    }
}
