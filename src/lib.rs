//! An index for user event logs.

mod batch;
mod error;
mod expr;
pub mod limits;
mod query;
mod text;
mod time;
mod value;

pub use batch::{Column, EventBatch, Field};
pub use error::{Error, Result};
pub use expr::{Expression, KeySpec};
pub use query::answer::*;
pub use query::document::*;
pub use time::{Duration, Moment, Period, Timestamp, Zone};
