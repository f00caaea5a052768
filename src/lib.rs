//! An index for user event logs.

mod batch;
mod error;
mod expr;
mod index;
pub mod limits;
mod query;
mod storage;
mod text;
mod time;
mod value;
mod writer;

pub use batch::{Column, EventBatch, Field};
pub use error::{Error, Result};
pub use expr::{Expression, KeySpec};
pub use index::Index;
pub use index::report::*;
pub use query::answer::*;
pub use query::document::*;
pub use storage::{Bytes, Directory, Memory, Storage};
pub use time::{Duration, Moment, Period, Timestamp, Zone};
pub use writer::options::*;
pub use writer::{Writer, compact, delete};
