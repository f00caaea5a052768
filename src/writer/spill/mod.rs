//! Rows that wait on disk, because they make more than one segment.
//!
//! Each full buffer becomes a *run*, sorted by lane and time and written as small *pieces*. One
//! segment's rows are then a few consecutive pieces of each run. The file has no name, so it goes
//! with the process however that ends.

mod piece;
mod plan;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

pub(crate) use plan::{Planner, Sample, Stretch};

use super::buffer::Buffer;
use super::lanes::Lanes;
use super::rows::{Name, Rows};
use super::sort::sort_rows;
use crate::Timestamp;
use piece::ColumnCutter;

const MAX_SAMPLE_ROWS: usize = 4096;
const SAMPLES_PER_PIECE: u32 = 4;

pub(crate) struct Spill {
    file: File,
    len: u64,
    names: Vec<Name>,
    lanes: BTreeMap<u32, SpilledLane>,
}

#[derive(Default)]
pub(crate) struct SpilledLane {
    /// In the order written, which is input order for the rows of any one instant.
    pub pieces: Vec<Piece>,
    pub samples: Vec<Sample>,
}

pub(crate) struct Piece {
    first: Timestamp,
    last: Timestamp,
    bytes: Range<u64>,
    checksum: u32,
}

impl Piece {
    pub fn overlaps(&self, stretch: Stretch) -> bool {
        self.last >= stretch.from && stretch.before.is_none_or(|before| self.first < before)
    }
}

impl Spill {
    pub fn new(file: File) -> Spill {
        Spill { file, len: 0, names: Vec::new(), lanes: BTreeMap::new() }
    }

    pub fn file_bytes(&self) -> u64 {
        self.len
    }

    /// The memory that it takes to find rows in the file.
    pub fn heap_bytes(&self) -> u64 {
        let of_lane =
            |lane: &SpilledLane| size_of_val(&lane.pieces[..]) + size_of_val(&lane.samples[..]);
        self.lanes.values().map(of_lane).sum::<usize>() as u64
    }

    /// Writes a buffer that is not empty. No piece of it takes more than a little of `memory`.
    pub fn write_run(&mut self, mut buffer: Buffer, lanes: &Lanes, memory: u64) -> io::Result<()> {
        let row_cost = buffer.cost().div_ceil(buffer.len() as u64);
        let sample_rows = (buffer.len() / 64).clamp(1, MAX_SAMPLE_ROWS);
        let (times, sizes) = sort_by_lane(&mut buffer, lanes);
        let columns = buffer.columns.iter();
        let mut cutters: Vec<_> =
            columns.map(|(name, column)| ColumnCutter::new(self.number(name), column)).collect();

        let mut start = 0;
        for (number, size) in (0..).zip(sizes).filter(|&(_, size)| size > 0) {
            let end = start + size;
            let lane = self.lanes.entry(number).or_default();
            let sampled = times[start as usize..end as usize].chunks(sample_rows);
            lane.samples.extend(sampled.map(|times| Sample {
                time: times[0],
                rows: times.len() as u32,
                cost: times.len() as u64 * row_cost,
            }));

            let mut rows = sample_rows as u32 * SAMPLES_PER_PIECE;
            while start < end {
                let next = start + rows.min(end - start);
                let Some(bytes) = piece::encode(&times, &mut cutters, start..next, memory / 16)
                else {
                    rows = (next - start) / 2;
                    continue;
                };
                self.file.write_all(&bytes)?;
                lane.pieces.push(Piece {
                    first: times[start as usize],
                    last: times[next as usize - 1],
                    bytes: self.len..self.len + bytes.len() as u64,
                    checksum: crc32fast::hash(&bytes),
                });
                self.len += bytes.len() as u64;
                (start, rows) = (next, sample_rows as u32 * SAMPLES_PER_PIECE);
            }
        }
        Ok(())
    }

    fn number(&mut self, name: &Name) -> usize {
        self.names.iter().position(|known| known == name).unwrap_or_else(|| {
            self.names.push(name.clone());
            self.names.len() - 1
        })
    }

    /// Takes the next lane that has rows, with its number. No run may be written afterwards.
    pub fn pop_lane(&mut self) -> Option<(u32, SpilledLane)> {
        let (number, mut lane) = self.lanes.pop_first()?;
        lane.samples.sort_by_key(|sample| sample.time);
        Some((number, lane))
    }

    /// A piece's rows, and which of them lie in `stretch`.
    pub fn read(&self, piece: &Piece, stretch: Stretch) -> io::Result<(Rows, Range<u32>)> {
        let mut bytes = vec![0; (piece.bytes.end - piece.bytes.start) as usize];
        (&self.file).seek(SeekFrom::Start(piece.bytes.start))?;
        (&self.file).read_exact(&mut bytes)?;
        if crc32fast::hash(&bytes) != piece.checksum {
            return Err(io::Error::other("the disk returned other bytes than were written"));
        }
        let rows = piece::decode(&bytes, &self.names)?;
        let position = |time| rows.times.partition_point(|&other| other < time) as u32;
        let range = position(stretch.from)..stretch.before.map_or(rows.len(), position);
        Ok((rows, range))
    }
}

/// Sorts the buffer's columns in place, and returns its times and the rows in each lane.
fn sort_by_lane(buffer: &mut Buffer, lanes: &Lanes) -> (Vec<Timestamp>, Vec<u32>) {
    buffer.seal();
    let (groups, times) = (lanes.of_rows(buffer), std::mem::take(&mut buffer.times));
    if groups.is_sorted() && times.is_sorted() {
        let before = |lane| groups.partition_point(|&group| (group as usize) < lane) as u32;
        return (times, (0..lanes.len()).map(|lane| before(lane + 1) - before(lane)).collect());
    }
    let sorted = sort_rows(groups, lanes.len(), times, |_| Vec::new());
    if !sorted.places.is_sorted() {
        buffer.columns.values_mut().for_each(|column| column.reorder(&sorted.places));
    }
    (sorted.times, sorted.sizes)
}
