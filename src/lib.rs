//! An index for user event logs.

mod batch;
mod error;
mod expr;
mod format;
mod identity;
mod index;
mod kernels;
pub mod limits;
mod query;
mod storage;
mod tag_batch;
mod text;
mod time;
mod value;
mod writer;

pub use batch::{Column, EventBatch, Field};
pub use error::{Error, Result};
pub use expr::{DerivedTag, Expression, KeySpec};
#[cfg(feature = "specimens")]
#[doc(hidden)]
pub use format::specimens;
pub use format::{IdKind, UserId};
pub use identity::{Link, LinkFilter};
pub use index::Index;
pub use index::report::*;
pub use index::snapshots::Snapshot;
pub use query::answer::*;
pub use query::document::*;
pub use query::export::{EventColumn, Export, Profile, ProfileEvent, ValueKind};
pub use query::{Control, Partial};
pub use storage::{Bytes, Directory, Memory, Storage};
pub use tag_batch::{TagBatch, TagRow};
pub use time::{Duration, Moment, Period, Timestamp, Zone};
pub use writer::options::*;
pub use writer::tags::{TagWriter, derive_tags, drop_tags, save_tag};
pub use writer::{Writer, compact, delete};

/// Property tests run the same cases every time, so that a failure can be repeated.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
