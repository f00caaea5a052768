//! Events, expressions and queries as plain data. The product only ever sees their text.

mod event;
mod expr;
mod query;

pub use event::*;
pub use expr::*;
pub use query::*;
