//! An index for user event logs.

mod batch;
mod error;
pub mod limits;
mod time;
mod value;

pub use batch::{Column, EventBatch, Field};
pub use error::{Error, Result};
pub use time::{Duration, Timestamp};
