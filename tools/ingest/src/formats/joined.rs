//! Parquet and ORC files that were joined, as by `cat`.
//!
//! A reader finds only the last footer, whose offsets count from the start of its own file. So it
//! would read some of the first file's rows and pass over the others. The last file starts no later
//! than the number of bytes that its footer leaves unclaimed, and only those are searched.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use memchr::memmem::find_iter;
use orc_rust::stripe::StripeMetadata;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use stepdex::Result;

use crate::rows::Context;

const BLOCK_BYTES: u64 = 1 << 20;

/// One file ends with this magic number, after its footer's length, and the next starts with it.
const PARQUET_SEAM: &[u8] = b"PAR1PAR1";

/// The last field of a file. One byte follows it, and then the next file's `ORC`.
const ORC_END: &[u8] = b"\x82\xf4\x03\x03ORC";

pub(super) fn check_parquet(
    file: &File,
    footer: &ParquetMetaData,
    context: &Context<'_>,
) -> Result<()> {
    let chunks = footer.row_groups().iter().flat_map(|group| group.columns());
    let claimed = chunks.map(|chunk| chunk.byte_range().1).fold(0, u64::saturating_add);
    // A value may have the same letters.
    let follows_footer = |seam: u64| {
        let Some(end) = seam.checked_sub(4) else { return Ok(false) };
        let len = bytes_at(file, end, 4)?.try_into().map_or(0, u32::from_le_bytes).into();
        let Some(start) = end.checked_sub(len) else { return Ok(false) };
        Ok(ParquetMetaDataReader::decode_metadata(&bytes_at(file, start, len)?).is_ok())
    };
    refuse("Parquet", has_seam(file, claimed, PARQUET_SEAM, &follows_footer), context)
}

pub(super) fn check_orc(
    file: &File,
    stripes: &[StripeMetadata],
    context: &Context<'_>,
) -> Result<()> {
    let claimed = stripes.iter().map(StripeMetadata::footer_offset).max().unwrap_or(0);
    let starts_file = |end: u64| Ok(bytes_at(file, end + ORC_END.len() as u64 + 1, 3)? == b"ORC");
    refuse("ORC", has_seam(file, claimed, ORC_END, &starts_file), context)
}

fn refuse(format: &str, is_joined: io::Result<bool>, context: &Context<'_>) -> Result<()> {
    if is_joined.map_err(|error| context.io_error(error))? {
        let fact = format!("it is several {format} files that were joined");
        return Err(context.error(format!("{fact}; name each by itself")));
    }
    Ok(())
}

/// Whether `mark` is at a place that `is_seam`, and that leaves room for a file of `claimed` bytes.
fn has_seam(
    file: &File,
    claimed: u64,
    mark: &[u8],
    is_seam: &dyn Fn(u64) -> io::Result<bool>,
) -> io::Result<bool> {
    let end = file.metadata()?.len().saturating_sub(claimed);
    for start in (0..end).step_by(BLOCK_BYTES as usize) {
        let block = bytes_at(file, start, BLOCK_BYTES.min(end - start) + mark.len() as u64)?;
        for at in find_iter(&block, mark) {
            if is_seam(start + at as u64)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// They are fewer than `len` if the file ends first.
fn bytes_at(mut file: &File, start: u64, len: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(start))?;
    file.take(len).read_to_end(&mut bytes).map(|_| bytes)
}
