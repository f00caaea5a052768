//! A DuckDB extension that queries and scans stepdex indexes.
//!
//! DuckDB *binds* a call to learn its columns, and then *scans* it for rows, any number of times.

mod answer;
mod call;
mod chunk;
mod events;
mod functions;
mod host;
mod scan;
mod shape;
