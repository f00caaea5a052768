//! Groups, by way of the bitmap matcher.
//!
//! A group is the funnel with fewer entries, and users do not affect each other. So one run of the
//! matcher does every user's first group, the next their second, and so on.

use super::bitmap::{BitmapMatcher, Reach};
use super::ledger::Ledger;
use crate::kernels::{Bits, Stretches, accelerated};
use crate::query::scan::{Chunk, Selection};

/// A round costs much the same however few users are left in it, so those with more groups than
/// this are left to the general matcher.
const ROUNDS: usize = 6;

const NO_GROUP: u32 = u32::MAX;

struct Rounds {
    /// For each of the chunk's users, their group in each round.
    groups: Vec<[u32; ROUNDS]>,
    /// For each slab, its entries in each round.
    entries: Vec<[Bits; ROUNDS]>,
    /// The users who have too many groups.
    crowded: Bits,
}

/// Counts the users that it can in their groups and in the total, and returns the total's reach.
pub(super) fn count(bitmaps: &BitmapMatcher, chunk: &Chunk<'_>, ledger: &mut Ledger) -> Reach {
    let Rounds { groups, entries, crowded } = Rounds::deal(chunk, bitmaps.steps[0], ledger);
    // Found once here, the steps' rows serve every round.
    for slab in &chunk.slabs {
        bitmaps.steps.iter().for_each(|&step| _ = slab.selection(step));
    }
    let mut rounds = bitmaps.reach_from(chunk, |slab| entries[slab].each_ref());

    // The rounds say who reaches each step, but not which of their chains came first.
    let mut total =
        if bitmaps.timed { bitmaps.reach(chunk) } else { Reach::new(chunk, bitmaps.steps.len()) };
    total.undecided |= &crowded;
    for round in &rounds {
        total.undecided |= &round.undecided;
        total.steps.iter_mut().zip(&round.steps).for_each(|(users, more)| *users |= more);
    }
    total.forget_undecided();
    ledger.total.add_reach(&total);

    for (number, round) in rounds.iter_mut().enumerate() {
        round.undecided |= &total.undecided;
        round.forget_undecided();
        ledger.add_to_groups(round, |user| groups[user][number]);
    }
    ledger.users_in_several_groups += rounds[1].steps[0].count() as u64;
    total
}

impl Rounds {
    fn deal(chunk: &Chunk<'_>, first_step: Selection, ledger: &mut Ledger) -> Rounds {
        let mut crowded = chunk.nobody();
        let mut groups = vec![[NO_GROUP; ROUNDS]; crowded.words.len() * 64];
        let mut entries = Vec::new();
        for slab in chunk.bases() {
            let all = slab.selection(first_step);
            // Where the keys stay the same for many rows, the first entry speaks for the others.
            let same_group = ledger.same_group(slab);
            let leaders = match &same_group {
                Some(joined) => Stretches { joined }.firsts(all).to_vec(),
                None => all.to_vec(),
            };
            let leading = ledger.groups_of(slab, &leaders);

            let mut dealt: [Bits; ROUNDS] = std::array::from_fn(|_| all.cleared());
            let users = slab.users.to_vec();
            accelerated!(|_| {
                for (row, group) in leaders.into_iter().map(|row| row as usize).zip(leading) {
                    let user = users[slab.user_starts.rank(row) - 1] as usize;
                    let own = &mut groups[user];
                    match own.iter().position(|&it| it == group || it == NO_GROUP) {
                        Some(round) => {
                            own[round] = group;
                            dealt[round].insert(row);
                        }
                        None => crowded.insert(user),
                    }
                }
            });
            if let Some(joined) = &same_group {
                for rows in &mut dealt {
                    *rows = Stretches { joined }.onward(rows);
                    *rows &= all;
                }
            }
            entries.push(dealt);
        }
        Rounds { groups, entries, crowded }
    }
}
