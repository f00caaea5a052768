use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use stepdex::{Directory, Index, Writer};
use stepdex_ingest::InputOptions;

use crate::failure::Result;
use crate::flags::WriteFlags;
use crate::load::{self, Log};
use crate::output::{Messages, OutputFlags};

const EXAMPLES: &str = "\
Example:
  stepdex append shop.idx logs/2026-02-01.csv.gz --batch 2026-02-01";

/// Add events to an index
///
/// The input is read with the build's input flags, except for those given here.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    /// The index
    index: PathBuf,

    /// Files or directories, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// Name these events, and replace an earlier batch of that name
    #[arg(long, value_name = "NAME")]
    batch: Option<String>,

    /// Add the events even if an earlier batch had the same input
    #[arg(long)]
    allow_duplicates: bool,

    #[command(flatten)]
    write: WriteFlags,

    #[command(flatten, next_help_heading = "Input")]
    input: InputOptions,

    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(flags: Flags, messages: Messages) -> Result {
    let index = Index::open(&flags.index)?;
    let input = flags.input.or(InputOptions::of(&index)?);
    let log = Log::open(&flags.inputs, input, index.properties())?;

    let bar = messages.progress("Reading", Some(0));
    let mut options = flags.write.options(&bar);
    options.batch = flags.batch;
    options.allow_duplicates = flags.allow_duplicates;
    let writer = Writer::append(Arc::new(Directory::new(flags.index)), options)?;
    let loaded = load::run(log, writer, &bar, messages)?;

    if let Some(batch) = &loaded.index.duplicate_of {
        messages.note(&format!(
            "skipped: batch {batch} had the same input; pass --allow-duplicates to add it again"
        ));
    }
    let fields = "events_added events_late events_deleted users_added events segments bytes";
    loaded.print(flags.output, fields, messages)
}
