use std::str::FromStr;

use clap::Args;
use stepdex::{
    Counted, Duration, Error, Exclusion, Expression, Funnel, KeySpec, Listed, Order, RangeRule,
    Step, Ties, WindowEnd,
};

use crate::failure::{Failure, Result};
use crate::flags::{Groups, ListFlags, QueryFlags, Source, one_of};
use crate::output::Messages;

const EXAMPLES: &str = "\
Examples:
  stepdex funnel shop.idx home search item pay --window 1h --by os
  stepdex funnel shop.idx item 'order and price > 100' pay --within 3=10m --hold item
  stepdex funnel shop.idx cart pay --window 1d --list dropped:1 --format csv > abandoned.csv";

/// Count the users who get through each of some steps
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    #[command(flatten)]
    source: Source,

    /// An event's name, or an expression such as "search and keyword in (tea, coffee)"
    #[arg(required = true, value_name = "STEP")]
    steps: Vec<String>,

    /// The longest time from the first step to the last, such as 30m or 7d [default: no limit]
    #[arg(long, value_name = "DURATION")]
    window: Option<Duration>,

    /// With `open`, a step at the very end of the window is too late
    #[arg(long, value_name = "END", default_value_t, value_parser = one_of::<WindowEnd>(WindowEnd::WORDS))]
    window_end: WindowEnd,

    /// Whether events of one instant follow each other in any order, in none, or as logged
    #[arg(long, default_value_t, value_parser = one_of::<Ties>(Ties::WORDS))]
    ties: Ties,

    /// Whether steps come in order, with no other event between them, or in any order
    #[arg(long, default_value_t, value_parser = one_of::<Order>(Order::WORDS))]
    order: Order,

    /// Whether --from and --before limit all steps, or only the first
    #[arg(long, default_value_t, value_parser = one_of::<RangeRule>(RangeRule::WORDS))]
    range: RangeRule,

    /// Name a step, as in "2=Viewed an item"
    #[arg(long, value_name = "STEP=TEXT", value_parser = for_step::<String>)]
    label: Vec<(usize, String)>,

    /// Limit the time since the step before, as in 3=10m
    #[arg(long, value_name = "STEP=DURATION", value_parser = for_step::<Duration>)]
    within: Vec<(usize, Duration)>,

    /// Break a chain if such an event lies between any two of its steps
    #[arg(long, value_name = "EXPR")]
    exclude: Vec<Expression>,

    /// Break a chain if such an event lies between these steps
    #[arg(long, num_args = 3, value_names = ["FROM", "TO", "EXPR"])]
    exclude_between: Vec<String>,

    /// Require one value of this key in every step
    #[arg(long, value_name = "KEY")]
    hold: Vec<KeySpec>,

    /// Apply --hold to these steps only, as in 2,3
    #[arg(long, value_name = "STEPS", value_delimiter = ',')]
    hold_steps: Vec<usize>,

    /// Require all steps to lie in one session
    #[arg(long)]
    within_session: bool,

    /// The pause that ends a session [default: 30m]
    #[arg(long, value_name = "DURATION")]
    gap: Option<Duration>,

    /// What to count
    #[arg(long, default_value_t, value_parser = one_of::<Counted>(Counted::WORDS))]
    count: Counted,

    /// Report the median, mean and 90th percentile of the time to reach each step
    #[arg(long)]
    timing: bool,

    /// List the users who reach step K (reached:K), or who get no further (dropped:K)
    #[arg(long, value_name = "WHICH")]
    list: Option<Listed>,

    #[command(flatten)]
    listing: ListFlags,

    #[command(flatten)]
    groups: Groups,

    #[command(flatten)]
    common: QueryFlags,
}

pub fn run(flags: Flags, messages: Messages) -> Result {
    let mut query = Funnel::new(&flags.steps)?;
    for (number, label) in flags.label {
        step(&mut query, "--label", number)?.label = Some(label);
    }
    for (number, within) in flags.within {
        step(&mut query, "--within", number)?.within = Some(within);
    }
    query.exclude = flags.exclude.into_iter().map(Exclusion::from).collect();
    for values in flags.exclude_between.as_chunks().0 {
        query.exclude.push(exclusion_between(values)?);
    }
    query.window = flags.window;
    query.window_end = flags.window_end;
    query.ties = flags.ties;
    query.order = flags.order;
    query.range = flags.range;
    query.hold = flags.hold;
    query.hold_steps = flags.hold_steps;
    query.within_session = flags.within_session;
    query.gap = flags.gap;
    query.count = flags.count;
    query.timing = flags.timing;
    (query.list, query.with) = (flags.list, flags.listing.with);
    (query.by, query.top) = flags.groups.resolve(&flags.common);
    flags.common.run_and_save(&flags.source, query.into(), flags.listing.save_tag, messages)
}

fn for_step<T: FromStr<Err: ToString>>(text: &str) -> Result<(usize, T), String> {
    let parts =
        text.split_once('=').and_then(|(step, rest)| Some((step.trim().parse().ok()?, rest)));
    let (step, value) = parts.ok_or("start with the step's number and `=`")?;
    Ok((step, value.parse().map_err(|error: T::Err| error.to_string())?))
}

fn step<'a>(query: &'a mut Funnel, flag: &str, number: usize) -> Result<&'a mut Step> {
    let last = query.steps.len();
    let step = number.checked_sub(1).and_then(|at| query.steps.get_mut(at));
    step.ok_or_else(|| Failure::Usage(format!("{flag} names step {number}; steps are 1 to {last}")))
}

fn exclusion_between([from, to, expr]: &[String; 3]) -> Result<Exclusion> {
    let wrong = |why: String| Failure::Usage(format!("--exclude-between: {why}"));
    let number =
        |text: &str| text.parse().map_err(|_| wrong(format!("{text:?} is not a step's number")));
    let (from, to) = (number(from)?, number(to)?);
    let expr: Expression = expr.parse().map_err(|error: Error| wrong(error.to_string()))?;
    let mut exclusion = Exclusion::from(expr);
    (exclusion.from_step, exclusion.to_step) = (Some(from), Some(to));
    Ok(exclusion)
}
