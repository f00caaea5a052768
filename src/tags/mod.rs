//! Tags: facts about users, such as `spend` or `city`, kept in dated snapshots.
//!
//! A *snapshot* is the tags of one theme on one date. Its values lie in *tables*, at least one for
//! each shard that has a tagged user. Queries read them through a [`TagView`], and `write` loads,
//! drops and rewrites them.

mod batch;
mod snapshots;
mod stranded;
mod tables;
mod view;
pub(crate) mod write;

pub use batch::{TagBatch, TagRow};
pub use snapshots::Snapshot;
pub(crate) use tables::TagColumn;
pub(crate) use view::{TagView, tag_of};

/// The theme that a saved tag has to itself.
pub(crate) fn saved_theme(tag: &str) -> String {
    format!("saved:{tag}")
}
