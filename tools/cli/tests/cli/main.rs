//! Runs the real binary, as a user or a script would.

mod calendar_days;
mod database_dumps;
mod definitions;
mod docs;
mod experiments;
mod expiry;
mod explain;
mod frozen;
mod guards;
mod habits;
mod help;
mod identity;
mod indexes;
mod input_slips;
mod joined_inputs;
mod memory;
mod nightly;
mod options;
mod other_tools;
mod partials;
mod patterns;
mod process;
mod queries;
mod query_slips;
mod ranges;
mod sandbox;
mod saved_files;
mod side_tables;
mod spec;
mod sql_forms;
mod surface;
mod tags;
#[cfg(unix)]
mod terminal;
mod trends;
mod wildcards;
