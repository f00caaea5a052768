//! Portable Roaring bitmaps: written by the `roaring` crate, and read here in place.
//!
//! ```text
//! u32 12346, u32 containers           or   u16 12347, u16 containers - 1, a run flag for each
//! for each: u16 high bits, u16 members - 1
//! for each: u32 offset                     (left out with run flags and under four containers)
//! for each: u16 members, or 8 KiB of bits, or u16 runs and (u16 first, u16 length - 1) for each
//! ```

use std::ops::Range;

use roaring::RoaringBitmap;

use super::{Region, Scratch, Section, Spool};
use crate::Result;
use crate::kernels::{Bits, accelerated, load, map, set_range};

const COOKIE_WITHOUT_RUNS: u32 = 12346;
const COOKIE_WITH_RUNS: u16 = 12347;
const MAX_ARRAY_LEN: usize = 4096;
const CONTAINER_SPAN: usize = 1 << 16;

/// Setting one run's bits by itself costs about as much as a pass over this many words.
const WORDS_PER_RUN: usize = 8;

/// The crate takes members much faster as a serialized bitmap than one by one.
pub(crate) fn from_rising(members: &[u32]) -> RoaringBitmap {
    let mut bytes = Vec::new();
    encode_rising(&mut bytes, members);
    RoaringBitmap::deserialize_unchecked_from(&bytes[..]).expect("it was just encoded")
}

/// Appends a bitmap of some rising `members` that has no run containers.
pub(super) fn encode_rising(out: &mut Vec<u8>, members: &[u32]) {
    debug_assert!(members.is_sorted_by(|a, b| a < b));
    let (mut groups, mut rest) = (Vec::new(), members);
    while let Some(&first) = rest.first() {
        groups.extend(rest.split_off(..rest.partition_point(|it| it >> 16 == first >> 16)));
    }
    let descriptions = groups.iter().map(|it| it[0] >> 16 | (it.len() as u32 - 1) << 16);
    let offsets = groups.iter().scan(8 + 8 * groups.len() as u32, |end, group| {
        Some(std::mem::replace(end, *end + 2 * group.len().min(MAX_ARRAY_LEN) as u32))
    });
    let head = [COOKIE_WITHOUT_RUNS, groups.len() as u32].into_iter();
    out.extend(head.chain(descriptions).chain(offsets).flat_map(u32::to_le_bytes));
    for group in groups {
        if group.len() <= MAX_ARRAY_LEN {
            out.extend(map(group, |&member| (member as u16).to_le_bytes()).as_flattened());
        } else {
            let mut bytes = [0u8; CONTAINER_SPAN / 8];
            group.iter().for_each(|&it| bytes[usize::from(it as u16) / 8] |= 1 << (it % 8));
            out.extend(&bytes);
        }
    }
}

pub(crate) fn encode_owned(out: &mut Vec<u8>, mut bitmap: RoaringBitmap) {
    bitmap.optimize();
    bitmap.serialize_into(out).expect("a Vec takes any write");
}

/// A section that is one bitmap, or is empty if that has no member.
pub(super) fn section(scratch: &Scratch, bitmap: RoaringBitmap) -> Section {
    let mut spool = Spool::new(scratch);
    if !bitmap.is_empty() {
        encode_owned(spool.tail(), bitmap);
    }
    spool.into()
}

/// A serialized bitmap. Its methods stay in bounds whatever the bytes are.
#[derive(Clone, Copy)]
pub(crate) struct Bitmap<'a> {
    region: Region<'a>,
    bytes: &'a [u8],
    run_flags: &'a [u8],
    descriptions: &'a [[u8; 4]],
    offsets: &'a [[u8; 4]],
    data: usize,
}

