use std::path::PathBuf;

use clap::Args;
use stepdex::Writer;
use stepdex_ingest::InputOptions;

use crate::failure::Result;
use crate::flags::WriteFlags;
use crate::load::{self, Log};
use crate::output::{Messages, OutputFlags};

const EXAMPLES: &str = "\
Examples:
  stepdex build events.parquet -o shop.idx
  stepdex build logs/*.csv.gz -o shop.idx --user uid --time ts --event page --tz Asia/Shanghai
  stepdex build export.zip -o shop.idx --preset amplitude";

/// Index event logs: CSV, JSON, Parquet, ORC, Hive, Excel, access logs or other tools' exports
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    /// Files, directories or s3:// URLs, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// The directory or s3:// URL to make the index in
    #[arg(long = "output", short = 'o', value_name = "INDEX")]
    index: PathBuf,

    /// Replace an index that is already there
    #[arg(long)]
    overwrite: bool,

    /// Name this batch of events, so that `append` can replace it and `delete` can remove it
    #[arg(long, value_name = "NAME")]
    batch: Option<String>,

    /// Spread the users over this many shards [default: 1]
    #[arg(long, value_name = "N")]
    shards: Option<u32>,

    #[command(flatten)]
    write: WriteFlags,

    #[command(flatten, next_help_heading = "Input")]
    input: InputOptions,

    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(flags: Flags, messages: Messages) -> Result {
    let bar = messages.progress("Reading", Some(0));
    let mut options = flags.write.options(&bar);
    options.tz = flags.input.tz.clone();
    options.overwrite = flags.overwrite;
    options.batch = flags.batch;
    options.shards = flags.shards;

    let log = Log::open(&flags.inputs, flags.input, None)?;
    let writer = Writer::create(stepdex_store::storage(flags.index)?, options)?;
    let loaded = load::run(log, writer, &bar, messages)?;
    loaded.print(flags.output, "users_added segments bytes", messages)
}
