//! Distinct users over any window of periods, with no set of users.
//!
//! A *visit* is a user in a cell. Each is classed by how long ago the user's last visit to the same
//! group was. A window then gains the users whose last visit is out of its reach, and loses those
//! whose next one is.

use std::hint::select_unpredictable;

use super::lists::Lists;
use crate::kernels::{Bits, accelerated, greatest, map, pick, prefetch};
use crate::query::aggregate::{Distinct, Pairs, Visits, ahead, first};
use crate::query::executor::HeapSize;

/// A cell's visits in each of the classes below. The first place takes repeats, and means nothing.
pub(super) type VisitCounts = [u64; 5];

/// The user's first.
pub(super) const FRESH: usize = 1;
/// The one before is too long ago for a window to hold both.
pub(super) const FAR: usize = 2;
/// The one before is within reach.
pub(super) const NEAR: usize = 3;
/// Any of those three, if the next is within reach.
pub(super) const CONTINUED: usize = 4;

/// Visits, some of them repeated, in order of user and time.
pub(super) struct VisitList {
    pub users: Vec<u32>,
    /// If set, a user is another one on each day.
    pub days: Option<Vec<u32>>,
    pub cells: Vec<u32>,
}

impl VisitList {
    /// One list of the visits in all of `lists`, which are in time order and have so many `users`.
    pub fn joined(mut lists: Vec<VisitList>, users: usize) -> Option<VisitList> {
        if lists.len() <= 1 {
            return lists.pop();
        }
        let all = lists.into_iter().reduce(|mut all, list| {
            all.users.extend(list.users);
            all.days.iter_mut().zip(list.days).for_each(|(all, more)| all.extend(more));
            all.cells.extend(list.cells);
            all
        })?;
        let order = Lists::of_positions(&all.users, users).items;
        let [users, cells] = [all.users, all.cells].map(|it| pick(&it, &order));
        Some(VisitList { users, days: all.days.map(|days| pick(&days, &order)), cells })
    }

    /// With days, it numbers the users afresh.
    fn into_visits(self) -> Visits {
        let VisitList { mut users, days, cells: groups } = self;
        let (mut latest, mut number) = ((u32::MAX, 0), 0);
        for (user, day) in users.iter_mut().zip(days.into_iter().flatten()) {
            number += u32::from(std::mem::replace(&mut latest, (*user, day)) != (*user, day));
            *user = number;
        }
        Visits { users, groups }
    }
}

/// A group's latest visit.
#[derive(Clone, Copy, Default)]
struct Stamp {
    user: u64,
    cell: u32,
    period: u32,
}

#[derive(Default)]
pub(super) struct VisitCounter {
    pub cells: Vec<VisitCounts>,
    /// For cells that have no periods.
    distinct: Distinct,
    stamps: Vec<Stamp>,
    /// How many users there have been, which numbers them from 1.
    users: u64,
}

impl HeapSize for VisitCounter {
    fn heap_bytes(&self) -> usize {
        self.cells.heap_bytes() + self.distinct.heap_bytes() + self.stamps.heap_bytes()
    }
}

impl VisitCounter {
    /// Each cell's counts.
    pub fn finish(mut self) -> Vec<VisitCounts> {
        let counts = self.distinct.counts();
        let cells = first(&mut self.cells, counts.len());
        cells.iter_mut().zip(counts).for_each(|(cell, users)| cell[FRESH] += users);
        self.cells
    }

    /// Counts users who are in no other call, in so many `cells` that are each a group. The `lists` are
    /// in time order, and have so many `users`.
    pub fn add(&mut self, lists: Vec<VisitList>, (users, cells): (usize, usize)) {
        let lists = match lists.iter().any(|list| list.days.is_some()) {
            true => Vec::from_iter(VisitList::joined(lists, users)),
            false => lists,
        };
        self.distinct.add(cells, &Vec::from_iter(lists.into_iter().map(VisitList::into_visits)));
    }

    /// The same for `cells` that each pair a group with a period, and windows of `reach` periods.
    pub fn add_series(&mut self, visits: &VisitList, cells: &Pairs, reach: u32) {
        let (groups, periods) = (&cells.firsts[..], &cells.seconds[..cells.len()]);
        let of_new_cells = greatest(&groups[self.cells.len()..]);
        first(&mut self.stamps, of_new_cells.map_or(0, |group| group as usize + 1));
        match self.stamps.len() {
            1 => self.count_in_one_series(visits, periods, reach),
            _ => self.count_in_series(visits, (groups, periods), reach),
        }
    }

    /// As if there were one group. The visit before is the one before in the list, so all are classed at once.
    pub fn count_in_one_series(&mut self, visits: &VisitList, periods: &[u32], reach: u32) {
        let VisitList { users, days, cells: visited } = visits;
        let cells = first(&mut self.cells, periods.len());
        let Some((&head, later)) = visited.split_first() else { return };
        let (periods, days) = (pick(periods, visited), days.as_ref().unwrap_or(users));
        let pairs = users.array_windows().zip(days.array_windows()).zip(periods.array_windows());
        let classes = map(
            pairs,
            #[inline(always)]
            move |(([a, b], [c, d]), &[before, period])| {
                class((a == b) & (c == d), period.wrapping_sub(before), reach) as u8
            },
        );
        cells[head as usize][FRESH] += 1;
        later
            .iter()
            .zip(&classes)
            .for_each(|(&cell, &it)| cells[cell as usize][usize::from(it)] += 1);
        for cell in Bits::of(&classes, |it| usize::from(it) == NEAR).compress(visited) {
            cells[cell as usize][CONTINUED] += 1;
        }
    }

    /// Each cell has one of the `groups` and one of the `periods`.
    fn count_in_series(
        &mut self,
        VisitList { users, days, cells: visited }: &VisitList,
        (groups, periods): (&[u32], &[u32]),
        reach: u32,
    ) {
        let (cells, stamps) = (first(&mut self.cells, periods.len()), &mut self.stamps[..]);
        let identities = users.iter().zip(days.as_ref().unwrap_or(users));
        let (mut user, ahead) = (self.users, ahead(visited, cells));
        self.users = accelerated!(|_| {
            let mut latest = (u32::MAX, 0);
            for (position, ((&number, &day), &cell)) in identities.zip(visited).enumerate() {
                if let Some(&later) = ahead.get(position) {
                    prefetch(cells, later as usize);
                    prefetch(stamps, groups[later as usize] as usize);
                }
                user += u64::from((number != latest.0) | (day != latest.1));
                latest = (number, day);
                let (group, period) = (groups[cell as usize] as usize, periods[cell as usize]);
                let last = std::mem::replace(&mut stamps[group], Stamp { user, cell, period });
                let class = class(last.user == user, period.wrapping_sub(last.period), reach);
                cells[cell as usize][class] += 1;
                cells[last.cell as usize][CONTINUED] += u64::from(class == NEAR);
            }
            user
        });
    }
}

/// That of a visit so many periods after the one before, if that was the same user's.
#[inline(always)]
fn class(is_same_user: bool, gap: u32, reach: u32) -> usize {
    let again = usize::from(gap != 0) * (FAR + usize::from(gap < reach));
    select_unpredictable(is_same_user, again, FRESH)
}
