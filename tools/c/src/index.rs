//! Opening and closing.

use std::ffi::{c_char, c_int, c_void};

use stepdex::Index;

use crate::arguments;
use crate::error::{StepdexError, guard};

/// One snapshot of an index. Later writes do not change what it answers. If a compaction or an
/// overwrite has removed a file that it needs, a query fails with "conflict": open the index again.
pub struct StepdexIndex(pub(crate) Index);

/// Opens an index's directory, or one segment file, by mapping.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepdex_open(
    path: *const c_char,
    error: *mut *mut StepdexError,
) -> Option<Box<StepdexIndex>> {
    // SAFETY: the header's rules for pointers.
    unsafe { guard(error, || Index::open(arguments::path(path)?).map(StepdexIndex).map(Box::new)) }
}

/// Opens the `len` bytes of one segment file, at any alignment, without copying them.
/// They must stay in place and unchanged until the index is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepdex_open_bytes(
    bytes: *const c_void,
    len: usize,
    error: *mut *mut StepdexError,
) -> Option<Box<StepdexIndex>> {
    // SAFETY: the bytes outlive the index, which alone refers to them: results are copies, and a
    // query's threads are done with it when the query returns.
    let bytes: stepdex::Result<&'static [u8]> =
        unsafe { arguments::array("bytes", bytes.cast(), len) };
    // SAFETY: the header's rules for pointers.
    unsafe { guard(error, || Index::from_bytes(bytes?).map(StepdexIndex).map(Box::new)) }
}

/// How many shards the index has, or 0 if it is NULL.
#[unsafe(no_mangle)]
pub extern "C" fn stepdex_shards(index: Option<&StepdexIndex>) -> usize {
    index.map_or(0, |index| index.0.shards())
}

/// 1 if no write has committed since the index was opened, 0 if one has, and -1 if it fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn stepdex_is_current(
    index: Option<&StepdexIndex>,
    error: *mut *mut StepdexError,
) -> c_int {
    // SAFETY: the header's rules for pointers.
    unsafe { guard(error, || arguments::required("index", index)?.0.is_current()) }
        .map_or(-1, c_int::from)
}

/// Closes an index. Its results stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn stepdex_index_free(index: Option<Box<StepdexIndex>>) {
    drop(index);
}
