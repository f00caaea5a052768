use clap::Args;
use stepdex::{Align, Expression, Period, Retention};

use crate::failure::Result;
use crate::flags::{Groups, QueryFlags, Source, one_of};
use crate::output::Messages;

const EXAMPLES: &str = "\
Examples:
  stepdex retention shop.idx --start home --return order --period week --periods 4
  stepdex retention shop.idx --from 2026-01-15 --first-ever --align user --by os";

/// Count the users of each cohort who come back
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    #[command(flatten)]
    source: Source,

    /// A user's first such event puts them in a cohort; `true` is any event
    #[arg(long, value_name = "EXPR", default_value_t)]
    start: Expression,

    /// The event that counts as coming back
    #[arg(long = "return", value_name = "EXPR", default_value_t)]
    returning: Expression,

    /// The length of a cohort, and of each period after it
    #[arg(long, default_value_t, value_parser = one_of::<Period>(Period::WORDS))]
    period: Period,

    /// How many periods to report, the cohort's own included
    #[arg(long, value_name = "N", default_value_t = Retention::default().periods)]
    periods: usize,

    /// Leave out users who had a start event before --from
    #[arg(long)]
    first_ever: bool,

    /// Whether periods follow the calendar, or run from each user's start event
    #[arg(long, default_value_t, value_parser = one_of::<Align>(Align::WORDS))]
    align: Align,

    /// Count a user for a period if they return in it or in any later one
    #[arg(long)]
    on_or_after: bool,

    #[command(flatten)]
    groups: Groups,

    #[command(flatten)]
    common: QueryFlags,
}

pub fn run(flags: Flags, messages: Messages) -> Result {
    let mut query = Retention::default();
    query.start = flags.start;
    query.returning = flags.returning;
    query.period = flags.period;
    query.periods = flags.periods;
    query.first_ever = flags.first_ever;
    query.align = flags.align;
    query.on_or_after = flags.on_or_after;
    (query.by, query.top) = flags.groups.resolve(&flags.common);
    flags.common.run(&flags.source, query.into(), messages)
}
