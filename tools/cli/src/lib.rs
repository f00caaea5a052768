//! The `stepdex` command. It translates flags to library calls, and results to text.
//!
//! This is a library only so that the Python package can hold the command. It is no part of the API.

mod commands;
mod documents;
mod failure;
mod flags;
mod interrupt;
mod load;
mod output;
mod render;
mod usage;
mod wildcards;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::process;

use clap::Parser;

use crate::commands::Command;
use crate::failure::{Failure, Result};
use crate::output::Messages;

const EXAMPLES: &str = "\
Examples:
  stepdex funnel events.csv home search item pay --window 1h
  stepdex build logs/*.csv.gz -o shop.idx --user uid --time ts --event page
  stepdex sessions shop.idx --by 'url_host(referrer)'

Results go to standard output, and everything else to standard error.
The exit code is 0 on success, 2 for a wrong call, and 1 for any other failure.";

/// Index event logs, and ask them for funnels, sessions, retention and paths
#[derive(Parser)]
#[command(name = "stepdex", version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Fail on any warning
    #[arg(long, global = true, help_heading = "General")]
    strict: bool,

    /// Show no progress and no notes; warnings and errors still appear
    #[arg(long, short, global = true, help_heading = "General")]
    quiet: bool,

    /// Threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N", help_heading = "General")]
    threads: Option<NonZeroUsize>,
}

/// Runs the command and ends the process. The first argument is the program's name.
#[doc(hidden)]
pub fn main(arguments: Vec<OsString>) -> ! {
    stepdex_ingest::hide_caught_panics();
    let cli = Cli::try_parse_from(&arguments);
    let cli = cli.unwrap_or_else(|error| usage::advised(error, &arguments).exit());
    // Unlike a return to Python, this flushes standard output.
    process::exit(run(cli).map_or_else(Failure::report, |()| 0).into())
}

fn run(cli: Cli) -> Result {
    if let Some(threads) = cli.threads {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.get());
        pool.build_global().map_err(|error| Failure::Other(format!("--threads: {error}")))?;
    }
    cli.command.run(Messages { strict: cli.strict, quiet: cli.quiet })
}

#[test]
fn no_two_flags_of_a_command_clash() {
    <Cli as clap::CommandFactory>::command().debug_assert();
}
