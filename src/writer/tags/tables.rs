//! Writes what a loader holds as tables, one shard at a time.

use rayon::prelude::*;
use roaring::RoaringBitmap;

use super::column::TagEncoder;
use super::loader::Loader;
use super::spool::Stream;
use crate::Result;
use crate::format::FileKind;
use crate::format::snapshot::TableEntry;
use crate::format::table::TableEncoder;
use crate::writer::draft::Draft;

/// The memory that each value takes while its tag is encoded, in bytes, apart from its text.
const VALUE_COST: u64 = 40;

impl Loader {
    /// Returns the tables of every shard, and how many users they have.
    pub(super) fn write(mut self, draft: &mut Draft) -> Result<(Vec<TableEntry>, u64)> {
        self.owners.values_mut().for_each(|owners| owners.close_recent());
        draft.summary.bytes_spilled += self.spool.len;
        let (mut tables, mut users) = (Vec::new(), 0);
        for (&shard, owners) in &self.owners {
            users += self.write_shard(draft, shard, &owners.earlier, &mut tables)?.len();
        }
        Ok((tables, users))
    }

    /// Adds to `tables`, and returns their users. Of the manifest, it changes only the shard's ids.
    fn write_shard(
        &self,
        draft: &mut Draft,
        shard: usize,
        owners: &Stream,
        tables: &mut Vec<TableEntry>,
    ) -> Result<RoaringBitmap> {
        let seats = self.seats(draft, shard, owners)?;
        let tags = self.values.iter().filter_map(|(tag, all)| Some((tag, all.get(&shard)?)));
        let tags: Vec<(&String, &Stream)> = tags.collect();
        let (mut rest, mut users) = (&tags[..], RoaringBitmap::new());
        while let Some(&(first_tag, _)) = rest.first() {
            let mut table = TableEncoder::new();
            // A file is held twice while it is written.
            while !rest.is_empty() && table.bytes <= draft.options.memory / 8 {
                let wave;
                (wave, rest) = rest.split_at(fitting(rest, draft.options.memory / 3));
                let encoded = wave.par_iter().map_init(
                    || TagEncoder::new(self, draft, owners, &seats),
                    |encoder, (tag, stream)| encoder.encode(tag, stream),
                );
                // All are tried, so that the conflict reported does not depend on the threads.
                for tag in encoded.collect::<Vec<_>>() {
                    table.add(tag?);
                }
            }
            users |= &table.users;
            let file = draft.add_file(shard, FileKind::Table, |out| table.finish().finish(out))?;
            tables.push(TableEntry { shard, first_tag: first_tag.clone(), file, tombstones: None });
        }
        Ok(users)
    }
}

/// How many of `tags` can be encoded together within `memory`; at least one.
fn fitting(tags: &[(&String, &Stream)], mut memory: u64) -> usize {
    let costs = tags.iter().map(|(_, stream)| stream.records * VALUE_COST + stream.bytes * 2);
    costs
        .take_while(|&cost| memory.checked_sub(cost).map(|left| memory = left).is_some())
        .count()
        .max(1)
}
