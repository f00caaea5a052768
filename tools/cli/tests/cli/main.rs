//! Runs the real binary, as a user or a script would.

mod frozen;
mod help;
mod identity;
mod indexes;
mod partials;
mod process;
mod queries;
mod sandbox;
mod spec;
#[cfg(unix)]
mod tags;
mod terminal;
