//! The rows that one segment has for the users of a chunk.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::{Deref, Range};

use super::excerpt::Excerpt;
use super::part::Part;
use super::slab_times::SlabTimes;
use super::touch::Trail;
use super::user_rows::UserRows;
use super::{Batch, Filter, KeyColumn, KeyId, Scan, Selection, cached};
use crate::format::ValueSlice;
use crate::kernels::{Bits, RankedBits, Stretches, map, pick};
use crate::sum::Amount;
use crate::{Result, Timestamp};

/// Whole users' rows from one segment, numbered from just below the first, or an [`Excerpt`] of them.
/// Each part of it is read when it is first needed.
pub(super) struct Slab<'a> {
    pub scan: &'a Scan<'a>,
    pub part: &'a Part<'a>,
    first_number: usize,
    segment_rows: Range<usize>,
    excerpt: Option<Excerpt>,
    user_rows: UserRows,
    /// The users who have a dead row here, if any do.
    pub with_dead_rows: Option<Bits>,
    /// Whether [`Selection::ALL`] has every row.
    pub is_whole: bool,
    /// The live rows of the users who are admitted, unless those are all its rows.
    pub live: Option<Bits>,
    selections: Vec<OnceCell<Bits>>,
    values: Vec<OnceCell<Values<'a>>>,
    times: OnceCell<SlabTimes<'a>>,
    user_bursts: OnceCell<UserRows>,
    /// For each key that is a touch.
    trails: Vec<OnceCell<Box<Trail>>>,
}

enum Values<'a> {
    ByRow(ValueSlice<'a>),
    /// A slot for each of the slab's users.
    ByUser(Vec<u32>),
}

impl Deref for Slab<'_> {
    type Target = UserRows;

    fn deref(&self) -> &UserRows {
        &self.user_rows
    }
}

impl<'a> Slab<'a> {
    /// The rows of `users`, a range of user numbers, if any who is `admitted` has some.
    pub fn new(
        scan: &'a Scan<'a>,
        part: &'a Part<'a>,
        users: &Range<usize>,
        admitted: Option<&Bits>,
    ) -> Result<Option<Slab<'a>>> {
        let first_number = users.start / 64 * 64;
        let mut present = Bits::filled(users.start - first_number..users.end - first_number);
        part.users.bitmap.intersect(first_number, &mut present.words);
        if admitted.map_or(present.is_empty(), |users| users.intersection(&present).is_empty()) {
            return Ok(None);
        }
        let (first_user, user_count) = (part.users.count_below(users.start), present.count());
        let segment_rows = part.segment.rows_of(first_user..first_user + user_count)?;
        let base = segment_rows.start / 64 * 64;
        let rows = segment_rows.start - base..segment_rows.end - base;
        let user_rows = UserRows::new(rows, present, part.user_starts.read(segment_rows.clone())?);
        if user_rows.user_starts.len() != user_count {
            return Err(part.segment.file.damaged("the user starts do not match their totals"));
        }
        let (excerpt, user_rows) = match &part.buckets {
            None => (None, user_rows),
            Some(buckets) => match Excerpt::new(part, (segment_rows.clone(), &user_rows), buckets)?
            {
                Some((excerpt, user_rows)) => (Some(excerpt), user_rows),
                None => return Ok(None),
            },
        };

