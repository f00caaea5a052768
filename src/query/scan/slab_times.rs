//! The times of a slab's rows: bounds from the burst table, and exact ones decoded on demand.

use std::cell::{Cell, OnceCell};
use std::hint::select_unpredictable;
use std::ops::{Range, RangeInclusive};

use super::excerpt::Excerpt;
use super::part::Part;
use super::ranges::MAX_CHUNK_ROWS;
use super::user_rows::UserRows;
use super::{Span, cached};
use crate::format::{Buckets, BurstTable, Bursts, Gaps, MAX_BURST_ROWS};
use crate::kernels::{Bits, RankedBits, Stretches, accelerated, map, pick};
use crate::time::Periods;
use crate::{Duration, Result, Timestamp};

/// Looking up one row's burst costs about as much as a pass over this many bursts.
pub(super) const BURSTS_PER_LOOKUP: usize = 4;

/// The same for a pass over their buckets alone.
const BUCKETED_PER_LOOKUP: usize = 12;

/// Decoding a whole burst costs about as much as adding up the gaps before this many of its rows.
const SUMS_PER_BURST: usize = 4;

/// Adding up the gaps before one row costs about as much as decoding this many rows in one pass.
const DECODED_PER_LOOKUP: usize = 4;

pub(super) struct SlabTimes<'a> {
    rows: Range<usize>,
    pub burst_starts: RankedBits,
    stored: Bursts<'a>,
    gaps: Gaps<'a>,
    buckets: Option<Buckets<'a>>,
    /// For an excerpt: which of the stored bursts it has, and their lines.
    excerpt: Option<(Vec<u32>, BurstTable)>,
    /// The rows that neither start nor end a burst, whose times only the gaps give.
    inner_rows: OnceCell<Bits>,
    /// How many of those have been asked for and, once they are many, the time of every row.
    lookups: Cell<usize>,
    decoded: OnceCell<Option<Vec<Timestamp>>>,
}

