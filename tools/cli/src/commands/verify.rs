use std::path::PathBuf;

use clap::Args;

use crate::failure::Result;
use crate::output::{Messages, OutputFlags};
use crate::render;

const EXAMPLES: &str = "\
Example:
  stepdex verify restored/shop.idx";

/// Check every byte of an index, and every rule of the format
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    /// An index, or one of its segment files
    index: PathBuf,

    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(flags: Flags, messages: Messages) -> Result {
    let index = stepdex_store::open(&flags.index)?;
    let checked = messages.while_busy("Verifying", || index.verify())?;
    render::facts(flags.output, &checked, "files bytes events")?;
    messages.note("no damage found");
    Ok(())
}
