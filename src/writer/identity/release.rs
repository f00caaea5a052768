//! Takes anonymous rows from users who no longer own them.
//!
//! It reads only those users' rows, in the segments whose times a move overlaps.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use foldhash::HashMap;
use roaring::RoaringBitmap;

use super::moves::Move;
use crate::format::manifest::SegmentEntry;
use crate::format::{ColumnName, RankedBitmap, StoredColumn, Values};
use crate::index::live::LiveSegment;
use crate::writer::buffer::Buffer;
use crate::writer::draft::Draft;
use crate::writer::loss::Loss;
use crate::writer::rows::{Name, Rows, untag};
use crate::{Column, Result, Timestamp};

/// Values of rows that lie further apart than this are fetched separately.
const NEAR_ROWS: u32 = 1024;

/// The moves from each user number, by device and then time.
type Leavers<'m> = BTreeMap<u32, &'m [Move]>;

struct Leaving<'m> {
    row: u32,
    time: Timestamp,
    to: &'m str,
}

impl Draft {
    /// Marks a shard's rows as dead if they are subject to `moves`, which must be sorted and all be
    /// from this shard, and gives them to `take` with their new owners.
    pub(in crate::writer) fn release(
        &mut self,
        shard: usize,
        moves: &[Move],
        mut take: impl FnMut(&Draft, &Rows) -> Result<()>,
    ) -> Result<()> {
        let mut by_owner: Vec<&[Move]> = moves.chunk_by(|a, b| a.from == b.from).collect();
        by_owner.sort_by_key(|moves| untag(&moves[0].from));
        let ids: Vec<_> = by_owner.iter().map(|moves| untag(&moves[0].from)).collect();
        let numbers = self.files().numbers_of(&self.manifest.shards[shard].id_runs, &ids)?;
        let known = numbers.into_iter().zip(by_owner);
        let leavers: Leavers = known.filter_map(|(number, of)| Some((number?.0, of))).collect();

        // In the manifest's order, which is the last word on rows that tie.
        let segments = self.manifest.shards[shard].segments.iter();
        let losses = segments.map(|entry| self.release_from(entry, &leavers, &mut take));
        let losses = losses.collect::<Result<Vec<_>>>()?;
        self.summary.events_moved += self.bury(shard, losses);
        Ok(())
    }

    fn release_from(
        &self,
        entry: &SegmentEntry,
        leavers: &Leavers<'_>,
        take: &mut impl FnMut(&Draft, &Rows) -> Result<()>,
    ) -> Result<Loss> {
        self.check_cancel()?;
        let overlaps = |it: &Move| it.first <= entry.last && entry.first <= it.last;
        let suspects = leavers.iter().filter(|(_, moves)| moves.iter().any(overlaps));
        let mut users: RoaringBitmap = suspects.map(|(&number, _)| number).collect();
        if users.is_empty() {
            return Ok(Loss::default());
        }
        let live = self.live(entry)?;
        users &= live.segment.users()?.to_owned()?;
        if users.is_empty() {
            return Ok(Loss::default());
        }
        let Some(reader) = Reader::new(&live)? else { return Ok(Loss::default()) };

        let at_once =
            Buffer::chunks(0..u32::MAX, self.options.memory).next().map_or(1, |c| c.len());
        let (mut dying, mut at_edge, mut leaving) = (RoaringBitmap::new(), false, Vec::new());
        let mut users = users.into_iter().peekable();
        while let Some(user) = users.next() {
            reader.find(user, leavers[&user], &mut leaving)?;
            if leaving.len() >= at_once || users.peek().is_none() {
                leaving.chunks(at_once).try_for_each(|some| take(self, &reader.rows(some)?))?;
                at_edge |= leaving.iter().any(|it| it.time == entry.first || it.time == entry.last);
                dying.extend(leaving.drain(..).map(|it| it.row));
            }
        }
        Loss::new(entry, &live, dying, at_edge)
    }
}

/// Reads scattered rows of a segment that has anonymous ones.
struct Reader<'a> {
    live: &'a LiveSegment,
    users: RankedBitmap<'a>,
    columns: Vec<(StoredColumn<'a>, Values<'a>)>,
    anonymous: usize,
    device: usize,
}

impl<'a> Reader<'a> {
    fn new(live: &'a LiveSegment) -> Result<Option<Reader<'a>>> {
        let open = |column: Result<StoredColumn<'a>>| column.and_then(|it| Ok((it, it.values()?)));
        let columns = live.segment.file.columns().map(open).collect::<Result<Vec<_>>>()?;
        let place = |name| columns.iter().position(|(column, _)| column.name == name);
        let places = place(ColumnName::Anonymous).zip(place(ColumnName::Device));
        let users = RankedBitmap::new(live.segment.users()?);
        Ok(places.map(|(anonymous, device)| Reader { live, users, columns, anonymous, device }))
    }

    /// Adds those of a user's rows that one of their `moves` takes.
    fn find<'m>(&self, user: u32, moves: &'m [Move], leaving: &mut Vec<Leaving<'m>>) -> Result<()> {
        let (segment, rank) = (&self.live.segment, self.users.count_below(user as usize));
        let rows = segment.rows_of(rank..rank + 1)?;
        let (devices, values) = &self.columns[self.device];
        let keys = values.slice(rows.clone())?;
        let anonymous = self.columns[self.anonymous].1.slice(rows.clone())?;

        let base = rows.start / 64 * 64;
        let mut of_device: HashMap<u32, &[Move]> = HashMap::default();
        for (row, time) in rows.clone().zip(segment.read_times(rows)?) {
            let Some(key) = anonymous.get(row - base).and(keys.get(row - base)) else { continue };
            let moves = match of_device.entry(key) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(slot) => {
                    let device = devices.keys.text(key)?;
                    let start = moves.partition_point(|it| it.device < device);
                    *slot.insert(&moves[start..moves.partition_point(|it| it.device <= device)])
                }
            };
            let row = row as u32;
            let found = moves[..moves.partition_point(|it| it.first <= time)].last();
            if let Some(found) = found.filter(|it| time <= it.last && !self.live.dead.contains(row))
            {
                leaving.push(Leaving { row, time, to: &found.to });
            }
        }
        Ok(())
    }

    fn rows(&self, leaving: &[Leaving<'_>]) -> Result<Rows> {
        let times = leaving.iter().map(|it| it.time).collect();
        let mut columns = BTreeMap::from([(Name::User, leaving.iter().map(|it| it.to).collect())]);
        for (stored, values) in &self.columns {
            columns.insert(stored.name.into(), column_at(stored, values, leaving)?);
        }
        Ok(Rows { times, columns })
    }
}

fn column_at(stored: &StoredColumn, values: &Values, leaving: &[Leaving<'_>]) -> Result<Column> {
    let (mut column, mut places) = (Column::new(), 0..);
    let mut codes: HashMap<u32, u32> = HashMap::default();
    for near in leaving.chunk_by(|a, b| b.row - a.row <= NEAR_ROWS) {
        let rows = near[0].row as usize..near[near.len() - 1].row as usize + 1;
        let (base, slice) = (rows.start / 64 * 64, values.slice(rows)?);
        for (Leaving { row, .. }, place) in near.iter().zip(&mut places) {
            let Some(key) = slice.get(*row as usize - base) else { continue };
            let code = match codes.get(&key) {
                Some(&code) => code,
                None => *codes.entry(key).or_insert(column.define(&stored.keys.text(key)?)),
            };
            column.push_code(place, code);
        }
    }
    Ok(column)
}
