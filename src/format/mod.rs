//! The bytes on disk, as `format-spec.md` describes them. Each structure's encoder lies beside its
//! decoder.

pub(crate) mod bitmap;
mod blocks;
mod buckets;
mod builder;
mod bursts;
mod column;
pub(crate) mod definitions;
mod dictionary;
pub(crate) mod duplicates;
pub(crate) mod erased;
mod file;
mod footer;
mod gaps;
mod ids;
pub(crate) mod links;
pub(crate) mod manifest;
mod marks;
pub(crate) mod names;
mod packed;
mod readahead;
mod region;
mod rehearsal;
mod remote;
mod rising;
mod scratch;
mod section;
mod segment;
pub(crate) mod snapshot;
#[cfg(feature = "specimens")]
pub mod specimens;
mod spool;
pub(crate) mod table;
#[cfg(test)]
mod tests;
mod times;
pub(crate) mod tombstones;
mod trailer;
mod varint;
mod verify;

pub(crate) use bitmap::{Bitmap, RankedBitmap, from_rising};
pub(crate) use buckets::Buckets;
pub(crate) use builder::{FileBuilder, FileLayout, Section};
pub(crate) use bursts::{BurstBlock, BurstTable, Bursts};
pub(crate) use column::{
    ColumnBlock, ColumnEncoder, ColumnName, EncodedColumn, EncodedKeys, KeysEncoder, Postings,
    RowUsers, StoredColumn, ValueSlice, Values, counted_keys,
};
pub(crate) use dictionary::{Dictionary, Entries};
pub(crate) use file::{File, FileSummary};
pub(crate) use footer::MAGIC;
pub(crate) use gaps::Gaps;
pub(crate) use ids::{EncodedIds, IdRun, IdRunEncoder, UserNumber};
pub use ids::{IdKind, UserId};
pub(crate) use marks::Marks;
pub(crate) use region::Region;
pub(crate) use rehearsal::Rehearsal;
pub(crate) use remote::{Caller, Explain, Remote};
pub(crate) use scratch::Scratch;
pub(crate) use section::{FileKind, SectionEntry, SectionKind};
pub(crate) use segment::{Segment, SegmentEncoder};
pub(crate) use spool::{Spool, SpoolReader};
pub(crate) use times::{BURST_GAP, Clock, MAX_BURST_ROWS, TimeBounds, Times};
pub use trailer::Blocks;
