//! Every query, compared with a naive evaluator that shares no code with the product.
//!
//! - `model` has the events, expressions and queries that both sides are given.
//! - `reference` answers them from the definitions, by brute force.
//! - `product` answers them through the public API, and `check` compares the two results.
//! - `engine` makes the product's writes, in one process or in stages.
//! - `arbitrary` makes logs, queries and histories of writes.
//! - `suites` has the tests.
//!
//! The seed is fixed. `PROPTEST_RNG_SEED=7 PROPTEST_CASES=5000` searches elsewhere, for longer.

mod arbitrary;
mod check;
mod engine;
mod model;
mod product;
mod reference;
mod suites;