enum Container<'a> {
    Array(&'a [[u8; 2]]),
    Words(&'a [[u8; 8]]),
    Runs(&'a [[u8; 4]]),
}

impl<'a> Bitmap<'a> {
    pub fn open(region: Region<'a>) -> Result<Bitmap<'a>> {
        let bytes = region.read()?;
        let parse = || {
            let head = load(bytes, 0);
            let (count, run_flags, rest) = if head as u32 == COOKIE_WITHOUT_RUNS {
                ((head >> 32) as usize, &[][..], bytes.get(8..)?)
            } else if head as u16 == COOKIE_WITH_RUNS {
                let count = usize::from((head >> 16) as u16) + 1;
                let (flags, rest) = bytes.get(4..)?.split_at_checked(count.div_ceil(8))?;
                (count, flags, rest)
            } else {
                return None;
            };
            let (descriptions, rest) = rest.as_chunks().0.split_at_checked(count)?;
            let offsets = rest.get(..if run_flags.is_empty() || count >= 4 { count } else { 0 })?;
            let head_len = if run_flags.is_empty() { 8 } else { 4 + run_flags.len() };
            let data = head_len + 4 * (count + offsets.len());
            Some(Bitmap { region, bytes, run_flags, descriptions, offsets, data })
        };
        parse().ok_or_else(|| region.malformed("a bitmap"))
    }

    /// An owned copy, checked against every rule of the Roaring format.
    pub fn to_owned(self) -> Result<RoaringBitmap> {
        let owned = self.header_is_true().then(|| RoaringBitmap::deserialize_from(self.bytes).ok());
        owned.flatten().ok_or_else(|| self.region.malformed("a bitmap"))
    }

    /// The view goes by the offsets and by the counts of run containers. The crate ignores both.
    fn header_is_true(&self) -> bool {
        let mut next = self.data;
        (0..self.descriptions.len()).all(|index| {
            let (start, (container, size)) = (next, self.container_at(index, next));
            next += size;
            self.offsets.get(index).is_none_or(|it| u32::from_le_bytes(*it) as usize == start)
                && (!matches!(container, Container::Runs(_))
                    || container.count_below(CONTAINER_SPAN) == self.describe(index).1)
        })
    }

    pub fn len(&self) -> u64 {
        (0..self.descriptions.len()).map(|index| self.describe(index).1 as u64).sum()
    }

    /// About how many nanoseconds it takes to [fill](Bitmap::fill) in all its members.
    pub fn fill_cost(&self) -> f64 {
        const PER_CONTAINER: usize = 150;
        let is_words =
            |&index: &usize| self.describe(index).1 > MAX_ARRAY_LEN && !self.has_runs(index);
        let words = (0..self.descriptions.len()).filter(is_words).count() * CONTAINER_SPAN / 8;
        // A member, or either edge of a run, takes two bytes and about a nanosecond.
        (self.descriptions.len() * PER_CONTAINER + self.bytes.len().saturating_sub(words) / 2)
            as f64
    }

    /// For each container, a range that holds its members.
    pub fn container_ranges(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.descriptions.len()).map(|index| {
            let start = self.describe(index).0;
            let within = self.container(index).range().unwrap_or_default();
            start + within.start..start + within.end.min(CONTAINER_SPAN)
        })
    }

    /// Sets the bit in `words` of each member, where bit 0 stands for `base`, a multiple of 64.
    pub fn fill(&self, base: usize, words: &mut [u64]) {
        for (container, range, place) in self.overlaps(base, words.len()) {
            container.fill(range, &mut words[place]);
        }
    }

    /// Clears the bit in `words` of each number that is no member, numbered as in [`Bitmap::fill`].
    pub fn intersect(&self, base: usize, words: &mut [u64]) {
        let mut covered = 0;
        for (container, range, place) in self.overlaps(base, words.len()) {
            words[covered.min(place.start)..place.start].fill(0);
            covered = place.end;
            container.intersect(range, &mut words[place]);
        }
        words[covered..].fill(0);
    }

    /// The members in `range`. Those of an array container cost no time for the gaps between them.
    pub fn members(&self, range: Range<usize>) -> Vec<u32> {
        let (base, mut found) = (range.start / 64 * 64, Vec::new());
        for (container, own, place) in self.overlaps(base, (range.end - base).div_ceil(64)) {
            let first = base + place.start * 64;
            if let Container::Array(members) = container {
                let [from, to] = [own.start, own.end].map(|it| count_below(members, it));
                let members = members.get(from..to).unwrap_or_default().iter();
                found.extend(members.map(|it| (first - own.start + member(it)) as u32));
            } else {
                let mut bits = Bits::none(own.len());
                container.fill(own, &mut bits.words[..place.len()]);
                found.extend(bits.iter().map(|bit| (first + bit) as u32));
            }
        }
        found.retain(|&member| range.contains(&(member as usize)));
        found
    }

    /// The containers under `len` words from `base`, each with its numbers and its words there.
    fn overlaps(
        &self,
        base: usize,
        len: usize,
    ) -> impl Iterator<Item = (Container<'a>, Range<usize>, Range<usize>)> {
        let end = base + len * 64;
        let later = self.position(base)..self.descriptions.len();
        let starts = later.map(|index| (index, self.describe(index).0));
        starts.take_while(move |&(_, start)| start < end).filter_map(move |(index, start)| {
            let (low, high) = (base.max(start), end.min(start + CONTAINER_SPAN));
            (low < high).then(|| {
                let words = (low - base) / 64..(high - base) / 64;
                (self.container(index), low - start..high - start, words)
            })
        })
    }

    /// The first container that could hold `member` or anything greater.
    fn position(&self, member: usize) -> usize {
        self.descriptions.partition_point(|bytes| halves(bytes).0 < member / CONTAINER_SPAN)
    }

    /// The least number that a container could hold, and how many it does.
    fn describe(&self, index: usize) -> (usize, usize) {
        let (key, len) = halves(&self.descriptions[index]);
        (key * CONTAINER_SPAN, len + 1)
    }

    fn has_runs(&self, index: usize) -> bool {
        self.run_flags.get(index / 8).is_some_and(|flags| flags >> (index % 8) & 1 == 1)
    }

    fn container(&self, index: usize) -> Container<'a> {
        let offset = match self.offsets.get(index) {
            Some(offset) => u32::from_le_bytes(*offset) as usize,
            None => (0..index).fold(self.data, |at, before| at + self.container_at(before, at).1),
        };
        self.container_at(index, offset).0
    }

    /// A container and its size in bytes.
    fn container_at(&self, index: usize, offset: usize) -> (Container<'a>, usize) {
        let part = |start: usize, len: usize| {
            self.bytes.get(start..start.saturating_add(len)).unwrap_or_default()
        };
        let len = self.describe(index).1;
        if self.has_runs(index) {
            let size = usize::from(load(self.bytes, offset) as u16) * 4;
            (Container::Runs(part(offset.saturating_add(2), size).as_chunks().0), size + 2)
        } else if len <= MAX_ARRAY_LEN {
            (Container::Array(part(offset, len * 2).as_chunks().0), len * 2)
        } else {
            (Container::Words(part(offset, CONTAINER_SPAN / 8).as_chunks().0), CONTAINER_SPAN / 8)
        }
    }
}

fn halves(bytes: &[u8; 4]) -> (usize, usize) {
    let both = u32::from_le_bytes(*bytes) as usize;
    (both & 0xffff, both >> 16)
}

fn member(bytes: &[u8; 2]) -> usize {
    u16::from_le_bytes(*bytes).into()
}

/// Searches outwards from where evenly spread members would have `limit`, which saves cache misses.
#[inline]
fn count_below(members: &[[u8; 2]], limit: usize) -> usize {
    let guess = limit.min(CONTAINER_SPAN) * members.len() / CONTAINER_SPAN;
    let is_below = |it: &[u8; 2]| member(it) < limit;
    let (mut low, mut high, mut step) = (guess, guess, 16);
    while low > 0 && !is_below(&members[low - 1]) {
        (low, high, step) = (low.saturating_sub(step), low, step * 2);
    }
    while members.get(high).is_some_and(is_below) {
        (low, high, step) = (high, members.len().min(high + step), step * 2);
    }
    low + members[low..high].partition_point(is_below)
}

fn run(bytes: &[u8; 4]) -> Range<usize> {
    let (first, more) = halves(bytes);
    first..first + more + 1
}

/// Sets the bits of many runs, each given by its edges, with no branch on a run's length.
#[inline(always)]
fn fill_between(runs: impl Iterator<Item = [usize; 2]>, words: &mut [u64]) {
    // Each edge flips the rest of its word. The spare word takes the edges past the end.
    let Bits { words: mut flips } = Bits::none(words.len() * 64 + 1);
    let (flips, spare) = (&mut *flips, words.len());
    for edges in runs {
        edges.into_iter().for_each(|bit| flips[spare.min(bit / 64)] ^= u64::MAX << (bit % 64));
    }
    let mut inside = 0;
    for (word, &flips) in words.iter_mut().zip(&*flips) {
        *word |= flips ^ inside;
        inside ^= (flips.cast_signed() >> 63).cast_unsigned();
    }
}

impl Container<'_> {
    /// `words` covers exactly `range`.
    fn fill(&self, range: Range<usize>, words: &mut [u64]) {
        accelerated!(|_| match *self {
            Container::Array(members) => {
                for bytes in &members[count_below(members, range.start)..] {
                    let bit = member(bytes).wrapping_sub(range.start);
                    let Some(word) = words.get_mut(bit / 64) else { break };
                    *word |= 1 << (bit % 64);
                }
            }
            Container::Words(stored) => {
                let stored = stored.get(range.start / 64..).unwrap_or_default();
                words
                    .iter_mut()
                    .zip(stored)
                    .for_each(|(word, it)| *word |= u64::from_le_bytes(*it));
            }
            Container::Runs(runs) => {
                let runs = &runs[runs.partition_point(|r| run(r).end <= range.start)..];
                let runs = &runs[..runs.partition_point(|r| run(r).start < range.end)];
                let places = runs.iter().map(|it| {
                    let Range { start, end } = run(it);
                    [start, end].map(|edge| edge.saturating_sub(range.start))
                });
                if runs.len() * WORDS_PER_RUN < words.len() {
                    places.for_each(|[start, end]| set_range(words, start..end));
                } else {
                    fill_between(places, words);
                }
            }
        });
    }

    fn intersect(&self, range: Range<usize>, words: &mut [u64]) {
        let Container::Words(stored) = *self else {
            let mut members = Bits::none(range.len());
            self.fill(range, &mut members.words);
            let pairs = words.iter_mut().zip(&*members.words);
            return accelerated!(|_| pairs.for_each(|(word, members)| *word &= members));
        };
        let pairs = words.iter_mut().zip(stored.get(range.start / 64..).unwrap_or_default());
        accelerated!(|_| pairs.for_each(|(word, bytes)| *word &= u64::from_le_bytes(*bytes)));
    }

    fn range(&self) -> Option<Range<usize>> {
        let used = |word: &[u8; 8]| *word != [0; 8];
        Some(match *self {
            Container::Array(members) => member(members.first()?)..member(members.last()?) + 1,
            Container::Words(words) => {
                words.iter().position(used)? * 64..words.iter().rposition(used)? * 64 + 64
            }
            Container::Runs(runs) => run(runs.first()?).start..run(runs.last()?).end,
        })
    }

    fn count_below(&self, limit: usize) -> usize {
        accelerated!(|_| match *self {
            Container::Array(members) => count_below(members, limit),
            Container::Words(stored) => {
                let ones = |bytes: &[u8; 8], mask: u64| {
                    (u64::from_le_bytes(*bytes) & mask).count_ones() as usize
                };
                let whole: usize = stored.iter().take(limit / 64).map(|w| ones(w, !0)).sum();
                whole + stored.get(limit / 64).map_or(0, |w| ones(w, (1 << (limit % 64)) - 1))
            }
            Container::Runs(runs) => {
                let runs = runs.iter().map(run).take_while(|run| run.start < limit);
                runs.map(|run| run.end.min(limit) - run.start).sum()
            }
        })
    }

    fn nth(&self, mut n: usize) -> Option<usize> {
        accelerated!(|cpu| match *self {
            Container::Array(members) => members.get(n).map(member),
            Container::Words(stored) => {
                for (index, bytes) in stored.iter().enumerate() {
                    let word = u64::from_le_bytes(*bytes);
                    match n.checked_sub(word.count_ones() as usize) {
                        Some(left) => n = left,
                        None => {
                            return Some(
                                index * 64 + cpu.deposit(1 << n, word).trailing_zeros() as usize,
                            );
                        }
                    }
                }
                None
            }
            Container::Runs(runs) => runs.iter().flat_map(run).nth(n),
        })
    }
}

