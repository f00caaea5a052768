//! An index for user event logs. It answers funnel, session, retention, path, count, trend,
//! pattern and audience queries exactly, from mapped bytes.
//!
//! ```
//! use std::sync::Arc;
//! use stepdex::{EventBatch, Field, Figures, Funnel, Index, Memory, Timestamp, Writer};
//!
//! // `Directory::new("shop.idx")` would keep the index on disk.
//! let storage = Arc::new(Memory::new());
//! let mut writer = Writer::create(storage.clone(), Default::default())?;
//! let times = [0, 5, 60, 7200].map(|seconds| Timestamp::from_nanos(seconds * 1_000_000_000));
//! writer.push(
//!     EventBatch::new(times.to_vec())
//!         .with(Field::User, ["ann", "bo", "ann", "bo"].into_iter().collect())
//!         .with(Field::Event, ["home", "home", "pay", "pay"].into_iter().collect()),
//! )?;
//! writer.commit()?;
//!
//! let mut funnel = Funnel::new(["home", "pay"])?;
//! funnel.window = Some("1h".parse()?);
//! let answer = Index::open_storage(storage)?.query(&funnel.into())?;
//!
//! let Figures::Funnel { steps, .. } = &answer.total else { unreachable!() };
//! assert_eq!((steps[0].count, steps[1].count), (2, 1));
//! # Ok::<(), stepdex::Error>(())
//! ```
//!
//! # Terms
//!
//! An *event* has a user, a time, a name and properties, whose values are text. A *key* is one
//! value of one column. Users are hashed to *shards*, and a shard's events lie in *segments*:
//! immutable files that each cover a range of time. A *manifest* names the files of one
//! *snapshot* of the index, and every write commits a new one.
//!
//! # Tasks
//!
//! | To | Use |
//! |---|---|
//! | Build and append | [`Writer`]; the `stepdex-ingest` crate reads log files into it |
//! | Erase, and reclaim space | [`delete`], [`compact`] |
//! | Store tags | [`TagWriter`], [`derive_tags`], [`save_tag`] |
//! | Define columns, event names, a filter and reports | [`Definitions`], [`define`], [`Index::report`] |
//! | Open a directory, a segment's bytes, or your own [`Storage`] | [`Index::open`], [`Index::from_bytes`], [`Index::open_storage`] |
//! | Ask | [`Index::query`], with a [`Query`] built in code or [read from JSON](Query::from_json) |
//! | Use an [`Answer`] | Its fields, [`Answer::to_json`], [`Answer::table`] |
//! | Cancel, set a deadline, or bound memory | [`Index::query_with`] and a [`Control`] |
//! | Get a key's users as a bitmap | [`Index::key_bitmap`] |
//! | Walk events | [`Index::user`] for one user, [`Index::export`] for many |
//! | Spread a query over machines | [`Index::pin`], [`Index::query_shard`], [`Index::merge`] |
//!
//! Every failure is an [`Error`], whose variant says what to do next. Damaged files are errors too:
//! each block's checksum is checked when it is first read.
//!
//! # Costs
//!
//! - Opening reads the manifest alone. An [`Index`] is cheap to clone and share, and keeps the
//!   files that queries open, so open it once.
//! - A query reads the segments in its range, and of those only the keys that it names. It runs on
//!   the current `rayon` pool.
//! - A query's memory grows with its groups and its largest user; `timing` also keeps a duration
//!   for each thing that it times. [`Index::query`] holds a list whole, and [`Index::stream`] does
//!   not.
//!   A [`Control`] bounds a query's memory and time.
//! - An index keeps up to 256 MiB of the dictionaries that its queries decode.
//! - A write keeps to [`WriteOptions::memory`] by spilling to local disk.
//! - [`limits`] has the sizes past which a call is refused.
//!
//! # Compatibility
//!
//! A program that uses only the items shown in this reference keeps working with every later
//! release. What is `#[non_exhaustive]` may gain fields or variants, [`Storage`] may gain methods
//! that have defaults, and [`limits`] may rise. The only other crates in the API are `serde` and
//! `serde_json`.

mod batch;
mod computed_tags;
mod control;
mod define;
mod definitions;
mod digits;
mod draft;
mod error;
mod expr;
mod format;
#[cfg(feature = "host")]
#[doc(hidden)]
pub mod host;
mod identity;
mod index;
mod inspect;
mod interner;
mod kernels;
pub mod limits;
mod parallel;
mod query;
mod sealed;
mod sort;
mod storage;
mod sum;
mod tags;
mod text;
mod time;
mod user_bitmap;
mod value;
mod writer;

pub use batch::{Column, EventBatch, Field};
pub use computed_tags::{derive_tags, save_tag};
pub use control::{Control, MemoryBudget, Reservation};
pub use define::define;
pub use definitions::Definitions;
#[doc(hidden)]
pub use digits::{float_text, is_digits, is_rounded_by_spreadsheet, is_rounded_id};
pub use draft::options::{Deletion, Source, Summary, WriteOptions, WriteProgress, WriteStage};
pub use error::{Error, Result};
#[doc(hidden)]
pub use expr::RowValue;
pub use expr::{DerivedTag, Expression, KeySpec, Measure, Pattern};
#[cfg(feature = "specimens")]
#[doc(hidden)]
pub use format::specimens;
pub use format::{IdKind, UserId};
pub use identity::{Link, LinkFilter};
pub use index::Index;
pub use inspect::outline::Outline;
pub use inspect::report::{
    BatchReport, CarrierReport, ColumnReport, DayReport, FileLayout, FilePart, Inspection,
    KeyReport, SegmentReport, Verification,
};
pub use query::answer::{
    Answer, Cause, Cell, CellKind, Cohort, Condition, Contrast, Conversion, CountFigures, DidDays,
    Difference, Explanation, Figures, Finding, Group, GroupTest, Heading, Overall, PathCount,
    Previous, Series, SessionFigures, SessionLengths, Stats, StepCount, Table, Timing, Transition,
    TrendFigures,
};
#[doc(hidden)]
pub use query::document::fields;
pub use query::document::{
    Align, Audience, Compare, Count, Counted, DEFAULT_GAP, EntryRule, Exclusion, Explain, Funnel,
    Listed, Match, Order, Paths, Query, RangeRule, Retained, Retention, Scope, Sessions, Step,
    Ties, TimeRange, Trend, WindowEnd,
};
pub use query::export::{EventColumn, Export, Profile, ProfileEvent, ValueKind};
pub use query::{KeyUser, Partial};
pub use storage::{Bytes, Directory, Expected, Memory, Storage};
pub use sum::Decimal;
pub use tags::write::{TagWriter, drop_tags};
pub use tags::{Snapshot, TagBatch, TagRow};
#[doc(hidden)]
pub use text::{guard_formula, may_be_formula};
pub use time::{Duration, Moment, Period, Timestamp, WeekStart, Zone};
pub use user_bitmap::UserBitmap;
#[doc(hidden)]
pub use writer::{DEFAULT_DEDUPE_WINDOW, staged};
pub use writer::{Writer, compact, delete};
#[doc(hidden)]
pub use {
    format::Blocks,
    storage::{Patience, SparseFile, SparseStorage},
};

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
