//! Queries: what is asked, how it is evaluated, and what comes back.

mod aggregate;
pub(crate) mod answer;
mod audience;
mod compare;
mod count;
mod coverage;
mod definitions;
pub(crate) mod document;
mod evaluator;
mod executor;
mod explain;
pub(crate) mod export;
mod funnel;
mod key_users;
mod list;
mod measure;
mod partial;
mod paths;
mod pattern;
mod retention;
mod run;
mod scan;
mod sessions;
mod shared_ids;
mod statistics;
pub(crate) mod tags;
mod trend;
pub(crate) mod warnings;
mod with;

use evaluator::Context;
pub use key_users::KeyUser;
pub use partial::Partial;
