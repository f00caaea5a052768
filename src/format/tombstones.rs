//! The dead rows of one segment.
//!
//! ```text
//! dead rows   a bitmap of row numbers
//! ```

use roaring::RoaringBitmap;

use super::{Bitmap, File, FileBuilder, FileKind, SectionKind, bitmap};
use crate::Result;

pub(crate) fn encode(dead: RoaringBitmap) -> FileBuilder {
    let mut bytes = Vec::new();
    bitmap::encode_owned(&mut bytes, dead);
    let mut file = FileBuilder::new(FileKind::Tombstones);
    file.add(SectionKind::DeadRows, bytes);
    file
}

pub(crate) fn decode(file: &File) -> Result<RoaringBitmap> {
    Bitmap::open(file.section(SectionKind::DeadRows)?)?.to_owned()
}
