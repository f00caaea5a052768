//! Takes rows in any order and makes segments of them, within a budget of memory.
//!
//! Rows that make one segment go straight from the buffer. Any others go through the spill.

use std::io;
use std::ops::Range;

use super::buffer::Buffer;
use super::draft::Draft;
use super::ids::Embed;
use super::lanes::{Lane, Lanes};
use super::options::WriteStage;
use super::rows::Rows;
use super::spill::{Planner, Spill, SpilledLane, Stretch};
use crate::time::Calendar;
use crate::{Duration, Error, Period, Result, Timestamp};

pub(super) struct Pipeline {
    lanes: Lanes,
    calendar: Calendar,
    buffer: Buffer,
    spill: Option<Spill>,
    rows_taken: u64,
    rows_written: u64,
}

impl Pipeline {
    /// Makes segments that fit between the draft's, or are patches. See [`Lanes::new`].
    pub fn new(draft: &Draft, min_gap: Duration) -> Result<Pipeline> {
        Ok(Pipeline {
            lanes: Lanes::new(&draft.manifest.shards, min_gap),
            calendar: Calendar::new(draft.manifest.schema.tz.parse()?),
            buffer: Buffer::default(),
            spill: None,
            rows_taken: 0,
            rows_written: 0,
        })
    }

    pub fn rows_taken(&self) -> u64 {
        self.rows_taken
    }

    pub fn push(&mut self, draft: &Draft, rows: &Rows) -> Result<()> {
        for chunk in Buffer::chunks(0..rows.len(), draft.options.memory) {
            draft.check_cancel()?;
            self.rows_taken += chunk.len() as u64;
            self.buffer.extend(rows, chunk);
            if self.buffer.exceeds(self.memory(draft)) {
                self.spill_buffer(draft)?;
            }
        }
        Ok(())
    }

    /// Writes every row. `embed` applies if they make one segment.
    pub fn finish(mut self, draft: &mut Draft, embed: Embed) -> Result<()> {
        draft.report(WriteStage::Writing, 0, self.rows_taken);
        if let Some(lane) = self.only_lane(draft) {
            let buffer = std::mem::take(&mut self.buffer);
            return self.write(draft, buffer, lane, embed);
        }
        if !self.buffer.is_empty() {
            self.spill_buffer(draft)?;
        }
        let memory = self.memory(draft);
        let Some(mut spill) = self.spill.take() else { return Ok(()) };
        draft.summary.bytes_spilled += spill.file_bytes();
        while let Some((number, spilled)) = spill.pop_lane() {
            let lane = self.lanes.get(number);
            self.write_lane(draft, &LaneReader { spill: &spill, spilled, lane, memory })?;
        }
        Ok(())
    }

    fn memory(&self, draft: &Draft) -> u64 {
        let memory = draft.options.memory - draft.reserved;
        memory - self.spill.as_ref().map_or(0, Spill::heap_bytes).min(memory / 2)
    }

    /// The buffer's lane, if the buffer is all the rows and makes one segment.
    fn only_lane(&self, draft: &Draft) -> Option<Lane> {
        if self.spill.is_some() || self.buffer.is_empty() {
            return None;
        }
        if self.buffer.len() > draft.options.segment_rows as usize {
            let times = self.buffer.times.iter().copied();
            if self.calendar.next(Period::Day, times.clone().min()?) <= times.max()? {
                return None;
            }
        }
        let lanes = self.lanes.of_rows(&self.buffer);
        lanes.iter().all(|&lane| lane == lanes[0]).then(|| self.lanes.get(lanes[0]))
    }

    fn spill_buffer(&mut self, draft: &Draft) -> Result<()> {
        let spill = match &mut self.spill {
            Some(spill) => spill,
            none => none.insert(Spill::new(scratch(draft)?)),
        };
        let buffer = std::mem::take(&mut self.buffer);
        // On the pool, where sharing out each small piece does not put this thread to sleep.
        let written = rayon::scope(|_| spill.write_run(buffer, &self.lanes, draft.options.memory));
        written.map_err(|error| spill_failed(draft, error))
    }

