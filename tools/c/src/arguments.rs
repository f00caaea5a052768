//! From the caller's pointers to references. NULL is an error, not a crash.

use std::ffi::{CStr, c_char};
use std::path::Path;

use stepdex::{Error, Result};

fn is_null(name: &str) -> Error {
    Error::Query(format!("`{name}` is NULL"))
}

pub fn required<'a, T>(name: &str, object: Option<&'a T>) -> Result<&'a T> {
    object.ok_or_else(|| is_null(name))
}

/// `start` must be null, or point to `len` items that stay unchanged for `'a`.
pub unsafe fn array<'a, T>(name: &str, start: *const T, len: usize) -> Result<&'a [T]> {
    match (start.is_null(), len) {
        (_, 0) => Ok(&[]),
        (true, _) => Err(is_null(name)),
        // SAFETY: the caller's promise.
        (false, _) => Ok(unsafe { std::slice::from_raw_parts(start, len) }),
    }
}

/// `string` must be null, or a C string that stays unchanged for `'a`.
unsafe fn c_string<'a>(name: &str, string: *const c_char) -> Result<&'a CStr> {
    // SAFETY: the caller's promise.
    (!string.is_null()).then(|| unsafe { CStr::from_ptr(string) }).ok_or_else(|| is_null(name))
}

/// As for [`c_string`].
pub unsafe fn text<'a>(name: &str, string: *const c_char) -> Result<&'a str> {
    // SAFETY: the caller's promise.
    let string = unsafe { c_string(name, string) }?;
    string.to_str().map_err(|error| Error::Query(format!("`{name}` is not UTF-8: {error}")))
}

/// As for [`c_string`].
pub unsafe fn path<'a>(string: *const c_char) -> Result<&'a Path> {
    #[cfg(unix)]
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

    #[cfg(unix)]
    // SAFETY: the caller's promise.
    let path = OsStr::from_bytes(unsafe { c_string("path", string) }?.to_bytes());
    #[cfg(not(unix))]
    // SAFETY: the caller's promise.
    let path = unsafe { text("path", string) }?;
    Ok(Path::new(path))
}
