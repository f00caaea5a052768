//! Mapping a file into memory.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use memmap2::Mmap;

use super::Bytes;

#[expect(unsafe_code, reason = "no mapping can be made without it")]
pub(crate) fn map_file(path: &Path) -> io::Result<Bytes> {
    let file = File::open(path)?;
    // SAFETY: the mapping is sound while nobody changes the file, and stepdex never changes one
    // that has its final name. Hosts that cannot trust other programs use `Directory::unmapped`.
    let map = unsafe { Mmap::map(&file) }?;
    Ok(Arc::new(map))
}