    fn write_lane(&mut self, draft: &mut Draft, reader: &LaneReader) -> Result<()> {
        let calendar = self.calendar.clone();
        let (samples, segment_rows) = (&reader.spilled.samples, draft.options.segment_rows);
        let planner = Planner { samples, calendar: &calendar, segment_rows };
        // The rest is for the errors of the samples.
        let full = reader.memory / 16 * 15;
        let (mut from, mut allowed) = (Timestamp(i64::MIN), full);
        loop {
            let stretch = planner.stretch(from, allowed);
            if stretch == planner.stretch(from, 0) {
                self.write_crowded(draft, reader, stretch)?;
            } else if let Some(buffer) = rayon::scope(|_| reader.load(draft, stretch))? {
                self.write(draft, buffer, reader.lane, Embed::NewIds)?;
            } else {
                // The samples misled: these rows cost more than most in their runs.
                allowed = planner.estimate(stretch).min(allowed) / 4 * 3;
                continue;
            }
            let Some(next) = stretch.before else { return Ok(()) };
            (from, allowed) = (next, full.min(allowed.saturating_add(allowed.max(full / 8) / 4)));
        }
    }

    /// Writes a stretch that cannot be cut shorter. What does not fit one segment makes patches.
    fn write_crowded(
        &mut self,
        draft: &mut Draft,
        reader: &LaneReader,
        stretch: Stretch,
    ) -> Result<()> {
        let (mut buffer, mut lane) = (Buffer::default(), reader.lane);
        for piece in reader.pieces(stretch) {
            let (rows, range) = piece.map_err(|error| spill_failed(draft, error))?;
            for chunk in Buffer::chunks(range, reader.memory) {
                if buffer.exceeds(reader.memory) {
                    self.write(draft, std::mem::take(&mut buffer), lane, Embed::NewIds)?;
                    lane.late = true;
                }
                buffer.extend(&rows, chunk);
            }
        }
        self.write(draft, buffer, lane, Embed::NewIds)
    }

    fn write(&mut self, draft: &mut Draft, buffer: Buffer, lane: Lane, embed: Embed) -> Result<()> {
        if !buffer.is_empty() {
            self.rows_written += buffer.len() as u64;
            draft.write_segment(buffer, lane, embed)?;
            draft.report(WriteStage::Writing, self.rows_written, self.rows_taken);
        }
        Ok(())
    }
}

/// One lane's rows in the spill.
struct LaneReader<'a> {
    spill: &'a Spill,
    spilled: SpilledLane,
    lane: Lane,
    memory: u64,
}

impl LaneReader<'_> {
    fn pieces(&self, stretch: Stretch) -> impl Iterator<Item = io::Result<(Rows, Range<u32>)>> {
        let pieces = self.spilled.pieces.iter().filter(move |piece| piece.overlaps(stretch));
        pieces.map(move |piece| self.spill.read(piece, stretch))
    }

    /// The rows of `stretch`, unless they do not fit.
    fn load(&self, draft: &Draft, stretch: Stretch) -> Result<Option<Buffer>> {
        let (mut buffer, mut pieces) = (Buffer::default(), self.pieces(stretch));
        let mut next = pieces.next();
        while let Some(piece) = next {
            draft.check_cancel()?;
            let (rows, range) = piece.map_err(|error| spill_failed(draft, error))?;
            ((), next) = rayon::join(|| buffer.extend(&rows, range), || pieces.next());
            if buffer.exceeds(self.memory) {
                return Ok(None);
            }
        }
        Ok(Some(buffer))
    }
}

pub(super) fn scratch(draft: &Draft) -> Result<std::fs::File> {
    let directory = draft.options.spill_directory.as_ref();
    let file = directory.map_or_else(|| draft.storage.scratch(), tempfile::tempfile_in);
    file.map_err(|error| spill_failed(draft, error))
}

pub(super) fn spill_failed(draft: &Draft, error: io::Error) -> Error {
    let place = match &draft.options.spill_directory {
        Some(directory) => format!("in {}", directory.display()),
        None => format!("for {}", draft.storage.location()),
    };
    Error::io(format!("the spill file {place}"), error)
}
