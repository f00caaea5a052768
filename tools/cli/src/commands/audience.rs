use clap::Args;
use stepdex::{Audience, Expression};

use crate::failure::Result;
use crate::flags::{Groups, ListFlags, QueryFlags, Source};
use crate::output::Messages;

const EXAMPLES: &str = "\
Examples:
  stepdex audience shop.idx 'tag.spend > 500 and not did(refund)' --by tag.tier
  stepdex audience shop.idx 'did(cart, 7d) and not did(pay, 7d)' --list --with tag.email
  stepdex audience shop.idx 'did(pay and price > 100) >= 2' --save-tag regular";

/// Count or list the users who have some tags, or did some things
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    #[command(flatten)]
    source: Source,

    /// A condition on tag.NAME, did(EVENTS), did(EVENTS, ever) and did(EVENTS, 30d)
    #[arg(value_name = "EXPR")]
    expr: Expression,

    /// Print a row for each user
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
    let mut query = Audience::default();
    (query.expr, query.list, query.with) = (flags.expr, flags.list, flags.listing.with);
    (query.by, query.top) = flags.groups.resolve(&flags.common);
    flags.common.run_and_save(&flags.source, query.into(), flags.listing.save_tag, messages)
}