/// A bitmap with running totals, to turn members into their positions and back.
pub(crate) struct RankedBitmap<'a> {
    pub bitmap: Bitmap<'a>,
    before: Vec<usize>,
}

impl<'a> RankedBitmap<'a> {
    pub fn new(bitmap: Bitmap<'a>) -> RankedBitmap<'a> {
        let mut before = vec![0];
        for index in 0..bitmap.descriptions.len() {
            before.push(before[index] + bitmap.describe(index).1);
        }
        RankedBitmap { bitmap, before }
    }

    pub fn len(&self) -> usize {
        self.before[self.before.len() - 1]
    }

    pub fn count_below(&self, limit: usize) -> usize {
        let index = self.bitmap.position(limit);
        let partly =
            index < self.bitmap.descriptions.len() && self.bitmap.describe(index).0 < limit;
        let within =
            partly.then(|| self.bitmap.container(index).count_below(limit % CONTAINER_SPAN));
        self.before[index] + within.unwrap_or(0)
    }

    /// The member that has `n` members below it.
    pub fn nth(&self, n: usize) -> Option<u32> {
        let index = self.before.partition_point(|&before| before <= n) - 1;
        self.bitmap.descriptions.get(index)?;
        let low = self.bitmap.container(index).nth(n - self.before[index])?;
        u32::try_from(self.bitmap.describe(index).0 + low).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::with_region;
    use super::*;
    use proptest::prelude::*;

    /// Strided ranges give every kind of container, in headers of both kinds.
    fn bitmaps() -> impl Strategy<Value = RoaringBitmap> {
        let range = (0..400_000u32, 0..20_000u32, prop::sample::select(vec![1, 2, 3, 50]));
        prop::collection::vec(range, 0..6).prop_map(|ranges| {
            // An odd length has a hole in every ten members, which makes many short runs.
            let members = |(first, len, step): (u32, u32, usize)| {
                (first..first + len).step_by(step).filter(move |it| len % 2 == 0 || it % 10 != 0)
            };
            ranges.into_iter().flat_map(members).collect()
        })
    }

    proptest! {
        #![proptest_config(crate::seeded(48))]

        #[test]
        fn a_search_from_a_guess_agrees_with_a_count(set in bitmaps(), limit in 0..70_000u32) {
            let members = Vec::from_iter(set.range(..1 << 16).map(|it| (it as u16).to_le_bytes()));
            let below = set.range_cardinality(..limit.min(1 << 16));
            prop_assert_eq!(count_below(&members, limit as usize) as u64, below);
        }

        #[test]
        fn the_view_agrees_with_the_crate(set in bitmaps(), base in 0..6000u32, len in 1..2000u32) {
            let mut bytes = Vec::new();
            encode_owned(&mut bytes, from_rising(&set.iter().collect::<Vec<_>>()));
            let (base, end) = (base * 64, (base + len) * 64);
            with_region(bytes, |region| {
                let view = Bitmap::open(region).unwrap();
                assert_eq!((view.len(), &view.to_owned().unwrap()), (set.len(), &set));

                let mut bits = Bits::none(len as usize * 64);
                view.fill(base as usize, &mut bits.words);
                assert!(bits.iter().map(|bit| bit as u32 + base).eq(set.range(base..end)));

                let inner = base + len % 50..end - len % 7;
                let members = view.members(inner.start as usize..inner.end as usize);
                assert!(members.into_iter().eq(set.range(inner)));

                let mut kept = Bits::of_words(0..len as usize, |_| u64::MAX << 5);
                bits &= &kept;
                view.intersect(base as usize, &mut kept.words);
                assert_eq!(kept, bits);

                let ranked = RankedBitmap::new(view);
                for limit in (0..430_000).step_by(9973).chain([65_536]) {
                    let below = set.range_cardinality(..limit);
                    assert_eq!(ranked.count_below(limit as usize) as u64, below);
                    assert_eq!(ranked.nth(below as usize), set.select(below as u32));
                }
            });
        }
    }
}
