use clap::Args;
use stepdex::Count;

use crate::failure::Result;
use crate::flags::{Groups, QueryFlags, Source};
use crate::output::Messages;

const EXAMPLES: &str = "\
Examples:
  stepdex count shop.idx --by event
  stepdex count shop.idx --where pay --by week --by os --sum price";

/// Count events and distinct users, and add up columns
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    #[command(flatten)]
    source: Source,

    /// Add up the numbers in this column, exactly
    #[arg(long, value_name = "COLUMN")]
    sum: Vec<String>,

    #[command(flatten)]
    groups: Groups,

    #[command(flatten)]
    common: QueryFlags,
}

pub fn run(flags: Flags, messages: Messages) -> Result {
    let mut query = Count::default();
    query.sum = flags.sum;
    (query.by, query.top) = flags.groups.resolve(&flags.common);
    flags.common.run(&flags.source, query.into(), messages)
}