impl<'a> SlabTimes<'a> {
    pub fn new(
        part: &'a Part<'a>,
        segment_rows: Range<usize>,
        user_rows: &UserRows,
    ) -> Result<SlabTimes<'a>> {
        let (burst_starts, bursts) = part.bursts_of(segment_rows, user_rows)?;
        let stored = part.times.bursts(bursts)?;
        let (excerpt, inner_rows, lookups, decoded) = Default::default();
        let (rows, gaps) = (user_rows.rows.clone(), part.times.gaps(stored));
        let buckets = part.times.buckets;
        Ok(SlabTimes {
            rows,
            burst_starts,
            stored,
            gaps,
            buckets,
            excerpt,
            inner_rows,
            lookups,
            decoded,
        })
    }

    pub fn of_excerpt(part: &'a Part<'a>, excerpt: &Excerpt) -> Result<SlabTimes<'a>> {
        let stored = part.times.bursts(excerpt.stored_bursts.clone())?;
        Ok(SlabTimes {
            rows: 0..excerpt.rows,
            burst_starts: RankedBits::new(Bits::clone(&excerpt.burst_starts)),
            stored,
            gaps: part.times.gaps(stored),
            buckets: None,
            excerpt: Some((excerpt.bursts.clone(), BurstTable::of(stored, &excerpt.bursts))),
            inner_rows: OnceCell::new(),
            lookups: Cell::new(0),
            decoded: OnceCell::new(),
        })
    }

    #[inline(always)]
    pub fn bursts(&self) -> Bursts<'_> {
        self.excerpt.as_ref().map_or(self.stored, |(_, table)| table.bursts())
    }

    /// For each of `rows`, the first and last times of its burst.
    pub fn bounds(&self, rows: &[u32]) -> Vec<(Timestamp, Timestamp)> {
        let bursts = self.bursts();
        let numbers = self.burst_starts.stretches_of(rows);
        bursts.prefetch(&numbers);
        map(
            numbers,
            #[inline(always)]
            move |burst| bursts.bounds(burst as usize),
        )
    }

    /// For each of `rows`, one more than the number of its period if its bucket shows that, or else 0.
    pub fn periods_of_buckets(&self, periods: &Periods, rows: &[u32]) -> Result<Option<Vec<u32>>> {
        let Some(buckets) = self.buckets.filter(|it| it.len() < rows.len()) else {
            return Ok(None);
        };
        let (bounds, clock) =
            (Vec::from_iter(buckets.bounds()?.map(RangeInclusive::into_inner)), self.stored.clock);
        let firsts = periods.numbers(&bounds, |it| clock.time(it.0));
        let lasts = periods.numbers(&bounds, |it| clock.time(it.1));
        let mut known = [0; 1 << u8::BITS];
        for (known, (first, last)) in known.iter_mut().zip(firsts.into_iter().zip(lasts)) {
            *known = if first == last { first + 1 } else { 0 };
        }
        if known.iter().filter(|&&it| it > 0).count() * 2 < buckets.len() {
            return Ok(None);
        }
        let (own, mut found) =
            (buckets.of(self.stored.numbers())?, self.burst_starts.stretches_of(rows));
        found.iter_mut().for_each(|it| *it = known[usize::from(own[*it as usize])]);
        Ok(Some(found))
    }

    /// The time of every row, if that costs less than looking up those of some `lists`. An excerpt's
    /// gaps lie apart, and a huge user's times would take much memory.
    pub fn decoded(&self, lists: &[&[u32]]) -> Result<Option<&[Timestamp]>> {
        let pays = |lookups: &dyn Fn(&[u32]) -> usize| {
            let more: usize = lists.iter().map(|rows| lookups(rows)).sum();
            (self.lookups.get() + more) * DECODED_PER_LOOKUP > self.rows.len()
        };
        let is_fit = self.excerpt.is_none() && self.rows.len() as u64 <= MAX_CHUNK_ROWS;
        let inner = |rows: &[u32]| self.inner_rows().at(rows).count();
        if self.decoded.get().is_none() && !(is_fit && pays(&<[u32]>::len) && pays(&inner)) {
            return Ok(None);
        }
        let firsts = || [self.burst_starts.to_vec(), vec![self.rows.end as u32]].concat();
        Ok(cached(&self.decoded, || self.gaps.decode_all(&firsts()))?.as_deref())
    }

    /// The time of each of `rows`.
    pub fn times(&self, rows: &[u32]) -> Result<Vec<Timestamp>> {
        if let Some(all) = self.decoded(&[rows])? {
            return Ok(pick(all, rows));
        }
        let (starts, bursts) = (&self.burst_starts, self.bursts());
        let numbers = starts.stretches_of(rows);
        bursts.prefetch(&numbers);
        let (words, inner_words) = (&*starts.words, &self.inner_rows().words[..starts.words.len()]);
        let (mut inner, mut inner_count) = (vec![0; rows.len()], 0);
        let (positions, count) = (&mut inner[..], &mut inner_count);
        let mut times = map(
            rows.iter().zip(&numbers).zip(0..rows.len() as u32),
            #[inline(always)]
            move |((&row, &burst), position)| {
                let has = |words: &[u64]| words[row as usize / 64] >> (row % 64) & 1 == 1;
                positions[*count] = position;
                *count += usize::from(has(inner_words));
                let (start, end) = bursts.ticks(burst as usize);
                bursts.clock.time(select_unpredictable(has(words), start, end))
            },
        );
        inner.truncate(inner_count);
        self.lookups.update(|lookups| lookups + inner_count);
        let mut places = map(
            &inner,
            #[inline(always)]
            |&position| {
                let row = rows[position as usize] as usize;
                // The 64 rows that end with this one, which hold the start of its burst.
                let (own, before) = (words[row / 64], words[(row / 64).max(1) - 1]);
                let place = (own << (63 - row % 64) | before >> 1 >> (row % 64)).leading_zeros();
                (numbers[position as usize], place.min(MAX_BURST_ROWS as u32 - 2))
            },
        );
        if let Some((stored, _)) = &self.excerpt {
            places.iter_mut().for_each(|(burst, _)| *burst = stored[*burst as usize]);
        }
        let touched = 1 + places.array_windows().filter(|[a, b]| a.0 != b.0).count();
        let found = match places.len() > touched * SUMS_PER_BURST {
            true => self.decode(rows, &inner, &places)?,
            false => self.gaps.times(&places)?,
        };
        inner.into_iter().zip(found).for_each(|(position, time)| times[position as usize] = time);
        Ok(times)
    }

    /// The time of every row in some bursts.
    pub fn times_in(&self, chosen: &Bits) -> Result<Vec<Timestamp>> {
        let [starts, stops] = self.burst_starts.stretches(chosen, self.rows.end as u32);
        let lens = map(starts.iter().zip(stops), |(start, stop)| (stop - start) as usize);
        let mut bursts = chosen.to_vec();
        if let Some((stored, _)) = &self.excerpt {
            bursts = pick(stored, &bursts);
        }
        self.stored.prefetch(&bursts);
        self.gaps.prefetch(bursts.iter().copied())?;
        let mut times = vec![Timestamp(0); lens.iter().sum()];
        let mut rest = &mut times[..];
        accelerated!(|_| {
            for (&burst, len) in bursts.iter().zip(lens) {
                let own = rest.split_off_mut(..len).expect("there is room for every burst");
                self.gaps.decode(burst as usize, &mut own[..len.min(MAX_BURST_ROWS)])?;
            }
            Result::Ok(())
        })?;
        Ok(times)
    }

    /// Most of the rows that are at most `limit` after the row before, but no burst's first or last.
    /// An excerpt's gaps lie too far apart for that, and it finds none.
    pub fn soon_after(&self, limit: Duration) -> Result<Bits> {
        if self.excerpt.is_some() {
            return Ok(self.burst_starts.cleared());
        }
        let inner_rows = RankedBits::new(self.inner_rows().clone());
        let ticks = self.bursts().clock.ticks(limit).saturating_add(1);
        Ok(self.gaps.below(ticks, inner_rows.len())?.deposit(&inner_rows))
    }

    fn inner_rows(&self) -> &Bits {
        self.inner_rows.get_or_init(|| {
            let not_first = Bits::filled(self.rows.clone()).difference(&self.burst_starts);
            not_first.intersection(&not_first.shifted_down())
        })
    }

    /// The times of the `rows` at some `positions`, given their `places`, a whole burst at a time.
    fn decode(
        &self,
        rows: &[u32],
        positions: &[u32],
        places: &[(u32, u32)],
    ) -> Result<Vec<Timestamp>> {
        let (mut times, mut decoded) =
            (Vec::with_capacity(places.len()), [Timestamp(0); MAX_BURST_ROWS]);
        self.gaps.prefetch(places.chunk_by(|a, b| a.0 == b.0).map(|places| places[0].0))?;
        accelerated!(|_| {
            for places in places.chunk_by(|a, b| a.0 == b.0) {
                let ((burst, place), row) =
                    (places[0], rows[positions[times.len()] as usize] as usize);
                let first = row.saturating_sub(place as usize);
                let limit = self.rows.end.min(first + MAX_BURST_ROWS);
                let len = self.burst_starts.first_in(row..limit).unwrap_or(limit) - first;
                self.gaps.decode(burst as usize, &mut decoded[..len])?;
                times.extend(places.iter().map(|&(_, place)| decoded[place as usize]));
            }
            Ok(times)
        })
    }

    /// Some bursts, among which are all that reach into the times from `from` to `until`.
    pub fn bursts_near(&self, from: Timestamp, until: Timestamp) -> Result<Bits> {
        let Some(buckets) = self.buckets else {
            return self.bursts_meeting(from, until).map(|[meeting, _]| meeting);
        };
        let near = buckets.meeting(self.stored.clock.ticks_between(from, until))?;
        buckets.select(self.stored.numbers(), &near)
    }

    /// The bursts that reach into the times from `from` to `until`, and those of them that also
    /// reach out.
    fn bursts_meeting(&self, from: Timestamp, until: Timestamp) -> Result<[Bits; 2]> {
        let (bursts, (first, last)) = (self.bursts(), self.stored.clock.ticks_between(from, until));
        let meets = move |start: u64, end: u64| (end >= first) & (start <= last);
        let is_cut = move |start, end| meets(start, end) & ((start < first) | (end > last));
        let [mut meeting, mut cut] = [(); 2].map(|()| Bits::none(bursts.len));
        if let Some(buckets) = self.buckets {
            let within = buckets.select(bursts.numbers(), &buckets.within((first, last))?)?;
            let near = buckets.select(bursts.numbers(), &buckets.meeting((first, last))?)?;
            let doubtful = near.difference(&within);
            if doubtful.count() * BURSTS_PER_LOOKUP <= bursts.len {
                let listed = doubtful.to_vec();
                bursts.prefetch(&listed);
                let ticks = map(&listed, move |&it| bursts.ticks(it as usize));
                meeting |= &within;
                meeting.insert_all(&Bits::of(&ticks, |it| meets(it.0, it.1)).select(&listed));
                cut.insert_all(&Bits::of(&ticks, |it| is_cut(it.0, it.1)).select(&listed));
                return Ok([meeting, cut]);
            }
        }
        bursts.for_each_block(
            #[inline(always)]
            |index, it| {
                let (starts, ends) = (it.starts, it.ends());
                let meets = it.at_least(ends, first) & !it.above(starts, last);
                meeting.words[index] = meets;
                cut.words[index] = meets & (!it.at_least(starts, first) | it.above(ends, last));
            },
        );
        Ok([meeting, cut])
    }

    /// Keeps those of `rows` that lie in `span`.
    pub fn narrow(&self, span: Span, rows: &mut Bits) -> Result<()> {
        let Some((from, until)) = span.inclusive() else {
            *rows = rows.cleared();
            return Ok(());
        };
        let is_outside = move |start: Timestamp, end: Timestamp| (end < from) | (start > until);
        let is_cut = move |start: Timestamp, end: Timestamp| {
            ((start < from) | (end > until)) & !is_outside(start, end)
        };
        let per_lookup = self.buckets.map_or(BURSTS_PER_LOOKUP, |_| BUCKETED_PER_LOOKUP);
        let doubtful = if rows.count() * per_lookup < self.bursts().len {
            let listed = rows.to_vec();
            let bounds = self.bounds(&listed);
            *rows = rows.cleared();
            rows.insert_all(&Bits::of(&bounds, |it| !is_outside(it.0, it.1)).select(&listed));
            Bits::of(&bounds, |it| is_cut(it.0, it.1)).select(&listed)
        } else {
            let [meeting, cut] = self.bursts_meeting(from, until)?;
            let joined = &self.burst_starts.complement();
            *rows &= &Stretches { joined }.onward(&meeting.deposit(&self.burst_starts));
            self.burst_starts.members_within(&cut, rows)
        };
        let outside = Bits::of(&self.times(&doubtful)?, |time| is_outside(time, time));
        pick(&doubtful, &outside.to_vec()).into_iter().for_each(|row| rows.remove(row as usize));
        Ok(())
    }
}
