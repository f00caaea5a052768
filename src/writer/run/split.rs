//! Cuts a run at some times, for a partition that makes several segments.

use super::Run;
use super::write::{Owner, write_runs};
use crate::format::{Scratch, TimeBounds};
use crate::writer::buffer::{Buffer, BufferColumn};
use crate::{Result, Timestamp};

impl Run {
    /// A run for each slice of time that it has rows in, with the slice's index. Each of the rising
    /// `cuts` starts a slice. The new users must have their numbers.
    pub fn split(self, scratch: &Scratch, cuts: &[Timestamp]) -> Result<Vec<(usize, Run)>> {
        let slice_at = |time| cuts.partition_point(|&cut| cut <= time);
        if slice_at(self.bounds.first) == slice_at(self.bounds.last) {
            return Ok(vec![(slice_at(self.bounds.first), self)]);
        }

        // The run was a buffer once, so it fits in memory.
        let (mut buffer, mut owners, mut groups) = (Buffer::default(), Vec::new(), Vec::new());
        let mut users = self.user_reader();
        while let Some((number, rows)) = users.next_user()? {
            groups.resize(groups.len() + rows as usize, owners.len() as u32);
            owners.push(Owner::Known(number));
        }
        let TimeBounds { first, tick_nanos, .. } = self.bounds;
        let time = |ticks| Timestamp(first.0.wrapping_add_unsigned(ticks * u64::from(tick_nanos)));
        self.tick_reader(self.bounds).read(self.rows, |ticks| buffer.times.push(time(ticks)))?;
        for (name, stored) in &self.columns {
            let mut column = BufferColumn::default();
            column.extend(&stored.load(scratch)?, 0..self.rows, 0);
            column.texts.seal();
            buffer.columns.insert(name.clone(), column);
        }

        let runs = write_runs(scratch, buffer, (&owners, groups), |_, time| {
            let slice = slice_at(time);
            (slice as u32, Timestamp(cuts.get(slice).map_or(i64::MAX, |cut| cut.0 - 1)))
        });
        let place = |run: Run| (run.partition as usize, Run { partition: self.partition, ..run });
        Ok(runs.into_iter().map(place).collect())
    }
}
