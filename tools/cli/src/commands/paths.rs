use clap::Args;
use stepdex::{Duration, Expression, KeySpec, Paths};

use crate::failure::Result;
use crate::flags::{QueryFlags, Source};
use crate::output::Messages;

const EXAMPLES: &str = "\
Examples:
  stepdex paths shop.idx --start search --depth 3 --top 5
  stepdex paths shop.idx --end pay --within-session --collapse
  stepdex paths access.log --node 'url_path(url)'";

/// Show what users do after an event, or before it
///
/// With neither --start nor --end, count every pair of consecutive events.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    #[command(flatten)]
    source: Source,

    /// Follow each user from their first such event
    #[arg(long, value_name = "EXPR")]
    start: Option<Expression>,

    /// Follow each user back from their first such event
    #[arg(long, value_name = "EXPR")]
    end: Option<Expression>,

    /// How many events to follow them for [default: 3]
    #[arg(long, value_name = "N")]
    depth: Option<usize>,

    /// Make paths of this key's values, not of event names
    #[arg(long, value_name = "KEY")]
    node: Option<KeySpec>,

    /// Stop at the edge of a session
    #[arg(long)]
    within_session: bool,

    /// The pause that ends a session [default: 30m]
    #[arg(long, value_name = "DURATION")]
    gap: Option<Duration>,

    /// Count equal nodes in a row as one
    #[arg(long)]
    collapse: bool,

    /// Keep the N most used paths of each length; 0 keeps all [default: all, or 20 on a terminal]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    #[command(flatten)]
    common: QueryFlags,
}

pub fn run(flags: Flags, messages: Messages) -> Result {
    let mut query = Paths::default();
    query.start = flags.start;
    query.end = flags.end;
    query.depth = flags.depth;
    query.node = flags.node;
    query.within_session = flags.within_session;
    query.gap = flags.gap;
    query.collapse = flags.collapse;
    query.top = flags.top.unwrap_or(flags.common.default_top());
    flags.common.run(&flags.source, query.into(), messages)
}
