//! The rows that one segment has for the users of a chunk.

mod damage;
mod times;
mod users;

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use super::part::{Part, Source};
use super::{KeyId, KeyValue, Scan, Selection};
use crate::format::ValueSlice;
use crate::kernels::{Bits, RankedBits, Stretches};
use crate::{Error, Result, Timestamp};
use damage::Damage;
pub(crate) use times::SlabTimes;

/// Whole users' rows from one segment, numbered from just below the first.
///
/// Reading from a slab cannot fail, which keeps matching code plain and quick. A read that meets
/// damage gives a harmless value and leaves the error here, and the chunk then fails as a whole.
pub(crate) struct Slab<'a> {
    scan: &'a Scan<'a>,
    /// Which of the scan's parts this is from.
    pub(super) source: usize,
    pub(super) part: &'a Part<'a>,
    segment_rows: Range<usize>,
    /// The rows, dead or live.
    pub rows: Range<usize>,
    /// The users, numbered as the chunk does. Within the slab, a user is known by rank among these.
    pub users: RankedBits,
    pub user_count: usize,
    pub user_starts: RankedBits,
    /// The rows that have the same user as the row before.
    pub same_user: Bits,
    pub times: SlabTimes<'a>,
    /// Whether every row is live.
    pub whole: bool,
    first_bursts: OnceCell<RankedBits>,
    user_bounds: OnceCell<Vec<u32>>,
    searches: Cell<usize>,
    selections: Vec<OnceCell<Bits>>,
    pub(super) values: Vec<Option<ValueSlice<'a>>>,
    damage: Damage,
}

impl<'a> Slab<'a> {
    /// The rows of `users`, a range of user numbers, if there are any.
    pub(super) fn new(
        scan: &'a Scan<'a>,
        source: usize,
        users: &Range<usize>,
        admitted: Option<&Bits>,
    ) -> Result<Option<Slab<'a>>> {
        let part = &scan.parts[source];
        let first_number = users.start / 64 * 64;
        let mut present = Bits::none(users.end - first_number);
        part.users.bitmap.fill(first_number, &mut present.words);
        present &= &Bits::filled(users.start - first_number..users.end - first_number);
        let user_count = present.count();
        if user_count == 0 {
            return Ok(None);
        }
        let first_user = part.users.count_below(users.start);
        let segment_rows = part.segment.rows_of(first_user..first_user + user_count)?;
        let base = segment_rows.start / 64 * 64;
        let rows = segment_rows.start - base..segment_rows.end - base;
        let user_starts = RankedBits::new(part.user_starts.read(segment_rows.clone())?);
        if user_starts.len() != user_count {
            return Err(part.segment.file.damaged("the user starts do not match their totals"));
        }

        let mut live = Bits::filled(rows.clone());
        let same_user = live.difference(&user_starts);
        if let Some(admitted) = admitted {
            let starts = admitted.extract(&present).deposit(&user_starts);
            live = Stretches { joined: &same_user }.onward(&starts);
        }
        let bounds = segment_rows.start as u32..segment_rows.end as u32;
        let mut dead = part.dead.map(|dead| dead.range(bounds));
        let mut whole = true;
        while let Some(run) = dead.as_mut().and_then(|dead| dead.next_range()) {
            run.for_each(|row| live.remove(row as usize - base));
            whole = false;
        }

        let mut selections = vec![OnceCell::from(live)];
        selections.resize(part.filters.len(), OnceCell::new());
        let slice = |source: &Source<'a>| {
            let Some(untagged) = source.untagged else {
                return source.values.slice(segment_rows.clone());
            };
            let by_user = source.values.slice(users.clone())?;
            let is_tagged = |user: usize| !untagged.contains((first_number + user) as u32);
            let indexes = present.iter().map(|user| by_user.get(user).filter(|_| is_tagged(user)));
            Ok(ValueSlice::spread(&user_starts, rows.end, indexes))
        };
        let values = part.sources.iter().map(|source| source.as_ref().map(slice).transpose());
        let values = values.collect::<Result<_>>()?;
        Ok(Some(Slab {
            scan,
            source,
            part,
            rows,
            users: RankedBits::new(present),
            user_count,
            times: SlabTimes::new(part, segment_rows.clone(), &user_starts)?,
            user_starts,
            same_user,
            whole,
            first_bursts: OnceCell::new(),
            user_bounds: OnceCell::new(),
            searches: Cell::new(0),
            selections,
            values,
            segment_rows,
            damage: Damage::default(),
        }))
    }

    pub fn is_patch(&self) -> bool {
        self.part.entry.patch
    }

    /// No live row is earlier than the first of these or later than the second.
    pub fn live_bounds(&self) -> (Timestamp, Timestamp) {
        (self.part.entry.first, self.part.entry.last)
    }

    /// The rows of a selection, found when first asked for.
    #[inline]
    pub fn selection(&self, selection: Selection) -> &Bits {
        self.selections[selection.0].get_or_init(|| {
            let mut rows = self.selection(self.scan.plan.conditions[selection.0].among).clone();
            self.apply_condition(selection, &mut rows);
            rows
        })
    }

    /// Keeps those of `rows`, which must be the slab's, that are in a selection. The fewer they
    /// are, the less it costs.
    pub fn narrow(&self, selection: Selection, rows: &mut Bits) {
        if let Some(known) = self.selections[selection.0].get() {
            return *rows &= known;
        }
        let among = self.scan.plan.conditions[selection.0].among;
        if among != Selection::ALL || !self.whole || self.scan.only.is_some() {
            *rows &= self.selection(among);
        }
        self.apply_condition(selection, rows);
    }

    fn apply_condition(&self, selection: Selection, rows: &mut Bits) {
        self.damage.note(self.part.filters[selection.0].narrow(&self.segment_rows, rows));
        self.times.narrow(self.scan.plan.conditions[selection.0].span, rows);
    }

    /// A row's value of a key that is not a period.
    #[inline(always)]
    pub fn value(&self, key: KeyId, row: usize) -> Option<KeyValue> {
        let index = self.values[key.0].as_ref()?.get(row)?;
        self.damage.note(self.scan.keys[key.0].value(self.scan, self.source, index))?
    }

    /// The rows that have a value in a key's column, among `rows`.
    pub fn narrow_to_present(&self, key: KeyId, rows: &mut Bits) {
        match self.values[key.0].as_ref().map(ValueSlice::present) {
            None => *rows = rows.cleared(),
            Some(Some(present)) => *rows &= present,
            Some(None) => {}
        }
    }

    /// A row's text in one of the part's sources.
    pub(super) fn text(&self, source: usize, row: usize) -> Option<String> {
        let index = self.values[source].as_ref()?.get(row)?;
        self.damage.note(self.part.sources[source].as_ref()?.keys.text(index))
    }

    pub(super) fn into_damage(self) -> Option<Error> {
        self.damage.into_error().or(self.times.into_damage())
    }
}