        let mut live = admitted.map(|users| user_rows.rows_of(users));
        let mut with_dead_rows = None;
        let bounds = segment_rows.start as u32..segment_rows.end as u32;
        if let Some(numbers) = part.dead.filter(|dead| dead.range(bounds.clone()).next().is_some())
        {
            let mut dead = Bits::none(segment_rows.end - base);
            numbers.range(bounds).for_each(|row| dead.insert(row as usize - base));
            let dead = excerpt.iter().fold(dead, |dead, excerpt| excerpt.own(&dead));
            *live.get_or_insert_with(|| user_rows.all_rows()) -= &dead;
            with_dead_rows = Some(user_rows.users_with(&dead));
        }
        let is_whole = live.is_none() && !scan.plan.has_standing_filter();
        let selections = vec![OnceCell::new(); part.filters.len()];
        let values = part.sources.iter().map(|_| OnceCell::new()).collect();
        Ok(Some(Slab {
            scan,
            part,
            first_number,
            segment_rows,
            excerpt,
            user_rows,
            with_dead_rows,
            is_whole,
            live,
            selections,
            values,
            times: OnceCell::new(),
            user_bursts: OnceCell::new(),
            trails: scan.plan.keys.iter().map(|_| OnceCell::new()).collect(),
        }))
    }

    /// The segment's row that stored rows count from.
    pub fn base(&self) -> usize {
        self.segment_rows.start / 64 * 64
    }

    /// The stored row for each of `rows`.
    pub fn stored_rows<'r>(&self, rows: &'r [u32]) -> Cow<'r, [u32]> {
        self.excerpt.as_ref().map_or(rows.into(), |excerpt| excerpt.stored_rows(rows).into())
    }

    pub fn is_patch(&self) -> bool {
        self.part.entry.patch
    }

    /// No live row is earlier than the first of these or later than the second.
    pub fn live_bounds(&self) -> (Timestamp, Timestamp) {
        (self.part.entry.first, self.part.entry.last)
    }

    pub fn times(&self) -> Result<&SlabTimes<'a>> {
        cached(&self.times, || match &self.excerpt {
            Some(excerpt) => SlabTimes::of_excerpt(self.part, excerpt),
            None => SlabTimes::new(self.part, self.segment_rows.clone(), self),
        })
    }

    /// Whose each burst is: the same users, with bursts in the place of rows.
    pub fn user_bursts(&self) -> Result<&UserRows> {
        cached(&self.user_bursts, || {
            let starts = &self.times()?.burst_starts;
            let firsts = self.user_starts.extract(starts);
            Ok(UserRows::new(0..starts.len(), Bits::clone(&self.users), firsts))
        })
    }

    /// The rows that have the same user and time as the row before.
    pub fn ties(&self) -> Result<Bits> {
        let mut ties = self.part.times.ties.read(self.segment_rows.clone())?;
        if let Some(excerpt) = &self.excerpt {
            ties = excerpt.own(&ties).difference(&excerpt.seams());
        }
        ties -= &self.user_starts;
        Ok(ties)
    }

    /// The rows of a selection.
    pub fn selection(&'a self, selection: Selection) -> Result<&'a Bits> {
        cached(&self.selections[selection.0], || {
            let mut rows = self.all_rows();
            self.narrow(selection, &mut rows).map(|()| rows)
        })
    }

    /// Keeps those of `rows`, which must be the slab's, that are in a selection. The fewer they
    /// are, the less it costs.
    pub fn narrow(&'a self, selection: Selection, rows: &mut Bits) -> Result<()> {
        if selection == Selection::ALL && self.is_whole {
            return Ok(());
        }
        if let Some(known) = self.selections[selection.0].get() {
            *rows &= known;
            return Ok(());
        }
        let condition = &self.scan.plan.conditions[selection.0];
        if selection == Selection::ALL {
            self.live.iter().for_each(|live| *rows &= live);
        } else if condition.among != Selection::ALL || !self.is_whole {
            *rows &= self.selection(condition.among)?;
        }
        self.filter(&self.part.filters[selection.0], rows)?;
        let (first, last) = self.live_bounds();
        if !(condition.span.contains(first) && condition.span.contains(last) || rows.is_empty()) {
            self.times()?.narrow(condition.span, rows)?;
        }
        Ok(())
    }

    /// Those of `rows` that pass the `when` of a choice's branch.
    pub fn passing(&'a self, (key, branch): (KeyId, usize), rows: &Bits) -> Result<Bits> {
        let mut rows = rows.clone();
        self.filter(&self.part.whens[key.0][branch], &mut rows).map(|()| rows)
    }

    /// Keeps those of `rows` that pass a filter, which knows only stored rows.
    fn filter(&'a self, filter: &Filter<'_>, rows: &mut Bits) -> Result<()> {
        let present = |key, rows: &Bits| Batch::in_place(self, None).present(key, rows);
        let (range, control) = (&self.segment_rows, self.scan.control);
        let Some(excerpt) = &self.excerpt else {
            let keep_present = |key, rows: &mut Bits| present(key, rows).map(|it| *rows = it);
            return filter.narrow_with(range, rows, (control, &keep_present));
        };
        if filter.keeps_all() || rows.is_empty() {
            return Ok(());
        }
        let keep_present = |key, stored: &mut Bits| {
            let own = present(key, &excerpt.own(stored).intersection(rows))?;
            *stored = own.deposit(&RankedBits::new(excerpt.kept().clone()));
            Ok(())
        };
        let mut stored = excerpt.kept().clone();
        filter.narrow_with(range, &mut stored, (control, &keep_present))?;
        *rows &= &excerpt.own(&stored);
        Ok(())
    }

    /// One of the part's sources, with its values here.
    fn source(&self, source: usize) -> Result<Option<(&'a KeyColumn<'a>, &Values<'a>)>> {
        let Some(column) = &self.part.sources[source] else { return Ok(None) };
        let values = cached(&self.values[source], || match column.untagged {
            None => column.values.slice(self.segment_rows.clone()).map(Values::ByRow),
            Some(_) => {
                column.slots_of_users(self.first_number, self.user_list()).map(Values::ByUser)
            }
        });
        Ok(Some((column, values?)))
    }

    /// The slot that each of `rows` has in a source.
    pub fn slots(&self, source: usize, rows: &[u32]) -> Result<Vec<u32>> {
        match self.source(source)? {
            None => Ok(vec![0; rows.len()]),
            Some((column, Values::ByRow(it))) => column.checked(it.slots(&self.stored_rows(rows))),
            Some((_, Values::ByUser(all))) => Ok(pick(all, &self.user_starts.stretches_of(rows))),
        }
    }

    /// One more than the number of each row's user.
    pub fn user_slots(&self, rows: &[u32]) -> Vec<u32> {
        map(self.users_of(rows), |user| self.first_number as u32 + user + 1)
    }

    pub fn set_trail(&self, key: KeyId, trail: Trail) {
        _ = self.trails[key.0].set(trail.into());
    }

    pub fn trail(&self, key: KeyId) -> &Trail {
        self.trails[key.0].get().expect("touches are traced before a chunk is lent")
    }

    /// For a key that is a column, or a function of one.
    pub fn ordinals(&self, key: KeyId, rows: &[u32]) -> Result<Vec<u32>> {
        match &self.part.sources[key.0] {
            Some(column) => self.scan.keys.ordinals(key, column, self.slots(key.0, rows)?),
            None => Ok(vec![self.scan.keys.without_value(key)?; rows.len()]),
        }
    }

    /// The same for a set, if that is quicker than for its list.
    pub fn ordinals_of(&self, key: KeyId, rows: &Bits) -> Result<Option<Vec<u32>>> {
        let (Some((column, Values::ByRow(values))), None) = (self.source(key.0)?, &self.excerpt)
        else {
            return Ok(None);
        };
        let slots = values.slots_of(rows).map(|slots| column.checked(slots)).transpose()?;
        slots.map(|slots| self.scan.keys.ordinals(key, column, slots)).transpose()
    }

    pub fn amounts(&self, key: KeyId, rows: &[u32]) -> Result<Vec<&'a Amount>> {
        let keys = self.scan.keys;
        match &self.part.sources[key.0] {
            Some(column) => keys.amounts(key, column, &self.slots(key.0, rows)?),
            None => {
                let amount = keys.amounts_by_ordinal(key, &[keys.without_value(key)?])?[0];
                Ok(vec![amount; rows.len()])
            }
        }
    }

    /// The rows that have a value in a key's column. It may have others beyond the slab's ends.
    pub fn present(&self, key: KeyId) -> Result<Bits> {
        Ok(match self.source(key.0)? {
            None => self.no_rows(),
            Some((_, Values::ByRow(it))) => match (it.present(), &self.excerpt) {
                (None, _) => self.all_rows(),
                (Some(present), None) => present.clone(),
                (Some(present), Some(excerpt)) => excerpt.own(present),
            },
            Some((_, Values::ByUser(slots))) => {
                let starts = Bits::of(slots, |slot| slot != 0).deposit(&self.user_starts);
                Stretches { joined: self.same_user() }.onward(&starts)
            }
        })
    }

    /// The rows whose value may differ from that of their user's row before, or `None` if any may.
    pub fn changes(&self, key: KeyId) -> Result<Option<Bits>> {
        Ok(match self.source(key.0)? {
            Some((_, Values::ByRow(values))) => {
                values.changes().map(|changes| match &self.excerpt {
                    Some(excerpt) => excerpt.own(&changes).union(&excerpt.seams()),
                    None => changes,
                })
            }
            _ => Some(self.no_rows()),
        })
    }
}
