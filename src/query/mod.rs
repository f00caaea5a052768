//! Queries: what is asked, how it is evaluated, and what comes back.

pub(crate) mod answer;
pub(crate) mod document;
mod funnel;
