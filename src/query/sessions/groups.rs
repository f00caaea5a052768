//! One thread's totals for each group of sessions.

use super::Session;
use super::slab_cuts::{Cut, Cuts};
use super::tally::Totals;
use crate::format::UserNumber;
use crate::kernels::{Bits, accelerated};
use crate::query::scan::{Chunk, Grouped, Groups, KeyId, Plan, Scan, Slab, Tuples};
use crate::{Duration, Result};

pub(super) struct GroupTotals {
    /// Users are counted apart, because that needs each one's sessions together.
    groups: Groups<Totals>,
    users: Vec<Users>,
    /// The chunk's sessions so far.
    visits: Vec<Visit>,
    /// Those that are not in the totals yet. Adding each at once would make the reads of the next
    /// wait for the address of its group.
    pending: Vec<(u32, u64, Duration)>,
}

#[derive(Clone, Copy, Default)]
struct Users {
    count: u32,
    last: Option<UserNumber>,
}

#[derive(Clone, Copy)]
struct Visit {
    group: u32,
    /// As the chunk numbers them.
    user: u32,
}

impl GroupTotals {
    pub fn new(plan: &Plan, keys: &[KeyId]) -> GroupTotals {
        let (users, visits, pending) = Default::default();
        GroupTotals { groups: Groups::new(plan, keys), users, visits, pending }
    }

    #[inline(always)]
    pub fn tuples(&mut self) -> &mut Tuples {
        &mut self.groups.tuples
    }

    #[inline(always)]
    pub fn add(&mut self, group: u32, user: usize, session: &Session<'_>) {
        self.visits.push(Visit { group, user: user as u32 });
        self.pending.push((group, session.events, session.duration()));
    }

    /// Adds the sessions that `wanted` users have in a slab, each to the group of its first row.
    pub fn add_slab(&mut self, slab: &Slab<'_>, cuts: &Cuts, wanted: &Bits) {
        let (table, list) = (slab.times.bursts, cuts.list(slab));
        let groups = self.groups.tuples.numbers(slab, list.first_rows());
        let totals = self.groups.all();
        self.visits.reserve(groups.len());
        accelerated!(|_| list.for_each(
            #[inline(always)]
            |Cut { number, user, bursts, rows }| {
                if wanted.contains(user) {
                    let (group, duration) =
                        (groups[number], table.elapsed(bursts.start, bursts.end - 1));
                    totals[group as usize].add(rows.len() as u64, duration);
                    self.visits.push(Visit { group, user: user as u32 });
                }
            }
        ));
    }

    /// Counts what was added from a chunk.
    pub fn end_chunk(&mut self, chunk: &Chunk<'_>) {
        if self.visits.is_empty() {
            return;
        }
        let totals = self.groups.all();
        for (group, events, duration) in self.pending.drain(..) {
            totals[group as usize].add(events, duration);
        }
        // Within one slab, each user's sessions are together already.
        if chunk.slabs.len() > 1 {
            self.visits = by_user(&self.visits, chunk.nobody().words.len() * 64);
        }
        self.users.resize(totals.len(), Users::default());
        for Visit { group, user } in self.visits.drain(..) {
            let (users, user) = (&mut self.users[group as usize], chunk.number(user as usize));
            users.count += u32::from(users.last.replace(user) != Some(user));
        }
    }

    pub fn finish(mut self, scan: &Scan<'_>) -> Result<Grouped<Totals>> {
        for (totals, users) in self.groups.all().iter_mut().zip(self.users) {
            totals.users = users.count.into();
        }
        self.groups.finish(scan, |totals| (totals.sessions > 0).then_some(totals))
    }
}

/// A counting sort, for users below `room`.
fn by_user(visits: &[Visit], room: usize) -> Vec<Visit> {
    let mut places = vec![0; room + 1];
    visits.iter().for_each(|visit| places[visit.user as usize + 1] += 1);
    (1..room).for_each(|user| places[user] += places[user - 1]);
    let mut sorted = visits.to_vec();
    for visit in visits {
        let place = &mut places[visit.user as usize];
        sorted[*place] = *visit;
        *place += 1;
    }
    sorted
}
