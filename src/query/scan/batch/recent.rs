//! The rows since [`Plan::recent`](crate::query::scan::Plan::recent).
//!
//! Every funnel asks for them, so they must not cost a pass of their own over the burst table. The
//! pass that finds pauses notes the recent bursts as it goes.

use super::Batch;
use crate::format::{BurstBlock, Bursts};
use crate::kernels::Bits;
use crate::query::scan::cached;
use crate::{Result, Timestamp};

/// If fewer than one burst in this many is recent, their rows are looked up one by one.
const FEW_BURSTS: usize = 256;

pub(super) struct RecentBursts {
    ticks: u64,
    /// The bursts that have a recent row.
    any: Bits,
    /// Those that have an earlier row too.
    cut: Bits,
}

impl RecentBursts {
    fn new(bursts: Bursts<'_>, since: Timestamp) -> RecentBursts {
        let (ticks, _) = bursts.clock.ticks_between(since, Timestamp(i64::MAX));
        RecentBursts { ticks, any: Bits::none(bursts.len), cut: Bits::none(bursts.len) }
    }

    #[inline(always)]
    pub fn note(&mut self, index: usize, block: &BurstBlock) {
        let any = block.at_least(block.ends(), self.ticks);
        if any != 0 {
            self.any.words[index] = any;
            self.cut.words[index] = any & !block.at_least(block.starts, self.ticks);
        }
    }
}

impl Batch<'_> {
    /// What a pass over the burst table should fill in, if anything.
    pub(super) fn recent_bursts_to_note(&self, bursts: Bursts<'_>) -> Option<RecentBursts> {
        let since =
            self.scan.plan.recent.filter(|&it| self.bounds.0 < it && it <= self.bounds.1)?;
        self.recent_bursts.get().is_none().then(|| RecentBursts::new(bursts, since))
    }

    /// Those of `rows` that are recent.
    pub fn recent(&self, rows: &Bits) -> Result<Bits> {
        let since = match self.scan.plan.recent {
            Some(since) if since > self.bounds.1 => return Ok(self.no_rows()),
            Some(since) if since > self.bounds.0 => since,
            _ => return Ok(rows.clone()),
        };
        let (mut recent, doubtful) = self.maybe_recent(rows, since)?;
        let bounds = self.bounds(&doubtful)?;
        recent.insert_all(&Bits::of(&bounds, |it| it.0 >= since).select(&doubtful));
        let cut = Bits::of(&bounds, |it| (it.0 < since) & (it.1 >= since)).select(&doubtful);
        recent.insert_all(&Bits::of(&self.times(&cut)?, |time| time >= since).select(&cut));
        Ok(recent)
    }

    /// Those of `rows` that are surely recent, and some others that may be.
    fn maybe_recent(&self, rows: &Bits, since: Timestamp) -> Result<(Bits, Vec<u32>)> {
        if self.recent_bursts.get().is_none() && !self.is_worth_a_pass(rows.count())? {
            return Ok((self.no_rows(), rows.to_vec()));
        }
        let RecentBursts { any, cut, .. } = cached(&self.recent_bursts, || {
            let bursts = self.bursts()?;
            let mut recent = RecentBursts::new(bursts, since);
            bursts.for_each_block(
                #[inline(always)]
                |index, block| recent.note(index, block),
            );
            Ok(recent)
        })?;
        let starts = self.burst_starts()?;
        let (sure, doubtful) = match any.count() * FEW_BURSTS < starts.len() {
            true => (self.no_rows(), any),
            false => {
                let onward = self.each_user().onward(&any.difference(cut).deposit(starts));
                (onward.intersection(rows), cut)
            }
        };
        Ok((sure, starts.members_within(doubtful, rows)))
    }
}
