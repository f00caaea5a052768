//! Cuts a batch's rows into sessions.

use crate::kernels::{Bits, Direction, RankedBits, Stretches, pick};
use crate::query::aggregate::Pairs;
use crate::query::scan::{Batch, KeyId, Selection};
use crate::{Duration, Result};

/// What ends a session.
pub(super) struct Cutter {
    /// The rows that sessions are made of.
    pub rows: Selection,
    /// A pause this long does. With a session key or id, none does.
    pub gap: Option<Duration>,
    /// So does any change of these: the session key or id, and the day if midnight splits.
    pub steady: Vec<KeyId>,
    /// And a value of these that differs from an earlier one in the session.
    pub split_on: Vec<KeyId>,
    /// A session goes on if its user comes back to its value of this.
    pub id: Option<KeyId>,
}

impl Cutter {
    pub fn cut(&self, batch: &Batch<'_>) -> Result<Cut> {
        let (starts, nanos) = self.starts(batch)?;
        let owners = self.id.map_or(Ok(None), |id| owners(batch, id, &starts))?;
        let mut firsts = if owners.is_some() { batch.no_rows() } else { starts.clone() };
        owners.iter().flatten().for_each(|&row| firsts.insert(row as usize));
        Ok(Cut { starts, firsts, rows: batch.selection(self.rows)?.clone(), nanos, owners })
    }

    /// The first row of each run and, if that comes at no cost, how many nanoseconds all last.
    fn starts(&self, batch: &Batch<'_>) -> Result<(Bits, Option<u128>)> {
        let rows = batch.selection(self.rows)?;
        if let Some(gap) = self.gap.filter(|_| self.steady.is_empty() && self.split_on.is_empty())
            && let Some((starts, nanos)) = batch.whole_sessions(rows, gap)?
        {
            return Ok((starts, Some(nanos)));
        }
        let mut starts = match self.gap {
            Some(gap) => batch.session_starts(rows, gap)?,
            None => batch.each_user().firsts(rows),
        };
        for &key in &self.steady {
            starts |= &batch.differing(key, rows)?;
        }

        // Each such row, with the one before it in its session that had another value.
        let mut changes = Vec::new();
        for &key in &self.split_on {
            let present = batch.present(key, rows)?;
            let mut later = Stretches { joined: &starts.complement() }.after(&present);
            later &= &batch.differing(key, &present)?;
            let (later, mut earlier) = (later.to_vec(), later.to_vec());
            present.move_to_nearest(Direction::Backward, &mut earlier);
            changes.extend(later.into_iter().zip(earlier));
        }
        // A cut for one column makes the session forget the others.
        changes.sort();
        let mut last_cut = 0;
        for (row, earlier) in changes {
            if earlier >= last_cut {
                starts.insert(row as usize);
                last_cut = row;
            }
        }
        Ok((starts, None))
    }
}

/// The sessions of a batch. A *run* is some consecutive rows of one session.
pub(super) struct Cut {
    /// The first row of each run.
    pub starts: Bits,
    /// Of the sessions that count: the first rows, all the rows, and perhaps how long they last in all.
    pub firsts: Bits,
    pub rows: Bits,
    pub nanos: Option<u128>,
    /// If some session has several runs: for each run, the first row of its session.
    owners: Option<Vec<u32>>,
}

impl Cut {
    /// Leaves out the sessions whose first rows are not among `kept`.
    pub fn retain(&mut self, kept: &Bits) {
        if self.firsts.difference(kept).is_empty() {
            return;
        }
        self.firsts &= kept;
        let starts = match &self.owners {
            Some(owners) => &self.firsts.at(owners).deposit(&RankedBits::new(self.starts.clone())),
            None => &self.firsts,
        };
        self.rows &= &Stretches { joined: &self.starts.complement() }.onward(starts);
        self.nanos = None;
    }

    /// The session of each of some `rows`, among those that count.
    pub fn sessions_of(&self, rows: &[u32]) -> Vec<u32> {
        let firsts = RankedBits::new(self.firsts.clone());
        let Some(owners) = &self.owners else { return firsts.stretches_of(rows) };
        firsts.stretches_of(&pick(owners, &RankedBits::new(self.starts.clone()).stretches_of(rows)))
    }

    /// How many rows each session that counts has.
    pub fn sizes(&self) -> Vec<u32> {
        if self.owners.is_none() {
            return self.rows.counts_from(&self.firsts);
        }
        let (starts, mut sizes) =
            (self.starts.intersection(&self.rows), vec![0; self.firsts.count()]);
        let runs =
            self.sessions_of(&starts.to_vec()).into_iter().zip(self.rows.counts_from(&starts));
        runs.for_each(|(session, size)| sizes[session as usize] += size);
        sizes
    }

    /// The last row of each session that counts.
    pub fn lasts(&self) -> Lasts {
        let rows = Stretches { joined: &self.starts.complement() }.lasts(&self.rows);
        let order = self.owners.as_ref().map(|_| {
            let mut order = vec![0; self.firsts.count()];
            let runs = self.sessions_of(&rows.to_vec()).into_iter().zip(0..);
            runs.for_each(|(session, run)| order[session as usize] = run);
            order
        });
        Lasts { rows, order }
    }
}

pub(super) struct Lasts {
    /// The last row of each run.
    pub rows: Bits,
    /// If some session has several: for each session, the position of its last run.
    order: Option<Vec<u32>>,
}

impl Lasts {
    /// What `of` says of each session's last row.
    pub fn read<T: Copy>(&self, of: impl FnOnce(&Bits) -> Result<Vec<T>>) -> Result<Vec<T>> {
        let all = of(&self.rows)?;
        Ok(self.order.as_ref().map(|order| pick(&all, order)).unwrap_or(all))
    }
}

/// For each of the runs that begin at `starts`, where its user first has its id, unless no id comes
/// back.
fn owners(batch: &Batch<'_>, id: KeyId, starts: &Bits) -> Result<Option<Vec<u32>>> {
    let rows = starts.to_vec();
    let (users, ids) = (batch.users_of(&rows), batch.ordinals_of_listed(id, starts, &rows)?);
    let mut sessions = Pairs::hashed();
    let numbers = sessions.number(&users, &ids);
    Ok((sessions.len() < rows.len()).then(|| {
        let mut firsts = vec![0; sessions.len()];
        numbers.iter().zip(rows).rev().for_each(|(&session, row)| firsts[session as usize] = row);
        pick(&firsts, &numbers)
    }))
}
