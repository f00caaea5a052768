//! Gives anonymous events to their owners, before any segment is made.
//!
//! It has two stages. Each needs only its own shard, so they can run wherever that shard's data is.
//!
//! 1. For a shard of *devices*, a [`Linker`] stores new `sign_ins` as link `runs`. Anonymous rows
//!    wait in a [`Backlog`] until every sign-in is known, and then get their `owners`. The `changes`
//!    to the links show which stored rows must [`Move`] to another owner.
//! 2. For a shard of *users*, `reassign` deletes those rows and writes them again under their new
//!    owners.
//!
//! Both stages pass rows to the pipeline of the owner's shard. The rows arrive out of input order,
//! and their `positions` restore it.

mod changes;
mod owners;
mod positions;
mod reassign;
mod runs;
mod sign_ins;
mod spellings;
mod split_ids;
mod twins;

pub(crate) use spellings::Spellings;

use crate::draft::Draft;
use crate::draft::backlog::Backlog;
use crate::draft::row_codec;
use crate::draft::rows::{Name, Rows, row_chunks};
use crate::{Link, Result};
use changes::Changes;
pub(crate) use changes::Move;
use owners::OwnerResolver;
use positions::Positions;
use sign_ins::SignIns;

/// Identity's share of a write's memory, once the index or the input has a device.
fn allowance(draft: &Draft) -> u64 {
    draft.options.memory / 4
}

/// The stage for devices. Rows without one pass straight through.
pub(crate) struct Linker {
    changes: Changes,
    positions: Positions,
    sign_ins: SignIns,
    backlog: Backlog,
}

impl Linker {
    /// Starts on the batch numbered `batch`. If it replaces an earlier batch, that one's sign-ins
    /// are deleted.
    pub fn new(draft: &mut Draft, batch: u32) -> Result<Linker> {
        if draft.manifest.link_runs().next().is_some() {
            draft.reserved = allowance(draft);
        }
        let mut changes = Changes::new(draft);
        changes.forget_batch(draft, batch)?;
        Ok(Linker {
            changes,
            positions: Positions::new(allowance(draft) / 8),
            sign_ins: SignIns::new(batch),
            backlog: Backlog::new(allowance(draft) / 8),
        })
    }

    /// Takes rows in input order, and returns those whose owner is already certain.
    pub fn push(&mut self, draft: &mut Draft, mut rows: Rows) -> Result<Rows> {
        let Some(devices) = rows.columns.get(&Name::Device) else { return Ok(rows) };
        draft.reserved = allowance(draft);
        let anonymous = rows.columns.get(&Name::Anonymous).map_or(vec![], |it| it.rows.clone());
        let positions = self.positions.of(&rows.times, devices, &anonymous);
        rows.columns.insert(Name::Position, positions);

        for chunk in row_chunks(0..rows.len(), draft.options.memory) {
            draft.check_cancel()?;
            let place = |row| anonymous.partition_point(|&other| other < row);
            let waiting = &anonymous[place(chunk.start)..place(chunk.end)];
            if !waiting.is_empty() {
                self.backlog.push(draft, row_codec::encode(&rows, waiting))?;
            }
            self.sign_ins.extend(&rows, chunk, waiting);
            self.store_if_full(draft)?;
        }
        rows.remove(&anonymous);
        Ok(rows)
    }

    /// Takes imported links. They replace those that their devices had before this write.
    pub fn import(&mut self, draft: &mut Draft, links: &[Link]) -> Result<()> {
        draft.reserved = allowance(draft);
        for chunk in row_chunks(0..links.len() as u32, draft.options.memory) {
            draft.check_cancel()?;
            self.sign_ins.import(&links[chunk.start as usize..chunk.end as usize]);
            self.store_if_full(draft)?;
        }
        Ok(())
    }

    fn store_if_full(&mut self, draft: &mut Draft) -> Result<()> {
        if self.sign_ins.cost() > allowance(draft) / 3 { self.store(draft) } else { Ok(()) }
    }

    /// What `read` finds in the draft while that has the links so far.
    pub fn preview<T>(
        &mut self,
        draft: &mut Draft,
        read: impl FnOnce(&Draft) -> Result<T>,
    ) -> Result<T> {
        self.store(draft)?;
        let shards = draft.manifest.shards.clone();
        self.changes.gather(draft);
        let found = read(draft);
        draft.manifest.shards = shards;
        found
    }

    fn store(&mut self, draft: &mut Draft) -> Result<()> {
        self.sign_ins.drain(draft.manifest.shards.len(), |shard, run, imported| {
            self.changes.add_link_run(draft, shard, run, imported)
        })
    }

    /// Gives `take` the rows that waited, and returns what has become of the links.
    pub fn finish(
        mut self,
        draft: &mut Draft,
        mut take: impl FnMut(&Draft, &Rows) -> Result<()>,
    ) -> Result<Changes> {
        self.store(draft)?;
        self.changes.gather(draft);
        let mut owners = OwnerResolver::new(draft, allowance(draft) / 4);
        self.backlog.drain(draft, |draft, mut rows| {
            owners.resolve(draft, &mut rows)?;
            take(draft, &rows)
        })?;
        Ok(self.changes)
    }

    /// Finishes both stages for every shard, and gives `take` all their rows.
    pub fn settle(
        self,
        draft: &mut Draft,
        mut take: impl FnMut(&Draft, &Rows) -> Result<()>,
    ) -> Result<()> {
        let changes = self.finish(draft, &mut take)?;
        for shard in 0..draft.manifest.shards.len() {
            changes.moves(draft, shard, |draft, mut moves| {
                moves.sort_unstable();
                for moves in moves.chunk_by(|a, b| a.shard == b.shard) {
                    draft.reassign(moves[0].shard, moves, &mut take)?;
                }
                Ok(())
            })?;
            if changes.added_to(shard) {
                draft.merge_new_links(shard)?;
            }
        }
        draft.reserved = 0;
        Ok(())
    }
}
