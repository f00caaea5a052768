use std::path::PathBuf;
use std::{fs, io};

use clap::{Args, CommandFactory};
use clap_mangen::Man;
use stepdex::Error;

use crate::Cli;
use crate::failure::{Failure, Result};
use crate::output::Messages;

const EXAMPLES: &str = "\
Examples:
  stepdex man funnel | man -l -
  stepdex man -o ~/.local/share/man/man1";

/// Print a manual page, or write all of them
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    /// The command whose page to print [default: the overview]
    command: Option<String>,

    /// Write every page into this directory
    #[arg(long, short, value_name = "DIRECTORY", conflicts_with = "command")]
    output: Option<PathBuf>,
}

pub fn run(flags: Flags, _: Messages) -> Result {
    let mut cli = Cli::command().disable_help_subcommand(true);
    if let Some(directory) = flags.output {
        let written =
            fs::create_dir_all(&directory).and_then(|()| clap_mangen::generate_to(cli, &directory));
        return Ok(written.map_err(|error| Error::io(directory.display(), error))?);
    }
    cli.build();
    let page = match &flags.command {
        None => &cli,
        Some(name) => cli.find_subcommand(name).ok_or_else(|| {
            Failure::Usage(format!("there is no command {name:?}; `stepdex --help` lists them"))
        })?,
    };
    Ok(Man::new(page.clone()).render(&mut io::stdout())?)
}
