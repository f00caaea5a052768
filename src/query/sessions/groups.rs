//! One thread's totals for each group of sessions.

use super::Session;
use super::tally::Totals;
use super::whole_bursts::Cuts;
use crate::format::UserNumber;
use crate::kernels::Bits;
use crate::query::scan::{Chunk, Grouped, Groups, KeyId, Plan, Scan, Slab, Tuples};
use crate::{Duration, Result};

pub(super) struct GroupTotals {
    /// With each group, the last user who was counted in it.
    groups: Groups<(Totals, Option<UserNumber>)>,
    /// The chunk's sessions so far. Adding each at once would make the reads of the next wait for
    /// the address of its group.
    pending: Vec<Pending>,
}

#[derive(Clone, Copy)]
struct Pending {
    group: u32,
    /// As the chunk numbers them.
    user: u32,
    events: u64,
    duration: Duration,
}

impl GroupTotals {
    pub fn new(plan: &Plan, keys: &[KeyId]) -> GroupTotals {
        GroupTotals { groups: Groups::new(plan, keys), pending: Vec::new() }
    }

    #[inline(always)]
    pub fn tuples(&mut self) -> &mut Tuples {
        &mut self.groups.tuples
    }

    #[inline(always)]
    pub fn add(&mut self, group: u32, user: usize, session: &Session<'_>) {
        let (events, duration) = (session.events, session.duration());
        self.pending.push(Pending { group, user: user as u32, events, duration });
    }

    /// Adds the sessions that `wanted` users have in a slab, each to the group of its first row.
    pub fn add_slab(&mut self, slab: &Slab<'_>, cuts: &Cuts, wanted: &Bits) {
        let (table, users) = (slab.times.bursts, slab.users.to_vec());
        let (mut bursts, mut rows) = (cuts.bursts.to_vec(), cuts.rows.to_vec());
        let groups = self.groups.tuples.numbers(slab, &rows);
        bursts.push(table.len as u32);
        rows.push(slab.rows.end as u32);

        let (first, mut users_begun) = (self.pending.len(), 0);
        let sessions = groups.iter().zip(bursts.array_windows()).zip(rows.array_windows());
        self.pending.extend(sessions.map(|((&group, &[burst, next_burst]), &[row, next_row])| {
            users_begun += usize::from(slab.user_starts.contains(row as usize));
            let duration = table.elapsed(burst as usize, next_burst as usize - 1);
            Pending {
                group,
                user: users[users_begun - 1],
                events: (next_row - row).into(),
                duration,
            }
        }));
        if !slab.users.difference(wanted).is_empty() {
            self.pending
                .extract_if(first.., |it| !wanted.contains(it.user as usize))
                .for_each(drop);
        }
    }

    /// Counts what was added from a chunk.
    pub fn end_chunk(&mut self, chunk: &Chunk<'_>) {
        // A group tells its users apart only if each one's sessions come together.
        if !self.pending.is_sorted_by_key(|session| session.user) {
            self.pending = by_user(&self.pending, chunk.nobody().words.len() * 64);
        }
        let groups = self.groups.all();
        for Pending { group, user, events, duration } in self.pending.drain(..) {
            let ((totals, last_user), user) =
                (&mut groups[group as usize], chunk.number(user as usize));
            totals.add(events, duration);
            totals.users += u64::from(last_user.replace(user) != Some(user));
        }
    }

    pub fn finish(self, scan: &Scan<'_>) -> Result<Grouped<Totals>> {
        self.groups.finish(scan, |(totals, _)| (totals.sessions > 0).then_some(totals))
    }
}

/// A counting sort, for users below `room`.
fn by_user(sessions: &[Pending], room: usize) -> Vec<Pending> {
    let mut places = vec![0; room + 1];
    sessions.iter().for_each(|session| places[session.user as usize + 1] += 1);
    (1..room).for_each(|user| places[user] += places[user - 1]);
    let mut sorted = sessions.to_vec();
    for session in sessions {
        let place = &mut places[session.user as usize];
        sorted[*place] = *session;
        *place += 1;
    }
    sorted
}
