use std::io::{self, Write};

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::Cli;
use crate::failure::Result;
use crate::output::Messages;

const EXAMPLES: &str = "\
Example:
  stepdex completions bash > ~/.local/share/bash-completion/completions/stepdex";

/// Print a script that completes commands and flags in a shell
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    /// The shell
    shell: Shell,
}

pub fn run(flags: Flags, _: Messages) -> Result {
    // The generator panics if a write fails, as it does on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(flags.shell, &mut Cli::command(), "stepdex", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
