//! The reader as a C library. `include/stepdex.h` is generated from this crate, comments included.

#![expect(unsafe_code, reason = "C passes raw pointers")]
#![expect(clippy::missing_safety_doc, reason = "the head of the header has the rules for all")]

mod arguments;
mod control;
mod error;
mod index;
mod query;

pub use control::*;
pub use error::*;
pub use index::*;
pub use query::*;

use std::ffi::c_char;

/// The library's version, such as "0.1.0". Do not free it.
#[unsafe(no_mangle)]
pub extern "C" fn stepdex_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
