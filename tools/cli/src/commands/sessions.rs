use clap::Args;
use stepdex::{Duration, Expression, KeySpec, Sessions};

use crate::failure::Result;
use crate::flags::{Groups, ListFlags, QueryFlags, Source};
use crate::output::Messages;

const EXAMPLES: &str = "\
Examples:
  stepdex sessions shop.idx --by 'url_host(referrer)'
  stepdex sessions shop.idx --entry home --by 'exit(event)'
  stepdex sessions shop.idx --gap 1h --list --format csv > sessions.csv";

/// Cut each user's events into sessions, and summarize or list them
///
/// The range and --by apply to a session's first event, and --by 'exit(KEY)' to its last.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    #[command(flatten)]
    source: Source,

    /// The pause that ends a session [default: 30m]
    #[arg(long, value_name = "DURATION")]
    gap: Option<Duration>,

    /// Also start a session with each local day
    #[arg(long)]
    split_at_midnight: bool,

    /// Also start a session when this column's value changes
    #[arg(long, value_name = "COLUMN")]
    split_on: Vec<KeySpec>,

    /// Cut sessions by the tracker's own ids in this column, not by pauses
    #[arg(long, value_name = "COLUMN")]
    session_key: Option<KeySpec>,

    /// Keep the sessions whose first event matches
    #[arg(long, value_name = "EXPR")]
    entry: Option<Expression>,

    /// Print a row for each session
    #[arg(long)]
    list: bool,

    #[command(flatten)]
    listing: ListFlags,

    #[command(flatten)]
    groups: Groups,

    #[command(flatten)]
    common: QueryFlags,
}

pub fn run(flags: Flags, messages: Messages) -> Result {
    let mut query = Sessions::default();
    query.gap = flags.gap;
    query.split_at_midnight = flags.split_at_midnight;
    query.split_on = flags.split_on;
    query.session_key = flags.session_key;
    query.entry = flags.entry;
    (query.list, query.with) = (flags.list, flags.listing.with);
    (query.by, query.top) = flags.groups.resolve(&flags.common);
    flags.common.run_and_save(&flags.source, query.into(), flags.listing.save_tag, messages)
}
