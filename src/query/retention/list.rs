//! The list of the users who return in a period, or who do not.

use super::schedule::Schedule;
use super::{Member, RetentionEvaluator};
use crate::kernels::{Bits, map};
use crate::query::list::ListRows;
use crate::query::scan::{Batch, Chunk, KeyId};
use crate::{Cell, CellKind, Result, Retained, Retention, Timestamp};

/// What the list needs to know of a chunk's users.
pub(super) struct Listing {
    wanted: Retained,
    on_or_after: bool,
    returned: Bits,
    /// For each of the list's keys, the ordinal of each user's start event.
    ordinals: Vec<Vec<u32>>,
}

pub(super) fn columns(query: &Retention) -> impl Iterator<Item = (String, CellKind)> {
    let own = [("user", CellKind::Text), ("cohort", CellKind::Text), ("partial", CellKind::Flag)];
    let keys = query.by.iter().map(|key| (key.to_string(), CellKind::Text));
    own.into_iter().map(|(name, kind)| (name.to_owned(), kind)).chain(keys)
}

impl Listing {
    pub fn new(query: &Retention, chunk: &Chunk<'_>) -> Option<Listing> {
        query.list.map(|wanted| Listing {
            wanted,
            on_or_after: query.on_or_after,
            returned: chunk.nobody(),
            ordinals: vec![vec![0; chunk.room()]; 1 + query.by.len()],
        })
    }

    pub fn add_starts(
        &mut self,
        of: &RetentionEvaluator<'_>,
        batch: &Batch<'_>,
        starts: &[u32],
    ) -> Result<()> {
        let users = batch.users_of(starts);
        for (key, ordinals) in keys(of).zip(&mut self.ordinals) {
            let found = users.iter().zip(batch.ordinals(key, starts)?);
            found.for_each(|(&user, ordinal)| ordinals[user as usize] = ordinal);
        }
        Ok(())
    }

    pub fn add_returns(&mut self, users: &[u32], periods: &[u32]) {
        let wanted = self.wanted.period() as u32;
        let counts = |period| period == wanted || (self.on_or_after && period > wanted);
        self.returned.insert_all(&Bits::of(periods, counts).select(users));
    }

    pub fn rows(
        self,
        (of, schedule): (&RetentionEvaluator<'_>, &Schedule<'_>),
        chunk: &Chunk<'_>,
        (admitted, members): (&Bits, &[Member]),
    ) -> Result<ListRows> {
        let users = match self.wanted {
            Retained::Returned(_) => self.returned.to_vec(),
            Retained::Lost(_) => admitted.difference(&self.returned).to_vec(),
        };
        let progress = map(&users, |&user| {
            let cohort = chunk.scan.keys.period_start(of.period, self.ordinals[0][user as usize]);
            schedule.progress(cohort, Timestamp(members[user as usize].origin))
        });
        let period = self.wanted.period();
        let has_begun = Bits::of(&progress, |(begun, _)| period < begun);
        let (users, progress) = (has_begun.select(&users), has_begun.select(&progress));

        let mut columns = Vec::new();
        for (key, ordinals) in keys(of).zip(&self.ordinals) {
            let labels = chunk.scan.keys.labels(key, &map(&users, |&it| ordinals[it as usize]))?;
            columns.push(labels.into_iter().map(Cell::from).collect());
        }
        columns.insert(1, progress.iter().map(|&(_, ended)| Cell::Flag(period >= ended)).collect());
        ListRows::of_columns(chunk, &users, columns)
    }
}

fn keys(of: &RetentionEvaluator<'_>) -> impl Iterator<Item = KeyId> {
    [of.period].into_iter().chain(of.by.iter().copied())
}
